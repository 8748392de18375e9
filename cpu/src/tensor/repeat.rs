//! Repeating the elements along an axis.

use super::Tensor;
use super::ordering::refuse_in_a_graph;
use crate::error::{Argument, invalid};
use crate::plan::layout::Shape;
use crate::{DType, Expr, Result, Side};

impl Tensor {
    /// A row-major copy in which each index of `axis` occurs `count` times in a row.
    pub fn repeat(&self, count: usize, axis: usize) -> Result<Self> {
        let len = self.axis_len("repeat", axis)?;
        let mut shape = Shape::from_slice(self.shape());
        shape[axis] = len.saturating_mul(count);
        let result = Self::row_major(&shape, self.dtype(), &self.device).map_err(|error| error.during("repeat"))?;
        if !result.is_empty() {
            shape[axis] = len;
            shape.insert(axis + 1, count);
            result.reshape(&shape)?.fill_fresh(self.insert_axis(axis + 1)?.into())?;
        }
        Ok(result)
    }

    /// As [`Tensor::repeat`], with a count for each index of `axis`, or one for all. It waits for the device, to learn their sum.
    ///
    /// ```
    /// # use ironwarp::{Device, Tensor};
    /// let device = Device::best();
    /// let x = Tensor::from_slice(&[5, 6, 7], [3], &device)?;
    /// let counts = Tensor::from_slice(&[2, 0, 1], [3], &device)?;
    /// assert_eq!(x.repeat_each(&counts, 0)?.to_vec::<i32>()?, [5, 5, 7]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn repeat_each(&self, counts: &Self, axis: usize) -> Result<Self> {
        let len = self.axis_len("repeat", axis)?;
        self.check_device("repeat", counts)?;
        if counts.dtype().is_inexact() {
            return Err(invalid!("repeat: counts are integers, not {}", counts.dtype()).about(Argument::DType));
        }
        if counts.ndim() > 1 || ![1, len].contains(&counts.len()) {
            return Err(invalid!("repeat: counts of shape {:?} do not fit an axis of {len} elements", counts.shape()));
        }
        refuse_in_a_graph("repeat")?;
        if counts.is_empty() {
            return self.copy();
        }

        let [lowest, highest] = counts.integer_extremes()?;
        if lowest < 0 {
            return Err(invalid!("repeat: the count {lowest} is negative"));
        }
        if highest * len as i128 > i64::MAX.into() {
            return Err(invalid!("repeat: the count {highest} is too large for an axis of {len} elements"));
        }
        if lowest == highest {
            return self.repeat(highest as usize, axis);
        }
        let ends = counts.to_dtype(DType::I64)?.cumsum(0)?;
        let total = ends.select(0, len - 1)?.item_as::<i64>()? as usize;
        let sources = ends.searchsorted(&Expr::positions([total], &self.device).eval()?, Side::Right)?;
        self.picked(&sources, axis)
    }
}
