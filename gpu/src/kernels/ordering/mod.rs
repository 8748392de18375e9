//! Kernels that place values in an order without sorting them.

pub mod search;
