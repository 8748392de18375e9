//! Cumulative sums on the CPU. Rows are cut at fixed places, so the number of threads does not change a result.

use std::ops::Range;

use ironwarp_gpu::math::{Bf16, Bool, DType, F16, Scalar, cast};
use rayon::prelude::*;

use crate::Result;
use crate::plan::rows::Rows;

/// The elements of one thread's task.
const TASK: usize = 1 << 16;

/// A running sum that is wide enough for its error not to show in the results.
trait Sum: Copy + Send + Sync {
    type Term: Scalar;
    /// Adding it changes no value, not even a negative zero.
    const NOTHING: Self;

    fn plus(self, term: Self::Term) -> Self;
    fn value(self) -> Self::Term;
}

impl Sum for i64 {
    type Term = Self;
    const NOTHING: Self = 0;

    fn plus(self, term: Self) -> Self {
        self.wrapping_add(term)
    }

    fn value(self) -> Self {
        self
    }
}

impl Sum for f64 {
    type Term = Self;
    const NOTHING: Self = -0.0;

    fn plus(self, term: Self) -> Self {
        self + term
    }

    fn value(self) -> Self {
        self
    }
}

/// A sum of f64 values, with what its roundings lost (Knuth's two-sum).
#[derive(Clone, Copy)]
struct Compensated {
    sum: f64,
    lost: f64,
}

impl Sum for Compensated {
    type Term = f64;
    const NOTHING: Self = Self { sum: -0.0, lost: 0.0 };

    fn plus(self, term: f64) -> Self {
        let sum = self.sum + term;
        let added = sum - self.sum;
        Self { sum, lost: self.lost + ((self.sum - (sum - added)) + (term - added)) }
    }

    /// After an infinity the loss is NaN, and a loss of zero must leave a negative zero as it is.
    fn value(self) -> f64 {
        if self.lost.abs() > 0.0 { self.sum + self.lost } else { self.sum }
    }
}

/// Writes the running sums of the elements in `range`, from `sum` on.
///
/// # Safety
/// As for [`typed`]. The range must lie within the rows, and no other thread may have it.
unsafe fn run<T: Scalar, S: Sum, R: Scalar>(rows: &Rows, range: Range<usize>, mut sum: S) {
    for index in range {
        // SAFETY: the caller vouches for the range. Raw pointers let the output be the input.
        unsafe {
            sum = sum.plus(cast((rows.input as *const T).add(index).read()));
            (rows.output as *mut R).add(index).write(cast(sum.value()));
        }
    }
}

/// # Safety
/// As for [`cumsum`], with an input of type `T` and an output of type `R`.
unsafe fn typed<T: Scalar, S: Sum, R: Scalar>(rows: &Rows) -> Result<()> {
    // SAFETY: the caller vouches for the rows, and each range is given once.
    let run = |range, sum| unsafe { run::<T, S, R>(rows, range, sum) };
    // SAFETY: the index is that of an element, and the row's sums are all taken before any result is written.
    let add = |sum: S, index| sum.plus(cast(unsafe { (rows.input as *const T).add(index).read() }));
    share_rows(rows, &run, &|range| range.fold(S::NOTHING, add))
}

/// Calls `run` for each part of each row, with the `total` of the parts before it. The two are not generic, so that rayon's
/// machinery is compiled for each kind of sum, and not for each pair of dtypes.
fn share_rows<S: Sum>(
    rows: &Rows,
    run: &(dyn Fn(Range<usize>, S) + Sync),
    total: &(dyn Fn(Range<usize>) -> S + Sync),
) -> Result<()> {
    let whole_row = |row: usize| run(row * rows.len..(row + 1) * rows.len, S::NOTHING);
    if rows.total() <= TASK {
        (0..rows.count).for_each(whole_row);
        return Ok(());
    }
    if rows.len <= TASK {
        return super::in_parallel(|| {
            (0..rows.count).into_par_iter().with_min_len(TASK / rows.len).for_each(whole_row)
        });
    }
    let long_row = |row: usize| {
        let part = |task: usize| row * rows.len + task * TASK..row * rows.len + rows.len.min((task + 1) * TASK);
        let total_before = |task| if task == 0 { S::NOTHING } else { total(part(task - 1)) };
        let mut carries: Vec<S> = (0..rows.len.div_ceil(TASK)).into_par_iter().map(total_before).collect();
        (1..carries.len()).for_each(|task| carries[task] = carries[task - 1].plus(carries[task].value()));
        carries.into_par_iter().enumerate().for_each(|(task, carry)| run(part(task), carry));
    };
    super::in_parallel(|| (0..rows.count).into_par_iter().for_each(long_row))
}

/// # Safety
/// The rows must be live host memory that no other thread writes to, and the output such that no other uses.
pub(in crate::backend) unsafe fn cumsum(rows: Rows) -> Result<()> {
    let typed = match rows.dtype {
        DType::Bool => typed::<Bool, i64, i64>,
        DType::U8 => typed::<u8, i64, i64>,
        DType::I8 => typed::<i8, i64, i64>,
        DType::I16 => typed::<i16, i64, i64>,
        DType::U16 => typed::<u16, i64, i64>,
        DType::I32 => typed::<i32, i64, i64>,
        DType::U32 => typed::<u32, i64, i64>,
        DType::I64 | DType::U64 => typed::<i64, i64, i64>,
        DType::F16 => typed::<F16, f64, F16>,
        DType::BF16 => typed::<Bf16, f64, Bf16>,
        DType::F32 => typed::<f32, f64, f32>,
        DType::F64 => typed::<f64, Compensated, f64>,
        other => unreachable!("{other} is summed part by part"),
    };
    // SAFETY: passed on.
    unsafe { typed(&rows) }
}
