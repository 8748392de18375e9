//! Expressions on the CPU: one term at a time, over chunks that stay in the cache.

use std::array::from_fn;
use std::cell::RefCell;
use std::ops::Range;

use ironwarp_gpu::kernels::elementwise::{self, Formula, Piece, Visitor};
use ironwarp_gpu::math::{Bool, Scalar};
use smallvec::SmallVec;

use crate::Result;
use crate::plan::elementwise::{Loops, Term};

/// The elements that go through all terms together.
pub(super) const CHUNK: usize = 1024;
/// The elements that are worth another thread.
pub(super) const TASK: usize = 32 * CHUNK;

/// The width of a tile, for inputs that lie across the output.
const STRIP: usize = 128;

/// Applies a formula to `len` elements of each argument. It runs with SIMD only if the output is none of them.
type Loop = unsafe fn(arguments: [u64; 3], output: u64, len: usize);

struct Looped;

impl Visitor for Looped {
    type Output = Loop;

    fn visit<F: Formula<In, Out>, In: Scalar, Out: Scalar>(self, _: Piece) -> Loop {
        // SAFETY: the caller of a `Loop` vouches for the ranges, and `SIMD` names what the processor has.
        |[a, b, conditions], output, len| unsafe {
            with_simd!(apply::<F, In, Out>(a as _, b as _, conditions as _, output as _, len))
        }
    }
}

#[inline(always)]
unsafe fn apply<F: Formula<In, Out>, In: Scalar, Out: Scalar>(
    a: *const In,
    b: *const In,
    conditions: *const Bool,
    output: *mut Out,
    len: usize,
) {
    for i in 0..len {
        // SAFETY: the index is below `len`.
        unsafe { output.add(i).write(F::apply(a.add(i).read(), b.add(i).read(), conditions.add(i).read())) };
    }
}

/// Copies `len` elements of `size` bytes, each side with a stride.
unsafe fn copy(size: usize, from: (u64, isize), to: (u64, isize), len: usize) {
    unsafe fn typed<T: Copy>((from, from_stride): (u64, isize), (to, to_stride): (u64, isize), len: usize) {
        let (from, to) = (from as *const T, to as *mut T);
        // SAFETY: the caller vouches for both runs.
        unsafe {
            match (from_stride, to_stride) {
                (1, 1) => to.copy_from(from, len),
                (0, 1) => std::slice::from_raw_parts_mut(to, len).fill(from.read()),
                _ => {
                    (0..len as isize).for_each(|i| to.offset(i * to_stride).write(from.offset(i * from_stride).read()))
                }
            }
        }
    }
    // SAFETY: as above.
    unsafe { [typed::<u8>, typed::<u16>, typed::<u32>, typed::<u64>][size.ilog2() as usize](from, to, len) }
}

/// Calls `visit` with each run of an operand's elements in `chunk`: its address and stride, the elements of the chunk
/// that come before it, and its length.
fn runs(loops: &Loops, operand: usize, chunk: Range<usize>, mut visit: impl FnMut((u64, isize), usize, usize)) {
    let (nest, view) = (&loops.nest, loops.operands().nth(operand).expect("the loops have it"));
    let (run, stride, size) = (nest.lens[nest.innermost()], nest.stride(operand, nest.innermost()), view.dtype.size());
    let mut index = chunk.start;
    while index < chunk.end {
        let len = (run - index % run).min(chunk.end - index);
        let address = view.address.wrapping_add_signed(nest.offset(operand, index) as i64 * size as i64);
        visit((address, stride), index - chunk.start, len);
        index += len;
    }
}

/// Computes chunks of an expression, in this thread's scratch memory.
pub(super) struct Chunks<'a> {
    loops: &'a Loops<'a>,
    /// A chunk's room for each term.
    scratch: &'a mut [[u64; CHUNK]],
}

impl Chunks<'_> {
    pub fn with(loops: &Loops, work: impl FnOnce(&mut Chunks)) {
        thread_local!(static SCRATCH: RefCell<Vec<[u64; CHUNK]>> = const { RefCell::new(Vec::new()) });
        SCRATCH.with_borrow_mut(|scratch| {
            scratch.resize(scratch.len().max(loops.terms.len()), [0; CHUNK]);
            for (term, slot) in loops.terms.iter().zip(&mut *scratch) {
                if let &Term::Scalar(scalar, dtype) = term {
                    let (from, to) = (&raw const loops.scalars[usize::from(scalar)] as u64, slot.as_mut_ptr() as u64);
                    // SAFETY: a slot holds a chunk of any dtype.
                    unsafe { copy(dtype.size(), (from, 0), (to, 1), CHUNK.min(loops.len())) };
                }
            }
            work(&mut Chunks { loops, scratch });
        });
    }

    /// The address of the elements `chunk`, until the next call. It is `wanted` if the last term is an operation
    /// that does not read from there.
    ///
    /// # Safety
    /// The inputs must be live host memory that no other thread writes to.
    pub unsafe fn compute(&mut self, chunk: Range<usize>, wanted: Option<u64>) -> u64 {
        let (loops, mut values) = (self.loops, SmallVec::<[u64; 16]>::new());
        for (index, &term) in loops.terms.iter().enumerate() {
            let (size, mut place) = (term.dtype().size(), self.scratch[index].as_mut_ptr() as u64);
            // SAFETY: the caller vouches for the operands, and a slot holds a chunk of any dtype.
            unsafe {
                match term {
                    Term::Input(input, _) if loops.nest.is_dense(input.into()) => {
                        place = loops.inputs[usize::from(input)].address + (chunk.start * size) as u64;
                    }
                    Term::Input(input, _) => runs(loops, input.into(), chunk.clone(), |run, at, len| {
                        copy(size, run, (place + (at * size) as u64, 1), len)
                    }),
                    Term::Address(input, dtype) => {
                        runs(loops, input.into(), chunk.clone(), |(first, stride), at, len| {
                            let (addresses, step) = ((place as *mut u64).add(at), stride as i64 * dtype.size() as i64);
                            (0..len).for_each(|i| addresses.add(i).write(first.wrapping_add_signed(i as i64 * step)));
                        })
                    }
                    Term::Scalar(..) => {}
                    Term::Apply(op, dtype, arguments) => {
                        let arguments: [u64; 3] = from_fn(|i| values[usize::from(arguments[i])]);
                        let last = index + 1 == loops.terms.len();
                        place = wanted.filter(|wanted| last && !arguments.contains(wanted)).unwrap_or(place);
                        elementwise::with_formula(op, dtype, Looped)(arguments, place, chunk.len());
                    }
                }
            }
            values.push(place);
        }
        values[values.len() - 1]
    }

    /// Computes the elements `range` into the output.
    unsafe fn store(&mut self, range: Range<usize>) {
        let (loops, size, operand) = (self.loops, self.loops.dtype().size(), self.loops.inputs.len());
        let dense = loops.output.filter(|_| loops.nest.is_dense(operand));
        for first in range.clone().step_by(CHUNK) {
            let chunk = first..range.end.min(first + CHUNK);
            let wanted = dense.map(|output| output.address + (first * size) as u64);
            // SAFETY: the caller vouches for the operands.
            unsafe {
                let values = self.compute(chunk.clone(), wanted);
                if Some(values) != wanted {
                    runs(loops, operand, chunk, |run, at, len| copy(size, (values + (at * size) as u64, 1), run, len));
                }
            }
        }
    }
}

/// # Safety
/// The operands must be live host memory that no other thread writes to.
pub(in crate::backend) unsafe fn elementwise(loops: &Loops) -> Result<()> {
    let (len, columns) = (loops.len(), loops.nest.lens[loops.nest.innermost()]);
    // SAFETY: the caller vouches for the operands, and tasks write distinct elements.
    let store = |chunks: &mut Chunks, range| unsafe { chunks.store(range) };
    if loops.crossing_size().is_none() || columns < 2 * STRIP {
        let task = |task: usize| Chunks::with(loops, |chunks| store(chunks, task * TASK..len.min((task + 1) * TASK)));
        return super::each_task(len.div_ceil(TASK), task);
    }
    // An input lies across the rows, so they go strip by strip, while its lines are in the cache.
    let (rows, strips, band) = (len / columns, columns.div_ceil(STRIP), TASK / STRIP);
    super::each_task(rows.div_ceil(band) * strips, |task| {
        let (top, left) = (task / strips * band, task % strips * STRIP);
        let strip = |row: usize| row * columns + left..row * columns + columns.min(left + STRIP);
        Chunks::with(loops, |chunks| (top..rows.min(top + band)).for_each(|row| store(chunks, strip(row))));
    })
}
