//! Householder's QR.
//!
//! A block of reflectors with the vectors V is I − V T Vᴴ. The inverse of T is the upper triangle of Vᴴ V, with each 1 / τ on its
//! diagonal. So T is never formed: a block is applied by two products and a triangular solve.

use std::ops::Range;

use ironwarp_gpu::kernels::linalg::panel::WIDTH;
use ironwarp_gpu::kernels::linalg::qr::Reflection;

use super::triangular::{Triangle, Triangular};
use super::{
    adjoint, block, conjugate, diagonal_of, filled, for_each_matrix, largest_part, mailboxes, matrix, middle, multiply,
    power_of_two_near, product, regrouped, rows_of, sides, workspace,
};
use crate::plan::linalg::panels;
use crate::tensor::Operands;
use crate::{DType, Device, Expr, Result, Tensor};

/// The reflectors in a block. A product with so long a k runs near its full rate.
const BLOCK: usize = 256;

/// Past so many rows, a narrow matrix is cut into pieces that are factorised side by side.
const TALL: usize = 1 << 14;

/// How many columns an orthogonal factor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// As many as the shorter side of the matrix has elements.
    Reduced,
    /// It is square.
    Complete,
}

/// The orthogonal matrices Q, as products of reflectors.
pub(crate) struct Reflectors {
    /// A column for each. Within a block, what is above the diagonal is zero. Above the blocks, nothing is read.
    pub vectors: Tensor,
    /// A row with 1 / τ̄ for each.
    pub divisors: Tensor,
}

/// Whether reflectors are applied as Q or as Qᴴ.
#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Forward,
    Adjoint,
}

impl Reflectors {
    fn blocks(&self) -> impl DoubleEndedIterator<Item = Range<usize>> + use<> {
        let count = sides(&self.divisors)[2];
        (0..count).step_by(BLOCK).map(move |first| first..count.min(first + BLOCK))
    }

    /// Some reflectors' vectors, from the first one's row down.
    fn vectors(&self, reflectors: &Range<usize>) -> Tensor {
        block(&self.vectors, reflectors.start..sides(&self.vectors)[1], reflectors.clone())
    }

    /// Applies some reflectors of one block to `target`, which has their rows. `gram` is Vᴴ V, and `weights` Vᴴ times the target.
    fn finish(
        &self,
        reflectors: &Range<usize>,
        direction: Direction,
        [gram, weights, target]: [&Tensor; 3],
    ) -> Result<()> {
        let divisors = block(&self.divisors, 0..1, reflectors.clone());
        let (triangle, diagonal) = match direction {
            Direction::Forward => (Triangle::Upper, conjugate(&divisors)?),
            Direction::Adjoint => (Triangle::Lower, divisors),
        };
        Triangular { matrices: gram.clone(), triangle, diagonal: Some(diagonal) }.solve(weights)?;
        multiply(target, -1.0, [&self.vectors(reflectors), weights], 1.0)
    }

    /// Applies one block to `target` from column `first_column` on. Below its first `filled_rows` rows, the target is zero.
    fn apply(
        &self,
        reflectors: &Range<usize>,
        direction: Direction,
        target: &Tensor,
        first_column: usize,
        filled_rows: usize,
    ) -> Result<()> {
        let [_, rows, columns] = sides(target);
        let target = block(target, reflectors.start..rows, first_column..columns);
        let vectors = self.vectors(reflectors);
        let adjoint = adjoint(&vectors)?;
        let filled = 0..filled_rows - reflectors.start;
        let weights = product(&block(&adjoint, 0..reflectors.len(), filled.clone()), &rows_of(&target, filled))?;
        self.finish(reflectors, direction, [&product(&adjoint, &vectors)?, &weights, &target])
    }

    fn rows(&self) -> usize {
        sides(&self.vectors)[1]
    }

    /// Replaces `target` by Q times it.
    pub fn multiply(&self, target: &Tensor) -> Result<()> {
        self.multiply_top(target, self.rows())
    }

    /// As [`Self::multiply`], for a target that is zero below its first `filled_rows` rows. Those are at least one for each reflector.
    fn multiply_top(&self, target: &Tensor, mut filled_rows: usize) -> Result<()> {
        for reflectors in self.blocks().rev() {
            self.apply(&reflectors, Direction::Forward, target, 0, filled_rows)?;
            filled_rows = self.rows();
        }
        Ok(())
    }
}

/// A factorisation under way. The matrices turn into the reflectors' vectors, from left to right.
struct Factoriser {
    reflectors: Reflectors,
    r: Tensor,
    mailboxes: Tensor,
}

impl Factoriser {
    fn run(work: Tensor) -> Result<Self> {
        let [count, rows, columns] = sides(&work);
        let dtype = work.dtype();
        let device = work.device().clone();
        let r = filled([count, rows.min(columns), columns], 0, dtype, &device)?;
        let divisors = workspace([count, 1, rows.min(columns)], dtype, &device)?;
        let mailboxes = mailboxes(&work, panels::rows_per_reflecting_block(dtype) as usize)?;
        let this = Self { mailboxes, reflectors: Reflectors { vectors: work, divisors }, r };
        for reflectors in this.reflectors.blocks().filter(|_| count > 0) {
            this.factorise(reflectors.clone(), reflectors.start)?;
            if reflectors.end < columns {
                this.update(&reflectors, columns)?;
                let finished = |stack| block(stack, reflectors.clone(), reflectors.end..columns);
                finished(&this.r).assign(finished(&this.reflectors.vectors))?;
            }
        }
        Ok(this)
    }

    /// Turns `columns` into reflectors. Their block starts at `block_start`.
    fn factorise(&self, columns: Range<usize>, block_start: usize) -> Result<()> {
        if columns.len() <= WIDTH as usize {
            return self.reflect_panel(columns, block_start);
        }
        let middle = middle(&columns, WIDTH as usize);
        self.factorise(columns.start..middle, block_start)?;
        self.update(&(columns.start..middle), columns.end)?;
        self.factorise(middle..columns.end, block_start)
    }

    /// Applies some reflectors to the columns after them, up to `end`. Those lie beside the vectors, so one product serves both.
    fn update(&self, reflectors: &Range<usize>, end: usize) -> Result<()> {
        let work = &self.reflectors.vectors;
        let rows = reflectors.start..sides(work)[1];
        let both = block(work, rows.clone(), reflectors.start..end);
        let products = product(&adjoint(&self.reflectors.vectors(reflectors))?, &both)?;
        let [_, count, columns] = sides(&products);
        let gram = block(&products, 0..count, 0..count);
        let weights = block(&products, 0..count, count..columns);
        self.reflectors.finish(
            reflectors,
            Direction::Adjoint,
            [&gram, &weights, &block(work, rows, reflectors.end..end)],
        )
    }

    fn reflect_panel(&self, columns: Range<usize>, block_start: usize) -> Result<()> {
        let panel = self.reflectors.vectors(&columns);
        let r = block(&self.r, columns.clone(), columns.clone());
        let divisors = block(&self.reflectors.divisors, 0..1, columns.clone());
        let shape = [sides(&panel)[1], columns.len()];
        let mut operands = Operands::default();
        let mailboxes = operands.write(&self.mailboxes).address;
        let work = Reflection {
            panel: panels::unplanned(matrix(operands.write(&panel)), shape, columns.start, mailboxes),
            r: matrix(operands.write(&r)),
            divisors: matrix(operands.write(&divisors)),
            rows_above: (columns.start - block_start) as u32,
        };
        // SAFETY: the rows above both blocks are in the same buffers, and the mailboxes are those of the whole matrices.
        unsafe { operands.run(panel.device(), &for_each_matrix(&panel, work)) }
    }
}

/// The factors of A = Q R.
///
/// A tall and narrow A is cut into pieces of rows. Each is factorised, and then so are their Rs, one below the other. That is
/// TSQR, and its Q is a product with a factor for each level.
pub(crate) struct Householder {
    /// Those of the pieces, or of A if it is whole.
    reflectors: Reflectors,
    /// The factors of the pieces' Rs.
    joined: Option<Box<Self>>,
    count: usize,
    rows: usize,
    /// Upper triangular, with the rows of a reduced Q's columns. Its diagonal is real.
    pub r: Tensor,
}

impl Householder {
    /// Factorises a copy of `a` in `dtype`. Only if the `extent` is complete can Q's later columns be used.
    pub fn new(a: &Tensor, dtype: DType, extent: Extent) -> Result<Self> {
        if a.is_empty() {
            return Self::of_workspace(workspace(sides(a), dtype, a.device())?, sides(a)[1], None);
        }
        // Scaling a column leaves Q as it is, and keeps the column's squares in range.
        let scales = power_of_two_near(&largest_part(a.cast(dtype), 1)?)?;
        let factors = Self::of_scaled(a.cast(dtype) / &scales, sides(a), a.device(), extent)?;
        factors.r.assign(&factors.r * &scales)?;
        Ok(factors)
    }

    /// The `values` have this `shape`, and the squares of their columns are in range.
    pub fn of_scaled(values: Expr, shape: [usize; 3], device: &Device, extent: Extent) -> Result<Self> {
        let [count, rows, columns] = shape;
        let dtype = values.dtype();
        let piece = (4 * columns).next_multiple_of(panels::rows_per_reflecting_block(dtype) as usize);
        let piece = (extent == Extent::Reduced && rows > TALL.max(4 * piece)).then_some(piece);
        let work = workspace([count, rows.next_multiple_of(piece.unwrap_or(1)), columns], dtype, device)?;
        rows_of(&work, 0..rows).assign(values)?;
        rows_of(&work, rows..sides(&work)[1]).assign(0)?;
        Self::of_workspace(work, rows, piece)
    }

    /// `work` has A's `rows`, and then zeros up to a whole number of pieces.
    fn of_workspace(work: Tensor, rows: usize, piece: Option<usize>) -> Result<Self> {
        let [count, padded_rows, _] = sides(&work);
        let Some(piece) = piece else {
            let Factoriser { reflectors, r, .. } = Factoriser::run(work)?;
            return Ok(Self { reflectors, joined: None, count, rows, r });
        };
        let Factoriser { reflectors, r, .. } = Factoriser::run(regrouped(&work, count * padded_rows / piece))?;
        // The Rs' columns are as long as A's, so they need no new scales.
        let stacked = regrouped(&r, count);
        let joined = Self::of_scaled((&stacked).into(), sides(&stacked), r.device(), Extent::Reduced)?;
        Ok(Self { reflectors, r: joined.r.clone(), joined: Some(Box::new(joined)), count, rows })
    }

    /// A workspace with the rows of the reflectors, and so many columns.
    fn zeros(&self, columns: usize) -> Result<Tensor> {
        let [pieces, rows, _] = sides(&self.reflectors.vectors);
        filled([pieces, rows, columns], 0, self.r.dtype(), self.r.device())
    }

    /// The first `columns` columns of Q.
    pub fn q(&self, columns: usize) -> Result<Tensor> {
        if let Some(joined) = &self.joined {
            return self.times_pieces(&joined.q(columns)?);
        }
        let q = self.zeros(columns)?;
        diagonal_of(&q)?.assign(1)?;
        // A block leaves the unit vectors before its own alone.
        let mut filled_rows = columns;
        for reflectors in self.reflectors.blocks().rev() {
            self.reflectors.apply(&reflectors, Direction::Forward, &q, reflectors.start, filled_rows)?;
            filled_rows = self.reflectors.rows();
        }
        Ok(q)
    }

    /// Q's first columns, as many as `top` has rows, times `top`.
    pub fn times(&self, top: &Tensor) -> Result<Tensor> {
        if let Some(joined) = &self.joined {
            return self.times_pieces(&joined.times(top)?);
        }
        self.times_own(top)
    }

    /// As [`Self::times`], with each piece's own Q and its own matrix of `tops`.
    fn times_own(&self, tops: &Tensor) -> Result<Tensor> {
        let [_, rows, columns] = sides(tops);
        let result = self.zeros(columns)?;
        rows_of(&result, 0..rows).assign(tops)?;
        self.reflectors.multiply_top(&result, rows)?;
        Ok(result)
    }

    /// The last level of a product with a Q of pieces. `tops` has the result of the levels before.
    fn times_pieces(&self, tops: &Tensor) -> Result<Tensor> {
        let pieces = sides(&self.reflectors.vectors)[0];
        let tops = filled(sides(tops), tops, tops.dtype(), tops.device())?;
        Ok(rows_of(&regrouped(&self.times_own(&regrouped(&tops, pieces))?, self.count), 0..self.rows))
    }

    /// The reduced Qᴴ times `right`.
    pub fn adjoint_times(&self, right: &Tensor) -> Result<Tensor> {
        let work = self.zeros(sides(right)[2])?;
        let whole = if self.joined.is_some() { regrouped(&work, self.count) } else { work.clone() };
        rows_of(&whole, 0..self.rows).assign(right)?;
        for reflectors in self.reflectors.blocks() {
            self.reflectors.apply(&reflectors, Direction::Adjoint, &work, 0, self.reflectors.rows())?;
        }
        let tops = rows_of(&work, 0..sides(&self.r)[1]);
        let Some(joined) = &self.joined else { return Ok(tops) };
        joined.adjoint_times(&regrouped(&filled(sides(&tops), &tops, tops.dtype(), tops.device())?, self.count))
    }
}
