//! The matrix instructions that every generation of tensor cores has, on blocks of 16 × 16 values of f16.
//!
//! A whole warp must call each function. PTX leaves open which lane holds which value. The emulator uses the layout of
//! [`mma`](super::mma).

#[cfg(target_arch = "nvptx64")]
use core::arch::asm;

use super::memory::Shared;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Left,
    Right,
}

/// A lane's part of a factor. `K` says whether its lines ran along k.
pub(crate) struct Operand<const K: bool>([u32; 8]);

impl<const K: bool> Operand<K> {
    /// The block whose lines are `pitch` values apart, a multiple of 8. It starts at a multiple of 32 bytes.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn load(side: Side, block: Shared<u16>, pitch: u32) -> Self {
        let mut r = [0; 8];
        on! {
            gpu: {
                macro_rules! load {
                    ($name:literal) => {
                        asm!(
                            concat!($name, ".m16n16k16.shared.f16 {{{}, {}, {}, {}, {}, {}, {}, {}}}, [{}], {};"),
                            out(reg32) r[0], out(reg32) r[1], out(reg32) r[2], out(reg32) r[3],
                            out(reg32) r[4], out(reg32) r[5], out(reg32) r[6], out(reg32) r[7],
                            in(reg32) block.0, in(reg32) pitch,
                        )
                    };
                }
                match (side, K) {
                    (Side::Left, true) => load!("wmma.load.a.sync.row"),
                    (Side::Left, false) => load!("wmma.load.a.sync.col"),
                    (Side::Right, true) => load!("wmma.load.b.sync.col"),
                    (Side::Right, false) => load!("wmma.load.b.sync.row"),
                }
            },
            host: {
                let lane = crate::warp::lane_id();
                let eighths = [lane / 8 % 2 * 8, lane / 16 * 8];
                let [line, along] = if (side == Side::Left) == K { eighths } else { [eighths[1], eighths[0]] };
                r[..4].copy_from_slice(&super::mma::load_matrices(block.offset((line + lane % 8) * pitch + along), !K));
            },
        };
        Self(r)
    }
}

/// `sums += a · b`.
#[inline(always)]
#[track_caller]
pub(crate) unsafe fn multiply<const A: bool, const B: bool>(sums: &mut [f32; 8], a: &Operand<A>, b: &Operand<B>) {
    let a = a.0;
    let b = b.0;
    on! {
        gpu: {
            macro_rules! multiply {
                ($layouts:literal) => {
                    asm!(
                        concat!("wmma.mma.sync", $layouts, ".m16n16k16.f32.f32 {{{0}, {1}, {2}, {3}, {4}, {5}, {6}, {7}}},"),
                        "{{{8}, {9}, {10}, {11}, {12}, {13}, {14}, {15}}}, {{{16}, {17}, {18}, {19}, {20}, {21}, {22}, {23}}},",
                        "{{{0}, {1}, {2}, {3}, {4}, {5}, {6}, {7}}};",
                        inout(reg32) sums[0], inout(reg32) sums[1], inout(reg32) sums[2], inout(reg32) sums[3],
                        inout(reg32) sums[4], inout(reg32) sums[5], inout(reg32) sums[6], inout(reg32) sums[7],
                        in(reg32) a[0], in(reg32) a[1], in(reg32) a[2], in(reg32) a[3],
                        in(reg32) a[4], in(reg32) a[5], in(reg32) a[6], in(reg32) a[7],
                        in(reg32) b[0], in(reg32) b[1], in(reg32) b[2], in(reg32) b[3],
                        in(reg32) b[4], in(reg32) b[5], in(reg32) b[6], in(reg32) b[7],
                    )
                };
            }
            match (A, B) {
                (true, true) => multiply!(".row.col"),
                (true, false) => multiply!(".row.row"),
                (false, true) => multiply!(".col.col"),
                (false, false) => multiply!(".col.row"),
            }
        },
        host: for (i, half) in sums.as_chunks_mut().0.iter_mut().enumerate() {
            super::mma::multiply_halves::<crate::math::F16>(half, [a[0], a[1], a[2], a[3]], [b[2 * i], b[2 * i + 1]]);
        },
    }
}

/// Writes a block of sums, row after row.
#[inline(always)]
#[track_caller]
pub(crate) unsafe fn store(to: Shared<f32>, sums: &[f32; 8]) {
    on! {
        gpu: asm!(
            "wmma.store.d.sync.row.m16n16k16.shared.f32 [{}], {{{}, {}, {}, {}, {}, {}, {}, {}}}, 16;",
            in(reg32) to.0, in(reg32) sums[0], in(reg32) sums[1], in(reg32) sums[2], in(reg32) sums[3],
            in(reg32) sums[4], in(reg32) sums[5], in(reg32) sums[6], in(reg32) sums[7],
        ),
        host: for (i, &sum) in (0..).zip(sums) {
            let lane = crate::warp::lane_id();
            to.offset((lane / 4 + i / 2 % 2 * 8) * 16 + i / 4 * 8 + lane % 4 * 2 + i % 2).write(sum);
        },
    }
}
