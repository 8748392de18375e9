//! The barriers that count arrivals: `mbarrier`s in shared memory, named barriers, and the cluster's.

use foldhash::HashMap;
use ironwarp_gpu::device::emulation::{Machine, Place};

use super::order::{Background, Known};
use super::{State, Wait};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Name {
    InShared(u32),
    Numbered(u32),
    Cluster,
}

#[derive(Default)]
pub(super) struct Barrier {
    arrivals: u32,
    /// What the phase still waits for. A copy may end before its bytes are expected.
    pending_arrivals: u32,
    pending_bytes: i64,
    /// The phases that have ended.
    phase: u32,
    /// What those who have arrived know, and what they knew when the last phase ended.
    arriving: Known,
    passed: Known,
}

pub(super) type Barriers = HashMap<Name, Barrier>;

impl Barrier {
    fn new(arrivals: u32) -> Self {
        Self { arrivals, pending_arrivals: arrivals, ..Self::default() }
    }
}

impl State<'_> {
    /// The block with this rank in the cluster.
    pub(super) fn neighbour(&self, rank: u32, at: Place) -> &Self {
        match self.cluster.get().get(rank as usize) {
            None => self.fail(&format!("at {at}: its cluster has no block {rank}")),
            Some(block) if block.has_ended.get() => {
                self.fail(&format!("at {at}: block {rank} of its cluster has ended"))
            }
            Some(block) => block,
        }
    }

    pub(super) fn set_up_barrier(&self, offset: u32, arrivals: u32, at: Place) {
        self.check_access("shared", offset.into(), size_of::<u64>(), self.has_shared(offset, size_of::<u64>()), at);
        self.barriers.borrow_mut().insert(Name::InShared(offset), Barrier::new(arrivals));
    }

    /// Applies `change` to a barrier of `block`, and ends its phase if nothing more is pending.
    fn update<R>(&self, block: &Self, name: Name, at: Place, change: impl FnOnce(&mut Barrier) -> R) -> R {
        if !block.barriers.borrow().contains_key(&name) {
            self.fail(&format!("at {at}: it uses a barrier that nothing has set up"));
        }
        let mut barriers = block.barriers.borrow_mut();
        let barrier = barriers.get_mut(&name).expect("it was there just now");
        let result = change(barrier);
        if barrier.pending_arrivals == 0 && barrier.pending_bytes == 0 {
            barrier.phase += 1;
            barrier.pending_arrivals = barrier.arrivals;
            barrier.passed.clone_from(&barrier.arriving);
            block.phases_ended.set(block.phases_ended.get() + 1);
        }
        result
    }

    /// Returns the phase in which it has arrived.
    pub(super) fn arrive_at(&self, block: &Self, name: Name, expected_bytes: u32, at: Place) -> u32 {
        let phase = self.update(block, name, at, |barrier| {
            barrier.pending_arrivals = barrier.pending_arrivals.checked_sub(1)?;
            barrier.pending_bytes += i64::from(expected_bytes);
            self.release(&mut barrier.arriving);
            Some(barrier.phase)
        });
        phase.unwrap_or_else(|| self.fail(&format!("at {at}: this barrier's phase has had all its arrivals already")))
    }

    /// As [`Self::arrive_at`], for a barrier that needs no setting up, since each arrival says how many `threads` take it.
    pub(super) fn arrive_among(&self, block: &Self, name: Name, threads: u32, at: Place) -> u32 {
        block.barriers.borrow_mut().entry(name).or_insert_with(|| Barrier::new(threads));
        self.arrive_at(block, name, 0, at)
    }

    /// Arrives at the barrier of each of the `blocks`, and waits for the others at its own.
    pub(super) fn arrive_and_wait(&self, name: Name, threads: u32, blocks: &[&Self], at: Place) {
        let mut own_phase = 0;
        for block in blocks {
            let phase = self.arrive_among(block, name, threads, at);
            if block.rank == self.rank {
                own_phase = phase;
            }
        }
        self.wait_while(name, at, |phase| phase == own_phase);
    }

    /// Counts the bytes of a copy that has ended.
    pub(super) fn complete_bytes(&self, block: &Self, offset: u32, bytes: usize, at: Place) {
        let agent = block.number_of(Background::Loads { barrier: offset });
        let time = block.tick();
        self.update(block, Name::InShared(offset), at, |barrier| {
            barrier.pending_bytes -= bytes as i64;
            barrier.arriving.raise(block.rank, agent, time);
        });
    }

    /// Returns once the phase with this parity has ended. A new barrier counts as having ended an odd one.
    pub(super) fn wait_for_parity(&self, name: Name, parity: u32, at: Place) {
        self.wait_while(name, at, |phase| phase % 2 == parity);
    }

    fn wait_while(&self, name: Name, at: Place, is_too_early: impl Fn(u32) -> bool) {
        while self.update(self, name, at, |barrier| is_too_early(barrier.phase)) {
            self.wait(Wait::Phase(self.phases_ended.get(), at));
        }
        self.learn(|known| known.join(&self.barriers.borrow()[&name].passed));
    }
}
