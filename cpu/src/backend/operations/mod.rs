//! Each kind of work as an [`Operation`](super::Operation): the planner that launches it, and its loops for the CPU.
//!
//! What a type's comment asks of its fields is for the caller of [`Queue::run`](super::Queue::run) to uphold.

/// Implements [`Operation`](super::Operation) for a type of plain data. `$host` may call unsafe functions that need no more
/// than `Operation::on_host` promises.
macro_rules! operation {
    ($(<$T:ident: $Bound:path>)? for $Type:ty, |$work:pat_param, $queue:ident| $launch:expr, host: $host:expr) => {
        impl$(<$T: $Bound>)? $crate::backend::Operation for $Type {
            fn launch(&self, $queue: $crate::backend::Queue) -> $crate::Result<()> {
                let $work = *self;
                $launch
            }

            unsafe fn on_host(&self) -> impl Fn() -> $crate::Result<()> + Send + Sync + 'static {
                let work = *self;
                move || {
                    let $work = work;
                    // SAFETY: the caller of `on_host` vouches for the memory, for every call of this closure.
                    unsafe { $host }
                }
            }
        }
    };
}

mod analysis;
pub(crate) mod csr;
mod elementwise;
#[cfg(feature = "fft")]
pub(crate) mod fft;
mod linalg;
mod matmul;
mod ordering;
mod reduce;
mod sequences;

pub(crate) use analysis::{Denoise, DiagonalProduct, EachItem, Merge, Resample, TiledDistances};
pub(crate) use elementwise::Elementwise;
pub(crate) use matmul::{launch_plan, plans};
pub(crate) use ordering::{Count, Locate, ProductsInOrder, Select};
pub(crate) use reduce::Reduce;
pub(crate) use sequences::{Cumsum, Nonzero, Sample, Sort};
