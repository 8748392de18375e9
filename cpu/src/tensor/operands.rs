//! The tensors of one operation. Declaring a tensor here is how work gets its address.

use smallvec::SmallVec;

use super::deferral::Writing;
use super::{Tensor, tape};
use crate::backend::{Claims, Intent, Operation, recording};
use crate::plan::layout::View;
use crate::{Device, Result};

/// What an operation reads and writes.
///
/// ```text
/// let mut operands = Operands::default();
/// let work = Ranking { values: operands.read(&values).address, ranks: operands.write(&ranks).address, .. };
/// unsafe { operands.run(device, &work) }?;
/// ```
#[derive(Default)]
pub(crate) struct Operands<'a> {
    claims: Claims<'a>,
    /// The tensors that are read, and have yet to be computed.
    pending: SmallVec<[&'a Tensor; 2]>,
    /// The tensors that recipes must have read before they are overwritten.
    written: SmallVec<[&'a Tensor; 2]>,
    /// Whether a tape would have to record the operation. One that has a rule runs paused.
    needs_a_rule: bool,
}

impl<'a> Operands<'a> {
    /// Declares a tensor. If a graph is being recorded, it keeps the tensor's storage.
    #[inline]
    pub fn add(&mut self, tensor: &'a Tensor, intent: Intent) -> &'a View {
        if intent == Intent::Write {
            self.written.push(tensor);
            self.needs_a_rule |= tensor.is_on_a_tape();
        } else if tensor.is_pending() {
            self.pending.push(tensor);
        }
        self.claims.add(tensor.storage.usage(), intent);
        self.fresh(tensor)
    }

    /// Declares a tensor that is written, by a caller who has seen to the [recipes](super::deferral) that concern it.
    #[inline]
    pub(super) fn write_at_once(&mut self, tensor: &'a Tensor) -> &'a View {
        self.claims.add(tensor.storage.usage(), Intent::Write);
        self.fresh(tensor)
    }

    #[inline]
    pub fn read(&mut self, tensor: &'a Tensor) -> &'a View {
        self.add(tensor, Intent::Read)
    }

    /// Declares a tensor that is written, and perhaps read.
    #[inline]
    pub fn write(&mut self, tensor: &'a Tensor) -> &'a View {
        self.add(tensor, Intent::Write)
    }

    /// Declares a tensor that the caller has just made. No other thread or stream has it, so it needs no claim.
    #[inline]
    pub fn fresh(&mut self, tensor: &'a Tensor) -> &'a View {
        self.needs_a_rule |= tensor.is_followed();
        recording::keep(&tensor.storage);
        &tensor.view
    }

    /// Computes what has been put off and must come first. Then it claims the tensors and runs `operation`, as one step.
    ///
    /// # Safety
    /// The tensors must be on `device`. The operation must stay within them, write only to those that were declared for
    /// that, and meet the conditions that its type states.
    #[inline]
    pub unsafe fn run(&self, device: &Device, operation: &impl Operation) -> Result<()> {
        if self.needs_a_rule {
            return Err(tape::no_rule("this operation"));
        }
        for tensor in &self.pending {
            tensor.compute_if_pending()?;
        }
        let mut writing = SmallVec::<[Writing; 2]>::new();
        for tensor in &self.written {
            writing.push(Writing::begin(tensor)?);
        }
        // SAFETY: the tensors are borrowed, so their buffers are alive, and the caller vouches for the rest.
        unsafe { device.queue().run(&self.claims, operation) }
    }
}
