//! The values that rules need. A write to one first has it copied.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::notes::{add_note, with_notes};
use super::{is_running, no_rule};
use crate::backend::Buffer;
use crate::backend::recording::{self, Recording};
use crate::plan::layout::spans_overlap;
use crate::{Expr, Result, Tensor};

/// A write looks through a buffer's saved views. Past so many it copies them all, so that a long loop takes linear time.
const MAX_SEARCHED: usize = 64;

/// The slots that exist. While there are none, a graph's replay has nothing to look for.
static SLOTS: AtomicUsize = AtomicUsize::new(0);

struct Slot {
    tensor: Mutex<Tensor>,
    /// Whether a graph was being recorded. Each replay then saves it anew, so a write between two replays leaves it alone.
    is_in_graph: bool,
}

impl Drop for Slot {
    fn drop(&mut self) {
        SLOTS.fetch_sub(1, Relaxed);
    }
}

/// A buffer's note of a view that is saved.
pub(super) struct Entry {
    span: Range<u64>,
    slot: Weak<Slot>,
}

/// A tensor's values as they are now.
#[derive(Clone)]
pub(crate) struct Saved(Arc<Slot>);

impl Saved {
    pub fn new(tensor: &Tensor) -> Result<Self> {
        // Nobody tells of another library's writes.
        let tensor = if tensor.storage.deferral().is_shared() { compact_copy(tensor)? } else { tensor.clone() };
        SLOTS.fetch_add(1, Relaxed);
        let saved = Self(Arc::new(Slot { tensor: Mutex::new(tensor.clone()), is_in_graph: recording::is_open() }));
        saved.note_on(&tensor);
        Ok(saved)
    }

    pub fn all<const N: usize>(tensors: [&Tensor; N]) -> Result<[Self; N]> {
        let saved = tensors.into_iter().map(Self::new).collect::<Result<Vec<_>>>()?;
        Ok(std::array::from_fn(|index| saved[index].clone()))
    }

    pub fn get(&self) -> Tensor {
        self.0.tensor.lock().clone()
    }

    fn note_on(&self, tensor: &Tensor) {
        add_note(&tensor.storage, |notes| {
            if notes.saved.len() == notes.saved.capacity() {
                notes.saved.retain(|entry| entry.slot.strong_count() > 0);
                notes.saved.reserve(notes.saved.len());
            }
            notes.saved.push(Entry { span: tensor.span(), slot: Arc::downgrade(&self.0) });
        });
    }
}

/// A copy in the same order, in which what is broadcast stays so.
fn compact_copy(tensor: &Tensor) -> Result<Tensor> {
    let distinct = tensor.viewed(|view| *view = view.without_broadcasts());
    Expr::from(distinct).eval()?.broadcast_to(tensor.shape())
}

/// Copies the saved views of a buffer that a write to `written` would change, or all of them.
#[cold]
fn preserve(buffer: &Buffer, written: Option<&Tensor>) -> Result<()> {
    let mut copies_all = written.is_none();
    let span = written.map_or(0..0, Tensor::span);
    let mut take_entries = |saved: &mut Vec<Entry>| {
        saved.retain(|entry| entry.slot.strong_count() > 0);
        copies_all |= saved.len() > MAX_SEARCHED;
        saved.extract_if(.., |entry| copies_all || spans_overlap(&entry.span, &span)).collect::<Vec<_>>()
    };
    let entries = with_notes(buffer, |notes| take_entries(&mut notes.saved)).unwrap_or_default();

    let mut outcome = Ok(());
    let mut last_copy = None::<(Tensor, Tensor)>;
    for saved in entries.iter().filter_map(|entry| entry.slot.upgrade().map(Saved)) {
        let mut tensor = saved.get();
        let may_change = copies_all || written.is_some_and(|written| written.view.meets(&tensor.view));
        if may_change && outcome.is_ok() && (recording::is_open() || !saved.0.is_in_graph) {
            let copy = match &last_copy {
                Some((source, copy)) if source.is_same_as(&tensor) => Ok(copy.clone()),
                _ if saved.0.is_in_graph => compact_copy(&tensor),
                _ => recording::paused(|| compact_copy(&tensor)),
            };
            outcome = copy.map(|copy| {
                *saved.0.tensor.lock() = copy.clone();
                last_copy = Some((std::mem::replace(&mut tensor, copy.clone()), copy));
            });
        }
        saved.note_on(&tensor);
    }
    outcome
}

/// A graph does not say which of its buffers it writes.
pub(crate) fn before_replay(graph: &Recording) -> Result<()> {
    if !is_running() && SLOTS.load(Relaxed) == 0 {
        return Ok(());
    }
    for buffer in graph.buffers().iter().filter(|buffer| buffer.tape_notes.get().is_some()) {
        if is_running() && with_notes(buffer, |notes| notes.has_links()) == Some(true) {
            return Err(no_rule("a graph's replay"));
        }
        preserve(buffer, None)?;
    }
    Ok(())
}

impl Tensor {
    /// Comes before a write to it.
    #[inline]
    pub(crate) fn preserve_saved(&self) -> Result<()> {
        if self.storage.tape_notes.get().is_some() { preserve(&self.storage, Some(self)) } else { Ok(()) }
    }

    /// Whether the two are the same elements, with the same gradient.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage) && self.alias == other.alias && self.view == other.view
    }
}
