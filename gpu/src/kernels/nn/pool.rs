//! The largest value or the mean of each window, and the gradients.

use core::array::from_fn;

use super::lanes::{Lanes, lanes, narrowed, widened};
use super::{Items, kernels};
use crate::device::memory::{Global, PACKET};
use crate::math::{Divisor, Element, Real, SmallDivisor, cast};

/// A number in a window for each lane of an item.
type Winners = [u32; PACKET as usize / 2];

/// An item is an element of the result, or a packet of them. The result is dense: by image, line, column and channel. Pairs give the
/// vertical value first.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Pooling {
    pub source: u64,
    /// The source's, in that order, and its lines and columns.
    pub strides: [i64; 4],
    pub size: [u32; 2],
    pub result: u64,
    pub len: u64,
    /// The result's lines, its columns, and the items of a pixel.
    pub shape: [Divisor; 3],
    pub window: [u32; 2],
    pub step: [SmallDivisor; 2],
    pub padding: [u32; 2],
    /// For maxima: a dense u32 for each window, the number of its winner in it. It is 0 for means.
    pub winners: u64,
    /// Whether the channels of both source and result are whole, aligned packets, which are then the items.
    pub in_packets: bool,
}

impl Pooling {
    /// An item's image, position and channel.
    #[inline(always)]
    fn locate(&self, index: u64) -> (u64, [u32; 2], u64) {
        let (rest, channel) = self.shape[2].divide(index);
        let (rest, x) = self.shape[1].divide(rest);
        let (image, y) = self.shape[0].divide(rest);
        (image, [y as u32, x as u32], channel)
    }

    /// The values of an item. Without `PACKETS`, only the first lane counts.
    #[inline(always)]
    unsafe fn read<T: Element, const PACKETS: bool>(&self, image: u64, [y, x]: [u32; 2], channel: u64) -> Lanes<T> {
        let [a, b, c, d] = self.strides;
        let pixel = Global::<T>::at(self.source).offset(image as i64 * a + i64::from(y) * b + i64::from(x) * c);
        if PACKETS {
            widened::<T>(pixel.cast().offset(channel as i64).read())
        } else {
            [pixel.offset(channel as i64 * d).read().widen(); _]
        }
    }

    /// The place of pair `i` of the winners of an item of windows.
    #[inline(always)]
    fn pair_of_winners<T>(&self, index: u64, i: usize) -> Global<[u32; 2]> {
        Global::at(self.winners).offset((index * lanes::<T>() as u64 / 2) as i64 + i as i64)
    }

    /// A mean counts the padding too.
    #[inline(always)]
    unsafe fn finish<T: Element, const PACKETS: bool>(&self, index: u64, mut values: Lanes<T>) {
        if self.winners == 0 {
            let area: T::Wide = cast(self.window[0] * self.window[1]);
            values = from_fn(|lane| values[lane] / area);
        }
        if PACKETS {
            Global::at(self.result).offset(index as i64).write(narrowed::<T>(values));
        } else {
            Global::at(self.result).offset(index as i64).write(T::narrow(values[0]));
        }
    }
}

/// The lanes of an item.
const fn width<T, const PACKETS: bool>() -> usize {
    if PACKETS { lanes::<T>() } else { 1 }
}

/// From images to windows. The first of equal values wins, and a NaN over any number.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Pool(pub Pooling);

impl Pool {
    #[inline(always)]
    #[allow(clippy::eq_op, reason = "it tests for NaN")]
    unsafe fn item<T: Element, const PACKETS: bool>(&self, index: u64) {
        let p = &self.0;
        let (image, at, channel) = p.locate(index);
        let first = |axis: usize| (at[axis] * p.step[axis].value).wrapping_sub(p.padding[axis]);
        let mut values: Lanes<T> = [Real::ZERO; _];
        let mut winners: Winners = [u32::MAX; _];
        let mut tap = [0, 0];
        while tap[0] < p.window[0] {
            let at = [first(0).wrapping_add(tap[0]), first(1).wrapping_add(tap[1])];
            if at[0] < p.size[0] && at[1] < p.size[1] {
                let read = p.read::<T, PACKETS>(image, at, channel);
                let is_first = winners[0] == u32::MAX;
                for lane in 0..width::<T, PACKETS>() {
                    let value = values[lane];
                    let next = read[lane];
                    let wins = is_first | (next > value) | ((next != next) & (value == value));
                    winners[lane] = if wins { tap[0] * p.window[1] + tap[1] } else { winners[lane] };
                    values[lane] = match (p.winners, wins) {
                        (0, _) => value + next,
                        (_, true) => next,
                        (_, false) => value,
                    };
                }
            }
            tap = if tap[1] + 1 == p.window[1] { [tap[0] + 1, 0] } else { [tap[0], tap[1] + 1] };
        }
        if PACKETS {
            for i in 0..lanes::<T>() / 2 {
                p.pair_of_winners::<T>(index, i).write_if(p.winners != 0, [winners[2 * i], winners[2 * i + 1]]);
            }
        } else {
            Global::at(p.winners).offset(index as i64).write_if(p.winners != 0, winners[0]);
        }
        p.finish::<T, PACKETS>(index, values);
    }
}

impl Items for Pool {
    #[inline(always)]
    fn count(&self) -> u64 {
        self.0.len
    }

    #[inline(always)]
    unsafe fn work<T: Element>(&self, index: u64) {
        if self.0.in_packets { self.item::<T, true>(index) } else { self.item::<T, false>(index) }
    }

    kernels!(Pool: pool_f16, pool_bf16, pool_f32, pool_f64);
}

/// From the windows' gradients to the images'.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Unpool(pub Pooling);

impl Unpool {
    #[inline(always)]
    unsafe fn item<T: Element, const PACKETS: bool>(&self, index: u64) {
        let p = &self.0;
        let (image, at, channel) = p.locate(index);
        // The windows that hold the element.
        let covering = |axis: usize| {
            let (at, step) = (at[axis] + p.padding[axis], p.step[axis]);
            step.divide((at + step.value).saturating_sub(p.window[axis])).0..p.size[axis].min(step.divide(at).0 + 1)
        };
        let within = |axis: usize, window: u32| at[axis] + p.padding[axis] - window * p.step[axis].value;
        let [lines, columns] = [covering(0), covering(1)];
        let mut sums: Lanes<T> = [Real::ZERO; _];
        let (mut y, mut x) = (lines.start, columns.start);
        while y < lines.end && x < columns.end {
            let window = (image * u64::from(p.size[0]) + u64::from(y)) * u64::from(p.size[1]) + u64::from(x);
            let own = within(0, y) * p.window[1] + within(1, x);
            let item = window * p.shape[2].value + channel;
            let mut winners: Winners = [own; _];
            if PACKETS {
                for (i, pair) in winners[..lanes::<T>()].as_chunks_mut().0.iter_mut().enumerate() {
                    *pair = p.pair_of_winners::<T>(item, i).read_or(p.winners != 0, *pair);
                }
            } else {
                winners[0] = Global::at(p.winners).offset(item as i64).read_or(p.winners != 0, own);
            }
            let gradients = p.read::<T, PACKETS>(image, [y, x], channel);
            sums = from_fn(|lane| if winners[lane] == own { sums[lane] + gradients[lane] } else { sums[lane] });
            (y, x) = if x + 1 == columns.end { (y + 1, columns.start) } else { (y, x + 1) };
        }
        p.finish::<T, PACKETS>(index, sums);
    }
}

impl Items for Unpool {
    #[inline(always)]
    fn count(&self) -> u64 {
        self.0.len
    }

    #[inline(always)]
    unsafe fn work<T: Element>(&self, index: u64) {
        if self.0.in_packets { self.item::<T, true>(index) } else { self.item::<T, false>(index) }
    }

    kernels!(Unpool: unpool_f16, unpool_bf16, unpool_f32, unpool_f64);
}
