//! The kinds of norm.

/// A measure of a vector's size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Norm {
    /// The sum of the absolute values.
    L1,
    /// The square root of the sum of the squares. No square overflows or underflows on the way.
    L2,
    /// The largest absolute value.
    Max,
}
