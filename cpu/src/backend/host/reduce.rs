//! One pass of a reduction on the CPU, over chunks of its expression that stay in the cache.

use std::ops::Range;

use ironwarp_gpu::kernels::Kernel;
use ironwarp_gpu::kernels::reduce::{self, Fold, Output, Pass, Reducer, Visitor};

use super::elementwise::{CHUNK, Chunks, TASK};
use crate::Result;
use crate::plan::elementwise::Loops;
use crate::plan::reduce::{Cut, MAX_CHAIN, Span};

/// The reducers that run side by side along a row.
const LANES: usize = 16;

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
    #[inline(always)]
    unsafe fn each<T>(&mut self, range: Range<usize>, ahead: usize, mut visit: impl FnMut(&[T], usize)) {
        let mut at = range.start;
        while at < range.end {
            // SAFETY: the caller vouches for the operands, and that their values are `T`s.
            let piece = unsafe {
                if !self.known.contains(&at) {
                    self.known = at..ahead.min(at + CHUNK);
                    self.address = self.chunks.compute(self.known.clone(), None);
                }
                let first = (self.address as *const T).add(at - self.known.start);
                std::slice::from_raw_parts(first, range.end.min(self.known.end) - at)
            };
            visit(piece, at - range.start);
            at += piece.len();
        }
    }
}

/// The rows that make chunk number `unit`, and the position of the first.
fn locate(cut: &Cut, unit: usize) -> (Range<usize>, usize) {
    let (start, first) = (unit / cut.chunks() * cut.span.len, unit % cut.chunks() * cut.chunk);
    (start + first..start + cut.span.len.min(first + cut.chunk), first)
}

#[inline(always)]
unsafe fn rows<R: Reducer>(values: &mut Values, cut: &Cut, units: Range<usize>, output: &Output) {
    let ahead = locate(cut, units.end - 1).0.end;
    for unit in units {
        let ((range, first), mut states) = (locate(cut, unit), [R::new(); LANES]);
        let used = if range.len() < 4 * LANES { 1 } else { LANES };
        // SAFETY: the caller vouches for the operands and the output.
        unsafe {
            values.each::<R::Value>(
                range,
                ahead,
                #[inline(always)]
                |piece, before| {
                    if used == 1 {
                        return piece.iter().zip(before as u32..).for_each(|(&value, at)| states[0].add(value, at));
                    }
                    let ((blocks, rest), mut at) = (piece.as_chunks::<LANES>(), before as u32);
                    for block in blocks {
                        (0..LANES).for_each(|lane| states[lane].add(block[lane], at + lane as u32));
                        at += LANES as u32;
                    }
                    states.iter_mut().zip(rest).zip(at..).for_each(|((state, &value), at)| state.add(value, at));
                },
            );
            let total = states[1..used].iter().fold(states[0].total(), |total, state| R::join(total, state.total()));
            R::write(total, output, unit as u64, first as u64);
        }
    }
}

#[inline(always)]
unsafe fn columns<R: Reducer>(
    values: &mut Values,
    cut: &Cut,
    units: Range<usize>,
    strip: Range<usize>,
    output: &Output,
) {
    let (inner, mut states) = (cut.span.inner, vec![R::new(); strip.len()]);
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
                        states[before..].iter_mut().zip(piece).for_each(|(state, &value)| state.add(value, at));
                    },
                );
            }
            for (state, column) in states.iter_mut().zip(strip.clone()) {
                let total = std::mem::replace(state, R::new()).total();
                R::write(total, output, (unit * inner + column) as u64, first as u64);
            }
        }
    }
}

struct Run<'a>(&'a Loops<'a>, Cut, Output);

impl Visitor for Run<'_> {
    type Output = Result<()>;

    fn visit<R: Reducer>(self, _: [Kernel<Pass>; 2]) -> Result<()> {
        let Self(loops, cut, output) = self;
        let Span { outer, len, inner } = cut.span;
        let (units, strips) = (outer * cut.chunks(), inner.div_ceil(CHUNK));
        let together = TASK.div_ceil(len.min(cut.chunk) * inner.min(CHUNK));
        super::each_task(units.div_ceil(together) * strips, |task| {
            let (unit, left) = (task / strips * together, task % strips * CHUNK);
            let (units, strip) = (unit..units.min(unit + together), left..inner.min(left + CHUNK));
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
    reduce::with_reducer(fold, loops.dtype(), Run(loops, cut, output))
}
