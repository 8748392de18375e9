//! The operations of an expression, for every dtype.

use super::{Piece, give, take};
use crate::device::splice::Wires;
use crate::math::{Bf16, DType, Element, F16, Real, cast};

/// A function of one or two reals. One of a single argument ignores `b`.
pub trait Formula {
    const ARITY: usize;
    fn apply<W: Real>(a: W, b: W) -> W;
}

/// Computes in the wide type and rounds the result to `Out`.
#[inline(always)]
pub fn evaluate<F: Formula, In: Element, Out: Element>(a: In, b: In) -> Out {
    cast(F::apply(a.widen(), b.widen()))
}

#[inline(always)]
fn wired<F: Formula, In: Element, Out: Element>(wires: &mut Wires) {
    let a = take::<In>(wires);
    let b = if F::ARITY == 2 { take(wires) } else { a };
    give(wires, evaluate::<F, In, Out>(a, b));
}

/// Receives the types behind an [`Op`], so that a back end can build its own loop around the formula.
pub trait Visitor {
    type Output;
    fn visit<F: Formula, In: Element, Out: Element>(self, piece: Piece) -> Self::Output;
}

struct Same;

impl Formula for Same {
    const ARITY: usize = 1;

    #[inline(always)]
    fn apply<W: Real>(a: W, _: W) -> W {
        a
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
    ($visitor:ident, $dtype:ident, $F:ident $($Out:ident)?) => {
        match $dtype {
            DType::F16 => per_dtype!(@one $visitor, $F, F16 $($Out)?),
            DType::BF16 => per_dtype!(@one $visitor, $F, Bf16 $($Out)?),
            DType::F32 => per_dtype!(@one $visitor, $F, f32 $($Out)?),
            DType::F64 => per_dtype!(@one $visitor, $F, f64 $($Out)?),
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

        impl Formula for $F {
            const ARITY: usize = $arity;

            #[inline(always)]
            fn apply<W: Real>($a: W, $b: W) -> W {
                $value
            }
        })*

        /// Calls `visitor` with the formula of `op` for inputs of `dtype`.
        pub fn with_formula<V: Visitor>(op: Op, dtype: DType, visitor: V) -> V::Output {
            match op {
                $(Op::$F => per_dtype!(visitor, dtype, $F),)*
                Op::Cast(DType::F16) => per_dtype!(visitor, dtype, Same F16),
                Op::Cast(DType::BF16) => per_dtype!(visitor, dtype, Same Bf16),
                Op::Cast(DType::F32) => per_dtype!(visitor, dtype, Same f32),
                Op::Cast(DType::F64) => per_dtype!(visitor, dtype, Same f64),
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
