//! Stores [`Patches`]. It pads images, and puts filters in the order of their taps.

use super::{Items, kernels};
use crate::device::memory::Global;
use crate::kernels::matmul::Patches;
use crate::math::{Divisor, Element};

/// An item is a packet of the result, which is dense: by group, then by pixel.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Unfold {
    pub from: Patches,
    pub to: u64,
    pub packets: u64,
    pub packets_per_row: Divisor,
    pub pixels: Divisor,
}

impl Items for Unfold {
    #[inline(always)]
    fn count(&self) -> u64 {
        self.packets
    }

    #[inline(always)]
    unsafe fn work<T: Element>(&self, index: u64) {
        let (row, in_row) = self.packets_per_row.divide(index);
        let (group, pixel) = self.pixels.divide(row);
        let (pixel, mut packet) = (self.from.pixel(group as u32, pixel as u32), T::Packet::default());
        let first = in_row as u32 * packet.as_ref().len() as u32;
        unrolled!(16 / size_of::<T>(), |i| packet.as_mut()[i] =
            self.from.read(pixel, self.from.tap(first + i as u32), true));
        Global::at(self.to).offset(index as i64).write(packet);
    }

    kernels!(Unfold: unfold_f16, unfold_bf16, unfold_f32, unfold_f64);
}
