//! Z-scores, Spearman's distance and Newick's format.

use ironwarp::stats::{self, Linkage, Metric};
use ironwarp::{DType, Device};

use super::statistics::assert_close;
use crate::support::*;
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests =
    named![scaling_gives_z_scores, spearmans_distance_is_of_the_ranks, trees_are_written_as_newick];

const NAN: f64 = f64::NAN;

fn scaling_gives_z_scores(device: &Device) -> Result {
    // A plain column, and ones with a gap, a large offset, tiny values, a constant whose mean is rounded, and an infinity.
    let columns = [
        ([1.0, 2.0, 3.0, 10.0], [-3.0, -2.0, -1.0, 6.0].map(|centred: f64| centred / (50f64 / 3.0).sqrt())),
        ([4.0, NAN, 0.0, 2.0], [1.0, NAN, -1.0, 0.0]),
        ([1e15 + 1.0, 1e15, 1e15, 1e15], [1.5, -0.5, -0.5, -0.5]),
        ([0.0, 0.0, 0.0, -1e-200], [0.5, 0.5, 0.5, -1.5]),
        ([0.1, 0.1, NAN, 0.1], [NAN; 4]),
        ([1.0, f64::INFINITY, 2.0, 3.0], [NAN; 4]),
        ([NAN, NAN, 7.0, NAN], [NAN; 4]),
    ];
    let (given, expected) = (columns.map(|column| column.0).concat(), columns.map(|column| column.1).concat());
    let rows = upload(&given, &[columns.len(), 4], DType::F64, device)?;
    assert_close(&download(&stats::scale(&rows, 1)?)?, &expected, [1e-15, 1.0], "rows");
    assert_close(&download(&stats::scale(&rows.t(), 0)?.t())?, &expected, [1e-15, 1.0], "columns");
    for (dtype, result) in [(DType::U8, DType::F64), (DType::F16, DType::F32)] {
        let scaled = stats::scale(&upload(&[200.0, 0.0, 100.0], &[3, 1], dtype, device)?, 0)?;
        assert_eq!(scaled.dtype(), result);
        assert_close(&download(&scaled)?, &[1.0, -1.0, 0.0], [1e-15, 1.0], "another dtype");
    }
    assert_error(stats::scale(&rows, 2), "axis 2");
    assert_error(stats::scale(&rows.select(0, 0)?, 0), "it takes a matrix");
    Ok(())
}

fn spearmans_distance_is_of_the_ranks(device: &Device) -> Result {
    let rows = [[1.0, 2.0, 3.0, 400.0], [9.0, 3.0, 1.0, 0.0], [5.0, 5.0, 7.0, 6.0], [2.0, NAN, 1.0, 3.0]];
    let table = upload(rows.as_flattened(), &[4, 4], DType::F64, device)?;
    // The third row's ranks are 1.5, 1.5, 4 and 3. The last row shares three columns with each of the others.
    let rho = 3.5 / (5.0f64 * 4.5).sqrt();
    let expected = [
        [0.0, 2.0, 1.0 - rho, 0.5],
        [2.0, 0.0, 1.0 + rho, 1.5],
        [1.0 - rho, 1.0 + rho, 0.0, 1.5],
        [0.5, 1.5, 1.5, 0.0],
    ];
    for count in [3, 4] {
        let points = table.slice(0, ..count)?;
        let expected = Vec::from_iter(expected[..count].iter().flat_map(|row| &row[..count]).copied());
        let all = stats::distances(&points, None, "spearman".parse()?)?;
        assert_close(&download(&all)?, &expected, [1e-15, 1.0], "one table");
        let some = stats::distances(&points.slice(0, ..2)?, Some(&points), Metric::Spearman)?;
        assert_close(&download(&some)?, &expected[..2 * count], [1e-15, 1.0], "two tables");
    }
    table.select(0, 2)?.assign(1)?;
    let refused = stats::linkage(&table, Metric::Spearman, Linkage::Average).unwrap_err();
    assert_eq!(refused.place(), Some([0, 2]), "{refused}");
    let (_, nearest) = stats::nearest(&table.slice(0, 1..3)?, &table.slice(0, ..1)?, 1, Metric::Spearman)?;
    assert_eq!(nearest.to_vec::<i64>()?, [0]);
    Ok(())
}

fn trees_are_written_as_newick(device: &Device) -> Result {
    let tree = upload(&[0.0, 2.0, 1.0, 2.0, 1.0, 3.0, 5.0, 3.0], &[2, 4], DType::F64, device)?;
    assert_eq!(stats::newick(&tree, None)?, "(2:2.5,(1:0.5,3:0.5):2.0);\n");
    let names = ["a_b", "it's (x:1),\ny;", "IL-1.b"].map(String::from);
    assert_eq!(stats::newick(&tree, Some(&names))?, "('it''s (x:1), y;':2.5,('a_b':0.5,IL-1.b:0.5):2.0);\n");
    assert_error(stats::newick(&tree, Some(&names[1..])), "there are 2 names for 3 points");
    tree.at([1, 2])?.assign(NAN)?;
    assert_error(stats::newick(&tree, None), "row 1 of the linkage table has the height NaN");

    // Each merge adds one point, so the tree is as deep as it can be.
    let merges = scaled(device, [100, 50_000, 50_000]);
    let merge = |row: usize| [row + 1, if row == 0 { 0 } else { merges + row }, row, row + 2].map(|value| value as f64);
    let chain = upload(&Vec::from_iter((0..merges).flat_map(merge)), &[merges, 4], DType::F64, device)?;
    assert_eq!(stats::newick(&chain, None)?.matches('(').count(), merges);
    Ok(())
}
