//! Operations that take each line of elements along an axis as a sequence: cumulative sums and sorts.

use super::{Expr, Operands, Tensor, tape};
use crate::backend::operations::{Cumsum, Sort};
use crate::backend::{Operation, Repeats};
use crate::error::invalid;
use crate::plan::layout::Shape;
use crate::plan::rows::Rows;
use crate::plan::{scan, sort};
use crate::{DType, Result};

impl Expr {
    /// Evaluates the expression, and takes its [`Tensor::cumsum`].
    pub fn cumsum(&self, axis: usize) -> Result<Tensor> {
        self.eval()?.cumsum(axis)
    }
}

impl Tensor {
    /// The running sums along `axis`, in the dtype that [`Tensor::sum`] gives. Integers wrap.
    ///
    /// The rounding error does not build up along the axis as a plain loop's does, and a device gives the same bits
    /// each time. The result's elements are consecutive in memory along `axis`.
    ///
    /// ```
    /// # use ironwarp::{Device, Tensor};
    /// let x = Tensor::from_slice(&[1u8, 2, 3, 200, 100, 50], [2, 3], &Device::best())?;
    /// assert_eq!(x.cumsum(1)?.to_vec::<i64>()?, [1, 3, 6, 200, 300, 350]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn cumsum(&self, axis: usize) -> Result<Self> {
        if self.is_followed() {
            let sums = tape::paused(|| self.cumsum(axis))?;
            return tape::record_result(&[self], sums, move |flow, gradient| {
                flow.give(0, gradient.flip(axis)?.cumsum(axis)?.flip(axis)?)
            });
        }
        if self.dtype().is_complex() {
            let [real, imaginary] = self.parts()?;
            let sums = real.cumsum(axis)?.complex(imaginary.cumsum(axis)?);
            return self.filled_along(axis, sums);
        }
        let dtype = scan::result_dtype(self.dtype());
        let may_overwrite = dtype == self.dtype();
        // SAFETY: a cumulative sum writes a sum of this dtype for each element, and may do it in place.
        unsafe { self.along("cumsum", axis, dtype, may_overwrite, Cumsum) }
    }

    /// A copy with the elements in ascending order along `axis`, and NaN last. Equal elements keep their order, which
    /// shows in the signs of zeros. The result's elements are consecutive in memory along `axis`.
    ///
    /// Complex numbers are ordered by their real parts, and then by their imaginary parts.
    pub fn sort(&self, axis: usize) -> Result<Self> {
        if self.dtype().is_complex() || self.is_followed() {
            self.axis_len("sort", axis)?;
            return self.filled_along(axis, self.taken_along(&self.argsort(axis)?, axis)?);
        }
        // SAFETY: a sort writes each element once, to a tensor of its own.
        unsafe { self.along("sort", axis, self.dtype(), false, |rows| Sort { rows, indices: false }) }
    }

    /// The i64 indices along `axis` that put the elements in the order of [`Tensor::sort`]. Those of equal elements
    /// ascend. The axis may have up to 2³² elements.
    ///
    /// ```
    /// # use ironwarp::{Device, Tensor};
    /// let x = Tensor::from_slice(&[2.0, f32::NAN, -1.0, 2.0], [4], &Device::best())?;
    /// assert_eq!(x.argsort(0)?.to_vec::<i64>()?, [2, 0, 3, 1]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn argsort(&self, axis: usize) -> Result<Self> {
        let len = self.axis_len("argsort", axis)?;
        let _paused = tape::Pause::new();
        if len as u64 > sort::MAX_INDEXED_LEN && !self.is_empty() {
            return Err(invalid!("argsort: axis {axis} of shape {:?} has more than 2³² elements", self.shape()));
        }
        if self.dtype().is_complex() {
            return self.argsort_complex(axis);
        }
        // SAFETY: it writes an i64 for each element, to a tensor of its own.
        let order = unsafe { self.along("argsort", axis, DType::I64, false, |rows| Sort { rows, indices: true }) }?;
        order.note_range(0..=len as i128 - 1, if len == self.len() { Repeats::None } else { Repeats::Unknown });
        Ok(order)
    }

    /// Stable sorts by each key in turn, from the least significant. NumPy puts the numbers that have a NaN last: first those
    /// with it in the imaginary part, then in the real part, then in both.
    fn argsort_complex(&self, axis: usize) -> Result<Self> {
        let [real, imaginary] = self.parts()?;
        let nans = (real.is_nan().cast(DType::U8) * 2 + imaginary.is_nan()).eval()?;
        nans.refine_order(&real.refine_order(&imaginary.argsort(axis)?, axis)?, axis)
    }

    /// The indices that sort this tensor along `axis`, with equal elements in an earlier `order`.
    pub(super) fn refine_order(&self, order: &Self, axis: usize) -> Result<Self> {
        let steps = self.filled_along(axis, self.taken_along(order, axis)?)?.argsort(axis)?;
        self.filled_along(axis, order.taken_along(&steps, axis)?)
    }

    /// The order in memory that has the other axes as they are here, and `axis` innermost.
    fn order_along(&self, axis: usize) -> Shape {
        self.view.memory_order().into_iter().filter(|&other| other != axis).chain([axis]).collect()
    }

    /// A tensor of `values`, which have this shape, laid out as the results of this file are.
    fn filled_along(&self, axis: usize, values: Expr) -> Result<Self> {
        let tensor = Self::empty(self.shape(), &self.order_along(axis), values.dtype(), &self.device)?;
        tensor.fill_fresh(values)?;
        Ok(tensor)
    }

    /// Fills a tensor of this shape and of `dtype` from the lines along `axis`, as dense rows. If they must be copied to be that,
    /// and the operation `may_overwrite` its input, the copy is made in the result.
    ///
    /// # Safety
    /// The operation must read only its rows, and write only one element of `dtype` for each of theirs.
    pub(super) unsafe fn along<O: Operation>(
        &self,
        name: &str,
        axis: usize,
        dtype: DType,
        may_overwrite: bool,
        operation: impl FnOnce(Rows) -> O,
    ) -> Result<Self> {
        let len = self.axis_len(name, axis)?;
        let order = self.order_along(axis);
        let fill = || {
            let output = Self::empty(self.shape(), &order, dtype, &self.device)?;
            if self.is_empty() {
                return Ok(output);
            }
            let input = if self.view.is_dense_in(order.iter().copied()) {
                self.clone()
            } else if may_overwrite {
                output.fill_fresh(self.into())?;
                output.clone()
            } else {
                self.permute(&order)?.copy()?
            };
            let mut operands = Operands::default();
            let rows = Rows {
                input: operands.read(&input).address,
                output: operands.fresh(&output).address,
                dtype: self.dtype(),
                count: self.len() / len,
                len,
            };
            // SAFETY: both tensors are dense rows on this device, and the caller vouches for the operation.
            unsafe { operands.run(&self.device, &operation(rows)) }?;
            Ok(output.clone())
        };
        fill().map_err(|error: crate::Error| error.during(name))
    }
}
