//! Random numbers for one thread.

use crate::math::distribution::{Distribution, Interval, Normal, Uniform};
use crate::math::philox;

/// A stream of random numbers that depends only on a seed and the stream's number, so it is the same on every device and
/// for any grid. Give each element, or each thread, a stream of its own. It is not for cryptography.
///
/// It is Philox4x32-10, as the host's `Generator` is, and costs nothing to start.
#[derive(Clone, Debug)]
pub struct Random {
    seed: u64,
    stream: u64,
    drawn: u64,
}

impl Random {
    /// The start of a stream.
    #[inline(always)]
    pub fn new(seed: u64, stream: u64) -> Self {
        Self { seed, stream, drawn: 0 }
    }

    /// The next 128 bits. Each other method takes one such draw, so those that give several values are the cheapest.
    #[inline(always)]
    pub fn words(&mut self) -> [u32; 4] {
        self.drawn = self.drawn.wrapping_add(1);
        philox(self.seed, self.stream, self.drawn.wrapping_sub(1))
    }

    #[inline(always)]
    fn draw<D: Distribution>(&mut self) -> D::Group {
        D::sample(self.words(), Interval::default())
    }

    /// From 0 up to, but never, 1.
    #[inline(always)]
    pub fn uniform(&mut self) -> f32 {
        self.uniforms()[0]
    }

    /// Four of [`Self::uniform`].
    #[inline(always)]
    pub fn uniforms(&mut self) -> [f32; 4] {
        self.draw::<Uniform<f32>>()
    }

    /// As [`Self::uniform`], with 53 bits.
    #[inline(always)]
    pub fn uniform_f64(&mut self) -> f64 {
        self.draw::<Uniform<f64>>()[0]
    }

    /// Normally distributed, with mean 0 and variance 1.
    #[inline(always)]
    pub fn normal(&mut self) -> f32 {
        self.normals()[0]
    }

    /// Four of [`Self::normal`].
    #[inline(always)]
    pub fn normals(&mut self) -> [f32; 4] {
        self.draw::<Normal<f32>>()
    }

    /// As [`Self::normal`], in f64.
    #[inline(always)]
    pub fn normal_f64(&mut self) -> f64 {
        self.draw::<Normal<f64>>()[0]
    }

    /// An integer from 0 up to, but never, `end`. It is 0 if `end` is.
    #[inline(always)]
    pub fn below(&mut self, end: u32) -> u32 {
        let [low, high, ..] = self.words().map(u64::from);
        ((high * u64::from(end) + ((low * u64::from(end)) >> 32)) >> 32) as u32
    }
}
