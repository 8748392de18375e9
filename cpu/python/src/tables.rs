//! Tables of text.

use std::path::PathBuf;

use ironwarp::io::{Spelling, Table, TableOptions};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use crate::device::Device;
use crate::errors::run;
use crate::tensor::Tensor;

type Names = Option<Vec<String>>;

/// [`TableOptions`], from a dict.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Reading {
    separator: Option<char>,
    decimal_comma: Option<bool>,
    header: Option<bool>,
    row_names: Option<bool>,
    skip: Option<usize>,
    ignore: Vec<String>,
    comments: Option<bool>,
    encoding: Option<String>,
}

/// PyO3's own conversion panics if Python has no memory for the strings, and this raises `MemoryError`.
fn to_list(py: Python, names: Names) -> PyResult<Option<Py<PyList>>> {
    let Some(names) = names else { return Ok(None) };
    let list = PyList::empty(py);
    names.into_iter().try_for_each(|name| list.append(PyString::from_bytes(py, name.as_bytes())?))?;
    Ok(Some(list.unbind()))
}

/// The values, the names of the rows and the columns, and the notes.
type Loaded = (Tensor, [Option<Py<PyList>>; 2], Vec<String>);

#[pyfunction]
pub fn load_table(py: Python, path: PathBuf, given: Reading, device: &Device) -> PyResult<Loaded> {
    let mut options = TableOptions::default();
    options.separator = given.separator;
    options.decimal_comma = given.decimal_comma;
    options.header = given.header;
    options.row_names = given.row_names;
    options.skip = given.skip;
    options.ignore = given.ignore;
    options.comments = given.comments;
    options.encoding = given.encoding;
    options.spelling = Spelling::Python;
    let table = run(py, || Table::load(path, &options, &device.0))?;
    Ok((table.values.into(), [to_list(py, table.row_names)?, to_list(py, table.column_names)?], table.notes))
}

#[pyfunction]
pub fn save_table(py: Python, path: PathBuf, values: &Tensor, rows: Names, columns: Names) -> PyResult<()> {
    run(py, || {
        let mut table = Table::new(values.0.clone())?;
        (table.row_names, table.column_names) = (rows, columns);
        table.save(path)
    })
}
