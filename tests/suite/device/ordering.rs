//! Searches, tallies and selections at sizes that take each of their paths, against plain loops on the host. The Python tests hold
//! the same functions to NumPy.

use std::collections::BTreeMap;

use ironwarp::{Bins, DType, Device, Extreme, Graph, QuantileMethod, Side, Tensor, Unique, key};
use rand::RngExt;

use crate::support::*;
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    searches_in_tables_of_every_size,
    values_on_and_beside_edges_are_counted_right,
    weights_are_summed_exactly,
    weights_of_any_size_are_summed,
    integers_are_counted_in_any_span,
    long_lines_give_their_order_statistics,
    the_top_of_long_lines_keeps_ties_in_order,
    repeated_indices_are_joined,
    a_graph_replays_what_needs_no_wait,
];

const WIDTHS: [DType; 2] = [DType::F32, DType::F64];

fn sorted(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted
}

fn vector(values: &[f64], dtype: DType, device: &Device) -> Result<Tensor> {
    upload(values, &[values.len()], dtype, device)
}

fn searches_in_tables_of_every_size(device: &Device) -> Result {
    let mut random = Random::new(1);
    let count = scaled(device, [9001, 50_001, 3_000_001]);
    for (len, count) in [(1, 5), (33, 1), (4096, count), (4097, 700), (1 << 17, count), (140_003, count)] {
        for dtype in WIDTHS {
            // On this grid, many values equal several of the table's.
            let mut on_a_grid = |len: usize, reach: f64| -> Vec<f64> {
                random.values(len, dtype).iter().map(|value| (value * reach).round() + 0.0).collect()
            };
            let table = sorted(&on_a_grid(len, len as f64 / 4.0));
            let values = on_a_grid(count, len as f64 / 3.0);
            let own = vector(&table, dtype, device)?;
            for side in [Side::Left, Side::Right] {
                let place = |value: &f64| table.partition_point(|x| x < value || side == Side::Right && x == value);
                let expected: Vec<i64> = values.iter().map(|value| place(value) as i64).collect();
                let got = own.searchsorted(&vector(&values, dtype, device)?, side)?.to_vec::<i64>()?;
                assert!(got == expected, "{count} {dtype} in {len}, {side:?}");
            }
        }
    }
    Ok(())
}

/// The sum of the weights in each bin, by comparing with the edges.
fn totals(values: &[f64], weights: impl Iterator<Item = f64>, edges: &[f64]) -> Vec<f64> {
    let bins = edges.len() - 1;
    let mut totals = vec![0.0; bins];
    for (value, weight) in values.iter().zip(weights).filter(|(value, _)| (edges[0]..=edges[bins]).contains(value)) {
        totals[edges.partition_point(|edge| edge <= value).min(bins) - 1] += weight;
    }
    totals
}

fn values_on_and_beside_edges_are_counted_right(device: &Device) -> Result {
    let mut random = Random::new(2);
    let len = scaled(device, [20_001, 100_001, 300_001]);
    // A GPU keeps many bins in shared memory only for many values.
    let copies = scaled(device, [1, 3, 40]);
    for dtype in WIDTHS {
        let mut values = random.values(len, dtype);
        let uneven = vector(&sorted(&random.values(50, dtype)), dtype, device)?;
        let even = [1, 7, 1000, 20_000, 100_000].map(|count| Bins::between(count, -0.7, 0.9));
        for bins in even.into_iter().chain([Bins::Edges(uneven)]) {
            let edges = download(&vector(&[0.0], dtype, device)?.histogram_edges(&bins)?)?;
            for value in values.iter_mut().take(len / 2).step_by(5) {
                *value = round(random.pick(&edges) * (1.0 + random.pick(&[-1.0, 0.0, 1.0]) * epsilon(dtype)), dtype);
            }
            values[1..4].copy_from_slice(&[f64::NAN, f64::INFINITY, edges[edges.len() - 1]]);
            let counts = vector(&values, dtype, device)?.broadcast_to([copies, len])?.histogram(&bins, None)?.counts;
            let expected = totals(&values, std::iter::repeat(copies as f64), &edges);
            assert_same(
                &download(&counts.to_dtype(DType::F64)?)?,
                &expected,
                &format!("{} {dtype} edges", edges.len()),
            );
        }
    }
    Ok(())
}

fn weights_are_summed_exactly(device: &Device) -> Result {
    let mut random = Random::new(3);
    let len = scaled(device, [10_001, 300_001, 3_000_001]);
    let values = random.values(len, DType::F32);
    let own = vector(&values, DType::F32, device)?;
    // Their sums are exact in f64, in any order, although they span several digits and cancel.
    let weights: Vec<f64> = (0..len)
        .map(|_| f64::from(random.0.random_range(-255..=255)) * 2f64.powi(random.pick(&[-11, -3, 0, 9])))
        .collect();
    for (dtype, count) in
        [(DType::F32, 3), (DType::F64, 1), (DType::F64, 300), (DType::F32, 50_000), (DType::F64, 50_000)]
    {
        let histogram = own.histogram(&Bins::between(count, -0.9, 0.9), Some(&vector(&weights, dtype, device)?))?;
        let exact = totals(&values, weights.iter().copied(), &download(&histogram.edges[0])?);
        let expected: Vec<f64> = exact.iter().map(|&sum| round(sum, dtype)).collect();
        assert_same(&download(&histogram.counts)?, &expected, &format!("{count} bins of {dtype}"));
    }
    Ok(())
}

fn weights_of_any_size_are_summed(device: &Device) -> Result {
    let mut random = Random::new(4);
    let len = scaled(device, [3000, 30_000, 300_000]);
    let bins: Vec<i32> = (0..len).map(|index| index as i32 % 3).collect();
    let own = Tensor::from_slice(&bins, [len], device)?;
    let scales = [[1.0, 1e-30, -1e20], [1e-310, 1.0, 1e300], [1.0, f64::INFINITY, f64::NAN], [0.0; 3]];
    for (dtype, scales) in scales.map(|own| (DType::F64, own)).into_iter().chain([(DType::F32, [1e-42, -1e-38, 1e-20])])
    {
        let sizes = random.values(len, DType::F64);
        let weights: Vec<f64> = (0..len).map(|i| round((sizes[i] + 2.0) * scales[i % 3], dtype)).collect();
        let sums = download(&own.bincount(Some(&vector(&weights, dtype, device)?), 0)?)?;
        for (bin, got) in sums.into_iter().enumerate() {
            let expected: f64 = weights[bin..].iter().step_by(3).sum();
            let is_near = (got - expected).abs() <= 1e-12 * expected.abs();
            assert!(is_near || got == expected || got.is_nan() && expected.is_nan(), "{got:e} is not {expected:e}");
        }
    }
    Ok(())
}

fn integers_are_counted_in_any_span(device: &Device) -> Result {
    let mut random = Random::new(5);
    let len = scaled(device, [17_001, 300_001, 3_000_001]);
    let ranges = [(DType::U8, 3..200), (DType::I16, -5..-4), (DType::I32, -9000..7000), (DType::I64, 0..len as i64)];
    for (dtype, range) in ranges.into_iter().chain([(DType::I32, -1 << 30..1 << 30)]) {
        let values: Vec<i64> = (0..len).map(|_| random.0.random_range(range.clone())).collect();
        let mut expected = BTreeMap::<i64, i64>::new();
        values.iter().for_each(|&value| *expected.entry(value).or_default() += 1);
        let own = Tensor::from_slice(&values, [len], device)?.to_dtype(dtype)?;
        let distinct = own.unique_with(Unique::default().with_counts().with_inverse())?;
        assert_eq!(distinct.values.dtype(), dtype);
        let found = distinct.values.to_dtype(DType::I64)?.to_vec::<i64>()?;
        assert!(found.iter().eq(expected.keys()), "{dtype} in {range:?}");
        assert!(distinct.counts.unwrap().to_vec::<i64>()?.iter().eq(expected.values()), "{dtype} in {range:?}");
        let inverse = distinct.inverse.unwrap().to_vec::<i64>()?;
        assert!(inverse.iter().map(|&index| &found[index as usize]).eq(&values), "{dtype} in {range:?}");
    }
    Ok(())
}

fn long_lines_give_their_order_statistics(device: &Device) -> Result {
    let mut random = Random::new(6);
    let q = [0.0, 0.3, 0.300_01, 0.5, 1.0];
    for (dtype, grid, rows) in
        [(DType::F32, 1e9, 2), (DType::F64, 1e18, 1), (DType::I32, 3.0, 1), (DType::I64, 1e15, 1)]
    {
        let len = scaled(device, [1 << 14, 1 << 14, 1 << 18]) * dtype.size() + 6;
        let held = if dtype == DType::F32 { dtype } else { DType::F64 };
        let values: Vec<f64> =
            random.values(rows * len, held).iter().map(|x| round((x * grid).round() + 0.0, held)).collect();
        let own = upload(&values, &[rows, len], held, device)?.to_dtype(dtype)?;
        let lines: Vec<Vec<f64>> = values.chunks(len).map(sorted).collect();
        let at = |q: f64| lines.iter().map(move |line| line[(q * (len - 1) as f64) as usize]);
        let got = own.quantiles(&q, [1], QuantileMethod::Lower)?.to_dtype(DType::F64)?;
        assert_same(&download(&got)?, &q.into_iter().flat_map(at).collect::<Vec<_>>(), &format!("{dtype}"));
        if dtype == DType::F32 {
            own.at([0, 77])?.assign(f64::NAN)?;
            let middle = round(lines[1][len / 2 - 1] + lines[1][len / 2], dtype) / 2.0;
            assert_same(&download(&own.median([1])?)?, &[f64::NAN, middle], "the median");
        }
    }
    Ok(())
}

fn the_top_of_long_lines_keeps_ties_in_order(device: &Device) -> Result {
    const K: usize = 40;
    let len = 70_001;
    let mut values: Vec<f64> =
        Random::new(7).values(2 * len, DType::F32).iter().map(|x| (x * 3000.0).round() + 0.0).collect();
    values[5] = f64::NAN;
    let own = upload(&values, &[2, len], DType::F32, device)?.t();
    for extreme in [Extreme::Smallest, Extreme::Largest] {
        let (top, indices) = own.top_k(K, 0, extreme)?;
        for (column, line) in values.chunks(len).enumerate() {
            let mut order: Vec<usize> = (0..len).collect();
            order.sort_by(|&a, &b| {
                if extreme == Extreme::Smallest { line[a].total_cmp(&line[b]) } else { line[b].total_cmp(&line[a]) }
            });
            assert_eq!(
                indices.select(1, column)?.to_vec::<i64>()?,
                order[..K].iter().map(|&i| i as i64).collect::<Vec<_>>()
            );
            let expected: Vec<f64> = order[..K].iter().map(|&index| line[index]).collect();
            assert_same(&download(&top.select(1, column)?)?, &expected, "the values");
        }
    }
    Ok(())
}

fn repeated_indices_are_joined(device: &Device) -> Result {
    let mut random = Random::new(8);
    let (rows, count) = (7, scaled(device, [300, 5000, 50_000]));
    let indices: Vec<i64> = (0..count).map(|_| random.0.random_range(-3..3)).collect();
    let values: Vec<i32> = (0..2 * count).map(|_| random.0.random::<i32>() | 1).collect();
    let key = key![Tensor::from_slice(&indices, [count], device)?];
    let own = Tensor::from_slice(&values, [count, 2], device)?;
    let joins: [fn(i32, i32) -> i32; 3] = [i32::wrapping_mul, i32::min, i32::max];
    for (join, join_at) in joins.into_iter().zip([Tensor::multiply_at, Tensor::minimum_at, Tensor::maximum_at]) {
        let x = Tensor::full([rows, 2], 3, DType::I32, device)?;
        join_at(&x, &key, own.clone())?;
        let mut expected = vec![3; 2 * rows];
        for (place, &value) in values.iter().enumerate() {
            let cell = &mut expected[2 * indices[place / 2].rem_euclid(rows as i64) as usize + place % 2];
            *cell = join(*cell, value);
        }
        assert_eq!(x.to_vec::<i32>()?, expected);
        let outside = key![Tensor::from_slice(&[0, 7], [2], device)?];
        assert_error(join_at(&x, &outside, own.slice(0, ..2)?), "index 7 is not within axis 0");
        assert_eq!(x.to_vec::<i32>()?, expected);
    }
    Ok(())
}

fn a_graph_replays_what_needs_no_wait(device: &Device) -> Result {
    let x = Tensor::zeros([4], DType::F64, device)?;
    let (graph, [counts, sums, products]) = Graph::record(device, || -> ironwarp::Result<_> {
        let bins = Bins::between(2, 0, 4);
        Ok([x.histogram(&bins, None)?.counts, x.histogram(&bins, Some(&x))?.counts, x.cumprod(0)?])
    })?;
    x.copy_from_slice(&[3.0, 1.0, 4.0, 2.0])?;
    for _ in 0..2 {
        graph.replay()?;
        assert_eq!(counts.to_vec::<i64>()?, [1, 3]);
        assert_eq!(sums.to_vec::<f64>()?, [1.0, 9.0]);
        assert_eq!(products.to_vec::<f64>()?, [3.0, 3.0, 12.0, 24.0]);
    }
    assert_error(Graph::record(device, || x.unique()).map(drop), "a graph cannot hold `unique`");
    Ok(())
}
