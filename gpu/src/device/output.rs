//! A slice that all threads write to, each to elements of its own.

use core::marker::PhantomData;
use core::ptr::NonNull;

use super::{checked, thread, used_as_output, vouched};

/// A kernel's parameter for a slice that it writes. No two threads own the same element, so this needs no `unsafe`.
///
/// Of `n` threads, the one with [index](thread::index) `i` owns the elements `i`, `i + n`, `i + 2n`… A loop over an
/// `Output` visits those, so the kernel is right for any grid:
///
/// ```
/// # use ironwarp_gpu::prelude::*;
/// #[kernel]
/// pub fn multiply_them(dest: Output<f32>, a: &[f32], b: &[f32]) {
///     for (i, product) in dest {
///         *product = a[i] * b[i];
///     }
/// }
/// ```
#[repr(C)]
pub struct Output<'a, T> {
    start: NonNull<T>,
    len: usize,
    borrowed: PhantomData<&'a mut [T]>,
}

impl<T> Output<'_, T> {
    /// The number of elements, of all threads.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The element at this thread's index, if there is one.
    ///
    /// In thread 0 of each block this is not the block's element. For that, take a [`BlockOutput`](super::BlockOutput).
    #[inline(always)]
    #[track_caller]
    pub fn own(&mut self) -> Option<&mut T> {
        self.iter_mut().next().map(|(_, element)| element)
    }

    /// This thread's elements, with their indices.
    #[inline(always)]
    pub fn iter_mut(&mut self) -> Owned<'_, T> {
        self.reborrow().into_iter()
    }

    #[inline(always)]
    pub(super) fn reborrow(&mut self) -> Output<'_, T> {
        Output { start: self.start, len: self.len, borrowed: PhantomData }
    }

    /// Where an element is, if there is one at `index`.
    #[inline(always)]
    pub(super) fn address_of(&self, index: usize) -> Option<NonNull<T>> {
        // SAFETY: the index is in bounds.
        (index < self.len).then(|| unsafe { self.start.add(index) })
    }

    /// Any element. It panics if `index` is out of bounds.
    ///
    /// # Safety
    /// No other thread may use that element in this launch, unless a barrier lies between the two.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn get_mut(&mut self, index: usize) -> &mut T {
        used_as_output(self.start.add(checked(index, self.len)).as_ptr())
    }

    /// As [`Self::get_mut`], but only the emulator checks the index.
    ///
    /// # Safety
    /// As for [`Self::get_mut`], and `index` must be in bounds.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn get_unchecked_mut(&mut self, index: usize) -> &mut T {
        used_as_output(self.start.add(vouched(index, self.len)).as_ptr())
    }
}

/// A thread's elements of an [`Output`], with their indices.
pub struct Owned<'a, T> {
    output: Output<'a, T>,
    next: usize,
    step: usize,
}

impl<'a, T> IntoIterator for Output<'a, T> {
    type Item = (usize, &'a mut T);
    type IntoIter = Owned<'a, T>;

    #[inline(always)]
    fn into_iter(self) -> Owned<'a, T> {
        Owned { output: self, next: thread::index(), step: thread::count() }
    }
}

impl<'a, T> Iterator for Owned<'a, T> {
    type Item = (usize, &'a mut T);

    #[inline(always)]
    #[track_caller]
    fn next(&mut self) -> Option<Self::Item> {
        let index = self.next;
        if index >= self.output.len {
            return None;
        }
        // A launch has fewer than 2⁶³ threads, so this does not wrap.
        self.next += self.step;
        // SAFETY: the index is in bounds, no other thread has it, and this one has it once.
        Some((index, unsafe { used_as_output(self.output.start.add(index).as_ptr()) }))
    }
}
