//! Layers, losses and the optimisers' options. `tests/python` compares their values with NumPy's.

use ironwarp::grad::{grad, value_and_grad};
use ironwarp::nn::{self, Attention, BatchNorm, Conv2d, Convolution, CrossEntropy, Dropout, Embedding, LayerNorm};
use ironwarp::nn::{Linear, Lstm, Method, Mode, MultiHeadAttention, Optimizer, RmsNorm, TransposedConvolution};
use ironwarp::random::Generator;
use ironwarp::{DType, Device, Graph, Model, Norm, Tensor};

use super::gradients::rules::Checker;
use crate::support::*;
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    layers_match_finite_differences,
    losses_match_finite_differences,
    rows_of_any_length_are_normalised_as_in_f64,
    the_cross_entropy_of_halves_is_that_of_f64,
    bf16_has_the_gradients_of_f32,
    a_recorded_step_trains_as_the_plain_one_does,
    misfits_are_refused,
];

/// Checks the gradients of the input and of all parameters, at random values of those.
fn check<M: Model>(
    checker: &mut Checker,
    model: &M,
    shape: &[usize],
    forward: fn(&M, &Tensor) -> ironwarp::Result<Tensor>,
) -> Result {
    let parameters = model.tensors();
    let shapes: Vec<_> = [shape].into_iter().chain(parameters.iter().map(Tensor::shape)).collect();
    checker.check(std::any::type_name::<M>(), &shapes, &|x| {
        // The parameters come before the state.
        let mut rest = x[1..].iter();
        forward(&model.map_tensors(|own| rest.next().map_or_else(|| own.copy(), |new| Ok(new.clone())))?, &x[0])
    })
}

fn layers_match_finite_differences(device: &Device) -> Result {
    let checker = &mut Checker::new(device);
    let random = &Generator::new(1, device)?;
    let sequence = &[2, 3, 4];
    let conv = Conv2d::new().stride([2, 2]).padding([1, 1]);
    check(checker, &Linear::new(4, 2, random)?, sequence, Linear::forward)?;
    check(checker, &LayerNorm::new(4, device)?, sequence, LayerNorm::forward)?;
    check(checker, &RmsNorm::new(4, device)?, sequence, RmsNorm::forward)?;
    check(checker, &BatchNorm::new(3, device)?, sequence, |layer, x| layer.forward(x, Mode::Training))?;
    check(checker, &BatchNorm::new(3, device)?, sequence, |layer, x| layer.forward(x, Mode::Inference))?;
    check(checker, &Dropout::new(0.4, 1, device)?, sequence, |layer, x| layer.forward(x, Mode::Training))?;
    check(checker, &Convolution::new(2, 3, [3, 3], conv, random)?, &[1, 2, 4, 3], Convolution::forward)?;
    check(
        checker,
        &TransposedConvolution::new(2, 3, [3, 3], conv, random)?,
        &[1, 2, 2, 3],
        TransposedConvolution::forward,
    )?;
    check(checker, &Lstm::new(4, 2, random)?, sequence, |layer, x| Ok(layer.forward(x, None)?.0))?;
    let attention = MultiHeadAttention::new(4, 2, Attention::new().causal(true), random)?;
    check(checker, &attention, sequence, |layer, x| layer.forward(x, None))?;
    check(checker, &attention, sequence, |layer, x| layer.forward_across(&x.slice(1, ..2)?, x, None))?;
    checker.check("activations", &[&[6]], &|x| (nn::gelu(&x[0]) + nn::gelu_tanh(&x[0] * 2) * nn::silu(&x[0])).eval())
}

fn losses_match_finite_differences(device: &Device) -> Result {
    let mut checker = Checker::new(device);
    let labels = Tensor::from_slice(&[3, 0, -100, 1, 1, -100], [2, 3], device)?;
    let logits: &[usize] = &[2, 3, 4];
    let plain = CrossEntropy::new();
    checker.check("labels", &[logits], &|x| nn::cross_entropy(&x[0], &labels.relu().eval()?))?;
    checker.check("ignored labels", &[logits], &|x| plain.ignore(-100).smoothing(0.2).of(&x[0], &labels))?;
    checker.check("soft labels", &[logits, logits], &|x| plain.smoothing(0.1).of(&x[0], &x[1].softmax(2)?))?;
    checker.check("binary", &[logits, logits], &|x| nn::binary_cross_entropy(&x[0], &x[1].sigmoid().eval()?))?;
    checker.check("squares", &[logits, logits], &|x| nn::mean_squared_error(&x[0], &x[1]))
}

#[derive(Clone)]
struct Transformer {
    tokens: Embedding,
    norm: LayerNorm,
    attention: MultiHeadAttention,
    dropout: Dropout,
}
ironwarp::model!(Transformer: tokens, norm, attention, dropout);

impl Transformer {
    fn new(size: usize, device: &Device) -> Result<Self> {
        let random = Generator::new(3, device)?;
        Ok(Self {
            tokens: Embedding { weight: (Embedding::new(8, size, &random)?.weight * 0.1).eval()? },
            norm: LayerNorm::new(size, device)?,
            attention: MultiHeadAttention::new(size, 1, Attention::new().causal(true), &random)?,
            dropout: Dropout::new(0.1, 5, device)?,
        })
    }

    /// Of guessing each next token.
    fn loss(&self, text: &Tensor, dtype: DType) -> ironwarp::Result<Tensor> {
        let len = text.shape()[1];
        let x = self.tokens.forward(&text.slice(1, ..len - 1)?)?.to_dtype(dtype)?;
        let change = self.dropout.forward(&self.attention.forward(&self.norm.forward(&x)?, None)?, Mode::Training)?;
        let logits = Linear { weight: self.tokens.weight.clone(), bias: None }.forward(&(x + change).eval()?)?;
        CrossEntropy::new().of(&logits, &text.slice(1, 1..)?)
    }
}

fn text(device: &Device) -> Result<Tensor> {
    Ok((ironwarp::Expr::positions([2, 10], device) * 3 % 8).eval()?)
}

fn bf16_has_the_gradients_of_f32(device: &Device) -> Result {
    let text = text(device)?;
    let gradients =
        |dtype| Result::Ok(grad(&Transformer::new(64, device)?, |model| model.loss(&text, dtype))?.parameters());
    for ((name, narrow), (_, wide)) in gradients(DType::BF16)?.iter().zip(gradients(DType::F32)?) {
        assert_eq!(narrow.dtype(), DType::F32, "{name}");
        let error = (narrow - &wide).norm(Norm::L2)?.item()? / wide.norm(Norm::L2)?.item()?;
        assert!(error > 0.0 && error < 0.03, "{name}: {error}");
    }
    Ok(())
}

fn a_recorded_step_trains_as_the_plain_one_does(device: &Device) -> Result {
    let text = text(device)?;
    let steps = scaled(device, [4, 60, 60]);
    let train = |is_recorded: bool| {
        let model = Transformer::new(8, device)?;
        let optimizer = Optimizer::new(Method::adamw(0.05, 0.01).cosine_schedule(2, steps, 0.1), &model.parameters())?;
        let step = || {
            let (loss, gradients) = value_and_grad(&model, |model| model.loss(&text, DType::F32))?;
            nn::clip_gradients(&gradients.tensors(), 1.0)?;
            optimizer.step(&gradients.tensors())?;
            Ok::<_, ironwarp::Error>(loss)
        };
        if !is_recorded {
            return (0..steps).map(|_| Ok(step()?.item()?)).collect::<Result<Vec<_>>>();
        }
        let (graph, loss) = Graph::record(device, step)?;
        let first = loss.item()?;
        [Ok(first)].into_iter().chain((1..steps).map(|_| Ok(graph.replay().and_then(|()| loss.item())?))).collect()
    };
    let losses = train(false)?;
    assert_eq!(train(true)?, losses);
    assert!(losses[losses.len() - 1] < losses[0] * scaled(device, [1.0, 0.1, 0.1]), "{losses:?}");
    Ok(())
}

fn misfits_are_refused(device: &Device) -> Result {
    let random = &Generator::new(1, device)?;
    let x = Tensor::zeros([1, 3], DType::F32, device)?;
    assert_error(
        Linear::new(4, 2, random)?.forward(&x),
        "the last axis of shape [1, 3] must be the second of the weight",
    );
    assert_error(LayerNorm::new(1, device)?.forward(&x), "the weight has shape [1], and the input needs [3]");
    assert_error(BatchNorm::new(3, device)?.forward(&x, Mode::Training), "two values or more for each channel");
    assert_error(Lstm::new(3, 2, random)?.forward(&x, None), "[batch, steps, inputs]");
    assert_error(Dropout::new(1.0, 1, device), "from 0 to below 1");
    assert_error(MultiHeadAttention::new(6, 4, Attention::new(), random), "cannot be cut into 4 heads");
    assert_error(Convolution::new(3, 4, [1, 1], Conv2d::new().groups(2), random), "dealt out to 2 groups");
    assert_error(
        Embedding::new(2, 2, random)?.forward(&Tensor::from_slice(&[2], [1], device)?),
        "index 2 is not within",
    );
    assert_error(nn::maxout(&x, 2), "runs of 2");
    assert_error(nn::mean_squared_error(&x, &x.t()), "the targets [3, 1]");
    let parameters = [("x".to_owned(), x)];
    assert_error(Optimizer::new(Method::adam(0.1).cosine_schedule(5, 4, 0.0), &parameters), "the warmup has 5 steps");
    Ok(())
}

/// The lengths take one thread for a row, a warp, several warps, and several turns of a block. The CPU has none of those kernels.
fn rows_of_any_length_are_normalised_as_in_f64(device: &Device) -> Result {
    let mut random = Random::new(7);
    for (len, dtype) in [(8, DType::F16), (768, DType::BF16), (1000, DType::F32), (4100, DType::F64), (7, DType::F32)] {
        let values = [5 * len, 5 * len, len, len].map(|count| random.values(count, dtype));
        for is_centered in [true, false] {
            let results = |dtype: DType, device: &Device| -> Result<Vec<Vec<f64>>> {
                let [x, weights] = [0, 1].map(|i| upload(&values[i], &[5, len], dtype, device));
                let [weight, bias] = [2, 3].map(|i| upload(&values[i], &[len], dtype.accumulator(), device));
                let weights = weights?;
                let forward = |[x, weight, bias]: &[Tensor; 3]| {
                    let weight = weight.clone();
                    if is_centered {
                        LayerNorm { weight, bias: Some(bias.clone()), epsilon: 1e-3 }.forward(x)
                    } else {
                        RmsNorm { weight, epsilon: 1e-3 }.forward(x)
                    }
                };
                let inputs = [x?, weight?, bias?];
                let (_, gradients) = ironwarp::grad::value_and_grad(&inputs, |inputs| {
                    (forward(inputs)?.cast(dtype.accumulator()) * &weights).sum(..)
                })?;
                gradients.iter().chain([&forward(&inputs)?]).map(download).collect()
            };
            for (got, exact) in results(dtype, device)?.iter().zip(results(DType::F64, &Device::cpu())?) {
                let limit = 8.0 * epsilon(dtype) * exact.iter().fold(0.0, |most, value| value.abs().max(most));
                assert!(got.iter().zip(&exact).all(|(got, exact)| (got - exact).abs() <= limit), "{len} of {dtype}");
            }
        }
    }
    Ok(())
}

fn the_cross_entropy_of_halves_is_that_of_f64(device: &Device) -> Result {
    let mut random = Random::new(8);
    for (classes, dtype, smoothing) in [(8, DType::F16, 0.1), (1000, DType::BF16, 0.0), (20_000, DType::BF16, 0.0)] {
        let mut values = Vec::from_iter(random.values(3 * classes, dtype).iter().map(|value| 8.0 * value));
        if smoothing == 0.0 {
            values[..16].fill(f64::NEG_INFINITY);
        }
        let results = |dtype: DType, device: &Device| -> Result<(f64, Vec<f64>)> {
            let logits = upload(&values, &[3, classes], dtype, device)?;
            let labels = Tensor::from_slice(&[classes as i32 - 1, -100, 3], [3], device)?;
            let loss = |logits: &Tensor| CrossEntropy::new().ignore(-100).smoothing(smoothing).of(logits, &labels);
            let (loss, gradient) = ironwarp::grad::value_and_grad(&logits, loss)?;
            Ok((loss.item()?, download(&gradient)?))
        };
        let (loss, gradient) = results(dtype, device)?;
        let (exact_loss, exact_gradient) = results(DType::F64, &Device::cpu())?;
        assert!((loss / exact_loss - 1.0).abs() < 1e-6, "{loss}, not {exact_loss}");
        for (got, exact) in gradient.iter().zip(exact_gradient) {
            assert!((got - exact).abs() <= epsilon(dtype) * (exact.abs() + smoothing) + 1e-30, "{got}, not {exact}");
        }
    }
    Ok(())
}
