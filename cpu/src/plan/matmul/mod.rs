//! From a product's shapes and strides, and a device, to kernels.
//!
//! [`tiled`] lists every way to run the product, [`cost`] estimates each, and the cheapest wins. A product with a
//! vector has kernels of its own. A large one may add a survey of its data, and so become [`surveyed`].

mod cost;
pub(crate) mod memo;
mod partials;
pub(crate) mod patches;
mod product;
mod surveyed;
mod tiled;
mod vector;

use std::fmt;

use ironwarp_gpu::kernels::matmul::Gate;

pub(crate) use self::product::{Product, transposed};
use super::{Launcher, MAX_LAUNCH_SECONDS, Target};
use crate::Result;

/// How f32 and f64 matrices are multiplied, and the complex ones that are made of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Precision {
    /// The fastest method that is as accurate as plain arithmetic. It may cut the values into parts for the tensor cores.
    #[default]
    Auto,
    /// Plain fused multiply-adds in the dtype.
    Fma,
}

/// The most workspace that a product takes, but for the residues of f64.
pub(crate) const MAX_WORKSPACE: u64 = 1 << 30;

/// The most batches in one launch, which keeps every count of tiles below 2³¹.
const MAX_BATCH: u64 = 1 << 20;

/// One way to run a product.
#[derive(Clone, Copy)]
#[expect(clippy::large_enum_variant, reason = "plans are copied, and never allocate")]
pub(crate) enum Plan {
    Vector(vector::Plan),
    Tiled(tiled::Plan),
    Surveyed(surveyed::Plan),
}

impl Plan {
    /// Calls `visit` with every plan for `product`, and its estimated microseconds.
    pub fn candidates(product: &Product, target: &Target, mut visit: impl FnMut(f64, Self)) {
        let one_row = product.is_with_a_vector().then(|| vector::as_one_row(product, target)).flatten();
        if product.is_with_a_vector() && one_row.is_none() {
            return vector::candidates(product, target, |rank, plan| visit(rank, Self::Vector(plan)));
        }
        let mut base: Option<(f64, tiled::Plan)> = None;
        tiled::candidates(one_row.as_ref().unwrap_or(product), target, |plan| {
            let cost = cost::microseconds(&plan, target);
            if surveyed::can_improve(&plan) && base.is_none_or(|(least, _)| cost < least) {
                base = Some((cost, plan));
            }
            visit(cost, Self::Tiled(plan));
        });
        if let Some((_, base)) = base {
            surveyed::candidates(&base, target, |plan| visit(plan.microseconds(target), Self::Surveyed(plan)));
        }
    }

    /// Whether it would come near a display's watchdog. A product with a vector only reads its matrix once, and never does.
    fn is_too_long(&self, target: &Target) -> bool {
        let microseconds = match self {
            Self::Vector(_) => 0.0,
            Self::Tiled(plan) => cost::microseconds(plan, target),
            Self::Surveyed(plan) => plan.microseconds(target),
        };
        microseconds > 1e6 * MAX_LAUNCH_SECONDS
    }

    /// Whether it keeps to `workspace` bytes, and to its own cap.
    pub fn fits(&self, workspace: u64) -> bool {
        let cap = if let Self::Surveyed(plan) = self { plan.most_workspace() } else { MAX_WORKSPACE };
        self.workspace() <= workspace.min(cap)
    }

    /// The cheapest plan that is `wanted`.
    fn best(product: &Product, target: &Target, wanted: impl Fn(&Self) -> bool) -> Option<Self> {
        let mut best: Option<(f64, Self)> = None;
        Self::candidates(product, target, |cost, plan| {
            if best.as_ref().is_none_or(|(least, _)| cost < *least) && wanted(&plan) {
                best = Some((cost, plan));
            }
        });
        best.map(|(_, plan)| plan)
    }

    /// Calls `visit` with plans that together compute `product`, each within `workspace` bytes if it can be. Only a `C` with no
    /// contiguous axis needs some for every plan.
    ///
    /// A product whose best plan needs more is cut into panels, unless the workspace is too small for that to pay. So is one that
    /// would take too long for one launch. One whose sums would lose too much to rounding is cut along k, so the plans run in order.
    pub fn panels(product: &Product, target: &Target, workspace: u64, visit: &mut impl FnMut(Self)) {
        Self::panels_of(|_| true, product, target, workspace, visit);
    }

    /// The same with tiled plans alone.
    fn unsurveyed_panels(product: &Product, target: &Target, workspace: u64, visit: &mut impl FnMut(tiled::Plan)) {
        Self::panels_of(|plan| matches!(plan, Self::Tiled(_)), product, target, workspace, &mut |plan| {
            if let Self::Tiled(plan) = plan {
                visit(plan);
            }
        });
    }

    fn panels_of(
        kind: fn(&Self) -> bool,
        product: &Product,
        target: &Target,
        workspace: u64,
        visit: &mut impl FnMut(Self),
    ) {
        let best = (product.batch <= MAX_BATCH).then(|| Self::best(product, target, kind)).flatten();
        let within = || Self::best(product, target, |plan| kind(plan) && plan.fits(workspace));
        let halves = product.halves();
        let whole = match best {
            _ if halves.is_none() => best.filter(|best| best.fits(workspace)).or_else(within).or(best),
            Some(best) if best.fits(workspace) => Some(best),
            Some(_) if workspace < 32 << 20 => within(),
            _ => None,
        };
        let parts = match whole.filter(|plan| halves.is_none() || !plan.is_too_long(target)) {
            Some(Self::Tiled(plan)) if plan.has_long_plain_sums() => Some(product.halves_of_k()),
            Some(Self::Tiled(plan)) if let Some(parts) = Self::with_tail_apart(&plan, target, workspace) => {
                return parts.into_iter().for_each(visit);
            }
            Some(plan) => return visit(plan),
            None => halves,
        };
        parts.iter().flatten().for_each(|part| Self::panels_of(kind, part, target, workspace, visit));
    }

    /// A last round of a few tiles leaves most multiprocessors idle. This gives those tiles a plan of their own, if that is faster.
    fn with_tail_apart(whole: &tiled::Plan, target: &Target, workspace: u64) -> Option<[Self; 2]> {
        /// The estimates are too rough to show a smaller gain.
        const LEAST_GAIN: f64 = 1.04;
        let [head, tail] = whole.head_and_tail(target)?;
        let wanted = |plan: &Self| matches!(plan, Self::Tiled(_)) && plan.fits(workspace);
        let Self::Tiled(tail) = Self::best(&tail, target, wanted)? else { return None };
        let parts = [whole.for_product(head), tail];
        let apart: f64 = parts.iter().map(|part| cost::microseconds(part, target)).sum();
        (LEAST_GAIN * apart < cost::microseconds(whole, target)).then(|| parts.map(Self::Tiled))
    }

    /// The name of the kernel that multiplies, unless it is a vector's.
    pub fn tiled_kernel(&self) -> Option<&'static str> {
        match self {
            Self::Vector(_) => None,
            Self::Tiled(plan) => Some(plan.tiled.kernel.name),
            Self::Surveyed(plan) => Some(plan.fastest_kernel()),
        }
    }

    /// In bytes.
    pub fn workspace(&self) -> u64 {
        match self {
            Self::Vector(plan) => plan.workspace(),
            Self::Tiled(plan) => plan.workspace(),
            Self::Surveyed(plan) => plan.workspace(),
        }
    }

    pub fn launch(&self, launcher: &impl Launcher, target: &Target, workspace: u64) -> Result<()> {
        match self {
            Self::Vector(plan) => plan.launch(launcher, workspace),
            Self::Tiled(plan) => plan.launch(launcher, target, workspace, Gate::OPEN),
            Self::Surveyed(plan) => plan.launch(launcher, target, workspace),
        }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Vector(plan) => plan.fmt(f),
            Self::Tiled(plan) => plan.fmt(f),
            Self::Surveyed(plan) => plan.fmt(f),
        }?;
        match self.workspace() {
            0 => Ok(()),
            bytes => write!(f, ", workspace {} KiB", bytes.div_ceil(1024)),
        }
    }
}

#[cfg(test)]
mod tests;
