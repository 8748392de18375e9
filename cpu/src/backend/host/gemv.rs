//! A matrix times a vector on the CPU. Each sum is taken in parts that are added in f64, so its error does not grow with k.

use ironwarp_gpu::kernels::matmul::Matrix;
use ironwarp_gpu::math::Real;

use super::sharing::each_short_task;
use crate::Result;
use crate::plan::matmul::Product;

/// The multiply-adds that are worth another thread.
const TASK: usize = 1 << 16;
/// The terms of a part along a row, which are spread over [`LANES`] sums.
const ROW_PART: usize = 1 << 13;
const LANES: usize = 32;
/// The columns that make a part, and those of them that are read side by side.
const COLUMN_PART: usize = 256;
const TOGETHER: usize = 8;
/// The most results that a task has, if it goes down columns. Their sums stay in the nearest cache.
const STRIP: usize = 1024;
const LEAST_STRIP: usize = 64;

/// Whether [`multiply`] takes it: `B` is one column, and `A`'s rows or its columns are consecutive. A few long
/// rows whose columns are consecutive would leave the other cores idle.
pub(super) fn suits(p: &Product) -> bool {
    p.n == 1
        && (p.m == 1
            || p.a.col_stride == 1
            || p.a.row_stride == 1 && (p.m >= LEAST_STRIP as u64 || p.k <= STRIP as u64))
}

/// The first product of a batch, on all cores if it is large and `may_share`. The bits do not depend on that.
///
/// # Safety
/// The operands must be live host memory of type `T` that no other thread writes to.
pub(super) unsafe fn multiply<T: Real>(p: &Product, may_share: bool) -> Result<()> {
    let each = |count: usize, task: &(dyn Fn(usize) + Sync)| {
        if may_share {
            return each_short_task(count, task);
        }
        (0..count).for_each(task);
        Ok(())
    };
    let m = p.m as usize;
    let k = p.k as usize;
    if m > 1 && p.a.col_stride != 1 {
        let threads = if may_share { super::threads()?.current_num_threads() } else { 1 };
        let useful_threads = threads.min(m * k / TASK).min(m / LEAST_STRIP).max(1);
        let strips = m.div_ceil(STRIP).next_multiple_of(useful_threads);
        let height = m.div_ceil(strips).next_multiple_of(8);
        // SAFETY: the caller vouches for the operands, each task has rows of its own, and `SIMD` names what the processor has.
        return each(m.div_ceil(height), &|task| unsafe {
            with_simd!(by_columns::<T>(p, task * height, height.min(m - task * height)))
        });
    }

    let parts = k.div_ceil(ROW_PART);
    if k > 2 * TASK {
        let sums = parking_lot::Mutex::new(vec![0.0; parts]);
        for row in 0..m {
            each(parts, &|part| {
                // SAFETY: as above.
                let sum = unsafe { part_of_row::<T>(p, row, part) };
                sums.lock()[part] = sum;
            })?;
            // SAFETY: as above.
            unsafe { store::<T>(p, row, sums.lock().iter().sum()) };
        }
        return Ok(());
    }
    let height = TASK.div_ceil(k.max(LANES));
    each(m.div_ceil(height), &|task| {
        for row in task * height..m.min((task + 1) * height) {
            // SAFETY: as above.
            unsafe { store::<T>(p, row, (0..parts).map(|part| part_of_row::<T>(p, row, part)).sum()) };
        }
    })
}

#[inline(always)]
fn at<T>(matrix: &Matrix, row: usize, column: usize) -> *mut T {
    let offset = row as i64 * matrix.row_stride + column as i64 * matrix.col_stride;
    (matrix.address as *mut T).wrapping_offset(offset as isize)
}

/// # Safety
/// As for [`multiply`]. No other thread may have this row of `C`.
#[inline(always)]
unsafe fn store<T: Real>(p: &Product, row: usize, sum: f64) {
    let product = T::from_f64(sum) * T::from_f64(p.alpha);
    let c = at::<T>(&p.c, row, 0);
    // SAFETY: the caller vouches for it.
    unsafe { c.write(if p.beta == 0.0 { product } else { T::from_f64(p.beta).fma(c.read(), product) }) };
}

/// # Safety
/// As for [`multiply`].
unsafe fn part_of_row<T: Real>(p: &Product, row: usize, part: usize) -> f64 {
    let first = part * ROW_PART;
    let factors = [at::<T>(&p.a, row, first).cast_const(), at::<T>(&p.b, 0, first).cast_const()];
    let len = ROW_PART.min(p.k as usize - first);
    // SAFETY: the part lies within the row and the vector, and `SIMD` names what the processor has.
    unsafe {
        match [p.a.col_stride as isize, p.b.col_stride as isize] {
            [1, 1] => with_simd!(dot(factors, [1, 1], len)),
            strides => with_simd!(dot(factors, strides, len)),
        }
    }
}

/// # Safety
/// Both pointers must be valid for `len` elements, a stride apart.
#[inline(always)]
unsafe fn dot<T: Real>([a, x]: [*const T; 2], strides: [isize; 2], len: usize) -> f64 {
    // SAFETY: the caller vouches for `len` elements of both.
    let add = |sum: T, i: usize| unsafe {
        a.offset(i as isize * strides[0]).read().fma(x.offset(i as isize * strides[1]).read(), sum)
    };
    let mut sums = [T::ZERO; LANES];
    for block in 0..len / LANES {
        for (lane, sum) in sums.iter_mut().enumerate() {
            *sum = add(*sum, block * LANES + lane);
        }
    }
    for (sum, i) in sums.iter_mut().zip(len / LANES * LANES..len) {
        *sum = add(*sum, i);
    }
    let mut totals = [0.0; 4];
    for group in sums.as_chunks::<4>().0 {
        for (total, sum) in totals.iter_mut().zip(group) {
            *total += sum.to_f64();
        }
    }
    (totals[0] + totals[2]) + (totals[1] + totals[3])
}

/// The results of `height` rows from `top` on, as a sum of columns.
///
/// # Safety
/// As for [`store`], for these rows. Each column of `A` must be consecutive.
#[inline(always)]
unsafe fn by_columns<T: Real>(p: &Product, top: usize, height: usize) {
    let k = p.k as usize;
    let totals = &mut [0.0; STRIP][..height];
    let sums = &mut [T::ZERO; STRIP][..height];
    for first in (0..k).step_by(COLUMN_PART) {
        let end = k.min(first + COLUMN_PART);
        let whole = end - (end - first) % TOGETHER;
        // SAFETY: the caller vouches for the operands, and these columns are among them.
        unsafe {
            for column in (first..whole).step_by(TOGETHER) {
                add_columns::<T, TOGETHER>(p, top, column, sums);
            }
            for column in whole..end {
                add_columns::<T, 1>(p, top, column, sums);
            }
        }
        for (total, sum) in totals.iter_mut().zip(&mut *sums) {
            *total += std::mem::replace(sum, T::ZERO).to_f64();
        }
    }
    for (row, &total) in (top..).zip(&*totals) {
        // SAFETY: passed on.
        unsafe { store::<T>(p, row, total) };
    }
}

/// Adds `COUNT` columns from `first` on, each times its element of the vector.
///
/// # Safety
/// As for [`by_columns`]. The columns must be within `A`.
#[inline(always)]
unsafe fn add_columns<T: Real, const COUNT: usize>(p: &Product, top: usize, first: usize, sums: &mut [T]) {
    let columns: [*mut T; COUNT] = std::array::from_fn(|i| at(&p.a, top, first + i));
    // SAFETY: the caller vouches for the vector.
    let factors: [T; COUNT] = std::array::from_fn(|i| unsafe { at::<T>(&p.b, 0, first + i).read() });
    for (row, sum) in sums.iter_mut().enumerate() {
        for (column, factor) in columns.iter().zip(factors) {
            // SAFETY: the caller vouches for the column.
            *sum = unsafe { column.add(row).read() }.fma(factor, *sum);
        }
    }
}
