//! Rust's operators on tensors and expressions, with NumPy's meaning: `/` gives floats, `%` has the divisor's sign, and
//! `!` is `~`.

use std::ops;

use ironwarp_gpu::kernels::elementwise::Op;

use super::{Expr, Tensor};
use crate::DType;

macro_rules! operators {
    ($($Operand:ty),*) => {$(
        operators!(@binary $Operand:
            Add add, Sub sub, Mul mul, Div div, Rem rem, BitAnd bitand, BitOr bitor, BitXor bitxor, Shl shl, Shr shr
        );

        impl ops::Neg for $Operand {
            type Output = Expr;

            fn neg(self) -> Expr {
                Expr::apply(Op::Neg, [self.into()])
            }
        }

        impl ops::Not for $Operand {
            type Output = Expr;

            fn not(self) -> Expr {
                let operand = Expr::from(self);
                if operand.dtype() == DType::Bool { operand.logical_not() } else { Expr::apply(Op::Not, [operand]) }
            }
        }
    )*};
    (@binary $Operand:ty: $($Op:ident $method:ident),*) => {$(
        impl<Other: Into<Expr>> ops::$Op<Other> for $Operand {
            type Output = Expr;

            fn $method(self, other: Other) -> Expr {
                Expr::apply(Op::$Op, [self.into(), other.into()])
            }
        }

        // With one type of each kind on the left, a literal there needs no suffix.
        operators!(@number f64, $Operand: $Op $method);
        operators!(@number i64, $Operand: $Op $method);
    )*};
    (@number $Number:ty, $Operand:ty: $Op:ident $method:ident) => {
        impl ops::$Op<$Operand> for $Number {
            type Output = Expr;

            fn $method(self, other: $Operand) -> Expr {
                Expr::apply(Op::$Op, [self.into(), other.into()])
            }
        }
    };
}

operators!(Tensor, &Tensor, Expr, &Expr);
