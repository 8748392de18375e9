//! The same expression on other operands.

use std::convert::Infallible;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Arguments, Expr, Indexable, Kind, Node};
use crate::plan::layout::{Nest, Strides, View};

/// What each node that may be met again has become.
type Rewritten = SmallVec<[(*const Node, Option<Expr>); 8]>;

impl Expr {
    /// The same operation on other expressions for the same values.
    pub(super) fn with_arguments(&self, arguments: Arguments) -> Self {
        let kind = match &self.0.kind {
            &Kind::Apply(op, dtype, _) => Kind::Apply(op, dtype, arguments),
            Kind::Gather(source, _) => Kind::Gather(source.clone(), arguments),
            _ => return self.clone(),
        };
        Self::new(kind, self.0.of)
    }

    /// The expression with each tensor, position and gather as `replace` gives it, which is `None` to keep one. It must fit
    /// one kernel, since this recurses.
    pub(in crate::tensor) fn with_operands_replaced<E>(
        &self,
        replace: &mut impl FnMut(&Self) -> Result<Option<Self>, E>,
    ) -> Result<Self, E> {
        Ok(self.rewritten(replace, &mut Rewritten::new())?.unwrap_or_else(|| self.clone()))
    }

    /// It is `None` if nothing changes.
    fn rewritten<E>(
        &self,
        replace: &mut impl FnMut(&Self) -> Result<Option<Self>, E>,
        known: &mut Rewritten,
    ) -> Result<Option<Self>, E> {
        if self.is_number() {
            return Ok(None);
        }
        let address = Arc::as_ptr(&self.0);
        let may_recur = Arc::strong_count(&self.0) > 1;
        if may_recur && let Some((_, result)) = known.iter().find(|(other, _)| *other == address) {
            return Ok(result.clone());
        }

        let mut arguments: Option<Arguments> = None;
        for (position, argument) in self.0.arguments().iter().enumerate() {
            if let Some(new) = argument.rewritten(replace, known)? {
                arguments.get_or_insert_with(|| self.0.arguments().iter().cloned().collect())[position] = new;
            }
        }
        let mut result = arguments.map(|arguments| self.with_arguments(arguments));
        if self.0.operand().is_some() {
            result = replace(result.as_ref().unwrap_or(self))?.or(result);
        }
        if may_recur {
            known.push((address, result.clone()));
        }
        Ok(result)
    }

    /// The values that `view` would see, if these were stored as the dense `layout`. It is `None` if no strides on the operands
    /// give them, as when a reshape merges axes that one operand is broadcast along.
    #[inline]
    pub(in crate::tensor) fn seen_through(&self, layout: &View, view: &View) -> Option<Self> {
        if view == layout { Some(self.clone()) } else { self.seen_through_another(layout, view) }
    }

    fn seen_through_another(&self, layout: &View, view: &View) -> Option<Self> {
        if view.dtype != layout.dtype || view.shape.contains(&0) {
            return None;
        }
        let mut operands = SmallVec::<[&View; 8]>::new();
        self.for_each_node(&mut |node| operands.extend(node.operand().map(|(view, _)| view)));
        let rank = layout.shape.len();
        let order = layout.memory_order();
        let nest = Nest::new(&layout.shape, &order, operands.len(), |i, axis| operands[i].broadcast_stride(axis, rank));
        let first = usize::try_from(view.address.checked_sub(layout.address)?).ok()? / layout.dtype.size();
        if !nest.is_walked_evenly(first, view) {
            return None;
        }

        let moved = |own: &View| {
            let operand = operands.iter().position(|&other| other == own).expect("all operands are in the list");
            let start = nest.offset(operand, first);
            let stride = |(&len, &stride): (&usize, &isize)| {
                if len > 1 { nest.offset(operand, first.wrapping_add_signed(stride)) - start } else { 0 }
            };
            let strides: Strides = view.shape.iter().zip(&view.strides).map(stride).collect();
            let mut moved = View { address: own.address, dtype: own.dtype, shape: view.shape.clone(), strides };
            moved.advance(start);
            moved
        };
        let Ok(result) = self.with_operands_replaced::<Infallible>(&mut |operand| {
            let kind = match &operand.0.kind {
                Kind::Tensor(tensor) => Kind::Tensor(tensor.viewed(|own| *own = moved(own))),
                Kind::Position(own, device) => Kind::Position(moved(own), device.clone()),
                Kind::Gather(source, offset) => {
                    let origins = source.origins.viewed(|own| *own = moved(own));
                    Kind::Gather(Arc::new(Indexable { origins, span: source.span.clone(), ..**source }), offset.clone())
                }
                Kind::Number(_) | Kind::Apply(..) | Kind::Invalid(_) => unreachable!("it is no operand"),
            };
            Ok(Some(Self::new(kind, operand.0.of)))
        });
        Some(result)
    }
}

impl Nest {
    /// Whether each axis of `view` moves each loop's counter by a fixed step. The view's elements are numbers of iterations,
    /// from `first` on.
    fn is_walked_evenly(&self, first: usize, view: &View) -> bool {
        let mut inner_len = 1;
        self.lens.iter().rev().all(|&len| {
            let counter = |iteration: usize| (iteration / inner_len % len) as isize;
            let mut lowest = counter(first);
            let mut highest = lowest;
            for (&count, &stride) in view.shape.iter().zip(&view.strides).filter(|&(&count, _)| count > 1) {
                let step = counter(first.wrapping_add_signed(stride)) - counter(first);
                let reach = step.saturating_mul(count as isize - 1);
                lowest = lowest.saturating_add(reach.min(0));
                highest = highest.saturating_add(reach.max(0));
            }
            inner_len *= len;
            lowest >= 0 && highest < len as isize
        })
    }
}
