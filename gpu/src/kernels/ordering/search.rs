//! Binary searches of many values in one sorted table.
//!
//! A search finds the bits of its answer from the highest down, with one probe of the table for each. The first probes of all
//! searches fall on few elements, so a block keeps those in shared memory. The next ones may go to a coarse copy of the table,
//! which fits the L2 cache where the table does not. The last ones lie within a cache line or two of the table itself.

use crate::device::grid;
use crate::device::memory::{Global, Shared};
use crate::kernels::{Kernel, THREADS};
use crate::math::order::{Bits, Order};
use crate::thread;

/// The searches that a thread runs side by side, so that it has as many loads in flight.
const BATCH: usize = 4;
/// The values that a block takes in one turn.
pub const TILE: u32 = THREADS * BATCH as u32;
/// The most levels that shared memory holds.
pub const MAX_SHARED_LEVELS: u32 = 12;
/// The coarse table has the last of every 2 to the power of this many elements.
pub const COARSE_BITS: u32 = 4;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Search {
    /// Consecutive elements in ascending order. There is at least one.
    pub table: u64,
    pub table_len: u64,
    /// Zero if there is no coarse table.
    pub coarse: u64,
    /// Consecutive elements of the table's dtype.
    pub values: u64,
    pub count: u64,
    /// An i64 for each value: how many of the table's elements come before it.
    pub output: u64,
    pub order: Order,
    /// Whether the elements that equal a value come before it.
    pub is_right: bool,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Levels {
    pub search: Search,
    /// The bits of the table's last index.
    pub all: u32,
    /// The highest of them, whose probes lie in shared memory. The block needs a key for each of their combinations.
    pub shared: u32,
}

/// Copies the keys of the first probes to shared memory as a heap, where the children of node `n` are `2n` and `2n + 1`. In the
/// table's own order, all probes of one level would lie in one bank.
///
/// # Safety
/// The whole block must call it, and the table must be readable.
#[inline(always)]
unsafe fn build_heap<K: Bits>(p: &Levels) {
    let mut node = thread::thread_idx_x() + 1;
    while node < 1 << p.shared {
        let depth = 31 - node.leading_zeros();
        let within_level = u64::from(node - (1 << depth));
        let index = ((2 * within_level + 1) << (p.all - 1 - depth)) - 1;
        // Probes past the end see the last element.
        let element = Global::<K>::at(p.search.table).offset(index.min(p.search.table_len - 1) as i64).read();
        Shared::<K>::start().offset(node).write(element.key(p.search.order));
        node += THREADS;
    }
    thread::sync_threads();
}

/// For each of the `keys`, the number of the table's keys that are below it, if the last is not.
///
/// # Safety
/// The heap must have been built, and the tables must be readable.
#[inline(always)]
unsafe fn count_below<K: Bits>(p: &Levels, keys: [K; BATCH]) -> [u64; BATCH] {
    let mut nodes = [1u32; BATCH];
    for _ in 0..p.shared {
        unrolled!(BATCH, |i| {
            let is_below = Shared::<K>::start().offset(nodes[i]).read() < keys[i];
            nodes[i] = 2 * nodes[i] + u32::from(is_below);
        });
    }

    let mut level = p.all - p.shared;
    let mut counts = nodes.map(|node| u64::from(node - (1 << p.shared)) << level);
    while level > 0 {
        level -= 1;
        let is_coarse = p.search.coarse != 0 && level >= COARSE_BITS;
        let table = Global::<K>::at(if is_coarse { p.search.coarse } else { p.search.table });
        let shift = if is_coarse { COARSE_BITS } else { 0 };
        let ends = counts.map(|count| count + (1 << level));
        let is_inside = |end: u64| end < p.search.table_len;
        let probes = ends.map(|end| table.offset((end >> shift) as i64 - 1).read_or_zero(is_inside(end)));
        unrolled!(BATCH, |i| {
            let is_below = is_inside(ends[i]) & (probes[i].key(p.search.order) < keys[i]);
            counts[i] = if is_below { ends[i] } else { counts[i] };
        });
    }
    counts
}

/// # Safety
/// The addresses must be as [`Search`] describes them.
#[inline(always)]
unsafe fn search<K: Bits>(p: &Levels) {
    let Search { table, table_len, values, count, output, order, is_right, .. } = p.search;
    grid::wait_for_earlier_kernels();
    build_heap::<K>(p);
    let last_key = Global::<K>::at(table).offset(table_len as i64 - 1).read().key(order);

    let mut first = u64::from(thread::block_idx_x()) * u64::from(TILE) + u64::from(thread::thread_idx_x());
    while first < count {
        let indices: [u64; BATCH] = core::array::from_fn(|i| first + i as u64 * u64::from(THREADS));
        let elements = indices.map(|index| Global::<K>::at(values).offset(index as i64).read_or_zero(index < count));
        let keys = elements.map(|element| element.key(order));
        // The keys up to a key are those below the next. The largest key has no next, but no key of the table is past it.
        let counts = count_below(p, keys.map(|key| key.wrapping_plus(is_right.into())));
        unrolled!(BATCH, |i| {
            let is_past_the_end = (last_key < keys[i]) | (is_right & (last_key == keys[i]));
            let place = if is_past_the_end { table_len } else { counts[i].min(table_len) };
            Global::<u64>::at(output).offset(indices[i] as i64).write_if(indices[i] < count, place);
        });
        first += u64::from(thread::grid_dim_x()) * u64::from(TILE);
    }
}

/// The kernel for elements of 4 or 8 bytes. Any number of blocks will do.
pub fn kernel(size: usize) -> Kernel<Levels> {
    match size {
        4 => entry!(search_32(Levels) = search::<u32>, THREADS, 4),
        _ => entry!(search_64(Levels) = search::<u64>, THREADS, 4),
    }
}
