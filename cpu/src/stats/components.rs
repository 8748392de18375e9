//! Principal components, by the singular value decomposition of the centred table.

use super::{check_finite, deciding, first_place, sides, working_dtype};
use crate::error::invalid;
use crate::linalg::{Extent, Svd, svd};
use crate::{Axes, DType, Norm, Result, Tensor, room};

/// What [`pca`] computes.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct PcaOptions {
    /// How many components are kept. By default it is as many as the table's shorter side has elements.
    pub components: Option<usize>,
    /// Whether each column is first divided by its standard deviation, as with R's `scale. = TRUE`.
    pub scale: bool,
}

/// What [`pca`] gives. The components come in the order of their variances, from the largest on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pca {
    /// A row for each observation, and a column for each component: `(x − centre) / scale · loadings`.
    pub scores: Tensor,
    /// A row for each variable, and an orthonormal column for each component. The largest element of a column is positive.
    pub loadings: Tensor,
    /// Those of the scores.
    pub standard_deviations: Tensor,
    /// Each component's share of the whole table's variance.
    pub explained: Tensor,
    /// Each variable's mean.
    pub centre: Tensor,
    /// Each variable's standard deviation, or one if they were not scaled.
    pub scale: Tensor,
}

/// The principal components of the rows of `x`, as R's `prcomp` gives them but for their signs. All values must be finite.
pub fn pca(x: &Tensor, options: &PcaOptions) -> Result<Pca> {
    deciding("pca", || {
        let [rows, cols] = sides(x)?;
        let dtype = working_dtype([x]);
        let device = x.device();
        if rows < 2 {
            return Err(invalid!("it takes at least two rows"));
        }
        let most = rows.min(cols);
        let count = options.components.unwrap_or(most);
        if !(1..=most).contains(&count) {
            return Err(invalid!("a table of {rows} × {cols} has from 1 to {most} components, not {count}"));
        }
        room::check_room("the decomposition", 5.0 * (x.len() * dtype.size()) as f64, device)?;
        check_finite("x", x)?;

        // The mean of the values as they are would be rounded at the scale of their offset.
        let origin = x.select(0, 0)?.cast(DType::F64);
        let shifted = x.cast(DType::F64) - &origin;
        let mean = shifted.mean(0)?;
        let centred = shifted - &mean;
        let root_of_freedom = ((rows - 1) as f64).sqrt();
        let scale = Tensor::ones([cols], DType::F64, device)?;
        if options.scale {
            scale.assign(centred.norm_over(Norm::L2, 0)? / root_of_freedom)?;
            if let Some([_, col]) = first_place(scale.insert_axis(0)?.equal(0))? {
                return Err(invalid!("x[:, {col}] is constant, and so cannot be scaled"));
            }
        }

        let Svd { u, s, vh } = svd(&(centred / &scale).cast(dtype).eval()?, Extent::Reduced)?;
        let kept = s.slice(0, ..count)?;
        let loadings = vh.slice(0, ..count)?.t();
        let signs = loadings.taken_along(&loadings.abs().argmax(Axes::from(0).keep())?, 0)?.sign().eval()?;
        Ok(Pca {
            scores: (u.slice(1, ..count)? * &kept * &signs).eval()?,
            loadings: (loadings * signs).eval()?,
            standard_deviations: (&kept / root_of_freedom).eval()?,
            explained: (kept / s.norm(Norm::L2)?).pow(2).eval()?,
            centre: (origin + mean).cast(dtype).eval()?,
            scale: scale.to_dtype(dtype)?,
        })
    })
}
