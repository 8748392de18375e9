//! Whether a tensor's elements can be those of a kernel's parameter.

use ironwarp_gpu::launch::ElementType;

use crate::error::{Argument, invalid};
use crate::{DType, Result, Tensor};

/// The type, as this tensor would hold it. A record of two floats, or of as many bytes, may be a complex number.
fn as_held_by(element: &ElementType, tensor: &Tensor) -> ElementType {
    let dtype = tensor.dtype();
    let is_complex_record = element.dtype.is_none() && dtype.is_complex() && dtype.size() == element.size;
    if element.other_dtype == Some(dtype) || is_complex_record {
        ElementType { dtype: Some(dtype), ..*element }
    } else {
        *element
    }
}

/// Checks that the tensor holds these. It does if it has their dtype or, for records, if its last axis spans one.
pub(super) fn check(element: &ElementType, tensor: &Tensor) -> Result<()> {
    let name = element.name;
    let dtype = tensor.dtype();
    let shape = tensor.shape();
    match element.dtype {
        Some(own) if own == dtype || (own, dtype) == (DType::U8, DType::Bool) => {}
        Some(own) => {
            return Err(invalid!("it takes {own}, and the tensor holds {dtype}; convert it with `to_dtype`")
                .about(Argument::DType));
        }
        None if shape.last().is_some_and(|&len| len * dtype.size() == element.size) => {}
        None => {
            let size = element.size;
            return Err(invalid!(
                "it takes `{name}`, of {size} bytes, and the last axis of {dtype}{shape:?} does not span one"
            ));
        }
    }
    if !tensor.is_empty() && !tensor.layout().address.is_multiple_of(element.align as u64) {
        return Err(invalid!("`{name}` must start at a multiple of {} bytes, and this view does not", element.align));
    }
    Ok(())
}

/// How many of these a tensor holds as one slice. Where the type is known, the usual case folds to a few comparisons.
#[inline(always)]
pub(super) fn count_in(element: &ElementType, tensor: &Tensor) -> Result<usize> {
    match (element.dtype, tensor.contiguous_len()) {
        (Some(dtype), Some(len))
            if dtype == tensor.dtype()
                && (len * dtype.size()).is_multiple_of(element.size)
                && tensor.layout().address.is_multiple_of(element.align as u64) =>
        {
            Ok(len * dtype.size() / element.size)
        }
        _ => count_in_any(element, tensor),
    }
}

fn count_in_any(element: &ElementType, tensor: &Tensor) -> Result<usize> {
    let element = &as_held_by(element, tensor);
    check(element, tensor)?;
    let shape = tensor.shape();
    let strides = tensor.strides();
    let size = tensor.dtype().size();
    match tensor.contiguous_len() {
        Some(len) if (len * size).is_multiple_of(element.size) => Ok(len * size / element.size),
        Some(len) => Err(invalid!("it takes packets of {} elements, and the tensor has {len}", element.size / size)),
        None => Err(invalid!(
            "it takes a slice, and shape {shape:?} with strides {strides:?} is not contiguous; call `contiguous`, \
                 or have the kernel take a view"
        )),
    }
}

/// The shape and the strides of a view of these, one after the other. It must have `rank` axes.
pub(super) fn layout_in(element: &ElementType, tensor: &Tensor, rank: usize) -> Result<Vec<u64>> {
    let element = &as_held_by(element, tensor);
    check(element, tensor)?;
    let name = element.name;
    let lanes = element.size / tensor.dtype().size();
    let mut shape = tensor.shape().to_vec();
    let mut strides = tensor.strides().to_vec();
    if lanes > 1 || element.dtype.is_none() {
        let len = shape.pop().unwrap_or(1);
        let stride = strides.pop().unwrap_or(1);
        let whole = |(&len, stride): (&usize, &isize)| len <= 1 || stride % lanes as isize == 0;
        if stride != 1 && len > 1 || !len.is_multiple_of(lanes) || !shape.iter().zip(&strides).all(whole) {
            let shape = tensor.shape();
            let strides = tensor.strides();
            return Err(invalid!("shape {shape:?} with strides {strides:?} does not divide into `{name}`"));
        }
        strides.iter_mut().for_each(|stride| *stride /= lanes as isize);
        if element.dtype.is_some() {
            shape.push(len / lanes);
            strides.push(1);
        }
    }
    if shape.len() != rank {
        return Err(invalid!("it takes a view of {rank} axes, and the tensor is {shape:?} of `{name}`"));
    }
    Ok(shape.iter().map(|&len| len as u64).chain(strides.iter().map(|&stride| stride as u64)).collect())
}
