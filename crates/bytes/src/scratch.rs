//! Buffers that go back to their thread when they are dropped, so that the next need not be allocated and cleared.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

/// Sizes are powers of two between these. A larger buffer is not kept.
const LEAST_BYTES: usize = 8 << 10;
const MOST_BYTES: usize = 8 << 20;
/// The most that one thread keeps.
const MOST_KEPT_BYTES: usize = 24 << 20;

/// Bytes to be overwritten. Until then they hold whatever their last user left.
#[derive(Default)]
pub struct Scratch {
    bytes: Vec<u8>,
    length: usize,
}

#[derive(Default)]
struct Kept {
    /// By the logarithm of their size.
    buffers: [Vec<Vec<u8>>; MOST_BYTES.ilog2() as usize + 1],
    bytes: usize,
}

thread_local! {
    static KEPT: RefCell<Kept> = RefCell::default();
}

impl Scratch {
    pub fn new(length: usize) -> Self {
        if length > MOST_BYTES {
            return Self { bytes: vec![0; length], length };
        }
        let size = length.max(LEAST_BYTES).next_power_of_two();
        let used =
            KEPT.with_borrow_mut(|kept| kept.buffers[size.ilog2() as usize].pop().inspect(|_| kept.bytes -= size));
        Self { bytes: used.unwrap_or_else(|| vec![0; size]), length }
    }

    /// Keeps the first `kept` bytes, which must be within both lengths.
    pub fn resize(&mut self, length: usize, kept: usize) {
        if length > self.bytes.len() {
            let mut larger = Self::new(length.max(2 * self.bytes.len()));
            larger[..kept].copy_from_slice(&self[..kept]);
            *self = larger;
        }
        self.length = length;
    }

    /// Frees the buffers that this thread keeps, which include any that others made and it dropped.
    pub fn free_kept() {
        KEPT.take();
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let size = self.bytes.len();
        // A thread that is ending keeps nothing.
        let _ = KEPT.try_with(|kept| {
            let mut kept = kept.borrow_mut();
            if (LEAST_BYTES..=MOST_BYTES).contains(&size) && kept.bytes + size <= MOST_KEPT_BYTES {
                kept.bytes += size;
                kept.buffers[size.ilog2() as usize].push(std::mem::take(&mut self.bytes));
            }
        });
    }
}

impl Deref for Scratch {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

impl DerefMut for Scratch {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[..self.length]
    }
}

impl AsRef<[u8]> for Scratch {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_is_used_again_and_keeps_its_bytes_as_it_grows() {
        let address = Scratch::new(9000).as_ptr();
        let mut scratch = Scratch::new(16_000);
        assert_eq!((scratch.as_ptr(), scratch.len()), (address, 16_000));
        scratch[..3].copy_from_slice(b"abc");
        scratch.resize(MOST_BYTES + 1, 3);
        assert_eq!((&scratch[..3], scratch.len()), (&b"abc"[..], MOST_BYTES + 1));
    }

    #[test]
    fn a_freed_buffer_is_not_used_again() {
        Scratch::new(1)[0] = 7;
        assert_eq!(Scratch::new(1)[0], 7);
        Scratch::free_kept();
        assert_eq!(Scratch::new(1)[0], 0);
    }
}
