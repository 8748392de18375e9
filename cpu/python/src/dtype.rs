//! The library's dtypes, and its rules for combining them.

use ironwarp::{self as iw, DType, Expr};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::errors::quick;
use crate::operand::Operand;

/// One of the library's dtypes. There is one object for each, so they compare and hash by identity.
#[pyclass(frozen, from_py_object, name = "DType")]
#[derive(Clone, Copy)]
pub struct Type(pub DType);

#[pymethods]
impl Type {
    /// The library's name, such as `f32`. Pickles hold it.
    #[getter]
    fn name(&self) -> String {
        self.0.to_string()
    }

    #[getter]
    fn numpy_name(&self) -> &'static str {
        self.0.numpy_name()
    }
}

/// Every dtype, in the order of their numbers.
#[pyfunction]
pub fn dtypes(py: Python) -> PyResult<&'static Vec<Py<Type>>> {
    static OBJECTS: PyOnceLock<Vec<Py<Type>>> = PyOnceLock::new();
    OBJECTS.get_or_try_init(py, || DType::ALL.iter().map(|&dtype| Py::new(py, Type(dtype))).collect())
}

/// The object that stands for `dtype`.
pub fn object(py: Python, dtype: DType) -> PyResult<Py<Type>> {
    Ok(dtypes(py)?[dtype as usize].clone_ref(py))
}

/// The dtype that users see, which is NumPy's but for bfloat16.
pub fn of_package(py: Python, dtype: DType) -> PyResult<Py<PyAny>> {
    static OBJECTS: PyOnceLock<Vec<Py<PyAny>>> = PyOnceLock::new();
    let objects = OBJECTS.get_or_try_init(py, || {
        let by_own = py.import("ironwarp._dtypes")?.getattr("ALL")?;
        dtypes(py)?.iter().map(|own| Ok(by_own.get_item(own)?.unbind())).collect::<PyResult<_>>()
    })?;
    Ok(objects[dtype as usize].clone_ref(py))
}

/// The dtype that arrays of these dtypes have together with these plain numbers.
#[pyfunction]
pub fn result_type(py: Python, dtypes: Vec<Type>, numbers: Vec<Operand>) -> PyResult<Py<Type>> {
    let dtype = quick(|| {
        let mut dtype = iw::result_type(dtypes.iter().map(|dtype| dtype.0));
        for number in &numbers {
            dtype = (Expr::from(false).cast(dtype) + number.expr()).dtype();
        }
        Ok(dtype)
    })?;
    object(py, dtype)
}
