//! Matrices that are stored by their rows, and conjugate gradients.

use std::path::PathBuf;

use ironwarp::sparse::{self, ConjugateGradients, Operator, Stop};
use pyo3::prelude::*;

use crate::device::Device;
use crate::dtype::Type;
use crate::errors::run;
use crate::sparse::Dia;
use crate::tensor::Tensor;

#[pyclass(frozen)]
pub struct Csr(sparse::Csr);

/// Any matrix that a solver takes.
#[derive(FromPyObject)]
enum Matrix {
    Csr(Py<Csr>),
    Dia(Py<Dia>),
    Dense(Py<Tensor>),
}

impl Matrix {
    fn operator(&self) -> ironwarp::Result<Operator> {
        Ok(match self {
            Self::Csr(matrix) => (&matrix.get().0).into(),
            Self::Dia(matrix) => (&matrix.get().0).into(),
            Self::Dense(matrix) => (&matrix.get().0).into(),
        })
    }
}

#[pymethods]
impl Csr {
    #[staticmethod]
    fn from_triplets(
        py: Python,
        shape: Option<[usize; 2]>,
        rows: &Tensor,
        columns: &Tensor,
        values: &Tensor,
    ) -> PyResult<Self> {
        run(py, || sparse::Csr::from_triplets(shape, &rows.0, &columns.0, &values.0)).map(Self)
    }

    #[staticmethod]
    fn from_compressed(
        py: Python,
        shape: Option<[usize; 2]>,
        indptr: &Tensor,
        indices: &Tensor,
        values: &Tensor,
    ) -> PyResult<Self> {
        run(py, || sparse::Csr::from_compressed(shape, &indptr.0, &indices.0, &values.0)).map(Self)
    }

    #[staticmethod]
    fn from_dense(py: Python, dense: &Tensor) -> PyResult<Self> {
        run(py, || sparse::Csr::from_dense(&dense.0)).map(Self)
    }

    #[staticmethod]
    fn from_dia(py: Python, matrix: &Dia) -> PyResult<Self> {
        run(py, || sparse::Csr::from_dia(&matrix.0)).map(Self)
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf, device: &Device) -> PyResult<Self> {
        run(py, || sparse::Csr::load(path, &device.0)).map(Self)
    }

    fn save(&self, py: Python, path: PathBuf, compressed: bool) -> PyResult<()> {
        run(py, || if compressed { self.0.save(path) } else { self.0.save_uncompressed(path) })
    }

    /// The shape, the values, and whether it is stored by its columns.
    fn parts(&self) -> ([usize; 2], Tensor, bool) {
        (self.0.shape(), self.0.values().into(), self.0.is_by_columns())
    }

    fn indices(&self, py: Python) -> PyResult<Tensor> {
        run(py, || self.0.indices()).map(Tensor::from)
    }

    fn indptr(&self, py: Python) -> PyResult<Tensor> {
        run(py, || self.0.indptr()).map(Tensor::from)
    }

    fn t(&self) -> Self {
        Self(self.0.t())
    }

    fn by_rows(&self, py: Python) -> PyResult<Self> {
        run(py, || self.0.by_rows()).map(Self)
    }

    fn with_values(&self, py: Python, values: &Tensor) -> PyResult<Self> {
        run(py, || self.0.with_values(&values.0)).map(Self)
    }

    fn conj(&self, py: Python) -> PyResult<Self> {
        run(py, || self.0.conj()).map(Self)
    }

    fn copy_to(&self, py: Python, dtype: Type, device: &Device) -> PyResult<Self> {
        run(py, || self.0.copy_to(dtype.0, &device.0)).map(Self)
    }

    fn diagonal(&self, py: Python, offset: i64) -> PyResult<Tensor> {
        run(py, || self.0.diagonal(offset)).map(Tensor::from)
    }

    fn to_dense(&self, py: Python) -> PyResult<Tensor> {
        run(py, || self.0.to_dense()).map(Tensor::from)
    }

    fn to_dia(&self, py: Python) -> PyResult<Dia> {
        run(py, || self.0.to_dia()).map(Dia)
    }

    fn matmul(&self, py: Python, x: &Tensor) -> PyResult<Tensor> {
        run(py, || self.0.matmul(&x.0)).map(Tensor::from)
    }

    fn rmatmul(&self, py: Python, x: &Tensor) -> PyResult<Tensor> {
        run(py, || self.0.rmatmul(&x.0)).map(Tensor::from)
    }

    /// The solution, and SciPy's `info`. The tolerances are the relative and the absolute one.
    #[staticmethod]
    fn cg(
        py: Python,
        matrix: Matrix,
        b: &Tensor,
        start: Option<&Tensor>,
        tolerances: [f64; 2],
        max_steps: Option<usize>,
        preconditioner: Option<Matrix>,
    ) -> PyResult<(Tensor, i64)> {
        run(py, || {
            let mut solver =
                ConjugateGradients::new().relative_tolerance(tolerances[0]).absolute_tolerance(tolerances[1]);
            if let Some(start) = start {
                solver = solver.start(&start.0);
            }
            if let Some(max_steps) = max_steps {
                solver = solver.max_steps(max_steps);
            }
            if let Some(preconditioner) = preconditioner {
                solver = solver.preconditioner(preconditioner.operator()?);
            }
            let solution = solver.solve(matrix.operator()?, &b.0)?;
            let info = match solution.stop {
                Stop::Converged => 0,
                Stop::OutOfSteps => solution.steps as i64,
                _ => -1,
            };
            Ok((solution.x.into(), info))
        })
    }
}
