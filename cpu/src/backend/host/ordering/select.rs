//! The elements that a sort would put at a few places of each row.

use std::slice;

use ironwarp_gpu::kernels::ordering::select::RANKS;
use ironwarp_gpu::math::order::{Bits, Order};
use parking_lot::Mutex;

use crate::Result;
use crate::backend::host::{each_task, zeroed};
use crate::plan::rows::Rows;

/// The elements that are worth another thread.
const TASK: usize = 1 << 15;

/// # Safety
/// As for [`select`], with elements of the size of `K`.
unsafe fn typed<K: Bits + bytemuck::Pod>(rows: &Rows, ranks: [u64; RANKS]) -> Result<()> {
    // SAFETY: the caller vouches for it.
    let input = unsafe { slice::from_raw_parts(rows.input as *const K, rows.total()) };
    let order = Order::of(rows.dtype);
    let rows_per_task = TASK.div_ceil(rows.len);
    let outcome = Mutex::new(Ok(()));
    each_task(rows.count.div_ceil(rows_per_task), |task| {
        let mut keys = match zeroed::<K>("select", rows.len) {
            Ok(keys) => keys,
            Err(error) => return *outcome.lock() = Err(error),
        };
        for row in task * rows_per_task..rows.count.min((task + 1) * rows_per_task) {
            let elements = &input[row * rows.len..][..rows.len];
            keys.iter_mut().zip(elements).for_each(|(key, element)| *key = element.key(order));
            // Each selection leaves the larger keys behind its own, so the next looks only there.
            let mut settled = 0;
            for (place, rank) in ranks.map(|rank| rank as usize).into_iter().enumerate() {
                if rank >= settled {
                    keys[settled..].select_nth_unstable(rank - settled);
                    settled = rank + 1;
                }
                // SAFETY: the output has an element for each rank of each row, and no other task has this row.
                unsafe { (rows.output as *mut K).add(row * RANKS + place).write(keys[rank].element(order)) };
            }
        }
    })?;
    outcome.into_inner()
}

/// # Safety
/// The rows must be live host memory that no other thread writes to, and the output such that no other uses.
pub(in crate::backend) unsafe fn select(rows: Rows, ranks: [u64; RANKS]) -> Result<()> {
    let typed = if rows.dtype.size() == 4 { typed::<u32> } else { typed::<u64> };
    // SAFETY: passed on.
    unsafe { typed(&rows, ranks) }
}
