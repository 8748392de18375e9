//! The operations of an expression. Arithmetic exists for the five wide types; narrower ones get there by casts.

use super::{Piece, give, take};
use crate::device::memory::Global;
use crate::device::splice::Wires;
use crate::math::{Bf16, Bool, DType, F16, Functions, Integer, Number, Scalar, cast};

/// A function of the first `ARITY` of its arguments.
pub trait Formula<In, Out> {
    const ARITY: usize;

    /// # Safety
    /// [`Op::Fetch`] needs the address of an element. The others are safe.
    unsafe fn apply(a: In, b: In, condition: Bool) -> Out;
}

#[inline(always)]
unsafe fn wired<F: Formula<In, Out>, In: Scalar, Out: Scalar>(wires: &mut Wires) {
    let a = take::<In>(wires);
    let b = if F::ARITY >= 2 { take(wires) } else { a };
    let condition = if F::ARITY == 3 { take(wires) } else { Bool(0) };
    give(wires, F::apply(a, b, condition));
}

/// Receives the types behind an [`Op`], so that a back end can build its own loop around the formula.
pub trait Visitor {
    type Output;
    fn visit<F: Formula<In, Out>, In: Scalar, Out: Scalar>(self, piece: Piece) -> Self::Output;
}

struct Cast;

impl<In: Scalar, Out: Scalar> Formula<In, Out> for Cast {
    const ARITY: usize = 1;

    #[inline(always)]
    unsafe fn apply(a: In, _: In, _: Bool) -> Out {
        cast(a)
    }
}

struct Where;

impl<T: Scalar> Formula<T, T> for Where {
    const ARITY: usize = 3;

    #[inline(always)]
    unsafe fn apply(a: T, b: T, condition: Bool) -> T {
        if condition.0 != 0 { a } else { b }
    }
}

struct Fetch;

impl<T: Scalar> Formula<i64, T> for Fetch {
    const ARITY: usize = 1;

    #[inline(always)]
    unsafe fn apply(address: i64, _: i64, _: Bool) -> T {
        Global::<[T; 1]>::at(address as u64).read()[0]
    }
}

macro_rules! visit {
    ($visitor:ident, $F:ident, $In:ident) => {
        visit!($visitor, $F, $In $In)
    };
    ($visitor:ident, $F:ident, $In:ident $Out:ident) => {
        $visitor.visit::<$F, $In, $Out>(
            piece!(stringify!($F), stringify!($In), stringify!($Out) => wired::<$F, $In, $Out>)
        )
    };
}

/// Visits `$F` for the input `$dtype`, one of a family. The output has the same type unless `$Out` is given.
macro_rules! per_dtype {
    (Functions: $($rest:tt)*) => { per_dtype!([F32 f32, F64 f64] $($rest)*) };
    (Integer: $($rest:tt)*) => { per_dtype!([I32 i32, U32 u32, I64 i64] $($rest)*) };
    (Number: $($rest:tt)*) => { per_dtype!([I32 i32, U32 u32, I64 i64, F32 f32, F64 f64] $($rest)*) };
    (Scalar: $($rest:tt)*) => {
        per_dtype!([Bool Bool, U8 u8, I8 i8, I32 i32, U32 u32, I64 i64, F16 F16, BF16 Bf16, F32 f32, F64 f64] $($rest)*)
    };
    ([$($Name:ident $In:ident),*] $visitor:ident, $dtype:ident, $F:ident) => {
        match $dtype {
            $(DType::$Name => visit!($visitor, $F, $In),)*
            #[allow(unreachable_patterns)]
            _ => unreachable!("promotion gives an operation only its own dtypes"),
        }
    };
    ([$($Name:ident $In:ident),*] $visitor:ident, $dtype:ident, $F:ident $Out:ident) => {
        match $dtype {
            $(DType::$Name => visit!($visitor, $F, $In $Out),)*
            #[allow(unreachable_patterns)]
            _ => unreachable!("promotion gives an operation only its own dtypes"),
        }
    };
}

macro_rules! formulas {
    (@output) => { T };
    (@output $Out:ident) => { $Out };
    ($($F:ident: $Family:ident/$arity:literal $(-> $Out:ident)? = |$a:tt, $b:tt| $value:expr;)*) => {
        /// An elementwise operation.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $($F,)*
            /// The first argument where the third, a bool, is true, and otherwise the second.
            Where,
            Cast(DType),
            /// From an address, as an i64, to the element there.
            Fetch(DType),
        }

        impl Op {
            pub fn arity(self) -> usize {
                match self {
                    $(Self::$F => $arity,)*
                    Self::Where => 3,
                    Self::Cast(_) | Self::Fetch(_) => 1,
                }
            }

            /// The dtype that it gives for `arguments` of a dtype.
            pub fn result(self, arguments: DType) -> DType {
                match self {
                    $($(Self::$F => $Out::DTYPE,)?)*
                    Self::Cast(dtype) | Self::Fetch(dtype) => dtype,
                    _ => arguments,
                }
            }
        }

        $(struct $F;

        impl<T: $Family> Formula<T, formulas!(@output $($Out)?)> for $F {
            const ARITY: usize = $arity;

            #[inline(always)]
            unsafe fn apply($a: T, $b: T, _: Bool) -> formulas!(@output $($Out)?) {
                $value
            }
        })*

        /// Calls `visitor` with the formula of `op` for inputs of `dtype`.
        pub fn with_formula<V: Visitor>(op: Op, dtype: DType, visitor: V) -> V::Output {
            match op {
                $(Op::$F => per_dtype!($Family: visitor, dtype, $F $($Out)?),)*
                Op::Cast(to) => with_cast(dtype, to, visitor),
                // These only move bits.
                Op::Where => match dtype.size() {
                    1 => visit!(visitor, Where, u8),
                    2 => visit!(visitor, Where, F16),
                    4 => visit!(visitor, Where, u32),
                    _ => visit!(visitor, Where, i64),
                },
                Op::Fetch(dtype) => match dtype.size() {
                    1 => visit!(visitor, Fetch, i64 u8),
                    2 => visit!(visitor, Fetch, i64 F16),
                    4 => visit!(visitor, Fetch, i64 u32),
                    _ => visit!(visitor, Fetch, i64),
                },
            }
        }
    };
}

fn with_cast<V: Visitor>(from: DType, to: DType, visitor: V) -> V::Output {
    match to {
        DType::Bool => per_dtype!(Scalar: visitor, from, Cast Bool),
        DType::U8 => per_dtype!(Scalar: visitor, from, Cast u8),
        DType::I8 => per_dtype!(Scalar: visitor, from, Cast i8),
        DType::I32 => per_dtype!(Scalar: visitor, from, Cast i32),
        DType::U32 => per_dtype!(Scalar: visitor, from, Cast u32),
        DType::I64 => per_dtype!(Scalar: visitor, from, Cast i64),
        DType::F16 => per_dtype!(Scalar: visitor, from, Cast F16),
        DType::BF16 => per_dtype!(Scalar: visitor, from, Cast Bf16),
        DType::F32 => per_dtype!(Scalar: visitor, from, Cast f32),
        DType::F64 => per_dtype!(Scalar: visitor, from, Cast f64),
    }
}

formulas! {
    Add: Number/2 = |a, b| a.plus(b);
    Sub: Number/2 = |a, b| a.minus(b);
    Mul: Number/2 = |a, b| a.times(b);
    Div: Functions/2 = |a, b| a / b;
    FloorDiv: Number/2 = |a, b| a.floor_div(b);
    Rem: Number/2 = |a, b| a.modulo(b);
    Fmod: Number/2 = |a, b| a.remainder(b);
    Pow: Number/2 = |a, b| a.power(b);
    Minimum: Number/2 = |a, b| a.least(b);
    Maximum: Number/2 = |a, b| a.greatest(b);
    Neg: Number/1 = |a, _| a.negated();
    Abs: Number/1 = |a, _| a.absolute();
    Sign: Number/1 = |a, _| a.sign();

    Equal: Number/2 -> Bool = |a, b| (a == b).into();
    NotEqual: Number/2 -> Bool = |a, b| (a != b).into();
    Less: Number/2 -> Bool = |a, b| (a < b).into();
    LessEqual: Number/2 -> Bool = |a, b| (a <= b).into();
    Greater: Number/2 -> Bool = |a, b| (a > b).into();
    GreaterEqual: Number/2 -> Bool = |a, b| (a >= b).into();

    BitAnd: Integer/2 = |a, b| a & b;
    BitOr: Integer/2 = |a, b| a | b;
    BitXor: Integer/2 = |a, b| a ^ b;
    Not: Integer/1 = |a, _| !a;
    Shl: Integer/2 = |a, b| a.shifted_left(b);
    Shr: Integer/2 = |a, b| a.shifted_right(b);

    Floor: Functions/1 = |a, _| T::floor(a);
    Ceil: Functions/1 = |a, _| T::ceil(a);
    Trunc: Functions/1 = |a, _| T::trunc(a);
    Rint: Functions/1 = |a, _| T::rint(a);
    Sqrt: Functions/1 = |a, _| T::sqrt(a);
    Exp: Functions/1 = |a, _| T::exp(a);
    Expm1: Functions/1 = |a, _| T::expm1(a);
    Log: Functions/1 = |a, _| T::log(a);
    Log1p: Functions/1 = |a, _| T::log1p(a);
    Log2: Functions/1 = |a, _| T::log2(a);
    Log10: Functions/1 = |a, _| T::log10(a);
    Sin: Functions/1 = |a, _| T::sin(a);
    Cos: Functions/1 = |a, _| T::cos(a);
    Tan: Functions/1 = |a, _| T::tan(a);
    Asin: Functions/1 = |a, _| T::asin(a);
    Acos: Functions/1 = |a, _| T::acos(a);
    Atan: Functions/1 = |a, _| T::atan(a);
    Sinh: Functions/1 = |a, _| T::sinh(a);
    Cosh: Functions/1 = |a, _| T::cosh(a);
    Tanh: Functions/1 = |a, _| T::tanh(a);
    Erf: Functions/1 = |a, _| T::erf(a);
    Sigmoid: Functions/1 = |a, _| T::sigmoid(a);
    Softplus: Functions/1 = |a, _| T::softplus(a);
    Atan2: Functions/2 = |a, b| T::atan2(a, b);
    Hypot: Functions/2 = |a, b| T::hypot(a, b);
    Logaddexp: Functions/2 = |a, b| T::logaddexp(a, b);
    Copysign: Functions/2 = |a, b| T::copysign(a, b);
}
