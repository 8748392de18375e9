//! The GPT-2 example, on small random weights.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use ironwarp::io::save_safetensors;
use ironwarp::random::Generator;
use ironwarp::{DType, Device};

use super::{built, expect};
use crate::{HostTests, Result};

pub const TESTS: HostTests = named![it_learns_a_text_by_heart];

const SIZE: usize = 16;

fn write_model(folder: &Path) -> Result {
    let mut shapes = vec![("wte.weight".to_owned(), vec![50_257, SIZE]), ("wpe.weight".to_owned(), vec![16, SIZE])];
    let linears = [("attn.c_attn", 1, 3), ("attn.c_proj", 1, 1), ("mlp.c_fc", 1, 4), ("mlp.c_proj", 4, 1)];
    let mut layers = vec![("ln_f".to_owned(), vec![SIZE])];
    for block in 0..2 {
        layers.extend([1, 2].map(|norm| (format!("h.{block}.ln_{norm}"), vec![SIZE])));
        layers.extend(linears.map(|(name, from, to)| (format!("h.{block}.{name}"), vec![from * SIZE, to * SIZE])));
    }
    for (name, shape) in layers {
        shapes.push((format!("{name}.bias"), shape[shape.len() - 1..].to_vec()));
        shapes.push((format!("{name}.weight"), shape));
    }
    let random = Generator::new(1, &Device::cpu())?;
    let mut tensors = BTreeMap::new();
    for (name, shape) in shapes {
        let is_scale = name.contains("ln_") && name.ends_with("weight");
        tensors.insert(name, (random.normal(shape, DType::F32)? * 0.02 + i64::from(is_scale)).eval()?);
    }
    fs::write(folder.join("config.json"), r#"{"n_layer": 2, "n_head": 2}"#)?;
    Ok(save_safetensors(folder.join("model.safetensors"), &tensors, &BTreeMap::new())?)
}

fn it_learns_a_text_by_heart() -> Result {
    let folder = tempfile::tempdir()?;
    write_model(folder.path())?;
    let verse = "one fish two fish red fish blue fish\r\n".repeat(6);
    fs::write(folder.path().join("text"), format!("\u{feff}{verse}"))?;
    let program = built(&format!("gpt2{}", env::consts::EXE_SUFFIX))?;
    let run = |arguments: &[&str], status, errors: &[&str]| {
        expect(Command::new(&program).current_dir(folder.path()).args(arguments), status, errors)
    };
    let loss = |model| Result::<f64>::Ok(run(&[model, "score", "one fish two fish"], 0, &[])?[5..].trim().parse()?);

    assert!((loss(".")? - 50_257f64.ln()).abs() < 0.3);
    let tune = [".", "tune", "text", "tuned", "--steps=300", "--length=10", "--batch=4", "--rate=0.02"];
    run(&tune, 0, &[])?;
    assert!(loss("tuned")? < 1.0);
    // Each word depends on the one before the last, which is in the cache.
    let text = run(&["tuned", "generate", "one fish", "--tokens=8", "--temperature=0"], 0, &[])?;
    assert_eq!(text, "one fish two fish red fish blue fish\none\n");

    run(&tune, 1, &["has a model already"])?;
    run(&[".", "tune", "text", "other"], 1, &["cannot take 4 passages of 128 tokens"])?;
    run(&["absent", "score", "one fish"], 1, &["cannot read absent"]).map(drop)
}
