//! `cuda_std`'s atomics, which take an ordering and often a plain pointer. [`Atomic`] is ironwarp's own, and is safe.
//!
//! Those for a block are the same as those for the device. An ordering other than `Relaxed` adds fences.

use core::sync::atomic::Ordering;

use ironwarp_macros::join_names;

use crate::{Atomic, thread};

/// Comes before an operation with this ordering.
#[inline(always)]
fn release(ordering: Ordering) {
    if !matches!(ordering, Ordering::Relaxed | Ordering::Acquire) {
        thread::device_fence();
    }
}

/// Comes after an operation with this ordering, and passes its result on.
#[inline(always)]
fn acquire<T>(ordering: Ordering, result: T) -> T {
    if !matches!(ordering, Ordering::Relaxed | Ordering::Release) {
        thread::device_fence();
    }
    result
}

macro_rules! floats {
    ($($Name:ident: $T:ident),*) => {$(
        #[doc = concat!("An [`Atomic<", stringify!($T), ">`] whose methods take an ordering. A kernel may take a slice of them.")]
        #[repr(transparent)]
        pub struct $Name(Atomic<$T>);

        // SAFETY: it is transparent.
        #[cfg(not(target_arch = "nvptx64"))]
        unsafe impl crate::launch::SliceElement for $Name {
            type Value = $T;
            const ATOMIC: bool = true;
        }

        impl $Name {
            inlined! {
                /// Adds `value`, and returns what was there.
                #[track_caller]
                pub fn fetch_add(&self, value: $T, ordering: Ordering) -> $T {
                    release(ordering);
                    acquire(ordering, self.0.fetch_add(value))
                }

                /// Subtracts `value`, and returns what was there.
                #[track_caller]
                pub fn fetch_sub(&self, value: $T, ordering: Ordering) -> $T {
                    self.fetch_add(-value, ordering)
                }

                /// Reads the value.
                #[track_caller]
                pub fn load(&self, ordering: Ordering) -> $T {
                    release(ordering);
                    acquire(ordering, self.0.load())
                }

                /// Writes the value.
                #[track_caller]
                pub fn store(&self, value: $T, ordering: Ordering) {
                    release(ordering);
                    acquire(ordering, self.0.store(value));
                }
            }
        }
    )*};
}

floats!(AtomicF32: f32, AtomicF64: f64);

/// Calls `$define!(operation, method, type, scope)` for each operation that takes one value.
macro_rules! for_each_update {
    ($define:ident) => {
        for_each_update!($define: add fetch_add [u32 i32 u64 i64 f32 f64]);
        for_each_update!($define: exch swap [u32 i32 u64 i64 f32 f64]);
        for_each_update!($define: sub fetch_sub [u32 i32 u64 i64]);
        for_each_update!($define: min fetch_min [u32 i32 u64 i64]);
        for_each_update!($define: max fetch_max [u32 i32 u64 i64]);
        for_each_update!($define: and fetch_and [u32 i32 u64 i64]);
        for_each_update!($define: or fetch_or [u32 i32 u64 i64]);
        for_each_update!($define: xor fetch_xor [u32 i32 u64 i64]);
    };
    ($define:ident: $operation:ident $method:ident [$($T:ident)*]) => {$(
        $define!($operation, $method, $T, device);
        $define!($operation, $method, $T, block);
    )*};
}

/// Defines a function that takes a plain pointer, and does what a method of [`Atomic`] does.
macro_rules! on_pointer {
    ($method:ident: $($function:tt)*) => {
        join_names! {
            #[doc = concat!("`Atomic::", stringify!($method), "` through a plain pointer.")]
            ///
            /// # Safety
            /// It must point to an aligned value, which other threads meanwhile use only atomically.
            #[inline(always)]
            #[track_caller]
            pub unsafe $($function)*
        }
    };
}

/// Operations on a plain pointer, with an ordering.
pub mod mid {
    use super::*;

    macro_rules! update {
        ($operation:ident, $method:ident, $T:ident, $scope:ident) => {
            on_pointer! { $method:
                fn [<atomic_fetch_ $operation _ $T _ $scope>](pointer: *mut $T, ordering: Ordering, value: $T) -> $T {
                    release(ordering);
                    acquire(ordering, (*pointer.cast::<Atomic<$T>>()).$method(value))
                }
            }
        };
    }

    macro_rules! others {
        ($scope:ident: $($T:ident)*, $($Bits:ident $width:literal)*) => {
            $(on_pointer! { compare_exchange:
                fn [<atomic_compare_and_swap_ $T _ $scope>](pointer: *mut $T, current: $T, new: $T, ordering: Ordering) -> $T {
                    release(ordering);
                    let (Ok(old) | Err(old)) = (*pointer.cast::<Atomic<$T>>()).compare_exchange(current, new);
                    acquire(ordering, old)
                }
            })*
            $(on_pointer! { load:
                fn [<atomic_load_ $width _ $scope>](pointer: *mut $Bits, ordering: Ordering) -> $Bits {
                    release(ordering);
                    acquire(ordering, (*pointer.cast::<Atomic<$Bits>>()).load())
                }
            }
            on_pointer! { store:
                fn [<atomic_store_ $width _ $scope>](pointer: *mut $Bits, ordering: Ordering, value: $Bits) {
                    release(ordering);
                    acquire(ordering, (*pointer.cast::<Atomic<$Bits>>()).store(value));
                }
            })*
        };
    }

    for_each_update!(update);
    others!(device: u32 i32 u64 i64 f32 f64, u32 32 u64 64);
    others!(block: u32 i32 u64 i64 f32 f64, u32 32 u64 64);
}

/// Relaxed operations on a plain pointer.
pub mod intrinsics {
    use super::*;

    macro_rules! update {
        ($operation:ident, $method:ident, $T:ident, $scope:ident) => {
            on_pointer! { $method:
                fn [<atomic_fetch_ $operation _relaxed_ $T _ $scope>](pointer: *mut $T, value: $T) -> $T {
                    (*pointer.cast::<Atomic<$T>>()).$method(value)
                }
            }
        };
    }

    for_each_update!(update);
}
