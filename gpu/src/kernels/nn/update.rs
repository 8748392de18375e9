//! An optimiser's step. The count of steps lies in device memory, so a replayed graph follows the schedule.

use core::array::from_fn;
use core::f64::consts::FRAC_PI_2;

use super::{Items, kernels};
use crate::device::memory::Global;
use crate::kernels::{Kernel, THREADS};
use crate::math::{Constant, DType, Element, Functions, Real, cast};

/// The tensors that one launch updates.
pub const SEGMENTS: usize = 8;
/// An item takes so many weights, one from each part of its tensor. They share the search for that, and are in flight together.
pub const WEIGHTS_PER_ITEM: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u32)]
pub enum Rule {
    Sgd,
    Nesterov,
    Rprop,
    AdaGrad,
    RmsProp,
    Adam,
}

impl Rule {
    /// The values that it keeps for each weight.
    #[inline(always)]
    pub fn memories(self) -> usize {
        if matches!(self, Self::Rprop | Self::Adam) { 2 } else { 1 }
    }
}

/// Counts a step, and computes its [`Update::factors`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Advance {
    /// The addresses of an i64, and of three floats of the parameters' wide dtype.
    pub steps: u64,
    pub factors: u64,
    /// After t steps the rate is `rate · drop^⌊t / period⌋ / (1 + gamma · t)^power`.
    pub rate: Constant,
    pub period: u64,
    pub gamma: Constant,
    pub power: Constant,
    /// These are near 1, so f32 holds their logarithms far more closely than them.
    pub log2_of_drop: Constant,
    pub logs_of_betas: [Constant; 2],
    /// The rate also rises in a line for so many steps, and then falls along a cosine to `floor` of itself, until step `end`.
    pub warmup: u64,
    pub end: u64,
    pub floor: Constant,
}

impl Advance {
    /// # Safety
    /// The addresses must be as the fields describe them, with `W` as the wide dtype.
    #[inline(always)]
    unsafe fn advance<W: Real + Functions>(&self) {
        let counter = Global::<u64>::at(self.steps);
        let steps = counter.read();
        let t: W = cast(steps);
        let drops = steps.checked_div(self.period).unwrap_or(0);
        // The logarithm of a drop to zero is infinite.
        let octaves = if drops == 0 { W::ZERO } else { cast::<u64, W>(drops) * self.log2_of_drop.get() };
        let log_of_decay = -self.power.get::<W>() * Functions::log1p(t * self.gamma.get());
        let rate = Functions::pow(W::from_f64(2.0), octaves) * Functions::exp(log_of_decay) * self.rate.get();
        let rate = rate * self.along_cosine(steps);
        // Adam's biases are 1 − βᵗ⁺¹.
        let bias = |log_of_beta: Constant| -Functions::expm1((t + W::ONE) * log_of_beta.get());

        let factors = Global::<W>::at(self.factors);
        factors.write(rate);
        factors.offset(1).write(rate / bias(self.logs_of_betas[0]));
        factors.offset(2).write(W::ONE / bias(self.logs_of_betas[1]));
        counter.write(steps.wrapping_add(1));
    }

    #[inline(always)]
    fn along_cosine<W: Real>(&self, steps: u64) -> W {
        let ratio = |part: u64, whole: u64| cast::<u64, W>(part) / cast(whole);
        let floor: W = self.floor.get();
        if steps < self.warmup {
            ratio(steps + 1, self.warmup)
        } else if steps >= self.end {
            floor
        } else {
            // Taylor's series is enough for a quarter turn. `cos` would bring f64 along, for its large arguments.
            let angle = W::from_f64(FRAC_PI_2) * ratio(steps - self.warmup, self.end - self.warmup);
            let term = |n: u64| angle * angle / cast(2 * n * (2 * n - 1));
            let cosine = (1..12).rev().fold(W::ONE, |rest, n| W::ONE - term(n) * rest);
            floor + (W::ONE - floor) * cosine * cosine
        }
    }
}

impl Items for Advance {
    /// One: the thread must read the count before it is written.
    #[inline(always)]
    fn count(&self) -> u64 {
        1
    }

    #[inline(always)]
    unsafe fn work<T: Element>(&self, _: u64) {
        if T::DTYPE == DType::F64 { self.advance::<f64>() } else { self.advance::<f32>() }
    }

    fn kernel(dtype: DType) -> Kernel<Self> {
        if dtype == DType::F64 {
            entry!(update_advance_f64(Advance) = super::run::<f64, Advance>, THREADS, 1)
        } else {
            entry!(update_advance_f32(Advance) = super::run::<f32, Advance>, THREADS, 1)
        }
    }
}

/// A parameter, its gradient and what the rule keeps of it, all dense and in one order. The memories are wide.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Segment {
    /// Its first item.
    pub start: u64,
    pub len: u64,
    pub weights: u64,
    pub gradient: u64,
    pub memories: [u64; 2],
}

impl Segment {
    /// Field by field, since an index that varies would move all segments to local memory.
    #[inline(always)]
    fn unless_in(self, later: Self, index: u64) -> Self {
        let pick = |own, other| core::hint::select_unpredictable(index >= later.start, other, own);
        Self {
            start: pick(self.start, later.start),
            len: pick(self.len, later.len),
            weights: pick(self.weights, later.weights),
            gradient: pick(self.gradient, later.gradient),
            memories: [pick(self.memories[0], later.memories[0]), pick(self.memories[1], later.memories[1])],
        }
    }
}

/// A step for a few tensors.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Update {
    /// Those that are not used start at `len`.
    pub segments: [Segment; SEGMENTS],
    pub len: u64,
    pub rule: Rule,
    /// The address of the rate, of the same over the bias of Adam's mean, and of one over that of its squares.
    pub factors: u64,
    pub decay: Constant,
    /// The share of a weight that it loses for each unit of the rate, apart from the rule.
    pub shrinkage: Constant,
    /// How much is kept of the mean, or the velocity, and of the mean square.
    pub betas: [Constant; 2],
    /// One less each of those.
    pub complements: [Constant; 2],
    pub epsilon: Constant,
}

/// RPROP's factors for a step whose direction holds, and flips, and the limits of a step.
const RPROP: [f64; 4] = [1.2, 0.5, 1e-8, 5.0];

impl Update {
    /// What to subtract from a weight.
    #[inline(always)]
    fn change<W: Real>(&self, factors: [W; 3], gradient: W, [first, second]: &mut [W; 2]) -> W {
        let factor = |index: usize| factors[index];
        let blend = |beta: usize, old: W, new: W| old * self.betas[beta].get() + new * self.complements[beta].get();
        let (square, sign) = (gradient * gradient, |x: W| i32::from(x > W::ZERO) - i32::from(x < W::ZERO));
        let (numerator, mean_square) = match self.rule {
            Rule::Sgd | Rule::Nesterov => {
                let step = |velocity: W| velocity * self.betas[0].get() + factor(0) * gradient;
                *first = step(*first);
                return if self.rule == Rule::Sgd { *first } else { step(*first) };
            }
            Rule::Rprop => {
                let ([grow, shrink, least, most], turn) = (RPROP, sign(gradient) * sign(*first));
                let (step, least, most) =
                    (if *second == W::ZERO { factor(0) } else { *second }, W::from_f64(least), W::from_f64(most));
                let step = step
                    * if turn > 0 {
                        W::from_f64(grow)
                    } else if turn < 0 {
                        W::from_f64(shrink)
                    } else {
                        W::ONE
                    };
                *second = if step < least {
                    least
                } else if step > most {
                    most
                } else {
                    step
                };
                *first = if turn < 0 { W::ZERO } else { gradient };
                // A NaN is passed on.
                return if *first > W::ZERO {
                    *second
                } else if *first < W::ZERO {
                    -*second
                } else {
                    *first
                };
            }
            Rule::AdaGrad | Rule::RmsProp => {
                *first = if self.rule == Rule::AdaGrad { *first + square } else { blend(1, *first, square) };
                (factor(0) * gradient, *first)
            }
            Rule::Adam => {
                (*first, *second) = (blend(0, *first, gradient), blend(1, *second, square));
                (factor(1) * *first, factor(2) * *second)
            }
        };
        numerator / (mean_square.root() + self.epsilon.get())
    }
}

impl Items for Update {
    #[inline(always)]
    fn count(&self) -> u64 {
        self.len
    }

    #[inline(always)]
    unsafe fn work<T: Element>(&self, index: u64) {
        let (mut segment, both) = (self.segments[0], self.rule.memories() == 2);
        unrolled!(SEGMENTS - 1, |i| segment = segment.unless_in(self.segments[i + 1], index));
        let part = segment.len.div_ceil(WEIGHTS_PER_ITEM as u64);
        let own: [u64; WEIGHTS_PER_ITEM] = from_fn(|i| index - segment.start + i as u64 * part);
        let values = |address: u64, i: usize| Global::<T>::at(address).offset(own[i] as i64);
        let memory = |kind: usize, i: usize| Global::<T::Wide>::at(segment.memories[kind]).offset(own[i] as i64);
        let exists = |i: usize| own[i] < segment.len;
        let loaded: [_; WEIGHTS_PER_ITEM] = from_fn(|i| {
            let weight = values(segment.weights, i).read_or_zero(exists(i));
            let gradient = values(segment.gradient, i).read_or_zero(exists(i));
            (weight, gradient, [memory(0, i).read_or_zero(exists(i)), memory(1, i).read_or_zero(exists(i) && both)])
        });

        let factors: [T::Wide; 3] = from_fn(|i| Global::at(self.factors).offset(i as i64).read());
        let decay: T::Wide = self.decay.get();
        let shrinkage: T::Wide = self.shrinkage.get();
        unrolled!(WEIGHTS_PER_ITEM, |i| if exists(i) {
            let (weight, gradient, mut memories) = loaded[i];
            let weight = weight.widen();
            let gradient = if decay == Real::ZERO { gradient.widen() } else { gradient.widen() + decay * weight };
            let weight = if shrinkage == Real::ZERO { weight } else { weight - factors[0] * shrinkage * weight };
            values(segment.weights, i).write(T::narrow(weight - self.change(factors, gradient, &mut memories)));
            memory(0, i).write(memories[0]);
            memory(1, i).write_if(both, memories[1]);
        });
    }

    kernels!(Update, 2: update_f16, update_bf16, update_f32, update_f64);
}
