//! The elements at some places of the sorted order: partitions, the k largest, and sorts by several keys.

use ironwarp_gpu::kernels::ordering::select::RANKS;

use super::{Side, widened};
use crate::backend::operations::Select;
use crate::backend::recording;
use crate::error::invalid;
use crate::plan::layout::Shape;
use crate::plan::ordering::selection_workspace;
use crate::plan::rows::Rows;
use crate::tensor::axis::from_start;
use crate::tensor::{Operands, tape};
use crate::{DType, DeviceKind, Expr, Result, Tensor};

/// Which elements [`Tensor::top_k`] takes. As in [`Tensor::sort`], NaN is the largest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extreme {
    /// The smallest, in ascending order.
    Smallest,
    /// The largest, in descending order.
    Largest,
}

impl Tensor {
    /// Whether finding so many ranks in each line of `len` elements takes less time than sorting the lines does.
    fn prefers_selection(&self, len: usize, ranks: usize) -> bool {
        /// On a GPU each line needs tables of counts, which a line of fewer elements for each of their bytes does not repay.
        const LONG_LINE: usize = 1 << 14;
        /// The ranks, times the bytes of an element, that take as long as a sort.
        const MAX_RANK_BYTES: usize = 64;
        let size = widened(self.dtype()).size();
        let is_long = self.device.kind() == DeviceKind::Cpu || (len >= LONG_LINE * size && self.dtype().size() > 1);
        is_long && ranks * size <= MAX_RANK_BYTES && !self.dtype().is_complex()
    }

    /// The matrix with a row for each line along the `axes` together, which are distinct, and the shape of the other axes.
    pub(in crate::tensor) fn as_lines(&self, axes: &[usize]) -> Result<(Self, Shape)> {
        let others: Shape = (0..self.ndim()).filter(|axis| !axes.contains(axis)).collect();
        let lens = |axes: &[usize]| axes.iter().map(|&axis| self.shape()[axis]).collect::<Shape>();
        let shape = [lens(&others).iter().product::<usize>(), lens(axes).iter().product()];
        Ok((self.permute([&others[..], axes].concat())?.reshape(shape)?, lens(&others)))
    }

    /// The columns `ranks` of this contiguous matrix with its rows sorted. The ranks ascend, and are within a row.
    pub(super) fn order_statistics(&self, ranks: &[usize]) -> Result<Self> {
        let [count, len] = [self.shape()[0], self.shape()[1]];
        if self.is_empty() || self.is_followed() || !self.prefers_selection(len, ranks.len()) {
            let ranks: Vec<i64> = ranks.iter().map(|&rank| rank as i64).collect();
            return self.sort(1)?.picked(&Self::from_slice(&ranks, [ranks.len()], &self.device)?, 1);
        }
        let input = self.to_dtype(widened(self.dtype()))?;
        let is_cpu = self.device.kind() == DeviceKind::Cpu;
        let select = |group: &[usize]| {
            let workspace_len = if is_cpu { 0 } else { selection_workspace(count, input.dtype()) };
            let workspace = Self::zeros([workspace_len], DType::U64, &self.device)?;
            let output = Self::row_major(&[count, RANKS], input.dtype(), &self.device)?;
            let mut operands = Operands::default();
            let rows = Rows {
                input: operands.read(&input).address,
                output: operands.fresh(&output).address,
                dtype: input.dtype(),
                count,
                len,
            };
            let ranks = std::array::from_fn(|index| group[index.min(group.len() - 1)] as u64);
            let work = Select { rows, ranks, workspace: operands.write(&workspace).address };
            // SAFETY: the rows are dense, the ranks are within them, and the output and the workspace have the room asked for.
            unsafe { operands.run(&self.device, &work) }?;
            output.slice(1, ..group.len())?.to_dtype(self.dtype())
        };
        let mut groups = ranks.chunks(RANKS).map(select).collect::<Result<Vec<_>>>()?;
        if groups.len() == 1 { Ok(groups.remove(0)) } else { Self::concatenate(&groups, 1) }
    }

    /// A copy in which the elements at the `places` along `axis` are those of the sorted order, with none larger before them and
    /// none smaller after. A negative place counts from the end. It takes as long as [`Tensor::sort`].
    pub fn partition(&self, places: &[isize], axis: usize) -> Result<Self> {
        self.check_places("partition", places, axis)?;
        self.sort(axis)
    }

    /// The i64 indices along `axis` that put the elements in the order of [`Tensor::partition`].
    pub fn argpartition(&self, places: &[isize], axis: usize) -> Result<Self> {
        self.check_places("argpartition", places, axis)?;
        self.argsort(axis)
    }

    fn check_places(&self, operation: &str, places: &[isize], axis: usize) -> Result<()> {
        let len = self.axis_len(operation, axis)?;
        match places.iter().find(|&&place| from_start(place, len).is_none() && !self.is_empty()) {
            Some(place) => {
                Err(invalid!("{operation}: place {place} is not within axis {axis} of shape {:?}", self.shape()))
            }
            None => Ok(()),
        }
    }

    /// The `k` smallest or largest elements along `axis`, from the most extreme on, and their i64 indices. Of equal elements the
    /// earlier comes first. With long lines it waits for the device.
    ///
    /// ```
    /// # use ironwarp::{Device, Extreme, Tensor};
    /// let x = Tensor::from_slice(&[4, 9, 1, 9], [4], &Device::best())?;
    /// let (values, indices) = x.top_k(3, 0, Extreme::Largest)?;
    /// assert_eq!(values.to_vec::<i32>()?, [9, 9, 4]);
    /// assert_eq!(indices.to_vec::<i64>()?, [1, 3, 0]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn top_k(&self, k: usize, axis: usize, extreme: Extreme) -> Result<(Self, Self)> {
        /// A selection pays if it leaves out all but one in so many elements.
        const MIN_RATIO: usize = 8;
        let len = self.axis_len("top_k", axis)?;
        if k > len {
            return Err(invalid!("top_k: axis {axis} of shape {:?} has fewer than {k} elements", self.shape()));
        }
        let selects = (1..=len / MIN_RATIO).contains(&k) && self.prefers_selection(len, 1);
        let paused = tape::Pause::new();
        let indices = if selects && !self.is_empty() && !recording::is_open() {
            let (lines, mut shape) = self.as_lines(&[axis])?;
            let last = shape.len();
            shape.push(k);
            let order: Shape = (0..axis).chain([last]).chain(axis..last).collect();
            lines.top_by_threshold(k, extreme)?.reshape(shape)?.permute(order)?
        } else {
            self.order_from(extreme, axis)?.slice(axis, ..k)?.copy()?
        };
        drop(paused);
        let indices = indices.noted_below(len);
        Ok((self.take_along_axis(&indices, axis)?, indices))
    }

    /// The stable order along `axis` that starts at one extreme.
    fn order_from(&self, extreme: Extreme, axis: usize) -> Result<Self> {
        match extreme {
            Extreme::Smallest => self.argsort(axis),
            Extreme::Largest => (self.shape()[axis] as i64 - 1 - self.flip(axis)?.argsort(axis)?.flip(axis)?).eval(),
        }
    }

    /// Selects the `k`-th element of each row of a contiguous matrix, and sorts only those that are not behind it.
    fn top_by_threshold(&self, k: usize, extreme: Extreme) -> Result<Self> {
        let [count, len] = [self.shape()[0], self.shape()[1]];
        let threshold = self.order_statistics(&[if extreme == Extreme::Smallest { k - 1 } else { len - k }])?;
        let is_candidate = match extreme {
            Extreme::Smallest => self.less_equal(&threshold) | threshold.is_nan(),
            Extreme::Largest => self.greater_equal(&threshold) | self.is_nan(),
        };
        let positions = is_candidate.eval()?.flat_nonzero()?;
        let order = self.flattened()?.picked(&positions, 0)?.order_from(extreme, 0)?;
        let mut ordered = positions.picked(&order, 0)?;
        if count > 1 {
            ordered = ordered.picked(&ordered.floor_div(len as i64).eval()?.argsort(0)?, 0)?;
        }
        // With ties at the threshold, a row has more than k candidates.
        let row_starts = (Expr::positions([count, 1], &self.device) * len as i64).eval()?;
        let places = (positions.searchsorted(&row_starts, Side::Left)? + Expr::positions([k], &self.device)).eval()?;
        // The remainder is within the row even if another thread has changed the elements meanwhile.
        (ordered.taken(&places, 0, |place| place)? % len as i64).eval()
    }

    /// The i64 indices along `axis` that sort by the last of the `keys`, with ties decided by the one before, and so on. The keys
    /// have one shape, and any dtypes.
    pub fn lexsort(keys: &[Self], axis: usize) -> Result<Self> {
        let Some((first, later)) = keys.split_first() else {
            return Err(invalid!("lexsort: it takes at least one key"));
        };
        first.axis_len("lexsort", axis)?;
        for key in later {
            first.check_device("lexsort", key)?;
            if key.shape() != first.shape() {
                return Err(invalid!("lexsort: the keys have shapes {:?} and {:?}", first.shape(), key.shape()));
            }
        }
        later.iter().try_fold(first.argsort(axis)?, |order, key| key.refine_order(&order, axis))
    }
}
