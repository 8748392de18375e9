//! Functions that rest on the order of [`Tensor::sort`]: searches, sets, order statistics and histograms.

mod histogram;
mod interpolate;
mod quantile;
mod search;
mod select;
mod tally;
mod unique;

pub use histogram::{Bins, Histogram};
pub use quantile::QuantileMethod;
pub use search::Side;
pub use select::Extreme;
pub use unique::{Distinct, Unique};

use super::Tensor;
use crate::backend::{Repeats, recording};
use crate::error::invalid;
use crate::{DType, Number, Result};

impl Tensor {
    /// The elements in row-major order, as a contiguous vector.
    fn flattened(&self) -> Result<Self> {
        self.reshape([self.len()])
    }

    /// The elements along `axis` at the library's own `indices`, which need no check.
    pub(super) fn picked(&self, indices: &Self, axis: usize) -> Result<Self> {
        let elements = self.taken(indices, axis, |index| index)?;
        let shape = elements.shape()?;
        Self::row_major_of(elements, &shape, &self.device)
    }

    /// The smallest and the largest element. It waits for the device.
    fn extremes(&self) -> Result<[Number; 2]> {
        // Both are launched before either is read, so the device does not idle between them.
        let lowest = self.min(..)?;
        let highest = self.max(..)?;
        Ok([lowest.number()?, highest.number()?])
    }

    /// The same, of integers or bools.
    pub(super) fn integer_extremes(&self) -> Result<[i128; 2]> {
        Ok(self.extremes()?.map(|end| end.to_integer().expect("they are integers")))
    }

    /// Notes that this new tensor has indices below `len`, so that indexing with it waits for no check.
    fn noted_below(self, len: usize) -> Self {
        self.note_range(0..=len as i128 - 1, Repeats::Unknown);
        self
    }
}

/// The dtype of 4 or 8 bytes that the kernels take for a real `dtype`. It has the same values in the same order.
fn widened(dtype: DType) -> DType {
    dtype.accumulator()
}

/// Refuses work that reads from the device to learn how to go on, if a graph is being recorded.
pub(super) fn refuse_in_a_graph(operation: &str) -> Result<()> {
    if recording::is_open() {
        return Err(invalid!("record: a graph cannot hold `{operation}`, since its work depends on the data"));
    }
    Ok(())
}
