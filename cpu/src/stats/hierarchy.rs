//! Hierarchical clustering, and SciPy's table of its merges.

use std::str::FromStr;
use std::sync::Arc;

use ironwarp_gpu::kernels::stats::linkage::{Merging, Rule, TIED};

use super::distance::{Metric, between};
use super::{deciding, first_place, holds_anywhere, look_up, named, sides, working_dtype};
use crate::backend::operations::Merge;
use crate::error::invalid;
use crate::tensor::Operands;
use crate::{DType, Device, DeviceKind, Error, Expr, Result, Tensor, progress, room};

/// How far apart two clusters are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Linkage {
    /// As their nearest points.
    Single,
    /// As their farthest points.
    #[default]
    Complete,
    /// The mean over their pairs of points: UPGMA.
    Average,
    /// The mean of the distances of the two parts that were merged: WPGMA, R's `mcquitty`.
    Weighted,
    /// As their centres of mass.
    Centroid,
    /// As their centres, each of which is midway between those of its two parts.
    Median,
    /// By the variance that a merge adds: R's `ward.D2`.
    Ward,
}

/// The names in lower case.
impl FromStr for Linkage {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = [
            ("single", Self::Single),
            ("complete", Self::Complete),
            ("average", Self::Average),
            ("weighted", Self::Weighted),
            ("centroid", Self::Centroid),
            ("median", Self::Median),
            ("ward", Self::Ward),
        ];
        look_up(name, "a linkage", &known)
    }
}

impl Linkage {
    fn rule(self) -> Rule {
        match self {
            Self::Single => Rule::Single,
            Self::Complete => Rule::Complete,
            Self::Average => Rule::Average,
            Self::Weighted => Rule::Weighted,
            Self::Centroid => Rule::Centroid,
            Self::Median => Rule::Median,
            Self::Ward => Rule::Ward,
        }
    }
}

/// Checks that `count` points can be merged, before their distances are computed.
fn check_count(count: usize) -> Result<()> {
    if count < 2 {
        return Err(invalid!("it takes at least two points, which are the rows, and there is one"));
    }
    Ok(())
}

/// Clusters the rows of `points`, and gives SciPy's table, in f64. Its row i holds the two clusters that merge into cluster n + i,
/// their distance, and their points together. The clusters below n are the points.
///
/// Centroid, median and Ward's linkage need the Euclidean metric.
pub fn linkage(points: &Tensor, metric: Metric, method: Linkage) -> Result<Tensor> {
    deciding("linkage", || {
        check_count(sides(points)?[0])?;
        if metric.checked()? != Metric::Euclidean
            && matches!(method, Linkage::Centroid | Linkage::Median | Linkage::Ward)
        {
            return Err(invalid!("{method:?} linkage needs Euclidean distances, not {metric:?}"));
        }
        let measure = || between(points, None, metric, Some("distances"));
        let distances = measure()?;
        if let Some([a, b]) = first_place(!distances.is_finite())? {
            let causes = if metric.is_of_correlation() {
                "one is constant or infinite, or they share fewer than two values"
            } else {
                "a value is infinite or too large, or they share none"
            };
            return Err(invalid!("points {a} and {b}, counted from 0, have no finite distance: {causes}").at([a, b]));
        }
        merged(distances, method, &measure)
    })
}

/// [`linkage`] from a symmetric matrix of distances.
pub fn linkage_of_distances(distances: &Tensor, method: Linkage) -> Result<Tensor> {
    deciding("linkage", || {
        let shape @ [count, cols] = sides(distances)?;
        if count != cols {
            return Err(invalid!("the distances must be a square matrix, not {shape:?}"));
        }
        check_count(count)?;
        let copy = room::new_result(shape, working_dtype([distances]), 0.0, distances.device())?;
        copy.assign(distances)?;
        if let Some([a, b]) = first_place(!copy.is_finite() | copy.less(0) | copy.not_equal(copy.t()))? {
            let (there, back) = (copy.at([a, b])?.item()?, copy.at([b, a])?.item()?);
            return Err(invalid!(
                "distances must be symmetric, finite and not negative: [{a}, {b}] is {there} and [{b}, {a}] is {back}"
            )
            .at([a, b]));
        }
        merged(copy, method, &|| Ok(distances.clone()))
    })
}

/// Whether `table` is square, symmetric, zero on its diagonal, and nowhere negative. Such a table is far more often meant for
/// [`linkage_of_distances`] than as points.
pub fn looks_like_distances(table: &Tensor) -> Result<bool> {
    if !matches!(*table.shape(), [rows, cols] if rows == cols && rows >= 2) || table.dtype().is_complex() {
        return Ok(false);
    }
    if holds_anywhere(table.diagonal()?.not_equal(0))? {
        return Ok(false);
    }
    // Distances that were computed in f32, or printed, may differ across the diagonal in their last digits.
    let values = table.cast(working_dtype([table]));
    let is_symmetric = (&values - table.t()).abs().less_equal(&values * 1e-5);
    Ok(!holds_anywhere(!is_symmetric)?)
}

/// The table of merges. It uses up `distances`, which are dense and which nothing else has. `again` gives them once more.
fn merged(distances: Tensor, method: Linkage, again: &dyn Fn() -> Result<Tensor>) -> Result<Tensor> {
    let home = distances.device().clone();
    let count = distances.shape()[0];
    let mut merges = find_merges(distances, method.rule())?;
    if merges.is_none() {
        let cpu = Device::cpu();
        let bytes = (count as f64).powi(2) * size_of::<f64>() as f64;
        room::check_room(&format!("merging {count} points that have tied distances, on the CPU,"), bytes, &cpu)?;
        merges = find_merges(again()?.to_dtype(DType::F64)?.contiguous()?.to_device(&cpu)?, method.rule())?;
    }
    let merges = merges.expect("the CPU does not stop at a tie");
    Tensor::from_slice(numbered(&merges).as_flattened(), [count - 1, 4], &home)
}

/// A point of each cluster and their distance, for each merge in order. There are none if a kernel has stopped at a tie.
fn find_merges(distances: Tensor, rule: Rule) -> Result<Option<Vec<[f64; 3]>>> {
    let count = distances.shape()[0];
    let device = distances.device();
    let sizes = Tensor::ones([count], DType::U32, device)?;
    let chain = Tensor::zeros([count + 1], DType::U32, device)?;
    let bounds = Tensor::zeros([count], distances.dtype(), device)?;
    if rule.inverts() && device.kind() != DeviceKind::Cpu {
        let is_later = Expr::positions([count], device).greater(Expr::positions([count, 1], device));
        let later = is_later.where_(&distances, f64::INFINITY);
        chain.slice(0, ..count)?.assign(later.argmin(1)?.cast(DType::U32))?;
        bounds.assign(later.min(1)?)?;
    }
    let state = Tensor::zeros([3], DType::U32, device)?;
    let merges = Tensor::zeros([count - 1, 2], DType::U32, device)?;
    let heights = Tensor::zeros([count - 1], distances.dtype(), device)?;
    let mut operands = Operands::default();
    let work = Merging {
        distances: operands.write(&distances).address,
        sizes: operands.write(&sizes).address,
        chain: operands.write(&chain).address,
        bounds: operands.write(&bounds).address,
        state: operands.write(&state).address,
        merges: operands.write(&merges).address,
        heights: operands.write(&heights).address,
        points: count as u32,
        until: count as u32 - 1,
        rule,
    };
    let watched = device.clone();
    let report = Arc::new(move |made| progress::report("merges", f64::from(made) / f64::from(work.until), &watched));
    // SAFETY: the tensors are as the fields describe them, and are this function's own.
    unsafe { operands.run(device, &Merge { work, dtype: distances.dtype(), report }) }?;
    let state = state.to_vec::<u32>()?;
    if state[1] == TIED {
        return Ok(None);
    }
    let heights = heights.to_dtype(DType::F64)?.to_vec::<f64>()?;
    let with_height = |([x, y], height): ([u32; 2], f64)| [x.into(), y.into(), height];
    let mut merges: Vec<_> = merges.to_records()?.into_iter().zip(heights).map(with_height).collect();
    if state[0] < work.until || merges.iter().any(|merge| !merge[2].is_finite()) {
        return Err(invalid!("the distances between clusters overflow {}: scale the data down", distances.dtype()));
    }
    if !rule.inverts() {
        merges.sort_by(|a, b| a[2].total_cmp(&b[2]));
    }
    Ok(Some(merges))
}

/// The table of merges that each name a point of their two clusters.
fn numbered(merges: &[[f64; 3]]) -> Vec<[f64; 4]> {
    let count = merges.len() + 1;
    let (mut parents, mut sizes): (Vec<_>, _) = ((0..2 * count).collect(), vec![1.0; count]);
    let row = |(index, &[x, y, height]): (usize, &[f64; 3])| {
        let [x, y] = [x, y].map(|point| {
            let mut cluster = point as usize;
            while parents[cluster] != cluster {
                parents[cluster] = parents[parents[cluster]];
                cluster = parents[cluster];
            }
            cluster
        });
        (parents[x], parents[y]) = (count + index, count + index);
        sizes.push(sizes[x] + sizes[y]);
        [x.min(y) as f64, x.max(y) as f64, height, sizes[count + index]]
    };
    merges.iter().enumerate().map(row).collect()
}

/// The two clusters of each merge, after checking that they make a tree.
pub(super) fn children(table: &Tensor) -> Result<Vec<[usize; 2]>> {
    super::check_real(table)?;
    let &[merges @ (1..), 4] = table.shape() else {
        return Err(invalid!("a linkage table has four columns and some rows, not shape {:?}", table.shape()));
    };
    let (mut unused, mut children) = (vec![true; merges + 1], Vec::new());
    for (index, row) in table.to_dtype(DType::F64)?.to_records::<[f64; 4]>()?.iter().enumerate() {
        for cluster in [row[0], row[1]] {
            let is_whole = cluster as usize as f64 == cluster;
            if !(is_whole && unused.get_mut(cluster as usize).is_some_and(std::mem::take)) {
                return Err(invalid!(
                    "row {index} of the linkage table merges {cluster}, which is no cluster at that time"
                ));
            }
        }
        unused.push(true);
        children.push([row[0] as usize, row[1] as usize]);
    }
    Ok(children)
}

/// The points of a [`linkage`] table, in the order of its dendrogram: SciPy's `leaves_list`.
pub fn leaves(table: &Tensor) -> Result<Vec<usize>> {
    let children = named("leaves", || children(table))?;
    let (count, mut order, mut pending) = (children.len() + 1, Vec::new(), vec![2 * children.len()]);
    while let Some(cluster) = pending.pop() {
        match cluster.checked_sub(count) {
            Some(merge) => pending.extend(children[merge].iter().rev()),
            None => order.push(cluster),
        }
    }
    Ok(order)
}

/// Each point's group, when the last merges of a [`linkage`] table are undone until there are so many `groups`. They are numbered
/// from 0, in the order of their first points.
pub fn cut(table: &Tensor, groups: usize) -> Result<Vec<usize>> {
    let children = named("cut", || children(table))?;
    let count = children.len() + 1;
    if !(1..=count).contains(&groups) {
        return Err(invalid!("cut: {count} points make from 1 to {count} groups, not {groups}"));
    }
    let mut roots: Vec<_> = (0..2 * count).collect();
    for (merge, &[x, y]) in children[..count - groups].iter().enumerate().rev() {
        (roots[x], roots[y]) = (roots[count + merge], roots[count + merge]);
    }
    let (mut numbers, mut unused) = (vec![None; 2 * count], 0..);
    Ok(roots[..count]
        .iter()
        .map(|&root| *numbers[root].get_or_insert_with(|| unused.next().unwrap_or_default()))
        .collect())
}
