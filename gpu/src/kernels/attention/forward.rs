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

/// The parts that a block takes. Every other round runs backwards over the blocks, which evens out their work under a causal mask.
#[derive(Clone, Copy)]
struct Rounds<'a, const SIZE: usize, const ROWS: usize> {
    problem: &'a Problem,
    next: u32,
}

impl<const SIZE: usize, const ROWS: usize> Rounds<'_, SIZE, ROWS> {
    const MAY_BE_SEVERAL: bool = can_stay(SIZE) && cfg!(any(target_feature = "sm_90a", not(target_arch = "nvptx64")));

    #[inline(always)]
    fn all_parts(&self) -> u32 {
        self.problem.outputs[0].shape[0] * self.problem.heads.value * self.problem.parts.value
    }

    #[inline(always)]
    fn are_several(&self) -> bool {
        Self::MAY_BE_SEVERAL && thread::grid_dim_x() < self.all_parts()
    }
}

impl<const SIZE: usize, const ROWS: usize> Iterator for Rounds<'_, SIZE, ROWS> {
    /// A part, and its steps over the keys. It has one stage more than that.
    type Item = (Part, u32);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let round = self.next;
        self.next += 1;
        let blocks = thread::grid_dim_x();
        let place = if round.is_multiple_of(2) { thread::block_idx_x() } else { blocks - 1 - thread::block_idx_x() };
        let number = if Self::MAY_BE_SEVERAL { round * blocks + place } else { thread::block_idx_x() };
        if round > 0 && !(Self::MAY_BE_SEVERAL && number < self.all_parts()) {
            return None;
        }
        let part = self.problem.part(number, ROWS, Pass::Forward);
        Some((part, self.problem.keys_seen(part.first + ROWS).div_ceil(KEYS) as u32))
    }
}

#[inline(always)]
pub(super) unsafe fn run<T: Half + Stored, const SIZE: usize, const ROWS: usize>(p: &Problem) {
    let mut rounds = Rounds::<SIZE, ROWS> { problem: p, next: 0 };
    let loads_of_queries = rounds.map(inlined_closure!(|(part, _): (Part, u32)| p
        .input::<T>(0, [part.batch, part.head])
        .tile::<ROWS, SIZE>([part.first, 0])));

    // The loads run ahead of the products, so they keep their own place: a head, its steps, and the next stage.
    let mut ahead = rounds;
    let mut place = ([0u32; 2], 0u32, 1u32);
    let loads_of_keys = iter::from_fn(inlined_closure!(move || {
        if place.2 > place.1 {
            let (part, steps) = ahead.next()?;
            place = (p.head_of_keys(part).map(|index| index as u32), steps, 0);
        }
        let (head, steps, stage) = place;
        place.2 += 1;
        // The first stage has no values and the last no keys. A tile past the end reads nothing.
        let tile = inlined_closure!(|input: usize, step: u32| {
            let first = if step < steps { step as usize * KEYS } else { p.keys() };
            p.input::<T>(input, head.map(|index| index as usize)).tile::<KEYS, SIZE>([first, 0])
        });
        Some((tile(1, stage), tile(2, stage.wrapping_sub(1))))
    }));
    grid::wait_for_earlier_kernels();

    let mut memory = Memory::new();
    let mut of_queries = memory.pipeline_of(if rounds.are_several() { 2 } else { 1 }, loads_of_queries);
    let mut of_keys = memory.pipeline(loads_of_keys);
    while let Some((part, steps)) = rounds.next()
        && let Some(queries) = of_queries.next_stage()
    {
        let own_steps = p.keys_seen_by_warpgroup(part).div_ceil(KEYS) as u32;
        let mut softmax = Softmax::new(p.exponent_scale());
        let mut sums = RegisterTile::<SIZE>::zeros();
        let Some((keys, _)) = of_keys.next_stage() else { break };
        let mut weights = softmax.weigh(p.masked(RegisterTile::product(queries, keys.t()), part, 0)).0.rounded::<T>();
        for step in 1..steps + 1 {
            let Some((keys, values)) = of_keys.next_stage() else { break };
            if step < own_steps {
                let scores = p.masked(RegisterTile::product(queries, keys.t()), part, step as usize * KEYS);
                let (next, shrink) =
                    sums.add_product_while(&weights, values, inlined_closure!(|| softmax.weigh(scores)));
                sums = sums.zip_rows(shrink, |sum, shrink| sum * shrink);
                weights = next.rounded();
            } else if step == own_steps {
                sums.add_product(&weights, values);
            }
        }
        store::<T, SIZE>(p, part, sums, softmax);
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
