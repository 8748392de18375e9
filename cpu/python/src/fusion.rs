//! `@fuse`: while such a function runs, elementwise operations build an expression and run nothing.
//!
//! An expression is computed when something needs its elements, before any write that could change its operands, and when
//! the function returns if something still refers to it. So fusing changes no result.

use std::cell::RefCell;
use std::sync::{Arc, Weak};

use ironwarp::{self as iw, Expr};
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::errors::run;
use crate::tensor::{Tensor, Value};

pub struct Deferred {
    pub device: iw::Device,
    state: Mutex<(Expr, Option<iw::Tensor>)>,
}

thread_local! {
    /// The expressions of the fused function that this thread is in.
    static PENDING: RefCell<Option<Vec<Weak<Deferred>>>> = const { RefCell::new(None) };
}

impl Deferred {
    pub fn expr(&self) -> Expr {
        self.state.lock().0.clone()
    }

    pub fn force(&self) -> iw::Result<iw::Tensor> {
        let (expr, known) = self.state.lock().clone();
        let tensor = known.map_or_else(|| expr.eval(), Ok)?;
        let mut state = self.state.lock();
        let tensor = state.1.get_or_insert(tensor).clone();
        state.0 = (&tensor).into();
        Ok(tensor)
    }
}

/// Whether this thread is in a fused function.
pub fn is_open() -> bool {
    PENDING.with_borrow(Option::is_some)
}

/// Keeps `expr` for later, or gives it back if this thread is in no fused function.
#[inline]
pub fn defer(expr: Expr, device: &iw::Device) -> Result<Tensor, Expr> {
    PENDING.with_borrow_mut(|pending| {
        let Some(pending) = pending else { return Err(expr) };
        let deferred = Arc::new(Deferred { device: device.clone(), state: Mutex::new((expr, None)) });
        pending.push(Arc::downgrade(&deferred));
        Ok(Tensor(Value::Deferred(deferred)))
    })
}

/// Computes what is pending and still has an owner.
pub fn before_write() -> iw::Result<()> {
    let pending = PENDING.with_borrow_mut(|pending| pending.as_mut().map(std::mem::take).unwrap_or_default());
    pending.iter().filter_map(Weak::upgrade).try_for_each(|deferred| deferred.force().map(drop))
}

/// Calls `function` as a fused one.
#[pyfunction]
pub fn fused<'py>(py: Python<'py>, function: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    if is_open() {
        return function.call0();
    }
    PENDING.set(Some(Vec::new()));
    let result = function.call0();
    let computed = run(py, before_write);
    PENDING.set(None);
    result.and_then(|result| computed.map(|()| result))
}
