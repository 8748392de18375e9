//! Attention.

use ironwarp::nn;
use pyo3::prelude::*;

use crate::errors::run;
use crate::nn::all;
use crate::tensor::{Tensor, optional};

#[pyclass(frozen)]
pub struct Attended(nn::Attended);

#[pymethods]
impl Attended {
    #[new]
    fn new(
        py: Python,
        q: &Tensor,
        k: &Tensor,
        v: &Tensor,
        key_mask: Option<&Tensor>,
        causal: bool,
        scale: Option<f64>,
    ) -> PyResult<Self> {
        let options = nn::Attention::new().causal(causal);
        let options = scale.map_or(options, |scale| options.scale(scale));
        run(py, || options.forward(&q.0, &k.0, &v.0, optional(key_mask))).map(Self)
    }

    fn output(&self) -> Tensor {
        self.0.output().clone().into()
    }

    fn gradients(&self, py: Python, gradient: &Tensor) -> PyResult<Vec<Tensor>> {
        all(py, || Ok(self.0.gradients(&gradient.0)?.into()))
    }
}
