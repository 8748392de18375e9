//! Z-scores, as R's `scale` gives them.

use super::{named, sides, working_dtype};
use crate::{Axes, DType, Norm, Result, Tensor};

/// The table less its means along `axis`, over its standard deviations along that axis. Axis 0 scales each column, as R's `scale`
/// does, and axis 1 each row.
///
/// The variance divides by n − 1. Missing values are skipped, and stay missing. A column or row that is constant, or that has an
/// infinity, becomes NaN.
pub fn scale(table: &Tensor, axis: usize) -> Result<Tensor> {
    named("scale", || {
        sides(table)?;
        let axis = table.axis(axis)?;
        let along = || Axes::from(axis).keep();
        let values = table.cast(DType::F64);
        let is_missing = || table.is_nan();
        let count = (!is_missing()).count(along())?;
        // Taking off one of the values first makes a constant column exactly zero, which a rounded mean would not.
        let largest = is_missing().where_(f64::NEG_INFINITY, &values).max(along())?;
        let shifted = values - largest;
        let mean = is_missing().where_(0, &shifted).sum(along())? / &count;
        let centred = shifted - mean;
        let length = is_missing().where_(0, &centred).norm_over(Norm::L2, along())?;
        let deviation = length / (count - 1).cast(DType::F64).sqrt();
        (centred / deviation).cast(working_dtype([table])).eval()
    })
}
