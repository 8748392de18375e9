//! Binary searches.

use std::slice;

use ironwarp_gpu::kernels::ordering::search::Search;
use ironwarp_gpu::math::order::Bits;

use crate::Result;
use crate::backend::host::each_task;

/// The values of one thread's task.
const TASK: usize = 1 << 13;
/// The searches that run side by side, so that their cache misses overlap.
const BATCH: usize = 8;

/// # Safety
/// As for [`search`], with elements of the size of `K`.
unsafe fn typed<K: Bits>(p: &Search) -> Result<()> {
    let count = p.count as usize;
    // SAFETY: the caller vouches for the table.
    let table = unsafe { slice::from_raw_parts(p.table as *const K, p.table_len as usize) };
    // SAFETY: the caller vouches for the values.
    let values = unsafe { slice::from_raw_parts(p.values as *const K, count) };
    let comes_before = |index: usize, key: K| {
        let own = table[index].key(p.order);
        (own < key) | (p.is_right & (own == key))
    };
    each_task(count.div_ceil(TASK), |task| {
        for first in (task * TASK..count.min((task + 1) * TASK)).step_by(BATCH) {
            let keys: [K; BATCH] = std::array::from_fn(|i| values[(first + i).min(count - 1)].key(p.order));
            let mut starts = [0; BATCH];
            let mut len = table.len();
            while len > 1 {
                let half = len / 2;
                for (start, &key) in starts.iter_mut().zip(&keys) {
                    *start = std::hint::select_unpredictable(comes_before(*start + half, key), *start + half, *start);
                }
                len -= half;
            }
            for i in 0..BATCH.min(count - first) {
                let place = starts[i] + usize::from(comes_before(starts[i], keys[i]));
                // SAFETY: the output has an element for each value, and no other task has this one.
                unsafe { (p.output as *mut i64).add(first + i).write(place as i64) };
            }
        }
    })
}

/// # Safety
/// The table and the values must be live host memory that no other thread writes to, with elements of `size` bytes, which is 4
/// or 8. No other thread may use the output.
pub(in crate::backend) unsafe fn search(p: &Search, size: usize) -> Result<()> {
    let typed = if size == 4 { typed::<u32> } else { typed::<u64> };
    // SAFETY: passed on.
    unsafe { typed(p) }
}
