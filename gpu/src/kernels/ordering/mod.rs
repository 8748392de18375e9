//! Kernels that place values in an order without sorting them.

pub mod bins;
pub mod search;
pub mod select;
pub mod tally;
