//! Files of tensors, and pictures.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ironwarp::{self as iw, io};
use pyo3::prelude::*;

use crate::device::Device;
use crate::errors::run;
use crate::tensor::{Tensor, make, owned};

/// A format that holds several tensors by name.
#[pyclass(frozen, from_py_object, rename_all = "SCREAMING_SNAKE_CASE")]
#[derive(Clone, Copy)]
pub enum Format {
    Npz,
    CompressedNpz,
    Safetensors,
}

/// With `own_dtype`, 16-bit integers are not widened.
pub fn load_options(own_dtype: bool) -> io::LoadOptions {
    if own_dtype { io::LoadOptions::OWN_DTYPE } else { io::LoadOptions::default() }
}

/// The tensor of an `.npy` file.
#[pyfunction]
pub fn load(py: Python, path: PathBuf, own_dtype: bool, device: &Device) -> PyResult<Tensor> {
    make(py, || iw::Tensor::load_npy_with(path, load_options(own_dtype), &device.0))
}

/// Tensors with their names.
type Named = Vec<(String, Tensor)>;

/// The tensors of an `.npz` or safetensors file, and a note on each that is left out.
#[pyfunction]
pub fn load_archive(py: Python, path: PathBuf, own_dtype: bool, device: &Device) -> PyResult<(Named, Vec<String>)> {
    run(py, || {
        let mut archive = io::Archive::open_with(path, load_options(own_dtype))?;
        let (names, notes) = archive.supported_names()?;
        let mut named = Vec::new();
        for name in names {
            let tensor = archive.load(&name, &device.0)?;
            named.push((name, tensor.into()));
        }
        Ok((named, notes))
    })
}

/// Writes an `.npy` file.
#[pyfunction]
pub fn save(py: Python, path: PathBuf, tensor: &Tensor) -> PyResult<()> {
    run(py, || tensor.0.save_npy(path))
}

#[pyfunction]
pub fn save_archive(py: Python, path: PathBuf, format: Format, named: Vec<(String, Py<Tensor>)>) -> PyResult<()> {
    run(py, || {
        let tensors = owned(named.iter().map(|(_, tensor)| tensor));
        let entries = named.iter().map(|(name, _)| name).zip(&tensors);
        match format {
            Format::Npz => io::save_npz(path, entries),
            Format::CompressedNpz => io::save_npz_compressed(path, entries),
            Format::Safetensors => io::save_safetensors(path, entries, &BTreeMap::new()),
        }
    })
}

/// The pixels, and the notes.
#[pyfunction]
pub fn load_picture(py: Python, path: PathBuf, own_dtype: bool, device: &Device) -> PyResult<(Tensor, Vec<String>)> {
    let picture = run(py, || io::Picture::load_with(path, load_options(own_dtype), &device.0))?;
    Ok((picture.pixels.into(), picture.notes))
}

#[pyfunction]
pub fn save_picture(py: Python, path: PathBuf, x: &Tensor) -> PyResult<()> {
    run(py, || iw::image::save(path, &x.0))
}
