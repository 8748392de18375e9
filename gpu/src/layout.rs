//! A hash of how a kernel's parameters lie in memory. The host and a GPU each compute it, from their own types.

use core::marker::PhantomData;

use crate::tile::stack::Passed;
use crate::tile::{MatrixInput, MatrixOutput};
use crate::{BlockOutput, ConstantArray, Output, OutputView, TileOutput, View, WarpOutput};

/// `Parameter::<P>::LAYOUT` is the hash for a parameter of type `P`.
///
/// Those that refer to elements have a constant of their own, which wins over that of [`ByValue`].
pub struct Parameter<P>(PhantomData<P>);

pub trait ByValue {
    const LAYOUT: u64;
}

impl<P> ByValue for Parameter<P> {
    const LAYOUT: u64 = describe::<P>(0, 0);
}

macro_rules! references {
    ($([$($generics:tt)*] $P:ty => $kind:literal, $axes:expr;)*) => {$(
        impl<T, $($generics)*> Parameter<$P> {
            pub const LAYOUT: u64 = describe::<T>($kind, $axes);
        }
    )*};
}

references! {
    [] &[T] => 1, 1;
    [] *const T => 2, 1;
    [] *mut T => 3, 1;
    [] Output<'_, T> => 4, 1;
    [] BlockOutput<'_, T> => 5, 1;
    [] WarpOutput<'_, T> => 6, 1;
    [const N: usize] View<'_, T, N> => 7, N;
    [const N: usize] OutputView<'_, T, N> => 8, N;
    [const ROWS: usize, const COLUMNS: usize] TileOutput<'_, T, ROWS, COLUMNS> => 9, 2;
    [] MatrixOutput<'_, T> => 10, 4;
    [] Passed<T> => 11, 4;
}

/// What an entry point takes in place of a parameter whose address it needs.
pub trait PassedAs {
    type Values;
}

impl<T, const N: usize> PassedAs for ConstantArray<T, N> {
    type Values = [T; N];
}

impl<T> PassedAs for MatrixInput<'_, T> {
    type Values = Passed<T>;
}

impl<T> Parameter<MatrixInput<'_, T>> {
    #[cfg(not(target_arch = "nvptx64"))]
    pub const LAYOUT: u64 = Parameter::<Passed<T>>::LAYOUT;
    #[cfg(target_arch = "nvptx64")]
    pub const LAYOUT: u64 = panic!("a kernel's signature must name `MatrixInput` itself, and not through an alias");
}

/// `#[kernel]` has replaced each one that it could recognise.
#[cfg(target_arch = "nvptx64")]
impl<T, const N: usize> Parameter<ConstantArray<T, N>> {
    pub const LAYOUT: u64 = panic!("a kernel's signature must name `ConstantArray` itself, and not through an alias");
}

const fn describe<T>(kind: u64, axes: usize) -> u64 {
    mix(&[kind, axes as u64, size_of::<T>() as u64, align_of::<T>() as u64])
}

/// A hash of these words. It is never 0, which would mean that it is not known.
pub const fn mix(mut words: &[u64]) -> u64 {
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    while let [word, rest @ ..] = words {
        hash = (hash ^ *word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
        words = rest;
    }
    hash | 1
}
