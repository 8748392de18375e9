//! Hierarchical clustering, k-means and nearest neighbours.

use ironwarp::stats::{self, KMeansOptions, Linkage, Metric};
use ironwarp::{DType, Device, DeviceKind};

use super::*;

const METHODS: [Linkage; 7] = {
    use Linkage::*;
    [Single, Complete, Average, Weighted, Centroid, Median, Ward]
};

/// Each point with its weight, which is 1 over the count, or else halved at each merge.
struct Cluster {
    id: usize,
    members: Vec<(usize, f64)>,
}

/// From the points themselves, with no update of distances.
fn apart(method: Linkage, rows: &Rows, a: &Cluster, b: &Cluster) -> f64 {
    let pairs =
        || a.members.iter().flat_map(|a| b.members.iter().map(|b| (euclidean(&rows[a.0], &rows[b.0]), a.1 * b.1)));
    let centre = |x: &Cluster| {
        Vec::from_iter((0..rows[0].len()).map(|k| x.members.iter().map(|&(i, w)| w * rows[i][k]).sum::<f64>()))
    };
    let [m, n] = [a, b].map(|cluster| cluster.members.len() as f64);
    match method {
        Linkage::Single => pairs().fold(f64::INFINITY, |least, pair| least.min(pair.0)),
        Linkage::Complete => pairs().fold(0.0, |most, pair| most.max(pair.0)),
        Linkage::Average | Linkage::Weighted => pairs().map(|(distance, weight)| distance * weight).sum(),
        Linkage::Ward => (2.0 * m * n / (m + n)).sqrt() * euclidean(&centre(a), &centre(b)),
        _ => euclidean(&centre(a), &centre(b)),
    }
}

fn plain_linkage(method: Linkage, rows: &Rows) -> Vec<f64> {
    let (mut clusters, mut table) =
        (Vec::from_iter((0..rows.len()).map(|id| Cluster { id, members: vec![(id, 1.0)] })), Vec::new());
    for id in rows.len()..2 * rows.len() - 1 {
        let pairs = (0..clusters.len()).flat_map(|j| (0..j).map(move |i| (i, j)));
        let measured = pairs.map(|(i, j)| (apart(method, rows, &clusters[i], &clusters[j]), i, j));
        let (height, i, j) = measured.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        let (b, a) = (clusters.remove(j), clusters.remove(i));
        let size = (a.members.len() + b.members.len()) as f64;
        table.extend([a.id as f64, b.id as f64, height, size]);
        let weight =
            |old: f64| if matches!(method, Linkage::Weighted | Linkage::Median) { old / 2.0 } else { 1.0 / size };
        clusters.push(Cluster {
            id,
            members: a.members.iter().chain(&b.members).map(|&(i, old)| (i, weight(old))).collect(),
        });
    }
    table
}

pub fn each_merge_joins_the_closest_clusters(device: &Device) -> Result {
    for (dtype, count) in [(DType::F64, 40), (DType::F32, 17), (DType::F32, 2)] {
        let rows = random_rows(&mut Random::new(5), [count, 3], dtype);
        let x = matrix(&rows, dtype, device)?;
        let distances = stats::distances(&x, None, Metric::Euclidean)?;
        for method in METHODS {
            let (tree, context) =
                (download(&stats::linkage(&x, Metric::Euclidean, method)?)?, format!("{method:?} {dtype}"));
            assert_close(&tree, &plain_linkage(method, &rows), [30.0 * epsilon(dtype), 0.0], &context);
            assert_same(&download(&stats::linkage_of_distances(&distances, method)?)?, &tree, &context);
        }
    }
    Ok(())
}

/// The tables are SciPy's, for points on a line.
pub fn ties_merge_as_in_scipy(device: &Device) -> Result {
    let x = upload(&[0.0, 1.0, 2.0, 3.0, 3.0], &[5, 1], DType::F64, device)?;
    let tables = [
        (Linkage::Single, [[3.0, 4.0, 0.0, 2.0], [0.0, 1.0, 1.0, 2.0], [2.0, 6.0, 1.0, 3.0], [5.0, 7.0, 1.0, 5.0]]),
        (Linkage::Complete, [[3.0, 4.0, 0.0, 2.0], [0.0, 1.0, 1.0, 2.0], [2.0, 5.0, 1.0, 3.0], [6.0, 7.0, 3.0, 5.0]]),
    ];
    for (method, table) in tables {
        assert_same(
            &download(&stats::linkage(&x, Metric::Euclidean, method)?)?,
            table.as_flattened(),
            &format!("{method:?}"),
        );
    }
    Ok(())
}

/// The kernel merges untied points, and hands the tied ones to the CPU.
pub fn centroid_and_median_trees_are_the_cpus(device: &Device) -> Result {
    if device.kind() == DeviceKind::Cpu {
        skip!("the CPU is the reference");
    }
    let count = scaled(device, [150, 0, 4500]);
    let untied = Random::new(7).values(count * 6, DType::F64);
    let tied = Vec::from_iter(untied.iter().map(|value| (3.0 * value).round()));
    for (method, values) in [(Linkage::Centroid, &untied), (Linkage::Median, &untied), (Linkage::Median, &tied)] {
        let tree = |device| {
            download(&stats::linkage(&upload(values, &[count, 6], DType::F64, device)?, Metric::Euclidean, method)?)
        };
        assert_same(&tree(device)?, &tree(&Device::cpu())?, &format!("{method:?}"));
    }
    Ok(())
}

/// The kernels and the CPU share no search. A GPU takes several launches, and several passes over a row.
pub fn large_trees_are_the_cpus(device: &Device) -> Result {
    if device.kind() == DeviceKind::Cpu {
        skip!("the CPU is the reference");
    }
    let count = scaled(device, [260, 0, 4500]);
    // Whole numbers, so that there are many ties.
    let values =
        Vec::from_iter(Random::new(6).values(count * 4, DType::F64).into_iter().map(|value| (8.0 * value).round()));
    let cases = [
        (Linkage::Single, DType::F32),
        (Linkage::Ward, DType::F64),
        (Linkage::Single, DType::F64),
        (Linkage::Average, DType::F32),
    ];
    for &(method, dtype) in &cases[..scaled(device, [2, 0, 4])] {
        let tree = |device| {
            download(&stats::linkage(&upload(&values, &[count, 4], dtype, device)?, Metric::Euclidean, method)?)
        };
        assert_same(&tree(device)?, &tree(&Device::cpu())?, &format!("{method:?} {dtype}"));
    }
    Ok(())
}

pub fn trees_are_cut_and_ordered(device: &Device) -> Result {
    let tree = stats::linkage(
        &upload(&[9.0, 0.0, 10.0, 2.0, 30.0], &[5, 1], DType::F64, device)?,
        Metric::Euclidean,
        Linkage::Single,
    )?;
    assert_eq!(stats::leaves(&tree)?, [4, 0, 2, 1, 3]);
    assert_eq!(
        [stats::cut(&tree, 1)?, stats::cut(&tree, 3)?, stats::cut(&tree, 5)?],
        [[0; 5], [0, 1, 0, 1, 2], [0, 1, 2, 3, 4]]
    );
    assert_error(stats::cut(&tree, 6), "from 1 to 5 groups");
    assert_error(stats::leaves(&tree.flip(0)?), "row 0 of the linkage table merges 7");
    Ok(())
}

pub fn kmeans_finds_separate_groups(device: &Device) -> Result {
    let (count, k) = (scaled(device, [30, 600, 600]), 3);
    let mut rows = random_rows(&mut Random::new(7), [count, 2], DType::F64);
    rows.iter_mut().enumerate().for_each(|(i, row)| row[0] += 1e9 + 50.0 * (i % k) as f64);
    let x = matrix(&rows, DType::F64, device)?;
    let (mut poor_start, mut inertias) = (KMeansOptions::default(), Vec::new());
    poor_start.start = Some(matrix(&[-20.0, 30.0, 80.0].map(|x| vec![1e9 + x, 9.0]), DType::F64, device)?);
    for options in [KMeansOptions::default(), poor_start] {
        let found = stats::kmeans(&x, k, &options)?;
        let (labels, centres) = (found.labels.to_vec::<i64>()?, download(&found.centres)?);
        let centre = |i: usize| &centres[2 * labels[i] as usize..][..2];
        for group in 0..k {
            let members = Vec::from_iter((group..count).step_by(k));
            assert_eq!(Vec::from_iter((0..count).filter(|&i| labels[i] == labels[group])), members);
            let mean = [0, 1].map(|axis| {
                members.iter().map(|&i| rows[i][axis] - centre(i)[axis]).sum::<f64>() / members.len() as f64
            });
            assert_close(&mean, &[0.0; 2], [2e-7, 1.0], "the mean about the centre");
        }
        inertias.push([found.inertia, (0..count).map(|i| euclidean(&rows[i], centre(i)).powi(2)).sum()]);
    }
    assert_close(inertias.as_flattened(), &[inertias[0][1]; 4], [1e-9, 0.0], "inertia");
    let alike = stats::kmeans(&upload(&[4.0; 6], &[3, 2], DType::F32, device)?, 2, &KMeansOptions::default())?;
    assert_eq!((download(&alike.centres)?, alike.inertia), (vec![4.0; 4], 0.0));
    Ok(())
}

pub fn neighbours_come_nearest_first(device: &Device) -> Result {
    let mut random = Random::new(8);
    let [mut points, queries] =
        [scaled(device, [20, 300, 300]), 7].map(|count| random_rows(&mut random, [count, 5], DType::F64));
    (points[9], points[4]) = (queries[0].clone(), queries[0].clone());
    let [x, y] = [matrix(&points, DType::F64, device)?, matrix(&queries, DType::F64, device)?];
    for k in [1, 6] {
        let nearest = |query: &Vec<f64>| {
            let mut all = Vec::from_iter(points.iter().map(|point| euclidean(point, query)).zip(0i64..));
            all.sort_by(|a, b| a.0.total_cmp(&b.0));
            all.into_iter().take(k)
        };
        let (expected, order): (Vec<_>, Vec<_>) = queries.iter().flat_map(nearest).unzip();
        let (distances, indices) = stats::nearest(&x, &y, k, Metric::Euclidean)?;
        assert_eq!((indices.shape(), indices.to_vec::<i64>()?), (&[7, k][..], order));
        assert_close(&download(&distances)?, &expected, [1e-15, 0.0], "distances");
    }
    Ok(())
}
