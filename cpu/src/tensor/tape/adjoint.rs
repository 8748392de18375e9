//! The gradient of a variable, while the backward pass sums it.
//!
//! Most variables are written and read whole, and their gradient is then just the tensor that a rule gave. Only one that is used in
//! several pieces gets a *shadow*: memory of the same layout, which those pieces are added to.

use std::cmp::Reverse;

use ironwarp_gpu::kernels::PACKET;

use super::Variable;
use crate::deferral::defer;
use crate::plan::layout::{self, Shape, Strides, View};
use crate::{Result, Tensor};

/// With more pieces than this, a variable gets its shadow.
const MAX_PIECES: usize = 4;

/// The gradient of a view in which no element repeats. Other pieces may share the tensor, so it is never written to.
struct Piece {
    view: View,
    gradient: Tensor,
}

/// It has pieces or a shadow, or neither while it is zero.
#[derive(Default)]
pub(super) struct Adjoint {
    pieces: Vec<Piece>,
    shadow: Option<Tensor>,
}

impl View {
    /// The axes that move, from the largest stride down.
    fn moving_axes(&self) -> Shape {
        self.memory_order().into_iter().filter(|&axis| self.shape[axis] > 1).collect()
    }

    fn is_dense(&self) -> bool {
        self.is_dense_in(self.memory_order().into_iter())
    }

    /// Whether the two are a permutation or a reshape of each other.
    fn has_same_elements(&self, other: &Self) -> bool {
        let steps = |view: &Self| -> Vec<_> {
            view.moving_axes().iter().map(|&axis| (view.shape[axis], view.strides[axis])).collect()
        };
        let are_dense = || self.is_dense() && other.is_dense() && self.len() == other.len();
        self.address == other.address && self.dtype == other.dtype && (steps(self) == steps(other) || are_dense())
    }

    fn bytes(&self) -> u64 {
        (self.len() * self.dtype.size()) as u64
    }
}

impl Piece {
    /// The gradient in the shape of another view of the same elements.
    fn seen_as(&self, view: &View) -> Result<Tensor> {
        if self.view == *view {
            return Ok(self.gradient.clone());
        }
        let own_axes = self.view.moving_axes();
        let own_lens: Shape = own_axes.iter().map(|&axis| self.view.shape[axis]).collect();
        let own_strides: Strides = own_axes.iter().map(|&axis| self.gradient.strides()[axis]).collect();
        let mut in_memory_order = self.gradient.with_layout(&own_lens, &own_strides);

        let axes = view.moving_axes();
        let lens: Shape = axes.iter().map(|&axis| view.shape[axis]).collect();
        if lens != own_lens {
            in_memory_order = in_memory_order.reshape(lens)?;
        }
        let mut strides = layout::dense_strides(&view.shape, view.memory_order().into_iter());
        axes.iter().zip(in_memory_order.strides()).for_each(|(&axis, &stride)| strides[axis] = stride);
        Ok(in_memory_order.with_layout(&view.shape, &strides))
    }
}

impl Variable {
    /// The address that its shadow starts with. It keeps each view's alignment.
    fn base(&self) -> u64 {
        self.span.start - self.span.start % u64::from(PACKET)
    }

    fn is_filled_by(&self, bytes: u64) -> bool {
        bytes == self.span.end - self.span.start
    }

    fn in_shadow(&self, shadow: &Tensor, view: &View) -> Tensor {
        shadow.viewed(|own| *own = View { address: own.address + (view.address - self.base()), ..view.clone() })
    }
}

impl Adjoint {
    pub fn is_zero(&self) -> bool {
        self.pieces.is_empty() && self.shadow.is_none()
    }

    /// `gradient` has the shape and the dtype of `view`, in which no element repeats.
    pub fn add(&mut self, variable: &Variable, view: View, gradient: Tensor) -> Result<()> {
        let new = Piece { view, gradient };
        if let Some(old) = self.pieces.iter_mut().find(|old| old.view.has_same_elements(&new.view)) {
            old.gradient = defer(&(&old.gradient + new.seen_as(&old.view)?))?;
        } else if self.shadow.is_none() && self.pieces.len() < MAX_PIECES {
            self.pieces.push(new);
        } else {
            let sums = self.memory(variable, &new.view)?;
            sums.assign(&sums + new.gradient)?;
        }
        Ok(())
    }

    /// The gradient of a view, or `None` if that is zero. It is then zero, if it `is_needed_again`.
    pub fn take(&mut self, variable: &Variable, view: &View, is_needed_again: bool) -> Result<Option<Tensor>> {
        let is_simple = |piece: &Piece| piece.view.has_same_elements(view) || !piece.view.meets(view);
        if self.shadow.is_none() && self.pieces.iter().all(is_simple) {
            let own = self.pieces.iter().position(|piece| piece.view.has_same_elements(view));
            return own.map(|own| self.pieces.swap_remove(own).seen_as(view)).transpose();
        }
        let memory = self.memory(variable, view)?;
        if variable.is_filled_by(view.bytes()) {
            self.shadow = None;
        } else if is_needed_again {
            let gradient = defer(&(&memory).into())?;
            memory.assign(0)?;
            return Ok(Some(gradient));
        }
        Ok(Some(memory))
    }

    /// The gradient of a view, as memory that may be written to.
    pub fn memory(&mut self, variable: &Variable, view: &View) -> Result<Tensor> {
        let shadow = match self.shadow.take() {
            Some(shadow) => shadow,
            None => self.new_shadow(variable)?,
        };
        Ok(variable.in_shadow(self.shadow.insert(shadow), view))
    }

    /// Pieces that lie apart are copied, and the others added. If the former fill the shadow, it needs no zeros.
    fn new_shadow(&mut self, variable: &Variable) -> Result<Tensor> {
        self.pieces.sort_by_key(|piece| Reverse(piece.view.bytes()));
        let mut copied = Vec::<Piece>::new();
        let mut added = Vec::new();
        for piece in self.pieces.drain(..) {
            let lies_apart = !copied.iter().any(|other| other.view.meets(&piece.view));
            if lies_apart { &mut copied } else { &mut added }.push(piece);
        }
        let len = (variable.span.end - variable.base()) as usize / variable.dtype.size();
        let shadow = Tensor::row_major(&[len], variable.dtype, &variable.device)?;
        if !variable.is_filled_by(copied.iter().map(|piece| piece.view.bytes()).sum()) {
            shadow.assign(0)?;
        }
        for piece in copied {
            variable.in_shadow(&shadow, &piece.view).assign(piece.gradient)?;
        }
        for piece in added {
            let sums = variable.in_shadow(&shadow, &piece.view);
            sums.assign(&sums + piece.gradient)?;
        }
        Ok(shadow)
    }
}
