//! Dropout.

use super::Mode;
use crate::deferral::defer;
use crate::error::invalid;
use crate::random::Generator;
use crate::{DType, Device, Result, Tensor, model};

/// In training, sets random elements to zero, and scales the others so that the mean stays.
#[derive(Clone, Debug)]
pub struct Dropout {
    /// The chance that an element is dropped.
    pub probability: f64,
    /// Give each layer its own, or they drop the same elements.
    pub seed: u64,
    /// One i64: the masks that it has drawn. A graph's replay and a resumed run go on from it.
    pub draws: Tensor,
}
model!(Dropout: ; state: draws);

impl Dropout {
    /// A layer that has drawn nothing yet.
    pub fn new(probability: f64, seed: u64, device: &Device) -> Result<Self> {
        let dropout = Self { probability, seed, draws: Tensor::zeros([], DType::I64, device)? };
        dropout.check()?;
        Ok(dropout)
    }

    fn check(&self) -> Result<()> {
        if !(0.0..1.0).contains(&self.probability) {
            return Err(invalid!("dropout: the probability is {}, and must be from 0 to below 1", self.probability));
        }
        if self.draws.ndim() > 0 || self.draws.dtype() != DType::I64 {
            return Err(invalid!("dropout: the count of draws must be one i64"));
        }
        Ok(())
    }

    /// In inference this is `x` itself.
    pub fn forward(&self, x: &Tensor, mode: Mode) -> Result<Tensor> {
        self.check()?;
        x.check_float("dropout")?;
        if mode == Mode::Inference || self.probability == 0.0 {
            return Ok(x.clone());
        }
        let share = 1.0 - self.probability;
        let is_kept = Generator::on_counter(self.seed, &self.draws).bernoulli(x.shape(), share)?;
        defer(&is_kept.where_(x.widened() / share, 0).cast(x.dtype()))
    }
}
