//! Every scalar formula, written once for all devices.
//!
//! The formulas use only operations that IEEE 754 defines exactly, and rustc never fuses `a * b + c` by itself, so the
//! GPU and the host give the same bits.

#[doc(hidden)]
mod divisor;
#[allow(missing_docs, reason = "only `DType` is for users")]
mod element;
mod exp;
#[allow(missing_docs, reason = "only `Norm` is for users")]
mod norm;

#[doc(hidden)]
pub use divisor::Divisor;
pub use element::DType;
#[doc(hidden)]
pub use element::{Bf16, Element, F16, Real, cast};
pub use exp::{exp, expf};
pub use norm::Norm;
#[doc(hidden)]
pub use norm::Tally;
