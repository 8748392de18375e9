//! Ampere's warp-wide matrix instructions and asynchronous copies.
//!
//! Every function but the copies must be called by a whole warp. A lane holds, of each 16 × 8 block of sums, two
//! neighbouring columns from `2 * (lane % 4)` in row `lane / 4`, and the same two in the row 8 below.

#[cfg(target_arch = "nvptx64")]
use core::arch::asm;

use super::memory::{Global, Shared};
#[cfg(not(target_arch = "nvptx64"))]
use super::tensor_units::{self, Queue};
use crate::math::Element;

/// Starts copying a 16-byte packet if `index` is below `end`, and otherwise writing zeros.
#[inline(always)]
#[track_caller]
pub(crate) unsafe fn copy_packet<T: Copy>(to: Shared<T>, from: Global<T>, index: i32, end: i32) {
    on! {
        gpu: asm!(
            "{{ .reg .pred p; .reg .b32 bytes; setp.gt.s32 p, {2}, {3}; selp.b32 bytes, 16, 0, p;",
            "cp.async.cg.shared.global [{0}], [{1}], 16, bytes; }}",
            in(reg32) to.0, in(reg64) from.0, in(reg32) end, in(reg32) index,
        ),
        host: tensor_units::with(|units, at| units.copy_packet(to.0, from.0, if index < end { 16 } else { 0 }, at)),
    }
}

/// Starts filling a 16-byte packet with so many `bytes`, and then with zeros.
#[inline(always)]
#[track_caller]
pub(crate) unsafe fn copy_bytes(to: Shared<u8>, from: Global<u8>, bytes: u32) {
    on! {
        gpu: asm!("cp.async.cg.shared.global [{}], [{}], 16, {};", in(reg32) to.0, in(reg64) from.0, in(reg32) bytes),
        host: tensor_units::with(|units, at| units.copy_packet(to.0, from.0, bytes, at)),
    }
}

/// Closes a group of this thread's copies.
#[inline(always)]
pub(crate) unsafe fn commit_copies() {
    on! {
        gpu: asm!("cp.async.commit_group;"),
        host: tensor_units::with(|units, _| units.commit(Queue::Copies)),
    }
}

/// Waits until at most `PENDING` of this thread's groups are unfinished.
#[inline(always)]
#[track_caller]
pub(crate) unsafe fn wait_for_copies<const PENDING: u32>() {
    on! {
        gpu: asm!("cp.async.wait_group {};", const PENDING),
        host: tensor_units::with(|units, at| units.wait_for_groups(Queue::Copies, PENDING, at)),
    }
}

/// Loads four 8 × 8 matrices of 16-bit values. Lane `8 * i + j` gives the address of row `j` of matrix `i`.
#[inline(always)]
#[track_caller]
pub(crate) unsafe fn load_matrices<T: Copy>(row: Shared<T>, transposed: bool) -> [u32; 4] {
    on! {
        gpu: {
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
        },
        host: tensor_units::with(|units, at| units.load_matrices(row.0, transposed, at)),
    }
}

/// `sums += a · b` for a 16 × 16 `a` and a 16 × 8 `b` of `T`, which is f16 or bf16.
#[inline(always)]
#[track_caller]
pub(crate) unsafe fn multiply_halves<T: Element>(sums: &mut [f32; 4], a: [u32; 4], b: [u32; 2]) {
    on! {
        gpu: {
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
            if const { matches!(T::DTYPE, crate::math::DType::F16) } {
                multiply!(".f16.f16")
            } else {
                multiply!(".bf16.bf16")
            }
        },
        host: tensor_units::with(|units, at| units.multiply_halves(T::DTYPE, sums, a, b, at)),
    }
}

/// `sums += a · b` for a 16 × 32 `a` and a 32 × 8 `b` of signed bytes. The sums are i32, and wrap.
#[inline(always)]
#[track_caller]
pub(crate) unsafe fn multiply_bytes(sums: &mut [u32; 4], a: [u32; 4], b: [u32; 2]) {
    on! {
        gpu: asm!(
            "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32",
            "{{{0}, {1}, {2}, {3}}}, {{{4}, {5}, {6}, {7}}}, {{{8}, {9}}}, {{{0}, {1}, {2}, {3}}};",
            inout(reg32) sums[0], inout(reg32) sums[1], inout(reg32) sums[2], inout(reg32) sums[3],
            in(reg32) a[0], in(reg32) a[1], in(reg32) a[2], in(reg32) a[3], in(reg32) b[0], in(reg32) b[1],
        ),
        host: tensor_units::with(|units, at| units.multiply_bytes(sums, a, b, at)),
    }
}

/// `sums += a · b` for a 16 × 8 `a` and an 8 × 8 `b`.
#[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
#[inline(always)]
#[track_caller]
pub(crate) unsafe fn multiply_doubles(sums: &mut [f64; 4], a: [f64; 4], b: [f64; 2]) {
    on! {
        gpu: asm!(
            "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64",
            "{{{0}, {1}, {2}, {3}}}, {{{4}, {5}, {6}, {7}}}, {{{8}, {9}}}, {{{0}, {1}, {2}, {3}}};",
            inout(reg64) sums[0], inout(reg64) sums[1], inout(reg64) sums[2], inout(reg64) sums[3],
            in(reg64) a[0], in(reg64) a[1], in(reg64) a[2], in(reg64) a[3], in(reg64) b[0], in(reg64) b[1],
        ),
        host: tensor_units::with(|units, at| units.multiply_doubles(sums, a, b, at)),
    }
}

/// `sums += a · b` for a 16 × 8 `a` and an 8 × 8 `b`, from the 8 × 8 × 4 products that Ampere has.
#[cfg(all(target_arch = "nvptx64", not(target_feature = "sm_90a")))]
#[inline(always)]
pub(crate) unsafe fn multiply_doubles(sums: &mut [f64; 4], a: [f64; 4], b: [f64; 2]) {
    for (i, &a) in a.iter().enumerate() {
        asm!(
            "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {{{0}, {1}}}, {{{2}}}, {{{3}}}, {{{0}, {1}}};",
            inout(reg64) sums[i % 2 * 2], inout(reg64) sums[i % 2 * 2 + 1], in(reg64) a, in(reg64) b[i / 2],
        );
    }
}
