//! GPT-2 writes text, and learns from a file. A model is a folder with `config.json` and `model.safetensors`.

mod model;

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use ironwarp::io::{Archive, save_safetensors};
use ironwarp::nn::{self, Method, Named, Optimizer};
use ironwarp::random::Generator;
use ironwarp::{DType, Device, Expr, Graph, Model, Tensor, grad};
use tiktoken_rs::CoreBPE;

use crate::model::Gpt2;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const END_OF_TEXT: i64 = 50_256;

#[derive(Parser)]
#[command(about = "GPT-2 writes text, and learns from a file")]
struct Arguments {
    /// A folder with config.json and model.safetensors, such as a download of openai-community/gpt2
    folder: PathBuf,
    /// Compute in bf16, with the weights in f32
    #[arg(long, global = true)]
    bf16: bool,
    /// The seed of the random choices
    #[arg(long, global = true, default_value_t = 0)]
    seed: u64,
    #[command(subcommand)]
    task: Task,
}

#[derive(Subcommand)]
enum Task {
    /// Go on from a prompt
    Generate {
        prompt: String,
        /// The most tokens to add
        #[arg(long, default_value_t = 50)]
        tokens: usize,
        /// At 0 it takes the likeliest token each time
        #[arg(long, default_value_t = 0.8)]
        temperature: f64,
    },
    /// Learn from a text file, and write the new model to another folder
    Tune {
        text: PathBuf,
        output: PathBuf,
        #[arg(long, default_value_t = 100)]
        steps: u64,
        /// The passages in each step
        #[arg(long, default_value_t = 4)]
        batch: usize,
        /// The tokens in each passage
        #[arg(long, default_value_t = 128)]
        length: usize,
        #[arg(long, default_value_t = 1e-4)]
        rate: f64,
    },
    /// Print the mean loss on a passage
    Score {
        passage: String,
        /// Write its logits and each parameter's gradient to this safetensors file
        #[arg(long)]
        save: Option<PathBuf>,
    },
}

fn read(path: &Path) -> Result<String> {
    Ok(fs::read_to_string(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?)
}

fn load(folder: &Path, dtype: DType, device: &Device) -> Result<Gpt2> {
    let config: serde_json::Value = serde_json::from_str(&read(&folder.join("config.json"))?)?;
    let count = |key: &str| config[key].as_u64().filter(|&count| count > 0).ok_or(format!("config.json has no {key}"));
    let mut file = Archive::open(folder.join("model.safetensors"))?;
    let prefix = if file.names().any(|name| name == "wte.weight") { "" } else { "transformer." };
    let mut tensor = |name: &str| file.load(&format!("{prefix}{name}"), device)?.to_dtype(DType::F32);
    Ok(Gpt2::load(count("n_layer")? as usize, count("n_head")? as usize, dtype, &mut tensor)?)
}

/// Writes tensors in the published layout.
fn save(path: &Path, named: Named) -> Result {
    let as_published =
        |(name, tensor): (String, Tensor)| (name.clone(), if name.contains(".c_") { tensor.t() } else { tensor });
    let named: Named = named.into_iter().map(as_published).collect();
    let metadata = BTreeMap::from([("format".to_owned(), "pt".to_owned())]);
    Ok(save_safetensors(path, named.iter().map(|(name, tensor)| (name, tensor)), &metadata)?)
}

/// One row of tokens.
fn encode(tokeniser: &CoreBPE, text: &str, device: &Device) -> Result<Tensor> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let tokens: Vec<i64> = tokeniser.encode_ordinary(&text).into_iter().map(i64::from).collect();
    Ok(Tensor::from_slice(&tokens, [1, tokens.len()], device)?)
}

fn generate(
    model: &Gpt2,
    tokeniser: &CoreBPE,
    mut tokens: Tensor,
    count: usize,
    temperature: f64,
    random: &Generator,
) -> Result {
    if tokens.is_empty() {
        tokens = Tensor::full([1, 1], END_OF_TEXT, DType::I64, random.device())?;
    }
    let room = model.context().checked_sub(tokens.len()).ok_or("the prompt is longer than the model's context")?;
    let mut caches = model.new_caches();
    let mut output = io::stdout();
    for _ in 0..count.min(room) {
        let logits = model.logits(&tokens, &mut caches)?.at([0, tokens.len() - 1])?;
        // The largest of the logits plus Gumbel's noise is a draw from their softmax.
        let noise = -(-random.uniform(logits.shape(), DType::F32)?.log()).log();
        let noise = if temperature > 0.0 { noise * temperature } else { 0.into() };
        tokens = (logits + noise).argmax(..)?.reshape([1, 1])?;
        let token: i64 = tokens.item_as()?;
        if token == END_OF_TEXT {
            break;
        }
        // A token may be a part of a character.
        output.write_all(&tokeniser.decode_bytes(&[token.try_into()?])?)?;
        output.flush()?;
    }
    Ok(writeln!(output)?)
}

fn tune(model: &Gpt2, text: &Tensor, [batch, length]: [usize; 2], steps: u64, rate: f64, random: &Generator) -> Result {
    if batch == 0 || length == 0 || length > model.context() || length >= text.len() {
        let limits = format!("the text has {} tokens, and the model takes {}", text.len(), model.context());
        return Err(format!("cannot take {batch} passages of {length} tokens: {limits}").into());
    }
    let method = Method::adamw(rate, 0.01).cosine_schedule(steps / 10, steps, 0.1);
    let optimizer = Optimizer::new(method, &model.parameters())?;
    let step = || {
        let starts = random.integers([batch, 1], 0..(text.len() - length) as i64, DType::I64)?;
        let passages = text.at([0])?.take(&(starts + Expr::positions([length + 1], text.device())).eval()?, 0)?;
        let (loss, gradients) = grad::value_and_grad(model, |model| model.loss(&passages))?;
        nn::clip_gradients(&gradients.tensors(), 1.0)?;
        optimizer.step(&gradients.tensors())?;
        Ok::<_, ironwarp::Error>(loss)
    };
    // The first step is recorded, and the others replay it.
    let (graph, loss) = Graph::record(text.device(), step)?;
    for count in 1..=steps {
        if count > 1 {
            graph.replay()?;
        }
        if count == 1 || count == steps || count.is_multiple_of(10) {
            println!("step {count}: loss {:.4}", loss.item()?);
        }
    }
    Ok(())
}

fn run(Arguments { folder, bf16, seed, task }: Arguments) -> Result {
    let device = Device::best();
    let model = load(&folder, if bf16 { DType::BF16 } else { DType::F32 }, &device)?;
    let tokeniser = tiktoken_rs::r50k_base()?;
    let random = Generator::new(seed, &device)?;
    match task {
        Task::Generate { prompt, tokens, temperature } => {
            print!("{prompt}");
            generate(&model, &tokeniser, encode(&tokeniser, &prompt, &device)?, tokens, temperature, &random)
        }
        Task::Tune { text, output, steps, batch, length, rate } => {
            let config = read(&folder.join("config.json"))?;
            let text = encode(&tokeniser, &read(&text)?, &device)?;
            if output.join("model.safetensors").exists() {
                return Err(format!("{} has a model already", output.display()).into());
            }
            fs::create_dir_all(&output).map_err(|error| format!("cannot make {}: {error}", output.display()))?;
            tune(&model, &text, [batch, length], steps.max(1), rate, &random)?;
            fs::write(output.join("config.json"), config)?;
            save(&output.join("model.safetensors"), model.parameters())
        }
        Task::Score { passage, save: path } => {
            let tokens = encode(&tokeniser, &passage, &device)?;
            if !(2..=model.context()).contains(&tokens.len()) {
                return Err(format!("a passage has from 2 to {} tokens, not {}", model.context(), tokens.len()).into());
            }
            println!("loss {:.6}", model.loss(&tokens)?.item()?);
            let Some(path) = path else { return Ok(()) };
            let mut named = grad::grad(&model, |model| model.loss(&tokens))?.parameters();
            named.push(("logits".to_owned(), model.logits(&tokens, &mut [])?));
            save(&path, named)
        }
    }
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
