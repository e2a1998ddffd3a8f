//! The static methods that `reflect` can call.

use skep_error::Result;
use skep_types::{HiveType, parse};

use super::{MISSING, name, unknown};
use crate::cast::convert;
use crate::kernel::Compiled;
use crate::math::integer::write_digits;
use crate::string::charset::Charset;
use crate::{Batch, Call, Typed};

pub fn reflect(mut call: Call) -> Result<Typed> {
    const DIGESTS: &str = "org.apache.commons.codec.digest.DigestUtils";
    const STRINGS: &str = "org.apache.commons.lang.StringUtils";
    let (class, method, context) = (name(&call, 0)?, name(&call, 1)?, call.context);
    call.args.drain(..2);
    let args = call.args.clone();
    let matches = |pattern| context.call("rlike", [args[0].clone(), Typed::string(pattern)]);
    let or = |value, default| context.call("coalesce", [value, default]);
    let result = match (class.strip_prefix("java.lang.").unwrap_or(&class), &*method, &args[..]) {
        ("java.net.URLDecoder", "decode", [_] | [_, _]) => transcode(call, decode_url),
        ("java.net.URLEncoder", "encode", [_] | [_, _]) => transcode(call, encode_url),
        ("java.util.UUID", "randomUUID", []) => context.call("uuid", args),
        ("System", "currentTimeMillis", []) => Ok(Typed::bigint((context.now / 1_000_000) as i64)),
        ("String", "valueOf", [value]) if value.ty.is_text() => or(value.clone(), Typed::string("null")),
        ("String", "valueOf", [value]) | ("Integer" | "Long" | "Double", "toString", [value]) => Ok(value.clone()),
        // Hive makes a new object for a method that is not static.
        ("String", "isEmpty", []) => Ok(Typed::boolean(true)),
        ("Double", "parseDouble" | "valueOf", [value]) => convert(value.clone(), &HiveType::Double, context),
        ("Boolean", "parseBoolean", [_]) => or(matches(r"(?i)\Atrue\z")?, Typed::boolean(false)),
        ("Math", "max", [_, _]) => context.call("greatest", args),
        ("Math", "min", [_, _]) => context.call("least", args),
        ("Math", "abs", [_]) => context.call("abs", args),
        ("Math", "floorMod", [_, _]) => context.call("pmod", args),
        ("Math", "floorDiv", [a, b]) => {
            let multiple = context
                .call("-", [convert(a.clone(), &HiveType::BigInt, context)?, context.call("pmod", args.clone())?])?;
            context.call("div", [multiple, b.clone()])
        }
        ("Math", "random", []) => context.call("rand", args),
        ("Math", "pow", [_, _]) => context.call("power", args),
        ("Math", "hypot", [_, _]) => of_two_reals(call, f64::hypot),
        ("Math", "atan2", [_, _]) => of_two_reals(call, f64::atan2),
        ("Math", "toRadians", [_]) => context.call("radians", args),
        ("Math", "toDegrees", [_]) => context.call("degrees", args),
        ("Math", "round", [_]) => {
            call.double(0)?.returns(HiveType::BigInt, |it| it.map(|x: f64| (x + 0.5).floor() as i64))
        }
        ("Math", name, [_]) => match real_function(name) {
            Some(function) => call.double(0)?.returns(HiveType::Double, move |batch| batch.map(function)),
            None => missing(call, &class, name),
        },
        ("Integer", "parseInt" | "valueOf", [_] | [_, _]) => parse_integer(call, i32::MIN.into(), i32::MAX.into()),
        ("Long", "parseLong" | "valueOf", [_] | [_, _]) => parse_integer(call, i64::MIN, i64::MAX),
        ("Integer" | "Long", "toString", [value, radix]) => {
            let signed_radix = context.call("negative", [radix.clone()])?;
            context.call("lower", [context.call("conv", [value.clone(), Typed::int(10), signed_radix])?])
        }
        (class @ ("Integer" | "Long"), "toHexString" | "toOctalString" | "toBinaryString" | "bitCount", [_]) => {
            of_bits(call, if class == "Long" { u64::MAX } else { u32::MAX.into() }, &method)
        }
        (DIGESTS, "md5Hex", [_]) => context.call("md5", args),
        (DIGESTS, "shaHex" | "sha1Hex", [_]) => context.call("sha1", args),
        (DIGESTS, "sha256Hex" | "sha384Hex" | "sha512Hex", [bytes]) => {
            context.call("sha2", [bytes.clone(), Typed::bigint(parse::integer(&method.as_bytes()[3..6]).unwrap_or(0))])
        }
        (STRINGS, "isNumeric", [_]) => or(matches(r"\A\p{Nd}*\z")?, Typed::boolean(false)),
        (STRINGS, "isBlank", [_]) => or(matches(r"\A\p{javaWhitespace}*\z")?, Typed::boolean(true)),
        _ => missing(call, &class, &method),
    }?;
    context.call(if result.ty == HiveType::Boolean { "lower" } else { "string" }, [result])
}

/// As in Hive, a method is looked for only when a row needs it.
fn missing(call: Call, class: &str, method: &str) -> Result<Typed> {
    let error = unknown(class, method, &call.args);
    let fail = move |batch: &Batch| batch.try_write(|_, _| Err(error.clone()));
    Ok(call.accepting_nulls().returns_as(MISSING.into(), HiveType::String, Box::new(fail)))
}

fn of_two_reals(call: Call, f: fn(f64, f64) -> f64) -> Result<Typed> {
    call.double(0)?.double(1)?.returns(HiveType::Double, move |batch| batch.zip(f))
}

fn real_function(name: &str) -> Option<fn(f64) -> f64> {
    Some(match name {
        "ceil" => f64::ceil,
        "floor" => f64::floor,
        "rint" => f64::round_ties_even,
        "signum" => |x| if x == 0.0 { x } else { x.signum() },
        "sqrt" => f64::sqrt,
        "cbrt" => f64::cbrt,
        "exp" => f64::exp,
        "expm1" => f64::exp_m1,
        "log" => f64::ln,
        "log10" => f64::log10,
        "log1p" => f64::ln_1p,
        "sin" => f64::sin,
        "cos" => f64::cos,
        "tan" => f64::tan,
        "asin" => f64::asin,
        "acos" => f64::acos,
        "atan" => f64::atan,
        "sinh" => f64::sinh,
        "cosh" => f64::cosh,
        "tanh" => f64::tanh,
        _ => return None,
    })
}

/// Appends the result, given scratch space.
type UrlCodec = fn(&[u8], Charset, &mut Vec<u8>, &mut Vec<u8>) -> Option<()>;

fn transcode(call: Call, codec: UrlCodec) -> Result<Typed> {
    let call = call.or_default(1, Typed::string("UTF-8")).convert_all(&HiveType::String)?;
    let charset = Compiled::new(&call, 1, Charset::new);
    call.returns(HiveType::String, move |batch| {
        let (text, mut charset, mut bytes) = (batch.bytes(0), charset.reader(batch), Vec::new());
        batch.try_write(|row, out| Ok(codec(text.get(row), *charset.get(row)?, &mut bytes, out)))
    })
}

fn decode_url(mut text: &[u8], charset: Charset, bytes: &mut Vec<u8>, out: &mut Vec<u8>) -> Option<()> {
    let digit = |digit: &u8| char::from(*digit).to_digit(16);
    loop {
        bytes.clear();
        while let [b'%', high, low, rest @ ..] = text {
            bytes.push((digit(high)? * 16 + digit(low)?) as u8);
            text = rest;
        }
        if !bytes.is_empty() && charset.decode(bytes, out).is_none() {
            out.extend_from_slice(String::from_utf8_lossy(bytes).as_bytes());
        }
        match text.split_off_first() {
            Some(b'%') => return None,
            Some(b'+') => out.push(b' '),
            Some(&byte) => out.push(byte),
            None => return Some(()),
        }
    }
}

fn encode_url(text: &[u8], charset: Charset, bytes: &mut Vec<u8>, out: &mut Vec<u8>) -> Option<()> {
    let digit = |value: u8| b"0123456789ABCDEF"[usize::from(value)];
    let is_safe = |byte: &u8| byte.is_ascii_alphanumeric() || b" .-*_".contains(byte);
    for run in text.chunk_by(|a, b| is_safe(a) == is_safe(b)) {
        if is_safe(&run[0]) {
            out.extend(run.iter().map(|&byte| if byte == b' ' { b'+' } else { byte }));
        } else {
            bytes.clear();
            charset.encode(run, bytes)?;
            out.extend(bytes.iter().flat_map(|byte| [b'%', digit(byte >> 4), digit(byte & 15)]));
        }
    }
    Some(())
}

fn parse_integer(call: Call, least: i64, most: i64) -> Result<Typed> {
    call.or_default(1, Typed::int(10)).text(0)?.int(1)?.returns(HiveType::BigInt, move |batch| {
        let (text, radix) = (batch.bytes(0), batch.values::<u32>(1));
        batch.collect(|row| {
            let radix = Some(radix.get(row)).filter(|radix| (2..=36).contains(radix))?;
            let value = i64::from_str_radix(std::str::from_utf8(text.get(row)).ok()?, radix).ok()?;
            (least..=most).contains(&value).then_some(value)
        })
    })
}

/// The methods that see an integer as the unsigned bits within `mask`.
fn of_bits(call: Call, mask: u64, method: &str) -> Result<Typed> {
    let call = call.widen(0, &HiveType::BigInt)?;
    let base = match method {
        "toHexString" => 16,
        "toOctalString" => 8,
        "toBinaryString" => 2,
        _ => return call.returns(HiveType::Int, move |batch| batch.map(|bits: u64| (bits & mask).count_ones())),
    };
    call.returns(HiveType::String, move |batch| {
        let values = batch.values::<u64>(0);
        batch.write(|row, out| {
            let start = out.len();
            write_digits(values.get(row) & mask, base, out).map(|()| out[start..].make_ascii_lowercase())
        })
    })
}
