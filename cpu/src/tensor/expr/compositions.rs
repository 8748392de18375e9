//! The functions that take more than one [`Op`], or choose between several.

use std::f64::consts::{LOG2_E, PI};

use ironwarp_gpu::kernels::elementwise::Op;

use super::promotion::{common, holds};
use super::{Expr, Tensor};
use crate::error::{Argument, invalid};
use crate::{DType, DTypeKind};

impl Expr {
    /// Converts to `dtype`. Floats are rounded to the nearest, ties to even. Integers wrap. A float becomes an integer by
    /// losing its fraction; past the range it gives the nearest end, and NaN gives 0. Whatever is not zero is true.
    ///
    /// A complex number is not converted to a real one: use [`Expr::real`] or [`Expr::abs`].
    pub fn cast(self, dtype: DType) -> Self {
        if self.dtype() == dtype && !self.0.of.weak {
            return self;
        }
        Self::apply(Op::Cast(dtype), [self.keeping_imaginary_part(dtype)])
    }

    /// The same bits, as the dtype of their size and of another kind.
    pub(in crate::tensor) fn bits_as(self, kind: DTypeKind) -> Self {
        let dtype = DType::of(kind, self.dtype().size()).expect("every real dtype has an integer of its size");
        if self.dtype() == dtype { self } else { Self::apply(Op::Bitcast(dtype), [self]) }
    }

    /// Rounds with `op`. An integer stays as it is.
    pub(super) fn rounded(self, op: Op) -> Self {
        if self.dtype().is_inexact() { Self::apply(op, [self]) } else { self }
    }

    pub(super) fn squared(self) -> Self {
        if self.dtype() == DType::Bool { self.cast(DType::I8) } else { &self * &self }
    }

    pub(super) fn power(self, exponent: Self) -> Self {
        let negative = exponent.as_plain_integer().filter(|&exponent| exponent < 0);
        let plain = exponent.as_number().filter(|_| exponent.0.of.weak && !self.0.of.weak);
        match negative {
            Some(_) if self.as_plain_integer().is_some() => Self::apply(Op::Pow, [self * 1.0, exponent]),
            Some(exponent) if !self.dtype().is_inexact() => {
                Self::invalid(invalid!("an integer to the power {exponent} is no integer; cast it to a float"))
            }
            // NumPy takes these two shortcuts too. The root differs from C's `pow` at −0 and −∞.
            _ if matches!(plain, Some(2.0 | 0.5)) => {
                let dtype = self.0.of.with(exponent.0.of).dtype;
                let base = self.cast(dtype);
                if plain == Some(2.0) { &base * &base } else { base.sqrt() }
            }
            _ => match plain.filter(|_| self.dtype().is_float()) {
                Some(-1.0) => 1.0 / self,
                Some(-0.5) => Self::apply(Op::InverseRoot, [self]),
                Some(1.5) => Self::apply(Op::ThreeHalvesPower, [self]),
                Some(3.0) => Self::apply(Op::Cube, [self]),
                Some(4.0) => Self::apply(Op::FourthPower, [self]),
                _ => Self::apply(Op::Pow, [self, exponent]),
            },
        }
    }

    /// Itself, or the smallest float that holds it if it is an integer or a bool.
    pub(super) fn inexact(self) -> Self {
        match self.dtype() {
            dtype if dtype.is_inexact() => self,
            // A plain integer stays a plain number.
            _ if self.0.of.weak => self * 1.0,
            dtype => self.cast(common(dtype, DType::F16)),
        }
    }

    /// As [`Self::inexact`], for a `function` that refuses complex numbers.
    pub(crate) fn real_float(self, function: &str) -> Self {
        let dtype = self.dtype();
        if !dtype.is_complex() {
            return self.inexact();
        }
        let refusal = invalid!("`{function}` is not for {dtype}: it takes real numbers; use `real` or `abs`");
        Self::invalid(refusal.about(Argument::DType))
    }

    /// Both in the real float that they have together.
    fn real_floats(self, other: Self, function: &str) -> [Self; 2] {
        let joined = self.0.of.with(other.0.of);
        [self, other].map(|x| if joined.weak { x } else { x.cast(joined.dtype) }.real_float(function))
    }

    pub(super) fn double_precision(self) -> Self {
        let dtype = common(self.dtype(), DType::F64);
        self.cast(dtype)
    }

    /// Applies a function of several steps to a float. A 16-bit one is rounded only once, at the end.
    pub(crate) fn in_working_precision(self, function: impl FnOnce(Self) -> Self) -> Self {
        let dtype = self.dtype();
        if dtype.size() > 2 { function(self) } else { function(self.cast(DType::F32)).cast(dtype) }
    }

    pub(super) fn inverse(self) -> Self {
        if self.dtype().is_inexact() {
            return 1.0 / self;
        }
        // Only 1 and −1 have a whole inverse, and each is its own.
        let x = if self.dtype() == DType::Bool { self.cast(DType::I8) } else { self };
        x.clone().abs().equal(1).where_(x, 0)
    }

    pub(super) fn cube_root(self) -> Self {
        let size = self.clone().abs();
        // No float is exactly a third, so this is many ulp off for a large or a small x. One step of Newton's mends that.
        let estimate = Self::apply(Op::Pow, [size.clone(), (1.0 / 3.0).into()]);
        let root = &estimate - (&estimate - &size / (&estimate * &estimate)) / 3.0;
        let is_ordinary = size.clone().greater(0.0) & size.is_finite();
        is_ordinary.where_(root.copysign(&self), self)
    }

    pub(super) fn cardinal_sine(self) -> Self {
        let angle = self * PI;
        // Near 0 the quotient's derivative would cancel to noise. There the series' third term is below the last bit.
        let is_small = angle.clone().abs().less(if angle.dtype().part() == DType::F64 { 1e-4 } else { 2e-2 });
        let divisor = is_small.clone().where_(1.0, &angle);
        is_small.where_(1.0 - &angle * &angle / 6.0, angle.sin() / divisor)
    }

    /// A float times 2 to the power of an integer.
    pub(super) fn scaled(self, exponent: Self) -> Self {
        const HIGHEST: i64 = f64::MAX_EXP as i64 - 1;
        const LOWEST: i64 = f64::MIN_EXP as i64 - 1;
        const DIGITS: i64 = f64::MANTISSA_DIGITS as i64;

        if exponent.dtype().is_inexact() {
            let refusal = invalid!("`ldexp` takes an integer exponent, not {}", exponent.dtype());
            return exponent
                .check_valid("ldexp")
                .map_or_else(Self::invalid, |()| Self::invalid(refusal.about(Argument::DType)));
        }
        let power_of_two = |n: Self| ((n + HIGHEST) << (DIGITS - 1)).bits_as(DTypeKind::Float);
        let dtype = self.dtype();
        let mut value = self.cast(DType::F64);
        // The largest u64 must not wrap.
        let bounded = if exponent.dtype() == DType::U64 { exponent.minimum(i64::MAX) } else { exponent };
        let mut rest = bounded.cast(DType::I64);

        // One normal f64 spans the range of a narrower float, but it takes three to span that of f64.
        let early_steps = if dtype == DType::F64 { 2 } else { 0 };
        for _ in 0..early_steps {
            // A step down leaves room for every digit, so that only the last product is rounded.
            let down = rest.clone().less(LOWEST).where_(LOWEST + DIGITS, 0);
            let step = rest.clone().greater(HIGHEST).where_(HIGHEST, down);
            value *= power_of_two(step.clone());
            rest -= step;
        }
        (value * power_of_two(rest.clip(LOWEST, HIGHEST))).cast(dtype)
    }

    pub(super) fn binary_log_of_sum(self, other: Self) -> Self {
        let [x, y] = self.real_floats(other, "logaddexp2");
        // With `maximum` and `abs`, the second derivative would be lost where the two are equal.
        let is_first_larger = x.clone().greater(&y);
        let larger = is_first_larger.clone().where_(&x, &y);
        let gap = larger.clone().gap_above(is_first_larger.where_(y, x));
        larger + gap.in_working_precision(|gap| (-gap).exp2().log1p() * LOG2_E)
    }

    /// The difference, which is 0 between equal infinities.
    pub(super) fn gap_above(self, other: Self) -> Self {
        (self.clone().is_inf() & self.clone().equal(&other)).where_(0.0, self - other)
    }

    pub(super) fn step(self, at_zero: Self) -> Self {
        let [x, at_zero] = self.real_floats(at_zero, "heaviside");
        x.clone().equal(0.0).where_(at_zero, x.sign().maximum(0.0))
    }

    /// The minimum or the maximum, which is NaN only if both are.
    pub(super) fn ignoring_nan(self, op: Op, other: Self) -> Self {
        let extreme = Self::apply(op, [self.clone(), other.clone()]);
        if !extreme.dtype().is_inexact() {
            return extreme;
        }
        let unless_other_is_nan = self.clone().is_nan().where_(&other, extreme);
        other.is_nan().where_(self, unless_other_is_nan)
    }

    /// The maximum with a lower bound, or the minimum with an upper one.
    pub(super) fn bounded(self, op: Op, bound: Self) -> Self {
        let is_past_the_range = |value: i128| !holds(self.dtype(), value) && (value < 0) == (op == Op::Maximum);
        if bound.as_plain_integer().is_some_and(is_past_the_range) { self } else { Self::apply(op, [self, bound]) }
    }

    pub(super) fn inverted(self) -> Self {
        if self.dtype() == DType::Bool { self.logical_not() } else { Self::apply(Op::Not, [self]) }
    }

    /// Zeros of its dtype and shape.
    pub(super) fn zeroed(self) -> Self {
        Self::from(false).where_(self, false)
    }

    /// Applies `test` to a real number, or to both parts of a complex one and then `join` to the answers.
    pub(super) fn test_parts(self, test: fn(Self) -> Self, join: Op) -> Self {
        if self.dtype().is_complex() {
            Self::apply(join, [test(self.clone().real()), test(self.imag())])
        } else {
            test(self)
        }
    }

    pub(super) fn has_sign_bit(self) -> Self {
        match self.dtype().kind() {
            DTypeKind::Float => self.bits_as(DTypeKind::Signed).less(0),
            // This refuses a complex number, as `signbit` must.
            DTypeKind::Complex => Self::from(1.0).copysign(self),
            DTypeKind::Bool | DTypeKind::Unsigned | DTypeKind::Signed => self.less(0),
        }
    }

    /// A comparison of two integers, if `dtype`, which they are promoted to, would get it wrong. That is so if it does not
    /// hold a plain integer, and if it is the f64 that u64 gives with a signed integer.
    #[inline]
    pub(super) fn exact_comparison(op: Op, dtype: DType, arguments: &[Self]) -> Option<Self> {
        let is_comparison =
            matches!(op, Op::Equal | Op::NotEqual | Op::Less | Op::LessEqual | Op::Greater | Op::GreaterEqual);
        let (true, [a, b]) = (is_comparison, arguments) else { return None };
        let is_too_large = |x: &Self| x.as_plain_integer().is_some_and(|value| !holds(dtype, value));
        let is_rounded = dtype.is_float() && a.dtype().is_integer() && b.dtype().is_integer();
        if !is_rounded && !is_too_large(a) && !is_too_large(b) {
            return None;
        }

        let [a, b] = [a, b].map(|x| x.clone().cast(if x.dtype() == DType::U64 { DType::U64 } else { DType::I64 }));
        if a.dtype() == b.dtype() {
            return Some(Self::apply(op, [a, b]));
        }
        // A negative number is below every u64, and any other is a u64 itself.
        let (signed, if_negative) = if a.dtype() == DType::I64 { (&a, [-1, 0]) } else { (&b, [0, -1]) };
        let if_negative = Self::apply(op, if_negative.map(Self::from));
        let otherwise = Self::apply(op, [&a, &b].map(|x| x.clone().cast(DType::U64)));
        Some(signed.clone().less(0).where_(if_negative, otherwise))
    }
}

impl Tensor {
    /// The expression that converts to `dtype`, as [`Expr::cast`] does. [`Tensor::to_dtype`] converts at once.
    pub fn cast(&self, dtype: DType) -> Expr {
        Expr::from(self).cast(dtype)
    }
}
