//! Matrix products. Every kernel computes `C = alpha · A · Bᵀ + beta · C` for an m × k `A` and an n × k `B`, so that the
//! two operands are handled alike.

/// Defines a tiled kernel from its method, a type with a `GEOMETRY`, and evaluates to its [`Tiled`].
macro_rules! tiled {
    ($($tier:meta)? => $name:ident = $body:expr, $Method:ty) => {
        $crate::kernels::matmul::Tiled {
            kernel: entry!(
                $($tier:)? $name($crate::kernels::matmul::Problem) = $body,
                <$Method>::GEOMETRY.threads,
                <$Method>::GEOMETRY.blocks
            ),
            geometry: <$Method>::GEOMETRY,
        }
    };
}

mod epilogue;
pub mod fma;
pub mod gate;
pub mod gemv;
pub mod mma;
mod patches;
pub mod reduce;
pub mod repack;
#[cfg(any(target_feature = "sm_80", not(target_arch = "nvptx64")))]
pub mod residues;
mod schedule;
#[cfg(any(target_feature = "sm_80", not(target_arch = "nvptx64")))]
mod split;
#[cfg(any(target_feature = "sm_80", not(target_arch = "nvptx64")))]
pub mod survey;
pub mod wgmma;
#[cfg(not(target_feature = "sm_80"))]
pub mod wmma;

pub use epilogue::{Output, Store};
pub use gate::Gate;
pub use patches::{Patches, Place};
pub use schedule::Schedule;

use super::Kernel;
use crate::device::memory::Global;

/// A batch of matrices in global memory. Strides count elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Matrix {
    pub address: u64,
    pub row_stride: i64,
    pub col_stride: i64,
    pub batch_stride: i64,
}

impl Matrix {
    #[inline(always)]
    pub(super) fn at<T: Copy>(&self, batch: u32, row: u32, col: impl Into<u64>) -> Global<T> {
        let batch = i64::from(batch) * self.batch_stride;
        Global::at(self.address).offset(batch + i64::from(row) * self.row_stride + col.into() as i64 * self.col_stride)
    }

    /// Whether an operand's consecutive elements run along k. Otherwise the fast kernels need them to run across it.
    #[inline(always)]
    pub fn is_k_major(&self) -> bool {
        self.col_stride == 1
    }

    /// Whether neighbours along k are at least as close as neighbouring rows.
    #[inline(always)]
    fn runs_along_k(&self) -> bool {
        self.col_stride.unsigned_abs() <= self.row_stride.unsigned_abs()
    }
}

/// The parameter of every tiled kernel.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Problem {
    pub a: Matrix,
    pub b: Matrix,
    pub c: Output,
    pub schedule: Schedule,
    pub k: u32,
    /// Hopper only: the length of the ring of stages in shared memory.
    pub stages: u32,
    /// Hopper only: the bytes that arrive in each. They are fewer than it has room for if the box of `A` is short.
    pub arriving_bytes: u32,
    /// Hopper only: how many blocks, one below the other, share each tile of `B`.
    pub cluster: u32,
    /// Hopper's split method only: where [`wgmma::planes`] put the parts of `B`.
    pub planes: u64,
    /// Whether `A` is `patches`, with a group for each batch. `a` then only tells the direction: if it is k-major, the rows
    /// are the pixels, and otherwise the taps.
    pub gathers: bool,
    pub patches: Patches,
    /// A product of bytes that has a survey is one of [`residues`], with a batch for each modulus.
    pub gate: Gate,
}

impl Problem {
    /// How many of the schedule's items the gate lets run. Call it after the wait for earlier kernels.
    #[cfg(any(target_feature = "sm_80", not(target_arch = "nvptx64")))]
    #[inline(always)]
    unsafe fn items<T>(&self) -> u32 {
        if size_of::<T>() == 1 && self.gate.survey != 0 {
            return self.gate.verdict() * self.schedule.tiles();
        }
        if self.gate.is_open() { self.schedule.items } else { 0 }
    }

    /// The place in `patches` of a row of `A`, or else of a value of k.
    #[inline(always)]
    fn place(&self, batch: u32, index: u32, is_row: bool) -> Place {
        if self.a.is_k_major() == is_row { self.patches.pixel(batch, index) } else { self.patches.tap(index) }
    }
}

/// What one block of a tiled kernel computes, and what it needs.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub rows: u32,
    pub cols: u32,
    /// The values of k in one stage.
    pub depth: u32,
    pub threads: u32,
    /// How many blocks fit a multiprocessor's registers.
    pub blocks: u32,
    /// The number of stages; on Hopper, the most that fit.
    pub stages: u32,
    pub stage_bytes: u32,
    /// Shared memory besides the stages.
    pub other_bytes: u32,
}

/// A tiled kernel.
#[derive(Clone, Copy)]
pub struct Tiled {
    pub kernel: Kernel<Problem>,
    pub geometry: Geometry,
}
