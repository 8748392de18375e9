//! Softmax: one kernel for rows that fit a block's registers, and otherwise three trips.

use super::Reduction;
use crate::backend::KernelsOnly;
use crate::plan;
use crate::plan::reduce::{launch_softmax, longest_softmax};
use crate::tensor::expr::Kind;
use crate::tensor::{Operands, tape};
use crate::{DeviceKind, Expr, Result, Tensor};

impl Expr {
    /// eˣ divided by the sum of eˣ along `axis`, with no overflow on the way. Integers give f64. A line with a NaN or +∞
    /// in it, or with nothing but −∞, gives NaN.
    pub fn softmax(&self, axis: usize) -> Result<Tensor> {
        let of = Reduction::new("softmax", self, axis.into())?;
        of.check_real()?;
        if of.input.is_followed() {
            return of.input.to_tensor(&of.device)?.softmax_on_tape(axis);
        }
        let _paused = tape::Pause::new();
        let dtype = of.float_dtype();
        if of.device.kind() == DeviceKind::Cpu || !of.is_innermost(axis) || of.count() > longest_softmax(dtype) {
            let peak = Expr::from(of.peak(of.floats())?);
            return ((of.floats() - &peak).exp() / of.exponentials(&peak, false)?).cast(dtype).eval();
        }
        let output = Tensor::empty(&of.shape, &of.order, dtype, &of.device)?;
        let input = match &of.input.0.kind {
            Kind::Tensor(input) if input.dtype() == dtype && input.view.is_dense_in(of.order.iter().copied()) => input,
            _ => {
                output.fill_fresh(of.input.clone())?;
                &output
            }
        };
        if !output.is_empty() {
            let mut operands = Operands::default();
            let from = operands.read(input);
            let to = operands.fresh(&output);
            plan::log(format_args!("softmax {:?} {dtype}", of.shape));
            // SAFETY: both are dense in one order on this device, with rows that are short enough.
            unsafe { operands.run(&of.device, &KernelsOnly(|queue| launch_softmax(&queue, from, to, of.count()))) }?;
        }
        Ok(output)
    }
}

impl Reduction {
    /// Whether the elements along `axis` are neighbours in memory.
    fn is_innermost(&self, axis: usize) -> bool {
        self.order.iter().rev().take_while(|&&other| other != axis).all(|&other| self.shape[other] == 1)
    }
}

impl Tensor {
    /// The softmax along `axis`, as [`Expr::softmax`] gives it.
    pub fn softmax(&self, axis: usize) -> Result<Self> {
        Expr::from(self).softmax(axis)
    }
}
