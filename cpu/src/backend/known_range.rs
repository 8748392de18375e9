//! What the host knows of the integers in a buffer.
//!
//! To report an index that is out of range, the host must wait for the device. Programs use one array of indices many times, and
//! the library makes many of them itself. So a buffer remembers the range that its integers lie in until it is written to, and
//! indexing within that range waits for nothing. It also remembers whether they repeat, which saves a scatter its first launch.

use std::ops::{Range, RangeInclusive};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use ironwarp_gpu::math::DType;
use parking_lot::Mutex;

use super::fork::HeldOff;
use crate::plan::layout::View;

/// A buffer's contents between two writes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Version(u64);

impl Version {
    /// The one that the next write gives.
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// Whether some indices pick one element twice.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Repeats {
    Unknown,
    Some,
    /// None do along an axis of this length. Along another, a negative index might meet a positive one.
    NoneAlong(usize),
    None,
}

struct Fact {
    version: Version,
    /// It holds for every element of this dtype between these addresses.
    dtype: DType,
    span: Range<u64>,
    values: RangeInclusive<i128>,
    repeats: Repeats,
}

#[derive(Default)]
pub(crate) struct KnownRange {
    writes: AtomicU64,
    /// Whether the memory can change without a claim: through another library, the host's own pointer, or a graph's replay.
    is_exposed: AtomicBool,
    fact: Mutex<Option<Box<Fact>>>,
}

impl KnownRange {
    pub fn version(&self) -> Version {
        Version(self.writes.load(Relaxed))
    }

    /// The present version, unless the memory can change without ending it.
    pub fn trusted_version(&self) -> Option<Version> {
        (!self.is_exposed()).then(|| self.version())
    }

    /// Ends the present version. No other thread may be writing to the buffer.
    #[inline]
    pub(super) fn note_write(&self) {
        self.writes.store(self.writes.load(Relaxed) + 1, Relaxed);
    }

    fn is_exposed(&self) -> bool {
        self.is_exposed.load(Relaxed)
    }

    /// From now on, nothing is known.
    pub fn expose(&self) {
        self.is_exposed.store(true, Relaxed);
    }

    /// Whether a fact about `view` would be kept. A view with gaps says nothing of what lies in them.
    pub fn can_learn_of(&self, view: &View) -> bool {
        !self.is_exposed() && view.is_dense_in(view.memory_order().into_iter())
    }

    /// Notes that the elements of `view` had these `values` in `version`.
    pub fn learn(&self, version: Version, view: &View, values: RangeInclusive<i128>, repeats: Repeats) {
        if self.can_learn_of(view) {
            let _held_off = HeldOff::new();
            *self.fact.lock() = Some(Box::new(Fact { version, dtype: view.dtype, span: view.span(), values, repeats }));
        }
    }

    /// If the elements of `view` are known to be within `allowed`, what is known of their repeats.
    pub fn repeats_if_within(&self, view: &View, allowed: Range<i128>) -> Option<Repeats> {
        if self.is_exposed() {
            return None;
        }
        let _held_off = HeldOff::new();
        let fact = self.fact.lock();
        let fact = fact.as_ref().filter(|fact| fact.version == self.version())?;
        let span = view.span();
        let covers_view = fact.dtype == view.dtype && fact.span.start <= span.start && span.end <= fact.span.end;
        let is_allowed = allowed.contains(fact.values.start()) && allowed.contains(fact.values.end());
        (covers_view && is_allowed).then(|| if view.repeats() { Repeats::Some } else { fact.repeats })
    }
}
