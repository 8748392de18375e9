//! Long short-term memory.

use super::{Linear, drawn};
use crate::error::invalid;
use crate::nn::{check_fits, during};
use crate::random::Generator;
use crate::{Result, Tensor, model};

/// One layer of LSTM units. The gates are in PyTorch's order: input, forget, cell and output.
#[derive(Clone, Debug)]
pub struct Lstm {
    /// From the inputs to the gates.
    pub input: Linear,
    /// From the last step's outputs to the gates.
    pub recurrent: Linear,
}
model!(Lstm: input, recurrent);

impl Lstm {
    /// So many `units`, with a bias for each gate.
    pub fn new(inputs: usize, units: usize, random: &Generator) -> Result<Self> {
        let gates = units.saturating_mul(4);
        let input =
            Linear { weight: drawn(&[gates, inputs], units, random)?, bias: Some(drawn(&[gates], units, random)?) };
        Ok(Self { input, recurrent: Linear { weight: drawn(&[gates, units], units, random)?, bias: None } })
    }

    /// The outputs for `x` of the shape `[batch, steps, inputs]`, and the state after them.
    ///
    /// A state is the last outputs and the cells, each `[batch, units]`. Without one, both start as zeros.
    pub fn forward(&self, x: &Tensor, state: Option<&[Tensor; 2]>) -> Result<(Tensor, [Tensor; 2])> {
        during("lstm", || {
            let (&[batch, steps @ (1..), _], &[_, units]) = (x.shape(), self.recurrent.weight.shape()) else {
                return Err(invalid!(
                    "it takes the shape [batch, steps, inputs], with a step at least, not {:?}",
                    x.shape()
                ));
            };
            let zeros = Tensor::zeros([batch, units], x.dtype(), x.device())?;
            let [mut hidden, mut cells] = state.cloned().unwrap_or_else(|| [zeros.clone(), zeros]);
            check_fits("the state's outputs", &hidden, &[batch, units], x)?;
            check_fits("the state's cells", &cells, &[batch, units], x)?;

            let from_inputs = self.input.forward(x)?;
            let recurrent = Linear { weight: self.recurrent.weight.to_dtype(x.dtype())?, ..self.recurrent.clone() };
            let mut outputs = Vec::new();
            for step in 0..steps {
                let sums =
                    (from_inputs.select(1, step)? + recurrent.forward(&hidden)?).eval()?.split_axis(1, [4, units])?;
                let gate = |index| sums.select(1, index).map(|sums| sums.widened());
                let new_cells = gate(1)?.sigmoid() * &cells + gate(0)?.sigmoid() * gate(2)?.tanh();
                cells = new_cells.cast(x.dtype()).eval()?;
                hidden = (gate(3)?.sigmoid() * cells.widened().tanh()).cast(x.dtype()).eval()?;
                outputs.push(hidden.clone());
            }
            Ok((Tensor::stack(&outputs, 1)?, [hidden, cells]))
        })
    }
}
