//! Statistics: what each pair of rows has in common, ranks, and the merges of hierarchical clustering.

pub mod careful;
pub mod linkage;
pub mod rank;
pub mod tiled;

use super::matmul::Matrix;
use crate::math::Divisor;

/// Work on each pair of a row of `a` and a row of `b`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Pairs {
    /// With `rows` and with `cols` rows, and `depth` columns each.
    pub a: Matrix,
    pub b: Matrix,
    /// The address of the dense `rows` × `cols` result.
    pub result: u64,
    pub rows: u64,
    pub cols: Divisor,
    pub depth: u64,
}
