//! The ways to run a product in tiles, and their launches.

use std::fmt;

use ironwarp_gpu::kernels::THREADS;
use ironwarp_gpu::kernels::matmul::repack::{self, Repack};
use ironwarp_gpu::kernels::matmul::wgmma::planes::{self, Planes};
use ironwarp_gpu::kernels::matmul::{Gate, Geometry, Matrix, Problem, Schedule, Store, Tiled, fma, mma, wgmma, wmma};
use ironwarp_gpu::math::{DType, Divisor};

use super::product::LONG_SUM;
use super::{Precision, Product, partials, patches, transposed};
use crate::Result;
use crate::plan::{Generation, Grid, Launcher, Target, TensorMap, Tier};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Family {
    Fma,
    PacketFma,
    Wmma,
    Mma,
    DirectMma,
    Wgmma,
}

#[derive(Clone, Copy)]
pub(crate) struct Plan {
    pub(super) product: Product,
    pub(super) family: Family,
    pub(super) tiled: Tiled,
    /// The blocks that a multiprocessor holds at once.
    pub(super) resident_blocks: u32,
    pub(super) cluster: u64,
    pub(super) steps_per_split: u64,
    /// Whether `A` and `B` are first copied to aligned rows.
    pub(super) repack: [bool; 2],
    swapped: bool,
}

/// The kernels that can multiply this dtype, at this precision, on this device.
fn kernels(product: &Product, target: &Target) -> impl Iterator<Item = (Family, Tiled)> {
    let Generation { f32_rate, half_mma_rate, f64_mma_rate, .. } = target.generation();
    let tensor_cores = product.dtype != DType::F32 || product.precision == Precision::Auto;
    let hopper = target.tier == Tier::Sm90a;
    let ampere = match product.dtype {
        DType::F64 => target.tier >= Tier::Sm80 && f64_mma_rate > 0.0,
        // The split takes six products.
        DType::F32 => target.tier == Tier::Sm80 && tensor_cores && half_mma_rate > 6.0 * f32_rate,
        _ => target.tier == Tier::Sm80,
    };
    let of = |family, kernels: &'static [Tiled]| kernels.iter().map(move |&tiled| (family, tiled));
    let shared_bytes = target.shared_bytes;
    let dtype = product.dtype;
    let stored = product.patches.is_none();
    let boxes = hopper && tensor_cores && (stored || patches::map(product, 1).is_some());
    let volta = target.tier == Tier::Sm70 && dtype == DType::F16;
    let of_hopper = if stored { wgmma::kernels(dtype) } else { wgmma::gathering_kernels(dtype) };
    of(Family::Wgmma, if boxes { of_hopper } else { &[] })
        // Three warpgroups gain only where TMA gathers, which takes it longer.
        .filter(move |(_, tiled)| !stored || tiled.geometry.rows <= 128)
        .chain(of(Family::Mma, if ampere && stored { mma::kernels(dtype) } else { &[] }))
        .chain(of(
            Family::Mma,
            if ampere && patches::are_in_packets(product) { mma::gathering_kernels(dtype) } else { &[] },
        ))
        .chain(of(Family::DirectMma, if ampere && stored && dtype == DType::F64 { &[mma::DIRECT] } else { &[] }))
        .chain(of(Family::Wmma, if volta && stored { &[wmma::KERNEL] } else { &[] }))
        .chain(of(Family::PacketFma, if stored { fma::packet_kernels(dtype) } else { &[] }))
        .chain(of(Family::Fma, if stored { fma::kernels(dtype) } else { fma::gathering_kernels(dtype) }))
        .filter(move |(_, tiled)| shared_bytes_of(&tiled.geometry, tiled.geometry.stages) <= shared_bytes)
}

fn shared_bytes_of(geometry: &Geometry, stages: u32) -> u32 {
    stages * geometry.stage_bytes + geometry.other_bytes
}

pub(super) fn candidates(original: &Product, target: &Target, mut visit: impl FnMut(Plan)) {
    let is_bytes = original.dtype == DType::I8;
    for swapped in [false, true].into_iter().filter(|&swapped| !swapped || (original.patches.is_none() && !is_bytes)) {
        let product = if swapped { original.swapped() } else { *original };
        for (family, tiled) in kernels(&product, target) {
            let steps = product.k.div_ceil(tiled.geometry.depth.into());
            let Geometry { blocks, threads, stages, .. } = tiled.geometry;
            let resident_blocks = target.resident_blocks(blocks, threads, shared_bytes_of(&tiled.geometry, stages));
            let mut plan = Plan {
                product,
                family,
                tiled,
                resident_blocks,
                cluster: 1,
                steps_per_split: steps,
                repack: [false; 2],
                swapped,
            };
            plan.repack = [
                product.patches.is_none() && !product.suits(family, &product.a, product.m),
                !product.suits(family, &product.b, product.n) && !plan.has_planes(),
            ];
            let pairs = family == Family::Wgmma && tiled.geometry.cols >= 128 && product.m > tiled.geometry.rows.into();
            for cluster in 1..=1 + u64::from(pairs) {
                let plan = Plan { cluster, ..plan };
                // Splitting k fills multiprocessors that have no tile, or evens out the last round of a few.
                let (slots, blocks) = (u64::from(target.multiprocessors), plan.items() * cluster);
                let mut fewest = 1;
                for splits in [0, slots / 4, slots / 2, slots, 2 * slots, 3 * slots, 8 * slots]
                    .map(|slots| (slots / blocks).max(1))
                {
                    if splits >= fewest && (splits == 1 || (2 * splits <= steps && !is_bytes)) {
                        visit(Plan { steps_per_split: steps.div_ceil(splits), ..plan });
                        fewest = splits + 1;
                    }
                }
            }
        }
    }
}

impl Product {
    /// Whether the family can read the operand. Packets and TMA need aligned lines, in either direction.
    pub(super) fn suits(&self, family: Family, operand: &Matrix, rows: u64) -> bool {
        let (lines, len) = if operand.is_k_major() { (*operand, self.k) } else { (transposed(*operand), rows) };
        let (aligned, whole) = (self.rows_align(&lines, self.lanes()), len.is_multiple_of(self.lanes()));
        match family {
            Family::Fma | Family::DirectMma => true,
            Family::PacketFma => aligned && whole,
            Family::Wmma | Family::Mma => aligned && (whole || !operand.is_k_major()),
            Family::Wgmma => aligned && lines.row_stride > 0 && lines.batch_stride >= 0,
        }
    }

    /// The operand as lines along its smaller stride: those lines, their number and length, and whether they run along k.
    fn lines(&self, operand: Matrix, rows: u64) -> (Matrix, [u64; 2], bool) {
        match operand.is_k_major() || operand.col_stride.unsigned_abs() < operand.row_stride.unsigned_abs() {
            true => (operand, [rows, self.k], true),
            false => (transposed(operand), [self.k, rows], false),
        }
    }

    /// Lines are padded to 128 bytes, so that a box's lines are whole cache lines.
    fn repacked_len(&self, len: u64) -> u64 {
        len.next_multiple_of(if len * self.size() > 512 { 8 * self.lanes() } else { self.lanes() })
    }

    fn repacked_bytes(&self, operand: Matrix, rows: u64) -> u64 {
        let (_, [lines, len], _) = self.lines(operand, rows);
        self.batches_of(&operand) * lines * self.repacked_len(len) * self.size()
    }

    fn repack(&self, launcher: &impl Launcher, operand: Matrix, rows: u64, to: u64, gate: Gate) -> Result<Matrix> {
        let (from, [lines, len], along_k) = self.lines(operand, rows);
        let (padded, batches) = (self.repacked_len(len), self.batches_of(&operand));
        let (packets, packets_per_row) = (batches * lines * padded / self.lanes(), Divisor::new(padded / self.lanes()));
        let parameters =
            Repack { from, to, packets, packets_per_row, rows: Divisor::new(lines), cols: len as u32, gate };
        launcher.launch(repack::kernel(self.dtype), Grid::of(packets.div_ceil(THREADS.into())), parameters, &[])?;
        let batch_stride = if batches == 1 { 0 } else { (lines * padded) as i64 };
        let repacked = Matrix { address: to, row_stride: padded as i64, col_stride: 1, batch_stride };
        Ok(if along_k { repacked } else { transposed(repacked) })
    }

    /// The tensor map of `rows` × `cols` matrices that have a stride of 1.
    fn map(&self, matrix: Matrix, [rows, cols]: [u64; 2], box_shape: [u32; 2]) -> TensorMap {
        let (lines, [len, count]) =
            if matrix.is_k_major() { (matrix, [cols, rows]) } else { (transposed(matrix), [rows, cols]) };
        let batch_stride = if lines.batch_stride == 0 { lines.row_stride } else { lines.batch_stride };
        let strides = [lines.row_stride, batch_stride, 0].map(|stride| stride as u64 * self.size());
        TensorMap {
            address: matrix.address,
            dtype: self.dtype,
            axes: 3,
            shape: [len, count, self.batches_of(&matrix), 1],
            strides,
            box_shape,
            walk: None,
        }
    }
}

/// Where a plan's kernel finds its operands and its workspace.
pub(super) struct Prepared {
    a: Matrix,
    b: Matrix,
    planes: u64,
    partials: u64,
}

impl Plan {
    /// The same plan for a product with the same strides, and no more values of k.
    pub(super) fn for_product(&self, product: Product) -> Self {
        let mut plan = Self { product, ..*self };
        plan.steps_per_split = plan.steps_per_split.min(plan.steps());
        plan
    }

    /// The same plan with another kernel of the same tile.
    pub(super) fn with_kernel(&self, tiled: Tiled) -> Self {
        Self { tiled, ..*self }
    }

    /// The schedule's rows and columns of tiles.
    fn tiles(&self) -> [u64; 2] {
        let Geometry { rows, cols, .. } = self.tiled.geometry;
        [self.product.m.div_ceil(u64::from(rows) * self.cluster), self.product.n.div_ceil(cols.into())]
    }

    /// For a plan of Hopper's that reads its operands in place: the product up to its last whole round of tiles, and the rest.
    pub(super) fn head_and_tail(&self, target: &Target) -> Option<[Product; 2]> {
        let p = &self.product;
        let is_plain = self.family == Family::Wgmma && self.workspace() == 0 && p.patches.is_none() && p.batch == 1;
        let at_once = u64::from(target.multiprocessors) / self.cluster;
        let in_whole_rounds = self.items() / at_once * at_once;
        let [tile_rows, tile_cols] = self.tiles();
        let Geometry { rows, cols, .. } = self.tiled.geometry;
        if !is_plain || in_whole_rounds < tile_rows.min(tile_cols) || in_whole_rounds == self.items() {
            return None;
        }
        // The cut runs across the side that has more tiles, and so comes closest.
        if tile_rows >= tile_cols {
            return Some(p.cut_at_row(in_whole_rounds / tile_cols * u64::from(rows) * self.cluster));
        }
        Some(p.swapped().cut_at_row(in_whole_rounds / tile_rows * u64::from(cols)).map(|part| part.swapped()))
    }

    pub(super) fn steps(&self) -> u64 {
        self.product.k.div_ceil(self.tiled.geometry.depth.into())
    }

    pub(super) fn splits(&self) -> u64 {
        self.steps().div_ceil(self.steps_per_split)
    }

    /// Whether it adds so many terms of f32 or f64 one by one that their roundings build up.
    pub(super) fn has_long_plain_sums(&self) -> bool {
        let p = &self.product;
        let is_plain = match p.dtype {
            DType::F32 => matches!(self.family, Family::Fma | Family::PacketFma),
            dtype => dtype == DType::F64,
        };
        is_plain && p.patches.is_none() && self.steps_per_split * u64::from(self.tiled.geometry.depth) > LONG_SUM
    }

    pub(super) fn items(&self) -> u64 {
        self.product.batch * self.splits() * self.tiles()[0] * self.tiles()[1]
    }

    /// TMA is slow over a box that lies mostly outside its matrix. So the box of an `A` with few rows is short, where it is the only one.
    pub(super) fn box_lines_of_a(&self) -> u32 {
        let p = &self.product;
        let is_one_box = self.family == Family::Wgmma && self.tiled.geometry.rows == wgmma::BOX_LINES;
        let is_stored_by_rows = p.patches.is_none() && !self.repack[0] && p.a.is_k_major();
        if is_one_box && is_stored_by_rows {
            p.m.next_multiple_of(8).min(wgmma::BOX_LINES.into()) as u32
        } else {
            wgmma::BOX_LINES
        }
    }

    /// The same plan for a product that differs from its own original only in its scales, and in addresses that are aligned alike.
    pub fn for_original(&self, original: &Product) -> Self {
        Self { product: if self.swapped { original.swapped() } else { *original }, ..*self }
    }

    pub(super) fn has_planes(&self) -> bool {
        self.family == Family::Wgmma && self.product.dtype == DType::F32
    }

    pub(super) fn store(&self) -> Store {
        let p = &self.product;
        let boxes = self.family == Family::Wgmma && p.size() == 2 && p.c.row_stride > 0 && p.c.batch_stride >= 0;
        match p.c.col_stride {
            1 if self.splits() == 1 && boxes && p.stores_whole(p.lanes()) => Store::Boxes,
            1 if self.splits() == 1 && p.stores_whole(2) => Store::Pairs,
            1 if self.splits() == 1 => Store::Each,
            _ => Store::Partials,
        }
    }

    fn plane_tiles(&self) -> u64 {
        self.product.batches_of(&self.product.b) * self.tiles()[1] * self.steps()
    }

    /// The bytes of the copy of `A`, the copy or the planes of `B`, and the partial sums.
    pub(super) fn workspaces(&self) -> [u64; 3] {
        let p = &self.product;
        let copy = |wanted, operand, rows| if wanted { p.repacked_bytes(operand, rows) } else { 0 };
        let planes = || self.plane_tiles() * u64::from(planes::tile_bytes(3, self.tiled.geometry.cols));
        let b = if self.has_planes() { planes() } else { copy(self.repack[1], p.b, p.n) };
        let sums = if self.store() == Store::Partials { partials::bytes(p, self.splits()) } else { 0 };
        [copy(self.repack[0], p.a, p.m), b, sums].map(|bytes| bytes.next_multiple_of(256))
    }

    pub fn workspace(&self) -> u64 {
        self.workspaces().iter().sum()
    }

    fn split_b(&self, launcher: &impl Launcher, to: u64, gate: Gate) -> Result<()> {
        let (p, tile_rows) = (&self.product, self.tiled.geometry.cols);
        let parameters = Planes {
            from: p.b,
            to,
            steps: Divisor::new(self.steps()),
            row_tiles: Divisor::new(self.tiles()[1]),
            tiles: self.plane_tiles() as u32,
            tile_rows,
            rows: p.n as u32,
            k: p.k as u32,
            packets: p.rows_align(&p.b, p.lanes()),
            gate,
            first_row: p.m as u32,
        };
        let threads = self.plane_tiles() * u64::from(tile_rows * planes::THREADS_PER_LINE);
        launcher.launch(planes::KERNEL, Grid::of(threads.div_ceil(THREADS.into())), parameters, &[])
    }

    pub fn launch(&self, launcher: &impl Launcher, target: &Target, workspace: u64, gate: Gate) -> Result<()> {
        let operands = self.prepare(launcher, workspace, gate)?;
        self.multiply(launcher, target, &operands, gate)?;
        self.finish(launcher, &operands, gate)
    }

    /// Launches the copies that the kernel needs of the operands.
    pub(super) fn prepare(&self, launcher: &impl Launcher, workspace: u64, gate: Gate) -> Result<Prepared> {
        let p = &self.product;
        let [for_a, for_b, _] = self.workspaces();
        let [for_a, for_b, partials] = [0, for_a, for_a + for_b].map(|offset| workspace + offset);
        let a = if self.repack[0] { p.repack(launcher, p.a, p.m, for_a, gate)? } else { p.a };
        let b = if self.repack[1] { p.repack(launcher, p.b, p.n, for_b, gate)? } else { p.b };
        if self.has_planes() {
            self.split_b(launcher, for_b, gate)?;
        }
        Ok(Prepared { a, b, planes: for_b, partials })
    }

    /// Adds the parts of k, if there are any.
    pub(super) fn finish(&self, launcher: &impl Launcher, operands: &Prepared, gate: Gate) -> Result<()> {
        if self.store() != Store::Partials {
            return Ok(());
        }
        partials::reduce(launcher, &self.product, self.splits(), operands.partials, gate)
    }

    pub(super) fn multiply(
        &self,
        launcher: &impl Launcher,
        target: &Target,
        operands: &Prepared,
        gate: Gate,
    ) -> Result<()> {
        let p = &self.product;
        let geometry = self.tiled.geometry;
        let store = self.store();
        let Prepared { a, b, planes, partials } = *operands;
        let (cluster, items) = (self.cluster as u32, self.items() as u32);
        let (mut blocks, mut stages) = (items, geometry.stages);
        if self.family == Family::Wgmma {
            let clusters = items.min(target.multiprocessors / cluster);
            blocks = clusters * cluster;
            // Shared memory that is left free lets the next kernel start up beside this one.
            stages = u64::from(stages).min(self.steps_per_split * u64::from(items.div_ceil(clusters))).max(2) as u32;
        }
        // The tiles in flight should span as many rows as columns.
        let side = f64::from(target.multiprocessors * geometry.rows * geometry.cols).sqrt();
        let band_rows = ((side / f64::from(geometry.rows * cluster)).round() as u32).max(1);
        let (tiles, steps) = (self.tiles().map(|count| count as u32), self.steps() as u32);
        let problem = Problem {
            a,
            b,
            c: if store == Store::Partials { partials::output(p, partials) } else { p.output(store) },
            schedule: Schedule::new(p.batch as u32, tiles, band_rows, steps, self.steps_per_split as u32),
            k: p.k as u32,
            stages,
            arriving_bytes: geometry.stage_bytes - 128 * (wgmma::BOX_LINES - self.box_lines_of_a()),
            cluster,
            planes,
            gate,
            gathers: p.patches.is_some(),
            patches: p.patches.unwrap_or_default(),
        };
        let grid = Grid { shared_bytes: shared_bytes_of(&geometry, stages), cluster, ..Grid::of(blocks.into()) };
        launcher.log(format_args!(
            "{}: {blocks} blocks, {} on each multiprocessor",
            self.tiled.kernel.name, self.resident_blocks
        ));
        let launch = |maps: &[TensorMap]| launcher.launch(self.tiled.kernel, grid, problem, maps);
        let of_a = |box_shape| patches::map(p, geometry.rows).unwrap_or_else(|| p.map(a, [p.m, p.k], box_shape));
        let boxes = [128 / p.size() as u32, wgmma::BOX_LINES];
        let factors = || [of_a([boxes[0], self.box_lines_of_a()]), p.map(b, [p.n, p.k], boxes)];
        if self.family != Family::Wgmma {
            launch(&[])
        } else if self.has_planes() {
            launch(&[of_a(wgmma::single_box(a.is_k_major()))])
        } else if store == Store::Boxes {
            launch(&[factors()[0], factors()[1], p.map(p.c, [p.m, p.n], wgmma::STORE_BOX)])
        } else {
            launch(&factors())
        }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.tiled.kernel.name)?;
        let [a, b] = if self.swapped { [self.repack[1], self.repack[0]] } else { self.repack };
        let notes =
            [(self.swapped, "swapped"), (a, "A repacked"), (b, "B repacked"), (self.cluster > 1, "clusters of 2")];
        notes.iter().filter(|(holds, _)| *holds).try_for_each(|(_, note)| write!(f, ", {note}"))?;
        if self.splits() > 1 { write!(f, ", k in {} parts", self.splits()) } else { Ok(()) }
    }
}
