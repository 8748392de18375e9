//! Writing to a selection.
//!
//! The CPU checks the indices and then stores in order. A GPU stores in no order, so a first launch checks the indices and lets
//! each entry claim its cell. The second stores the entries whose claim held, or nothing if the check failed.

use ironwarp_gpu::kernels::THREADS;
use ironwarp_gpu::kernels::index::claim::{Claim, FewClaims, Table};

use super::check::PendingCheck;
use super::selection::{Lookup, Selection};
use crate::backend::{KernelsOnly, Queue, Ready, Report};
use crate::error::invalid;
use crate::plan::elementwise::{Combine, Loops};
use crate::plan::index;
use crate::plan::layout::{self, Shape, Strides, View};
use crate::tensor::expr::Hazard;
use crate::tensor::flat::Flat;
use crate::tensor::tape;
use crate::{DType, Device, DeviceKind, Expr, Result, Tensor};

/// A table with a claim for every cell serves for up to this many cells to an entry. That is the size of a hash table.
const CELLS_PER_ENTRY: usize = 8;
/// Up to this many single elements to an entry, it is faster for each element to fetch its value than for each entry to store
/// it. Scattered reads cost less than scattered writes, which must read the rest of their sector too.
const ELEMENTS_PER_ENTRY: usize = 4;
/// The claims that stay in the L2 cache together. A larger table is filled a window at a time.
const WINDOW: usize = 6 << 20;
/// Each window reads all the keys, so more of them would cost more than the cache saves.
const MAX_WINDOWS: usize = 12;
/// The u32 that come before a table, which is aligned to a packet. The first two are the kernel's flags.
const HEADER: usize = 4;

/// What the first launch leaves for the second.
pub(super) struct Claimed {
    /// Whether each entry is to be stored.
    pub condition: Expr,
    /// With a table that has every cell: one more than the entry that each cell takes, or 0.
    winners: Option<Tensor>,
    /// Whether all indices were in range, if a launch has left that on the device.
    passed: Option<Expr>,
    check: Option<PendingCheck>,
}

impl Claimed {
    fn unconditional(condition: Expr) -> Self {
        Self { condition, winners: None, passed: None, check: None }
    }

    /// Whether all indices were in range.
    pub fn passed(&self) -> Expr {
        self.passed.clone().unwrap_or_else(|| true.into())
    }

    /// Waits for the check, but not for the stores after it.
    pub fn verdict(self, selection: &Selection) -> Result<()> {
        self.check.map_or(Ok(()), |check| selection.check_by_report(check))
    }
}

impl Expr {
    /// Itself, without the leading axes of length 1 that give it more than `rank`. NumPy lets an assigned value have those.
    pub(super) fn without_spare_axes(self, operation: &str, rank: usize, device: &Device) -> Result<Self> {
        if self.0.rank as usize <= rank {
            return Ok(self);
        }
        let shape = self.shape_for(operation, Some(device))?;
        let spare = shape.len() - rank;
        if shape[..spare].iter().any(|&len| len != 1) {
            return Ok(self);
        }
        Ok(self.to_tensor(device)?.at(Shape::from_elem(0, spare))?.into())
    }

    /// Itself, or a copy of its values if it reads from `tensor`.
    fn apart_from(self, tensor: &Tensor) -> Result<Self> {
        if self.hazard(tensor) == Hazard::None { Ok(self) } else { Ok(self.eval()?.into()) }
    }
}

impl Selection {
    /// Checks that `value` can be written to the selection, and copies whatever the writes could change before it is read.
    /// Returns the value in the tensor's dtype, and whether it differs from one entry to the next.
    pub fn prepare_write(&mut self, value: Expr) -> Result<(Expr, bool)> {
        let operation = self.operation;
        let dtype = self.origins.dtype();
        let rank = self.shape().len();
        self.check_cells_are_distinct()?;
        let value = value.fitting(dtype).cast(dtype).without_spare_axes(operation, rank, self.device())?;
        let shape = value.shape_for(operation, Some(self.device()))?;
        if layout::broadcast(&shape, self.shape()).as_deref() != Some(self.shape()) {
            return Err(invalid!("{operation}: shape {shape:?} does not broadcast to {:?}", self.shape()));
        }
        self.tensor.preserve_saved()?;
        for pick in &mut self.picks {
            pick.indices = pick.indices.clone().apart_from(&self.tensor)?;
        }
        let own_len = |axis: usize| (axis + shape.len()).checked_sub(rank).map_or(1, |own| shape[own]);
        let varies = self.entry_axes.clone().any(|axis| own_len(axis) > 1);
        Ok((value.apart_from(&self.tensor)?, varies))
    }

    /// The view of every cell: the indexed axes, and then the axes within a cell.
    fn all_cells(&self) -> Tensor {
        self.origins.viewed(|view| {
            view.shape.drain(self.entry_axes.clone());
            view.strides.drain(self.entry_axes.clone());
            view.shape.insert_many(0, self.picks.iter().map(|pick| pick.len));
            view.strides.insert_many(0, self.picks.iter().map(|pick| pick.stride));
        })
    }

    fn check_cells_are_distinct(&self) -> Result<()> {
        if self.tensor.view.repeats() { self.all_cells().check_writable(self.operation) } else { Ok(()) }
    }

    /// Writes `value` to the selected elements.
    pub fn scatter(mut self, value: Expr) -> Result<()> {
        if self.tensor.is_recorded_with(&value) {
            return self.write_on_tape(value, Combine::Replace);
        }
        let _paused = tape::Pause::new();
        let (value, varies) = self.prepare_write(value)?;
        if self.origins.is_empty() || self.cells() == 0 {
            return self.check_by_reductions();
        }
        let lookup = self.lookup();
        let is_dense = self.origins.len() == self.entries() && self.cells() <= ELEMENTS_PER_ENTRY * self.entries();
        // Past the cache, fetching is faster than storing even if no index repeats. A mask's stores are in order.
        let prefers_fetching = is_dense && !self.is_distinct && self.cells() > 2 * WINDOW;
        let claimed = self.claim(&lookup, varies && (prefers_fetching || !self.has_no_repeats()), Combine::Replace)?;
        match &claimed.winners {
            Some(winners) if is_dense => self.fetch_winners(winners, &claimed.passed(), &value)?,
            _ => self.store(&lookup, value, claimed.condition.clone(), Combine::Replace)?,
        }
        claimed.verdict(&self)
    }

    /// Stores the entries for which `condition` is true. An index that is out of range goes to index 0.
    pub fn store(&self, lookup: &Lookup, value: Expr, condition: Expr, combine: Combine) -> Result<()> {
        // SAFETY: each index of an offset is within its axis, and the callers have seen that none is empty.
        unsafe { self.store_at(&self.origins, self.offsets(lookup), value, condition, combine) }
    }

    /// Writes `value` at `offsets` from the `origins`, where `condition` is true. All three broadcast to the origins.
    ///
    /// # Safety
    /// Each offset must lead from its origin to an element of the tensor. The expressions must be on its device, and may read
    /// from it only the element that they are written to.
    pub unsafe fn store_at(
        &self,
        origins: &Tensor,
        offsets: Expr,
        value: Expr,
        condition: Expr,
        combine: Combine,
    ) -> Result<()> {
        let [offsets, value, condition] = Expr::all_for_one_kernel([offsets, value, condition], origins.ndim())?;
        let destination = self.indexable(origins.clone());
        let row_major = View::counting(origins.shape());
        let mut flat = Flat::default();
        let terms =
            [flat.add(&offsets, DType::I64), flat.add(&value, origins.dtype()), flat.add(&condition, DType::Bool)];
        let view = flat.operands.write(&destination.origins);
        flat.scatter(view, destination.alignment, terms, combine);
        // SAFETY: the caller vouches for the offsets and for the overlap.
        unsafe { flat.run(self.device(), &row_major) }
    }

    /// Has each cell, a single element, fetch the value of the entry that won it.
    fn fetch_winners(&self, winners: &Tensor, passed: &Expr, value: &Expr) -> Result<()> {
        let lens: Shape = self.picks.iter().map(|pick| pick.len).collect();
        let strides: Strides = self.picks.iter().map(|pick| pick.stride).collect();
        let cells = self.origins.with_layout(&lens, &strides);
        let winners = winners.reshape(&lens)?;
        let values = value.to_tensor(self.device())?.broadcast_to(self.shape())?.reshape([self.entries()])?;
        let fetched = values.elements_at((winners.cast(DType::I64) - 1).maximum(0))?;
        cells.assign_where(winners.not_equal(0) & passed, fetched)
    }

    /// Starts the check of the indices and, if `settles_repeats`, finds the last entry of each cell.
    pub fn claim(&self, lookup: &Lookup, settles_repeats: bool, combine: Combine) -> Result<Claimed> {
        if !self.can_report() {
            self.check_by_reductions()?;
        }
        if self.device().kind() == DeviceKind::Cpu || !(settles_repeats || self.needs_check()) {
            return Ok(Claimed::unconditional(self.is_in_range(lookup)));
        }
        if settles_repeats && self.entries() > u32::MAX as usize {
            return Err(invalid!("{}: there are {} indices, and the limit is 2³² − 1", self.operation, self.entries()));
        }
        let finds_repeats = settles_repeats && self.can_learn_of_repeats();
        let is_few = self.entries() <= THREADS as usize && combine == Combine::Replace;
        let mut check = None;
        if self.can_report() && (self.needs_check() || finds_repeats) {
            let ready = if is_few { Ready::WhenWritten } else { Ready::AtMark };
            check = Some(PendingCheck { report: Report::new(self.device().backend)?, ready, finds_repeats });
        }
        let keys = self.keys(lookup);
        if is_few { self.claim_few(keys, check) } else { self.claim_many(keys, check, settles_repeats) }
    }

    fn claim_few(&self, keys: Expr, check: Option<PendingCheck>) -> Result<Claimed> {
        let winners = Tensor::row_major(&self.entry_shape(), DType::Bool, self.device())?;
        let claims = FewClaims {
            count: self.entries() as u32,
            winners: winners.view.address,
            report: check.as_ref().map_or(0, |check| check.report.address()),
        };
        // SAFETY: there is a bool for each entry.
        unsafe { self.launch_claims(&keys, &[&winners], |queue, keys| index::claim_few(&queue, claims, keys)) }?;
        Ok(Claimed { check, ..Claimed::unconditional(winners.into()) })
    }

    fn claim_many(&self, keys: Expr, check: Option<PendingCheck>, settles_repeats: bool) -> Result<Claimed> {
        let device = self.device();
        let entries = self.entries();
        let cells = self.cells();
        let slots = (2 * entries).next_power_of_two();
        let (kind, table_len) = match cells {
            _ if !settles_repeats => (Table::None, 0),
            _ if cells > CELLS_PER_ENTRY * entries => (Table::Hashed, 4 * slots),
            _ if 2 * cells < entries => (Table::Crowded, cells),
            _ => (Table::Direct, cells),
        };
        let workspace = Tensor::zeros([HEADER + table_len], DType::U32, device)?;
        let table = workspace.slice(0, HEADER..)?;
        let entry_shape = self.entry_shape();
        let slot_of_entry =
            Tensor::row_major(if kind == Table::Hashed { &entry_shape } else { &[0] }, DType::I64, device)?;

        let direct_cells = if matches!(kind, Table::Direct | Table::Crowded) { cells } else { 0 };
        let windows =
            Some(direct_cells.div_ceil(WINDOW)).filter(|count| (2..=MAX_WINDOWS).contains(count)).unwrap_or(1);
        let window = direct_cells.div_ceil(windows) as u64;
        // Every window reads the keys, so they are stored once, in half the bytes of an i64.
        let keys =
            if windows > 1 { Tensor::row_major_of(keys.cast(DType::I32), &entry_shape, device)?.into() } else { keys };
        let claim = Claim {
            count: entries as u64,
            kind,
            slot_bits: slots.ilog2(),
            table: table.view.address,
            first_key: 0,
            keys: window,
            slots: slot_of_entry.view.address,
            failed: workspace.view.address,
            finds_repeats: check.as_ref().is_some_and(|check| check.finds_repeats),
            report: check.as_ref().map_or(0, |check| check.report.address()),
        };
        let launch = |queue: Queue, keys: &Loops| {
            (0..windows as u64)
                .try_for_each(|index| index::claim_many(&queue, Claim { first_key: index * window, ..claim }, keys))
        };
        // SAFETY: the table has a claim for each cell, or twice as many slots as there are entries, and starts as zeros.
        unsafe { self.launch_claims(&keys, &[&workspace, &slot_of_entry], launch) }?;
        if let Some(check) = &check {
            check.report.mark()?;
        }

        let passed = workspace.select(0, 0)?.equal(0);
        let is_own = |claims: Expr| claims.equal(Expr::positions(&entry_shape, device) + 1) & &passed;
        let condition = match kind {
            Table::None => passed.clone(),
            Table::Direct | Table::Crowded => is_own(table.elements_at(keys)?),
            Table::Hashed => is_own(table.elements_at(&slot_of_entry * 4 + 2)?),
        };
        let winners = (direct_cells > 0).then_some(table);
        Ok(Claimed { condition, winners, passed: Some(passed), check })
    }

    /// Has `launch` start kernels that are given the loops of `keys` over the entries.
    ///
    /// # Safety
    /// The kernels may write only to the `outputs`, which are new, and to a report.
    unsafe fn launch_claims(
        &self,
        keys: &Expr,
        outputs: &[&Tensor],
        launch: impl Fn(Queue, &Loops) -> Result<()>,
    ) -> Result<()> {
        let keys = keys.for_one_kernel(self.operation)?;
        let mut flat = Flat::default();
        flat.add(&keys, DType::I64);
        for output in outputs {
            flat.operands.fresh(output);
        }
        let shape = self.entry_shape();
        let loops = Loops::new(flat.dataflow(), &shape, &layout::axes(shape.len()));
        // SAFETY: the indices are on this device and broadcast to the entries, and the caller vouches for the rest.
        unsafe { flat.operands.run(self.device(), &KernelsOnly(|queue| launch(queue, &loops))) }
    }
}
