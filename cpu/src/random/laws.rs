//! The exponential, gamma, beta, Poisson and binomial distributions.

use ironwarp_gpu::kernels::variates::{Law, MAX_LEN, Parameter, Variates};

use super::Generator;
use super::scaled::check_parameters;
use crate::backend::recording;
use crate::error::invalid;
use crate::tensor::Operands;
use crate::{DType, Expr, Result, Tensor};

/// The most trials of a binomial draw. An f64 holds every count up to it.
const MAX_TRIALS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
/// The largest mean of a Poisson draw. No count near it overflows an i64.
const MAX_MEAN: f64 = 9e18;

/// A parameter's values, and what they must be.
struct Bounded {
    values: Expr,
    is_valid: fn(Expr) -> Expr,
    rule: &'static str,
}

impl Bounded {
    fn new(values: impl Into<Expr>, rule: &'static str, is_valid: fn(Expr) -> Expr) -> Self {
        Self { values: values.into(), is_valid, rule }
    }

    /// A tensor is checked by waiting for the device, unless a graph is being recorded.
    fn check(&self, name: &str) -> Result<()> {
        let is_valid = (self.is_valid)(self.values.clone().cast(DType::F64));
        let holds = match is_valid.as_number() {
            Some(truth) => truth != 0.0,
            None => recording::is_open() || is_valid.all(..)?.item_as()?,
        };
        if holds { Ok(()) } else { Err(invalid!("{name}: {}", self.rule)) }
    }
}

/// Parameters are numbers, or tensors that broadcast to the shape. With a tensor, a draw waits for the device, to check its values.
impl Generator {
    /// Exponentially distributed floats with mean 1.
    pub fn exponential(&self, shape: impl AsRef<[usize]>, dtype: DType) -> Result<Tensor> {
        // The uniform numbers of the half-precision dtypes are too coarse for the tail.
        let units = self.uniform(shape, if dtype.is_float() { dtype.accumulator() } else { dtype })?;
        (-(-units).log1p()).cast(dtype).eval()
    }

    /// f64 values of the gamma distribution with scale 1, whose shape parameter, and so its mean, is `concentration`.
    pub fn gamma(&self, shape: impl AsRef<[usize]>, concentration: impl Into<Expr>) -> Result<Tensor> {
        let rule = "the shape parameter must be finite, and not negative";
        let concentration = Bounded::new(concentration, rule, |x| x.clone().is_finite() & x.greater_equal(0));
        self.variates("gamma", Law::Gamma, shape.as_ref(), &[concentration])
    }

    /// f64 values of the beta distribution, whose mean is `a / (a + b)`.
    pub fn beta(&self, shape: impl AsRef<[usize]>, a: impl Into<Expr>, b: impl Into<Expr>) -> Result<Tensor> {
        let rule = "both shape parameters must be finite and positive";
        let parameters =
            [a.into(), b.into()].map(|own| Bounded::new(own, rule, |x| x.clone().is_finite() & x.greater(0)));
        self.variates("beta", Law::Beta, shape.as_ref(), &parameters)
    }

    /// i64 counts of the Poisson distribution.
    pub fn poisson(&self, shape: impl AsRef<[usize]>, mean: impl Into<Expr>) -> Result<Tensor> {
        let rule = "the mean must be from 0 to 9e18";
        let mean = Bounded::new(mean, rule, |x| x.clone().greater_equal(0) & x.less_equal(MAX_MEAN));
        self.variates("poisson", Law::Poisson, shape.as_ref(), &[mean])
    }

    /// i64 counts of the successes among so many `trials`, each of which succeeds with `probability`.
    ///
    /// ```
    /// # use ironwarp::{Device, random::Generator};
    /// let heads = Generator::new(42, &Device::best())?.binomial([1000], 100, 0.5)?;
    /// assert!((heads.mean(..)?.item()? - 50.0).abs() < 1.0);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn binomial(
        &self,
        shape: impl AsRef<[usize]>,
        trials: impl Into<Expr>,
        probability: impl Into<Expr>,
    ) -> Result<Tensor> {
        let trials = Bounded::new(trials, "the trials must be a whole number from 0 to below 2⁵³", |x| {
            x.clone().greater_equal(0) & x.clone().less(MAX_TRIALS) & x.clone().floor().equal(x)
        });
        let rule = "the probability must be from 0 to 1";
        let probability = Bounded::new(probability, rule, |x| x.clone().greater_equal(0) & x.less_equal(1));
        self.variates("binomial", Law::Binomial, shape.as_ref(), &[trials, probability])
    }

    /// The law has one or two parameters.
    fn variates(&self, name: &str, law: Law, shape: &[usize], parameters: &[Bounded]) -> Result<Tensor> {
        let ends = [0, parameters.len() - 1];
        check_parameters(name, shape, ends.map(|index| &parameters[index].values))?;
        let dtype = if matches!(law, Law::Gamma | Law::Beta) { DType::F64 } else { DType::I64 };
        let output = Tensor::row_major(shape, dtype, self.device()).map_err(|error| error.during(name))?;
        if output.len() as u64 > MAX_LEN {
            return Err(invalid!("{name}: shape {shape:?} has more than 2⁴⁸ elements"));
        }
        let mut tensors = Vec::new();
        for parameter in parameters {
            parameter.check(name)?;
            let own_shape = if parameter.values.shape()?.is_empty() { &[] } else { shape };
            tensors.push(Tensor::full(own_shape, &parameter.values, DType::F64, self.device())?);
        }

        let mut operands = Operands::default();
        let parameters = ends.map(|index| Parameter {
            address: operands.read(&tensors[index]).address,
            stride: (tensors[index].ndim() > 0).into(),
        });
        let draw = self.next_draw(&mut operands, &output);
        // SAFETY: all are dense and on this device, and the output has elements of 8 bytes.
        unsafe { operands.run(self.device(), &Variates { draw, parameters, law }) }?;
        Ok(output.clone())
    }
}
