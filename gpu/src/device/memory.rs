//! Pointers that know their address space.
//!
//! A plain pointer that arrives inside a parameter struct compiles to generic loads. These give `ld.global` and
//! `ld.shared`, move 1, 2, 4, 8 or 16 bytes with one instruction, and let the emulator check every access.

use core::marker::PhantomData;
use core::mem::zeroed;
#[cfg(target_arch = "nvptx64")]
use core::{arch::asm, mem::transmute_copy};

#[cfg(not(target_arch = "nvptx64"))]
use super::emulation::{self, Touch};

/// The widest access, in bytes.
pub const PACKET: u32 = 16;

/// A load or store of a `$T`. `$open` ends with the instruction's name, and the last tokens are its other operands.
#[cfg(target_arch = "nvptx64")]
macro_rules! access {
    (@load($mode:ident) $type:literal $list:literal $class:ident $Words:ty, [$($i:literal)*] $value:expr,
        $open:literal, $close:literal, $($operand:tt)*) => {{
        let mut words: $Words = transmute_copy(&$value);
        asm!(concat!($open, $type, " ", $list, ", [{at}];", $close), $($mode($class) words[$i],)* $($operand)*);
        transmute_copy(&words)
    }};
    (@store() $type:literal $list:literal $class:ident $Words:ty, [$($i:literal)*] $value:expr,
        $open:literal, $close:literal, $($operand:tt)*) => {{
        let words: $Words = transmute_copy(&$value);
        asm!(concat!($open, $type, " [{at}], ", $list, ";", $close), $(in($class) words[$i],)* $($operand)*);
    }};
    // There is no register of 8 bits, so a byte travels in the low half of one of 16.
    (@byte load $mode:tt $value:expr, $($rest:tt)*) => {{
        let word: u16 = access!(@load $mode ".u8" "{0}" reg16 [u16; 1], [0] u16::from(transmute_copy::<_, u8>(&$value)), $($rest)*);
        transmute_copy(&(word as u8))
    }};
    (@byte store $mode:tt $value:expr, $($rest:tt)*) => {
        access!(@store $mode ".u8" "{0}" reg16 [u16; 1], [0] u16::from(transmute_copy::<_, u8>(&$value)), $($rest)*)
    };
    ($kind:ident $mode:tt $T:ty, $($rest:tt)*) => {
        match const { (size_of::<$T>(), align_of::<$T>()) } {
            (1, _) => access!(@byte $kind $mode $($rest)*),
            (2, _) => access!(@$kind $mode ".b16" "{0}" reg16 [u16; 1], [0] $($rest)*),
            (4, _) => access!(@$kind $mode ".b32" "{0}" reg32 [u32; 1], [0] $($rest)*),
            (8, 8) => access!(@$kind $mode ".b64" "{0}" reg64 [u64; 1], [0] $($rest)*),
            (8, _) => access!(@$kind $mode ".v2.b32" "{{{0}, {1}}}" reg32 [u32; 2], [0 1] $($rest)*),
            (16, 8) => access!(@$kind $mode ".v2.b64" "{{{0}, {1}}}" reg64 [u64; 2], [0 1] $($rest)*),
            (16, _) => access!(@$kind $mode ".v4.b32" "{{{0}, {1}, {2}, {3}}}" reg32 [u32; 4], [0 1 2 3] $($rest)*),
            _ => unreachable!(),
        }
    };
}

/// If `wanted`, stores some `values` of type `T` to a kernel's output. A race with another such store loses one of them, and is
/// not undefined. The emulator reports it.
///
/// # Safety
/// The address must be writable, and aligned to the size of the `values`.
#[inline(always)]
#[track_caller]
#[cfg_attr(target_arch = "nvptx64", expect(clippy::extra_unused_type_parameters))]
pub(crate) unsafe fn store_output<T, Values: Copy>(address: u64, values: Values, wanted: bool) {
    on! {
        gpu: Global::at(address).write_if(wanted, values),
        host: if wanted {
            use core::sync::atomic::{AtomicU16, Ordering};
            for element in (address..address + size_of::<Values>() as u64).step_by(size_of::<T>()) {
                emulation::here(|machine, at| machine.output(element, at));
            }
            for half in 0..size_of::<Values>() / 2 {
                let bits = (&raw const values).cast::<u16>().add(half).read();
                AtomicU16::from_ptr((address as *mut u16).add(half)).store(bits, Ordering::Relaxed);
            }
        },
    }
}

/// Reads one of a kernel's parameters where it is, in constant memory.
///
/// # Safety
/// The value must lie within a parameter and be aligned to its size. The call must be inlined into the kernel.
#[cfg(target_arch = "nvptx64")]
#[inline(always)]
pub(crate) unsafe fn read_parameter<T>(address: u64) -> T {
    access!(load(out) T, zeroed::<T>(), "ld.param", "", at = in(reg64) address, options(pure, nomem))
}

/// A pointer to global memory. An access must lie inside an allocation and be aligned to the size of `T`.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "kernels"), allow(dead_code))]
pub(crate) struct Global<T>(pub u64, PhantomData<T>);

#[cfg_attr(not(feature = "kernels"), allow(dead_code))]
impl<T: Copy> Global<T> {
    #[inline(always)]
    pub fn at(address: u64) -> Self {
        Self(address, PhantomData)
    }

    /// The pointer `count` elements on. It may leave the allocation as long as it is not used there.
    #[inline(always)]
    pub fn offset(self, count: i64) -> Self {
        Self::at(self.0.wrapping_add_signed(count.wrapping_mul(size_of::<T>() as i64)))
    }

    #[inline(always)]
    pub fn cast<U: Copy>(self) -> Global<U> {
        Global::at(self.0)
    }

    #[cfg(not(target_arch = "nvptx64"))]
    #[inline(always)]
    #[track_caller]
    fn on_host(self) -> *mut T {
        emulation::global(self.0, size_of::<T>()).cast()
    }

    /// # Safety
    /// The value must be readable and aligned to its size, and no other thread may write to it meanwhile.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn read(self) -> T {
        on! {
            gpu: access!(load(out) T, zeroed::<T>(), "ld.global", "", at = in(reg64) self.0),
            host: self.on_host().read(),
        }
    }

    /// Reads if `wanted`, without a branch, and otherwise returns `fallback`.
    ///
    /// # Safety
    /// As for [`Self::read`], if it is `wanted`.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn read_or(self, wanted: bool, fallback: T) -> T {
        on! {
            gpu: access!(
                load(inout) T, fallback, "{{ .reg .pred p; setp.ne.u32 p, {on}, 0; @p ld.global", " }}",
                at = in(reg64) self.0, on = in(reg32) u32::from(wanted)
            ),
            host: if wanted { self.read() } else { fallback },
        }
    }

    /// # Safety
    /// As for [`Self::read_or`], and zeros must be a `T`.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn read_or_zero(self, wanted: bool) -> T {
        self.read_or(wanted, zeroed())
    }

    /// Like [`Self::read_or_zero`], for data that is not needed again: it bypasses L1.
    ///
    /// # Safety
    /// As for [`Self::read_or_zero`].
    #[inline(always)]
    #[track_caller]
    pub unsafe fn stream_or_zero(self, wanted: bool) -> T {
        on! {
            gpu: access!(
                load(inout) T, zeroed::<T>(), "{{ .reg .pred p; setp.ne.u32 p, {on}, 0; @p ld.global.cg", " }}",
                at = in(reg64) self.0, on = in(reg32) u32::from(wanted)
            ),
            host: self.read_or_zero(wanted),
        }
    }

    /// Like [`Self::read`], for data that no thread needs again. It is the first to leave the caches, so that other data stays.
    ///
    /// # Safety
    /// As for [`Self::read`].
    #[inline(always)]
    #[track_caller]
    pub unsafe fn read_once(self) -> T {
        on! {
            gpu: access!(load(out) T, zeroed::<T>(), "ld.global.cs", "", at = in(reg64) self.0),
            host: self.read(),
        }
    }

    /// Starts bringing the value to the L2 cache.
    ///
    /// # Safety
    /// It must lie in an allocation.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn prefetch(self) {
        on! {
            gpu: asm!("prefetch.global.L2 [{}];", in(reg64) self.0),
            host: _ = self.on_host(),
        }
    }

    /// # Safety
    /// The value must be writable and aligned to its size, and no other thread may use it meanwhile.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn write(self, value: T) {
        on! {
            gpu: access!(store() T, value, "st.global", "", at = in(reg64) self.0),
            host: self.on_host().write(value),
        }
    }

    /// Writes if `wanted`, without a branch.
    ///
    /// # Safety
    /// As for [`Self::write`], if it is `wanted`.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn write_if(self, wanted: bool, value: T) {
        on! {
            gpu: access!(
                store() T, value, "{{ .reg .pred p; setp.ne.u32 p, {on}, 0; @p st.global", " }}",
                at = in(reg64) self.0, on = in(reg32) u32::from(wanted)
            ),
            host: if wanted { self.write(value) },
        }
    }
}

/// Atomic operations on global memory. The emulator runs one thread at a time, so there they are plain accesses.
#[cfg(feature = "kernels")]
impl Global<u32> {
    /// # Safety
    /// The word must be writable, and every other access to it in this launch atomic.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn add_atomically(self, value: u32) {
        on! {
            gpu: asm!("red.global.add.u32 [{}], {};", in(reg64) self.0, in(reg32) value),
            host: self.write(self.read().wrapping_add(value)),
        }
    }

    /// Keeps the larger of the word and `value`. The thread does not wait for it.
    ///
    /// # Safety
    /// As for [`Self::add_atomically`].
    #[inline(always)]
    #[track_caller]
    pub unsafe fn raise_atomically(self, value: u32) {
        on! {
            gpu: asm!("red.global.max.u32 [{}], {};", in(reg64) self.0, in(reg32) value),
            host: self.write(self.read().max(value)),
        }
    }

    /// As [`Self::raise_atomically`], but the thread waits to learn what the word was.
    ///
    /// # Safety
    /// As for [`Self::add_atomically`].
    #[inline(always)]
    #[track_caller]
    pub unsafe fn fetch_and_raise_atomically(self, value: u32) -> u32 {
        on! {
            gpu: {
                let old;
                asm!("atom.global.max.u32 {}, [{}], {};", out(reg32) old, in(reg64) self.0, in(reg32) value);
                old
            },
            host: {
                let old = self.read();
                self.write(old.max(value));
                old
            },
        }
    }
}

#[cfg(feature = "kernels")]
impl Global<u64> {
    /// # Safety
    /// The word must be writable, and every other access to it in this launch atomic.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn add_atomically(self, value: u64) {
        on! {
            gpu: asm!("red.global.add.u64 [{}], {};", in(reg64) self.0, in(reg64) value),
            host: self.write(self.read().wrapping_add(value)),
        }
    }

    /// Writes `value` if the word is zero, and returns what the word was.
    ///
    /// # Safety
    /// As for [`Self::add_atomically`].
    #[inline(always)]
    #[track_caller]
    pub unsafe fn replace_zero_atomically(self, value: u64) -> u64 {
        on! {
            gpu: {
                let old;
                asm!("atom.global.cas.b64 {}, [{}], 0, {};", out(reg64) old, in(reg64) self.0, in(reg64) value);
                old
            },
            host: {
                let old = self.read();
                self.write_if(old == 0, value);
                old
            },
        }
    }
}

/// A pointer to shared memory. An access must lie inside what the launch asked for and be aligned to the size of `T`.
#[derive(Clone, Copy)]
pub(crate) struct Shared<T>(pub u32, PhantomData<T>);

impl<T: Copy> Shared<T> {
    /// The start of the block's dynamic shared memory.
    #[inline(always)]
    pub fn start() -> Self {
        Self::at(on! {
            gpu: {
                let address;
                // SAFETY: this only takes an address.
                unsafe { asm!("mov.u32 {}, dynamic_shared;", out(reg32) address, options(pure, nomem)) };
                address
            },
            host: 0,
        })
    }

    #[inline(always)]
    pub fn at(address: u32) -> Self {
        Self(address, PhantomData)
    }

    #[inline(always)]
    pub fn offset(self, count: u32) -> Self {
        Self::at(self.0 + count * size_of::<T>() as u32)
    }

    #[inline(always)]
    pub fn cast<U: Copy>(self) -> Shared<U> {
        Shared::at(self.0)
    }

    #[cfg(not(target_arch = "nvptx64"))]
    #[track_caller]
    fn on_host(self, touch: Touch) -> *mut T {
        emulation::here(|machine, at| machine.shared(self.0, size_of::<T>(), touch, at).cast())
    }

    /// # Safety
    /// The value must be readable and aligned to its size, and no other thread may write to it meanwhile.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn read(self) -> T {
        on! {
            gpu: access!(load(out) T, zeroed::<T>(), "ld.shared", "", at = in(reg32) self.0),
            host: self.on_host(Touch::READ).read(),
        }
    }

    /// # Safety
    /// The value must be writable and aligned to its size, and no other thread may use it meanwhile.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn write(self, value: T) {
        on! {
            gpu: access!(store() T, value, "st.shared", "", at = in(reg32) self.0),
            host: self.on_host(Touch::WRITE).write(value),
        }
    }
}

#[cfg(feature = "kernels")]
impl Shared<u32> {
    /// Adds one, atomically.
    ///
    /// # Safety
    /// The word must be writable, and every other access to it until the next barrier atomic.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn increment(self) {
        on! {
            gpu: asm!("red.shared.add.u32 [{}], 1;", in(reg32) self.0),
            host: *self.on_host(Touch::UPDATE) += 1,
        }
    }
}
