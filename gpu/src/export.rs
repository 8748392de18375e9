//! Describes each kernel to a host that opens the kernel crate as a dynamic library, and so has no types for it.

// The impl for plain data and the one for slices differ in their lifetimes' binders.
#![allow(coherence_leak_check)]

use bytemuck::{NoUninit, Pod};

use crate::launch::{ElementType, Kind, SliceElement};
use crate::tile::{MatrixInput, MatrixOutput};
use crate::{BlockOutput, ConstantArray, Output, OutputView, TileOutput, View, WarpOutput};

/// A parameter, as `fn(P)`, that a host without types can pass arguments for.
#[diagnostic::on_unimplemented(
    message = "no argument can be passed for this parameter of the kernel: `{Self}`",
    note = "a kernel takes plain data, `&[T]`, `Output<T>`, `&[Atomic<T>]`, `View<T, N>`, the other outputs, \
            `ConstantArray<T, N>` and pointers"
)]
pub trait Described {
    fn form() -> (Kind, ElementType);
}

macro_rules! described {
    ($([$($generics:tt)*] $Parameter:ty => $kind:expr, $Element:ty;)*) => {$(
        impl<$($generics)*> Described for fn($Parameter) {
            #[inline]
            fn form() -> (Kind, ElementType) {
                ($kind, ElementType::of::<$Element>())
            }
        }
    )*};
}

described! {
    [T: NoUninit] T => Kind::Value, T;
    [T: SliceElement] &[T] => if T::ATOMIC { Kind::Atomics } else { Kind::Slice }, T::Value;
    [T: Pod] Output<T> => Kind::Output, T;
    [T: Pod, const N: usize] View<T, N> => Kind::View(N), T;
    [T: Pod, const N: usize] OutputView<T, N> => Kind::OutputView(N), T;
    [T: Pod] BlockOutput<T> => Kind::Output, T;
    [T: Pod] WarpOutput<T> => Kind::Output, T;
    [T: Pod, const ROWS: usize, const COLUMNS: usize] TileOutput<T, ROWS, COLUMNS> => Kind::OutputView(2), T;
    [T: Pod] MatrixInput<T> => Kind::MatrixInput, T;
    [T: Pod] MatrixOutput<T> => Kind::MatrixOutput, T;
}

impl<T: Pod, const N: usize> Described for fn(ConstantArray<T, N>) {
    fn form() -> (Kind, ElementType) {
        let name = core::any::type_name::<[T; N]>();
        (
            Kind::Value,
            ElementType { name, size: size_of::<[T; N]>(), align: align_of::<T>(), dtype: None, other_dtype: None },
        )
    }
}

/// Makes a kernel's [`Export`](crate::launch::Export). `#[kernel]` calls this.
#[doc(hidden)]
#[macro_export]
macro_rules! export_kernel {
    (@form *const $T:ty) => { || ($crate::launch::Kind::ConstPointer, $crate::launch::ElementType::of::<$T>()) };
    (@form *mut $T:ty) => { || ($crate::launch::Kind::MutPointer, $crate::launch::ElementType::of::<$T>()) };
    (@form $P:ty) => { <fn($P) as $crate::export::Described>::form };
    ($name:literal, $kernel:expr, $([$($Parameter:tt)*])*) => {
        const _: () = {
            #[unsafe(export_name = concat!("ironwarp_kernel_", $name))]
            static EXPORT: $crate::launch::Export =
                $crate::launch::Export { kernel: $kernel, forms: &[$($crate::export_kernel!(@form $($Parameter)*)),*] };
        };
    };
}
