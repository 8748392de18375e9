//! Finds the compiler and the source of `core`.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use crate::CudaBuilderError;

/// The compiler that builds kernels. The build uses unstable flags, so no other version is accepted.
pub const RUST_VERSION: &str = "1.95.0";

/// Checks the compiler's version and returns the `library` folder of `rust-src`: the toolchain's own, or else the one
/// that `IRONWARP_RUST_SRC` names. Kernels can be compiled exactly when this succeeds.
pub fn rust_src() -> Result<PathBuf, CudaBuilderError> {
    let version = ask_rustc("--version")?;
    if version.split(' ').nth(1) != Some(RUST_VERSION) {
        return Err(CudaBuilderError::WrongCompiler(version));
    }
    let installed = PathBuf::from(ask_rustc("--print=sysroot")?).join("lib/rustlib/src/rust/library");
    [Some(installed), env::var_os("IRONWARP_RUST_SRC").map(PathBuf::from)]
        .into_iter()
        .flatten()
        .find(|library| library.join("core/src/lib.rs").is_file())
        .ok_or(CudaBuilderError::MissingRustSrc)
}

fn ask_rustc(argument: &str) -> Result<String, CudaBuilderError> {
    let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let output = Command::new(&rustc).arg(argument).output().map_err(CudaBuilderError::io(&rustc))?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
