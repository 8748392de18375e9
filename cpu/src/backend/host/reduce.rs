//! One pass of a reduction on the CPU, over chunks of its expression that stay in the cache.

use std::mem::replace;
use std::ops::Range;

use ironwarp_gpu::kernels::reduce::{self, Fold, Kernels, Output, Reducer, Visitor};

use super::elementwise::{CHUNK, Chunks, TASK};
use super::sharing::each_short_task;
use crate::Result;
use crate::plan::elementwise::Loops;
use crate::plan::reduce::{Cut, MAX_CHAIN, Span};

/// The reducers that run side by side along a row.
const LANES: usize = 32;

pub(in crate::backend) fn cut(span: Span) -> Cut {
    span.cut_every(if span.inner == 1 { MAX_CHAIN * LANES } else { MAX_CHAIN })
}

/// An expression's values, asked for in rising order.
struct Values<'a, 'b> {
    chunks: &'a mut Chunks<'b>,
    /// The elements at `address`.
    known: Range<usize>,
    address: u64,
}

impl Values<'_, '_> {
    /// Calls `visit` with each piece of `range`, and the elements before it. Those up to `ahead` may be computed too.
    ///
    /// # Safety
    /// As for [`Chunks::compute`], and the expression's values must be of type `T`.
    #[inline(always)]
    unsafe fn each<T>(&mut self, range: Range<usize>, ahead: usize, mut visit: impl FnMut(&[T], usize)) {
        let mut at = range.start;
        while at < range.end {
            // SAFETY: the caller vouches for the operands, and that their values are `T`s.
            let piece = unsafe {
                if !self.known.contains(&at) {
                    self.known = at..ahead.min(at + CHUNK);
                    self.address = self.chunks.compute(self.known.clone());
                }
                let first = (self.address as *const T).add(at - self.known.start);
                std::slice::from_raw_parts(first, range.end.min(self.known.end) - at)
            };
            visit(piece, at - range.start);
            at += piece.len();
        }
    }
}

/// Reducers side by side.
struct Bank<R: Reducer>(Vec<R::Value>, Vec<R::Extra>);

impl<R: Reducer> Bank<R> {
    fn new(len: usize) -> Self {
        Self(vec![R::new().parts().0; len], vec![R::new().parts().1; len])
    }

    /// Gives a value to each reducer from number `first` on. Their positions start at `at`, and lie `step` apart.
    #[inline(always)]
    fn add(&mut self, first: usize, values: &[R::Value], at: u32, step: u32) {
        let mains = &mut self.0[first..][..values.len()];
        let extras = &mut self.1[first..][..values.len()];
        for (i, &value) in values.iter().enumerate() {
            let mut state = R::from_parts(mains[i], extras[i]);
            state.add(value, at.wrapping_add((i as u32).wrapping_mul(step)));
            (mains[i], extras[i]) = state.parts();
        }
    }

    /// The totals. The reducers start again.
    #[inline(always)]
    fn drain(&mut self) -> impl Iterator<Item = R::Total> {
        let (value, extra) = R::new().parts();
        let parts = self.0.iter_mut().zip(&mut self.1);
        parts.map(move |(a, b)| R::from_parts(replace(a, value), replace(b, extra)).total())
    }
}

/// The rows that make chunk number `unit`, and the position of the first.
fn locate(cut: &Cut, unit: usize) -> (Range<usize>, usize) {
    let start = unit / cut.chunks() * cut.span.len;
    let first = unit % cut.chunks() * cut.chunk;
    (start + first..start + cut.span.len.min(first + cut.chunk), first)
}

/// # Safety
/// As for [`reduce`]. No other thread may take these `units`.
#[inline(always)]
unsafe fn rows<R: Reducer>(values: &mut Values, cut: &Cut, units: Range<usize>, output: &Output) {
    let ahead = locate(cut, units.end - 1).0.end;
    let mut bank = Bank::<R>::new(LANES);
    for unit in units {
        let (range, first) = locate(cut, unit);
        let mut alone = R::new();
        let short = range.len() < 3 * LANES;
        // SAFETY: the caller vouches for the operands and the output.
        unsafe {
            values.each::<R::Value>(
                range,
                ahead,
                #[inline(always)]
                |piece, before| {
                    let (blocks, rest) = if short { (&[][..], piece) } else { piece.as_chunks::<LANES>() };
                    let mut at = before as u32;
                    for block in blocks {
                        bank.add(0, block, at, 1);
                        at += LANES as u32;
                    }
                    rest.iter().zip(at..).for_each(|(&value, at)| alone.add(value, at));
                },
            );
            let total = if short { alone.total() } else { bank.drain().fold(alone.total(), R::join) };
            R::write(total, output, unit as u64, first as u64);
        }
    }
}

/// # Safety
/// As for [`reduce`]. No other thread may take this `strip` of these `units`.
#[inline(always)]
unsafe fn columns<R: Reducer>(
    values: &mut Values,
    cut: &Cut,
    units: Range<usize>,
    strip: Range<usize>,
    output: &Output,
) {
    let inner = cut.span.inner;
    let mut bank = Bank::<R>::new(strip.len());
    let ahead = (strip.len() == inner).then(|| locate(cut, units.end - 1).0.end * inner);
    for unit in units {
        let (rows, first) = locate(cut, unit);
        // SAFETY: the caller vouches for the operands and the output.
        unsafe {
            for (row, at) in rows.zip(0..) {
                let range = row * inner + strip.start..row * inner + strip.end;
                values.each::<R::Value>(
                    range.clone(),
                    ahead.unwrap_or(range.end),
                    #[inline(always)]
                    |piece, before| {
                        bank.add(before, piece, at, 0);
                    },
                );
            }
            for (total, column) in bank.drain().zip(strip.clone()) {
                R::write(total, output, (unit * inner + column) as u64, first as u64);
            }
        }
    }
}

struct Run<'a>(&'a Loops<'a>, Cut, Output);

impl Visitor for Run<'_> {
    type Output = Result<()>;

    fn visit<R: Reducer>(self, _: Kernels) -> Result<()> {
        let Self(loops, cut, output) = self;
        let Span { outer, len, inner } = cut.span;
        let units = outer * cut.chunks();
        let strips = inner.div_ceil(CHUNK);
        let together = TASK.div_ceil(len.min(cut.chunk) * inner.min(CHUNK));
        each_short_task(units.div_ceil(together) * strips, |task| {
            let unit = task / strips * together;
            let left = task % strips * CHUNK;
            let units = unit..units.min(unit + together);
            let strip = left..inner.min(left + CHUNK);
            Chunks::with(loops, |chunks| {
                let values = &mut Values { chunks, known: 0..0, address: 0 };
                // SAFETY: `reduce`'s caller vouches for the memory, and `SIMD` names what the processor has.
                unsafe {
                    match inner {
                        1 => with_simd!(rows::<R>(values, &cut, units, &output)),
                        _ => with_simd!(columns::<R>(values, &cut, units, strip, &output)),
                    }
                }
            });
        })
    }
}

/// # Safety
/// The inputs must be live host memory that no other thread writes to, and `output` must have room for the results.
pub(in crate::backend) unsafe fn reduce(fold: Fold, loops: &Loops, cut: Cut, output: Output) -> Result<()> {
    reduce::with_reducer(fold, loops.dataflow.dtype(), Run(loops, cut, output))
}
