//! The library's errors and panics, as the exceptions that NumPy would raise.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

use ironwarp::{Argument, Error, ErrorKind};
use pyo3::exceptions::{
    PyIndexError, PyMemoryError, PyOSError, PyOverflowError, PyRuntimeError, PyTypeError, PyValueError,
};
use pyo3::prelude::*;

use crate::gil;

pyo3::import_exception!(numpy.exceptions, AxisError);
pyo3::import_exception!(numpy.linalg, LinAlgError);

/// The Rust methods that the library's messages name, and what a Python program uses in their place.
const PYTHON_NAMES: [(&str, &str); 7] = [
    ("`to_dtype`", "`astype`"),
    ("`contiguous`", "`copy`"),
    ("`insert_axis`", "`expand_dims`"),
    ("`where_`", "`where`"),
    ("`assign_where`", "`x[mask] = number`"),
    ("assign_at: ", "assign: "),
    ("add_at: ", "add.at: "),
];

#[cold]
fn exception(error: Error) -> PyErr {
    if error.kind() == ErrorKind::Interrupted
        && let Some(raised) = gil::take_raised()
    {
        return raised;
    }
    let mut message = error.to_string();
    if error.kind() == ErrorKind::InvalidArgument {
        for (rust, python) in PYTHON_NAMES {
            message = message.replace(rust, python);
        }
    }
    match (error.kind(), error.argument()) {
        (_, Some(Argument::DType)) => PyTypeError::new_err(message),
        (_, Some(Argument::Range)) => PyOverflowError::new_err(message),
        (_, Some(Argument::Index)) => PyIndexError::new_err(message),
        (_, Some(Argument::Axis)) => AxisError::new_err(message),
        (_, Some(Argument::Matrix)) => LinAlgError::new_err(message),
        (ErrorKind::InvalidArgument | ErrorKind::Format, _) => PyValueError::new_err(message),
        (ErrorKind::OutOfMemory, _) => PyMemoryError::new_err(message),
        // With its number, an `OSError` becomes `FileNotFoundError` or the like.
        (ErrorKind::Io, _) => PyOSError::new_err((os_error_number(&message).unwrap_or(0), message)),
        _ => PyRuntimeError::new_err(message),
    }
}

/// The number that Rust's standard library puts at the end of the system's message.
fn os_error_number(message: &str) -> Option<i32> {
    let (_, rest) = message.rsplit_once("(os error ")?;
    let (number, _) = rest.split_once(')')?;
    number.parse().ok()
}

#[cold]
fn bug(payload: Box<dyn Any + Send>) -> PyErr {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    let text = formatted.or_else(|| payload.downcast_ref().copied());
    PyRuntimeError::new_err(format!("a bug in ironwarp: {}", text.unwrap_or_default()))
}

/// Runs work that does not wait, and keeps the GIL.
#[inline]
pub fn quick<T>(work: impl FnOnce() -> ironwarp::Result<T>) -> PyResult<T> {
    match panic::catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => result.map_err(exception),
        Err(payload) => Err(bug(payload)),
    }
}

/// Runs work that may wait, without the GIL.
pub fn run<T: Send>(py: Python, work: impl FnOnce() -> ironwarp::Result<T> + Send) -> PyResult<T> {
    gil::released(py, || quick(work))
}
