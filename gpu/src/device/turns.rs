//! The count of a `for` loop's turns, which lets LLVM unroll it. `#[kernel]` and `#[device]` add one to each loop.

/// No longer loop is unrolled.
const MOST: usize = 128;

/// If the iterator's length is no constant, the count never moves, and is optimised away.
pub struct Turns {
    left: usize,
    step: usize,
}

impl Turns {
    #[inline(always)]
    pub fn of(iterator: &impl Iterator) -> Self {
        let most = iterator.size_hint().1.unwrap_or(usize::MAX);
        let is_short = core::intrinsics::is_val_statically_known(most) && most <= MOST;
        if is_short { Self { left: most, step: 1 } } else { Self { left: 1, step: 0 } }
    }

    #[inline(always)]
    pub fn have_run_out(&self) -> bool {
        self.left == 0
    }

    #[inline(always)]
    pub fn take_one(&mut self) {
        self.left -= self.step;
    }

    /// Comes when they have run out.
    #[inline(always)]
    pub fn check_end(iterator: &mut impl Iterator) {
        assert!(iterator.next().is_none(), "an iterator is longer than its `size_hint` allows");
    }
}
