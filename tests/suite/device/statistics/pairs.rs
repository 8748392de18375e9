//! Correlations and distances.

use std::cell::RefCell;
use std::rc::Rc;

use ironwarp::stats::{self, Coefficient, Linkage, Metric};
use ironwarp::{DType, Device, ErrorKind, Tensor};

use super::*;

/// The values of both, where neither is missing.
fn shared(a: &[f64], b: &[f64]) -> (Vec<f64>, Vec<f64>) {
    a.iter().zip(b).filter(|(a, b)| !a.is_nan() && !b.is_nan()).unzip()
}

fn pearson(a: &[f64], b: &[f64]) -> f64 {
    let [a, b] = [a, b].map(|x| {
        let mean = x.iter().map(|value| value - x[0]).sum::<f64>() / x.len() as f64;
        Vec::from_iter(x.iter().map(|value| value - x[0] - mean))
    });
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt()
}

fn coefficient(kind: Coefficient, a: &[f64], b: &[f64]) -> f64 {
    let ((a, b), sign) = (shared(a, b), |x: f64, y: f64| f64::from(i8::from(x > y) - i8::from(x < y)));
    // A rank, less the mean one, is half the sum of these signs.
    let ranks = |x: &[f64]| Vec::from_iter(x.iter().map(|&own| x.iter().map(|&other| sign(own, other)).sum::<f64>()));
    let signs = |x: &[f64]| Vec::from_iter(x.iter().flat_map(|&own| x.iter().map(move |&other| sign(own, other))));
    match kind {
        Coefficient::Pearson => pearson(&a, &b),
        Coefficient::Spearman => pearson(&ranks(&a), &ranks(&b)),
        _ => pearson(&signs(&a), &signs(&b)),
    }
}

fn distance(metric: Metric, a: &[f64], b: &[f64]) -> f64 {
    let (depth, (a, b)) = (a.len() as f64, shared(a, b));
    let sum = |term: &dyn Fn(f64, f64) -> f64| {
        a.iter().zip(&b).map(|(&a, &b)| term(a, b)).sum::<f64>() * depth / a.len() as f64
    };
    match metric {
        _ if a.is_empty() => f64::NAN,
        Metric::Euclidean => sum(&|a, b| (a - b).powi(2)).sqrt(),
        Metric::Manhattan => sum(&|a, b| (a - b).abs()),
        Metric::Maximum => a.iter().zip(&b).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max),
        Metric::Canberra => sum(&|a, b| if a == b { 0.0 } else { (a - b).abs() / (a.abs() + b.abs()) }),
        Metric::Binary => {
            sum(&|a, b| ((a == 0.0) != (b == 0.0)).into()) / sum(&|a, b| (a != 0.0 || b != 0.0).into()).max(1.0)
        }
        Metric::Minkowski(power) => sum(&|a, b| (a - b).abs().powf(power)).powf(1.0 / power),
        _ => 1.0 - pearson(&a, &b),
    }
}

/// Quarters, so that there are ties and zeros. With `gaps`, every other row lacks some values.
fn coarse(random: &mut Random, shape: [usize; 2], gaps: bool) -> Rows {
    let mut rows = random_rows(random, shape, DType::F64);
    for (index, row) in rows.iter_mut().enumerate() {
        for value in row {
            *value =
                if gaps && index % 2 == 0 && random.up_to(5) == 1 { f64::NAN } else { (*value * 4.0).round() / 4.0 };
        }
    }
    rows
}

const KINDS: [Coefficient; 3] = [Coefficient::Pearson, Coefficient::Spearman, Coefficient::Kendall];
/// Whether there are gaps, whether there is a second table, and the dtype.
const CASES: [(bool, bool, DType); 4] =
    [(false, false, DType::F32), (false, true, DType::F64), (true, false, DType::F64), (true, true, DType::F32)];

pub fn correlations_follow_their_definitions(device: &Device) -> Result {
    let (mut random, [count, len]) = (Random::new(1), scaled(device, [[5, 13], [21, 37], [21, 37]]));
    for (gaps, has_second, dtype) in CASES {
        let a = coarse(&mut random, [count, len], gaps);
        let b = if has_second { coarse(&mut random, [3, len], gaps) } else { a.clone() };
        let (x, y) = (matrix(&a, dtype, device)?.t(), matrix(&b, dtype, device)?.t());
        for kind in KINDS {
            let (found, context) =
                (stats::correlation(&x, has_second.then_some(&y), kind)?, format!("{kind:?} {dtype} {gaps}"));
            assert_eq!((found.coefficients.shape(), found.coefficients.dtype()), (&[count, b.len()][..], dtype));
            let (got, counts) = (download(&found.coefficients)?, each_pair(&a, &b, |a, b| shared(a, b).0.len() as f64));
            assert_close(
                &got,
                &each_pair(&a, &b, |a, b| coefficient(kind, a, b)),
                [8.0 * epsilon(dtype), 1.0],
                &context,
            );
            assert_same(&download(&found.counts.to_dtype(DType::F64)?)?, &counts, &context);
            let scores = got.iter().zip(counts).map(|(r, count)| r * ((count - 2.0) / (1.0 - r * r)).sqrt());
            assert_close(&download(&found.t_scores()?)?, &Vec::from_iter(scores), [1e-6, 1.0], &context);
        }
    }
    Ok(())
}

/// The host counts these.
pub fn kendall_takes_long_tables(device: &Device) -> Result {
    // Each observation is there many times, which multiplies every count of pairs that do not tie alike.
    let (rows, copies) = (coarse(&mut Random::new(1), [3, 30], true), 1000);
    let x = matrix(
        &Vec::from_iter(rows.iter().map(|row| row.repeat(scaled(device, [3, copies, copies])))),
        DType::F64,
        device,
    )?;
    let expected = each_pair(&rows, &rows, |a, b| coefficient(Coefficient::Kendall, a, b));
    for second in [None, Some(&x.t())] {
        let got = stats::correlation(&x.t(), second, Coefficient::Kendall)?.coefficients;
        assert_close(&download(&got)?, &expected, [1e-15, 1.0], "tau");
    }
    Ok(())
}

pub fn constant_columns_have_no_correlation(device: &Device) -> Result {
    const NAN: f64 = f64::NAN;
    // The last is constant over what it shares with the second.
    let rows = [vec![0.1, 0.1, 0.1, 0.1], vec![1.0, 2.0, 4.0, NAN], vec![0.7, 0.7, 0.7, 5.0]];
    for kind in KINDS {
        let got = stats::correlation(&matrix(&rows, DType::F64, device)?.t(), None, kind)?.coefficients;
        assert_same(&download(&got)?, &[NAN, NAN, NAN, NAN, 1.0, NAN, NAN, NAN, 1.0], &format!("{kind:?}"));
        let got = stats::correlation(&matrix(&rows, DType::F32, device)?.slice(1, ..3)?.t(), None, kind)?.coefficients;
        assert_same(&download(&got)?, &[NAN, NAN, NAN, NAN, 1.0, NAN, NAN, NAN, NAN], &format!("{kind:?}"));
    }
    Ok(())
}

pub fn distances_follow_their_definitions(device: &Device) -> Result {
    use Metric::*;
    let (mut random, [count, depth]) = (Random::new(2), scaled(device, [[9, 19], [131, 70], [131, 70]]));
    for (gaps, has_second, dtype) in CASES {
        let a = coarse(&mut random, [count, depth], gaps);
        let b = if has_second { coarse(&mut random, [67, depth], gaps) } else { a.clone() };
        let (x, y) = (matrix(&a, dtype, device)?, matrix(&b, dtype, device)?.to_column_major()?);
        for metric in [Euclidean, Manhattan, Maximum, Canberra, Binary, Minkowski(2.5), Correlation] {
            let got = stats::distances(&x, has_second.then_some(&y), metric)?;
            assert_eq!((got.shape(), got.dtype()), (&[count, b.len()][..], dtype));
            let expected = each_pair(&a, &b, |a, b| distance(metric, a, b));
            assert_close(
                &download(&got)?,
                &expected,
                [16.0 * epsilon(dtype), 1.0],
                &format!("{metric:?} {dtype} {gaps}"),
            );
        }
    }
    Ok(())
}

/// The sizes are those from which f32 takes a matrix product.
pub fn offsets_and_near_points_keep_their_digits(device: &Device) -> Result {
    let mut random = Random::new(3);
    for (dtype, offset) in [(DType::F32, 1e4), (DType::F64, 1e12)] {
        let mut rows = random_rows(&mut random, [66, 65], dtype);
        rows.iter_mut().flatten().for_each(|value| *value = round(*value + offset, dtype));
        // A copy, a point two steps from another, and one far from all the rest.
        (rows[1], rows[65], rows[3]) = (rows[0].clone(), rows[2].clone(), random.values(65, dtype));
        rows[65][7] = round(rows[65][7] * (1.0 + epsilon(dtype)), dtype);
        let (x, limit) = (matrix(&rows, dtype, device)?, 40.0 * epsilon(dtype));
        for second in [None, Some(&x)] {
            let got = download(&stats::distances(&x, second, Metric::Euclidean)?)?;
            assert_close(&got, &each_pair(&rows, &rows, euclidean), [limit, 0.0], "distances");
        }
        rows.truncate(6);
        for gap in [offset, f64::NAN] {
            // Without its outlier, the mean of row 4 is far from that of all its values.
            (rows[4][0], rows[5][0]) = (round(-offset, dtype), gap);
            let got = stats::correlation(&matrix(&rows, dtype, device)?.t(), None, Coefficient::Pearson)?.coefficients;
            let expected = each_pair(&rows, &rows, |a, b| coefficient(Coefficient::Pearson, a, b));
            assert_close(&download(&got)?, &expected, [limit, 1.0], "correlations");
        }
    }
    Ok(())
}

pub fn large_results_are_filled_in_panels(device: &Device) -> Result {
    let ([count, depth], shares) =
        (scaled(device, [[260, 3], [700, 70], [4200, 70]]), Rc::new(RefCell::new(Vec::new())));
    let rows = random_rows(&mut Random::new(4), [count, depth], DType::F32);
    let (x, heard) = (matrix(&rows, DType::F32, device)?, shares.clone());
    let got = stats::watched(
        move |_, share| heard.borrow_mut().push(share),
        || stats::distances(&x, None, Metric::Euclidean),
    )?;
    assert_close(&download(&got)?, &each_pair(&rows, &rows, euclidean), [3e-6, 0.0], "distances");
    assert_eq!(got.equal(got.t()).all(..)?.item()?, 1.0);
    let shares = shares.take();
    assert!(shares.is_sorted() && shares.last() == Some(&1.0), "{shares:?}");
    if count > 300 {
        assert!(shares.len() > 1);
        let got = stats::correlation(&x.t(), None, Coefficient::Pearson)?.coefficients;
        let sampled = Vec::from_iter(rows.iter().step_by(41).cloned());
        assert_close(
            &download(&got.slice_step(0, .., 41)?)?,
            &each_pair(&sampled, &rows, pearson),
            [1e-6, 1.0],
            "correlations",
        );
    }
    Ok(())
}

pub fn results_past_memory_and_bad_arguments_are_refused(device: &Device) -> Result {
    let tall = Tensor::ones([1, 2], DType::F64, device)?.broadcast_to([3_000_000, 2])?;
    let refusals = [
        stats::distances(&tall, None, Metric::Euclidean),
        stats::linkage(&tall, Metric::Euclidean, Linkage::Ward),
        stats::correlation(&tall.t(), None, Coefficient::Pearson).map(|found| found.counts),
    ];
    for refusal in refusals {
        assert_eq!(refusal.as_ref().map_err(ironwarp::Error::kind).err(), Some(ErrorKind::OutOfMemory));
        assert_error(
            refusal,
            if cfg!(target_os = "linux") { "3000000 × 3000000 result of f64 has 72000.0 GB" } else { "" },
        );
    }
    let x = counting(&[3, 2], device)?;
    assert_error(stats::distances(&x, Some(&x.t()), Metric::Euclidean), "the points have 2 and 3 coordinates");
    assert_error(stats::distances(&x, None, Metric::Minkowski(0.0)), "power must be above 0");
    assert_error(stats::distances(&x.slice(0, ..0)?, None, Metric::Euclidean), "not shape [0, 2]");
    assert_error(stats::correlation(&x, Some(&x.t()), Coefficient::Pearson), "3 and 2 observations");
    assert_error(stats::linkage(&x, Metric::Manhattan, Linkage::Ward), "needs Euclidean distances");
    assert_error(stats::linkage(&x.slice(0, ..1)?, Metric::Euclidean, Linkage::Ward), "at least two points");
    assert_error(
        stats::linkage(&(1 / &x).eval()?, Metric::Euclidean, Linkage::Single),
        "points 0 and 1, counted from 0",
    );
    assert_error(
        stats::linkage_of_distances(&counting(&[2, 2], device)?, Linkage::Single),
        "[0, 1] is 1 and [1, 0] is 2",
    );
    assert_error(stats::qr(&(1 / &x).eval()?), "a[0, 0] is inf");
    assert_error(stats::nearest(&x, &x, 4, Metric::Euclidean), "from 1 to the 3 points");
    assert_error("spearmann".parse::<Coefficient>(), "they are pearson, spearman, kendall");
    Ok(())
}
