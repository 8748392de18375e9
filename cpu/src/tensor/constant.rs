//! Single elements as numbers in expressions, on which the host computes at once. The Python package holds `x[i]` so.

use super::axis::from_start;
use super::expr::{Arguments, Bits, Expr, Kind, converted, folded};
use super::transfer::READING;
use super::{Number, Tensor, deferral, tape};
use crate::backend::recording;
use crate::{Device, DeviceKind, Result};

/// A kernel and one read take less time than more reads do, or than the host's arithmetic on more nodes.
const MAX_READS: u32 = 2;
const MAX_NODES: u32 = 64;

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

    /// The number that an expression of single elements comes to, if some are pending and [`Self::on_host`] gives one.
    fn worked_out(&self, mut reads: u32) -> Result<Option<Self>> {
        let mut number = None;
        if self.may_be_pending() {
            deferral::fused(self, &self.shape_for("item", None)?, |value| {
                number = value.on_host(&mut reads)?;
                Ok(())
            })?;
        }
        Ok(number)
    }

    /// The value of an expression of single elements, unless it is long, or takes more than so many `reads` from a GPU.
    fn on_host(&self, reads: &mut u32) -> Result<Option<Self>> {
        match &self.0.kind {
            _ if self.0.weight > MAX_NODES => Ok(None),
            Kind::Number(_) => Ok(Some(self.clone())),
            Kind::Tensor(tensor) => {
                if !tensor.is_on_host() && tensor.copied_element().is_none() {
                    let Some(left) = reads.checked_sub(1) else { return Ok(None) };
                    *reads = left;
                }
                Ok(Some(Self::constant(tensor.read_element()?, tensor.dtype())))
            }
            &Kind::Apply(op, dtype, ref arguments) => {
                let numbers: Option<Arguments> = arguments.iter().map(|x| x.on_host(reads)).collect::<Result<_>>()?;
                Ok(numbers.map(|numbers| Self::constant(folded(op, dtype, &numbers), self.dtype())))
            }
            Kind::Position(..) | Kind::Gather(..) | Kind::Invalid(_) => Ok(None),
        }
    }
}

#[doc(hidden)]
impl Tensor {
    /// The only element as a number of this dtype, if the host has it without waiting, and no graph needs to read it again.
    #[inline]
    pub fn constant(&self) -> Result<Option<Expr>> {
        if self.ndim() > 0 || recording::is_open() || self.is_pending() || self.is_followed() {
            return Ok(None);
        }
        let bits = if self.is_on_host() { Some(self.element_bits()?) } else { self.copied_element() };
        Ok(bits.map(|bits| Expr::constant(bits, self.dtype())))
    }

    /// As [`Self::constant`], for the element at `indices`. It is also `None` unless there is one within each axis.
    #[inline]
    pub fn constant_at(&self, indices: &[isize]) -> Result<Option<Expr>> {
        if !self.is_on_host()
            || indices.len() != self.ndim()
            || recording::is_open()
            || self.is_pending()
            || self.is_followed()
        {
            return Ok(None);
        }
        let mut offset = 0;
        for ((&index, &len), &stride) in indices.iter().zip(self.shape()).zip(self.strides()) {
            let Some(index) = from_start(index, len) else { return Ok(None) };
            offset += index as isize * stride;
        }
        let size = self.dtype().size();
        let address = self.view.address.wrapping_add_signed((offset * size as isize) as i64);
        let mut bits = Bits::default();
        // SAFETY: each index is within its axis.
        unsafe {
            self.device.backend.download(&self.storage, address, &mut bytemuck::bytes_of_mut(&mut bits)[..size])
        }?;
        Ok(Some(Expr::constant(bits, self.dtype())))
    }

    /// As [`Tensor::number`], for a program that reads many single elements. If this one is pending, and follows from a few
    /// others, the host reads those and does the arithmetic.
    pub fn number_for_host(&self) -> Result<Number> {
        self.check_single()?;
        self.refuse_if_followed(READING)?;
        let _paused = tape::Pause::new();
        match Expr::from(self).worked_out(MAX_READS)?.and_then(|value| value.number()) {
            Some(number) => Ok(number),
            None => Ok(Number::from_bits(self.read_element()?, self.dtype())),
        }
    }

    /// As [`Tensor::assign`], for a tensor without axes. A number goes straight to the host's memory, or to its copy of a GPU's.
    #[inline]
    pub(super) fn assign_element(&self, mut value: Expr) -> Result<()> {
        if recording::is_open() || self.is_recorded_with(&value) {
            return self.assign(value);
        }
        let _paused = tape::Pause::new();
        // A kernel's result would end the host's copy, and the next read would have to wait for another.
        if value.0.rank == 0
            && !self.is_on_host()
            && self.has_pages()
            && value.shape_for("assign", Some(&self.device)).is_ok()
        {
            value = value.worked_out(0)?.unwrap_or(value);
        }
        let value = value.fitting(self.dtype());
        let Kind::Number(bits) = value.0.kind else { return self.assign(value) };
        let bits = converted(bits, value.dtype(), self.dtype());
        if self.is_on_host() {
            // SAFETY: the tensor has these bytes.
            return unsafe { self.upload(0, &bytemuck::bytes_of(&bits)[..self.dtype().size()]) };
        }
        self.write_through_pages(bits, || self.assign(value))
    }

    fn is_on_host(&self) -> bool {
        self.device.kind() == DeviceKind::Cpu
    }

    fn read_element(&self) -> Result<Bits> {
        if self.is_on_host() { self.element_bits() } else { self.element_through_page() }
    }

    /// The address of the first element, to compare with another's. [`Tensor::raw_address`] is the one to use it by.
    pub fn first_address(&self) -> u64 {
        self.view.address
    }
}
