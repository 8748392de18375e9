//! The device's copies of the host slices that a launch takes.

use crate::{DType, Device, DeviceKind, Result, Tensor};

/// What an `Out` starts with on the emulator. It is a NaN in f32 and in f64, which arithmetic hands on unchanged.
const UNWRITTEN: [u8; 4] = 0xfff9_5aa5_u32.to_le_bytes();

/// A host slice, as bytes.
pub(super) enum Slice<'a> {
    In(&'a [u8]),
    Out(&'a mut [u8]),
    InOut(&'a mut [u8]),
}

pub(super) struct Staged<'a> {
    pub copy: Tensor,
    /// Among the arguments.
    pub position: usize,
    element_size: usize,
    slice: Slice<'a>,
}

impl<'a> Staged<'a> {
    pub fn new(slice: Slice<'a>, element_size: usize, position: usize, device: &Device) -> Result<Self> {
        let upload = |bytes: &[u8]| Tensor::from_slice(bytes, [bytes.len()], device);
        let copy = match &slice {
            Slice::In(bytes) => upload(bytes)?,
            Slice::InOut(bytes) => upload(bytes)?,
            Slice::Out(bytes) if device.kind() == DeviceKind::Emulator => {
                upload(&Vec::from_iter(UNWRITTEN.into_iter().cycle().take(bytes.len())))?
            }
            // Fresh memory would hold the values of a tensor that was dropped.
            Slice::Out(bytes) => Tensor::zeros([bytes.len()], DType::U8, device)?,
        };
        Ok(Self { copy, position, element_size, slice })
    }

    /// Copies the kernel's results to the host. On the emulator it gives the first element of an `Out` that has none.
    pub fn bring_back(&mut self) -> Result<Option<usize>> {
        let is_checked = matches!(self.slice, Slice::Out(_)) && self.copy.device().kind() == DeviceKind::Emulator;
        let (Slice::Out(bytes) | Slice::InOut(bytes)) = &mut self.slice else { return Ok(None) };
        self.copy.copy_to_bytes(bytes)?;
        if !is_checked {
            return Ok(None);
        }
        // Fewer than four bytes would too often have these values by chance, so small elements are looked at together.
        let run = (1..=4).map(|count| count * self.element_size).find(|run| run % 4 == 0).unwrap_or(4);
        let is_unwritten = |run: &[u8]| run.as_chunks().0.iter().all(|word| *word == UNWRITTEN);
        Ok(bytes.chunks_exact(run).position(is_unwritten).map(|index| index * run / self.element_size))
    }
}
