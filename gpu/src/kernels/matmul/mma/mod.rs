//! Ampere's tensor-core kernels: `cp.async` fills a ring of stages, and warps multiply from it with `mma.sync`.
//!
//! An operand must have a stride of 1, and be aligned to a packet along its other axes. Whole packets are read, so
//! lines that run along k must end with one, or be padded with zeros.

#[cfg(any(target_feature = "sm_80", not(target_arch = "nvptx64")))]
mod methods;
#[cfg(any(target_feature = "sm_80", not(target_arch = "nvptx64")))]
mod pipeline;

use core::marker::PhantomData;

use super::{Geometry, Tiled};
use crate::math::{Bf16, DType, F16};

/// The rows of a block's tile.
const ROWS: u32 = 128;

/// The shapes of a kernel for `T` whose tile has `COLS` columns. A warp has 64 rows.
struct Mma<T, const COLS: u32, const DEPTH: u32, const STAGES: u32>(PhantomData<T>);

/// The columns of a warp. 16-bit products are so fast that shared memory only keeps up if they reuse more.
const fn warp_cols<T>() -> u32 {
    if size_of::<T>() == 2 { 64 } else { 32 }
}

/// The bytes from one line of an operand's tile to the next. The padding spreads a fragment over all banks.
const fn pitch<T>(k_major: bool, rows: u32, depth: u32) -> u32 {
    let size = size_of::<T>() as u32;
    match k_major {
        true => depth * size + if size == 2 { 16 } else { 32 },
        false => rows * size + if size == 8 { 32 } else { 16 },
    }
}

impl<T, const COLS: u32, const DEPTH: u32, const STAGES: u32> Mma<T, COLS, DEPTH, STAGES> {
    const THREADS: u32 = 32 * (ROWS / 64) * (COLS / warp_cols::<T>());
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

/// The kernels for `dtype`, largest tile first; for f32, the split method. Hopper's tier has only the one for f64.
pub fn kernels(dtype: DType) -> &'static [Tiled] {
    macro_rules! ampere {
        ($($name:ident = $Mma:ty;)*) => {
            const { &[$(tiled!(all(target_feature = "sm_80", not(target_feature = "sm_90a")) => $name = <$Mma>::run, $Mma)),*] }
        };
    }
    match dtype {
        DType::F16 => ampere! {
            mma_f16_128x256 = Mma<F16, 256, 64, 3>;
            mma_f16_128x128 = Mma<F16, 128, 32, 4>;
        },
        DType::BF16 => ampere! {
            mma_bf16_128x256 = Mma<Bf16, 256, 64, 3>;
            mma_bf16_128x128 = Mma<Bf16, 128, 32, 4>;
        },
        DType::F32 => ampere!(mma_split_128x128 = Mma<f32, 128, 32, 4>;),
        DType::F64 => {
            type Doubles = Mma<f64, 128, 16, 4>;
            const { &[tiled!(target_feature = "sm_80" => mma_f64_128x128 = Doubles::run, Doubles)] }
        }
        _ => &[],
    }
}
