//! Norms on the CPU.

use ironwarp_gpu::math::{Bf16, DType, Element, F16, Norm, Tally, cast};
use rayon::prelude::*;

use crate::Result;
use crate::plan::layout::View;

/// The elements of one thread's task.
const TASK: usize = 1 << 16;

/// Several tallies side by side, so that no addition waits for the one before.
#[inline(always)]
unsafe fn tally<T: Element>(first: *const T, stride: isize, len: usize, norm: Norm) -> Tally {
    const LANES: usize = 8;
    let mut tallies = [Tally::default(); LANES];
    // SAFETY: the caller vouches for `len` elements.
    let element = |index: usize| unsafe { first.offset(index as isize * stride).read() };
    for block in 0..len / LANES {
        tallies.iter_mut().enumerate().for_each(|(lane, tally)| tally.add(norm, element(block * LANES + lane)));
    }
    (len / LANES * LANES..len).for_each(|index| tallies[0].add(norm, element(index)));
    tallies.into_iter().fold(Tally::default(), |all, tally| all.merged(norm, tally))
}

unsafe fn typed<T: Element>(vector: &View, norm: Norm, result: u64) -> Result<()> {
    let (len, stride) = (vector.len(), vector.strides[0]);
    // SAFETY: the task's elements are among the vector's, and `SIMD` names what the processor has.
    let task = |task: usize| unsafe {
        let first = (vector.address as *const T).wrapping_offset((task * TASK) as isize * stride);
        with_simd!(tally(first, stride, TASK.min(len - task * TASK), norm))
    };
    let tallies = match len <= TASK {
        true => vec![task(0)],
        false => super::in_parallel(|| (0..len.div_ceil(TASK)).into_par_iter().map(task).collect())?,
    };
    let total = tallies.into_iter().fold(Tally::default(), |all, tally| all.merged(norm, tally));
    // SAFETY: the caller vouches for the result.
    unsafe { (result as *mut T).write(cast(total.finish(norm))) };
    Ok(())
}

/// # Safety
/// The vector and the result must be live host memory that no other thread writes to.
pub(in crate::backend) unsafe fn norm(vector: &View, norm: Norm, result: u64) -> Result<()> {
    let typed = match vector.dtype {
        DType::F16 => typed::<F16>,
        DType::BF16 => typed::<Bf16>,
        DType::F32 => typed::<f32>,
        _ => typed::<f64>,
    };
    // SAFETY: passed on.
    unsafe { typed(vector, norm, result) }
}
