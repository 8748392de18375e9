//! Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): random bits as a pure function of a key and a counter.

const MULTIPLIERS: [u64; 2] = [0xd251_1f53, 0xcd9e_8d57];
const KEY_STEPS: [u32; 2] = [0x9e37_79b9, 0xbb67_ae85];

/// The four words at `index` of a `stream`. The index is the counter's low half, and the stream its high half.
#[inline(always)]
pub fn philox(key: u64, stream: u64, index: u64) -> [u32; 4] {
    let halves = |value: u64| [value as u32, (value >> 32) as u32];
    let ([mut a, mut b], [mut c, mut d], mut key) = (halves(index), halves(stream), halves(key));
    for _ in 0..10 {
        let [a_low, a_high] = halves(u64::from(a) * MULTIPLIERS[0]);
        let [c_low, c_high] = halves(u64::from(c) * MULTIPLIERS[1]);
        [a, b, c, d] = [c_high ^ b ^ key[0], c_low, a_high ^ d ^ key[1], a_low];
        key = [key[0].wrapping_add(KEY_STEPS[0]), key[1].wrapping_add(KEY_STEPS[1])];
    }
    [a, b, c, d]
}

#[cfg(test)]
mod tests {
    use super::philox;

    /// The known answers that Random123 publishes.
    #[test]
    fn gives_the_published_vectors() {
        assert_eq!(philox(0, 0, 0), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
        assert_eq!(philox(!0, !0, !0), [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]);
        assert_eq!(
            philox(0x299f_31d0_a409_3822, 0x0370_7344_1319_8a2e, 0x85a3_08d3_243f_6a88),
            [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1]
        );
    }
}
