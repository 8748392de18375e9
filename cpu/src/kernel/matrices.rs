//! The arguments for a kernel's `MatrixInput` and `MatrixOutput`.

use bytemuck::bytes_of;
use ironwarp_gpu::launch::{ElementType, Takes};
use ironwarp_gpu::tile::{Half, MatrixInput, MatrixOutput, Stored};

use super::call::{Call, Right};
use super::elements::check;
use crate::Tensor;
use crate::backend::Intent;
use crate::error::invalid;
use crate::plan::stack::tensor_map;

/// A stack's first matrix is the one that a kernel starts with.
const FIRST_MATRIX: [u8; 8] = [0; 8];

impl<'a> Call<'a> {
    pub(super) fn matrix_input(&mut self, element: ElementType, tensor: &'a Tensor) {
        self.tensors.push((tensor, Intent::Read));
        self.attempt(|call| {
            check(&element, tensor)?;
            call.admit(tensor, tensor.span(), Right::Read)?;
            let (source, stack) = tensor.for_tiles()?;
            call.copies.push(source);
            let map = tensor_map(&stack, tensor.dtype());
            let module = call.module();
            let bytes = if let Some(loaded) = &module.loaded {
                let encoded = if module.has_tensor_maps { loaded.encode(map)? } else { [0; 16] };
                [bytes_of(&encoded), bytes_of(&stack)].concat()
            } else {
                let number = call.arguments.maps.len() as u64;
                call.arguments.maps.push(map);
                [bytes_of(&number), bytes_of(&stack), &FIRST_MATRIX].concat()
            };
            call.arguments.push(&bytes);
            Ok(())
        });
    }

    pub(super) fn matrix_output(&mut self, element: ElementType, tensor: &'a Tensor) {
        self.tensors.push((tensor, Intent::Write));
        self.attempt(|call| {
            check(&element, tensor)?;
            if !tensor.has_distinct_elements() {
                return Err(invalid!("the kernel writes to it, and shape {:?} is a broadcast view", tensor.shape()));
            }
            call.admit(tensor, tensor.span(), Right::Write)?;
            call.arguments.push(&[bytes_of(&tensor.as_stack()?), &FIRST_MATRIX].concat());
            Ok(())
        });
    }
}

// SAFETY: the tensor is checked to hold such elements, and is copied unless its rows are contiguous and aligned.
unsafe impl<'a, T: Half> Takes<fn(MatrixInput<T>), &'a Tensor> for Call<'a> {
    fn take(&mut self, tensor: &'a Tensor) {
        self.matrix_input(ElementType::of::<T>(), tensor);
    }
}

// SAFETY: the tensor is checked to hold such elements, and none is there twice or in another argument.
unsafe impl<'a, T: Stored> Takes<fn(MatrixOutput<T>), &'a Tensor> for Call<'a> {
    fn take(&mut self, tensor: &'a Tensor) {
        self.matrix_output(ElementType::of::<T>(), tensor);
    }
}
