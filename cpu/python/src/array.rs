//! The class that users see, with its arithmetic. The package adds the other methods.
//!
//! A launch leaves the processor's caches cold, so each Python frame or object on the way to the next one shows in a loop.

#![allow(unsafe_op_in_unsafe_fn, reason = "PyO3's own code for operators that a macro names")]

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Rem, Shl, Shr, Sub};

use ironwarp::{self as iw, DType, Expr};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pyclass::CompareOp;
use pyo3::types::{PyFloat, PyInt, PyTuple};

use crate::errors::run;
use crate::fusion;
use crate::operations::{Operand, computed};
use crate::tensor::Tensor;

type Binary = fn(Expr, Expr) -> Expr;

#[pyclass(frozen, subclass, weakref, module = "ironwarp._array")]
pub struct Array(Tensor);

#[inline]
fn tensor<'a>(value: &'a Bound<PyAny>) -> Option<&'a Tensor> {
    value.cast::<Array>().ok().map(|array| &array.get().0)
}

/// An array, a float or an integer that i64 holds. What else a value is takes the package's rules.
#[inline]
fn plain(value: &Bound<PyAny>) -> Option<Expr> {
    match value.cast_exact::<PyFloat>() {
        Ok(float) => Some(float.value().into()),
        _ if value.is_exact_instance_of::<PyInt>() => value.extract::<i64>().ok().map(Expr::from),
        _ => tensor(value).map(Tensor::expr),
    }
}

#[cold]
fn converted<const N: usize>(values: [&Bound<PyAny>; N]) -> PyResult<([Expr; N], iw::Device)> {
    let py = values[0].py();
    let operands: [Operand; N] =
        py.import("ironwarp._array")?.call_method1("operands", PyTuple::new(py, values)?)?.extract()?;
    let device = operands.iter().find_map(Operand::device).ok_or_else(|| PyTypeError::new_err("it needs an array"))?;
    Ok((operands.each_ref().map(Operand::expr), device.clone()))
}

pub fn unary(op: fn(Expr) -> Expr, x: &Bound<PyAny>) -> PyResult<Array> {
    let ([operand], device) = match tensor(x) {
        Some(x) => ([x.expr()], x.place().clone()),
        None => converted([x])?,
    };
    computed(x.py(), op(operand), &device).map(Array)
}

pub fn binary(op: Binary, x1: &Bound<PyAny>, x2: &Bound<PyAny>) -> PyResult<Array> {
    let ([x, y], device) = match (plain(x1), plain(x2), tensor(x1).or_else(|| tensor(x2))) {
        (Some(x), Some(y), Some(first)) => ([x, y], first.place().clone()),
        _ => converted([x1, x2])?,
    };
    computed(x1.py(), op(x, y), &device).map(Array)
}

/// As [`binary`], but it leaves what it does not know, such as a Dask array, to that side's own method.
fn operator(op: Binary, x1: &Bound<PyAny>, x2: &Bound<PyAny>, other: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
    let py = other.py();
    let known = tensor(other).is_some()
        || other.is_exact_instance_of::<PyFloat>()
        || other.is_exact_instance_of::<PyInt>()
        || other.is_instance(&py.import("ironwarp._array")?.getattr("FOREIGN")?)?;
    if known { binary(op, x1, x2)?.into_py_any(py) } else { Ok(py.NotImplemented()) }
}

/// `array = op(array, other)`, as one kernel, unless the result is of a higher kind.
fn update(op: Binary, name: &str, array: &Bound<Array>, other: &Bound<PyAny>) -> PyResult<()> {
    let kind = |dtype: DType| match dtype {
        DType::Bool => 0,
        DType::U8 | DType::U32 => 1,
        _ => 2 + u8::from(dtype.is_float()),
    };
    let (py, target) = (array.py(), &array.get().0);
    if fusion::is_open() {
        run(py, fusion::before_write)?;
    }
    let other = plain(other).map_or_else(|| converted([array.as_any(), other]).map(|([_, other], _)| other), Ok)?;
    run(py, move || {
        let target = target.get()?;
        let value = op((&*target).into(), other);
        let (from, to) = (value.dtype(), target.dtype());
        if kind(from) > kind(to) {
            return value.shape().map(|_| Err(format!("cannot store {name}'s {from} in place, in {to}")));
        }
        target.assign(value).map(Ok)
    })?
    .map_err(PyTypeError::new_err)
}

macro_rules! methods {
    ($($name:literal = $op:path: $forward:ident $reflected:ident $in_place:ident;)*) => {
        #[pymethods]
        impl Array {
            #[new]
            fn new(tensor: &Tensor) -> Self {
                Self(tensor.clone())
            }

            #[getter]
            fn _t(&self) -> Tensor {
                self.0.clone()
            }

            /// The length of each axis.
            #[getter]
            fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
                self.0.shape(py)
            }

            $(
                fn $forward(this: &Bound<Self>, other: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
                    operator($op, this, other, other)
                }

                fn $reflected(this: &Bound<Self>, other: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
                    operator($op, other, this, other)
                }

                fn $in_place(this: &Bound<Self>, other: &Bound<PyAny>) -> PyResult<()> {
                    update($op, $name, this, other)
                }
            )*

            fn __pow__(this: &Bound<Self>, other: &Bound<PyAny>, modulus: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
                if modulus.is_none() { operator(Expr::pow, this, other, other) } else { Ok(this.py().NotImplemented()) }
            }

            fn __rpow__(this: &Bound<Self>, other: &Bound<PyAny>, modulus: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
                if modulus.is_none() { operator(Expr::pow, other, this, other) } else { Ok(this.py().NotImplemented()) }
            }

            fn __ipow__(this: &Bound<Self>, other: &Bound<PyAny>, _modulus: &Bound<PyAny>) -> PyResult<()> {
                update(Expr::pow, "pow", this, other)
            }

            fn __richcmp__(this: &Bound<Self>, other: &Bound<PyAny>, comparison: CompareOp) -> PyResult<Py<PyAny>> {
                let op: Binary = match comparison {
                    CompareOp::Lt => Expr::less,
                    CompareOp::Le => Expr::less_equal,
                    CompareOp::Eq => Expr::equal,
                    CompareOp::Ne => Expr::not_equal,
                    CompareOp::Gt => Expr::greater,
                    CompareOp::Ge => Expr::greater_equal,
                };
                operator(op, this, other, other)
            }
        }
    };
}

methods! {
    "add" = Add::add: __add__ __radd__ __iadd__;
    "subtract" = Sub::sub: __sub__ __rsub__ __isub__;
    "multiply" = Mul::mul: __mul__ __rmul__ __imul__;
    "divide" = Div::div: __truediv__ __rtruediv__ __itruediv__;
    "floor_divide" = Expr::floor_div: __floordiv__ __rfloordiv__ __ifloordiv__;
    "remainder" = Rem::rem: __mod__ __rmod__ __imod__;
    "bitwise_and" = BitAnd::bitand: __and__ __rand__ __iand__;
    "bitwise_or" = BitOr::bitor: __or__ __ror__ __ior__;
    "bitwise_xor" = BitXor::bitxor: __xor__ __rxor__ __ixor__;
    "bitwise_left_shift" = Shl::shl: __lshift__ __rlshift__ __ilshift__;
    "bitwise_right_shift" = Shr::shr: __rshift__ __rrshift__ __irshift__;
}
