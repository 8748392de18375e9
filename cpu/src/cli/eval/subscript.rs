//! NumPy's indexing: with integers, slices, `None` and `...`, and with arrays of indices and masks.

use std::ops::Range;

use ironwarp::{DType, Device, Expr, Tensor};

use super::value::Value;
use crate::cli::Result;

enum Index {
    At(i64),
    Slice([Option<i64>; 3]),
    NewAxis,
    Ellipsis,
    Picks(Tensor),
    Mask(Tensor),
}

impl Index {
    fn new(value: &Value, device: &Device) -> Result<Self> {
        Ok(match value {
            Value::None => Self::NewAxis,
            Value::Ellipsis => Self::Ellipsis,
            Value::Slice(slice) => Self::Slice(*slice),
            Value::List(items) if items.is_empty() => Self::Picks(Tensor::zeros([0], DType::I64, device)?),
            _ if let Some(at) = value.as_integer()? => Self::At(at),
            _ => match value.tensor(device)? {
                mask if mask.dtype() == DType::Bool && mask.ndim() > 0 => Self::Mask(mask),
                picks if picks.dtype() != DType::Bool && !picks.dtype().is_float() => Self::Picks(picks),
                _ => return value.unfit("an integer, a slice, `None`, `...`, or an array of integers or bools"),
            },
        })
    }

    /// How many of the array's axes it names.
    fn axes(&self) -> usize {
        match self {
            Self::NewAxis | Self::Ellipsis => 0,
            Self::Mask(mask) => mask.ndim(),
            _ => 1,
        }
    }
}

pub fn apply(value: &Value, index: &Value, device: &Device) -> Result<Value> {
    match (value, index) {
        (Value::Archive(source), Value::Text(name)) => source.load(name, device).map(Value::from),
        (Value::Dict(entries), Value::Text(name)) => {
            let entry = entries.iter().find(|(key, _)| key == name);
            Ok(entry.ok_or_else(|| format!("the dict has no {name:?}"))?.1.clone())
        }
        (Value::Tuple(items) | Value::List(items), Value::Slice(slice)) => {
            let (range, step) = covered(*slice, items.len())?;
            let mut items = items[range].to_vec();
            if step < 0 {
                items.reverse();
            }
            let items = items.into_iter().step_by(step.unsigned_abs()).collect();
            Ok(if let Value::List(_) = value { Value::List(items) } else { Value::Tuple(items) })
        }
        (Value::Tuple(items) | Value::List(items), _) => Ok(items[place(index.integer()?, items.len())?].clone()),
        _ => {
            let indices = if let Value::Tuple(indices) = index { indices } else { std::slice::from_ref(index) };
            let indices: Result<Vec<_>> = indices.iter().map(|index| Index::new(index, device)).collect();
            indexed(value.tensor(device)?, &indices?).map(Value::from)
        }
    }
}

fn place(at: i64, len: usize) -> Result<usize> {
    if !(-(len as i64)..len as i64).contains(&at) {
        return Err(format!("index {at} is out of bounds for an axis of length {len}").into());
    }
    Ok(at.rem_euclid(len as i64) as usize)
}

/// The indices that a slice spans, and its step. A backward slice spans `stop + 1..start + 1`.
fn covered([start, stop, step]: [Option<i64>; 3], len: usize) -> Result<(Range<usize>, isize)> {
    let step = step.unwrap_or(1) as isize;
    let (low, high, shift) = if step < 0 { (stop, start, 1) } else { (start, stop, 0) };
    let end = len as i64;
    let place = |at: i64| (if at < 0 { at + end } else { at }).saturating_add(shift).clamp(0, end) as usize;
    let (low, high) = (low.map_or(0, place), high.map_or(len, place));
    if step == 0 { Err("the step is zero".into()) } else { Ok((low..high.max(low), step)) }
}

fn indexed(mut tensor: Tensor, indices: &[Index]) -> Result<Tensor> {
    let named: usize = indices.iter().map(Index::axes).sum();
    let Some(skipped) = tensor.ndim().checked_sub(named) else {
        return Err(format!("{named} indices are too many for shape {:?}", tensor.shape()).into());
    };
    if indices.iter().filter(|index| matches!(index, Index::Ellipsis)).count() > 1 {
        return Err("an index can have only one `...`".into());
    }
    // The views come first. Each array waits with the axes that it picks from.
    let (mut axis, mut picks) = (0, Vec::new());
    for index in indices {
        let len = tensor.shape().get(axis).copied().unwrap_or_default();
        match index {
            Index::Ellipsis => axis += skipped,
            Index::NewAxis => (tensor, axis) = (tensor.insert_axis(axis)?, axis + 1),
            Index::At(at) => tensor = tensor.select(axis, place(*at, len)?)?,
            Index::Slice(slice) => {
                let (range, step) = covered(*slice, len)?;
                (tensor, axis) = (tensor.slice_step(axis, range, step)?, axis + 1);
            }
            Index::Picks(array) | Index::Mask(array) => {
                let axes = axis..axis + index.axes();
                let positions = positions(array, &tensor.shape()[axes.clone()])?;
                axis = axes.end;
                picks.push((axes, positions));
            }
        }
    }
    // Beside arrays, an integer counts as one. If anything parts them, the result's axes go to the front.
    let picking = |index: &Index| matches!(index, Index::At(_) | Index::Picks(_) | Index::Mask(_));
    let runs = indices.chunk_by(|a, b| picking(a) == picking(b)).filter(|run| picking(&run[0])).count();
    match picks.first() {
        Some((first, _)) => picked(&tensor, &picks, if runs == 1 { first.start } else { 0 }),
        None => Ok(tensor),
    }
}

/// The row-major positions in `shape` that an array of indices or a mask names.
fn positions(array: &Tensor, shape: &[usize]) -> Result<Expr> {
    if array.dtype() == DType::Bool {
        if array.shape() != shape {
            return Err(format!("a mask of shape {:?} does not fit axes of lengths {shape:?}", array.shape()).into());
        }
        // The sort keeps the order of equal elements.
        let count = array.count(..)?.item()? as usize;
        return Ok((!array.reshape([array.len()])?).eval()?.argsort(0)?.slice(0, ..count)?.into());
    }
    if !array.is_empty() {
        for extreme in [array.min(..)?, array.max(..)?] {
            place(Value::from(extreme).integer()?, shape[0])?;
        }
    }
    Ok(array.cast(DType::I64) % shape[0] as i64)
}

/// Takes the elements at the `picks`, which broadcast together. Their shape goes to `axis` of the result.
fn picked(tensor: &Tensor, picks: &[(Range<usize>, Expr)], axis: usize) -> Result<Tensor> {
    let (mut position, mut len) = (Expr::from(0), 1);
    for (axes, positions) in picks {
        let span: usize = tensor.shape()[axes.clone()].iter().product();
        (position, len) = (position * span as i64 + positions, len * span);
    }
    let (joined, mut order): (Vec<_>, Vec<_>) =
        (0..tensor.ndim()).partition(|axis| picks.iter().any(|(axes, _)| axes.contains(axis)));
    let mut shape: Vec<_> = order.iter().map(|&axis| tensor.shape()[axis]).collect();
    shape.insert(axis, len);
    order.splice(axis..axis, joined);
    let moved = tensor.permute(order)?;
    let merged = if moved.shape() == shape { moved } else { moved.reshape(shape)? };
    Ok(merged.take(&position.eval()?, axis)?)
}
