//! A look at the planner's choices for a product.

use crate::backend::KernelsOnly;
use crate::backend::operations::{launch_plan, plans};
use crate::plan::matmul::{Plan, Product};
use crate::tensor::Operands;
use crate::{DType, DeviceKind, Precision, Result, Tensor};

impl Tensor {
    /// Describes the kernels that [`Tensor::gemm_with`] would run, a line for each product that it launches. The wording
    /// may change between releases.
    pub fn gemm_plan(&self, a: &Self, b: &Self, precision: Precision) -> Result<String> {
        self.check_float("gemm_plan")?;
        let factors = self.factors("gemm_plan", [a, b], precision)?;
        let mut lines = Vec::new();
        if self.device.kind() == DeviceKind::Cpu {
            lines.push("the gemm crate".to_owned());
        } else if !self.is_empty() && !a.is_empty() {
            factors.products(self, [1.0, 0.0], &mut |product, _| {
                lines.extend(plans(&product, self.device.queue())?.iter().map(Plan::to_string));
                Ok(())
            })?;
        }
        Ok(lines.join("\n"))
    }

    /// For ironwarp's own tests and tuning: every plan that the planner weighs for [`Tensor::gemm_with`].
    #[doc(hidden)]
    pub fn gemm_candidates(
        &self,
        scales: [f64; 2],
        [a, b]: [&Self; 2],
        precision: Precision,
    ) -> Result<Vec<Candidate>> {
        self.check_float("gemm_candidates")?;
        let factors = self.factors("gemm_candidates", [a, b], precision)?;
        let mut candidates = Vec::new();
        if self.device.kind() == DeviceKind::Cpu || self.is_empty() || a.is_empty() || self.ndim() > 3 {
            return Ok(candidates);
        }
        factors.products(self, scales, &mut |product, _| {
            Plan::candidates(&product, &self.device.queue().target(), |microseconds, plan| {
                if plan.fits(u64::MAX) {
                    candidates.push(Candidate {
                        microseconds,
                        product,
                        plan,
                        operands: [self.clone(), a.clone(), b.clone()],
                    });
                }
            });
            Ok(())
        })?;
        Ok(candidates)
    }
}

/// One way to run a product.
#[doc(hidden)]
pub struct Candidate {
    pub microseconds: f64,
    product: Product,
    plan: Plan,
    operands: [Tensor; 3],
}

impl Candidate {
    pub fn description(&self) -> String {
        self.plan.to_string()
    }

    pub fn run(&self) -> Result<()> {
        self.launch().map(drop)
    }

    /// Runs it, and gives the number of tensor-core products that its last survey chose. That is `None` if it has no survey.
    pub fn run_for_verdict(&self) -> Result<Option<u32>> {
        let workspace = self.launch()?;
        matches!(self.plan, Plan::Surveyed(_)).then(|| Ok(workspace.slice(0, ..1)?.to_vec()?[0])).transpose()
    }

    /// Returns the workspace.
    fn launch(&self) -> Result<Tensor> {
        let [c, a, b] = &self.operands;
        let workspace = Tensor::row_major(&[self.plan.workspace().div_ceil(4) as usize], DType::U32, &c.device)?;
        let mut operands = Operands::default();
        operands.read(a);
        operands.read(b);
        operands.write(c);
        let address = operands.fresh(&workspace).address;
        let launch = KernelsOnly(|queue| launch_plan(&self.product, &self.plan, queue, address));
        // SAFETY: the product's matrices are views of these tensors, which are on one device.
        unsafe { operands.run(&c.device, &launch) }?;
        Ok(workspace.clone())
    }
}
