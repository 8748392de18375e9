//! Householder's QR with column pivoting, and least squares.
//!
//! The choice of each column depends on all the reflections before it, so those are made one by one. The device makes the choices,
//! and the host learns them at the end. Everything else is [blocked](crate::factor).

use super::{check_finite, deciding, sides, working_dtype};
use crate::error::invalid;
use crate::factor::epsilon;
use crate::factor::householder::{Extent, Householder, Reflectors};
use crate::factor::triangular::{Triangle, Triangular};
use crate::{Axes, DType, Expr, Norm, Result, Tensor, progress, room};

/// The columns between two reports of progress.
const REPORTED_COLUMNS: usize = 16;

/// Which column is taken next.
#[derive(Clone, Copy)]
pub(super) enum Pivoting {
    /// The one that has most left.
    Largest,
    /// The first that has more left than this. The others go to the end.
    InOrder(f64),
}

/// A factorisation. Here each column of the matrix is a row.
pub(super) struct Reflected {
    /// Rᵀ, and then zeros. Any rows past the matrix's own were reflected along with it.
    pub work: Tensor,
    pub pivots: Vec<usize>,
    /// How many columns were taken before none had anything left.
    pub taken: usize,
    reflectors: Reflectors,
}

/// A matrix's rows, as the columns of a stack of one.
fn as_columns(rows: &Tensor) -> Result<Tensor> {
    rows.t().insert_axis(0)
}

/// Chooses one of the first `count` of `tails`, and reflects all so that it lies along the first axis. It leaves the reflector in
/// `vector` and `divisor`, and the index in `choice`. If there is none to choose, that is −1 and nothing changes.
fn reflect_next(
    tails: &Tensor,
    count: usize,
    pivoting: Pivoting,
    [vector, divisor, choice]: [&Tensor; 3],
) -> Result<()> {
    let rows = tails.shape()[0];
    let len = tails.shape()[1];
    let device = tails.device();
    // A row that has been taken has only zeros left, so it is not taken again.
    let norms = tails.slice(0, ..count)?.norm_over(Norm::L2, 1)?;
    let (least, index) = match pivoting {
        Pivoting::Largest => (0.0, norms.argmax(Axes::from(0).keep())?),
        Pivoting::InOrder(least) => (least, norms.greater(least).argmax(Axes::from(0).keep())?),
    };
    let x = tails.taken(&index, 0, |index| index)?.eval()?.select(0, 0)?;
    let norm = norms.taken(&index, 0, |index| index)?.eval()?;
    let exists = norm.greater(least);
    let head = x.slice(0, ..1)?;
    let is_first = Expr::positions([len], device).equal(0);

    // As in LAPACK, the last value of a row needs no reflection.
    let reflects = exists.clone() & (len > 1);
    let diagonal = if len > 1 { -norm.copysign(&head) } else { Expr::from(&head) };
    let difference = &head - diagonal.clone();
    vector.assign(reflects.clone().where_(is_first.clone().where_(1, &x / difference.clone()), 0))?;
    divisor.assign(reflects.where_(-diagonal.clone() / difference, 1))?;
    choice.assign(exists.where_(&index, -1))?;

    let reflected = tails - tails.matmul(vector)?.insert_axis(1)? / divisor * vector;
    let is_chosen = Expr::positions([rows, 1], device).equal(choice);
    tails.assign(is_chosen.where_(is_first.where_(diagonal, 0), reflected))
}

impl Reflected {
    /// Factorises the first `count` rows of `work`, which is dense and which nothing else has.
    pub fn new(work: Tensor, count: usize, pivoting: Pivoting) -> Result<Self> {
        let rows = work.shape()[0];
        let len = work.shape()[1];
        let dtype = work.dtype();
        let device = work.device();
        let steps = count.min(len);
        let vectors = Tensor::zeros([steps, len], dtype, device)?;
        let divisors = Tensor::row_major(&[steps], dtype, device)?;
        let choices = Tensor::row_major(&[steps], DType::I64, device)?;
        for k in 0..steps {
            let results =
                [&vectors.select(0, k)?.slice(0, k..)?, &divisors.slice(0, k..=k)?, &choices.slice(0, k..=k)?];
            reflect_next(&work.slice(1, k..)?, count, pivoting, results)?;
            if (k + 1).is_multiple_of(REPORTED_COLUMNS) || k + 1 == steps {
                progress::report("columns", (k + 1) as f64 / steps as f64, device)?;
            }
        }

        // Each column that was taken changes places with the one that stood in its way, as in LAPACK.
        let mut order: Vec<i64> = (0..rows as i64).collect();
        let mut taken = 0;
        for choice in choices.to_vec::<i64>()?.into_iter().take_while(|&choice| choice >= 0) {
            let place = order.iter().position(|&row| row == choice).unwrap_or(taken);
            order.swap(taken, place);
            taken += 1;
        }
        Ok(Self {
            work: work.take(&Tensor::from_slice(&order, [rows], device)?, 0)?,
            pivots: order[..count].iter().map(|&row| row as usize).collect(),
            taken,
            reflectors: Reflectors { vectors: as_columns(&vectors)?, divisors: divisors.reshape([1, 1, steps])? },
        })
    }

    /// Multiplies each of `rows` by Q.
    fn times_q(&self, rows: &Tensor) -> Result<()> {
        self.reflectors.multiply(&as_columns(rows)?)
    }

    /// The values of R's diagonal that rounding does not explain, by NumPy's rule for singular values. The matrix had so many `rows`.
    fn rank(&self, rows: usize) -> Result<usize> {
        let diagonal =
            self.work.slice(0, ..self.pivots.len())?.diagonal()?.abs().cast(DType::F64).eval()?.to_vec::<f64>()?;
        let epsilon = epsilon(self.work.dtype());
        // Its sums are far more accurate than a plain loop's, and in f32 a long side would leave no rank at all.
        let noise = (self.pivots.len().max(rows) as f64 * epsilon).min(1e-5) * diagonal[0];
        Ok(diagonal.iter().take_while(|&&value| value > noise).count())
    }
}

/// Replaces each of `rows` by the x for which `x · matrix` is that row. Only the `triangle` of the matrix is read.
fn solve(rows: &Tensor, matrix: &Tensor, triangle: Triangle) -> Result<()> {
    let transposed = if triangle == Triangle::Lower { Triangle::Upper } else { Triangle::Lower };
    Triangular::new(&as_columns(matrix)?, transposed)?.solve(&as_columns(rows)?)
}

/// The matrices' columns, one after the other, as the rows of a new one.
fn as_rows(matrices: &[&Tensor]) -> Result<Tensor> {
    let len = matrices[0].shape()[0];
    let count = matrices.iter().map(|matrix| matrix.shape()[1]).sum();
    let (rows, mut top) =
        (room::new_result([count, len], working_dtype(matrices.iter().copied()), 2.0, matrices[0].device())?, 0);
    for matrix in matrices {
        rows.slice(0, top..top + matrix.shape()[1])?.assign(matrix.t())?;
        top += matrix.shape()[1];
    }
    Ok(rows)
}

/// What [`qr`] gives: the columns of the matrix, in the order of `pivots`, are `q · r`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Qr {
    /// Orthonormal columns, as many as the shorter side of the matrix has.
    pub q: Tensor,
    /// Upper triangular. The sizes on its diagonal descend.
    pub r: Tensor,
    /// Indices of columns.
    pub pivots: Vec<usize>,
    /// The values on `r`'s diagonal that are too large to be rounding errors.
    pub rank: usize,
}

/// SciPy's `qr(a, mode="economic", pivoting=True)`. All values must be finite.
pub fn qr(a: &Tensor) -> Result<Qr> {
    deciding("qr", || {
        let [rows, cols] = sides(a)?;
        check_finite("a", a)?;
        let factors = Reflected::new(as_rows(&[a])?, cols, Pivoting::Largest)?;
        let short = rows.min(cols);
        let q = Tensor::eye(short, rows, factors.work.dtype(), a.device())?;
        factors.times_q(&q)?;
        Ok(Qr {
            q: q.t(),
            r: factors.work.slice(1, ..short)?.t().copy()?,
            rank: factors.rank(rows)?,
            pivots: factors.pivots,
        })
    })
}

/// The shortest x among those that bring `a · x` nearest to `b`, a vector or a matrix, and the rank of `a`. All values must be
/// finite.
pub fn least_squares(a: &Tensor, b: &Tensor) -> Result<(Tensor, usize)> {
    deciding("least_squares", || {
        let ([rows, cols], right) = (sides(a)?, if b.ndim() == 1 { b.insert_axis(1)? } else { b.clone() });
        let [len, count] = sides(&right)?;
        a.check_device("a and b", b)?;
        if len != rows {
            return Err(invalid!("a has {rows} rows, and b has {len}"));
        }
        check_finite("a", a).and_then(|()| check_finite("b", &right))?;
        let mut work = as_rows(&[a, &right])?;
        if rows > cols {
            // The pivots then have only a square system to deal with.
            let tall = Householder::new(&as_columns(&work.slice(0, ..cols)?)?, work.dtype(), Extent::Reduced)?;
            let rotated = tall.adjoint_times(&as_columns(&work.slice(0, cols..)?)?)?;
            work = as_rows(&[&tall.r.select(0, 0)?, &rotated.select(0, 0)?])?;
        }
        let factors = Reflected::new(work, cols, Pivoting::Largest)?;
        let rank = factors.rank(rows)?;
        let x = Tensor::zeros([count, cols], factors.work.dtype(), a.device())?;
        let trapezium = factors.work.slice(0, ..cols)?.slice(1, ..rank)?;
        let known = x.slice(1, ..rank)?;
        known.assign(factors.work.slice(0, cols..)?.slice(1, ..rank)?)?;
        if rank == cols {
            solve(&known, &trapezium, Triangle::Lower)?;
        } else if rank > 0 {
            // A second factorisation, of R's rows, finds the solution that lies in their span.
            let second = Reflected::new(trapezium.t().copy()?, rank, Pivoting::Largest)?;
            let order: Vec<_> = second.pivots.iter().map(|&pivot| pivot as i64).collect();
            known.assign(known.take(&Tensor::from_slice(&order, [rank], a.device())?, 1)?)?;
            solve(&known, &second.work.slice(1, ..rank)?.t(), Triangle::Upper)?;
            second.times_q(&x)?;
        }
        let mut places = vec![0; cols];
        factors.pivots.iter().zip(0i64..).for_each(|(&pivot, place)| places[pivot] = place);
        let x = x.t().take(&Tensor::from_slice(&places, [cols], a.device())?, 0)?;
        Ok((if b.ndim() == 1 { x.select(1, 0)? } else { x }, rank))
    })
}
