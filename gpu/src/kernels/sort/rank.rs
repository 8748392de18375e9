//! One pass of a radix sort within a block. Elements stay where they were staged: only their places are ordered.
//!
//! Each warp takes consecutive elements and has a counter per digit. The counters first count, and then hold the place
//! of the warp's next element with that digit.

use super::DIGITS;
use crate::device::memory::Shared;
use crate::kernels::THREADS;
use crate::{thread, warp};

const WARPS: u32 = THREADS / 32;

/// What it takes from the start of shared memory: the counters, and a sum per warp.
pub(super) const BYTES: u32 = (WARPS * DIGITS + WARPS) * 4;

/// `F` takes a place in the old order to the element's place in the tile, and its digit.
pub(super) struct Pass<F> {
    element: F,
    /// The places in the old order that this warp takes.
    start: u32,
    end: u32,
    counters: Shared<u32>,
}

impl<F: Fn(u32) -> (u32, u32)> Pass<F> {
    #[inline(always)]
    pub fn new(len: u32, element: F) -> Self {
        let (warp, share) = (thread::thread_idx_x() / 32, len.div_ceil(THREADS) * 32);
        let (start, counters) = (warp * share, Shared::start().offset(warp * DIGITS));
        Self { element, start, end: len.min(start + share), counters }
    }

    /// Counts the digits, and returns where the digit that is this thread's index starts in the new order.
    ///
    /// # Safety
    /// The whole block must call it.
    #[inline(always)]
    pub unsafe fn count(&self) -> u32 {
        let (own, lane) = (thread::thread_idx_x(), warp::lane_id());
        for packet in 0..DIGITS / 128 {
            self.counters.cast().offset(32 * packet + lane).write([0u32; 4]);
        }
        warp::sync_warp();
        let mut place = self.start + lane;
        while place < self.end {
            self.counters.offset((self.element)(place).1).increment();
            place += 32;
        }
        thread::sync_threads();

        let counter = |warp: usize| Shared::<u32>::start().offset(warp as u32 * DIGITS + own);
        let warp_sums = Shared::<u32>::start().offset(WARPS * DIGITS);
        let counts: [u32; WARPS as usize] = core::array::from_fn(|warp| counter(warp).read());
        let len = counts.iter().sum();
        let mut end = len;
        for distance in (0..5).map(|step| 1 << step) {
            let earlier = warp::shuffle_up(end, distance);
            end += if lane >= distance { earlier } else { 0 };
        }
        if lane == 31 {
            warp_sums.offset(own / 32).write(end);
        }
        thread::sync_threads();

        let start = (0..own / 32).fold(end - len, |start, warp| start + warp_sums.offset(warp).read());
        let mut next = start;
        for (warp, count) in counts.iter().enumerate() {
            counter(warp).write(next);
            next += count;
        }
        thread::sync_threads();
        start
    }

    /// Writes the new order, in which elements with one digit keep their old one.
    ///
    /// # Safety
    /// The whole block must call it, after [`Self::count`].
    #[inline(always)]
    pub unsafe fn arrange(&self, order: Shared<u16>) {
        let (lane, mut first) = (warp::lane_id(), self.start);
        while first < self.end {
            // Lanes past the end repeat the last element. They are the highest of the last turn, and so displace none.
            let (source, digit) = (self.element)((first + lane).min(self.end - 1));
            let (peers, counter) = (warp::peers(digit), self.counters.offset(digit));
            let place = counter.read() + (peers & ((1 << lane) - 1)).count_ones();
            warp::sync_warp();
            if peers >> lane == 1 {
                counter.write(place + 1);
            }
            if first + lane < self.end {
                order.offset(place).write(source as u16);
            }
            warp::sync_warp();
            first += 32;
        }
        thread::sync_threads();
    }
}
