//! Functions that hide a value but keep its type and shape.
//!
//! They take strings, integers and dates. Any other value becomes NULL, so that it never shows by accident.

use std::ops::Range;
use std::sync::LazyLock;

use md5::Md5;
use regex::RegexSet;
use sha2::{Sha256, Sha512};
use skep_error::Result;
use skep_types::calendar::CivilDate;
use skep_types::{HiveType, Release, parse, print};

use crate::cast::convert;
use crate::digest::write_digest;
use crate::kernel::with_integer;
use crate::string::support::{push_char, write_each};
use crate::{Call, Function, Typed};

pub static FUNCTIONS: &[Function] = &[
    Function::scalar("mask(value[, upper, lower, digit, other, number, day, month, year]) -> its type", |call| {
        mask(call, 1, |_, length| 0..length)
    })
    .docs(
        "Replaces a string's capitals, small letters, digits and other characters, by default with `X`, `x`, `n` and \
         themselves; an integer's digits, with 1; and a date's day, month (from 0) and year, with 1, 0 and 0. The \
         replacements are constants, and -1 keeps the original. Any other type gives NULL.",
    )
    .examples(&[
        ("mask('aB3-é')", "xXn-x"),
        ("mask(-120)", "-111"),
        ("mask(DATE '2016-04-20')", "0000-01-01"),
        ("mask(1.5)", "NULL"),
    ]),
    Function::scalar("mask_first_n(value[, n, ...]) -> its type", |call| mask(call, 2, |n, _| 0..n))
        .docs("As `mask`, for the first `n` characters or digits: 4 unless given. The replacements follow `n`.")
        .examples(&[
            ("mask_first_n('TestString-123', 4, 'X', 'x', '0', ':')", "XxxxString-123"),
            ("mask_first_n(-123456)", "-111156"),
        ]),
    Function::scalar("mask_last_n(value[, n, ...]) -> its type", |call| mask(call, 2, |n, length| length - n..length))
        .docs("As `mask_first_n`, for the last `n`.")
        .examples(&[
            ("mask_last_n('TestString-123', 4, 'X', 'x', '0', ':')", "TestString:000"),
            ("mask_last_n(123Y, 4, -1, -1, -1, -1, '5')", "43"),
        ]),
    Function::scalar("mask_show_first_n(value[, n, ...]) -> its type", |call| mask(call, 2, |n, length| n..length))
        .docs("As `mask_first_n`, for all but the first `n`.")
        .examples(&[("mask_show_first_n(-123456)", "-123411")]),
    Function::scalar("mask_show_last_n(value[, n, ...]) -> its type", |call| mask(call, 2, |n, length| 0..length - n))
        .docs("As `mask_first_n`, for all but the last `n`.")
        .examples(&[
            ("mask_show_last_n('TestString-123')", "XxxxXxxxxx-123"),
            ("mask_show_last_n(123456, 2)", "111156"),
        ]),
    Function::scalar("mask_hash(text) -> string", |call| {
        let hash = match call.context.release {
            Release::Hive2 => write_digest::<Md5>,
            Release::Hive4 if call.context.masks_with_sha512 => write_digest::<Sha512>,
            _ => write_digest::<Sha256>,
        };
        if call.ty(0).is_text() { mask_text(call, hash) } else { null(call) }
    })
    .docs("A string's SHA-256 hash, or its SHA-512 if `hive.masking.algo` is `sha512`. Any other type gives NULL.")
    .examples(&[
        ("mask_hash('TestString-123')", "8b44d559dc5d60e4453c9b4edf2a455fbce054bb8504cd3eb9b5f391bd239c90"),
        ("mask_hash(12345)", "NULL"),
    ]),
];

/// `hidden` picks the places to replace, given `n` and the value's length, which is no less.
fn mask(call: Call, first_option: usize, hidden: fn(usize, usize) -> Range<usize>) -> Result<Typed> {
    let n = integer(&call, 1).filter(|_| first_option > 1).unwrap_or(4).max(0) as usize;
    let hidden = move |length: usize| hidden(n.min(length), length);
    let replacements = Replacements::new(&call, first_option);
    let mut call = call;
    call.args.truncate(1);
    match call.ty(0).clone() {
        ty if ty.is_text() => mask_text(call, move |text, out| {
            let text = String::from_utf8_lossy(text);
            let hidden = hidden(text.chars().count());
            for (place, character) in text.chars().enumerate() {
                push_char(if hidden.contains(&place) { replacements.character(character) } else { character }, out);
            }
        }),
        ty if ty.is_integer() => with_integer!(ty, N => call.convert(0, &HiveType::BigInt)?.returns(ty, move |batch| {
            batch.map(|value: i64| replacements.integer(value, hidden) as N)
        })),
        HiveType::Date => call.returns(HiveType::Date, move |batch| {
            let dates = batch.values::<i32>(0);
            batch.collect(|row| replacements.date(CivilDate::from_days(dates.get(row)))?.to_days())
        }),
        _ => null(call),
    }
}

/// Hive masks a `char` with its padding, and gives it and a `varchar` the greatest length.
fn mask_text(call: Call, mask: impl Fn(&[u8], &mut Vec<u8>) + Send + Sync + 'static) -> Result<Typed> {
    let (ty, width) = match *call.ty(0) {
        HiveType::Char(length) => (HiveType::Char(HiveType::MAX_CHAR_LENGTH), length),
        HiveType::Varchar(_) => (HiveType::Varchar(HiveType::MAX_VARCHAR_LENGTH), 0),
        _ => (HiveType::String, 0),
    };
    let context = call.context;
    let masked = call.returns(HiveType::String, move |batch| {
        let (text, mut padded) = (batch.bytes(0), Vec::new());
        write_each(batch, |row, out| {
            padded.clear();
            print::padded_char(text.get(row), width, &mut padded);
            mask(&padded, out);
        })
    })?;
    convert(masked, &ty, context)
}

fn null(call: Call) -> Result<Typed> {
    let call = call.require(0, "a primitive", HiveType::is_primitive)?;
    let ty = call.ty(0).clone();
    call.returns_null(ty)
}

/// As in Hive, an option that is not a constant counts as left out.
fn integer(call: &Call, index: usize) -> Option<i64> {
    let option = call.args.get(index)?;
    option.constant_integer().or_else(|| parse::integer(option.constant_bytes()?))
}

/// `None` keeps the original.
#[derive(Clone, Copy)]
struct Replacements {
    upper: Option<char>,
    lower: Option<char>,
    digit: Option<char>,
    other: Option<char>,
    number: i64,
    day: Option<i64>,
    month: Option<i64>,
    year: Option<i64>,
}

impl Replacements {
    fn new(call: &Call, first: usize) -> Self {
        let character = |offset: usize, default: Option<char>| {
            let Some(option) = call.args.get(first + offset) else { return default };
            match option.constant_integer() {
                Some(code) => char::from_u32(code.try_into().ok()?),
                None => String::from_utf8_lossy(option.constant_bytes().unwrap_or_default()).chars().next().or(default),
            }
        };
        let field = |offset: usize, valid: Range<i64>, default: i64| match integer(call, first + offset) {
            Some(-1) => None,
            given => given.filter(|value| valid.contains(value)).or(Some(default)),
        };
        Self {
            upper: character(0, Some('X')),
            lower: character(1, Some('x')),
            digit: character(2, Some('n')),
            other: character(3, None),
            number: field(4, 0..10, 1).unwrap_or(1),
            day: field(5, 1..32, 1),
            month: field(6, 0..12, 0),
            // Hive 2 counts years from 1900, and Hive 3 prints the year 0 as 1.
            year: field(7, -9999..10_000, 0).map(|year| match call.context.release {
                Release::Hive2 => year + 1900,
                Release::Hive3 if year < 1 => 1 - year,
                _ => year,
            }),
        }
    }

    fn character(&self, character: char) -> char {
        static CATEGORIES: LazyLock<RegexSet> =
            LazyLock::new(|| RegexSet::new([r"\p{Lu}", r"\p{Ll}", r"\p{Nd}"]).expect("the patterns are valid"));
        let replacement = match character {
            'A'..='Z' => self.upper,
            'a'..='z' => self.lower,
            '0'..='9' => self.digit,
            '\0'..='\x7F' => self.other,
            _ => {
                let category = CATEGORIES.matches(character.encode_utf8(&mut [0; 4])).into_iter().next();
                category.map_or(self.other, |category| [self.upper, self.lower, self.digit][category])
            }
        };
        replacement.unwrap_or(character)
    }

    /// The result wraps if it outgrows its type.
    fn integer(&self, value: i64, hidden: impl Fn(usize) -> Range<usize>) -> i64 {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(value.unsigned_abs());
        let hidden = hidden(digits.len());
        let masked = digits.bytes().enumerate().fold(0i64, |masked, (place, digit)| {
            masked.wrapping_mul(10).wrapping_add(if hidden.contains(&place) {
                self.number
            } else {
                (digit - b'0').into()
            })
        });
        if value < 0 { masked.wrapping_neg() } else { masked }
    }

    fn date(&self, date: CivilDate) -> Option<CivilDate> {
        CivilDate::new(
            self.year.map_or(date.year, |year| year as i32),
            self.month.map_or(date.month, |month| month as u32 + 1),
            self.day.map_or(date.day, |day| day as u32),
        )
    }
}
