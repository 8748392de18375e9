//! Draws whose parameters may differ from one element to the next, and which take as many random words as they need.

mod laws;

pub use laws::Law;

use super::random::Draw;
use super::{Kernel, THREADS, block};
use crate::device::grid;
use crate::device::memory::Global;

/// A dense f64 for each element, or one for all.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Parameter {
    pub address: u64,
    /// 1 or 0.
    pub stride: u64,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Variates {
    /// The output has elements of 8 bytes, and at most [`MAX_LEN`] of them.
    pub draw: Draw,
    pub parameters: [Parameter; 2],
    pub law: Law,
}

/// An element's index takes the low bits of Philox's counter, and the number of its words so far the others.
const INDEX_BITS: u32 = 48;
pub const MAX_LEN: u64 = 1 << INDEX_BITS;

/// # Safety
/// The addresses must be as [`Variates`] describes them.
#[inline(always)]
unsafe fn fill(p: &Variates) {
    let index = block::global_index();
    grid::wait_for_earlier_kernels();
    if index < p.draw.len {
        let stream = Global::<u64>::at(p.draw.stream).read();
        let parameters =
            p.parameters.map(|own| Global::<f64>::at(own.address).offset((index * own.stride) as i64).read());
        let bits = p.law.sample(p.draw.seed, stream, index, parameters);
        Global::<u64>::at(p.draw.output).offset(index as i64).write(bits);
    }
}

/// It takes a thread for each element.
pub const KERNEL: Kernel<Variates> = entry!(variates_f64(Variates) = fill, THREADS, 2);
