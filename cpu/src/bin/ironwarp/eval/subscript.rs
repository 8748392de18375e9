//! NumPy's basic indexing.

use ironwarp::Tensor;

use super::parse::Index;
use crate::Result;

pub fn apply(mut tensor: Tensor, indices: &[Index]) -> Result<Tensor> {
    let named = indices.iter().filter(|index| matches!(index, Index::At(_) | Index::Slice(_))).count();
    let Some(skipped) = tensor.ndim().checked_sub(named) else {
        return Err(format!("{named} indices are too many for shape {:?}", tensor.shape()).into());
    };
    if indices.iter().filter(|index| **index == Index::Ellipsis).count() > 1 {
        return Err("an index can have only one `...`".into());
    }
    let mut axis = 0;
    for index in indices {
        let len = tensor.shape().get(axis).map_or(0, |&len| len as i64);
        (tensor, axis) = match *index {
            Index::Ellipsis => (tensor, axis + skipped),
            Index::NewAxis => (tensor.insert_axis(axis)?, axis + 1),
            Index::At(at) if (-len..len).contains(&at) => (tensor.select(axis, at.rem_euclid(len) as usize)?, axis),
            Index::At(at) => return Err(format!("index {at} is out of bounds for an axis of length {len}").into()),
            Index::Slice([start, stop, step]) => {
                let step = step.unwrap_or(1);
                // A backward slice covers `stop + 1..start + 1`.
                let (low, high, shift) = if step < 0 { (stop, start, 1) } else { (start, stop, 0) };
                let place = |at: i64| (if at < 0 { at + len } else { at }).saturating_add(shift).clamp(0, len) as usize;
                let (low, high) = (low.map_or(0, place), high.map_or(len as usize, place));
                (tensor.slice_step(axis, low..high.max(low), step as isize)?, axis + 1)
            }
        };
    }
    Ok(tensor)
}
