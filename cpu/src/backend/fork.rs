//! Keeps the library usable in a forked child, such as a worker of Python's `multiprocessing`.
//!
//! A child has only the thread that forked, so a lock that another thread held would stay locked for ever. On the CPU and the
//! emulator, every lock is therefore taken behind a gate, and a fork waits until no thread is inside. A GPU cannot be used in
//! a child at all, so there it is enough to refuse before any lock is taken.

use std::cell::RefCell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

/// This is the standard library's lock, since `parking_lot` would keep the parent's waiting threads in a child's queues.
static GATE: RwLock<()> = RwLock::new(());
static GENERATION: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static INSIDE: RefCell<Option<RwLockReadGuard<'static, ()>>> = const { RefCell::new(None) };
}

/// How many forks lie between the process that first called [`watch`] and this one.
#[inline]
pub(super) fn generation() -> u32 {
    GENERATION.load(Relaxed)
}

/// Passes the gate, unless this thread is inside already. Returns whether it did.
fn enter() -> bool {
    let enter = |inside: &RefCell<Option<_>>| {
        let mut inside = inside.borrow_mut();
        let is_outermost = inside.is_none();
        inside.get_or_insert_with(|| GATE.read().unwrap_or_else(PoisonError::into_inner));
        is_outermost
    };
    // A thread that is ending may still drop its tensors.
    INSIDE.try_with(enter).unwrap_or(false)
}

/// Leaves the gate. Returns whether this thread was inside.
fn leave() -> bool {
    INSIDE.try_with(|inside| inside.take().is_some()).unwrap_or(false)
}

/// A fork on another thread waits until this is dropped.
#[must_use]
pub(crate) struct HeldOff {
    is_outermost: bool,
}

impl HeldOff {
    pub fn new() -> Self {
        Self { is_outermost: enter() }
    }
}

impl Drop for HeldOff {
    fn drop(&mut self) {
        if self.is_outermost {
            leave();
        }
    }
}

/// Runs a user's function, which may wait for a thread that wants to fork: Python forks with the GIL held. The caller may
/// hold locks only on tensors that nobody else has.
pub(crate) fn allowed_during<T>(callback: impl FnOnce() -> T) -> T {
    let was_inside = leave();
    let result = callback();
    if was_inside {
        enter();
    }
    result
}

/// Has every later fork close the gate, and count itself.
#[cfg(unix)]
pub(super) fn watch() {
    use std::sync::{Once, RwLockWriteGuard};

    thread_local! {
        static CLOSED: RefCell<Option<RwLockWriteGuard<'static, ()>>> = const { RefCell::new(None) };
    }

    extern "C" fn before() {
        // A kernel on the CPU that forks would wait for itself.
        if INSIDE.with_borrow(Option::is_none) {
            CLOSED.set(Some(GATE.write().unwrap_or_else(PoisonError::into_inner)));
        }
    }

    extern "C" fn in_parent() {
        CLOSED.take();
    }

    extern "C" fn in_child() {
        GENERATION.fetch_add(1, Relaxed);
        CLOSED.take();
    }

    static WATCHING: Once = Once::new();
    // SAFETY: the handlers last as long as the library is loaded, and the C library forgets them when it is not.
    WATCHING.call_once(|| _ = unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) });
}

#[cfg(not(unix))]
pub(super) fn watch() {}
