//! Counts of values by bin, or sums of their weights.
//!
//! Blocks count in shared memory if the bins fit there, and add their counts to the result at the end. Weights are summed as long
//! fixed-point integers. That is exact, so the order in which the atomics land cannot change a sum.

use super::bins::{Edges, Locator};
use crate::device::memory::{Global, Shared};
use crate::device::shared::dynamic_shared_mem;
use crate::device::{Atomic, grid};
use crate::kernels::{Kernel, THREADS};
use crate::math::{DType, Real, Scalar, cast};
use crate::thread;

/// The values that a thread loads at once.
const BATCH: usize = 8;
/// The values that a block takes in one turn.
pub const TILE: u32 = THREADS * BATCH as u32;
/// The bits of a digit of a sum of weights.
pub const DIGIT_BITS: u32 = 32;

/// The dtypes that the kernel for edges of f64 converts as it loads.
pub const CONVERTED_TO_F64: [DType; 4] = [DType::F64, DType::F32, DType::I64, DType::I32];
/// The dtypes of the kernel that has no edges.
pub const INDEX_DTYPES: [DType; 3] = [DType::I64, DType::I32, DType::U8];

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Weights {
    /// Of a finite f32 or f64 for each value. It is zero if the values are only counted.
    pub address: u64,
    pub is_f64: bool,
    /// The unit of the lowest digit is two to this power. No weight but zero has a lower last bit in its significand.
    pub lowest_exponent: i32,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Tally {
    /// Consecutive elements of `dtype`. Those that are in no bin are left out.
    pub values: u64,
    pub len: u64,
    /// Without edges, the values are integers, and a value's bin is what it exceeds `first_value` by.
    pub edges: Edges,
    pub first_value: i64,
    pub weights: Weights,
    /// An i64 for each digit of each bin, from the lowest digit. They start as zeros, and do not carry into each other.
    pub totals: u64,
    /// From 1 to 2³¹.
    pub bins: u32,
    /// One for a count. For weights there are enough for the signed sum of all of them.
    pub digits: u32,
    pub dtype: DType,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Counters {
    pub tally: Tally,
    /// How many copies of the totals a block has in shared memory, as u32: zero, or a power of two up to a warp's lanes. Lanes
    /// that hit one bin then hit different words.
    pub copies: u32,
}

/// This thread's values of the tile whose element `first` is its first, as `T`. Those past the end are zeros.
///
/// # Safety
/// There must be `len` readable elements of type `From` at `address`.
#[inline(always)]
unsafe fn load<From: Scalar, T: Scalar>(address: u64, first: u64, len: u64) -> [T; BATCH] {
    let from = Global::<From>::at(address).offset(first as i64);
    let left = (len - first).min(TILE.into()) as u32;
    let step = |i: usize| i as u32 * THREADS;
    let values: [From; BATCH] = core::array::from_fn(|i| from.offset(step(i).into()).read_or_zero(step(i) < left));
    values.map(cast)
}

/// The signed significand of a float's `bits`, and the exponent of its lowest bit. Integer instructions take it apart, since most
/// GPUs have few units for f64.
#[inline(always)]
fn decoded(bits: u64, is_f64: bool) -> (i64, i32) {
    let fraction_bits = if is_f64 { f64::MANTISSA_DIGITS } else { f32::MANTISSA_DIGITS } - 1;
    let bias = if is_f64 { f64::MAX_EXP } else { f32::MAX_EXP } - 1;
    let sign_bit = if is_f64 { 1 << 63 } else { 1 << 31 };
    let biased = ((bits & !sign_bit) >> fraction_bits) as i32;
    let magnitude = (bits & ((1 << fraction_bits) - 1) | u64::from(biased != 0) << fraction_bits) as i64;
    let significand = if bits & sign_bit != 0 { -magnitude } else { magnitude };
    (significand, biased.max(1) - bias - fraction_bits as i32)
}

/// Adds the weight that has these `bits` to the digits of a bin.
///
/// # Safety
/// The bin must be one of the tally's, unless the weight is zero.
#[inline(always)]
unsafe fn add_weight(p: &Counters, bin: u32, bits: u64) {
    let Tally { totals, digits, weights, .. } = p.tally;
    let (signed, exponent) = decoded(bits, weights.is_f64);
    let shift = (exponent - weights.lowest_exponent).max(0) as u32;

    // The number is `low` in this digit, and `rest` from the next one on.
    let mut digit = shift / DIGIT_BITS;
    let mut low = (signed as u32) << (shift % DIGIT_BITS);
    let mut rest = signed >> (DIGIT_BITS - shift % DIGIT_BITS);
    while (low != 0 || rest != 0) && digit < digits {
        if p.copies == 0 {
            // A signed digit keeps a negative number from filling all higher digits with ones.
            let total = Global::<u64>::at(totals).offset(i64::from(bin) * i64::from(digits) + i64::from(digit));
            total.add_atomically(low as i32 as u64);
            rest += i64::from(low >> 31);
        } else {
            let word = (digit * p.tally.bins + bin) * p.copies + (thread::thread_idx_x() & (p.copies - 1));
            let old = (*dynamic_shared_mem::<Atomic<u32>>().add(word as usize)).fetch_add(low);
            rest += i64::from(old.wrapping_add(low) < old);
        }
        low = rest as u32;
        rest >>= DIGIT_BITS;
        digit += 1;
    }
}

/// Adds the block's copies to the totals. A sum of weights goes as signed digits, so that a small negative one stays small.
///
/// # Safety
/// The block must have met since it counted.
#[inline(always)]
unsafe fn flush(p: &Counters) {
    let Tally { totals, bins, digits, weights, .. } = p.tally;
    let mut bin = thread::thread_idx_x();
    while bin < bins {
        let mut rest = 0;
        for digit in 0..digits {
            let copies = Shared::<u32>::start().offset((digit * bins + bin) * p.copies);
            for copy in 0..p.copies {
                // Each thread starts at a copy of its own, and so in a bank of its own.
                rest += u64::from(copies.offset((copy + bin) & (p.copies - 1)).read());
            }
            let own = if weights.address == 0 { rest } else { rest as i32 as u64 };
            if own != 0 {
                Global::<u64>::at(totals).offset(i64::from(bin * digits + digit)).add_atomically(own);
            }
            rest = rest.wrapping_sub(own) >> DIGIT_BITS;
        }
        bin += THREADS;
    }
}

/// `bins_from` gives the bins of this thread's values of a tile, with one past the last for a value that is in none.
///
/// # Safety
/// The addresses must be as [`Tally`] describes them, earlier kernels must have finished, and the whole block must call it.
#[inline(always)]
unsafe fn tally(p: &Counters, bins_from: impl Fn(u64) -> [u32; BATCH]) {
    let Tally { len, weights, totals, bins, digits, .. } = p.tally;
    let own = thread::thread_idx_x();
    let mut word = own;
    while word < p.copies * digits * bins {
        Shared::<u32>::start().offset(word).write(0);
        word += THREADS;
    }
    thread::sync_threads();

    // Atomics on one address of global memory take turns, so a thread holds back its count while its bin stays the same.
    let mut held_bin = 0;
    let mut held_count = 0;
    let mut first = u64::from(thread::block_idx_x()) * u64::from(TILE) + u64::from(own);
    while first < len {
        let left = (len - first).min(TILE.into()) as u32;
        let found = bins_from(first);
        let counts = |i: usize| (found[i] < bins) & (i as u32 * THREADS < left);
        if weights.address != 0 {
            let weights: [u64; BATCH] = if weights.is_f64 {
                load::<u64, u64>(weights.address, first, len)
            } else {
                load::<u32, u64>(weights.address, first, len)
            };
            unrolled!(BATCH, |i| add_weight(p, found[i], if counts(i) { weights[i] } else { 0 }));
        } else if p.copies != 0 {
            unrolled!(BATCH, |i| if counts(i) {
                Shared::<u32>::start().offset(found[i] * p.copies + (own & (p.copies - 1))).increment();
            });
        } else {
            unrolled!(BATCH, |i| if counts(i) {
                if found[i] != held_bin && held_count != 0 {
                    Global::<u64>::at(totals).offset(i64::from(held_bin)).add_atomically(held_count);
                    held_count = 0;
                }
                held_bin = found[i];
                held_count += 1;
            });
        }
        first += u64::from(thread::grid_dim_x()) * u64::from(TILE);
    }
    if held_count != 0 {
        Global::<u64>::at(totals).offset(i64::from(held_bin)).add_atomically(held_count);
    }
    thread::sync_threads();
    if p.copies != 0 {
        flush(p);
    }
}

/// # Safety
/// As for [`Tally`], with edges of type `T`.
#[inline(always)]
unsafe fn by_edges<T: Real>(p: &Counters) {
    let Tally { values, len, edges, bins, dtype, .. } = p.tally;
    let edge = |index: u32| Global::<T>::at(edges.address).offset(index.into()).read();
    grid::wait_for_earlier_kernels();
    let locator = Locator::new(&edges, bins, edge);
    tally(
        p,
        #[inline(always)]
        |first| {
            let values: [T; BATCH] = match dtype {
                _ if size_of::<T>() == 4 => load::<T, T>(values, first, len),
                DType::F32 => load::<f32, T>(values, first, len),
                DType::I32 => load::<i32, T>(values, first, len),
                DType::I64 => load::<i64, T>(values, first, len),
                _ => load::<T, T>(values, first, len),
            };
            let mut found = [0; BATCH];
            unrolled!(BATCH, |i| found[i] = locator.bin(values[i], edge));
            found
        },
    );
}

/// # Safety
/// As for [`Tally`], without edges.
#[inline(always)]
unsafe fn by_index(p: &Counters) {
    let Tally { values, len, first_value, bins, dtype, .. } = p.tally;
    grid::wait_for_earlier_kernels();
    tally(
        p,
        #[inline(always)]
        |first| {
            let values: [i64; BATCH] = match dtype {
                DType::U8 => load::<u8, i64>(values, first, len),
                DType::I32 => load::<i32, i64>(values, first, len),
                _ => load::<i64, i64>(values, first, len),
            };
            values.map(|value| (value.wrapping_sub(first_value) as u64).min(bins.into()) as u32)
        },
    );
}

/// The kernel for edges of f32 or f64, or for none. The one for f32 takes only values of f32. Any number of blocks will do, as
/// long as each has fewer than 2³² values.
pub fn kernel(edges: Option<DType>) -> Kernel<Counters> {
    match edges {
        None => entry!(tally_indices(Counters) = by_index, THREADS, 4),
        Some(DType::F32) => entry!(tally_f32(Counters) = by_edges::<f32>, THREADS, 4),
        Some(_) => entry!(tally_f64(Counters) = by_edges::<f64>, THREADS, 4),
    }
}
