//! Runs random fills, cumulative sums and sorts, on the terms of [`super::operations`]. Their outputs are new.

use ironwarp_gpu::kernels::random::{Draw, Drawn};

use super::operations::Kernels;
use super::{Engine, host};
use crate::plan::rows::Rows;
use crate::plan::{self, scan, sort};
use crate::{Device, Result};

impl Device {
    /// Fills the output, and moves on to the next stream. No other draw from that stream may run meanwhile.
    pub(crate) unsafe fn draw<D: Drawn>(&self, draw: Draw) -> Result<()> {
        if let Engine::Host = self.backend.engine {
            // SAFETY: the caller vouches for the output and the stream.
            return self.on_host(false, move || unsafe { host::draw::<D>(draw) });
        }
        plan::random::launch::<D>(&Kernels(self), &self.target(), draw)
    }

    /// The output may be the input, if their dtypes agree.
    pub(crate) unsafe fn cumsum(&self, rows: Rows) -> Result<()> {
        if let Engine::Host = self.backend.engine {
            // SAFETY: the caller vouches for the rows, and the lock keeps writers off them.
            return self.on_host(false, move || unsafe { host::cumsum(rows) });
        }
        let plan = scan::Plan::new(rows);
        plan::log(format_args!("cumsum {rows}: {plan}"));
        let workspace = self.allocate(plan.workspace())?;
        plan.launch(&Kernels(self), workspace.address())
    }

    /// Writes the elements of each row in order or, with `indices`, their places in the row as i64.
    pub(crate) unsafe fn sort(&self, rows: Rows, indices: bool) -> Result<()> {
        if let Engine::Host = self.backend.engine {
            // SAFETY: as above.
            return self.on_host(false, move || unsafe { host::sort(rows, indices) });
        }
        let plan = sort::Plan::new(rows, indices, &self.target());
        plan::log(format_args!("{} {rows}: {plan}", if indices { "argsort" } else { "sort" }));
        let workspace = self.allocate(plan.workspace())?;
        plan.launch(&Kernels(self), workspace.address())
    }
}
