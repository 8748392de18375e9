//! Compiles the tiers of `gpu/` side by side.
//!
//! Cargo locks its target folder, so three builds would either take turns or each compile `core`. Here Cargo builds only
//! the dependencies, which serve every tier, and then rustc is run directly for each.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::Value;

use super::sources::Sources;
use super::{TIERS, builder, in_parallel, inherit};
use crate::cargo::{self, COMMON_FLAGS, INLINE_EVERYTHING, TARGET};
use crate::{Arch, CudaBuilderError, digest, ptx, write_whole};

/// The name of each kernel's family, by the kernel's name.
pub(super) type Owners = BTreeMap<String, String>;

/// What rustc has made of one tier.
pub(super) struct Compiled {
    pub tier: Arch,
    pub ptx: String,
    pub owners: Owners,
}

pub(super) fn all_tiers(gpu: &Path, sources: &Sources) -> Result<Vec<Compiled>, CudaBuilderError> {
    let arguments = build_dependencies(gpu)?;
    in_parallel(TIERS, |tier| one_tier(gpu, sources, tier, &arguments))
}

/// Has Cargo build what `gpu/` depends on, and returns the arguments with which rustc compiles `gpu/` itself.
fn build_dependencies(gpu: &Path) -> Result<Vec<String>, CudaBuilderError> {
    let mut cargo = cargo::command(&builder(gpu, TIERS[0]), "rustc")?;
    // When it is asked to print something, rustc stops before it compiles the crate.
    cargo.args(["--message-format=json-render-diagnostics", "--crate-type=staticlib", "--", "--print=crate-name"]);
    let output = cargo::run(&mut cargo)?;

    let mut arguments = Vec::new();
    for line in String::from_utf8_lossy(&output).lines() {
        if let Ok(message) = serde_json::from_str::<Value>(line)
            && message["reason"] == "compiler-artifact"
        {
            arguments.extend(arguments_for(&message));
        }
    }
    // Cargo reports crates in the order in which they finish, and the arguments are part of the cache's key.
    arguments.sort();
    arguments.dedup();
    Ok(arguments)
}

/// What rustc must be told about one crate of Cargo's build.
fn arguments_for(artifact: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let target = &artifact["target"];
    let name = text(&target["name"]);
    if name == "ironwarp_gpu" {
        let features = artifact["features"].as_array().into_iter().flatten();
        let mut arguments: Vec<_> = features.map(|feature| format!("--cfg=feature={feature}")).collect();
        arguments.push(format!("--crate-name={name}"));
        arguments.push(format!("--edition={}", text(&target["edition"])));
        arguments.push(text(&target["src_path"]));
        return arguments;
    }

    let file = text(&artifact["filenames"][0]);
    let is_for_gpu = file.contains(TARGET) && file.ends_with(".rlib");
    if !is_for_gpu && target["kind"][0] != "proc-macro" {
        return Vec::new();
    }
    let folder = Path::new(&file).parent().unwrap_or(Path::new("."));
    let modifier = if name == "core" || name == "compiler_builtins" { "noprelude:" } else { "" };
    vec![format!("--extern={modifier}{name}={file}"), format!("-Ldependency={}", folder.display())]
}

/// Compiles a tier, unless the target folder has it from the same sources and arguments.
fn one_tier(gpu: &Path, sources: &Sources, tier: Arch, arguments: &[String]) -> Result<Compiled, CudaBuilderError> {
    let build = builder(gpu, tier);
    let rustc = || {
        let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
        rustc.env("RUSTC_BOOTSTRAP", "1").args(arguments).args(COMMON_FLAGS).args(cargo::crate_flags(&build));
        rustc.args(["--target", TARGET, "--crate-type=staticlib", INLINE_EVERYTHING]);
        // This is the profile that `cargo::command` asks for.
        rustc.args(["-Copt-level=3", "-Clto=fat", "-Ccodegen-units=1"]);
        rustc.args(inherit::arguments(tier));
        rustc
    };

    let folder = cargo::target_dir(&build)?;
    let cache = folder.join(format!("{}.json", tier.name()));
    let key = digest([&sources.listing()].into_iter().chain(arguments));
    let cached =
        fs::read(&cache).ok().and_then(|bytes| serde_json::from_slice::<(String, Owners, String)>(&bytes).ok());
    if let Some((cached_key, owners, ptx)) = cached
        && cached_key == key
    {
        return Ok(Compiled { tier, ptx, owners });
    }

    let expanded = cargo::run(rustc().arg("-Zunpretty=expanded"))?;
    let owners = owners(&String::from_utf8_lossy(&expanded));

    let scratch = tempfile::tempdir_in(&folder).map_err(CudaBuilderError::io(&folder))?;
    let assembly = scratch.path().join("kernels.s");
    cargo::run(rustc().arg("--emit=asm").arg("-o").arg(&assembly))?;
    let ptx = ptx::finish(&fs::read_to_string(&assembly).map_err(CudaBuilderError::io(&assembly))?);

    // After an edit during the build, the key no longer says what was compiled.
    if Sources::read(gpu)?.listing() == sources.listing() {
        write_whole(&cache, serde_json::json!([key, owners, ptx]).to_string().as_bytes())?;
    }
    Ok(Compiled { tier, ptx, owners })
}

/// Finds the module of `kernels` in which each kernel is defined.
///
/// PTX does not say where a kernel came from, and macros make up many of the names. So this reads the crate's source with
/// its macros expanded, in which rustc has indented each module by its depth.
fn owners(expanded: &str) -> Owners {
    let mut owners = Owners::new();
    let mut lines = expanded.lines().skip_while(|line| !line.ends_with("mod kernels {") || line.starts_with(' '));
    while let Some(line) = lines.next().filter(|&line| line != "}") {
        let declaration = line.strip_prefix("    pub").and_then(|rest| rest.split_once(" mod "));
        let Some(family) = declaration.and_then(|(_, rest)| rest.strip_suffix(" {")) else { continue };

        let body = lines.by_ref().take_while(|&line| line != "    }");
        let separates = |c: char| !c.is_alphanumeric() && c != '_' && c != '-';
        let words: Vec<&str> = body.flat_map(|line| line.split(separates)).filter(|word| !word.is_empty()).collect();
        for window in words.windows(3) {
            if let ["ptx-kernel", "fn", name] | ["unsafe", "export_name", name] = *window {
                owners.insert(name.to_owned(), family.to_owned());
            }
        }
    }
    owners
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXPANDED: &str = r#"pub mod device {
    pub mod block {
        extern "ptx-kernel" fn outside() {}
    }
}
pub mod kernels {
    mod block {
        extern "ptx-kernel" fn helper() {}
    }
    pub mod elementwise {
        pub mod formulas {
            #[unsafe(export_name =
            "piece_Add_f32")]
            fn compiled() {}
        }
    }
    extern "ptx-kernel" fn between() {}
    pub(crate) mod index {
        unsafe extern "ptx-kernel" fn
        gather(parameters: Gather) {}
    }
}
pub mod math {
    pub mod exp {
        extern "ptx-kernel" fn after() {}
    }
}
"#;

    #[test]
    fn a_kernel_belongs_to_the_public_module_that_defines_it() {
        let owners = owners(EXPANDED);
        let pairs: Vec<_> = owners.iter().map(|(kernel, family)| (kernel.as_str(), family.as_str())).collect();
        assert_eq!(pairs, [("gather", "index"), ("piece_Add_f32", "elementwise")]);
    }
}
