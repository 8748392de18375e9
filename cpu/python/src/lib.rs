//! `ironwarp._native`: it parses Python's arguments and forwards them to the library. The package adds NumPy's signatures.

mod analysis;
mod arranging;
mod array;
mod attention;
mod clustering;
mod creation;
mod csr;
mod dbm;
mod device;
mod dlpack;
mod dtype;
mod errors;
mod fft;
mod files;
mod fusion;
mod gil;
mod grad;
mod graph;
mod indexing;
mod join;
mod kernels;
mod layers;
mod linalg;
mod methods;
mod models;
mod nn;
mod operand;
mod operators;
mod ordering;
mod random;
mod reductions;
mod sparse;
mod tables;
mod tensor;
mod ufunc;
mod vision;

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
        arranging::Arranging,
        array::Array,
        attention::Attended,
        clustering::{newick, scale},
        creation::{arange, full, linspace},
        csr::Csr,
        dbm::Dbm,
        device::Device,
        dlpack::{from_capsule, from_gpu_memory, to_capsule},
        dtype::{Type, dtypes, result_type},
        fft::Fourier,
        files::{Format, load, load_archive, load_picture, save, save_archive, save_picture},
        fusion::{fused, switch_deferral},
        grad::{Pullback, recompute, stop_gradient, with_rule},
        graph::Graph,
        indexing::put_along_axis,
        join::{concatenate, stack},
        kernels::{Kernel, source_digest, write_project},
        layers::Layers,
        linalg::Linalg,
        main,
        models::{Coefficients, Models, Regression},
        nn::{Conv2d, Layer, Network, Optimizer, Pass, Rbm, load_idx, restore_checkpoint, save_checkpoint},
        ordering::Ordering,
        random::Generator,
        reductions::{Reduction, reduce, vector_norm},
        sparse::Dia,
        tables::{load_table, save_table},
        tensor::Tensor,
        ufunc::Ufunc,
        vision::{hog, nl_means_3d, random_shift, shift},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(module: &pyo3::Bound<pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        super::gil::install_hooks();
        super::methods::add_operators_in_place(module.py())?;
        super::ufunc::add_all_to(module)
    }
}
