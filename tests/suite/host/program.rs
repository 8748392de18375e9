//! The `ironwarp` program.

use std::fs;
use std::process::Command;

use ironwarp::{DType, Device, Tensor};
use serde_json::{Value, json};

use super::{child, expect, ironwarp};
use crate::support::*;
use crate::{HostTests, Result};

pub const TESTS: HostTests = named![
    check_passes_on_the_cpu_and_says_why,
    check_passes_on_the_emulator,
    check_passes_on_a_real_gpu,
    check_fails_on_wrong_results,
    cuda_without_a_gpu_is_an_error,
    eval_follows_python,
    eval_saves_its_result,
    eval_points_at_the_column,
    query_reports_every_gpu,
    bench_writes_its_rows,
    loading_takes_little_more_than_the_file,
];

pub const CHILDREN: HostTests = named![load_a_large_file];

const THEANO: &str = "Result is [1.23178029 1.61879337 1.52278066 ... 2.20771813 2.29967761 1.62323284]";

fn check_passes_on_the_cpu_and_says_why() -> Result {
    let phrases =
        ["using cpu, because", "absent-driver", "largest difference 0", "exp(f32[230400])", THEANO, "Used the cpu"];
    expect(&mut ironwarp(None, &["check"])?, 0, &phrases).map(drop)
}

fn check_passes_on_the_emulator() -> Result {
    expect(&mut ironwarp(None, &["--device", "emulator", "check"])?, 0, &[THEANO, "All checks passed"]).map(drop)
}

fn check_passes_on_a_real_gpu() -> Result {
    if Device::cuda(0).is_err() {
        skip!("no GPU");
    }
    expect(Command::new(ironwarp(None, &[])?.get_program()).arg("check"), 0, &["using cuda:0", THEANO, "Used the gpu"])
        .map(drop)
}

fn check_fails_on_wrong_results() -> Result {
    let report = expect(&mut ironwarp(Some(""), &["check"])?, 1, &["cuda:0 gave a wrong result"])?;
    assert_eq!(report.matches("MISMATCH").count(), 4, "{report}");
    Ok(())
}

fn cuda_without_a_gpu_is_an_error() -> Result {
    for command in [&["check"][..], &["eval", "1"], &["query"], &["bench"]] {
        expect(ironwarp(None, command)?.args(["--device", "cuda"]), 1, &["cannot be opened", "ironwarp doctor"])?;
    }
    expect(&mut ironwarp(None, &["check", "--device", "gpu"])?, 2, &["auto, cuda, cuda:N, cpu or emulator"]).map(drop)
}

/// `eval` in a folder where `a` is a 2 × 3 f32 matrix of 0 to 5, and `v` is 1, 2, 3 in f64.
fn eval(expression: &str) -> Result<(tempfile::TempDir, Command)> {
    let (folder, mut command) = (tempfile::tempdir()?, ironwarp(None, &["eval", expression, "a=a=1.npy", "v=v.npy"])?);
    counting(&[2, 3], &Device::cpu())?.save_npy(folder.path().join("a=1.npy"))?;
    upload(&[1.0, 2.0, 3.0], &[3], DType::F64, &Device::cpu())?.save_npy(folder.path().join("v.npy"))?;
    command.current_dir(&folder);
    Ok((folder, command))
}

fn eval_follows_python() -> Result {
    let cases = [
        ("2 - 3 - 4 * -2 / 4 / .5e1", "-0.6"),
        ("-v * 2 + +1", "[-1. -3. -5.]"),
        ("a @ a.T / 2", "[[ 2.5  7. ]\n [ 7.  25. ]]"),
        ("a * v @ v", "[22. 64.]"),
        ("1 + a @ v", "[ 9. 27.]"),
        ("(a + 1).T[::-1, -1]", "[6. 5. 4.]"),
        ("a[..., 1:][None, 0]", "[[1. 2.]]"),
        ("v[5:-9:-2]", "[3. 1.]"),
        ("v[2:1]", "[]"),
        ("exp(v - v) + dot(v, v) + norm(a[1, :2])", "[20. 20. 20.]"),
        ("bfloat16(v / 3)", "[0.334 0.668 1.   ]"),
        (&["v"; 3000].join("+"), "[3000. 6000. 9000.]"),
    ];
    for (expression, result) in cases {
        for device in ["cpu", "emulator"] {
            let (_folder, mut command) = eval(expression)?;
            assert_eq!(expect(command.args(["--device", device]), 0, &[])?.trim_end(), result, "{expression}");
        }
    }
    Ok(())
}

fn eval_saves_its_result() -> Result {
    let (folder, mut command) = eval("exp(a @ a.T / 50) * 0.5")?;
    assert_eq!(expect(command.args(["-o", "a=1.npy"]), 0, &[])?, "");
    let result = Tensor::load_npy(folder.path().join("a=1.npy"), &Device::cpu())?;
    let exact = [5.0, 14.0, 14.0, 50.0].map(|sum: f64| [(sum / 50.0).exp() / 2.0; 2]);
    assert_eq!((result.shape(), result.dtype()), (&[2, 2][..], DType::F32));
    assert_sums(&download(&result)?, &exact, DType::F32, 1, "the saved result");
    Ok(())
}

fn eval_points_at_the_column() -> Result {
    let cases = [
        ("a +* 2", "column 4: expected a name, a number or `(`, found `*`\n  a +* 2\n     ^"),
        ("exp(a", "column 6: expected `)`, found the end"),
        ("", "column 1: expected a name"),
        ("a ** 2", "column 3: `**` is not supported"),
        ("2a", "column 1: `2a` is not a number"),
        ("a × 2", "column 3: expected an operator, found `×`"),
        ("a.sum()", "column 2: the only attribute is `.T`"),
        ("1 + b", "column 5: `b` has no file"),
        ("1 + log(a)", "column 5: there is no function `log`"),
        ("exp(a, v)", "`exp` takes 1 argument, not 2"),
        ("a @ a", "column 3: matmul: inner sizes differ: [2, 3] × [2, 3]"),
        ("a[2]", "column 2: index 2 is out of bounds for an axis of length 2"),
        ("a[::0]", "the step is zero"),
        ("a + a.T", "shapes [2, 3] and [3, 2] do not broadcast"),
        (&"(".repeat(5000), "column 201: the expression nests more than 200 deep"),
    ];
    for (expression, message) in cases {
        expect(&mut eval(expression)?.1, 1, &[message])?;
    }
    expect(&mut ironwarp(None, &["eval", "a", "a.npy"])?, 1, &["`a.npy` is not NAME=FILE"])?;
    expect(&mut ironwarp(None, &["eval", "a", "a=absent.npy"])?, 1, &["cannot load absent.npy"]).map(drop)
}

/// The mock gives 1000 plus its number for most attributes.
fn query_reports_every_gpu() -> Result {
    let report: Value =
        serde_json::from_str(&expect(&mut ironwarp(Some("count=2,capability=80"), &["query", "--json"])?, 0, &[])?)?;
    let second = &report["devices"][1];
    let fields = ["name", "capability", "cores", "max_grid_size", "pci", "l2_cache_bytes", "peers", "tier"]
        .map(|key| &second[key]);
    assert_eq!(
        json!(fields),
        json!(["Mock GPU", "8.0", 132 * 64, [1005, 1006, 1007], [1050, 1033, 1034], 1038, [0], "sm_80"])
    );
    assert_eq!(report["driver_version"], "13.0");
    expect(&mut ironwarp(Some("capability=61"), &["query"])?, 0, &["Device 0: \"Mock GPU\"", "Warp size:", "too old"])?;
    expect(&mut ironwarp(None, &["query"])?, 0, &["using cpu, because", "Device cpu"]).map(drop)
}

fn bench_writes_its_rows() -> Result {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("bench.json");
    let mut bench = ironwarp(
        None,
        &[
            "bench",
            "--device=emulator",
            "--only=add",
            "--only=tall",
            "--only=graph",
            "--only=gemv and",
            "--only=f64",
            "--json",
        ],
    )?;
    expect(bench.arg(&path), 0, &["GB/s", "TFLOP/s", "geometric mean"])?;
    let report: Value = serde_json::from_slice(&fs::read(path)?)?;
    let rows = report["rows"].as_array().unwrap();
    assert_eq!((rows.len(), &rows[0]["peer_name"]), (14, &json!("copy")));
    assert!(
        rows.iter()
            .all(|row| row["ironwarp"]["rate"].as_f64() > Some(0.0) && row["ironwarp"]["error"].as_f64() < Some(1e-5))
    );
    expect(ironwarp(None, &["bench", "--json"])?.arg(folder.path().join("absent/x.json")), 1, &["cannot write"])
        .map(drop)
}

fn loading_takes_little_more_than_the_file() -> Result {
    if !fs::read_to_string("/proc/self/status").is_ok_and(|status| status.contains("VmHWM")) {
        skip!("the system does not report peak memory");
    }
    let file = tempfile::NamedTempFile::new()?;
    Tensor::zeros([4096, 4096], DType::F32, &Device::cpu())?.t().save_npy(&file)?;
    expect(child("load_a_large_file", None)?.arg(file.path()), 0, &[]).map(drop)
}

fn load_a_large_file() -> Result {
    let peak = || -> Result<f64> {
        let status = fs::read_to_string("/proc/self/status")?;
        Ok(1024.0 * status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<f64>()?)
    };
    let (path, before) = (std::env::args().nth(1).unwrap(), peak()?);
    let _loaded = Tensor::load_npy(&path, &Device::cpu())?;
    let ratio = (peak()? - before) / fs::metadata(path)?.len() as f64;
    assert!((0.9..1.2).contains(&ratio), "loading took {ratio} times the file");
    Ok(())
}
