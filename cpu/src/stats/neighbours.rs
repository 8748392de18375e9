//! Nearest neighbours, by the distance to every point.

use super::distance::{Metric, between};
use super::{check_finite, named, sides, working_dtype};
use crate::error::invalid;
use crate::{DType, DeviceKind, Result, Tensor, progress, room};

/// For each row of `queries`, the distances to the `k` nearest rows of `points`, ascending, and their indices as i64. Of equally
/// near points the first comes first. All values must be finite.
pub fn nearest(points: &Tensor, queries: &Tensor, k: usize, metric: Metric) -> Result<(Tensor, Tensor)> {
    named("nearest", || {
        let ([count, _], _) = (sides(points)?, sides(queries)?);
        if !(1..=count).contains(&k) {
            return Err(invalid!("k must be from 1 to the {count} points, not {k}"));
        }
        check_finite("points", points)?;
        check_finite("queries", queries)?;
        search(points, queries, k, metric, Some("neighbours"))
    })
}

pub(super) fn search(
    points: &Tensor,
    queries: &Tensor,
    k: usize,
    metric: Metric,
    stage: Option<&str>,
) -> Result<(Tensor, Tensor)> {
    let (count, asked, device) = (points.shape()[0], queries.shape()[0], points.device());
    let found = room::new_result([asked, k], working_dtype([points, queries]), 2.0, device)?;
    let indices = Tensor::row_major(&[asked, k], DType::I64, device)?;
    let at_once = ((if device.kind() == DeviceKind::Cuda { 1 << 27 } else { 1 << 23 }) / count).max(1);
    for top in (0..asked).step_by(at_once) {
        let rows = |x: &Tensor| x.slice(0, top..asked.min(top + at_once));
        let all = between(&rows(queries)?, Some(points), metric, None)?;
        // A correlation may be NaN, which `argmin` would take for the least.
        if k == 1 && !metric.is_of_correlation() {
            rows(&indices)?.assign(all.argmin(1)?.insert_axis(1)?)?;
            rows(&found)?.assign(all.min(1)?.insert_axis(1)?)?;
        } else {
            let order = all.argsort(1)?.slice(1, ..k)?;
            let starts = Tensor::arange(0.0, all.len() as f64, count as f64, DType::I64, device)?.insert_axis(1)?;
            rows(&found)?.assign(all.reshape([all.len()])?.take(&(&order + starts).eval()?, 0)?)?;
            rows(&indices)?.assign(order)?;
        }
        progress::report_if_named(stage, (top + all.shape()[0]) as f64 / asked as f64, device)?;
    }
    Ok((found, indices))
}
