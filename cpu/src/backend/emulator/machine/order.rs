//! Which accesses to shared memory are over, once there is work in the background and barriers that only some threads take.
//!
//! Every access is made by an *agent*: a thread, one of a thread's queues, or the copies that signal one barrier. The emulator
//! does background work at once, when it is started, but notes it under its agent. A thread may use the same bytes only once it
//! *knows* that this access is over. It learns that by waiting for it, or from another thread through a barrier. These are vector
//! clocks, so a missing wait is found whatever order the threads happen to run in.

use std::collections::VecDeque;

use foldhash::HashMap;
use ironwarp_gpu::device::emulation::{Machine, Place, Touch};
use ironwarp_gpu::device::tensor_units::Queue;

use super::State;
use crate::backend::emulator::shadow::{Access, Actor, Finding};

/// For each block of the cluster and each of its agents, the time before which that agent's accesses are over.
#[derive(Clone, Default)]
pub(super) struct Known(Vec<Vec<u32>>);

impl Known {
    pub fn of_block(&self, rank: usize) -> &[u32] {
        self.0.get(rank).map_or(&[], Vec::as_slice)
    }

    /// The times of the first `agents` of a block.
    fn times(&mut self, rank: usize, agents: usize) -> &mut [u32] {
        if self.0.len() <= rank {
            self.0.resize(rank + 1, Vec::new());
        }
        let times = &mut self.0[rank];
        times.resize(times.len().max(agents), 0);
        &mut times[..agents]
    }

    pub fn raise(&mut self, rank: usize, agent: u16, time: u32) {
        let own = &mut self.times(rank, usize::from(agent) + 1)[usize::from(agent)];
        *own = time.max(*own);
    }

    pub fn join(&mut self, other: &Self) {
        for (rank, theirs) in other.0.iter().enumerate() {
            for (own, &time) in self.times(rank, theirs.len()).iter_mut().zip(theirs) {
                *own = time.max(*own);
            }
        }
    }
}

/// An agent that is no thread.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Background {
    Queue { thread: usize, queue: Queue },
    Loads { barrier: u32 },
}

impl Background {
    fn is_fenced_off(self) -> bool {
        !matches!(self, Self::Queue { queue: Queue::Copies, .. })
    }

    fn name(self) -> &'static str {
        match self {
            Self::Queue { queue: Queue::Products, .. } => "product",
            Self::Queue { queue: Queue::Stores, .. } => "store",
            Self::Queue { queue: Queue::Copies, .. } | Self::Loads { .. } => "copy",
        }
    }
}

/// A block's part. It stays empty for a kernel that has only `sync_threads` and `sync_warp`.
#[derive(Default)]
pub(super) struct Order {
    /// What each thread knows.
    known: Vec<Known>,
    /// The numbers of the other agents, which follow the threads'.
    agents: HashMap<Background, u16>,
    /// When each unfinished group of a thread's queue was closed.
    groups: HashMap<(usize, Queue), VecDeque<u32>>,
    /// When each thread last published its writes to the copy engine and the tensor cores.
    fences: HashMap<usize, u32>,
}

impl Order {
    /// What a thread knows of the agents of one block.
    pub fn known(&self, thread: usize, rank: usize) -> &[u32] {
        self.known.get(thread).map_or(&[], |known| known.of_block(rank))
    }

    /// These threads have met at a barrier, so each knows what any of them does.
    pub fn share(&mut self, threads: impl Iterator<Item = usize> + Clone) {
        if self.known.is_empty() {
            return;
        }
        let mut all = Known::default();
        threads.clone().for_each(|thread| all.join(&self.known[thread]));
        threads.for_each(|thread| self.known[thread].clone_from(&all));
    }
}

impl State<'_> {
    /// Starts a new time in this block, and returns it.
    pub(super) fn tick(&self) -> u32 {
        self.shadow.as_ref().map_or(0, |shadow| shadow.borrow_mut().tick())
    }

    pub(super) fn number_of(&self, agent: Background) -> u16 {
        let agents = &mut self.order.borrow_mut().agents;
        let next = (self.threads + agents.len()) as u16;
        *agents.entry(agent).or_insert(next)
    }

    pub(super) fn own_queue(&self, queue: Queue) -> Background {
        Background::Queue { thread: self.thread.get(), queue }
    }

    /// Adds to what the running thread knows.
    pub(super) fn learn(&self, add: impl FnOnce(&mut Known)) {
        let known = &mut self.order.borrow_mut().known;
        known.resize(self.threads, Known::default());
        add(&mut known[self.thread.get()]);
    }

    /// Adds to `known` all that comes before this point of the running thread.
    pub(super) fn release(&self, known: &mut Known) {
        let thread = self.thread.get();
        if let Some(own) = self.order.borrow().known.get(thread) {
            known.join(own);
        }
        self.with_shadow(|shadow| shadow.release(thread as u16, known.times(self.rank, self.threads)));
    }

    pub(super) fn close_group(&self, queue: Queue) {
        let time = self.tick();
        self.order.borrow_mut().groups.entry((self.thread.get(), queue)).or_default().push_back(time);
    }

    pub(super) fn finish_groups(&self, queue: Queue, pending: u32) {
        let latest = self.order.borrow_mut().groups.get_mut(&(self.thread.get(), queue)).and_then(|groups| {
            let finished = groups.len().saturating_sub(pending as usize);
            groups.drain(..finished).next_back()
        });
        if let Some(time) = latest {
            let agent = self.number_of(self.own_queue(queue));
            self.learn(|known| known.raise(self.rank, agent, time));
        }
    }

    pub(super) fn proxy_fence(&self) {
        let time = self.tick();
        self.order.borrow_mut().fences.insert(self.thread.get(), time);
    }

    /// The host address of `N` bytes of shared memory in `block`, for work that the running thread starts in the background.
    pub(super) fn in_background<const N: usize>(
        &self,
        block: &Self,
        agent: Background,
        offset: u32,
        touch: Touch,
        at: Place,
    ) -> *mut [u8; N] {
        self.check_access("shared", offset.into(), N, block.has_shared(offset, N), at);
        let address = block.shared.as_ptr().cast::<u8>().cast_mut().wrapping_add(offset as usize).cast();
        let Some(shadow) = &block.shadow else { return address };

        let thread = self.thread.get();
        let number = block.number_of(agent);
        let last_write = shadow.borrow().last_write(offset);
        let finding = {
            let order = self.order.borrow();
            let own_thread = (block.rank == self.rank).then_some(thread as u16);
            let actor = Actor { agent: number, thread: own_thread, known: order.known(thread, block.rank) };
            shadow.borrow_mut().touch(offset, N, touch, actor, at)
        };
        match finding {
            Some(Finding::Race(other, other_writes)) => {
                block.unwritten.set(None);
                self.fail(&block.too_early(&format!("its {}", agent.name()), offset, touch, at, (other, other_writes)))
            }
            Some(Finding::Unwritten) => self.note_unwritten(offset, at),
            None if touch.reads && agent.is_fenced_off() => self.check_fence(last_write, offset, at),
            None => {}
        }
        address
    }

    /// TMA and `wgmma` see a thread's write only after a fence, by that thread or by the one that starts them.
    fn check_fence(&self, write: Access, offset: u32, at: Place) {
        let writer = usize::from(write.agent);
        let has_fenced = |thread| self.order.borrow().fences.get(&thread).is_some_and(|&time| write.time < time);
        if writer < self.threads && !has_fenced(writer) && !has_fenced(self.thread.get()) {
            let byte = self.name_byte(offset);
            let name = self.thread_name(writer);
            let there = write.at.unwrap_or(at);
            self.fail(&format!(
                "at {at}: it may not see {byte}, which thread {name} writes at {there}: publish the write with a proxy fence"
            ));
        }
    }

    /// The message for an access that meets an earlier one, where either is in the background.
    pub(super) fn too_early(
        &self,
        subject: &str,
        offset: u32,
        touch: Touch,
        at: Place,
        other: (Access, bool),
    ) -> String {
        let (other, other_writes) = other;
        let byte = self.name_byte(offset);
        let there = other.at.unwrap_or(at);
        let order = self.order.borrow();
        let earlier = match order.agents.iter().find(|(_, number)| **number == other.agent) {
            Some((agent, _)) => format!("the {} that starts at {there}", agent.name()),
            None => format!("thread {} at {there}", self.thread_name(other.agent.into())),
        };
        let activity = if other_writes { "writing" } else { "reading" };
        let problem = if touch.writes {
            format!("{subject} reuses {byte} too early")
        } else {
            format!("{subject} reads {byte} before it has arrived")
        };
        format!("at {at}: {problem}: {earlier} may still be {activity} it")
    }
}
