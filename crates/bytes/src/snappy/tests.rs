//! The `snap` crate says what each block holds, and whether it is whole.

use proptest::collection::vec;
use proptest::prelude::*;

use super::*;

fn check(block: &[u8]) {
    let ours = expanded_len(block).ok().and_then(|length| {
        let mut out = vec![0xaa; length + 64];
        let outcome = expand(block, &mut out);
        assert_eq!(out.split_off(length), [0xaa; 64]);
        outcome.ok().map(|_| out)
    });
    if let Some(whole) = &ours {
        let (mut start, wanted) = (vec![0xaa; whole.len()], whole.len() / 3);
        let filled = expand_start(block, &mut start, wanted).unwrap();
        assert!(filled >= wanted && start[..filled] == whole[..filled]);
    }
    let is_modest = snap::raw::decompress_len(block).is_ok_and(|length| length < 1 << 24);
    assert_eq!(ours, is_modest.then(|| snap::raw::Decoder::new().decompress_vec(block).ok()).flatten());
}

/// Elements of every kind, also those that no compressor writes. `scale` bounds their lengths.
fn block_of(choices: &[(u8, u8, u16)], scale: u8) -> Vec<u8> {
    let (mut body, mut length) = (Vec::new(), 0_usize);
    for &(kind, size, far) in choices {
        let (size, far) = (size % scale, usize::from(far));
        let offset = 1 + (far >> (far % 16)) % length.max(1);
        length += 1 + usize::from(size);
        match kind % 16 {
            _ if body.is_empty() => body.extend([60 << 2, size].into_iter().chain(0..=size)),
            0 => body.extend([61 << 2, size, 0].into_iter().chain(0..=size)),
            1..=5 if size < 60 => body.extend([size << 2].into_iter().chain((0..=size).map(|at| at ^ far as u8))),
            6..=10 if (3..11).contains(&size) && offset < 2048 => {
                body.extend([(offset >> 8 << 5) as u8 | (size - 3) << 2 | NEAR_COPY, offset as u8]);
            }
            11 => body.extend([size << 2 | FAR_COPY].into_iter().chain((offset as u32).to_le_bytes())),
            _ => body.extend([size << 2 | COPY].into_iter().chain((offset.min(0xffff) as u16).to_le_bytes())),
        }
    }
    [length as u8 | 0x80, (length >> 7) as u8 | 0x80, (length >> 14) as u8].into_iter().chain(body).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn elements_of_every_kind_expand(choices in vec(any::<(u8, u8, u16)>(), 0..1500), scale in 1..=64_u8) {
        let block = block_of(&choices, scale);
        prop_assert!(snap::raw::Decoder::new().decompress_vec(&block).is_ok());
        check(&block);
    }

    #[test]
    fn damage_is_found_or_read_alike(
        choices in vec(any::<(u8, u8, u16)>(), 1..900),
        scale in 1..=64_u8,
        changes in vec(any::<(usize, u8)>(), 1..12),
    ) {
        let whole = block_of(&choices, scale);
        for (at, byte) in changes {
            let mut block = whole.clone();
            block[at % whole.len()] = byte;
            check(&block);
            check(&whole[..=at % whole.len()]);
        }
    }
}

#[test]
fn compressed_columns_expand() {
    for (spread, repeats) in [(1, 1), (50, 4), (1 << 20, 1), (1 << 20, 7), (u64::MAX, 1)] {
        let values = (0..20_000_u64).map(|row| (row / repeats).pow(2).wrapping_mul(0x9e37_79b9_7f4a_7c15) % spread);
        let bytes: Vec<u8> = values.flat_map(u64::to_le_bytes).collect();
        let block = snap::raw::Encoder::new().compress_vec(&bytes).unwrap();
        let mut out = vec![0; bytes.len()];
        assert_eq!(expand(&block, &mut out).unwrap(), bytes.len());
        assert!(out == bytes);
        assert!(expand(&block, &mut out[1..]).is_err());
    }
}

#[test]
fn a_length_that_cannot_be_is_refused() {
    assert!(expanded_len(&[0xff, 0xff, 0xff, 0xff, 0x0f, 0, 0]).is_err());
    assert!(expanded_len(&[]).is_err());
}
