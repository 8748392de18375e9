//! Measures of two rows of f64 that may have missing values, a thread for each pair. Only the coordinates that both rows have
//! count.

use super::Pairs;
use crate::device::grid;
use crate::device::memory::Global;
use crate::kernels::matmul::Matrix;
use crate::kernels::{Kernel, THREADS, block};
use crate::math::{self, Real};

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u32)]
pub enum Measure {
    Euclidean,
    Manhattan,
    Maximum,
    Canberra,
    Binary,
    Minkowski,
    /// Replaces only the results that are NaN.
    Pearson,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Careful {
    pub pairs: Pairs,
    pub measure: Measure,
    /// Minkowski's.
    pub power: f64,
}

impl Careful {
    /// The measure of the two rows whose coordinates `pair` gives.
    #[inline(always)]
    pub fn of(&self, pair: impl Fn(u64) -> (f64, f64)) -> f64 {
        if self.measure == Measure::Pearson { pearson(self.pairs.depth, pair) } else { self.distance(pair) }
    }

    /// As in R, a sum over some of the coordinates is scaled up to all of them.
    #[inline(always)]
    fn distance(&self, pair: impl Fn(u64) -> (f64, f64)) -> f64 {
        let (mut sum, mut count, mut either) = (0.0, 0u64, 0u64);
        for k in 0..self.pairs.depth {
            let (a, b) = pair(k);
            if a.is_nan() | b.is_nan() {
                continue;
            }
            let (difference, both_zero) = ((a - b).abs(), (a == 0.0) & (b == 0.0));
            (count, either) = (count + 1, either + u64::from(!both_zero));
            sum = match self.measure {
                Measure::Euclidean => sum + difference * difference,
                Measure::Manhattan => sum + difference,
                Measure::Maximum if difference > sum => difference,
                Measure::Canberra if !both_zero => sum + difference / (a.abs() + b.abs()),
                Measure::Binary if (a == 0.0) != (b == 0.0) => sum + 1.0,
                Measure::Minkowski => sum + math::pow(difference, self.power),
                _ => sum,
            };
        }
        let scaled = sum * (self.pairs.depth as f64 / count as f64);
        match self.measure {
            _ if count == 0 => f64::NAN,
            Measure::Euclidean => scaled.root(),
            Measure::Maximum => sum,
            Measure::Binary => sum / either.max(1) as f64,
            Measure::Minkowski => math::pow(scaled, 1.0 / self.power),
            _ => scaled,
        }
    }
}

/// Two passes, about the first pair. A constant row then has deviations of exactly zero, and gives NaN.
#[inline(always)]
fn pearson(depth: u64, pair: impl Fn(u64) -> (f64, f64)) -> f64 {
    let (mut origin, mut sums, mut reach, mut count) = ((0.0, 0.0), (0.0, 0.0), (0.0f64, 0.0f64), 0.0);
    for k in 0..depth {
        let (a, b) = pair(k);
        if !(a.is_nan() | b.is_nan()) {
            origin = if count == 0.0 { (a, b) } else { origin };
            let (a, b) = (a - origin.0, b - origin.1);
            (sums, reach, count) =
                ((sums.0 + a, sums.1 + b), (reach.0.max(a.abs()), reach.1.max(b.abs())), count + 1.0);
        }
    }
    let (means, scales) = ((sums.0 / count, sums.1 / count), (1.0 / reach.0, 1.0 / reach.1));
    let (mut aa, mut bb, mut ab) = (0.0, 0.0, 0.0);
    for k in 0..depth {
        let (a, b) = pair(k);
        if !(a.is_nan() | b.is_nan()) {
            let (a, b) = ((a - origin.0 - means.0) * scales.0, (b - origin.1 - means.1) * scales.1);
            (aa, bb, ab) = (a.fma(a, aa), b.fma(b, bb), a.fma(b, ab));
        }
    }
    ab / (aa * bb).root()
}

/// Neighbouring threads take neighbouring rows of `b`, which should so be column-major.
#[inline(always)]
unsafe fn measure(p: &Careful) {
    let (index, pairs) = (block::global_index(), &p.pairs);
    let ((row, col), result) = (pairs.cols.divide(index), Global::<f64>::at(pairs.result).offset(index as i64));
    let at = |matrix: &Matrix, row: u64, k: u64| {
        Global::<f64>::at(matrix.address).offset(row as i64 * matrix.row_stride + k as i64 * matrix.col_stride).read()
    };
    grid::wait_for_earlier_kernels();
    if row < pairs.rows && (p.measure != Measure::Pearson || result.read().is_nan()) {
        result.write(p.of(
            #[inline(always)]
            |k| (at(&pairs.a, row, k), at(&pairs.b, col, k)),
        ));
    }
}

pub fn kernel() -> Kernel<Careful> {
    entry!(careful_pairs(Careful) = measure, THREADS, 2)
}
