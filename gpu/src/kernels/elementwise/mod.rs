//! The elementwise kernels: loops with two holes, and the pieces that the host fills them with.

/// Compiles `$body`, a function of the [`Wires`], as a piece, and evaluates to its [`Piece`].
macro_rules! piece {
    ($($name:expr),+ => $body:expr) => {{
        #[cfg(target_arch = "nvptx64")]
        #[unsafe(export_name = concat!("piece", $("_", $name),+))]
        unsafe extern "ptx-kernel" fn compiled() {
            $body(&mut Wires::default())
        }
        unsafe fn run(inputs: &[u64], outputs: &mut [u64]) {
            $body(&mut Wires { inputs, outputs, taken: 0, given: 0 })
        }
        Piece { name: concat!("piece", $("_", $name),+), run }
    }};
}

mod access;
mod formulas;

use core::mem::transmute_copy;

pub use access::{ADVANCE, DIVIDE, access};
pub use formulas::{Formula, Op, Visitor, with_formula};

use super::{Kernel, THREADS, block};
use crate::device::grid;
use crate::device::splice::{Wires, hole};
use crate::math::{Divisor, Scalar};
use crate::thread;

/// The loop's extent: whole packets of `lanes` elements, then fewer than `lanes` single ones.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Extent {
    pub packets: u64,
    pub lanes: u32,
    pub tail: u32,
}

/// A thread takes one packet. With no loop, blocks retire in address order and the memory system sees one stream.
#[inline(always)]
unsafe fn run(extent: &Extent) {
    let index = block::global_index();
    grid::wait_for_earlier_kernels();
    if index < extent.packets {
        hole::<0>(index * u64::from(extent.lanes));
    } else if index - extent.packets < extent.tail.into() {
        hole::<1>(extent.packets * u64::from(extent.lanes) + index - extent.packets);
    }
}

/// Hole 0 is given the first element of a packet, and hole 1 a single element.
pub const LOOP: Kernel<Extent> = entry!(elementwise(Extent) = run, THREADS, 1);

/// The elements as rows of a matrix, for an input that lies column by column. A row has the packets that start in it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Tiles {
    pub extent: Extent,
    pub rows: u64,
    pub columns: u64,
    /// The tiles side by side.
    pub across: Divisor,
    pub lane_bits: u32,
    /// A warp spans two to the power of this many rows, a block of `block_bits`, and a tile of `tile_bits`. The rest of
    /// their threads span packets.
    pub warp_bits: u32,
    pub block_bits: u32,
    pub tile_bits: u32,
    /// Two to the power of this many consecutive blocks make a tile.
    pub group_bits: u32,
}

/// A thread takes one packet here too, but a warp takes a patch of them, so that both sides use whole sectors. The
/// caches put the sectors together.
#[inline(always)]
unsafe fn run_tiles(p: &Tiles) {
    let (tile_row, tile_column) = p.across.divide((thread::block_idx_x() >> p.group_bits).into());
    let (thread, block) = (thread::thread_idx_x(), thread::block_idx_x() & ((1 << p.group_bits) - 1));
    let split = |number: u32, bits: u32| (number & ((1 << bits) - 1), number >> bits);
    let (lane_column, lane_row) = split(thread % 32, 5 - p.warp_bits);
    let (warp_row, warp_column) = split(thread / 32, p.block_bits - p.warp_bits);
    let (block_row, block_column) = split(block, p.tile_bits - p.block_bits);
    let wide_bits = THREADS.ilog2() - p.block_bits;
    let row = (tile_row << p.tile_bits) + u64::from(block_row << p.block_bits | warp_row << p.warp_bits | lane_row);
    let column = (tile_column << (THREADS.ilog2() + p.group_bits - p.tile_bits))
        + u64::from(block_column << wide_bits | warp_column << (5 - p.warp_bits) | lane_column);
    let packet = ((row * p.columns + u64::from(p.extent.lanes - 1)) >> p.lane_bits) + column;
    let mut index = packet << p.lane_bits;
    grid::wait_for_earlier_kernels();
    if row < p.rows && index < (row + 1) * p.columns {
        if packet < p.extent.packets {
            hole::<0>(index);
        } else {
            while index < p.rows * p.columns {
                hole::<1>(index);
                index += 1;
            }
        }
    }
}

/// It has the holes of [`LOOP`].
pub const TILES: Kernel<Tiles> = entry!(elementwise_tiles(Tiles) = run_tiles, THREADS, 1);

/// A few instructions from 64-bit inputs to 64-bit outputs. An element travels as its bits.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub name: &'static str,
    /// What the emulator runs.
    pub run: unsafe fn(inputs: &[u64], outputs: &mut [u64]),
}

#[inline(always)]
fn take<T: Scalar>(wires: &mut Wires) -> T {
    // SAFETY: every bit pattern is an element, and none is wider than a wire.
    unsafe { transmute_copy(&wires.take()) }
}

#[inline(always)]
fn give<T: Scalar>(wires: &mut Wires, value: T) {
    let mut bits = 0u64;
    // SAFETY: no element is wider than a wire.
    unsafe { (&raw mut bits).cast::<T>().write(value) };
    wires.give(bits);
}
