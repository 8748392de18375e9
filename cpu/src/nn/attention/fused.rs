//! Attention by the kernels for f16 and bf16.

use ironwarp_gpu::kernels::attention::{self, MASK_ALIGNMENT, Pass};
use ironwarp_gpu::math::SmallDivisor;

use super::Problem;
use crate::backend::KernelsOnly;
use crate::tensor::Operands;
use crate::{DType, DeviceKind, Expr, Result, Tensor, plan};

/// A new tensor like `model`. Heads that were cut from the rows of one matrix lie in that way again, so that they join with no copy.
fn like(model: &Tensor) -> Result<Tensor> {
    let order = if model.strides()[1] < model.strides()[2] { [0, 2, 1, 3] } else { [0, 1, 2, 3] };
    Tensor::empty(model.shape(), &order, model.dtype(), model.device())
}

/// The mask as words of 64 bits.
fn packed(mask: &Tensor) -> Result<Tensor> {
    let &[batch, keys] = mask.shape() else { unreachable!("the mask's shape is checked") };
    let length = keys.next_multiple_of(MASK_ALIGNMENT);
    let padded = Tensor::zeros([batch, length], DType::Bool, mask.device())?;
    padded.slice(1, ..keys)?.assign(mask)?;
    let bits = padded.reshape([batch, length / 64, 64])?.cast(DType::I64) << Expr::positions([64], mask.device());
    bits.sum(2)?.contiguous()
}

/// What the kernels read. Each tensor of a stack keeps its memory alive.
struct Inputs {
    stacks: Vec<(Tensor, ironwarp_gpu::tile::stack::Stack)>,
    mask: Option<Tensor>,
    deltas: Option<Tensor>,
}

impl Problem {
    pub(super) fn is_fused(&self) -> bool {
        let Self { q, k, v, scale, .. } = self;
        let device = q.device();
        let size = q.shape()[3];
        // The kernels find the largest score before they scale it, and scale in f32.
        let is_plain = (1e-30..1e30).contains(scale) && v.shape()[3] == size && !q.is_empty();
        let target = device.queue().target();
        is_plain
            && device.kind() != DeviceKind::Cpu
            && plan::attention::can_fuse(&target, q.dtype(), size, [q.shape()[2], k.shape()[2]])
    }

    /// `backward` has the output's gradient and the deltas.
    fn inputs(&self, backward: Option<[&Tensor; 2]>) -> Result<Inputs> {
        let tensors = [&self.q, &self.k, &self.v].into_iter().chain(backward.map(|[gradient, _]| gradient));
        Ok(Inputs {
            stacks: tensors.map(Tensor::for_tiles).collect::<Result<_>>()?,
            mask: self.key_mask.as_ref().map(packed).transpose()?,
            deltas: backward.map(|[_, deltas]| deltas.contiguous()).transpose()?,
        })
    }

    /// Fills one or two new `outputs`. The forward pass also fills the `logarithms`.
    fn run(&self, pass: Pass, inputs: &Inputs, logarithms: &Tensor, outputs: &[&Tensor]) -> Result<()> {
        let mut operands = Operands::default();
        inputs.stacks.iter().for_each(|(tensor, _)| _ = operands.read(tensor));
        outputs.iter().for_each(|tensor| _ = operands.fresh(tensor));
        let dtype = self.q.dtype();
        let target = self.q.device().queue().target();
        let kernel = plan::attention::kernel(&target, pass, dtype, self.q.shape()[3]);
        let first_output = outputs[0].as_stack()?;
        let [_, heads, length, _] = first_output.shape;
        let problem = attention::Problem {
            // A pass that has fewer stacks repeats its last.
            inputs: std::array::from_fn(|index| inputs.stacks[index.min(inputs.stacks.len() - 1)].1),
            outputs: [first_output, outputs[outputs.len() - 1].as_stack()?],
            logarithms: if pass == Pass::Forward { operands.fresh(logarithms) } else { operands.read(logarithms) }
                .address,
            deltas: inputs.deltas.as_ref().map_or(0, |deltas| operands.read(deltas).address),
            mask: inputs.mask.as_ref().map_or(0, |mask| operands.read(mask).address),
            scale: self.scale as f32,
            lead: self.lead() as i32,
            parts: plan::attention::parts(kernel, length),
            heads: SmallDivisor::new(heads),
            group: SmallDivisor::new((self.q.shape()[1] / self.k.shape()[1]) as u32),
        };
        let launch = KernelsOnly(|queue| plan::attention::launch(&queue, &target, kernel, dtype, problem));
        // SAFETY: the shapes are checked, the stacks can be loaded from, and the vectors are dense.
        unsafe { operands.run(self.q.device(), &launch) }
    }
}

/// The output and the logarithms.
pub(super) fn forward(problem: &Problem) -> Result<[Tensor; 2]> {
    let output = like(&problem.q)?;
    let logarithms = Tensor::row_major(&output.shape()[..3], DType::F32, output.device())?;
    problem.run(Pass::Forward, &problem.inputs(None)?, &logarithms, &[&output])?;
    Ok([output, logarithms])
}

pub(super) fn backward(
    problem: &Problem,
    gradient: &Tensor,
    logarithms: &Tensor,
    deltas: &Tensor,
) -> Result<[Tensor; 3]> {
    let inputs = problem.inputs(Some([gradient, deltas]))?;
    let [of_queries, of_keys, of_values] = [like(&problem.q)?, like(&problem.k)?, like(&problem.v)?];
    problem.run(Pass::Queries, &inputs, logarithms, &[&of_queries])?;
    problem.run(Pass::KeysAndValues, &inputs, logarithms, &[&of_keys, &of_values])?;
    Ok([of_queries, of_keys, of_values])
}
