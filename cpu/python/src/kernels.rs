//! The kernels of a `SourceModule`: PTX for a GPU, and a dynamic library that describes them and runs them on the host.

use std::collections::btree_map::{BTreeMap, Entry};
use std::path::PathBuf;
use std::sync::Arc;

use ironwarp as iw;
use ironwarp_gpu::launch::{Export, Launcher};
use libloading::Library;
use parking_lot::Mutex;
use pyo3::exceptions::{PyOSError, PyRuntimeError};
use pyo3::prelude::*;

use crate::device::Device;
use crate::errors::run;
use crate::tensor::Tensor;

/// Writes what `ironwarp new` does, which has the sources of ironwarp's crates.
#[pyfunction]
pub fn write_project(folder: PathBuf) -> PyResult<()> {
    ironwarp::cli::write_project(&folder).map(drop).map_err(|error| PyOSError::new_err(error.to_string()))
}

/// Changes with the sources that a module is built from and linked to.
#[pyfunction]
pub fn source_digest() -> &'static str {
    ironwarp::cli::SOURCE_HASHES
}

/// A module's PTX, and the devices that have loaded it.
struct Code {
    ptx: String,
    loaded: Mutex<BTreeMap<String, iw::Module>>,
}

#[pyclass(frozen)]
pub struct Kernel {
    export: &'static Export,
    code: Arc<Code>,
}

#[derive(FromPyObject)]
enum Argument {
    Tensor(Py<Tensor>),
    Bytes(Vec<u8>),
}

#[pymethods]
impl Kernel {
    /// Opens the library for good, and finds these kernels in it.
    #[staticmethod]
    fn open(library: PathBuf, ptx: String, names: Vec<String>) -> PyResult<Vec<Self>> {
        if env!("RUSTC_VERSION") != "1.95.0" {
            let built = concat!("this package was built with Rust ", env!("RUSTC_VERSION"));
            return Err(PyRuntimeError::new_err(format!("{built}, and a SourceModule needs one built with 1.95.0")));
        }
        let failed = |error: libloading::Error| {
            let reason = std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
            PyOSError::new_err(format!("cannot open {}: {reason}", library.display()))
        };
        // SAFETY: the package built it, with this compiler and from this version of `ironwarp-gpu`.
        let opened: &'static Library =
            Box::leak(Box::new(unsafe { Library::new(library.as_os_str()) }.map_err(failed)?));
        let code = Arc::new(Code { ptx, loaded: Mutex::default() });
        let find = |name| {
            // SAFETY: as above.
            let export = unsafe { opened.get::<&'static Export>(format!("ironwarp_kernel_{name}").as_str()) };
            Ok(Self { export: *export.map_err(failed)?, code: code.clone() })
        };
        names.iter().map(find).collect()
    }

    /// For each: its name, its kind, and its elements' type and size.
    #[getter]
    fn parameters(&self) -> Vec<(&'static str, String, &'static str, usize)> {
        let forms = self.export.forms.iter().map(|form| form());
        let named = self.export.kernel.parameters.iter().zip(forms);
        named.map(|(&name, (kind, element))| (name, format!("{kind:?}"), element.name, element.size)).collect()
    }

    /// The package has checked that there is an argument for each parameter, and that plain data has its size.
    fn launch(
        &self,
        py: Python,
        device: &Device,
        shape: [[usize; 3]; 2],
        shared: usize,
        arguments: Vec<Argument>,
    ) -> PyResult<()> {
        run(py, || {
            let module = match self.code.loaded.lock().entry(device.0.to_string()) {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(new) => new.insert(iw::Module::new(&self.code.ptx, &device.0)?).clone(),
            };
            let mut call = module.grid(shape[0], shape[1]).shared(shared).begin(self.export.kernel);
            // SAFETY: each form is the kernel's own. What an `unsafe` kernel does with its arguments is its author's care.
            unsafe {
                for ((kind, element), argument) in self.export.forms.iter().map(|form| form()).zip(&arguments) {
                    match argument {
                        Argument::Tensor(tensor) => call.tensor_for(kind, element, &tensor.get().0),
                        Argument::Bytes(bytes) => call.bytes_for(bytes),
                    }
                }
                call.launch()
            }
        })
    }
}
