//! Random arrays, under the names of NumPy's `Generator` and of its older functions.

use ironwarp::random::Generator;
use ironwarp::{DType, Expr, Tensor};

use super::{Call, Function, Value, lazy, ready};
use crate::cli::Result;

pub const FUNCTIONS: &[Function] = &[
    ready("random.random", "size=None, dtype=float64", |call| floats(call, &[], uniform)),
    ready("random.rand", "*size, dtype=float64", |call| floats(call, &[], uniform)),
    lazy("random.uniform", "low=0.0, high=1.0, size=None, *, dtype=float64", |call| {
        let (low, high) = (call.expr("low")?, call.expr("high")?);
        let units = floats(call, &[&low, &high], uniform)?;
        Ok((&units * (high - &low) + low).cast(units.dtype()).into())
    }),
    ready("random.standard_normal", "size=None, dtype=float64", |call| floats(call, &[], normal)),
    ready("random.randn", "*size, dtype=float64", |call| floats(call, &[], normal)),
    lazy("random.normal", "loc=0.0, scale=1.0, size=None, *, dtype=float64", |call| {
        let (mean, deviation) = (call.expr("loc")?, call.expr("scale")?);
        let units = floats(call, &[&mean, &deviation], normal)?;
        Ok((&units * deviation + mean).cast(units.dtype()).into())
    }),
    ready("random.integers random.randint", "low, high=None, size=None, dtype=int64, endpoint=False", integers),
    ready("random.bernoulli", "p, size=None", |call| {
        Ok(call.machine.generator.bernoulli(size(call, &[])?, call.get("p", Value::number)?)?)
    }),
];

type Draw = fn(&Generator, Vec<usize>, DType) -> ironwarp::Result<Tensor>;

fn uniform(generator: &Generator, shape: Vec<usize>, dtype: DType) -> ironwarp::Result<Tensor> {
    generator.uniform(shape, dtype)
}

fn normal(generator: &Generator, shape: Vec<usize>, dtype: DType) -> ironwarp::Result<Tensor> {
    generator.normal(shape, dtype)
}

/// The parameter `size`, to which the distribution's `parameters` must broadcast, or else their own shape.
fn size(call: &Call, parameters: &[&Expr]) -> Result<Vec<usize>> {
    let own = parameters.iter().fold(Expr::from(0.0), |sum, &parameter| sum + parameter).shape()?;
    let size = call.optional("size", Value::shape)?.unwrap_or_else(|| own.clone());
    if own.len() > size.len() || own.iter().rev().zip(size.iter().rev()).any(|(own, len)| own != len && *own != 1) {
        return Err(format!("parameters of shape {own:?} do not broadcast to size {size:?}").into());
    }
    Ok(size)
}

fn floats(call: &Call, parameters: &[&Expr], draw: Draw) -> Result<Tensor> {
    Ok(draw(&call.machine.generator, size(call, parameters)?, call.dtype_or(DType::F64)?)?)
}

fn integers(call: &Call) -> Result<Tensor> {
    let (low, high) = match (call.get("low", Value::integer)?, call.optional("high", Value::integer)?) {
        (low, Some(high)) => (low, high),
        (high, None) => (0, high),
    };
    let (generator, shape, dtype) = (&call.machine.generator, size(call, &[])?, call.dtype_or(DType::I64)?);
    Ok(match call.get("endpoint", Value::flag)? {
        true => generator.integers(shape, low..=high, dtype)?,
        false => generator.integers(shape, low..high, dtype)?,
    })
}
