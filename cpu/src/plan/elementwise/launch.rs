//! The launch that computes an expression into memory.

use ironwarp_gpu::kernels::elementwise::{Extent, LOOP, Op, TILES, Tiles};
use ironwarp_gpu::kernels::{PACKET, THREADS};
use ironwarp_gpu::math::{DType, Divisor};

use super::{Dataflow, Loops, Term};
use crate::Result;
use crate::plan::layout::View;
use crate::plan::{Grid, Launcher};

/// Rows shorter than this need no tiles: a warp spans several of them anyway.
const MIN_ROW: usize = 16;
/// The unit in which the GPU reads memory, in bytes.
const SECTOR: usize = 32;

/// `len` elements in packets of `lanes`, a power of two, and a grid with a thread for each packet or leftover element.
#[inline]
pub(super) fn extent(len: usize, lanes: usize) -> (Extent, Grid) {
    let packets = (len >> lanes.ilog2()) as u64;
    let tail = (len & (lanes - 1)) as u32;
    let threads = packets + u64::from(tail);
    (Extent { packets, lanes: lanes as u32, tail }, Grid::unshared(threads.div_ceil(THREADS.into())))
}

/// The bits that it takes to number `count` things.
fn bits(count: usize) -> u32 {
    count.next_power_of_two().ilog2()
}

impl Dataflow<'_> {
    /// The elements that a thread takes, if its widest operand has `widest` bytes. That is one packet, as a rule.
    ///
    /// A thread has no load in flight while it computes. An elementary function of f64 takes so long that the memory would
    /// fall idle, so there a thread loads two packets first. With more such functions, the arithmetic is the limit anyway.
    #[inline]
    pub(super) fn lanes(&self, widest: usize) -> usize {
        let is_slow = |term: &&Term| matches!(term, Term::Apply(op, DType::F64, _) if is_elementary(*op));
        let has_two_packets = widest == size_of::<f64>() && matches!(self.terms.iter().filter(is_slow).count(), 1 | 2);
        PACKET as usize >> widest.ilog2() << usize::from(has_two_packets)
    }
}

/// Whether it is a function of floats alone that takes more than a few instructions.
#[inline]
pub(crate) fn is_elementary(op: Op) -> bool {
    use Op::{Ceil, Complex, Copysign, Div, Floor, Nextafter, Rint, Trunc};
    !op.takes(DType::I64) && !matches!(op, Div | Floor | Ceil | Trunc | Rint | Copysign | Nextafter | Complex)
}

impl<'a> Loops<'a> {
    /// The loops that follow `output` through memory. If an input lies along another axis than the output does, that
    /// axis is the second innermost. A scatter keeps the order, which decides the last of equal indices on the CPU.
    pub fn following(dataflow: Dataflow<'a>, output: &View) -> Self {
        let shape = &output.shape;
        let mut order = output.memory_order();
        order.retain(|&mut axis| shape[axis] != 1);
        if let [outer @ .., innermost] = &mut order[..]
            && outer.len() > 1
            && !dataflow.scatters()
            && shape[*innermost] >= MIN_ROW
        {
            let strides =
                |axis| dataflow.operands.iter().map(move |view| view.broadcast_stride(axis, shape.len()).abs());
            if strides(*innermost).any(|stride| stride > 1)
                && let Some(at) = outer.iter().position(|&axis| strides(axis).any(|stride| stride == 1))
            {
                outer[at..].rotate_left(1);
            }
        }
        Self::new(dataflow, shape, &order)
    }

    /// The source and the destination, if this only copies one block of memory.
    pub fn as_copy(&self) -> Option<[u64; 2]> {
        let [Term::Input(from, _), Term::Store(to, ..)] = self.dataflow.terms[..] else { return None };
        let operands = [from, to].map(usize::from);
        let is_dense = operands.iter().all(|&operand| self.nest.is_dense(operand));
        is_dense.then(|| operands.map(|operand| self.dataflow.operands[operand].address))
    }

    /// The destination, the 32 bits to repeat and how often, if this only fills one block of memory with them.
    pub fn as_fill(&self) -> Option<(u64, u32, usize)> {
        let [Term::Scalar(_, dtype), Term::Store(..)] = self.dataflow.terms[..] else { return None };
        let address = self.dataflow.operands[0].address;
        let bytes = self.len() * dtype.size();
        let element = &bytemuck::cast_slice::<u64, u8>(self.dataflow.scalars)[..dtype.size()];
        let word = [0, 1, 2, 3].map(|byte| element[byte % element.len()]);
        let repeats_the_word = element.iter().zip(word.iter().cycle()).all(|(own, repeated)| own == repeated);
        let is_whole_words = address.is_multiple_of(4) && bytes.is_multiple_of(4) && self.nest.is_dense(0);
        (repeats_the_word && is_whole_words).then_some((address, u32::from_le_bytes(word), bytes / 4))
    }

    /// The size of the elements of an operand that lies along the second innermost loop, if there is one.
    pub fn crossing_size(&self) -> Option<usize> {
        let nest = &self.nest;
        let inner = nest.innermost();
        let outer = inner.checked_sub(1).filter(|_| nest.lens[inner] >= MIN_ROW)?;
        let crosses =
            |&operand: &usize| nest.stride(operand, outer).abs() == 1 && nest.stride(operand, inner).abs() > 1;
        (0..self.dataflow.operands.len())
            .filter(crosses)
            .map(|operand| self.dataflow.operands[operand].dtype.size())
            .max()
    }

    /// The elements that a thread takes. They depend on the widest operand that changes from one element to the next.
    fn lanes(&self) -> usize {
        let size = |operand: usize| self.dataflow.operands[operand].dtype.size();
        let moves = |&operand: &usize| self.nest.stride(operand, self.nest.innermost()) != 0;
        let all = 0..self.dataflow.operands.len();
        let widest = all.clone().filter(moves).map(size).max().or_else(|| all.map(size).max());
        self.dataflow.lanes(widest.unwrap_or(1))
    }

    /// With only a `few` elements, each thread takes one. The launch is then too short to gain from packets or tiles, and one
    /// short kernel serves every length and alignment.
    pub fn launch(&self, few: usize, launcher: &impl Launcher) -> Result<()> {
        let is_small = self.len() <= few;
        let lanes = if is_small { 1 } else { self.lanes() };
        let (extent, grid) = extent(self.len(), lanes);
        match self.crossing_size().filter(|_| !is_small) {
            Some(size) => self.launch_tiles(launcher, extent, size),
            None => launcher.spliced(LOOP, grid, extent, &self.splice(LOOP.name, lanes)),
        }
    }

    /// `size` is that of the elements that lie across the rows.
    fn launch_tiles(&self, launcher: &impl Launcher, extent: Extent, size: usize) -> Result<()> {
        let lanes = extent.lanes as usize;
        let columns = self.nest.lens[self.nest.innermost()];
        let rows = self.len() / columns;
        let packets = columns.div_ceil(lanes);
        let thread_bits = THREADS.ilog2();

        // A warp reads whole sectors. A block has 64 rows, and a tile 128 rows of 32 packets, if there are so many.
        let block_bits = bits(rows).min(6).max(thread_bits.saturating_sub(bits(packets)));
        let warp_bits = bits(SECTOR / size).min(4).max(block_bits.saturating_sub(3)).min(block_bits);
        let tile_bits = bits(rows).min(7).max(block_bits);
        let tile_width_bits = bits(packets).min(5).max(thread_bits - block_bits);
        let group_bits = tile_bits + tile_width_bits - thread_bits;
        let across = packets.div_ceil(1 << tile_width_bits);

        let tiles = Tiles {
            extent,
            rows: rows as u64,
            columns: columns as u64,
            across: Divisor::new(across as u64),
            lane_bits: lanes.ilog2(),
            warp_bits,
            block_bits,
            tile_bits,
            group_bits,
        };
        let blocks = (rows.div_ceil(1 << tile_bits) * across) << group_bits;
        launcher.spliced(TILES, Grid::unshared(blocks as u64), tiles, &self.splice(TILES.name, lanes))
    }
}
