//! Layer normalisation of dense rows, and the gradient of its input.
//!
//! A team of threads goes over its row two or three times. Only the first of those reads memory, since the cache keeps the row.

use core::array::from_fn;

use super::lanes::{Lanes, narrowed, read_wide};
use super::rows::{Share, Teams};
use crate::device::grid;
use crate::device::memory::Global;
use crate::math::{Constant, Element, Real};

/// Everything is dense. The vectors have the wide dtype.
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
    pub teams: Teams,
    /// If not, the mean is taken to be zero.
    pub is_centered: bool,
}

#[inline(always)]
unsafe fn forward<T: Element>(p: &Rows) {
    let share = Share::new(p.teams);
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
    let share = Share::new(p.teams);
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
