//! Softmax of rows that fit the registers of a block: each element is read once and written once.

use core::array::from_fn;

use super::{Kernel, THREADS, block};
use crate::device::grid;
use crate::device::memory::Global;
use crate::math::{Bf16, DType, Element, F16, Functions, Number, Real};
use crate::thread;

const LANES: usize = 4;

/// The values that a thread holds, in the small and in the large kernel. The large one is not for f64.
pub const HELD: [u32; 2] = [16, 64];

/// Dense rows. The output may be the input.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Rows {
    pub input: u64,
    pub output: u64,
    pub rows: u64,
    pub len: u32,
    /// Two to the power of this many threads share a row.
    pub team_bits: u32,
    /// Whether every row of both starts at a multiple of four elements, which fit a packet.
    pub packed: bool,
}

#[inline(always)]
unsafe fn softmax<T: Element<Wide: Functions + Number>, const GROUPS: usize>(p: &Rows) {
    let (team, row) = (1 << p.team_bits, block::global_index() >> p.team_bits);
    let (member, len) = (thread::thread_idx_x() & (team - 1), if row < p.rows { p.len } else { 0 });
    let [input, output] = [p.input, p.output].map(|at| Global::<T>::at(at).offset((row * u64::from(p.len)) as i64));
    let (nothing, packed) = (T::narrow(T::Wide::LOWEST), p.packed && size_of::<T>() < 8);
    let packet = |group: usize| (group as u32 * team + member) * LANES as u32;
    let single = |group: usize, lane: usize| (group * LANES + lane) as u32 * team + member;
    grid::wait_for_earlier_kernels();

    let mut values = [[T::Wide::ZERO; LANES]; GROUPS];
    if packed {
        unrolled!(GROUPS, |group| {
            let at = packet(group);
            values[group] = input.offset(at.into()).cast().read_or(at < len, [nothing; LANES]).map(T::widen);
        });
    } else {
        unrolled!(GROUPS, |group| {
            values[group] = from_fn(|lane| {
                let at = single(group, lane);
                input.offset(at.into()).cast().read_or(at < len, [nothing])[0].widen()
            });
        });
    }

    // A NaN that this passes over reaches every result through the sum.
    let larger = |a: T::Wide, b: T::Wide| if a > b { a } else { b };
    let mut largest = T::Wide::LOWEST;
    unrolled!(GROUPS, |group| largest = values[group].into_iter().fold(largest, |best, value| larger(value, best)));
    largest = block::combine(largest, 1..team, larger);
    let mut sums = [T::Wide::ZERO; LANES];
    unrolled!(GROUPS, |group| {
        unrolled!(LANES, |lane| {
            values[group][lane] = T::Wide::exp(values[group][lane] - largest);
            sums[lane] = sums[lane] + values[group][lane];
        })
    });
    let scale = T::Wide::ONE / block::combine((sums[0] + sums[1]) + (sums[2] + sums[3]), 1..team, |a, b| a + b);

    let result = |value| T::narrow(value * scale);
    if packed {
        unrolled!(GROUPS, |group| {
            let at = packet(group);
            output.offset(at.into()).cast().write_if(at < len, values[group].map(result));
        });
    } else {
        unrolled!(GROUPS, |group| {
            unrolled!(LANES, |lane| {
                let at = single(group, lane);
                output.offset(at.into()).cast().write_if(at < len, [result(values[group][lane])]);
            })
        });
    }
}

/// The kernel for a float `dtype` whose threads hold `HELD[large]` values.
pub fn kernel(dtype: DType, large: bool) -> Kernel<Rows> {
    match (dtype, large) {
        (DType::F16, false) => entry!(softmax_small_f16(Rows) = softmax::<F16, 4>, THREADS, 4),
        (DType::BF16, false) => entry!(softmax_small_bf16(Rows) = softmax::<Bf16, 4>, THREADS, 4),
        (DType::F32, false) => entry!(softmax_small_f32(Rows) = softmax::<f32, 4>, THREADS, 4),
        (DType::F64, false) => entry!(softmax_small_f64(Rows) = softmax::<f64, 4>, THREADS, 2),
        (DType::F16, true) => entry!(softmax_large_f16(Rows) = softmax::<F16, 16>, THREADS, 2),
        (DType::BF16, true) => entry!(softmax_large_bf16(Rows) = softmax::<Bf16, 16>, THREADS, 2),
        (DType::F32, true) => entry!(softmax_large_f32(Rows) = softmax::<f32, 16>, THREADS, 2),
        _ => unreachable!("no such softmax of {dtype}"),
    }
}
