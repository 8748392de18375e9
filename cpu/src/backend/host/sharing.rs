//! Sharing out tasks that take less time than it takes to wake a thread.
//!
//! The caller starts on the tasks at once, and the pool's threads join in as they wake. It never waits for one that has not.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use parking_lot::Mutex;

use crate::Result;

type Task<'a> = dyn Fn(usize) + Sync + 'a;

struct Tasks {
    /// It lives until all tasks are done.
    task: *const Task<'static>,
    count: usize,
    next: AtomicUsize,
    done: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

// SAFETY: the task is `Sync`, and only shared references to it are made.
unsafe impl Send for Tasks {}
// SAFETY: as above.
unsafe impl Sync for Tasks {}

impl Tasks {
    /// Runs tasks until none is left to start.
    fn work(&self) {
        loop {
            let number = self.next.fetch_add(1, Relaxed);
            if number >= self.count {
                return;
            }
            // SAFETY: this task is not done, so the caller is still waiting.
            let task = unsafe { &*self.task };
            if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| task(number))) {
                *self.panic.lock() = Some(payload);
            }
            self.done.fetch_add(1, Release);
        }
    }
}

/// Runs `task` for each number below `count`. Each must be short, since the caller does not sleep while the last ones end.
#[inline]
pub(super) fn each_short_task(count: usize, task: impl Fn(usize) + Sync) -> Result<()> {
    if count > 1 {
        return share(count, &task);
    }
    (0..count).for_each(task);
    Ok(())
}

fn share(count: usize, task: &Task) -> Result<()> {
    let threads = super::threads()?;
    // SAFETY: only the lifetime changes, and no thread calls it after this function has seen all tasks done.
    let task = unsafe { std::mem::transmute::<*const Task, *const Task<'static>>(task) };
    let tasks = Arc::new(Tasks { task, count, next: 0.into(), done: 0.into(), panic: Mutex::new(None) });
    for _ in 1..count.min(threads.current_num_threads()) {
        let tasks = tasks.clone();
        threads.spawn(move || tasks.work());
    }
    tasks.work();
    while tasks.done.load(Acquire) < count {
        std::thread::yield_now();
    }
    let payload = tasks.panic.lock().take();
    payload.map_or(Ok(()), |payload| panic::resume_unwind(payload))
}
