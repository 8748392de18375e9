//! The true positions of the mask that this thread has indexed with last.
//!
//! `z[mask] = z[mask] + c[mask]` uses one mask three times, and each count of it is a wait for the device.

use std::cell::RefCell;
use std::sync::{Arc, Weak};

use crate::backend::{Buffer, Version, recording};
use crate::plan::layout::View;
use crate::{Result, Tensor, deferral};

/// The positions of a longer mask are too large to keep. They take up to 8 bytes an element.
const MAX_LEN: usize = 1 << 22;

struct LastMask {
    storage: Weak<Buffer>,
    view: View,
    version: Version,
    positions: Tensor,
}

thread_local!(static LAST: RefCell<Option<LastMask>> = const { RefCell::new(None) });

pub(crate) fn forget_last_mask() {
    LAST.take();
}

impl Tensor {
    /// What [`Self::flat_nonzero`] gives, for a caller who only reads it.
    pub(super) fn true_positions(&self) -> Result<Self> {
        self.compute_if_pending()?;
        // With deferral off, each operation does all of its own work.
        let may_keep = self.len() <= MAX_LEN && deferral::is_on() && !recording::is_open();
        let Some(version) = self.version().filter(|_| may_keep) else {
            return self.flat_nonzero();
        };
        let is_this = |last: &LastMask| {
            last.storage.as_ptr() == Arc::as_ptr(&self.storage) && last.view == self.view && last.version == version
        };
        let positions = match LAST.take().filter(is_this) {
            Some(last) => last.positions,
            None => self.flat_nonzero()?,
        };
        let storage = Arc::downgrade(&self.storage);
        LAST.set(Some(LastMask { storage, view: self.view.clone(), version, positions: positions.clone() }));
        Ok(positions)
    }
}
