//! Python's values as expressions, and the library's numbers as Python's.

use ironwarp::{self as iw, Complex, DType, DTypeKind, Expr, Number};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt, PyTuple};
use pyo3::{IntoPyObjectExt, intern};

use crate::array::array_in;
use crate::dtype::Type;
use crate::errors::quick;
use crate::tensor::Tensor;

/// What the package passes for an operand: a tensor, a plain number, or a pair of a number and its dtype.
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
        if let Some(number) = plain_number(&value) {
            return Ok(Self::Number(number.into()));
        }
        if value.is_instance_of::<PyInt>() {
            return Ok(Self::Number(Number::Integer(value.extract()?).into()));
        }
        let (number, dtype): (Self, Type) = value.extract()?;
        Ok(Self::Number(number.expr().cast(dtype.0)))
    }
}

impl Operand {
    pub fn expr(&self) -> Expr {
        match self {
            Self::Tensor(tensor) => tensor.get().expr(),
            Self::Number(number) => number.clone(),
        }
    }

    fn device(&self) -> Option<&iw::Device> {
        match self {
            Self::Tensor(tensor) => Some(tensor.get().0.device()),
            Self::Number(_) => None,
        }
    }
}

/// One of Python's own numbers, but for an integer that i64 does not hold. NumPy's scalars have a dtype, so a subclass does
/// not count.
#[inline]
pub fn plain_number(value: &Bound<PyAny>) -> Option<Number> {
    if let Ok(float) = value.cast_exact::<PyFloat>() {
        Some(Number::Float(float.value()))
    } else if value.is_exact_instance_of::<PyInt>() {
        let integer: i64 = value.extract().ok()?;
        Some(Number::Integer(integer.into()))
    } else if let Ok(flag) = value.cast_exact::<PyBool>() {
        Some(Number::Bool(flag.is_true()))
    } else if let Ok(complex) = value.cast_exact::<PyComplex>() {
        Some(Number::Complex(Complex::new(complex.real(), complex.imag())))
    } else {
        None
    }
}

/// One of NumPy's scalars, as a number with its dtype.
fn numpy_scalar(value: &Bound<PyAny>) -> PyResult<Option<Expr>> {
    static TYPES: PyOnceLock<Vec<(Py<PyAny>, DType)>> = PyOnceLock::new();
    let py = value.py();
    let types = TYPES.get_or_try_init(py, || {
        let numpy = py.import("numpy")?;
        let of_numpy = DType::ALL.iter().filter(|&&dtype| dtype != DType::BF16);
        of_numpy.map(|&dtype| Ok((numpy.getattr(dtype.numpy_name())?.unbind(), dtype))).collect::<PyResult<_>>()
    })?;
    let Some(&(_, dtype)) = types.iter().find(|(kind, _)| kind.as_ptr() == value.get_type_ptr().cast()) else {
        return Ok(None);
    };
    let number = match dtype.kind() {
        DTypeKind::Bool => Number::Bool(value.is_truthy()?),
        DTypeKind::Unsigned => Number::Integer(value.extract::<u64>()?.into()),
        DTypeKind::Signed => Number::Integer(value.extract::<i64>()?.into()),
        DTypeKind::Float => Number::Float(value.extract()?),
        DTypeKind::Complex => {
            let part = |name| value.getattr(name)?.extract();
            Number::Complex(Complex::new(part(intern!(py, "real"))?, part(intern!(py, "imag"))?))
        }
    };
    Ok(Some(Expr::from(number).cast(dtype)))
}

/// An array, a [plain number](plain_number) or one of NumPy's, to meet an array on `device`. Any other value must be
/// [`converted`].
#[inline]
pub fn plain(value: &Bound<PyAny>, device: &iw::Device) -> PyResult<Option<Expr>> {
    if let Some(number) = plain_number(value) {
        return Ok(Some(number.into()));
    }
    let Some(array) = array_in(value) else { return numpy_scalar(value) };
    if array.device != *device {
        quick(|| device.check_same("eval", &array.device))?;
    }
    array.expr(value.py()).map(Some)
}

/// Has the package convert values, which uploads data from the host. Returns an expression for each, and their device.
#[cold]
pub fn converted(values: &Bound<PyTuple>) -> PyResult<(Vec<Expr>, iw::Device)> {
    let operands: Vec<Operand> = values.py().import("ironwarp._array")?.call_method1("operands", values)?.extract()?;
    let Some(device) = operands.iter().find_map(Operand::device) else {
        return Err(PyTypeError::new_err("it needs an array"));
    };
    Ok((operands.iter().map(Operand::expr).collect(), device.clone()))
}

/// The bool, int, float or complex that has exactly this value.
pub fn to_python(py: Python, number: Number) -> PyResult<Py<PyAny>> {
    match number {
        Number::Bool(value) => value.into_py_any(py),
        Number::Integer(value) => match i64::try_from(value) {
            // Python's stable interface makes a wider integer in several steps.
            Ok(small) => small.into_py_any(py),
            Err(_) => value.into_py_any(py),
        },
        Number::Float(value) => value.into_py_any(py),
        Number::Complex(value) => PyComplex::from_doubles(py, value.re, value.im).into_py_any(py),
    }
}
