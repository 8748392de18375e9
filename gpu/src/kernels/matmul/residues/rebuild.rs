//! From the residues of the results to f64.

use core::array::from_fn;

use super::moduli::{self, FEWEST, MOST, SHARE_BITS};
use super::{GROUP, power_of_two};
use crate::device::grid;
use crate::kernels::matmul::epilogue::{Epilogue, Layout};
use crate::kernels::matmul::gate::{Gate, NATIVE};
use crate::kernels::matmul::{Matrix, Output};
use crate::kernels::{Kernel, THREADS, block};
use crate::math::Divisor;

/// The results of a thread, whose residues are one word for each modulus.
pub const RESULTS: usize = 4;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Rebuild {
    /// A batch for each modulus, with rows of whole [groups](GROUP).
    pub from: Matrix,
    pub c: Output,
    pub threads_per_row: Divisor,
    pub gate: Gate,
}

impl Layout for Rebuild {
    const PAIRS: usize = RESULTS / 2;

    #[inline(always)]
    fn place(pair: usize) -> [u32; 2] {
        [0, 8 * pair as u32]
    }
}

/// The integer nearest to zero that has the residues in one `byte` of the first `COUNT` words.
#[inline(always)]
fn integer<const COUNT: u32>(words: &[u32; MOST as usize], byte: usize) -> i128 {
    // The weighted sum is kept in limbs of 32 bits, whose carries wait until the end. All of it is modulo 2¹²⁸.
    let mut limbs = [0u64; 4];
    let mut shares = 1u32 << (SHARE_BITS - 1);
    unrolled!(COUNT as usize, |index| {
        let weight = const { &moduli::weights(COUNT) }[index];
        let residue = words[index] >> (8 * byte) & 0xff;
        shares += residue * weight.share;
        limbs = from_fn(|i| limbs[i] + u64::from(residue) * u64::from((weight.value >> (32 * i)) as u32));
    });
    let sum = limbs.iter().rfold(0u128, |higher, &limb| (higher << 32).wrapping_add(limb.into()));
    let multiple = u128::from(shares >> SHARE_BITS).wrapping_mul(const { moduli::product(COUNT) });
    sum.wrapping_sub(multiple) as i128
}

/// `integer` · 2 to the `exponent`, correctly rounded.
#[inline(always)]
fn scaled(integer: i128, exponent: i32) -> f64 {
    let magnitude = integer.unsigned_abs();
    let shift = ((magnitude >> 64) as u64).leading_zeros().min(63);
    let shifted = magnitude << shift;
    // A short magnitude is whole in the lower half. Of a long one, what lies below the leading 64 bits only breaks a tie.
    let (leading, dropped) = match magnitude >> 64 {
        0 => (magnitude as u64, 0),
        _ => ((shifted >> 64) as u64 | u64::from(shifted as u64 != 0), 64 - shift as i32),
    };
    let scale = power_of_two(exponent + dropped);
    leading as f64 * if integer < 0 { -scale } else { scale }
}

#[inline(always)]
unsafe fn run(p: &Rebuild) {
    let (row, word) = p.threads_per_row.divide(block::global_index());
    let row = row as u32;
    let first_byte = word as u32 * RESULTS as u32;
    let lane = first_byte % GROUP / 16;
    let col = first_byte / GROUP * GROUP + first_byte % 16 * 4 + 2 * lane;
    grid::wait_for_earlier_kernels();
    let count = p.gate.verdict();
    if count == NATIVE || row >= p.c.m || col >= p.c.n {
        return;
    }
    let words: [u32; MOST as usize] =
        from_fn(|i| p.from.at::<u8>(i as u32, row, first_byte).cast().read_or_zero((i as u32) < count));
    let exponent_of = |index: u32| p.gate.row(index).read().exponent_for(moduli::norm_limit(count));
    let of_row = exponent_of(row);
    let exponents: [i32; RESULTS] =
        from_fn(|i| of_row + exponent_of(p.c.m + (col + Rebuild::place(i / 2)[1] + i as u32 % 2).min(p.c.n - 1)));

    let mut results = [0.0; RESULTS];
    unrolled!(RESULTS, |i| {
        let integer = match count {
            FEWEST => integer::<FEWEST>(&words, i),
            MOST => integer::<MOST>(&words, i),
            _ => integer::<{ FEWEST + 1 }>(&words, i),
        };
        results[i] = scaled(integer, -exponents[i]);
    });
    let epilogue = Epilogue::at(&p.c, [row, col]);
    epilogue.scale::<f64, Rebuild>(&mut results);
    epilogue.store::<f64, Rebuild>(&results);
}

pub const KERNEL: Kernel<Rebuild> = entry!(target_feature = "sm_80": residues_rebuild(Rebuild) = run, THREADS, 4);
