//! The launches of fused attention.

use ironwarp_gpu::kernels::Kernel;
use ironwarp_gpu::kernels::attention::{self, LEAST_SHARED_BYTES, MAX_LENGTH, Pass, Problem};
use ironwarp_gpu::math::{DType, SmallDivisor};

use super::stack::tensor_map;
use super::{Grid, Launcher, Target, Tier};
use crate::Result;

/// Whether there are kernels for heads of this `size`, and for so many queries and keys.
pub(crate) fn can_fuse(target: &Target, dtype: DType, size: usize, lengths: [usize; 2]) -> bool {
    let has_tensor_cores = target.tier >= Tier::Sm80 && target.shared_bytes >= LEAST_SHARED_BYTES;
    let fits = lengths.iter().all(|length| (1..=MAX_LENGTH).contains(length));
    has_tensor_cores && fits && matches!(dtype, DType::F16 | DType::BF16) && matches!(size, 64 | 128)
}

pub(crate) fn kernel(target: &Target, pass: Pass, dtype: DType, size: usize) -> Kernel<Problem> {
    attention::kernel(pass, dtype, size, target.tier == Tier::Sm90a)
}

/// The parts into which a `kernel` cuts a head of this `length`. A block takes one position for every two threads.
pub(crate) fn parts(kernel: Kernel<Problem>, length: u32) -> SmallDivisor {
    SmallDivisor::new(length.div_ceil(kernel.threads / 2))
}

pub(crate) fn launch(
    launcher: &impl Launcher,
    target: &Target,
    kernel: Kernel<Problem>,
    dtype: DType,
    problem: Problem,
) -> Result<()> {
    let [batches, heads, ..] = problem.outputs[0].shape;
    let blocks = u64::from(batches) * u64::from(heads) * u64::from(problem.parts.value);
    let grid = Grid { shared_bytes: target.shared_bytes, ..Grid::of(blocks) };
    super::log(format_args!("{}: {blocks} blocks", kernel.name));
    let maps = problem.inputs.map(|stack| tensor_map(&stack, dtype));
    launcher.launch(kernel, grid, problem, if target.tier == Tier::Sm90a { &maps } else { &[] })
}
