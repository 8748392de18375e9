//! What joins the launcher that `#[kernel]` writes to the host library, which a kernel crate does not depend on.

use core::any::{TypeId, type_name};

use bytemuck::{NoUninit, Pod};
use half::{bf16, f16};

use crate::device::emulation::EntryPoints;
use crate::device::{Atomic, AtomicValue, Packet};
use crate::math::DType;

/// A kernel, as the host sees it.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub name: &'static str,
    /// Hashes that its PTX has too: of its own tokens, of its crate's sources, features and dependencies, and of its
    /// parameters' layouts. One that is not known is 0.
    pub fingerprint: [u64; 5],
    /// The file and line where it starts.
    pub place: &'static str,
    /// The names of its parameters.
    pub parameters: &'static [&'static str],
    pub max_threads: Option<u32>,
    /// Runs one thread on the host. It takes the address of each argument.
    pub thread: unsafe fn(&[*const u8]),
    pub entry_points: EntryPoints,
}

/// A grid on a device, which a kernel's `launch` takes first.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a launch",
    note = "a kernel's `launch` takes `module.grid(blocks, threads)` or `module.covering(len)` first"
)]
pub trait Launcher {
    type Call: Call;

    fn begin(self, kernel: &'static Kernel) -> Self::Call;
}

/// A launch that is collecting its arguments.
pub trait Call {
    type Outcome;

    /// # Safety
    /// It must have taken one argument for each parameter, in order, and they must be what an `unsafe` kernel asks for.
    unsafe fn finish(&mut self) -> Self::Outcome;
}

/// A call that can pass an `Argument` for a parameter of type `P`. `Parameter` is `fn(P)`, in which `P` may have
/// lifetimes that are not written.
///
/// # Safety
/// What the kernel gets must be a valid `P` for the whole launch.
#[diagnostic::on_unimplemented(
    message = "`{Argument}` does not fit this parameter of the kernel: `{Parameter}`",
    label = "the wrong type for the kernel",
    note = "a slice takes `&tensor` or `In(&values)`; an `Output` takes `&tensor`, `Out(&mut values)` or \
            `InOut(&mut values)`; a view takes `&tensor`; a `ConstantArray` takes `&array`; \
            plain data takes a value of its own type",
    note = "a kernel cannot take `&mut [T]`, since all its threads would have it: it takes `Output<T>`"
)]
pub unsafe trait Takes<Parameter, Argument> {
    fn take(&mut self, argument: Argument);
}

/// What a kernel's `&[T]` may hold.
///
/// # Safety
/// It must be laid out as `Value`, and be written to only if it is `ATOMIC`.
pub unsafe trait SliceElement {
    type Value: Pod;
    const ATOMIC: bool;
}

// SAFETY: plain data has no cell.
unsafe impl<T: Pod> SliceElement for T {
    type Value = T;
    const ATOMIC: bool = false;
}

// SAFETY: it is transparent.
unsafe impl<T: AtomicValue> SliceElement for Atomic<T> {
    type Value = T;
    const ATOMIC: bool = true;
}

/// The type of a parameter's elements.
#[derive(Clone, Copy)]
pub struct ElementType {
    pub name: &'static str,
    pub size: usize,
    pub align: usize,
    /// What a number, or a packet of them, is stored as. It is `None` for a record: a struct or an array.
    pub dtype: Option<DType>,
    /// Another dtype that a tensor of them may have. A u64 may be stored as a u64 or an i64. A 16-bit integer may be stored
    /// as itself or as a record of two bytes.
    pub other_dtype: Option<DType>,
}

impl ElementType {
    #[inline]
    pub fn of<T: NoUninit>() -> Self {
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
        let other_dtype = dtype!(i16: I16, u16: U16, u64: U64, usize: U64);
        Self { name: type_name::<T>(), size: size_of::<T>(), align: align_of::<T>(), dtype, other_dtype }
    }
}

/// The kinds of parameter. A view has a number of axes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Value,
    Slice,
    Atomics,
    Output,
    ConstPointer,
    MutPointer,
    View(usize),
    OutputView(usize),
    MatrixInput,
    MatrixOutput,
}

/// What a dynamic library has for each kernel, under the name `ironwarp_kernel_NAME`.
pub struct Export {
    pub kernel: &'static Kernel,
    pub forms: &'static [fn() -> (Kind, ElementType)],
}

/// Without the feature `export`, kernels are not described.
#[doc(hidden)]
#[macro_export]
#[cfg(not(feature = "export"))]
macro_rules! export_kernel {
    ($($kernel:tt)*) => {};
}
