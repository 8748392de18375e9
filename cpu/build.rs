//! Compiles `gpu/` to PTX, or reads the snapshot, and embeds each function of each tier on its own.
//!
//! `IRONWARP_PTX=source` or `snapshot` forces the choice.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use ironwarp_builder::ptx::Module;
use ironwarp_builder::{Arch, snapshot};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    build().inspect_err(|error| println!("cargo::error={error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn build() -> Result<()> {
    let (gpu, out) = (PathBuf::from(env::var("DEP_IRONWARP_GPU_DIR")?), PathBuf::from(env::var("OUT_DIR")?));
    println!("cargo::rerun-if-env-changed=IRONWARP_PTX");
    println!("cargo::rerun-if-changed={}", gpu.join("src").display());

    // Where the workspace's patch does not reach, cust links `cuda`. ironwarp has those symbols, so an empty archive does.
    fs::write(
        out.join(if env::var("CARGO_CFG_TARGET_ENV")? == "msvc" { "cuda.lib" } else { "libcuda.a" }),
        "!<arch>\n",
    )?;
    println!("cargo::rustc-link-search=native={}", out.display());

    let from_source = match env::var("IRONWARP_PTX").as_deref() {
        Ok("source") => true,
        Ok("snapshot") => false,
        Ok(other) => return Err(format!("IRONWARP_PTX is `{other}`: it must be `source` or `snapshot`").into()),
        // A packaged `ironwarp-gpu` is not in its workspace, and its users get the code that was tested.
        Err(_) => gpu.join("builder").is_dir() && ironwarp_builder::rust_src().is_ok(),
    };
    if !from_source {
        println!("cargo::rerun-if-changed=ptx");
        if !snapshot::is_current(&gpu, Path::new("ptx"))? {
            return Err("gpu/ has changed since the PTX snapshot was made: run `cargo xtask build-ptx`".into());
        }
    }

    let (mut blob, mut index) = (Vec::new(), String::from("[\n"));
    for tier in snapshot::TIERS {
        let ptx = match from_source {
            true => snapshot::compile(&gpu, tier, &out.join("ptx")).inspect_err(|error| eprintln!("{error}"))?,
            false => snapshot::read(Path::new("ptx"), tier)?,
        };
        embed(tier, &ptx, &mut blob, &mut index)?;
    }
    fs::write(out.join("ptx.bin"), blob)?;
    Ok(fs::write(out.join("ptx.rs"), index + "]")?)
}

/// Appends the module's items to `blob`, compressed, and their places to `index`, as Rust source.
fn embed(tier: Arch, ptx: &str, blob: &mut Vec<u8>, index: &mut String) -> Result<()> {
    let module = Module::parse(ptx);
    writeln!(index, "// {}\nModule {{ header: {:?}, items: &[", tier.name(), module.header)?;
    for item in &module.items {
        let start = blob.len();
        blob.extend(miniz_oxide::deflate::compress_to_vec(item.text.as_bytes(), 4));
        let needs: Vec<_> = module.dependencies(item).iter().map(|needed| needed.name).collect();
        writeln!(index, "Item {{ name: {:?}, needs: &{needs:?}, bytes: {start}..{} }},", item.name, blob.len())?;
    }
    Ok(writeln!(index, "] }},")?)
}
