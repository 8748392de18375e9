//! The launches of a sort.

use std::fmt;

use ironwarp_gpu::kernels::sort::{DIGITS, TILE, long, short, shortcut};
use ironwarp_gpu::kernels::{PACKET, THREADS};
use ironwarp_gpu::math::DType;
use ironwarp_gpu::math::order::Order;

use super::rows::Rows;
use super::{Grid, Launcher, Target, scan};
use crate::Result;

/// The longest row whose indices can be sorted. They are u32 until the last pass.
pub(crate) const MAX_INDEXED_LEN: u64 = 1 << 32;

/// From this many keys of 8 bytes for each multiprocessor, the passes that a [`shortcut`] saves outweigh its launches.
const SHORTCUT_FROM: usize = 24 << 10;

/// The stable sort of rows.
pub(crate) struct Plan {
    rows: Rows,
    /// Whether the output is i64 indices, and not the elements.
    indices: bool,
    /// The elements that a block takes: whole short rows, or a tile of a long one.
    block_len: usize,
    target: Target,
}

/// The offsets of a long sort's buffers in its workspace, which starts with the table.
struct Workspace {
    carries: usize,
    elements: [usize; 2],
    indices: usize,
    samples: [usize; 2],
    differences: usize,
    choice: usize,
    bytes: usize,
}

/// The elements of a long row that a block moves at once.
///
/// The smaller tile fits Turing's 64 KiB with its indices. One of twice the size writes longer stretches and halves the table, which
/// pays if two such blocks fit a multiprocessor, every multiprocessor has several, and few end short at the end of a row.
fn tile_len(rows: Rows, target: &Target) -> usize {
    const MIN_TILES_PER_MULTIPROCESSOR: usize = 4;
    const MIN_TILES_PER_ROW: usize = 8;
    let size = rows.dtype.size();
    let small = if size == 8 { TILE / 4 * 3 } else { TILE };
    let large = 2 * small;
    let has_room = target.resident_blocks(2, THREADS, long::shared_bytes(large, size, true)) == 2;
    let fills_the_device =
        rows.total() / large as usize >= MIN_TILES_PER_MULTIPROCESSOR * target.multiprocessors as usize;
    let has_long_rows = rows.len / large as usize >= MIN_TILES_PER_ROW;
    (if has_room && fills_the_device && has_long_rows { large } else { small }) as usize
}

impl Plan {
    pub fn new(rows: Rows, indices: bool, target: &Target) -> Self {
        let size = rows.dtype.size();
        let resident = 4 * target.multiprocessors as usize;
        let block_len = if rows.len <= TILE as usize {
            // Tiles of whole packets load faster.
            let aligned = (PACKET as usize >> (rows.len * size).trailing_zeros().min(PACKET.ilog2())).max(1);
            let count = (TILE as usize / rows.len).min(rows.count.div_ceil(resident).max(DIGITS as usize / rows.len));
            rows.len * if count >= 8 * aligned { count / aligned * aligned } else { count }
        } else {
            tile_len(rows, target)
        };
        Self { rows, indices, block_len, target: *target }
    }

    fn has_shortcut(&self) -> bool {
        self.rows.dtype.size() == 8 && self.rows.total() >= SHORTCUT_FROM * self.target.multiprocessors as usize
    }

    /// The blocks of a survey, which loop over the elements.
    fn survey_blocks(&self) -> u32 {
        (4 * self.target.multiprocessors).max(shortcut::SAMPLES / THREADS)
    }

    fn is_short(&self) -> bool {
        self.rows.len <= TILE as usize
    }

    /// Per row.
    fn tiles(&self) -> usize {
        self.rows.len.div_ceil(self.block_len)
    }

    /// Each row's count of each digit in each tile, summed in place.
    fn table(&self, address: u64) -> Rows {
        let len = DIGITS as usize * self.tiles();
        Rows { input: address, output: address, dtype: DType::I64, count: self.rows.count, len }
    }

    fn buffers(&self) -> Workspace {
        let table = self.table(0);
        let total = self.rows.total();
        let passes = self.rows.dtype.size();
        let mut bytes = table.total() * table.dtype.size();
        let mut take = |wanted: bool, size: usize| {
            let start = bytes.next_multiple_of(256);
            bytes = start + if wanted { size } else { 0 };
            start
        };
        Workspace {
            carries: take(true, scan::Plan::new(table).workspace()),
            elements: [self.indices && passes > 2, passes > 1].map(|wanted| take(wanted, total * passes)),
            indices: take(self.indices && passes > 1, total * size_of::<u32>()),
            samples: [(); 2].map(|()| take(self.has_shortcut(), shortcut::SAMPLES as usize * passes)),
            differences: take(self.has_shortcut(), self.survey_blocks() as usize * size_of::<u64>()),
            choice: take(self.has_shortcut(), size_of::<[u32; 2]>()),
            bytes,
        }
    }

    pub fn workspace(&self) -> usize {
        if self.is_short() { 0 } else { self.buffers().bytes }
    }

    pub fn launch(&self, launcher: &impl Launcher, workspace: u64) -> Result<()> {
        if self.is_short() { self.launch_short(launcher) } else { self.launch_long(launcher, workspace) }
    }

    fn launch_short(&self, launcher: &impl Launcher) -> Result<()> {
        let Self { rows: rows @ Rows { input, output, dtype, .. }, indices, block_len, .. } = *self;
        let total = rows.total() as u64;
        let row_len = rows.len as u32;
        let tile_len = block_len as u32;
        let parameters = short::Rows { input, output, total, order: Order::of(dtype), row_len, tile_len, indices };
        let grid =
            Grid { shared_bytes: short::shared_bytes(dtype.size()), ..Grid::of(total.div_ceil(tile_len.into())) };
        launcher.launch(short::kernel(dtype.size()), grid, parameters, &[])
    }

    fn launch_long(&self, launcher: &impl Launcher, workspace: u64) -> Result<()> {
        let Self { rows, indices, .. } = *self;
        let buffers = self.buffers();
        let at = |offset: usize| workspace + offset as u64;
        let order = Order::of(rows.dtype);
        let row_len = rows.len as u64;
        let all_tiles = Grid::of((rows.count * self.tiles()) as u64).blocks;
        let step = long::Step {
            input: rows.input,
            output: rows.output,
            even_elements: at(buffers.elements[0]),
            odd_elements: at(buffers.elements[1]),
            odd_indices: at(buffers.indices),
            wants_indices: indices,
            choice: 0,
            table: workspace,
            row_len,
            order,
            tile_len: self.block_len as u32,
            tiles: self.tiles() as u32,
            all_tiles,
            byte: 0,
        };
        if !self.has_shortcut() {
            return self.launch_passes(launcher, step, all_tiles, at(buffers.carries));
        }

        let choice = at(buffers.choice);
        let [drawn, sorted] = buffers.samples.map(at);
        let blocks = self.survey_blocks();
        let total = rows.total() as u64;
        let differences = at(buffers.differences);
        let survey = shortcut::Survey { input: rows.input, total, order, differences, samples: drawn, choice, blocks };
        let samples = Rows { input: drawn, output: sorted, count: 1, len: shortcut::SAMPLES as usize, ..rows };
        launcher.launch(shortcut::SURVEY, Grid::of(blocks.into()), survey, &[])?;
        Self::new(samples, false, &self.target).launch_short(launcher)?;
        launcher.launch(shortcut::CHOOSE, Grid::of(1), shortcut::Survey { samples: sorted, ..survey }, &[])?;
        self.launch_passes(launcher, long::Step { choice, ..step }, all_tiles, at(buffers.carries))?;

        let tiles = rows.len.div_ceil(shortcut::FINISH_TILE as usize);
        let finish = shortcut::Finish {
            input: step.odd_elements,
            indices: if indices { step.odd_indices } else { 0 },
            output: rows.output,
            choice,
            row_len,
            order,
            tiles: tiles as u32,
        };
        let grid = Grid { shared_bytes: shortcut::FINISH_SHARED_BYTES, ..Grid::of((rows.count * tiles) as u64) };
        launcher.launch(shortcut::FINISH, grid, finish, &[])?;
        // These passes nearly always return at once, which few blocks do sooner.
        let fallback = long::Step { choice: choice + size_of::<u32>() as u64, ..step };
        let resident =
            self.target.resident_blocks(4, THREADS, long::shared_bytes(step.tile_len, size_of::<u64>(), indices));
        let blocks = (resident.max(1) * self.target.multiprocessors).min(all_tiles);
        self.launch_passes(launcher, fallback, blocks, at(buffers.carries))
    }

    /// Launches `first_step`, and the same for each higher byte.
    fn launch_passes(&self, launcher: &impl Launcher, first_step: long::Step, blocks: u32, carries: u64) -> Result<()> {
        let size = self.rows.dtype.size();
        let sums = scan::Plan::new(self.table(first_step.table));
        let [count, scatter] = long::kernels(size);
        let grid = |shared_bytes| Grid { shared_bytes, ..Grid::of(blocks.into()) };
        for byte in 0..size as u32 {
            let step = long::Step { byte, ..first_step };
            launcher.launch(count, grid(DIGITS * 4), step, &[])?;
            sums.gated(step.choice, 1 << byte).launch(launcher, carries)?;
            launcher.launch(
                scatter,
                grid(long::shared_bytes(self.block_len as u32, size, self.indices && byte > 0)),
                step,
                &[],
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_short() {
            write!(f, "in shared memory, {} rows to a block", self.block_len / self.rows.len)
        } else {
            let bound = if self.has_shortcut() { "up to " } else { "" };
            write!(f, "{bound}{} passes, {} tiles to a row", self.rows.dtype.size(), self.tiles())
        }
    }
}
