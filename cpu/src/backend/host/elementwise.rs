//! Expressions on the CPU: one term at a time, over chunks that stay in the cache.

use std::cell::RefCell;
use std::ops::Range;

use ironwarp_gpu::kernels::elementwise::{self, Formula, Piece, Visitor};
use ironwarp_gpu::math::Bool;
use smallvec::SmallVec;

use super::moves::{self, Run};
use super::sharing::each_short_task;
use crate::Result;
use crate::plan::elementwise::{Indexed, Loops, OperandId, Term};

/// The elements that go through all terms together.
pub(super) const CHUNK: usize = 1024;
/// The elements that are worth another thread, with up to [`FEW_TERMS`]. With more terms, fewer are.
pub(super) const TASK: usize = 32 * CHUNK;
const FEW_TERMS: usize = 4;
/// From this length on, it is faster to take the rows one by one than to copy several into a chunk.
const LONG_ROW: usize = 192;

/// The width of a tile, for inputs that lie across the output.
const STRIP: usize = 128;

/// Applies a formula to `len` elements of each argument. It runs with SIMD only if the output is none of them.
///
/// The caller must vouch for `len` elements at each address.
type Loop = unsafe fn(arguments: [u64; 3], output: u64, len: usize);

struct Looped;

impl Visitor for Looped {
    type Output = Loop;

    fn visit<F: Formula>(self, _: Piece) -> Loop {
        // SAFETY: the caller of a `Loop` vouches for the ranges, and `SIMD` names what the processor has.
        |[a, b, conditions], output, len| unsafe {
            with_simd!(apply::<F>(a as _, b as _, conditions as _, output as _, len))
        }
    }
}

/// # Safety
/// Each pointer must be valid for `len` elements.
#[inline(always)]
unsafe fn apply<F: Formula>(
    a: *const F::In,
    b: *const F::In,
    conditions: *const Bool,
    output: *mut F::Out,
    len: usize,
) {
    for i in 0..len {
        // SAFETY: the index is below `len`.
        unsafe { output.add(i).write(F::apply(a.add(i).read(), b.add(i).read(), conditions.add(i).read())) };
    }
}

/// Calls `visit` with each run of an operand's elements in `chunk`, and with the elements of the chunk that come before it.
fn runs(loops: &Loops, operand: OperandId, chunk: &Range<usize>, mut visit: impl FnMut(Run, usize)) {
    let operand = usize::from(operand);
    let nest = &loops.nest;
    let view = loops.dataflow.operands[operand];
    let size = view.dtype.size();
    let row_len = nest.lens[nest.innermost()];
    let stride = nest.stride(operand, nest.innermost());
    let address_at = |index: usize| view.address.wrapping_add_signed(nest.offset(operand, index) as i64 * size as i64);
    let first = Run { address: address_at(chunk.start), stride, len: row_len - chunk.start % row_len, size };
    visit(Run { len: first.len.min(chunk.len()), ..first }, 0);
    if first.len >= chunk.len() {
        return;
    }

    // The rows of one matrix follow each other by a step, which spares the divisions.
    let rows = nest.innermost() - 1;
    let row_step = nest.stride(operand, rows) as i64 * size as i64;
    let mut index = chunk.start + first.len;
    while index < chunk.end {
        let mut address = address_at(index);
        let end = chunk.end.min(index + (nest.lens[rows] - index / row_len % nest.lens[rows]) * row_len);
        while index < end {
            let len = row_len.min(end - index);
            visit(Run { address, stride, len, size }, index - chunk.start);
            address = address.wrapping_add_signed(row_step);
            index += len;
        }
    }
}

/// Room for a chunk of any dtype.
#[derive(Clone)]
#[repr(align(64))]
struct Slot([u128; CHUNK]);

/// What is worked out once for each term.
#[derive(Clone, Copy)]
struct Step {
    term: Term,
    /// The bytes of an element.
    size: usize,
    slot: usize,
    /// For a term that applies a formula.
    formula: Option<Loop>,
}

/// The steps, and the number of slots that they use. A slot is used again once its values have been read for the last time,
/// so that the slots stay in the nearest cache.
fn steps(terms: &[Term]) -> (SmallVec<[Step; 16]>, usize) {
    let mut last_uses = SmallVec::<[usize; 32]>::from_elem(usize::MAX, terms.len());
    for (index, term) in terms.iter().enumerate() {
        term.for_each_argument(|argument| last_uses[usize::from(argument)] = index);
    }
    let mut steps = SmallVec::<[Step; 16]>::with_capacity(terms.len());
    let mut free = SmallVec::<[usize; 16]>::new();
    let mut slots = 0;
    for (index, &term) in terms.iter().enumerate() {
        // A number fills its slot once, for all chunks.
        let is_number = |term: Term| matches!(term, Term::Scalar(..));
        let used_before = if is_number(term) { None } else { free.pop() };
        let slot = used_before.unwrap_or_else(|| {
            slots += 1;
            slots - 1
        });
        let formula = match term {
            Term::Apply(op, dtype, _) => Some(elementwise::with_formula(op, dtype, Looped)),
            _ => None,
        };
        steps.push(Step { term, size: term.dtype().size(), slot, formula });
        term.for_each_argument(|argument| {
            let argument = usize::from(argument);
            if last_uses[argument] == index && !is_number(terms[argument]) {
                last_uses[argument] = usize::MAX;
                free.push(steps[argument].slot);
            }
        });
    }
    (steps, slots)
}

/// Computes chunks of an expression, in this thread's scratch memory.
pub(super) struct Chunks<'a> {
    loops: &'a Loops<'a>,
    steps: &'a [Step],
    scratch: &'a mut [Slot],
    /// Whether each operand's elements are all consecutive.
    are_dense: SmallVec<[bool; 16]>,
    /// Whether there are several terms that write. One of them may then overwrite what a later one is to write.
    writes_twice: bool,
}

impl Chunks<'_> {
    pub fn with(loops: &Loops, work: impl FnOnce(&mut Chunks)) {
        thread_local!(static SCRATCH: RefCell<Vec<Slot>> = const { RefCell::new(Vec::new()) });
        let dataflow = loops.dataflow;
        let (steps, slots) = steps(dataflow.terms);
        SCRATCH.with_borrow_mut(|scratch| {
            if scratch.len() < slots {
                scratch.resize(slots, Slot([0; CHUNK]));
            }
            for step in &steps {
                if let Term::Scalar(word, _) = step.term {
                    let address = dataflow.scalars[usize::from(word)..].as_ptr() as u64;
                    let repeated = Run { address, stride: 0, len: CHUNK.min(loops.len()), size: step.size };
                    // SAFETY: the scalar's words are there, and a slot holds a chunk of any dtype.
                    unsafe { moves::read(repeated, scratch[step.slot].0.as_mut_ptr() as u64) };
                }
            }
            let are_dense = (0..dataflow.operands.len()).map(|operand| loops.nest.is_dense(operand)).collect();
            let writes_twice = dataflow.terms.iter().filter(|term| term.writes()).count() > 1;
            work(&mut Chunks { loops, steps: &steps, scratch, are_dense, writes_twice });
        });
    }

    /// The address of the operand's elements in `chunk`, if they are consecutive.
    #[inline]
    fn dense_address(&self, operand: OperandId, chunk: &Range<usize>) -> Option<u64> {
        let operand = usize::from(operand);
        let nest = &self.loops.nest;
        let row_len = nest.lens[nest.innermost()];
        let offset = if self.are_dense[operand] {
            chunk.start as isize
        } else if nest.stride(operand, nest.innermost()) == 1 && chunk.start % row_len + chunk.len() <= row_len {
            nest.offset(operand, chunk.start)
        } else {
            return None;
        };
        let view = self.loops.dataflow.operands[operand];
        Some(view.address.wrapping_add_signed(offset as i64 * view.dtype.size() as i64))
    }

    /// Where term number `index` may put its values in place of its slot: the output, if all that is left is to store them there.
    fn destination(&self, index: usize, chunk: &Range<usize>) -> Option<u64> {
        match self.loops.dataflow.terms[index + 1..] {
            [Term::Store(output, _, value)] if usize::from(value) == index => self.dense_address(output, chunk),
            _ => None,
        }
    }

    /// Runs all terms for the elements `chunk`. Returns the address of the last term's values, which lasts until the next call.
    ///
    /// # Safety
    /// The operands must be live host memory. No other thread may write what this reads, or use what it writes. Each offset
    /// must lead to an element of its tensor.
    pub unsafe fn compute(&mut self, chunk: Range<usize>) -> u64 {
        let loops = self.loops;
        let mut addresses = SmallVec::<[u64; 64]>::new();
        for (index, &Step { term, size, slot, formula }) in self.steps.iter().enumerate() {
            let address_of = |term: u16| addresses[usize::from(term)];
            let skip = |address: u64, elements: usize| address + (elements * size) as u64;
            let mut place = self.scratch[slot].0.as_mut_ptr() as u64;
            // SAFETY: the caller vouches for the operands, and a slot holds a chunk of any dtype.
            unsafe {
                match term {
                    Term::Scalar(..) => {}
                    Term::Input(input, _) => match self.dense_address(input, &chunk) {
                        Some(address) if !self.writes_twice => place = address,
                        _ => runs(loops, input, &chunk, |run, before| moves::read(run, skip(place, before))),
                    },
                    Term::Position(operand) => runs(loops, operand, &chunk, |run, before| {
                        let positions = (place as *mut u64).add(before);
                        (0..run.len).for_each(|i| positions.add(i).write(run.address_of(i)));
                    }),
                    Term::Apply(.., arguments) => {
                        let arguments = arguments.map(address_of);
                        let output = self.destination(index, &chunk).filter(|output| !arguments.contains(output));
                        place = output.unwrap_or(place);
                        formula.expect("it applies one")(arguments, place, chunk.len());
                    }
                    Term::Gather(Indexed { operand, offset, .. }) => runs(loops, operand, &chunk, |run, before| {
                        let offsets = (address_of(offset) as *const i64).add(before);
                        moves::gather(run, offsets, skip(place, before));
                    }),
                    Term::Store(output, _, value) if self.dense_address(output, &chunk) == Some(address_of(value)) => {}
                    Term::Store(output, _, value) => {
                        runs(loops, output, &chunk, |run, before| moves::write(run, skip(address_of(value), before)))
                    }
                    Term::Scatter { to, value, condition, combine } => {
                        runs(loops, to.operand, &chunk, |run, before| {
                            let offsets = (address_of(to.offset) as *const i64).add(before);
                            let conditions = (address_of(condition) as *const u8).add(before);
                            moves::scatter(
                                run,
                                offsets,
                                conditions,
                                skip(address_of(value), before),
                                to.dtype,
                                combine,
                            );
                        })
                    }
                }
            }
            addresses.push(place);
        }
        addresses[addresses.len() - 1]
    }
}

/// Runs a dataflow that ends in terms that write.
///
/// # Safety
/// As for [`Chunks::compute`], for all the elements.
pub(in crate::backend) unsafe fn elementwise(loops: &Loops) -> Result<()> {
    let len = loops.len();
    let columns = loops.nest.lens[loops.nest.innermost()];
    // An operand's elements need no copy while a chunk lies within one row.
    let row_len = if columns >= LONG_ROW { columns } else { len };
    let compute = |chunks: &mut Chunks, range: Range<usize>| {
        let mut first = range.start;
        while first < range.end {
            let end = range.end.min(first + CHUNK).min((first / row_len + 1) * row_len);
            // SAFETY: the caller vouches for the operands, and tasks store distinct elements.
            unsafe { chunks.compute(first..end) };
            first = end;
        }
    };

    // A scatter may come to one element several times. One thread takes them in order, so the last value wins.
    if loops.dataflow.scatters() {
        Chunks::with(loops, |chunks| compute(chunks, 0..len));
        return Ok(());
    }
    if loops.crossing_size().is_none() || columns < 2 * STRIP {
        let share = (TASK * FEW_TERMS / loops.dataflow.terms.len()).next_multiple_of(CHUNK).min(TASK);
        return each_short_task(len.div_ceil(share), |task| {
            Chunks::with(loops, |chunks| compute(chunks, task * share..len.min((task + 1) * share)));
        });
    }

    // An input lies across the rows, so they go strip by strip, while its lines are in the cache.
    let rows = len / columns;
    let strips = columns.div_ceil(STRIP);
    let band = TASK / STRIP;
    each_short_task(rows.div_ceil(band) * strips, |task| {
        let top = task / strips * band;
        let left = task % strips * STRIP;
        let right = columns.min(left + STRIP);
        Chunks::with(loops, |chunks| {
            for row in top..rows.min(top + band) {
                compute(chunks, row * columns + left..row * columns + right);
            }
        });
    })
}
