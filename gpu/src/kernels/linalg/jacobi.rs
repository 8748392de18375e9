//! The singular values and right singular vectors of a small square matrix, in one block, by Jacobi's one-sided method.
//!
//! Pairs of columns are rotated until all are orthogonal. Their norms are then the singular values, and the product of the
//! rotations is V. The pairs meet as the players of a round-robin tournament do, so that all columns are busy in each round.

use super::field::{Field, Part, normaliser};
use super::{comes_before, strided, sum_of_lanes};
use crate::device::grid;
use crate::device::memory::Shared;
use crate::kernels::WARP;
use crate::kernels::matmul::Matrix;
use crate::math::{DType, Float, Real, select};
use crate::{thread, warp};

pub const MAX_SIDE: u32 = 96;
const LANES_PER_PAIR: u32 = 4;
/// Most matrices take under ten. After this many the singular values are NaN.
const MAX_SWEEPS: u32 = 100;
/// Each warp's word for whether it has rotated anything.
const FLAG_BYTES: u32 = 32;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SingularProblem {
    /// All is finite, and the largest element is near 1.
    pub matrix: Matrix,
    /// A row of real numbers, which gets the singular values in falling order.
    pub values: Matrix,
    /// It gets V, unless its address is zero.
    pub vectors: Matrix,
    pub side: u32,
}

pub const fn threads(side: u32) -> u32 {
    (side.div_ceil(2) * LANES_PER_PAIR).next_multiple_of(WARP)
}

/// From one column to the next. It spreads the columns that a warp reads at once over the banks.
const fn stride(side: u32) -> u32 {
    side.next_multiple_of(2 * LANES_PER_PAIR) + LANES_PER_PAIR
}

/// For two matrices, and the singular values.
pub fn shared_bytes(dtype: DType, side: u32) -> u32 {
    FLAG_BYTES + (2 * side + 1) * stride(side) * dtype.size() as u32
}

entry_per_field! {
    kernel(SingularProblem) = solve, threads(MAX_SIDE);
    jacobi_f32, jacobi_f64, jacobi_c64, jacobi_c128
}

/// The two columns of `pair` in `round`. The last player stays put, and the others turn around it.
#[inline(always)]
fn opponents(pair: u32, round: u32, players: u32) -> [u32; 2] {
    let turning = players - 1;
    let wrapped = |player: u32| select(player < turning, player, player.wrapping_sub(turning));
    [wrapped(round + pair), select(pair == 0, turning, wrapped((round + turning).wrapping_sub(pair)))]
}

/// The cosine and the sine that make two columns orthogonal, from their sums of squares and their product.
#[inline(always)]
fn rotation<T: Field>([first, second]: [T::Part; 2], product: T) -> (T::Part, T) {
    let half_gap = (second - first) * T::Part::of(0.5);
    let scale = normaliser(half_gap.magnitude().at_least(product.larger_part()));
    let half_gap = half_gap * scale;
    let product = product.scaled(scale);
    let radius = product.square_added_to(half_gap * half_gap).root();
    let tangent = product.scaled(T::Part::ONE / (half_gap + radius.with_sign_of(half_gap)));
    let cosine = T::Part::ONE / tangent.square_added_to(T::Part::ONE).root();
    (cosine, tangent.scaled(cosine))
}

/// # Safety
/// The launch must have a block of [`threads`] for each matrix, and [`shared_bytes`] of shared memory.
#[inline(always)]
unsafe fn solve<T: Field>(p: &SingularProblem) {
    let batch = thread::block_idx_x();
    let thread = thread::thread_idx_x();
    let threads = thread::block_dim_x();
    let side = p.side;
    let flags = Shared::<u32>::start();
    let column_of = |column: u32| flags.cast::<u8>().offset(FLAG_BYTES).cast::<T>().offset(column * stride(side));
    let vector_of = |column: u32| column_of(side + column);
    let values = column_of(2 * side).cast::<T::Part>();
    let wants_vectors = p.vectors.address != 0;

    grid::wait_for_earlier_kernels();
    for index in strided(thread..side * side, threads) {
        let row = index / side;
        let column = index % side;
        column_of(column).offset(row).write(p.matrix.at(batch, row, column).read());
        vector_of(column).offset(row).write(select(row == column, T::one(), T::zero()));
    }
    thread::sync_threads();

    let epsilon = T::Part::EPSILON;
    let tolerance = (T::Part::from_int(side as i32).root() * T::Part::of(0.5)).at_least(T::Part::of(2.0)) * epsilon;
    // A column of rounding errors may shrink without end. It is left alone once it is far below them.
    let least_squares = epsilon * epsilon * epsilon * epsilon;
    let players = side.next_multiple_of(2);
    let pair = thread / LANES_PER_PAIR;
    let mut sweeps = 0;
    let mut has_converged = false;
    while !has_converged && sweeps < MAX_SWEEPS {
        let mut has_rotated = false;
        for round in 0..players - 1 {
            let [first, second] = opponents(pair, round, players);
            let plays = (2 * pair < players) & (second < side);
            let own_rows = (thread % LANES_PER_PAIR..select(plays, side, 0)).step_by(LANES_PER_PAIR as usize);
            let mut squares = [T::Part::ZERO; 2];
            let mut product = T::zero();
            for row in own_rows.clone() {
                let x = column_of(first).offset(row).read();
                let y = column_of(second).offset(row).read();
                squares = [x.square_added_to(squares[0]), y.square_added_to(squares[1])];
                product = product.plus_product(x.conj(), y);
            }
            let squares = [sum_of_lanes(squares[0], LANES_PER_PAIR), sum_of_lanes(squares[1], LANES_PER_PAIR)];
            let product = sum_of_lanes(product, LANES_PER_PAIR);
            let both_count = (squares[0] > least_squares) & (squares[1] > least_squares);
            if both_count && product.larger_part() > tolerance * squares[0].root() * squares[1].root() {
                has_rotated = true;
                let (cosine, sine) = rotation(squares, product);
                let rotate = |first: Shared<T>, second: Shared<T>| {
                    let x = first.read();
                    let y = second.read();
                    first.write(x.scaled(cosine).minus_product(sine.conj(), y));
                    second.write(y.scaled(cosine).plus_product(sine, x));
                };
                for row in own_rows {
                    rotate(column_of(first).offset(row), column_of(second).offset(row));
                    rotate(vector_of(first).offset(row), vector_of(second).offset(row));
                }
            }
            thread::sync_threads();
        }
        let has_rotated = warp::any(has_rotated);
        if thread.is_multiple_of(WARP) {
            flags.offset(thread / WARP).write(has_rotated.into());
        }
        thread::sync_threads();
        has_converged = (0..threads / WARP).all(|warp| flags.offset(warp).read() == 0);
        sweeps += 1;
    }

    // Rounding has stretched a column and its vector alike, so dividing by the vector's norm undoes that.
    let has_column = thread < side;
    let norm = |column: Shared<T>| {
        (0..side).fold(T::Part::ZERO, |sum, row| column.offset(row).read().square_added_to(sum)).root()
    };
    let mut value = T::Part::NAN;
    let mut scale = T::Part::ONE;
    if has_column {
        scale = T::Part::ONE / norm(vector_of(thread));
        value = select(has_converged, norm(column_of(thread)) * scale, value);
        values.offset(thread).write(value);
    }
    thread::sync_threads();
    if !has_column {
        return;
    }
    // A value's place is the number of those that come before it.
    let mut place = 0;
    for other in 0..side {
        place += u32::from(comes_before((-values.offset(other).read(), other), (-value, thread)));
    }
    p.values.at(batch, 0, place).write(value);
    for row in 0..select(wants_vectors, side, 0) {
        p.vectors.at(batch, row, place).write(vector_of(thread).offset(row).read().scaled(scale));
    }
}
