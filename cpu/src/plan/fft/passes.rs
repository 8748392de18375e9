//! The passes of a transform over memory, and their launches.
//!
//! A length that is too long for a tile is a product n₀ · n₁ ⋯ of the passes' lengths, and an index has a digit for each.
//! Pass p turns digit p of the input's index, counted from the highest, into digit p of the frequency, counted from the
//! lowest. The first pass moves every digit to where it belongs in the output. So the others work in place, and a
//! transform needs no workspace.

use std::fmt;

use ironwarp_gpu::kernels::fft::{
    self, Algorithm, BatchAxis, Factor, MAX_BATCH_AXES, Pass, Place, Side, Sink, Source, Stage, Turn, Twiddles,
    is_large_prime,
};
use ironwarp_gpu::kernels::{Kernel, WARP};
use ironwarp_gpu::math::{DType, Divisor};
use smallvec::SmallVec;

use super::banks::split;
use super::factors::{self, Factors};
use super::tile::{Line, SECTOR_BYTES, TileShape};
use super::{Schedule, Transform, complex_of};
use crate::Result;
use crate::plan::layout::View;
use crate::plan::{self, Grid, Launcher, Target};

/// With the two axes around a dense line, the other passes' digits then fit [`MAX_BATCH_AXES`].
const MAX_PASSES: usize = 5;

/// An axis of a pass. The strides are in bytes.
#[derive(Clone, Copy)]
struct Axis {
    len: usize,
    input: i64,
    output: i64,
    /// See [`BatchAxis::weight`].
    weight: usize,
}

type Axes = SmallVec<[Axis; 8]>;

/// Sorts the axes from the innermost, and joins those that continue one another.
fn merged(mut axes: Axes) -> Axes {
    axes.retain(|axis| axis.len > 1);
    axes.sort_by_key(|axis| if axis.input == 0 { axis.output.abs() } else { axis.input.abs() });
    let mut joined = Axes::new();
    for axis in axes {
        let continues = |inner: &Axis| {
            let len = inner.len as i64;
            axis.input == inner.input * len
                && axis.output == inner.output * len
                && axis.weight == inner.weight * inner.len
        };
        match joined.last_mut() {
            Some(inner) if continues(inner) => inner.len *= axis.len,
            _ => joined.push(axis),
        }
    }
    joined
}

/// Whether the lines are columns in the input, and in the output.
fn are_columns(line: Axis, batch: &[Axis]) -> [bool; 2] {
    let Some(inner) = batch.first() else { return [false; 2] };
    [inner.input != 0 && inner.input.abs() < line.input.abs(), inner.output.abs() < line.output.abs()]
}

/// The lines that lie side by side in memory.
fn neighbours(line: Axis, batch: &[Axis]) -> usize {
    if are_columns(line, batch).contains(&true) { batch[0].len } else { 1 }
}

/// A transform as the kernels see it. If its real side is taken in pairs, that view is complex and `len` is halved.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub transform: &'a Transform,
    pub input: &'a View,
    pub output: &'a View,
    pub len: usize,
    pub source: Source,
    pub sink: Sink,
}

impl Request<'_> {
    fn dtype(&self) -> DType {
        complex_of(self.input.dtype)
    }

    fn axis(&self, axis: usize) -> Axis {
        // The stride of an axis of length 1 can be anything.
        let bytes =
            |view: &View| if view.shape[axis] > 1 { view.strides[axis] as i64 * view.dtype.size() as i64 } else { 0 };
        Axis { len: self.output.shape[axis], input: bytes(self.input), output: bytes(self.output), weight: 0 }
    }

    fn line(&self) -> Axis {
        Axis { len: self.len, ..self.axis(self.transform.axis) }
    }

    fn batch(&self) -> Axes {
        (0..self.input.shape.len()).filter(|&axis| axis != self.transform.axis).map(|axis| self.axis(axis)).collect()
    }

    /// The lengths of the cheapest passes, or `None` if a prime factor is too long for a tile.
    pub fn pass_lens(&self, target: &Target) -> Option<Factors> {
        let own_neighbours = neighbours(self.line(), &merged(self.batch()));
        let mut best = None;
        let mut lowest = f64::INFINITY;
        let primes = factors::primes(self.len);
        for count in 1..=MAX_PASSES.min(primes.len()) {
            // No pass costs less than one copy.
            if count as f64 >= lowest {
                break;
            }
            let lens = factors::balanced(&primes, count);
            let cost_of = |&len: &usize| {
                let neighbours = own_neighbours * (self.len / len);
                Some(Line::new(len, self.dtype())?.width(neighbours, target)?.1)
            };
            if let Some(cost) = lens.iter().map(cost_of).sum::<Option<f64>>()
                && cost < lowest
            {
                (best, lowest) = (Some(lens), cost);
            }
        }
        best
    }

    /// It is `None` if the lines are spread over too many axes.
    pub fn passes(&self, lens: &[usize], target: &Target) -> Option<Vec<PlannedPass>> {
        (0..lens.len()).map(|number| self.pass(lens, number, target)).collect()
    }

    fn pass(&self, lens: &[usize], number: usize, target: &Target) -> Option<PlannedPass> {
        let is_first = number == 0;
        let is_last = number == lens.len() - 1;
        let whole = self.line();
        let digit = |digit: usize| {
            let in_input = lens[digit + 1..].iter().product::<usize>();
            let in_output = lens[..digit].iter().product::<usize>();
            let weight = if digit > number { in_input } else { 0 };
            Axis {
                len: lens[digit],
                input: whole.input * in_input as i64,
                output: whole.output * in_output as i64,
                weight,
            }
        };
        let placed = |axis: Axis| if is_first { axis } else { Axis { input: axis.output, ..axis } };
        let line = placed(digit(number));
        let other_digits = (0..lens.len()).filter(|&other| other != number).map(digit);
        let batch = merged(self.batch().into_iter().chain(other_digits).map(placed).collect());
        if batch.len() > MAX_BATCH_AXES {
            return None;
        }

        let dtype = self.dtype();
        let total = batch.iter().map(|axis| axis.len).product();
        let lines = Line::new(line.len, dtype)?.per_tile(neighbours(line, &batch), total, target)?;
        let [reads_columns, writes_columns] = are_columns(line, &batch);
        let is_alone = is_first && is_last;
        Some(PlannedPass {
            tile: TileShape { dtype, len: line.len, lines, reads_columns, writes_columns },
            input: if is_first { self.input.address } else { self.output.address },
            output: self.output.address,
            input_len: if is_alone { self.input.shape[self.transform.axis] } else { line.len },
            source: if is_first { self.source } else { Source::Complex },
            sink: self.sink,
            conjugates_input: is_first && self.transform.conjugates_input,
            conjugates_output: is_last && self.transform.conjugates_output,
            scale: if is_last { self.transform.scale } else { 1.0 },
            remaining_len: lens[number..].iter().product(),
            line,
            batch,
            total,
        })
    }
}

/// A pass, but for its schedule and its tables.
pub(crate) struct PlannedPass {
    pub tile: TileShape,
    input: u64,
    output: u64,
    input_len: usize,
    source: Source,
    sink: Sink,
    conjugates_input: bool,
    conjugates_output: bool,
    scale: f64,
    /// The product of its length and those of the later passes.
    remaining_len: usize,
    line: Axis,
    batch: Axes,
    /// The number of lines.
    total: usize,
}

impl PlannedPass {
    /// `tables` is the address of the schedule's tables, which must have been filled.
    pub fn launch(&self, launcher: &impl Launcher, target: &Target, schedule: &Schedule, tables: u64) -> Result<()> {
        let kernel = fft::kernel(schedule.algorithm, self.tile.dtype);
        let threads = block_size(schedule, kernel.threads, target);
        let pass = self.parameters(schedule, tables);
        let grid =
            Grid { shared_bytes: schedule.shared_bytes, ..Grid::of(self.total.div_ceil(self.tile.lines) as u64) };
        plan::log(format_args!(
            "{}: {self}, radices {:?}, {:?} to {:?}, {} blocks of {threads} threads and {} bytes",
            kernel.name, schedule.radices, pass.source, pass.sink, grid.blocks, grid.shared_bytes
        ));
        launcher.launch(Kernel { threads, ..kernel }, grid, pass, &[])
    }

    /// Whether a stage's own accesses to global memory use whole sectors, or nearly.
    fn coalesces(&self, stage: &Stage, are_columns: bool) -> bool {
        let run = stage.butterflies as usize * self.tile.dtype.size();
        !is_large_prime(stage.radix) && (are_columns || run >= 2 * SECTOR_BYTES || run == SECTOR_BYTES)
    }

    fn parameters(&self, schedule: &Schedule, tables: u64) -> Pass {
        let TileShape { len, lines, reads_columns, writes_columns, .. } = self.tile;
        let placed = |stage: &Stage| Stage { table: tables + stage.table, ..*stage };
        let mut stages = std::array::from_fn(|number| schedule.stages.get(number).map(placed).unwrap_or_default());
        let last = schedule.stages.len() - 1;
        let mut source = self.source;
        let mut sink = self.sink;
        let takes_input = self.input_len == len || schedule.algorithm == Algorithm::Bluestein;
        if source == Source::Complex && takes_input && self.coalesces(&stages[0], reads_columns) {
            source = Source::FirstStage;
            stages[0].from = Place::Global;
        }
        if self.remaining_len > len {
            if schedule.algorithm == Algorithm::Bluestein || is_large_prime(stages[last].radix) {
                sink = Sink::Twiddled;
            } else {
                stages[last].twiddles = Twiddles::BetweenPasses;
            }
        }
        if sink == Sink::Complex && self.coalesces(&stages[last], writes_columns) {
            sink = Sink::LastStage;
            stages[last].to = Place::Global;
        }

        let side = |address: u64, stride: i64, conjugates: bool, indices: usize, are_columns: bool| Side {
            address,
            stride,
            sign: -i32::from(conjugates),
            tasks: (lines * indices) as u32,
            line_and_index: split([lines, indices], are_columns),
        };
        let inputs = if source == Source::PackedHermitian { len / 2 + 1 } else { schedule.radices.iter().product() };
        let outputs = if matches!(sink, Sink::Half | Sink::UnpackedHalf) { len / 2 + 1 } else { len };
        let batch_axis = |number: usize| {
            let axis = self.batch.get(number).copied().unwrap_or(Axis { len: 1, input: 0, output: 0, weight: 0 });
            let len = Divisor::new(axis.len as u64);
            BatchAxis { len, input_stride: axis.input, output_stride: axis.output, weight: axis.weight as u64 }
        };
        Pass {
            stages,
            stage_count: schedule.stages.len() as u32,
            len: len as u32,
            input_len: self.input_len as u32,
            layout: schedule.layout,
            source,
            sink,
            input: side(self.input, self.line.input, self.conjugates_input, inputs, reads_columns),
            output: side(self.output, self.line.output, self.conjugates_output, outputs, writes_columns),
            scale: Factor::new(self.scale),
            batch: std::array::from_fn(batch_axis),
            batch_axes: self.batch.len() as u32,
            lines_per_tile: lines as u32,
            lines: self.total as u64,
            turn: Turn::new(self.remaining_len as u64),
            places: tables + schedule.places,
            packing_roots: tables + schedule.packing_roots,
            chirp: tables + schedule.chirp,
            chirp_spectrum: tables + schedule.chirp_spectrum,
        }
    }
}

impl fmt::Display for PlannedPass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let TileShape { len, lines, reads_columns, writes_columns, .. } = self.tile;
        let [from, to] = [reads_columns, writes_columns].map(|columns| if columns { "columns" } else { "rows" });
        write!(f, "{} lines of {len}, {lines} to a tile, from {from} to {to}", self.total)
    }
}

/// A thread for each butterfly of the stage that has the fewest, or else for a few: a multiprocessor should hold two blocks
/// if its shared memory allows. It has the registers for `resident_threads`.
fn block_size(schedule: &Schedule, resident_threads: u32, target: &Target) -> u32 {
    let tasks = schedule.stages.iter().map(|stage| stage.tasks).fold(u32::MAX, u32::min);
    let blocks = target.resident_blocks(2, WARP, schedule.shared_bytes).max(1);
    let rounds = tasks.div_ceil(resident_threads / blocks);
    tasks.div_ceil(rounds).next_multiple_of(WARP)
}
