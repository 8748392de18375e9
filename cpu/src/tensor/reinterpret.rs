//! A tensor's bytes as another dtype.

use super::Tensor;
use crate::error::invalid;
use crate::{DType, Result};

impl Tensor {
    /// The view of the same bytes as elements of `dtype`. If that has another size, the last axis must be consecutive in memory,
    /// and its length changes. Bytes that are viewed as bools must be 0 or 1.
    ///
    /// ```
    /// # use ironwarp::{DType, Device, Tensor};
    /// let x = Tensor::from_slice(&[1f32], [1], &Device::best())?;
    /// assert_eq!(x.view(DType::U32)?.to_vec::<u32>()?, [0x3f80_0000]);
    /// assert_eq!(x.view(DType::U8)?.to_vec::<u8>()?, [0, 0, 0x80, 0x3f]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn view(&self, dtype: DType) -> Result<Self> {
        let old_size = self.dtype().size();
        let new_size = dtype.size();
        let refusal =
            |why: &str| invalid!("view: {} of shape {:?} cannot be {dtype}: {why}", self.dtype(), self.shape());
        let mut shape = self.shape().to_vec();
        let mut byte_strides: Vec<isize> =
            self.strides().iter().map(|stride| stride.wrapping_mul(old_size as isize)).collect();
        if new_size != old_size {
            let last = self.ndim().checked_sub(1).ok_or_else(|| refusal("it has no axis to change in length"))?;
            if shape[last] > 1 && self.strides()[last] != 1 && !self.is_empty() {
                return Err(refusal("its last axis is not consecutive in memory; `copy` it"));
            }
            if !(shape[last] * old_size).is_multiple_of(new_size) {
                return Err(refusal("the bytes of its last axis make no whole number of elements"));
            }
            shape[last] = shape[last] * old_size / new_size;
            byte_strides[last] = new_size as isize;
        }
        if self.is_empty() {
            return Self::row_major(&shape, dtype, &self.device);
        }

        let keeps_alignment = |(&len, stride): (&usize, &isize)| len == 1 || stride % new_size as isize == 0;
        if !self.view.address.is_multiple_of(new_size as u64) || !shape.iter().zip(&byte_strides).all(keeps_alignment) {
            return Err(refusal("the elements would not be aligned to their size; `copy` it"));
        }
        let strides: Vec<isize> = byte_strides.iter().map(|stride| stride / new_size as isize).collect();
        Ok(self.with_layout(&shape, &strides).viewed(|view| view.dtype = dtype))
    }
}
