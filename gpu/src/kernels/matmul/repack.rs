//! Copies an operand that the tensor-core kernels cannot read into rows that are contiguous and aligned.

use super::{Gate, Matrix};
use crate::device::grid;
use crate::device::memory::Global;
use crate::kernels::block;
use crate::math::{Divisor, Element};

/// A thread writes one packet. Rows are padded with zeros.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Repack {
    pub from: Matrix,
    pub to: u64,
    pub packets: u64,
    pub packets_per_row: Divisor,
    pub rows: Divisor,
    pub cols: u32,
    pub gate: Gate,
}

#[inline(always)]
unsafe fn repack<T: Element>(p: &Repack) {
    let (index, mut packet) = (block::global_index(), T::Packet::default());
    let (rest, in_row) = p.packets_per_row.divide(index);
    let (batch, row) = p.rows.divide(rest);
    let col = in_row as u32 * packet.as_ref().len() as u32;
    let first = p.from.at::<T>(batch as u32, row as u32, col);
    grid::wait_for_earlier_kernels();
    if !p.gate.is_open() {
        return;
    }
    if index < p.packets {
        for (i, value) in packet.as_mut().iter_mut().enumerate() {
            *value = first.offset(i as i64 * p.from.col_stride).read_or_zero(col + (i as u32) < p.cols);
        }
        Global::at(p.to).offset(index as i64).write(packet);
    }
}

entry_per_dtype! {
    kernel(Repack) = repack: repack_f16, repack_bf16, repack_f32, repack_f64
}
