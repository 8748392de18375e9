//! Searches in a sorted vector.

use ironwarp_gpu::kernels::ordering::search::{COARSE_BITS, Search};
use ironwarp_gpu::math::order::Order;

use super::widened;
use crate::backend::operations::Locate;
use crate::error::invalid;
use crate::plan::ordering::wants_coarse_table;
use crate::tensor::Operands;
use crate::{DType, DTypeKind, DeviceKind, Result, Tensor, result_type};

/// Where a value goes among the elements that equal it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Before them.
    Left,
    /// After them.
    Right,
}

impl Tensor {
    /// The i64 index at which each of the `values` would have to be inserted to keep this vector sorted. The vector must be in
    /// the order of [`Tensor::sort`], which is not checked. The two are compared in their common dtype.
    ///
    /// ```
    /// # use ironwarp::{Device, Side, Tensor};
    /// let device = Device::best();
    /// let sorted = Tensor::from_slice(&[1, 3, 3, 7], [4], &device)?;
    /// let values = Tensor::from_slice(&[3, 8], [2], &device)?;
    /// assert_eq!(sorted.searchsorted(&values, Side::Left)?.to_vec::<i64>()?, [1, 4]);
    /// assert_eq!(sorted.searchsorted(&values, Side::Right)?.to_vec::<i64>()?, [3, 4]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn searchsorted(&self, values: &Self, side: Side) -> Result<Self> {
        let _paused = crate::tensor::tape::Pause::new();
        self.check_device("searchsorted", values)?;
        self.check_vector("searchsorted", "the sorted values")?;
        if self.is_empty() || values.is_empty() {
            return Self::zeros(values.shape(), DType::I64, &self.device);
        }
        let dtype = result_type([self.dtype(), values.dtype()]);
        if dtype.is_complex() {
            return self.search_by_merging(values, side);
        }
        let dtype = widened(dtype);
        let table = self.to_dtype(dtype)?.contiguous()?;
        table.search(&values.to_dtype(dtype)?.contiguous()?, side)
    }

    /// Both are contiguous and not empty, and have one real dtype of 4 or 8 bytes.
    fn search(&self, values: &Self, side: Side) -> Result<Self> {
        let mut coarse = None;
        if self.device.kind() != DeviceKind::Cpu && wants_coarse_table(self.len(), values.len()) {
            let step = 1 << COARSE_BITS;
            coarse = Some(self.slice_step(0, step - 1.., step as isize)?.copy()?);
        }
        let places = Self::row_major(values.shape(), DType::I64, &self.device)?;
        let mut operands = Operands::default();
        let search = Search {
            table: operands.read(self).address,
            table_len: self.len() as u64,
            coarse: coarse.as_ref().map_or(0, |coarse| operands.read(coarse).address),
            values: operands.read(values).address,
            count: values.len() as u64,
            output: operands.fresh(&places).address,
            order: Order::of(self.dtype()),
            is_right: side == Side::Right,
        };
        // SAFETY: all are contiguous and on this device, and there is a place for each value.
        unsafe { operands.run(&self.device, &Locate { search, size: self.dtype().size() }) }?;
        Ok(places.clone().noted_below(self.len() + 1))
    }

    /// Sorts the table and the values together, and counts the table's elements before each value. The sort is stable, so
    /// whichever of the two is put first wins the ties.
    fn search_by_merging(&self, values: &Self, side: Side) -> Result<Self> {
        let count = values.len();
        let (parts, first_value) = match side {
            Side::Left => ([values.flattened()?, self.clone()], 0),
            Side::Right => ([self.clone(), values.flattened()?], self.len()),
        };
        let order = Self::concatenate(&parts, 0)?.argsort(0)?;
        let is_from_table = order.less(first_value as i64) | order.greater_equal((first_value + count) as i64);
        let places = Self::row_major(order.shape(), DType::I64, &self.device)?;
        places.put_along_axis(&order, is_from_table.cumsum(0)?, 0)?;
        places.slice(0, first_value..first_value + count)?.copy()?.reshape(values.shape())
    }

    /// The i64 number of the bin that each element falls in, from 0 before the first of the `edges` to their count after the
    /// last. The edges ascend or descend, and it waits for the device to learn which.
    ///
    /// A bin includes its edge on the `closed` side of the number line.
    pub fn digitize(&self, edges: &Self, closed: Side) -> Result<Self> {
        self.check_device("digitize", edges)?;
        self.check_real("digitize")?;
        edges.check_real("digitize")?;
        edges.check_vector("digitize", "the edges")?;
        let side = if closed == Side::Right { Side::Left } else { Side::Right };
        if edges.is_sorted()? {
            return edges.searchsorted(self, side);
        }
        let reversed = edges.flip(0)?;
        if !reversed.is_sorted()? {
            return Err(invalid!("digitize: the edges must ascend or descend"));
        }
        (edges.len() as i64 - reversed.searchsorted(self, side)?).eval()
    }

    /// Whether this real vector is in the order of [`Tensor::sort`]. It waits for the device.
    pub(super) fn is_sorted(&self) -> Result<bool> {
        if self.len() < 2 {
            return Ok(true);
        }
        let earlier = self.slice(0, ..self.len() - 1)?;
        let later = self.slice(0, 1..)?;
        (earlier.less_equal(&later) | later.is_nan()).all(..)?.item_as()
    }

    /// Whether each element equals one of the `members`, which may have any shape. NaN equals nothing.
    pub fn is_in(&self, members: &Self) -> Result<Self> {
        /// Up to this many members, comparing with each takes less time than a sort and a search do.
        const FEW: usize = 8;

        self.check_device("is_in", members)?;
        let members = members.flattened()?;
        if members.is_empty() {
            return Self::zeros(self.shape(), DType::Bool, &self.device);
        }
        if members.len() <= FEW {
            let mut is_found = self.equal(members.select(0, 0)?);
            for index in 1..members.len() {
                is_found |= self.equal(members.select(0, index)?);
            }
            return is_found.eval();
        }

        // The common dtype of u64 and a signed integer is f64, which rounds. A negative number matches no u64, so the search
        // may take it for 0. The last comparison is exact.
        let is_rounded = self.dtype().is_integer()
            && members.dtype().is_integer()
            && result_type([self.dtype(), members.dtype()]).is_float();
        let searched = |x: &Self| {
            let needs_cast = is_rounded && x.dtype().kind() == DTypeKind::Signed;
            if needs_cast { x.maximum(0).cast(DType::U64).eval() } else { Ok(x.clone()) }
        };
        let sorted = members.sort(0)?;
        let places = searched(&sorted)?.searchsorted(&searched(self)?, Side::Right)?;
        sorted.taken(&places, 0, |place| (place - 1).maximum(0))?.equal(self).eval()
    }

    pub(super) fn check_vector(&self, operation: &str, what: &str) -> Result<()> {
        if self.ndim() == 1 {
            return Ok(());
        }
        Err(invalid!("{operation}: {what} must have one axis, not shape {:?}", self.shape()))
    }

    pub(super) fn check_real(&self, operation: &str) -> Result<()> {
        if self.dtype().is_complex() { self.check_float(operation) } else { Ok(()) }
    }
}
