//! Races on global memory. Only a kernel's outputs can have them, so it remembers who last had each element of those.
//!
//! Within a block, a barrier orders two uses. Between any threads, so does a fence after the first use, if the second thread's
//! block then makes an atomic operation. That is how a lock, or a count of finished blocks, hands data on.

use foldhash::HashMap;
use ironwarp_gpu::device::emulation::{Machine, Place};

use super::State;
use crate::plan::launch::coordinates;

#[derive(Clone, Copy)]
struct Use {
    block: [u32; 3],
    thread: u16,
    /// By the clock of that block's barriers.
    time: u32,
    /// The fences that the launch had made before.
    fences: u64,
    at: Place,
}

/// A launch's record.
#[derive(Default)]
pub(super) struct Outputs {
    by_address: HashMap<u64, Use>,
    fences: u64,
    /// The number of each block's last fence, from 1.
    last_fences: HashMap<[u32; 3], u64>,
    /// The fences that had been made at the running block's last atomic operation.
    seen_fences: u64,
}

impl Outputs {
    pub fn start_block(&mut self) {
        self.seen_fences = 0;
    }

    pub fn fence(&mut self, block: [u32; 3]) {
        self.fences += 1;
        self.last_fences.insert(block, self.fences);
    }

    pub fn atomic(&mut self) {
        self.seen_fences = self.fences;
    }

    fn was_handed_on(&self, earlier: &Use) -> bool {
        let is_published = self.last_fences.get(&earlier.block).is_some_and(|&fence| fence > earlier.fences);
        is_published && self.seen_fences > earlier.fences
    }
}

impl State<'_> {
    /// The running thread gets the element of an output that is at `address`.
    pub(super) fn check_output(&self, address: u64, at: Place) {
        let Some(shadow) = &self.shadow else { return };
        let block = self.block.get();
        let thread = self.thread.get() as u16;
        let rival = {
            let shadow = shadow.borrow();
            let mut outputs = self.outputs.borrow_mut();
            let own = Use { block, thread, time: shadow.now(), fences: outputs.fences, at };
            let earlier = outputs.by_address.insert(address, own);
            earlier.filter(|earlier| {
                let is_ordered = earlier.block == block && shadow.comes_before(earlier.thread, earlier.time, thread);
                !is_ordered && !outputs.was_handed_on(earlier)
            })
        };
        let Some(rival) = rival else { return };
        let name = self.thread_name(rival.thread.into());
        let there = rival.at;
        let other = if rival.block == block {
            format!("thread {name} uses at {there}, with no barrier between")
        } else {
            format!("thread {name} of block {} uses at {there}", coordinates(rival.block))
        };
        self.fail(&format!("at {at}: a race: it takes an element of an output which {other}"));
    }
}
