//! Weights that map one layer of units to the next, and their bias. Networks and Boltzmann machines share them.

use std::collections::BTreeSet;

use super::{Conv2d, Layer, batch_of, channels_last};
use crate::error::invalid;
use crate::plan::layout;
use crate::random::Generator;
use crate::sparse::Dia;
use crate::{DType, Result, Tensor};

#[derive(Clone)]
enum Map {
    Dense,
    Conv(Conv2d),
    /// The matrix, and whether each of its values joins neighbours. The others wrap around an edge, and stay zero.
    Local(Box<Dia>, Tensor),
}

#[derive(Clone)]
pub(super) struct Weights {
    map: Map,
    pub weights: Tensor,
    pub bias: Tensor,
    /// The shapes of one example.
    pub input: Vec<usize>,
    pub output: Vec<usize>,
}

/// The shape of one image.
pub(super) fn image(shape: &[usize]) -> Result<[usize; 4]> {
    let wrong = |_| invalid!("it takes images of [channels, lines, columns], and gets shape {shape:?}");
    batch_of(1, shape).try_into().map_err(wrong)
}

/// The matrix that joins each of `maps` units at a pixel to all channels of the square around it, and its mask.
fn locally_connected(
    [_, channels, lines, columns]: [usize; 4],
    maps: usize,
    side: usize,
    dtype: DType,
    random: &Generator,
) -> Result<(Dia, Tensor)> {
    const MAX_DIAGONALS: usize = 1 << 20;
    let diagonals = channels.saturating_add(maps).saturating_mul(side.saturating_mul(side));
    if side.is_multiple_of(2) || diagonals > MAX_DIAGONALS {
        return Err(invalid!("a field's side is {side}: it must be odd, and (channels + maps) · side² at most 2²⁰"));
    }
    let (area, reach) = ((lines * columns) as i64, (side / 2) as i64);
    let near = |len: usize| -reach.min(len as i64 - 1)..=reach.min(len as i64 - 1);
    let shifts: Vec<i64> = near(lines).flat_map(|y| near(columns).map(move |x| y * columns as i64 + x)).collect();
    let offsets: BTreeSet<i64> = (1 - maps as i64..channels as i64)
        .flat_map(|plane| shifts.iter().map(move |shift| plane * area + shift))
        .collect();
    let (shape, offsets, device) =
        ([maps, channels].map(|planes| planes.saturating_mul(area as usize)), Vec::from_iter(offsets), random.device());
    let matrix = Dia::zeros(shape, &offsets, dtype, device)?;

    // An entry lies at the index of its row or, in a tall matrix, of its column.
    let index = Tensor::arange(0.0, matrix.values().shape()[1] as f64, 1.0, DType::I64, device)?;
    let offsets = Tensor::from_slice(&offsets, [offsets.len(), 1], device)?;
    let other = if maps > channels { &index - offsets } else { &index + offsets };
    let apart = |place: fn(crate::Expr, i64) -> crate::Expr| {
        (place(&index % area, columns as i64) - place(&other % area, columns as i64)).abs()
    };
    let inside = other.clone().greater_equal(0) & other.clone().less(shape[0].max(shape[1]) as i64);
    let mask = inside
        & apart(|pixel, width| pixel.floor_div(width)).less_equal(reach)
        & apart(|pixel, width| pixel % width).less_equal(reach);
    Ok((matrix, mask.eval()?))
}

impl Weights {
    /// `None` if the layer has no weights. They are uniform, with the standard deviation that `spread` gives for the number
    /// of a unit's inputs.
    pub fn new(
        layer: Layer,
        input: &[usize],
        dtype: DType,
        random: &Generator,
        spread: fn(f64) -> f64,
    ) -> Result<Option<Self>> {
        let inputs = layout::checked_bytes(input, dtype)? / dtype.size();
        if inputs == 0 || matches!(layer, Layer::Dense(0) | Layer::Local(0, _)) {
            return Err(invalid!("it has no inputs or no outputs: an example has shape {input:?}"));
        }
        let (map, shape, output, fan_in) = match layer {
            Layer::Dense(units) => (Map::Dense, vec![units, inputs], vec![units], inputs),
            Layer::Conv(filters, [height, width], conv) => {
                let shape = [filters, image(input)?[1] / conv.groups.max(1), height, width];
                let (output, _) = conv.geometry(image(input)?, shape)?;
                (Map::Conv(conv), shape.to_vec(), output[1..].to_vec(), shape[1].saturating_mul(height * width))
            }
            Layer::Local(maps, side) => {
                let (matrix, mask) = locally_connected(image(input)?, maps, side, dtype, random)?;
                let shape = mask.shape().to_vec();
                (Map::Local(Box::new(matrix), mask), shape, vec![maps, input[1], input[2]], input[0] * side * side)
            }
            _ => return Ok(None),
        };
        let drawn = ((random.uniform(shape, dtype)? * 2 - 1) * (3f64.sqrt() * spread(fan_in as f64))).eval()?;
        let (weights, biased) = match &map {
            Map::Dense => (drawn, &output[..]),
            Map::Conv(_) => (channels_last(&drawn)?, &output[..1]),
            Map::Local(matrix, mask) => {
                (matrix.values().assign_where(mask, drawn).map(|()| matrix.values().clone())?, &output[..])
            }
        };
        let bias = Tensor::zeros(biased, dtype, random.device())?;
        Ok(Some(Self { map, weights, bias, input: input.to_vec(), output }))
    }

    /// The bias, in a shape that broadcasts to the outputs.
    pub fn offsets(&self) -> Result<Tensor> {
        if let Map::Conv(_) = self.map { self.bias.reshape([self.bias.len(), 1, 1]) } else { Ok(self.bias.clone()) }
    }

    /// The weights times `inputs`, without the bias.
    pub fn forward(&self, inputs: &Tensor) -> Result<Tensor> {
        let outputs = match &self.map {
            Map::Dense => rows(inputs)?.matmul(&self.weights.t())?,
            Map::Conv(conv) => return conv.forward(inputs, &self.weights, None),
            Map::Local(matrix, mask) => {
                // The values that wrap around an edge must get no gradient.
                let weights = &self.weights;
                let values = if weights.is_followed() { mask.where_(weights, 0).eval()? } else { weights.clone() };
                matrix.with_values(values).matmul(&rows(inputs)?.t())?.t()
            }
        };
        outputs.reshape(batch_of(inputs.shape()[0], &self.output))
    }

    /// The transposed weights times `outputs`.
    pub fn backward(&self, outputs: &Tensor) -> Result<Tensor> {
        let inputs = match &self.map {
            Map::Dense => outputs.matmul(&self.weights)?,
            Map::Conv(conv) => return conv.input_gradient([self.input[1], self.input[2]], &self.weights, outputs),
            Map::Local(matrix, _) => matrix.t().matmul(&rows(outputs)?.t())?.t(),
        };
        inputs.reshape(batch_of(outputs.shape()[0], &self.input))
    }

    /// The gradients of the weights and of the bias, from that of the outputs.
    pub fn gradients(&self, inputs: &Tensor, gradient: &Tensor) -> Result<[Tensor; 2]> {
        let shape = self.weights.shape();
        Ok(match &self.map {
            Map::Dense => [gradient.t().matmul(&rows(inputs)?)?, gradient.sum(0)?],
            Map::Conv(conv) => {
                [conv.filter_gradient(inputs, [shape[2], shape[3]], gradient)?, gradient.sum([0, 2, 3])?]
            }
            Map::Local(matrix, mask) => {
                let all = matrix.with_values(Tensor::row_major(shape, inputs.dtype(), inputs.device())?);
                all.sampled_gemm(1.0, &rows(gradient)?.t(), &rows(inputs)?.t(), 0.0)?;
                [mask.where_(all.values(), 0).eval()?, gradient.sum(0)?]
            }
        })
    }
}

/// Each example as a row.
pub(super) fn rows(examples: &Tensor) -> Result<Tensor> {
    let (count, each) = (examples.shape()[0], examples.shape()[1..].iter().product());
    if examples.ndim() == 2 { Ok(examples.clone()) } else { examples.reshape([count, each]) }
}
