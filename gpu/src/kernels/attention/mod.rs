//! Attention and its gradients, on the [tile API](crate::tile). No matrix of scores ever leaves the registers.
//!
//! The forward pass keeps a running maximum and sum for each query (Dao and others, 2022), and saves the logarithm of that sum. From
//! it, the backward pass computes the probabilities again. It has one kernel for the queries and one for the keys and values. That
//! takes seven products where atomic additions would take five, and gives the same bits every time.

mod backward;
mod forward;

use core::f32::consts::LOG2_E;

use super::Kernel;
use crate::device::memory::Global;
use crate::math::{DType, SmallDivisor};
use crate::tile::stack::Stack;
use crate::tile::{self, Half, MatrixInput, MatrixOutput, RegisterTile, Stored};
use crate::{bf16, f16, thread};

/// The most queries or keys.
pub const MAX_LENGTH: usize = 1 << 30;
/// A mask's rows have a multiple of so many bits.
pub const MASK_ALIGNMENT: usize = 128;

/// Each stack has the axes batch, head, position and size.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Problem {
    /// The queries, the keys, the values, and the result's gradient. On Hopper the launch has a tensor map for each.
    pub inputs: [Stack; 4],
    /// The result, or the queries' gradient, or those of the keys and of the values.
    pub outputs: [Stack; 2],
    /// The address of an f32 for each query: the logarithm to base 2 of its softmax's divisor, or infinity if it sees no key.
    pub logarithms: u64,
    /// That of an f32 for each query: the inner product of its result with that result's gradient.
    pub deltas: u64,
    /// That of a bit for each batch and key, which is set if the key counts. Zero stands for no mask.
    pub mask: u64,
    /// It is above zero.
    pub scale: f32,
    /// Query i sees the keys up to i + `lead`.
    pub lead: i32,
    /// The parts of a head, each of which has as many positions as a block takes, and the heads of the first output.
    pub parts: SmallDivisor,
    pub heads: SmallDivisor,
    /// The heads of queries that share one of keys and values.
    pub group: SmallDivisor,
}

/// Which kernel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pass {
    Forward,
    Queries,
    KeysAndValues,
}

/// A kernel takes at most so much shared memory with one stage.
pub const LEAST_SHARED_BYTES: u32 = 96 << 10;

/// For f16 or bf16, and a `size` of 64 or 128. A block takes half as many positions as it has threads.
///
/// Heads of 64 leave the registers for a third warpgroup. For the keys that holds only on Hopper, whose factors need no registers.
pub fn kernel(pass: Pass, dtype: DType, size: usize, is_hopper: bool) -> Kernel<Problem> {
    macro_rules! instances {
        ($T:ty, $SIZE:literal, $ROWS:literal: $forward:ident $queries:ident $keys:ident) => {
            match pass {
                Pass::Forward => entry!($forward(Problem) = forward::run::<$T, $SIZE, $ROWS>, 2 * $ROWS, 1),
                Pass::Queries => entry!($queries(Problem) = backward::queries::<$T, $SIZE, $ROWS>, 2 * $ROWS, 1),
                Pass::KeysAndValues if is_hopper => entry!(
                    target_feature = "sm_90a": $keys(Problem) = backward::keys_and_values::<$T, $SIZE, $ROWS>, 2 * $ROWS, 1
                ),
                Pass::KeysAndValues => entry!(
                    not(target_feature = "sm_90a"): $keys(Problem) = backward::keys_and_values::<$T, $SIZE, 128>, 256, 1
                ),
            }
        };
    }
    match (dtype, size) {
        (DType::F16, 64) => {
            instances!(f16, 64, 192: attention_forward_f16_64 attention_queries_f16_64 attention_keys_f16_64)
        }
        (DType::F16, _) => {
            instances!(f16, 128, 128: attention_forward_f16_128 attention_queries_f16_128 attention_keys_f16_128)
        }
        (_, 64) => {
            instances!(bf16, 64, 192: attention_forward_bf16_64 attention_queries_bf16_64 attention_keys_bf16_64)
        }
        _ => instances!(bf16, 128, 128: attention_forward_bf16_128 attention_queries_bf16_128 attention_keys_bf16_128),
    }
}

/// The positions of one head that a block takes.
#[derive(Clone, Copy)]
struct Part {
    batch: usize,
    head: usize,
    first: usize,
}

impl Problem {
    /// The stack must have this batch and head.
    #[inline(always)]
    unsafe fn input<T: Half>(&self, index: usize, [batch, head]: [usize; 2]) -> MatrixInput<'_, T> {
        #[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
        let map = crate::device::tma::TensorMap::parameter(index as u64).0;
        #[cfg(all(target_arch = "nvptx64", not(target_feature = "sm_90a")))]
        let map = 0;
        let [batches, heads, ..] = self.inputs[index].shape;
        core::hint::assert_unchecked(batch < batches as usize && head < heads as usize);
        MatrixInput::new(map, self.inputs[index]).at([batch, head])
    }

    #[inline(always)]
    unsafe fn store<T: Stored, const SIZE: usize>(&self, index: usize, part: Part, tile: &RegisterTile<SIZE>) {
        MatrixOutput::<T>::new(self.outputs[index]).at([part.batch, part.head]).store([part.first, 0], tile);
    }

    #[inline(always)]
    fn queries(&self) -> usize {
        self.inputs[0].shape[2] as usize
    }

    #[inline(always)]
    fn keys(&self) -> usize {
        self.inputs[1].shape[2] as usize
    }

    #[inline(always)]
    fn head_of_keys(&self, part: Part) -> [usize; 2] {
        [part.batch, self.group.divide(part.head as u32).0 as usize]
    }

    /// The factor that turns a score into a power of two.
    #[inline(always)]
    fn exponent_scale(&self) -> f32 {
        self.scale * LOG2_E
    }

    /// This block's `rows` positions of the first output. A head's parts are neighbours, so they find its data in the
    /// L2 cache. Those with the most work under a causal mask come first.
    #[inline(always)]
    fn part(&self, rows: usize, pass: Pass) -> Part {
        let (rest, index) = self.parts.divide(thread::block_idx_x());
        let (batch, head) = self.heads.divide(rest);
        let index = if pass == Pass::KeysAndValues { index } else { self.parts.value - 1 - index };
        Part { batch: batch as usize, head: head as usize, first: index as usize * rows }
    }

    /// The place of a head's query in `array`, which has an f32 for each.
    #[inline(always)]
    fn of_query(&self, array: u64, [batch, head]: [usize; 2], query: usize) -> Global<f32> {
        let heads = self.inputs[0].shape[1] as usize;
        Global::at(array).offset(((batch * heads + head) * self.queries() + query) as i64)
    }

    /// The end of the keys that some query before `end` sees.
    #[inline(always)]
    fn keys_seen(&self, end: usize) -> usize {
        (end as i64 + i64::from(self.lead)).max(0).min(self.keys() as i64) as usize
    }

    /// The same for the queries that the calling warpgroup has of `part`. It skips the products with later keys.
    #[inline(always)]
    fn keys_seen_by_warpgroup(&self, part: Part) -> usize {
        let rows = tile::rows_of_warpgroup();
        if part.first + rows.start < self.queries() { self.keys_seen(part.first + rows.end) } else { 0 }
    }

    /// A bit for each of the 64 keys from `first` on that exists and is not masked.
    #[inline(always)]
    unsafe fn present_keys(&self, batch: usize, first: usize) -> u64 {
        let rest = self.keys().saturating_sub(first);
        let existing = if rest < 64 { (1 << rest) - 1 } else { u64::MAX };
        let word = (batch * self.keys().next_multiple_of(MASK_ALIGNMENT) + first) / 64;
        existing & Global::at(self.mask).offset(word as i64).read_or((self.mask != 0) & (rest > 0), u64::MAX)
    }

    /// Gives −∞ to the scores that do not count. The rows are the queries of `part`, and the columns the keys from `first` on.
    #[inline(always)]
    unsafe fn masked<const KEYS: usize>(
        &self,
        scores: RegisterTile<KEYS>,
        part: Part,
        first: usize,
    ) -> RegisterTile<KEYS> {
        let low = self.present_keys(part.batch, first);
        let high = if KEYS > 64 { self.present_keys(part.batch, first + 64) } else { u64::MAX };
        // A row sees the columns up to so many past its own index.
        let reach = (part.first as i64 + i64::from(self.lead) - first as i64).min(KEYS as i64) as i32;
        if (low & high == u64::MAX) & (reach >= KEYS as i32 - 1) {
            return scores;
        }
        let words = [low as u32, (low >> 32) as u32, high as u32, (high >> 32) as u32];
        scores.map_indexed(|[row, column], score| {
            let is_present = words[column / 32 % 4] >> (column % 32) & 1 == 1;
            if is_present & (column as i32 <= row as i32 + reach) { score } else { f32::NEG_INFINITY }
        })
    }
}
