//! Slices with an element for each block, or for each warp.

use core::marker::PhantomData;
use core::ptr::NonNull;

use super::{Output, thread, used_as_output};

/// A block or a warp, among all of a launch.
struct Group {
    index: usize,
    count: usize,
    /// Whether the running thread is its first.
    leads: bool,
}

impl Group {
    #[inline(always)]
    fn block() -> Self {
        let [x, y, z] = thread::block_idx().to_array().map(|index| index as usize);
        let [width, height, depth] = thread::grid_dim().to_array().map(|count| count as usize);
        Self {
            index: (z * height + y) * width + x,
            count: width * height * depth,
            leads: thread::index_in_block() == 0,
        }
    }

    #[inline(always)]
    fn warp() -> Self {
        let block = Self::block();
        let warps = thread::block_size().div_ceil(32);
        let own = thread::index_in_block();
        Self { index: block.index * warps + own / 32, count: block.count * warps, leads: own.is_multiple_of(32) }
    }
}

macro_rules! group_outputs {
    ($($(#[$doc:meta])* $Name:ident for $group:ident;)*) => {$(
        $(#[$doc])*
        #[repr(transparent)]
        pub struct $Name<'a, T>(Output<'a, T>);

        impl<T> $Name<'_, T> {
            #[doc = concat!("The number of elements, of all ", stringify!($group), "s.")]
            #[inline(always)]
            pub fn len(&self) -> usize {
                self.0.len()
            }

            /// Whether there are none.
            #[inline(always)]
            pub fn is_empty(&self) -> bool {
                self.0.is_empty()
            }

            #[doc = concat!("Stores the first thread's `value` at this ", stringify!($group), "'s index, if there is such an element.")]
            #[inline(always)]
            #[track_caller]
            pub fn set(&mut self, value: T) {
                if let Some((_, element)) = $Name(self.0.reborrow()).into_iter().next() {
                    element.set(value);
                }
            }
        }

        impl<'a, T> IntoIterator for $Name<'a, T> {
            type Item = (usize, GroupElement<'a, T>);
            type IntoIter = OwnedByGroup<'a, T>;

            #[inline(always)]
            fn into_iter(self) -> OwnedByGroup<'a, T> {
                OwnedByGroup { output: self.0, group: Group::$group() }
            }
        }
    )*};
}

group_outputs! {
    /// A kernel's parameter for a slice of results, such as totals, that a whole block computes.
    ///
    /// Of `n` blocks, counted along x first, block `i` owns the elements `i`, `i + n`… All its threads visit those in a loop,
    /// which may therefore have barriers. Only the block's first thread writes.
    ///
    /// ```
    /// # use ironwarp_gpu::prelude::*;
    /// #[kernel]
    /// pub fn row_sums(sums: BlockOutput<f32>, x: View<f32, 2>) {
    ///     for (row, sum) in sums {
    ///         let columns = (thread::index_in_block()..x.shape()[1]).step_by(thread::block_size());
    ///         sum.set(block::sum(columns.map(|column| x[[row, column]]).sum()));
    ///     }
    /// }
    /// ```
    BlockOutput for block;
    /// As a [`BlockOutput`], for results that a warp computes. Warps are counted block by block, and lane 0 writes.
    WarpOutput for warp;
}

/// A block's or a warp's elements of an output, with their indices.
pub struct OwnedByGroup<'a, T> {
    output: Output<'a, T>,
    /// Its index is that of the next element.
    group: Group,
}

impl<'a, T> Iterator for OwnedByGroup<'a, T> {
    type Item = (usize, GroupElement<'a, T>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let index = self.group.index;
        let place = self.output.address_of(index)?;
        self.group.index += self.group.count;
        Some((index, GroupElement { place, leads: self.group.leads, borrowed: PhantomData }))
    }
}

/// An element of a block or a warp. Its methods do nothing in any thread but the group's first.
pub struct GroupElement<'a, T> {
    place: NonNull<T>,
    leads: bool,
    borrowed: PhantomData<&'a mut T>,
}

impl<T> GroupElement<'_, T> {
    /// Stores the first thread's `value`.
    #[inline(always)]
    #[track_caller]
    pub fn set(self, value: T) {
        self.update(|element| *element = value);
    }

    /// Has the first thread change the element. No other calls `change`, so it must have no barrier.
    #[inline(always)]
    #[track_caller]
    pub fn update(self, change: impl FnOnce(&mut T)) {
        if self.leads {
            // SAFETY: the element is in bounds, no other group has it, and only this thread of the group uses it.
            change(unsafe { used_as_output(self.place.as_ptr()) });
        }
    }
}
