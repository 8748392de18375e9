//! Large products that take a faster method where their data allow it: f32 in three products, and f64 in products of bytes.
//!
//! The host never learns the survey's verdict. It launches every method, each behind [a gate](Gate).

use std::fmt;

use ironwarp_gpu::kernels::THREADS;
use ironwarp_gpu::kernels::matmul::gate::{NATIVE, SIX_PRODUCTS, THREE_PRODUCTS};
use ironwarp_gpu::kernels::matmul::residues::encode::{self, Encode};
use ironwarp_gpu::kernels::matmul::residues::rebuild::{self, Rebuild};
use ironwarp_gpu::kernels::matmul::residues::{GROUP, MAX_DEPTH, moduli};
use ironwarp_gpu::kernels::matmul::survey::{self, Survey};
use ironwarp_gpu::kernels::matmul::{Gate, Matrix, Store, wgmma};
use ironwarp_gpu::math::{DType, Divisor};

use super::{MAX_WORKSPACE, Precision, Product, cost, tiled};
use crate::Result;
use crate::plan::{Grid, Launcher, Target};

/// With a shorter side, the passes over the operands and the results cost more than any card gains.
const SHORTEST_SIDE: u64 = 32;
/// With fewer terms in a sum, the survey seldom allows three products for normally distributed data.
const FEWEST_TERMS: u64 = 512;
/// The moduli that such data take.
const USUAL_MODULI: u32 = 15;
/// Of what follows the survey in the workspace.
const ALIGNMENT: u64 = 256;

#[derive(Clone, Copy)]
pub(crate) struct Plan {
    /// The plan that it improves on.
    pub(super) base: tiled::Plan,
    method: Method,
}

#[derive(Clone, Copy)]
#[expect(clippy::large_enum_variant, reason = "plans are copied, and never allocate")]
enum Method {
    ThreeProducts,
    /// The plan for the bytes, and its workspace, are for the longest part of k.
    Residues(tiled::Plan),
}

/// Whether a survey may come before this plan.
pub(super) fn can_improve(base: &tiled::Plan) -> bool {
    let p = &base.product;
    let suits = match p.dtype {
        DType::F32 => base.has_planes() && base.tiled.geometry.cols == wgmma::SCALED.geometry.cols,
        DType::F64 => p.c.col_stride == 1,
        _ => false,
    };
    suits && p.precision == Precision::Auto && p.patches.is_none() && p.m.min(p.n).min(p.k) >= SHORTEST_SIDE
}

/// Visits the plans that add a survey to `base`, which [allows that](can_improve).
pub(super) fn candidates(base: &tiled::Plan, target: &Target, mut visit: impl FnMut(Plan)) {
    if base.product.dtype == DType::F32 {
        visit(Plan { base: *base, method: Method::ThreeProducts });
    } else {
        let bytes = of_bytes(&first_part(&base.product), 0);
        tiled::candidates(&bytes, target, |bytes| visit(Plan { base: *base, method: Method::Residues(bytes) }));
    }
}

/// The first batch, and the first of equal parts of k that are short enough for residues.
fn first_part(p: &Product) -> Product {
    Product { batch: 1, k: p.k.div_ceil(p.k.div_ceil(MAX_DEPTH.into())), ..*p }
}

/// The products of a part's residues, whose three matrices lie one after the other from `address` on.
fn of_bytes(part: &Product, address: u64) -> Product {
    let k = part.k.next_multiple_of(encode::DEPTH.into());
    let mut next = address;
    let [a, b, c] = [(part.m, k), (part.n, k), (part.m, part.n.next_multiple_of(GROUP.into()))].map(|(rows, cols)| {
        let matrix =
            Matrix { address: next, row_stride: cols as i64, col_stride: 1, batch_stride: (rows * cols) as i64 };
        next += u64::from(moduli::MOST) * rows * cols;
        matrix
    });
    Product { dtype: DType::I8, batch: moduli::MOST.into(), k, a, b, c, ..*part }
}

impl Plan {
    fn survey_bytes(&self) -> u64 {
        let p = &self.base.product;
        Gate::survey_bytes(p.m + p.n).next_multiple_of(ALIGNMENT)
    }

    /// After the survey's. Only one method runs, so they all share it.
    fn method_bytes(&self) -> u64 {
        match &self.method {
            Method::ThreeProducts => self.base.for_product(Product { batch: 1, ..self.base.product }).workspace(),
            Method::Residues(tiled::Plan { product: bytes, .. }) => {
                bytes.c.address + bytes.batch * bytes.c.batch_stride as u64
            }
        }
    }

    pub fn workspace(&self) -> u64 {
        self.survey_bytes() + self.method_bytes()
    }

    /// The name of the kernel that multiplies data that pass.
    pub(super) fn fastest_kernel(&self) -> &'static str {
        match &self.method {
            Method::ThreeProducts => wgmma::SCALED.kernel.name,
            Method::Residues(bytes) => bytes.tiled.kernel.name,
        }
    }

    /// Only residues may take more than [`MAX_WORKSPACE`].
    pub(super) fn most_workspace(&self) -> u64 {
        if matches!(self.method, Method::Residues(_)) { u64::MAX } else { MAX_WORKSPACE }
    }

    /// For data that pass.
    pub(super) fn microseconds(&self, target: &Target) -> f64 {
        let p = &self.base.product;
        let values = ((p.m + p.n) * p.k) as f64;
        let passes = |count: u64, bytes: f64| cost::of_passes(count as f64, bytes, target);
        let of_batch = match self.method {
            Method::ThreeProducts => {
                let six = self.base.for_product(Product { batch: 1, ..*p });
                let faster = if p.k < FEWEST_TERMS { six } else { six.with_kernel(wgmma::SCALED) };
                // Data that fail pay for the survey and gain nothing, so it counts for more.
                cost::microseconds(&faster, target) + 1.4 * passes(4, 4.0 * values)
            }
            Method::Residues(bytes) => {
                let parts = p.k.div_ceil(MAX_DEPTH.into());
                let moduli = f64::from(USUAL_MODULI);
                let products = cost::microseconds(&bytes, target) * moduli / f64::from(moduli::MOST);
                let results = (p.m * p.n * parts) as f64;
                // Encoding and rebuilding keep the integer units as busy as the memory.
                let traffic = 8.0 * values + 1.5 * (8.0 + moduli) * (values + results);
                parts as f64 * products + passes(7 * parts, traffic)
            }
        };
        p.batch as f64 * of_batch
    }

    pub fn launch(&self, launcher: &impl Launcher, target: &Target, workspace: u64) -> Result<()> {
        let whole = &self.base.product;
        for batch in 0..whole.batch {
            let p = Product { batch: 1, ..whole.moved(batch, 0) };
            let depth = if matches!(self.method, Method::Residues(_)) { first_part(&p).k } else { p.k };
            for first in (0..p.k).step_by(depth as usize) {
                self.launch_part(&p.part_of_k(first..p.k.min(first + depth)), launcher, target, workspace)?;
            }
        }
        Ok(())
    }

    fn launch_part(&self, p: &Product, launcher: &impl Launcher, target: &Target, workspace: u64) -> Result<()> {
        let gate = |opens_on: u32| Gate { survey: workspace, opens_on };
        let rest = workspace + self.survey_bytes();
        let [of_rows, judge] = survey::kernels(p.dtype);
        let parameters = Survey { a: p.a, b: p.b, m: p.m as u32, n: p.n as u32, k: p.k as u32, gate: gate(0) };
        let grid = |blocks: u64| Grid { shared_bytes: survey::SHARED_BYTES, ..Grid::of(blocks) };
        launcher.launch(
            of_rows,
            grid(p.m.div_ceil(survey::ROWS.into()) + p.n.div_ceil(survey::ROWS.into())),
            parameters,
            &[],
        )?;
        launcher.launch(judge, grid(1), parameters, &[])?;

        let any_but_native = gate(!(1 << NATIVE));
        let native = match self.method {
            Method::ThreeProducts => {
                let six = self.base.for_product(*p);
                let operands = six.prepare(launcher, rest, any_but_native)?;
                six.with_kernel(wgmma::SCALED).multiply(launcher, target, &operands, gate(1 << THREE_PRODUCTS))?;
                six.multiply(launcher, target, &operands, gate(1 << SIX_PRODUCTS))?;
                six.finish(launcher, &operands, any_but_native)?;
                Product { precision: Precision::Fma, ..*p }
            }
            Method::Residues(bytes) => {
                let bytes = bytes.for_product(of_bytes(p, rest));
                launch_residues(p, &bytes, launcher, target, any_but_native)?;
                *p
            }
        };
        let mut panels = Vec::new();
        super::Plan::unsurveyed_panels(&native, target, self.method_bytes(), &mut |plan| panels.push(plan));
        panels.iter().try_for_each(|plan| plan.launch(launcher, target, rest, gate(1 << NATIVE)))
    }
}

fn launch_residues(
    p: &Product,
    bytes: &tiled::Plan,
    launcher: &impl Launcher,
    target: &Target,
    gate: Gate,
) -> Result<()> {
    let Product { a, b, c, k, .. } = bytes.product;
    let steps = k / u64::from(encode::DEPTH);
    for (from, to, rows, first_row) in [(p.a, a, p.m, 0), (p.b, b, p.n, p.m as u32)] {
        let parameters =
            Encode { from, to, rows: rows as u32, k: p.k as u32, steps: Divisor::new(steps), gate, first_row };
        launcher.launch(encode::KERNEL, Grid::unshared(steps * rows.div_ceil(encode::ROWS.into())), parameters, &[])?;
    }
    bytes.launch(launcher, target, 0, gate)?;
    let threads_per_row = c.row_stride as u64 / rebuild::RESULTS as u64;
    let store = if p.stores_whole(2) { Store::Pairs } else { Store::Each };
    let parameters = Rebuild { from: c, c: p.output(store), threads_per_row: Divisor::new(threads_per_row), gate };
    launcher.launch(rebuild::KERNEL, Grid::unshared((p.m * threads_per_row).div_ceil(THREADS.into())), parameters, &[])
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, or after a survey ", self.base)?;
        match &self.method {
            Method::ThreeProducts => f.write_str(wgmma::SCALED.kernel.name),
            Method::Residues(bytes) => write!(f, "residues on {bytes}"),
        }
    }
}
