//! The child `cargo` that compiles a kernel crate.

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;

use crate::{Arch, CudaBuilder, CudaBuilderError, limits, rust_src};

pub(crate) const TARGET: &str = "nvptx64-nvidia-cuda";

/// For every crate of the build, `core` included.
pub(crate) const COMMON_FLAGS: &[&str] = &[
    // A panic becomes a trap, and no formatting code reaches the PTX.
    "-Zunstable-options",
    "-Cpanic=immediate-abort",
    // These passes copy a barrier into both arms of a branch, which is undefined on a GPU.
    "-Zmir-enable-passes=-JumpThreading",
    "-Cllvm-args=-simplifycfg-max-small-block-size=0",
    "-Cllvm-args=-jump-threading-threshold=0",
    // Rust has no `#pragma unroll`, and an array stays in registers only if every loop over it is unrolled. So loops of
    // a constant count up to 128 are unrolled fully, and all others are left to ptxas.
    "-Cllvm-args=-unroll-threshold=20000",
    "-Cllvm-args=-unroll-full-max-count=128",
    "-Cllvm-args=-unroll-allow-partial=false",
    "-Cllvm-args=-unroll-allow-peeling=false",
    "-Cllvm-args=-unroll-runtime=false",
    // This pass would forget which memory a pointer leads to, before loads and stores are chosen for it.
    "-Cllvm-args=-opt-disable=drop-unnecessary-assumes",
];

/// ptxas does not inline, and a call costs registers and turns loads of any memory into generic ones.
pub(crate) const INLINE_EVERYTHING: &str = "-Cllvm-args=-inline-all-viable-calls";

/// What the outer build passes to build scripts, and must not reach a build for another target.
const INHERITED: &[&str] = &["RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER", "CLIPPY_ARGS", "CARGO_BUILD_BUILD_DIR"];

/// What a build has made.
pub(crate) struct Compiled {
    /// The file with rustc's assembly.
    pub assembly: PathBuf,
    /// The files of the crate, and of the crates that it takes by path.
    pub sources: Vec<PathBuf>,
    /// The folders of `core` and of the device API.
    pub libraries: Vec<PathBuf>,
}

pub(crate) fn compile(build: &CudaBuilder) -> Result<Compiled, CudaBuilderError> {
    let mut cargo = command(build, "rustc")?;
    if build.arch != Arch::Sm70 {
        // The device API picks its instructions by the generation. It gets only the `cfg`s, since its build script has these flags too.
        let features = [Arch::Sm80, build.arch].map(|arch| format!("--cfg=target_feature={:?}", arch.name()));
        let flags = ["--allow=explicit_builtin_cfgs_in_flags", &features[0], &features[1]];
        cargo.args([
            "-Zprofile-rustflags",
            "--config",
            &format!("profile.release.package.ironwarp-gpu.rustflags={flags:?}"),
        ]);
    }
    // One file per crate and settings, since builds may share a target folder. Cargo rebuilds when this argument
    // changes and leaves the file alone when nothing did.
    let settings = format!("{:?} {:?} {}", fs::canonicalize(&build.crate_dir).ok(), build.features, build.line_info);
    let name = format!("{}-{}.s", build.arch.name(), &crate::digest([settings])[..16]);
    let assembly = target_dir(build)?.join(name);
    cargo.args(["--message-format=json-render-diagnostics", "--crate-type=staticlib", "--"]).args(crate_flags(build));
    cargo
        .args(without_std(build))
        .arg(INLINE_EVERYTHING)
        .args(build.line_info.then_some("-Cdebuginfo=line-directives-only"));
    let messages = run(cargo.arg(format!("--emit=asm={}", assembly.display())))?;

    let (mut sources, mut libraries) = (Vec::new(), vec![rust_src()?]);
    for message in serde_json::Deserializer::from_slice(&messages).into_iter::<Value>().flatten() {
        let Some(manifest) = message["manifest_path"].as_str().map(Path::new) else { continue };
        let source = message["target"]["src_path"].as_str().and_then(|root| Path::new(root).parent());
        let by_path = message["package_id"].as_str().is_some_and(|id| id.starts_with("path+"));
        if ["ironwarp_gpu", "bytemuck"].iter().any(|name| message["target"]["name"] == *name) {
            libraries.extend(source.map(Path::to_owned));
        }
        if by_path && !manifest.starts_with(&libraries[0]) && message["target"]["kind"][0] != "custom-build" {
            // A package's own folder may hold its `target`, which every build changes.
            let folder = source.filter(|&source| Some(source) != manifest.parent()).map(Path::to_owned);
            sources.extend(
                [manifest.to_owned()]
                    .into_iter()
                    .chain(folder.or(message["target"]["src_path"].as_str().map(PathBuf::from))),
            );
        }
    }
    Ok(Compiled { assembly, sources, libraries })
}

pub(crate) fn clippy(build: &CudaBuilder) -> Result<(), CudaBuilderError> {
    // Clippy's own arguments reach build scripts too, so the architecture goes to every crate of the GPU target instead.
    let [cpu, feature, attribute] = crate_flags(build);
    let mut cargo = command(build, "clippy")?;
    cargo.env("CARGO_ENCODED_RUSTFLAGS", [COMMON_FLAGS, &[&cpu, &feature]].concat().join("\x1f"));
    run(cargo.args(["--no-deps", "--", "--deny=warnings", &attribute]).args(without_std(build))).map(drop)
}

/// For the kernel crate alone. Code is generated once, after link-time optimisation, so `core` is built once and serves
/// every architecture.
pub(crate) fn crate_flags(build: &CudaBuilder) -> [String; 3] {
    [
        format!("-Ctarget-cpu={}", build.arch.name()),
        format!("-Ctarget-feature={}", build.arch.ptx_feature()),
        "-Zcrate-attr=feature(abi_ptx)".to_owned(),
    ]
}

/// The flag for a crate that does not say that it is `no_std`, as those for rust-cuda need not.
fn without_std(build: &CudaBuilder) -> Option<&'static str> {
    let root = fs::read_to_string(build.crate_dir.join("src/lib.rs")).ok()?;
    let says_so = root.lines().any(|line| line.contains("no_std") && !line.trim_start().starts_with("//"));
    (!says_so).then_some("-Zcrate-attr=no_std")
}

pub(crate) fn target_dir(build: &CudaBuilder) -> Result<PathBuf, CudaBuilderError> {
    let default = || env::var_os("OUT_DIR").map_or_else(|| build.crate_dir.join("target"), PathBuf::from).join("ptx");
    let folder =
        build.target_dir.clone().or(env::var_os("IRONWARP_BUILD_DIR").map(PathBuf::from)).unwrap_or_else(default);
    path::absolute(&folder).map_err(CudaBuilderError::io(&folder))
}

pub(crate) fn command(build: &CudaBuilder, subcommand: &str) -> Result<Command, CudaBuilderError> {
    let manifest = build.crate_dir.join("Cargo.toml");
    if !manifest.is_file() {
        return Err(CudaBuilderError::CratePathDoesntExist(build.crate_dir.clone()));
    }
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.args([subcommand, "--release", "--lib", "--target", TARGET, "-Zbuild-std=core"]);
    cargo.arg("--manifest-path").arg(manifest).arg("--target-dir").arg(target_dir(build)?);
    cargo.args(["--features", &build.features.join(",")]);
    for name in INHERITED {
        cargo.env_remove(name);
    }
    cargo.env("RUSTC_BOOTSTRAP", "1").env("__CARGO_TESTS_ONLY_SRC_ROOT", rust_src()?);
    cargo.env("CARGO_ENCODED_RUSTFLAGS", COMMON_FLAGS.join("\x1f")).env("CARGO_INCREMENTAL", "0");
    for (setting, value) in [("LTO", "fat"), ("CODEGEN_UNITS", "1"), ("OPT_LEVEL", "3"), ("DEBUG", "false")] {
        cargo.env(format!("CARGO_PROFILE_RELEASE_{setting}"), value);
    }
    Ok(cargo)
}

/// Returns its standard output.
pub(crate) fn run(cargo: &mut Command) -> Result<Vec<u8>, CudaBuilderError> {
    let output = cargo.output().map_err(CudaBuilderError::io(cargo.get_program()))?;
    if !output.status.success() {
        return Err(CudaBuilderError::BuildFailed(limits::explained(
            String::from_utf8_lossy(&output.stderr).into_owned(),
        )));
    }
    Ok(output.stdout)
}
