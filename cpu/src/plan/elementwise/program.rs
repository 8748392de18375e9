//! Which compiled pieces fill a hole of a kernel, and how they are wired.

use std::ops::Range;

use foldhash::HashMap;
use ironwarp_gpu::kernels::PACKET;
use ironwarp_gpu::kernels::elementwise::{self, Formula, Op, Piece, Visitor, access, wires_for};
use ironwarp_gpu::math::DType;

use super::{Access, Combine, Indexed, Structure, Term};

/// A 64-bit value, by its number. An element of 16 bytes is a value and the one after it.
type Value = usize;

/// The index of the thread's first element.
const INDEX: Value = 0;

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
        fn visit<F: Formula>(self, piece: Piece) -> Piece {
            piece
        }
    }
    elementwise::with_formula(op, dtype, Itself)
}

impl Program {
    /// The programs for a whole packet and for a single element.
    pub fn for_holes(structure: &Structure) -> [Self; 2] {
        let packet = Builder::new(structure, structure.lanes.into()).finish();
        let has_no_tail = structure.lanes == 1 && structure.kernel == elementwise::LOOP.name;
        let nothing = Self { values: INDEX + 1, ..Self::default() };
        [packet, if has_no_tail { nothing } else { Builder::new(structure, 1).finish() }]
    }
}

/// Writes a [`Program`], and gives a step that it has written before the same values again. So lanes that compute the same
/// have the same value, which is how a gather learns that all its lanes share an offset.
#[derive(Default)]
struct Writer {
    program: Program,
    constants: HashMap<u64, Value>,
    runs: HashMap<(&'static str, Vec<Value>), Value>,
}

impl Writer {
    fn fresh(&mut self, count: usize) -> Range<Value> {
        let first = self.program.values;
        self.program.values += count;
        first..first + count
    }

    fn constant(&mut self, bits: usize) -> Value {
        let bits = bits as u64;
        if let Some(&known) = self.constants.get(&bits) {
            return known;
        }
        let output = self.fresh(1).start;
        self.program.steps.push(Step::Constant { bits, output });
        self.constants.insert(bits, output);
        output
    }

    /// The next `count` arguments.
    fn arguments(&mut self, count: usize) -> Vec<Value> {
        let outputs = self.fresh(count);
        for output in outputs.clone() {
            self.program.steps.push(Step::Argument { index: self.program.arguments, output });
            self.program.arguments += 1;
        }
        outputs.collect()
    }

    /// The first of the piece's outputs. The piece must not write to memory.
    fn compute(&mut self, piece: Piece, inputs: Vec<Value>, outputs: usize) -> Value {
        let key = (piece.name, inputs);
        if let Some(&known) = self.runs.get(&key) {
            return known;
        }
        let outputs = self.fresh(outputs);
        let first = outputs.start;
        self.program.steps.push(Step::Run { piece, inputs: key.1.clone(), outputs });
        self.runs.insert(key, first);
        first
    }

    /// Runs a piece that writes to memory.
    fn write(&mut self, piece: Piece, inputs: Vec<Value>) {
        let outputs = self.fresh(0);
        self.program.steps.push(Step::Run { piece, inputs, outputs });
    }

    /// `base + count * step`.
    fn advance(&mut self, base: Value, count: Value, step: Value) -> Value {
        self.compute(access::ADVANCE, vec![base, count, step], 1)
    }

    /// `base + count * step`, for a constant `count`.
    fn advance_by(&mut self, base: Value, count: usize, step: Value) -> Value {
        if count == 0 {
            return base;
        }
        let count = self.constant(count);
        self.advance(base, count, step)
    }
}

/// The addresses that a thread accesses for one term, and how many elements it moves at each.
struct Places {
    addresses: Vec<Value>,
    width: usize,
}

/// The wires of some elements of `dtype`, one after the other.
fn wires(elements: &[Value], dtype: DType) -> impl Iterator<Item = Value> {
    elements.iter().flat_map(move |&first| first..first + wires_for(dtype.size()))
}

fn is_uniform(lanes: &[Value]) -> bool {
    lanes.iter().all(|&value| value == lanes[0])
}

struct Builder<'a> {
    writer: Writer,
    structure: &'a Structure,
    lanes: usize,
    scalars: Vec<Value>,
    divisors: Vec<Vec<Value>>,
    /// Each operand's address, then its steps.
    operands: Vec<Vec<Value>>,
    /// Each term's value in each lane.
    terms: Vec<Vec<Value>>,
}

impl<'a> Builder<'a> {
    fn new(structure: &'a Structure, lanes: usize) -> Self {
        let mut writer = Writer::default();
        writer.fresh(INDEX + 1);
        let levels = usize::from(structure.levels);

        let scalar_words = structure.terms.iter().map(|term| match term {
            Term::Scalar(_, dtype) => wires_for(dtype.size()),
            _ => 0,
        });
        let scalars = writer.arguments(scalar_words.sum());
        let divisors = (1..levels).map(|_| writer.arguments(3)).collect();
        let words = structure.accesses.iter().map(|&access| if access == Access::Dense { 1 } else { 1 + levels });
        let operands = words.map(|words| writer.arguments(words)).collect();
        Self { writer, structure, lanes, scalars, divisors, operands, terms: Vec::new() }
    }

    fn finish(mut self) -> Program {
        for &term in &self.structure.terms {
            let lanes = self.term(term);
            self.terms.push(lanes);
        }
        Program { results: self.terms.pop().unwrap_or_default(), ..self.writer.program }
    }

    /// Writes the code of a term, and returns its value in each lane. A term that writes has none.
    fn term(&mut self, term: Term) -> Vec<Value> {
        match term {
            Term::Scalar(word, _) => vec![self.scalars[usize::from(word)]; self.lanes],
            Term::Position(operand) => self.lane_addresses(operand.into(), DType::U8, 1),
            Term::Input(operand, dtype) => {
                let places = self.places(operand.into(), dtype);
                self.load(&places, dtype)
            }
            Term::Gather(from) => {
                let places = self.indexed_places(from, true);
                self.load(&places, from.dtype)
            }
            Term::Apply(op, dtype, arguments) => {
                (0..self.lanes).map(|lane| self.apply(op, dtype, &arguments[..op.arity()], lane)).collect()
            }
            Term::Store(operand, dtype, value) => {
                self.store(operand.into(), dtype, value.into());
                Vec::new()
            }
            Term::Scatter { to, value, condition, combine } => {
                self.scatter(to, value.into(), condition.into(), combine);
                Vec::new()
            }
        }
    }

    fn apply(&mut self, op: Op, dtype: DType, arguments: &[u16], lane: usize) -> Value {
        let mut inputs = Vec::new();
        for argument in arguments.iter().copied().map(usize::from) {
            inputs.extend(wires(&[self.terms[argument][lane]], self.structure.terms[argument].dtype()));
        }
        self.writer.compute(piece(op, dtype), inputs, wires_for(op.result(dtype).size()))
    }

    fn load(&mut self, places: &Places, dtype: DType) -> Vec<Value> {
        let load = access::moves(dtype.size(), places.width).load;
        let wires_each = wires_for(dtype.size());
        let mut elements = Vec::new();
        for &address in &places.addresses {
            let first = self.writer.compute(load, vec![address], places.width * wires_each);
            elements.extend((0..places.width).map(|element| first + element * wires_each));
        }
        // A splat has one element for all lanes.
        elements.into_iter().cycle().take(self.lanes).collect()
    }

    fn store(&mut self, operand: usize, dtype: DType, value: usize) {
        let Places { addresses, width } = self.places(operand, dtype);
        let store = access::moves(dtype.size(), width).store;
        for (address, elements) in addresses.into_iter().zip(self.terms[value].chunks(width)) {
            self.writer.write(store, [address].into_iter().chain(wires(elements, dtype)).collect());
        }
    }

    fn scatter(&mut self, to: Indexed, value: usize, condition: usize, combine: Combine) {
        let may_pack = combine == Combine::Replace && is_uniform(&self.terms[condition]);
        let Places { addresses, width } = self.indexed_places(to, may_pack);
        let piece = match combine {
            Combine::Replace => access::moves(to.dtype.size(), width).store_if,
            Combine::Add => access::add_if(to.dtype.size()).expect("only integers with atomics are added"),
        };
        for (index, address) in addresses.into_iter().enumerate() {
            let lanes = index * width..(index + 1) * width;
            let condition = self.terms[condition][lanes.start];
            let elements = wires(&self.terms[value][lanes], to.dtype);
            self.writer.write(piece, [condition, address].into_iter().chain(elements).collect());
        }
    }

    /// The places of an operand's own elements.
    fn places(&mut self, operand: usize, dtype: DType) -> Places {
        match self.structure.accesses[operand] {
            Access::Dense | Access::Packet => {
                let width = self.lanes.min(PACKET as usize / dtype.size());
                Places { addresses: self.lane_addresses(operand, dtype, width), width }
            }
            Access::Splat => Places { addresses: vec![self.address(operand, 0)], width: 1 },
            Access::Lanes => Places { addresses: self.lane_addresses(operand, dtype, 1), width: 1 },
        }
    }

    /// The places of indexed elements. A row that one index picks still moves in packets, if it `may_pack`.
    fn indexed_places(&mut self, indexed: Indexed, may_pack: bool) -> Places {
        let operand = usize::from(indexed.operand);
        let offsets = self.terms[usize::from(indexed.offset)].clone();
        let is_packed = matches!(self.structure.accesses[operand], Access::Dense | Access::Packet);
        let width = if may_pack && is_packed && is_uniform(&offsets) {
            self.lanes.min(usize::from(indexed.alignment) / indexed.dtype.size())
        } else {
            1
        };
        let one = self.writer.constant(1);
        let origins = self.lane_addresses(operand, indexed.dtype, width);
        let moved = origins.into_iter().zip(offsets.into_iter().step_by(width));
        Places { addresses: moved.map(|(origin, offset)| self.writer.advance(origin, offset, one)).collect(), width }
    }

    /// The address of the operand's element in every `width`-th lane.
    fn lane_addresses(&mut self, operand: usize, dtype: DType, width: usize) -> Vec<Value> {
        let lanes = (0..self.lanes).step_by(width);
        let size = self.writer.constant(dtype.size());
        let (first, step) = match self.structure.accesses[operand] {
            Access::Dense => (self.writer.advance(self.operands[operand][0], INDEX, size), size),
            Access::Packet => (self.address(operand, 0), size),
            Access::Splat => return vec![self.address(operand, 0); lanes.len()],
            Access::Lanes if self.structure.whole_packets => {
                let innermost_step = self.operands[operand][usize::from(self.structure.levels)];
                (self.address(operand, 0), innermost_step)
            }
            Access::Lanes => return lanes.map(|lane| self.address(operand, lane)).collect(),
        };
        lanes.map(|lane| self.writer.advance_by(first, lane, step)).collect()
    }

    /// The address of a strided operand's element in one lane.
    fn address(&mut self, operand: usize, lane: usize) -> Value {
        let counters = self.counters(lane);
        let (&base, steps) = self.operands[operand].split_first().expect("an operand has an address");
        let levels = counters.into_iter().zip(steps);
        if self.structure.wide_offsets {
            return levels.fold(base, |address, (counter, &step)| self.writer.advance(address, counter, step));
        }
        let mut offset = self.writer.constant(0);
        for (counter, &step) in levels {
            offset = self.writer.compute(access::ADVANCE_SMALL, vec![offset, counter, step], 1);
        }
        self.writer.compute(access::ADD_SMALL_OFFSET, vec![base, offset], 1)
    }

    /// The counter of each loop in one lane, outermost first.
    fn counters(&mut self, lane: usize) -> Vec<Value> {
        let divide = if self.structure.wide_offsets { access::DIVIDE } else { access::DIVIDE_SMALL };
        let one = self.writer.constant(1);
        let mut rest = self.writer.advance_by(INDEX, lane, one);
        let mut counters = Vec::new();
        for divisor in self.divisors.iter().rev() {
            let quotient = self.writer.compute(divide, [&[rest], &divisor[..]].concat(), 2);
            let remainder = quotient + 1;
            counters.push(remainder);
            rest = quotient;
        }
        counters.push(rest);
        counters.reverse();
        counters
    }
}
