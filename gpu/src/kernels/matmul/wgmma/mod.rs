//! Hopper's kernels: persistent blocks, in which one thread feeds a ring of stages through TMA and up to three
//! warpgroups multiply from it with `wgmma`. [`pipeline`] is the kernel; [`half`], [`single`] and [`bytes`] are its methods.
//!
//! An operand must have a stride of 1, and be aligned to a packet along its other axes. The second parameter of each
//! kernel has three tensor maps, of `A`, `B` and `C`, with the 128-byte swizzle and the boxes given here.

#[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
mod bytes;
#[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
mod channel;
#[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
mod half;
#[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
mod outbox;
#[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
mod pipeline;
pub mod planes;
#[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
mod single;

use core::marker::PhantomData;

use super::{Geometry, Tiled};
use crate::math::DType;
use crate::{bf16, f16};

/// Operands of 8 and 16 bits are loaded in boxes of so many lines, each of 128 bytes.
pub const BOX_LINES: u32 = 64;
#[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
const BOX_BYTES: u32 = BOX_LINES * 128;
/// The box that 16-bit results are stored in: one warp's rows.
pub const STORE_BOX: [u32; 2] = [64, 16];

/// The box that an f32 `A` is loaded in.
pub const fn single_box(k_major: bool) -> [u32; 2] {
    if k_major { [32, 128] } else { [32, 32] }
}

/// The most shared memory that a block can have.
const SHARED_BYTES: u32 = 227 * 1024;
/// Room for a full and an empty barrier per stage.
const BARRIER_BYTES: u32 = crate::tile::ring::BARRIER_BYTES * MAX_STAGES;
const MAX_STAGES: u32 = 16;
/// Each warp has two store boxes, and fills one while the other is read.
const STAGING_BYTES: u32 = 2 * STORE_BOX[0] * STORE_BOX[1] * 2;

/// Consumers with `registers` registers of sums borrow from the producer, which takes a whole warpgroup to give.
const fn geometry(groups: u32, cols: u32, depth: u32, registers: u32, stage_bytes: u32, staging: u32) -> Geometry {
    let (other_bytes, borrows) = (4 * groups * staging + BARRIER_BYTES, registers >= 128);
    let stages = (SHARED_BYTES - other_bytes) / stage_bytes;
    Geometry {
        rows: 64 * groups,
        cols,
        depth,
        threads: 128 * groups + if borrows { 128 } else { 32 },
        blocks: if groups == 1 { 2 } else { 1 },
        stages: if stages < MAX_STAGES { stages } else { MAX_STAGES },
        stage_bytes,
        other_bytes,
    }
}

/// f16 or bf16, in [tiles](crate::tile) of `ROWS` × `COLS`. A warpgroup has 64 of the rows.
struct Half<T, const ROWS: usize, const COLS: usize>(PhantomData<T>);

impl<T, const ROWS: usize, const COLS: usize> Half<T, ROWS, COLS> {
    const GEOMETRY: Geometry =
        geometry(ROWS as u32 / 64, COLS as u32, 64, COLS as u32 / 2, (ROWS + COLS) as u32 * 64 * 2, STAGING_BYTES);
}

/// i8: two warpgroups, each with 64 rows and 256 columns.
struct Bytes;

impl Bytes {
    const GEOMETRY: Geometry = geometry(2, 256, 128, 128, (128 + 256) * 128, 0);
}

/// f32, split into so many `PARTS`: two warpgroups, each with 64 rows and `SUMS` sums per thread.
struct Single<const PARTS: usize, const SUMS: usize>;

impl<const PARTS: usize, const SUMS: usize> Single<PARTS, SUMS> {
    const COLS: u32 = 2 * SUMS as u32;
    const A_BYTES: u32 = 128 * planes::DEPTH * 4;
    const B_BYTES: u32 = planes::tile_bytes(PARTS, Self::COLS);
    const GEOMETRY: Geometry =
        geometry(2, Self::COLS, planes::DEPTH, 2 * SUMS as u32, Self::A_BYTES + Self::B_BYTES, 0);
}

macro_rules! kernels {
    ($gathers:literal: $($name:ident = $Method:ty;)*) => {
        const { &[$(tiled!(target_feature = "sm_90a" => $name = pipeline::run::<$Method, $gathers>, $Method)),*] }
    };
}

/// f32 in three products. It needs a survey.
pub const SCALED: Tiled = kernels!(false: wgmma_scaled_128x128 = Single<2, 64>;)[0];

/// The kernels for `dtype`, largest tile first. Those for f16 and bf16 can also gather.
pub fn kernels(dtype: DType) -> &'static [Tiled] {
    match dtype {
        DType::F16 => kernels! { true:
            wgmma_f16_128x256 = Half<f16, 128, 256>;
            wgmma_f16_192x128 = Half<f16, 192, 128>;
            wgmma_f16_128x128 = Half<f16, 128, 128>;
            wgmma_f16_192x64 = Half<f16, 192, 64>;
            wgmma_f16_64x128 = Half<f16, 64, 128>;
            wgmma_f16_64x64 = Half<f16, 64, 64>;
        },
        DType::BF16 => kernels! { true:
            wgmma_bf16_128x256 = Half<bf16, 128, 256>;
            wgmma_bf16_192x128 = Half<bf16, 192, 128>;
            wgmma_bf16_128x128 = Half<bf16, 128, 128>;
            wgmma_bf16_192x64 = Half<bf16, 192, 64>;
            wgmma_bf16_64x128 = Half<bf16, 64, 128>;
            wgmma_bf16_64x64 = Half<bf16, 64, 64>;
        },
        DType::F32 => kernels! { false:
            wgmma_split_128x128 = Single<3, 64>;
            wgmma_split_128x64 = Single<3, 32>;
            wgmma_split_128x32 = Single<3, 16>;
            wgmma_split_128x16 = Single<3, 8>;
        },
        DType::I8 => kernels!(false: i8_wgmma_128x256 = Bytes;),
        _ => &[],
    }
}

/// The kernels for `dtype` that can gather. For f32 that takes the driver long to compile, so a plain product does without.
pub fn gathering_kernels(dtype: DType) -> &'static [Tiled] {
    if dtype != DType::F32 {
        return kernels(dtype);
    }
    kernels! { true:
        wgmma_split_patches_128x128 = Single<3, 64>;
        wgmma_split_patches_128x64 = Single<3, 32>;
        wgmma_split_patches_128x32 = Single<3, 16>;
        wgmma_split_patches_128x16 = Single<3, 8>;
    }
}
