//! What a thread's operations did, kept so that it can be done again.
//!
//! Steps hold bare addresses, so the memory behind them must stay theirs. A buffer from before the recording is kept
//! alive. One that is born in it goes to the recording's [`Arena`] when it is dropped, where only later steps reuse it.

use std::cell::RefCell;
use std::sync::{Arc, Weak};

use foldhash::HashMap;
use parking_lot::Mutex;

use super::pool::{Block, Pool};
use super::{Backend, Buffer};
use crate::Result;
use crate::error::invalid;

type Step = Box<dyn Fn() -> Result<()> + Send + Sync>;

/// The blocks that a recording's temporaries have left.
pub(super) struct Arena {
    backend: &'static Backend,
    idle: Pool,
}

impl Arena {
    pub fn take(&self, bytes: usize) -> Option<Block> {
        self.idle.take(bytes)
    }

    pub fn put(&self, block: Block) {
        self.idle.put(block, |_| unreachable!("an arena has no limit"));
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        self.idle.clear(|block| self.backend.recycle(block));
    }
}

pub(crate) struct Recording {
    steps: Vec<Step>,
    /// By address.
    kept: HashMap<u64, Arc<Buffer>>,
    arena: Arc<Arena>,
    /// Replays share their temporaries, so they take turns.
    turn: Mutex<()>,
}

thread_local! {
    static OPEN: RefCell<Option<Recording>> = const { RefCell::new(None) };
}

impl Recording {
    /// Runs `work`, and keeps what this thread does on `backend` meanwhile.
    pub fn of<T>(backend: &'static Backend, work: impl FnOnce() -> T) -> Result<(Self, T)> {
        /// Ends the recording if `work` panics.
        struct Close;
        impl Drop for Close {
            fn drop(&mut self) {
                OPEN.take();
            }
        }
        if is_open() {
            return Err(invalid!("record: this thread is recording already"));
        }
        let arena = Arc::new(Arena { backend, idle: Pool::new(usize::MAX) });
        OPEN.set(Some(Self { steps: Vec::new(), kept: HashMap::default(), arena, turn: Mutex::new(()) }));
        let (_close, result) = (Close, work());
        Ok((OPEN.take().expect("only this function ends it"), result))
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    pub fn run(&self) -> Result<()> {
        let _turn = self.turn.lock();
        self.steps.iter().try_for_each(|step| step())
    }
}

pub(crate) fn is_open() -> bool {
    OPEN.with_borrow(Option::is_some)
}

/// Runs `work`. If this thread is recording, and the work succeeds, `again` makes the step that repeats it.
pub(crate) fn step<S: Fn() -> Result<()> + Send + Sync + 'static>(
    backend: &Backend,
    work: impl FnOnce() -> Result<()>,
    again: impl FnOnce() -> S,
) -> Result<()> {
    let Some(recorded) = OPEN.with_borrow(|open| open.as_ref().map(|open| open.arena.backend)) else { return work() };
    if !std::ptr::eq(recorded, backend) {
        return Err(invalid!("record: a graph for {} cannot hold work on {}", recorded.label, backend.label));
    }
    work()?;
    let step = Box::new(again());
    OPEN.with_borrow_mut(|open| open.as_mut().map(|open| open.steps.push(step)));
    Ok(())
}

/// Keeps `buffer` for as long as this thread's recording lives, if there is one.
pub(crate) fn keep(buffer: &Arc<Buffer>) {
    OPEN.with_borrow_mut(|open| {
        if let Some(open) = open.as_mut().filter(|open| buffer.arena.as_ptr() != Arc::as_ptr(&open.arena)) {
            open.kept.entry(buffer.address()).or_insert_with(|| buffer.clone());
        }
    });
}

/// Where this thread's new buffers on `backend` belong.
pub(super) fn arena(backend: &Backend) -> Weak<Arena> {
    OPEN.with_borrow(|open| match open {
        Some(open) if std::ptr::eq(open.arena.backend, backend) => Arc::downgrade(&open.arena),
        _ => Weak::new(),
    })
}
