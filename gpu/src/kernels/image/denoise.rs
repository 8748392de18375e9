//! Non-local means (Buades, Coll and Morel, 2005), and the bilateral filter, which is that with patches of one pixel.
//!
//! A warp has 32 columns of [`ROWS`] rows. For each shift, a lane sums the squared differences down its column, and shuffles add
//! the columns of a patch. So neighbouring patches share their work, with no shared memory and no barrier.

use core::array::from_fn;

use crate::device::grid;
use crate::device::memory::Global;
use crate::kernels::{Kernel, THREADS};
use crate::math::{self, Divisor, Real};
use crate::{thread, warp};

/// The pixels that one thread computes, one below the other.
pub const ROWS: usize = 8;
/// The rows of a block.
pub const BLOCK_ROWS: u32 = THREADS / 32 * ROWS as u32;
/// A wider patch would leave a warp few columns of results.
pub const MAX_PATCH: u32 = 7;
/// The input has so many more rows and columns than its margins need, which idle threads read.
pub const SLACK: [usize; 2] = [ROWS, 32 + MAX_PATCH as usize];

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Denoising {
    /// A plane of f32 for each channel, with a margin of `patch + search` all round, and then [`SLACK`].
    pub input: u64,
    /// The values from one row of the input to the next, and from one plane to the next.
    pub pitch: u64,
    pub plane: u64,
    /// Dense f32: `height` × `width` × the channels.
    pub output: u64,
    pub height: u32,
    pub width: u32,
    /// How far a patch reaches from its centre, and how far the search does.
    pub patch: u32,
    pub search: u32,
    /// The sum of a patch's squared differences that noise alone explains, and what the rest is multiplied by.
    pub noise: f32,
    pub scale: f32,
    /// What the shift's squared length is multiplied by.
    pub falloff: f32,
    /// The blocks side by side.
    pub across: Divisor,
}

impl Denoising {
    /// The columns of results that a warp has.
    #[inline(always)]
    pub fn columns(&self) -> u32 {
        32 - 2 * self.patch
    }

    /// The part of the exponent that a shift has for its length. Shifts count from the corner of the search.
    #[inline(always)]
    pub fn remoteness(&self, down: u32, right: u32) -> f32 {
        let (down, right) = (down.abs_diff(self.search), right.abs_diff(self.search));
        (down * down + right * right) as f32 * self.falloff
    }

    /// Negligible weights are zero, which keeps subnormals, and their cost on a CPU, out of the sums.
    #[inline(always)]
    pub fn weight(&self, squares: f32, remoteness: f32) -> f32 {
        let exponent = (squares - self.noise).max(0.0).fma(self.scale, remoteness);
        core::hint::select_unpredictable(exponent < 30.0, math::expf(-exponent.min(30.0)), 0.0)
    }
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "the index places the loads too")]
unsafe fn denoise<const CHANNELS: usize>(p: &Denoising) {
    let ((down, across), lane) = (p.across.divide_small(thread::block_idx_x()), thread::thread_idx_x() % 32);
    let (top, col) = (down * BLOCK_ROWS + thread::thread_idx_x() / 32 * ROWS as u32, across * p.columns() + lane);
    grid::wait_for_earlier_kernels();
    if top >= p.height {
        return;
    }
    let moved =
        |from: Global<f32>, down: u32, right: u32| from.offset((u64::from(down) * p.pitch) as i64 + i64::from(right));
    let channel = |pixel: Global<f32>, c: usize| pixel.offset((c as u64 * p.plane) as i64).read();
    let (corner, side) = (moved(Global::at(p.input), top, col), 2 * p.patch + 1);
    let (mut weights, mut sums) = ([0.0; ROWS], [[0.0; CHANNELS]; ROWS]);
    for down in 0..2 * p.search + 1 {
        for right in 0..2 * p.search + 1 {
            let (own, shifted) = (moved(corner, p.search, p.search), moved(corner, down, right));
            let mut columns = [0.0; ROWS];
            for row in 0..ROWS as u32 + side - 1 {
                let mut square = 0.0;
                for c in 0..CHANNELS {
                    let difference = channel(moved(own, row, 0), c) - channel(moved(shifted, row, 0), c);
                    square = difference.fma(difference, square);
                }
                // A bit for each pixel whose patch has this row.
                let within = ((1u32 << side) - 1) << row >> (side - 1);
                unrolled!(ROWS, |i| columns[i] = if within >> i & 1 != 0 { columns[i] + square } else { columns[i] });
            }
            let mut patches = columns;
            for step in 1..side {
                unrolled!(ROWS, |i| patches[i] += warp::shuffle_down(columns[i], step));
            }
            let remoteness = p.remoteness(down, right);
            unrolled!(ROWS, |i| {
                let (weight, centre) = (p.weight(patches[i], remoteness), moved(shifted, p.patch + i as u32, p.patch));
                weights[i] += weight;
                sums[i] = from_fn(|c| weight.fma(channel(centre, c), sums[i][c]));
            });
        }
    }
    unrolled!(ROWS, |i| {
        let (row, share) = (top + i as u32, 1.0 / weights[i]);
        let inside = (row < p.height) & (col < p.width) & (lane < p.columns());
        let pixel = (i64::from(row) * i64::from(p.width) + i64::from(col)) * CHANNELS as i64;
        for c in 0..CHANNELS {
            Global::at(p.output).offset(pixel + c as i64).write_if(inside, sums[i][c] * share);
        }
    });
}

/// For one channel or three.
pub fn kernel(channels: usize) -> Kernel<Denoising> {
    match channels {
        1 => entry!(denoise_grey(Denoising) = denoise::<1>, THREADS, 3),
        _ => entry!(denoise_colour(Denoising) = denoise::<3>, THREADS, 2),
    }
}
