//! The library's errors and panics, as the exceptions that NumPy would raise.

use std::panic::{self, AssertUnwindSafe};

use ironwarp::{Error, ErrorKind};
use pyo3::exceptions::{
    PyIndexError, PyMemoryError, PyOSError, PyOverflowError, PyRuntimeError, PyTypeError, PyValueError,
};
use pyo3::prelude::*;

type Raise = fn(String) -> PyErr;

/// The arguments that NumPy refuses with another exception than `ValueError`, by a phrase of their message.
const PHRASES: [(&str, Raise); 5] = [
    ("` is not for ", PyTypeError::new_err),
    ("and the tensor holds", PyTypeError::new_err),
    ("it draws ", PyTypeError::new_err),
    (" is out of range for ", PyOverflowError::new_err),
    ("take: ind", PyIndexError::new_err),
];

fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error.kind() {
        ErrorKind::InvalidArgument => match PHRASES.iter().find(|(phrase, _)| message.contains(phrase)) {
            Some((_, raise)) => raise(message),
            None => PyValueError::new_err(message),
        },
        ErrorKind::Format => PyValueError::new_err(message),
        ErrorKind::OutOfMemory => PyMemoryError::new_err(message),
        ErrorKind::Io => {
            // With its number, an `OSError` becomes `FileNotFoundError` or the like.
            let number = message.rsplit_once("(os error ").and_then(|(_, rest)| rest.split(')').next()?.parse().ok());
            PyOSError::new_err((number.unwrap_or(0i32), message))
        }
        _ => PyRuntimeError::new_err(message),
    }
}

/// Runs work that does not wait.
pub fn quick<T>(work: impl FnOnce() -> ironwarp::Result<T>) -> PyResult<T> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
        PyRuntimeError::new_err(format!("a bug in ironwarp: {}", text.unwrap_or_default()))
    });
    outcome?.map_err(exception)
}

/// Runs work that may wait, without the GIL.
pub fn run<T: Send>(py: Python, work: impl FnOnce() -> ironwarp::Result<T> + Send) -> PyResult<T> {
    py.detach(|| quick(work))
}
