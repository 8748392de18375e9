//! The elements that a sort would put at a few places of each long row, found without moving any.
//!
//! It finds their keys a digit at a time, from the highest. A pass counts the next digit of the elements whose key starts as a
//! wanted one does. The running sum of those counts tells the digit, and the wanted element's rank among those that have it.

use crate::device::grid;
use crate::device::memory::{Global, Shared};
use crate::kernels::{Kernel, THREADS, WARP};
use crate::math::order::{Bits, Order};
use crate::{thread, warp};

/// The ranks that are looked for together.
pub const RANKS: usize = 4;
const DIGIT_BITS: u32 = 11;
/// The values of a digit.
pub const DIGITS: u32 = 1 << DIGIT_BITS;
/// The bytes that a thread loads at once.
const BATCH_BYTES: usize = 64;
/// What [`count_kernel`]'s blocks need.
pub const SHARED_BYTES: u32 = RANKS as u32 * DIGITS * 4;

/// The elements of `size` bytes that a block takes in one turn.
pub const fn tile_len(size: usize) -> u32 {
    THREADS * (BATCH_BYTES / size) as u32
}

/// The passes for elements of `size` bytes.
pub const fn passes(size: usize) -> u32 {
    (8 * size as u32).div_ceil(DIGIT_BITS)
}

/// What is known of a wanted element: the digits of its key so far, with zeros below, and its rank among the keys that have those.
pub type Progress = [u64; 2];

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Pass {
    /// Dense rows.
    pub input: u64,
    pub row_len: u64,
    pub order: Order,
    pub ranks: [u64; RANKS],
    /// A u64 by row, then rank, then digit. They start as zeros.
    pub counts: u64,
    /// A [`Progress`] by row, then rank: before this pass, unless it is the first, and after it.
    pub before: u64,
    pub after: u64,
    /// Where the last pass puts the elements, by row, then rank.
    pub output: u64,
    pub blocks_per_row: u32,
    pub number: u32,
    /// The bytes of an element.
    pub size: u32,
}

impl Pass {
    /// The bits of a key that earlier passes have not found.
    #[inline(always)]
    fn unknown_bits(&self) -> u32 {
        8 * self.size - self.number * DIGIT_BITS
    }

    /// The bits below this pass's digit. The last digit may reach into the one before.
    #[inline(always)]
    fn shift(&self) -> u32 {
        self.unknown_bits().saturating_sub(DIGIT_BITS)
    }

    /// The digits that are known of each wanted key of a row.
    ///
    /// # Safety
    /// The progress must be readable, unless this is the first pass.
    #[inline(always)]
    unsafe fn prefixes(&self, row: u32) -> [u64; RANKS] {
        let progress = Global::<Progress>::at(self.before).offset(i64::from(row) * RANKS as i64);
        core::array::from_fn(|rank| progress.offset(rank as i64).read_or_zero(self.number > 0)[0])
    }
}

/// Ranks with one prefix share the counts of the first of them. This gives that one, or [`RANKS`] if none has the prefix.
#[inline(always)]
fn first_with<K: Copy + Eq>(prefixes: &[K; RANKS], prefix: K) -> u32 {
    let mut first = RANKS as u32;
    unrolled!(RANKS, |i| if prefixes[RANKS - 1 - i] == prefix {
        first = (RANKS - 1 - i) as u32;
    });
    first
}

/// # Safety
/// The addresses must be as [`Pass`] describes them, and the block must have fewer than 2³² elements.
#[inline(always)]
unsafe fn count<K: Bits, const BATCH: usize>(p: &Pass) {
    let tile = THREADS * BATCH as u32;
    let own = thread::thread_idx_x();
    let row = thread::block_idx_x() / p.blocks_per_row;
    let counters = Shared::<u32>::start();
    let mut counter = own;
    while counter < RANKS as u32 * DIGITS {
        counters.offset(counter).write(0);
        counter += THREADS;
    }
    grid::wait_for_earlier_kernels();
    thread::sync_threads();

    let prefixes = p.prefixes(row).map(K::from_low_bits);
    let known = if p.number == 0 { 0 } else { u64::MAX << p.unknown_bits() };
    let shift = p.shift();
    let elements = Global::<K>::at(p.input).offset((u64::from(row) * p.row_len) as i64);
    let mut first = u64::from(thread::block_idx_x() % p.blocks_per_row * tile + own);
    while first < p.row_len {
        let left = (p.row_len - first).min(tile.into()) as u32;
        let is_inside = |i: usize| i as u32 * THREADS < left;
        let from = elements.offset(first as i64);
        let batch: [K; BATCH] =
            core::array::from_fn(|i| from.offset(i as i64 * i64::from(THREADS)).read_or_zero(is_inside(i)));
        unrolled!(BATCH, |i| {
            let key: u64 = batch[i].key(p.order).into();
            let rank = first_with(&prefixes, K::from_low_bits(key & known));
            if is_inside(i) & (rank < RANKS as u32) {
                counters.offset(rank * DIGITS + (key >> shift) as u32 % DIGITS).increment();
            }
        });
        first += u64::from(p.blocks_per_row * tile);
    }
    thread::sync_threads();

    let counts = Global::<u64>::at(p.counts).offset(i64::from(row) * RANKS as i64 * i64::from(DIGITS));
    let mut counter = own;
    while counter < RANKS as u32 * DIGITS {
        let count = counters.offset(counter).read();
        if count != 0 {
            counts.offset(counter.into()).add_atomically(count.into());
        }
        counter += THREADS;
    }
}

/// The kernel that counts elements of 4 or 8 bytes.
pub fn count_kernel(size: usize) -> Kernel<Pass> {
    match size {
        4 => entry!(select_count_32(Pass) = count::<u32, { BATCH_BYTES / 4 }>, THREADS, 4),
        _ => entry!(select_count_64(Pass) = count::<u64, { BATCH_BYTES / 8 }>, THREADS, 4),
    }
}

/// Of 32 consecutive spans of `len` counts each, finds the one that holds `rank`. Returns it, and the rank within it.
///
/// # Safety
/// The whole warp must call it, and the counts must be readable.
#[inline(always)]
unsafe fn narrow(counts: Global<u64>, len: u32, rank: u64) -> (u32, u64) {
    let lane = warp::lane_id();
    let mut own = 0;
    for index in 0..len {
        own += counts.offset((lane * len + index).into()).read();
    }
    let mut through = own;
    for step in 0..WARP.ilog2() {
        let earlier = warp::shuffle_up(through, 1 << step);
        through += if lane >= 1 << step { earlier } else { 0 };
    }
    // The limit matters only if another thread has changed the elements between the passes.
    let span = warp::ballot(through <= rank).count_ones().min(WARP - 1);
    (span, rank - warp::shuffle(through - own, span))
}

/// A warp finds the digit of one rank of the block's row.
///
/// # Safety
/// The addresses must be as [`Pass`] describes them.
#[inline(always)]
unsafe fn pick(p: &Pass) {
    let row = thread::block_idx_x();
    let wanted = thread::thread_idx_x() / WARP;
    let entry = i64::from(row) * RANKS as i64 + i64::from(wanted);
    let mut first_rank = 0;
    unrolled!(RANKS, |i| if wanted == i as u32 {
        first_rank = p.ranks[i];
    });
    grid::wait_for_earlier_kernels();
    let [prefix, rank] = Global::<Progress>::at(p.before).offset(entry).read_or(p.number > 0, [0, first_rank]);
    let owner = i64::from(row) * RANKS as i64 + i64::from(first_with(&p.prefixes(row), prefix));
    let counts = Global::<u64>::at(p.counts).offset(owner * i64::from(DIGITS));

    const WIDE_SPAN: u32 = DIGITS / WARP;
    const NARROW_SPAN: u32 = WIDE_SPAN / WARP;
    const { assert!(NARROW_SPAN == 2) };
    let (span, rank) = narrow(counts, WIDE_SPAN, rank);
    let (pair, rank) = narrow(counts.offset((span * WIDE_SPAN).into()), NARROW_SPAN, rank);
    let even_digit = span * WIDE_SPAN + pair * NARROW_SPAN;
    let of_even = counts.offset(even_digit.into()).read();
    let is_odd = rank >= of_even;
    let key = prefix | u64::from(even_digit + u32::from(is_odd)) << p.shift();

    if warp::lane_id() == 0 {
        Global::<Progress>::at(p.after).offset(entry).write([key, if is_odd { rank - of_even } else { rank }]);
        let is_last = p.shift() == 0;
        Global::<u32>::at(p.output).offset(entry).write_if(is_last && p.size == 4, (key as u32).element(p.order));
        Global::<u64>::at(p.output).offset(entry).write_if(is_last && p.size == 8, key.element(p.order));
    }
}

const PICK_THREADS: u32 = RANKS as u32 * WARP;

/// It takes a block for each row.
pub const PICK: Kernel<Pass> = entry!(select_pick(Pass) = pick, PICK_THREADS, 4);
