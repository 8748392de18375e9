//! Numbers that several threads use at once, with no barrier between them.

#[cfg(target_arch = "nvptx64")]
use core::arch::asm;
use core::cell::UnsafeCell;
#[cfg(not(target_arch = "nvptx64"))]
use core::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use bytemuck::Pod;

#[cfg(not(target_arch = "nvptx64"))]
use super::emulation::{self, Touch};

mod sealed {
    pub trait Sealed {}
}

/// A type that has atomic operations: `u32`, `i32`, `u64`, `i64`, `f32` or `f64`.
pub trait AtomicValue: Pod + sealed::Sealed {}

/// A number that any thread of the GPU may change at any time. A kernel takes `&[Atomic<T>]`, or gets one from
/// [`SharedArray::atomic`](super::shared::SharedArray::atomic).
///
/// Each operation returns the value from before it. All are relaxed: they order no other access, which takes a
/// [fence](super::thread::device_fence) or a barrier. Integers wrap. Floats are added in the order in which threads come,
/// so the last bits of a sum change from run to run, and a GPU's f32 `fetch_add` takes subnormals for zero.
#[repr(transparent)]
pub struct Atomic<T>(UnsafeCell<T>);

// SAFETY: every access is atomic.
unsafe impl<T: AtomicValue> Sync for Atomic<T> {}

/// An atomic instruction on `$atomic`, whose address is `{at}` in the text. If the compiler knows that it is in shared
/// memory, the instruction says so, and need not find that out as it runs.
#[cfg(target_arch = "nvptx64")]
macro_rules! atom {
    ($atomic:expr, $instruction:expr, $($operand:tt)*) => {{
        let pointer = core::ptr::from_ref($atomic).cast::<u8>();
        #[cfg(not(feature = "kernels"))]
        let in_shared = core::intrinsics::is_val_statically_known(super::shared::is_shared(pointer)) && super::shared::is_shared(pointer);
        #[cfg(feature = "kernels")]
        let in_shared = false;
        if in_shared {
            let address = (pointer as u64 - super::shared::window()) as u32;
            asm!(concat!("atom.shared.", $instruction), $($operand)*, at = in(reg32) address);
        } else {
            asm!(concat!("atom.", $instruction), $($operand)*, at = in(reg64) pointer);
        }
    }};
}

/// A method that is one instruction on a GPU.
macro_rules! update {
    ($T:ty, $class:ident: $($(#[$doc:meta])* $name:ident = $instruction:expr, $new:expr;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        #[track_caller]
        pub fn $name(&self, value: $T) -> $T {
            on! {
                gpu: {
                    let old;
                    // SAFETY: the address is that of a live, aligned value.
                    unsafe {
                        atom!(self, concat!($instruction, " {}, [{at}], {};"), out($class) old, in($class) value);
                    }
                    old
                },
                host: {
                    let new = |old| Some(bytemuck::cast::<$T, _>($new(bytemuck::cast::<_, $T>(old), value)));
                    let (Ok(old) | Err(old)) = self.on_host(Touch::UPDATE).fetch_update(Relaxed, Relaxed, new);
                    bytemuck::cast(old)
                },
            }
        }
    )*};
}

macro_rules! atomics {
    ($($T:ty: $Host:ident, $class:ident, $bits:literal, $sum:literal, $plus:expr;)*) => {$(
        impl sealed::Sealed for $T {}
        impl AtomicValue for $T {}

        impl Atomic<$T> {
            #[cfg(not(target_arch = "nvptx64"))]
            #[track_caller]
            fn on_host(&self, touch: Touch) -> &$Host {
                emulation::here(|machine, at| machine.atomic(self.0.get().cast(), size_of::<$T>(), touch, at));
                // SAFETY: the two types have one size and alignment.
                unsafe { $Host::from_ptr(self.0.get().cast()) }
            }

            /// Reads the value, anew each time.
            #[inline(always)]
            #[track_caller]
            pub fn load(&self) -> $T {
                on! {
                    gpu: {
                        let value;
                        // SAFETY: the address is that of a live, aligned value.
                        unsafe { asm!(concat!("ld.relaxed.gpu.", $bits, " {}, [{}];"), out($class) value, in(reg64) self) };
                        value
                    },
                    host: bytemuck::cast(self.on_host(Touch::LOAD).load(Relaxed)),
                }
            }

            /// Writes the value.
            #[inline(always)]
            #[track_caller]
            pub fn store(&self, value: $T) {
                on! {
                    // SAFETY: the address is that of a live, aligned value.
                    gpu: unsafe { asm!(concat!("st.relaxed.gpu.", $bits, " [{}], {};"), in(reg64) self, in($class) value) },
                    host: self.on_host(Touch::STORE).store(bytemuck::cast(value), Relaxed),
                }
            }

            /// Writes `new` if the value has the bits of `current`. The result is `Ok` if it did.
            #[inline(always)]
            #[track_caller]
            pub fn compare_exchange(&self, current: $T, new: $T) -> Result<$T, $T> {
                let old: $T = on! {
                    gpu: {
                        let old;
                        // SAFETY: the address is that of a live, aligned value.
                        unsafe {
                            atom!(
                                self, concat!("cas.", $bits, " {}, [{at}], {}, {};"),
                                out($class) old, in($class) current, in($class) new
                            );
                        }
                        old
                    },
                    host: {
                        let [current, new] = [current, new].map(bytemuck::cast);
                        let (Ok(old) | Err(old)) = self.on_host(Touch::UPDATE).compare_exchange(current, new, Relaxed, Relaxed);
                        bytemuck::cast(old)
                    },
                };
                if old.to_ne_bytes() == current.to_ne_bytes() { Ok(old) } else { Err(old) }
            }

            /// Replaces the value with what `change` makes of it. That is called again whenever another thread came between.
            #[inline(always)]
            #[track_caller]
            pub fn update(&self, change: impl Fn($T) -> $T) -> $T {
                let mut old = self.load();
                while let Err(seen) = self.compare_exchange(old, change(old)) {
                    old = seen;
                }
                old
            }

            update! { $T, $class:
                /// Writes `value`.
                swap = concat!("exch.", $bits), |_, new| new;
                /// Adds `value`.
                fetch_add = concat!("add.", $sum), $plus;
            }
        }
    )*};
}

atomics! {
    u32: AtomicU32, reg32, "b32", "u32", u32::wrapping_add;
    i32: AtomicU32, reg32, "b32", "u32", i32::wrapping_add;
    u64: AtomicU64, reg64, "b64", "u64", u64::wrapping_add;
    i64: AtomicU64, reg64, "b64", "u64", i64::wrapping_add;
    f32: AtomicU32, reg32, "b32", "f32", core::ops::Add::add;
    f64: AtomicU64, reg64, "b64", "f64", core::ops::Add::add;
}

macro_rules! integers {
    ($($T:ty: $class:ident, $bits:literal, $type:literal;)*) => {$(
        impl Atomic<$T> {
            /// Subtracts `value`.
            #[inline(always)]
            #[track_caller]
            pub fn fetch_sub(&self, value: $T) -> $T {
                self.fetch_add(value.wrapping_neg())
            }

            update! { $T, $class:
                /// Keeps the smaller of the value and `value`.
                fetch_min = concat!("min.", $type), Ord::min;
                /// Keeps the larger of the value and `value`.
                fetch_max = concat!("max.", $type), Ord::max;
                /// Clears the bits that `value` lacks.
                fetch_and = concat!("and.", $bits), core::ops::BitAnd::bitand;
                /// Sets the bits of `value`.
                fetch_or = concat!("or.", $bits), core::ops::BitOr::bitor;
                /// Flips the bits of `value`.
                fetch_xor = concat!("xor.", $bits), core::ops::BitXor::bitxor;
            }
        }
    )*};
}

integers! {
    u32: reg32, "b32", "u32";
    i32: reg32, "b32", "s32";
    u64: reg64, "b64", "u64";
    i64: reg64, "b64", "s64";
}

macro_rules! floats {
    ($($T:ty),*) => {$(
        impl Atomic<$T> {
            /// Keeps the smaller of the value and `value`, or NaN if one is.
            #[inline(always)]
            #[track_caller]
            pub fn fetch_min(&self, value: $T) -> $T {
                self.update(|old| if value < old || value.is_nan() { value } else { old })
            }

            /// Keeps the larger of the value and `value`, or NaN if one is.
            #[inline(always)]
            #[track_caller]
            pub fn fetch_max(&self, value: $T) -> $T {
                self.update(|old| if value > old || value.is_nan() { value } else { old })
            }
        }
    )*};
}

floats!(f32, f64);
