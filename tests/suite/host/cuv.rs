//! Runs the expressions in `docs/cuv.md`, and compares them with the functors' definitions.

use ironwarp::io::Archive;
use ironwarp::{DType, Device};

use super::{expect, on_each_device};
use crate::support::{download, upload};
use crate::{HostTests, Result};

pub const TESTS: HostTests = named![the_table_gives_each_functor];

const PAGE: &str = include_str!("../../../docs/cuv.md");
const A: f64 = 0.375;
const B: f64 = 1.75;
const VALUES: [f64; 10] = [-2.5, -0.75, -0.0, 0.0, 0.125, 0.25, A, 0.8125, 1.5, 3.0];

fn slope(function: impl Fn(f64) -> f64, at: f64) -> f64 {
    (function(at + 1e-7) - function(at - 1e-7)) / 2e-7
}

fn divergence(p: f64, q: f64) -> f64 {
    p * (p / q).ln() + (1.0 - p) * ((1.0 - p) / (1.0 - q)).ln()
}

fn of_one(name: &str, x: f64) -> f64 {
    match name {
        "COPY" => x,
        "NEGATE" => -x,
        "EXP" => x.exp(),
        "LOG" => x.ln(),
        "LOG1P" => (1.0 + x).ln(),
        "ENERG" => -x.ln(),
        "SIN" => x.sin(),
        "COS" => x.cos(),
        "SQUARE" => x * x,
        "SQRT" => x.sqrt(),
        "ABS" => x.abs(),
        "SIGN" => x.signum(),
        "INV" => (x + 1e-8).recip(),
        "SUBLIN" => 1.0 - x,
        "SMAX" => (x.recip() - 1.0) * x,
        "POSLIN" => x.max(0.0),
        "SIGM" => 1.0 / (1.0 + (-x / A).exp()),
        "DSIGM" => x - x * x,
        "TANH" => A * (B * x).tanh(),
        "DTANH" => B / A * (A * A - x * x),
        "RECT" => (1.0 + (A * x).exp()).ln() / A,
        "DRECT" => 1.0 - (-A).exp() / x,
        "RSUB" => A - x,
        "RDIV" => A / x,
        "DPOW" => A * x.powf(A - 1.0),
        "LOGADDEXP_GRAD" => x.exp() / (A.exp() + x.exp()),
        "ROBUST_ABS" => (x * x + A).sqrt(),
        "DROBUST_ABS" => slope(|x| of_one("ROBUST_ABS", x), x),
        "BERNOULLI_KL" | "DBERNOULLI_KL" => of_two(name, A, x),
        "LT" => (x < A).into(),
        "GT" => (x > A).into(),
        "LEQ" => (x <= A).into(),
        "GEQ" => (x >= A).into(),
        "AXPB" => A * x + B,
        _ => of_two(name, x, A),
    }
}

fn of_two(name: &str, x: f64, y: f64) -> f64 {
    match name {
        "ADD" => x + y,
        "SUBTRACT" => x - y,
        "MULT" => x * y,
        "DIV" => x / y,
        "MIN" => x.min(y),
        "MAX" => x.max(y),
        "POW" => x.powf(y),
        "1ST" => x,
        "2ND" => y,
        "EQ" => (x == y).into(),
        "AND" => (x != 0.0 && y != 0.0).into(),
        "OR" => (x != 0.0 || y != 0.0).into(),
        "ATAN2" => x.atan2(y),
        "NORM" => (x * x + y * y).sqrt(),
        "AXPY" => A * x + y,
        "XPBY" => x + A * y,
        "AXPBY" => A * x + B * y,
        "LOGADDEXP" => (x.exp() + y.exp()).ln(),
        "LOGADDEXP_GRAD" => slope(|y| of_two("LOGADDEXP", x, y), y),
        "LOGCE_OF_LOGISTIC" => (1.0 + y.exp()).ln() - x * y,
        "BERNOULLI_KL" => divergence(x, y),
        "EPSILON_INSENSITIVE_LOSS" => ((y - x).abs() - A).max(0.0).powi(2),
        "HINGE_LOSS" => (A - x * y).max(0.0),
        "SQHINGE_LOSS" => (A - x * y).max(0.0).powi(2),
        // At the hinge itself CUV's derivative is open.
        "DHINGE_LOSS" if x * y == A => f64::NAN,
        _ => slope(|y| of_two(name.strip_prefix('D').expect("it is a functor"), x, y), y),
    }
}

/// The name and the expression in each row.
fn rows(table: &str) -> Vec<(&str, &str)> {
    let cells = table.lines().filter_map(|line| line.strip_prefix("| ")?.split_once(" | `"));
    cells.map(|(name, rest)| (name, rest.split('`').next().unwrap())).collect()
}

fn the_table_gives_each_functor() -> Result {
    let (ones, twos) = PAGE.split_once("## Of two tensors").map(|(ones, twos)| (rows(ones), rows(twos))).unwrap();
    let distinct = |rows: &[(&str, &str)]| std::collections::BTreeSet::from_iter(rows.iter().map(|row| row.0)).len();
    assert_eq!([ones.len(), distinct(&ones), twos.len(), distinct(&twos)], [44, 44, 28, 28]);

    let (folder, len, cpu) = (tempfile::tempdir()?, VALUES.len(), Device::cpu());
    upload(&VALUES, &[len, 1], DType::F32, &cpu)?.save_npy(folder.path().join("x.npy"))?;
    upload(&VALUES, &[len], DType::F32, &cpu)?.save_npy(folder.path().join("y.npy"))?;
    let all: Vec<_> = ones.iter().chain(&twos).map(|(_, expression)| *expression).collect();
    let (all, a, b) = (all.join(", "), format!("a={A}"), format!("b={B}"));
    for mut command in on_each_device(&["eval", &all, "x=x.npy", "y=y.npy", &a, &b, "-o", "all.npz"])? {
        expect(command.current_dir(&folder), 0, &[])?;
        let mut results = Archive::open(folder.path().join("all.npz"))?;
        for (row, (name, expression)) in ones.iter().chain(&twos).enumerate() {
            let result = results.load(&format!("arr_{row}"), &cpu)?;
            assert!([DType::F32, DType::Bool].contains(&result.dtype()), "`{expression}` is {}", result.dtype());
            let mut compared = 0;
            for (i, got) in download(&result.to_dtype(DType::F64)?.broadcast_to([len, len])?)?.into_iter().enumerate() {
                let (x, y) = (VALUES[i / len], VALUES[i % len]);
                let expected = if row < ones.len() { of_one(name, x) } else { of_two(name, x, y) };
                // NaN marks what lies outside a functor's domain.
                let is_right = got == expected || (got - expected).abs() <= 2e-6 * expected.abs().max(1.0);
                assert!(is_right || expected.is_nan(), "{name}: `{expression}` at {x}, {y} is {got}, not {expected}");
                compared += usize::from(is_right);
            }
            assert!(compared >= 16, "{name} was compared at {compared} points");
        }
    }
    Ok(())
}
