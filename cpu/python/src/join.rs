//! Concatenating and stacking. A list of arrays is read here, since a loop in Python would take longer than the copy.

use ironwarp as iw;
use pyo3::prelude::*;

use crate::array::{Array, array_in};
use crate::errors::run;

#[pyfunction]
pub fn concatenate(py: Python, arrays: &Bound<PyAny>, axis: isize) -> PyResult<Array> {
    let tensors = tensors_of(arrays)?;
    run(py, move || {
        let axis = tensors.first().map_or(Ok(0), |first| first.axis(axis))?;
        iw::Tensor::concatenate(&tensors, axis).map(Array::from)
    })
}

#[pyfunction]
pub fn stack(py: Python, arrays: &Bound<PyAny>, axis: isize) -> PyResult<Array> {
    let tensors = tensors_of(arrays)?;
    run(py, move || {
        // The axis is one of the result's, which has one more.
        let axis = tensors.first().map_or(Ok(0), |first| first.insert_axis(0)?.axis(axis))?;
        iw::Tensor::stack(&tensors, axis).map(Array::from)
    })
}

/// The tensor of each item. If any is data on the host, the package uploads it first.
fn tensors_of(arrays: &Bound<PyAny>) -> PyResult<Vec<iw::Tensor>> {
    let py = arrays.py();
    let mut items = arrays.try_iter()?.collect::<PyResult<Vec<_>>>()?;
    if items.iter().any(|item| array_in(item).is_none()) {
        items = py.import("ironwarp._shapes")?.call_method1("together", (items,))?.extract()?;
    }
    let mut tensors = Vec::with_capacity(items.len());
    for item in &items {
        tensors.push(item.cast::<Array>()?.get().tensor(py)?.clone());
    }
    Ok(tensors)
}
