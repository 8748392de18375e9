//! How a product takes the method that its data allow, with no wait on the host.
//!
//! A [`survey`](super::survey) of both operands ends in a verdict in device memory. The kernels of every method are then launched
//! in turn, and those whose gate the verdict does not open return at once. A verdict is a number of tensor-core products.

use crate::device::memory::Global;

/// The dtype's own arithmetic.
pub const NATIVE: u32 = 0;
/// f32 as two f16 parts, with a scale for each row.
pub const THREE_PRODUCTS: u32 = 3;
/// f32 as three bf16 parts.
pub const SIX_PRODUCTS: u32 = 6;

/// The unit of logarithms, which have the base 2 and ten bits after the point.
pub const OCTAVE: i32 = 1 << 10;

/// What the survey finds in one row of an operand. Logarithms are in units of [`OCTAVE`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Row {
    /// An upper bound on the logarithm of the largest magnitude.
    pub largest: i32,
    /// The same for the measure that sets the row's scale: the largest magnitude for f32, and the 2-norm for f64.
    pub size: i32,
    pub zeros: i32,
    /// How far the logarithms of its nonzero values lie below `largest`, as their sum over k.
    pub deficit: i32,
}

impl Row {
    /// The largest power of two that keeps the row's size at or below the logarithm `limit`.
    #[cfg(any(target_feature = "sm_80", not(target_arch = "nvptx64")))]
    #[inline(always)]
    pub(super) fn exponent_for(&self, limit: i32) -> i32 {
        (limit - self.size) >> OCTAVE.ilog2()
    }
}

/// Decides whether a launch does its work.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Gate {
    /// The address of the verdict, which takes the room of a [`Row`]. The rows of `A` follow, and then those of `B`.
    /// It is zero for a product with no survey.
    pub survey: u64,
    /// A bit for each verdict that opens the gate.
    pub opens_on: u32,
}

impl Gate {
    /// For a product with no survey.
    pub const OPEN: Self = Self { survey: 0, opens_on: u32::MAX };

    /// The bytes that a survey of so many rows writes.
    pub const fn survey_bytes(rows: u64) -> u64 {
        (1 + rows) * size_of::<Row>() as u64
    }

    /// It is [`NATIVE`] if there was no survey.
    #[inline(always)]
    pub(super) unsafe fn verdict(&self) -> u32 {
        Global::at(self.survey).read_or(self.survey != 0, NATIVE)
    }

    #[inline(always)]
    pub(super) unsafe fn is_open(&self) -> bool {
        self.opens_on >> self.verdict() & 1 == 1
    }

    /// The place of a row's findings. Those of `B` count on from the last of `A`.
    #[cfg(any(target_feature = "sm_80", not(target_arch = "nvptx64")))]
    #[inline(always)]
    pub(super) fn row(&self, index: u32) -> Global<Row> {
        Global::at(self.survey).offset(1 + i64::from(index))
    }
}
