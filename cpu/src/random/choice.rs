//! Random orders and samples.

use super::Generator;
use crate::error::invalid;
use crate::plan::layout;
use crate::{DType, Extreme, Result, Side, Tensor, Unique};

/// Whether a sample may have one member several times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replacement {
    /// It may.
    With,
    /// It may not.
    Without,
}

impl Generator {
    /// The i64 numbers below `len` in random order.
    pub fn permutation(&self, len: usize) -> Result<Tensor> {
        self.integers([len], .., DType::I64)?.argsort(0)
    }

    /// Puts the slices of `x` along `axis` in the order of a [`Generator::permutation`], in place.
    pub fn shuffle(&self, x: &Tensor, axis: usize) -> Result<()> {
        let len = x.shape()[x.axis(axis).map_err(|error| error.during("shuffle"))?];
        x.check_writable("shuffle")?;
        x.assign(x.take(&self.permutation(len)?.to_device(x.device())?, axis)?)
    }

    /// A sample of the i64 numbers below `population`. They are equally likely, or have a vector of `probabilities` whose sum is 1.
    /// It waits for the device if there are probabilities, and for a small sample without replacement.
    ///
    /// ```
    /// # use ironwarp::{Device, random::{Generator, Replacement}};
    /// let hand = Generator::new(42, &Device::best())?.choice([5], 52, None, Replacement::Without)?;
    /// assert_eq!(hand.unique()?.len(), 5);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn choice(
        &self,
        shape: impl AsRef<[usize]>,
        population: usize,
        probabilities: Option<&Tensor>,
        replacement: Replacement,
    ) -> Result<Tensor> {
        let shape = shape.as_ref();
        let count = layout::checked_bytes(shape, DType::I64)? / size_of::<i64>();
        if i64::try_from(population).is_err() || (population == 0 && count > 0) {
            return Err(invalid!("choice: the population is {population}, and must be from 1 to 2⁶³ − 1"));
        }
        if replacement == Replacement::Without && count > population {
            return Err(invalid!(
                "choice: a sample of {count} without replacement exceeds the population of {population}"
            ));
        }
        let probabilities = probabilities.map(|given| self.checked_probabilities(given, population)).transpose()?;
        if count == 0 {
            return Tensor::zeros(shape, DType::I64, self.device());
        }
        let sample = match (probabilities, replacement) {
            (None, Replacement::With) => self.integers([count], 0..population as i64, DType::I64),
            (None, Replacement::Without) => self.distinct(count, population),
            (Some(probabilities), Replacement::With) => self.weighted(count, &probabilities),
            (Some(probabilities), Replacement::Without) => self.weighted_distinct(count, &probabilities),
        };
        sample?.reshape(shape)
    }

    /// The same as f64.
    fn checked_probabilities(&self, given: &Tensor, population: usize) -> Result<Tensor> {
        self.device().check_same("choice", given.device())?;
        if given.shape() != [population] {
            return Err(invalid!(
                "choice: probabilities of shape {:?} do not fit a population of {population}",
                given.shape()
            ));
        }
        let probabilities = given.to_dtype(DType::F64)?;
        if !probabilities.greater_equal(0).all(..)?.item_as::<bool>()? {
            return Err(invalid!("choice: a probability is negative or NaN"));
        }
        // The square root of the dtype's precision.
        let tolerance = match given.dtype() {
            DType::F16 | DType::BF16 => 3e-2,
            DType::F32 => 3.5e-4,
            _ => 1.5e-8,
        };
        let sum = probabilities.sum(..)?.item()?;
        if (sum - 1.0).abs() > tolerance {
            return Err(invalid!("choice: the probabilities sum to {sum}, and not to 1"));
        }
        Ok(probabilities)
    }

    /// A small sample takes the first distinct numbers of a longer one, so its cost does not follow the population.
    fn distinct(&self, count: usize, population: usize) -> Result<Tensor> {
        /// A population that is at most so many times the sample, or is this small anyway, is shuffled whole.
        const MAX_RATIO: usize = 16;
        const SMALL: usize = 1 << 12;
        if population <= SMALL || population / MAX_RATIO <= count {
            return self.permutation(population)?.slice(0, ..count)?.copy();
        }
        loop {
            let drawn = self.integers([count + count / 8 + 32], 0..population as i64, DType::I64)?;
            let firsts = drawn.unique_with(Unique::default().with_indices())?.indices.expect("they were asked for");
            if firsts.len() >= count {
                return drawn.take(&firsts.sort(0)?.slice(0, ..count)?, 0);
            }
        }
    }

    /// The probabilities become integers, whose running sums are the same on every device.
    fn weighted(&self, count: usize, probabilities: &Tensor) -> Result<Tensor> {
        const WHOLE: f64 = (1u64 << 62) as f64;
        let ends = (probabilities * WHOLE).cast(DType::I64).cumsum(0)?;
        let total = ends.select(0, ends.len() - 1)?.item_as::<i64>()?;
        ends.searchsorted(&self.integers([count], 0..total, DType::I64)?, Side::Right)
    }

    /// Each member waits an exponential time at the rate of its probability, and the first to come are taken.
    fn weighted_distinct(&self, count: usize, probabilities: &Tensor) -> Result<Tensor> {
        let possible = probabilities.count(..)?.item_as::<i64>()?;
        if (possible as usize) < count {
            return Err(invalid!("choice: only {possible} probabilities are not zero, for a sample of {count}"));
        }
        // Logarithms keep the times of tiny probabilities finite.
        let times = self.exponential(probabilities.shape(), DType::F64)?.log() - probabilities.log();
        Ok(times.eval()?.top_k(count, 0, Extreme::Smallest)?.1)
    }
}
