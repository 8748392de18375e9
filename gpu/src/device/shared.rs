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

/// `shared_array![T; N]` is a [`SharedArray`] of `N` values, and `shared_array![T; ROWS, COLUMNS]` is a [`SharedMatrix`]. Each
/// has a place of its own in each block's shared memory, and is not initialised. A kernel may have 48 KiB of them.
#[macro_export]
macro_rules! shared_array {
    [$T:ty; $len:expr] => {{
        struct ThisArray;
        $crate::shared::declare::<ThisArray, $T, { $len }>()
    }};
    [$T:ty; $rows:expr, $columns:expr] => {{
        struct ThisArray;
        $crate::shared::SharedMatrix::<$T, { $rows }, { $columns }>::declare::<ThisArray>()
    }};
}

/// What [`shared_array!`] expands to.
#[doc(hidden)]
#[inline(always)]
#[track_caller]
pub fn declare<Key: 'static, T: Pod, const LEN: usize>() -> SharedArray<T> {
    SharedArray::new(Shared::at(reserve::<Key, [T; LEN]>()), LEN)
}

/// What a use of an `#[address_space(shared)]` static expands to. The emulator cannot check what goes through the pointer.
#[doc(hidden)]
#[inline(always)]
#[track_caller]
pub fn address_of_static<Key: 'static, T: 'static>() -> *mut T {
    to_pointer(reserve::<Key, T>())
}

/// The address of the static shared memory for the `Values` that `Key` stands for.
#[inline(always)]
#[track_caller]
fn reserve<Key: 'static, Values: 'static>() -> u32 {
    const {
        assert!(
            size_of::<Values>() > 0 && size_of::<Values>() <= 48 << 10,
            "a static shared array has 1 byte to 48 KiB"
        )
    };
    const { assert!(align_of::<Values>() <= PACKET as usize, "no such type in shared memory") };
    on! {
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
                    name = sym name::<(Key, Values)>,
                    bytes = const size_of::<Values>(),
                    address = out(reg32) address,
                    options(pure, nomem),
                );
            }
            address
        },
        host: emulation::here(|machine, at| {
            machine.static_shared(core::any::TypeId::of::<(Key, Values)>(), size_of::<Values>(), at)
        }),
    }
}

#[cfg(target_arch = "nvptx64")]
unsafe extern "unadjusted" {
    /// Whether a pointer leads to shared memory.
    #[link_name = "llvm.nvvm.isspacep.shared"]
    pub(super) safe fn is_shared(pointer: *const u8) -> bool;
}

/// The ordinary address at which shared memory starts. Where it is added and taken off again, the compiler drops both.
#[cfg(target_arch = "nvptx64")]
#[inline(always)]
pub(super) fn window() -> u64 {
    let start;
    // SAFETY: this only converts an address.
    unsafe { asm!("cvta.shared.u64 {}, {};", out(reg64) start, in(reg64) 0u64, options(pure, nomem)) };
    start
}

/// The ordinary pointer to an address in shared memory.
#[inline(always)]
fn to_pointer<T>(address: u32) -> *mut T {
    on! {
        // SAFETY: this only converts an address, which is one in shared memory.
        gpu: unsafe {
            let pointer = (window() + u64::from(address)) as *mut T;
            // With this, LLVM and the atomic operations pick the instructions for shared memory.
            core::hint::assert_unchecked(is_shared(pointer.cast()));
            pointer
        },
        host: emulation::with(|machine| machine.shared_start(false).wrapping_add(address as usize).cast()),
    }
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
        let address = self.start.offset(checked(index, self.len) as u32).0;
        // SAFETY: the value is aligned, and lasts as long as the block.
        unsafe { &*to_pointer(address) }
    }
}

/// A [`SharedArray`] of two axes, stored row by row. `shared_array![T; ROWS, COLUMNS]` makes one.
///
/// If a warp reads down a column, one column more than a multiple of 32 keeps its threads in different banks.
#[derive(Clone, Copy)]
pub struct SharedMatrix<T, const ROWS: usize, const COLUMNS: usize>(SharedArray<T>);

impl<T: Pod, const ROWS: usize, const COLUMNS: usize> SharedMatrix<T, ROWS, COLUMNS> {
    /// What [`shared_array!`] expands to.
    #[doc(hidden)]
    #[inline(always)]
    #[track_caller]
    pub fn declare<Key: 'static>() -> Self {
        Self(SharedArray::new(Shared::at(reserve::<Key, [[T; COLUMNS]; ROWS]>()), ROWS * COLUMNS))
    }

    #[inline(always)]
    #[track_caller]
    fn position([row, column]: [usize; 2]) -> usize {
        checked(row, ROWS) * COLUMNS + checked(column, COLUMNS)
    }

    /// Reads the value at `[row, column]`. It panics if either is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn get(self, index: [usize; 2]) -> T {
        // SAFETY: both axes are checked.
        unsafe { self.0.get_unchecked(Self::position(index)) }
    }

    /// Writes the value at `[row, column]`. It panics if either is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn set(self, index: [usize; 2], value: T) {
        // SAFETY: both axes are checked.
        unsafe { self.0.set_unchecked(Self::position(index), value) }
    }

    /// The value at `[row, column]`, for atomic operations. It panics if either is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn atomic(&self, index: [usize; 2]) -> &Atomic<T>
    where
        T: AtomicValue,
    {
        self.0.atomic(Self::position(index))
    }

    /// The same values along one axis.
    #[inline(always)]
    pub fn flat(self) -> SharedArray<T> {
        self.0
    }
}
