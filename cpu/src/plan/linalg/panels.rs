//! The launches for a panel of LU or QR.

use ironwarp_gpu::kernels::linalg::lu::{self, Elimination, Exchanges};
use ironwarp_gpu::kernels::linalg::panel::{MAILBOX_BYTES, Panel, WIDTH};
use ironwarp_gpu::kernels::linalg::qr::{self, Reflection};
use ironwarp_gpu::kernels::matmul::Matrix;
use ironwarp_gpu::kernels::{Kernel, WARP};
use ironwarp_gpu::math::DType;

use super::Stacked;
use crate::Result;
use crate::plan::{self, Grid, Launcher, Parameters, Target};

/// No block of a panel with several has fewer rows.
pub(crate) const FEWEST_ROWS: usize = 64;

/// The bytes of the mailboxes for the panels of a matrix with so many rows.
pub(crate) fn mailbox_bytes(rows: usize) -> usize {
    rows.div_ceil(FEWEST_ROWS) * MAILBOX_BYTES as usize
}

/// A panel before the planner has cut it into blocks and launches.
pub(crate) fn unplanned(matrix: Matrix, [rows, width]: [usize; 2], origin: usize, mailboxes: u64) -> Panel {
    let [rows, width, origin] = [rows, width, origin].map(|number| number as u32);
    Panel { matrix, rows, width, origin, blocks: 1, first_batch: 0, first_step: 0, end_step: width + 1, mailboxes }
}

/// A kernel with its block size, and how many blocks share a matrix.
struct Shape<P> {
    kernel: Kernel<P>,
    shared_bytes: u32,
    blocks: u32,
}

impl<P: Parameters> Shape<P> {
    fn launch(
        &self,
        launcher: &impl Launcher,
        target: &Target,
        stack: Stacked<Panel>,
        parameters: impl Fn(Panel) -> P,
    ) -> Result<()> {
        let Self { kernel, shared_bytes, blocks } = *self;
        let panel = Panel { blocks, ..stack.work };
        let launch = |panel: Panel, count: u32, cooperative: bool| {
            let grid = Grid { shared_bytes, cooperative, ..Grid::of(u64::from(count) * u64::from(blocks)) };
            launcher.launch(kernel, grid, parameters(panel), &[])
        };
        plan::log(format_args!("{}: {} rows in {blocks} blocks", kernel.name, panel.rows));
        if blocks == 1 {
            let multiply_adds = f64::from(kernel.threads * panel.width * 4 * WIDTH);
            let run = |first_batch, count| launch(Panel { first_batch, ..panel }, count, false);
            return stack.in_runs(target, multiply_adds, run);
        }
        let at_once = target.cooperative_blocks / blocks;
        if at_once == 0 {
            let step = |step| launch(Panel { first_step: step, end_step: step + 1, ..panel }, stack.count, false);
            return (0..=panel.width).try_for_each(step);
        }
        let run = |first_batch| launch(Panel { first_batch, ..panel }, at_once.min(stack.count - first_batch), true);
        (0..stack.count).step_by(at_once as usize).try_for_each(run)
    }
}

/// Eliminates the panel, and exchanges the rows of the whole matrices. It sets `tiles`, and the elimination's `order`.
pub(crate) fn eliminate(
    launcher: &impl Launcher,
    target: &Target,
    stack: Stacked<(Elimination, Exchanges)>,
) -> Result<()> {
    let Stacked { work: (elimination, exchanges), dtype, count } = stack;
    let panel = elimination.panel;
    let mut kernel = lu::kernel(dtype);
    kernel.threads = elimination_threads(panel.rows, dtype, target);
    let shared_bytes = lu::shared_bytes(dtype, kernel.threads);
    let shape = Shape { kernel, shared_bytes, blocks: panel.rows.div_ceil(kernel.threads) };
    let is_whole = shape.blocks == 1 && panel.width * dtype.size() as u32 == 4 * exchanges.words_per_row;
    let order = if is_whole { exchanges.order } else { Matrix::default() };
    let parameters = |panel| Elimination { panel, order, ..elimination };
    shape.launch(launcher, target, Stacked { work: panel, dtype, count }, parameters)?;
    if is_whole {
        return Ok(());
    }

    let tiles = (exchanges.words_per_row + 1).div_ceil(WARP);
    let grid = Grid { shared_bytes: lu::EXCHANGE_SHARED_BYTES, ..Grid::of(u64::from(count) * u64::from(tiles)) };
    launcher.launch(lu::EXCHANGE, grid, Exchanges { tiles, ..exchanges }, &[])
}

/// A block that has all the rows needs no exchange. Otherwise smaller blocks are faster, as long as all can run at once.
fn elimination_threads(rows: u32, dtype: DType, target: &Target) -> u32 {
    let mut most = lu::MAX_THREADS;
    while lu::shared_bytes(dtype, most) > target.shared_bytes {
        most /= 2;
    }
    let usual = most.min(lu::MAX_THREADS / 2);
    if rows <= most {
        rows.next_multiple_of(WARP)
    } else if rows.div_ceil(usual) <= target.cooperative_blocks {
        usual
    } else {
        most
    }
}

/// The most rows that one block of [`reflect`] takes.
pub(crate) fn rows_per_reflecting_block(dtype: DType) -> u32 {
    qr::MAX_THREADS / WARP * qr::rows_per_warp(dtype.size())
}

pub(crate) fn reflect(launcher: &impl Launcher, target: &Target, stack: Stacked<Reflection>) -> Result<()> {
    let Stacked { work, dtype, count } = stack;
    let mut kernel = qr::kernel(dtype);
    let threads = work.panel.rows.div_ceil(qr::rows_per_warp(dtype.size())) * WARP;
    kernel.threads = reflection_threads(threads, count, target);
    let blocks = threads.div_ceil(kernel.threads);
    let shape = Shape { kernel, shared_bytes: qr::shared_bytes(dtype), blocks };
    shape.launch(launcher, target, Stacked { work: work.panel, dtype, count }, |panel| Reflection { panel, ..work })
}

/// The block size for `count` panels that need so many `threads` each. It is chosen as for an elimination.
fn reflection_threads(threads: u32, count: u32, target: &Target) -> u32 {
    let usual = qr::MAX_THREADS / 2;
    if threads <= qr::MAX_THREADS {
        threads
    } else if threads.div_ceil(usual) <= target.cooperative_blocks / count {
        usual
    } else {
        qr::MAX_THREADS
    }
}
