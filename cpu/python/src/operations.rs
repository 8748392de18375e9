//! Operands, and the operations that the package calls by name.

use ironwarp::{self as iw, Axes, Expr, Norm};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt};

use crate::errors::{quick, run};
use crate::fusion;
use crate::tensor::{Tensor, Type};

/// A tensor, a plain number, or a number with a dtype.
pub enum Operand {
    Tensor(Py<Tensor>),
    Number(Expr),
}

impl FromPyObject<'_, '_> for Operand {
    type Error = PyErr;

    fn extract(value: Borrowed<PyAny>) -> PyResult<Self> {
        if let Ok(tensor) = value.cast::<Tensor>() {
            return Ok(Self::Tensor(tensor.to_owned().unbind()));
        }
        Ok(Self::Number(match () {
            () if value.is_instance_of::<PyFloat>() => value.extract::<f64>()?.into(),
            () if value.is_instance_of::<PyBool>() => value.extract::<bool>()?.into(),
            () if value.is_instance_of::<PyInt>() => value.extract::<i64>()?.into(),
            () => value.extract().map(|(number, dtype): (Self, Type)| number.expr().cast(dtype.0))?,
        }))
    }
}

impl Operand {
    pub fn expr(&self) -> Expr {
        match self {
            Self::Tensor(tensor) => tensor.get().expr(),
            Self::Number(number) => number.clone(),
        }
    }

    pub fn device(&self) -> Option<&iw::Device> {
        if let Self::Tensor(tensor) = self { Some(tensor.get().place()) } else { None }
    }
}

fn unknown(op: &str) -> PyErr {
    PyValueError::new_err(format!("no operation is named {op}"))
}

/// Computes `expr` at once, except in a fused function.
#[inline]
pub fn computed(py: Python, expr: Expr, device: &iw::Device) -> PyResult<Tensor> {
    fusion::defer(expr, device).or_else(|expr| run(py, move || expr.eval().map(Tensor::from)))
}

/// An elementwise operation that the package has its own rules for.
#[pyfunction]
#[pyo3(signature = (op, x, y, z=None, /))]
pub fn apply(py: Python, op: &str, x: Operand, y: Operand, z: Option<Operand>) -> PyResult<Tensor> {
    let expr = match (op, &z) {
        ("where", Some(z)) => x.expr().where_(y.expr(), z.expr()),
        ("clip", Some(z)) => x.expr().clip(y.expr(), z.expr()),
        ("maximum", None) => x.expr().maximum(y.expr()),
        ("cast_like", None) => x.expr().cast(y.expr().dtype()),
        _ => return Err(unknown(op)),
    };
    let device = [&x, &y].into_iter().chain(&z).find_map(Operand::device);
    computed(py, expr, device.ok_or_else(|| PyTypeError::new_err(format!("{op} needs an array")))?)
}

/// `correction` is for `var` and `std`.
#[pyfunction]
pub fn reduce(py: Python, op: &str, x: &Tensor, axes: Vec<usize>, keep: bool, correction: usize) -> PyResult<Tensor> {
    let (x, axes) = quick(|| Ok((x.expr(), if keep { Axes::from(axes).keep() } else { axes.into() })))?;
    let reduced = || -> PyResult<iw::Result<iw::Tensor>> {
        Ok(match op {
            "sum" => x.sum(axes),
            "prod" => x.prod(axes),
            "mean" => x.mean(axes),
            "min" => x.min(axes),
            "max" => x.max(axes),
            "argmin" => x.argmin(axes),
            "argmax" => x.argmax(axes),
            "any" => x.any(axes),
            "all" => x.all(axes),
            "count" => x.count(axes),
            "logsumexp" => x.logsumexp(axes),
            "var" => x.var(axes, correction),
            "std" => x.std(axes, correction),
            "norm 1" => x.norm_over(Norm::L1, axes),
            "norm 2" => x.norm_over(Norm::L2, axes),
            "norm inf" => x.norm_over(Norm::Max, axes),
            _ => return Err(unknown(op)),
        })
    };
    run(py, || reduced().map_or_else(|error| Ok(Err(error)), |result| result.map(|tensor| Ok(tensor.into()))))?
}
