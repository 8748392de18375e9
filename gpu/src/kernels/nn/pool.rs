//! The largest value or the mean of each window, and the gradients.

use super::{Items, kernels};
use crate::device::memory::Global;
use crate::math::{Divisor, Element, Real, SmallDivisor};

/// An item is an element of the result, which is dense: by image, line, column and channel. Pairs give the vertical value
/// first.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Pooling {
    pub source: u64,
    /// The source's, in that order, and its lines and columns.
    pub strides: [i64; 4],
    pub size: [u32; 2],
    pub result: u64,
    pub len: u64,
    /// The result's lines, columns and channels.
    pub shape: [Divisor; 3],
    pub window: [u32; 2],
    pub step: [SmallDivisor; 2],
    pub padding: [u32; 2],
    /// For maxima: a dense u32 for each window, the number of its winner in it. It is 0 for means.
    pub winners: u64,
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

    #[inline(always)]
    unsafe fn read<T: Element>(&self, image: u64, [y, x]: [u32; 2], channel: u64) -> T::Wide {
        let [a, b, c, d] = self.strides;
        let offset = image as i64 * a + i64::from(y) * b + i64::from(x) * c + channel as i64 * d;
        Global::<T>::at(self.source).offset(offset).read().widen()
    }

    /// A mean counts the padding too.
    #[inline(always)]
    unsafe fn finish<T: Element>(&self, index: u64, value: T::Wide) {
        let area = T::Wide::from_f64((self.window[0] * self.window[1]).into());
        Global::at(self.result).offset(index as i64).write(T::narrow(if self.winners == 0 {
            value / area
        } else {
            value
        }));
    }
}

/// From images to windows. The first of equal values wins, and a NaN over any number.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Pool(pub Pooling);

impl Items for Pool {
    #[inline(always)]
    fn count(&self) -> u64 {
        self.0.len
    }

    #[inline(always)]
    #[allow(clippy::eq_op, reason = "it tests for NaN")]
    unsafe fn work<T: Element>(&self, index: u64) {
        let (p, (image, at, channel)) = (&self.0, self.0.locate(index));
        let first = |axis: usize| (at[axis] * p.step[axis].value).wrapping_sub(p.padding[axis]);
        let (mut value, mut winner, mut i, mut j) = (T::Wide::ZERO, u32::MAX, 0, 0);
        while i < p.window[0] {
            let at = [first(0).wrapping_add(i), first(1).wrapping_add(j)];
            if at[0] < p.size[0] && at[1] < p.size[1] {
                let next = p.read::<T>(image, at, channel);
                if p.winners == 0 {
                    value = value + next;
                } else if winner == u32::MAX || next > value || (next != next && value == value) {
                    (value, winner) = (next, i * p.window[1] + j);
                }
            }
            (i, j) = if j + 1 == p.window[1] { (i + 1, 0) } else { (i, j + 1) };
        }
        Global::at(p.winners).offset(index as i64).write_if(p.winners != 0, winner);
        p.finish::<T>(index, value);
    }

    kernels!(Pool: pool_f16, pool_bf16, pool_f32, pool_f64);
}

/// From the windows' gradients to the images'.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Unpool(pub Pooling);

impl Items for Unpool {
    #[inline(always)]
    fn count(&self) -> u64 {
        self.0.len
    }

    #[inline(always)]
    unsafe fn work<T: Element>(&self, index: u64) {
        let (p, (image, at, channel)) = (&self.0, self.0.locate(index));
        // The windows that hold the element.
        let covering = |axis: usize| {
            let (at, step) = (at[axis] + p.padding[axis], p.step[axis]);
            step.divide((at + step.value).saturating_sub(p.window[axis])).0..p.size[axis].min(step.divide(at).0 + 1)
        };
        let within = |axis: usize, window: u32| at[axis] + p.padding[axis] - window * p.step[axis].value;
        let (lines, columns, mut sum) = (covering(0), covering(1), T::Wide::ZERO);
        let (mut y, mut x) = (lines.start, columns.start);
        while y < lines.end && x < columns.end {
            let window = (image * u64::from(p.size[0]) + u64::from(y)) * u64::from(p.size[1]) + u64::from(x);
            let own = within(0, y) * p.window[1] + within(1, x);
            let winner = Global::at(p.winners).offset((window * p.shape[2].value + channel) as i64);
            let (winner, gradient) = (winner.read_or(p.winners != 0, own), p.read::<T>(image, [y, x], channel));
            sum = if winner == own { sum + gradient } else { sum };
            (y, x) = if x + 1 == columns.end { (y + 1, columns.start) } else { (y, x + 1) };
        }
        p.finish::<T>(index, sum);
    }

    kernels!(Unpool: unpool_f16, unpool_bf16, unpool_f32, unpool_f64);
}
