//! The elementwise functions, which are made from the library's registry. A call of one runs no Python code.

use ironwarp::{Expr, Function};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::array::{Array, array_in};
use crate::operand::{converted, plain};
use smallvec::SmallVec;
use crate::{fusion, indexing};

/// An elementwise function. Its arguments broadcast, and their dtypes are promoted.
#[pyclass(frozen, dict, weakref, module = "ironwarp._native")]
pub struct Ufunc(&'static Function);

#[pymethods]
impl Ufunc {
    #[pyo3(signature = (*arguments))]
    fn __call__(&self, arguments: &Bound<PyTuple>) -> PyResult<Array> {
        let py = arguments.py();
        let function = self.0;
        let count = arguments.len();
        if count != function.parameters().len() {
            let call = format!("{}{}", function.name(), signature(function));
            return Err(PyTypeError::new_err(format!("{call} got {count} arguments")));
        }

        if let Some(device) = arguments.iter_borrowed().find_map(|argument| Some(array_in(&argument)?.device.clone())) {
            let exprs = arguments.iter_borrowed().map(|argument| plain(&argument, &device));
            if let Some(exprs) = exprs.collect::<PyResult<Option<SmallVec<[Expr; 3]>>>>()? {
                return fusion::array_of(py, function.call(exprs), &device);
            }
        }
        let (exprs, device) = converted(arguments)?;
        fusion::array_of(py, function.call(exprs), &device)
    }

    /// `add.at(x, key, value)` adds `value` to `x[key]`, once for each time that an index occurs.
    #[pyo3(signature = (x, key, value, /))]
    fn at(&self, x: &Bound<Array>, key: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<()> {
        match self.0.name() {
            "add" => indexing::add_at(x, key, value),
            name => Err(PyTypeError::new_err(format!("`{name}` has no `at`; only `add` has"))),
        }
    }

    /// With this, `inspect` and `help` take it for a function. Like a built-in one, it does not bind as a method.
    fn __get__<'py>(this: Bound<'py, Self>, _instance: &Bound<PyAny>, _owner: &Bound<PyAny>) -> Bound<'py, Self> {
        this
    }

    /// A pickle holds only its name in this module.
    fn __reduce__(&self) -> &'static str {
        self.0.name()
    }

    fn __repr__(&self) -> String {
        format!("<ironwarp function {}>", self.0.name())
    }
}

/// The array API standard calls the arguments of every binary function x1 and x2.
fn signature(function: &Function) -> String {
    match function.parameters() {
        [_, _] => "(x1, x2, /)".to_owned(),
        names => format!("({}, /)", names.join(", ")),
    }
}

fn doc(function: &Function) -> String {
    match function.parameters() {
        [first, second] => format!("{}\n\nHere {first} is x1, and `{second}` is x2.", function.doc()),
        _ => function.doc().to_owned(),
    }
}

/// Stored pickles hold a function as `partial(unary, "exp")` or `partial(binary, "add")`, and this serves as both.
#[pyfunction]
#[pyo3(name = "unary", pass_module, signature = (name, /, *operands))]
fn by_name<'py>(
    module: &Bound<'py, PyModule>,
    name: &str,
    operands: &Bound<'py, PyTuple>,
) -> PyResult<Bound<'py, PyAny>> {
    module.call_method1(name, operands)
}

/// Adds each function under its name, which is where pickles look for it. `UFUNCS` has them by their aliases too.
pub fn add_all_to(module: &Bound<PyModule>) -> PyResult<()> {
    let py = module.py();
    let by_any_name = PyDict::new(py);
    for function in Function::all() {
        let ufunc = Bound::new(py, Ufunc(function))?;
        ufunc.setattr("__module__", "ironwarp._native")?;
        ufunc.setattr("__name__", function.name())?;
        ufunc.setattr("__qualname__", function.name())?;
        ufunc.setattr("__text_signature__", signature(function))?;
        ufunc.setattr("__doc__", doc(function))?;
        module.add(function.name(), &ufunc)?;
        by_any_name.set_item(function.name(), &ufunc)?;
        for alias in function.aliases() {
            by_any_name.set_item(alias, &ufunc)?;
        }
    }
    module.add("UFUNCS", by_any_name)?;

    let by_name = wrap_pyfunction!(by_name, module)?;
    module.add("unary", &by_name)?;
    module.add("binary", &by_name)
}
