//! Distributions that are a standard one, scaled and shifted.

use super::Generator;
use crate::error::{Argument, invalid};
use crate::plan::layout;
use crate::{DType, Expr, Result, Tensor};

/// No standard normal draw is this far from 0.
const NORMAL_REACH: f64 = 10.0;

impl Generator {
    /// Floats from `low` to `high`, which are numbers or broadcast to `shape`. It draws at once, and the expression scales
    /// the draw.
    ///
    /// The values are finite also where `high - low` is more than `dtype` holds. A number that it does not hold is refused.
    ///
    /// ```
    /// # use ironwarp::{DType, Device, random::Generator};
    /// let random = Generator::new(42, &Device::cpu())?;
    /// let x = random.uniform_between([100], -40_000, 40_000, DType::F16)?.eval()?;
    /// assert!(x.abs().max(..)?.item()? <= 40_000.0);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn uniform_between(
        &self,
        shape: impl AsRef<[usize]>,
        low: impl Into<Expr>,
        high: impl Into<Expr>,
        dtype: DType,
    ) -> Result<Expr> {
        let low = low.into();
        let high = high.into();
        check_parameters("uniform", shape.as_ref(), [&low, &high])?;
        for bound in [&low, &high] {
            if let Some(number) = bound.as_number()
                && dtype.is_float()
                && !is_finite_number(bound, dtype)
            {
                return Err(invalid!("uniform: the bound {number:?} is not a finite {dtype}").about(Argument::Range));
            }
        }

        let units = self.uniform(shape, dtype)?;
        let working = (&units + &low + &high).dtype();
        let width = if low.dtype().is_inexact() || high.dtype().is_inexact() {
            &high - &low
        } else {
            // A difference of integers could wrap.
            (&high * 1.0 - &low * 1.0).cast(working)
        };
        let values = (&units * &width + &low).cast(dtype);
        if is_finite_number(&(width.abs() * 2.0 + (&low * 1.0).abs()), dtype) {
            return Ok(values);
        }

        let [low, high] = [low, high].map(|bound| bound.cast(working.accumulator()));
        let halved = by_halves(&units, &high * 0.5 - &low * 0.5, &low);
        let within = halved.clip(low.clone().minimum(&high), low.maximum(high));
        Ok(finite_or(values, within))
    }

    /// Normally distributed floats with this `mean` and standard `deviation`, which are numbers or broadcast to `shape`. It
    /// draws at once, and the expression scales the draw.
    ///
    /// A value is infinite only if it is itself more than `dtype` holds.
    pub fn normal_around(
        &self,
        shape: impl AsRef<[usize]>,
        mean: impl Into<Expr>,
        deviation: impl Into<Expr>,
        dtype: DType,
    ) -> Result<Expr> {
        let mean = mean.into();
        let deviation = deviation.into();
        check_parameters("normal", shape.as_ref(), [&mean, &deviation])?;

        let units = self.normal(shape, dtype)?;
        let unrounded = &units * &deviation + &mean;
        let wide = unrounded.dtype().accumulator();
        let values = unrounded.cast(dtype);
        if is_finite_number(&((&deviation * NORMAL_REACH).abs() + (&mean * 1.0).abs()), dtype) {
            return Ok(values);
        }
        let halved = by_halves(&units, (deviation * 0.5).cast(wide), &mean.cast(wide));
        Ok(finite_or(values, halved))
    }
}

pub(super) fn check_parameters(name: &str, shape: &[usize], parameters: [&Expr; 2]) -> Result<()> {
    for parameter in parameters {
        let own = parameter.shape()?;
        if layout::broadcast(&own, shape).as_deref() != Some(shape) {
            return Err(invalid!("{name}: parameters of shape {own:?} do not broadcast to size {shape:?}"));
        }
        if parameter.dtype().is_complex() {
            return Err(invalid!("{name}: it takes real numbers, not {}", parameter.dtype()).about(Argument::DType));
        }
    }
    Ok(())
}

/// Whether `x` has no tensor in it, and is finite in `dtype`.
fn is_finite_number(x: &Expr, dtype: DType) -> bool {
    x.clone().cast(dtype).as_number().is_some_and(f64::is_finite)
}

/// `units * factor + offset`, from half the factor. No step overflows unless the result does.
fn by_halves(units: &Tensor, half_factor: Expr, offset: &Expr) -> Expr {
    (units * half_factor + offset * 0.5) * 2.0
}

/// The direct formula's `values` wherever they are finite, so that a seed gives the same bits whether
/// the parameters are numbers or tensors.
fn finite_or(values: Expr, otherwise: Expr) -> Expr {
    let otherwise = otherwise.cast(values.dtype());
    values.clone().is_finite().where_(values, otherwise)
}
