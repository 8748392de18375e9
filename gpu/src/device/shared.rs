//! The memory that a block's threads share.

#[cfg(target_arch = "nvptx64")]
use core::arch::asm;
use core::marker::PhantomData;

use bytemuck::Pod;

#[cfg(not(target_arch = "nvptx64"))]
use super::emulation;
use super::memory::{PACKET, Shared};
use super::{Atomic, AtomicValue, checked, vouched};

// TMA's 128-byte swizzle repeats every 1024 bytes, and tiles must start where it does.
#[cfg(target_arch = "nvptx64")]
core::arch::global_asm!(".extern .shared .align 1024 .b8 dynamic_shared[];");

/// The start of the shared memory whose size the launch gave. It is not initialised. The emulator cannot check what goes
/// through this pointer; it does check [`dynamic`].
#[inline(always)]
pub fn dynamic_shared_mem<T>() -> *mut T {
    on! {
        gpu: {
            let address: *mut T;
            // SAFETY: this only takes an address.
            unsafe { asm!("cvta.shared.u64 {}, dynamic_shared;", out(reg64) address, options(pure, nomem)) };
            address
        },
        host: emulation::with(|machine| machine.shared_start(true).cast()),
    }
}

/// The shared memory whose size the launch gave, as the values of `T` that fit. It is not initialised.
#[inline(always)]
pub fn dynamic<T: Pod>() -> SharedArray<T> {
    let bytes: u32 = on! {
        gpu: {
            let bytes;
            // SAFETY: reading a special register has no precondition.
            unsafe { asm!("mov.u32 {}, %dynamic_smem_size;", out(reg32) bytes, options(pure, nomem)) };
            bytes
        },
        host: emulation::with(|machine| machine.dynamic_shared_bytes()),
    };
    SharedArray::new(Shared::start(), bytes as usize / size_of::<T>())
}

/// `shared_array![T; N]` is a [`SharedArray`] of `N` values, with a place of its own in each block's shared memory. It is
/// not initialised. A kernel may have 48 KiB of them.
#[macro_export]
macro_rules! shared_array {
    [$T:ty; $len:expr] => {{
        struct ThisArray;
        $crate::shared::declare::<ThisArray, $T, { $len }>()
    }};
}

/// What [`shared_array!`] expands to.
#[doc(hidden)]
#[inline(always)]
#[track_caller]
pub fn declare<Key: 'static, T: Pod, const LEN: usize>() -> SharedArray<T> {
    const { assert!(LEN > 0 && size_of::<[T; LEN]>() <= 48 << 10, "a static shared array has 1 byte to 48 KiB") };
    let address = on! {
        gpu: {
            /// Its symbol differs for each array, and stays the same however often the assembly is copied.
            fn name<Array>() {
                _ = PhantomData::<Array>;
            }
            let address;
            // SAFETY: this only takes an address.
            unsafe {
                asm!(
                    "// ironwarp variable: .shared .align 16 .b8 shared{name}[{bytes}];",
                    "mov.u32 {address}, shared{name};",
                    name = sym name::<(Key, [T; LEN])>,
                    bytes = const size_of::<[T; LEN]>(),
                    address = out(reg32) address,
                    options(pure, nomem),
                );
            }
            address
        },
        host: emulation::here(|machine, at| {
            machine.static_shared(core::any::TypeId::of::<(Key, [T; LEN])>(), size_of::<[T; LEN]>(), at)
        }),
    };
    SharedArray::new(Shared::at(address), LEN)
}

/// Values in a block's shared memory. A copy of it is the same array.
///
/// Between one thread's write and another's access to the same value there must be a barrier: `sync_threads`, or
/// `sync_warp` within a warp. Without one a GPU gives some value or other, and the emulator reports the race.
#[derive(Clone, Copy)]
pub struct SharedArray<T> {
    start: Shared<T>,
    len: usize,
    /// It means something only in its own block.
    unsent: PhantomData<*const ()>,
}

/// Repeats `$body` for each `$Piece` of a `$T`: the widest that its alignment allows.
macro_rules! in_pieces {
    ($T:ty, |$Piece:ident, $index:ident| $body:expr) => {
        in_pieces!($T, $Piece, $index, $body, 1 u8, 2 u16, 4 u32, 8 u64, 16 [u32; 4])
    };
    ($T:ty, $Piece:ident, $index:ident, $body:expr, $($bytes:literal $Type:ty),*) => {{
        $(if const { align_of::<$T>() == $bytes } {
            type $Piece = $Type;
            for $index in 0..size_of::<$T>() / $bytes {
                $body
            }
        })*
    }};
}

impl<T: Pod> SharedArray<T> {
    #[inline(always)]
    fn new(start: Shared<T>, len: usize) -> Self {
        const { assert!(size_of::<T>() > 0 && align_of::<T>() <= PACKET as usize, "no such type in shared memory") };
        Self { start, len, unsent: PhantomData }
    }

    /// The number of values.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.len
    }

    /// Whether there are none.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// Reads a value. It panics if `index` is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn get(self, index: usize) -> T {
        // SAFETY: the index is checked.
        unsafe { self.get_unchecked(checked(index, self.len)) }
    }

    /// Writes a value. It panics if `index` is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn set(self, index: usize, value: T) {
        // SAFETY: the index is checked.
        unsafe { self.set_unchecked(checked(index, self.len), value) }
    }

    /// As [`Self::get`], but only the emulator checks the index.
    ///
    /// # Safety
    /// `index` must be in bounds.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn get_unchecked(self, index: usize) -> T {
        let (from, mut value) = (self.start.offset(vouched(index, self.len) as u32), T::zeroed());
        in_pieces!(T, |Piece, i| (&raw mut value).cast::<Piece>().add(i).write(from.cast().offset(i as u32).read()));
        value
    }

    /// As [`Self::set`], but only the emulator checks the index.
    ///
    /// # Safety
    /// `index` must be in bounds.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn set_unchecked(self, index: usize, value: T) {
        let to = self.start.offset(vouched(index, self.len) as u32);
        in_pieces!(T, |Piece, i| to.cast().offset(i as u32).write((&raw const value).cast::<Piece>().add(i).read()));
    }

    /// The first `len` values, and the rest as values of `U`, from the first place that is aligned for one.
    #[inline(always)]
    #[track_caller]
    pub fn split_at<U: Pod>(self, len: usize) -> (Self, SharedArray<U>) {
        assert!(len <= self.len, "a shared array is split past its end");
        let (rest, end) = (self.start.offset(len as u32).0, self.start.offset(self.len as u32).0);
        let rest = rest.next_multiple_of(align_of::<U>() as u32);
        let count = end.saturating_sub(rest) as usize / size_of::<U>();
        (Self { len, ..self }, SharedArray::new(Shared::at(rest), count))
    }

    /// A value, for atomic operations. It panics if `index` is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn atomic(&self, index: usize) -> &Atomic<T>
    where
        T: AtomicValue,
    {
        let offset = self.start.offset(checked(index, self.len) as u32).0;
        let address: *const Atomic<T> = on! {
            gpu: {
                let address;
                // SAFETY: this only converts an address.
                unsafe {
                    asm!("cvta.shared.u64 {}, {};", out(reg64) address, in(reg64) u64::from(offset), options(pure, nomem));
                }
                address
            },
            host: emulation::with(|machine| machine.shared_start(false).wrapping_add(offset as usize).cast()),
        };
        // SAFETY: the value is aligned, and lasts as long as the block.
        unsafe { &*address }
    }
}
