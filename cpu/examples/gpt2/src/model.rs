//! GPT-2. Its fields have the names that the published weights have.

use ironwarp::nn::{self, Embedding, LayerNorm, Linear};
use ironwarp::{DType, Result, Tensor, model};

/// Reads a tensor by its name.
pub type Load<'a> = &'a mut dyn FnMut(&str) -> Result<Tensor>;

/// One block's keys and values of the tokens so far.
pub type Cache = Option<[Tensor; 2]>;

/// The file has a row of weights for each input.
fn linear(name: &str, load: Load) -> Result<Linear> {
    Ok(Linear { weight: load(&format!("{name}.weight"))?.t(), bias: Some(load(&format!("{name}.bias"))?) })
}

fn norm(name: &str, load: Load) -> Result<LayerNorm> {
    Ok(LayerNorm {
        weight: load(&format!("{name}.weight"))?,
        bias: Some(load(&format!("{name}.bias"))?),
        epsilon: 1e-5,
    })
}

#[derive(Clone)]
struct Attention {
    c_attn: Linear,
    c_proj: Linear,
    heads: usize,
}
model!(Attention: c_attn, c_proj);

impl Attention {
    fn forward(&self, x: &Tensor, cache: Option<&mut Cache>) -> Result<Tensor> {
        let [batch, length, size] = [0, 1, 2].map(|axis| x.shape()[axis]);
        let projected = self.c_attn.forward(x)?.reshape([batch, length, 3, self.heads, size / self.heads])?;
        let part = |index| projected.select(2, index)?.transpose(1, 2);
        let mut keys = part(1)?;
        let mut values = part(2)?;
        if let Some(cache) = cache {
            if let Some([earlier_keys, earlier_values]) = cache.take() {
                keys = Tensor::concatenate(&[earlier_keys, keys], 2)?;
                values = Tensor::concatenate(&[earlier_values, values], 2)?;
            }
            *cache = Some([keys.clone(), values.clone()]);
        }
        let attended = nn::attention(&part(0)?, &keys, &values, true, None)?;
        self.c_proj.forward(&attended.transpose(1, 2)?.reshape(x.shape())?)
    }
}

#[derive(Clone)]
struct Perceptron {
    c_fc: Linear,
    c_proj: Linear,
}
model!(Perceptron: c_fc, c_proj);

#[derive(Clone)]
struct Block {
    ln_1: LayerNorm,
    attn: Attention,
    ln_2: LayerNorm,
    mlp: Perceptron,
}
model!(Block: ln_1, attn, ln_2, mlp);

impl Block {
    fn load(name: &str, heads: usize, load: Load) -> Result<Self> {
        let mut linear = |part: &str| linear(&format!("{name}.{part}"), load);
        let attn = Attention { c_attn: linear("attn.c_attn")?, c_proj: linear("attn.c_proj")?, heads };
        let mlp = Perceptron { c_fc: linear("mlp.c_fc")?, c_proj: linear("mlp.c_proj")? };
        Ok(Self { ln_1: norm(&format!("{name}.ln_1"), load)?, attn, ln_2: norm(&format!("{name}.ln_2"), load)?, mlp })
    }

    fn forward(&self, x: &Tensor, cache: Option<&mut Cache>) -> Result<Tensor> {
        let x = (x + self.attn.forward(&self.ln_1.forward(x)?, cache)?).eval()?;
        let hidden = nn::gelu_tanh(self.mlp.c_fc.forward(&self.ln_2.forward(&x)?)?).eval()?;
        (x + self.mlp.c_proj.forward(&hidden)?).eval()
    }
}

#[derive(Clone)]
pub struct Gpt2 {
    /// The tokens' vectors, which also give the logits.
    wte: Embedding,
    /// The positions'.
    wpe: Embedding,
    h: Vec<Block>,
    ln_f: LayerNorm,
    /// What it computes in. The weights stay in f32.
    dtype: DType,
}
model!(Gpt2: wte, wpe, h, ln_f);

impl Gpt2 {
    pub fn load(blocks: usize, heads: usize, dtype: DType, load: Load) -> Result<Self> {
        Ok(Self {
            wte: Embedding { weight: load("wte.weight")? },
            wpe: Embedding { weight: load("wpe.weight")? },
            h: (0..blocks).map(|index| Block::load(&format!("h.{index}"), heads, load)).collect::<Result<_>>()?,
            ln_f: norm("ln_f", load)?,
            dtype,
        })
    }

    /// The most tokens that it takes.
    pub fn context(&self) -> usize {
        self.wpe.weight.shape()[0]
    }

    pub fn new_caches(&self) -> Vec<Cache> {
        vec![None; self.h.len()]
    }

    /// The logits of the token after each of `tokens`, which are `[batch, length]`. They follow those in the `caches`, if there are any.
    pub fn logits(&self, tokens: &Tensor, caches: &mut [Cache]) -> Result<Tensor> {
        let start = caches.first().and_then(Option::as_ref).map_or(0, |[keys, _]| keys.shape()[2]);
        let positions = self.wpe.weight.slice(0, start..start + tokens.shape()[1])?;
        let mut x = (self.wte.forward(tokens)? + positions).cast(self.dtype).eval()?;
        for (index, block) in self.h.iter().enumerate() {
            x = block.forward(&x, caches.get_mut(index))?;
        }
        Linear { weight: self.wte.weight.clone(), bias: None }.forward(&self.ln_f.forward(&x)?)
    }

    /// The mean surprise at each token but the first.
    pub fn loss(&self, tokens: &Tensor) -> Result<Tensor> {
        let logits = self.logits(&tokens.slice(1, ..tokens.shape()[1] - 1)?, &mut [])?;
        nn::CrossEntropy::new().of(&logits, &tokens.slice(1, 1..)?)
    }
}
