//! Linear interpolation between known points.

use super::Side;
use crate::error::invalid;
use crate::{DType, Expr, Result, Tensor};

impl Tensor {
    /// The piecewise linear function through the points (`xs`, `ys`), at each element: NumPy's `interp`. The `xs` must ascend, which
    /// is not checked. The result is f64, or complex128 if the `ys` are complex.
    ///
    /// `outside` has the values below the first point and above the last. Without one, that is the nearest point's.
    ///
    /// ```
    /// # use ironwarp::{Device, Tensor};
    /// let vector = |values: &[f64]| Tensor::from_slice(values, [values.len()], &Device::best());
    /// let y = vector(&[0.5, 9.0])?.interpolate(&vector(&[0.0, 2.0])?, &vector(&[10.0, 30.0])?, [None, None])?;
    /// assert_eq!(y.to_vec::<f64>()?, [15.0, 30.0]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn interpolate(&self, xs: &Self, ys: &Self, outside: [Option<Expr>; 2]) -> Result<Self> {
        self.check_real("interp")?;
        xs.check_real("interp")?;
        xs.check_vector("interp", "the points")?;
        self.check_device("interp", xs)?;
        self.check_device("interp", ys)?;
        if xs.shape() != ys.shape() || xs.is_empty() {
            let shapes = format!("{:?} and {:?}", xs.shape(), ys.shape());
            return Err(invalid!(
                "interp: the points' coordinates have shapes {shapes}; they need one, and not an empty one"
            ));
        }
        let x = self.to_dtype(DType::F64)?;
        let xs = xs.to_dtype(DType::F64)?;
        let places = xs.searchsorted(&x, Side::Right)?;
        let last = xs.len() - 1;
        let neighbours = |known: &Self| -> Result<[Expr; 2]> {
            let before = known.taken(&places, 0, |place| (place - 1).maximum(0))?;
            let after = known.taken(&places, 0, |place| place.minimum(last as i64))?;
            Ok([before, after].map(|value| value.cast(DType::F64)))
        };
        let [x_before, x_after] = neighbours(&xs)?;
        // Outside the points the slope is not used, but a division by 0 would spoil the gradient.
        let run = x_after.clone().equal(&x_before).where_(1, &x_after - &x_before);

        let of_reals = |ys: &Self, part: fn(Expr) -> Expr| -> Result<Expr> {
            let [y_before, y_after] = neighbours(ys)?;
            let slope = (&y_after - &y_before) / &run;
            // An infinite coordinate spoils the step from its own side, but perhaps not that from the other.
            let level = y_before.clone().equal(&y_after).where_(&y_before, f64::NAN);
            let from_after = &slope * (&x - &x_after) + y_after;
            let from_before = slope * (&x - &x_before) + &y_before;
            let or = |first: Expr, second: Expr| first.clone().is_nan().where_(second, first);
            let is_at_a_point = x.equal(&x_before) | places.equal(0) | places.greater(last as i64);
            let mut value = is_at_a_point.where_(&y_before, or(from_before, or(from_after, level)));
            let is_outside = [x.less(xs.select(0, 0)?), x.greater(xs.select(0, last)?)];
            for (is_outside, given) in is_outside.into_iter().zip(&outside) {
                if let Some(given) = given {
                    value = is_outside.where_(part(given.clone()).cast(DType::F64), value);
                }
            }
            Ok(x.is_nan().where_(&x, value))
        };
        if !ys.dtype().is_complex() {
            return of_reals(ys, |given| given)?.eval();
        }
        let [real, imaginary] = ys.parts()?;
        of_reals(&real, Expr::real)?.eval()?.complex(of_reals(&imaginary, Expr::imag)?.eval()?).eval()
    }
}
