//! The generator's bits on the host, for `rand`.

use std::convert::Infallible;

use ironwarp_gpu::math::philox;
use rand_core::{SeedableRng, TryRng, utils};

/// Philox4x32-10 as a random number generator of the `rand` crate.
///
/// `Philox::new(seed, n)` gives the words that a [`Generator`](super::Generator) with that seed makes its draw number
/// `n` from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Philox {
    seed: u64,
    stream: u64,
    /// Of the next four words.
    index: u64,
    words: [u32; 4],
    /// How many of `words` have been given out.
    used: usize,
}

impl Philox {
    /// The start of one of a seed's 2⁶⁴ independent streams.
    pub fn new(seed: u64, stream: u64) -> Self {
        Self { seed, stream, index: 0, words: [0; 4], used: 4 }
    }
}

impl TryRng for Philox {
    type Error = Infallible;

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        if self.used == self.words.len() {
            (self.words, self.used) = (philox(self.seed, self.stream, self.index), 0);
            self.index = self.index.wrapping_add(1);
        }
        self.used += 1;
        Ok(self.words[self.used - 1])
    }

    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        utils::next_u64_via_u32(self)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        utils::fill_bytes_via_next_word(bytes, || self.try_next_u32())
    }
}

/// The seed is taken as it is, little-endian, and the stream is the first.
impl SeedableRng for Philox {
    type Seed = [u8; 8];

    fn from_seed(seed: [u8; 8]) -> Self {
        Self::new(u64::from_le_bytes(seed), 0)
    }

    fn seed_from_u64(seed: u64) -> Self {
        Self::new(seed, 0)
    }
}
