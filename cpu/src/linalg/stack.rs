//! From a caller's tensors to stacks with three axes and back, and the errors that name a matrix in one.

use crate::backend::recording;
use crate::error::{Argument, invalid};
use crate::factor::{filled, largest_part, power_of_two_near, sides};
use crate::plan::layout::{self, Shape};
use crate::{DType, DTypeKind, Expr, Result, Tensor, result_type};

/// The kernels count rows, matrices and the words of a row in 32 bits.
const MAX_SIDE: usize = 1 << 29;

/// The dtype in which matrices of these dtypes are factorised.
pub(super) fn working_dtype<const N: usize>(dtypes: [DType; N]) -> DType {
    result_type(dtypes.map(|dtype| match dtype.kind() {
        DTypeKind::Float | DTypeKind::Complex => dtype.accumulator(),
        DTypeKind::Bool | DTypeKind::Signed | DTypeKind::Unsigned => DType::F64,
    }))
}

/// A caller's matrices.
pub(super) struct Stack {
    /// With three axes, and in the caller's dtype. It must not be written to.
    pub matrices: Tensor,
    /// The caller's axes before the last two.
    pub batch: Shape,
    /// The dtype to work in.
    pub dtype: DType,
}

impl Stack {
    pub fn new(a: &Tensor) -> Result<Self> {
        let Some((batch, &[rows, columns])) = a.shape().split_last_chunk() else {
            let error = invalid!("it takes a matrix or a stack of them, not shape {:?}", a.shape());
            return Err(error.about(Argument::Matrix));
        };
        let count = batch.iter().product();
        if rows.max(columns).max(count) > MAX_SIDE {
            return Err(invalid!(
                "the sides and the number of matrices may be up to 2^29, and the shape is {:?}",
                a.shape()
            ));
        }
        let matrices = match batch.len() {
            0 => a.insert_axis(0)?,
            1 => a.clone(),
            _ => a.reshape([count, rows, columns])?,
        };
        Ok(Self { matrices, batch: Shape::from_slice(batch), dtype: working_dtype([a.dtype()]) })
    }

    pub fn square(a: &Tensor) -> Result<Self> {
        let stack = Self::new(a)?;
        let [_, rows, columns] = stack.sides();
        if rows != columns {
            return Err(invalid!("it takes square matrices, not shape {:?}", a.shape()).about(Argument::Matrix));
        }
        Ok(stack)
    }

    /// The number of matrices, and their rows and columns.
    pub fn sides(&self) -> [usize; 3] {
        sides(&self.matrices)
    }

    /// The elements in the working dtype.
    pub fn values(&self) -> Expr {
        self.matrices.cast(self.dtype)
    }

    /// New matrices of this shape, in the working dtype.
    pub fn filled(&self, values: impl Into<Expr>) -> Result<Tensor> {
        filled(self.sides(), values, self.dtype, self.matrices.device())
    }

    /// A result, whose first axis counts the matrices, with the caller's batch axes in its place.
    pub fn restored(&self, result: &Tensor) -> Result<Tensor> {
        result.reshape([&self.batch[..], &result.shape()[1..]].concat())
    }

    /// Fails for the first matrix that has `failed`, and says that it has the `problem`. In a graph, its `results` become NaN.
    pub fn check(&self, failed: Expr, problem: &str, results: &[&Tensor]) -> Result<()> {
        self.check_broadcast(failed, problem, &self.batch, results)
    }

    /// As [`Self::check`], for results with the axes `batch`, to which these matrices broadcast.
    pub fn check_broadcast(&self, failed: Expr, problem: &str, batch: &[usize], results: &[&Tensor]) -> Result<()> {
        let [count, ..] = self.sides();
        let is_recording = recording::is_open();
        // One flag is fetched first, since one for each of many small matrices takes longer than factorising them.
        if !is_recording && failed.clone().any(..)?.item()? == 0.0 {
            return Ok(());
        }
        let rank = failed.shape()?.len();
        let failed = failed.any(crate::Axes::list(1..rank))?;
        if is_recording {
            let failed = self.with(failed.reshape([count, 1, 1])?).broadcast(batch)?.matrices;
            return results.iter().try_for_each(|result| {
                let shape = [&[failed.len()], &vec![1; result.ndim() - 1][..]].concat();
                result.assign_where(failed.reshape(shape)?, f64::NAN)
            });
        }
        let Some(mut index) = failed.to_vec::<bool>()?.iter().position(|&failed| failed) else { return Ok(()) };
        let mut place = vec![0; self.batch.len()];
        for (along, len) in place.iter_mut().zip(&self.batch).rev() {
            (index, *along) = (index / len, index % len);
        }
        let which = if place.is_empty() { "the matrix".to_owned() } else { format!("matrix {place:?} of the stack") };
        Err(invalid!("{which} {problem}").about(Argument::Matrix))
    }

    /// These matrices, repeated to have the axes `batch`.
    pub fn broadcast(&self, batch: &[usize]) -> Result<Self> {
        let [count, rows, columns] = self.sides();
        let new_count = batch.iter().product();
        let matrices = if count == 1 || count == new_count {
            self.matrices.broadcast_to([new_count, rows, columns])?
        } else {
            Self::new(&self.restored(&self.matrices)?.broadcast_to([batch, &[rows, columns]].concat())?)?.matrices
        };
        Ok(Self { matrices, batch: Shape::from_slice(batch), dtype: self.dtype })
    }

    /// Other matrices, with these batch axes.
    pub fn with(&self, matrices: Tensor) -> Self {
        Self { dtype: matrices.dtype(), matrices, batch: self.batch.clone() }
    }
}

/// The right-hand sides of systems.
pub(super) struct RightSides {
    /// With the batch axes and the dtype that they have together with the systems' matrices.
    pub stack: Stack,
    is_vector: bool,
}

impl RightSides {
    /// As in NumPy, only a `b` with one axis is a vector.
    pub fn new(a: &Stack, b: &Tensor) -> Result<Self> {
        a.matrices.check_device("a and b", b)?;
        let is_vector = b.ndim() == 1;
        let [_, rows, columns] = a.sides();
        let mismatch = |what: &str| {
            invalid!("{what}: a has shape {:?}, and b {:?}", [&a.batch[..], &[rows, columns]].concat(), b.shape())
        };
        if b.ndim() == 0 {
            return Err(mismatch("b must be a vector or matrices"));
        }
        let own = Stack::new(&if is_vector { b.insert_axis(1)? } else { b.clone() })?;
        if own.sides()[1] != rows {
            return Err(mismatch("the numbers of rows differ"));
        }
        let batch = layout::broadcast(&a.batch, &own.batch).ok_or_else(|| mismatch("the stacks do not broadcast"))?;
        let stack = Stack { dtype: working_dtype([a.dtype, own.dtype]), ..own.broadcast(&batch)? };
        Ok(Self { stack, is_vector })
    }

    /// The solutions, in the shape that the caller expects.
    pub fn restored(&self, solutions: &Tensor) -> Result<Tensor> {
        self.stack.restored(&if self.is_vector { solutions.select(2, 0)? } else { solutions.clone() })
    }
}

/// Matrices whose largest elements are near 1, as the methods for eigenvalues and singular values need them.
pub(super) struct Scaled {
    /// One that had an infinity or NaN is all zeros here, so that no iteration meets those.
    pub matrices: Tensor,
    /// What each was divided by, as a column. It is NaN for one that was not finite.
    scales: Tensor,
}

impl Scaled {
    /// `values` has the shape of `stack`.
    pub fn new(stack: &Stack, values: Expr) -> Result<Self> {
        let [count, ..] = stack.sides();
        if stack.matrices.is_empty() {
            let scales = Tensor::ones([count, 1], stack.dtype.part(), stack.matrices.device())?;
            return Ok(Self { matrices: stack.filled(0)?, scales });
        }
        let largest = largest_part(values.clone(), [1, 2])?;
        let scales = largest.is_finite().where_(power_of_two_near(&largest)?, f64::NAN).eval()?;
        let matrices = stack.filled(scales.is_nan().where_(0, values / &scales))?;
        Ok(Self { matrices, scales: scales.select(2, 0)? })
    }

    /// The eigenvalues or singular values of the caller's matrices, from those of these. It fails for a matrix that has none.
    pub fn unscaled(&self, stack: &Stack, values: &Tensor, vectors: &[&Tensor]) -> Result<Tensor> {
        let values = (values * &self.scales).eval()?;
        let problem = "has an infinity or NaN, so the iteration did not converge";
        stack.check(values.is_nan(), problem, vectors)?;
        Ok(values)
    }
}
