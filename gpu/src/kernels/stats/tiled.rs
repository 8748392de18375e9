//! Distances from the differences themselves, so that nothing cancels. Tiles pass through shared memory as in a matrix
//! product, and a thread has 4 × 4 sums.
//!
//! f64 adds its terms one by one and without FMA. Those are SciPy's bits, so distances that tie there tie here.

use core::array::from_fn;

use super::Pairs;
use crate::device::grid;
use crate::device::memory::{Global, PACKET, Shared};
use crate::kernels::matmul::Matrix;
use crate::kernels::{Kernel, THREADS, block};
use crate::math::{DType, Divisor, Functions, Norm, Real};
use crate::thread;

/// The rows, and the columns, of a block's tile.
pub const SIDE: u32 = 64;
/// The columns of the operands in one stage. f32 sums each stage from zero, which keeps long sums accurate.
pub const DEPTH: u32 = 16;
/// The threads along a side. A thread's rows, and its columns, lie so far apart.
const SPACING: u32 = SIDE / 4;

/// The norms, as constant parameters.
pub const L1: u8 = 0;
pub const L2: u8 = 1;
pub const MAX: u8 = 2;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Distances {
    /// The operands' columns are consecutive.
    pub pairs: Pairs,
    /// For f32 and L2, or else zeros: the addresses of the squared lengths of the rows of `a` and of `b`, about some centre.
    /// The result then holds their inner products, and only the distances that those cannot give are summed.
    pub squares: [u64; 2],
    /// Whether row i of `a` is row i of `b`.
    pub aligned: bool,
    /// The tiles side by side.
    pub across: Divisor,
}

/// `sum`, with the term of one more coordinate.
#[inline(always)]
pub fn add<T: Functions, const NORM: u8>(sum: T, a: T, b: T) -> T {
    let difference = a - b;
    match NORM {
        L2 if size_of::<T>() == 4 => difference.fma(difference, sum),
        L2 => sum + difference * difference,
        _ => join::<T, NORM>(sum, T::abs(difference)),
    }
}

#[inline(always)]
pub fn join<T: Real, const NORM: u8>(sum: T, part: T) -> T {
    match NORM {
        MAX if part > sum => part,
        MAX => sum,
        _ => sum + part,
    }
}

#[inline(always)]
pub fn finish<T: Real, const NORM: u8>(sum: T) -> T {
    if NORM == L2 { sum.root() } else { sum }
}

/// The distance from two squared lengths and the inner product, and whether it holds: at most four bits have cancelled.
#[inline(always)]
pub fn from_product<T: Real>(lengths: T, product: T, same_row: bool) -> (T, bool) {
    let square = product.fma(T::from_f64(-2.0), lengths);
    match same_row {
        true => (T::ZERO, lengths < T::from_f64(f64::INFINITY)),
        false => (square.root(), square > lengths * T::from_f64(1.0 / 16.0)),
    }
}

/// The values in a line of a stage: `a`'s, `b`'s, and a packet that moves each line to other banks.
const fn line(element_bytes: usize) -> u32 {
    2 * SIDE + PACKET / element_bytes as u32
}

pub fn shared_bytes(dtype: DType) -> u32 {
    DEPTH * line(dtype.size()) * dtype.size() as u32
}

#[inline(always)]
unsafe fn read_four<T: Real>(at: Shared<T>) -> [T; 4] {
    if size_of::<T>() == 4 {
        return at.cast().read();
    }
    let [[a, b], [c, d]]: [[T; 2]; 2] = [at.cast().read(), at.offset(2).cast().read()];
    [a, b, c, d]
}

#[inline(always)]
unsafe fn write_four<T: Real>(at: Shared<T>, [a, b, c, d]: [T; 4]) {
    if size_of::<T>() == 4 {
        return at.cast().write([a, b, c, d]);
    }
    at.cast().write([a, b]);
    at.offset(2).cast().write([c, d]);
}

/// Column `k` of the thread's four rows from `first` on. Past the matrix they are zeros.
#[inline(always)]
unsafe fn load<T: Real>(matrix: &Matrix, first: u64, rows: u64, k: u64, depth: u64) -> [T; 4] {
    let start = Global::<T>::at(matrix.address).offset(first as i64 * matrix.row_stride + k as i64);
    from_fn(|i| {
        let below = i as u64 * u64::from(SPACING);
        start.offset(below as i64 * matrix.row_stride).read_or_zero((first + below < rows) & (k < depth))
    })
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "the indices place the results too")]
unsafe fn distances<T: Functions, const NORM: u8>(p: &Distances) {
    let (Pairs { a, b, rows, depth, .. }, cols) = (p.pairs, p.pairs.cols.value);
    let (down, across) = p.across.divide_small(thread::block_idx_x());
    let (y, x) = (thread::thread_idx_x() / SPACING, thread::thread_idx_x() % SPACING);
    let (top, left) = (u64::from(down * SIDE), u64::from(across * SIDE));
    let (row, col) = (top + u64::from(y), left + u64::from(x));
    let place = |n: usize| (row + n as u64 / 4 * u64::from(SPACING), col + n as u64 % 4 * u64::from(SPACING));
    let result = |n: usize| Global::<T>::at(p.pairs.result).offset((place(n).0 * cols + place(n).1) as i64);
    // A bit for each of the thread's results that is still to be written.
    let mut open = 0u32;
    unrolled!(16, |n| open |= u32::from((place(n).0 < rows) & (place(n).1 < cols)) << n);
    grid::wait_for_earlier_kernels();

    if NORM == L2 && size_of::<T>() == 4 && p.squares[0] != 0 {
        let square =
            |side: usize, at: u64, end: u64| Global::<T>::at(p.squares[side]).offset(at as i64).read_or_zero(at < end);
        let of_rows: [T; 4] = from_fn(|i| square(0, place(4 * i).0, rows));
        let of_cols: [T; 4] = from_fn(|j| square(1, place(j).1, cols));
        let mut products = [T::ZERO; 16];
        unrolled!(16, |n| products[n] = result(n).read_or_zero(open >> n & 1 != 0));
        unrolled!(16, |n| {
            let same_row = p.aligned & (place(n).0 == place(n).1);
            let (distance, holds) = from_product(of_rows[n / 4] + of_cols[n % 4], products[n], same_row);
            result(n).write_if(holds & (open >> n & 1 != 0), distance);
            open &= !(u32::from(holds) << n);
        });
        if block::combine(open, 1..THREADS, |a, b| a | b) == 0 {
            return;
        }
    }

    let (stage, line) = (Shared::<T>::start(), line(size_of::<T>()));
    let fetch = |k: u64| (load::<T>(&a, row, rows, k, depth), load::<T>(&b, left + u64::from(y), cols, k, depth));
    let (mut totals, mut next, mut done) = ([T::ZERO; 16], fetch(x.into()), 0);
    while done < depth {
        write_four(stage.offset(x * line + 4 * y), next.0);
        write_four(stage.offset(x * line + SIDE + 4 * y), next.1);
        thread::sync_threads();
        done += u64::from(DEPTH);
        next = fetch(done + u64::from(x));
        let mut sums = if size_of::<T>() == 4 { [T::ZERO; 16] } else { totals };
        // ptxas unrolls this loop. A count that the compiler knew would put sixteen copies in the PTX.
        for k in 0..crate::device::computed_here(DEPTH.into()) as u32 {
            let (a, b) = (read_four(stage.offset(k * line + 4 * y)), read_four(stage.offset(k * line + SIDE + 4 * x)));
            unrolled!(16, |n| sums[n] = add::<T, NORM>(sums[n], a[n / 4], b[n % 4]));
        }
        unrolled!(16, |n| totals[n] = if size_of::<T>() == 4 { join::<T, NORM>(totals[n], sums[n]) } else { sums[n] });
        thread::sync_threads();
    }
    unrolled!(16, |n| result(n).write_if(open >> n & 1 != 0, finish::<T, NORM>(totals[n])));
}

/// For f32 or f64.
pub fn kernel(dtype: DType, norm: Norm) -> Kernel<Distances> {
    match (dtype, norm) {
        (DType::F32, Norm::L1) => entry!(distances_l1_f32(Distances) = distances::<f32, L1>, THREADS, 2),
        (DType::F32, Norm::L2) => entry!(distances_products_f32(Distances) = distances::<f32, L2>, THREADS, 2),
        (DType::F32, _) => entry!(distances_max_f32(Distances) = distances::<f32, MAX>, THREADS, 2),
        (_, Norm::L1) => entry!(distances_l1_f64(Distances) = distances::<f64, L1>, THREADS, 2),
        (_, Norm::L2) => entry!(distances_l2_f64(Distances) = distances::<f64, L2>, THREADS, 2),
        _ => entry!(distances_max_f64(Distances) = distances::<f64, MAX>, THREADS, 2),
    }
}
