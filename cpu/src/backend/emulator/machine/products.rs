//! The tensor cores. The lanes of a warp put their parts of both operands together, and then each computes its own sums.
//!
//! The products of one instruction are added in f64 and rounded once. A GPU truncates, so its last bits may differ.

use std::array;

use half::{bf16, f16};
use ironwarp_gpu::device::emulation::{Machine, Place, Touch, WarpOperation};
use ironwarp_gpu::device::tensor_units::{LeftOperand, Queue, SharedOperand};
use ironwarp_gpu::math::DType;

use super::State;
use super::copies::{PACKET, swizzled};

/// The rows of `A` that a warp has, and the values of k in one instruction.
const ROWS: usize = 16;
const DEPTH: usize = 16;
/// The 16-bit values in a packet.
const HALVES: usize = PACKET / 2;
const ALL_LANES: u32 = u32::MAX;

/// The operands of one warp's instruction: the rows of `A`, and then the columns of `B`.
type Lines = Vec<[f64; DEPTH]>;

#[derive(Default)]
pub(super) struct Operands {
    /// Each warp has two in turn, since a lane starts to fill one while later lanes still read the other.
    of_warps: Vec<[Lines; 2]>,
    /// The instructions that each thread has run.
    counts: Vec<usize>,
}

/// How the tensor cores find an operand's elements, from its descriptor.
struct Layout {
    start: u32,
    /// The bytes of a line, which is also the width of the swizzle.
    width: u32,
    /// From eight lines to the next eight.
    stride: u32,
    /// Where lines run across k: from the rows that fill a line to the next such rows.
    leading_stride: u32,
    is_k_major: bool,
}

impl Layout {
    /// It is `None` if there is no swizzle, which no kernel needs.
    fn of(SharedOperand { descriptor, is_k_major }: SharedOperand) -> Option<Self> {
        let bytes_at = |bit: u32| (descriptor >> bit) as u32 % (1 << 14) * 16;
        let width = [None, Some(128), Some(64), Some(32)][(descriptor >> 62) as usize]?;
        Some(Self { start: bytes_at(0), width, stride: bytes_at(32), leading_stride: bytes_at(16), is_k_major })
    }

    fn offset(&self, row: u32, k: u32) -> u32 {
        let per_line = self.width / 2;
        let (line, byte) =
            if self.is_k_major { (row, 2 * k) } else { (k, row / per_line * self.leading_stride + row % per_line * 2) };
        swizzled(self.start + line / 8 * self.stride + line % 8 * self.width + byte, self.width)
    }
}

/// Two bytes stay together, as the number that their bits are.
fn widened(dtype: DType, bits: u16) -> f64 {
    match dtype {
        DType::F16 => f16::from_bits(bits).to_f64(),
        DType::BF16 => bf16::from_bits(bits).to_f64(),
        _ => bits.into(),
    }
}

/// One lane's part in an instruction.
pub(super) struct Lane<'a, 'b> {
    state: &'a State<'b>,
    lane: usize,
    warp: usize,
    turn: usize,
}

impl<'a, 'b> Lane<'a, 'b> {
    /// For a `B` of `cols` columns.
    fn start(state: &'a State<'b>, cols: usize) -> Self {
        let thread = state.thread.get();
        let operands = &mut *state.operands.borrow_mut();
        operands.counts.resize(state.threads, 0);
        operands.of_warps.resize(state.threads.div_ceil(32), Default::default());
        operands.counts[thread] += 1;
        let lane = Self { state, lane: thread % 32, warp: thread / 32, turn: operands.counts[thread] % 2 };
        let lines = &mut operands.of_warps[lane.warp][lane.turn];
        lines.resize(lines.len().max(ROWS + cols), [0.0; DEPTH]);
        lane
    }

    fn put(&self, line: usize, k: usize, value: f64) {
        self.state.operands.borrow_mut().of_warps[self.warp][self.turn][line][k] = value;
    }

    /// A register has two neighbouring values of k. Each four lanes have eight of those, from `k` on, of one line.
    fn put_register(&self, dtype: DType, first_line: usize, k: usize, register: u32) {
        let line = first_line + self.lane / 4;
        let k = k + self.lane % 4 * 2;
        self.put(line, k, widened(dtype, register as u16));
        self.put(line, k + 1, widened(dtype, (register >> 16) as u16));
    }

    fn put_registers_of_a(&self, dtype: DType, registers: [u32; 4]) {
        for (i, register) in registers.into_iter().enumerate() {
            self.put_register(dtype, i % 2 * 8, i / 2 * 8, register);
        }
    }

    /// Reads every 32nd packet of `rows` rows of an operand, from `first_row` on.
    fn put_shared(
        &self,
        dtype: DType,
        operand: SharedOperand,
        first_line: usize,
        [first_row, rows]: [usize; 2],
        at: Place,
    ) {
        let state = self.state;
        let layout = Layout::of(operand).unwrap_or_else(|| state.fail(&format!("at {at}: an operand has no swizzle")));
        let agent = state.own_queue(Queue::Products);
        for packet in (self.lane..rows * DEPTH / HALVES).step_by(32) {
            let (row, k) = if layout.is_k_major {
                (packet / 2, packet % 2 * HALVES)
            } else {
                (packet / DEPTH * HALVES, packet % DEPTH)
            };
            let offset = layout.offset((first_row + row) as u32, k as u32);
            // SAFETY: `in_background` has checked the access.
            let bytes = unsafe { state.in_background::<PACKET>(state, agent, offset, Touch::READ, at).read() };
            for (i, &half) in bytes.as_chunks().0.iter().enumerate() {
                let (row, k) = if layout.is_k_major { (row, k + i) } else { (row + i, k) };
                self.put(first_line + row, k, widened(dtype, u16::from_le_bytes(half)));
            }
        }
    }

    /// Waits for the other lanes, and calls `add` with the row and the column of each of this lane's `count` sums.
    fn multiply(self, count: usize, at: Place, mut add: impl FnMut(usize, &[f64; DEPTH], &[f64; DEPTH])) {
        self.state.wait_for_lanes(ALL_LANES, WarpOperation::Matrix, at);
        let lines = &self.state.operands.borrow().of_warps[self.warp][self.turn];
        for i in 0..count {
            let row = self.lane / 4 + i / 2 % 2 * 8;
            let col = i / 4 * 8 + self.lane % 4 * 2 + i % 2;
            add(i, &lines[row], &lines[ROWS + col]);
        }
    }

    pub fn add_integers(self, sums: &mut [u32], at: Place) {
        let bytes = |pair: f64| (pair as u16).to_le_bytes().map(|byte| i32::from(byte as i8));
        self.multiply(sums.len(), at, |i, row, col| {
            let of_pairs = row.iter().zip(col).map(|(&a, &b)| bytes(a)[0] * bytes(b)[0] + bytes(a)[1] * bytes(b)[1]);
            sums[i] = sums[i].wrapping_add_signed(of_pairs.sum());
        });
    }

    pub fn add_floats(self, sums: &mut [f32], at: Place) {
        self.multiply(sums.len(), at, |i, row, col| {
            sums[i] = row.iter().zip(col).fold(f64::from(sums[i]), |sum, (a, b)| sum + a * b) as f32;
        });
    }
}

impl<'b> State<'b> {
    /// Puts up this lane's part of the operands.
    pub(super) fn mma(&self, dtype: DType, a: [u32; 4], b: [u32; 2]) -> Lane<'_, 'b> {
        let lane = Lane::start(self, 8);
        lane.put_registers_of_a(dtype, a);
        lane.put_register(dtype, ROWS, 0, b[0]);
        lane.put_register(dtype, ROWS, 8, b[1]);
        lane
    }

    pub(super) fn mma_doubles(&self, sums: &mut [f64; 4], a: [f64; 4], b: [f64; 2], at: Place) {
        let lane = Lane::start(self, 8);
        let line = lane.lane / 4;
        let k = lane.lane % 4;
        for (i, value) in a.into_iter().enumerate() {
            lane.put(line + i % 2 * 8, k + i / 2 * 4, value);
        }
        lane.put(ROWS + line, k, b[0]);
        lane.put(ROWS + line, k + 4, b[1]);
        lane.multiply(4, at, |i, row, col| sums[i] = (0..8).fold(sums[i], |sum, k| row[k].mul_add(col[k], sum)));
    }

    /// As [`Self::mma`], for a `B` of `cols` columns.
    pub(super) fn wgmma(&self, dtype: DType, cols: usize, a: LeftOperand, b: SharedOperand, at: Place) -> Lane<'_, 'b> {
        let lane = Lane::start(self, cols);
        match a {
            LeftOperand::Shared(a) => lane.put_shared(dtype, a, 0, [lane.warp % 4 * ROWS, ROWS], at),
            LeftOperand::Registers(a) => lane.put_registers_of_a(dtype, a),
        }
        lane.put_shared(dtype, b, ROWS, [0, cols], at);
        lane
    }

    /// For each of four 8 × 8 matrices, the offsets of this lane's two values. Lane `8 * i + j` gives row `j` of matrix `i`.
    pub(super) fn matrix_offsets(&self, own_row: u32, transposed: bool, at: Place) -> [[u32; 2]; 4] {
        self.check_access("shared", own_row.into(), PACKET, self.has_shared(own_row, PACKET), at);
        let (rows, _) = self.exchange(ALL_LANES, WarpOperation::Matrix, own_row, at);
        let lane = self.thread.get() % 32;
        let offset = |matrix: usize, half: usize| {
            let along = lane % 4 * 2 + half;
            let (row, col) = if transposed { (along, lane / 4) } else { (lane / 4, along) };
            rows[8 * matrix + row] + 2 * col as u32
        };
        array::from_fn(|matrix| array::from_fn(|half| offset(matrix, half)))
    }
}
