//! Ampere's warp-wide matrix instructions and asynchronous copies.
//!
//! Every function but the copies must be called by a whole warp. A lane holds, of each 16 × 8 block of sums, two
//! neighbouring columns from `2 * (lane % 4)` in row `lane / 4`, and the same two in the row 8 below.

use core::arch::asm;

use super::memory::{Global, Shared};
use crate::math::{DType, Element};

/// Starts copying a 16-byte packet if `index` is below `end`, and otherwise writing zeros.
#[inline(always)]
pub(crate) unsafe fn copy_packet<T: Copy>(to: Shared<T>, from: Global<T>, index: i32, end: i32) {
    asm!(
        "{{ .reg .pred p; .reg .b32 bytes; setp.gt.s32 p, {2}, {3}; selp.b32 bytes, 16, 0, p;",
        "cp.async.cg.shared.global [{0}], [{1}], 16, bytes; }}",
        in(reg32) to.0, in(reg64) from.0, in(reg32) end, in(reg32) index,
    );
}

/// Closes a group of this thread's copies.
#[inline(always)]
pub(crate) unsafe fn commit_copies() {
    asm!("cp.async.commit_group;");
}

/// Waits until at most `PENDING` of this thread's groups are unfinished.
#[inline(always)]
pub(crate) unsafe fn wait_for_copies<const PENDING: u32>() {
    asm!("cp.async.wait_group {};", const PENDING);
}

/// Loads four 8 × 8 matrices of 16-bit values. Lane `8 * i + j` gives the address of row `j` of matrix `i`.
#[inline(always)]
pub(crate) unsafe fn load_matrices<T: Copy>(row: Shared<T>, transposed: bool) -> [u32; 4] {
    let mut r = [0; 4];
    macro_rules! load {
        ($transposed:literal) => {
            asm!(
                concat!("ldmatrix.sync.aligned.m8n8.x4", $transposed, ".shared.b16 {{{}, {}, {}, {}}}, [{}];"),
                out(reg32) r[0], out(reg32) r[1], out(reg32) r[2], out(reg32) r[3], in(reg32) row.0,
            )
        };
    }
    if transposed {
        load!(".trans")
    } else {
        load!("")
    }
    r
}

/// `sums += a · b` for a 16 × 16 `a` and a 16 × 8 `b` of `T`, which is f16 or bf16.
#[inline(always)]
pub(crate) unsafe fn multiply_halves<T: Element>(sums: &mut [f32; 4], a: [u32; 4], b: [u32; 2]) {
    macro_rules! multiply {
        ($types:literal) => {
            asm!(
                concat!("mma.sync.aligned.m16n8k16.row.col.f32", $types, ".f32 "),
                "{{{0}, {1}, {2}, {3}}}, {{{4}, {5}, {6}, {7}}}, {{{8}, {9}}}, {{{0}, {1}, {2}, {3}}};",
                inout(reg32) sums[0], inout(reg32) sums[1], inout(reg32) sums[2], inout(reg32) sums[3],
                in(reg32) a[0], in(reg32) a[1], in(reg32) a[2], in(reg32) a[3], in(reg32) b[0], in(reg32) b[1],
            )
        };
    }
    if const { matches!(T::DTYPE, DType::F16) } { multiply!(".f16.f16") } else { multiply!(".bf16.bf16") }
}

/// `sums += a · b` for a 16 × 8 `a` and an 8 × 8 `b`.
#[cfg(target_feature = "sm_90a")]
#[inline(always)]
pub(crate) unsafe fn multiply_doubles(sums: &mut [f64; 4], a: [f64; 4], b: [f64; 2]) {
    asm!(
        "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64",
        "{{{0}, {1}, {2}, {3}}}, {{{4}, {5}, {6}, {7}}}, {{{8}, {9}}}, {{{0}, {1}, {2}, {3}}};",
        inout(reg64) sums[0], inout(reg64) sums[1], inout(reg64) sums[2], inout(reg64) sums[3],
        in(reg64) a[0], in(reg64) a[1], in(reg64) a[2], in(reg64) a[3], in(reg64) b[0], in(reg64) b[1],
    );
}

/// `sums += a · b` for a 16 × 8 `a` and an 8 × 8 `b`, from the 8 × 8 × 4 products that Ampere has.
#[cfg(not(target_feature = "sm_90a"))]
#[inline(always)]
pub(crate) unsafe fn multiply_doubles(sums: &mut [f64; 4], a: [f64; 4], b: [f64; 2]) {
    for (i, &a) in a.iter().enumerate() {
        asm!(
            "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {{{0}, {1}}}, {{{2}}}, {{{3}}}, {{{0}, {1}}};",
            inout(reg64) sums[i % 2 * 2], inout(reg64) sums[i % 2 * 2 + 1], in(reg64) a, in(reg64) b[i / 2],
        );
    }
}
