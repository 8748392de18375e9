//! Fewer passes for many keys of 8 bytes.
//!
//! A byte that is the same in all keys needs no pass. And a few of the highest bytes nearly always tell the keys apart: once they
//! are sorted, only short runs of neighbours share them, and one launch finishes those by comparing. A sample of the keys says how
//! many bytes that takes. If a run turns out too long, and is out of order, all bytes are sorted after all.
//!
//! The device makes these choices, so that the host does not wait. The host launches every pass that might be needed, and those
//! that are not return at once.

use super::own_indices;
use crate::device::grid;
use crate::device::memory::{Global, Shared};
use crate::kernels::{Kernel, THREADS, WARP, block};
use crate::math::order::{Bits, Order};
use crate::{thread, warp};

/// The keys in the sample.
pub const SAMPLES: u32 = super::TILE;
/// The longest run that [`FINISH`] puts in order.
const REACH: u32 = 256;
/// The mean length of the runs up to which comparing costs less than another pass does.
const SHORT_RUN: u64 = 24;
/// A key that is compared gives up this many of its highest bits, which its whole run shares, to hold its place.
const PLACE_BITS: u32 = 16;
/// The keys that a block of [`FINISH`] sees: its own, and [`REACH`] more on each side.
const WINDOW: u32 = super::TILE;
/// The elements that a block of [`FINISH`] moves.
pub const FINISH_TILE: u32 = WINDOW - 2 * REACH;
/// It holds the keys, and two bits for each.
pub const FINISH_SHARED_BYTES: u32 = WINDOW * 8 + 2 * WINDOW / 8;

/// A set of bytes has a bit for each, and this one if [`FINISH`] follows their passes.
pub const THEN_FINISH: u32 = 1 << 8;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Survey {
    pub input: u64,
    /// The elements of all rows.
    pub total: u64,
    pub order: Order,
    /// A u64 for each of [`SURVEY`]'s blocks: the bits in which its keys differ from the first of all.
    pub differences: u64,
    /// [`SURVEY`] writes [`SAMPLES`] elements here, and [`CHOOSE`] reads them in order.
    pub samples: u64,
    /// Two sets of bytes, as u32: those to sort first, and those to sort if that fails. [`CHOOSE`] leaves the second empty.
    pub choice: u64,
    pub blocks: u32,
}

/// A place below `total` for each sample. Evenly spaced places would miss the close neighbours in data that is nearly sorted.
#[inline(always)]
fn scattered(sample: u64, total: u64) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let product = (sample + 1).wrapping_mul(ODD);
    let mixed = (product ^ product >> 29).wrapping_mul(ODD);
    ((u128::from((mixed ^ mixed >> 32).wrapping_mul(ODD)) * u128::from(total)) >> 64) as u64
}

/// # Safety
/// The addresses must be as [`Survey`] describes them, and the grid must have at least [`SAMPLES`] threads.
#[inline(always)]
unsafe fn survey(p: &Survey) {
    const BATCH: usize = 8;
    let elements = Global::<u64>::at(p.input);
    let own = block::global_index();
    let stride = u64::from(p.blocks * THREADS);
    grid::wait_for_earlier_kernels();
    if own < SAMPLES.into() {
        let sample = elements.offset(scattered(own, p.total) as i64).read();
        Global::<u64>::at(p.samples).offset(own as i64).write(sample);
    }

    let first_element = elements.read();
    let first_key = first_element.key(p.order);
    let mut differences = 0;
    let mut first = own;
    // Once the keys differ in every byte, there is nothing more to learn.
    while first < p.total && bytes_of(differences) != 0xff {
        let batch: [u64; BATCH] = core::array::from_fn(|i| {
            let index = first + i as u64 * stride;
            elements.offset(index as i64).read_or(index < p.total, first_element)
        });
        unrolled!(BATCH, |i| differences |= batch[i].key(p.order) ^ first_key);
        first += BATCH as u64 * stride;
    }
    let differences = block::combine(differences, 1..THREADS, |a, b| a | b);
    let place = Global::<u64>::at(p.differences).offset(thread::block_idx_x().into());
    place.write_if(thread::thread_idx_x() == 0, differences);
}

pub const SURVEY: Kernel<Survey> = entry!(sort_survey(Survey) = survey, THREADS, 4);

/// The set of the bytes that are not zero.
#[inline(always)]
fn bytes_of(bits: u64) -> u32 {
    let mut set = 0;
    unrolled!(8, |byte| set |= u32::from(bits.digit(byte as u32) != 0) << byte);
    set
}

/// # Safety
/// The addresses must be as [`Survey`] describes them.
#[inline(always)]
unsafe fn choose(p: &Survey) {
    /// The bits of a count of samples.
    const FIELD: u32 = 16;
    grid::wait_for_earlier_kernels();
    let mut differences = 0;
    for block in own_indices(p.blocks) {
        differences |= Global::<u64>::at(p.differences).offset(block.into()).read();
    }
    // A field for each byte: the pairs of neighbouring samples whose highest difference lies there.
    let mut fields = 0u128;
    for sample in own_indices(SAMPLES - 1) {
        let key = |index: u32| Global::<u64>::at(p.samples).offset(index.into()).read().key(p.order);
        let difference = key(sample) ^ key(sample + 1);
        if difference != 0 {
            fields += 1 << (FIELD * (7 - difference.leading_zeros() / 8));
        }
    }
    let varying = bytes_of(block::combine(differences, 1..THREADS, |a, b| a | b));
    let halves = [fields as u64, (fields >> 64) as u64];
    let [low, high] = block::combine(halves, 1..THREADS, |a, b| [a[0] + b[0], a[1] + b[1]]);
    let fields = u128::from(high) << 64 | u128::from(low);

    // The samples make this many pairs, and the share of them that the sorted bytes leave tied is the share of all elements that
    // is in a run. A few ties are too few to count on, so each byte is also taken to part a run into no more than its 256 values.
    const PAIRS: u64 = SAMPLES as u64 * SAMPLES as u64 / 2;
    let total_by_pairs = p.total.div_ceil(PAIRS / 256);
    let mut tied = 0;
    unrolled!(8, |byte| tied += u64::from((fields >> (FIELD * byte as u32)) as u16));
    // A value that occurs very often makes a long run, which any other value that strays into it puts out of order. That is
    // likely if the sample has both many repeats and many values that do not repeat.
    let repeats = u64::from(SAMPLES) - 1 - tied;
    let repeats_by_chance = 8 + (4 * 256 / total_by_pairs.min(1 << 20) as u32);
    let is_mixed = repeats > repeats_by_chance.into() && tied > u64::from(SAMPLES) / 4;
    let mut run = 0;
    // If no byte varies, one pass still has to move the elements.
    let mut chosen = varying.max(1);
    for byte in (1..8).rev() {
        tied -= u64::from((fields >> (FIELD * byte)) as u16);
        if varying >> byte & 1 != 0 {
            run = (run / 256).max(tied * total_by_pairs / 256);
        }
        let left_out = varying & ((1 << byte) - 1);
        let saves_time = left_out.count_ones() > 1 && left_out != varying;
        let has_short_runs = !is_mixed && tied < u64::from(SAMPLES) / 2 && run <= SHORT_RUN;
        if chosen & THEN_FINISH == 0 && saves_time && has_short_runs {
            let shortcut = varying & !left_out;
            if 8 * shortcut.trailing_zeros() <= u64::BITS - PLACE_BITS {
                chosen = shortcut | THEN_FINISH;
            }
        }
    }
    Global::<[u32; 2]>::at(p.choice).write_if(thread::thread_idx_x() == 0, [chosen, 0]);
}

/// It takes one block.
pub const CHOOSE: Kernel<Survey> = entry!(sort_choose(Survey) = choose, THREADS, 4);

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Finish {
    /// Rows that are sorted by the first set of bytes in `choice`.
    pub input: u64,
    /// Their u32 indices, or zero if the output is the elements.
    pub indices: u64,
    /// The elements, or their indices as i64.
    pub output: u64,
    pub choice: u64,
    pub row_len: u64,
    pub order: Order,
    /// Per row.
    pub tiles: u32,
}

/// A block's keys in shared memory, with two bits for each.
struct Window {
    /// Each key without its highest bits, and above its place. So no two are equal, and equal elements keep their order.
    keys: Shared<u64>,
    /// Whether a key is the first of its run. Those outside the row all are.
    starts: Shared<u32>,
    /// Whether a key is below the one before it.
    descents: Shared<u32>,
}

impl Window {
    /// Reads the keys of a `row` from its place `first` on, which may be negative.
    ///
    /// # Safety
    /// The whole block must call it, and the row must be readable.
    #[inline(always)]
    unsafe fn load(p: &Finish, row: Global<u64>, first: i64, unsorted_bits: u32) -> Self {
        const BATCH: usize = 4;
        let keys = Shared::<u64>::start();
        let starts = keys.offset(WINDOW).cast::<u32>();
        let descents = starts.offset(WINDOW / WARP);
        let is_inside = |index: i64| (index as u64) < p.row_len;
        let read = |index: i64| row.offset(index).read_or_zero(is_inside(index));
        let mut own = thread::thread_idx_x();
        while own < WINDOW {
            let places: [u32; BATCH] = core::array::from_fn(|i| own + i as u32 * THREADS);
            let pairs = places.map(|place| [-1, 0].map(|step| read(first + i64::from(place) + step)));
            unrolled!(BATCH, |i| {
                let index = first + i64::from(places[i]);
                let [previous, key] = pairs[i].map(|element| element.key(p.order));
                let follows = is_inside(index - 1) & is_inside(index);
                let start_bits = warp::ballot(!follows | ((previous ^ key) >> unsorted_bits != 0));
                let descent_bits = warp::ballot(follows & (key < previous));
                keys.offset(places[i]).write(key << PLACE_BITS | u64::from(places[i]));
                if warp::lane_id() == 0 {
                    starts.offset(places[i] / WARP).write(start_bits);
                    descents.offset(places[i] / WARP).write(descent_bits);
                }
            });
            own += BATCH as u32 * THREADS;
        }
        thread::sync_threads();
        Self { keys, starts, descents }
    }

    /// Where the key at `place` belongs. It is `None` if the key is out of order in a run that is too long.
    ///
    /// # Safety
    /// The place must be one of the block's own.
    #[inline(always)]
    unsafe fn destination(&self, place: u32) -> Option<u32> {
        let own_word = place / WARP;
        let up_to_own = u32::MAX >> (WARP - 1 - place % WARP);
        let own_starts = self.starts.offset(own_word).read();
        let own_descents = self.descents.offset(own_word).read();
        let mut descents = own_descents;

        // A search that finds no start within its reach ends just past that, and so the run counts as too long.
        let mut word = own_word;
        let mut bits = own_starts & up_to_own;
        while bits == 0 && word > own_word - REACH / WARP {
            word -= 1;
            bits = self.starts.offset(word).read();
            descents |= self.descents.offset(word).read();
        }
        let start = (word * WARP + WARP - 1).wrapping_sub(bits.leading_zeros());
        let mut word = own_word;
        let mut bits = own_starts & !up_to_own;
        while bits == 0 && word < own_word + REACH / WARP {
            word += 1;
            bits = self.starts.offset(word).read();
            descents |= self.descents.offset(word).read();
        }
        let len = (word * WARP + bits.trailing_zeros()).wrapping_sub(start);

        if len > REACH || descents == 0 {
            return (own_descents >> (place % WARP) & 1 == 0).then_some(place);
        }
        let key = self.keys.offset(place).read();
        let mut destination = start;
        for other in start..start + len {
            destination += u32::from(self.keys.offset(other).read() < key);
        }
        Some(destination)
    }
}

/// # Safety
/// The addresses must be as [`Finish`] describes them.
#[inline(always)]
unsafe fn finish(p: &Finish) {
    const ALL_BYTES: u32 = 0xff;
    let row = (u64::from(thread::block_idx_x() / p.tiles) * p.row_len) as i64;
    let start = u64::from(thread::block_idx_x() % p.tiles) * u64::from(FINISH_TILE);
    let first = start as i64 - i64::from(REACH);
    let elements = Global::<u64>::at(p.input).offset(row);
    grid::wait_for_earlier_kernels();
    let chosen = Global::<u32>::at(p.choice).read();
    if chosen & THEN_FINISH == 0 {
        return;
    }

    let window = Window::load(p, elements, first, 8 * chosen.trailing_zeros());
    let mut has_failed = false;
    for own in own_indices((p.row_len - start).min(FINISH_TILE.into()) as u32) {
        let index = start as i64 + i64::from(own);
        let element = elements.offset(index).read_or_zero(p.indices == 0);
        let source = Global::<u32>::at(p.indices).offset(row + index).read_or_zero(p.indices != 0);
        let destination = window.destination(REACH + own);
        let to = Global::<u64>::at(p.output).offset(row + first + i64::from(destination.unwrap_or(REACH + own)));
        to.write(element | u64::from(source));
        has_failed |= destination.is_none();
    }
    if warp::any(has_failed) && warp::lane_id() == 0 {
        Global::<u32>::at(p.choice).offset(1).raise_atomically(ALL_BYTES);
    }
}

/// It takes a block for each [`FINISH_TILE`] of each row.
pub const FINISH: Kernel<Finish> = entry!(sort_finish(Finish) = finish, THREADS, 4);
