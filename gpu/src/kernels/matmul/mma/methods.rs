//! How a warp multiplies one slice of a stage, for each dtype.

use core::array::from_fn;

use super::pipeline::Sums;
use crate::device::memory::Shared;
use crate::device::mma;
use crate::kernels::matmul::split;
use crate::math::{Bf16, Element, F16};
use crate::thread;

/// A place in one operand's tile, and the elements from one of its lines to the next. `K` says whether they run along k.
#[derive(Clone, Copy)]
pub(super) struct Operand<T, const K: bool>(Shared<T>, u32);

impl<T: Element, const K: bool> Operand<T, K> {
    #[inline(always)]
    pub fn new(tile: Shared<u8>, pitch: u32) -> Self {
        Self(tile.cast(), pitch / size_of::<T>() as u32)
    }

    #[inline(always)]
    pub fn moved(self, row: u32, k: u32) -> Self {
        let (line, along) = if K { (row, k) } else { (k, row) };
        Self(self.0.offset(line * self.1 + along), self.1)
    }

    /// The 16 × 16 block of 16-bit values at `row`, as four 8 × 8 matrices: `down_first`, or else along k first.
    #[inline(always)]
    unsafe fn block(self, row: u32, down_first: bool) -> [u32; 4] {
        let lane = thread::thread_idx_x() % 32;
        let (line, first, second) = (lane % 8, lane / 8 % 2 * 8, lane / 16 * 8);
        let (down, along) = if down_first { (first, second) } else { (second, first) };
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

pub(super) trait Method: Element {
    /// The values of k in a slice.
    const SLICE: u32 = if size_of::<Self>() == 8 { 8 } else { 16 };
    /// What a lane holds of a slice of both operands.
    type Fragments;

    unsafe fn load<const A: bool, const B: bool>(a: Operand<Self, A>, b: Operand<Self, B>) -> Self::Fragments;
    unsafe fn multiply(sums: &mut Sums<Self::Wide>, fragments: &Self::Fragments);

    /// The sums, if they come from the split method and need its last step.
    #[inline(always)]
    fn split_sums(_: &mut [Self::Wide]) -> Option<&mut [f32]> {
        None
    }
}

trait Half: Element<Wide = f32> {}
impl Half for F16 {}
impl Half for Bf16 {}

impl<T: Half> Method for T {
    type Fragments = [[[u32; 4]; 4]; 2];

    #[inline(always)]
    unsafe fn load<const A: bool, const B: bool>(a: Operand<T, A>, b: Operand<T, B>) -> Self::Fragments {
        [from_fn(|i| a.block(16 * i as u32, true)), from_fn(|j| b.block(16 * j as u32, false))]
    }

    #[inline(always)]
    unsafe fn multiply(sums: &mut Sums<f32>, [a, b]: &Self::Fragments) {
        for (j, column) in sums.iter_mut().enumerate() {
            for (sums, &a) in column.iter_mut().zip(a) {
                mma::multiply_halves::<T>(sums, a, [b[j / 2][j % 2 * 2], b[j / 2][j % 2 * 2 + 1]]);
            }
        }
    }
}

impl Method for f64 {
    type Fragments = ([[f64; 4]; 4], [[f64; 2]; 4]);

    #[inline(always)]
    unsafe fn load<const A: bool, const B: bool>(a: Operand<f64, A>, b: Operand<f64, B>) -> Self::Fragments {
        let (a, b) = (a.of_lane(1), b.of_lane(1));
        (
            from_fn(|i| from_fn(|r| a.moved((16 * i + r % 2 * 8) as u32, r as u32 / 2 * 4).0.read())),
            from_fn(|j| from_fn(|r| b.moved(8 * j as u32, 4 * r as u32).0.read())),
        )
    }

    #[inline(always)]
    unsafe fn multiply(sums: &mut Sums<f64>, (a, b): &Self::Fragments) {
        for (column, &b) in sums.iter_mut().zip(b) {
            for (sums, &a) in column.iter_mut().zip(a) {
                mma::multiply_doubles(sums, a, b);
            }
        }
    }
}

/// The split method. Values are split in registers, by every warp that uses them.
impl Method for f32 {
    type Fragments = ([[[f32; 2]; 4]; 4], [[[f32; 2]; 2]; 4]);

    #[inline(always)]
    unsafe fn load<const A: bool, const B: bool>(a: Operand<f32, A>, b: Operand<f32, B>) -> Self::Fragments {
        let (a, b) = (a.of_lane(2), b.of_lane(2));
        (
            from_fn(|i| from_fn(|r| a.moved((16 * i + r % 2 * 8) as u32, r as u32 / 2 * 8).pair())),
            from_fn(|j| from_fn(|r| b.moved(8 * j as u32, 8 * r as u32).pair())),
        )
    }

    #[inline(always)]
    unsafe fn multiply(sums: &mut Sums<f32>, (a, b): &Self::Fragments) {
        let b: [[[u32; 3]; 2]; 4] = from_fn(|j| from_fn(|r| split::parts(b[j][r])));
        for (i, a) in a.iter().enumerate() {
            let a: [[u32; 3]; 4] = from_fn(|r| split::parts(a[r]));
            let mut slice = [[0.0; 4]; 4];
            split::for_each_product(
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
    fn split_sums(sums: &mut [f32]) -> Option<&mut [f32]> {
        Some(sums)
    }
}
