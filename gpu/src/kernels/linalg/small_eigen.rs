//! The eigenvalues and eigenvectors of a Hermitian matrix of at most 32 rows, in one warp.
//!
//! Householder's reflectors make the matrix tridiagonal, and QR steps with Wilkinson's shift make that diagonal. Each lane has one
//! row of the matrix and one of the eigenvectors, in shared memory.

use super::field::{Field, Part, Reflector, normaliser};
use super::{comes_before, of_lane, warp_sum};
use crate::device::grid;
use crate::device::memory::Shared;
use crate::kernels::WARP;
use crate::kernels::matmul::Matrix;
use crate::math::{DType, Float, Real, select};
use crate::{thread, warp};

pub const MAX_SIDE: u32 = WARP;

/// An eigenvalue takes about two steps. After this many, an element that is small beside the whole matrix counts as zero, even
/// if it is not small beside its neighbours.
const PATIENT_STEPS: u32 = 8;
/// After this many the eigenvalues are NaN.
const MAX_STEPS: u32 = 60;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Eigenproblem {
    /// Both triangles are filled in, all is finite, and the largest element is near 1. The eigenvectors replace its columns.
    pub matrix: Matrix,
    /// A row of real numbers, which gets the eigenvalues in rising order.
    pub values: Matrix,
    pub side: u32,
    /// If not, the matrix ends up unspecified.
    pub wants_vectors: bool,
}

/// An odd stride puts the lanes' rows in different banks.
const fn stride(side: u32) -> u32 {
    side | 1
}

/// For two matrices and two vectors.
pub fn shared_bytes(dtype: DType, side: u32) -> u32 {
    (2 * side + 2) * stride(side) * dtype.size() as u32
}

entry_per_field! {
    kernel(Eigenproblem) = solve, WARP;
    small_eigen_f32, small_eigen_f64, small_eigen_c64, small_eigen_c128
}

/// A tridiagonal matrix. Each lane has one element of the diagonal, and the one below it.
struct Tridiagonal<R> {
    diagonal: R,
    below: R,
}

/// Reduces the matrix, and multiplies the vectors with the reflectors.
///
/// # Safety
/// The whole warp must call it. In lanes below `side`, `row` and `vectors` are the lane's own rows. `scratch` has room for two more.
#[inline(always)]
unsafe fn reduce<T: Field>(row: Shared<T>, vectors: Shared<T>, scratch: Shared<T>, side: u32) -> Tridiagonal<T::Part> {
    let lane = thread::thread_idx_x();
    let has_row = lane < side;
    let all_of_v = scratch;
    let all_of_w = scratch.offset(stride(side));
    let mut below = T::Part::ZERO;
    for column in 0..side - 1 {
        let first = column + 1;
        let is_below = has_row & (lane >= first);
        let x = if is_below { row.offset(column).read() } else { T::zero() };
        let tail_squares = warp_sum(select(lane > first, x.square_added_to(T::Part::ZERO), T::Part::ZERO));
        let reflector = Reflector::new(of_lane(x, first), tail_squares);
        below = select(lane == column, reflector.beta, below);
        let v = select(lane == first, reflector.head, x.times(reflector.scale));
        if has_row {
            all_of_v.offset(lane).write(v);
        }
        warp::sync_warp();

        let mut product = T::zero();
        let mut vectors_product = T::zero();
        for k in first..select(has_row, side, 0) {
            let v = all_of_v.offset(k).read();
            product = product.plus_product(row.offset(k).read(), v);
            vectors_product = vectors_product.plus_product(vectors.offset(k).read(), v);
        }
        let quadratic = warp_sum(v.conj().times(product).re());
        let along_v = reflector.tau.square_added_to(T::Part::ZERO) * quadratic * T::Part::of(-0.5);
        let w = select(is_below, v.scaled(along_v).plus_product(reflector.tau, product), T::zero());
        let removed = reflector.tau.times(vectors_product);
        if has_row {
            all_of_w.offset(lane).write(w);
        }
        warp::sync_warp();

        for k in first..select(has_row, side, 0) {
            let other_v = all_of_v.offset(k).read().conj();
            let other_w = all_of_w.offset(k).read().conj();
            let element = row.offset(k).read().minus_product(v, other_w).minus_product(w, other_v);
            let in_vectors = vectors.offset(k).read().minus_product(removed, other_v);
            row.offset(k).write(element);
            vectors.offset(k).write(in_vectors);
        }
        warp::sync_warp();
    }
    Tridiagonal { diagonal: if has_row { row.offset(lane).read().re() } else { T::Part::ZERO }, below }
}

/// The cosine and the sine that turn (x, y) onto the first axis, and its length.
#[inline(always)]
fn rotation<R: Part>(x: R, y: R) -> (R, R, R) {
    let scale = normaliser(x.magnitude().at_least(y.magnitude()));
    let scaled_x = x * scale;
    let scaled_y = y * scale;
    let length = scaled_x.fma(scaled_x, scaled_y * scaled_y).root();
    if length == R::ZERO {
        return (R::ONE, R::ZERO, R::ZERO);
    }
    let cosine = scaled_x / length;
    let sine = scaled_y / length;
    (cosine, sine, cosine.fma(x, sine * y))
}

impl<R: Part> Tridiagonal<R> {
    /// One implicit QR step on the rows from `first` to `last`. It chases a bulge down the diagonal.
    ///
    /// # Safety
    /// The whole warp must call it. `vectors` is the lane's own row, if it has one.
    #[inline(always)]
    unsafe fn step<T: Field<Part = R>>(&mut self, first: u32, last: u32, vectors: Option<Shared<T>>) {
        let lane = thread::thread_idx_x();
        let corner = of_lane(self.diagonal, last);
        let beside = of_lane(self.below, last - 1);
        let half_gap = (of_lane(self.diagonal, last - 1) - corner) * R::of(0.5);
        let radius = rotation(half_gap, beside).2;
        let shift = corner - beside / (half_gap + radius.with_sign_of(half_gap)) * beside;

        let mut diagonal = of_lane(self.diagonal, first);
        let mut below = of_lane(self.below, first);
        let mut kept = diagonal - shift;
        let mut bulge = below;
        let mut vector = vectors.map_or(T::zero(), |row| row.offset(first).read());
        for k in first..last {
            let next_diagonal = of_lane(self.diagonal, k + 1);
            let next_below = of_lane(self.below, k + 1);
            let (cosine, sine, length) = rotation(kept, bulge);
            let moved = sine.fma(next_diagonal - diagonal, (cosine + cosine) * below);
            self.below = select((k > first) & (lane + 1 == k), length, self.below);
            self.diagonal = select(lane == k, sine.fma(moved, diagonal), self.diagonal);
            diagonal = (-sine).fma(moved, next_diagonal);
            kept = cosine.fma(moved, -below);
            bulge = sine * next_below;
            below = cosine * next_below;
            if let Some(row) = vectors {
                let next = row.offset(k + 1).read();
                row.offset(k).write(vector.scaled(cosine).plus(next.scaled(sine)));
                vector = next.scaled(cosine).plus(vector.scaled(-sine));
            }
        }
        self.diagonal = select(lane == last, diagonal, self.diagonal);
        self.below = select(lane + 1 == last, kept, self.below);
        if let Some(row) = vectors {
            row.offset(last).write(vector);
        }
    }

    /// Takes steps until nothing is left below the diagonal.
    ///
    /// # Safety
    /// As for [`Self::step`].
    #[inline(always)]
    unsafe fn diagonalise<T: Field<Part = R>>(&mut self, vectors: Option<Shared<T>>) {
        let mut steps = 0;
        let mut last = WARP;
        loop {
            let neighbours = self.diagonal.magnitude() + warp::shuffle_down(self.diagonal, 1).magnitude();
            let least = select(steps < PATIENT_STEPS, R::EPSILON, R::ONE);
            let is_coupled = self.below.magnitude() > (neighbours * R::of(0.5)).at_least(least) * R::EPSILON;
            self.below = select(is_coupled, self.below, R::ZERO);
            let coupled = warp::ballot(is_coupled);
            if coupled == 0 {
                return;
            }
            let new_last = WARP - coupled.leading_zeros();
            steps = select(new_last == last, steps + 1, 0);
            last = new_last;
            if steps == MAX_STEPS {
                self.diagonal = R::NAN;
                return;
            }
            let first = last - (coupled << (WARP - last)).leading_ones();
            self.step(first, last, vectors);
        }
    }
}

/// # Safety
/// The launch must have a block for each matrix, and [`shared_bytes`] of shared memory.
#[inline(always)]
unsafe fn solve<T: Field>(p: &Eigenproblem) {
    let batch = thread::block_idx_x();
    let lane = thread::thread_idx_x();
    let has_row = lane < p.side;
    let row_of = |row: u32| Shared::<T>::start().offset(row * stride(p.side));
    let vectors_row_of = |row: u32| row_of(p.side + row);

    grid::wait_for_earlier_kernels();
    for row in 0..select(has_row, p.side, 0) {
        row_of(row).offset(lane).write(p.matrix.at(batch, row, lane).read());
        vectors_row_of(row).offset(lane).write(select(row == lane, T::one(), T::zero()));
    }
    warp::sync_warp();
    let mut matrix = reduce(row_of(lane), vectors_row_of(lane), row_of(2 * p.side), p.side);
    matrix.diagonalise((has_row & p.wants_vectors).then_some(vectors_row_of(lane)));
    warp::sync_warp();

    // An eigenvalue's place is the number of those that come before it.
    let mut place = 0;
    for other in 0..p.side {
        let value = of_lane(matrix.diagonal, other);
        place += u32::from(comes_before((value, other), (matrix.diagonal, lane)));
    }
    p.values.at(batch, 0, place).write_if(has_row, matrix.diagonal);
    for row in 0..select(has_row, p.side, 0) {
        p.matrix.at(batch, row, place).write(vectors_row_of(row).offset(lane).read());
    }
}
