//! f64 products on integer tensor cores (Ozaki, Uchino and Imamura, 2025).
//!
//! Each row is scaled by a power of two and rounded to integers, so that every result lies within half the product of some
//! [`moduli`]. [`encode`] writes the integers' residues as bytes. One product of bytes for each modulus gives the results' residues,
//! and [`rebuild`] joins those by the Chinese remainder theorem. Only the first rounding and the last are inexact.

pub mod encode;
pub mod moduli;
pub mod rebuild;

use core::array::from_fn;

use super::Problem;
use super::schedule::Tile;
use crate::device::high_product;

/// The most values of k in one product. Its sums then stay within 2²⁹.
pub const MAX_DEPTH: u32 = 1 << 15;

/// The results' residues lie in groups of so many columns. A group has each lane's 16 in turn, as the tensor cores deal them out:
/// of every eight columns, lane `i` of four has the columns `2 * i` and `2 * i + 1`.
pub const GROUP: u32 = 64;

/// Stores the residues of a thread's sums, whose batch is the number of their modulus. The first sum is at `corner` of the tile.
/// The sums go by block of eight columns, then by `ROWS` rows that are eight apart, and then come in pairs of neighbours.
#[inline(always)]
pub(super) unsafe fn store<const ROWS: usize>(p: &Problem, tile: &Tile, corner: [u32; 2], sums: &[u32]) {
    let [modulus, reciprocal] = moduli::WITH_RECIPROCALS[tile.batch as usize % moduli::MOST as usize];
    let residue = |sum: u32| {
        // This multiple of the modulus makes the sum positive, and leaves it below 2³¹.
        let positive = sum.wrapping_add(modulus << 22);
        positive - (high_product(positive, reciprocal) >> (moduli::RECIPROCAL_BITS - 32)) * modulus
    };
    let lane = corner[1] % 8 / 2;
    for group in 0..sums.len() / (16 * ROWS) {
        for own_row in 0..ROWS {
            let byte = |i: usize| residue(sums[2 * ((8 * group + i / 2) * ROWS + own_row) + i % 2]) << (8 * (i % 4));
            let words: [u32; 4] = from_fn(|i| byte(4 * i) | byte(4 * i + 1) | byte(4 * i + 2) | byte(4 * i + 3));
            let row = tile.row + corner[0] + 8 * own_row as u32;
            let first = tile.col + corner[1] - 2 * lane + GROUP * group as u32;
            p.c.matrix
                .at::<u8>(tile.batch, row, first + 16 * lane)
                .cast()
                .write_if(row < p.c.m && first < p.c.n, words);
        }
    }
}

/// 2 to a power in f64's normal range.
#[inline(always)]
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
