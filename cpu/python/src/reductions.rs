//! Reductions.

use ironwarp::Axes;
use pyo3::prelude::*;

use crate::array::Array;
use crate::errors::{quick, run};
use crate::tensor::Tensor;

#[pyclass(frozen, from_py_object, rename_all = "SCREAMING_SNAKE_CASE")]
#[derive(Clone, Copy)]
pub enum Reduction {
    Sum,
    Prod,
    Mean,
    Var,
    Std,
    Min,
    Max,
    Argmin,
    Argmax,
    Any,
    All,
    Count,
    Logsumexp,
}

/// `None` for all axes, an integer, or any number of them.
fn parse_axes(axis: &Bound<PyAny>) -> PyResult<Axes> {
    if axis.is_none() {
        return Ok(Axes::from(..));
    }
    let one = match axis.extract::<isize>() {
        Ok(axis) => return Ok(Axes::from(axis)),
        Err(error) => error,
    };
    let items = axis.try_iter().map_err(|_| one)?;
    let list = items.map(|item| item?.extract()).collect::<PyResult<Vec<isize>>>()?;
    Ok(Axes::list(list))
}

fn kept_axes(axis: &Bound<PyAny>, keep: bool) -> PyResult<Axes> {
    let axes = parse_axes(axis)?;
    Ok(if keep { axes.keep() } else { axes })
}

#[pyfunction]
pub fn vector_norm(x: &Tensor, order: f64, axis: &Bound<PyAny>, keep: bool) -> PyResult<Array> {
    let axes = kept_axes(axis, keep)?;
    let x = x.expr();
    run(axis.py(), move || x.vector_norm(order, axes)).map(Array::from)
}

/// `correction` is for the variance and the standard deviation.
#[pyfunction]
pub fn reduce(reduction: Reduction, x: &Tensor, axis: &Bound<PyAny>, keep: bool, correction: usize) -> PyResult<Array> {
    let axes = kept_axes(axis, keep)?;
    let x = x.expr();
    let result = run(axis.py(), move || match reduction {
        Reduction::Sum => x.sum(axes),
        Reduction::Prod => x.prod(axes),
        Reduction::Mean => x.mean(axes),
        Reduction::Var => x.var(axes, correction),
        Reduction::Std => x.std(axes, correction),
        Reduction::Min => x.min(axes),
        Reduction::Max => x.max(axes),
        Reduction::Argmin => x.argmin(axes),
        Reduction::Argmax => x.argmax(axes),
        Reduction::Any => x.any(axes),
        Reduction::All => x.all(axes),
        Reduction::Count => x.count(axes),
        Reduction::Logsumexp => x.logsumexp(axes),
    })?;
    quick(|| Array::of_result(result))
}
