//! How a thread copies its packets of one operand's tiles, which have `SIDE` rows. `K` says whether its lines run along k.

use core::array::from_fn;
use core::ops::Range;

use super::pitch;
use crate::device::memory::{Global, PACKET, Shared};
use crate::device::mma;
use crate::kernels::matmul::{Matrix, Place, Problem};
use crate::thread;

/// The most packets of a gathered tile that a thread copies.
const MOST_GATHERED: usize = 4;

pub(super) struct Copier<T, const K: bool, const SIDE: u32, const DEPTH: u32> {
    source: Global<T>,
    line_stride: i64,
    slot: u32,
    /// The lines that the block copies at once.
    spacing: u32,
    /// What is left of the matrix, from the thread's first packet on.
    rows: i32,
    depth: i32,
}

impl<T: Copy, const K: bool, const SIDE: u32, const DEPTH: u32> Copier<T, K, SIDE, DEPTH> {
    const LANES: u32 = PACKET / size_of::<T>() as u32;
    const PER_LINE: u32 = if K { DEPTH } else { SIDE } / Self::LANES;
    const PITCH: u32 = pitch::<T>(K, SIDE, DEPTH);

    #[inline(always)]
    pub fn new(matrix: &Matrix, batch: u32, rows: Range<u32>, k: Range<u32>, threads: u32) -> Self {
        let line = thread::thread_idx_x() / Self::PER_LINE;
        let packet = thread::thread_idx_x() % Self::PER_LINE;
        let (row, depth) = if K { (line, packet * Self::LANES) } else { (packet * Self::LANES, line) };
        Self {
            source: matrix.at(batch, rows.start + row, k.start + depth),
            line_stride: if K { matrix.row_stride } else { matrix.col_stride },
            slot: line * Self::PITCH + packet * PACKET,
            spacing: threads / Self::PER_LINE,
            rows: (rows.end - rows.start) as i32 - row as i32,
            depth: (k.end - k.start) as i32 - depth as i32,
        }
    }

    /// The thread's packets of a tile.
    #[inline(always)]
    fn count(&self) -> u32 {
        (if K { SIDE } else { DEPTH }) / self.spacing
    }

    /// The lines from the thread's first on that have a packet inside the matrix.
    #[inline(always)]
    fn lines_inside(&self) -> i32 {
        let (lines, along) = if K { (self.rows, self.depth) } else { (self.depth, self.rows) };
        if along > 0 { lines } else { 0 }
    }

    #[inline(always)]
    fn destination(&self, tile: Shared<u8>, line: u32) -> Shared<T> {
        tile.offset(self.slot).offset(line * Self::PITCH).cast()
    }

    /// Starts copying one of `parts` parts of the next tile. Packets outside the matrix, or past the last step, are not
    /// read and become zeros.
    #[inline(always)]
    pub unsafe fn copy(&mut self, to: Shared<u8>, part: u32, parts: u32) {
        let lines = self.lines_inside();
        for i in 0..self.count() {
            let line = i * self.spacing;
            if i * parts / self.count() == part {
                mma::copy_packet(self.destination(to, line), self.source, line as i32, lines);
                self.source = self.source.offset(i64::from(self.spacing) * self.line_stride);
            }
        }
        if part + 1 == parts {
            if K {
                self.source = self.source.offset(i64::from(DEPTH) - i64::from(SIDE) * self.line_stride);
            }
            self.depth -= DEPTH as i32;
        }
    }

    /// The places in the problem's patches of the thread's rows, which are the same in every tile.
    #[inline(always)]
    pub fn places_of_rows(&self, p: &Problem, batch: u32) -> [Place; MOST_GATHERED] {
        let first = p.c.m.wrapping_sub(self.rows as u32);
        from_fn(|i| if K { p.patches.pixel(batch, first + i as u32 * self.spacing) } else { p.patches.tap(first) })
    }

    /// As [`Self::copy`], from the problem's patches. The tile's values of k end at `end`.
    #[inline(always)]
    pub unsafe fn gather(
        &mut self,
        p: &Problem,
        [batch, end]: [u32; 2],
        rows: &[Place],
        to: Shared<u8>,
        [part, parts]: [u32; 2],
    ) {
        let lines = self.lines_inside();
        let k = end.wrapping_sub(self.depth as u32);
        for i in 0..self.count() {
            let line = i * self.spacing;
            if i * parts / self.count() == part {
                let row = rows[i as usize];
                let along = if K { p.patches.tap(k) } else { p.patches.pixel(batch, k + line) };
                let from = Global::at(p.patches.address).offset(row.offset + along.offset);
                let lines = if p.patches.holds(row, along) { lines } else { 0 };
                mma::copy_packet(self.destination(to, line), from, line as i32, lines);
            }
        }
        if part + 1 == parts {
            self.depth -= DEPTH as i32;
        }
    }
}
