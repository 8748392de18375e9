//! The portable kernel: tiles in shared memory, sums in registers, plain fused multiply-adds. It takes any strides.

use core::array::from_fn;
use core::marker::PhantomData;

use super::epilogue::{Epilogue, Layout};
use super::{Geometry, Matrix, Problem, Tiled};
use crate::device::grid;
use crate::device::memory::{Global, PACKET, Shared};
use crate::math::{Bf16, DType, Element, F16, Real};
use crate::thread;

/// A square of `SIDE` × `SIDE` threads, each with `M` × `N` sums.
struct Fma<T, const SIDE: u32, const M: usize, const N: usize, const DEPTH: u32>(PhantomData<T>);

impl<T: Element, const SIDE: u32, const M: usize, const N: usize, const DEPTH: u32> Fma<T, SIDE, M, N, DEPTH> {
    /// A thread's rows, and its columns, come in runs of one packet, so that a warp's reads cover consecutive banks.
    const RUN: u32 = PACKET / size_of::<T::Wide>() as u32;
    const ROWS: u32 = SIDE * M as u32;
    const COLS: u32 = SIDE * N as u32;
    /// A stage holds a line per k: `A`'s values, `B`'s, and a packet that moves each line to other banks.
    const LINE: u32 = Self::ROWS + Self::COLS + Self::RUN;

    const GEOMETRY: Geometry = Geometry {
        rows: Self::ROWS,
        cols: Self::COLS,
        depth: DEPTH,
        threads: SIDE * SIDE,
        blocks: if M * N * size_of::<T::Wide>() > 256 { 1 } else { 512 / (SIDE * SIDE) },
        stages: 2,
        stage_bytes: DEPTH * Self::LINE * size_of::<T::Wide>() as u32,
        other_bytes: 0,
    };

    /// The thread's row and column in the square. A warp is 4 × 8 threads, in which each four lanes are 2 × 2: shared
    /// memory then serves a packet to every lane in two cycles and not in four.
    #[inline(always)]
    fn position() -> [u32; 2] {
        let (warp, lane) = (thread::thread_idx_x() / 32, thread::thread_idx_x() % 32);
        [warp / (SIDE / 8) * 4 + lane / 16 * 2 + lane % 2, warp % (SIDE / 8) * 8 + lane / 2 % 8]
    }

    /// The thread's `LEN` values of one operand at one k.
    #[inline(always)]
    unsafe fn fragment<const LEN: usize>(first: Shared<T::Wide>) -> [T::Wide; LEN] {
        let mut values = [Real::ZERO; LEN];
        for (i, run) in values.chunks_exact_mut(Self::RUN as usize).enumerate() {
            let packet: <T::Wide as Element>::Packet = first.offset(i as u32 * SIDE * Self::RUN).cast().read();
            (0..Self::RUN as usize).for_each(|lane| run[lane] = packet.as_ref()[lane]);
        }
        values
    }

    /// `A_LOADS` and `B_LOADS` are the elements of a stage that one thread brings in.
    #[inline(always)]
    unsafe fn run<const A_LOADS: usize, const B_LOADS: usize>(p: &Problem) {
        const { assert!(A_LOADS as u32 * SIDE == M as u32 * DEPTH && B_LOADS as u32 * SIDE == N as u32 * DEPTH) };
        let tile = p.schedule.tile(thread::block_idx_x(), Self::ROWS, Self::COLS);
        let k = tile.steps.start * DEPTH..p.k.min(tile.steps.end * DEPTH);
        let mut a = Loader::<T, A_LOADS, DEPTH>::new(&p.a, tile.batch, tile.row..p.c.m, SIDE * SIDE, Self::LINE);
        let mut b = Loader::<T, B_LOADS, DEPTH>::new(&p.b, tile.batch, tile.col..p.c.n, SIDE * SIDE, Self::LINE);
        let [row, col] = Self::position().map(|index| index * Self::RUN);
        let fragments = |stage: Shared<T::Wide>, k: u32| {
            let line = stage.offset(k * Self::LINE);
            (Self::fragment::<M>(line.offset(row)), Self::fragment::<N>(line.offset(Self::ROWS + col)))
        };
        let (mut stage, mut spare) = (Shared::start(), Shared::start().offset(DEPTH * Self::LINE));

        grid::wait_for_earlier_kernels();
        a.load_first(k.clone());
        b.load_first(k);
        a.store(stage);
        b.store(stage.offset(Self::ROWS));
        thread::sync_threads();

        let mut sums = [[T::Wide::ZERO; N]; M];
        let mut next = fragments(stage, 0);
        for step in tile.steps.clone() {
            a.load(step + 1 < tile.steps.end);
            b.load(step + 1 < tile.steps.end);
            for k in 1..DEPTH + 1 {
                // Fragments are read one k ahead, so the stages swap before the last k, whose arithmetic hides that.
                if k == DEPTH {
                    (stage, spare) = (spare, stage);
                    a.store(stage);
                    b.store(stage.offset(Self::ROWS));
                    thread::sync_threads();
                }
                let (a, b) = core::mem::replace(&mut next, fragments(stage, k % DEPTH));
                for i in 0..M {
                    for j in 0..N {
                        // Back and forth, so that consecutive instructions share an operand.
                        let j = if i % 2 == 0 { j } else { N - 1 - j };
                        sums[i][j] = a[i].fma(b[j], sums[i][j]);
                    }
                }
            }
        }

        let epilogue = Epilogue::new(&p.c, &tile, [row, col]);
        epilogue.scale::<T, Self>(sums.as_flattened_mut());
        epilogue.store::<T, Self>(sums.as_flattened());
    }
}

impl<T: Element, const SIDE: u32, const M: usize, const N: usize, const DEPTH: u32> Layout
    for Fma<T, SIDE, M, N, DEPTH>
{
    const PAIRS: usize = M * N / 2;

    #[inline(always)]
    fn place(pair: usize) -> [u32; 2] {
        let spread = |i: usize| i as u32 / Self::RUN * SIDE * Self::RUN + i as u32 % Self::RUN;
        [spread(2 * pair / N), spread(2 * pair % N)]
    }
}

/// Brings a thread's share of one operand from global to shared memory: `LOADS` rows at one k of every stage.
struct Loader<T, const LOADS: usize, const DEPTH: u32> {
    sources: [Global<T>; LOADS],
    values: [T; LOADS],
    k: u32,
    k_stride: i64,
    /// Where its first value goes in a stage, and the rows from one to the next.
    slot: u32,
    spacing: u32,
}

impl<T: Element, const LOADS: usize, const DEPTH: u32> Loader<T, LOADS, DEPTH> {
    #[inline(always)]
    fn new(matrix: &Matrix, batch: u32, rows: core::ops::Range<u32>, threads: u32, line: u32) -> Self {
        let (thread, spacing) = (thread::thread_idx_x(), threads / DEPTH);
        // Neighbouring threads take neighbouring addresses.
        let along_k = matrix.col_stride.unsigned_abs() <= matrix.row_stride.unsigned_abs();
        let (row, k) = if along_k { (thread / DEPTH, thread % DEPTH) } else { (thread % spacing, thread / spacing) };
        // Rows past the edge repeat the last one. Their sums are never stored, and the loop needs no test.
        let sources = from_fn(|i| matrix.at(batch, (rows.start + row + i as u32 * spacing).min(rows.end - 1), k));
        Self { sources, values: [T::default(); LOADS], k, k_stride: matrix.col_stride, slot: k * line + row, spacing }
    }

    /// Loads the first stage of `range`. It is the incomplete one, if any, and is padded with zeros.
    #[inline(always)]
    unsafe fn load_first(&mut self, range: core::ops::Range<u32>) {
        let count = (range.end - range.start - 1) % DEPTH + 1;
        for (source, value) in self.sources.iter_mut().zip(&mut self.values) {
            *value = source.offset(i64::from(range.start) * self.k_stride).read_or_zero(self.k < count);
            *source = source.offset(i64::from(range.start + count) * self.k_stride);
        }
    }

    #[inline(always)]
    unsafe fn load(&mut self, wanted: bool) {
        for (source, value) in self.sources.iter_mut().zip(&mut self.values) {
            *value = source.read_or(wanted, *value);
            *source = source.offset(i64::from(DEPTH) * self.k_stride);
        }
    }

    #[inline(always)]
    unsafe fn store(&self, stage: Shared<T::Wide>) {
        for (i, value) in self.values.iter().enumerate() {
            stage.offset(self.slot).offset(i as u32 * self.spacing).write(value.widen());
        }
    }
}

/// The kernels for `dtype`, largest tile first.
pub fn kernels(dtype: DType) -> &'static [Tiled] {
    macro_rules! kernels {
        ($T:ty: $($name:ident = $side:literal, $m:literal, $n:literal, $depth:literal;)*) => {
            const { &[$(tiled!(
                => $name = Fma::<$T, $side, $m, $n, $depth>::run::<{ $m * $depth / $side }, { $n * $depth / $side }>,
                Fma<$T, $side, $m, $n, $depth>
            )),*] }
        };
    }
    match dtype {
        DType::F16 => kernels!(F16: fma_f16_128x128 = 16, 8, 8, 8; fma_f16_32x32 = 8, 4, 4, 8;),
        DType::BF16 => kernels!(Bf16: fma_bf16_128x128 = 16, 8, 8, 8; fma_bf16_32x32 = 8, 4, 4, 8;),
        DType::F32 => kernels!(f32:
            fma_f32_128x256 = 16, 8, 16, 8;
            fma_f32_128x128 = 16, 8, 8, 8;
            fma_f32_64x64 = 16, 4, 4, 16;
            fma_f32_32x32 = 8, 4, 4, 8;
        ),
        DType::F64 => kernels!(f64: fma_f64_128x128 = 16, 8, 8, 8; fma_f64_32x32 = 8, 4, 4, 8;),
    }
}
