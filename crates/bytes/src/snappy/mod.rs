//! Decodes raw Snappy blocks.
//!
//! A block is its length and then elements, each a literal or a copy of earlier output. In a column they are only a few
//! bytes each, so the time goes in finding where the next one starts and in guessing its kind. [`batched`] does neither
//! one at a time, and leaves what is unusual to the plain decoder here, which also finds every fault.

mod batched;
#[cfg(test)]
mod tests;

use std::io;

/// No element gives more than 64 bytes for three.
const MAX_RATIO: usize = 22;

const LITERAL: u8 = 0;
const NEAR_COPY: u8 = 1;
const COPY: u8 = 2;
const FAR_COPY: u8 = 3;

/// How many bytes a block expands to. A claim that its size cannot bear out is refused.
pub fn expanded_len(block: &[u8]) -> io::Result<usize> {
    split_header(block).map(|(length, _)| length)
}

/// Returns how much of `out` was filled. Fails if that is too short.
pub fn expand(block: &[u8], out: &mut [u8]) -> io::Result<usize> {
    expand_start(block, out, usize::MAX)
}

/// Like [`expand`], but may stop once it has `wanted` bytes, and then knows nothing of the rest.
pub fn expand_start(block: &[u8], out: &mut [u8], wanted: usize) -> io::Result<usize> {
    let (length, input) = split_header(block)?;
    let out = out.get_mut(..length).ok_or_else(|| damaged("it is longer than it may be"))?;
    let mut decoder = Decoder { input, read: 0, out, written: 0 };
    match decoder.run(if wanted < length { wanted } else { usize::MAX }) {
        Some(()) if decoder.written >= wanted => Ok(decoder.written),
        Some(()) if decoder.written == length => Ok(length),
        Some(()) => Err(damaged("it is shorter than it says")),
        None => Err(damaged("an element reaches outside it")),
    }
}

fn split_header(block: &[u8]) -> io::Result<(usize, &[u8])> {
    let last = block.iter().take(5).position(|byte| *byte < 0x80).ok_or_else(|| damaged("it has no length"))?;
    let (header, input) = block.split_at(last + 1);
    let length = header.iter().rev().fold(0, |length, byte| length << 7 | u64::from(byte & 0x7f));
    let length = usize::try_from(length).ok().filter(|length| length / MAX_RATIO <= input.len());
    Ok((length.ok_or_else(|| damaged("it is shorter than it says"))?, input))
}

#[cold]
fn damaged(why: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("corrupt Snappy block: {why}"))
}

/// Output beyond `written` may be scribbled on.
struct Decoder<'a> {
    input: &'a [u8],
    read: usize,
    out: &'a mut [u8],
    written: usize,
}

impl Decoder<'_> {
    fn run(&mut self, wanted: usize) -> Option<()> {
        self.batches(wanted)?;
        while self.read < self.input.len() && self.written < wanted {
            self.element()?;
        }
        Some(())
    }

    #[inline(always)]
    fn element(&mut self) -> Option<()> {
        let tag = self.number::<1>()? as u8;
        let size = usize::from(tag >> 2);
        let (length, offset) = match tag & 3 {
            LITERAL => return self.literal(size),
            NEAR_COPY => (4 + (size & 7), size >> 3 << 8 | self.number::<1>()?),
            COPY => (size + 1, self.number::<2>()?),
            _ => (size + 1, self.number::<4>()?),
        };
        self.copy(length, offset)
    }

    #[inline(always)]
    fn number<const BYTES: usize>(&mut self) -> Option<usize> {
        let bytes: &[u8; BYTES] = self.input.get(self.read..)?.first_chunk()?;
        self.read += BYTES;
        Some(bytes.iter().rev().fold(0, |number, byte| number << 8 | usize::from(*byte)))
    }

    #[inline(always)]
    fn literal(&mut self, size: usize) -> Option<()> {
        let length = match size {
            60 => self.number::<1>()?,
            61 => self.number::<2>()?,
            62 => self.number::<3>()?,
            63 => self.number::<4>()?,
            _ => size,
        };
        let bytes = self.input.get(self.read..)?.get(..=length)?;
        self.out[self.written..].get_mut(..=length)?.copy_from_slice(bytes);
        self.read += bytes.len();
        self.written += bytes.len();
        Some(())
    }

    /// A copy that overlaps its source repeats the `offset` bytes before it.
    #[inline(always)]
    fn copy(&mut self, length: usize, offset: usize) -> Option<()> {
        /// For each offset up to eight: the product with so many bytes repeats them, and so many of those are whole repeats.
        static REPEATS: [(u64, usize); 9] = {
            let (mut repeats, mut offset) = ([(0, 0); 9], 1);
            while offset <= 8 {
                let mut start = 0;
                while start < 8 {
                    repeats[offset].0 |= 1 << (8 * start);
                    start += offset;
                }
                repeats[offset].1 = 8 - 8 % offset;
                offset += 1;
            }
            repeats
        };
        let from = self.written.checked_sub(offset).filter(|_| offset > 0)?;
        let span = &mut self.out[from..];
        self.written += length;
        if span.len() - offset < 80 {
            let span = span.get_mut(..offset + length)?;
            (0..length).for_each(|at| span[offset + at] = span[at]);
        } else if let Some(&(repeat, step)) = REPEATS.get(offset) {
            let unit = u64::from_le_bytes(*span.first_chunk()?) & u64::MAX >> (64 - 8 * offset);
            let word = unit.wrapping_mul(repeat).to_le_bytes();
            let target: &mut [u8; 80] = span[offset..].first_chunk_mut()?;
            if step == 8 {
                target[..64].copy_from_slice([word; 8].as_flattened());
            } else {
                (0..length).step_by(step).for_each(|at| target[at..at + 8].copy_from_slice(&word));
            }
        } else if offset < 16 {
            (0..length).step_by(8).for_each(|at| span.copy_within(at..at + 8, offset + at));
        } else {
            (0..4).for_each(|turn| span.copy_within(16 * turn..16 * turn + 16, offset + 16 * turn));
        }
        Some(())
    }
}
