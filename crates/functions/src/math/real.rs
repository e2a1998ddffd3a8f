//! Functions of real numbers. An argument outside a function's domain gives NULL.
//!
//! Hive uses Java's `StrictMath`. The `libm` crate descends from the same algorithms, and nearly always has the same
//! last bit, which the system's library often has not. `power` is the system's, for its speed.

use std::f64::consts::{E, LN_2, LOG10_2, LOG10_E, PI};

use parking_lot::Mutex;
use rand::Rng;
use skep_error::Result;
use skep_types::HiveType;

use crate::kernel::with_integer;
use crate::{Call, Function, Typed};

pub static FUNCTIONS: &[Function] = &[
    Function::scalar("abs(x) -> int, bigint, decimal or double", abs)
        .docs("The absolute value. The least integer of a type has none, and stays as it is.")
        .examples(&[("abs(-3)", "3"), ("abs(-1.25)", "1.25"), ("abs('-2')", "2.0")]),
    Function::scalar("sign(x) -> double, or int for a decimal", sign)
        .docs("-1, 0 or 1, as x is negative, zero or positive.")
        .examples(&[("sign(-3)", "-1.0"), ("sign(0.5)", "1")]),
    Function::scalar("sqrt(x) -> double", |call| partial(call, |x| x < 0.0, f64::sqrt))
        .docs("The square root, or NULL if x is negative.")
        .examples(&[("sqrt(6.25)", "2.5"), ("sqrt(-1)", "NULL")]),
    Function::scalar("cbrt(x) -> double", |call| total(call, f64::cbrt))
        .docs("The cube root.")
        .examples(&[("cbrt(-8)", "-2.0")]),
    Function::scalar("power(x, y) -> double", |call| {
        // C gives 1 for a power of 1 or -1 that is not finite, and Java NaN.
        let power = |x: f64, y: f64| if x.abs() == 1.0 && !y.is_finite() { f64::NAN } else { x.powf(y) };
        call.double(0)?.double(1)?.returns(HiveType::Double, move |batch| batch.zip(power))
    })
    .aliases(&["pow"])
    .docs("x to the power of y.")
    .examples(&[("power(2, 10)", "1024.0"), ("pow(4, -0.5)", "0.5")]),
    Function::scalar("exp(x) -> double", |call| total(call, libm::exp))
        .docs("e to the power of x.")
        .examples(&[("exp(0)", "1.0")]),
    Function::scalar("ln(x) -> double", |call| partial(call, |x| x <= 0.0, libm::log))
        .docs("The natural logarithm, or NULL unless x is positive.")
        .examples(&[("ln(1)", "0.0"), ("ln(0)", "NULL")]),
    Function::scalar("log2(x) -> double", |call| partial(call, |x| x <= 0.0, |x| libm::log(x) / LN_2))
        .docs("The logarithm to base 2.")
        .examples(&[("log2(8)", "3.0")]),
    Function::scalar("log10(x) -> double", |call| partial(call, |x| x <= 0.0, log10))
        .docs("The logarithm to base 10.")
        .examples(&[("log10(1000)", "3.0")]),
    Function::scalar("log(base[, x]) -> double", log)
        .docs("The logarithm of x, or NULL unless the base is above 1. With one argument, `ln`.")
        .examples(&[("log(2, 8)", "3.0"), ("log(0.5, 8)", "NULL"), ("log(1)", "0.0")]),
    Function::scalar("sin(x) -> double", |call| total(call, libm::sin))
        .docs("The sine of an angle in radians.")
        .examples(&[("sin(pi() / 2)", "1.0")]),
    Function::scalar("cos(x) -> double", |call| total(call, libm::cos))
        .docs("The cosine of an angle in radians.")
        .examples(&[("cos(pi())", "-1.0")]),
    Function::scalar("tan(x) -> double", |call| total(call, libm::tan))
        .docs("The tangent of an angle in radians.")
        .examples(&[("tan(0)", "0.0")]),
    Function::scalar("asin(x) -> double", |call| arc(call, libm::asin))
        .docs("The arc sine, or NULL outside -1 to 1.")
        .examples(&[("asin(1)", "1.5707963267948966"), ("asin(2)", "NULL")]),
    Function::scalar("acos(x) -> double", |call| arc(call, libm::acos))
        .docs("The arc cosine, or NULL outside -1 to 1.")
        .examples(&[("acos(1)", "0.0")]),
    Function::scalar("atan(x) -> double", |call| total(call, libm::atan))
        .docs("The arc tangent.")
        .examples(&[("atan(1)", "0.7853981633974483")]),
    Function::scalar("sinh(x) -> double", |call| total(call, libm::sinh))
        .docs("The hyperbolic sine.")
        .examples(&[("sinh(0)", "0.0")]),
    Function::scalar("cosh(x) -> double", |call| total(call, libm::cosh))
        .docs("The hyperbolic cosine.")
        .examples(&[("cosh(0)", "1.0")]),
    Function::scalar("tanh(x) -> double", |call| total(call, libm::tanh))
        .docs("The hyperbolic tangent.")
        .examples(&[("tanh(100)", "1.0")]),
    Function::scalar("degrees(x) -> double", |call| total(call, |x| x * 180.0 / PI))
        .docs("Converts radians to degrees.")
        .examples(&[("degrees(pi())", "180.0")]),
    Function::scalar("radians(x) -> double", |call| total(call, |x| x / 180.0 * PI))
        .docs("Converts degrees to radians.")
        .examples(&[("radians(180)", "3.141592653589793")]),
    Function::scalar("e() -> double", |_| Ok(Typed::double(E)))
        .docs("The base of the natural logarithm.")
        .examples(&[("e()", "2.718281828459045")]),
    Function::scalar("pi() -> double", |_| Ok(Typed::double(PI)))
        .docs("The ratio of a circle's circumference to its diameter.")
        .examples(&[("pi()", "3.141592653589793")]),
    Function::scalar("rand([seed]) -> double", random)
        .docs(
            "A random number from 0 up to 1, different for each row. A seed gives Hive's sequence, which is dealt to \
             rows in their order as long as one thread reads them.",
        )
        .examples(&[("rand(3)", "0.731057369148862"), ("rand() BETWEEN 0 AND 1", "true")]),
];

fn total(call: Call, f: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Result<Typed> {
    call.double(0)?.returns(HiveType::Double, move |batch| batch.map(&f))
}

/// The test is for lying outside the domain, so that NaN passes it and gives NaN.
fn partial(
    call: Call,
    is_outside: impl Fn(f64) -> bool + Send + Sync + 'static,
    f: impl Fn(f64) -> f64 + Send + Sync + 'static,
) -> Result<Typed> {
    call.double(0)?.returns(HiveType::Double, move |batch| {
        let x = batch.values::<f64>(0);
        batch.collect(|row| (!is_outside(x.get(row))).then(|| f(x.get(row))))
    })
}

/// Outside the domain, Hive 2 gives NaN.
fn arc(call: Call, f: fn(f64) -> f64) -> Result<Typed> {
    if call.context.release == skep_types::Release::Hive2 {
        total(call, f)
    } else {
        partial(call, |x| x.abs() > 1.0, f)
    }
}

fn abs(call: Call) -> Result<Typed> {
    match call.ty(0).clone() {
        ty if ty.is_decimal() => call.returns(ty, |batch| batch.map(i128::wrapping_abs)),
        ty if ty.is_integer() => {
            let ty = if ty == HiveType::BigInt { ty } else { HiveType::Int };
            with_integer!(ty, T => call.convert(0, &ty)?.returns(ty, |batch| batch.map(T::wrapping_abs)))
        }
        _ => total(call, f64::abs),
    }
}

fn sign(call: Call) -> Result<Typed> {
    if call.ty(0).is_decimal() {
        return call.returns(HiveType::Int, |batch| batch.map(|x: i128| x.signum() as i32));
    }
    // Hive 4.0.1 gives -1.0 for NaN.
    total(call, |x| {
        if x > 0.0 {
            1.0
        } else if x == 0.0 {
            0.0
        } else {
            -1.0
        }
    })
}

/// Takes out the power of two, and adds its logarithm in a low and a high part, which rounds as Java does.
fn log10(x: f64) -> f64 {
    const HIGH: f64 = f64::from_bits(LOG10_2.to_bits() & !0x1FFF);
    const LOW: f64 = 3.694_239_077_158_931e-13;
    if !x.is_finite() {
        return x;
    }
    let (fraction, exponent) = libm::frexp(x);
    let (fraction, exponent) = if exponent > 0 { (2.0 * fraction, exponent - 1) } else { (fraction, exponent) };
    f64::from(exponent) * LOW + LOG10_E * libm::log(fraction) + f64::from(exponent) * HIGH
}

fn log(call: Call) -> Result<Typed> {
    if call.args.len() == 1 {
        return call.context.call("ln", call.args);
    }
    call.double(0)?.double(1)?.returns(HiveType::Double, |batch| {
        let (bases, values) = (batch.values::<f64>(0), batch.values::<f64>(1));
        batch.collect(|row| match (bases.get(row), values.get(row)) {
            (base, x) if base <= 1.0 || x <= 0.0 => None,
            (base, x) => Some(libm::log(x) / libm::log(base)),
        })
    })
}

fn random(call: Call) -> Result<Typed> {
    let call = call.widen(0, &HiveType::BigInt)?.accepting_nulls().volatile();
    if call.args.is_empty() {
        return call.returns(HiveType::Double, |batch| {
            let mut generator = rand::rng();
            batch.collect(|_| Some(generator.random::<f64>()))
        });
    }
    // The first row's seed starts the sequence, and later seeds are ignored.
    let sequence = Mutex::new(None);
    call.returns(HiveType::Double, move |batch| {
        let seed = |row| if batch.operand(0).is_null(row) { 0 } else { batch.values::<i64>(0).get(row) };
        let mut sequence = sequence.lock();
        batch.collect(|row| Some(sequence.get_or_insert_with(|| JavaRandom::new(seed(row))).next_double()))
    })
}

/// The linear congruential generator that `java.util.Random` specifies.
#[derive(Clone)]
pub(crate) struct JavaRandom(u64);

impl JavaRandom {
    const MULTIPLIER: u64 = 0x5_DEEC_E66D;
    const STATE_BITS: u32 = 48;

    pub fn new(seed: i64) -> Self {
        Self(seed.cast_unsigned() ^ Self::MULTIPLIER)
    }

    fn next_bits(&mut self, bits: u32) -> u64 {
        self.0 = self.0.wrapping_mul(Self::MULTIPLIER).wrapping_add(11) % (1 << Self::STATE_BITS);
        self.0 >> (Self::STATE_BITS - bits)
    }

    pub fn next_int(&mut self) -> i32 {
        self.next_bits(32) as i32
    }

    pub fn next_double(&mut self) -> f64 {
        ((self.next_bits(26) << 27) + self.next_bits(27)) as f64 / (1_u64 << 53) as f64
    }
}
