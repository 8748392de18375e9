//! Running sums along dense rows, in one pass over memory.
//!
//! The rows are cut into tiles as one flat array, so a tile may hold many rows or part of one. A thread sums a run of
//! consecutive elements, and then adds what the earlier lanes, warps and tiles hold of its first row.

mod carry;
mod sum;
mod tile;

pub use carry::{CLEAR, levels, mailboxes};

use self::carry::Tree;
use self::sum::{Sum, Summed};
use self::tile::Slab;
use super::{Kernel, PACKET, THREADS};
use crate::device::grid;
use crate::device::memory::{Global, Shared};
use crate::math::{Bf16, DType, Divisor, F16, cast};
use crate::{thread, warp};

const WARPS: u32 = THREADS / 32;
/// The packets of one thread's run.
const PACKETS: u32 = 8;
/// The bytes of output in a tile.
pub const TILE_BYTES: u32 = THREADS * PACKETS * PACKET;
/// A tile, a sum per warp and a sum per level of the tree.
pub const SHARED_BYTES: u32 = TILE_BYTES + 2 * WARPS * 8;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Scan {
    pub input: u64,
    /// Aligned to a packet. It may be the input.
    pub output: u64,
    /// The elements of all rows.
    pub total: u64,
    pub row_len: Divisor,
    /// The address of [`mailboxes`] for `tiles`, unless there are no `levels`.
    pub mailboxes: u64,
    pub tiles: u32,
    /// Zero if no row goes on from one tile to the next, and otherwise [`levels`].
    pub levels: u32,
    /// The input's.
    pub dtype: DType,
    /// Unless it is zero, the address of a u32. If that has none of the `gate_bits`, the launch does nothing.
    pub gate: u64,
    pub gate_bits: u32,
}

/// A thread's consecutive elements, as they lie among the rows.
struct Run {
    /// A bit for each element that starts a row.
    starts: u64,
    /// The elements of its first row that come before it. Any count past a tile's may stand for a larger one.
    before: u32,
    /// The elements of its last row up to its end, likewise.
    through: u32,
}

impl Run {
    #[inline(always)]
    fn new(first: u64, len: u32, row_len: Divisor) -> Self {
        let capped = |count: u64| count.min(TILE_BYTES.into()) as u32;
        let before = row_len.divide(first).1;
        let mut run = Self { starts: 0, before: capped(before), through: capped(before) + len };
        let mut start = if before == 0 { 0 } else { capped(row_len.value - before) };
        while start < len {
            (run.starts, run.through) = (run.starts | 1 << start, len - start);
            start += capped(row_len.value);
        }
        run
    }

    /// Sums the run, and returns the sum of its last row. With a `prefix` for its first row, it leaves the results.
    ///
    /// # Safety
    /// The slab must have been loaded, and the warp must have met since.
    #[inline(always)]
    unsafe fn sum<T: Summed>(&self, slab: Slab<T>, prefix: Option<T::Sum>) -> T::Sum {
        let mut sum = T::Sum::NOTHING;
        let mut base = prefix.unwrap_or_default();
        let mut starts = self.starts;
        for index in 0..rolled(PACKETS) {
            let mut packet = slab.own(index).read();
            for (i, value) in packet.as_mut().iter_mut().enumerate() {
                if starts as u32 >> i & 1 != 0 {
                    (sum, base) = (T::Sum::NOTHING, T::Sum::NOTHING);
                }
                sum = sum.plus(cast(*value));
                *value = cast(base.plus(sum));
            }
            if prefix.is_some() {
                slab.own(index).write(packet);
            }
            starts >>= T::LANES;
        }
        sum
    }
}

/// A count that only ptxas knows to be constant, so that the PTX holds a loop over it and not a copy per turn.
#[inline(always)]
fn rolled(count: u32) -> u32 {
    crate::device::computed_here(count.into()) as u32
}

/// Adds up the sums of the warps that lie within the `reach` elements before the end of warp `end - 1`.
///
/// # Safety
/// The warps before `end` must have written their sums, with a barrier since.
#[inline(always)]
unsafe fn of_warps<S: Sum>(sums: Shared<S>, end: u32, reach: u32, run_len: u32) -> S {
    let mut sum = S::NOTHING;
    for warp in end.saturating_sub(reach.div_ceil(32 * run_len))..end {
        sum = sum.plus(sums.offset(warp).read());
    }
    sum
}

/// # Safety
/// The addresses must be as [`Scan`] describes them, and the block must have [`SHARED_BYTES`].
#[inline(always)]
unsafe fn scan<T: Summed>(p: &Scan) {
    let own = thread::thread_idx_x();
    let lane = warp::lane_id();
    let run_len = PACKETS * T::LANES;
    let warp = own / 32;
    let tile_len = THREADS * run_len;
    let first = u64::from(thread::block_idx_x()) * u64::from(tile_len);
    let slab = Slab::<T>::new(p, first, warp);
    let warp_sums = Shared::<u8>::start().offset(TILE_BYTES).cast::<T::Sum>();
    let level_sums = warp_sums.offset(WARPS);
    let run = Run::new(first + u64::from(own * run_len), run_len, p.row_len);
    grid::wait_for_earlier_kernels();
    if p.gate != 0 && Global::<u32>::at(p.gate).read() & p.gate_bits == 0 {
        return;
    }
    slab.load(p);
    warp::sync_warp();

    let mut sum = run.sum(slab, None);
    for distance in (0..5).map(|step| 1 << step) {
        let earlier = sum.shuffled(|word| warp::shuffle_up(word, distance));
        if lane >= distance && run.through > distance * run_len {
            sum = earlier.plus(sum);
        }
    }
    if lane == 31 {
        warp_sums.offset(warp).write(sum);
    }
    let earlier = sum.shuffled(|word| warp::shuffle_up(word, 1));
    let mut prefix = if lane > 0 { earlier } else { T::Sum::NOTHING };
    thread::sync_threads();

    if warp < p.levels {
        let tree = Tree::new(p, tile_len);
        let through = (p.row_len.divide(first + u64::from(tile_len - 1)).1.min(tile_len.into()) + 1) as u32;
        let sum = tree.exchange(warp, of_warps(warp_sums, WARPS, through, run_len), through > tile_len);
        if lane == 0 {
            level_sums.offset(warp).write(sum);
        }
    }
    prefix = of_warps(warp_sums, warp, run.before.saturating_sub(lane * run_len), run_len).plus(prefix);
    thread::sync_threads();

    for level in 0..if run.before > own * run_len { p.levels } else { 0 } {
        prefix = level_sums.offset(level).read().plus(prefix);
    }
    run.sum(slab, Some(prefix));
    warp::sync_warp();
    slab.store(p);
}

/// The kernel for an input of `dtype`, of a block per tile.
pub fn kernel(dtype: DType) -> Kernel<Scan> {
    /// Tiles that wait for a carry load nothing, so as many as fit should be resident.
    #[cfg(target_arch = "nvptx64")]
    const BLOCKS: u32 = if cfg!(target_feature = "sm_90a") { 6 } else { 4 };
    match dtype {
        DType::F16 => entry!(scan_f16(Scan) = scan::<F16>, THREADS, BLOCKS),
        DType::BF16 => entry!(scan_bf16(Scan) = scan::<Bf16>, THREADS, BLOCKS),
        DType::F32 => entry!(scan_f32(Scan) = scan::<f32>, THREADS, BLOCKS),
        DType::F64 => entry!(scan_f64(Scan) = scan::<f64>, THREADS, BLOCKS),
        DType::Bool
        | DType::U8
        | DType::U16
        | DType::U32
        | DType::U64
        | DType::I8
        | DType::I16
        | DType::I32
        | DType::I64 => {
            entry!(scan_i64(Scan) = scan::<i64>, THREADS, BLOCKS)
        }
        DType::Complex64 | DType::Complex128 => unreachable!("complex numbers are summed part by part"),
    }
}
