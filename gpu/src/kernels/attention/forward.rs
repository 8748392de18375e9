//! The forward pass. A block keeps its queries, and the keys and values stream past them.

use super::{Pass, Problem};
use crate::device::grid;
use crate::fast;
use crate::math::Real;
use crate::tile::{Half, Memory, PerRow, RegisterTile, Stored};

/// The keys of a stage.
const KEYS: usize = 128;

#[inline(always)]
pub(super) unsafe fn run<T: Half + Stored, const SIZE: usize, const ROWS: usize>(p: &Problem) {
    let part = p.part(ROWS, Pass::Forward);
    let q = p.input::<T>(0, [part.batch, part.head]);
    let k = p.input::<T>(1, p.head_of_keys(part));
    let v = p.input::<T>(2, p.head_of_keys(part));
    let scale = p.exponent_scale();
    grid::wait_for_earlier_kernels();

    let mut memory = Memory::new();
    let queries = memory.load(q.tile::<ROWS, SIZE>([part.first, 0]));
    let steps = 0..p.keys_seen(part.first + ROWS).div_ceil(KEYS);
    let loads = steps.map(|step| (k.tile::<KEYS, SIZE>([step * KEYS, 0]), v.tile::<KEYS, SIZE>([step * KEYS, 0])));
    let mut pipeline = memory.pipeline(loads);
    let queries = queries.wait();

    // The weights are 2 to the power of the scaled score less `shift`, which follows each row's largest score so far.
    let mut largest = PerRow::splat(f32::NEG_INFINITY);
    let mut shift = PerRow::splat(0.0);
    let mut total = PerRow::splat(0.0);
    let mut sums = RegisterTile::<SIZE>::zeros();
    let mut first_key = 0;
    while let Some((keys, values)) = pipeline.next_stage() {
        let scores = p.masked(RegisterTile::<KEYS>::product(queries, keys.t()), part, first_key);
        let before = largest;
        largest = largest.zip(scores.row_maxima(), f32::max);
        shift = largest.map(|largest| if largest == f32::NEG_INFINITY { 0.0 } else { largest * scale });
        let weights = scores.zip_rows(shift, |score, shift| fast::exp2(score.fma(scale, -shift)));

        // What was summed with the last shift shrinks to fit the new one.
        let shrink = before.zip(shift, |before, shift| fast::exp2(before * scale - shift));
        total = total.zip(shrink, |total, shrink| total * shrink).zip(weights.row_sums(), |old, new| old + new);
        sums = sums.zip_rows(shrink, |sum, shrink| sum * shrink);
        sums.add_product(&weights.rounded::<T>(), values);
        first_key += KEYS;
    }

    let share = total.map(|total| if total == 0.0 { 0.0 } else { 1.0 / total });
    p.store::<T, SIZE>(0, part, &sums.zip_rows(share, |sum, share| sum * share));
    let logarithms =
        total.zip(shift, |total, shift| if total == 0.0 { f32::INFINITY } else { fast::log2(total) + shift });
    logarithms.for_each(|row, logarithm| {
        let query = part.first + row;
        p.of_query(p.logarithms, [part.batch, part.head], query).write_if(query < p.queries(), logarithm);
    });
}
