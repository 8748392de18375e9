//! The moduli, and the constants that follow from them.

use crate::kernels::matmul::gate::OCTAVE;

/// They are coprime. The product of all is below 2¹²⁶, so a result fits an `i128`, and an operand an `i64`.
pub(super) const MODULI: [u32; MOST as usize] =
    [256, 255, 253, 251, 247, 241, 239, 233, 229, 227, 223, 217, 211, 199, 197, 193];

/// A product takes the first so many.
pub const FEWEST: u32 = 14;
pub const MOST: u32 = 16;

/// A reciprocal is 2 to this power over its modulus, rounded up. It divides every number below 2³¹ exactly.
pub(super) const RECIPROCAL_BITS: u32 = 39;

pub(super) const WITH_RECIPROCALS: [[u32; 2]; MOST as usize] = {
    let mut pairs = [[0; 2]; MOST as usize];
    let mut i = 0;
    while i < pairs.len() {
        pairs[i] = [MODULI[i], (1u64 << RECIPROCAL_BITS).div_ceil(MODULI[i] as u64) as u32];
        i += 1;
    }
    pairs
};

pub(super) const fn product(count: u32) -> u128 {
    if count == 0 { 1 } else { product(count - 1) * MODULI[count as usize - 1] as u128 }
}

/// The logarithm, in units of [`OCTAVE`], of the largest norm that a scaled row may have. A result is then at most 0.49 of the
/// moduli's product.
#[inline(always)]
pub(crate) fn norm_limit(count: u32) -> i32 {
    const fn limit(count: u32) -> i32 {
        let largest_result = product(count) / 100 * 49;
        let exponent = largest_result.ilog2();
        // The digits after the leading one are a lower bound on the logarithm's fraction.
        let fraction = (largest_result >> (exponent - OCTAVE.ilog2())) as i32 - OCTAVE;
        (exponent as i32 * OCTAVE + fraction) / 2
    }
    match count {
        FEWEST => const { limit(FEWEST) },
        MOST => const { limit(MOST) },
        _ => const { limit(FEWEST + 1) },
    }
}

/// The bits after the point of a [`Weight::share`].
pub(super) const SHARE_BITS: u32 = 20;

/// The number that is 1 modulo one of the moduli, and 0 modulo the others.
#[derive(Clone, Copy)]
pub(super) struct Weight {
    pub value: u128,
    /// The value over the moduli's product.
    pub share: u32,
}

/// The weights of the first `count` moduli, and then zeros.
pub(super) const fn weights(count: u32) -> [Weight; MOST as usize] {
    let mut weights = [Weight { value: 0, share: 0 }; MOST as usize];
    let mut i = 0;
    while i < count as usize {
        let modulus = MODULI[i];
        let others = product(count) / modulus as u128;
        let mut inverse = 1;
        while inverse * (others % modulus as u128) as u32 % modulus != 1 {
            inverse += 1;
        }
        weights[i] =
            Weight { value: others * inverse as u128, share: ((inverse << SHARE_BITS) + modulus / 2) / modulus };
        i += 1;
    }
    weights
}
