//! A [ring](Ring) of stages in shared memory, which is filled ahead of the block that uses it.

use core::iter::Once;

use super::Loads;
#[cfg(any(all(target_feature = "sm_80", not(target_feature = "sm_90a")), not(target_arch = "nvptx64")))]
use super::ampere;
#[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
use super::hopper;
#[cfg(not(target_feature = "sm_80"))]
use super::plain;
use super::ring::Ring;

/// Loads a sequence of tiles ahead of their use. [`Memory::pipeline`](super::Memory::pipeline) makes one.
///
/// A stage is lent only after it has arrived, and only until the next call. So it cannot be read too early or too late.
pub struct Pipeline<I: Iterator<Item: Loads>> {
    feed: Feed<I>,
}

/// A ring, and the loads that go into it. All threads of the block have the same.
#[cfg_attr(all(target_arch = "nvptx64", not(target_feature = "sm_90a")), expect(dead_code))]
pub(super) struct Feed<I> {
    loads: I,
    /// `Fuse` would keep this in one of the iterator's references, and so move what that refers to into local memory.
    has_ended: bool,
    /// It is at the stage that is lent, or else at the first.
    pub ring: Ring,
    pub is_lent: bool,
    /// Whether this thread's warp is the one that has TMA fill the stages.
    pub sends: bool,
    /// The stages that have been asked for and not yet lent.
    pub pending: u32,
}

impl<I: Iterator<Item: Loads>> Feed<I> {
    /// The next tiles, which the caller must start loading.
    #[inline(always)]
    pub fn next_loads(&mut self) -> Option<I::Item> {
        let loads = if self.has_ended { None } else { self.loads.next() };
        self.has_ended = loads.is_none();
        self.pending += u32::from(loads.is_some());
        loads
    }
}

/// How all threads of a block copy a tile together, where there is no TMA.
#[cfg(not(target_feature = "sm_90a"))]
pub(super) trait Copier {
    unsafe fn start(transfer: super::input::Transfer);
    /// Closes a group of this thread's copies.
    unsafe fn commit();
    /// Waits until at most so many of its groups are unfinished.
    unsafe fn wait(pending: u32);
}

/// Each stage is one group of copies, even when there is nothing left to load. One barrier for each stage then shows both that
/// it has arrived, and that all threads are done with the stage before.
#[cfg(not(target_feature = "sm_90a"))]
impl<I: Iterator<Item: Loads>> Feed<I> {
    #[inline(always)]
    unsafe fn fill<C: Copier>(&mut self, stage: u32) {
        if let Some(loads) = self.next_loads() {
            loads.for_each(self.ring.address_of(stage), |transfer| C::start(transfer));
        }
        C::commit();
    }

    #[inline(always)]
    unsafe fn start_together<C: Copier>(&mut self) {
        for stage in 0..(self.ring.stages - 1).max(1) {
            self.fill::<C>(stage);
        }
    }

    #[inline(always)]
    #[track_caller]
    unsafe fn advance_together<C: Copier>(&mut self) {
        use crate::thread::sync_threads;

        if self.is_lent {
            self.ring.step();
            if self.ring.stages == 1 {
                sync_threads();
                self.fill::<C>(0);
            }
        }
        C::wait(self.ring.stages.saturating_sub(2));
        sync_threads();
        if self.ring.stages > 1 {
            self.fill::<C>(self.ring.index.checked_sub(1).unwrap_or(self.ring.stages - 1));
        }
    }
}

impl<I: Iterator<Item: Loads>> Pipeline<I> {
    /// # Safety
    /// There must be shared memory for so many `stages` at `tiles`, and for their barriers.
    #[inline(always)]
    #[track_caller]
    pub(super) unsafe fn new(loads: I, stages: u32, tiles: u32, barriers: u32) -> Self {
        let ring = Ring::new(stages, I::Item::BYTES, tiles, barriers);
        let mut feed = Feed { loads, has_ended: false, ring, is_lent: false, sends: false, pending: 0 };
        by_units! {
            hopper: hopper::start(&mut feed),
            ampere: feed.start_together::<ampere::Copies>(),
            plain: feed.start_together::<plain::Copies>(),
        }
        Self { feed }
    }

    /// Hands the last stage back to be refilled, and waits for the next. It is `None` when all have been used.
    #[inline(always)]
    #[track_caller]
    pub fn next_stage(&mut self) -> Option<<I::Item as Loads>::Stage<'_>> {
        let feed = &mut self.feed;
        // SAFETY: the ring has its memory, and the borrow of the last stage has ended.
        unsafe {
            by_units! {
                hopper: hopper::advance(feed),
                ampere: feed.advance_together::<ampere::Copies>(),
                plain: feed.advance_together::<plain::Copies>(),
            }
        }
        feed.is_lent = feed.pending > 0;
        feed.pending = feed.pending.checked_sub(1)?;
        Some(I::Item::stage(feed.ring.address_of(feed.ring.index)))
    }
}

/// A block must not end while TMA still writes to its memory.
impl<I: Iterator<Item: Loads>> Drop for Pipeline<I> {
    #[inline(always)]
    fn drop(&mut self) {
        #[cfg(not(target_arch = "nvptx64"))]
        if std::thread::panicking() {
            return;
        }
        by_units! {
            // SAFETY: the ring has its memory.
            hopper: unsafe { hopper::drain(&mut self.feed) },
            ampere: (),
            plain: (),
        }
    }
}

/// Tiles on their way to shared memory. [`Memory::load`](super::Memory::load) starts them.
#[must_use]
pub struct Arriving<L: Loads>(pub(super) Pipeline<Once<L>>);

impl<L: Loads> Arriving<L> {
    /// The tiles, once they are there.
    #[inline(always)]
    #[track_caller]
    pub fn wait(mut self) -> L::Stage<'static> {
        self.0.next_stage();
        L::stage(self.0.feed.ring.address_of(0))
    }
}
