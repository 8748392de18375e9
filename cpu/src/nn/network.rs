//! A chain of layers, and training it as a classifier.

use std::fmt;

use super::weights::{self, Weights};
use super::{
    Batches, Conv2d, Named, Optimizer, Pool, Rbm, ResponseNorm, batch_of, check_examples, check_fits, during, loss,
};
use crate::error::invalid;
use crate::grad::{self, Pullback};
use crate::random::Generator;
use crate::{DType, Device, Expr, Model, Result, Tensor, Visitor};

/// The examples that are scored at a time.
const SCORED: usize = 1024;

/// One step of a [`Network`]. The first three have weights and a bias, and can be those of an [`Rbm`] too.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Layer {
    /// So many units, each of which sees all inputs, in row-major order.
    Dense(usize),
    /// So many filters, of these lines and columns.
    Conv(usize, [usize; 2], Conv2d),
    /// So many maps of the images' size. Each unit has weights of its own for all channels of the square around it, which has
    /// this odd side. They are the diagonals of a [`Dia`](crate::sparse::Dia), in f32 or f64.
    Local(usize, usize),
    /// Maxima or means of windows.
    Pool(Pool),
    /// Response normalisation.
    Norm(ResponseNorm),
    /// max(x, 0).
    Relu,
    /// 1 / (1 + e⁻ˣ).
    Sigmoid,
    /// tanh x.
    Tanh,
}

impl Layer {
    /// The layer's outputs, if it works element by element.
    fn activation(self, x: impl Into<Expr>) -> Option<Expr> {
        match self {
            Self::Relu => Some(x.into().relu()),
            Self::Sigmoid => Some(x.into().sigmoid()),
            Self::Tanh => Some(x.into().tanh()),
            _ => None,
        }
    }
}

#[derive(Clone)]
struct Stage {
    layer: Layer,
    linear: Option<Weights>,
}

/// Layers, each of which feeds the next. As with a tensor, a clone shares the parameters.
#[derive(Clone)]
pub struct Network {
    stages: Vec<Stage>,
    /// The shapes of one example.
    input: Vec<usize>,
    output: Vec<usize>,
    /// A tensor with the dtype and the device that it was made for.
    like: Tensor,
}

impl Network {
    /// A network for examples of shape `input`. A weight starts uniform, with a variance of one over its unit's number of
    /// inputs, and a bias at zero.
    pub fn new(input: &[usize], layers: &[Layer], dtype: DType, seed: u64, device: &Device) -> Result<Self> {
        let like = Tensor::zeros([], dtype, device)?;
        like.check_float("network")?;
        Self { stages: Vec::new(), input: input.to_vec(), output: input.to_vec(), like }.extended(layers, seed)
    }

    /// A network that starts with a stack of Boltzmann machines, each followed by a sigmoid, and goes on with `layers`. It
    /// shares the machines' weights and hidden biases, so training it tunes them.
    pub fn from_rbms(rbms: &[&Rbm], layers: &[Layer], seed: u64) -> Result<Self> {
        let first = &rbms.first().ok_or_else(|| invalid!("network: the stack has no machine"))?.linear;
        let (mut stages, mut output) = (Vec::new(), &first.input);
        for (index, rbm) in rbms.iter().enumerate() {
            check_fits("network", &rbm.linear.bias, rbm.linear.bias.shape(), &first.bias)?;
            if rbm.linear.input != *output {
                return Err(invalid!(
                    "network: machine {index} takes shape {:?}, and gets {output:?}",
                    rbm.linear.input
                ));
            }
            output = &rbm.linear.output;
            stages.extend([
                Stage { layer: rbm.layer, linear: Some(rbm.linear.clone()) },
                Stage { layer: Layer::Sigmoid, linear: None },
            ]);
        }
        Self { stages, input: first.input.clone(), output: output.clone(), like: first.bias.clone() }
            .extended(layers, seed)
    }

    fn extended(self, layers: &[Layer], seed: u64) -> Result<Self> {
        let (random, mut stages, mut output) =
            (Generator::new(seed, self.like.device())?, self.stages.clone(), self.output);
        for &layer in layers {
            let linear = during(&format!("network: layer {}", stages.len()), || {
                let linear = Weights::new(layer, &output, self.like.dtype(), &random, |inputs| inputs.sqrt().recip())?;
                match (layer, &linear) {
                    (_, Some(linear)) => output.clone_from(&linear.output),
                    (Layer::Pool(pool), _) => output = pool.result_shape(weights::image(&output)?)?[1..].to_vec(),
                    (Layer::Norm(norm), _) => norm.check(weights::image(&output)?)?,
                    _ => {}
                }
                Ok(linear)
            })?;
            stages.push(Stage { layer, linear });
        }
        Ok(Self { stages, output, ..self })
    }

    /// A tensor with its dtype and device, which follow the parameters.
    fn like(&self) -> &Tensor {
        self.stages.iter().find_map(|stage| stage.linear.as_ref()).map_or(&self.like, |linear| &linear.bias)
    }

    /// The shape of the outputs for one example.
    pub fn output_shape(&self) -> &[usize] {
        &self.output
    }

    /// The weights and biases, under names such as `0.weight` and `0.bias`, by the layer's number.
    pub fn parameters(&self) -> Named {
        Model::parameters(self)
    }

    /// The outputs for `examples`, which lie along the first axis.
    pub fn outputs(&self, examples: &Tensor) -> Result<Tensor> {
        during("network", || check_examples(examples, &self.input, self.like()))?;
        // A bias and the activations after it are one kernel.
        let mut x = Expr::from(examples);
        let stored = |x: &Expr| x.to_tensor(examples.device());
        for stage in &self.stages {
            x = match (stage.layer, &stage.linear) {
                (_, Some(linear)) => linear.forward(&stored(&x)?)? + linear.offsets()?,
                (Layer::Pool(pool), _) => pool.forward(&stored(&x)?)?.into(),
                (Layer::Norm(norm), _) => norm.forward(&stored(&x)?)?.into(),
                (layer, _) => layer.activation(x).expect("the other layers are activations"),
            };
        }
        stored(&x)
    }

    /// The same, with what the gradients of the parameters need.
    pub fn forward(&self, examples: &Tensor) -> Result<Pass> {
        let (output, pullback) = grad::vjp(self, |network| network.outputs(examples))?;
        Ok(Pass { output, pullback })
    }

    /// Checks a classifier's data, and returns the numbers of examples and of classes.
    fn check_data(&self, examples: &Tensor, labels: &Tensor) -> Result<[usize; 2]> {
        let &[classes] = &self.output[..] else {
            return Err(invalid!("a classifier ends with a value for each class, not with shape {:?}", self.output));
        };
        let sizes = [check_examples(examples, &self.input, self.like())?, classes];
        loss::check_labels(labels, sizes, examples).map(|()| sizes)
    }

    /// Takes `steps` steps against the softmax cross-entropy, and returns its mean over them, or NaN if there are none.
    /// `optimizer` must have been made for [`Self::parameters`]. The first step is recorded, and the others replay it.
    pub fn train(
        &self,
        examples: &Tensor,
        labels: &Tensor,
        optimizer: &Optimizer,
        batches: Batches,
        steps: u64,
    ) -> Result<f64> {
        during("train", || {
            let ([count, classes], device) = (self.check_data(examples, labels)?, examples.device());
            optimizer.check_owns(&self.parameters())?;
            batches.check(count)?;
            let totals = Tensor::zeros([batches.size, classes], DType::F64, device)?;
            let classes = Tensor::arange(0.0, classes as f64, 1.0, DType::I64, device)?;
            batches.run(count, optimizer, steps, |indices| {
                let batch = examples.taken(indices, 0, |index| index)?;
                let pass =
                    self.forward(&Tensor::full(batch_of(batches.size, &self.input), batch, examples.dtype(), device)?)?;
                let hot = labels.taken(&indices.insert_axis(1)?, 0, |index| index)?.equal(&classes);
                totals.assign(&totals + loss::losses(pass.output(), &hot)?)?;
                Ok(pass.pullback.apply(&loss::gradient(&pass.output, &hot)?)?.tensors())
            })?;
            Ok(totals.sum(..)?.item()? / batches.size as f64 / steps as f64)
        })
    }

    /// The share of `examples` whose largest output is at their label.
    pub fn accuracy(&self, examples: &Tensor, labels: &Tensor) -> Result<f64> {
        let ([count, _], mut right) = (during("accuracy", || self.check_data(examples, labels))?, 0.0);
        for some in (0..count).step_by(SCORED).map(|first| first..count.min(first + SCORED)) {
            let guesses = self.outputs(&examples.slice(0, some.clone())?)?.argmax(1)?;
            right += guesses.equal(labels.slice(0, some)?).count(..)?.item()?;
        }
        Ok(right / count as f64)
    }
}

impl Model for Network {
    fn visit(&mut self, visitor: &mut Visitor) {
        for (index, stage) in self.stages.iter_mut().enumerate() {
            if let Some(Weights { weights, bias, .. }) = &mut stage.linear {
                visitor.part(format_args!("{index}.weight"), weights);
                visitor.part(format_args!("{index}.bias"), bias);
            }
        }
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Network({}{:?} to {:?}, {} layers)", self.like().dtype(), self.input, self.output, self.stages.len())
    }
}

/// A network's outputs for some examples, with what its gradients need.
pub struct Pass {
    output: Tensor,
    pullback: Pullback<Network>,
}

impl Pass {
    /// What the last layer gave.
    pub fn output(&self) -> &Tensor {
        &self.output
    }

    /// The gradient of each of the network's parameters, in their order, from the `gradient` of the output.
    pub fn gradients(&self, gradient: &Tensor) -> Result<Vec<Tensor>> {
        during("network", || check_fits("the gradient", gradient, self.output.shape(), &self.output))?;
        Ok(self.pullback.clone().apply(gradient)?.tensors())
    }
}

impl fmt::Debug for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pass({:?})", self.output())
    }
}
