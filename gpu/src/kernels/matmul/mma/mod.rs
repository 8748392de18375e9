//! Ampere's tensor-core kernels: `cp.async` fills a ring of stages, and warps multiply from it with `mma.sync`.
//!
//! An operand must have a stride of 1, and be aligned to a packet along its other axes.

#[cfg(target_feature = "sm_80")]
mod methods;
#[cfg(target_feature = "sm_80")]
mod pipeline;

use core::marker::PhantomData;

use super::{Geometry, Tiled};
use crate::math::{Bf16, DType, Element, F16};

/// A block's tile is square.
const SIDE: u32 = 128;
const STAGES: u32 = 4;

/// The shapes of the kernel for `T`, in which a warp has 64 rows.
struct Mma<T>(PhantomData<T>);

impl<T: Element> Mma<T> {
    const SIZE: u32 = size_of::<T>() as u32;
    /// 16-bit products are so fast that shared memory only keeps up if every fragment is used eight times.
    const WARP_COLS: u32 = if Self::SIZE == 2 { 64 } else { 32 };
    const DEPTH: u32 = if Self::SIZE == 8 { 16 } else { 32 };

    /// The bytes from one line of an operand's tile to the next. The padding spreads a fragment over all banks.
    const fn pitch(k_major: bool) -> u32 {
        match k_major {
            true => Self::DEPTH * Self::SIZE + if Self::SIZE == 2 { 16 } else { 32 },
            false => SIDE * Self::SIZE + if Self::SIZE == 8 { 32 } else { 16 },
        }
    }

    const GEOMETRY: Geometry = Geometry {
        rows: SIDE,
        cols: SIDE,
        depth: Self::DEPTH,
        threads: 32 * (SIDE / 64) * (SIDE / Self::WARP_COLS),
        blocks: if Self::SIZE == 2 { 2 } else { 1 },
        stages: STAGES,
        stage_bytes: 2 * SIDE * Self::pitch(true),
        other_bytes: 0,
    };
}

/// The kernel for `dtype`; for f32, the split method. Hopper's tier has only the one for f64.
pub fn kernel(dtype: DType) -> Tiled {
    macro_rules! ampere {
        ($name:ident, $T:ty) => {
            tiled!(all(target_feature = "sm_80", not(target_feature = "sm_90a")) => $name = pipeline::run::<$T>, Mma<$T>)
        };
    }
    match dtype {
        DType::F16 => ampere!(mma_f16_128x128, F16),
        DType::BF16 => ampere!(mma_bf16_128x128, Bf16),
        DType::F32 => ampere!(mma_split_128x128, f32),
        DType::F64 => tiled!(target_feature = "sm_80" => mma_f64_128x128 = pipeline::run::<f64>, Mma<f64>),
    }
}
