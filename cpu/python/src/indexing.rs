//! `x[key]`, `x[key] = value` and `add.at`. A key is parsed into the library's [`Index`] values, and the rules are the library's.
//!
//! A key without arrays gives a view. That takes less time than releasing the GIL would, and allocates only the new object.

use ironwarp::{self as iw, Expr, Index, Number, deferral};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyEllipsis, PyInt, PyList, PySlice, PyTuple};
use smallvec::SmallVec;

use crate::array::{Array, array_in};
use crate::errors::{quick, run};
use crate::operand::{Operand, plain_number};
use crate::tensor::Tensor;

/// The module that converts whatever is not parsed here, most of which is data on the host.
const CONVERSIONS: &str = "ironwarp._indexing";

type Key = SmallVec<[Index; 4]>;

pub fn get(array: &Bound<Array>, key: &Bound<PyAny>) -> PyResult<Array> {
    let py = array.py();
    let tensor = array.get().tensor(py)?;
    if let Some(indices) = integers(key)
        && let Some(number) = quick(|| tensor.constant_at(&indices))?
    {
        return Ok(Array::new(number, tensor.device()).into_element());
    }

    let mut parts = Key::new();
    parse_key(key, tensor.device(), &mut parts)?;
    let has_arrays = parts.iter().any(|part| matches!(part, Index::Array(_)));
    let result =
        if has_arrays { run(py, || deferral::index(&tensor, &parts))? } else { quick(|| tensor.index(&parts))? };
    if result.ndim() > 0 || parts.iter().any(|part| matches!(part, Index::Ellipsis)) {
        return Ok(result.into());
    }

    // A single element is a value, which later writes to the array leave alone.
    let element: Array = match quick(|| result.constant())? {
        Some(number) => Array::new(number, result.device()),
        None => run(py, || deferral::defer(&result.into()))?.into(),
    };
    Ok(element.into_element())
}

pub fn set(array: &Bound<Array>, key: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<()> {
    write(array, key, value, "value_to_assign", iw::Tensor::assign_at)
}

/// The `at` of a function, which `join` does.
pub fn join_at(
    array: &Bound<Array>,
    key: &Bound<PyAny>,
    value: &Bound<PyAny>,
    join: fn(&iw::Tensor, &[Index], Expr) -> iw::Result<()>,
) -> PyResult<()> {
    write(array, key, value, "value_to_add", join)
}

#[pyfunction]
pub fn put_along_axis(array: &Bound<Array>, indices: &Tensor, value: &Bound<PyAny>, axis: isize) -> PyResult<()> {
    let py = array.py();
    let tensor = array.get().tensor(py)?;
    let value = parse_value(value, array, &tensor, "value_to_assign")?;
    run(py, || tensor.put_along_axis(&indices.0, value, axis))
}

/// `conversion` names the function of [`CONVERSIONS`] for a value that the library cannot take as it is.
fn write(
    array: &Bound<Array>,
    key: &Bound<PyAny>,
    value: &Bound<PyAny>,
    conversion: &str,
    operation: fn(&iw::Tensor, &[Index], Expr) -> iw::Result<()>,
) -> PyResult<()> {
    let py = array.py();
    let tensor = array.get().tensor(py)?;
    let mut parts = Key::new();
    parse_key(key, tensor.device(), &mut parts)?;
    let value = parse_value(value, array, &tensor, conversion)?;
    run(py, || operation(&tensor, &parts, value))
}

fn parse_value(value: &Bound<PyAny>, array: &Bound<Array>, target: &iw::Tensor, conversion: &str) -> PyResult<Expr> {
    if let Some(number) = plain_number(value) {
        // NumPy refuses a float that the integer does not hold, where a cast would give the nearest end.
        let needs_check = matches!(number, Number::Float(_)) && target.dtype().is_integer();
        if !needs_check {
            return Ok(number.into());
        }
    }
    if let Some(source) = array_in(value)
        && source.device == *target.device()
    {
        let expr = source.expr(value.py())?;
        let loses_imaginary_part = expr.dtype().is_complex() && !target.dtype().is_complex();
        if !loses_imaginary_part {
            return Ok(expr);
        }
    }
    let operand: Operand = value.py().import(CONVERSIONS)?.call_method1(conversion, (value, array))?.extract()?;
    Ok(operand.expr())
}

/// The parts go into the caller's list, since moving one would copy all its room.
#[inline]
fn parse_key(key: &Bound<PyAny>, device: &iw::Device, parts: &mut Key) -> PyResult<()> {
    if let Ok(tuple) = key.cast::<PyTuple>() {
        for part in tuple.iter_borrowed() {
            parts.push(parse_part(&part, device)?);
        }
    } else {
        parts.push(parse_part(key, device)?);
    }
    Ok(())
}

#[inline]
fn parse_part(part: &Bound<PyAny>, device: &iw::Device) -> PyResult<Index> {
    let py = part.py();
    if let Ok(slice) = part.cast_exact::<PySlice>() {
        parse_slice(slice)
    } else if let Some(index) = small_integer(part) {
        Ok(Index::At(index))
    } else if part.is_none() {
        Ok(Index::NewAxis)
    } else if part.is(PyEllipsis::get(py)) {
        Ok(Index::Ellipsis)
    } else if let Some(array) = array_in(part) {
        parse_array(py, array, device)
    } else {
        parse_host_part(part, device)
    }
}

/// An integer that was read from an array is a plain index, as NumPy's scalars are, unless a graph must read it again.
fn parse_array(py: Python, array: &Array, device: &iw::Device) -> PyResult<Index> {
    if array.is_element && array.with(py, Expr::dtype).is_integer() && !deferral::is_recording() {
        let index = array.number(py)?.to_integer().and_then(|index| isize::try_from(index).ok());
        return Ok(Index::At(index.unwrap_or(isize::MAX)));
    }
    let tensor = array.tensor(py)?;
    if tensor.device() == device {
        Ok(Index::Array(tensor.clone()))
    } else {
        run(py, || tensor.to_device(device)).map(Index::Array)
    }
}

/// A [small integer](small_integer), or a tuple of them.
#[inline]
pub fn integers(value: &Bound<PyAny>) -> Option<SmallVec<[isize; 4]>> {
    let mut integers = SmallVec::new();
    match value.cast_exact::<PyTuple>() {
        Ok(tuple) => tuple.iter_borrowed().try_for_each(|item| small_integer(&item).map(|one| integers.push(one)))?,
        Err(_) => integers.push(small_integer(value)?),
    }
    Some(integers)
}

/// An `int` that an `isize` holds. A bool is a mask, so a subclass does not count.
#[inline]
fn small_integer(value: &Bound<PyAny>) -> Option<isize> {
    if value.is_exact_instance_of::<PyInt>() { value.extract().ok() } else { None }
}

#[inline]
fn parse_slice(slice: &Bound<PySlice>) -> PyResult<Index> {
    let mut start = 0;
    let mut stop = 0;
    let mut step = 0;
    // SAFETY: the object is a slice, this thread has the GIL, and the three numbers can be written to.
    if unsafe { ffi::PySlice_Unpack(slice.as_ptr(), &mut start, &mut stop, &mut step) } < 0 {
        return Err(PyErr::fetch(slice.py()));
    }
    // For a missing bound Python gives one that is at or past that end of every axis.
    Ok(Index::Slice { start: Some(start), stop: Some(stop), step })
}

/// A list, a NumPy array, a bool, or an object with `__index__`.
#[inline(never)]
fn parse_host_part(part: &Bound<PyAny>, device: &iw::Device) -> PyResult<Index> {
    let py = part.py();
    if let Ok(list) = part.cast_exact::<PyList>() {
        let indices: Option<Vec<i64>> = list.iter().map(|item| Some(small_integer(&item)? as i64)).collect();
        if let Some(indices) = indices {
            return run(py, || iw::Tensor::from_slice(&indices, [indices.len()], device)).map(Index::Array);
        }
    }
    // SAFETY: the object is alive, and this thread has the GIL.
    let has_index = unsafe { ffi::PyIndex_Check(part.as_ptr()) } != 0;
    // NumPy's integers are common in loops. Its arrays have `__index__` too, but they also have a length.
    if has_index
        && !part.is_instance_of::<PyInt>()
        && !part.hasattr(pyo3::intern!(py, "__len__"))?
        && let Ok(index) = part.extract()
    {
        return Ok(Index::At(index));
    }
    let converted = py.import(CONVERSIONS)?.call_method1("index_from_host", (part, device.to_string()))?;
    match array_in(&converted) {
        Some(array) => Ok(Index::Array(array.tensor(py)?.clone())),
        None => converted.extract().map(Index::At),
    }
}
