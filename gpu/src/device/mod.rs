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

pub(crate) mod convert;
#[cfg(not(target_arch = "nvptx64"))]
#[doc(hidden)]
pub mod emulation;
pub mod shared;
pub mod thread;
pub mod warp;

#[cfg(feature = "kernels")]
pub(crate) mod atomic;
#[cfg(feature = "kernels")]
pub(crate) mod grid;
#[cfg(feature = "kernels")]
pub(crate) mod memory;
#[cfg(all(feature = "kernels", target_feature = "sm_80"))]
pub(crate) mod mma;
#[cfg(feature = "kernels")]
pub(crate) mod splice;
#[cfg(all(feature = "kernels", target_feature = "sm_90a"))]
pub(crate) mod tma;
#[cfg(all(feature = "kernels", target_feature = "sm_90a"))]
pub(crate) mod wgmma;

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
