//! The class that users see. The package adds the methods that need not be quick.
//!
//! A launch leaves the processor's caches cold, so each Python frame or object on the way to the next one shows in a loop.

use std::cell::RefCell;
use std::ops::Deref;

use ironwarp::{self as iw, Expr, Number, deferral};
use pyo3::prelude::*;

use crate::errors::{quick, run};
use crate::graph;
use crate::tensor::Tensor;

#[pyclass(frozen, subclass, weakref, module = "ironwarp._array")]
pub struct Array {
    /// A tensor or, for an array without axes, perhaps a number that the host holds.
    value: UnderTheGil,
    pub device: iw::Device,
    /// Whether it is an element that was read from another array. Like NumPy's scalars, `+=` replaces it with a new one.
    pub is_element: bool,
}

struct UnderTheGil(RefCell<Expr>);

// SAFETY: it is used only with a `Python` token, and a module for the stable ABI is loaded only by a Python that has the GIL.
unsafe impl Sync for UnderTheGil {}

/// An array's tensor.
pub struct Stored(Expr);

impl Deref for Stored {
    type Target = iw::Tensor;

    #[inline]
    fn deref(&self) -> &iw::Tensor {
        self.0.as_tensor().expect("`Array::tensor` has stored it")
    }
}

impl From<iw::Tensor> for Array {
    #[inline]
    fn from(tensor: iw::Tensor) -> Self {
        let device = tensor.device().clone();
        Self::new(tensor.into(), &device)
    }
}

impl From<Tensor> for Array {
    fn from(tensor: Tensor) -> Self {
        tensor.0.into()
    }
}

/// The value, if it is an array.
#[inline]
pub fn array_in<'a>(value: &'a Bound<PyAny>) -> Option<&'a Array> {
    value.cast::<Array>().ok().map(Bound::get)
}

impl Array {
    /// `value` is a tensor on `device`, or a number with a dtype.
    #[inline]
    pub fn new(value: Expr, device: &iw::Device) -> Self {
        Self { value: UnderTheGil(RefCell::new(value)), device: device.clone(), is_element: false }
    }

    /// A new result. The host holds it if it has no axes and is there already, since arithmetic on it is then much quicker.
    #[inline]
    pub fn of_result(tensor: iw::Tensor) -> iw::Result<Self> {
        Ok(match tensor.constant()? {
            Some(number) => Self::new(number, tensor.device()),
            None => tensor.into(),
        })
    }

    /// The same, as an [element](Self::is_element).
    #[inline]
    pub fn into_element(self) -> Self {
        Self { is_element: true, ..self }
    }

    /// Lends its value to `look`, which must not call Python.
    #[inline]
    pub fn with<T>(&self, _: Python, look: impl FnOnce(&Expr) -> T) -> T {
        look(&self.value.0.borrow())
    }

    /// As [`Self::with`], for its shape.
    #[inline]
    pub fn with_shape<T>(&self, py: Python, look: impl FnOnce(&[usize]) -> T) -> T {
        self.with(py, |value| look(value.as_tensor().map_or(&[], iw::Tensor::shape)))
    }

    pub fn replace(&self, _: Python, value: Expr) {
        drop(self.value.0.replace(value));
    }

    /// What stands for it in an expression.
    #[inline]
    pub fn expr(&self, py: Python) -> PyResult<Expr> {
        let value = self.with(py, Expr::clone);
        // A graph would keep a number as it is now, whatever is assigned to the array later.
        if value.is_number() && deferral::is_recording() { Ok(self.tensor(py)?.0) } else { Ok(value) }
    }

    /// Its tensor. A number that the host holds moves to one for good, so that views of it see the same writes.
    #[inline]
    pub fn tensor(&self, py: Python) -> PyResult<Stored> {
        let mut value = self.with(py, Expr::clone);
        if value.is_number() {
            value = quick(|| value.stored_on(&self.device))?.into();
            self.replace(py, value.clone());
        }
        Ok(Stored(value))
    }

    /// Its only element, which it must have.
    #[inline]
    pub fn number(&self, py: Python) -> PyResult<Number> {
        graph::note_reading(py)?;
        if let Some(number) = self.with(py, Expr::number) {
            return Ok(number);
        }
        let tensor = self.tensor(py)?;
        run(py, || tensor.number_for_host())
    }
}
