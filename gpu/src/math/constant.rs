//! A number that the host gives to kernels of either width.

use super::Real;

/// A number in both widths. Most cards run f64 at a sixty-fourth of the rate of f32, and that goes for conversions too, so the
/// host rounds it.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Constant {
    double: f64,
    single: f32,
}

impl From<f64> for Constant {
    fn from(double: f64) -> Self {
        Self { double, single: double as f32 }
    }
}

impl Constant {
    /// The nearest `T`.
    #[inline(always)]
    pub fn get<T: Real>(self) -> T {
        if size_of::<T>() == size_of::<f32>() { super::cast(self.single) } else { T::from_f64(self.double) }
    }
}
