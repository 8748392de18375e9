//! Why a build failed.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::RUST_VERSION;

/// Why a kernel crate could not be compiled.
#[non_exhaustive]
pub enum CudaBuilderError {
    /// The folder has no `Cargo.toml`.
    CratePathDoesntExist(PathBuf),
    /// The compiler, whose version this is, is not [`RUST_VERSION`].
    WrongCompiler(String),
    /// The `rust-src` component is not installed.
    MissingRustSrc,
    /// The compiler refused the crate, with these messages.
    BuildFailed(String),
    /// A file or program could not be used.
    Io(PathBuf, io::Error),
}

impl CudaBuilderError {
    pub(crate) fn io(path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Self {
        let path = path.as_ref().to_owned();
        |error| Self::Io(path, error)
    }
}

impl fmt::Display for CudaBuilderError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CratePathDoesntExist(path) => write!(f, "no kernel crate at {}: no Cargo.toml there", path.display()),
            Self::WrongCompiler(found) => write!(
                f,
                "kernels are compiled with Rust {RUST_VERSION}, and this is {found}: \
                 put `channel = \"{RUST_VERSION}\"` in rust-toolchain.toml"
            ),
            Self::MissingRustSrc => write!(
                f,
                "compiling kernels needs rust-src: run `rustup component add rust-src --toolchain {RUST_VERSION}`, \
                 or set IRONWARP_RUST_SRC to its `library` folder"
            ),
            Self::BuildFailed(messages) => write!(f, "the kernel crate does not compile:\n{messages}"),
            Self::Io(path, error) => write!(f, "{}: {error}", path.display()),
        }
    }
}

/// Build scripts report errors with `unwrap` or `?`, which print this.
impl fmt::Debug for CudaBuilderError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for CudaBuilderError {}
