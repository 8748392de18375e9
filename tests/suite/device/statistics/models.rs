//! QR, least squares and linear models.

use ironwarp::stats::{self, ModelOptions};
use ironwarp::{DType, Device};

use super::*;

/// Employment and its six predictors, from J. W. Longley (1967), as NIST's Statistical Reference Datasets give them. The
/// certified values below are NIST's.
pub const LONGLEY: [[f64; 7]; 16] = [
    [60323.0, 83.0, 234289.0, 2356.0, 1590.0, 107608.0, 1947.0],
    [61122.0, 88.5, 259426.0, 2325.0, 1456.0, 108632.0, 1948.0],
    [60171.0, 88.2, 258054.0, 3682.0, 1616.0, 109773.0, 1949.0],
    [61187.0, 89.5, 284599.0, 3351.0, 1650.0, 110929.0, 1950.0],
    [63221.0, 96.2, 328975.0, 2099.0, 3099.0, 112075.0, 1951.0],
    [63639.0, 98.1, 346999.0, 1932.0, 3594.0, 113270.0, 1952.0],
    [64989.0, 99.0, 365385.0, 1870.0, 3547.0, 115094.0, 1953.0],
    [63761.0, 100.0, 363112.0, 3578.0, 3350.0, 116219.0, 1954.0],
    [66019.0, 101.2, 397469.0, 2904.0, 3048.0, 117388.0, 1955.0],
    [67857.0, 104.6, 419180.0, 2822.0, 2857.0, 118734.0, 1956.0],
    [68169.0, 108.4, 442769.0, 2936.0, 2798.0, 120445.0, 1957.0],
    [66513.0, 110.8, 444546.0, 4681.0, 2637.0, 121950.0, 1958.0],
    [68655.0, 112.6, 482704.0, 3813.0, 2552.0, 123366.0, 1959.0],
    [69564.0, 114.2, 502601.0, 3931.0, 2514.0, 125368.0, 1960.0],
    [69331.0, 115.7, 518173.0, 4806.0, 2572.0, 127852.0, 1961.0],
    [70551.0, 116.9, 554894.0, 4007.0, 2827.0, 130081.0, 1962.0],
];
pub const LONGLEY_COEFFICIENTS: [f64; 7] = [
    -3_482_258.634_595_82,
    15.061_872_271_373_3,
    -0.035_819_179_292_591,
    -2.020_229_803_816_83,
    -1.033_226_867_173_59,
    -0.051_104_105_653_580_7,
    1_829.151_464_613_55,
];
const LONGLEY_ERRORS: [f64; 7] = [
    890_420.383_607_373,
    84.914_925_774_766_9,
    0.033_491_007_772_243_2,
    0.488_399_681_651_699,
    0.214_274_163_161_675,
    0.226_073_200_069_37,
    455.478_499_142_212,
];

fn product(a: &[f64], b: &[f64], sizes: [usize; 3]) -> Vec<f64> {
    exact_product(a, b, sizes).into_iter().map(|[sum, _]| sum).collect()
}

pub fn qr_has_orthonormal_columns_and_the_rank(device: &Device) -> Result {
    let (mut random, long) = (Random::new(9), scaled(device, [7, 50, 50]));
    for ([m, n], rank, dtype) in
        [([long, 4], 4, DType::F32), ([4, long], 4, DType::F64), ([long, 5], 2, DType::F64), ([3, 2], 0, DType::F64)]
    {
        let [left, right] = [m, n].map(|len| random.values(len * rank, dtype));
        let values = if rank == 0 { vec![0.0; m * n] } else { product(&left, &right, [m, n, rank]) };
        let (found, short, limit) =
            (stats::qr(&upload(&values, &[m, n], dtype, device)?)?, m.min(n), [20.0 * epsilon(dtype), 1.0]);
        let (q, r) = (download(&found.q)?, download(&found.r)?);
        let pivoted = Vec::from_iter((0..m * n).map(|i| values[i - i % n + found.pivots[i % n]]));
        assert_close(&product(&q, &r, [m, n, short]), &pivoted, limit, "Q R");
        let unit = Vec::from_iter((0..short * short).map(|i| f64::from(i % (short + 1) == 0)));
        assert_close(&product(&download(&found.q.t())?, &q, [short, short, m]), &unit, limit, "Qᵀ Q");
        assert!((0..short * n).all(|i| i % n >= i / n || r[i] == 0.0), "{r:?}");
        assert!((0..rank).map(|k| -r[k * n + k].abs()).is_sorted(), "{r:?}");
        assert_eq!(found.rank, rank);
    }
    Ok(())
}

pub fn least_squares_gives_the_shortest_solution(device: &Device) -> Result {
    let solved = |a: &[f64], cols: usize, b: &[f64]| -> Result<_> {
        let a = upload(a, &[b.len(), cols], DType::F64, device)?;
        let (x, rank) = stats::least_squares(&a, &upload(b, &[b.len()], DType::F64, device)?)?;
        Ok([download(&x)?, vec![rank as f64]].concat())
    };
    // A line through three points; the same with a column that is twice another; and one equation.
    assert_close(
        &solved(&[1.0, 0.0, 1.0, 1.0, 1.0, 2.0], 2, &[6.0, 0.0, 0.0])?,
        &[5.0, -3.0, 2.0],
        [1e-14, 1.0],
        "tall",
    );
    let aliased = [1.0, 0.0, 0.0, 1.0, 1.0, 2.0, 1.0, 2.0, 4.0];
    assert_close(&solved(&aliased, 3, &[6.0, 0.0, 0.0])?, &[5.0, -0.6, -1.2, 2.0], [1e-14, 1.0], "aliased");
    assert_close(&solved(&[3.0, 4.0], 2, &[50.0])?, &[6.0, 8.0, 1.0], [1e-14, 1.0], "wide");
    assert_same(&solved(&[0.0; 4], 2, &[1.0, 2.0])?, &[0.0; 3], "zeros");
    Ok(())
}

pub fn longley_has_the_certified_values(device: &Device) -> Result {
    let table = upload(LONGLEY.as_flattened(), &[16, 7], DType::F64, device)?;
    let model = stats::linear_model(&table.slice(1, 1..)?, &table.select(1, 0)?, &ModelOptions::default())?;
    assert_close(&model.coefficients, &LONGLEY_COEFFICIENTS, [1e-11, 0.0], "coefficients");
    assert_close(&model.standard_errors, &LONGLEY_ERRORS, [1e-11, 0.0], "standard errors");
    assert_close(&[model.sigma, model.r_squared], &[304.854_073_561_965, 0.995_479_004_577_296], [1e-12, 0.0], "fit");
    assert_eq!((model.rank, model.observations), (7, 16));
    Ok(())
}

pub fn models_leave_out_gaps_and_aliased_columns(device: &Device) -> Result {
    const NAN: f64 = f64::NAN;
    // The columns are x, a constant, 2 x and y. In the whole rows, y is 5 − 3 x, and then 1, −2 and 1 more.
    let rows =
        [[0.0, 7.0, 0.0, 6.0], [NAN, 7.0, 1.0, 9.0], [1.0, 7.0, 2.0, 0.0], [2.0, 7.0, 4.0, 0.0], [5.0, 7.0, 3.0, NAN]];
    let table = upload(rows.as_flattened(), &[5, 4], DType::F64, device)?;
    let (x, y, mut options, limit) = (table.slice(1, ..3)?, table.select(1, 3)?, ModelOptions::default(), [1e-14, 1.0]);
    let model = stats::linear_model(&x, &y, &options)?;
    assert_close(&model.coefficients, &[5.0, -3.0, NAN, NAN], limit, "coefficients");
    assert_close(&model.standard_errors, &[5f64.sqrt(), 3f64.sqrt(), NAN, NAN], limit, "standard errors");
    assert_close(&download(&model.residuals)?, &[1.0, NAN, -2.0, 1.0, NAN], limit, "residuals");
    assert_close(&[model.sigma, model.r_squared], &[6f64.sqrt(), 0.75], limit, "fit");
    assert_eq!((model.rank, model.observations), (2, 3));
    let constant = stats::linear_model(&x.slice(1, 1..2)?, &y, &options)?;
    assert_close(&constant.coefficients, &[3.75, NAN], limit, "only a constant");
    options.intercept = false;
    assert_close(&stats::linear_model(&x, &y, &options)?.coefficients, &[-3.0, 5.0 / 7.0, NAN], limit, "no intercept");
    Ok(())
}
