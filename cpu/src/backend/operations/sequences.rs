//! Random fills, cumulative sums, sorts, and the positions of a mask's true elements.

use std::marker::PhantomData;

use ironwarp_gpu::kernels::index::nonzero::Mask;
use ironwarp_gpu::kernels::random::{Draw, Drawn};
use ironwarp_gpu::kernels::variates::Variates;

use crate::Result;
use crate::backend::{Operation, Queue, host};
use crate::plan::rows::Rows;
use crate::plan::{self, scan, sort};

/// Fills the output with values of the distribution `D`, and moves on to the next stream of random numbers.
pub(crate) struct Sample<D>(pub Draw, pub PhantomData<D>);

impl<D: Drawn> Operation for Sample<D> {
    fn launch(&self, queue: Queue) -> Result<()> {
        plan::random::launch::<D>(&queue, &queue.target(), self.0)
    }

    unsafe fn on_host(&self) -> impl Fn() -> Result<()> + Send + Sync + 'static {
        let draw = self.0;
        let sample: unsafe fn(Draw) -> Result<()> = host::draw::<D>;
        // SAFETY: the caller vouches for the output and the stream's number.
        move || unsafe { sample(draw) }
    }
}

operation!(
    for Variates, |variates, queue| plan::random::launch_variates(&queue, variates),
    host: host::draw_variates(variates)
);

/// The running sums of real rows. The output may be the input, if their dtypes agree.
#[derive(Clone, Copy)]
pub(crate) struct Cumsum(pub Rows);

operation!(for Cumsum, |Cumsum(rows), queue| {
    let plan = scan::Plan::new(rows);
    plan::log(format_args!("cumsum {rows}: {plan}"));
    let workspace = queue.workspace(plan.workspace())?;
    plan.launch(&queue, workspace.address())
}, host: host::cumsum(rows));

/// Writes the elements of each real row in order or, with `indices`, their places in the row as i64.
#[derive(Clone, Copy)]
pub(crate) struct Sort {
    pub rows: Rows,
    pub indices: bool,
}

operation!(for Sort, |Sort { rows, indices }, queue| {
    let plan = sort::Plan::new(rows, indices, &queue.target());
    plan::log(format_args!("{} {rows}: {plan}", if indices { "argsort" } else { "sort" }));
    let workspace = queue.workspace(plan.workspace())?;
    plan.launch(&queue, workspace.address())
}, host: host::sort(rows, indices));

/// The two passes over a mask, which is not empty. Between them, the counts become their running sums.
#[derive(Clone, Copy)]
pub(crate) enum Nonzero {
    Count(Mask),
    Write(Mask),
}

operation!(for Nonzero, |pass, queue| match pass {
    Nonzero::Count(mask) => plan::index::count_nonzero(&queue, mask),
    Nonzero::Write(mask) => plan::index::write_nonzero(&queue, mask),
}, host: match pass {
    Nonzero::Count(mask) => host::nonzero::count(&mask),
    Nonzero::Write(mask) => host::nonzero::write(&mask),
});
