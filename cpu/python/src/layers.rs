//! Layers with parameters, activations and losses. The package's classes hold the arrays, and pass them at each call.

use ironwarp::Model;
use ironwarp::nn::{self, Mode};
use pyo3::prelude::*;

use crate::fusion::evaluate;
use crate::nn::{Conv2d, all};
use crate::random::Generator;
use crate::tensor::{Tensor, make, optional, owned};

type Pair = [usize; 2];
/// A weight, and perhaps a bias.
type Weights = (Py<Tensor>, Option<Py<Tensor>>);

fn linear((weight, bias): &Weights) -> nn::Linear {
    nn::Linear { weight: weight.get().0.clone(), bias: bias.as_ref().map(|bias| bias.get().0.clone()) }
}

fn mode(is_training: bool) -> Mode {
    if is_training { Mode::Training } else { Mode::Inference }
}

#[pyclass(frozen)]
pub struct Layers;

#[pymethods]
impl Layers {
    #[staticmethod]
    fn new_linear(py: Python, inputs: usize, outputs: usize, random: &Generator) -> PyResult<Vec<Tensor>> {
        all(py, || Ok(nn::Linear::new(inputs, outputs, &random.0)?.tensors()))
    }

    #[staticmethod]
    fn new_lstm(py: Python, inputs: usize, units: usize, random: &Generator) -> PyResult<Vec<Tensor>> {
        all(py, || Ok(nn::Lstm::new(inputs, units, &random.0)?.tensors()))
    }

    #[staticmethod]
    fn new_convolution(
        py: Python,
        channels: Pair,
        window: Pair,
        conv: &Conv2d,
        is_transposed: bool,
        random: &Generator,
    ) -> PyResult<Vec<Tensor>> {
        let [inputs, outputs] = channels;
        all(py, || {
            if is_transposed {
                Ok(nn::TransposedConvolution::new(inputs, outputs, window, conv.0, &random.0)?.tensors())
            } else {
                Ok(nn::Convolution::new(inputs, outputs, window, conv.0, &random.0)?.tensors())
            }
        })
    }

    #[staticmethod]
    fn linear(py: Python, x: &Tensor, weights: Weights) -> PyResult<Tensor> {
        make(py, || linear(&weights).forward(&x.0))
    }

    /// With an `extra` size it is the transposed one.
    #[staticmethod]
    fn convolution(py: Python, x: &Tensor, weights: Weights, conv: &Conv2d, extra: Option<Pair>) -> PyResult<Tensor> {
        let nn::Linear { weight, bias } = linear(&weights);
        make(py, || match extra {
            Some(extra) => nn::TransposedConvolution { weight, bias, conv: conv.0, extra }.forward(&x.0),
            None => nn::Convolution { weight, bias, conv: conv.0 }.forward(&x.0),
        })
    }

    #[staticmethod]
    fn layer_norm(py: Python, x: &Tensor, weights: Weights, epsilon: f64) -> PyResult<Tensor> {
        let nn::Linear { weight, bias } = linear(&weights);
        make(py, || nn::LayerNorm { weight, bias, epsilon }.forward(&x.0))
    }

    #[staticmethod]
    fn rms_norm(py: Python, x: &Tensor, weight: &Tensor, epsilon: f64) -> PyResult<Tensor> {
        make(py, || nn::RmsNorm { weight: weight.0.clone(), epsilon }.forward(&x.0))
    }

    #[staticmethod]
    fn batch_norm(
        py: Python,
        x: &Tensor,
        arrays: [Py<Tensor>; 4],
        momentum: f64,
        epsilon: f64,
        is_training: bool,
    ) -> PyResult<Tensor> {
        let [weight, bias, running_mean, running_var] = arrays.map(|array| array.get().0.clone());
        let layer = nn::BatchNorm { weight, bias, running_mean, running_var, momentum, epsilon };
        make(py, || layer.forward(&x.0, mode(is_training)))
    }

    #[staticmethod]
    fn dropout(
        py: Python,
        x: &Tensor,
        probability: f64,
        seed: u64,
        draws: &Tensor,
        is_training: bool,
    ) -> PyResult<Tensor> {
        make(py, || nn::Dropout { probability, seed, draws: draws.0.clone() }.forward(&x.0, mode(is_training)))
    }

    #[staticmethod]
    fn attention(
        py: Python,
        x: &Tensor,
        context: Option<&Tensor>,
        key_mask: Option<&Tensor>,
        weights: [Weights; 2],
        heads: usize,
        causal: bool,
    ) -> PyResult<Tensor> {
        let [qkv, output] = weights.each_ref().map(linear);
        let layer = nn::MultiHeadAttention { qkv, output, heads, attention: nn::Attention::new().causal(causal) };
        make(py, || match context {
            Some(context) => layer.forward_across(&x.0, &context.0, optional(key_mask)),
            None => layer.forward(&x.0, optional(key_mask)),
        })
    }

    /// The outputs, and then the state.
    #[staticmethod]
    fn lstm(py: Python, x: &Tensor, state: Option<[Py<Tensor>; 2]>, weights: [Weights; 2]) -> PyResult<Vec<Tensor>> {
        let [input, recurrent] = weights.each_ref().map(linear);
        let state = state.map(|state| state.map(|part| part.get().0.clone()));
        all(py, || Ok(nn::Lstm { input, recurrent }.forward(&x.0, state.as_ref())?.tensors()))
    }

    #[staticmethod]
    fn gelu(py: Python, x: &Tensor, approximate: bool) -> PyResult<Tensor> {
        evaluate(py, if approximate { nn::gelu_tanh(&x.0) } else { nn::gelu(&x.0) })
    }

    #[staticmethod]
    fn silu(py: Python, x: &Tensor) -> PyResult<Tensor> {
        evaluate(py, nn::silu(&x.0))
    }

    #[staticmethod]
    fn maxout(py: Python, x: &Tensor, pieces: usize) -> PyResult<Tensor> {
        make(py, || nn::maxout(&x.0, pieces))
    }

    #[staticmethod]
    fn upscale(py: Python, x: &Tensor, factor: usize) -> PyResult<Tensor> {
        make(py, || nn::upscale(&x.0, factor))
    }

    #[staticmethod]
    fn normalize_contrast(py: Python, x: &Tensor, side: usize, alpha: f64, beta: f64) -> PyResult<Tensor> {
        make(py, || nn::normalize_contrast(&x.0, side, alpha, beta))
    }

    #[staticmethod]
    fn cross_entropy(
        py: Python,
        logits: &Tensor,
        labels: &Tensor,
        ignore: Option<i64>,
        smoothing: f64,
    ) -> PyResult<Tensor> {
        let options = nn::CrossEntropy::new().smoothing(smoothing);
        let options = ignore.map_or(options, |label| options.ignore(label));
        make(py, || options.of(&logits.0, &labels.0)?.to_dtype(logits.0.dtype()))
    }

    #[staticmethod]
    fn cross_entropy_gradient(py: Python, logits: &Tensor, labels: &Tensor) -> PyResult<Tensor> {
        make(py, || nn::cross_entropy_gradient(&logits.0, &labels.0))
    }

    #[staticmethod]
    fn binary_cross_entropy(py: Python, logits: &Tensor, targets: &Tensor) -> PyResult<Tensor> {
        make(py, || nn::binary_cross_entropy(&logits.0, &targets.0))
    }

    #[staticmethod]
    fn mean_squared_error(py: Python, values: &Tensor, targets: &Tensor) -> PyResult<Tensor> {
        make(py, || nn::mean_squared_error(&values.0, &targets.0))
    }

    #[staticmethod]
    fn clip_gradients(py: Python, gradients: Vec<Py<Tensor>>, limit: f64) -> PyResult<Tensor> {
        make(py, || nn::clip_gradients(&owned(gradients.iter()), limit))
    }
}
