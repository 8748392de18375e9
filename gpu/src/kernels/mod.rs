//! ironwarp's kernels, each family with its parameters and geometry. The host's planner reads both from here.

/// Defines an entry point `$name` that runs `$body`, and evaluates to its [`Kernel`]. With a tier, the kernel is in the
/// PTX only where that `cfg` holds.
macro_rules! entry {
    (@define $name:ident($P:ty) = $body:expr, $threads:expr, $blocks:expr) => {
        #[crate::kernel(max_threads = $threads, min_blocks = $blocks, no_launcher)]
        unsafe fn $name(parameters: $P) {
            $body(&parameters)
        }
    };
    ($name:ident($P:ty) = $body:expr, $threads:expr, $blocks:expr) => {
        entry!(target_arch = "nvptx64": $name($P) = $body, $threads, $blocks)
    };
    ($tier:meta: $name:ident($P:ty) = $body:expr, $threads:expr, $blocks:expr) => {{
        #[cfg(any($tier, not(target_arch = "nvptx64")))]
        entry!(@define $name($P) = $body, $threads, $blocks);
        #[cfg(target_arch = "nvptx64")]
        let body = None;
        #[cfg(not(target_arch = "nvptx64"))]
        let body = Some($name as unsafe fn($P));
        $crate::kernels::Kernel::<$P> { name: stringify!($name), threads: $threads, body }
    }};
}

/// Defines a function from a floating-point dtype to the instance of the generic kernel `$body` for it.
macro_rules! entry_per_dtype {
    ($(#[$doc:meta])* $lookup:ident($P:ty) = $body:ident: $($names:ident),*) => {
        entry_per_dtype! { $(#[$doc])* $lookup($P) = $body, 4: $($names),* }
    };
    ($(#[$doc:meta])* $lookup:ident($P:ty) = $body:ident, $blocks:tt: $f16:ident, $bf16:ident, $f32:ident, $f64:ident) => {
        $(#[$doc])*
        pub fn $lookup(dtype: $crate::math::DType) -> $crate::kernels::Kernel<$P> {
            use $crate::kernels::THREADS;
            use $crate::math::{Bf16, DType, F16};
            match dtype {
                DType::F16 => entry!($f16($P) = $body::<F16>, THREADS, $blocks),
                DType::BF16 => entry!($bf16($P) = $body::<Bf16>, THREADS, $blocks),
                DType::F32 => entry!($f32($P) = $body::<f32>, THREADS, $blocks),
                DType::F64 => entry!($f64($P) = $body::<f64>, THREADS, $blocks),
                _ => unreachable!("{dtype} is no float"),
            }
        }
    };
}

/// Repeats `$body` for each index below `$count`, at most 16. An array stays in registers only if every index into it
/// is a constant, and LLVM does not unroll a long loop by itself. Each level of nesting is 16 copies to compile.
#[cfg(target_arch = "nvptx64")]
macro_rules! unrolled {
    ($count:expr, |$index:ident| $body:expr) => { unrolled!($count, $index, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15) };
    ($count:expr, $index:ident, $body:expr, $($n:literal)*) => {{
        $(if const { $n < $count } {
            let $index: usize = $n % $count;
            $body;
        })*
    }};
}

/// The emulator needs no registers, and a loop is much quicker to compile.
#[cfg(not(target_arch = "nvptx64"))]
macro_rules! unrolled {
    ($count:expr, |$index:ident| $body:expr) => {{
        let mut next = 0;
        while next < $count {
            let $index: usize = next;
            next += 1;
            $body;
        }
    }};
}

/// A closure that is always inlined. Stable Rust, which builds the emulator, allows that attribute only on an argument.
#[cfg(any(target_feature = "sm_80", not(target_arch = "nvptx64")))]
macro_rules! inlined_closure {
    ($closure:expr) => {
        core::convert::identity(
            #[inline(always)]
            $closure,
        )
    };
}

mod block;

// The builder sets `inherits` for each tier below the one that it compiles. A family that is left out gets the kernels of the
// highest tier that has it, so it must need nothing newer. Conversions to bf16 need `sm_80` to be fast.
#[cfg(any(target_feature = "sm_80", not(target_arch = "nvptx64")))]
pub mod attention;
#[cfg(not(inherits = "sm_70"))]
pub mod csr;
#[cfg(not(inherits = "sm_70"))]
pub mod dia;
#[cfg(not(inherits = "sm_80"))]
pub mod elementwise;
#[cfg(not(inherits = "sm_70"))]
pub mod fft;
#[cfg(not(inherits = "sm_70"))]
pub mod image;
#[cfg(not(inherits = "sm_70"))]
pub mod index;
#[cfg(not(inherits = "sm_70"))]
pub mod linalg;
pub mod matmul;
#[cfg(not(inherits = "sm_80"))]
pub mod nn;
#[cfg(not(inherits = "sm_70"))]
pub mod ordering;
pub mod random;
#[cfg(not(inherits = "sm_80"))]
pub mod reduce;
pub mod scan;
pub mod softmax;
pub mod sort;
#[cfg(not(inherits = "sm_70"))]
pub mod stats;
#[cfg(not(inherits = "sm_80"))]
pub mod variates;

pub use block::COMBINE_BYTES;

pub use crate::device::memory::PACKET;

/// The block size of every kernel that has no tile geometry of its own.
pub const THREADS: u32 = 256;

/// The threads of a warp.
pub const WARP: u32 = 32;

/// An entry point whose one parameter is a `P`.
#[derive(Clone, Copy)]
pub struct Kernel<P> {
    pub name: &'static str,
    pub threads: u32,
    /// What the emulator runs.
    pub body: Option<unsafe fn(P)>,
}
