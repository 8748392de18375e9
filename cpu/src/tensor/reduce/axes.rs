//! Which axes a reduction removes.

use std::ops::RangeFull;

use crate::Result;
use crate::error::invalid;
use crate::plan::layout::{self, Shape};

/// The axes of a reduction: `..` for all of them, one axis, or a list.
///
/// ```
/// # use ironwarp::{Axes, DType, Device, Tensor};
/// let x = Tensor::ones([2, 3, 4], DType::F32, &Device::cpu())?;
/// assert_eq!(x.sum(..)?.item()?, 24.0);
/// assert_eq!(x.sum([0, 2])?.shape(), [3]);
/// assert_eq!(x.sum(Axes::from(1).keep())?.shape(), [2, 1, 4]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axes {
    /// `None` for all.
    list: Option<Shape>,
    pub(super) keep: bool,
}

impl Axes {
    /// Leaves the axes in the result with length 1, so that it broadcasts against the input: NumPy's `keepdims`.
    #[must_use]
    pub fn keep(self) -> Self {
        Self { keep: true, ..self }
    }

    /// The axes of `shape`, in rising order.
    pub(super) fn of(&self, operation: &str, shape: &[usize]) -> Result<Shape> {
        let mut list = self.list.clone().unwrap_or_else(|| layout::axes(shape.len()));
        list.sort_unstable();
        if let Some(axis) = list.last().filter(|&&axis| axis >= shape.len()) {
            return Err(invalid!("{operation}: shape {shape:?} has no axis {axis}"));
        }
        match list.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(invalid!("{operation}: axis {} is named twice", pair[0])),
            None => Ok(list),
        }
    }
}

impl From<RangeFull> for Axes {
    fn from(_: RangeFull) -> Self {
        Self { list: None, keep: false }
    }
}

impl From<&[usize]> for Axes {
    fn from(axes: &[usize]) -> Self {
        Self { list: Some(Shape::from_slice(axes)), keep: false }
    }
}

impl From<usize> for Axes {
    fn from(axis: usize) -> Self {
        [axis].into()
    }
}

impl<const N: usize> From<[usize; N]> for Axes {
    fn from(axes: [usize; N]) -> Self {
        axes[..].into()
    }
}

impl From<Vec<usize>> for Axes {
    fn from(axes: Vec<usize>) -> Self {
        axes[..].into()
    }
}
