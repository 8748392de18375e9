//! The numbers in an expression. The host converts and folds them with the formulas that kernels use.

use ironwarp_gpu::kernels::elementwise::{Op, casts, wires_for};
use num_complex::Complex;
use smallvec::SmallVec;

use super::promotion::{Type, working_dtype};
use super::{Expr, Kind};
use crate::error::{Argument, invalid};
use crate::plan::elementwise::piece;
use crate::{DType, Number};

/// An element of any dtype, as the wires that it travels on. Only a complex128 uses the second.
pub(in crate::tensor) type Bits = [u64; 2];

/// Runs one formula on the host.
fn compute(op: Op, dtype: DType, wires: &[u64]) -> Bits {
    let mut result = Bits::default();
    // SAFETY: a formula touches no memory, and checks that it has its wires.
    unsafe { (piece(op, dtype).run)(wires, &mut result) };
    result
}

/// Casts a value. A complex one can become only another complex one, or a bool.
#[inline]
pub(in crate::tensor) fn converted(bits: Bits, from: DType, to: DType) -> Bits {
    if from == to { bits } else { cast(bits, from, to) }
}

fn cast(bits: Bits, from: DType, to: DType) -> Bits {
    match casts::stop_between(from, to) {
        Some(stop) => converted(converted(bits, from, stop), stop, to),
        None => compute(Op::Cast(to), from, &bits),
    }
}

/// The result of an operation on numbers that are brought to `dtype`, as a kernel would compute it.
pub(in crate::tensor) fn folded(op: Op, dtype: DType, numbers: &[Expr]) -> Bits {
    let working = working_dtype(op, dtype);
    let mut wires = SmallVec::<[u64; 5]>::new();
    for (index, number) in numbers.iter().enumerate() {
        let Kind::Number(bits) = number.0.kind else { unreachable!("only numbers are folded") };
        let is_condition = index == 2;
        if is_condition {
            wires.push(bits[0]);
        } else {
            let bits = converted(converted(bits, number.dtype(), dtype), dtype, working);
            bits[..wires_for(working.size())].iter().for_each(|&wire| wires.push(wire));
        }
    }
    match op {
        Op::Cast(to) => converted([wires[0], wires[wires.len() - 1]], dtype, to),
        _ => converted(compute(op, working, &wires), op.result(working), op.result(dtype)),
    }
}

impl Expr {
    /// A number that has a dtype, as a tensor's element has.
    #[inline]
    pub(in crate::tensor) fn constant(bits: Bits, dtype: DType) -> Self {
        Self::new(Kind::Number(bits), Type { dtype, weak: false })
    }

    /// Whether it has no tensor in it, and so a [value](Self::number).
    #[inline]
    pub fn is_number(&self) -> bool {
        matches!(self.0.kind, Kind::Number(_))
    }

    /// Its exact value, if the expression has no tensor in it.
    pub fn number(&self) -> Option<Number> {
        let Kind::Number(bits) = self.0.kind else { return None };
        Some(Number::from_bits(bits, self.dtype()))
    }

    /// Its value, if the expression has no tensor in it and is real.
    pub fn as_number(&self) -> Option<f64> {
        self.number()?.to_f64()
    }

    /// Its value, if the expression has no tensor in it and is a bool, or an integer that an i64 holds.
    pub fn as_integer(&self) -> Option<i64> {
        self.number()?.to_integer()?.try_into().ok()
    }

    /// Its value, if it is a plain integer.
    #[inline]
    pub(super) fn as_plain_integer(&self) -> Option<i128> {
        match (&self.0.kind, self.0.of) {
            (Kind::Number([bits, _]), Type { dtype: DType::I64, weak: true }) => Some(bits.cast_signed().into()),
            (Kind::Number([bits, _]), Type { dtype: DType::U64, weak: true }) => Some((*bits).into()),
            _ => None,
        }
    }
}

/// A plain number.
impl From<Number> for Expr {
    #[inline]
    fn from(number: Number) -> Self {
        let (bits, dtype) = match number {
            Number::Bool(value) => ([value.into(), 0], DType::Bool),
            Number::Integer(value) if i64::try_from(value).is_ok() => ([value as u64, 0], DType::I64),
            Number::Integer(value) if u64::try_from(value).is_ok() => ([value as u64, 0], DType::U64),
            Number::Integer(value) => {
                return Self::invalid(invalid!("{value} is out of range for i64 and u64").about(Argument::Range));
            }
            Number::Float(value) => ([value.to_bits(), 0], DType::F64),
            Number::Complex(Complex { re, im }) => ([re.to_bits(), im.to_bits()], DType::Complex128),
        };
        Self::new(Kind::Number(bits), Type { dtype, weak: true })
    }
}

macro_rules! plain_numbers {
    ($($Variant:ident: $($type:ty),*;)*) => {$($(
        impl From<$type> for Expr {
            fn from(value: $type) -> Self {
                Number::$Variant(value.into()).into()
            }
        }
    )*)*};
}

plain_numbers! {
    Bool: bool;
    Integer: u8, i8, u16, i16, u32, i32, u64, i64;
    Float: f32, f64;
    Complex: Complex<f64>;
}

impl From<Complex<f32>> for Expr {
    fn from(value: Complex<f32>) -> Self {
        Complex::<f64>::new(value.re.into(), value.im.into()).into()
    }
}
