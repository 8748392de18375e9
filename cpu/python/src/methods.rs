//! The native attributes and methods of an array.

#![allow(unsafe_op_in_unsafe_fn, reason = "PyO3's own code for operators that a macro names")]

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

use ironwarp::{Complex, Expr, Number};
use pyo3::exceptions::{PyAttributeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pyclass::CompareOp;
use pyo3::types::{IntoPyDict, PyFloat, PyInt, PyTuple};
use smallvec::SmallVec;

use crate::array::Array;
use crate::operand::to_python;
use crate::operators::{Side, binary, compare, matmul, power, unary, update};
use crate::tensor::Tensor;
use crate::{dtype, indexing};

impl Array {
    fn len(&self, py: Python) -> usize {
        self.with_shape(py, |shape| shape.iter().product())
    }

    /// The value of an array without axes, as one of Python's numbers.
    fn scalar<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        if self.ndim(py) > 0 {
            return Err(PyTypeError::new_err("only 0-dimensional arrays can be converted to Python scalars"));
        }
        Ok(to_python(py, self.number(py)?)?.into_bound(py))
    }
}

/// The lengths that an integer or a tuple of them gives to `len` elements. One of them may be −1.
fn lengths(shape: &Bound<PyAny>, len: usize) -> Option<SmallVec<[usize; 4]>> {
    let given = indexing::integers(shape)?;
    let mut known = given.iter().filter(|&&one| one != -1);
    if known.clone().count() + 1 < given.len() {
        return None;
    }
    let product = known.try_fold(1usize, |product, &one| product.checked_mul(one.try_into().ok()?))?;
    given.iter().map(|&one| if one == -1 { len.checked_div(product) } else { one.try_into().ok() }).collect()
}

macro_rules! methods {
    ($($name:literal = $op:path: $forward:ident $reflected:ident $in_place:ident;)*) => {
        /// PyO3's own operators in place can return only their array. So each is a method, which this makes the operator.
        pub fn add_operators_in_place(py: Python) -> PyResult<()> {
            let class = py.get_type::<Array>();
            for method in [$(stringify!($in_place),)* "_ipow"] {
                class.setattr(format!("_{method}__"), class.getattr(method)?)?;
                class.delattr(method)?;
            }
            Ok(())
        }

        #[pymethods]
        impl Array {
            #[new]
            fn of_tensor(tensor: &Tensor) -> Self {
                tensor.clone().into()
            }

            #[getter]
            fn _t(&self, py: Python) -> PyResult<Tensor> {
                Ok(Tensor(self.tensor(py)?.clone()))
            }

            /// The length of each axis. Setting it reshapes the array, if that takes no copy.
            #[getter]
            fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
                PyTuple::new(py, self.with_shape(py, SmallVec::<[usize; 4]>::from_slice))
            }

            #[setter]
            fn set_shape(this: &Bound<Self>, shape: &Bound<PyAny>) -> PyResult<()> {
                let py = this.py();
                let reshape = |copy: Option<bool>| this.call_method("reshape", (shape,), Some(&[("copy", copy)].into_py_dict(py)?));
                let Ok(view) = reshape(Some(false)) else {
                    // A shape that does not fit has an error of its own.
                    reshape(None)?;
                    return Err(PyAttributeError::new_err("this shape needs a copy; use `reshape`"));
                };
                this.get().replace(py, view.cast::<Self>()?.get().expr(py)?);
                Ok(())
            }

            /// The number of axes.
            #[getter]
            fn ndim(&self, py: Python) -> usize {
                self.with_shape(py, <[usize]>::len)
            }

            /// The number of elements.
            #[getter]
            fn size(&self, py: Python) -> usize {
                self.len(py)
            }

            /// The type of the elements.
            #[getter]
            fn dtype(&self, py: Python) -> PyResult<Py<PyAny>> {
                dtype::of_package(py, self.with(py, Expr::dtype))
            }

            /// The view with the axes in reverse order.
            #[getter(T)]
            fn transposed(&self, py: Python) -> PyResult<Self> {
                Ok(self.tensor(py)?.t().into())
            }

            /// The view with this shape, if the array is contiguous and the lengths are plain integers that fit it.
            fn _reshaped(&self, shape: &Bound<PyAny>) -> PyResult<Option<Self>> {
                let tensor = self.tensor(shape.py())?;
                let lens = lengths(shape, tensor.len()).filter(|_| tensor.is_contiguous());
                Ok(lens.and_then(|lens| tensor.reshape(lens).ok()).map(Self::from))
            }

            /// The only element, as one of Python's numbers. It is exact for every dtype.
            fn item(&self, py: Python) -> PyResult<Py<PyAny>> {
                if self.len(py) != 1 {
                    return Err(PyValueError::new_err("can only convert an array of size 1 to a Python scalar"));
                }
                to_python(py, self.number(py)?)
            }

            fn __len__(&self, py: Python) -> PyResult<usize> {
                self.with_shape(py, |shape| shape.first().copied()).ok_or_else(|| PyTypeError::new_err("len() of unsized object"))
            }

            fn __bool__(&self, py: Python) -> PyResult<bool> {
                let len = self.len(py);
                if len != 1 {
                    let problem = format!("the truth value of an array of {len} elements is ambiguous; use any() or all()");
                    return Err(PyValueError::new_err(problem));
                }
                Ok(match self.number(py)? {
                    Number::Bool(value) => value,
                    Number::Integer(value) => value != 0,
                    Number::Float(value) => value != 0.0,
                    Number::Complex(value) => value != Complex::ZERO,
                })
            }

            fn __int__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
                py.get_type::<PyInt>().call1((self.scalar(py)?,))
            }

            fn __float__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
                py.get_type::<PyFloat>().call1((self.scalar(py)?,))
            }

            fn __index__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
                if !self.with(py, Expr::dtype).is_integer() {
                    return Err(PyTypeError::new_err("only integer scalar arrays can be converted to a scalar index"));
                }
                self.scalar(py)
            }

            fn __getitem__(this: &Bound<Self>, key: &Bound<PyAny>) -> PyResult<Self> {
                indexing::get(this, key)
            }

            fn __setitem__(this: &Bound<Self>, key: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<()> {
                indexing::set(this, key, value)
            }

            fn __neg__(this: &Bound<Self>) -> PyResult<Self> {
                unary(Neg::neg, this)
            }

            fn __pos__(this: &Bound<Self>) -> PyResult<Self> {
                unary(|x| x, this)
            }

            fn __abs__(this: &Bound<Self>) -> PyResult<Self> {
                unary(Expr::abs, this)
            }

            fn __invert__(this: &Bound<Self>) -> PyResult<Self> {
                unary(Not::not, this)
            }

            fn __matmul__(this: &Bound<Self>, other: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
                matmul(this, Side::Left, other)
            }

            fn __rmatmul__(this: &Bound<Self>, other: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
                matmul(this, Side::Right, other)
            }

            $(
                fn $forward(this: &Bound<Self>, other: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
                    binary($op, this, Side::Left, other)
                }

                fn $reflected(this: &Bound<Self>, other: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
                    binary($op, this, Side::Right, other)
                }

                fn $in_place(this: &Bound<Self>, other: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
                    update($op, $name, this, other)
                }
            )*

            fn __pow__(this: &Bound<Self>, other: &Bound<PyAny>, modulus: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
                power(this, Side::Left, other, modulus)
            }

            fn __rpow__(this: &Bound<Self>, other: &Bound<PyAny>, modulus: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
                power(this, Side::Right, other, modulus)
            }

            #[pyo3(signature = (other, modulus = None, /))]
            fn _ipow(this: &Bound<Self>, other: &Bound<PyAny>, modulus: Option<&Bound<PyAny>>) -> PyResult<Py<PyAny>> {
                if modulus.is_some() {
                    return Err(PyTypeError::new_err("`pow` of an array takes no modulus"));
                }
                update(Expr::pow, "pow", this, other)
            }

            fn __richcmp__(this: &Bound<Self>, other: &Bound<PyAny>, comparison: CompareOp) -> PyResult<Py<PyAny>> {
                compare(comparison, this, other)
            }
        }
    };
}

methods! {
    "add" = Add::add: __add__ __radd__ _iadd;
    "subtract" = Sub::sub: __sub__ __rsub__ _isub;
    "multiply" = Mul::mul: __mul__ __rmul__ _imul;
    "divide" = Div::div: __truediv__ __rtruediv__ _itruediv;
    "floor_divide" = Expr::floor_div: __floordiv__ __rfloordiv__ _ifloordiv;
    "remainder" = Rem::rem: __mod__ __rmod__ _imod;
    "bitwise_and" = BitAnd::bitand: __and__ __rand__ _iand;
    "bitwise_or" = BitOr::bitor: __or__ __ror__ _ior;
    "bitwise_xor" = BitXor::bitxor: __xor__ __rxor__ _ixor;
    "bitwise_left_shift" = Shl::shl: __lshift__ __rlshift__ _ilshift;
    "bitwise_right_shift" = Shr::shr: __rshift__ __rrshift__ _irshift;
}
