//! The stages of a tile, its shared memory and its tables. They depend on nothing but the tile's shape.

use ironwarp_gpu::kernels::fft::tables::{Contents, Table};
use ironwarp_gpu::kernels::fft::{
    Algorithm, LINE_BYTES, Layout, MAX_STAGES, PRIME_PAIRS, Stage, Turn, Twiddles, is_large_prime, tabled_powers,
};

use super::banks::{Padded, StageShape, split};
use super::factors::{self, Factors};
use super::tile::TileShape;

/// Each table starts at a multiple of this, so that a warp's loads touch few cache lines.
const TABLE_ALIGNMENT: u64 = 128;

pub(crate) struct Schedule {
    pub(super) algorithm: Algorithm,
    pub(super) radices: Factors,
    /// A pass adds the address of the tables, and may send the first and the last to global memory.
    pub(super) stages: Vec<Stage>,
    pub(super) layout: Layout,
    pub(super) shared_bytes: u32,
    /// Where some of the tables start.
    pub(super) places: u64,
    pub(super) packing_roots: u64,
    pub(super) chirp: u64,
    pub(super) chirp_spectrum: u64,
    pub tables: Tables,
}

/// Tables one after another. Their addresses count from the start of their buffer.
#[derive(Default)]
pub(crate) struct Tables {
    pub list: Vec<Table>,
    pub bytes: u64,
}

impl Tables {
    /// Adds `len` entries of `size` bytes, made of the roots of a turn of `steps`. Returns where they start.
    fn add(&mut self, contents: Contents, len: usize, size: usize, steps: usize) -> u64 {
        let address = self.bytes.next_multiple_of(TABLE_ALIGNMENT);
        self.bytes = address + (len * size) as u64;
        self.list.push(Table { address, len: len as u32, turn: Turn::new(steps as u64), contents });
        address
    }

    /// Adds the table of a stage, if it has one. Returns where it starts.
    fn add_for_stage(&mut self, StageShape { radix, offsets, .. }: StageShape, size: usize) -> u64 {
        if is_large_prime(radix as u32) {
            let columns = offsets as u32 * PRIME_PAIRS;
            self.add(Contents::Products { columns }, radix / 2 * columns as usize, size, radix)
        } else if offsets > 1 {
            let twiddles = Contents::Twiddles { columns: offsets as u32 };
            self.add(twiddles, tabled_powers(radix as u32) * offsets, size, radix * offsets)
        } else {
            0
        }
    }
}

fn stage_shapes(radices: &[usize]) -> Vec<StageShape> {
    let shape = |stage: usize| {
        let radix = radices[stage];
        let offsets = if is_large_prime(radix as u32) {
            (radix / 2 + 1).div_ceil(PRIME_PAIRS as usize)
        } else {
            radices[stage + 1..].iter().product()
        };
        StageShape { radix, segments: radices[..stage].iter().product(), offsets }
    };
    (0..radices.len()).map(shape).collect()
}

impl Schedule {
    pub fn new(tile: TileShape) -> Self {
        let size = tile.dtype.size();
        let algorithm = factors::algorithm(tile.len, tile.dtype);
        let is_chirped = algorithm == Algorithm::Bluestein;
        let radices = factors::radices(tile.len, algorithm);
        let elements = radices.iter().product::<usize>();
        let shapes = stage_shapes(&radices);
        let padded = Padded::best(tile, &shapes);
        let last = shapes.len() - 1;

        let mut tables = Tables::default();
        let stage_tables: Vec<_> = shapes.iter().map(|&shape| tables.add_for_stage(shape, size)).collect();
        let stage = |number: usize, twiddles: Twiddles, across_lines: Option<bool>| {
            let StageShape { radix, segments, offsets } = shapes[number];
            let (order, _) = padded.order(number, across_lines);
            Stage {
                radix: radix as u32,
                twiddles,
                tasks: (tile.lines * segments * offsets) as u32,
                line_and_butterfly: order.line_and_butterfly,
                segment_and_offset: order.segment_and_offset,
                butterflies: (segments * offsets) as u32,
                offsets: offsets as u32,
                step: (padded.step(number) * size) as u32,
                table: stage_tables[number],
                ..Stage::default()
            }
        };
        let outermost = |number: usize, across_lines: bool| (number == 0).then_some(across_lines);
        let there = (0..last).map(|number| stage(number, Twiddles::After, outermost(number, tile.reads_columns)));
        let mut stages: Vec<_> = there.collect();
        stages.push(stage(last, Twiddles::None, (!is_chirped).then_some(tile.writes_columns)));
        if is_chirped {
            let back = |number: usize| stage(number, Twiddles::Before, outermost(number, tile.writes_columns));
            stages.extend((0..last).rev().map(back));
        }

        let places = Contents::Places {
            radices: std::array::from_fn(|number| radices.get(number).map_or(1, |&radix| radix as u32)),
            steps: std::array::from_fn(|number| if number <= last { stages[number].step } else { 0 }),
        };
        let places = tables.add(places, elements, size_of::<u32>(), 1);
        let mut packing_roots = 0;
        let mut chirp = 0;
        let mut chirp_spectrum = 0;
        if is_chirped {
            chirp = tables.add(Contents::Chirp, tile.len, size, 2 * tile.len);
            let spectrum = Contents::ChirpSpectrum { len: tile.len as u32, chirp: Turn::new(2 * tile.len as u64) };
            chirp_spectrum = tables.add(spectrum, elements, size, elements);
        } else {
            packing_roots = tables.add(Contents::Roots, tile.len / 2 + 1, size, 2 * tile.len);
        }

        let tile_bytes = (tile.lines * padded.line_pitch * size) as u32;
        let result = if factors::direct_prime(tile.len).is_some() { tile_bytes } else { 0 };
        let layout = Layout {
            line_pitch: (padded.line_pitch * size) as u32,
            row_pitch: (padded.row_pitch * size) as u32,
            row_and_column: split([radices[0], elements / radices[0]], false),
            result,
            lines: result + tile_bytes,
        };
        let shared_bytes = layout.lines + tile.lines as u32 * LINE_BYTES;
        debug_assert!(stages.len() <= MAX_STAGES);
        Self { algorithm, radices, stages, layout, shared_bytes, places, packing_roots, chirp, chirp_spectrum, tables }
    }
}
