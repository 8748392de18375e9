//! What a thread's operations did, kept so that it can be done again.
//!
//! Steps hold bare addresses, so the memory behind them must stay theirs. A buffer from before the recording is kept
//! alive. One that is born in it goes to the recording's [`Arena`] when it is dropped, where only later steps reuse it.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, Weak};

use foldhash::HashMap;

use super::claims::{Claims, Intent, StreamSet, Usage};
use super::pool::{Block, Pool};
use super::{Backend, Buffer};
use crate::Result;
use crate::error::invalid;

type Step = Box<dyn Fn() -> Result<()> + Send + Sync>;

/// The blocks that a recording's temporaries have left.
pub(super) struct Arena {
    backend: &'static Backend,
    idle: Pool,
    /// Of all of them together. Replays share these blocks, so they claim this and take turns.
    usage: Usage,
}

impl Arena {
    pub fn take(&self, bytes: usize, stream: StreamSet) -> Option<Block> {
        self.idle.take(bytes, stream)
    }

    /// `users` may still have work queued on it.
    pub fn put(&self, block: Block, users: StreamSet) {
        if let Some(gpu) = self.backend.gpu() {
            gpu.streams.follow(block.stream, users);
            self.usage.add_readers(users);
        }
        let evicted = self.idle.put(block);
        debug_assert!(evicted.is_empty(), "an arena has no limit");
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        if let Ok(_guard) = self.backend.guard_against_fork() {
            self.idle.take_all().into_iter().for_each(|block| self.backend.recycle(block, self.usage.ever()));
        }
    }
}

pub(crate) struct Recording {
    steps: Vec<Step>,
    /// The buffers from before it, by their own addresses.
    kept: HashMap<usize, Arc<Buffer>>,
    /// Those that were born in it.
    born: HashMap<usize, Weak<Buffer>>,
    /// The graphs that it replays.
    nested: Vec<Arc<Recording>>,
    arena: Arc<Arena>,
}

thread_local! {
    static OPEN: RefCell<Option<Recording>> = const { RefCell::new(None) };
    /// Whether there is one. Every launch asks several times, and this has no destructor to check for.
    static IS_OPEN: Cell<bool> = const { Cell::new(false) };
}

impl Recording {
    /// Runs `work`, and keeps what this thread does on `backend` meanwhile.
    pub fn of<T>(backend: &'static Backend, work: impl FnOnce() -> T) -> Result<(Self, T)> {
        /// Ends the recording if `work` panics.
        struct Close;
        impl Drop for Close {
            fn drop(&mut self) {
                IS_OPEN.set(false);
                OPEN.take();
            }
        }
        if is_open() {
            return Err(invalid!("record: this thread is recording already"));
        }
        let arena = Arc::new(Arena { backend, idle: Pool::new(usize::MAX), usage: Usage::new(0) });
        let empty =
            Self { steps: Vec::new(), kept: HashMap::default(), born: HashMap::default(), nested: Vec::new(), arena };
        OPEN.set(Some(empty));
        IS_OPEN.set(true);
        let _close = Close;
        let result = work();
        let mut recording = OPEN.take().expect("only this function ends it");
        recording.born.retain(|_, buffer| buffer.strong_count() > 0);
        Ok((recording, result))
    }

    /// Replays it by calling `start`, with all its memory claimed. If this thread is recording, the replay is recorded.
    pub fn replay(self: &Arc<Self>, start: impl FnOnce() -> Result<()>) -> Result<()> {
        let backend = self.arena.backend;
        // The only stream of a GPU orders the work by itself, and then a replay's cost need not grow with its tensors.
        let has_one_stream = backend.gpu().is_some_and(|gpu| !gpu.streams.are_several());
        let buffers = if has_one_stream { Vec::new() } else { self.buffers() };
        let mut claims = Claims::default();
        self.each(&mut |recording| claims.add(&recording.arena.usage, Intent::Write));
        buffers.iter().for_each(|buffer| claims.add(buffer.usage(), Intent::Write));

        let again = || {
            OPEN.with_borrow_mut(|open| open.as_mut().map(|open| open.nested.push(self.clone())));
            let recording = self.clone();
            move || recording.run()
        };
        claims.hold(backend, || step(backend, start, again))
    }

    /// All that a replay may read or write, and that something else may hold.
    pub fn buffers(&self) -> Vec<Arc<Buffer>> {
        let mut buffers = Vec::new();
        self.each(&mut |recording| {
            buffers.extend(recording.kept.values().cloned());
            buffers.extend(recording.born.values().filter_map(Weak::upgrade));
        });
        buffers
    }

    /// Calls `visit` with this recording and with all that it replays.
    fn each<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.nested.iter().for_each(|nested| nested.each(visit));
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    /// Runs the steps one by one. It claims nothing, so it is for [`Self::replay`] to call, or for a capture.
    pub fn run(&self) -> Result<()> {
        self.steps.iter().try_for_each(|step| step())
    }
}

#[inline]
pub(crate) fn is_open() -> bool {
    IS_OPEN.get()
}

/// Whether this thread is recording a graph for another device.
#[inline]
pub(crate) fn is_open_elsewhere(backend: &Backend) -> bool {
    is_open() && OPEN.with_borrow(|open| open.as_ref().is_some_and(|open| !std::ptr::eq(open.arena.backend, backend)))
}

/// Runs `work` outside this thread's recording, if there is one. It is for what a replay must not, or need not, make again.
pub(crate) fn paused<T>(work: impl FnOnce() -> T) -> T {
    struct Resume(bool);
    impl Drop for Resume {
        fn drop(&mut self) {
            IS_OPEN.set(self.0);
        }
    }
    let _resume = Resume(IS_OPEN.replace(false));
    work()
}

/// Refuses to record work whose steps depend on its data, since a replay would repeat them on other data.
pub(crate) fn refuse_decisions() -> Result<()> {
    if is_open() {
        return Err(invalid!("a graph cannot hold it, since its steps depend on the data; call it outside the graph"));
    }
    Ok(())
}

/// Runs `work`. If this thread is recording, and the work succeeds, `again` makes the step that repeats it.
pub(crate) fn step<S: Fn() -> Result<()> + Send + Sync + 'static>(
    backend: &Backend,
    work: impl FnOnce() -> Result<()>,
    again: impl FnOnce() -> S,
) -> Result<()> {
    let recorded = || OPEN.with_borrow(|open| open.as_ref().map(|open| open.arena.backend));
    let Some(recorded) = is_open().then(recorded).flatten() else { return work() };
    if !std::ptr::eq(recorded, backend) {
        return Err(invalid!("record: a graph for {} cannot hold work on {}", recorded.label, backend.label));
    }
    work()?;
    let step = Box::new(again());
    OPEN.with_borrow_mut(|open| open.as_mut().map(|open| open.steps.push(step)));
    Ok(())
}

/// Runs `work`, which is its own step.
pub(crate) fn repeatable(backend: &Backend, work: impl Fn() -> Result<()> + Send + Sync + 'static) -> Result<()> {
    if !is_open() {
        return work();
    }
    let work = Arc::new(work);
    let saved = work.clone();
    step(backend, &*work, || move || saved())
}

/// Keeps `buffer` for as long as this thread's recording lives, if there is one.
#[inline]
pub(crate) fn keep(buffer: &Arc<Buffer>) {
    if is_open() {
        keep_in_open(buffer);
    }
}

fn keep_in_open(buffer: &Arc<Buffer>) {
    buffer.usage().known_range.expose();
    OPEN.with_borrow_mut(|open| match open {
        Some(open) if buffer.is_from(&open.arena) => {
            open.born.entry(Arc::as_ptr(buffer).addr()).or_insert_with(|| Arc::downgrade(buffer));
        }
        Some(open) => _ = open.kept.entry(Arc::as_ptr(buffer).addr()).or_insert_with(|| buffer.clone()),
        None => {}
    });
}

/// Where this thread's new buffers on `backend` belong.
#[inline]
pub(super) fn arena(backend: &Backend) -> Weak<Arena> {
    if !is_open() {
        return Weak::new();
    }
    OPEN.with_borrow(|open| match open {
        Some(open) if std::ptr::eq(open.arena.backend, backend) => Arc::downgrade(&open.arena),
        _ => Weak::new(),
    })
}
