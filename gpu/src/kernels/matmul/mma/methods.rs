//! How a warp multiplies one slice of a stage, for each dtype.

use core::array::from_fn;

use bytemuck::Zeroable;

use crate::device::memory::{PACKET, Shared};
use crate::device::mma;
use crate::kernels::matmul::Problem;
use crate::kernels::matmul::epilogue::{self, Epilogue, Layout};
use crate::kernels::matmul::schedule::Tile;
use crate::kernels::matmul::split::{self, Share};
use crate::math::{Bf16, Element, F16};
use crate::thread;

/// A warp's sums: four rows of up to eight 16 × 8 blocks, column by column.
pub(super) type Sums<S> = [[[S; 4]; 4]; 8];

/// The rows in which a lane has sums.
const OWN_ROWS: usize = 8;

/// A place in one operand's tile, and the elements from one of its lines to the next. `K` says whether they run along k.
#[derive(Clone, Copy)]
pub(super) struct Operand<T, const K: bool>(Shared<T>, u32);

impl<T: Copy, const K: bool> Operand<T, K> {
    #[inline(always)]
    pub fn new(tile: Shared<u8>, pitch: u32) -> Self {
        Self(tile.cast(), pitch / size_of::<T>() as u32)
    }

    #[inline(always)]
    pub fn moved(self, row: u32, k: u32) -> Self {
        let (line, along) = if K { (row, k) } else { (k, row) };
        Self(self.0.offset(line * self.1 + along), self.1)
    }

    /// The block of 16 rows and two packets at `row`, as four matrices of eight rows: `down_first`, or else along k first.
    #[inline(always)]
    unsafe fn block(self, row: u32, down_first: bool) -> [u32; 4] {
        let lane = thread::thread_idx_x() % 32;
        let (line, first, second) = (lane % 8, lane / 8 % 2 * 8, lane / 16 * 8);
        let (down, along) = if down_first { (first, second) } else { (second, first) };
        let along = along / 8 * PACKET / size_of::<T>() as u32;
        let own = if K { self.moved(down + line, along) } else { self.moved(down, along + line) };
        mma::load_matrices(own.moved(row, 0).0, !K)
    }

    /// The lane's own element of a fragment, in which four lanes lie side by side along k, `spacing` apart.
    #[inline(always)]
    fn of_lane(self, spacing: u32) -> Self {
        self.moved(thread::thread_idx_x() % 32 / 4, thread::thread_idx_x() % 4 * spacing)
    }

    #[inline(always)]
    unsafe fn pair(self) -> [T; 2] {
        if K { self.0.cast().read() } else { [self.0.read(), self.moved(0, 1).0.read()] }
    }
}

/// `cols` is the number of a warp's columns.
pub(super) trait Method: Copy {
    /// The values of k in a slice.
    const SLICE: u32;
    type Sum: Copy + Zeroable;
    /// What a lane holds of a slice of both operands.
    type Fragments;

    unsafe fn load<const A: bool, const B: bool>(
        a: Operand<Self, A>,
        b: Operand<Self, B>,
        cols: u32,
    ) -> Self::Fragments;
    unsafe fn multiply(sums: &mut Sums<Self::Sum>, fragments: &Self::Fragments, cols: u32);
    /// Finishes a lane's sums, the first of which is at `corner` of the tile.
    unsafe fn store<L: Layout>(sums: &mut [Self::Sum], p: &Problem, tile: &Tile, corner: [u32; 2]);
}

#[inline(always)]
unsafe fn store_floats<T: Element, L: Layout>(sums: &mut [T::Wide], p: &Problem, tile: &Tile, corner: [u32; 2]) {
    let epilogue = Epilogue::new(&p.c, tile, corner);
    epilogue.scale::<T, L>(sums);
    epilogue.store::<T, L>(sums);
}

/// The types that `ldmatrix` loads, with the type of their sums, their instruction and their way to memory.
macro_rules! narrow {
    ($($T:ty: $Sum:ty, $multiply:expr, $store:expr;)*) => {$(
        impl Method for $T {
            const SLICE: u32 = 2 * PACKET / size_of::<Self>() as u32;
            type Sum = $Sum;
            type Fragments = [[[u32; 4]; 4]; 2];

            #[inline(always)]
            unsafe fn load<const A: bool, const B: bool>(a: Operand<$T, A>, b: Operand<$T, B>, cols: u32) -> Self::Fragments {
                let of_b = |row: u32| if row < cols { b.block(row, false) } else { [0; 4] };
                [from_fn(|i| a.block(16 * i as u32, true)), from_fn(|j| of_b(16 * j as u32))]
            }

            #[inline(always)]
            unsafe fn multiply(sums: &mut Sums<$Sum>, [a, b]: &Self::Fragments, cols: u32) {
                for (j, column) in sums[..cols as usize / 8].iter_mut().enumerate() {
                    for (sums, &a) in column.iter_mut().zip(a) {
                        $multiply(sums, a, [b[j / 2][j % 2 * 2], b[j / 2][j % 2 * 2 + 1]]);
                    }
                }
            }

            #[inline(always)]
            unsafe fn store<L: Layout>(sums: &mut [$Sum], p: &Problem, tile: &Tile, corner: [u32; 2]) {
                $store(sums, p, tile, corner);
            }
        }
    )*};
}

narrow! {
    F16: f32, mma::multiply_halves::<F16>, store_floats::<F16, L>;
    Bf16: f32, mma::multiply_halves::<Bf16>, store_floats::<Bf16, L>;
    i8: u32, mma::multiply_bytes, epilogue::store_integers::<L, OWN_ROWS>;
}

impl Method for f64 {
    const SLICE: u32 = 8;
    type Sum = f64;
    type Fragments = ([[f64; 4]; 4], [[f64; 2]; 4]);

    #[inline(always)]
    unsafe fn load<const A: bool, const B: bool>(a: Operand<f64, A>, b: Operand<f64, B>, _: u32) -> Self::Fragments {
        let (a, b) = (a.of_lane(1), b.of_lane(1));
        (
            from_fn(|i| from_fn(|r| a.moved((16 * i + r % 2 * 8) as u32, r as u32 / 2 * 4).0.read())),
            from_fn(|j| from_fn(|r| b.moved(8 * j as u32, 4 * r as u32).0.read())),
        )
    }

    #[inline(always)]
    unsafe fn multiply(sums: &mut Sums<f64>, (a, b): &Self::Fragments, _: u32) {
        for (column, &b) in sums.iter_mut().zip(b) {
            for (sums, &a) in column.iter_mut().zip(a) {
                mma::multiply_doubles(sums, a, b);
            }
        }
    }

    #[inline(always)]
    unsafe fn store<L: Layout>(sums: &mut [f64], p: &Problem, tile: &Tile, corner: [u32; 2]) {
        store_floats::<f64, L>(sums, p, tile, corner);
    }
}

/// The split method. Values are split in registers, by every warp that uses them.
impl Method for f32 {
    const SLICE: u32 = 16;
    type Sum = f32;
    type Fragments = ([[[f32; 2]; 4]; 4], [[[f32; 2]; 2]; 4]);

    #[inline(always)]
    unsafe fn load<const A: bool, const B: bool>(a: Operand<f32, A>, b: Operand<f32, B>, _: u32) -> Self::Fragments {
        let (a, b) = (a.of_lane(2), b.of_lane(2));
        (
            from_fn(|i| from_fn(|r| a.moved((16 * i + r % 2 * 8) as u32, r as u32 / 2 * 8).pair())),
            from_fn(|j| from_fn(|r| b.moved(8 * j as u32, 8 * r as u32).pair())),
        )
    }

    #[inline(always)]
    unsafe fn multiply(sums: &mut Sums<f32>, (a, b): &Self::Fragments, _: u32) {
        let b: [[[u32; 3]; 2]; 4] = from_fn(|j| from_fn(|r| split::parts(b[j][r], split::SCALE)));
        for (i, a) in a.iter().enumerate() {
            let a: [[u32; 3]; 4] = from_fn(|r| split::parts(a[r], split::SCALE));
            let mut slice = [[0.0; 4]; 4];
            split::for_each_product::<3>(
                #[inline(always)]
                |of_a, of_b| {
                    for (slice, b) in slice.iter_mut().zip(&b) {
                        mma::multiply_halves::<Bf16>(slice, from_fn(|r| a[r][of_a]), from_fn(|r| b[r][of_b]));
                    }
                },
            );
            for (column, slice) in sums.iter_mut().zip(&slice) {
                column[i] = from_fn(|r| column[i][r] + slice[r]);
            }
        }
    }

    #[inline(always)]
    unsafe fn store<L: Layout>(sums: &mut [f32], p: &Problem, tile: &Tile, corner: [u32; 2]) {
        let share =
            Share::<OWN_ROWS> { problem: p, batch: tile.batch, corner: [tile.row + corner[0], tile.col + corner[1]] };
        share.finish_six_products::<64>(sums, tile.k(super::SPLIT_DEPTH, p.k));
        store_floats::<f32, L>(sums, p, tile, corner);
    }
}
