//! Makes a matrix from lists of entries. They are checked, sorted and summed on their own device.

use std::sync::Arc;

use super::pattern::{Pattern, ends_of_runs, ranks_of_runs};
use super::{Csr, is_held};
use crate::backend::recording;
use crate::error::{Argument, invalid};
use crate::{DType, Expr, Result, Tensor, key, room};

/// The most rows, columns and entries. A column has 31 bits.
const LIMIT: usize = i32::MAX as usize;
/// About the memory that an entry takes while a matrix is made.
const BYTES_PER_ENTRY: f64 = 48.0;

pub(in crate::sparse) fn check_limits(shape: [usize; 2], entries: usize) -> Result<()> {
    if shape[0].max(shape[1]).max(entries) > LIMIT {
        return Err(invalid!(
            "a CSR matrix has fewer than 2³¹ rows, columns and entries, and this has shape {shape:?} and {entries} entries"
        ));
    }
    Ok(())
}

/// The position of the first element of a vector that is true.
fn first_where(mask: Expr) -> Result<Option<usize>> {
    if !mask.any(..)?.item_as::<bool>()? {
        return Ok(None);
    }
    Ok(Some(mask.eval()?.flat_nonzero()?.at([0])?.item_as::<i64>()? as usize))
}

fn integer_at(vector: &Tensor, position: usize) -> Result<i128> {
    Ok(vector.at([position])?.number()?.to_integer().unwrap_or_default())
}

fn check_vector(name: &str, vector: &Tensor) -> Result<()> {
    if vector.ndim() != 1 {
        return Err(invalid!("the {name} must be a vector, not of shape {:?}", vector.shape()));
    }
    if vector.len() > LIMIT + 1 {
        return Err(invalid!(
            "a CSR matrix has fewer than 2³¹ rows and entries, and there are {} {name}",
            vector.len()
        ));
    }
    Ok(())
}

/// A copy in i32 of a vector of indices that must be below `bound`.
pub(in crate::sparse) fn checked_indices(name: &str, indices: &Tensor, bound: usize) -> Result<Tensor> {
    check_vector(name, indices)?;
    // NumPy makes floats of an empty list.
    if !indices.dtype().is_integer() && !indices.is_empty() {
        return Err(invalid!("the {name} must be integers, not {}", indices.dtype()).about(Argument::DType));
    }
    // It is the copy that is checked, since another thread could write to the original. What i32 does not hold stays out of range.
    let wide = indices.cast(DType::I64);
    let copy = (wide.clone().less(0) | wide.clone().greater(LIMIT as i64)).where_(-1, wide).cast(DType::I32).eval()?;
    match first_where(copy.less(0) | copy.cast(DType::I64).greater_equal(bound as i64))? {
        None => Ok(copy),
        Some(position) => Err(invalid!(
            "the {name} must be from 0 to below {bound}, and the one at position {position} is {}",
            integer_at(indices, position)?
        )),
    }
}

/// The length of an axis that just has these indices.
fn needed_len(indices: &Tensor) -> Result<usize> {
    if indices.is_empty() { Ok(0) } else { Ok(indices.max(..)?.item_as::<i32>()? as usize + 1) }
}

/// The line of each entry, from where each of `lines` starts among `count` entries. As in SciPy, there may be entries to spare
/// after the last line, which are left out.
pub(in crate::sparse) fn expanded(indptr: &Tensor, lines: usize, count: usize) -> Result<Tensor> {
    check_limits([lines, 0], count)?;
    let starts = checked_indices("pointers in `indptr`", indptr, count + 1)?;
    if starts.len() != lines + 1 {
        return Err(invalid!("`indptr` must have {lines} + 1 pointers, not {}", starts.len()));
    }
    if integer_at(&starts, 0)? != 0 {
        return Err(invalid!("`indptr` must start with 0, not {}", integer_at(&starts, 0)?));
    }
    let ends = starts.slice(0, 1..)?;
    if let Some(line) = first_where(ends.less(starts.slice(0, ..lines)?))? {
        let start = integer_at(&starts, line)?;
        let end = integer_at(&ends, line)?;
        return Err(invalid!("`indptr` must not decrease, and after position {line} it goes from {start} to {end}"));
    }
    // An entry's line is the number of lines that end at or before it.
    let entries = integer_at(&starts, lines)? as usize;
    let steps = Tensor::zeros([entries + 1], DType::I32, indptr.device())?;
    steps.add_at(&key![ends], 1)?;
    steps.slice(0, ..entries)?.cumsum(0)
}

/// The entries that are not zero of diagonals that are indexed along one axis. `data[d, i]` lies at `i` on that axis, and at
/// `i + offsets[d]` on the other. It gives those two indices and the values. `shape` has that axis first.
pub(in crate::sparse) fn diagonal_entries(shape: [usize; 2], offsets: &[i64], data: &Tensor) -> Result<[Tensor; 3]> {
    check_limits(shape, 0)?;
    let device = data.device();
    let offsets = Tensor::from_slice(offsets, [offsets.len()], device)?;
    let data = data.slice(1, ..data.shape()[1].min(shape[0]))?.t();
    let other = Expr::positions([data.shape()[0], 1], device) + &offsets;
    let is_inside = other.clone().greater_equal(0) & other.less(shape[1] as i64);
    let places = (is_inside & data.not_equal(0)).nonzero()?;
    let along = &places[0];
    let diagonal = &places[1];
    Ok([along.clone(), (along + offsets.take(diagonal, 0)?).eval()?, data.index(&key![along, diagonal])?])
}

impl Csr {
    /// The dtype of a matrix that is made from values of `dtype`. Bools and integers give f64, and the 16-bit floats f32.
    pub(in crate::sparse) fn dtype_for(dtype: DType) -> DType {
        match dtype {
            _ if is_held(dtype) => dtype,
            _ if dtype.is_float() => DType::F32,
            _ => DType::F64,
        }
    }

    /// The matrix that has `values[k]` at row `rows[k]` and column `columns[k]`. The three vectors are copied, and may be in any
    /// order. Values at one place are added. Without a shape, the matrix is just large enough.
    ///
    /// Bools and integers give a matrix of f64, and the 16-bit floats one of f32. It waits for the device.
    pub fn from_triplets(
        shape: impl Into<Option<[usize; 2]>>,
        rows: &Tensor,
        columns: &Tensor,
        values: &Tensor,
    ) -> Result<Self> {
        recording::refuse_decisions().map_err(|error| error.during("making a CSR matrix"))?;
        let shape = shape.into();
        let bounds = shape.unwrap_or([LIMIT; 2]);
        check_limits(bounds, values.len())?;
        check_vector("values", values)?;
        values.check_device("making a CSR matrix", rows)?;
        values.check_device("making a CSR matrix", columns)?;
        if rows.len() != values.len() || columns.len() != values.len() {
            let count = values.len();
            let rows = rows.len();
            let columns = columns.len();
            return Err(invalid!("there are {count} values, with {rows} rows and {columns} columns for them"));
        }
        room::check_room("making a CSR matrix", BYTES_PER_ENTRY * values.len() as f64, values.device())?;
        let rows = checked_indices("rows", rows, bounds[0])?;
        let columns = checked_indices("columns", columns, bounds[1])?;
        let shape = match shape {
            Some(shape) => shape,
            None => [needed_len(&rows)?, needed_len(&columns)?],
        };
        let dtype = Self::dtype_for(values.dtype());
        let [rows, columns, values] = sorted_and_summed(shape, [rows, columns, values.to_dtype(dtype)?])?;
        // SAFETY: the indices are this function's own copies, checked and sorted.
        let pattern = unsafe { Pattern::new(shape, &rows, &columns) }?;
        Self::of(Arc::new(pattern), values, dtype)
    }

    /// The matrix whose row `i` has the entries from `indptr[i]` up to `indptr[i + 1]`. Their columns are in `indices`, in any
    /// order. The rules of [`Self::from_triplets`] hold.
    pub fn from_compressed(
        shape: impl Into<Option<[usize; 2]>>,
        indptr: &Tensor,
        indices: &Tensor,
        values: &Tensor,
    ) -> Result<Self> {
        recording::refuse_decisions().map_err(|error| error.during("making a CSR matrix"))?;
        check_vector("values", values)?;
        if indices.shape() != values.shape() {
            return Err(invalid!("there are {} values, and `indices` has shape {:?}", values.len(), indices.shape()));
        }
        let shape = shape.into();
        let lines = shape.map_or(indptr.len().saturating_sub(1), |[rows, _]| rows);
        let rows = expanded(indptr, lines, values.len())?;
        let indices = indices.slice(0, ..rows.len())?;
        let shape = match shape {
            Some(shape) => shape,
            None => [lines, needed_len(&checked_indices("columns", &indices, LIMIT)?)?],
        };
        Self::from_triplets(shape, &rows, &indices, &values.slice(0, ..rows.len())?)
    }
}

/// The rows, columns and values in order, with the values at one place added.
fn sorted_and_summed(shape: [usize; 2], [rows, columns, values]: [Tensor; 3]) -> Result<[Tensor; 3]> {
    let Some(last) = values.len().checked_sub(1) else { return Ok([rows, columns, values]) };
    // A sort takes a pass for each byte of its keys.
    let key_dtype = if shape[0] as u64 * shape[1] as u64 <= 1 << 32 { DType::U32 } else { DType::I64 };
    let keys = (rows.cast(DType::I64) * shape[1] as i64 + &columns).cast(key_dtype).eval()?;
    if keys.slice(0, ..last)?.less(keys.slice(0, 1..)?).all(..)?.item_as::<bool>()? {
        return Ok([rows, columns, values]);
    }
    let order = keys.argsort(0)?;
    let ends = ends_of_runs(&keys.take(&order, 0)?)?;
    let distinct = order.take(&ends.flat_nonzero()?, 0)?;
    let mut sums = values.take(&order, 0)?;
    if distinct.len() < values.len() {
        let terms = std::mem::replace(&mut sums, Tensor::zeros([distinct.len()], values.dtype(), values.device())?);
        sums.add_at(&key![ranks_of_runs(&ends)?], terms)?;
    }
    Ok([rows.take(&distinct, 0)?, columns.take(&distinct, 0)?, sums])
}
