//! Work in f32 and narrower dtypes uses no f64, which most cards run at a sixty-fourth of the rate.

use std::collections::BTreeSet;
use std::fs;

use ironwarp::fft::{self, Scaling};
use ironwarp::nn::{self, Conv2d, Method, Optimizer};
use ironwarp::random::Generator;
use ironwarp::{DType, Device, Norm, Tensor, linalg};
use ironwarp_builder::ptx::Module;
use ironwarp_builder::snapshot;

use super::{child, expect, workspace};
use crate::{HostTests, Result};

pub const TESTS: HostTests = named![no_kernel_for_f32_has_f64_on_its_ordinary_path, work_in_f32_loads_no_f64];

pub const CHILDREN: HostTests = named![work_in_narrow_floats];

/// Whether a line of PTX needs the units for f64. Loads, stores and moves do not.
fn is_double(line: &str) -> bool {
    let operation = line.split_whitespace().find(|word| !word.starts_with('@')).unwrap_or_default();
    let only_moves = ["ld.", "st.", "mov.", "selp.", "."].iter().any(|start| operation.starts_with(start));
    operation.contains(".f64") && !only_moves
}

fn count_doubles(ptx: &str) -> usize {
    ptx.lines().filter(|line| is_double(line)).count()
}

/// Whether some way from the first line to a `ret` meets no f64.
fn has_a_path_without_doubles(ptx: &str) -> bool {
    let lines: Vec<_> = ptx.lines().map(str::trim).collect();
    let mut pending = vec![0];
    let mut seen = BTreeSet::new();
    while let Some(at) = pending.pop() {
        let line = lines[at];
        if line == "ret;" {
            return true;
        }
        if is_double(line) || !seen.insert(at) {
            continue;
        }
        let is_branch = line.split_whitespace().any(|word| word.starts_with("bra"));
        if is_branch {
            let label = line.split_whitespace().last().unwrap().replace(';', ":");
            pending.extend(lines.iter().position(|&other| other == label));
        }
        if !is_branch || line.starts_with('@') {
            pending.push(at + 1);
        }
    }
    false
}

fn no_kernel_for_f32_has_f64_on_its_ordinary_path() -> Result {
    for ptx in snapshot::read(&workspace()?.join("cpu/ptx"))? {
        let module = Module::parse(&ptx);
        let mut checked = 0;
        for item in module.items.iter().filter(|item| item.is_entry() || item.name.starts_with("piece_")) {
            // Of the kernels without a dtype in their names, one reads tables of f64, and two serve only products of f64.
            let name = item.name.to_lowercase();
            let wide = ["f64", "c128", "complex128", "careful_pairs", "residues_encode", "residues_rebuild"];
            if wide.iter().any(|wide| name.contains(wide)) {
                continue;
            }
            // An angle above 2¹⁷ is reduced with this table, and with a few f64, behind a branch.
            let reduces_huge_angles = item.text.contains("TWO_OVER_PI");
            let count = count_doubles(item.text);
            if reduces_huge_angles {
                assert!(count <= 7 && has_a_path_without_doubles(item.text), "{} has {count}", item.name);
            } else {
                assert_eq!(count, 0, "{}", item.name);
            }
            checked += 1;
        }
        assert!(checked > 300, "{checked}");
        let doubles = module.items.iter().find(|item| item.name == "piece_Pow_F64").unwrap().text;
        assert!(count_doubles(doubles) > 50 && !has_a_path_without_doubles(doubles), "the count itself is wrong");
    }
    Ok(())
}

/// The host could also bring f32 to a kernel for f64.
fn work_in_f32_loads_no_f64() -> Result {
    let folder = tempfile::tempdir()?;
    let mut work = child("work_in_narrow_floats", Some("capability=89,shared=101376"))?;
    expect(work.env("MOCK_DRIVER_PTX", folder.path()), 0, &[])?;
    assert!(fs::read_dir(&folder)?.count() > 50);
    for file in fs::read_dir(&folder)? {
        let ptx = fs::read_to_string(file?.path())?;
        assert_eq!(count_doubles(&ptx), 0, "{}", ptx.lines().find(|line| line.contains(".entry")).unwrap());
    }
    Ok(())
}

fn work_in_narrow_floats() -> Result {
    let gpu = Device::cuda(0)?;
    let random = Generator::new(1, &gpu)?;
    for dtype in [DType::F32, DType::BF16, DType::F16] {
        let x = random.normal([2000, 2000], dtype)?;
        let y = random.uniform([2000, 2000], dtype)?;
        (x.pow(3) + x.pow(1.5) + x.pow(&y).log().tanh().erf() * 0.1 % 3).eval()?;
        x.greater(0).cast(DType::I32).cast(dtype).eval()?;
        for axes in [&[0][..], &[1], &[0, 1]] {
            for result in [x.sum(axes), x.prod(axes), x.mean(axes), x.std(axes, 1), x.min(axes), x.argmax(axes)] {
                result?;
            }
            for result in [x.logsumexp(axes), x.norm_over(Norm::L1, axes), x.norm_over(Norm::L2, axes)] {
                result?;
            }
        }
        for result in [x.softmax(0), x.softmax(1), x.cumsum(1), x.sort(1), x.matmul(&y.select(1, 0)?)] {
            result?;
        }
        for len in [1000, 1009, 1024, 2 * 8209] {
            fft::irfft(&fft::rfft(&x, Some(len), 1, Scaling::Ortho)?, None, 1, Scaling::Ortho)?;
        }
        y.gemm(0.5, &x, &x, 2.0)?;
        y.axpy(0.1, &x)?;
        let corner = x.slice(0, ..200)?.slice(1, ..200)?;
        linalg::lstsq(&corner, &corner, &linalg::Tolerance::Rounding)?;
        linalg::det(&corner)?;
        Conv2d::new().forward(&x.reshape([10, 10, 200, 200])?, &random.normal([8, 10, 3, 3], dtype)?, None)?;
        nn::cross_entropy(&x, &Tensor::zeros([2000], DType::I64, &gpu)?)?;
        let adam = Method::adam(1e-3).decay(0.1).drop_every(10, 0.5);
        Optimizer::new(adam, &[("weights".to_owned(), x)])?.step(&[y])?;
    }
    Ok(())
}
