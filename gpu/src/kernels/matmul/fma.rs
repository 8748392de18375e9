//! The portable kernel: tiles in shared memory, sums in registers, plain fused multiply-adds.
//!
//! The kernels that load single elements take any strides. Those that load packets need an operand's lines to be whole,
//! aligned packets, in either direction; lines along k may be padded with zeros. Those that gather take
//! [`Patches`](super::Patches) for `A`.

use core::array::from_fn;
use core::marker::PhantomData;
use core::ops::Range;

use super::epilogue::{Epilogue, Layout};
use super::{Geometry, Matrix, Place, Problem, Tiled};
use crate::device::grid;
use crate::device::memory::{Global, PACKET, Shared};
use crate::math::{Bf16, DType, Element, F16, Real};
use crate::thread;

/// `DOWN` × `ACROSS` threads, each with `M` × `N` sums. If it `GATHERS`, `A` comes from the problem's patches.
struct Fma<
    T,
    const DOWN: u32,
    const ACROSS: u32,
    const M: usize,
    const N: usize,
    const DEPTH: u32,
    const GATHERS: bool = false,
>(PhantomData<T>);

impl<
    T: Element,
    const DOWN: u32,
    const ACROSS: u32,
    const M: usize,
    const N: usize,
    const DEPTH: u32,
    const GATHERS: bool,
> Fma<T, DOWN, ACROSS, M, N, DEPTH, GATHERS>
{
    /// A thread's rows, and its columns, come in runs of one packet, so that a warp's reads cover consecutive banks.
    const RUN: u32 = PACKET / size_of::<T::Wide>() as u32;
    const ROWS: u32 = DOWN * M as u32;
    const COLS: u32 = ACROSS * N as u32;
    const THREADS: u32 = DOWN * ACROSS;
    /// A stage holds a line per k: `A`'s values, `B`'s, and a packet that moves each line to other banks.
    const LINE: u32 = Self::ROWS + Self::COLS + Self::RUN;
    /// The threads that share a multiprocessor's registers. Gathering f64 spills with 128 each.
    const RESIDENT: u32 = match size_of::<T::Wide>() {
        bytes if M * N * bytes > 256 => 256,
        8 if GATHERS => 384,
        _ => 512,
    };

    const GEOMETRY: Geometry = Geometry {
        rows: Self::ROWS,
        cols: Self::COLS,
        depth: DEPTH,
        threads: Self::THREADS,
        blocks: Self::RESIDENT / Self::THREADS,
        stages: 2,
        stage_bytes: DEPTH * Self::LINE * size_of::<T::Wide>() as u32,
        other_bytes: 0,
    };

    /// How many units `V` of a stage one thread brings in, for an operand with `rows` rows.
    const fn loads<V>(rows: u32) -> usize {
        (rows * DEPTH / Self::THREADS) as usize * size_of::<T>() / size_of::<V>()
    }

    /// The thread's row and column in the block. A warp is 4 × 8 threads, in which each four lanes are 2 × 2: shared
    /// memory then serves a packet to every lane in two cycles and not in four.
    #[inline(always)]
    fn position() -> [u32; 2] {
        let (warp, lane) = (thread::thread_idx_x() / 32, thread::thread_idx_x() % 32);
        [warp / (ACROSS / 8) * 4 + lane / 16 * 2 + lane % 2, warp % (ACROSS / 8) * 8 + lane / 2 % 8]
    }

    /// The thread's `LEN` values of one operand at one k, along a side of `threads` threads.
    #[inline(always)]
    unsafe fn fragment<const LEN: usize>(first: Shared<T::Wide>, threads: u32) -> [T::Wide; LEN] {
        let mut values = [Real::ZERO; LEN];
        for (i, run) in values.chunks_exact_mut(Self::RUN as usize).enumerate() {
            let packet: <T::Wide as Element>::Packet = first.offset(i as u32 * threads * Self::RUN).cast().read();
            (0..Self::RUN as usize).for_each(|lane| run[lane] = packet.as_ref()[lane]);
        }
        values
    }

    /// It loads in units `V`, of which `A_LOADS` and `B_LOADS` are the [`Self::loads`].
    #[inline(always)]
    unsafe fn run<V: Copy + AsRef<[T]>, const A_LOADS: usize, const B_LOADS: usize>(p: &Problem) {
        let tile = p.schedule.tile(thread::block_idx_x(), Self::ROWS, Self::COLS);
        let (k, shape) = (tile.k(DEPTH, p.k), [Self::THREADS, Self::LINE]);
        let mut a = Loader::<T, V, A_LOADS, DEPTH>::new(&p.a, tile.batch, tile.row..p.c.m, k.clone(), shape);
        let mut b = Loader::<T, V, B_LOADS, DEPTH>::new(&p.b, tile.batch, tile.col..p.c.n, k, shape);
        let rows: [Place; A_LOADS] = from_fn(|i| p.place(tile.batch, a.rows[i], true));
        let load_a =
            |a: &mut Loader<T, V, A_LOADS, DEPTH>| if GATHERS { a.gather(p, tile.batch, &rows) } else { a.load() };
        let [row, col] = Self::position().map(|index| index * Self::RUN);
        let fragments = |stage: Shared<T::Wide>, k: u32| {
            let line = stage.offset(k * Self::LINE);
            (Self::fragment::<M>(line.offset(row), DOWN), Self::fragment::<N>(line.offset(Self::ROWS + col), ACROSS))
        };
        let (mut stage, mut spare) = (Shared::start(), Shared::start().offset(DEPTH * Self::LINE));

        grid::wait_for_earlier_kernels();
        if !p.gate.is_open() {
            return;
        }
        let first = (load_a(&mut a), b.load());
        a.store(stage, &first.0);
        b.store(stage.offset(Self::ROWS), &first.1);
        thread::sync_threads();

        let mut sums = [[T::Wide::ZERO; N]; M];
        let mut next = fragments(stage, 0);
        for _ in tile.steps.clone() {
            let loaded = (load_a(&mut a), b.load());
            for k in 1..DEPTH + 1 {
                // Fragments are read one k ahead, so the stages swap before the last k, whose arithmetic hides that.
                if k == DEPTH {
                    (stage, spare) = (spare, stage);
                    a.store(stage, &loaded.0);
                    b.store(stage.offset(Self::ROWS), &loaded.1);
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

impl<
    T: Element,
    const DOWN: u32,
    const ACROSS: u32,
    const M: usize,
    const N: usize,
    const DEPTH: u32,
    const GATHERS: bool,
> Layout for Fma<T, DOWN, ACROSS, M, N, DEPTH, GATHERS>
{
    const PAIRS: usize = M * N / 2;
    const ALWAYS_SCALES: bool = true;

    #[inline(always)]
    fn place(pair: usize) -> [u32; 2] {
        let spread = |i: usize, threads: u32| i as u32 / Self::RUN * threads * Self::RUN + i as u32 % Self::RUN;
        [spread(2 * pair / N, DOWN), spread(2 * pair % N, ACROSS)]
    }
}

/// Brings a thread's share of one operand from global to shared memory: `LOADS` units `V`, which start at the same k of
/// every stage.
struct Loader<T, V, const LOADS: usize, const DEPTH: u32> {
    sources: [Global<V>; LOADS],
    rows: [u32; LOADS],
    k_stride: i64,
    /// The end of k, and the values from the thread's next one to there.
    end: u32,
    left: i32,
    along_k: bool,
    /// Where its first unit goes in a stage, the rows from one unit to the next, and the length of a stage's lines.
    slot: u32,
    spacing: u32,
    line: u32,
    element: PhantomData<T>,
}

impl<T: Element, V: Copy + AsRef<[T]>, const LOADS: usize, const DEPTH: u32> Loader<T, V, LOADS, DEPTH> {
    const LANES: u32 = (size_of::<V>() / size_of::<T>()) as u32;

    #[inline(always)]
    fn new(matrix: &Matrix, batch: u32, rows: Range<u32>, k: Range<u32>, [threads, line]: [u32; 2]) -> Self {
        let (first, spacing) = (thread::thread_idx_x() * Self::LANES, threads * Self::LANES / DEPTH);
        // Neighbouring threads take neighbouring addresses.
        let along_k = if Self::LANES == 1 { matrix.runs_along_k() } else { matrix.is_k_major() };
        let (row, depth) = if along_k { (first / DEPTH, first % DEPTH) } else { (first % spacing, first / spacing) };
        // Units past the last row repeat it. Their sums are never stored, and the loop needs no test.
        let last = if along_k { rows.end - 1 } else { (rows.end - 1) / Self::LANES * Self::LANES };
        let rows = from_fn(|i| (rows.start + row + i as u32 * spacing).min(last));
        let (left, slot) = ((k.end - k.start) as i32 - depth as i32, depth * line + row);
        Self {
            sources: from_fn(|i| matrix.at::<T>(batch, rows[i], k.start + depth).cast()),
            rows,
            end: k.end,
            k_stride: matrix.col_stride,
            left,
            along_k,
            slot,
            spacing,
            line,
            element: PhantomData,
        }
    }

    /// Loads the next stage. Past the end of k, it is zeros.
    #[inline(always)]
    unsafe fn load(&mut self) -> [V; LOADS] {
        let units = from_fn(|i| self.sources[i].read_or_zero(self.left > 0));
        self.sources = from_fn(|i| self.sources[i].cast::<T>().offset(i64::from(DEPTH) * self.k_stride).cast());
        self.left -= DEPTH as i32;
        units
    }

    /// As [`Self::load`], from the problem's patches. `rows` are the places of the thread's.
    #[inline(always)]
    unsafe fn gather(&mut self, p: &Problem, batch: u32, rows: &[Place; LOADS]) -> [V; LOADS] {
        let along = p.place(batch, self.end - self.left.max(1) as u32, false);
        let units = from_fn(|i| p.patches.read(rows[i], along, self.left > 0));
        self.left -= DEPTH as i32;
        units
    }

    #[inline(always)]
    unsafe fn store(&self, stage: Shared<T::Wide>, units: &[V; LOADS]) {
        let place = |i: usize| stage.offset(self.slot).offset(i as u32 * self.spacing);
        if Self::LANES == 1 || self.along_k {
            for (i, unit) in units.iter().enumerate() {
                (0..Self::LANES).for_each(|k| place(i).offset(k * self.line).write(unit.as_ref()[k as usize].widen()));
            }
        } else {
            const { assert!(Self::LANES == 1 || size_of::<T>() == size_of::<T::Wide>()) };
            (0..LOADS).for_each(|i| place(i).cast().write(units[i]));
        }
    }
}

macro_rules! kernels {
    ($V:ty: $($name:ident = $Fma:ty;)*) => {
        const { &[$(tiled!(
            => $name = <$Fma>::run::<$V, { <$Fma>::loads::<$V>(<$Fma>::ROWS) }, { <$Fma>::loads::<$V>(<$Fma>::COLS) }>,
            $Fma
        )),*] }
    };
}

/// The kernels for `dtype` that take any strides, largest tile first.
pub fn kernels(dtype: DType) -> &'static [Tiled] {
    match dtype {
        DType::F16 => kernels! { [F16; 1]:
            fma_f16_128x128 = Fma<F16, 16, 16, 8, 8, 8>;
            fma_f16_32x32 = Fma<F16, 8, 8, 4, 4, 8>;
        },
        DType::BF16 => kernels! { [Bf16; 1]:
            fma_bf16_128x128 = Fma<Bf16, 16, 16, 8, 8, 8>;
            fma_bf16_32x32 = Fma<Bf16, 8, 8, 4, 4, 8>;
        },
        DType::F32 => kernels! { [f32; 1]:
            fma_f32_128x128 = Fma<f32, 16, 16, 8, 8, 8>;
            fma_f32_64x64 = Fma<f32, 16, 16, 4, 4, 16>;
            fma_f32_32x32 = Fma<f32, 8, 8, 4, 4, 8>;
        },
        DType::F64 => kernels! { [f64; 1]:
            fma_f64_128x128 = Fma<f64, 16, 16, 8, 8, 8>;
            fma_f64_32x32 = Fma<f64, 8, 8, 4, 4, 8>;
        },
        _ => &[],
    }
}

/// The kernels for `dtype` that gather.
pub fn gathering_kernels(dtype: DType) -> &'static [Tiled] {
    match dtype {
        DType::F16 => kernels! { [F16; 1]: fma_patches_f16_64x64 = Fma<F16, 16, 16, 4, 4, 16, true>; },
        DType::BF16 => kernels! { [Bf16; 1]: fma_patches_bf16_64x64 = Fma<Bf16, 16, 16, 4, 4, 16, true>; },
        DType::F32 => kernels! { [f32; 1]:
            fma_patches_f32_64x64 = Fma<f32, 16, 16, 4, 4, 16, true>;
            fma_patches_f32_32x32 = Fma<f32, 8, 8, 4, 4, 8, true>;
        },
        DType::F64 => kernels! { [f64; 1]: fma_patches_f64_32x32 = Fma<f64, 8, 8, 4, 4, 8, true>; },
        _ => &[],
    }
}

/// The kernels for `dtype` that load packets.
pub fn packet_kernels(dtype: DType) -> &'static [Tiled] {
    match dtype {
        DType::F32 => kernels! { <f32 as Element>::Packet:
            fma_packets_f32_128x128 = Fma<f32, 8, 16, 16, 8, 8>;
        },
        _ => &[],
    }
}
