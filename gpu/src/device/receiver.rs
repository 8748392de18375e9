//! Sends `x.exp()` to the GPU's formula if `x` is a float. On the host, `#[kernel]` and `#[device]` write calls of this.
//!
//! The choice is the compiler's: a [`Receiver`] of a float has methods of its own, and any other derefs to [`NotFloat`].

use core::marker::PhantomData;
use core::ops::Deref;

use super::GpuFloat;

/// f32, f64, or a reference to one.
pub trait AsFloat {
    type Float: GpuFloat;

    fn value(&self) -> Self::Float;
}

macro_rules! as_float {
    ($([$($generics:tt)*] $Type:ty => $Float:ty, |$own:ident| $value:expr;)*) => {$(
        impl<$($generics)*> AsFloat for $Type {
            type Float = $Float;

            #[inline(always)]
            fn value(&self) -> $Float {
                let $own = self;
                $value
            }
        }
    )*};
}

as_float! {
    [] f32 => f32, |own| *own;
    [] f64 => f64, |own| *own;
    [T: AsFloat] &T => T::Float, |own| T::value(own);
    [T: AsFloat] &mut T => T::Float, |own| T::value(own);
}

/// The type of what a method is called on.
pub struct Receiver<T: ?Sized>(PhantomData<fn(&T)>);

impl<T: ?Sized> Receiver<T> {
    pub const UNKNOWN: Self = Self(PhantomData);

    pub fn has_type_of(&self, _: &T) {}
}

impl<T: AsFloat> Receiver<T> {
    inlined! {
        pub fn is_float(&self) -> bool {
            true
        }

        pub fn float(&self, receiver: &T) -> AsOnGpu<T::Float> {
            AsOnGpu(receiver.value())
        }
    }
}

impl<T: ?Sized> Deref for Receiver<T> {
    type Target = NotFloat;

    #[inline(always)]
    fn deref(&self) -> &NotFloat {
        &NotFloat
    }
}

/// A float whose methods are [`GpuFloat`]'s.
pub struct AsOnGpu<F>(F);

/// Lets the branch for floats compile where it is never taken.
pub struct NotFloat;

impl NotFloat {
    inlined! {
        pub fn is_float(&self) -> bool {
            false
        }

        pub fn float<T: ?Sized>(&self, _: &T) -> Self {
            Self
        }
    }
}

macro_rules! methods {
    ($($name:ident($($argument:ident: $Type:ty)?) -> $Result:ty;)*) => {
        impl<F: GpuFloat> AsOnGpu<F> {
            inlined! {
                $(pub fn $name(self $(, $argument: $Type)?) -> $Result {
                    self.0.$name($($argument)?)
                })*
            }
        }

        #[allow(unused_variables)]
        impl NotFloat {
            $(pub fn $name<Result>(self $(, $argument: impl Sized)?) -> Result {
                unreachable!()
            })*
        }
    };
    ($($unary:ident)*, $($binary:ident)*) => {
        methods! {
            $($unary() -> F;)*
            $($binary(other: F) -> F;)*
            sin_cos() -> (F, F);
            powi(exponent: i32) -> F;
        }
    };
}

methods!(
    exp exp2 exp_m1 ln ln_1p log2 log10 cbrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh,
    powf log hypot atan2
);
