//! Gradients of any function of tensors, by reverse-mode differentiation.
//!
//! ```
//! use ironwarp::{Device, Tensor, grad};
//!
//! let x = Tensor::from_slice(&[1.0, 2.0], [2], &Device::best())?;
//! let cubes = |x: &Tensor| x.pow(3).sum(..);
//! assert_eq!(grad::grad(&x, cubes)?.to_vec::<f64>()?, [3.0, 12.0]);
//! // Gradients nest.
//! let second = grad::grad(&x, |x| grad::grad(x, cubes)?.sum(..))?;
//! assert_eq!(second.to_vec::<f64>()?, [6.0, 12.0]);
//! # Ok::<(), ironwarp::Error>(())
//! ```
//!
//! The argument is any [`Model`]: a tensor, a tuple or a list of them, or a struct. Only what the closure reaches through its own
//! parameter counts, and what it captures is a constant. It may branch, loop, and write to tensors. An operation that has no rule is
//! an error, and so is reading a value that has a gradient, as `item` does.

mod rules;

use std::fmt;

pub use self::rules::{recompute, with_rule};
use crate::error::invalid;
use crate::model::{Scope, refilled};
use crate::tensor::tape::{OpenTape, Reverse};
use crate::{DType, Device, Model, Result, Tensor};

/// The gradient of a function whose result is one float. It has the argument's type, with a new tensor for each parameter.
pub fn grad<M: Model>(argument: &M, function: impl FnOnce(&M) -> Result<Tensor>) -> Result<M> {
    Ok(value_and_grad(argument, function)?.1)
}

/// The function's result, and its [`grad`].
pub fn value_and_grad<M: Model>(argument: &M, function: impl FnOnce(&M) -> Result<Tensor>) -> Result<(Tensor, M)> {
    let (value, pullback) = vjp(argument, function)?;
    if value.len() != 1 || !value.dtype().is_float() {
        let kind = format!("{} of shape {:?}", value.dtype(), value.shape());
        return Err(invalid!("grad: the function must give one float, not {kind}; `sum` it, or use `vjp`"));
    }
    let gradient = pullback.apply(&Tensor::ones(value.shape(), value.dtype(), value.device())?)?;
    Ok((value, gradient))
}

/// Runs a function with any results, and keeps what it takes to multiply a vector by its Jacobian.
pub fn vjp<M: Model, R: Model>(argument: &M, function: impl FnOnce(&M) -> Result<R>) -> Result<(R, Pullback<M>)> {
    let mut tape = OpenTape::new();
    let inputs = argument.tensors().iter().map(|input| tape.watch(input)).collect::<Result<Vec<_>>>()?;
    let results = function(&refilled(argument, Scope::Parameters, &inputs))?;
    let outputs = results.tensors();
    let forms = outputs.iter().map(Form::of).collect();
    Ok((results, Pullback { argument: argument.clone(), forms, reverse: tape.close(&outputs)? }))
}

/// The same elements, through which no gradient flows. It copies nothing.
pub fn stop_gradient(tensor: &Tensor) -> Tensor {
    tensor.stopped()
}

/// What a gradient must have in common with its tensor.
#[derive(Clone)]
struct Form {
    shape: Vec<usize>,
    dtype: DType,
    device: Device,
}

impl Form {
    fn of(tensor: &Tensor) -> Self {
        Self { shape: tensor.shape().to_vec(), dtype: tensor.dtype(), device: tensor.device().clone() }
    }

    fn check(&self, gradient: &Tensor) -> Result<()> {
        self.device.check_same("a gradient", gradient.device())?;
        if gradient.shape() == self.shape {
            return Ok(());
        }
        Err(invalid!("a gradient has shape {:?}, and its values have {:?}", gradient.shape(), self.shape))
    }

    fn zeros(&self) -> Result<Tensor> {
        Tensor::zeros([], self.dtype, &self.device)?.broadcast_to(&self.shape)
    }
}

fn check_count(gradients: usize, values: usize) -> Result<()> {
    if gradients == values { Ok(()) } else { Err(invalid!("there are {gradients} gradients for {values} arrays")) }
}

/// The backward pass of a function that [`vjp`] has run. Clone it to apply it more than once.
#[derive(Clone)]
pub struct Pullback<M> {
    argument: M,
    forms: Vec<Form>,
    reverse: Reverse,
}

impl<M: Model> Pullback<M> {
    /// The gradient of the argument, from `gradients` in the shape of the results.
    pub fn apply(self, gradients: &impl Model) -> Result<M> {
        let gradients = gradients.tensors();
        check_count(gradients.len(), self.forms.len())?;
        self.forms.iter().zip(&gradients).try_for_each(|(form, gradient)| form.check(gradient))?;
        Ok(refilled(&self.argument, Scope::Parameters, &self.reverse.run(&gradients)?))
    }
}

impl<M> fmt::Debug for Pullback<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pullback({} results)", self.forms.len())
    }
}

/// The error with which a binding for another language leaves a closure, while it keeps that language's own.
#[doc(hidden)]
pub fn callback_failed() -> crate::Error {
    crate::Error::new(crate::ErrorKind::Interrupted, "a function that was differentiated has failed")
}
