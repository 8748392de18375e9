//! The derivative of each [`Op`], as an expression. Every function of the [registry](super::registry) is made of those.
//!
//! The gradient of a complex number is that of its real part, plus i times that of its imaginary part.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LN_10};
use std::slice;
use std::sync::Arc;

use ironwarp_gpu::kernels::elementwise::Op;

use super::promotion::common;
use super::{Arguments, Expr, Kind};
use crate::{DType, Tensor};

/// The gradient of argument `index`, from the `gradient` of the result `y`. It is `None` where that is always zero.
fn derivative(op: Op, arguments: &[Expr], index: usize, y: &Expr, gradient: &Expr) -> Option<Expr> {
    let x = || arguments[index].clone();
    let other = || arguments[1 - index].clone();
    let is_first = index == 0;
    let times = |slope: Expr| gradient * slope.conj();
    let over = |run: Expr| gradient / run.conj();
    let only_where = |condition: Expr| condition.where_(gradient, 0);
    let nonzero = |value: Expr| value.clone().equal(0).where_(1, value);
    let one_less_square = || (1 - x()) * (1 + x());

    Some(match op {
        Op::Add | Op::Real | Op::Cast(_) => gradient.clone(),
        Op::Sub | Op::Rem | Op::Fmod | Op::Nextafter if is_first => gradient.clone(),
        Op::Sub | Op::Neg => -gradient,
        Op::Mul => times(other()),
        Op::Div if is_first => over(other()),
        Op::Div => -times(y / x()),
        Op::Rem | Op::Fmod => times(((y - other()) / x()).round()),
        Op::Pow if is_first => {
            let base = if other().as_number().is_some_and(|exponent| exponent != 0.0) {
                x()
            } else {
                // 0⁰ has the slope 0, and not 0 · ∞.
                (x().equal(0) & other().equal(0)).where_(1, x())
            };
            times(other() * base.pow(other() - 1))
        }
        Op::Pow => times(y * nonzero(other()).log()),
        Op::Cube => times(3 * x().pow(2)),
        Op::FourthPower => times(4 * x().pow(3)),
        Op::ThreeHalvesPower => times(1.5 * x().sqrt()),
        Op::InverseRoot => times(-0.5 * y.clone().pow(3)),
        Op::Sqrt => over(2 * y),
        Op::Hypot => times(x() / nonzero(y.clone())),

        // A number wins a tie, as the 0 of `relu` does. Two arrays share it.
        Op::Minimum if other().is_number() => only_where(y.clone().less(other())),
        Op::Maximum if other().is_number() => only_where(y.clone().greater(other())),
        Op::Minimum | Op::Maximum => x().equal(other()).where_(gradient / 2, only_where(x().equal(y))),
        Op::Where if is_first => only_where(arguments[2].clone()),
        Op::Where => arguments[2].clone().where_(0, gradient),
        Op::Abs => gradient * x().sign(),
        Op::Copysign if is_first => gradient * x().sign() * y.clone().sign(),
        Op::Sign if y.dtype().is_complex() => (gradient - y * times(y.clone()).real()) / nonzero(x().abs()),

        Op::Imag => Expr::from(0.0).complex(gradient),
        Op::Complex if is_first => gradient.clone().real(),
        Op::Complex => gradient.clone().imag(),

        Op::Exp => times(y.clone()),
        Op::Expm1 => times(x().exp()),
        Op::Log => over(x()),
        Op::Log1p => over(1 + x()),
        Op::Log2 => over(x() * LN_2),
        Op::Log10 => over(x() * LN_10),
        Op::Sin => times(x().cos()),
        Op::Cos => -times(x().sin()),
        Op::Tan => times(1 + y * y),
        Op::Asin => over(one_less_square().sqrt()),
        Op::Acos => -over(one_less_square().sqrt()),
        Op::Atan => over(1 + x().pow(2)),
        Op::Atan2 => {
            let radius = x().hypot(other());
            times(if is_first { other() } else { -other() } / &radius / radius)
        }
        Op::Sinh => times(x().cosh()),
        Op::Cosh => times(x().sinh()),
        Op::Tanh => times((1 - y) * (1 + y)),
        Op::Asinh if y.dtype().is_complex() => over((1 + x().pow(2)).sqrt()),
        Op::Asinh => over(x().hypot(1)),
        Op::Acosh => over((x() - 1).sqrt() * (x() + 1).sqrt()),
        Op::Atanh => over(one_less_square()),
        Op::Erf => times(FRAC_2_SQRT_PI * (-x().pow(2)).exp()),
        Op::Sigmoid => times(y * (1 - y)),
        Op::Softplus => times(x().sigmoid()),
        Op::Logaddexp => times(x().gap_above(other()).sigmoid()),

        // These are steps, and flat between them.
        Op::Floor | Op::Ceil | Op::Trunc | Op::Rint | Op::FloorDiv | Op::Sign | Op::Copysign | Op::Nextafter => {
            return None;
        }
        // These take or give integers and bools.
        Op::Equal | Op::NotEqual | Op::Less | Op::LessEqual | Op::Greater | Op::GreaterEqual => return None,
        Op::BitAnd | Op::BitOr | Op::BitXor | Op::Not | Op::Shl | Op::Shr => return None,
        Op::WrapIndex | Op::ScaleIndex | Op::Bitcast(_) => return None,
    })
}

impl Expr {
    /// Itself as the gradient of values of `dtype`. It keeps any higher precision, until it has been summed.
    pub(in crate::tensor) fn into_gradient_of(self, dtype: DType) -> Self {
        let gradient = if dtype.is_complex() { self } else { self.real() };
        let wider = common(gradient.dtype(), dtype);
        gradient.cast(wider)
    }

    /// The tensor itself, if this only widens one and rounds it back. The gradient of a sum in mixed precision does.
    pub(in crate::tensor) fn without_round_trip(self) -> Self {
        let mut inner = &self;
        while let Kind::Apply(Op::Cast(dtype), _, arguments) = &inner.0.kind
            && common(*dtype, self.dtype()) == *dtype
        {
            inner = &arguments[0];
        }
        if inner.as_tensor().is_some() && inner.dtype() == self.dtype() { inner.clone() } else { self }
    }

    /// The gradient of each tensor in it that a tape follows, from its own `gradient`. It has no gather. `stored` has its values, if
    /// a tensor does.
    pub(in crate::tensor) fn pulled_back(&self, gradient: Self, stored: Option<&Self>) -> Vec<(Tensor, Self)> {
        let (order, positions) = Self::from_the_leaves(slice::from_ref(self));
        let position = |expr: &Self| positions[&Arc::as_ptr(&expr.0)];
        let mut is_active = Vec::with_capacity(order.len());
        for expr in &order {
            let is_followed = expr.as_tensor().is_some_and(Tensor::is_followed);
            let has_active_argument = expr.0.arguments().iter().any(|argument| is_active[position(argument)]);
            is_active.push(expr.dtype().is_inexact() && (is_followed || has_active_argument));
        }

        let root = order.len() - 1;
        let mut gradients = vec![None::<Self>; order.len()];
        gradients[root] = is_active[root].then(|| gradient.into_gradient_of(self.dtype()));
        let mut found = Vec::<(Tensor, Self)>::new();
        for (own, &expr) in order.iter().enumerate().rev() {
            let Some(gradient) = gradients[own].take() else { continue };
            if let Some(tensor) = expr.as_tensor() {
                match found.iter_mut().find(|(other, _)| other.is_same_as(tensor)) {
                    Some((_, sum)) => *sum += gradient,
                    None => found.push((tensor.clone(), gradient)),
                }
                continue;
            }
            let Kind::Apply(op, dtype, arguments) = &expr.0.kind else { continue };
            let promoted = |(index, x): (usize, &Self)| {
                let stays = index == 2 || x.is_number() && x.dtype().is_inexact() && x.0.of.weak;
                if stays { x.clone() } else { x.clone().cast(*dtype) }
            };
            let values: Arguments = arguments.iter().enumerate().map(promoted).collect();
            let y = stored.filter(|_| own == root).unwrap_or(expr);
            for (index, argument) in arguments.iter().enumerate().filter(|(_, argument)| is_active[position(argument)])
            {
                let Some(term) = derivative(*op, &values, index, y, &gradient) else { continue };
                let term = term.into_gradient_of(argument.dtype());
                let sum = &mut gradients[position(argument)];
                *sum = Some(sum.take().map_or(term.clone(), |earlier| earlier + term));
            }
        }
        found
    }
}
