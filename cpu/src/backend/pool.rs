//! Freed blocks, kept for reuse: the driver takes far longer to allocate than a small kernel takes to run.
//!
//! A block stays with the stream that it was made for, so it can be handed out again while kernels that use it are still
//! queued there.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use super::claims::StreamSet;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Block {
    pub address: u64,
    pub bytes: usize,
    pub stream: StreamSet,
}

/// Rounds up by at most a sixteenth, and by at most 2 MiB, so that similar sizes share blocks.
pub(super) fn block_size(bytes: usize) -> usize {
    bytes.next_multiple_of((1 << bytes.ilog2() >> 4).clamp(256, 2 << 20))
}

#[derive(Default)]
struct Idle {
    /// The block that came last. A loop asks for it next, and finds it without a search.
    last: Option<Block>,
    by_size: BTreeMap<(StreamSet, usize), Vec<u64>>,
    bytes: usize,
}

impl Idle {
    fn shelve(&mut self) {
        if let Some(block) = self.last.take() {
            self.by_size.entry((block.stream, block.bytes)).or_default().push(block.address);
        }
    }

    fn take_all(&mut self) -> Vec<Block> {
        self.shelve();
        let blocks = |((stream, bytes), addresses): (_, Vec<u64>)| {
            addresses.into_iter().map(move |address| Block { address, bytes, stream })
        };
        std::mem::take(self).by_size.into_iter().flat_map(blocks).collect()
    }
}

pub(super) struct Pool {
    idle: Mutex<Idle>,
    pub limit: usize,
}

impl Pool {
    /// A pool that keeps at most `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self { idle: Mutex::default(), limit }
    }

    /// The smallest block that holds `bytes`, unless it would waste more than a quarter of that.
    pub fn take(&self, bytes: usize, stream: StreamSet) -> Option<Block> {
        let least = block_size(bytes);
        let mut idle = self.idle.lock();
        let block = idle.last.take_if(|last| (last.stream, last.bytes) == (stream, least)).or_else(|| {
            idle.shelve();
            let mut fitting = idle.by_size.range_mut((stream, least)..=(stream, least + least / 4));
            fitting.find_map(|(&(_, bytes), addresses)| Some(Block { address: addresses.pop()?, bytes, stream }))
        })?;
        idle.bytes -= block.bytes;
        Some(block)
    }

    /// Keeps `block`. If that passes the limit, it returns the blocks that have lain idle, for the caller to free.
    #[must_use]
    pub fn put(&self, block: Block) -> Vec<Block> {
        if block.bytes > self.limit {
            return vec![block];
        }
        let mut idle = self.idle.lock();
        let evicted = if idle.bytes + block.bytes > self.limit { idle.take_all() } else { Vec::new() };
        idle.bytes += block.bytes;
        idle.shelve();
        idle.last = Some(block);
        evicted
    }

    pub fn idle_bytes(&self) -> usize {
        self.idle.lock().bytes
    }

    pub fn take_all(&self) -> Vec<Block> {
        self.idle.lock().take_all()
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn reuses_close_sizes_and_stays_within_its_limit() {
        let pool = Pool::new(10_000);
        let freed = RefCell::new(Vec::new());
        let block = |address, bytes| Block { address, bytes, stream: 1 };
        let put = |address, bytes| {
            freed.borrow_mut().extend(pool.put(block(address, bytes)).iter().map(|block| block.address))
        };
        put(1, 4096);
        assert_eq!((pool.take(4096, 2), pool.take(1000, 1), pool.take(4097, 1)), (None, None, None));
        assert_eq!(pool.take(3500, 1), Some(block(1, 4096)));
        [(2, 4096), (3, 20_000), (4, 4096), (5, 4096)].into_iter().for_each(|(address, bytes)| put(address, bytes));
        assert_eq!(*freed.borrow(), [3, 2, 4]);
    }
}
