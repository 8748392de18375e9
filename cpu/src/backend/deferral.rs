//! What a buffer knows of work that has been put off. The work itself is in [`crate::tensor::deferral`].

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};

use parking_lot::RawMutex;
use parking_lot::lock_api::RawMutex as _;

use super::Buffer;

/// What a buffer calls if it is dropped while it is pending.
pub(crate) static FORGET_RECIPE: OnceLock<fn(&Buffer)> = OnceLock::new();

pub(crate) struct Deferral {
    /// Whether its elements have yet to be computed. Only a new buffer can become pending.
    is_pending: AtomicBool,
    /// Whether a recipe has ever read it.
    has_readers: AtomicBool,
    /// The writes that have been announced, and have not ended.
    writers: AtomicU32,
    /// Whether another library, or the host's own pointer, can write to it.
    is_shared: AtomicBool,
    /// A thread holds this while it runs a kernel that has the buffer's recipe in it.
    pub recipe_lock: RawMutex,
}

impl Deferral {
    pub(super) fn new() -> Self {
        Self {
            is_pending: AtomicBool::new(false),
            has_readers: AtomicBool::new(false),
            writers: AtomicU32::new(0),
            is_shared: AtomicBool::new(false),
            recipe_lock: RawMutex::INIT,
        }
    }

    #[inline]
    pub fn is_pending(&self) -> bool {
        self.is_pending.load(Acquire)
    }

    #[inline]
    pub fn set_pending(&self, is_pending: bool) {
        self.is_pending.store(is_pending, Release);
    }

    #[inline]
    pub fn has_readers(&self) -> bool {
        self.has_readers.load(SeqCst)
    }

    /// Notes that a recipe is about to read it. Returns whether it may, which it may not during a write.
    ///
    /// A writer announces itself and then asks for readers, and this does the reverse. So at least one sees the other.
    #[inline]
    pub fn admit_reader(&self) -> bool {
        if !self.has_readers() {
            self.has_readers.store(true, SeqCst);
        }
        self.writers.load(SeqCst) == 0
    }

    #[inline]
    pub fn begin_write(&self) {
        self.writers.fetch_add(1, SeqCst);
    }

    #[inline]
    pub fn end_write(&self) {
        self.writers.fetch_sub(1, Release);
    }

    #[inline]
    pub fn is_shared(&self) -> bool {
        self.is_shared.load(Relaxed)
    }

    pub fn share(&self) {
        self.is_shared.store(true, Relaxed);
        // A recipe may read the same memory through another buffer.
        self.has_readers.store(true, SeqCst);
    }
}
