//! A block of GPU threads as coroutines. Each runs until it must wait for others.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use ironwarp_gpu::device::emulation::{self, Machine, Special};

use super::POISON;
use crate::plan::Grid;

const STACK_BYTES: usize = 128 << 10;

/// What a thread is waiting for.
#[derive(Clone, Copy, PartialEq)]
enum Wait {
    Block,
    Warp,
}

type Thread = Coroutine<(), Wait, (), DefaultStack>;

struct Block<'a> {
    grid: Grid,
    threads: u32,
    buffers: &'a BTreeMap<u64, usize>,
    fill: &'a dyn Fn(u32, u64, &mut [u64]),
    shared: Vec<Cell<u128>>,
    /// What each thread has put up for a shuffle.
    offers: Vec<Cell<u32>>,
    index: Cell<u32>,
    /// The running thread, and its way back to the scheduler.
    thread: Cell<u32>,
    yielder: Cell<*const Yielder<(), Wait>>,
}

/// Ends the launch, without the message on stderr that a panic would print.
pub(super) fn fault(message: String) -> ! {
    panic::resume_unwind(Box::new(message))
}

/// Runs `body` as every thread of every block, and describes the first fault.
pub(super) fn run(
    grid: Grid,
    threads: u32,
    buffers: &BTreeMap<u64, usize>,
    fill: &dyn Fn(u32, u64, &mut [u64]),
    body: &dyn Fn(),
) -> Result<(), String> {
    thread_local!(static STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) });
    let shared = vec![Cell::new(0); grid.shared_bytes.div_ceil(16) as usize];
    let (offers, yielder) = (vec![Cell::new(0); threads as usize], Cell::new(ptr::null()));
    let block =
        Block { grid, threads, buffers, fill, shared, offers, index: Cell::new(0), thread: Cell::new(0), yielder };
    let all = || STACKS.with_borrow_mut(|stacks| (0..grid.blocks).for_each(|index| block.run(index, body, stacks)));
    panic::catch_unwind(AssertUnwindSafe(|| emulation::run(&block, all))).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
        format!("block {}, thread {}: {}", block.index.get(), block.thread.get(), text.unwrap_or("it panicked"))
    })
}

impl Block<'_> {
    fn run(&self, index: u32, body: &dyn Fn(), stacks: &mut Vec<DefaultStack>) {
        self.index.set(index);
        self.shared.iter().for_each(|bytes| bytes.set(u128::from_ne_bytes([POISON; 16])));
        // Threads start one by one, so those that never wait all use one stack.
        let mut waiting: Vec<(u32, Thread, Wait)> = Vec::new();
        for thread in 0..self.threads {
            let stack = stacks.pop().map_or_else(|| DefaultStack::new(STACK_BYTES), Ok);
            let stack = stack.unwrap_or_else(|error| fault(format!("no memory for its stack: {error}")));
            let start = |yielder: &Yielder<(), Wait>, ()| {
                self.yielder.set(yielder);
                body();
            };
            // SAFETY: the coroutine ends, or is unwound, before this function returns, and so before what it borrows.
            waiting.extend(self.resume(thread, unsafe { Coroutine::with_stack_unchecked(stack, start) }, stacks));
        }
        while !waiting.is_empty() {
            // Warps go on for as long as any shuffles. After that, all threads are at the barrier.
            let next = if waiting.iter().any(|(.., wait)| *wait == Wait::Warp) { Wait::Warp } else { Wait::Block };
            self.check_all_arrived(&waiting, next);
            let advance = |(thread, coroutine, wait)| match wait == next {
                true => self.resume(thread, coroutine, stacks),
                false => Some((thread, coroutine, wait)),
            };
            waiting = waiting.into_iter().filter_map(advance).collect();
        }
    }

    fn resume(
        &self,
        thread: u32,
        mut coroutine: Thread,
        stacks: &mut Vec<DefaultStack>,
    ) -> Option<(u32, Thread, Wait)> {
        self.thread.set(thread);
        match coroutine.resume(()) {
            CoroutineResult::Yield(wait) => return Some((thread, coroutine, wait)),
            CoroutineResult::Return(()) => stacks.push(coroutine.into_stack()),
        }
        None
    }

    fn check_all_arrived(&self, waiting: &[(u32, Thread, Wait)], at: Wait) {
        let (size, what) = if at == Wait::Warp { (32, "a shuffle") } else { (self.threads, "a barrier") };
        for group in waiting.chunk_by(|a, b| a.0 / size == b.0 / size) {
            let arrived = group.iter().filter(|(.., wait)| *wait == at).count() as u32;
            if arrived != 0 && arrived != size {
                self.thread.set(group[0].0);
                fault(format!("only {arrived} of {size} threads reach {what}"));
            }
        }
    }

    fn wait(&self, wait: Wait) {
        let yielder = self.yielder.get();
        // SAFETY: the pointer is the running coroutine's, which set it when it started or was last resumed.
        unsafe { (*yielder).suspend(wait) };
        self.yielder.set(yielder);
    }
}

fn check_access(space: &str, address: u64, bytes: usize, inside: bool) {
    if !inside || address & (bytes.max(1) as u64 - 1) != 0 {
        let problem = if inside { "is misaligned" } else { "is out of bounds" };
        fault(format!("an access to {bytes} bytes of {space} memory at {address:#x} {problem}"));
    }
}

impl Machine for Block<'_> {
    fn special(&self, register: Special) -> [u32; 3] {
        match register {
            Special::ThreadIdx => [self.thread.get(), 0, 0],
            Special::BlockIdx => [self.index.get(), 0, 0],
            Special::BlockDim => [self.threads, 1, 1],
            Special::GridDim => [self.grid.blocks, 1, 1],
        }
    }

    fn sync_threads(&self) {
        self.wait(Wait::Block);
    }

    fn sync_warp(&self) {
        self.wait(Wait::Warp);
    }

    fn exchange(&self, value: u32) -> [u32; 32] {
        let thread = self.thread.get();
        self.offers[thread as usize].set(value);
        self.wait(Wait::Warp);
        let warp = &self.offers[thread as usize / 32 * 32..][..32];
        let offers = std::array::from_fn(|lane| warp[lane].get());
        // No lane may make its next offer before all have read this one.
        self.wait(Wait::Warp);
        offers
    }

    fn shared(&self, offset: u32, bytes: usize) -> *mut u8 {
        check_access("shared", offset.into(), bytes, offset as usize + bytes <= self.grid.shared_bytes as usize);
        self.shared.as_ptr().cast::<u8>().cast_mut().wrapping_add(offset as usize)
    }

    fn global(&self, address: u64, bytes: usize) -> *mut u8 {
        let buffer = self.buffers.range(..=address).next_back();
        let inside = buffer.is_some_and(|(&start, &len)| (address - start).saturating_add(bytes as u64) <= len as u64);
        check_access("global", address, bytes, inside);
        address as *mut u8
    }

    fn splice(&self, hole: u32, index: u64, results: &mut [u64]) {
        (self.fill)(hole, index, results);
    }
}

#[cfg(test)]
mod tests {
    use ironwarp_gpu::{shared, thread};

    use super::*;

    fn outcome(body: impl Fn()) -> Result<(), String> {
        run(Grid { blocks: 2, shared_bytes: 256, cluster: 1 }, 64, &BTreeMap::new(), &|_, _, _| (), &body)
    }

    #[test]
    fn a_barrier_makes_writes_visible() {
        let reverse = || {
            let (slots, own) = (shared::dynamic_shared_mem::<u32>(), thread::thread_idx_x());
            // SAFETY: the launch has a slot per thread.
            unsafe { slots.add(own as usize).write(own) };
            thread::sync_threads();
            // SAFETY: as above.
            assert_eq!(unsafe { slots.add(63 - own as usize).read() }, 63 - own);
        };
        assert_eq!(outcome(reverse), Ok(()));
    }

    #[test]
    fn a_barrier_that_some_threads_skip_is_a_fault() {
        let skip = || (thread::index_1d() != 70).then(thread::sync_threads).unwrap_or_default();
        assert_eq!(outcome(skip).unwrap_err(), "block 1, thread 0: only 63 of 64 threads reach a barrier");
    }
}
