//! Tensors as a kernel sees them: with a shape, and any strides.

#![expect(clippy::needless_range_loop, reason = "a range is sure to be unrolled")]

use core::array::from_fn;
use core::marker::PhantomData;
use core::ops::Index;

use super::{checked, thread, used_as_output, vouched};

/// The host writes these words, in this order.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Layout<const N: usize> {
    start: *mut u8,
    pub shape: [usize; N],
    /// In elements.
    strides: [isize; N],
}

#[inline(always)]
fn is_inside<const N: usize>(index: [usize; N], shape: [usize; N]) -> bool {
    (0..N).fold(true, |inside, axis| inside & (index[axis] < shape[axis]))
}

impl<const N: usize> Layout<N> {
    #[inline(always)]
    pub fn holds(&self, index: [usize; N]) -> bool {
        is_inside(index, self.shape)
    }

    /// # Safety
    /// `index` must be in bounds.
    #[inline(always)]
    pub unsafe fn locate<T>(&self, index: [usize; N]) -> *mut T {
        super::assume_global(self.start);
        let element = self.start.cast::<T>().offset((0..N).map(|axis| index[axis] as isize * self.strides[axis]).sum());
        core::hint::assert_unchecked(!element.is_null());
        element
    }

    #[inline(always)]
    #[track_caller]
    fn locate_checked<T>(&self, index: [usize; N]) -> *mut T {
        for axis in 0..N {
            checked(index[axis], self.shape[axis]);
        }
        // SAFETY: each axis is checked.
        unsafe { self.locate(index) }
    }
}

/// A kernel's parameter for a tensor of `N` axes that it reads: `matrix[[row, column]]`. The tensor may be transposed,
/// sliced or broadcast.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct View<'a, T, const N: usize>(Layout<N>, PhantomData<&'a [T]>);

impl<'a, T, const N: usize> View<'a, T, N> {
    /// The length of each axis.
    #[inline(always)]
    pub fn shape(&self) -> [usize; N] {
        self.0.shape
    }

    /// An element, if `index` is in bounds.
    #[inline(always)]
    pub fn get(&self, index: [usize; N]) -> Option<&'a T> {
        // SAFETY: the index is checked, and no thread writes to a view.
        self.0.holds(index).then(|| unsafe { &*self.0.locate(index) })
    }

    /// An element. Only the emulator checks the index.
    ///
    /// # Safety
    /// `index` must be in bounds.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn get_unchecked(&self, index: [usize; N]) -> &'a T {
        for axis in 0..N {
            vouched(index[axis], self.0.shape[axis]);
        }
        &*self.0.locate(index)
    }
}

impl<T, const N: usize> Index<[usize; N]> for View<'_, T, N> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: [usize; N]) -> &T {
        // SAFETY: the index is checked, and no thread writes to a view.
        unsafe { &*self.0.locate_checked(index) }
    }
}

/// A kernel's parameter for a tensor of `N` axes that it writes. As with an [`Output`](super::Output), each thread owns
/// some elements, and a loop visits those with their indices.
///
/// The grid is laid over the last three axes, x along the last, and repeated until it covers them. So the thread at
/// [position](thread::position) x, y owns `[y, x]` of a matrix.
#[repr(transparent)]
pub struct OutputView<'a, T, const N: usize>(Layout<N>, PhantomData<&'a mut [T]>);

impl<T, const N: usize> OutputView<'_, T, N> {
    /// The length of each axis.
    #[inline(always)]
    pub fn shape(&self) -> [usize; N] {
        self.0.shape
    }

    /// The element at this thread's position, if there is one.
    #[inline(always)]
    #[track_caller]
    pub fn own(&mut self) -> Option<&mut T> {
        self.iter_mut().next().map(|(_, element)| element)
    }

    /// This thread's elements, with their indices.
    #[inline(always)]
    pub fn iter_mut(&mut self) -> OwnedInView<'_, T, N> {
        OutputView(self.0, PhantomData).into_iter()
    }

    /// Any element. It panics if `index` is out of bounds.
    ///
    /// # Safety
    /// No other thread may use that element in this launch, unless a barrier lies between the two.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn get_mut(&mut self, index: [usize; N]) -> &mut T {
        used_as_output(self.0.locate_checked(index))
    }
}

/// A thread's elements of an [`OutputView`], with their indices.
pub struct OwnedInView<'a, T, const N: usize> {
    view: OutputView<'a, T, N>,
    walk: Walk<N>,
}

impl<'a, T, const N: usize> IntoIterator for OutputView<'a, T, N> {
    type Item = ([usize; N], &'a mut T);
    type IntoIter = OwnedInView<'a, T, N>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        OwnedInView { walk: Walk::over(self.0.shape), view: self }
    }
}

impl<'a, T, const N: usize> Iterator for OwnedInView<'a, T, N> {
    type Item = ([usize; N], &'a mut T);

    #[inline(always)]
    #[track_caller]
    fn next(&mut self) -> Option<Self::Item> {
        let index = self.walk.next()?;
        // SAFETY: the index is in bounds, no other thread has it, and this one has it once.
        Some((index, unsafe { used_as_output(self.view.0.locate(index)) }))
    }
}

/// The indices that the running thread covers when the grid is repeated over a shape.
pub(super) struct Walk<const N: usize> {
    shape: [usize; N],
    first: [usize; N],
    steps: [usize; N],
    next: Option<[usize; N]>,
}

impl<const N: usize> Walk<N> {
    #[inline(always)]
    pub fn over(shape: [usize; N]) -> Self {
        let position = thread::position();
        let by_axis = |xyz: [usize; 3], other| from_fn(|axis| xyz.get(N - 1 - axis).copied().unwrap_or(other));
        let first = by_axis(position, 0);
        let steps = by_axis(thread::extent(), 1);
        let inside = is_inside(first, shape) && position.iter().skip(N).all(|&beyond| beyond == 0);
        Self { shape, first, steps, next: inside.then_some(first) }
    }
}

impl<const N: usize> Iterator for Walk<N> {
    type Item = [usize; N];

    #[inline(always)]
    fn next(&mut self) -> Option<[usize; N]> {
        let index = self.next?;
        let mut next = index;
        let mut carry = true;
        for axis in (0..N).rev() {
            if carry {
                next[axis] += self.steps[axis];
                carry = next[axis] >= self.shape[axis];
                next[axis] = if carry { self.first[axis] } else { next[axis] };
            }
        }
        self.next = (!carry).then_some(next);
        Some(index)
    }
}
