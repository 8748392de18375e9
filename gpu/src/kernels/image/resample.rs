//! Weighted sums along one axis. A table says which values each place sums, so one kernel filters, resizes and pads.

use crate::device::grid;
use crate::device::memory::Global;
use crate::kernels::{Kernel, THREADS, block};
use crate::math::{DType, Divisor, Real};

/// From a dense `outer` × `len` × `inner` array to one of `outer` × `count` × `inner`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Resampling {
    pub input: u64,
    pub output: u64,
    /// The addresses of two tables of `taps` × `count`: indices below `len`, as u32, and their weights.
    pub sources: u64,
    pub weights: u64,
    pub taps: u32,
    pub outer: u64,
    pub len: u64,
    pub count: Divisor,
    pub inner: Divisor,
}

#[inline(always)]
unsafe fn resample<T: Real>(p: &Resampling) {
    let index = block::global_index();
    let (line, lane) = p.inner.divide(index);
    let (outer, place) = p.count.divide(line);
    grid::wait_for_earlier_kernels();
    if outer >= p.outer {
        return;
    }
    let input = Global::<T>::at(p.input).offset((outer * p.len * p.inner.value + lane) as i64);
    let mut sum = T::ZERO;
    for tap in 0..p.taps {
        let entry = (u64::from(tap) * p.count.value + place) as i64;
        let (source, weight) = (Global::<u32>::at(p.sources).offset(entry), Global::<T>::at(p.weights).offset(entry));
        sum = weight.read().fma(input.offset((u64::from(source.read()) * p.inner.value) as i64).read(), sum);
    }
    Global::at(p.output).offset(index as i64).write(sum);
}

/// For f32 or f64.
pub fn kernel(dtype: DType) -> Kernel<Resampling> {
    match dtype {
        DType::F32 => entry!(resample_f32(Resampling) = resample::<f32>, THREADS, 4),
        _ => entry!(resample_f64(Resampling) = resample::<f64>, THREADS, 4),
    }
}
