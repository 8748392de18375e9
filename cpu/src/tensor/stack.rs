//! A tensor as a stack of matrices, for kernels that use tiles.

use ironwarp_gpu::tile::stack::Stack;

use crate::plan::stack::{ALIGNMENT, is_loadable, stack_of};
use crate::{Result, Tensor};

impl Tensor {
    pub(crate) fn as_stack(&self) -> Result<Stack> {
        stack_of(self.layout().address, self.dtype(), self.shape(), self.strides())
    }

    /// A stack that tiles can be loaded from, and the tensor that holds it: this one, or a copy whose rows are aligned.
    pub(crate) fn for_tiles(&self) -> Result<(Self, Stack)> {
        let stack = self.as_stack()?;
        if is_loadable(&stack) {
            return Ok((self.clone(), stack));
        }
        // TMA takes no empty tensor, so an empty axis gets one element, which is zero.
        let last = self.ndim() - 1;
        let mut padded = Vec::from_iter(self.shape().iter().map(|&len| len.max(1)));
        padded[last] = padded[last].next_multiple_of(ALIGNMENT / self.dtype().size());
        if self.is_empty() {
            let zeros = Self::zeros(&padded[..], self.dtype(), self.device())?;
            let own = zeros.as_stack()?;
            return Ok((zeros, Stack { shape: stack.shape, ..own }));
        }
        let copy = Self::row_major(&padded, self.dtype(), self.device())?.slice(last, ..self.shape()[last])?;
        copy.assign(self)?;
        let own = copy.as_stack()?;
        Ok((copy, own))
    }
}
