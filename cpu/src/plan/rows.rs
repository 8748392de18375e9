//! What cumulative sums and sorts work on.

use std::fmt;

use ironwarp_gpu::math::DType;

/// Rows that follow one another in memory, and the place for as many results. There is at least one element.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rows {
    pub input: u64,
    /// Aligned to a packet.
    pub output: u64,
    /// The input's.
    pub dtype: DType,
    pub count: usize,
    pub len: usize,
}

impl Rows {
    pub fn total(&self) -> usize {
        self.count * self.len
    }
}

impl fmt::Display for Rows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} × {} {}", self.count, self.len, self.dtype)
    }
}
