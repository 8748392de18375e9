//! The kernels of neural networks, but for their products. In all but those for [`rows`], a thread has one item and needs no other
//! thread, so the CPU runs the same code.

pub mod depthwise;
mod lanes;
pub mod logits;
pub mod normalize;
mod pool;
pub mod rows;
mod unfold;
mod update;

pub use pool::{Pool, Pooling, Unpool};
pub use unfold::Unfold;
pub use update::{Advance, Rule, SEGMENTS, Segment, Update, WEIGHTS_PER_ITEM};

use super::{Kernel, block};
use crate::device::grid;
use crate::math::{DType, Element};

/// Work that is a list of independent items.
pub trait Items: Copy + Send + Sync + 'static {
    fn count(&self) -> u64;

    /// # Safety
    /// `index` is below the count, and the addresses are those of live tensors, whose floats are `T`.
    unsafe fn work<T: Element>(&self, index: u64);

    fn kernel(dtype: DType) -> Kernel<Self>;
}

#[inline(always)]
unsafe fn run<T: Element, P: Items>(items: &P) {
    let index = block::global_index();
    grid::wait_for_earlier_kernels();
    if index < items.count() {
        items.work::<T>(index);
    }
}

/// Defines [`Items::kernel`]. A number after the type is that of the blocks that share a multiprocessor's registers.
macro_rules! kernels {
    ($P:ty $(, $blocks:tt)?: $($names:ident),*) => {
        fn kernel(dtype: $crate::math::DType) -> $crate::kernels::Kernel<Self> {
            #[inline(always)]
            unsafe fn run<T: Element>(items: &$P) {
                super::run::<T, $P>(items)
            }
            entry_per_dtype! { lookup($P) = run $(, $blocks)?: $($names),* }
            lookup(dtype)
        }
    };
}
use kernels;
