//! Ordinary work on cards that the test machine does not have, through the mock driver.
//!
//! The figures are from NVIDIA's data sheets and programming guide, and owe nothing to the planner's own table.

use std::collections::BTreeMap;
use std::fs;

use ironwarp::fft::{self, Scaling};
use ironwarp::nn::{Attention, Conv2d};
use ironwarp::stats::{self, Coefficient, Metric};
use ironwarp::{DType, Device, Norm, Tensor, image, linalg};

use super::child;
use super::ptx::{assemble_for, ptxas};
use crate::{HostTests, Result};

pub const TESTS: HostTests =
    named![every_launch_fits, the_planned_occupancy_is_real, no_launch_outlasts_a_displays_watchdog];

pub const CHILDREN: HostTests = named![do_varied_work, do_long_work];

struct Card {
    name: &'static str,
    capability: u32,
    multiprocessors: u64,
    /// The shared memory and the threads of a multiprocessor.
    shared_kib: u64,
    threads: u64,
    megahertz: u32,
    /// In GB/s, and in GB.
    bandwidth: u32,
    memory: u64,
    /// The peaks in f32 and f64 without tensor cores, and the one that our kernels can use in bf16.
    teraflops: [f64; 3],
}

#[rustfmt::skip]
const CARDS: [Card; 6] = [
    Card { name: "T4", capability: 75, multiprocessors: 40, shared_kib: 64, threads: 1024, megahertz: 1590, bandwidth: 320, memory: 15, teraflops: [8.1, 0.25, 8.1] },
    Card { name: "A100", capability: 80, multiprocessors: 108, shared_kib: 164, threads: 2048, megahertz: 1410, bandwidth: 1555, memory: 40, teraflops: [19.5, 9.7, 312.0] },
    Card { name: "RTX 3060", capability: 86, multiprocessors: 28, shared_kib: 100, threads: 1536, megahertz: 1777, bandwidth: 360, memory: 12, teraflops: [12.7, 0.2, 25.5] },
    Card { name: "RTX 4090", capability: 89, multiprocessors: 128, shared_kib: 100, threads: 1536, megahertz: 2520, bandwidth: 1008, memory: 24, teraflops: [82.6, 1.29, 165.2] },
    Card { name: "RTX 5090", capability: 120, multiprocessors: 170, shared_kib: 100, threads: 1536, megahertz: 2407, bandwidth: 1792, memory: 32, teraflops: [104.8, 1.64, 209.5] },
    Card { name: "B200", capability: 100, multiprocessors: 148, shared_kib: 228, threads: 2048, megahertz: 1965, bandwidth: 8000, memory: 180, teraflops: [75.0, 37.0, 600.0] },
];

/// A launch, as the mock reports it.
struct Launch<'a> {
    kernel: &'a str,
    module: u64,
    blocks: u64,
    threads: u64,
    shared_bytes: u64,
}

impl<'a> Launch<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let mut words = line.strip_prefix("launch ")?.split(' ');
        let kernel = words.next()?;
        let mut number = || words.next()?.parse().ok();
        Some(Self { kernel, module: number()?, blocks: number()?, threads: number()?, shared_bytes: number()? })
    }
}

impl Card {
    /// The shared memory that the system takes for each block.
    fn reserved_bytes(&self) -> u64 {
        if self.capability >= 80 { 1024 } else { 0 }
    }

    /// Runs a child on this card. Returns its log, and the folder of the modules that it loaded.
    fn run(&self, work: &str) -> Result<(String, tempfile::TempDir)> {
        let Self { capability, multiprocessors, megahertz, bandwidth, .. } = self;
        let shared = (self.shared_kib << 10) - self.reserved_bytes();
        let memory = self.memory * 1_000_000_000;
        let settings = format!(
            "trace=1,capability={capability},multiprocessors={multiprocessors},shared={shared},megahertz={megahertz},\
             bandwidth={bandwidth},memory={memory}"
        );
        let modules = tempfile::tempdir()?;
        let mut command = child(work, Some(&settings))?;
        let output = command.env("MOCK_DRIVER_PTX", modules.path()).env("IRONWARP_LOG", "plan").output()?;
        let log = String::from_utf8(output.stderr)?;
        assert!(
            output.status.success(),
            "{}: {}",
            self.name,
            &log[log.floor_char_boundary(log.len().saturating_sub(2000))..]
        );
        Ok((log, modules))
    }

    /// The blocks of a launch that one multiprocessor holds, by the occupancy calculator's rules.
    fn occupancy(&self, launch: &Launch, registers: u64) -> u64 {
        // Each of the four schedulers has a quarter of the registers, and gives a warp a multiple of 256.
        let warps_by_registers = 4 * (16_384 / (32 * registers).next_multiple_of(256));
        let shared_bytes = (launch.shared_bytes + self.reserved_bytes()).next_multiple_of(128).max(1);
        let by_registers = warps_by_registers / launch.threads.div_ceil(32);
        by_registers.min(self.threads / launch.threads).min((self.shared_kib << 10) / shared_bytes).min(16)
    }
}

/// The mock refuses a grid, a block or an amount of shared memory that the card would.
fn every_launch_fits() -> Result {
    for card in &CARDS {
        let (log, _) = card.run("do_varied_work")?;
        let launches: Vec<_> = log.lines().filter_map(Launch::parse).collect();
        for family in ["elementwise", "rows", "columns", "softmax", "scan", "sort", "claim", "gemv", "fma", "distances"]
        {
            assert!(launches.iter().any(|launch| launch.kernel.starts_with(family)), "{} ran no {family}", card.name);
        }
        for family in ["lu_panel", "qr_panel", "cholesky", "substitute", "jacobi", "tridiagonal", "secular"] {
            assert!(launches.iter().any(|launch| launch.kernel.starts_with(family)), "{} ran no {family}", card.name);
        }
        for family in ["search", "select", "tally", "sort_finish"] {
            assert!(launches.iter().any(|launch| launch.kernel.starts_with(family)), "{} ran no {family}", card.name);
        }
        let fuses_attention = launches.iter().any(|launch| launch.kernel.starts_with("attention"));
        assert_eq!(fuses_attention, card.capability >= 80, "{}", card.name);
        for launch in &launches {
            assert!(card.occupancy(launch, 1) > 0, "{} has no room for a block of {}", card.name, launch.kernel);
        }
    }
    Ok(())
}

fn the_planned_occupancy_is_real() -> Result {
    let ptxas = ptxas()?;
    for card in &CARDS {
        let (log, modules) = card.run("do_varied_work")?;
        let mut planned = BTreeMap::new();
        for line in log.lines().filter_map(|line| line.strip_suffix(" on each multiprocessor")) {
            let words: Vec<_> = line.split([' ', ':']).filter(|word| !word.is_empty()).collect();
            planned.insert(words[1], words[4].parse::<u64>()?);
        }
        assert!(planned.len() >= 6, "{log}");
        for (kernel, planned) in planned {
            let launch = log.lines().filter_map(Launch::parse).find(|launch| launch.kernel == kernel).unwrap();
            let ptx = fs::read_to_string(modules.path().join(format!("{}.ptx", launch.module)))?;
            let report = assemble_for(&ptxas, &ptx, &format!("sm_{}", card.capability))?;
            let registers = report.split("Used ").nth(1).unwrap().split(' ').next().unwrap().parse()?;
            let real = card.occupancy(&launch, registers);
            assert!((1..=real).contains(&planned), "{} holds {real} blocks of {kernel}, not {planned}", card.name);
        }
    }
    Ok(())
}

fn do_varied_work() -> Result {
    let gpu = Device::cuda(0)?;
    for dtype in [DType::BF16, DType::F16, DType::F32, DType::F64] {
        let new = |shape: &[usize]| Tensor::zeros(shape, dtype, &gpu);
        for [batch, m, n, k] in
            [[1, 4096, 4096, 4096], [1, 1001, 999, 1003], [1, 256, 256, 65536], [4096, 32, 32, 32], [1, 1, 8192, 8192]]
        {
            new(&[batch, m, k])?.matmul(&new(&[batch, k, n])?)?;
        }
        Conv2d::new().padding([1, 1]).forward(&new(&[32, 64, 56, 56])?, &new(&[64, 64, 3, 3])?, None)?;
        for size in [64, 128] {
            let x = new(&[2, 8, 1000, size])?;
            Attention::new().causal(true).forward(&x, &x, &x, None)?.gradients(&x)?;
        }
        for shape in [[1 << 20, 3], [4096, 4096], [3, 1 << 20], [1000, 16_384]] {
            let x = new(&shape)?;
            (x.t().exp() + 1).eval()?;
            x.t().copy()?;
            for axis in [0, 1] {
                for result in [x.sum(axis), x.prod(axis), x.argmax(axis), x.norm_over(Norm::L2, axis)] {
                    result?;
                }
                for result in [x.softmax(axis), x.cumsum(axis), x.sort(axis), x.argsort(axis)] {
                    result?;
                }
            }
        }
        let x = new(&[5000, 100])?;
        let indices = Tensor::zeros([5000], DType::I64, &gpu)?;
        x.assign_at(&ironwarp::key![&indices], x.take(&indices, 0)?)?;
        let long = new(&[1 << 24])?;
        long.median([0])?;
        long.searchsorted(&long, ironwarp::Side::Left)?;
        for bins in [10, 100, 20_000] {
            long.to_dtype(DType::F64)?.histogram(&ironwarp::Bins::between(bins, 0, 1), None)?;
        }
        for metric in [Metric::Euclidean, Metric::Manhattan, Metric::Canberra] {
            stats::distances(&x, None, metric)?;
        }
        stats::correlation(&x, None, Coefficient::Spearman)?;
        image::gaussian(&x, 2.0)?;
    }
    for dtype in [DType::F32, DType::F64, DType::Complex128] {
        for side in [32, 90, 600] {
            let x = Tensor::zeros([3, side, side], dtype, &gpu)?;
            linalg::inv(&x)?;
            linalg::svd(&x, linalg::Extent::Reduced)?;
        }
        // Some cards can run all the blocks of such a panel at once, and some cannot.
        let tall = Tensor::zeros([2, 16_000, 40], dtype, &gpu)?;
        linalg::lu(&tall)?;
        linalg::qr_r(&tall)?;
    }
    for dtype in [DType::F32, DType::F64] {
        for len in [3, 256, 1000, 1009, 4093, 8192, 97 * 64, 16_384, 100_003, 1 << 20] {
            let x = Tensor::zeros([len, 100], dtype, &gpu)?;
            fft::irfft2(&fft::rfft2(&x.t().copy()?, None, Scaling::Ortho)?, None, Scaling::Ortho)?;
            fft::fft(&x, None, 0, Scaling::Ortho)?;
        }
    }
    Ok(())
}

/// A launch takes its share of its work's instructions, at half the card's peak. The watchdog allows 2 s.
fn no_launch_outlasts_a_displays_watchdog() -> Result {
    for card in &CARDS {
        let (log, _) = card.run("do_long_work")?;
        let works: Vec<_> = log.split("work: ").skip(1).collect();
        assert!(works.len() > 20, "{log}");
        for work in works {
            let title = work.lines().next().unwrap();
            let [_, kernels, dtype, instructions] = title.split(", ").collect::<Vec<_>>()[..] else {
                panic!("{title}")
            };
            let is_counted = |launch: &Launch| kernels.split('|').any(|start| launch.kernel.starts_with(start));
            let blocks: Vec<_> =
                work.lines().filter_map(Launch::parse).filter(is_counted).map(|launch| launch.blocks).collect();
            let share = *blocks.iter().max().expect(title) as f64 / blocks.iter().sum::<u64>() as f64;
            let teraflops = card.teraflops[["f32", "f64", "bf16"].iter().position(|&known| known == dtype).unwrap()];
            // An instruction is two operations.
            let seconds = share * instructions.parse::<f64>()? / (0.25e12 * teraflops);
            assert!(seconds < 1.0, "on {}, a launch of {title} would take {seconds:.1} s", card.name);
        }
    }
    Ok(())
}

fn do_long_work() -> Result {
    const PRODUCTS: &str = "fma|mma";
    let gpu = Device::cuda(0)?;
    let announce = |name: &str, kernels: &str, dtype: DType, factors: &[usize]| {
        let instructions: f64 = factors.iter().map(|&factor| factor as f64).product();
        eprintln!("work: {name}, {kernels}, {dtype}, {instructions}");
    };
    for (dtype, side) in [(DType::BF16, 32_768), (DType::F32, 24_000), (DType::F64, 16_384)] {
        let x = Tensor::zeros([side, side], dtype, &gpu)?;
        announce("a product", PRODUCTS, dtype, &[side; 3]);
        x.matmul(&x)?;
        let stack = x.reshape([16, side / 4, side / 4])?;
        announce("a stack of products", PRODUCTS, dtype, &[16, side / 4, side / 4, side / 4]);
        stack.matmul(&stack)?;
    }
    let integers = Tensor::zeros([8192, 8192], DType::I32, &gpu)?;
    announce("a product of integers", PRODUCTS, DType::F64, &[3, 8192, 8192, 8192]);
    integers.matmul(&integers)?;
    drop(integers);

    for dtype in [DType::F32, DType::F64] {
        let conv = Conv2d::new().padding([2, 2]);
        let images = Tensor::zeros([128, 256, 56, 56], dtype, &gpu)?;
        let filters = Tensor::zeros([256, 256, 5, 5], dtype, &gpu)?;
        let factors = [images.len(), 256, 25];
        announce("a convolution", PRODUCTS, dtype, &factors);
        let result = conv.forward(&images, &filters, None)?;
        announce("its input's gradient", PRODUCTS, dtype, &factors);
        conv.input_gradient([56, 56], &filters, &result)?;
        announce("its filters' gradient", PRODUCTS, dtype, &factors);
        conv.filter_gradient(&images, [5, 5], &result)?;
        drop((images, result));

        let [count, depth] = [20_000, 10_000];
        let points = Tensor::zeros([count, depth], dtype, &gpu)?;
        let half = |each: usize| [count, count / 2, depth, each];
        announce("Manhattan distances", "distances", dtype, &half(2));
        stats::distances(&points, None, Metric::Manhattan)?;
        announce("Canberra distances", "careful", DType::F64, &half(16));
        stats::distances(&points, None, Metric::Canberra)?;
        announce("Minkowski distances", "careful", DType::F64, &half(100));
        stats::distances(&points, None, Metric::Minkowski(3.0))?;
        announce("correlations", PRODUCTS, dtype, &[count, depth, depth / 2]);
        stats::correlation(&points, None, Coefficient::Pearson)?;
    }
    Ok(())
}
