//! Rows longer than a tile. A block takes a tile of a row, and each byte of the key takes three steps: count every
//! tile's digits, sum the counts along each row's table, and move the elements to the places that those sums give.
//!
//! A tile's elements with one digit end in the middle of a cache line, which the next tile fills. Blocks that take
//! several tiles each would need a smaller table, but L2 would write those lines out half full.

use super::rank::{self, Pass};
use super::{DIGITS, for_each, own_indices, stage, wait_until_staged};
use crate::device::grid;
use crate::device::memory::{Global, Shared};
use crate::kernels::{Kernel, THREADS};
use crate::math::order::{Bits, Order};
use crate::thread;

// Shared memory holds the counters, an offset per digit, the new order, the elements and their indices.
const OFFSETS: u32 = rank::BYTES;
const ORDER: u32 = OFFSETS + DIGITS * 8;

/// For a tile of `len` elements of `size` bytes.
pub const fn shared_bytes(len: u32, size: usize, indices: bool) -> u32 {
    ORDER + len * (2 + size as u32 + if indices { 4 } else { 0 })
}

/// The pass for one byte.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Step {
    /// The sort's own. Its output is the elements or, with `wants_indices`, their i64 indices.
    pub input: u64,
    pub output: u64,
    /// Passes go back and forth between two buffers for the elements and two for the u32 indices. The output is one of them.
    /// These are the others: for the elements after a pass that an even or an odd number follow, and for the indices after an odd.
    pub even_elements: u64,
    pub odd_elements: u64,
    pub odd_indices: u64,
    pub wants_indices: bool,
    /// For elements of 8 bytes, the address of the [set of bytes](super::shortcut) to sort. With zero, all are sorted.
    pub choice: u64,
    /// An i64 by row, then digit, then tile.
    pub table: u64,
    pub row_len: u64,
    pub order: Order,
    /// The elements that a block moves at once: a multiple of its threads, and at most 2¹⁶.
    pub tile_len: u32,
    /// Per row.
    pub tiles: u32,
    pub all_tiles: u32,
    pub byte: u32,
}

/// Where a pass reads and writes.
struct Route {
    input: u64,
    /// Zero if the elements are not needed again.
    output: u64,
    /// Of u32 indices, or zero if each element's is its place.
    indices_in: u64,
    /// Zero if no indices are wanted. They are i64 after the last pass, and u32 before.
    indices_out: u64,
    is_last: bool,
}

impl Step {
    /// Where the elements and the indices are when this many launches have yet to move them.
    #[inline(always)]
    fn buffers(&self, moves_left: u32) -> (u64, u64) {
        match (self.wants_indices, moves_left % 2 == 1) {
            (false, false) => (self.output, 0),
            (false, true) => (self.odd_elements, 0),
            (true, false) => (if moves_left == 0 { 0 } else { self.even_elements }, self.output),
            (true, true) => (self.odd_elements, self.odd_indices),
        }
    }

    /// It is `None` if the byte is not to be sorted.
    ///
    /// # Safety
    /// Earlier kernels must have finished.
    #[inline(always)]
    unsafe fn route<K>(&self) -> Option<Route> {
        let all_bytes = (1 << size_of::<K>()) - 1;
        let has_choice = size_of::<K>() == 8 && self.choice != 0;
        let bytes = if has_choice { Global::<u32>::at(self.choice).read() } else { all_bytes };
        let moves_left = (bytes >> (self.byte + 1)).count_ones();
        let is_first = bytes.trailing_zeros() == self.byte;
        let (input, indices_in) = if is_first { (self.input, 0) } else { self.buffers(moves_left + 1) };
        let (output, indices_out) = self.buffers(moves_left);
        let route = Route { input, output, indices_in, indices_out, is_last: moves_left == 0 };
        (size_of::<K>() < 8 || bytes >> self.byte & 1 != 0).then_some(route)
    }

    /// The block's tile after this one. Only the passes for 8 bytes may have fewer blocks than tiles, since they may not be needed.
    #[inline(always)]
    fn next_tile<K>(&self, tile: u32) -> Option<u32> {
        Some(tile + thread::grid_dim_x()).filter(|&next| size_of::<K>() == 8 && next < self.all_tiles)
    }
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
    fn new(p: &Step, number: u32) -> Self {
        let full = u64::from(p.tile_len);
        let row = u64::from(number / p.tiles);
        let tile = u64::from(number % p.tiles);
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
    let counters = Shared::<u32>::start();
    let own = counters.offset(thread::thread_idx_x());
    grid::wait_for_earlier_kernels();
    let Some(route) = p.route::<K>() else { return };
    let mut number = thread::block_idx_x();
    loop {
        let tile = Tile::new(p, number);
        own.write(0);
        thread::sync_threads();
        for_each::<K, 8>(Global::at(route.input).offset(tile.first()), tile.len, |_, element| {
            counters.offset(element.key(p.order).digit(p.byte)).increment();
        });
        thread::sync_threads();
        tile.entry.write(own.read().into());
        let Some(next) = p.next_tile::<K>(number) else { return };
        number = next;
    }
}

#[inline(always)]
unsafe fn scatter<K: Bits>(p: &Step) {
    grid::wait_for_earlier_kernels();
    let Some(route) = p.route::<K>() else { return };
    let mut number = thread::block_idx_x();
    loop {
        scatter_tile::<K>(p, &route, Tile::new(p, number));
        let Some(next) = p.next_tile::<K>(number) else { return };
        number = next;
        thread::sync_threads();
    }
}

#[inline(always)]
unsafe fn scatter_tile<K: Bits>(p: &Step, route: &Route, tile: Tile) {
    let shared = Shared::<u8>::start();
    let (offsets, order) = (shared.offset(OFFSETS).cast::<i64>(), shared.offset(ORDER).cast::<u16>());
    let elements = order.offset(p.tile_len).cast::<K>();
    let indices = elements.offset(p.tile_len).cast::<u32>();
    let digit = |element: K| element.key(p.order).digit(p.byte);
    stage(elements, Global::at(route.input).offset(tile.first()), tile.len);
    if route.indices_in != 0 {
        stage(indices, Global::at(route.indices_in).offset(tile.first()), tile.len);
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
        Global::at(route.output).offset(to).write_if(route.output != 0, element);
        if route.indices_out != 0 {
            let index = if route.indices_in != 0 { indices.offset(source).read() } else { tile.start as u32 + source };
            if route.is_last {
                Global::<u64>::at(route.indices_out).offset(to).write(index.into());
            } else {
                Global::<u32>::at(route.indices_out).offset(to).write(index);
            }
        }
    }
}

/// The kernels that count and that move elements of `size` bytes.
pub fn kernels(size: usize) -> [Kernel<Step>; 2] {
    /// On Hopper, registers must not allow fewer blocks than threads and shared memory do.
    #[cfg(target_arch = "nvptx64")]
    const fn resident(on_hopper: u32) -> u32 {
        if cfg!(target_feature = "sm_90a") { on_hopper } else { 4 }
    }
    macro_rules! pair {
        ($K:ty: $count:ident, $scatter:ident) => {
            [
                entry!($count(Step) = count::<$K>, THREADS, resident(8)),
                entry!($scatter(Step) = scatter::<$K>, THREADS, resident(if size_of::<$K>() == 8 { 5 } else { 6 })),
            ]
        };
    }
    match size {
        1 => pair!(u8: sort_count_8, sort_scatter_8),
        2 => pair!(u16: sort_count_16, sort_scatter_16),
        4 => pair!(u32: sort_count_32, sort_scatter_32),
        _ => pair!(u64: sort_count_64, sort_scatter_64),
    }
}
