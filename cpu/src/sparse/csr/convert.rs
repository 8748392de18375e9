//! From and to dense matrices and matrices of diagonals, and to lists of entries.

use super::Csr;
use super::build::{check_limits, diagonal_entries};
use crate::backend::recording;
use crate::error::{Argument, invalid};
use crate::sparse::{Dia, crossed_rows};
use crate::{DType, Result, Tensor, key, room};

impl Csr {
    /// The elements of a matrix that are not zero. The rules of [`Self::from_triplets`] hold.
    pub fn from_dense(dense: &Tensor) -> Result<Self> {
        let &[rows, cols] = dense.shape() else {
            return Err(invalid!("a sparse matrix has two axes, and the array has shape {:?}", dense.shape()));
        };
        check_limits([rows, cols], 0)?;
        recording::refuse_decisions().map_err(|error| error.during("making a CSR matrix"))?;
        let places = dense.not_equal(0).nonzero()?;
        Self::from_triplets([rows, cols], &places[0], &places[1], &dense.index(&key![&places[0], &places[1]])?)
    }

    /// The entries of a matrix of diagonals that are not zero. It waits for the device.
    pub fn from_dia(matrix: &Dia) -> Result<Self> {
        recording::refuse_decisions().map_err(|error| error.during("making a CSR matrix"))?;
        let [along, other, values] = diagonal_entries(matrix.stored_shape(), &matrix.offsets, &matrix.values)?;
        let (rows, columns) = if matrix.transposed { (other, along) } else { (along, other) };
        Self::from_triplets(matrix.shape(), &rows, &columns, &values)
    }

    /// The row and the column of each of [`Self::values`], in new vectors of i32.
    pub fn coordinates(&self) -> Result<[Tensor; 2]> {
        let lines = self.pattern.row_indices()?;
        let indices = self.pattern.column_indices()?;
        Ok(if self.transposed { [indices, lines] } else { [lines, indices] })
    }

    /// The same matrix as a row-major tensor.
    pub fn to_dense(&self) -> Result<Tensor> {
        let dense = room::new_result(self.shape(), self.dtype(), 0.0, self.device())?;
        dense.assign(0)?;
        let [rows, columns] = self.coordinates()?;
        dense.assign_at(&key![rows, columns], self.values())?;
        Ok(dense)
    }

    /// The same matrix by its diagonals, within the limit of [`Dia::from_entries`]. It must be real.
    pub fn to_dia(&self) -> Result<Dia> {
        if self.dtype().is_complex() {
            return Err(invalid!("a matrix of diagonals holds f32 or f64, not {}", self.dtype()).about(Argument::DType));
        }
        let [rows, columns] = self.coordinates()?;
        let places = rows.to_vec::<i32>()?.into_iter().zip(columns.to_vec::<i32>()?);
        let values = self.values().to_dtype(DType::F64)?.to_vec::<f64>()?;
        let mut entries = Vec::new();
        room::reserve("listing its entries", &mut entries, self.nnz())?;
        entries.extend(places.zip(values).map(|((row, col), value)| (row as usize, col as usize, value)));
        Dia::from_entries(self.shape(), &entries, self.dtype(), self.device())
    }

    /// A copy of the diagonal whose column less its row is `offset`. It is empty if the matrix has no such diagonal.
    pub fn diagonal(&self, offset: i64) -> Result<Tensor> {
        let diagonal = Tensor::zeros([crossed_rows(self.shape(), offset).len()], self.dtype(), self.device())?;
        let [rows, columns] = self.coordinates()?;
        let on_it = (columns.cast(DType::I64) - &rows).equal(offset).eval()?.flat_nonzero()?;
        let along = if offset < 0 { columns } else { rows };
        diagonal.assign_at(&key![along.take(&on_it, 0)?], self.values().take(&on_it, 0)?)?;
        Ok(diagonal)
    }
}
