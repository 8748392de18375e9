//! Correlations, distances, clustering and linear models, against their definitions in f64.

mod clusters;
mod models;
mod pairs;

use ironwarp::{DType, Device, Tensor};

use self::clusters::*;
use self::models::*;
pub use self::models::{LONGLEY, LONGLEY_COEFFICIENTS};
use self::pairs::*;
use crate::support::*;
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    correlations_follow_their_definitions,
    kendall_takes_long_tables,
    constant_columns_have_no_correlation,
    distances_follow_their_definitions,
    offsets_and_near_points_keep_their_digits,
    large_results_are_filled_in_panels,
    results_past_memory_and_bad_arguments_are_refused,
    each_merge_joins_the_closest_clusters,
    ties_merge_as_in_scipy,
    large_trees_are_the_cpus,
    centroid_and_median_trees_are_the_cpus,
    trees_are_cut_and_ordered,
    kmeans_finds_separate_groups,
    neighbours_come_nearest_first,
    qr_has_orthonormal_columns_and_the_rank,
    least_squares_gives_the_shortest_solution,
    longley_has_the_certified_values,
    models_leave_out_gaps_and_aliased_columns,
];

type Rows = Vec<Vec<f64>>;

fn random_rows(random: &mut Random, [rows, cols]: [usize; 2], dtype: DType) -> Rows {
    (0..rows).map(|_| random.values(cols, dtype)).collect()
}

fn matrix(rows: &[Vec<f64>], dtype: DType, device: &Device) -> Result<Tensor> {
    upload(&rows.concat(), &[rows.len(), rows[0].len()], dtype, device)
}

fn euclidean(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

fn each_pair(a: &Rows, b: &Rows, measure: impl Fn(&[f64], &[f64]) -> f64) -> Vec<f64> {
    a.iter().flat_map(|a| b.iter().map(|b| measure(a, b))).collect()
}

/// Within `relative` times its size or `floor`, whichever is larger; or both NaN.
#[track_caller]
pub fn assert_close(got: &[f64], expected: &[f64], [relative, floor]: [f64; 2], context: &str) {
    assert_eq!(got.len(), expected.len(), "{context}");
    for (i, (got, expected)) in got.iter().zip(expected).enumerate() {
        let is_close = (got - expected).abs() <= relative * expected.abs().max(floor) || got == expected;
        assert!(is_close || got.is_nan() && expected.is_nan(), "{context}: element {i} is {got:e}, not {expected:e}");
    }
}
