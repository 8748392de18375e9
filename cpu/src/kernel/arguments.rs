//! What the host may pass for each type of parameter.

use bytemuck::{NoUninit, Pod};
use ironwarp_gpu::device::AtomicValue;
use ironwarp_gpu::launch::{ElementType, Kind, SliceElement, Takes};
use ironwarp_gpu::{Atomic, BlockOutput, ConstantArray, Output, OutputView, TileOutput, View, WarpOutput};

use super::call::{Call, Right};
use super::elements::{count_in, layout_in};
use super::staging::{Slice, Staged};
use crate::backend::{Intent, recording};
use crate::error::invalid;
use crate::{Result, Tensor};

/// A host slice that is copied to the device for one launch.
#[derive(Debug)]
pub struct In<'a, T>(pub &'a [T]);

/// A host slice that is filled from the device after one launch, which is waited for. The kernel must write all of it,
/// and must not read it first. The emulator checks that.
#[derive(Debug)]
pub struct Out<'a, T>(pub &'a mut [T]);

/// A host slice that is copied to the device for one launch, and back after it.
#[derive(Debug)]
pub struct InOut<'a, T>(pub &'a mut [T]);

/// A parameter of a kernel whose PTX comes from elsewhere.
#[doc(hidden)]
pub enum Untyped {}

/// How a kernel gets some elements.
#[derive(Clone, Copy)]
struct Form {
    element: ElementType,
    right: Right,
}

impl Form {
    #[inline]
    fn of<T: Pod>(right: Right) -> Self {
        const { assert!(size_of::<T>() > 0, "a kernel's slice cannot hold values of no size") };
        Self { element: ElementType::of::<T>(), right }
    }
}

impl<'a> Call<'a> {
    /// Adds a tensor for a parameter whose type is known only at run time.
    ///
    /// # Safety
    /// `kind` and `element` must describe the parameter.
    #[doc(hidden)]
    pub unsafe fn tensor_for(&mut self, kind: Kind, element: ElementType, tensor: &'a Tensor) {
        let form = |right| Form { element, right };
        match kind {
            _ if kind == Kind::Value || element.size == 0 => self.attempt(|_| Err(invalid!("it takes no tensor"))),
            Kind::Value | Kind::Slice => self.slice(form(Right::Read), tensor),
            Kind::Atomics => self.slice(form(Right::Atomic), tensor),
            Kind::Output => self.slice(form(Right::Write), tensor),
            Kind::ConstPointer => self.slice(form(Right::Plain(Intent::Read)), tensor),
            Kind::MutPointer => self.slice(form(Right::Plain(Intent::Write)), tensor),
            Kind::View(rank) => self.view(form(Right::Read), rank, tensor),
            Kind::OutputView(rank) => self.view(form(Right::Write), rank, tensor),
            Kind::MatrixInput => self.matrix_input(element, tensor),
            Kind::MatrixOutput => self.matrix_output(element, tensor),
        }
    }

    /// Adds plain data for such a parameter.
    ///
    /// # Safety
    /// The bytes must be a value of its type.
    #[doc(hidden)]
    pub unsafe fn bytes_for(&mut self, bytes: &[u8]) {
        self.arguments.push(bytes);
    }

    #[inline(always)]
    fn push_slice(&mut self, Form { element, right }: Form, tensor: &Tensor, len: usize) -> Result<()> {
        // No reference is null, not even to nothing.
        let address = if len == 0 { element.align as u64 } else { tensor.layout().address };
        self.admit(tensor, address..address + (len * element.size) as u64, right)?;
        match right {
            Right::Plain(_) => self.arguments.push_pointer(address),
            _ => self.arguments.push(bytemuck::bytes_of(&[address, len as u64])),
        }
        Ok(())
    }

    #[inline(always)]
    fn slice(&mut self, form: Form, tensor: &'a Tensor) {
        self.tensors.push((tensor, form.right.intent()));
        let outcome = match count_in(&form.element, tensor) {
            Ok(len) => self.push_slice(form, tensor, len),
            Err(error) => Err(error),
        };
        self.attempt(|_| outcome);
    }

    fn view(&mut self, Form { element, right }: Form, rank: usize, tensor: &'a Tensor) {
        self.tensors.push((tensor, right.intent()));
        self.attempt(|call| {
            let layout = layout_in(&element, tensor, rank)?;
            if right == Right::Write && !tensor.has_distinct_elements() {
                return Err(invalid!("the kernel writes to it, and shape {:?} is a broadcast view", tensor.shape()));
            }
            call.admit(tensor, tensor.span(), right)?;
            call.arguments.push(bytemuck::cast_slice(&[&[tensor.layout().address], &layout[..]].concat()));
            Ok(())
        });
    }

    /// Passes a copy of a host slice.
    fn stage(&mut self, form: Form, slice: Slice<'a>) {
        self.attempt(|call| {
            if recording::is_open() {
                return Err(invalid!("a graph cannot hold a host slice; pass a tensor"));
            }
            let staged = Staged::new(slice, form.element.size, call.arguments.len(), call.device())?;
            let copy = &staged.copy;
            if !copy.layout().address.is_multiple_of(form.element.align as u64) {
                return Err(invalid!("`{}` is aligned to more than 16 bytes", form.element.name));
            }
            call.push_slice(form, copy, copy.len() / form.element.size)?;
            call.staged.push(staged);
            Ok(())
        });
    }
}

/// For each parameter, with the elements' bound and the kernel's right, what may be passed.
macro_rules! takes {
    ($($Parameter:ty, $Bound:ident, $right:expr => $($Argument:ident)*;)*) => {
        $($(takes!(@$Argument $Parameter, $Bound, Form::of::<T>($right));)*)*
    };
    (@Tensor $P:ty, $Bound:ident, $form:expr) => {
        takes!(@for $P, $Bound, &'a Tensor, |call, tensor| call.slice($form, tensor));
    };
    (@In $P:ty, $Bound:ident, $form:expr) => {
        takes!(@for $P, $Bound, In<'a, T>, |call, values| call.stage($form, Slice::In(bytemuck::cast_slice(values.0))));
    };
    (@Out $P:ty, $Bound:ident, $form:expr) => {
        takes!(@for $P, $Bound, Out<'a, T>, |call, values| call.stage($form, Slice::Out(bytemuck::cast_slice_mut(values.0))));
    };
    (@InOut $P:ty, $Bound:ident, $form:expr) => {
        takes!(@for $P, $Bound, InOut<'a, T>, |call, values| call.stage($form, Slice::InOut(bytemuck::cast_slice_mut(values.0))));
    };
    (@for $P:ty, $Bound:ident, $Argument:ty, |$call:ident, $argument:ident| $body:expr) => {
        // SAFETY: the memory is checked to hold such elements, and to be the parameter's alone if it needs that.
        unsafe impl<'a, T: $Bound> Takes<$P, $Argument> for Call<'a> {
            #[inline]
            fn take(&mut self, $argument: $Argument) {
                let $call = self;
                $body
            }
        }
    };
}

takes! {
    fn(&[T]), Pod, Right::Read => In;
    fn(Output<T>), Pod, Right::Write => Tensor Out InOut;
    fn(BlockOutput<T>), Pod, Right::Write => Tensor Out InOut;
    fn(WarpOutput<T>), Pod, Right::Write => Tensor Out InOut;
    fn(&[Atomic<T>]), AtomicValue, Right::Atomic => InOut;
    fn(*const T), Pod, Right::Plain(Intent::Read) => Tensor In;
    fn(*mut T), Pod, Right::Plain(Intent::Write) => Tensor Out InOut;
    Untyped, Pod, Right::Plain(Intent::Write) => In Out InOut;
}

// SAFETY: as for the others.
unsafe impl<'a, T: SliceElement> Takes<fn(&[T]), &'a Tensor> for Call<'a> {
    #[inline]
    fn take(&mut self, tensor: &'a Tensor) {
        self.slice(Form::of::<T::Value>(if T::ATOMIC { Right::Atomic } else { Right::Read }), tensor);
    }
}

// SAFETY: the tensor is checked to hold such elements along so many axes.
unsafe impl<'a, T: Pod, const N: usize> Takes<fn(View<T, N>), &'a Tensor> for Call<'a> {
    fn take(&mut self, tensor: &'a Tensor) {
        self.view(Form::of::<T>(Right::Read), N, tensor);
    }
}

// SAFETY: as above, and no element is there twice or in another argument.
unsafe impl<'a, T: Pod, const N: usize> Takes<fn(OutputView<T, N>), &'a Tensor> for Call<'a> {
    fn take(&mut self, tensor: &'a Tensor) {
        self.view(Form::of::<T>(Right::Write), N, tensor);
    }
}

// SAFETY: as above.
unsafe impl<'a, T: Pod, const ROWS: usize, const COLUMNS: usize> Takes<fn(TileOutput<T, ROWS, COLUMNS>), &'a Tensor>
    for Call<'a>
{
    fn take(&mut self, tensor: &'a Tensor) {
        self.view(Form::of::<T>(Right::Write), 2, tensor);
    }
}

// SAFETY: the parameter is the values' bytes.
unsafe impl<T: Pod, const N: usize> Takes<fn(ConstantArray<T, N>), &[T; N]> for Call<'_> {
    fn take(&mut self, values: &[T; N]) {
        self.arguments.push(bytemuck::cast_slice(values));
    }
}

// SAFETY: a launch with such parameters is unsafe. The kernel may be told the strides, so any view passes.
unsafe impl<'a> Takes<Untyped, &'a Tensor> for Call<'a> {
    fn take(&mut self, tensor: &'a Tensor) {
        self.tensors.push((tensor, Intent::Write));
        self.attempt(|call| {
            call.admit(tensor, tensor.span(), Right::Plain(Intent::Write))?;
            call.arguments.push_pointer(tensor.layout().address);
            Ok(())
        });
    }
}

// SAFETY: such a value is its bytes.
unsafe impl<T: NoUninit> Takes<fn(T), T> for Call<'_> {
    #[inline]
    fn take(&mut self, value: T) {
        self.arguments.push(bytemuck::bytes_of(&value));
    }
}

// SAFETY: as above.
unsafe impl<T: NoUninit> Takes<Untyped, T> for Call<'_> {
    fn take(&mut self, value: T) {
        self.arguments.push(bytemuck::bytes_of(&value));
    }
}
