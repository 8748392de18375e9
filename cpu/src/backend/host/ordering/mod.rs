//! Searches, tallies, selections and running products on the CPU.

mod products;
mod search;
mod select;
mod tally;

pub(in crate::backend) use products::running_products;
pub(in crate::backend) use search::search;
pub(in crate::backend) use select::select;
pub(in crate::backend) use tally::tally;
