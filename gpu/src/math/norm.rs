//! Norms of a vector, accumulated in f64.

use super::{Element, Real};

/// A measure of a vector's size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u32)]
pub enum Norm {
    /// The sum of the absolute values.
    L1,
    /// The square root of the sum of the squares. No square overflows or underflows on the way.
    L2,
    /// The largest absolute value.
    Max,
}

const fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// Values past these are scaled before they are squared, and summed apart (Blue, 1978).
const LARGE: f64 = power_of_two(480);
const SMALL: f64 = power_of_two(-480);
const UP: f64 = power_of_two(600);
const DOWN: f64 = power_of_two(-600);

/// A norm in the making: the sum for ordinary values, and for [`Norm::L2`] those for large and for small ones.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Tally(pub [f64; 3]);

impl Tally {
    #[inline(always)]
    pub fn add<T: Element>(&mut self, norm: Norm, value: T) {
        let ([ordinary, large, small], x) = (&mut self.0, value.widen().to_f64().abs());
        match norm {
            Norm::L2 if size_of::<T>() == 8 => {
                let add_square =
                    |sum: &mut f64, wanted: bool, x: f64| *sum = if wanted { x.fma(x, *sum) } else { *sum };
                add_square(large, x > LARGE, x * DOWN);
                add_square(small, x < SMALL, x * UP);
                add_square(ordinary, (SMALL..=LARGE).contains(&x) || x.is_nan(), x);
            }
            Norm::L2 => *ordinary = x.fma(x, *ordinary),
            Norm::L1 | Norm::Max => *ordinary = Self::join(norm, *ordinary, x),
        }
    }

    /// Joins the same sum of two tallies.
    #[inline(always)]
    pub fn join(norm: Norm, a: f64, b: f64) -> f64 {
        match norm {
            // Without a sign, floats order as their bits do, and NaN comes last.
            Norm::Max => f64::from_bits(a.to_bits().max(b.to_bits())),
            Norm::L1 | Norm::L2 => a + b,
        }
    }

    #[inline(always)]
    pub fn merged(self, norm: Norm, other: Self) -> Self {
        Self([0, 1, 2].map(|i| Self::join(norm, self.0[i], other.0[i])))
    }

    #[inline(always)]
    pub fn finish(self, norm: Norm) -> f64 {
        match (norm, self.0) {
            (Norm::L2, [ordinary, large, _]) if large > 0.0 => (ordinary * DOWN).fma(DOWN, large).root() * UP,
            (Norm::L2, [0.0, _, small]) => small.root() * DOWN,
            (Norm::L2, [ordinary, _, small]) => (small * DOWN).fma(DOWN, ordinary).root(),
            (_, [ordinary, ..]) => ordinary,
        }
    }
}
