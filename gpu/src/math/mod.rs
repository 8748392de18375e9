//! Every scalar formula, written once for all devices.
//!
//! The formulas use only operations that IEEE 754 defines exactly, and rustc never fuses `a * b + c` by itself, so the
//! GPU and the host give the same bits.

#[doc(hidden)]
mod divisor;
mod dtype;
#[allow(missing_docs, reason = "it is hidden")]
mod element;
mod exp;
#[allow(missing_docs, reason = "only `Norm` is for users")]
mod norm;
#[allow(missing_docs, reason = "it is hidden")]
mod scalar;

#[doc(hidden)]
pub use divisor::Divisor;
pub use dtype::DType;
#[doc(hidden)]
pub use element::{Bf16, Element, F16, Real};
pub use exp::{exp, expf};
pub use norm::Norm;
#[doc(hidden)]
pub use norm::Tally;
#[doc(hidden)]
pub use scalar::{Bool, Exact, Scalar, cast};
