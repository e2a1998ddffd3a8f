//! Decodes two elements a step, with no branch on their kinds.
//!
//! A stretch of input is first parsed as if an element started at every byte, which vectors do cheaply. The real
//! elements are then followed through those tables. A step is a copy and whatever follows it, or else a literal.

use std::hint::select_unpredictable as pick;

use super::{Decoder, FAR_COPY, LITERAL, NEAR_COPY};

/// How many bytes are parsed at once.
const STRETCH: usize = 512;
/// Every element is moved as this many bytes. A longer one is unusual.
const MOVE: usize = 32;
/// The second element of a step may start after the stretch.
const PARSED: usize = STRETCH + 32;
/// A stretch, and what a step that starts in it may read.
const WINDOW: usize = PARSED + MOVE;
/// A size from here up marks an element that is long, is a far copy, or overlaps its source.
const UNUSUAL: u8 = 128;

/// What is true of an element or a step that starts at each byte.
#[repr(align(64))]
struct Tables {
    /// Zero for a literal.
    offsets: [[u8; 2]; PARSED],
    lengths: [u8; PARSED],
    /// In the input.
    sizes: [u8; PARSED],
    /// Of the step's copy. Zero if it has none.
    copy_lengths: [u8; STRETCH],
    copy_sizes: [u8; STRETCH],
    step_sizes: [u8; STRETCH],
}

impl Tables {
    const EMPTY: Self = Self {
        offsets: [[0; 2]; PARSED],
        lengths: [0; PARSED],
        sizes: [0; PARSED],
        copy_lengths: [0; STRETCH],
        copy_sizes: [0; STRETCH],
        step_sizes: [0; STRETCH],
    };

    /// Both loops must stay free of branches, or they are not vectorized.
    #[inline(never)]
    fn fill(&mut self, window: &[u8; WINDOW]) {
        for at in 0..PARSED {
            let (tag, low, third) = (window[at], window[at + 1], window[at + 2]);
            let (kind, size) = (tag & 3, tag >> 2);
            let length = pick(kind == NEAR_COPY, 4 + (size & 7), size + 1);
            let high = pick(kind == NEAR_COPY, tag >> 5, third);
            let overlaps = (kind != LITERAL) & (high == 0) & (low < length);
            let is_unusual = (length > MOVE as u8) | (kind == FAR_COPY) | overlaps;
            self.lengths[at] = length;
            self.sizes[at] = pick(is_unusual, UNUSUAL, pick(kind == LITERAL, size + 2, kind + 1));
            self.offsets[at] = [pick(kind == LITERAL, 0, low), pick(kind == LITERAL, 0, high)];
        }
        for (at, tag) in window[..STRETCH].iter().enumerate() {
            let kind = tag & 3;
            let after_copy = pick(kind == NEAR_COPY, self.sizes[at + 2], self.sizes[at + 3]);
            self.copy_lengths[at] = pick(kind == LITERAL, 0, self.lengths[at]);
            self.copy_sizes[at] = pick(kind == LITERAL, 0, kind + 1);
            self.step_sizes[at] = self.sizes[at].saturating_add(pick(kind == LITERAL, 0, after_copy));
        }
    }

    /// Takes steps from `at`, until one is unusual, or reaches before the output, or the stretch or the room is used up.
    /// Returns where it stopped in the window and in the output. The tables must have been filled from this window.
    #[inline(always)]
    fn follow(&self, window: &[u8; WINDOW], mut at: usize, out: &mut [u8], mut written: usize) -> (usize, usize) {
        let room = out.len().saturating_sub(2 * MOVE);
        let (input, out) = (window.as_ptr(), out.as_mut_ptr());
        while at < STRETCH && written < room && self.step_sizes[at] < UNUSUAL {
            let second = at + usize::from(self.copy_sizes[at]);
            // SAFETY: `at` is in the stretch and a copy takes at most four bytes, so `second` was parsed.
            let (offset, length) = unsafe { (self.offsets.get_unchecked(second), self.lengths.get_unchecked(second)) };
            let elements = [(&self.offsets[at], self.copy_lengths[at], at), (offset, *length, second)]
                .map(|(offset, length, start)| (usize::from(u16::from_le_bytes(*offset)), usize::from(length), start));
            if elements[0].0 > written || elements[1].0 > written {
                break;
            }
            for (offset, length, start) in elements {
                // SAFETY: neither element is longer than `MOVE`, so both moves end within the room. A copy starts in
                // the output so far, and a literal within `PARSED` of a window that is `MOVE` longer.
                unsafe {
                    let source = pick(offset == 0, input.add(start + 1), out.add(written - offset).cast_const());
                    out.add(written).cast::<[u8; MOVE]>().write(source.cast::<[u8; MOVE]>().read());
                }
                written += length;
            }
            at += usize::from(self.step_sizes[at]);
        }
        (at, written)
    }
}

impl Decoder<'_> {
    /// Decodes all but the end of the input, which is too short for a window.
    pub(super) fn batches(&mut self, wanted: usize) -> Option<()> {
        let mut tables = Tables::EMPTY;
        while let Some(window) = self.input.get(self.read..)?.first_chunk().filter(|_| self.written < wanted) {
            let start = self.read;
            tables.fill(window);
            while self.read < start + STRETCH {
                let (at, written) = tables.follow(window, self.read - start, self.out, self.written);
                (self.read, self.written) = (start + at, written);
                if at < STRETCH {
                    self.element()?;
                }
            }
        }
        Some(())
    }
}
