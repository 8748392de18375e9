//! The elementwise functions, which are made from the library's registry. A call with arrays and plain numbers, and
//! perhaps `out`, runs no Python code. The package handles NumPy's other keywords, and adds the methods such as `reduce`.

use ironwarp::{Device, Expr, Function};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use pyo3::{IntoPyObjectExt, intern};
use smallvec::SmallVec;

use crate::array::{Array, array_in};
use crate::errors::run;
use crate::operand::{converted, plain};
use crate::{fusion, indexing};

/// An elementwise function. Its arguments broadcast, and their dtypes are promoted.
#[pyclass(frozen, dict, weakref, module = "ironwarp._native")]
pub struct Ufunc(&'static Function);

impl Ufunc {
    /// The function of arrays on `device` and of numbers. It is `None` if there is another argument.
    #[inline]
    fn of_plain(&self, arguments: &Bound<PyTuple>, device: &Device) -> PyResult<Option<Expr>> {
        let mut exprs = SmallVec::<[Expr; 3]>::new();
        for argument in arguments.iter_borrowed().take(self.0.parameters().len()) {
            let Some(expr) = plain(&argument, device)? else { return Ok(None) };
            exprs.push(expr);
        }
        Ok(Some(self.0.call(exprs)))
    }

    #[inline]
    fn new_result(&self, arguments: &Bound<PyTuple>) -> PyResult<Array> {
        if let Some(result) = self._of_plain(arguments)? {
            return Ok(result);
        }
        let (exprs, device) = converted(arguments)?;
        fusion::array_of(arguments.py(), self.0.call(exprs), &device)
    }

    /// Writes the result to `out` with one kernel. It returns false, and does nothing, if the package must convert an argument
    /// or judge a cast.
    fn stored_in(&self, out: &Bound<PyAny>, arguments: &Bound<PyTuple>) -> PyResult<bool> {
        let py = out.py();
        let Some(out) = array_in(out) else { return Ok(false) };
        let mut inputs = arguments.iter_borrowed().take(self.0.parameters().len());
        if inputs.find_map(|input| Some(array_in(&input)?.device == out.device)) != Some(true) {
            return Ok(false);
        }
        let Some(value) = self.of_plain(arguments, &out.device)? else { return Ok(false) };
        let target = out.tensor(py)?;
        if value.dtype().kind() > target.dtype().kind() {
            return Ok(false);
        }
        run(py, || target.assign(value))?;
        Ok(true)
    }
}

/// The argument `out`, by position or by keyword, if there is no other besides the `count` inputs.
fn only_out<'py>(
    count: usize,
    arguments: &Bound<'py, PyTuple>,
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    match keywords {
        None if arguments.len() == count + 1 => arguments.get_item(count).map(Some),
        Some(named) if arguments.len() == count && named.len() == 1 => named.get_item(intern!(named.py(), "out")),
        _ => Ok(None),
    }
}

#[pymethods]
impl Ufunc {
    #[pyo3(signature = (*arguments, **keywords))]
    fn __call__<'py>(
        this: &Bound<'py, Self>,
        arguments: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = this.py();
        let ufunc = this.get();
        let count = ufunc.0.parameters().len();
        let given = arguments.len();
        if given == count && keywords.is_none() {
            return ufunc.new_result(arguments)?.into_bound_py_any(py);
        }
        if given != count && given != count + 1 {
            let call = format!("{}{}", ufunc.0.name(), signature(ufunc.0));
            return Err(PyTypeError::new_err(format!("{call} got {given} arguments")));
        }
        if let Some(out) = only_out(count, arguments, keywords)?
            && ufunc.stored_in(&out, arguments)?
        {
            return Ok(out);
        }
        py.import("ironwarp._ufunc_calls")?.call_method("with_keywords", (this, arguments), keywords)
    }

    /// The result, if the arguments are arrays and numbers, and at least one is an array.
    #[inline]
    fn _of_plain(&self, arguments: &Bound<PyTuple>) -> PyResult<Option<Array>> {
        let device = arguments.iter_borrowed().find_map(|argument| Some(array_in(&argument)?.device.clone()));
        let Some(device) = device else { return Ok(None) };
        let expr = self.of_plain(arguments, &device)?;
        expr.map(|expr| fusion::array_of(arguments.py(), expr, &device)).transpose()
    }

    /// The number of inputs.
    #[getter]
    fn nin(&self) -> usize {
        self.0.parameters().len()
    }

    /// The number of outputs.
    #[getter]
    fn nout(&self) -> usize {
        1
    }

    /// `add.at(x, key, value)` adds `value` to `x[key]`, once for each time that an index occurs.
    #[pyo3(signature = (x, key, value, /))]
    fn at(&self, x: &Bound<Array>, key: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<()> {
        match self.0.name() {
            "add" => indexing::join_at(x, key, value, ironwarp::Tensor::add_at),
            "multiply" => indexing::join_at(x, key, value, ironwarp::Tensor::multiply_at),
            "minimum" => indexing::join_at(x, key, value, ironwarp::Tensor::minimum_at),
            "maximum" => indexing::join_at(x, key, value, ironwarp::Tensor::maximum_at),
            name => Err(PyTypeError::new_err(format!(
                "`{name}` has no `at`; only `add`, `multiply`, `minimum` and `maximum` have"
            ))),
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
    let names = match function.parameters() {
        [first, second] => format!("Here {first} is x1, and `{second}` is x2. "),
        _ => String::new(),
    };
    format!("{}\n\n{names}It also takes NumPy's `out`, `where`, `dtype`, `casting` and `order`.", function.doc())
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
