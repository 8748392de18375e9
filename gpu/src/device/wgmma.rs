//! Hopper's asynchronous matrix instructions, issued by a warpgroup of four warps.
//!
//! All four warps must call each function together. Warp `w` holds rows `16 * w..16 * w + 16` of the sums, as a row
//! of the 16 × 8 blocks that [`mma`](super::mma) describes.

#[cfg(target_arch = "nvptx64")]
use core::arch::asm;

use super::memory::Shared;
#[cfg(not(target_arch = "nvptx64"))]
use super::tensor_units::{self, LeftOperand, Queue, SharedOperand};
use crate::math::{DType, Element};

/// Tells the tensor cores where a 16-deep slice of a tile lies in shared memory.
#[derive(Clone, Copy)]
pub(crate) struct Descriptor {
    low: u32,
    high: u32,
}

impl Descriptor {
    /// A tile of `row_bytes`-byte rows (64 or 128) with the swizzle of that width. If the rows run along m or n, the
    /// next 64 of those start `box_bytes` later.
    #[inline(always)]
    pub fn new(tile: Shared<u8>, row_bytes: u32, box_bytes: u32) -> Self {
        let swizzle = if row_bytes == 128 { 1 } else { 2 };
        Self { low: ((tile.0 & 0x3ffff) / 16) | (box_bytes / 16) << 16, high: (8 * row_bytes / 16) | swizzle << 30 }
    }

    #[inline(always)]
    pub fn offset(self, bytes: u32) -> Self {
        Self { low: self.low + bytes / 16, ..self }
    }

    #[inline(always)]
    fn bits(self) -> u64 {
        u64::from(self.high) << 32 | u64::from(self.low)
    }
}

/// One thread's share of a 64-row block of sums. A product runs in the background: the sums must not be touched
/// between it and [`finish`].
pub(crate) trait Sums: AsMut<[f32]> {
    /// `self = a · b`, or `+=` if `add`, for `T` f16 or bf16. The constants are 1 where a tile's rows run across k.
    unsafe fn multiply<T: Element, const A: u32, const B: u32>(&mut self, a: Descriptor, b: Descriptor, add: bool);

    /// The same for an `a` in registers, laid out as for `mma.sync`.
    unsafe fn multiply_registers<T: Element, const B: u32>(&mut self, a: [u32; 4], b: Descriptor, add: bool);
}

#[cfg(target_arch = "nvptx64")]
macro_rules! wgmma {
    ($sums:ident[$($i:literal)*], $add:ident, $cols:literal, $types:literal, $tail:literal, $($operand:tt)*) => {
        asm!(
            "{{ .reg .pred add; setp.ne.u32 add, {add}, 0;",
            concat!("wgmma.mma_async.sync.aligned.m64n", $cols, $types),
            concat!("{{{0}", $(", {", $i, "}",)* "}}, ", $tail, "; }}"),
            inout(reg32) $sums[0], $(inout(reg32) $sums[$i],)* add = in(reg32) u32::from($add), $($operand)*
        )
    };
}

#[cfg(target_arch = "nvptx64")]
macro_rules! sums {
    ($($cols:literal: $registers:tt)*) => {$(
        impl Sums for [f32; $cols / 2] {
            #[inline(always)]
            unsafe fn multiply<T: Element, const A: u32, const B: u32>(&mut self, a: Descriptor, b: Descriptor, add: bool) {
                if const { matches!(T::DTYPE, DType::F16) } {
                    wgmma!(self $registers, add, $cols, "k16.f32.f16.f16", "{a}, {b}, add, 1, 1, {A}, {B}",
                        a = in(reg64) a.bits(), b = in(reg64) b.bits(), A = const A, B = const B);
                } else {
                    wgmma!(self $registers, add, $cols, "k16.f32.bf16.bf16", "{a}, {b}, add, 1, 1, {A}, {B}",
                        a = in(reg64) a.bits(), b = in(reg64) b.bits(), A = const A, B = const B);
                }
            }

            #[inline(always)]
            unsafe fn multiply_registers<T: Element, const B: u32>(&mut self, a: [u32; 4], b: Descriptor, add: bool) {
                if const { matches!(T::DTYPE, DType::F16) } {
                    wgmma!(self $registers, add, $cols, "k16.f32.f16.f16", "{{{a0}, {a1}, {a2}, {a3}}}, {b}, add, 1, 1, {B}",
                        a0 = in(reg32) a[0], a1 = in(reg32) a[1], a2 = in(reg32) a[2], a3 = in(reg32) a[3],
                        b = in(reg64) b.bits(), B = const B);
                } else {
                    wgmma!(self $registers, add, $cols, "k16.f32.bf16.bf16", "{{{a0}, {a1}, {a2}, {a3}}}, {b}, add, 1, 1, {B}",
                        a0 = in(reg32) a[0], a1 = in(reg32) a[1], a2 = in(reg32) a[2], a3 = in(reg32) a[3],
                        b = in(reg64) b.bits(), B = const B);
                }
            }
        }
    )*};
}

#[cfg(target_arch = "nvptx64")]
sums! {
    16: [1 2 3 4 5 6 7]
    32: [1 2 3 4 5 6 7 8 9 10 11 12 13 14 15]
    64: [1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31]
    128: [
        1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38 39 40
        41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63
    ]
    256: [
        1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38 39 40
        41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64 65 66 67 68 69 70 71 72 73 74 75 76 77
        78 79 80 81 82 83 84 85 86 87 88 89 90 91 92 93 94 95 96 97 98 99 100 101 102 103 104 105 106 107 108 109 110
        111 112 113 114 115 116 117 118 119 120 121 122 123 124 125 126 127
    ]
}

#[cfg(not(target_arch = "nvptx64"))]
impl<const LEN: usize> Sums for [f32; LEN] {
    #[track_caller]
    unsafe fn multiply<T: Element, const A: u32, const B: u32>(&mut self, a: Descriptor, b: Descriptor, add: bool) {
        let a = SharedOperand { descriptor: a.bits(), is_k_major: A == 0 };
        let b = SharedOperand { descriptor: b.bits(), is_k_major: B == 0 };
        emulate(T::DTYPE, self, LeftOperand::Shared(a), b, add);
    }

    #[track_caller]
    unsafe fn multiply_registers<T: Element, const B: u32>(&mut self, a: [u32; 4], b: Descriptor, add: bool) {
        let b = SharedOperand { descriptor: b.bits(), is_k_major: B == 0 };
        emulate(T::DTYPE, self, LeftOperand::Registers(a), b, add);
    }
}

#[cfg(not(target_arch = "nvptx64"))]
#[track_caller]
fn emulate(dtype: DType, sums: &mut [f32], a: LeftOperand, b: SharedOperand, add: bool) {
    if !add {
        sums.fill(0.0);
    }
    tensor_units::with(|units, at| units.multiply_tiles(dtype, sums, a, b, at));
}

/// `sums = a · b`, or `+=` if `add`, for slices of 32 signed bytes along k. The sums are i32, and wrap.
#[inline(always)]
#[track_caller]
pub(crate) unsafe fn multiply_bytes(sums: &mut [u32; 128], a: Descriptor, b: Descriptor, add: bool) {
    on! {
        gpu: wgmma!(
            sums[
                1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38
                39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64 65 66 67 68 69 70 71 72 73
                74 75 76 77 78 79 80 81 82 83 84 85 86 87 88 89 90 91 92 93 94 95 96 97 98 99 100 101 102 103 104 105
                106 107 108 109 110 111 112 113 114 115 116 117 118 119 120 121 122 123 124 125 126 127
            ],
            add, 256, "k32.s32.s8.s8", "{a}, {b}, add", a = in(reg64) a.bits(), b = in(reg64) b.bits()
        ),
        host: {
            if !add {
                sums.fill(0);
            }
            let [a, b] = [a, b].map(|operand| SharedOperand { descriptor: operand.bits(), is_k_major: true });
            tensor_units::with(|units, at| units.multiply_byte_tiles(sums, a, b, at))
        },
    }
}

/// Orders earlier writes to registers before the products that follow.
#[inline(always)]
pub(crate) unsafe fn begin() {
    #[cfg(target_arch = "nvptx64")]
    asm!("wgmma.fence.sync.aligned;");
}

/// Closes a group of products.
#[inline(always)]
pub(crate) unsafe fn commit() {
    on! {
        gpu: asm!("wgmma.commit_group.sync.aligned;"),
        host: tensor_units::with(|units, _| units.commit(Queue::Products)),
    }
}

/// Waits until at most `PENDING` groups are unfinished.
#[inline(always)]
#[track_caller]
pub(crate) unsafe fn wait_for_groups<const PENDING: u32>() {
    on! {
        gpu: asm!("wgmma.wait_group.sync.aligned {};", const PENDING),
        host: tensor_units::with(|units, at| units.wait_for_groups(Queue::Products, PENDING, at)),
    }
}

/// Waits for every group, after which `sums` can be used.
#[inline(always)]
#[track_caller]
pub(crate) unsafe fn finish(sums: &mut impl Sums) {
    wait_for_groups::<0>();
    // Nothing else tells the compiler that the values changed here and not where the product was issued.
    settle(sums);
}

/// Computes `sums` before this point, and not again after it.
#[inline(always)]
pub(crate) unsafe fn settle(sums: &mut impl Sums) {
    on! {
        gpu: {
            for sum in sums.as_mut() {
                asm!("// {}", inout(reg32) * sum);
            }
        },
        host: _ = sums.as_mut(),
    }
}

/// Gives `sums` any values, at no cost, before a product that does not add to them.
#[inline(always)]
pub(crate) unsafe fn forget(sums: &mut impl Sums) {
    on! {
        gpu: {
            for sum in sums.as_mut() {
                asm!("// {}", out(reg32) * sum);
            }
        },
        host: sums.as_mut().fill(f32::NAN),
    }
}

/// Computes `registers` before this point. ptxas runs products one at a time if their operands are written between them.
#[inline(always)]
pub(crate) unsafe fn settle_words(registers: &mut [u32]) {
    on! {
        gpu: {
            for register in registers {
                asm!("// {}", inout(reg32) * register);
            }
        },
        host: _ = registers,
    }
}

/// Stores four 8 × 8 matrices of 16-bit values. Lane `8 * i + j` gives the address of row `j` of matrix `i`.
#[inline(always)]
#[track_caller]
pub(crate) unsafe fn store_matrices(row: Shared<u8>, r: [u32; 4]) {
    on! {
        gpu: asm!(
            "stmatrix.sync.aligned.m8n8.x4.shared.b16 [{}], {{{}, {}, {}, {}}};",
            in(reg32) row.0, in(reg32) r[0], in(reg32) r[1], in(reg32) r[2], in(reg32) r[3],
        ),
        host: tensor_units::with(|units, at| units.store_matrices(row.0, r, at)),
    }
}

/// Hands this warpgroup's registers above `COUNT` per thread back to the block.
#[inline(always)]
pub(crate) unsafe fn shrink_registers<const COUNT: u32>() {
    #[cfg(target_arch = "nvptx64")]
    asm!("setmaxnreg.dec.sync.aligned.u32 {};", const COUNT);
}

/// Waits until this warpgroup can have `COUNT` registers per thread, and takes them.
#[inline(always)]
pub(crate) unsafe fn grow_registers<const COUNT: u32>() {
    #[cfg(target_arch = "nvptx64")]
    asm!("setmaxnreg.inc.sync.aligned.u32 {};", const COUNT);
}

/// Waits until the other of two warpgroups has called [`pass_turn`] for this one, number `group`.
#[inline(always)]
#[track_caller]
pub(crate) unsafe fn wait_for_turn(group: u32) {
    on! {
        gpu: asm!("bar.sync {}, 256;", in(reg32) 1 + group),
        host: tensor_units::with(|units, at| units.sync_named(1 + group, 256, at)),
    }
}

#[inline(always)]
#[track_caller]
pub(crate) unsafe fn pass_turn(to_group: u32) {
    on! {
        gpu: asm!("bar.arrive {}, 256;", in(reg32) 1 + to_group),
        host: tensor_units::with(|units, at| units.arrive_at_named(1 + to_group, 256, at)),
    }
}
