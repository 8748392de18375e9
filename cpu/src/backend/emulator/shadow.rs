//! Remembers who used each part of a block's shared memory, to find races and reads of what nothing wrote.
//!
//! A clock ticks at each barrier. An access comes before a later one if one thread made both, or if a barrier of the
//! block, or one of the warp that joins the two threads, has ticked between them. It also does if the
//! later one's thread has learnt of its end in another way, which is for `machine::order` to tell.

use ironwarp_gpu::device::emulation::{Place, Touch};

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Access {
    pub time: u32,
    /// A thread's number, or a higher one for work in the background.
    pub agent: u16,
    atomic: bool,
    pub at: Option<Place>,
}

/// Who makes an access.
#[derive(Clone, Copy)]
pub(super) struct Actor<'a> {
    pub agent: u16,
    /// The thread that makes it or starts it, unless that is of another block.
    pub thread: Option<u16>,
    /// For each agent, a time before which that thread knows its accesses to be over.
    pub known: &'a [u32],
}

/// Two accesses are kept of each kind, from different warps if there are such. So a rare race is missed, and none is made up.
#[derive(Clone, Copy, Default)]
struct Cell {
    writes: [Access; 2],
    reads: [Access; 2],
}

pub(super) enum Finding {
    /// With the other access, and whether that was a write.
    Race(Access, bool),
    Unwritten,
}

#[derive(Default)]
struct Clock {
    threads: u16,
    now: u32,
    block_start: u32,
    barrier: u32,
    /// By thread and lane, the time before which that lane's accesses come before the thread's.
    joined: Vec<[u32; 32]>,
}

impl Clock {
    /// The time before which the accesses of thread `other` come before those of `thread`, by the barriers alone.
    fn ordered_until(&self, other: u16, thread: u16) -> u32 {
        let same_warp = self.joined.get(usize::from(thread)).filter(|_| other / 32 == thread / 32);
        self.barrier.max(same_warp.map_or(0, |times| times[usize::from(other % 32)]))
    }

    #[inline]
    fn is_before(&self, access: &Access, actor: &Actor) -> bool {
        let by_barriers = |thread| access.agent == thread || access.time < self.ordered_until(access.agent, thread);
        access.time < self.block_start
            || access.agent < self.threads && actor.thread.is_some_and(by_barriers)
            || actor.known.get(usize::from(access.agent)).is_some_and(|&time| access.time < time)
    }

    fn keep(&self, kept: &mut [Access; 2], new: Access, actor: &Actor) {
        if self.is_before(&kept[0], actor) {
            kept[0] = new;
        } else if self.is_before(&kept[1], actor) || kept[1].agent / 32 == kept[0].agent / 32 {
            kept[1] = new;
        }
    }
}

#[derive(Default)]
pub(super) struct Shadow {
    cells: Vec<Cell>,
    /// A cell stands for four bytes until an access is smaller.
    bytewise: bool,
    clock: Clock,
}

impl Shadow {
    pub fn start_block(&mut self, threads: usize) {
        if self.clock.now > u32::MAX / 2 {
            *self = Self::default();
        }
        self.barrier();
        self.clock.block_start = self.clock.now;
        self.clock.threads = threads as u16;
    }

    pub fn now(&self) -> u32 {
        self.clock.now
    }

    /// Whether what thread `other` did at `time` comes before this point of `thread`, by the barriers alone.
    pub fn comes_before(&self, other: u16, time: u32, thread: u16) -> bool {
        other == thread || time < self.clock.ordered_until(other, thread)
    }

    /// Starts a new time, and returns it.
    pub fn tick(&mut self) -> u32 {
        self.clock.now += 1;
        self.clock.now
    }

    pub fn barrier(&mut self) {
        self.clock.barrier = self.tick();
    }

    /// Raises each thread's time to that before which its accesses come before this point of `thread`.
    pub fn release(&mut self, thread: u16, times: &mut [u32]) {
        for (other, time) in (0..).zip(&mut *times) {
            *time = self.clock.ordered_until(other, thread).max(*time);
        }
        times[usize::from(thread)] = self.tick();
    }

    pub fn last_write(&self, offset: u32) -> Access {
        self.cells.get(offset as usize / self.cell_bytes()).map(|cell| cell.writes[0]).unwrap_or_default()
    }

    fn cell_bytes(&self) -> usize {
        if self.bytewise { 1 } else { 4 }
    }

    /// A barrier of the `lanes` of the warp that starts at thread `first`.
    pub fn warp_barrier(&mut self, first: usize, lanes: u32) {
        let clock = &mut self.clock;
        let takes_part = |lane: &usize| lanes >> lane & 1 == 1;
        clock.now += 1;
        clock.joined.resize(clock.joined.len().max(first + 32), [0; 32]);
        let warp = &mut clock.joined[first..first + 32];
        let known = |other| (0..32).filter(takes_part).map(|lane| warp[lane][other]).max().unwrap_or(0);
        let joined = std::array::from_fn(|other| if takes_part(&other) { clock.now } else { known(other) });
        (0..32).filter(takes_part).for_each(|lane| warp[lane] = joined);
    }

    pub fn touch(&mut self, offset: u32, bytes: usize, touch: Touch, actor: Actor, at: Place) -> Option<Finding> {
        if bytes < 4 && !self.bytewise {
            (self.cells, self.bytewise) = (self.cells.iter().flat_map(|&cell| [cell; 4]).collect(), true);
        }
        let size = self.cell_bytes();
        let first = offset as usize / size;
        let end = (offset as usize + bytes) / size;
        if self.cells.len() < end {
            self.cells.resize(end, Cell::default());
        }
        let clock = &self.clock;
        let mut finding = None;
        let new = Access { time: clock.now, agent: actor.agent, atomic: touch.atomic, at: Some(at) };
        let races = |old: &&Access| !(clock.is_before(old, &actor) || old.atomic && new.atomic);
        for cell in &mut self.cells[first..end] {
            if let Some(&write) = cell.writes.iter().find(races) {
                return Some(Finding::Race(write, true));
            }
            if touch.reads && cell.writes[0].time < clock.block_start {
                finding = Some(Finding::Unwritten);
            }
            if touch.writes
                && let Some(&read) = cell.reads.iter().find(races)
            {
                return Some(Finding::Race(read, false));
            }
            clock.keep(if touch.writes { &mut cell.writes } else { &mut cell.reads }, new, &actor);
        }
        finding
    }
}
