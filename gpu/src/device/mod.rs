//! What a kernel may use. All inline assembly lives here.

/// Chooses between the instruction and what the emulator does in its place.
macro_rules! on {
    (gpu: $gpu:expr, host: $host:expr $(,)?) => {{
        #[cfg(target_arch = "nvptx64")]
        let value = $gpu;
        #[cfg(not(target_arch = "nvptx64"))]
        let value = $host;
        value
    }};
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

mod atomic;
pub mod block;
pub(crate) mod console;
mod constant;
pub(crate) mod convert;
pub(crate) mod cuda_std;
#[cfg(not(target_arch = "nvptx64"))]
#[doc(hidden)]
pub mod emulation;
pub mod fast;
mod float;
mod group_output;
mod halves;
mod lanes;
pub(crate) mod memory;
mod output;
mod packet;
#[cfg(not(target_arch = "nvptx64"))]
#[doc(hidden)]
pub mod receiver;
#[cfg(target_arch = "nvptx64")]
mod runtime;
pub mod shared;
#[cfg(not(target_arch = "nvptx64"))]
#[doc(hidden)]
pub mod tensor_units;
pub mod thread;
mod tile_output;
#[cfg(all(target_arch = "nvptx64", not(feature = "kernels")))]
#[doc(hidden)]
pub mod turns;
mod view;
pub mod warp;

pub use atomic::{Atomic, AtomicValue};
pub use constant::ConstantArray;
pub use float::GpuFloat;
pub use group_output::{BlockOutput, GroupElement, OwnedByGroup, WarpOutput};
pub use halves::{bf16, f16};
pub use output::{Output, Owned};
pub use packet::Packet;
pub use tile_output::{OwnedTile, OwnedTiles, TileOutput};
pub use view::{OutputView, OwnedInView, View};

#[cfg(feature = "kernels")]
pub(crate) mod grid;
#[cfg(feature = "kernels")]
pub(crate) mod mailbox;
#[cfg(any(target_feature = "sm_80", not(target_arch = "nvptx64")))]
#[allow(dead_code, reason = "tiles and the library's kernels each use a part")]
pub(crate) mod mma;
#[cfg(feature = "kernels")]
pub(crate) mod parameter;
#[cfg(feature = "kernels")]
pub(crate) mod splice;
#[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
#[cfg_attr(not(feature = "kernels"), allow(dead_code))]
pub(crate) mod tma;
#[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
#[cfg_attr(not(feature = "kernels"), allow(dead_code))]
pub(crate) mod wgmma;
#[cfg(all(feature = "kernels", not(target_feature = "sm_80")))]
pub(crate) mod wmma;

/// `value`, which the compiler cannot tell from a new one. What is computed from it is computed again, and not kept in registers
/// since an earlier use.
#[inline(always)]
pub(crate) fn afresh(value: u32) -> u32 {
    on! {
        gpu: {
            let copy;
            // SAFETY: it only copies a register.
            unsafe { core::arch::asm!("mov.u32 {}, {};", out(reg32) copy, in(reg32) value) };
            copy
        },
        host: value,
    }
}

/// Asks the builder to put launch bounds on the calling kernel. `#[kernel]` calls this.
#[cfg(target_arch = "nvptx64")]
#[doc(hidden)]
#[inline(always)]
pub fn launch_bounds<const THREADS: u32, const BLOCKS: u32>() {
    // SAFETY: the assembly is a comment.
    unsafe {
        core::arch::asm!(
            "// ironwarp directive: .maxntid {}, 1, 1",
            "// ironwarp directive: .minnctapersm {}",
            const THREADS,
            const BLOCKS,
        );
    }
}

/// Asks the builder to note in the PTX what the calling kernel was compiled from. `#[kernel]` calls this.
#[cfg(target_arch = "nvptx64")]
#[doc(hidden)]
#[inline(always)]
pub fn fingerprint<
    const KERNEL: u64,
    const SOURCES: u64,
    const FEATURES: u64,
    const DEPENDENCIES: u64,
    const LAYOUTS: u64,
>() {
    // SAFETY: the assembly is a comment.
    unsafe {
        core::arch::asm!(
            "// ironwarp directive: // source {} {} {} {} {}",
            const KERNEL, const SOURCES, const FEATURES, const DEPENDENCIES, const LAYOUTS,
            options(nomem),
        );
    }
}

/// Lets the compiler use the instructions for global memory on `pointer`. `#[kernel]` calls this.
///
/// # Safety
/// On a GPU, it must not lead to shared, local or constant memory.
#[doc(hidden)]
#[inline(always)]
pub unsafe fn assume_global<T>(pointer: *const T) {
    on! {
        gpu: {
            unsafe extern "unadjusted" {
                #[link_name = "llvm.nvvm.isspacep.global"]
                safe fn is_global(pointer: *const u8) -> bool;
            }
            core::hint::assert_unchecked(is_global(pointer.cast()));
        },
        host: _ = pointer,
    }
}

/// An index that the caller has vouched for. A GPU trusts it, and the emulator does not.
#[inline(always)]
#[track_caller]
fn vouched(index: usize, len: usize) -> usize {
    on! {
        gpu: { _ = len; },
        host: emulation::check_index(index, len),
    };
    index
}

/// An element of an output. The emulator checks that no other thread has had it.
///
/// # Safety
/// It must be valid for `'a`, and this thread's alone.
#[inline(always)]
#[track_caller]
unsafe fn used_as_output<'a, T>(element: *mut T) -> &'a mut T {
    #[cfg(not(target_arch = "nvptx64"))]
    emulation::here(|machine, at| machine.output(element.addr() as u64, at));
    &mut *element
}

/// An index, after the panic that a slice of `len` elements would give for it.
#[inline(always)]
#[track_caller]
pub(crate) fn checked(index: usize, len: usize) -> usize {
    assert!(index < len, "index out of bounds: the len is {len} but the index is {index}");
    index
}

/// Returns `value`, but the compiler cannot move what depends on it to before this point. Without it, all of an
/// epilogue's addresses are computed ahead of the main loop, and crowd it out of the registers.
#[cfg(feature = "kernels")]
#[inline(always)]
pub(crate) fn computed_here(value: i64) -> i64 {
    on! {
        gpu: {
            let mut value = value;
            // SAFETY: the assembly is a comment.
            unsafe { core::arch::asm!("// {}", inout(reg64) value) };
            value
        },
        host: value,
    }
}

/// The high half of the product of `a` and `b`. It is one instruction, where the same in u64 may become a product of 64 bits.
#[cfg(feature = "kernels")]
#[inline(always)]
pub(crate) fn high_product(a: u32, b: u32) -> u32 {
    on! {
        gpu: {
            let high;
            // SAFETY: it is only arithmetic.
            unsafe { core::arch::asm!("mul.hi.u32 {}, {}, {};", out(reg32) high, in(reg32) a, in(reg32) b, options(pure, nomem)) };
            high
        },
        host: ((u64::from(a) * u64::from(b)) >> 32) as u32,
    }
}

/// `start` plus the products of the four unsigned bytes of `a` with those of `b`.
#[cfg(all(feature = "kernels", any(target_feature = "sm_80", not(target_arch = "nvptx64"))))]
#[inline(always)]
pub(crate) fn dot_of_bytes(a: u32, b: u32, start: u32) -> u32 {
    on! {
        gpu: {
            let sum;
            // SAFETY: it is only arithmetic.
            unsafe {
                core::arch::asm!(
                    "dp4a.u32.u32 {}, {}, {}, {};",
                    out(reg32) sum, in(reg32) a, in(reg32) b, in(reg32) start, options(pure, nomem),
                );
            }
            sum
        },
        host: a.to_le_bytes().into_iter().zip(b.to_le_bytes()).fold(start, |sum, (a, b)| sum + u32::from(a) * u32::from(b)),
    }
}
