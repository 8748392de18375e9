//! What a buffer knows of tapes: the variables that it is, and the views of it that rules have saved.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::saved::Entry;
use super::{Place, Records, Tape, is_running};
use crate::backend::Buffer;
use crate::error::invalid;
use crate::plan::layout::spans_overlap;
use crate::{Error, Result, Tensor};

/// Tells apart tensors of one buffer that have different gradients, as `x` and `stop_gradient(x)` do. A view has its tensor's.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Alias(u64);

impl Alias {
    /// The bit of one that no open tape follows.
    const STOPPED: u64 = 1;

    pub(super) fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(2);
        Self(NEXT.fetch_add(2, Relaxed))
    }

    fn is_stopped(self) -> bool {
        self.0 & Self::STOPPED != 0
    }

    /// All that are older than a tape are the same to it.
    fn seen_by(self, tape: &Tape) -> Self {
        if self.0 < tape.birth.0 { Self::default() } else { self }
    }
}

/// The variable that an alias of the buffer is on one tape.
#[derive(Clone)]
struct Link {
    tape: Arc<Tape>,
    alias: Alias,
    variable: usize,
    /// Whether a step has written through this alias. The buffer's others then have values that the tape cannot explain.
    is_written: bool,
}

impl Link {
    fn is_of(&self, tensor: &Tensor) -> bool {
        self.alias == tensor.alias.seen_by(&self.tape)
    }

    /// Whether the tape must know of a step that reads `tensor`.
    fn concerns(&self, tensor: &Tensor) -> bool {
        self.is_of(tensor) || self.is_written && !tensor.alias.seen_by(&self.tape).is_stopped()
    }
}

#[derive(Default)]
pub(super) struct Notes {
    links: Vec<Link>,
    pub saved: Vec<Entry>,
}

impl Notes {
    fn links_on<'a>(&'a mut self, tape: &'a Arc<Tape>) -> impl Iterator<Item = &'a mut Link> {
        self.links.iter_mut().filter(|link| Arc::ptr_eq(&link.tape, tape))
    }

    pub fn has_links(&self) -> bool {
        !self.links.is_empty()
    }
}

/// Lends a buffer's notes, if it has ever had any. `look` must not run an operation, nor drop a tensor.
#[inline]
pub(super) fn with_notes<T>(buffer: &Buffer, look: impl FnOnce(&mut Notes) -> T) -> Option<T> {
    let notes: &Mutex<Notes> = buffer.tape_notes.get()?.downcast_ref()?;
    Some(look(&mut notes.lock()))
}

pub(super) fn add_note(buffer: &Buffer, add: impl FnOnce(&mut Notes)) {
    buffer.tape_notes.get_or_init(|| Box::new(Mutex::<Notes>::default()));
    with_notes(buffer, add);
}

pub(super) fn unlink(buffer: &Buffer, tape: &Arc<Tape>) {
    with_notes(buffer, |notes| notes.links.retain(|link| !Arc::ptr_eq(&link.tape, tape)));
}

fn two_names() -> Error {
    invalid!(
        "the gradient cannot follow a write to memory that the function reaches in two ways, such as by its argument and by a \
         captured array, or through `stop_gradient`; write to a `copy`"
    )
}

impl Tensor {
    /// Whether what reads it must be recorded.
    #[inline]
    pub(crate) fn is_followed(&self) -> bool {
        is_running() && self.has_link(|link| link.concerns(self))
    }

    /// Whether what writes to it must be recorded.
    #[inline]
    pub(crate) fn is_on_a_tape(&self) -> bool {
        is_running() && self.has_link(|_| true)
    }

    fn has_link(&self, test: impl Fn(&Link) -> bool) -> bool {
        with_notes(&self.storage, |notes| notes.links.iter().any(test)) == Some(true) && !self.is_empty()
    }

    /// An alias that no open tape follows.
    pub(crate) fn stopped(&self) -> Self {
        Self { alias: Alias(Alias::new().0 | Alias::STOPPED), ..self.clone() }
    }

    /// An alias that no tape follows yet, and that a step may write.
    pub(crate) fn unlinked(&self) -> Self {
        Self { alias: Alias::new(), ..self.clone() }
    }

    /// An alias that the open tapes take for this tensor.
    pub(super) fn renamed(&self) -> Self {
        let alias = Alias::new();
        with_notes(&self.storage, |notes| {
            let own = notes.links.iter().filter(|link| link.is_of(self));
            let copies: Vec<_> = own.map(|link| Link { alias, ..link.clone() }).collect();
            notes.links.extend(copies);
        });
        Self { alias, ..self.clone() }
    }

    pub(super) fn link(&self, tape: &Arc<Tape>, records: &mut Records, variable: usize) {
        let link = Link { tape: tape.clone(), alias: self.alias.seen_by(tape), variable, is_written: false };
        add_note(&self.storage, |notes| notes.links.push(link));
        records.buffers.push(Arc::downgrade(&self.storage));
    }

    pub(super) fn add_tapes_that_read(&self, tapes: &mut Vec<Arc<Tape>>) {
        self.add_tapes(tapes, |link| link.concerns(self));
    }

    pub(super) fn add_all_tapes(&self, tapes: &mut Vec<Arc<Tape>>) {
        self.add_tapes(tapes, |_| true);
    }

    fn add_tapes(&self, tapes: &mut Vec<Arc<Tape>>, test: impl Fn(&Link) -> bool) {
        with_notes(&self.storage, |notes| {
            for link in notes.links.iter().filter(|link| test(link)) {
                if !tapes.iter().any(|tape| Arc::ptr_eq(tape, &link.tape)) {
                    tapes.push(link.tape.clone());
                }
            }
        });
    }

    /// Its own variable on a tape, and whether another one that passes a `test` may have some of its elements.
    fn variables(&self, tape: &Arc<Tape>, records: &Records, test: impl Fn(&Link) -> bool) -> (Option<usize>, bool) {
        let look = |notes: &mut Notes| {
            let own = notes.links_on(tape).find(|link| link.is_of(self)).map(|link| link.variable);
            let overlaps = |link: &Link| spans_overlap(&records.variables[link.variable].span, &self.span());
            (own, notes.links_on(tape).any(|link| Some(link.variable) != own && test(link) && overlaps(link)))
        };
        with_notes(&self.storage, look).unwrap_or_default()
    }

    pub(super) fn place_to_read(&self, tape: &Arc<Tape>, records: &mut Records) -> Result<Option<Place>> {
        if self.is_empty() || self.alias.seen_by(tape).is_stopped() || !self.dtype().is_inexact() {
            return Ok(None);
        }
        match self.variables(tape, records, |link| link.is_written) {
            (Some(own), _) => records.place(own, self).map(Some),
            (None, true) => Err(two_names()),
            (None, false) => Ok(None),
        }
    }

    /// If the values have a gradient, the tape follows the buffer from here on.
    pub(super) fn place_to_write(
        &self,
        tape: &Arc<Tape>,
        records: &mut Records,
        has_gradient: bool,
    ) -> Result<Option<Place>> {
        let variable = match self.variables(tape, records, |_| false).0 {
            _ if self.is_empty() => return Ok(None),
            Some(own) => own,
            None if !has_gradient || !self.dtype().is_inexact() => return Ok(None),
            None if self.alias.seen_by(tape).is_stopped() => return Err(two_names()),
            None => {
                let variable = records.add_variable(self, Some(records.steps.len()));
                self.link(tape, records, variable);
                variable
            }
        };
        records.place(variable, self).map(Some)
    }

    /// Comes before a step that writes to a tensor which is not new.
    pub(crate) fn begin_taped_write(&self) -> Result<()> {
        let mut tapes = Vec::new();
        self.add_all_tapes(&mut tapes);
        if tapes.iter().any(|tape| self.variables(tape, &tape.records.lock(), |_| true).1) {
            return Err(two_names());
        }
        self.preserve_saved()
    }

    /// Comes after that step has been recorded.
    pub(crate) fn end_taped_write(&self) {
        with_notes(&self.storage, |notes| {
            notes.links.iter_mut().filter(|link| link.is_of(self)).for_each(|link| link.is_written = true);
        });
    }
}
