//! Rows that fit a tile. A block sorts as many as fit at once, and reads and writes global memory only at the ends.

use super::rank::{self, Pass};
use super::{TILE, own_indices, stage, wait_until_staged};
use crate::device::grid;
use crate::device::memory::{Global, Shared};
use crate::kernels::{Kernel, THREADS};
use crate::math::order::{Bits, Order};
use crate::thread;

/// Up to this length, comparing an element with its whole row takes fewer instructions than a pass per byte does.
/// Above it, a tile has fewer rows than there are digits.
const fn compared_len(size: usize) -> u32 {
    match size {
        1 => 24,
        2 => 40,
        _ => 64,
    }
}

/// Where the elements lie in shared memory, after the two orders.
const ELEMENTS: u32 = rank::BYTES + 2 * TILE * 2;

pub const fn shared_bytes(size: usize) -> u32 {
    ELEMENTS + TILE * size as u32
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Rows {
    pub input: u64,
    pub output: u64,
    /// The elements of all rows.
    pub total: u64,
    pub order: Order,
    pub row_len: u32,
    /// Whole rows, and at most a [`TILE`].
    pub tile_len: u32,
    /// Whether the output is i64 indices, and not the elements.
    pub indices: bool,
}

/// The place of each element is the number of elements in its row that belong before it.
#[inline(always)]
unsafe fn compare<K: Bits>(keys: Shared<K>, len: u32, row_len: u32, row: impl Fn(u32) -> u32, order: Shared<u16>) {
    for own in own_indices(len) {
        let (key, start) = (keys.offset(own).read(), row(own) * row_len);
        let mut place = start;
        for other in start..start + row_len {
            let rival = keys.offset(other).read();
            place += u32::from(match size_of::<K>() {
                8 => (rival < key) | (rival == key) & (other < own),
                _ => rival.into() << 32 | u64::from(other) < key.into() << 32 | u64::from(own),
            });
        }
        order.offset(place).write(own as u16);
    }
}

#[inline(always)]
unsafe fn sort<K: Bits>(p: &Rows) {
    let first = u64::from(thread::block_idx_x()) * u64::from(p.tile_len);
    let (input, len) = (Global::<K>::at(p.input).offset(first as i64), (p.total - first).min(p.tile_len.into()) as u32);
    let keys = Shared::<u8>::start().offset(ELEMENTS).cast::<K>();
    let mut order = Shared::<u8>::start().offset(rank::BYTES).cast::<u16>();
    let mut spare = order.offset(TILE);
    // Exact, since neither a place nor a length has more than 12 bits.
    let reciprocal = (1u32 << 24).div_ceil(p.row_len);
    let row = |place: u32| ((u64::from(place) * u64::from(reciprocal)) >> 24) as u32;
    grid::wait_for_earlier_kernels();
    stage(keys, input, len);
    wait_until_staged();
    for place in own_indices(len) {
        keys.offset(place).write(keys.offset(place).read().key(p.order));
        order.offset(place).write(place as u16);
    }
    thread::sync_threads();

    let bytes = size_of::<K>() as u32;
    if p.row_len <= compared_len(size_of::<K>()) {
        compare(keys, len, p.row_len, row, order);
        thread::sync_threads();
    } else {
        // The tile is sorted as one row, and a last pass takes its rows apart again.
        for byte in 0..bytes + u32::from(len > p.row_len) {
            let pass = Pass::new(len, |place| {
                let source = order.offset(place).read().into();
                let digit = keys.offset(source).cast::<u8>().offset(byte % bytes).read();
                (source, if byte < bytes { digit.into() } else { row(source) })
            });
            pass.count();
            pass.arrange(spare);
            (order, spare) = (spare, order);
        }
    }

    if p.indices {
        for place in own_indices(len) {
            let index = u32::from(order.offset(place).read()) - row(place) * p.row_len;
            Global::<u64>::at(p.output).offset(first as i64 + i64::from(place)).write(index.into());
        }
    } else {
        stage(keys, input, len);
        wait_until_staged();
        for place in own_indices(len) {
            let element = keys.offset(order.offset(place).read().into()).read();
            Global::<K>::at(p.output).offset(first as i64 + i64::from(place)).write(element);
        }
    }
}

/// The kernel for elements of `size` bytes, of a block per tile.
pub fn kernel(size: usize) -> Kernel<Rows> {
    match size {
        1 => entry!(sort_short_8(Rows) = sort::<u8>, THREADS, 4),
        2 => entry!(sort_short_16(Rows) = sort::<u16>, THREADS, 4),
        4 => entry!(sort_short_32(Rows) = sort::<u32>, THREADS, 4),
        _ => entry!(sort_short_64(Rows) = sort::<u64>, THREADS, 4),
    }
}
