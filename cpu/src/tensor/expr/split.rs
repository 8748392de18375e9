//! An expression that is too large for one kernel has some of its parts computed first.

use std::borrow::Cow;
use std::slice;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Expr, Node};
use crate::Result;

/// The most nodes that run as one kernel. Each operand takes a word of the kernel's 4 KiB of arguments per axis, and the
/// driver's compiler slows down as kernels grow.
#[inline]
pub(in crate::tensor) fn max_nodes(rank: u32) -> u32 {
    (600 / (rank + 2)).min(128)
}

/// Whether the expressions have at most `limit` distinct nodes together.
#[inline]
fn fit(exprs: &[Expr], limit: u32) -> bool {
    let weight = exprs.iter().fold(0u32, |weight, expr| weight.saturating_add(expr.0.weight));
    weight <= limit || Expr::nodes(exprs).nth(limit as usize).is_none()
}

impl Expr {
    /// The same expression, with as many of its parts computed already as it takes for the rest to fit one kernel.
    #[inline]
    pub(in crate::tensor) fn for_one_kernel(&self, operation: &str) -> Result<Cow<'_, Self>> {
        self.check_valid(operation)?;
        let limit = max_nodes(self.0.rank);
        if fit(slice::from_ref(self), limit) {
            return Ok(Cow::Borrowed(self));
        }
        Ok(Cow::Owned(self.partly_evaluated(limit)?))
    }

    /// Whether one kernel can compute them all, and write each to a tensor of `rank` axes.
    pub(in crate::tensor) fn share_one_kernel(exprs: &[Self], rank: usize) -> bool {
        max_nodes(rank as u32).checked_sub(exprs.len() as u32).is_some_and(|limit| fit(exprs, limit))
    }

    /// The same few expressions, computed already if they do not [share one kernel](Self::share_one_kernel).
    pub(in crate::tensor) fn all_for_one_kernel<const N: usize>(
        mut exprs: [Self; N],
        rank: usize,
    ) -> Result<[Self; N]> {
        if !Self::share_one_kernel(&exprs, rank) {
            for expr in exprs.iter_mut().filter(|expr| expr.0.weight > 1) {
                *expr = expr.eval()?.into();
            }
        }
        Ok(exprs)
    }

    /// It goes depth first, on stacks of its own, since a chain may be deeper than the thread's stack.
    #[cold]
    fn partly_evaluated(&self, limit: u32) -> Result<Self> {
        enum Visit<'a> {
            Enter(&'a Expr),
            /// Its arguments are at the end of the results.
            Leave(&'a Expr),
        }
        // Each result has less than a third of the limit, so any three can be joined.
        let part_limit = (limit - 1) / 3;
        let mut pending = vec![Visit::Enter(self)];
        let mut results = Vec::<Self>::new();
        let mut shared = HashMap::<*const Node, Self>::default();
        while let Some(visit) = pending.pop() {
            match visit {
                Visit::Enter(expr) if let Some(known) = shared.get(&Arc::as_ptr(&expr.0)) => {
                    results.push(known.clone())
                }
                Visit::Enter(expr) if expr.0.weight <= part_limit => results.push(expr.clone()),
                Visit::Enter(expr) => {
                    pending.push(Visit::Leave(expr));
                    pending.extend(expr.0.arguments().iter().rev().map(Visit::Enter));
                }
                Visit::Leave(expr) => {
                    let arguments = results.drain(results.len() - expr.0.arguments().len()..).collect();
                    let mut result = expr.with_arguments(arguments);
                    let is_root = pending.is_empty();
                    if !is_root && !fit(slice::from_ref(&result), part_limit) {
                        result = result.eval()?.into();
                    }
                    if Arc::strong_count(&expr.0) > 1 {
                        shared.insert(Arc::as_ptr(&expr.0), result.clone());
                    }
                    results.push(result);
                }
            }
        }
        Ok(results.remove(0))
    }
}
