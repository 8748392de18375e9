//! Compiles a `#![no_std]` crate of `#[kernel]` functions to PTX with rustc's own NVPTX back end.
//!
//! It needs Rust 1.95.0 and its `rust-src` component, and no CUDA toolkit. From a build script:
//!
//! ```no_run
//! use ironwarp_builder::CudaBuilder;
//!
//! CudaBuilder::new("../kernels").copy_to("kernels.ptx").build()?;
//! # Ok::<(), ironwarp_builder::CudaBuilderError>(())
//! ```

mod cargo;
mod error;
mod limits;
mod panics;
#[doc(hidden)]
pub mod ptx;
mod remainder;
#[cfg(feature = "snapshot")]
#[doc(hidden)]
pub mod snapshot;
mod toolchain;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use sha2::{Digest, Sha256};

pub use error::CudaBuilderError;
pub use toolchain::{RUST_VERSION, rust_src};

/// Where this crate was compiled from. `ironwarp new` gives a project a copy.
#[doc(hidden)]
pub const SOURCE_DIR: &str = env!("CARGO_MANIFEST_DIR");

const LINE_INFO: &str = "IRONWARP_LINE_INFO";
/// The line between two generations' modules, at which `ironwarp::Module::new` splits the text.
const NEXT_MODULE: &str = "// ironwarp: the next generation\n";

/// The GPU generation that PTX is written for. PTX for `Sm70` and `Sm80` also runs on every later card.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Arch {
    /// Volta and later.
    #[default]
    Sm70,
    /// Ampere and later: `mma.sync`, `cp.async`.
    Sm80,
    /// Hopper only: `wgmma`, TMA.
    Sm90a,
}

impl Arch {
    /// The name that PTX and `ptxas` use, such as `sm_70`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sm70 => "sm_70",
            Self::Sm80 => "sm_80",
            Self::Sm90a => "sm_90a",
        }
    }

    /// The lowest PTX version that has this generation's instructions, so that old drivers load it.
    fn ptx_feature(self) -> &'static str {
        match self {
            Self::Sm70 => "+ptx60",
            Self::Sm80 => "+ptx70",
            Self::Sm90a => "+ptx80",
        }
    }
}

/// The settings of one build of a kernel crate.
#[derive(Clone, Debug)]
#[must_use]
pub struct CudaBuilder {
    crate_dir: PathBuf,
    arch: Arch,
    every_arch: bool,
    features: Vec<String>,
    line_info: bool,
    copy_to: Option<PathBuf>,
    target_dir: Option<PathBuf>,
}

impl CudaBuilder {
    /// Starts a build of the crate whose `Cargo.toml` is in `crate_dir`.
    pub fn new(crate_dir: impl AsRef<Path>) -> Self {
        let crate_dir = crate_dir.as_ref().to_owned();
        let line_info = env::var_os(LINE_INFO).is_some_and(|wanted| !wanted.is_empty() && wanted != "0");
        let (arch, features) = (Arch::default(), Vec::new());
        Self { crate_dir, arch, every_arch: false, features, line_info, copy_to: None, target_dir: None }
    }

    /// Sets the GPU generation. The default is [`Arch::Sm70`].
    pub fn arch(mut self, arch: Arch) -> Self {
        self.arch = arch;
        self
    }

    /// Compiles for each generation from [`Self::arch`] on, as kernels with tiles should be. The file then has a module for each,
    /// and ironwarp's `Module::new` takes the best that the GPU runs.
    pub fn every_arch(mut self) -> Self {
        self.every_arch = true;
        self
    }

    /// Turns on a Cargo feature of the kernel crate.
    pub fn feature(mut self, name: impl Into<String>) -> Self {
        self.features.push(name.into());
        self
    }

    /// Whether the PTX says which line each instruction comes from, for `ncu`, `compute-sanitizer` and `cuda-gdb`. The
    /// default is no, unless the environment has `IRONWARP_LINE_INFO=1`.
    pub fn generate_line_info(mut self, wanted: bool) -> Self {
        self.line_info = wanted;
        self
    }

    /// Writes the PTX to this file.
    pub fn copy_to(mut self, path: impl AsRef<Path>) -> Self {
        self.copy_to = Some(path.as_ref().to_owned());
        self
    }

    /// Sets the folder for intermediate files. The default is `IRONWARP_BUILD_DIR` if that is set, `ptx` in a build
    /// script's `OUT_DIR`, and otherwise `target/ptx` in the kernel crate. Builds that share one compile `core` once.
    pub fn target_dir(mut self, path: impl AsRef<Path>) -> Self {
        self.target_dir = Some(path.as_ref().to_owned());
        self
    }

    /// Compiles the crate and returns the path of its PTX. In a build script it also tells Cargo to run the script
    /// again when the crate changes, or one that it takes by path, or the versions in `Cargo.lock`.
    pub fn build(self) -> Result<PathBuf, CudaBuilderError> {
        let generations = [Arch::Sm70, Arch::Sm80, Arch::Sm90a].into_iter().skip_while(|&arch| arch != self.arch);
        let mut modules = Vec::new();
        let mut output = PathBuf::new();
        for arch in generations.take(if self.every_arch { usize::MAX } else { 1 }) {
            let cargo::Compiled { assembly, sources, libraries } = cargo::compile(&self.clone().arch(arch))?;
            if modules.is_empty() {
                self.tell_cargo(&sources)?;
                output = assembly.with_extension(if self.every_arch { "and-later.ptx" } else { "ptx" });
            }
            let text = fs::read_to_string(&assembly).map_err(CudaBuilderError::io(&assembly))?;
            let ptx = remainder::make_exact(&ptx::finish(&ptx::keep_own_lines(&text, &libraries)));
            limits::check_local_memory(&ptx)?;
            modules.push(panics::instrument(&ptx::bound_printers(&ptx::name_parameters(&ptx))));
        }
        let output = self.copy_to.unwrap_or(output);
        write_whole(&output, modules.join(NEXT_MODULE).as_bytes())?;
        Ok(output)
    }

    /// In a build script, says what the PTX depends on, and gives the warnings.
    fn tell_cargo(&self, sources: &[PathBuf]) -> Result<(), CudaBuilderError> {
        if env::var_os("OUT_DIR").is_none() || env::var_os("HOST").is_none() {
            return Ok(());
        }
        let crate_dir = std::path::absolute(&self.crate_dir).map_err(CudaBuilderError::io(&self.crate_dir))?;
        let lock = crate_dir.ancestors().map(|folder| folder.join("Cargo.lock")).find(|lock| lock.is_file());
        sources.iter().chain(&lock).for_each(|source| println!("cargo::rerun-if-changed={}", source.display()));
        println!("cargo::rerun-if-env-changed={LINE_INFO}");
        for warning in limits::changeable_statics(&crate_dir.join("src")) {
            println!("cargo::warning={warning}");
        }
        Ok(())
    }

    /// Runs clippy on the crate as it is compiled for the GPU, with warnings denied.
    pub fn clippy(self) -> Result<(), CudaBuilderError> {
        cargo::clippy(&self)
    }
}

/// The SHA-256 of these lines, in hexadecimal.
fn digest(lines: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let hasher = lines.into_iter().fold(Sha256::new(), |hasher, line| hasher.chain_update(line).chain_update("\n"));
    hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Writes a file whole or not at all.
#[doc(hidden)]
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<(), CudaBuilderError> {
    let write = || {
        let path = std::path::absolute(path)?;
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
        file.write_all(bytes)?;
        file.persist(&path)?;
        Ok(())
    };
    write().map_err(CudaBuilderError::io(path))
}
