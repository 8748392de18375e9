//! A tensor as the stack of matrices that tiles are loaded from and stored to.

use ironwarp_gpu::math::DType;
use ironwarp_gpu::tile::stack::{BOX, MAX_SIDE, Stack};

use super::TensorMap;
use crate::Result;
use crate::error::invalid;

/// What TMA and `cp.async` need the rows to be aligned to.
pub(crate) const ALIGNMENT: usize = 16;

/// `strides` are in elements.
pub(crate) fn stack_of(address: u64, dtype: DType, shape: &[usize], strides: &[isize]) -> Result<Stack> {
    if !(2..=4).contains(&shape.len()) {
        return Err(invalid!("it takes a matrix, or a stack with up to two more axes, not shape {shape:?}"));
    }
    if shape.iter().any(|&len| len > MAX_SIDE as usize) {
        return Err(invalid!("the tensor has shape {shape:?}, and the limit of each axis is {MAX_SIDE}"));
    }
    // The stride of an axis of length one means nothing, so it gets one that suits.
    let [size, aligned] = [dtype.size(), ALIGNMENT].map(|bytes| bytes as i64);
    let mut stack = Stack { address, shape: [1; 4], strides: [aligned, aligned, aligned, size] };
    for (axis, (&len, &stride)) in (4 - shape.len()..).zip(shape.iter().zip(strides)) {
        stack.shape[axis] = len as u32;
        if len > 1 {
            stack.strides[axis] = stride as i64 * size;
        }
    }
    Ok(stack)
}

/// Whether tiles can be loaded from a stack of 16-bit values as it is.
pub(crate) fn is_loadable(stack: &Stack) -> bool {
    let [outer @ .., between_columns] = stack.strides;
    let suits = |stride: &i64| (1..1 << 40).contains(stride) && stride % ALIGNMENT as i64 == 0;
    let is_aligned = stack.address.is_multiple_of(ALIGNMENT as u64) && outer.iter().all(suits);
    is_aligned && between_columns == 2 && !stack.shape.contains(&0)
}

/// The map of a stack that [`is_loadable`]. An empty axis counts as one element long.
pub(crate) fn tensor_map(stack: &Stack, dtype: DType) -> TensorMap {
    TensorMap {
        address: stack.address,
        dtype,
        axes: 4,
        shape: [3, 2, 1, 0].map(|axis| stack.shape[axis].max(1).into()),
        strides: [2, 1, 0].map(|axis| stack.strides[axis] as u64),
        box_shape: [BOX; 2],
        walk: None,
    }
}
