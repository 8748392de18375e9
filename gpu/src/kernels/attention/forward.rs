//! The forward pass. A block keeps its queries, and the keys and values stream past them.
//!
//! A block may take several parts of the queries in turn. The next part's tiles then arrive while this one's results are stored.
//!
//! The values lag a step behind the keys. So the tensor cores apply one step's weights while the next step's are computed.

use core::iter;

use super::{Part, Pass, Problem, can_stay};
use crate::device::grid;
use crate::math::Real;
use crate::tile::{Half, Memory, PerRow, RegisterTile, Stored};
use crate::{fast, thread};

/// The keys of a stage.
const KEYS: usize = 128;

/// A softmax that takes its scores a step at a time. A weight is 2 to the power of the scaled score less `shift`, which follows the
/// row's largest score so far.
struct Softmax {
    scale: f32,
    largest: PerRow,
    shift: PerRow,
    total: PerRow,
}

impl Softmax {
    #[inline(always)]
    fn new(scale: f32) -> Self {
        let zeros = PerRow::splat(0.0);
        Self { scale, largest: PerRow::splat(f32::NEG_INFINITY), shift: zeros, total: zeros }
    }

    /// The weights of the next `scores`, and the factor by which sums of earlier weights must shrink to fit them.
    #[inline(always)]
    fn weigh(&mut self, scores: RegisterTile<KEYS>) -> (RegisterTile<KEYS>, PerRow) {
        let scale = self.scale;
        let before = self.largest;
        self.largest = before.zip(scores.row_maxima(), f32::max);
        self.shift = self.largest.map(|largest| if largest == f32::NEG_INFINITY { 0.0 } else { largest * scale });
        let weights = scores.zip_rows(self.shift, |score, shift| fast::exp2(score.fma(scale, -shift)));
        let shrink = before.zip(self.shift, |before, shift| fast::exp2(before * scale - shift));
        self.total =
            self.total.zip(shrink, |total, shrink| total * shrink).zip(weights.row_sums(), |old, new| old + new);
        (weights, shrink)
    }
}

/// The part that this block takes in a `round`, if any. Every other round runs backwards over the blocks, which evens out their work
/// under a causal mask.
#[inline(always)]
fn part_of_round<const SIZE: usize, const ROWS: usize>(p: &Problem, round: u32) -> Option<Part> {
    if cfg!(all(target_arch = "nvptx64", not(target_feature = "sm_90a"))) || !can_stay(SIZE) {
        return if round == 0 { Some(p.part(thread::block_idx_x(), ROWS, Pass::Forward)) } else { None };
    }
    let blocks = thread::grid_dim_x();
    let place = if round.is_multiple_of(2) { thread::block_idx_x() } else { blocks - 1 - thread::block_idx_x() };
    let number = round * blocks + place;
    if number < all_parts(p) { Some(p.part(number, ROWS, Pass::Forward)) } else { None }
}

#[inline(always)]
fn all_parts(p: &Problem) -> u32 {
    p.outputs[0].shape[0] * p.heads.value * p.parts.value
}

/// A part has one stage more than this.
#[inline(always)]
fn steps_of<const ROWS: usize>(p: &Problem, part: Part) -> u32 {
    p.keys_seen(part.first + ROWS).div_ceil(KEYS) as u32
}

#[inline(always)]
pub(super) unsafe fn run<T: Half + Stored, const SIZE: usize, const ROWS: usize>(p: &Problem) {
    let mut round_of_queries = 0;
    let loads_of_queries = iter::from_fn(inlined_closure!(move || {
        let part = part_of_round::<SIZE, ROWS>(p, round_of_queries)?;
        round_of_queries += 1;
        Some(p.input::<T>(0, [part.batch, part.head]).tile::<ROWS, SIZE>([part.first, 0]))
    }));
    let mut round_of_keys = 0;
    let mut next_step = 0;
    let loads_of_keys = iter::from_fn(inlined_closure!(move || {
        let part = part_of_round::<SIZE, ROWS>(p, round_of_keys)?;
        let steps = steps_of::<ROWS>(p, part);
        // The first stage has no values and the last no keys. A tile past the end reads nothing.
        let tile = inlined_closure!(|input: usize, step: u32| {
            let first = if step < steps { step as usize * KEYS } else { p.keys() };
            p.input::<T>(input, p.head_of_keys(part)).tile::<KEYS, SIZE>([first, 0])
        });
        let loads = (tile(1, next_step), tile(2, next_step.wrapping_sub(1)));
        round_of_keys += u32::from(next_step == steps);
        next_step = if next_step == steps { 0 } else { next_step + 1 };
        Some(loads)
    }));
    grid::wait_for_earlier_kernels();

    let mut memory = Memory::new();
    let takes_several = thread::grid_dim_x() < all_parts(p);
    let mut of_queries = memory.pipeline_of(if takes_several { 2 } else { 1 }, loads_of_queries);
    let mut of_keys = memory.pipeline(loads_of_keys);
    let mut round = 0;
    while let (Some(queries), Some(part)) = (of_queries.next_stage(), part_of_round::<SIZE, ROWS>(p, round)) {
        let own_steps = p.keys_seen_by_warpgroup(part).div_ceil(KEYS) as u32;
        let mut softmax = Softmax::new(p.exponent_scale());
        let mut sums = RegisterTile::<SIZE>::zeros();
        let mut weights = RegisterTile::<KEYS>::zeros().rounded::<T>();
        for step in 0..steps_of::<ROWS>(p, part) + 1 {
            let Some((keys, values)) = of_keys.next_stage() else { break };
            if step < own_steps {
                let scores = p.masked(RegisterTile::<KEYS>::product(queries, keys.t()), part, step as usize * KEYS);
                if step == 0 {
                    weights = softmax.weigh(scores).0.rounded();
                } else {
                    let (next, shrink) =
                        sums.add_product_while(&weights, values, inlined_closure!(|| softmax.weigh(scores)));
                    sums = sums.zip_rows(shrink, |sum, shrink| sum * shrink);
                    weights = next.rounded();
                }
            } else if step == own_steps {
                sums.add_product(&weights, values);
            }
        }
        store::<T, SIZE>(p, part, sums, softmax);
        round += 1;
    }
}

#[inline(always)]
unsafe fn store<T: Stored, const SIZE: usize>(p: &Problem, part: Part, sums: RegisterTile<SIZE>, softmax: Softmax) {
    let Softmax { shift, total, .. } = softmax;
    let share = total.map(|total| if total == 0.0 { 0.0 } else { 1.0 / total });
    p.store::<T, SIZE>(0, part, &sums.zip_rows(share, |sum, share| sum * share));
    let logarithms =
        total.zip(shift, |total, shift| if total == 0.0 { f32::INFINITY } else { fast::log2(total) + shift });
    logarithms.for_each(|row, logarithm| {
        let query = part.first + row;
        p.of_query(p.logarithms, [part.batch, part.head], query).write_if(query < p.queries(), logarithm);
    });
}
