//! Where the library meets Python's global lock by itself: in drops that wait, and in checks for Ctrl-C.

use std::cell::Cell;

use pyo3::prelude::*;

thread_local! {
    /// Whether this thread is known to have released the lock.
    static IS_RELEASED: Cell<bool> = const { Cell::new(false) };
    /// What a signal handler or a callback raised, until the interrupted work has returned.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

pub fn install_hooks() {
    ironwarp::hooks::wrap_waits_in_drop(wait_without_it);
    ironwarp::hooks::interrupt_when(has_signal_raised);
}

/// Runs `work`, which does not panic, while [`IS_RELEASED`] has this value.
#[inline]
fn noting<T>(is_released: bool, work: impl FnOnce() -> T) -> T {
    let before = IS_RELEASED.replace(is_released);
    let result = work();
    IS_RELEASED.set(before);
    result
}

/// Runs `work` without the lock.
#[inline]
pub fn released<T: Send>(py: Python, work: impl FnOnce() -> T + Send) -> T {
    py.detach(|| noting(true, work))
}

/// Takes the lock back, for a call into Python from within [`released`].
pub fn retaken<T>(work: impl FnOnce(Python) -> T) -> T {
    Python::attach(|py| noting(false, || work(py)))
}

/// As [`retaken`], for a closure that the library calls. An exception interrupts the library, and is raised again after it.
pub fn call_back<T>(work: impl FnOnce(Python) -> PyResult<T>) -> ironwarp::Result<T> {
    retaken(work).map_err(|raised| {
        RAISED.set(Some(raised));
        ironwarp::grad::callback_failed()
    })
}

fn wait_without_it(wait: &mut (dyn FnMut() + Send)) {
    // Another library may give our memory back on any thread, with or without the lock, and even while Python shuts down.
    if IS_RELEASED.get() || Python::try_attach(|py| released(py, &mut *wait)).is_none() {
        wait();
    }
}

/// Runs the handlers of the signals that have come. Python does that only on its main thread.
fn has_signal_raised() -> bool {
    let raised = Python::try_attach(|py| noting(false, || py.check_signals().err())).flatten();
    let has_raised = raised.is_some();
    RAISED.set(raised);
    has_raised
}

pub fn take_raised() -> Option<PyErr> {
    RAISED.take()
}
