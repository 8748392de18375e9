//! Rows longer than a tile. A block takes a tile of a row, and each byte of the key takes three steps: count every
//! tile's digits, sum the counts along each row's table, and move the elements to the places that those sums give.
//!
//! A tile's elements with one digit end in the middle of a cache line, which the next tile fills. Blocks that take
//! several tiles each would need a smaller table, but L2 would write those lines out half full.

use super::rank::{self, Pass};
use super::{DIGITS, TILE, for_each, own_indices, stage, wait_until_staged};
use crate::device::grid;
use crate::device::memory::{Global, Shared};
use crate::kernels::{Kernel, THREADS};
use crate::math::order::{Bits, Order};
use crate::thread;

// Shared memory holds the counters, an offset per digit, the new order, the elements and their indices.
const OFFSETS: u32 = rank::BYTES;
const ORDER: u32 = OFFSETS + DIGITS * 8;
const ELEMENTS: u32 = ORDER + TILE * 2;

/// The elements that a block moves at once. With their indices, they must fit Turing's 64 KiB.
pub const fn tile_len(size: usize) -> u32 {
    if size == 8 { TILE / 4 * 3 } else { TILE }
}

pub const fn shared_bytes(size: usize, indices: bool) -> u32 {
    ELEMENTS + tile_len(size) * (size as u32 + if indices { 4 } else { 0 })
}

/// The pass for one byte.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Step {
    pub input: u64,
    /// Zero if the elements are not needed again.
    pub output: u64,
    /// Of u32 indices, or zero if each element's is its place.
    pub indices_in: u64,
    /// Zero if no indices are wanted. They are i64 for the last byte, and u32 before.
    pub indices_out: u64,
    /// An i64 by row, then digit, then tile.
    pub table: u64,
    pub row_len: u64,
    pub order: Order,
    /// Per row.
    pub tiles: u32,
    pub byte: u32,
}

/// A block's part of a row.
struct Tile {
    /// The index of the row's first element.
    row: i64,
    /// The tile's place in the row.
    start: u64,
    len: u32,
    /// Its entry in the table, for the digit that is this thread's index.
    entry: Global<u64>,
}

impl Tile {
    #[inline(always)]
    fn new<K>(p: &Step) -> Self {
        let full = u64::from(tile_len(size_of::<K>()));
        let (row, tile) = (u64::from(thread::block_idx_x() / p.tiles), u64::from(thread::block_idx_x() % p.tiles));
        let start = tile * full;
        let entry = (row * u64::from(DIGITS) + u64::from(thread::thread_idx_x())) * u64::from(p.tiles) + tile;
        Self {
            row: (row * p.row_len) as i64,
            start,
            len: (p.row_len - start).min(full) as u32,
            entry: Global::at(p.table).offset(entry as i64),
        }
    }

    /// The index of its first element.
    #[inline(always)]
    fn first(&self) -> i64 {
        self.row + self.start as i64
    }
}

#[inline(always)]
unsafe fn count<K: Bits>(p: &Step) {
    let (tile, counters) = (Tile::new::<K>(p), Shared::<u32>::start());
    let own = counters.offset(thread::thread_idx_x());
    own.write(0);
    grid::wait_for_earlier_kernels();
    thread::sync_threads();
    for_each::<K, 8>(Global::at(p.input).offset(tile.first()), tile.len, |_, element| {
        counters.offset(element.key(p.order).digit(p.byte)).increment();
    });
    thread::sync_threads();
    tile.entry.write(own.read().into());
}

#[inline(always)]
unsafe fn scatter<K: Bits>(p: &Step) {
    let (tile, shared, tile_len) = (Tile::new::<K>(p), Shared::<u8>::start(), tile_len(size_of::<K>()));
    let (offsets, order) = (shared.offset(OFFSETS).cast::<i64>(), shared.offset(ORDER).cast::<u16>());
    let elements = shared.offset(ELEMENTS).cast::<K>();
    let indices = elements.offset(tile_len).cast::<u32>();
    let digit = |element: K| element.key(p.order).digit(p.byte);
    grid::wait_for_earlier_kernels();
    stage(elements, Global::at(p.input).offset(tile.first()), tile.len);
    if p.indices_in != 0 {
        stage(indices, Global::at(p.indices_in).offset(tile.first()), tile.len);
    }
    // Where the tile's first element with this thread's digit goes.
    let is_first = thread::thread_idx_x() == 0 && tile.start == 0;
    let target = tile.row + tile.entry.offset(-1).read_or_zero(!is_first) as i64;
    wait_until_staged();

    let pass = Pass::new(tile.len, |place| (place, digit(elements.offset(place).read())));
    offsets.offset(thread::thread_idx_x()).write(target - i64::from(pass.count()));
    pass.arrange(order);

    // In the new order, neighbouring threads mostly write to neighbouring addresses.
    for place in own_indices(tile.len) {
        let source = u32::from(order.offset(place).read());
        let element = elements.offset(source).read();
        let to = offsets.offset(digit(element)).read() + i64::from(place);
        Global::at(p.output).offset(to).write_if(p.output != 0, element);
        if p.indices_out != 0 {
            let index = if p.indices_in != 0 { indices.offset(source).read() } else { tile.start as u32 + source };
            match p.byte + 1 == size_of::<K>() as u32 {
                true => Global::<u64>::at(p.indices_out).offset(to).write(index.into()),
                false => Global::<u32>::at(p.indices_out).offset(to).write(index),
            }
        }
    }
}

/// The kernels that count and that move elements of `size` bytes, each of a block per tile.
pub fn kernels(size: usize) -> [Kernel<Step>; 2] {
    macro_rules! pair {
        ($K:ty: $count:ident, $scatter:ident) => {
            [entry!($count(Step) = count::<$K>, THREADS, 4), entry!($scatter(Step) = scatter::<$K>, THREADS, 4)]
        };
    }
    match size {
        1 => pair!(u8: sort_count_8, sort_scatter_8),
        2 => pair!(u16: sort_count_16, sort_scatter_16),
        4 => pair!(u32: sort_count_32, sort_scatter_32),
        _ => pair!(u64: sort_count_64, sort_scatter_64),
    }
}
