//! The launches of a cumulative sum.

use std::fmt;

use ironwarp_gpu::kernels::scan::{self, Scan};
use ironwarp_gpu::kernels::{PACKET, THREADS};
use ironwarp_gpu::math::{DType, Divisor};

use super::rows::Rows;
use super::{Grid, Launcher};
use crate::Result;

/// The dtype of a sum, a product or a running sum of elements of `dtype`.
pub(crate) fn result_dtype(dtype: DType) -> DType {
    match dtype {
        DType::F16 | DType::BF16 | DType::F32 | DType::F64 | DType::Complex64 | DType::Complex128 => dtype,
        DType::U16 | DType::U64 => DType::U64,
        // NumPy has u64 for u8 and u32. Programs rely on the i64 that they got before there was a u64.
        DType::Bool | DType::U8 | DType::U32 | DType::I8 | DType::I16 | DType::I32 | DType::I64 => DType::I64,
        other => unreachable!("{other} has no sum"),
    }
}

/// The running sums of rows. The output may be the input, if their dtypes agree.
pub(crate) struct Plan(Scan);

impl Plan {
    pub fn new(rows: Rows) -> Self {
        let tile_len = scan::TILE_BYTES as usize / result_dtype(rows.dtype).size();
        let tiles = rows.total().div_ceil(tile_len) as u32;
        let levels = if tiles == 1 || tile_len.is_multiple_of(rows.len) { 0 } else { scan::levels(tiles) };
        let Rows { input, output, dtype, .. } = rows;
        let row_len = Divisor::new(rows.len as u64);
        let total = rows.total() as u64;
        Self(Scan { input, output, total, row_len, mailboxes: 0, tiles, levels, dtype, gate: 0, gate_bits: 0 })
    }

    /// The same, but the device skips it if the u32 at `gate` has none of the `gate_bits`. A gate of zero is always open.
    pub fn gated(&self, gate: u64, gate_bits: u32) -> Self {
        Self(Scan { gate, gate_bits, ..self.0 })
    }

    fn mailboxes(&self) -> u32 {
        if self.0.levels == 0 { 0 } else { scan::mailboxes(self.0.tiles) }
    }

    pub fn workspace(&self) -> usize {
        self.mailboxes() as usize * PACKET as usize
    }

    pub fn launch(&self, launcher: &impl Launcher, workspace: u64) -> Result<()> {
        let scan = Scan { mailboxes: workspace, ..self.0 };
        if scan.levels > 0 {
            launcher.launch(scan::CLEAR, Grid::of(self.mailboxes().div_ceil(THREADS).into()), scan, &[])?;
        }
        let grid = Grid { shared_bytes: scan::SHARED_BYTES, ..Grid::of(scan.tiles.into()) };
        launcher.launch(scan::kernel(scan.dtype), grid, scan, &[])
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} tiles, {} levels of carries", self.0.tiles, self.0.levels)
    }
}
