//! The loop of training: which examples each step gets, and its replay as a graph.

use super::Optimizer;
use crate::error::invalid;
use crate::random::Generator;
use crate::{DType, Graph, Result, Tensor};

/// How training deals out the examples. Each epoch shuffles them anew, and leaves out those that fill no batch.
///
/// A batch depends only on the seed and on the optimiser's count of steps, so a resumed run gets the same ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Batches {
    pub(super) size: usize,
    seed: u64,
}

impl Batches {
    /// Batches of `size` examples.
    pub const fn new(size: usize, seed: u64) -> Self {
        Self { size, seed }
    }

    pub(super) fn check(&self, examples: usize) -> Result<()> {
        if (1..=examples).contains(&self.size) {
            return Ok(());
        }
        Err(invalid!("a batch has {} examples, and must have from 1 to all {examples}", self.size))
    }

    /// Takes `steps` steps. `gradients` gets the indices of a batch, and is called once: later steps replay what it did.
    pub(super) fn run(
        &self,
        examples: usize,
        optimizer: &Optimizer,
        steps: u64,
        gradients: impl Fn(&Tensor) -> Result<Vec<Tensor>>,
    ) -> Result<()> {
        let (device, per_epoch, first) = (optimizer.steps.device(), examples / self.size, optimizer.steps()?);
        let (order, mut graph) = (Tensor::row_major(&[per_epoch, self.size], DType::I64, device)?, None::<Graph>);
        let step = || {
            let indices = order.taken(&optimizer.steps, 0, |steps| steps % per_epoch as i64)?.eval()?;
            optimizer.step(&gradients(&indices)?)
        };
        for count in first..first.saturating_add(steps) {
            if count == first || count.is_multiple_of(per_epoch as u64) {
                let keys =
                    Generator::resume(self.seed, count / per_epoch as u64, device)?.uniform([examples], DType::F64)?;
                order.assign(keys.argsort(0)?.slice(0, ..order.len())?.reshape(order.shape())?)?;
            }
            match &graph {
                Some(graph) => graph.replay()?,
                None => graph = Some(Graph::record(device, step)?.0),
            }
        }
        Ok(())
    }
}
