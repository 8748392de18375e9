//! Writes. Each comes after the recipes that read what it overwrites, whichever threads have made them.

use std::slice;

use parking_lot::lock_api::RawMutex as _;

use super::inline::Obstacle;
use super::pending::{self, Held, List};
use super::{Maker, is_allowed_on, limits};
use crate::tensor::expr::{Hazard, Kind};
use crate::{Expr, Result, Tensor};

/// A write that may start. Until this is dropped, no new recipe reads the tensor's storage.
pub(crate) struct Writing<'a>(&'a Tensor);

impl<'a> Writing<'a> {
    /// Computes the tensor, if it is pending, and the recipes that read its storage. A scatter writes beyond its view.
    #[inline]
    pub fn begin(tensor: &'a Tensor) -> Result<Self> {
        tensor.preserve_saved()?;
        tensor.compute_if_pending()?;
        let writing = Self::announce(tensor);
        if tensor.storage.deferral().has_readers() {
            pending::compute_where(|recipe| recipe.value.reads_storage_of(tensor))?;
        }
        Ok(writing)
    }

    #[inline]
    fn announce(tensor: &'a Tensor) -> Self {
        tensor.storage.deferral().begin_write();
        Self(tensor)
    }
}

impl Drop for Writing<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.storage.deferral().end_write();
    }
}

/// A graph's replay that may start. It does not declare what it writes, so no recipe is made until this is dropped.
pub(crate) struct Replaying(());

impl Replaying {
    /// Computes the recipes that read the storage of any graph.
    pub fn begin() -> Result<Self> {
        let mut list = pending::lock();
        list.replays += 1;
        let has_recipes = !list.recipes.is_empty();
        drop(list);
        let replaying = Self(());
        if has_recipes {
            let maker = Maker::this_thread();
            pending::compute_where(|recipe| {
                let mut may_change = false;
                recipe.value.for_each_tensor(&mut |tensor| may_change |= tensor.version().is_none());
                may_change && !recipe.maker.records_apart_from(&maker)
            })?;
        }
        Ok(replaying)
    }
}

impl Drop for Replaying {
    fn drop(&mut self) {
        pending::lock().replays -= 1;
    }
}

/// How an assignment runs.
enum Plan {
    /// As one kernel, which also stores the outputs that are held.
    Kernel {
        value: Expr,
        /// Whether the assigned tensor is a pending one that reads the destination. It then needs no store of its own, since
        /// the destination will have its values.
        moves_the_source: bool,
    },
    /// The value reads elements that others overwrite, so it is computed first.
    ThroughCopy,
}

impl List {
    fn plan_assignment(&mut self, target: &Tensor, expr: &Expr, held: &mut Held) -> Result<Plan, Obstacle> {
        let maker = Maker::this_thread();
        let inlined = self.inline(expr, target.shape(), &maker)?;
        let mut moves_the_source = false;
        for recipe in &self.recipes {
            let hazard = recipe.value.hazard(target);
            if hazard == Hazard::None {
                continue;
            }
            let can_join = hazard == Hazard::SameElements && recipe.maker.records_with(&maker);
            let is_source = matches!(&expr.0.kind, Kind::Tensor(source) if source.view == recipe.layout)
                && recipe.layout.dtype == target.dtype()
                && recipe.layout.shape == target.view.shape;
            if can_join && is_source {
                moves_the_source = true;
            } else if !(can_join
                && recipe.is_laid_out_like(&target.view, &target.device)
                && held.try_add_output(recipe, slice::from_ref(&inlined.value)))
                && let Some(storage) = recipe.storage.upgrade()
            {
                return Err(Obstacle::Pending(storage));
            }
        }
        if inlined.value.hazard(target) == Hazard::OtherElements {
            return Ok(Plan::ThroughCopy);
        }
        self.hold(&inlined, held)?;
        self.charge(&inlined);
        Ok(Plan::Kernel { value: inlined.value, moves_the_source })
    }
}

impl Tensor {
    /// Whether an assignment of `value` is for [`Self::assign_among_recipes`].
    #[inline]
    pub(in crate::tensor) fn meets_recipes(&self, value: &Expr) -> bool {
        let deferral = self.storage.deferral();
        (value.may_be_pending() || deferral.is_pending() || deferral.has_readers()) && value.suits_deferral(self.ndim())
    }

    /// Assigns `expr`, which is on this device and broadcasts to this shape, with the recipes of its pending tensors in it.
    /// A recipe that reads just the elements that are overwritten, as `f(x)` does in `x += f(x)`, joins the same kernel.
    pub(in crate::tensor) fn assign_among_recipes(&self, expr: &Expr) -> Result<()> {
        if self.is_empty() || self.is_pending() && self.replace_recipe(expr)? {
            return Ok(());
        }
        self.compute_if_pending()?;
        let _writing = Writing::announce(self);
        loop {
            let mut held = Held::new();
            let plan = pending::lock().plan_assignment(self, expr, &mut held);
            match plan {
                Ok(Plan::Kernel { value, moves_the_source }) => {
                    // SAFETY: the plan has checked the outputs and the overlaps, and the caller the value.
                    unsafe { held.launch(Some((self, &value))) }?;
                    if let (true, Kind::Tensor(source)) = (moves_the_source, &expr.0.kind) {
                        let mut list = pending::lock();
                        let position = list.position(&source.storage).expect("its recipe is held");
                        // `value` still has the old recipe, so this frees nothing.
                        list.recipes[position].value = self.into();
                    }
                    return Ok(());
                }
                Ok(Plan::ThroughCopy) => {
                    drop(held);
                    return self.assign(expr.eval()?);
                }
                Err(obstacle) => {
                    drop(held);
                    obstacle.remove()?;
                }
            }
        }
    }

    /// Makes `value` the recipe of this pending tensor, if that is all of its storage. Returns whether it did.
    fn replace_recipe(&self, value: &Expr) -> Result<bool> {
        if !is_allowed_on(&self.device) {
            return Ok(false);
        }
        let value = value.clone().cast(self.dtype());
        let maker = Maker::this_thread();
        loop {
            let mut list = pending::lock();
            let Some(position) = list.position(&self.storage) else { return Ok(false) };
            let old = &list.recipes[position];
            if old.layout != self.view
                || !old.maker.records_with(&maker)
                || self.storage.deferral().recipe_lock.is_locked()
            {
                return Ok(false);
            }
            match list.recipe_for(&value, self.shape(), &maker) {
                Ok(Some(new)) => {
                    let recipe = &mut list.recipes[position];
                    let _old_value = std::mem::replace(&mut recipe.value, new.value);
                    recipe.age = new.age;
                    recipe.maker = maker;
                    recipe.uses = 0;
                    recipe.evaluations = 0;
                    return limits::keep(list, &self.device).map(|()| true);
                }
                Ok(None) => return Ok(false),
                Err(obstacle) => {
                    drop(list);
                    obstacle.remove()?;
                }
            }
        }
    }
}
