//! The forward pass. A block keeps its queries, and the keys and values stream past them.
//!
//! The values lag a step behind the keys. So the tensor cores apply one step's weights while the next step's are computed.

use super::{Part, Pass, Problem};
use crate::device::grid;
use crate::fast;
use crate::math::Real;
use crate::tile::{Half, Memory, PerRow, RegisterTile, Stored};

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

#[inline(always)]
pub(super) unsafe fn run<T: Half + Stored, const SIZE: usize, const ROWS: usize>(p: &Problem) {
    let part = p.part(ROWS, Pass::Forward);
    let q = p.input::<T>(0, [part.batch, part.head]);
    let k = p.input::<T>(1, p.head_of_keys(part));
    let v = p.input::<T>(2, p.head_of_keys(part));
    grid::wait_for_earlier_kernels();

    let mut memory = Memory::new();
    let queries = memory.load(q.tile::<ROWS, SIZE>([part.first, 0]));
    let steps = p.keys_seen(part.first + ROWS).div_ceil(KEYS) as u32;
    // The first stage has no values and the last no keys. A tile past the end reads nothing.
    let corner = |step: u32| [if step < steps { step as usize * KEYS } else { p.keys() }, 0];
    let loads = (0..steps + 1)
        .map(|step| (k.tile::<KEYS, SIZE>(corner(step)), v.tile::<KEYS, SIZE>(corner(step.wrapping_sub(1)))));
    let mut pipeline = memory.pipeline(loads);
    let queries = queries.wait();

    let own_steps = p.keys_seen_by_warpgroup(part).div_ceil(KEYS) as u32;
    let mut softmax = Softmax::new(p.exponent_scale());
    let Some((keys, _)) = pipeline.next_stage() else { return };
    let mut weights = softmax.weigh(p.masked(RegisterTile::product(queries, keys.t()), part, 0)).0.rounded::<T>();
    let mut sums = RegisterTile::<SIZE>::zeros();
    let mut step = 1;
    while let Some((keys, values)) = pipeline.next_stage() {
        if step < own_steps {
            let scores = p.masked(RegisterTile::product(queries, keys.t()), part, step as usize * KEYS);
            let (next, shrink) = sums.add_product_while(&weights, values, inlined_closure!(|| softmax.weigh(scores)));
            sums = sums.zip_rows(shrink, |sum, shrink| sum * shrink);
            weights = next.rounded();
        } else if step == own_steps {
            sums.add_product(&weights, values);
        }
        step += 1;
    }
    store::<T, SIZE>(p, part, sums, softmax);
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
