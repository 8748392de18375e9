//! Expressions on the CPU: one term at a time, over chunks that stay in the cache.

use std::array::from_fn;
use std::cell::RefCell;
use std::ops::Range;

use ironwarp_gpu::kernels::elementwise::{self, Formula, Piece, Visitor};
use ironwarp_gpu::math::{Bool, Scalar};
use rayon::prelude::*;
use smallvec::SmallVec;

use crate::Result;
use crate::plan::elementwise::{Loops, Term};

/// The elements that go through all terms together.
const CHUNK: usize = 1024;
/// The elements that are worth another thread.
const TASK: usize = 32 * CHUNK;

/// Applies a formula to `len` elements of each argument. The output may be one of them.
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
    // A block is read whole before it is written, so the compiler may vectorise although the output may be an input.
    const BLOCK: usize = 32;
    // SAFETY: all indices are below `len`.
    unsafe {
        for first in (0..len / BLOCK).map(|block| block * BLOCK) {
            let [a, b] = [a, b].map(|input| input.add(first).cast::<[In; BLOCK]>().read());
            let conditions = conditions.add(first).cast::<[Bool; BLOCK]>().read();
            let mut block = [Out::default(); BLOCK];
            for i in 0..BLOCK {
                block[i] = F::apply(a[i], b[i], conditions[i]);
            }
            output.add(first).cast::<[Out; BLOCK]>().write(block);
        }
        for i in len / BLOCK * BLOCK..len {
            output.add(i).write(F::apply(a.add(i).read(), b.add(i).read(), conditions.add(i).read()));
        }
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
    let (nest, view) = (&loops.nest, loops.inputs.get(operand).unwrap_or(&loops.output));
    let (run, stride, size) = (nest.lens[nest.innermost()], nest.stride(operand, nest.innermost()), view.dtype.size());
    let mut index = chunk.start;
    while index < chunk.end {
        let len = (run - index % run).min(chunk.end - index);
        let address = view.address.wrapping_add_signed(nest.offset(operand, index) as i64 * size as i64);
        visit((address, stride), index - chunk.start, len);
        index += len;
    }
}

/// Computes the elements `range`. `scratch` has a chunk's room for each term.
unsafe fn compute(loops: &Loops, range: Range<usize>, scratch: &mut [[u64; CHUNK]]) {
    let (output, last) = (loops.output, loops.terms.len() - 1);
    let slot = |term: usize, scratch: &mut [[u64; CHUNK]]| scratch[term].as_mut_ptr() as u64;
    let dense_output = loops.nest.is_dense(loops.inputs.len());
    let mut values: SmallVec<[u64; 16]> = SmallVec::new();
    for first in range.clone().step_by(CHUNK) {
        let chunk = first..range.end.min(first + CHUNK);
        let in_output = output.address + (first * output.dtype.size()) as u64;
        values.clear();
        for (index, &term) in loops.terms.iter().enumerate() {
            let (size, mut place) = (term.dtype().size(), slot(index, scratch));
            // SAFETY: the caller vouches for the operands, and a slot holds a chunk of any dtype.
            unsafe {
                match term {
                    Term::Input(input, _) if loops.nest.is_dense(input.into()) => {
                        place = loops.inputs[usize::from(input)].address + (first * size) as u64;
                    }
                    Term::Input(input, _) => {
                        runs(loops, input.into(), chunk.clone(), |run, at, len| {
                            copy(size, run, (place + (at * size) as u64, 1), len)
                        });
                    }
                    Term::Address(input, dtype) => {
                        runs(loops, input.into(), chunk.clone(), |(first, stride), at, len| {
                            let (addresses, step) = ((place as *mut u64).add(at), stride as i64 * dtype.size() as i64);
                            (0..len).for_each(|i| addresses.add(i).write(first.wrapping_add_signed(i as i64 * step)));
                        })
                    }
                    Term::Scalar(scalar, _) if first == range.start => {
                        copy(size, (&raw const loops.scalars[usize::from(scalar)] as u64, 0), (place, 1), chunk.len());
                    }
                    Term::Scalar(..) => {}
                    Term::Apply(op, dtype, arguments) => {
                        let arguments = from_fn(|i| values[usize::from(arguments[i])]);
                        place = if index == last && dense_output { in_output } else { place };
                        elementwise::with_formula(op, dtype, Looped)(arguments, place, chunk.len());
                    }
                }
            }
            values.push(place);
        }
        if !(dense_output && values[last] == in_output) {
            let size = output.dtype.size();
            // SAFETY: as above.
            let store = |run, at, len| unsafe { copy(size, (values[last] + (at * size) as u64, 1), run, len) };
            runs(loops, loops.inputs.len(), chunk, store);
        }
    }
}

/// # Safety
/// The operands must be live host memory that no other thread writes to.
pub(in crate::backend) unsafe fn elementwise(loops: &Loops) -> Result<()> {
    thread_local!(static SCRATCH: RefCell<Vec<[u64; CHUNK]>> = const { RefCell::new(Vec::new()) });
    let len = loops.output.len();
    let task = |task: usize| {
        SCRATCH.with_borrow_mut(|scratch| {
            scratch.resize(scratch.len().max(loops.terms.len()), [0; CHUNK]);
            // SAFETY: the caller vouches for the operands, and tasks write distinct elements.
            unsafe { compute(loops, task * TASK..len.min((task + 1) * TASK), scratch) }
        });
    };
    if len <= TASK {
        task(0);
        return Ok(());
    }
    super::in_parallel(|| (0..len.div_ceil(TASK)).into_par_iter().for_each(task))
}
