//! The gamma, beta, Poisson and binomial distributions. The CPU runs the same code, so all devices give the same bits.

use core::f64::consts::TAU;

use super::INDEX_BITS;
use crate::math::distribution::{Distribution, Interval, Normal, Uniform};
use crate::math::{exp, floor, log, log1p, philox, sqrt};

/// Below this mean, a count is found by walking up its distribution function.
const SMALL_MEAN: f64 = 10.0;
/// An attempt fails less than half the time, so only a parameter that is not a number ever uses these up.
const MAX_ATTEMPTS: u32 = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u32)]
pub enum Law {
    /// An f64, from its shape.
    Gamma,
    /// An f64, from its two shapes.
    Beta,
    /// An i64, from its mean.
    Poisson,
    /// An i64, from the trials and the probability.
    Binomial,
}

/// The random words of one element.
struct Words {
    seed: u64,
    stream: u64,
    counter: u64,
}

impl Words {
    #[inline(always)]
    fn next<D: Distribution<Group = [f64; 2]>>(&mut self) -> [f64; 2] {
        let words = philox(self.seed, self.stream, self.counter);
        self.counter = self.counter.wrapping_add(1 << INDEX_BITS);
        D::sample(words, Interval::default())
    }

    /// Two uniform numbers that are above 0, and at most 1.
    #[inline(always)]
    fn units(&mut self) -> [f64; 2] {
        self.next::<Uniform<f64>>().map(|unit| 1.0 - unit)
    }
}

impl Law {
    /// The bits of the element `index` of a draw.
    #[inline(always)]
    pub fn sample(self, seed: u64, stream: u64, index: u64, [first, second]: [f64; 2]) -> u64 {
        let mut words = Words { seed, stream, counter: index };
        match self {
            Self::Gamma | Self::Beta => continuous(&mut words, first, (self == Self::Beta).then_some(second)).to_bits(),
            Self::Poisson | Self::Binomial => {
                // A binomial count of the rarer outcome has the smaller mean.
                let is_binomial = self == Self::Binomial;
                let is_mirrored = is_binomial && second > 0.5;
                let counts = if is_binomial {
                    Counts::binomial(first, if is_mirrored { 1.0 - second } else { second })
                } else {
                    Counts { mean: first, trials: f64::INFINITY, probability: 0.0 }
                };
                let count = counts.sample(&mut words);
                (if is_mirrored { first - count } else { count }) as i64 as u64
            }
        }
    }
}

/// A gamma variate as `factor * exp(exponent)`, since one of a small shape may be too small for an f64.
#[derive(Clone, Copy)]
struct Gamma {
    factor: f64,
    exponent: f64,
}

impl Gamma {
    /// Marsaglia and Tsang's method (2000). A shape below 1 is drawn as one more, times a uniform number to the power of 1 / shape.
    #[inline(always)]
    fn sample(words: &mut Words, shape: f64) -> Self {
        let is_small = shape < 1.0;
        let centre = if is_small { shape + 1.0 } else { shape } - 1.0 / 3.0;
        let spread = 1.0 / sqrt(9.0 * centre);
        for _ in 0..MAX_ATTEMPTS {
            let [normal, _] = words.next::<Normal<f64>>();
            let [unit, boost] = words.units();
            let step = spread * normal;
            let square = normal * normal;
            // (1 + step)³ − 1, without the cancellation.
            let growth = step * (3.0 + step * (3.0 + step));
            let is_surely_under = unit < 1.0 - 0.0331 * square * square;
            if step > -1.0 && (is_surely_under || log(unit) < 0.5 * square + centre * (3.0 * log1p(step) - growth)) {
                let root = 1.0 + step;
                let exponent = if is_small { (log(boost) - f64::MIN_POSITIVE) / shape } else { 0.0 };
                return Self { factor: centre * root * root * root, exponent };
            }
        }
        Self { factor: f64::NAN, exponent: 0.0 }
    }
}

/// A gamma variate or, with an `other_shape`, its share of its sum with a second one, which is a beta variate.
#[inline(always)]
fn continuous(words: &mut Words, shape: f64, other_shape: Option<f64>) -> f64 {
    // A loop keeps the kernel to one copy of the method.
    let mut earlier = Gamma { factor: 1.0, exponent: 0.0 };
    let mut latest = earlier;
    let mut own_shape = shape;
    for _ in 0..1 + u32::from(other_shape.is_some()) {
        earlier = latest;
        latest = Gamma::sample(words, own_shape);
        own_shape = other_shape.unwrap_or(shape);
    }
    let ratio = latest.factor / earlier.factor * exp(latest.exponent - earlier.exponent);
    let Some(other_shape) = other_shape else { return ratio };
    if ratio.is_nan() && earlier.exponent == f64::NEG_INFINITY {
        // With shapes so small that both exponents overflow, all the mass lies at the two ends.
        return f64::from(u8::from(words.units()[0] <= shape / (shape + other_shape)));
    }
    1.0 / (1.0 + ratio)
}

/// The logarithm of the Poisson probability of `count`. For a large count it is Stirling's series, arranged so that no large terms
/// cancel.
#[inline(always)]
fn log_poisson(count: f64, mean: f64) -> f64 {
    const SERIES_FROM: f64 = 16.0;
    let excess = count - mean;
    if count < SERIES_FROM {
        let mut product = 1.0;
        let mut factor = 1.0;
        while factor <= count {
            product *= mean / factor;
            factor += 1.0;
        }
        return log(product) - mean;
    }
    let inverse = 1.0 / count;
    let square = inverse * inverse;
    let correction = inverse * (1.0 / 12.0 - square * (1.0 / 360.0 - square * (1.0 / 1260.0 - square / 1680.0)));
    excess - count * log1p(excess / mean) - 0.5 * log(TAU * count) - correction
}

/// A binomial distribution whose probability is at most a half, or a Poisson distribution, which has infinitely many trials.
struct Counts {
    mean: f64,
    trials: f64,
    probability: f64,
}

impl Counts {
    #[inline(always)]
    fn binomial(trials: f64, probability: f64) -> Self {
        Self { mean: trials * probability, trials, probability }
    }

    #[inline(always)]
    fn is_poisson(&self) -> bool {
        self.trials == f64::INFINITY
    }

    #[inline(always)]
    fn sample(&self, words: &mut Words) -> f64 {
        if self.mean >= SMALL_MEAN { self.by_rejection(words) } else { self.by_inversion(words) }
    }

    #[inline(always)]
    fn by_inversion(&self, words: &mut Words) -> f64 {
        let [mut unit, _] = words.next::<Uniform<f64>>();
        let per_failure = 1.0 / (1.0 - self.probability);
        let mut mass = exp(if self.is_poisson() { -self.mean } else { self.trials * log1p(-self.probability) });
        let mut count = 0.0;
        // Rounding may leave a rest of the unit that no mass covers. The walk then ends where the masses no longer count.
        while unit >= mass && count < self.trials && (count < self.mean || mass > f64::EPSILON / 16.0) {
            unit -= mass;
            mass *= (self.mean - count * self.probability) * per_failure / (count + 1.0);
            count += 1.0;
        }
        count
    }

    /// The logarithm of the probability of `count`, less that of `reference` if the distribution is binomial. A binomial
    /// probability is proportional to the product of the Poisson probabilities of its successes and its failures.
    #[inline(always)]
    fn log_mass(&self, count: f64, reference: f64) -> f64 {
        let mut sum = 0.0;
        for term in 0..if self.is_poisson() { 1 } else { 4 } {
            let successes = if term < 2 { count } else { reference };
            let are_failures = term % 2 == 1;
            let own = if are_failures { self.trials - successes } else { successes };
            let part = log_poisson(own, if are_failures { self.trials - self.mean } else { self.mean });
            sum += if term < 2 { part } else { -part };
        }
        sum
    }

    /// Hörmann's transformed rejection with a squeeze (1993), with his constants for each of the two distributions.
    #[inline(always)]
    fn by_rejection(&self, words: &mut Words) -> f64 {
        let deviation = sqrt(self.mean * (1.0 - self.probability));
        let is_poisson = self.is_poisson();
        let width = 2.53 * deviation + if is_poisson { 0.931 } else { 1.15 };
        let tails =
            if is_poisson { 0.02483 * width - 0.059 } else { 0.0248 * width - 0.0873 + 0.01 * self.probability };
        let centre = self.mean + if is_poisson { 0.43 } else { 0.5 };
        let squeeze = if is_poisson { 0.9277 - 3.6224 / (width - 2.0) } else { 0.92 - 4.2 / width };
        let height = if is_poisson { 1.1239 + 1.1328 / (width - 3.4) } else { (2.83 + 5.1 / width) * deviation };
        let mode = floor(self.mean + self.probability);

        for _ in 0..MAX_ATTEMPTS {
            let [across, up] = words.units();
            let offset = across - 0.5;
            let from_end = 0.5 - offset.abs();
            let count = floor((2.0 * tails / from_end + width) * offset + centre);
            if !(count >= 0.0 && count <= self.trials && count < f64::INFINITY) {
                continue;
            }
            let is_surely_under = from_end >= 0.07 && up <= squeeze;
            if is_surely_under
                || log(up * height / (tails / (from_end * from_end) + width)) <= self.log_mass(count, mode)
            {
                return count;
            }
        }
        0.0
    }
}
