//! Operations that take each line of elements along an axis as a sequence: cumulative sums and sorts.

use super::{Expr, Tensor};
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
    /// The running sums along `axis`. Floats keep their dtype. Integers and booleans give i64, which wraps.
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
        let dtype = scan::result_dtype(self.dtype());
        // SAFETY: `along` keeps the rows alive, and they are on this device.
        self.along("cumsum", axis, dtype, dtype == self.dtype(), |rows| unsafe { self.device.cumsum(rows) })
    }

    /// A copy with the elements in ascending order along `axis`, and NaN last. Equal elements keep their order, which
    /// shows in the signs of zeros. The result's elements are consecutive in memory along `axis`.
    pub fn sort(&self, axis: usize) -> Result<Self> {
        // SAFETY: as above.
        self.along("sort", axis, self.dtype(), false, |rows| unsafe { self.device.sort(rows, false) })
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
        if self.axis_len("argsort", axis)? as u64 > sort::MAX_INDEXED_LEN && !self.is_empty() {
            return Err(invalid!("argsort: axis {axis} of shape {:?} has more than 2³² elements", self.shape()));
        }
        // SAFETY: as above.
        self.along("argsort", axis, DType::I64, false, |rows| unsafe { self.device.sort(rows, true) })
    }

    /// Has `run` fill a tensor of this shape from the lines along `axis`, as dense rows. If they must be copied to be
    /// that, and it can work `in_place`, the copy is made in the result.
    fn along(
        &self,
        operation: &str,
        axis: usize,
        dtype: DType,
        in_place: bool,
        run: impl FnOnce(Rows) -> Result<()>,
    ) -> Result<Self> {
        let len = self.axis_len(operation, axis)?;
        let order: Shape = self.view.memory_order().into_iter().filter(|&other| other != axis).chain([axis]).collect();
        let fill = || {
            let output = Self::empty(self.shape(), &order, dtype, &self.device)?;
            if self.is_empty() {
                return Ok(output);
            }
            let input = if self.view.is_dense_in(order.iter().copied()) {
                self.clone()
            } else if in_place {
                output.assign(self).map(|()| output.clone())?
            } else {
                self.permute(&order)?.copy()?
            };
            let (from, to) = (input.operand().address, output.operand().address);
            run(Rows { input: from, output: to, dtype: self.dtype(), count: self.len() / len, len }).map(|()| output)
        };
        fill().map_err(|error| error.during(operation))
    }
}
