//! From a product's shapes and strides, and a device, to kernels.
//!
//! [`tiled`] lists every way to run the product, [`cost`] estimates each, and the cheapest wins. A product with a
//! vector has kernels of its own. A large one may add a survey of its data, and so become [`surveyed`].

mod cost;
mod partials;
pub(crate) mod patches;
mod surveyed;
mod tiled;
mod vector;

use std::fmt;
use std::ops::Range;

use ironwarp_gpu::kernels::PACKET;
use ironwarp_gpu::kernels::matmul::{Gate, Matrix, Output, Patches, Store};
use ironwarp_gpu::math::DType;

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

/// `C = alpha · A · Bᵀ + beta · C`, `batch` times, with an m × k `A` and an n × k `B`. No size is zero, m and n are below
/// 2³¹, and so is k unless one of them is 1.
///
/// Factors of i8 give i32, and take no scales. They must be k-major, in whole packets, and `C` must be row-major.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Product {
    pub dtype: DType,
    pub batch: u64,
    pub m: u64,
    pub n: u64,
    pub k: u64,
    pub a: Matrix,
    pub b: Matrix,
    pub c: Matrix,
    pub alpha: f64,
    pub beta: f64,
    pub precision: Precision,
    /// `A`, if it is gathered from images. `a` is then one of [`patches::DIRECTIONS`].
    pub patches: Option<Patches>,
}

pub(crate) fn transposed(matrix: Matrix) -> Matrix {
    Matrix { row_stride: matrix.col_stride, col_stride: matrix.row_stride, ..matrix }
}

fn advanced(matrix: Matrix, bytes: i64) -> Matrix {
    Matrix { address: matrix.address.wrapping_add_signed(bytes), ..matrix }
}

impl Product {
    /// The same work as `Cᵀ = B · Aᵀ`.
    pub fn swapped(&self) -> Self {
        Self { m: self.n, n: self.m, a: self.b, b: self.a, c: transposed(self.c), ..*self }
    }

    /// Turns a batch that shares one operand into a single taller or wider product, where the strides allow.
    pub fn folded(self) -> Self {
        let fold = |p: Self| {
            let row_stride = |x: Matrix| if p.m == 1 { x.batch_stride } else { x.row_stride };
            let stacked = |x: Matrix| x.batch_stride == row_stride(x) * p.m as i64;
            let flat = |x: Matrix| Matrix { row_stride: row_stride(x), batch_stride: 0, ..x };
            let fits = p.batch * p.m < 1 << 31 && p.k < 1 << 31;
            (p.batch > 1 && fits && p.b.batch_stride == 0 && stacked(p.a) && stacked(p.c)).then(|| Self {
                batch: 1,
                m: p.batch * p.m,
                a: flat(p.a),
                c: flat(p.c),
                ..p
            })
        };
        fold(self).or_else(|| fold(self.swapped()).map(|folded| folded.swapped())).unwrap_or(self)
    }

    /// Moves the operands on by whole batches and rows of `A`.
    pub fn moved(&self, batches: u64, rows: u64) -> Self {
        let moved = |x: Matrix, rows: u64, size: u64| {
            advanced(x, (batches as i64 * x.batch_stride + rows as i64 * x.row_stride) * size as i64)
        };
        let c = moved(self.c, rows, self.result_size());
        Self { a: moved(self.a, rows, self.size()), b: moved(self.b, 0, self.size()), c, ..*self }
    }

    /// The terms of each sum that lie in `range`. A later part adds to the results of those before.
    fn part_of_k(&self, range: Range<u64>) -> Self {
        let [a, b] = [self.a, self.b].map(|x| advanced(x, (range.start * self.size()) as i64 * x.col_stride));
        Self { k: range.end - range.start, a, b, beta: if range.start == 0 { self.beta } else { 1.0 }, ..*self }
    }

    /// Two products that together are this one, each shorter and with less workspace, unless it is small already.
    fn halves(&self) -> Option<[Self; 2]> {
        if self.patches.is_some() {
            return None;
        }
        if self.batch > 1 {
            let batch = self.batch / 2;
            return Some([Self { batch, ..*self }, Self { batch: self.batch - batch, ..self.moved(batch, 0) }]);
        }
        if self.n > self.m {
            return self.swapped().halves().map(|halves| halves.map(|half| half.swapped()));
        }
        // A single row would be a vector, whose kernels have no gate.
        (self.m > 257).then(|| self.cut_at_row((self.m / 2).next_multiple_of(256)))
    }

    fn cut_at_row(&self, m: u64) -> [Self; 2] {
        [Self { m, ..*self }, Self { m: self.m - m, ..self.moved(0, m) }]
    }

    fn is_with_a_vector(&self) -> bool {
        (self.m == 1 || self.n == 1) && self.patches.is_none() && self.dtype != DType::I8
    }

    fn size(&self) -> u64 {
        self.dtype.size() as u64
    }

    fn result_size(&self) -> u64 {
        if self.dtype == DType::I8 { 4 } else { self.size() }
    }

    /// The elements in a packet.
    fn lanes(&self) -> u64 {
        u64::from(PACKET) / self.size()
    }

    /// How many distinct matrices an operand has.
    fn batches_of(&self, matrix: &Matrix) -> u64 {
        if matrix.batch_stride == 0 { 1 } else { self.batch }
    }

    /// Whether every row of `matrix` is contiguous and starts at a multiple of `lanes` elements.
    fn rows_align(&self, matrix: &Matrix, lanes: u64) -> bool {
        let multiple = |stride: i64| stride % lanes as i64 == 0;
        matrix.col_stride == 1
            && matrix.address.is_multiple_of(lanes * self.size())
            && multiple(matrix.row_stride)
            && multiple(matrix.batch_stride)
    }

    /// Whether the rows of `C` consist of aligned runs of `lanes` elements.
    fn stores_whole(&self, lanes: u64) -> bool {
        let is_aligned = self.c.address.is_multiple_of(lanes * self.result_size());
        is_aligned && self.rows_align(&self.c, lanes) && self.n.is_multiple_of(lanes)
    }

    fn output(&self, store: Store) -> Output {
        let Self { c, alpha, beta, m, n, .. } = *self;
        Output { matrix: c, split_stride: 0, alpha: alpha.into(), beta: beta.into(), m: m as u32, n: n as u32, store }
    }
}

/// One way to run a product.
#[derive(Clone, Copy)]
pub(crate) enum Plan {
    Vector(vector::Plan),
    Tiled(tiled::Plan),
    Surveyed(surveyed::Plan),
}

impl Plan {
    /// Calls `visit` with every plan for `product`, and its estimated microseconds.
    pub fn candidates(product: &Product, target: &Target, mut visit: impl FnMut(f64, Self)) {
        if product.is_with_a_vector() {
            return vector::candidates(product, target, |rank, plan| visit(rank, Self::Vector(plan)));
        }
        let mut base: Option<(f64, tiled::Plan)> = None;
        tiled::candidates(product, target, |plan| {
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
    /// would take too long for one launch.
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
        let Some(halves) = product.halves() else {
            return best.filter(|best| best.fits(workspace)).or_else(within).or(best).into_iter().for_each(visit);
        };
        let whole = match best {
            Some(best) if best.fits(workspace) => Some(best),
            Some(_) if workspace < 32 << 20 => within(),
            _ => None,
        };
        match whole.filter(|plan| !plan.is_too_long(target)) {
            Some(Self::Tiled(plan)) if let Some(parts) = Self::with_tail_apart(&plan, target, workspace) => {
                parts.into_iter().for_each(visit);
            }
            Some(plan) => visit(plan),
            None => halves.iter().for_each(|half| Self::panels_of(kind, half, target, workspace, visit)),
        }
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
