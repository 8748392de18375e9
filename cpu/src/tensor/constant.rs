//! Single elements as numbers in expressions, on which the host computes at once. The Python package holds `x[i]` so.

use super::expr::{Bits, Expr, Kind};
use super::Tensor;
use crate::backend::recording;
use crate::{Device, DeviceKind, Result};

#[doc(hidden)]
impl Expr {
    /// The tensor that it is, if it is no more than that.
    #[inline]
    pub fn as_tensor(&self) -> Option<&Tensor> {
        if let Kind::Tensor(tensor) = &self.0.kind { Some(tensor) } else { None }
    }

    /// This number as a tensor without axes. A graph that is being recorded does not make it again.
    pub fn stored_on(&self, device: &Device) -> Result<Tensor> {
        recording::paused(|| self.to_tensor(device))
    }
}

#[doc(hidden)]
impl Tensor {
    /// The only element as a number of this dtype, if the host has it without waiting, and no graph needs to read it again.
    #[inline]
    pub fn constant(&self) -> Result<Option<Expr>> {
        if self.ndim() > 0 || self.device.kind() != DeviceKind::Cpu || recording::is_open() || self.is_pending() {
            return Ok(None);
        }
        let mut bits = Bits::default();
        self.copy_to_bytes(&mut bytemuck::bytes_of_mut(&mut bits)[..self.dtype().size()])?;
        Ok(Some(Expr::constant(bits, self.dtype())))
    }

    /// The address of the first element, to compare with another's. [`Tensor::raw_address`] is the one to use it by.
    pub fn first_address(&self) -> u64 {
        self.view.address
    }
}
