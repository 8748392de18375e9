//! A product as the planner sees it, and the ways to cut it up.

use std::ops::Range;

use ironwarp_gpu::kernels::PACKET;
use ironwarp_gpu::kernels::matmul::{Matrix, Output, Patches, Store};
use ironwarp_gpu::math::DType;

use super::Precision;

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
    /// `A`, if it is gathered from images. `a` is then one of [`DIRECTIONS`](super::patches::DIRECTIONS).
    pub patches: Option<Patches>,
}

/// A plain sum of more terms loses too much to rounding. Beside so many, adding to the results again costs little.
pub(super) const LONG_SUM: u64 = 1 << 15;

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
    pub(super) fn part_of_k(&self, range: Range<u64>) -> Self {
        let [a, b] = [self.a, self.b].map(|x| advanced(x, (range.start * self.size()) as i64 * x.col_stride));
        Self { k: range.end - range.start, a, b, beta: if range.start == 0 { self.beta } else { 1.0 }, ..*self }
    }

    /// Two products that together are this one, each shorter and with less workspace, unless it is small already.
    pub(super) fn halves(&self) -> Option<[Self; 2]> {
        if self.patches.is_some() {
            return None;
        }
        if self.batch > 1 {
            let batch = self.batch / 2;
            return Some([Self { batch, ..*self }, Self { batch: self.batch - batch, ..self.moved(batch, 0) }]);
        }
        // A result of 16 bits would be rounded after each part of k.
        if matches!(self.dtype, DType::F32 | DType::F64) && self.k > self.m.max(self.n).max(LONG_SUM) {
            return Some(self.halves_of_k());
        }
        if self.n > self.m {
            return self.swapped().halves().map(|halves| halves.map(|half| half.swapped()));
        }
        // A single row would be a vector, whose kernels have no gate.
        (self.m > 257).then(|| self.cut_at_row((self.m / 2).next_multiple_of(256)))
    }

    /// The first half of a long k, and the rest. The cut leaves the operands aligned as they were.
    pub(super) fn halves_of_k(&self) -> [Self; 2] {
        let middle = (self.k / 2).next_multiple_of(256);
        [self.part_of_k(0..middle), self.part_of_k(middle..self.k)]
    }

    pub(super) fn cut_at_row(&self, m: u64) -> [Self; 2] {
        [Self { m, ..*self }, Self { m: self.m - m, ..self.moved(0, m) }]
    }

    pub(super) fn is_with_a_vector(&self) -> bool {
        (self.m == 1 || self.n == 1) && self.patches.is_none() && self.dtype != DType::I8
    }

    pub(super) fn size(&self) -> u64 {
        self.dtype.size() as u64
    }

    pub(super) fn result_size(&self) -> u64 {
        if self.dtype == DType::I8 { 4 } else { self.size() }
    }

    /// The elements in a packet.
    pub(super) fn lanes(&self) -> u64 {
        u64::from(PACKET) / self.size()
    }

    /// How many distinct matrices an operand has.
    pub(super) fn batches_of(&self, matrix: &Matrix) -> u64 {
        if matrix.batch_stride == 0 { 1 } else { self.batch }
    }

    /// Whether every row of `matrix` is contiguous and starts at a multiple of `lanes` elements.
    pub(super) fn rows_align(&self, matrix: &Matrix, lanes: u64) -> bool {
        let multiple = |stride: i64| stride % lanes as i64 == 0;
        matrix.col_stride == 1
            && matrix.address.is_multiple_of(lanes * self.size())
            && multiple(matrix.row_stride)
            && multiple(matrix.batch_stride)
    }

    /// Whether the rows of `C` consist of aligned runs of `lanes` elements.
    pub(super) fn stores_whole(&self, lanes: u64) -> bool {
        let is_aligned = self.c.address.is_multiple_of(lanes * self.result_size());
        is_aligned && self.rows_align(&self.c, lanes) && self.n.is_multiple_of(lanes)
    }

    pub(super) fn output(&self, store: Store) -> Output {
        let Self { c, alpha, beta, m, n, .. } = *self;
        Output { matrix: c, split_stride: 0, alpha: alpha.into(), beta: beta.into(), m: m as u32, n: n as u32, store }
    }
}
