//! The families of generalised linear models. Each formula takes the response y and the linear predictor η, and is for a row of
//! weight one.

use std::f64::consts::TAU;
use std::str::FromStr;

use super::distributions::stirling_error;
use super::look_up;
use super::model::refuse;
use crate::{Error, Expr, Result, Tensor};

/// A distribution of the response, with the link from its mean to the linear predictor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Family {
    /// With the identity, which is least squares.
    #[default]
    Gaussian,
    /// With the logit. The response is 0 or 1, or a share of as many trials as its weight says.
    Binomial,
    /// With the logarithm. The response is a count.
    Poisson,
    /// With the inverse, as in R. The response is above zero.
    Gamma,
    /// The gamma distribution with the logarithm.
    GammaLog,
}

/// `gaussian`, `binomial`, `poisson`, `gamma` or `gamma-log`.
impl FromStr for Family {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = [
            ("gaussian", Self::Gaussian),
            ("binomial", Self::Binomial),
            ("poisson", Self::Poisson),
            ("gamma", Self::Gamma),
            ("gamma-log", Self::GammaLog),
        ];
        look_up(name, "a family", &known)
    }
}

/// `factor` times `value`, which is zero for a factor of zero even if the value is not finite.
pub(super) fn times(factor: impl Into<Expr>, value: Expr) -> Expr {
    let factor = factor.into();
    factor.clone().greater(0).where_(factor * value, 0)
}

/// eˣ − 1 − x.
fn excess(x: Expr) -> Expr {
    x.clone().expm1() - x
}

impl Family {
    /// Whether the dispersion is estimated, so that the tests use Student's t. Otherwise it is one, and they use z.
    pub fn has_dispersion(self) -> bool {
        !matches!(self, Self::Binomial | Self::Poisson)
    }

    pub(super) fn check(self, y: &Tensor) -> Result<()> {
        refuse("y", y, Tensor::is_inf, "infinite")?;
        match self {
            Self::Gaussian => Ok(()),
            Self::Binomial => {
                let fault = "not from 0 to 1; for counts, give the share of successes, with the trials as weights";
                refuse("y", y, |y| y.less(0) | y.greater(1), fault)
            }
            Self::Poisson => refuse("y", y, |y| y.less(0), "negative, and the Poisson family is for counts"),
            Self::Gamma | Self::GammaLog => {
                refuse("y", y, |y| y.less_equal(0), "not above zero, as the gamma family needs it to be")
            }
        }
    }

    pub(super) fn link(self, mean: Expr) -> Expr {
        match self {
            Self::Gaussian => mean,
            Self::Binomial => (&mean / (1.0 - &mean)).log(),
            Self::Poisson | Self::GammaLog => mean.log(),
            Self::Gamma => 1.0 / mean,
        }
    }

    pub(super) fn mean(self, eta: Expr) -> Expr {
        match self {
            Self::Gaussian => eta,
            Self::Binomial => eta.sigmoid(),
            Self::Poisson | Self::GammaLog => eta.exp(),
            Self::Gamma => 1.0 / eta,
        }
    }

    /// R's first guess at each row's η.
    pub(super) fn start(self, y: &Tensor, weights: &Tensor) -> Expr {
        self.link(match self {
            Self::Binomial => (weights * y + 0.5) / (weights + 1.0),
            Self::Poisson => y + 0.1,
            Self::Gaussian | Self::Gamma | Self::GammaLog => y.into(),
        })
    }

    /// It is NaN where η gives no valid mean.
    pub(super) fn deviance(self, y: &Tensor, eta: Expr) -> Expr {
        match self {
            Self::Gaussian => (y - eta).pow(2),
            Self::Binomial => {
                let part = |share: Expr, eta: Expr| times(&share, share.clone().log() + (-eta).softplus());
                2.0 * (part(y.into(), eta.clone()) + part(1.0 - y, -eta))
            }
            Self::Poisson => 2.0 * y.greater(0).where_(y * excess(&eta - y.log()), eta.exp()),
            Self::Gamma => 2.0 * excess((y * eta).log()),
            Self::GammaLog => 2.0 * excess(y.log() - eta),
        }
    }

    /// The log-likelihood's first derivative by η, and the negative of its second.
    pub(super) fn derivatives(self, y: &Tensor, eta: &Tensor) -> [Expr; 2] {
        let mean = self.mean(eta.into());
        match self {
            Self::Gaussian => [y - mean, 1.0.into()],
            Self::Binomial => {
                let rest = (-eta).sigmoid();
                [y * &rest - (1.0 - y) * &mean, mean * rest]
            }
            Self::Poisson => [y - &mean, mean],
            Self::Gamma => [&mean - y, mean.pow(2)],
            Self::GammaLog => [y / &mean - 1.0, y / mean],
        }
    }

    /// How far a `change` of η moves a row's mean away from its response. It is `None` if every model has a finite best fit.
    pub(super) fn retreat(self, y: &Tensor, change: &Tensor) -> Option<Expr> {
        match self {
            Self::Binomial => Some(y.equal(0).where_(change, y.equal(1).where_(-change, change.abs()))),
            Self::Poisson => Some(y.equal(0).where_(change, change.abs())),
            Self::Gaussian | Self::Gamma | Self::GammaLog => None,
        }
    }

    /// −2 times the log-likelihood, with the dispersion that R's AIC takes. So many `observations` have a weight above zero.
    pub(super) fn lack_of_fit(self, y: &Tensor, weights: &Tensor, observations: usize, deviance: f64) -> Result<f64> {
        let total = |values: Expr| values.sum(..)?.item();
        // This is 2 ln(x! eˣ / xˣ). The terms that grow with x cancel in each likelihood, and are left out.
        let remainder = |x: Expr| (TAU * &x).log() + 2.0 * stirling_error(x);
        Ok(match self {
            Self::Gaussian => {
                let count = observations as f64;
                count * ((TAU * deviance / count).ln() + 1.0) - total(weights.greater(0).where_(weights.log(), 0))?
            }
            Self::Binomial => {
                let is_mixed = (weights.greater(0) & y.greater(0) & y.less(1)).eval()?;
                if !super::holds_anywhere((&is_mixed).into())? {
                    return Ok(deviance);
                }
                let over_mixed = |count: Expr| total(is_mixed.where_(remainder(count), 0));
                deviance + over_mixed(weights * y)? + over_mixed(weights * (1.0 - y))? - over_mixed(weights.into())?
            }
            Self::Poisson => deviance + total(times(weights * y.greater(0), remainder(y.into())))?,
            Self::Gamma | Self::GammaLog => {
                let shape = total(weights.into())? / deviance;
                total(times(weights, 2.0 * y.log() + (remainder(shape.into()) - 2.0 * shape.ln() + 1.0)))?
            }
        })
    }
}
