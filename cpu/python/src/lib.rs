//! `ironwarp._native`: the library's functions, for the Python package to call. That adds NumPy's signatures and rules.

mod analysis;
mod array;
mod device;
mod dlpack;
mod elementwise;
mod errors;
mod fusion;
mod kernels;
mod nn;
mod operations;
mod sparse;
mod tensor;
mod whole;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `ironwarp` program, and returns its exit status.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>) -> PyResult<u8> {
    errors::run(py, || Ok(ironwarp::cli::main(arguments)))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        analysis::{Correlation, Images, Stats},
        array::Array,
        device::Device,
        dlpack::{from_capsule, from_gpu_memory, to_capsule},
        fusion::fused,
        kernels::{Kernel, source_digest, write_project},
        main,
        nn::{
            Conv2d, Layer, Network, Optimizer, Pass, Rbm, cross_entropy, load_idx, restore_checkpoint, save_checkpoint,
        },
        operations::{apply, reduce},
        sparse::Dia,
        tensor::Tensor,
        whole::{Generator, Graph, arange, concatenate, full, linspace, load, save},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(module: &pyo3::Bound<pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        super::elementwise::add_to(module)
    }
}
