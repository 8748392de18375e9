//! The cross-entropy's two passes over logits of 16 bits.
//!
//! A language model's logits are its largest array, and an exact exponential would take longer than their trip through memory. The
//! hardware's approximation has far more digits than they do.

use core::array::from_fn;
use core::f32::consts::LOG2_E;

use super::lanes::{Lanes, narrowed};
use super::rows::{Share, Teams};
use crate::device::grid;
use crate::device::memory::Global;
use crate::fast;
use crate::kernels::{Kernel, THREADS};
use crate::math::{Bf16, DType, Element, F16};

/// The vectors are dense, with a value for each row. All but the labels are f32.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Logits {
    pub logits: u64,
    pub teams: Teams,
    /// The largest logit.
    pub peaks: u64,
    /// The forward kernel writes Σ exp(logit − peak) here, and the backward one reads its logarithm.
    pub totals: u64,
    /// For the backward kernel. A row's gradient is `of_totals` times its softmax, less `of_losses` at its label, which is an i64.
    pub of_totals: u64,
    pub of_losses: u64,
    pub labels: u64,
    pub gradient: u64,
}

#[inline(always)]
fn exp(x: f32) -> f32 {
    fast::exp2(x * LOG2_E)
}

#[inline(always)]
unsafe fn forward<T: Element<Wide = f32>>(p: &Logits) {
    let share = Share::new(p.teams);
    // The total follows the largest logit so far. That starts finite, so that a logit of −∞ adds zero and not NaN.
    let mut peak = f32::MIN;
    let mut total = 0.0;
    grid::wait_for_earlier_kernels();
    share.for_each::<T, 1>([p.logits], |_, [logits]| {
        let higher = logits.iter().fold(peak, |peak, &logit| peak.max(logit));
        total = logits.iter().fold(0.0, |sum, &logit| sum + exp(logit - higher)) + total * exp(peak - higher);
        peak = higher;
    });
    let of_row = share.combine(peak, f32::max);
    let total = share.combine(total * exp(peak - of_row), |a, b| a + b);
    let is_first = share.member == 0 && share.packets > 0;
    Global::at(p.peaks).offset(share.row).write_if(is_first, of_row);
    Global::at(p.totals).offset(share.row).write_if(is_first, total);
}

#[inline(always)]
unsafe fn backward<T: Element<Wide = f32>>(p: &Logits) {
    let share = Share::new(p.teams);
    grid::wait_for_earlier_kernels();
    let of_row = |vector: u64| Global::<f32>::at(vector).offset(share.row).read_or_zero(share.packets > 0);
    let peak = of_row(p.peaks);
    let total = of_row(p.totals);
    let of_total = of_row(p.of_totals);
    let of_loss = of_row(p.of_losses);
    let label =
        Global::<u64>::at(p.labels).offset(share.row).read_or_zero(share.packets > 0).min(u32::MAX.into()) as u32;
    share.for_each::<T, 1>([p.logits], |index, [logits]| {
        let gradient: Lanes<T> = from_fn(|lane| {
            let is_label = index * logits.len() as u32 + lane as u32 == label;
            of_total * exp(logits[lane] - peak - total) - if is_label { of_loss } else { 0.0 }
        });
        share.packet::<T>(p.gradient, index).write(narrowed::<T>(gradient));
    });
}

/// The forward kernel and the backward one, for f16 or bf16.
pub fn kernels(dtype: DType) -> [Kernel<Logits>; 2] {
    if dtype == DType::F16 {
        [
            entry!(logits_f16(Logits) = forward::<F16>, THREADS, 4),
            entry!(logits_back_f16(Logits) = backward::<F16>, THREADS, 4),
        ]
    } else {
        [
            entry!(logits_bf16(Logits) = forward::<Bf16>, THREADS, 4),
            entry!(logits_back_bf16(Logits) = backward::<Bf16>, THREADS, 4),
        ]
    }
}
