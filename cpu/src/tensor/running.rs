//! Running products, minima and maxima. They are composed of expressions, and so have no kernel of their own.

use super::{Expr, Tensor};
use crate::backend::operations::ProductsInOrder;
use crate::plan::scan::result_dtype;
use crate::{DType, DTypeKind, DeviceKind, Result};

/// The consecutive elements that one thread joins in order.
const GROUP: usize = 4;

/// An associative operation.
type Join = fn(Expr, Expr) -> Expr;

impl Tensor {
    /// The running products along `axis`, in the dtype that [`Tensor::prod`] gives. Integers wrap.
    ///
    /// The CPU multiplies floats in order. A GPU multiplies them as a tree, in f64 with an exponent of its own, so a product that
    /// has left the dtype's range can come back into it there.
    ///
    /// ```
    /// # use ironwarp::{Device, Tensor};
    /// let x = Tensor::from_slice(&[1, 2, 3, 4], [4], &Device::best())?;
    /// assert_eq!(x.cumprod(0)?.to_vec::<i64>()?, [1, 2, 6, 24]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn cumprod(&self, axis: usize) -> Result<Self> {
        let len = self.axis_len("cumprod", axis)?;
        let dtype = result_dtype(self.dtype());
        if !dtype.is_inexact() || len <= 1 {
            return self.to_dtype(dtype)?.running(axis, |a, b| a * b);
        }
        // The tree is made of steps that a tape can follow.
        if self.device.kind() != DeviceKind::Cpu || self.is_followed() {
            return self.scaled_products(axis);
        }
        let wide = dtype.accumulator();
        // SAFETY: it writes a product of this dtype for each element, and may do it in place.
        unsafe { self.to_dtype(wide)?.along("cumprod", axis, wide, true, ProductsInOrder) }?.to_dtype(dtype)
    }

    /// The smallest element so far along `axis`. From a NaN on it is NaN.
    pub fn cummin(&self, axis: usize) -> Result<Self> {
        self.axis_len("cummin", axis)?;
        self.running(axis, |a, b| a.minimum(b))
    }

    /// The largest element so far along `axis`. From a NaN on it is NaN.
    pub fn cummax(&self, axis: usize) -> Result<Self> {
        self.axis_len("cummax", axis)?;
        self.running(axis, |a, b| a.maximum(b))
    }

    /// A tree multiplies stretches from the middle of a line, and those may overflow where no running product does. So each factor
    /// is first scaled by a power of two that keeps the running product near 1, which is exact, and so is undoing it.
    fn scaled_products(&self, axis: usize) -> Result<Self> {
        let len = self.shape()[axis];
        let wide = if self.dtype().is_complex() { DType::Complex128 } else { DType::F64 };
        let magnitudes = self.cast(wide).real().abs().maximum(self.cast(wide).imag().abs());
        let sizes = if wide.is_complex() { self.cast(wide).abs().minimum(f64::MAX) } else { magnitudes.clone() };
        // A zero, an infinity or a NaN decides the product whatever its scale.
        let is_ordinary = magnitudes.clone().is_finite() & magnitudes.greater(0);
        let logarithms = is_ordinary.where_(sizes.log2(), 0).cumsum(axis)?;
        let exponents = |part: &Self| part.round().cast(DType::I64);

        let factors = Self::row_major(self.shape(), wide, &self.device)?;
        let first_step = exponents(&logarithms.slice(axis, ..1)?);
        factors.slice(axis, ..1)?.assign(times_power_of_two(self.slice(axis, ..1)?.cast(wide), -first_step))?;
        let steps = exponents(&logarithms.slice(axis, 1..)?) - exponents(&logarithms.slice(axis, ..len - 1)?);
        factors.slice(axis, 1..)?.assign(times_power_of_two(self.slice(axis, 1..)?.cast(wide), -steps))?;

        let products = factors.running(axis, |a, b| a * b)?;
        times_power_of_two(products.into(), exponents(&logarithms)).cast(self.dtype()).eval()
    }

    /// Joins each element with all before it along `axis`.
    ///
    /// The first group is joined from its start. Every later group goes on from the running result of the earlier groups' totals,
    /// which is the same problem at a fraction of the size.
    fn running(&self, axis: usize, join: Join) -> Result<Self> {
        let len = self.shape()[axis];
        let result = Self::row_major(self.shape(), self.dtype(), &self.device)?;
        if self.is_empty() {
            return Ok(result);
        }
        self.join_groups(&result, axis, 0..len.min(GROUP), None, join)?;
        if len <= GROUP {
            return Ok(result);
        }

        // The last group starts here, and may be short. No group needs its total.
        let last_start = (len - 1) / GROUP * GROUP;
        let member = |place: usize| self.slice_step(axis, place..last_start, GROUP as isize).map(Expr::from);
        let totals = (1..GROUP).try_fold(member(0)?, |total, place| Result::Ok(join(total, member(place)?)))?;
        let carries = totals.eval()?.running(axis, join)?;
        let last_carry = last_start / GROUP - 1;
        self.join_groups(&result, axis, GROUP..last_start, Some(carries.slice(axis, ..last_carry)?), join)?;
        self.join_groups(&result, axis, last_start..len, Some(carries.slice(axis, last_carry..)?), join)?;
        Ok(result)
    }

    /// Fills a `range` of the new `result` in one kernel. That is whole groups, or one short one, each with an element of `carries`.
    fn join_groups(
        &self,
        result: &Self,
        axis: usize,
        range: std::ops::Range<usize>,
        carries: Option<Self>,
        join: Join,
    ) -> Result<()> {
        let mut outputs = Vec::new();
        let mut values = Vec::new();
        let mut so_far = carries.map(Expr::from);
        for first in range.clone().take(GROUP) {
            let member = Expr::from(self.slice_step(axis, first..range.end, GROUP as isize)?);
            let value = so_far.map_or(member.clone(), |earlier| join(earlier, member));
            outputs.push(result.slice_step(axis, first..range.end, GROUP as isize)?);
            values.push(value.clone());
            so_far = Some(value);
        }
        if outputs.is_empty() { Ok(()) } else { Self::fill_all_fresh(&outputs, &values) }
    }
}

/// `x * 2^exponent`, for f64 or complex128 and an i64. It takes two factors, since one cannot span the range of f64.
fn times_power_of_two(x: Expr, exponent: Expr) -> Expr {
    const BIAS: i64 = f64::MAX_EXP as i64 - 1;
    const FRACTION_BITS: i64 = f64::MANTISSA_DIGITS as i64 - 1;
    let power = |exponent: Expr| ((exponent + BIAS) << FRACTION_BITS).bits_as(DTypeKind::Float);
    let exponent = exponent.clip(2 * (1 - BIAS), 2 * BIAS);
    let half = &exponent >> 1;
    let factors = [power(exponent - &half), power(half)];
    let scaled = |part: Expr| part * &factors[0] * &factors[1];
    if x.dtype().is_complex() { scaled(x.clone().real()).complex(scaled(x.imag())) } else { scaled(x) }
}
