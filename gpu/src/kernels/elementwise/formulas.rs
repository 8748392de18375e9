//! The operations of an expression, for every dtype.

use super::{Piece, give, take};
use crate::device::splice::Wires;
use crate::math::{Bf16, Bool, DType, Element, F16, Real, Scalar, cast};

/// A function of one or two values. One of a single argument ignores `b`.
pub trait Formula<In, Out> {
    const ARITY: usize;
    fn apply(a: In, b: In) -> Out;
}

#[inline(always)]
fn wired<F: Formula<In, Out>, In: Scalar, Out: Scalar>(wires: &mut Wires) {
    let a = take::<In>(wires);
    let b = if F::ARITY == 2 { take(wires) } else { a };
    give(wires, F::apply(a, b));
}

/// Receives the types behind an [`Op`], so that a back end can build its own loop around the formula.
pub trait Visitor {
    type Output;
    fn visit<F: Formula<In, Out>, In: Scalar, Out: Scalar>(self, piece: Piece) -> Self::Output;
}

struct Same;

impl<In: Scalar, Out: Scalar> Formula<In, Out> for Same {
    const ARITY: usize = 1;

    #[inline(always)]
    fn apply(a: In, _: In) -> Out {
        cast(a)
    }
}

/// Visits `$F` for the input `$dtype`. The output has the same type unless `$Out` is given.
macro_rules! per_dtype {
    (@one $visitor:ident, $F:ident, $In:ident) => { per_dtype!(@one $visitor, $F, $In $In) };
    (@one $visitor:ident, $F:ident, $In:ident $Out:ident) => {
        $visitor.visit::<$F, $In, $Out>(
            piece!(stringify!($F), stringify!($In), stringify!($Out) => wired::<$F, $In, $Out>)
        )
    };
    (@cast $visitor:ident, $dtype:ident, $Out:ident) => {
        match $dtype {
            DType::Bool => per_dtype!(@one $visitor, Same, Bool $Out),
            DType::U8 => per_dtype!(@one $visitor, Same, u8 $Out),
            DType::I8 => per_dtype!(@one $visitor, Same, i8 $Out),
            DType::I32 => per_dtype!(@one $visitor, Same, i32 $Out),
            DType::U32 => per_dtype!(@one $visitor, Same, u32 $Out),
            DType::I64 => per_dtype!(@one $visitor, Same, i64 $Out),
            _ => per_dtype!($visitor, $dtype, Same $Out),
        }
    };
    ($visitor:ident, $dtype:ident, $F:ident $($Out:ident)?) => {
        match $dtype {
            DType::F16 => per_dtype!(@one $visitor, $F, F16 $($Out)?),
            DType::BF16 => per_dtype!(@one $visitor, $F, Bf16 $($Out)?),
            DType::F32 => per_dtype!(@one $visitor, $F, f32 $($Out)?),
            DType::F64 => per_dtype!(@one $visitor, $F, f64 $($Out)?),
            _ => unreachable!(),
        }
    };
}

macro_rules! formulas {
    ($($F:ident/$arity:literal = |$a:tt, $b:tt| $value:expr;)*) => {
        /// An elementwise operation.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $($F,)*
            Cast(DType),
        }

        impl Op {
            pub fn arity(self) -> usize {
                match self {
                    $(Self::$F => $arity,)*
                    Self::Cast(_) => 1,
                }
            }
        }

        $(struct $F;

        impl<T: Element> Formula<T, T> for $F {
            const ARITY: usize = $arity;

            #[inline(always)]
            fn apply(a: T, b: T) -> T {
                let ($a, $b) = (a.widen(), b.widen());
                T::narrow($value)
            }
        })*

        /// Calls `visitor` with the formula of `op` for inputs of `dtype`.
        pub fn with_formula<V: Visitor>(op: Op, dtype: DType, visitor: V) -> V::Output {
            match op {
                $(Op::$F => per_dtype!(visitor, dtype, $F),)*
                Op::Cast(DType::Bool) => per_dtype!(@cast visitor, dtype, Bool),
                Op::Cast(DType::U8) => per_dtype!(@cast visitor, dtype, u8),
                Op::Cast(DType::I8) => per_dtype!(@cast visitor, dtype, i8),
                Op::Cast(DType::I32) => per_dtype!(@cast visitor, dtype, i32),
                Op::Cast(DType::U32) => per_dtype!(@cast visitor, dtype, u32),
                Op::Cast(DType::I64) => per_dtype!(@cast visitor, dtype, i64),
                Op::Cast(DType::F16) => per_dtype!(@cast visitor, dtype, F16),
                Op::Cast(DType::BF16) => per_dtype!(@cast visitor, dtype, Bf16),
                Op::Cast(DType::F32) => per_dtype!(@cast visitor, dtype, f32),
                Op::Cast(DType::F64) => per_dtype!(@cast visitor, dtype, f64),
            }
        }
    };
}

formulas! {
    Add/2 = |a, b| a + b;
    Sub/2 = |a, b| a - b;
    Mul/2 = |a, b| a * b;
    Div/2 = |a, b| a / b;
    Neg/1 = |a, _| -a;
    Exp/1 = |a, _| a.exponential();
}
