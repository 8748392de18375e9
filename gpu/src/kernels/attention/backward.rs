//! The backward pass. With the probabilities P and the result's gradient G, that of the scores is P ∘ (G·Vᵀ − δ).

use super::{Pass, Problem};
use crate::device::grid;
use crate::fast;
use crate::math::Real;
use crate::tile::{self, Half, Memory, PerColumn, PerRow, RegisterTile, Stored};

/// The positions of a stage, for the queries' kernel and for the keys'.
const KEYS: usize = 64;
const QUERIES: usize = 64;

impl Problem {
    /// A query past the end gets infinity, and so probabilities of zero.
    #[inline(always)]
    unsafe fn logarithm(&self, head: [usize; 2], query: usize) -> f32 {
        self.of_query(self.logarithms, head, query).read_or(query < self.queries(), f32::INFINITY)
    }

    #[inline(always)]
    unsafe fn delta(&self, head: [usize; 2], query: usize) -> f32 {
        self.of_query(self.deltas, head, query).read_or_zero(query < self.queries())
    }
}

/// A block keeps its queries, and the keys and values stream past them.
#[inline(always)]
pub(super) unsafe fn queries<T: Half + Stored, const SIZE: usize, const ROWS: usize>(p: &Problem) {
    let part = p.part(ROWS, Pass::Queries);
    let head = [part.batch, part.head];
    let q = p.input::<T>(0, head);
    let k = p.input::<T>(1, p.head_of_keys(part));
    let v = p.input::<T>(2, p.head_of_keys(part));
    let g = p.input::<T>(3, head);
    let scale = p.exponent_scale();
    grid::wait_for_earlier_kernels();

    let mut memory = Memory::new();
    let own = memory.load((q.tile::<ROWS, SIZE>([part.first, 0]), g.tile::<ROWS, SIZE>([part.first, 0])));
    let steps = 0..p.keys_seen(part.first + ROWS).div_ceil(KEYS);
    let loads = steps.map(|step| (k.tile::<KEYS, SIZE>([step * KEYS, 0]), v.tile::<KEYS, SIZE>([step * KEYS, 0])));
    let mut pipeline = memory.pipeline(loads);
    let logarithms = PerRow::from_fn(|row| p.logarithm(head, part.first + row));
    let deltas = PerRow::from_fn(|row| p.delta(head, part.first + row));
    let (queries, gradients) = own.wait();

    let own_keys = p.keys_seen_by_warpgroup(part);
    let mut sums = RegisterTile::<SIZE>::zeros();
    let mut first_key = 0;
    while let Some((keys, values)) = pipeline.next_stage() {
        if first_key < own_keys {
            let scores = p.masked(RegisterTile::<KEYS>::product(queries, keys.t()), part, first_key);
            let (of_chances, chances) = RegisterTile::<KEYS>::product_while(
                gradients,
                values.t(),
                #[inline(always)]
                || scores.zip_rows(logarithms, |score, logarithm| fast::exp2(score.fma(scale, -logarithm))),
            );
            let of_scores =
                of_chances.zip_rows(deltas, |own, delta| own - delta).zip(&chances, |own, chance| own * chance);
            sums.add_product(&of_scores.rounded::<T>(), keys);
        }
        first_key += KEYS;
    }
    p.store::<T, SIZE>(0, part, &sums.map(|sum| sum * p.scale));
}

/// A block keeps its keys and values, and the queries of all heads that share them stream past. The scores are transposed: a row is
/// a key.
#[inline(always)]
pub(super) unsafe fn keys_and_values<T: Half + Stored, const SIZE: usize, const ROWS: usize>(p: &Problem) {
    let part = p.part(ROWS, Pass::KeysAndValues);
    let k = p.input::<T>(1, [part.batch, part.head]);
    let v = p.input::<T>(2, [part.batch, part.head]);
    let scale = p.exponent_scale();
    grid::wait_for_earlier_kernels();

    let mut memory = Memory::new();
    let own = memory.load((k.tile::<ROWS, SIZE>([part.first, 0]), v.tile::<ROWS, SIZE>([part.first, 0])));
    let mut steps = Steps::new(p, part.head as u32, part.first);
    let loads = steps.clone().map(|(head, first)| {
        let tile = |input| p.input::<T>(input, [part.batch, head]).tile::<QUERIES, SIZE>([first, 0]);
        (tile(0), tile(3))
    });
    let mut pipeline = memory.pipeline(loads);
    // These come from global memory, a step before they are needed.
    let of_queries = inlined_closure!(|steps: &Steps| {
        let (head, first) = steps.clone().next().unwrap_or((0, p.queries()));
        let logarithms = PerColumn::<QUERIES>::from_fn(|column| p.logarithm([part.batch, head], first + column));
        (logarithms, PerColumn::<QUERIES>::from_fn(|column| p.delta([part.batch, head], first + column)))
    });
    let mut ahead = of_queries(&steps);
    let (keys, values) = own.wait();

    let mut of_keys = RegisterTile::<SIZE>::zeros();
    let mut of_values = RegisterTile::<SIZE>::zeros();
    while let (Some((queries, gradients)), Some((_, first))) = (pipeline.next_stage(), steps.next()) {
        let (logarithms, deltas) = core::mem::replace(&mut ahead, of_queries(&steps));
        // A column sees the rows up to so many past its own index.
        let reach = (first as i64 + i64::from(p.lead) - part.first as i64).min(ROWS as i64) as i32;
        let first_row = tile::rows_of_warpgroup().start;
        if part.first + first_row >= p.keys() || reach + QUERIES as i32 <= first_row as i32 {
            continue;
        }
        let mut scores = RegisterTile::<QUERIES>::product(keys, queries.t());
        if reach < ROWS as i32 - 1 {
            let is_seen = |[row, column]: [usize; 2]| row as i32 - column as i32 <= reach;
            scores = scores.map_indexed(|index, score| if is_seen(index) { score } else { f32::NEG_INFINITY });
        }
        let (of_chances, chances) = RegisterTile::<QUERIES>::product_while(
            values,
            gradients.t(),
            #[inline(always)]
            || scores.zip_columns(&logarithms, |score, logarithm| fast::exp2(score.fma(scale, -logarithm))),
        );
        let of_scores = of_values.add_product_while(
            &chances.rounded::<T>(),
            gradients,
            #[inline(always)]
            || of_chances.zip_columns(&deltas, |own, delta| own - delta).zip(&chances, |own, chance| own * chance),
        );
        of_keys.add_product(&of_scores.rounded::<T>(), queries);
    }

    // A masked key has had a row like any other, which has touched nothing else.
    let is_present =
        PerRow::from_fn(|row| (p.present_keys(part.batch, part.first + row / 64 * 64) >> (row % 64) & 1) as f32);
    p.store::<T, SIZE>(
        0,
        part,
        &of_keys.zip_rows(is_present, |sum, is_present| if is_present > 0.0 { sum * p.scale } else { 0.0 }),
    );
    p.store::<T, SIZE>(
        1,
        part,
        &of_values.zip_rows(is_present, |sum, is_present| if is_present > 0.0 { sum } else { 0.0 }),
    );
}

/// The head and the first query of each stage in which some query sees a block's keys.
#[derive(Clone)]
struct Steps {
    heads: core::ops::Range<u32>,
    queries: core::ops::Range<u32>,
    next: u32,
}

impl Steps {
    #[inline(always)]
    fn new(p: &Problem, head_of_keys: u32, first_key: usize) -> Self {
        // The last query sees every key, so this is before the end.
        let first = (first_key as i64 - i64::from(p.lead)).max(0) as u32 / QUERIES as u32 * QUERIES as u32;
        let first_head = head_of_keys * p.group.value;
        Self { heads: first_head..first_head + p.group.value, queries: first..p.queries() as u32, next: first }
    }
}

impl Iterator for Steps {
    type Item = (usize, usize);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.heads.is_empty() {
            return None;
        }
        let step = (self.heads.start as usize, self.next as usize);
        self.next += QUERIES as u32;
        if self.next >= self.queries.end {
            self.heads.start += 1;
            self.next = self.queries.start;
        }
        Some(step)
    }
}
