//! Freed blocks, kept for reuse: the driver takes far longer to allocate than a small kernel takes to run.
//!
//! A GPU has one stream, so a block can be handed out again while kernels that use it are still queued.

use std::collections::BTreeMap;

use parking_lot::Mutex;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Block {
    pub address: u64,
    pub bytes: usize,
}

/// Rounds up by at most a sixteenth, and by at most 2 MiB, so that similar sizes share blocks.
pub(super) fn block_size(bytes: usize) -> usize {
    bytes.next_multiple_of((1 << bytes.ilog2() >> 4).clamp(256, 2 << 20))
}

#[derive(Default)]
struct Idle {
    by_size: BTreeMap<usize, Vec<u64>>,
    bytes: usize,
}

pub(super) struct Pool {
    idle: Mutex<Idle>,
    limit: usize,
}

impl Pool {
    /// A pool that keeps at most `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self { idle: Mutex::default(), limit }
    }

    /// The smallest block that holds `bytes`, unless it would waste more than a quarter of that.
    pub fn take(&self, bytes: usize) -> Option<Block> {
        let (least, mut idle) = (block_size(bytes), self.idle.lock());
        let mut fitting = idle.by_size.range_mut(least..=least + least / 4);
        let block = fitting.find_map(|(&bytes, addresses)| Some(Block { address: addresses.pop()?, bytes }))?;
        idle.bytes -= block.bytes;
        Some(block)
    }

    /// Keeps `block`. If that passes the limit, the blocks that have lain idle go to `free`.
    pub fn put(&self, block: Block, free: impl Fn(Block)) {
        if block.bytes > self.limit {
            return free(block);
        }
        let mut idle = self.idle.lock();
        if idle.bytes + block.bytes > self.limit {
            Self::drain(&mut idle, free);
        }
        idle.bytes += block.bytes;
        idle.by_size.entry(block.bytes).or_default().push(block.address);
    }

    pub fn clear(&self, free: impl Fn(Block)) {
        Self::drain(&mut self.idle.lock(), free);
    }

    fn drain(idle: &mut Idle, free: impl Fn(Block)) {
        for (bytes, addresses) in std::mem::take(idle).by_size {
            addresses.into_iter().for_each(|address| free(Block { address, bytes }));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn reuses_close_sizes_and_stays_within_its_limit() {
        let (pool, freed) = (Pool::new(10_000), RefCell::new(Vec::new()));
        let put = |address, bytes| pool.put(Block { address, bytes }, |block| freed.borrow_mut().push(block.address));
        put(1, 4096);
        assert_eq!((pool.take(1000), pool.take(4097)), (None, None));
        assert_eq!(pool.take(3500), Some(Block { address: 1, bytes: 4096 }));
        [(2, 4096), (3, 20_000), (4, 4096), (5, 4096)].into_iter().for_each(|(address, bytes)| put(address, bytes));
        assert_eq!(*freed.borrow(), [3, 2, 4]);
    }
}
