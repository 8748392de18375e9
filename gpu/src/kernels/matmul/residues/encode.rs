//! From an f64 operand to a matrix of bytes for each modulus.

use core::array::from_fn;

use super::moduli::{self, MODULI, MOST};
use super::power_of_two;
use crate::device::convert::nearest_i64;
use crate::device::{dot_of_bytes, grid, high_product};
use crate::kernels::matmul::Matrix;
use crate::kernels::matmul::gate::{Gate, NATIVE};
use crate::kernels::{Kernel, PACKET, THREADS};
use crate::math::Divisor;
use crate::thread;

/// The threads that share a row. Each writes a packet for each modulus.
const TEAM: u32 = 8;
/// The rows of a block, and its values of k.
pub const ROWS: u32 = THREADS / TEAM;
pub const DEPTH: u32 = TEAM * PACKET;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Encode {
    pub from: Matrix,
    /// A batch for each modulus. The rows are contiguous, and are padded with zeros to a multiple of [`DEPTH`].
    pub to: Matrix,
    pub rows: u32,
    pub k: u32,
    /// The blocks along k.
    pub steps: Divisor,
    pub gate: Gate,
    /// The survey's number of the first row.
    pub first_row: u32,
}

/// What reduces an integer by one modulus.
#[derive(Clone, Copy)]
struct Reduction {
    modulus: u32,
    /// 2³² over the modulus, rounded up. It divides every number below 2²⁴ exactly.
    reciprocal: u32,
    /// The residues of the place values of an integer's eight bytes.
    places: u64,
    /// The residue of 128 − 2⁶³.
    offset: u32,
}

const REDUCTIONS: [Reduction; MOST as usize] = {
    let mut all = [Reduction { modulus: 0, reciprocal: 0, places: 0, offset: 0 }; MOST as usize];
    let mut i = 0;
    while i < all.len() {
        let modulus = MODULI[i] as u64;
        all[i].modulus = MODULI[i];
        all[i].reciprocal = (1u64 << 32).div_ceil(modulus) as u32;
        all[i].offset = (128 + modulus - (1 << 63) % modulus) as u32;
        let mut bit = 0;
        while bit < u64::BITS {
            all[i].places |= ((1 << bit) % modulus) << bit;
            bit += 8;
        }
        i += 1;
    }
    all
};

impl Reduction {
    /// The residue of `biased` − 2⁶³ + 128. Less that 128 again, it fits a signed byte.
    #[inline(always)]
    fn apply(self, biased: u64) -> u32 {
        let low = dot_of_bytes(biased as u32, self.places as u32, self.offset);
        let sum = dot_of_bytes((biased >> 32) as u32, (self.places >> 32) as u32, low);
        sum - high_product(sum, self.reciprocal) * self.modulus
    }
}

/// A thread reads every eighth value, so a warp reads whole sectors whichever way the operand lies. It writes them side by side.
/// That permutes k in both operands alike, which changes no sum.
#[inline(always)]
unsafe fn run(p: &Encode) {
    let (band, step) = p.steps.divide_small(thread::block_idx_x());
    let row = band * ROWS + thread::thread_idx_x() / TEAM;
    let member = thread::thread_idx_x() % TEAM;
    grid::wait_for_earlier_kernels();
    let count = p.gate.verdict();
    if count == NATIVE || row >= p.rows {
        return;
    }
    let values: [f64; PACKET as usize] = from_fn(|i| {
        let k = step * DEPTH + i as u32 * TEAM + member;
        p.from.at(0, row, k).read_or_zero(k < p.k)
    });
    let scale = power_of_two(p.gate.row(p.first_row + row).read().exponent_for(moduli::norm_limit(count)));
    let biased: [u64; PACKET as usize] = from_fn(|i| nearest_i64(values[i] * scale) as u64 ^ 1 << 63);
    unrolled!(MOST as usize, |index| {
        if (index as u32) < count {
            let byte = |i: usize| REDUCTIONS[index].apply(biased[i]) << (8 * (i % 4));
            // Flipping a byte's top bit takes 128 from it.
            let words: [u32; 4] =
                from_fn(|i| (byte(4 * i) | byte(4 * i + 1) | byte(4 * i + 2) | byte(4 * i + 3)) ^ 0x8080_8080);
            p.to.at::<u8>(index as u32, row, step * DEPTH + member * PACKET).cast().write(words);
        }
    });
}

pub const KERNEL: Kernel<Encode> = entry!(target_feature = "sm_80": residues_encode(Encode) = run, THREADS, 3);
