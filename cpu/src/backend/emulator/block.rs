//! A block of GPU threads as coroutines. Each runs until it must wait for others.

use std::cell::RefCell;
use std::ops::Range;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use ironwarp_gpu::device::emulation::{Place, WarpOperation};

use super::machine::{Job, State, Wait};

/// A GPU's thread may have 512 KiB of local memory, of which a build for a debugger makes several copies. Only what is used of a
/// stack takes memory.
const STACK_BYTES: usize = 4 << 20;

fn new_stack() -> std::io::Result<DefaultStack> {
    let stack = DefaultStack::new(STACK_BYTES)?;
    // A huge page would give each of a thousand threads 2 MiB at its first call.
    #[cfg(target_os = "linux")]
    {
        use corosensei::stack::Stack;
        let start = stack.limit().get();
        // SAFETY: the range is the stack's own mapping, and this advice changes none of its contents.
        unsafe { libc::madvise(start as *mut _, stack.base().get() - start, libc::MADV_NOHUGEPAGE) };
    }
    Ok(stack)
}

/// A thread that has started and not ended.
struct Paused {
    coroutine: Coroutine<(), Wait, (), DefaultStack>,
    wait: Wait,
}

struct Block<'a> {
    state: &'a State<'a>,
    threads: Vec<Option<Paused>>,
    stacks: &'a RefCell<Vec<DefaultStack>>,
}

/// Runs these blocks of a launch in order, and describes the first fault.
pub(super) fn run(job: &Job, blocks: Range<u64>) -> Result<(), String> {
    thread_local!(static STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) });
    let stacks = RefCell::new(STACKS.take());
    let states: Vec<_> = (0..job.cluster_size).map(|rank| State::new(job, rank)).collect();
    let mut cluster = Vec::new();
    for state in &states {
        state.cluster.set(&states);
        cluster.push(Block { state, threads: (0..state.threads).map(|_| None).collect(), stacks: &stacks });
    }
    let outcome = blocks.step_by(job.cluster_size).try_for_each(|first| run_cluster(job, &mut cluster, first));
    for mut paused in cluster.into_iter().flat_map(|block| block.threads).flatten() {
        // SAFETY: nothing refers to a thread's stack once its launch has ended. It is not unwound, as on a GPU.
        unsafe { paused.coroutine.force_reset() };
        stacks.borrow_mut().push(paused.coroutine.into_stack());
    }
    STACKS.set(stacks.into_inner());
    outcome
}

/// Runs the blocks of one cluster in turns, each as far as it can go.
fn run_cluster(job: &Job, cluster: &mut [Block], first: u64) -> Result<(), String> {
    for (index, block) in (first..).zip(&*cluster) {
        block.state.start_block(index);
    }
    for block in &mut *cluster {
        block.attached(job, Block::start)?;
    }
    while cluster.iter().any(|block| !block.state.has_ended.get()) {
        let mut moved = false;
        for block in &mut *cluster {
            moved |= block.attached(job, Block::advance_all)?;
        }
        if !moved {
            cluster.iter().try_for_each(Block::report_deadlock)?;
        }
    }
    Ok(())
}

impl Block<'_> {
    /// Runs `work` with this block answering the kernel's device calls.
    fn attached<T>(&mut self, job: &Job, work: fn(&mut Self) -> T) -> T {
        let mut outcome = None;
        (job.entry_points.attach)(self.state, &mut || outcome = Some(work(self)));
        outcome.expect("`attach` calls its closure")
    }

    fn start(&mut self) -> Result<(), String> {
        let state = self.state;
        // Threads start one by one, so those that never wait all use one stack.
        for thread in 0..state.threads {
            let stack = self.stacks.borrow_mut().pop().map_or_else(new_stack, Ok);
            let stack = stack.map_err(|error| state.fault(thread, &format!("no memory for its stack: {error}")))?;
            let start = move |yielder: &Yielder<(), Wait>, ()| state.run_thread(yielder);
            // SAFETY: the coroutine ends, or is reset, before `run` returns, and so before what it borrows.
            let coroutine = unsafe { Coroutine::with_stack_unchecked(stack, start) };
            self.advance(thread, Paused { coroutine, wait: Wait::Turn })?;
        }
        Ok(())
    }

    /// Runs the threads until all have ended, or until they need another block. Says whether any moved.
    fn advance_all(&mut self) -> Result<bool, String> {
        let mut moved = false;
        while self.threads.iter().any(Option::is_some) {
            if !self.advance_warps()? {
                if self.waiting_for_a_phase().is_some() {
                    return Ok(moved);
                }
                self.pass_barrier()?;
            }
            moved = true;
        }
        self.state.has_ended.set(true);
        self.state.check_reads()?;
        Ok(moved)
    }

    fn waiting_for_a_phase(&self) -> Option<(usize, Place)> {
        (0..self.threads.len()).find_map(|thread| match self.wait_of(thread) {
            Some(Wait::Phase(_, at)) => Some((thread, at)),
            _ => None,
        })
    }

    fn report_deadlock(&self) -> Result<(), String> {
        let Some((thread, at)) = self.waiting_for_a_phase() else { return Ok(()) };
        let problem =
            format!("at {at}: a deadlock: no thread can go on, and this barrier still lacks arrivals or bytes");
        Err(self.state.fault(thread, &problem))
    }

    fn advance(&mut self, thread: usize, mut paused: Paused) -> Result<(), String> {
        self.state.switch_to(thread);
        match paused.coroutine.resume(()) {
            CoroutineResult::Yield(wait) => self.threads[thread] = Some(Paused { wait, ..paused }),
            CoroutineResult::Return(()) => self.stacks.borrow_mut().push(paused.coroutine.into_stack()),
        }
        self.state.check_turn()
    }

    fn resume(&mut self, thread: usize) -> Result<(), String> {
        self.threads[thread].take().map_or(Ok(()), |paused| self.advance(thread, paused))
    }

    fn wait_of(&self, thread: usize) -> Option<Wait> {
        self.threads[thread].as_ref().map(|paused| paused.wait)
    }

    /// The threads that the `lanes` of a thread's warp name.
    fn named(&self, thread: usize, lanes: u32) -> impl Iterator<Item = usize> + Clone + use<> {
        let first = thread / 32 * 32;
        (first..self.threads.len().min(first + 32)).filter(move |other| lanes >> (other % 32) & 1 == 1)
    }

    /// The first of those that a thread at a warp's operation still waits for.
    fn missing(&self, thread: usize, lanes: u32, operation: WarpOperation) -> Option<usize> {
        let there = |other| matches!(self.wait_of(other), Some(Wait::Warp(l, o, _)) if (l, o) == (lanes, operation));
        self.named(thread, lanes).find(|&other| !there(other))
    }

    /// Gives a turn to each thread that can go on without the block's barrier, and says if there was one.
    fn advance_warps(&mut self) -> Result<bool, String> {
        let mut moved = false;
        let mut thread = 0;
        while thread < self.threads.len() {
            match self.wait_of(thread) {
                Some(Wait::Turn) => self.resume(thread)?,
                Some(Wait::Phase(seen, _)) if seen < self.state.phases_ended.get() => self.resume(thread)?,
                Some(Wait::Warp(lanes, operation, _)) if self.missing(thread, lanes, operation).is_none() => {
                    self.state.gather(thread / 32 * 32, lanes, operation == WarpOperation::Barrier);
                    self.named(thread, lanes).try_for_each(|other| self.resume(other))?;
                    // Each warp has one turn at a time, since it may be waiting for another's write.
                    thread |= if lanes == u32::MAX { 31 } else { 0 };
                }
                _ => {
                    thread += 1;
                    continue;
                }
            }
            (moved, thread) = (true, thread + 1);
        }
        Ok(moved)
    }

    fn whereabouts(&self, thread: usize) -> String {
        let name = self.state.thread_name(thread);
        match self.wait_of(thread) {
            Some(Wait::Block(at, _) | Wait::Warp(.., at) | Wait::Phase(_, at)) => {
                format!("thread {name} waits at {at}")
            }
            _ => format!("thread {name} has returned"),
        }
    }

    /// No warp can go on, so all threads must be at one barrier.
    fn pass_barrier(&mut self) -> Result<(), String> {
        let all = 0..self.threads.len();
        for thread in all.clone() {
            if let Some(Wait::Warp(lanes, operation, at)) = self.wait_of(thread) {
                let what = match operation {
                    WarpOperation::Barrier => "barrier of the warp",
                    WarpOperation::Matrix => "operation on a tile",
                    _ => "shuffle or vote",
                };
                let other = self.whereabouts(self.missing(thread, lanes, operation).unwrap_or(thread));
                return Err(self.state.fault(thread, &format!("at {at}: not all lanes reach this {what}: {other}")));
            }
        }
        let waiting = |thread| self.wait_of(thread).map(|wait| (thread, wait));
        let Some((first, wait @ Wait::Block(at, branches))) = all.clone().find_map(waiting) else { return Ok(()) };
        let mut absent = all.clone().filter(|&thread| self.wait_of(thread) != Some(wait));
        if let Some(other) = absent.next() {
            let count = all.len() - 1 - absent.count();
            let other = match self.wait_of(other) {
                Some(Wait::Block(there, theirs)) if there == at => {
                    let [own, theirs] = [branches, theirs].map(|branches| match branches.innermost {
                        Some(arm) => format!("the branch at {arm}"),
                        None => "outside any branch".to_owned(),
                    });
                    format!("it comes from {own}, and thread {} from {theirs}", self.state.thread_name(other))
                }
                _ => self.whereabouts(other),
            };
            let problem = format!("at {at}: only {count} of {} threads reach this barrier: {other}", all.len());
            return Err(self.state.fault(first, &problem));
        }
        self.state.check_reads()?;
        self.state.barrier();
        all.into_iter().try_for_each(|thread| self.resume(thread))
    }
}
