//! Ampere's tensor-core kernels: `cp.async` fills a ring of stages, and warps multiply from it with `mma.sync`.
//!
//! An operand must have a stride of 1, and be aligned to a packet along its other axes. Whole packets are read, so
//! lines that run along k must end with one, or be padded with zeros. Lines of bytes must run along k.

#[cfg(any(target_feature = "sm_80", not(target_arch = "nvptx64")))]
mod copiers;
#[cfg(any(target_feature = "sm_80", not(target_arch = "nvptx64")))]
mod direct;
#[cfg(any(target_feature = "sm_80", not(target_arch = "nvptx64")))]
mod methods;
#[cfg(any(target_feature = "sm_80", not(target_arch = "nvptx64")))]
mod pipeline;

use core::marker::PhantomData;

use super::{Geometry, Tiled};
use crate::math::{Bf16, DType, F16};

/// The rows of a block's tile.
const ROWS: u32 = 128;
/// The values of k in a stage of f32.
const SPLIT_DEPTH: u32 = 32;

/// The shapes of a kernel for `T` whose tile has `COLS` columns. A warp has 64 rows. If it `GATHERS`, `A` comes from the problem's
/// patches.
struct Mma<T, const COLS: u32, const DEPTH: u32, const STAGES: u32, const GATHERS: bool = false>(PhantomData<T>);

/// The bytes from one line of an operand's tile to the next. The padding spreads a fragment over all banks.
pub(super) const fn pitch<T>(k_major: bool, rows: u32, depth: u32) -> u32 {
    let size = size_of::<T>() as u32;
    if k_major { depth * size + if size <= 2 { 16 } else { 32 } } else { rows * size + if size == 8 { 32 } else { 16 } }
}

impl<T, const COLS: u32, const DEPTH: u32, const STAGES: u32, const GATHERS: bool>
    Mma<T, COLS, DEPTH, STAGES, GATHERS>
{
    /// Products of 8 and 16 bits are so fast that shared memory only keeps up if a warp reuses more. Gathering has no registers
    /// for that.
    const WARP_COLS: u32 = if size_of::<T>() <= 2 && !GATHERS { 64 } else { 32 };
    const THREADS: u32 = 32 * (ROWS / 64) * (COLS / Self::WARP_COLS);
    const GEOMETRY: Geometry = Geometry {
        rows: ROWS,
        cols: COLS,
        depth: DEPTH,
        threads: Self::THREADS,
        blocks: 256 / Self::THREADS,
        stages: STAGES,
        stage_bytes: (ROWS + COLS) * pitch::<T>(true, 0, DEPTH),
        other_bytes: 0,
    };
}

/// f64 in one small tile, straight from global memory.
struct Direct;

impl Direct {
    const SIDE: u32 = 32;
    const WARPS: u32 = 4;
    /// It has no stages, but the planner reads a step's traffic from one. Its shared memory takes the sums of all warps but one.
    const GEOMETRY: Geometry = Geometry {
        rows: Self::SIDE,
        cols: Self::SIDE,
        depth: 8 * Self::WARPS,
        threads: 32 * Self::WARPS,
        blocks: 3,
        stages: 1,
        stage_bytes: 2 * Self::SIDE * 8 * Self::WARPS * 8,
        other_bytes: Self::SIDE * Self::SIDE * 8,
    };
}

/// The kernel for f64 that takes any strides.
pub const DIRECT: Tiled = tiled!(target_feature = "sm_80" => mma_f64_32x32 = Direct::run, Direct);

/// Hopper's tier has none of these.
macro_rules! ampere {
    ($($name:ident = $Mma:ty;)*) => {
        const { &[$(tiled!(all(target_feature = "sm_80", not(target_feature = "sm_90a")) => $name = <$Mma>::run, $Mma)),*] }
    };
}

/// The kernels for `dtype`, largest tile first; for f32, the split method. Hopper's tier has only the one for f64.
///
/// The shallow ones fit the 100 KiB of shared memory that a GeForce's multiprocessor has, with eight warps.
pub fn kernels(dtype: DType) -> &'static [Tiled] {
    match dtype {
        DType::I8 => ampere!(i8_mma_128x256 = Mma<i8, 256, 64, 3>;),
        DType::F16 => ampere! {
            mma_f16_128x256 = Mma<F16, 256, 64, 3>;
            mma_f16_128x256_shallow = Mma<F16, 256, 32, 3>;
            mma_f16_128x128 = Mma<F16, 128, 32, 4>;
        },
        DType::BF16 => ampere! {
            mma_bf16_128x256 = Mma<Bf16, 256, 64, 3>;
            mma_bf16_128x256_shallow = Mma<Bf16, 256, 32, 3>;
            mma_bf16_128x128 = Mma<Bf16, 128, 32, 4>;
        },
        DType::F32 => ampere!(mma_split_128x128 = Mma<f32, 128, SPLIT_DEPTH, 4>;),
        DType::F64 => {
            type Doubles = Mma<f64, 128, 16, 4>;
            const { &[tiled!(target_feature = "sm_80" => mma_f64_128x128 = Doubles::run, Doubles)] }
        }
        _ => &[],
    }
}

/// The kernels for `dtype` that gather. A packet of the patches must be a packet of one pixel's channels, and the lines of `B` must
/// run as those of `A` do.
pub fn gathering_kernels(dtype: DType) -> &'static [Tiled] {
    match dtype {
        DType::F16 => ampere! {
            mma_patches_f16_128x128 = Mma<F16, 128, 64, 3, true>;
            mma_patches_f16_128x64 = Mma<F16, 64, 32, 3, true>;
        },
        DType::BF16 => ampere! {
            mma_patches_bf16_128x128 = Mma<Bf16, 128, 64, 3, true>;
            mma_patches_bf16_128x64 = Mma<Bf16, 64, 32, 3, true>;
        },
        DType::F32 => ampere!(mma_patches_split_128x128 = Mma<f32, 128, SPLIT_DEPTH, 4, true>;),
        _ => &[],
    }
}
