//! The launch that computes an expression into memory.

use ironwarp_gpu::kernels::elementwise::{Extent, LOOP, TILES, Tiles};
use ironwarp_gpu::kernels::{PACKET, THREADS};
use ironwarp_gpu::math::Divisor;

use super::{Graph, Loops, Term};
use crate::Result;
use crate::plan::layout::{Shape, View};
use crate::plan::{Grid, Launcher};

/// Rows shorter than this need no tiles: a warp spans several of them anyway.
const MIN_ROW: usize = 16;

/// `len` elements in packets of `lanes`, a power of two, and a grid with a thread for each packet or leftover element.
#[inline]
pub(super) fn extent(len: usize, lanes: usize) -> (Extent, Grid) {
    let (packets, tail) = ((len >> lanes.ilog2()) as u64, (len & (lanes - 1)) as u32);
    (
        Extent { packets, lanes: lanes as u32, tail },
        Grid::unshared((packets + u64::from(tail)).div_ceil(THREADS.into())),
    )
}

impl<'a> Loops<'a> {
    /// The loops that follow `output` through memory. If an input lies along another axis than the output does, that
    /// axis is the second innermost.
    pub fn filling_memory(graph: &'a Graph, output: &'a View) -> Self {
        let (shape, mut order) = (&output.shape, output.memory_order());
        if shape.len() > 2 {
            order = order.into_iter().filter(|&axis| shape[axis] != 1).collect::<Shape>();
            let along = |axis| graph.inputs.iter().any(|view| view.broadcast_stride(axis, shape.len()).abs() == 1);
            let crosses = |view: &&View| order.last().is_some_and(|&i| view.broadcast_stride(i, shape.len()).abs() > 1);
            if graph.inputs.iter().any(crosses)
                && shape[order[order.len() - 1]] >= MIN_ROW
                && let Some(at) = order[..order.len() - 1].iter().position(|&i| along(i))
            {
                let end = order.len() - 1;
                order[at..end].rotate_left(1);
            }
        }
        Self::new(graph, shape, &order, Some(output))
    }

    /// The source, if this only copies one block of memory.
    pub fn as_copy(&self) -> Option<u64> {
        let copies = matches!(self.terms[..], [Term::Input(..)]) && self.nest.is_dense(0) && self.nest.is_dense(1);
        copies.then(|| self.inputs[0].address)
    }

    /// The 32 bits to repeat and how often, if this only fills one block of memory with them.
    pub fn as_fill(&self) -> Option<(u32, usize)> {
        let ([Term::Scalar(_, dtype)], [bits], Some(output)) = (&self.terms[..], self.scalars, self.output) else {
            return None;
        };
        let (element, bytes) = (&bits.to_le_bytes()[..dtype.size()], self.len() * dtype.size());
        let word = |first: usize| u32::from_le_bytes([0, 1, 2, 3].map(|i| element[(first + i) % element.len()]));
        let whole = output.address.is_multiple_of(4) && bytes.is_multiple_of(4);
        (whole && self.nest.is_dense(0) && word(0) == word(4)).then(|| (word(0), bytes / 4))
    }

    /// The size of the elements of an input that lies along the second innermost loop, if there is one.
    pub fn crossing_size(&self) -> Option<usize> {
        let (nest, inner) = (&self.nest, self.nest.innermost());
        let outer = inner.checked_sub(1).filter(|_| nest.lens[inner] >= MIN_ROW)?;
        let crosses = |&i: &usize| nest.stride(i, outer).abs() == 1 && nest.stride(i, inner).abs() > 1;
        (0..self.inputs.len()).filter(crosses).map(|i| self.inputs[i].dtype.size()).max()
    }

    pub fn launch(&self, launcher: &impl Launcher) -> Result<()> {
        let lanes = PACKET as usize / self.operands().map(|view| view.dtype.size()).max().unwrap_or(1);
        let len = self.len();
        let (extent, grid) = extent(len, lanes);
        let Some(size) = self.crossing_size() else {
            return launcher.spliced(LOOP, grid, extent, &self.filling(LOOP.name, lanes));
        };
        let columns = self.nest.lens[self.nest.innermost()];
        let (rows, packets) = (len / columns, columns.div_ceil(lanes));
        let bits = |count: usize| count.next_power_of_two().ilog2();
        // A warp reads whole sectors of 32 bytes. A block has 64 rows, and a tile 128 rows of 32 packets, if there are so many.
        let warp_bits = bits(32 / size).min(4);
        let block_bits = bits(rows).min(6).max(THREADS.ilog2().saturating_sub(bits(packets)));
        let tile_bits = bits(rows).min(7).max(block_bits);
        let wide_bits = bits(packets).min(5).max(THREADS.ilog2() - block_bits);
        let (across, group_bits) = (packets.div_ceil(1 << wide_bits), tile_bits + wide_bits - THREADS.ilog2());
        let tiles = Tiles {
            extent,
            rows: rows as u64,
            columns: columns as u64,
            across: Divisor::new(across as u64),
            lane_bits: lanes.ilog2(),
            warp_bits: warp_bits.max(block_bits.saturating_sub(3)).min(block_bits),
            block_bits,
            tile_bits,
            group_bits,
        };
        let blocks = (rows.div_ceil(1 << tile_bits) * across) << group_bits;
        launcher.spliced(TILES, Grid::unshared(blocks as u64), tiles, &self.filling(TILES.name, lanes))
    }
}
