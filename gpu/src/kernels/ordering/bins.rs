//! The bin that a value falls in. The CPU uses the same code.

use crate::math::{Real, cast};

/// The bins of a histogram. Each includes its lower edge, and the last its upper edge too.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Edges {
    /// Of one more ascending values than there are bins.
    pub address: u64,
    /// The two numbers of [`Self::guessing`], in both precisions, so that a kernel for f32 has no f64 to convert.
    single: [f32; 2],
    double: [f64; 2],
}

impl Edges {
    /// A guess of a value's bin is its distance from the first edge, times `bins_per_unit`. The guess is right if it is more than
    /// `margin` from a whole number. With a margin of 1, no guess is even tried. The address is left as zero.
    pub fn guessing(bins_per_unit: f64, margin: f64) -> Self {
        Self { address: 0, single: [bins_per_unit as f32, margin as f32], double: [bins_per_unit, margin] }
    }

    pub fn at(self, address: u64) -> Self {
        Self { address, ..self }
    }

    pub fn margin(&self) -> f64 {
        self.double[1]
    }
}

/// [`Edges`] in the type `T` of the edges.
pub struct Locator<T> {
    bins: u32,
    first: T,
    last: T,
    bins_per_unit: T,
    margin: T,
}

impl<T: Real> Locator<T> {
    /// `edge` reads an edge. There are from 1 to 2³¹ bins.
    #[inline(always)]
    pub fn new(edges: &Edges, bins: u32, edge: impl Fn(u32) -> T) -> Self {
        let [bins_per_unit, margin] = if size_of::<T>() == 4 { edges.single.map(cast) } else { edges.double.map(cast) };
        Self { bins, first: edge(0), last: edge(bins), bins_per_unit, margin }
    }

    /// The bin of `value`, or the number of bins if it is in none.
    #[inline(always)]
    pub fn bin(&self, value: T, edge: impl Fn(u32) -> T) -> u32 {
        let position = (value - self.first) * self.bins_per_unit;
        let guess = cast::<T, u32>(position).min(self.bins - 1);
        let fraction = position - cast::<u32, T>(guess);
        let is_inside = (value >= self.first) & (value <= self.last);
        let is_sure = (fraction > self.margin) & (fraction < T::ONE - self.margin);
        if is_sure | !is_inside {
            return if is_inside { guess } else { self.bins };
        }

        // The bin is from `low` to below `high`. The first two probes settle a guess that is right, and bisection any other.
        let mut low = 0;
        let mut high = self.bins;
        let mut tests_the_guess = self.margin < T::ONE;
        let mut probe = if tests_the_guess { guess.max(1) } else { high / 2 };
        while high - low > 1 {
            let is_above = value >= edge(probe);
            if is_above {
                low = probe;
            } else {
                high = probe;
            }
            let neighbour = if is_above { probe + 1 } else { probe - 1 };
            probe = if tests_the_guess { neighbour } else { low + (high - low) / 2 };
            tests_the_guess = false;
        }
        low
    }
}
