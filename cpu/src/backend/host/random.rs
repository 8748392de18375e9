//! Random fills on the CPU.

use std::slice;
use std::sync::atomic::{AtomicU64, Ordering};

use ironwarp_gpu::kernels::random::Draw;
use ironwarp_gpu::kernels::variates::Variates;
use ironwarp_gpu::math::distribution::Distribution;
use ironwarp_gpu::math::philox;
use rayon::prelude::*;

use crate::Result;

/// The groups of one thread's task.
const TASK: usize = 1 << 13;

/// Fills `values`, which start at the group `first`.
#[inline(always)]
fn fill<D: Distribution>(values: &mut [D::Value], draw: &Draw, stream: u64, first: u64) {
    let whole = (values.len() / D::GROUP) as u64;
    let mut groups = values.chunks_exact_mut(D::GROUP);
    for (index, group) in groups.by_ref().enumerate() {
        group.copy_from_slice(D::sample(philox(draw.seed, stream, first + index as u64), draw.interval).as_ref());
    }
    let rest = groups.into_remainder();
    let last = D::sample(philox(draw.seed, stream, first + whole), draw.interval);
    rest.copy_from_slice(&last.as_ref()[..rest.len()]);
}

/// # Safety
/// The output and the stream's number must be live host memory. Other threads may use the number only to draw.
pub(in crate::backend) unsafe fn draw<D: Distribution>(draw: Draw) -> Result<()> {
    // SAFETY: the caller vouches for it, and a buffer is aligned to a packet.
    let stream = unsafe { AtomicU64::from_ptr(draw.stream as *mut u64) }.fetch_add(1, Ordering::Relaxed);
    if draw.len > 0 {
        // SAFETY: the caller vouches for it, and host memory is never uninitialised.
        let values = unsafe { slice::from_raw_parts_mut(draw.output as *mut D::Value, draw.len as usize) };
        let task = |(task, values): (usize, &mut [D::Value])| {
            // SAFETY: `SIMD` names what the processor has.
            #[allow(unused_unsafe, reason = "only x86 has a choice of instructions")]
            unsafe {
                with_simd!(fill::<D>(values, &draw, stream, (task * TASK) as u64))
            }
        };
        if values.len() <= TASK * D::GROUP {
            task((0, values))
        } else {
            super::in_parallel(|| values.par_chunks_mut(TASK * D::GROUP).enumerate().for_each(task))?
        }
    }
    Ok(())
}

/// # Safety
/// As for [`draw`]. The parameters must be live host memory that no other thread writes to.
pub(in crate::backend) unsafe fn draw_variates(Variates { draw, parameters, law }: Variates) -> Result<()> {
    // SAFETY: the caller vouches for it, and a buffer is aligned to a packet.
    let stream = unsafe { AtomicU64::from_ptr(draw.stream as *mut u64) }.fetch_add(1, Ordering::Relaxed);
    let len = draw.len as usize;
    let fill = |task: usize| {
        for index in task * TASK..len.min((task + 1) * TASK) {
            // SAFETY: each parameter has an element for this index, and no other task has the output's.
            unsafe {
                let own = parameters.map(|own| (own.address as *const f64).add(index * own.stride as usize).read());
                let bits = with_simd!(law.sample(draw.seed, stream, index as u64, own));
                (draw.output as *mut u64).add(index).write(bits);
            }
        }
    };
    super::each_task(len.div_ceil(TASK), fill)
}
