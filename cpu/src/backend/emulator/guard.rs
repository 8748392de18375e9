//! Margins around a buffer, which show a write that strayed through a plain pointer.

/// The emulator's buffers have this many spare bytes at each end.
pub(crate) const MARGIN: usize = 1024;

pub(super) struct Guard {
    start: *mut [u8; MARGIN],
    pattern: [u8; MARGIN],
    /// What a write to it means.
    problem: String,
}

impl Guard {
    /// Fills a margin with NaNs that no other `number` gives, so that a stray read shows too, and a stray copy.
    ///
    /// # Safety
    /// The margin must last as long as the guard, and no other thread may use it.
    pub unsafe fn new(start: u64, number: usize, problem: String) -> Self {
        let word = (0xfff9_a500 + number as u32).to_ne_bytes();
        let guard = Self { start: start as *mut _, pattern: std::array::from_fn(|i| word[i % 4]), problem };
        // SAFETY: the caller vouches for it.
        unsafe { guard.start.write(guard.pattern) };
        guard
    }

    pub fn breach(&self) -> Option<String> {
        // SAFETY: `new`'s caller has vouched for it.
        (unsafe { *self.start != self.pattern }).then(|| self.problem.clone())
    }
}
