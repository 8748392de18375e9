//! Which compiled pieces fill a hole of a kernel, and how they are wired.

use std::ops::Range;

use ironwarp_gpu::kernels::PACKET;
use ironwarp_gpu::kernels::elementwise::{self, ADVANCE, DIVIDE, Formula, Op, Piece, Visitor};
use ironwarp_gpu::math::{DType, Scalar};

use super::{Access, Structure, Term};

/// A 64-bit value, by its number. Value 0 is the index of the thread's first element.
type Value = usize;

#[derive(Debug)]
pub(crate) enum Step {
    Constant { bits: u64, output: Value },
    Argument { index: usize, output: Value },
    Run { piece: Piece, inputs: Vec<Value>, outputs: Range<Value> },
}

/// Straight-line code in which every value is written once.
#[derive(Debug, Default)]
pub(crate) struct Program {
    pub steps: Vec<Step>,
    pub values: usize,
    pub arguments: usize,
    /// What it hands to the kernel, if it stores nothing.
    pub results: Vec<Value>,
}

/// The piece that computes `op` of values of `dtype`.
pub(crate) fn piece(op: Op, dtype: DType) -> Piece {
    struct Itself;
    impl Visitor for Itself {
        type Output = Piece;
        fn visit<F: Formula<In, Out>, In: Scalar, Out: Scalar>(self, piece: Piece) -> Piece {
            piece
        }
    }
    elementwise::with_formula(op, dtype, Itself)
}

impl Program {
    /// The programs for a whole packet and for a single element.
    pub fn for_holes(structure: &Structure) -> [Self; 2] {
        [structure.lanes.into(), 1].map(|lanes| Builder::new(structure, lanes).finish())
    }

    fn fresh(&mut self, count: usize) -> Range<Value> {
        self.values += count;
        self.values - count..self.values
    }

    fn constant(&mut self, bits: usize) -> Value {
        let output = self.fresh(1).start;
        self.steps.push(Step::Constant { bits: bits as u64, output });
        output
    }

    /// The next `count` arguments.
    fn arguments(&mut self, count: usize) -> Vec<Value> {
        let outputs = self.fresh(count);
        self.steps
            .extend(outputs.clone().zip(self.arguments..).map(|(output, index)| Step::Argument { index, output }));
        self.arguments += count;
        outputs.collect()
    }

    fn run(&mut self, piece: Piece, inputs: &[Value], outputs: usize) -> Range<Value> {
        let outputs = self.fresh(outputs);
        self.steps.push(Step::Run { piece, inputs: inputs.to_vec(), outputs: outputs.clone() });
        outputs
    }

    fn advance(&mut self, base: Value, count: Value, step: Value) -> Value {
        self.run(ADVANCE, &[base, count, step], 1).start
    }
}

struct Builder<'a> {
    program: Program,
    structure: &'a Structure,
    lanes: usize,
    scalars: Vec<Value>,
    divisors: Vec<Vec<Value>>,
    /// Each operand's address, then its steps.
    operands: Vec<Vec<Value>>,
    /// Each lane's counter at each level, once something has needed them.
    counters: Vec<Option<Vec<Value>>>,
}

impl<'a> Builder<'a> {
    fn new(structure: &'a Structure, lanes: usize) -> Self {
        let (mut program, levels) = (Program { values: 1, ..Program::default() }, structure.levels.into());
        let scalars = program.arguments(structure.terms.iter().filter(|term| matches!(term, Term::Scalar(..))).count());
        let divisors = (1..levels).map(|_| program.arguments(3)).collect();
        let words = structure.accesses.iter().map(|&access| if access == Access::Dense { 1 } else { 1 + levels });
        let operands = words.map(|words| program.arguments(words)).collect();
        Self { program, structure, lanes, scalars, divisors, operands, counters: vec![None; lanes] }
    }

    fn finish(mut self) -> Program {
        let mut results: Vec<Vec<Value>> = Vec::new();
        for &term in &self.structure.terms {
            let lanes = match term {
                Term::Input(operand, dtype) => self.load(operand.into(), dtype),
                Term::Address(operand, dtype) => self.addresses(operand.into(), dtype),
                Term::Scalar(index, _) => vec![self.scalars[usize::from(index)]; self.lanes],
                Term::Apply(op, dtype, arguments) => (0..self.lanes)
                    .map(|lane| {
                        let inputs = arguments.map(|argument| results[usize::from(argument)][lane]);
                        self.program.run(piece(op, dtype), &inputs[..op.arity()], 1).start
                    })
                    .collect(),
            };
            results.push(lanes);
        }
        let last = results.len() - 1;
        if self.structure.stores {
            self.store(self.operands.len() - 1, self.structure.terms[last].dtype(), &results[last]);
        } else {
            self.program.results = results.swap_remove(last);
        }
        self.program
    }

    fn load(&mut self, operand: usize, dtype: DType) -> Vec<Value> {
        let (addresses, width) = self.places(operand, dtype);
        let [load, _] = elementwise::access(dtype.size(), width);
        let values: Vec<_> = addresses.iter().flat_map(|&address| self.program.run(load, &[address], width)).collect();
        values.into_iter().cycle().take(self.lanes).collect()
    }

    fn addresses(&mut self, operand: usize, dtype: DType) -> Vec<Value> {
        let ((firsts, width), size) = (self.places(operand, dtype), self.program.constant(dtype.size()));
        let address = |lane| {
            let count = self.program.constant(lane % width);
            self.program.advance(firsts[lane / width % firsts.len()], count, size)
        };
        (0..self.lanes).map(address).collect()
    }

    fn store(&mut self, operand: usize, dtype: DType, values: &[Value]) {
        let (addresses, width) = self.places(operand, dtype);
        let [_, store] = elementwise::access(dtype.size(), width);
        for (address, values) in addresses.into_iter().zip(values.chunks(width)) {
            self.program.run(store, &[&[address], values].concat(), 0);
        }
    }

    /// The addresses that the thread accesses, and how many elements it moves at each.
    fn places(&mut self, operand: usize, dtype: DType) -> (Vec<Value>, usize) {
        match self.structure.accesses[operand] {
            Access::Dense => {
                let size = self.program.constant(dtype.size());
                let first = self.program.advance(self.operands[operand][0], 0, size);
                self.packets(first, dtype)
            }
            Access::Packet => {
                let first = self.address(operand, 0);
                self.packets(first, dtype)
            }
            Access::Splat => (vec![self.address(operand, 0)], 1),
            Access::Lanes if self.structure.whole_packets => {
                let (first, step) =
                    (self.address(operand, 0), self.operands[operand][usize::from(self.structure.levels)]);
                let further = |lane| {
                    let count = self.program.constant(lane);
                    self.program.advance(first, count, step)
                };
                ((0..self.lanes).map(further).collect(), 1)
            }
            Access::Lanes => ((0..self.lanes).map(|lane| self.address(operand, lane)).collect(), 1),
        }
    }

    /// The places of consecutive elements from `first` on.
    fn packets(&mut self, first: Value, dtype: DType) -> (Vec<Value>, usize) {
        let width = self.lanes.min(PACKET as usize / dtype.size());
        let further = |packet| {
            let (count, step) = (self.program.constant(packet), self.program.constant(PACKET as usize));
            self.program.advance(first, count, step)
        };
        ([first].into_iter().chain((1..self.lanes / width).map(further)).collect(), width)
    }

    fn address(&mut self, operand: usize, lane: usize) -> Value {
        let Self { program, divisors, counters, operands, .. } = self;
        let counters = counters[lane].get_or_insert_with(|| {
            let (count, one) = (program.constant(lane), program.constant(1));
            let mut counters = vec![program.advance(0, count, one)];
            for divisor in divisors.iter().rev() {
                let parts = program.run(DIVIDE, &[&counters[..1], divisor].concat(), 2);
                counters.splice(..1, parts);
            }
            counters
        });
        let terms = counters.iter().zip(&operands[operand][1..]);
        terms.fold(operands[operand][0], |address, (&counter, &step)| program.advance(address, counter, step))
    }
}
