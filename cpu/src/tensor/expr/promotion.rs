//! Which dtypes an operation takes and gives. These are NumPy 2's rules, with i32 where it has int16.

use ironwarp_gpu::kernels::elementwise::Op;

use crate::DType::{self, BF16, Bool, F16, F32, F64, I8, I32, I64, U8, U32};

/// The type of an expression.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::tensor) struct Type {
    pub dtype: DType,
    /// Whether it is a plain number: a bool, i64 or f64 that widens no tensor of its own kind.
    pub weak: bool,
}

/// Bool, integer or float.
fn kind(dtype: DType) -> u8 {
    u8::from(dtype != Bool) + u8::from(dtype.is_float())
}

/// The smallest dtype that holds the values of both, or f64.
pub(in crate::tensor) fn common(a: DType, b: DType) -> DType {
    let [low, high] = if (kind(a), a.size()) <= (kind(b), b.size()) { [a, b] } else { [b, a] };
    match (low, high) {
        _ if low == high => high,
        (F16, BF16) | (BF16, F16) => F32,
        (U8, I8) | (I8, U8) => I32,
        (I8 | I32, U32) | (U32, I32) => I64,
        (I32 | U32 | I64, F16 | BF16 | F32) => F64,
        _ => high,
    }
}

/// The dtype that arithmetic on `dtype` is done in.
pub(in crate::tensor) fn wide(dtype: DType) -> DType {
    match dtype {
        Bool | U8 | I8 => I32,
        F16 | BF16 => F32,
        _ => dtype,
    }
}

/// Whether `dtype` is a float, or an integer that holds `value`.
pub(in crate::tensor) fn holds(dtype: DType, value: i64) -> bool {
    match dtype {
        U8 => u8::try_from(value).is_ok(),
        I8 => i8::try_from(value).is_ok(),
        I32 => i32::try_from(value).is_ok(),
        U32 => u32::try_from(value).is_ok(),
        _ => true,
    }
}

impl Type {
    pub fn with(self, other: Self) -> Self {
        match (self.weak, other.weak) {
            (true, false) if kind(self.dtype) <= kind(other.dtype) => other,
            (false, true) if kind(other.dtype) <= kind(self.dtype) => self,
            _ => Self { dtype: common(self.dtype, other.dtype), weak: self.weak && other.weak },
        }
    }

    /// The dtype that `op` brings arguments of this type to, or why it refuses them.
    pub fn argument_of(self, op: Op) -> Result<DType, &'static str> {
        use Op::*;
        let dtype = self.dtype;
        Ok(match op {
            BitAnd | BitOr | BitXor | Not | Shl | Shr if dtype.is_float() => return Err("it takes integers or bools"),
            Add | Sub | Mul | Neg | FloorDiv | Rem | Pow if self.weak && dtype == Bool => I64,
            Sub => (dtype != Bool).then_some(dtype).ok_or("use `^`, or cast to an integer")?,
            Neg => (dtype != Bool).then_some(dtype).ok_or("use `logical_not`, or cast to an integer")?,
            FloorDiv | Rem | Fmod | Pow | Shl | Shr => common(dtype, if dtype == Bool { I8 } else { dtype }),
            Div if !dtype.is_float() => F64,
            Sqrt | Exp | Expm1 | Log | Log1p | Log2 | Log10 | Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh
            | Tanh | Erf | Sigmoid | Softplus | Atan2 | Hypot | Logaddexp | Copysign
                if !dtype.is_float() =>
            {
                if self.weak {
                    F64
                } else {
                    common(dtype, F16)
                }
            }
            _ => dtype,
        })
    }
}
