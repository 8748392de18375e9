//! The tails of Student's and Fisher's distributions, as expressions in f64.
//!
//! Both are the incomplete beta function. A small tail is computed directly, and never as one less the rest, so a p-value keeps its
//! digits until it underflows. Degrees of freedom are expressions too. If they are plain numbers, the host folds all that depends
//! only on them.

use std::f64::consts::TAU;

use crate::{DType, Device, Expr, Result, Tensor};

/// With so many degrees of freedom, Student's distribution is the normal one to the last digit.
#[cfg(feature = "linalg")]
pub(super) const NORMAL: f64 = 1e20;

/// ln Γ(x) less Stirling's approximation, (x − ½) ln x − x + ½ ln 2π.
pub(super) fn stirling_error(x: Expr) -> Expr {
    /// From here on the series has converged. A smaller argument is moved up by as much.
    const SHIFT: f64 = 8.0;
    const SERIES: [f64; 7] =
        [1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0, -1.0 / 1680.0, 1.0 / 1188.0, -691.0 / 360_360.0, 1.0 / 156.0];
    let is_small = x.clone().less(SHIFT);
    let z = is_small.clone().where_(&x + SHIFT, &x);
    let inverse_square = 1.0 / (&z * &z);
    let series = SERIES.iter().rev().fold(Expr::from(0.0), |sum, &factor| sum * &inverse_square + factor) / &z;

    // Γ(x + 8) is Γ(x) times x (x + 1) … (x + 7), whose factors are paired from both ends.
    let ends = &x * (&x + 7.0);
    let rising = &ends * (&ends + 6.0) * (&ends + 10.0) * (&ends + 12.0);
    let correction = (&z - 0.5) * z.log() - (&x - 0.5) * x.log() - SHIFT - rising.log();
    series + is_small.where_(correction, 0.0)
}

/// The expression itself if it is a number, and otherwise its values.
fn computed(expr: Expr) -> Result<Expr> {
    if expr.is_number() { Ok(expr) } else { Ok(expr.eval()?.into()) }
}

/// ln B(a, b). The logarithms of the three gamma functions would cancel if one argument is large.
fn ln_beta(a: &Expr, b: &Expr) -> Result<Expr> {
    let error = |x: &Expr| computed(stirling_error(x.clone()));
    let sum = a + b;
    let errors = error(a)? + error(b)? - error(&sum)?;
    computed(0.5 * (TAU / sum).log() - (a - 0.5) * (b / a).log1p() - (b - 0.5) * (a / b).log1p() + errors)
}

/// Fisher's distribution. Its argument here is the odds: the explained sum of squares over the unexplained one.
pub(super) struct Fisher {
    /// Half the degrees of freedom of the denominator.
    a: Expr,
    /// Half those of the numerator.
    b: Expr,
    ln_beta: Expr,
    /// The terms after which the continued fraction has converged.
    terms: usize,
}

impl Fisher {
    /// No degrees of freedom of the `numerator` are above `most`. Where either has none, the tail is NaN.
    pub fn new(numerator: Expr, most: usize, denominator: Expr) -> Result<Self> {
        let half = |freedom: Expr| computed(freedom.clone().greater(0).where_(freedom * 0.5, f64::NAN));
        let a = half(denominator.cast(DType::F64))?;
        let b = half(numerator.cast(DType::F64))?;
        let terms = 24 + (2 * most).isqrt();
        Ok(Self { ln_beta: ln_beta(&a, &b)?, a, b, terms })
    }

    /// That of the square of Student's t. The odds are t² over the degrees of freedom, and the tail is two-sided.
    pub fn of_student(freedom: Expr) -> Result<Self> {
        Self::new(1.into(), 1, freedom)
    }

    /// The density of the logarithm of the odds.
    fn density(&self, odds: &Tensor) -> Expr {
        (-(&self.a * odds.log1p()) - &self.b * (1.0 / odds).log1p() - &self.ln_beta).exp()
    }

    /// The density over I_x(a, b), where `y` is 1 − x. This is the continued fraction of DiDonato and Morris (1992), summed from
    /// its last term.
    fn fraction(&self, [a, b]: [&Expr; 2], [x, y]: [&Tensor; 2]) -> Result<Expr> {
        let terms_per_kernel = if a.is_number() && b.is_number() { 9 } else { 3 };
        let lambda = a * y - b * x;
        let square = x * x;
        let rest = Tensor::zeros(x.shape(), DType::F64, x.device())?;
        for kernel in (0..self.terms.div_ceil(terms_per_kernel)).rev() {
            let mut value = Expr::from(&rest);
            for term in (1..=terms_per_kernel).rev() {
                let m = (kernel * terms_per_kernel + term) as f64;
                let below = a + (2.0 * m - 1.0);
                let even = m * (b - m) / &below;
                let odd = (a + m) / (a + (2.0 * m + 1.0));
                let numerator = (a + (m - 1.0)) * (a + b + (m - 1.0)) / below * &even * &square;
                let denominator = (m + &odd * (2.0 * m + 1.0)) + &odd * &lambda + (even - &odd * m) * x;
                value = numerator / (denominator + value);
            }
            rest.assign(value)?;
        }
        Ok(a / (a + 1.0) * (lambda + 1.0) + rest)
    }

    /// The chance of larger odds. The degrees of freedom broadcast to their shape.
    pub fn tail(&self, odds: Expr) -> Result<Tensor> {
        let odds = odds.eval()?;
        let shares = Expr::eval_all(&[1.0 / (1.0 + &odds), 1.0 / (1.0 + 1.0 / &odds)])?;
        let density = self.density(&odds);
        // Each fraction converges quickly on its own side of the distribution's middle.
        let upper = &density / self.fraction([&self.a, &self.b], [&shares[0], &shares[1]])?;
        let lower = &density / self.fraction([&self.b, &self.a], [&shares[1], &shares[0]])?;
        odds.greater((&self.b + 3.0) / (&self.a + 1.0)).where_(upper, 1.0 - lower).eval()
    }
}

/// The t whose two tails together have this `chance`.
pub(super) fn critical_t(chance: f64, freedom: &Expr) -> Result<Expr> {
    const MAX_STEPS: usize = 100;
    let student = Fisher::of_student(freedom.clone())?;
    let start = 4.0 / freedom.clone().cast(DType::F64);
    let odds = if start.is_number() { Tensor::full([], start, DType::F64, &Device::cpu())? } else { start.eval()? };
    // Newton's method, between the logarithms of the odds and of the tail. That curve is concave.
    for _ in 0..MAX_STEPS {
        let tail = student.tail((&odds).into())?;
        let step = ((&tail / chance).log() * &tail / student.density(&odds)).clip(-2.0, 2.0).eval()?;
        odds.assign(&odds * step.exp())?;
        if !super::holds_anywhere(step.abs().greater(1e-8))? {
            break;
        }
    }
    let t = (odds * freedom).sqrt().eval()?;
    Ok(if freedom.is_number() { t.item()?.into() } else { t.into() })
}
