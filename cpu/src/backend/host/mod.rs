//! The CPU: host memory, a pool of threads, and loops compiled for the widest SIMD that the processor has.

/// Calls the `#[inline(always)]` function `$body` in a copy that is compiled for this processor.
macro_rules! with_simd {
    ($body:expr) => {{
        #[cfg(target_arch = "x86_64")]
        {
            #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx2,fma")]
            fn avx512<R>(body: impl FnOnce() -> R) -> R {
                body()
            }
            #[target_feature(enable = "avx2,fma")]
            fn avx2<R>(body: impl FnOnce() -> R) -> R {
                body()
            }
            match *$crate::backend::host::SIMD {
                "AVX-512" => avx512(
                    #[inline(always)]
                    || $body,
                ),
                "AVX2" => avx2(
                    #[inline(always)]
                    || $body,
                ),
                _ => $body,
            }
        }
        #[cfg(not(target_arch = "x86_64"))]
        $body
    }};
}

pub(super) mod csr;
pub(super) mod dia;
mod elementwise;
#[cfg(feature = "fft")]
pub(super) mod fft;
mod gemv;
pub(super) mod image;
pub(super) mod linalg;
mod matmul;
mod moves;
pub(super) mod nn;
pub(super) mod nonzero;
pub(super) mod ordering;
mod random;
mod reduce;
mod scan;
mod sharing;
mod sort;
pub(super) mod stats;

use std::alloc::{self, Layout};
use std::sync::LazyLock;

pub(super) use elementwise::elementwise;
use ironwarp_gpu::kernels::PACKET;
pub(super) use matmul::multiply;
use parking_lot::Mutex;
pub(super) use random::{draw, draw_variates};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
pub(super) use reduce::{cut, reduce};
pub(super) use scan::cumsum;
pub(super) use sort::sort;

use super::fork;
use crate::{Error, ErrorKind, Result};

static SIMD: LazyLock<&str> = LazyLock::new(|| {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;
        if has!("avx2") && has!("fma") {
            let wide = has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
            return if wide { "AVX-512" } else { "AVX2" };
        }
    }
    std::env::consts::ARCH
});

/// This process's threads. A child that was forked, as Python's `multiprocessing` does, has none of its parent's.
fn threads() -> Result<&'static ThreadPool> {
    static STARTED: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);
    fork::watch();
    let _held_off = fork::HeldOff::new();
    let mut started = STARTED.lock();
    let generation = fork::generation();
    if let Some((_, threads)) = started.filter(|&(owner, _)| owner == generation) {
        return Ok(threads);
    }
    let threads = ThreadPoolBuilder::new().thread_name(|index| format!("ironwarp-{index}")).build();
    let threads = threads
        .map_err(|error| Error::new(ErrorKind::OutOfMemory, format!("cannot start the CPU's threads: {error}")))?;
    Ok(started.insert((generation, Box::leak(Box::new(threads)))).1)
}

pub(super) fn description() -> String {
    format!("{} threads, {}", threads().map_or(0, ThreadPool::current_num_threads), *SIMD)
}

pub(super) fn allocate(bytes: usize) -> Option<u64> {
    // SAFETY: the pool never asks for zero bytes.
    let address = unsafe { alloc::alloc_zeroed(Layout::from_size_align(bytes, PACKET as usize).ok()?) };
    (!address.is_null()).then_some(address as u64).inspect(|&address| ask_for_huge_pages(address, bytes))
}

/// With huge pages a large block takes fewer faults, and fewer misses in the TLB. Linux by default gives them only on request.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(address: u64, bytes: usize) {
    const HUGE_PAGE: u64 = 2 << 20;
    let start = address.next_multiple_of(HUGE_PAGE);
    let end = (address + bytes as u64) / HUGE_PAGE * HUGE_PAGE;
    if start < end {
        // SAFETY: the range lies within the block, and this advice changes none of its contents.
        unsafe { libc::madvise(start as *mut _, (end - start) as usize, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages(_: u64, _: usize) {}

/// # Safety
/// The block must come from [`allocate`].
pub(super) unsafe fn free(address: u64, bytes: usize) {
    // SAFETY: this is the layout that it was allocated with.
    unsafe { alloc::dealloc(address as *mut u8, Layout::from_size_align_unchecked(bytes, PACKET as usize)) }
}

/// A vector of zeros, or an error for `operation` if the host has no room for it.
pub(crate) fn zeroed<T: bytemuck::Pod>(operation: &str, len: usize) -> Result<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(len).map_err(|()| {
        Error::new(ErrorKind::OutOfMemory, format!("{operation}: the host has no room for {len} elements"))
    })
}

/// Runs `task` for each number below `count`, on all cores if there are several.
fn each_task(count: usize, task: impl Fn(usize) + Send + Sync) -> Result<()> {
    if count > 1 {
        return share_out(count, &task);
    }
    (0..count).for_each(task);
    Ok(())
}

/// It is not generic, and nor is [`install`], so that rayon's machinery is compiled once and not for each caller.
fn share_out(count: usize, task: &(dyn Fn(usize) + Sync)) -> Result<()> {
    in_parallel(|| (0..count).into_par_iter().for_each(task))
}

/// Runs `work` with rayon's parallel iterators on our own threads.
pub(crate) fn in_parallel<R: Send>(work: impl FnOnce() -> R + Send) -> Result<R> {
    let mut work = Some(work);
    let mut result = None;
    install(&mut || result = work.take().map(|work| work()))?;
    Ok(result.expect("the work has run"))
}

fn install(work: &mut (dyn FnMut() + Send)) -> Result<()> {
    let threads = threads()?;
    if rayon::current_thread_index().is_none() {
        threads.install(work);
        return Ok(());
    }
    // A thread of the user's own pool would run other jobs while it waited, and one of those may want a lock that it holds.
    let outcome = std::thread::scope(|scope| scope.spawn(|| threads.install(work)).join());
    outcome.map_err(|panic| std::panic::resume_unwind(panic))
}
