//! Reading a selection.

use ironwarp_gpu::kernels::index::claim::FAILED;

use super::check::PendingCheck;
use super::selection::Selection;
use crate::backend::{Ready, Report};
use crate::plan::elementwise::Combine;
use crate::plan::layout::View;
use crate::tensor::flat::Flat;
use crate::{DType, Expr, Result, Tensor};

/// If cells have this many elements, and the result has [`LARGE`] of them, the indices are checked in a launch of their own. The
/// host then waits only for that one, and goes on while the gather runs.
const LONG_CELL: usize = 8;
const LARGE: usize = 1 << 18;

impl Selection {
    /// The selected elements, as a new row-major tensor.
    pub fn gather(&self) -> Result<Tensor> {
        if self.tensor.is_followed() {
            return self.gather_on_tape(Self::gather);
        }
        let result = Tensor::row_major(self.shape(), self.origins.dtype(), self.device())?;
        let lookup = self.lookup();
        let reports = self.needs_check() && self.can_report() && !result.is_empty();
        if !reports {
            self.check_by_reductions()?;
            if !result.is_empty() {
                result.fill_fresh(self.elements(&lookup)?)?;
            }
            return Ok(result);
        }

        let elements = self.elements(&lookup)?;
        let is_bad = self.is_in_range(&lookup).logical_not();
        let report = Report::new(self.device().backend)?;
        let ready = if result.len() >= LARGE.max(LONG_CELL * self.entries()) {
            self.launch_check(is_bad, &report, None)?;
            report.mark()?;
            result.fill_fresh(elements)?;
            Ready::AtMark
        } else {
            self.launch_check(is_bad, &report, Some((&result, elements)))?;
            Ready::AtEnd
        };
        self.check_by_report(PendingCheck { report, ready, finds_repeats: false })?;
        Ok(result)
    }

    /// As [`Self::gather`], but the result is left pending, unless the gather's own kernel is to check the indices.
    pub fn gather_later(&self) -> Result<Tensor> {
        if self.tensor.is_followed() {
            return self.gather_on_tape(Self::gather_later);
        }
        if self.origins.is_empty() || self.needs_check() && self.can_report() {
            return self.gather();
        }
        self.check_by_reductions()?;
        let result = Tensor::row_major(self.shape(), self.origins.dtype(), self.device())?;
        result.fill_later(&self.elements(&self.lookup())?)?;
        Ok(result)
    }

    /// Launches a kernel that fails the report if any entry `is_bad`. It may also fill a new tensor with some values.
    fn launch_check(&self, is_bad: Expr, report: &Report, fill: Option<(&Tensor, Expr)>) -> Result<()> {
        let (result, values) = fill.unzip();
        let all = [is_bad, values.unwrap_or_else(|| 0.into()), 0.into(), FAILED.into()];
        let [is_bad, values, no_offset, failed] = Expr::all_for_one_kernel(all, self.shape().len())?;
        let word = View { address: report.address(), dtype: DType::U32, ..View::counting(&[]) };
        let entries;

        let mut flat = Flat::default();
        let terms = [flat.add(&no_offset, DType::I64), flat.add(&failed, DType::U32), flat.add(&is_bad, DType::Bool)];
        let loops = if let Some(result) = result {
            let values = flat.add(&values, result.dtype());
            let view = flat.operands.fresh(result);
            flat.store(view, values);
            view
        } else {
            entries = View::counting(&self.entry_shape());
            &entries
        };
        flat.scatter(&word, size_of::<u32>() as u8, terms, Combine::Replace);
        // SAFETY: the indices are on this device and broadcast to the loops. The result is new, and the report is this call's own.
        unsafe { flat.run(self.device(), loops) }
    }
}
