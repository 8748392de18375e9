//! Layer normalisation of dense rows, and the gradient of its input.
//!
//! A team of threads goes over its row two or three times. Only the first of those reads memory, since the cache keeps the row.

use core::array::from_fn;

use super::lanes::{Lanes, lanes, narrowed, read_wide, widened};
use crate::device::grid;
use crate::device::memory::Global;
use crate::kernels::block;
use crate::math::{Constant, Element, Real, cast};
use crate::thread;

/// The packets that a thread keeps in flight.
pub const UNROLL: usize = 3;

/// Everything is dense, and the rows are whole, aligned packets. The vectors have the wide dtype.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Rows {
    pub input: u64,
    /// The result's gradient, for the backward kernel.
    pub gradient: u64,
    pub output: u64,
    /// A value for each column. The biases may be missing, with the address 0.
    pub weights: u64,
    pub biases: u64,
    /// A value for each row, which the forward kernel writes: the mean, and one over the deviation.
    pub means: u64,
    pub scales: u64,
    pub epsilon: Constant,
    pub rows: u64,
    pub packets: u32,
    /// Two to the power of this many threads share a row.
    pub team_bits: u32,
    /// If not, the mean is taken to be zero.
    pub is_centered: bool,
}

/// A thread's share of a row.
struct Share<'a> {
    p: &'a Rows,
    row: i64,
    member: u32,
    /// The row's packets. It is 0 past the last row.
    packets: u32,
}

impl<'a> Share<'a> {
    #[inline(always)]
    fn new(p: &'a Rows) -> Self {
        let row = block::global_index() >> p.team_bits;
        let member = thread::thread_idx_x() & ((1 << p.team_bits) - 1);
        Self { p, row: row as i64, member, packets: if row < p.rows { p.packets } else { 0 } }
    }

    #[inline(always)]
    fn packet<T: Element>(&self, matrix: u64, index: u32) -> Global<T::Packet> {
        Global::at(matrix).offset(self.row * i64::from(self.p.packets) + i64::from(index))
    }

    /// Calls `visit` with the index of each of the thread's packets, and with its values in each of the `matrices`.
    #[inline(always)]
    unsafe fn for_each<T: Element, const N: usize>(
        &self,
        matrices: [u64; N],
        mut visit: impl FnMut(u32, [Lanes<T>; N]),
    ) {
        let mut first = self.member;
        while first < self.packets {
            let index = |turn: usize| first + ((turn as u32) << self.p.team_bits);
            let loaded: [[T::Packet; N]; UNROLL] = from_fn(|turn| {
                from_fn(|i| self.packet::<T>(matrices[i], index(turn)).read_or_zero(index(turn) < self.packets))
            });
            unrolled!(UNROLL, |turn| if index(turn) < self.packets {
                visit(index(turn), from_fn(|i| widened::<T>(loaded[turn][i])));
            });
            first = index(UNROLL);
        }
    }

    /// The mean over the row of what each thread has summed. The whole block must call it.
    #[inline(always)]
    unsafe fn mean<T: Element>(&self, sums: Lanes<T>) -> T::Wide {
        let own = sums[1..lanes::<T>()].iter().fold(sums[0], |total, &sum| total + sum);
        block::combine(own, 1..1 << self.p.team_bits, |a, b| a + b) / cast(self.p.packets * lanes::<T>() as u32)
    }
}

#[inline(always)]
unsafe fn forward<T: Element>(p: &Rows) {
    let share = Share::new(p);
    let zeros: Lanes<T> = [Real::ZERO; _];
    grid::wait_for_earlier_kernels();

    let mut sums = zeros;
    if p.is_centered {
        share.for_each::<T, 1>([p.input], |_, [x]| sums = from_fn(|lane| sums[lane] + x[lane]));
    }
    let mean = share.mean::<T>(sums);
    let mut squares = zeros;
    share.for_each::<T, 1>([p.input], |_, [x]| {
        squares = from_fn(|lane| (x[lane] - mean).fma(x[lane] - mean, squares[lane]))
    });
    let scale = T::Wide::ONE / (share.mean::<T>(squares) + p.epsilon.get()).root();

    share.for_each::<T, 1>([p.input], |index, [x]| {
        let weights = read_wide::<T>(p.weights, index, true);
        let biases = read_wide::<T>(p.biases, index, p.biases != 0);
        let y = from_fn(|lane| ((x[lane] - mean) * scale).fma(weights[lane], biases[lane]));
        share.packet::<T>(p.output, index).write(narrowed::<T>(y));
    });
    let is_first = share.member == 0 && share.packets > 0;
    Global::at(p.means).offset(share.row).write_if(is_first, mean);
    Global::at(p.scales).offset(share.row).write_if(is_first, scale);
}

/// With the standardised values s and the weighted gradient h, the input's gradient is scale · (h − mean(h) − s · mean(h · s)).
#[inline(always)]
unsafe fn backward<T: Element>(p: &Rows) {
    let share = Share::new(p);
    grid::wait_for_earlier_kernels();
    let [mean, scale]: [T::Wide; 2] =
        [p.means, p.scales].map(|vector| Global::at(vector).offset(share.row).read_or_zero(share.packets > 0));
    let terms = |index: u32, [x, gradient]: [Lanes<T>; 2]| -> [Lanes<T>; 2] {
        let weights = read_wide::<T>(p.weights, index, true);
        [from_fn(|lane| (x[lane] - mean) * scale), from_fn(|lane| gradient[lane] * weights[lane])]
    };

    let mut sums: Lanes<T> = [Real::ZERO; _];
    let mut products = sums;
    share.for_each::<T, 2>([p.input, p.gradient], |index, values| {
        let [s, h] = terms(index, values);
        sums = from_fn(|lane| sums[lane] + h[lane]);
        products = from_fn(|lane| h[lane].fma(s[lane], products[lane]));
    });
    let shift = share.mean::<T>(sums);
    let shift = if p.is_centered { shift } else { Real::ZERO };
    let slope = share.mean::<T>(products);

    share.for_each::<T, 2>([p.input, p.gradient], |index, values| {
        let [s, h] = terms(index, values);
        let gradient = from_fn(|lane| s[lane].fma(-slope, h[lane] - shift) * scale);
        share.packet::<T>(p.output, index).write(narrowed::<T>(gradient));
    });
}

entry_per_dtype! {
    forward_kernel(Rows) = forward: normalize_f16, normalize_bf16, normalize_f32, normalize_f64
}

entry_per_dtype! {
    backward_kernel(Rows) = backward, 3: normalize_back_f16, normalize_back_bf16, normalize_back_f32, normalize_back_f64
}
