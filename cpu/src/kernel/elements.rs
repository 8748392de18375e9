//! Whether a tensor's elements can be those of a kernel's parameter.

use std::any::{TypeId, type_name};

use bytemuck::Pod;
use ironwarp_gpu::Packet;

use crate::error::invalid;
use crate::{DType, Result, Tensor, bf16, f16};

/// The type of a parameter's elements.
#[derive(Clone, Copy)]
pub(super) struct ElementType {
    pub name: &'static str,
    pub size: usize,
    pub align: usize,
    /// What a number, or a packet of them, is stored as. It is `None` for a record: a struct or an array.
    pub dtype: Option<DType>,
}

impl ElementType {
    #[inline]
    pub fn of<T: Pod>() -> Self {
        const { assert!(size_of::<T>() > 0, "a kernel's slice cannot hold values of no size") };
        macro_rules! dtype {
            ($($Type:ty: $dtype:ident),*) => {
                $(if [TypeId::of::<$Type>(), TypeId::of::<Packet<$Type>>()].contains(&TypeId::of::<T>()) {
                    Some(DType::$dtype)
                } else)* {
                    None
                }
            };
        }
        let dtype = dtype!(
            f32: F32, f64: F64, f16: F16, bf16: BF16, u8: U8, i8: I8, i32: I32, u32: U32,
            i64: I64, u64: I64, isize: I64, usize: I64
        );
        Self { name: type_name::<T>(), size: size_of::<T>(), align: align_of::<T>(), dtype }
    }

    /// Checks that the tensor holds these. It does if it has their dtype or, for records, if its last axis spans one.
    fn check(&self, tensor: &Tensor) -> Result<()> {
        let (name, dtype, shape) = (self.name, tensor.dtype(), tensor.shape());
        match self.dtype {
            Some(own) if own == dtype || (own, dtype) == (DType::U8, DType::Bool) => {}
            Some(own) => {
                return Err(invalid!("it takes {own}, and the tensor holds {dtype}; convert it with `to_dtype`"));
            }
            None if shape.last().is_some_and(|&len| len * dtype.size() == self.size) => {}
            None => {
                let size = self.size;
                return Err(invalid!(
                    "it takes `{name}`, of {size} bytes, and the last axis of {dtype}{shape:?} does not span one"
                ));
            }
        }
        if !tensor.is_empty() && !tensor.address().is_multiple_of(self.align as u64) {
            return Err(invalid!("`{name}` must start at a multiple of {} bytes, and this view does not", self.align));
        }
        Ok(())
    }

    /// How many of these a tensor holds as one slice. Where the type is known, the usual case folds to a few comparisons.
    #[inline(always)]
    pub fn count_in(&self, tensor: &Tensor) -> Result<usize> {
        match (self.dtype, tensor.contiguous_len()) {
            (Some(dtype), Some(len))
                if dtype == tensor.dtype()
                    && (len * dtype.size()).is_multiple_of(self.size)
                    && tensor.address().is_multiple_of(self.align as u64) =>
            {
                Ok(len * dtype.size() / self.size)
            }
            _ => self.count_in_any(tensor),
        }
    }

    fn count_in_any(&self, tensor: &Tensor) -> Result<usize> {
        self.check(tensor)?;
        let (shape, strides, size) = (tensor.shape(), tensor.strides(), tensor.dtype().size());
        match tensor.contiguous_len() {
            Some(len) if (len * size).is_multiple_of(self.size) => Ok(len * size / self.size),
            Some(len) => Err(invalid!("it takes packets of {} elements, and the tensor has {len}", self.size / size)),
            None => Err(invalid!(
                "it takes a slice, and shape {shape:?} with strides {strides:?} is not contiguous; call `contiguous`, \
                 or have the kernel take a view"
            )),
        }
    }

    /// The shape and the strides of a view of these, one after the other. It must have `rank` axes.
    pub fn layout_in(&self, tensor: &Tensor, rank: usize) -> Result<Vec<u64>> {
        self.check(tensor)?;
        let (name, lanes) = (self.name, self.size / tensor.dtype().size());
        let (mut shape, mut strides) = (tensor.shape().to_vec(), tensor.strides().to_vec());
        if lanes > 1 || self.dtype.is_none() {
            let (len, stride) = (shape.pop().unwrap_or(1), strides.pop().unwrap_or(1));
            let whole = |(&len, stride): (&usize, &isize)| len <= 1 || stride % lanes as isize == 0;
            if stride != 1 && len > 1 || len % lanes != 0 || !shape.iter().zip(&strides).all(whole) {
                let (shape, strides) = (tensor.shape(), tensor.strides());
                return Err(invalid!("shape {shape:?} with strides {strides:?} does not divide into `{name}`"));
            }
            strides.iter_mut().for_each(|stride| *stride /= lanes as isize);
            if self.dtype.is_some() {
                shape.push(len / lanes);
                strides.push(1);
            }
        }
        if shape.len() != rank {
            return Err(invalid!("it takes a view of {rank} axes, and the tensor is {shape:?} of `{name}`"));
        }
        Ok(shape.iter().map(|&len| len as u64).chain(strides.iter().map(|&stride| stride as u64)).collect())
    }
}
