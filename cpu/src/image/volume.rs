//! Non-local means in three dimensions, composed of expressions and reductions.

use super::denoise::{NlMeansOptions, finite_f32};
use crate::error::invalid;
use crate::stats::{check_real, named};
use crate::{DType, DeviceKind, Expr, Padding, Result, Tensor, progress, room};

/// How far a search may reach. The work grows with its cube.
const MAX_SEARCH: usize = 15;

/// The sum of `term` at each place of a patch's side.
fn patch_sum(side: usize, term: &dyn Fn(usize) -> Result<Expr>) -> Result<Expr> {
    (1..side).try_fold(term(0)?, |sum, place| Ok(sum + term(place)?))
}

/// The sums of each run of `side` neighbours along `axis`.
fn run_sums(values: &Tensor, axis: usize, side: usize) -> Result<Expr> {
    let len = values.shape()[axis] + 1 - side;
    patch_sum(side, &|place| Ok(values.slice(axis, place..place + len)?.into()))
}

/// A view of the box of this `size`, with its `corner` there.
fn block(volume: &Tensor, corner: [usize; 3], size: [usize; 3]) -> Result<Tensor> {
    (0..3).try_fold(volume.clone(), |view, axis| view.slice(axis, corner[axis]..corner[axis] + size[axis]))
}

/// A view of `count` such boxes along a new first axis. Each lies one voxel to the right of the one before.
fn blocks(
    volume: &Tensor,
    corner: [usize; 3],
    size @ [depth, height, width]: [usize; 3],
    count: usize,
) -> Result<Tensor> {
    let all = block(volume, corner, [depth, height, width + count - 1])?;
    let strides = all.strides();
    Ok(all.with_layout(&[&[count], &size[..]].concat(), &[&strides[2..], strides].concat()))
}

/// Fills `result`, a slab of planes, from `padded`, which starts a margin before it. `weight` gives a voxel's weight from the sum
/// of the squared differences of two patches.
///
/// The search takes a whole line of offsets at a time, so that there are few launches. A patch's sum is separable, and takes one
/// pass for each axis.
fn average(padded: &Tensor, result: &Tensor, options: &NlMeansOptions, weight: &dyn Fn(Expr) -> Expr) -> Result<()> {
    let &NlMeansOptions { patch_size, search, .. } = options;
    let patch = patch_size / 2;
    let line = 2 * search + 1;
    let size @ [depth, height, width] = [0, 1, 2].map(|axis| result.shape()[axis]);
    let widened = [depth, height + 2 * patch, width + 2 * patch];
    let sums = Tensor::zeros(size, DType::F32, result.device())?;
    let totals = Tensor::zeros(size, DType::F32, result.device())?;
    for plane in 0..line {
        for row in 0..line {
            let squares = |place: usize| {
                let own = block(padded, [search + place, search, search], widened)?;
                let others = blocks(padded, [plane + place, row, 0], widened, line)?;
                Ok((others - own).pow(2))
            };
            let over_planes = patch_sum(patch_size, &squares)?.eval()?;
            let over_rows = run_sums(&over_planes, 2, patch_size)?.eval()?;
            let weights = weight(run_sums(&over_rows, 3, patch_size)?).eval()?;
            let voxels = blocks(padded, [plane + patch, row + patch, patch], size, line)?;
            sums.assign(&sums + (&weights * voxels).sum(0)?)?;
            totals.assign(&totals + weights.sum(0)?)?;
            progress::checkpoint(result.device())?;
        }
    }
    result.assign(sums / totals)
}

/// [`nl_means`](super::nl_means) of a grey volume, of the shape `[depth, height, width]`. Patches and the search are cubes, and
/// the search reaches at most 15 voxels. [`NlMeansOptions::for_volumes`] has sizes that suit. The result is f32.
///
/// Without a sigma, the noise is estimated within the planes.
pub fn nl_means_3d(volume: &Tensor, options: &NlMeansOptions) -> Result<Tensor> {
    named("nl_means_3d", || {
        check_real(volume)?;
        let &[depth @ 1..=usize::MAX, height @ 1..=usize::MAX, width @ 1..=usize::MAX] = volume.shape() else {
            return Err(invalid!("a volume has the shape [depth, height, width], not {:?}", volume.shape()));
        };
        if options.search > MAX_SEARCH {
            return Err(invalid!("the search reaches {} voxels, and the limit is {MAX_SEARCH}", options.search));
        }
        options.check()?;
        let device = volume.device();
        let margin = options.patch_size / 2 + options.search;
        let padded_len: f64 = volume.shape().iter().map(|&side| (side + 2 * margin) as f64).product();
        room::check_room(&format!("denoising a volume of shape {:?}", volume.shape()), 16.0 * padded_len, device)?;
        let volume = finite_f32(volume)?;
        let Some([noise, scale]) = options.weighting(&volume.permute([1, 2, 0])?, options.patch_size.pow(3))? else {
            return volume.copy();
        };
        let [noise, scale] = [noise, scale].map(|value| value.min(f32::MAX.into()));
        let weight = |squares: Expr| ((squares - noise).relu() * -scale).exp();

        let padded = volume.pad(&[[margin; 2]; 3], &Padding::Reflect)?;
        let result = Tensor::row_major(volume.shape(), DType::F32, device)?;
        // The elements of a temporary array. A GPU needs many to be busy, and the CPU's should stay in its cache.
        let budget: usize = if device.kind() == DeviceKind::Cuda { 1 << 26 } else { 1 << 19 };
        let slab = budget.div_ceil((2 * options.search + 1) * height * width);
        for top in (0..depth).step_by(slab) {
            let end = depth.min(top + slab);
            average(&padded.slice(0, top..)?, &result.slice(0, top..end)?, options, &weight)?;
            progress::report("denoising", end as f64 / depth as f64, device)?;
        }
        Ok(result)
    })
}
