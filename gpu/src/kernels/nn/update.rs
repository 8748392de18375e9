//! An optimiser's step. The count of steps lies in device memory, so a replayed graph follows the schedule.

use super::{Items, kernels};
use crate::device::memory::Global;
use crate::kernels::{Kernel, THREADS};
use crate::math::{DType, Element, Real, floor, pow};

/// The tensors that one launch updates.
pub const SEGMENTS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u32)]
pub enum Rule {
    Sgd,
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
    /// The addresses of an i64, and of three f64.
    pub steps: u64,
    pub factors: u64,
    /// After t steps the rate is `rate · drop^⌊t / period⌋ / (1 + gamma · t)^power`.
    pub rate: f64,
    pub drop: f64,
    pub period: f64,
    pub gamma: f64,
    pub power: f64,
    pub betas: [f64; 2],
}

impl Items for Advance {
    /// One: the thread must read the count before it is written.
    #[inline(always)]
    fn count(&self) -> u64 {
        1
    }

    #[inline(always)]
    unsafe fn work<T: Element>(&self, _: u64) {
        let (counter, factors) = (Global::<i64>::at(self.steps), Global::<f64>::at(self.factors));
        let steps = counter.read();
        let t = steps as f64;
        let rate = self.rate * pow(self.drop, floor(t / self.period)) / pow(1.0 + self.gamma * t, self.power);
        let (first, second) = (1.0 - pow(self.betas[0], t + 1.0), 1.0 - pow(self.betas[1], t + 1.0));
        factors.write(rate);
        factors.offset(1).write(rate / first);
        factors.offset(2).write(1.0 / second);
        counter.write(steps.wrapping_add(1));
    }

    fn kernel(_: DType) -> Kernel<Self> {
        entry!(update_advance(Advance) = super::run::<f64, Advance>, THREADS, 1)
    }
}

/// A parameter, its gradient and what the rule keeps of it, all dense and in one order. The memories are wide.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Segment {
    /// Its first item.
    pub start: u64,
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
            weights: pick(self.weights, later.weights),
            gradient: pick(self.gradient, later.gradient),
            memories: [pick(self.memories[0], later.memories[0]), pick(self.memories[1], later.memories[1])],
        }
    }
}

/// An item is a weight.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Update {
    /// Those that are not used start at `len`.
    pub segments: [Segment; SEGMENTS],
    pub len: u64,
    pub rule: Rule,
    /// The address of the rate, of the same over the bias of Adam's mean, and of one over that of its squares.
    pub factors: u64,
    pub decay: f64,
    /// How much is kept of the mean, or the velocity, and of the mean square.
    pub betas: [f64; 2],
    pub epsilon: f64,
}

/// RPROP's factors for a step whose direction holds, and flips, and the limits of a step.
const RPROP: [f64; 4] = [1.2, 0.5, 1e-8, 5.0];

impl Update {
    /// What to subtract from a weight.
    #[inline(always)]
    unsafe fn change<W: Real>(&self, gradient: W, [first, second]: &mut [W; 2]) -> W {
        let factor = |index| W::from_f64(Global::at(self.factors).offset(index).read());
        let blend = |beta: f64, old: W, new: W| W::from_f64(beta) * old + W::from_f64(1.0 - beta) * new;
        let (square, sign) = (gradient * gradient, |x: W| i32::from(x > W::ZERO) - i32::from(x < W::ZERO));
        let (numerator, mean_square) = match self.rule {
            Rule::Sgd => {
                *first = W::from_f64(self.betas[0]) * *first + factor(0) * gradient;
                return *first;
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
                *first =
                    if self.rule == Rule::AdaGrad { *first + square } else { blend(self.betas[1], *first, square) };
                (factor(0) * gradient, *first)
            }
            Rule::Adam => {
                (*first, *second) = (blend(self.betas[0], *first, gradient), blend(self.betas[1], *second, square));
                (factor(1) * *first, factor(2) * *second)
            }
        };
        numerator / (mean_square.root() + W::from_f64(self.epsilon))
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
        let own = (index - segment.start) as i64;
        let [first, second] = [0, 1].map(|i| Global::<T::Wide>::at(segment.memories[i]).offset(own));
        let place = Global::<T>::at(segment.weights).offset(own);
        let (weight, gradient) = (place.read().widen(), Global::<T>::at(segment.gradient).offset(own).read().widen());
        let mut memories = [first.read(), second.read_or_zero(both)];
        let gradient = if self.decay == 0.0 { gradient } else { gradient + T::Wide::from_f64(self.decay) * weight };
        place.write(T::narrow(weight - self.change(gradient, &mut memories)));
        first.write(memories[0]);
        second.write_if(both, memories[1]);
    }

    kernels!(Update: update_f16, update_bf16, update_f32, update_f64);
}
