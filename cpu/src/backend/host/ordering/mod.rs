//! Searches, tallies, selections and running products on the CPU.

mod products;
mod search;

pub(in crate::backend) use products::running_products;
pub(in crate::backend) use search::search;
