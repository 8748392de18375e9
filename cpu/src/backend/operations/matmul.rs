//! Matrix products. The result overlaps neither factor. On the CPU, the dtype must be f32 or f64.

use smallvec::SmallVec;

use crate::backend::{Queue, host};
use crate::plan::Rehearsal;
use crate::plan::matmul::{MAX_WORKSPACE, Plan, Product, memo};
use crate::{ErrorKind, Result, plan};

operation!(for Product, |product, queue| launch(&product, queue), host: host::multiply(&product));

/// All workspace is taken before the first launch, so that a product is either done or not begun.
fn launch(product: &Product, queue: Queue) -> Result<()> {
    let mut plans = plans(product, queue)?;
    let mut limit = u64::MAX;
    loop {
        let bytes = plans.iter().map(Plan::workspace).max().unwrap_or(0);
        match queue.workspace(bytes as usize) {
            Ok(workspace) => {
                return plans.iter().try_for_each(|plan| launch_plan(product, plan, queue, workspace.address()));
            }
            Err(error) if error.kind() == ErrorKind::OutOfMemory && limit > 0 => {
                limit = bytes.min(limit) / 4;
                plans = plans_within(limit, product, queue);
            }
            Err(error) => return Err(error),
        }
    }
}

/// The plans that together compute `product`. None takes more workspace than [`MAX_WORKSPACE`], or a quarter of the free memory.
pub(crate) fn plans(product: &Product, queue: Queue) -> Result<SmallVec<[Plan; 1]>> {
    let unlimited = memo::unlimited_plans(product, &queue.target());
    if unlimited.iter().all(|plan| plan.fits(MAX_WORKSPACE)) {
        return Ok(unlimited);
    }
    Ok(plans_within(MAX_WORKSPACE.max(queue.free_bytes()? as u64 / 4), product, queue))
}

fn plans_within(limit: u64, product: &Product, queue: Queue) -> SmallVec<[Plan; 1]> {
    let mut plans = SmallVec::new();
    Plan::panels(product, &queue.target(), limit, &mut |plan| plans.push(plan));
    plans
}

/// `workspace` is the address of as many bytes as the plan asks for.
pub(crate) fn launch_plan(product: &Product, plan: &Plan, queue: Queue, workspace: u64) -> Result<()> {
    let Product { batch, m, n, k, dtype, .. } = product;
    plan::log(format_args!("matmul {batch} × ({m} × {n} × {k}) {dtype}: {plan}"));
    let target = queue.target();
    if plan.tiled_kernel().is_some_and(|kernel| queue.must_compile(kernel)) {
        let rehearsal = Rehearsal::default();
        plan.launch(&rehearsal, &target, workspace)?;
        queue.compile_side_by_side(rehearsal.kernels());
    }
    plan.launch(&queue, &target, workspace)
}
