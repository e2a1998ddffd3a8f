//! Values from text, by Hive's rules. `None` is NULL.
//!
//! Casts and the text reader share these, and a text scan spends most of its time in them. So each parser has a small
//! inlined path for the usual shape of its input, and hands everything else to a general one that alone defines the
//! rules. Nothing here trims: a caller that allows surrounding space uses [`crate::text::trim`] first.

mod interval;
mod lenient;
mod number;
mod time;

pub use interval::{interval_day_time, interval_year_month};
pub use lenient::{hive2, hive3};
pub use number::{decimal, double, float, integer};
pub use time::{date, date_time, loose_timestamp, timestamp, timestamp_local_tz};

/// Reads fields from the front of a text.
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn eat(&mut self, byte: u8) -> bool {
        self.0.strip_prefix(&[byte]).map(|rest| self.0 = rest).is_some()
    }

    fn expect(&mut self, byte: u8) -> Option<&mut Self> {
        self.eat(byte).then_some(self)
    }

    /// Reads an optional sign, and tells whether it was a minus.
    fn minus(&mut self) -> bool {
        !self.eat(b'+') && self.eat(b'-')
    }

    fn digits(&mut self, at_most: usize) -> &'a [u8] {
        let count = self.0.iter().take(at_most).take_while(|byte| byte.is_ascii_digit()).count();
        let (digits, rest) = self.0.split_at(count);
        self.0 = rest;
        digits
    }

    /// Reads one to `at_most` digits.
    fn number(&mut self, at_most: usize) -> Option<u32> {
        let digits = self.digits(at_most);
        value_of(digits).filter(|_| !digits.is_empty())?.try_into().ok()
    }

    /// Reads an optional fraction of a second, of up to `at_most` digits. Those past the ninth are dropped.
    fn nanoseconds(&mut self, at_most: usize) -> Option<u32> {
        if !self.eat(b'.') {
            return Some(0);
        }
        let digits = Some(self.digits(at_most)).filter(|digits| !digits.is_empty())?;
        Some((0..9).fold(0, |nanos, i| nanos * 10 + digits.get(i).map_or(0, |digit| u32::from(digit - b'0'))))
    }

    fn is_done(&self) -> bool {
        self.0.is_empty()
    }
}

fn value_of(digits: &[u8]) -> Option<u64> {
    digits.iter().try_fold(0u64, |value, digit| value.checked_mul(10)?.checked_add(u64::from(digit - b'0')))
}

/// Up to eight characters in one register, the first in the lowest byte, each XORed with `'0'` so that a digit is
/// its value. Working on all at once avoids a loop whose length the processor would mispredict.
#[derive(Clone, Copy)]
struct Word(u64);

impl Word {
    const fn repeat(byte: u8) -> u64 {
        u64::from_le_bytes([byte; 8])
    }

    #[inline(always)]
    fn new(text: [u8; 8]) -> Self {
        Self(u64::from_le_bytes(text) ^ Self::repeat(b'0'))
    }

    /// One to eight characters, padded in front with zeros. The loads overlap, so as not to read past the text.
    #[inline(always)]
    fn padded(text: &[u8]) -> Option<Self> {
        let length = text.len();
        let bytes = match length {
            1..=3 => {
                let at = |i: usize| u64::from(text[i]) << (8 * i);
                at(0) | at(length / 2) | at(length - 1)
            }
            4..=8 => {
                let (head, tail) = (u32::from_le_bytes(*text.first_chunk()?), u32::from_le_bytes(*text.last_chunk()?));
                u64::from(head) | u64::from(tail) << (8 * (length - 4))
            }
            _ => return None,
        };
        Some(Self((bytes ^ Self::repeat(b'0')) << (8 * (8 - length))))
    }

    /// The top bit of each byte that is not a digit. Bytes after one that is not ASCII may be flagged too.
    #[inline(always)]
    fn non_digits(self) -> u64 {
        (self.0 | self.0.wrapping_add(Self::repeat(0x80 - 10))) & Self::repeat(0x80)
    }

    /// The word with each byte replaced by the two-digit number that starts there. All must be digits.
    #[inline(always)]
    fn pairs(self) -> u64 {
        self.0.wrapping_mul(10).wrapping_add(self.0 >> 8)
    }

    /// The number that eight digits spell.
    #[inline(always)]
    fn value(self) -> u64 {
        let fours = ((self.pairs() & 0x00FF_00FF_00FF_00FF).wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
        fours.wrapping_mul(10_000 << 32 | 1) >> 32
    }

    /// Matches eight characters against a shape such as `00:00:00`, and gives [`Self::pairs`] of them.
    #[inline(always)]
    fn pairs_in_shape(text: [u8; 8], shape: &[u8; 8]) -> Option<[u8; 8]> {
        let separators = u64::from_le_bytes(shape.map(|byte| if byte == b'0' { 0 } else { 0xFF }));
        let word = Self(Self::new(text).0 ^ Self::new(*shape).0);
        (word.non_digits() | word.0 & separators == 0).then(|| word.pairs().to_le_bytes())
    }
}
