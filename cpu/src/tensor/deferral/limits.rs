//! The bounds on what is pending: the number of recipes, and the memory that only they keep alive.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::Maker;
use super::pending::{self, List, Locked, Recipe};
use crate::backend::Buffer;
use crate::tensor::expr::Node;
use crate::{Device, Expr, Result};

const MAX_RECIPES: usize = 64;

/// The bytes that recipes may keep alive on a device: a sixteenth of a GPU's memory, and 256 MiB of the host's.
fn max_kept_bytes(device: &Device) -> usize {
    device.backend.pool_limit() / 4
}

/// Computes recipes, if one that has just been made for `device` has passed a limit.
#[inline]
pub(super) fn keep(list: Locked, device: &Device) -> Result<()> {
    let too_old = list.recipes.len().checked_sub(MAX_RECIPES + 1).map(|position| list.recipes[position].serial);
    let most_bytes =
        list.recipes.iter().fold(0usize, |bytes, recipe| bytes.saturating_add(recipe.value.most_input_bytes()));
    drop(list);
    if let Some(too_old) = too_old {
        let maker = Maker::this_thread();
        pending::compute_where(|recipe| recipe.serial <= too_old && may_compute(recipe, device, &maker))?;
    }
    if most_bytes > max_kept_bytes(device) {
        release_inputs(device, max_kept_bytes(device))?;
    }
    Ok(())
}

/// Whether a limit is a reason to compute it. Another device's errors, and another thread's graph, are not the caller's.
fn may_compute(recipe: &Recipe, device: &Device, maker: &Maker) -> bool {
    recipe.device == *device && !recipe.maker.records_apart_from(maker)
}

/// If recipes alone keep more than `allowed_bytes` alive on `device`, computes those that do.
#[cold]
pub(crate) fn release_inputs(device: &Device, allowed_bytes: usize) -> Result<()> {
    let list = pending::lock();
    let end = list.next_serial;
    let orphans = list.orphans(device);
    drop(list);
    if orphans.values().sum::<usize>() <= allowed_bytes {
        return Ok(());
    }
    let maker = Maker::this_thread();
    pending::compute_where(|recipe| {
        let mut keeps_one = false;
        recipe.value.for_each_tensor(&mut |tensor| keeps_one |= orphans.contains_key(&Arc::as_ptr(&tensor.storage)));
        keeps_one && recipe.serial < end && may_compute(recipe, device, &maker)
    })
}

impl List {
    /// The buffers on `device` that nothing but recipes refers to, with their bytes.
    fn orphans(&self, device: &Device) -> HashMap<*const Buffer, usize> {
        let mut references = HashMap::<*const Node, (&Expr, usize)>::default();
        let mut seen = HashSet::default();
        let recipes = self.recipes.iter().filter(|recipe| recipe.device == *device);
        let mut unvisited: Vec<&Expr> = recipes.map(|recipe| &recipe.value).collect();
        while let Some(expr) = unvisited.pop() {
            references.entry(Arc::as_ptr(&expr.0)).or_insert((expr, 0)).1 += 1;
            if seen.insert(Arc::as_ptr(&expr.0)) {
                unvisited.extend(expr.0.arguments());
            }
        }

        let mut holders = HashMap::<*const Buffer, (&Arc<Buffer>, usize)>::default();
        for (expr, count) in references.into_values() {
            if let Some(tensor) = expr.0.tensor().filter(|_| count >= Arc::strong_count(&expr.0)) {
                holders.entry(Arc::as_ptr(&tensor.storage)).or_insert((&tensor.storage, 0)).1 += 1;
            }
        }
        let orphans = holders.into_iter().filter(|(_, (storage, count))| *count >= Arc::strong_count(storage));
        orphans.map(|(address, (storage, _))| (address, storage.bytes())).collect()
    }
}
