//! Keeps work on one buffer in the order of its calls, whichever streams it goes to.
//!
//! Before a stream uses a buffer, it is made to wait for the stream that last wrote to it and, if it will write, for those
//! that have read it since. The wait is for all that the other stream has queued by then.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use parking_lot::Mutex;

use super::cuda::{Mark, Streams};
use super::pool::Block;

/// Some of a GPU's streams, a bit for each. The lowest is the default stream, and the only one of other devices.
pub(crate) type StreamSet = u32;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Intent {
    Read,
    Write,
}

/// Which streams may have work queued on some memory.
pub(super) struct Usage {
    /// The last writer in the high half. In the low half, it and the streams that have waited for it.
    since_write: AtomicU64,
    /// If two threads write at once, one of them is missing above. No stream is missing here.
    ever: AtomicU32,
}

const fn written_by(stream: StreamSet) -> u64 {
    (stream as u64) << 32 | stream as u64
}

impl Usage {
    pub fn new(writer: StreamSet) -> Self {
        Self { since_write: AtomicU64::new(written_by(writer)), ever: AtomicU32::new(writer) }
    }

    /// For memory that no stream has work on, and no other thread has.
    pub fn clear(&self) {
        self.since_write.store(0, Relaxed);
        self.ever.store(0, Relaxed);
    }

    pub fn ever(&self) -> StreamSet {
        self.ever.load(Relaxed)
    }

    /// Has this thread's stream wait for what must come first.
    #[inline]
    pub fn claim(&self, streams: &Streams, intent: Intent) {
        let stream = streams.current();
        if self.since_write.load(Relaxed) != written_by(stream) {
            self.hand_over(streams, stream, intent);
        }
    }

    #[cold]
    fn hand_over(&self, streams: &Streams, stream: StreamSet, intent: Intent) {
        static TURN: Mutex<()> = Mutex::new(());
        let (_turn, state) = (TURN.lock(), self.since_write.load(Relaxed));
        let (writer, users) = ((state >> 32) as StreamSet, state as StreamSet);
        if intent == Intent::Write {
            streams.follow(stream, users);
            self.since_write.store(written_by(stream), Relaxed);
        } else if users & stream == 0 {
            streams.follow(stream, writer);
        }
        self.add_readers(stream);
    }

    pub fn add_readers(&self, readers: StreamSet) {
        self.since_write.fetch_or(readers.into(), Relaxed);
        self.ever.fetch_or(readers, Relaxed);
    }
}

/// Dropped blocks that other streams than their own may still use.
///
/// A block's own stream must wait for those before it has the block again. If it waited at once, the next upload could
/// not overlap the kernel that reads the last one. So it waits a few blocks later, when that work is likely to be done.
#[derive(Default)]
pub(super) struct Cooling(Mutex<VecDeque<(Block, Vec<Mark>)>>);

impl Cooling {
    const BLOCKS: usize = 8;

    /// Takes a block, and may give an older one that is ready for its stream. If the driver fails, the block is given up.
    pub fn exchange(&self, streams: &Streams, block: Block, users: StreamSet) -> Option<Block> {
        let marks = Streams::each(users).map(|user| streams.mark(user, false)).collect::<Result<_, _>>().ok()?;
        let mut blocks = self.0.lock();
        blocks.push_back((block, marks));
        let (block, marks) = if blocks.len() > Self::BLOCKS { blocks.pop_front()? } else { return None };
        marks.iter().try_for_each(|mark| streams.wait_on(block.stream, mark)).ok().map(|()| block)
    }

    /// `free` must wait for all streams.
    pub fn clear(&self, free: impl Fn(Block)) {
        self.0.lock().drain(..).for_each(|(block, _)| free(block));
    }
}
