//! One pass over both operands, which finds each row's scale and the cheapest method that is accurate for them.
//!
//! The fast methods make errors in proportion to the sizes of a whole row of `A` and of `B`. Plain arithmetic makes them in
//! proportion to Σ|a·b|. So a fast method is safe where that sum is large enough, for every pair of rows.
//!
//! A mean is at least the geometric mean of its terms, and that is the product of the two rows' own. So a sum of logarithms for each
//! row gives a lower bound on every Σ|a·b|, whichever of their values meet. Zeros are counted apart, and assumed to miss each other.

use core::array::from_fn;

use super::Matrix;
use super::gate::{Gate, NATIVE, OCTAVE, Row, SIX_PRODUCTS, THREE_PRODUCTS};
use super::residues::moduli::{self, FEWEST, MOST};
use crate::device::grid;
use crate::device::memory::Global;
use crate::kernels::{Kernel, block};
use crate::math::{DType, Real};
use crate::thread;

/// The rows of a block.
pub const ROWS: u32 = 16;
/// The threads that share a row.
const TEAM: u32 = 32;
const THREADS: u32 = ROWS * TEAM;
/// Loads that a thread keeps in flight.
const UNROLL: usize = 16;
/// For both kernels.
pub const SHARED_BYTES: u32 = THREADS * 16;

/// A float's bits, read as a number with a point after the exponent, lie below its logarithm by less than this.
const SLACK: i32 = OCTAVE * 9 / 100;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Survey {
    pub a: Matrix,
    pub b: Matrix,
    pub m: u32,
    pub n: u32,
    pub k: u32,
    pub gate: Gate,
}

trait Surveyed: Real {
    /// The exponent's bias, and the bits of [`Self::word`] that lie below a logarithm's.
    const BIAS: i32;
    const SHIFT: u32;

    /// The leading bits of the magnitude. They are zero only for zero.
    fn word(self) -> u32;
    fn verdict(a: &Worst, b: &Worst, k: u32) -> u32;

    /// A lower bound on the logarithm of a normal number.
    #[inline(always)]
    fn logarithm(word: u32) -> i32 {
        (word >> Self::SHIFT) as i32 - Self::BIAS * OCTAVE
    }
}

impl Surveyed for f32 {
    const BIAS: i32 = 127;
    const SHIFT: u32 = 23 - OCTAVE.ilog2();

    #[inline(always)]
    fn word(self) -> u32 {
        self.to_bits() & 0x7fff_ffff
    }

    #[inline(always)]
    fn verdict(a: &Worst, b: &Worst, k: u32) -> u32 {
        let terms = logarithm_of(k);
        let largest = a.largest.max(b.largest);
        let largest_term = a.largest + b.largest;
        // The scales, their product and every sum must be normal numbers.
        let is_in_range = largest < 127 * OCTAVE
            && largest_term + terms < 126 * OCTAVE
            && a.smallest.min(b.smallest) > -100 * OCTAVE
            && a.smallest + b.smallest > -90 * OCTAVE;
        // f16 loses what lies below 2⁻³⁹ of a row's largest value, which is nothing beside a mean term of 2⁻¹².
        // A single term may be off by four ulps, so none may be more than a quarter of the sum. That also keeps sums of integers
        // below 2²⁴ exact: one of the two rows is then below 2¹¹, and has no second part.
        let is_even = |overlap: Overlap| {
            let sum = overlap.terms - a.deficit - b.deficit - overlap.penalty;
            sum >= (2 * OCTAVE).max(terms - 12 * OCTAVE)
        };
        if is_in_range && Overlap::of(a, b, k).is_some_and(is_even) {
            THREE_PRODUCTS
        } else if largest < 103 * OCTAVE && largest_term + terms / 2 < 80 * OCTAVE {
            SIX_PRODUCTS
        } else {
            // Six products would overflow, and have to compute many results again.
            NATIVE
        }
    }
}

impl Surveyed for f64 {
    const BIAS: i32 = 1023;
    const SHIFT: u32 = 20 - OCTAVE.ilog2();

    #[inline(always)]
    fn word(self) -> u32 {
        let bits = self.to_bits();
        (bits >> 32) as u32 & 0x7fff_ffff | (bits as u32).min(1)
    }

    #[inline(always)]
    fn verdict(a: &Worst, b: &Worst, k: u32) -> u32 {
        // Rounding two rows to a norm of 2ᵖ leaves an error whose deviation is at most 0.82 · 2⁻ᵖ of the product of their norms.
        // With this many bits, six deviations are 2⁻⁵².
        const DIGITS: i32 = OCTAVE * 543 / 10;
        // No square, scale or result may leave f64's range.
        let is_in_range = a.largest.max(b.largest) < 400 * OCTAVE && a.smallest.min(b.smallest) > -400 * OCTAVE;
        let Some(overlap) = Overlap::of(a, b, k).filter(|_| is_in_range) else { return NATIVE };
        // This bounds the product of the norms over Σ|a·b|.
        let excess = a.spread + b.spread + overlap.penalty - overlap.terms;
        (FEWEST..MOST + 1).find(|&count| moduli::norm_limit(count) >= DIGITS + excess).unwrap_or(NATIVE)
    }
}

#[inline(always)]
fn logarithm_of(count: u32) -> i32 {
    f32::logarithm((count as f32).word())
}

/// A thread's findings in its share of a row.
#[derive(Clone, Copy)]
#[repr(C)]
struct Tally {
    largest_word: u32,
    nonzeros: u32,
    /// The sum of the logarithms, with the exponent's bias.
    logarithms: u64,
}

impl Tally {
    #[inline(always)]
    fn of<T: Surveyed>(values: &[T; UNROLL]) -> Self {
        let logarithms: [u32; UNROLL] = from_fn(|i| values[i].word() >> T::SHIFT);
        Self {
            largest_word: values.iter().fold(0, |largest, value| largest.max(value.word())),
            nonzeros: logarithms.iter().map(|&logarithm| logarithm.min(1)).sum(),
            logarithms: logarithms.iter().sum::<u32>().into(),
        }
    }

    #[inline(always)]
    fn join(self, other: Self) -> Self {
        Self {
            largest_word: self.largest_word.max(other.largest_word),
            nonzeros: self.nonzeros + other.nonzeros,
            logarithms: self.logarithms + other.logarithms,
        }
    }

    /// For a whole row. `squares` counts only for f64.
    #[inline(always)]
    fn row<T: Surveyed>(self, squares: T, k: u32) -> Row {
        // Every method gives exact zeros for such a row, so it asks nothing of any.
        if self.largest_word == 0 {
            return Row { largest: 0, size: 0, zeros: 0, deficit: 0 };
        }
        let largest = T::logarithm(self.largest_word) + SLACK;
        let deficits = u64::from(self.nonzeros) * (largest + T::BIAS * OCTAVE) as u64 - self.logarithms;
        Row {
            largest,
            size: if T::DTYPE == DType::F64 { (T::logarithm(squares.word()) + SLACK) / 2 + 1 } else { largest },
            zeros: (k - self.nonzeros) as i32,
            deficit: (deficits as f32 / k as f32) as i32 + 1,
        }
    }
}

/// The first blocks take the rows of `A`, and the rest those of `B`.
#[inline(always)]
unsafe fn survey<T: Surveyed>(p: &Survey) {
    let blocks_of_a = p.m.div_ceil(ROWS);
    let is_a = thread::block_idx_x() < blocks_of_a;
    let matrix = if is_a { p.a } else { p.b };
    let first_row = ROWS * if is_a { thread::block_idx_x() } else { thread::block_idx_x() - blocks_of_a };

    // Neighbouring threads take neighbouring addresses.
    let thread = thread::thread_idx_x();
    let along_k = matrix.runs_along_k();
    let row = first_row + if along_k { thread / TEAM } else { thread % ROWS };
    let member = if along_k { thread % TEAM } else { thread / ROWS };
    let team = if along_k { 1..TEAM } else { ROWS..THREADS };
    let is_inside = row < if is_a { p.m } else { p.n };

    let mut source = matrix.at::<T>(0, row, member);
    let mut left = if is_inside { p.k as i32 - member as i32 } else { 0 };
    let mut tally = Tally { largest_word: 0, nonzeros: 0, logarithms: 0 };
    let mut squares = T::ZERO;
    grid::wait_for_earlier_kernels();
    while left > 0 {
        let values: [T; UNROLL] = from_fn(|i| {
            let value = source.read_or_zero(i as i32 * (TEAM as i32) < left);
            source = source.offset(i64::from(TEAM) * matrix.col_stride);
            value
        });
        left -= UNROLL as i32 * TEAM as i32;
        tally = tally.join(Tally::of(&values));
        squares = values.iter().fold(squares, |sum, &value| value.fma(value, sum));
    }

    let tally = block::combine(tally, team.clone(), Tally::join);
    if T::DTYPE == DType::F64 {
        squares = block::combine(squares, team, |a, b| a + b);
    }
    p.gate.row(if is_a { row } else { p.m + row }).write_if(is_inside && member == 0, tally.row(squares, p.k));
}

/// The worst of each finding among an operand's rows.
struct Worst {
    /// The range of the rows' largest magnitudes.
    largest: i32,
    smallest: i32,
    zeros: i32,
    deficit: i32,
    /// How far a row's size lies above the geometric mean of its values.
    spread: i32,
}

impl Worst {
    /// The whole block must call it.
    #[inline(always)]
    unsafe fn of(first: Global<Row>, count: u32) -> Self {
        const ROWS_IN_FLIGHT: usize = 4;
        let larger = |a: [i32; 4], b: [i32; 4]| from_fn(|i| a[i].max(b[i]));
        let mut highest = [i32::MIN; 4];
        let mut smallest = i32::MAX;
        let mut index = thread::thread_idx_x();
        while index < count {
            let rows: [Row; ROWS_IN_FLIGHT] =
                from_fn(|i| first.offset((index + i as u32 * THREADS).min(count - 1).into()).read());
            unrolled!(ROWS_IN_FLIGHT, |i| {
                let Row { largest, size, zeros, deficit } = rows[i];
                highest = larger(highest, [largest, zeros, deficit, size - largest + deficit]);
                smallest = smallest.min(largest);
            });
            index += ROWS_IN_FLIGHT as u32 * THREADS;
        }
        let everyone = 1..thread::block_dim_x();
        let [largest, zeros, deficit, spread] = block::combine(highest, everyone.clone(), larger);
        Self { largest, smallest: block::combine(smallest, everyone, i32::min), zeros, deficit, spread }
    }
}

/// The values of k at which both rows of any pair must be nonzero.
#[derive(Clone, Copy)]
struct Overlap {
    /// The logarithm of their number.
    terms: i32,
    /// How much the deficits grow if all the small values lie there.
    penalty: i32,
}

impl Overlap {
    /// It is `None` if they are too few to bound anything.
    #[inline(always)]
    fn of(a: &Worst, b: &Worst, k: u32) -> Option<Self> {
        let zeros = a.zeros as u32 + b.zeros as u32;
        let terms = k.saturating_sub(zeros);
        (terms > k / 8).then(|| Self {
            terms: logarithm_of(terms),
            penalty: ((a.deficit + b.deficit) as f32 * zeros as f32 / terms as f32) as i32,
        })
    }
}

#[inline(always)]
unsafe fn judge<T: Surveyed>(p: &Survey) {
    grid::wait_for_earlier_kernels();
    let a = Worst::of(p.gate.row(0), p.m);
    let b = Worst::of(p.gate.row(p.m), p.n);
    Global::at(p.gate.survey).write_if(thread::thread_idx_x() == 0, T::verdict(&a, &b, p.k));
}

/// For f32 or f64: the kernel that surveys the rows, and the one that then gives the verdict, in a single block.
pub fn kernels(dtype: DType) -> [Kernel<Survey>; 2] {
    if dtype == DType::F64 {
        [
            entry!(target_feature = "sm_80": survey_f64(Survey) = survey::<f64>, THREADS, 2),
            entry!(target_feature = "sm_80": judge_f64(Survey) = judge::<f64>, THREADS, 1),
        ]
    } else {
        [
            entry!(target_feature = "sm_90a": survey_f32(Survey) = survey::<f32>, THREADS, 2),
            entry!(target_feature = "sm_90a": judge_f32(Survey) = judge::<f32>, THREADS, 1),
        ]
    }
}
