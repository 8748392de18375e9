//! The one elementwise kernel: a loop with two holes, and the pieces that the host fills them with.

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
use crate::math::Scalar;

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
