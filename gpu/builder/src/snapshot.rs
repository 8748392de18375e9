//! ironwarp's own kernels: compiled from `gpu/`, or read from the snapshot that ships with the sources.
//!
//! A snapshot is a folder with one zlib-compressed module per tier, and `sources.txt` with a hash per source folder.

use std::path::{Path, PathBuf};
use std::{fs, io};

use sha2::{Digest, Sha256};

use crate::{Arch, CudaBuilder, CudaBuilderError, write_whole};

/// The tiers, lowest first.
pub const TIERS: [Arch; 3] = [Arch::Sm70, Arch::Sm80, Arch::Sm90a];

/// What decides the PTX, relative to `gpu/`. A packaged `ironwarp-gpu` has only the first: the other two are then
/// packages of their own, of exactly the same version.
pub const SOURCES: [&str; 3] = ["src", "macros/src", "builder/src"];

/// The build of one tier.
pub fn builder(gpu: &Path, tier: Arch) -> CudaBuilder {
    let builder = CudaBuilder::new(gpu).arch(tier).feature("kernels");
    CudaBuilder { own: true, line_info: false, ..builder }
}

/// Compiles one tier and returns its PTX.
pub fn compile(gpu: &Path, tier: Arch) -> Result<String, CudaBuilderError> {
    let path = builder(gpu, tier).build()?;
    fs::read_to_string(&path).map_err(CudaBuilderError::io(&path))
}

/// Compiles every tier and replaces the snapshot.
pub fn refresh(gpu: &Path, snapshot: &Path) -> Result<(), CudaBuilderError> {
    let hashes = hashes(gpu)?;
    let modules = TIERS.iter().map(|&tier| compile(gpu, tier)).collect::<Result<Vec<_>, _>>()?;
    for (tier, ptx) in TIERS.into_iter().zip(modules) {
        write_whole(&module_path(snapshot, tier), &miniz_oxide::deflate::compress_to_vec_zlib(ptx.as_bytes(), 9))?;
    }
    write_whole(&snapshot.join("sources.txt"), hashes.concat().as_bytes())
}

/// Whether the snapshot was made from these sources.
pub fn is_current(gpu: &Path, snapshot: &Path) -> Result<bool, CudaBuilderError> {
    let path = snapshot.join("sources.txt");
    let recorded = fs::read_to_string(&path).map_err(CudaBuilderError::io(&path))?;
    Ok(hashes(gpu)?.iter().all(|line| recorded.contains(line.trim_end())))
}

/// Reads one tier's PTX.
pub fn read(snapshot: &Path, tier: Arch) -> Result<String, CudaBuilderError> {
    let path = module_path(snapshot, tier);
    let read = || {
        let bytes = miniz_oxide::inflate::decompress_to_vec_zlib(&fs::read(&path)?);
        String::from_utf8(bytes.map_err(|error| io::Error::other(error.to_string()))?).map_err(io::Error::other)
    };
    read().map_err(CudaBuilderError::io(&path))
}

fn module_path(snapshot: &Path, tier: Arch) -> PathBuf {
    snapshot.join(format!("{}.ptx.zlib", tier.name()))
}

/// One line per source folder that is present.
fn hashes(gpu: &Path) -> Result<Vec<String>, CudaBuilderError> {
    let present = SOURCES.into_iter().filter(|&name| name == SOURCES[0] || gpu.join(name).is_dir());
    let line = |name| {
        let folder = gpu.join(name);
        Ok(format!("{}  {name}\n", hash_folder(&folder).map_err(CudaBuilderError::io(&folder))?))
    };
    present.map(line).collect()
}

/// Hashes the names and lines of the Rust files below `folder`, so that a checkout with CRLF line ends hashes the same.
fn hash_folder(folder: &Path) -> io::Result<String> {
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    let mut parts = Vec::new();
    for entry in entries {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        if path.is_dir() {
            parts.extend([name, hash_folder(&path)?]);
        } else if name.ends_with(".rs") && !name.starts_with('.') {
            parts.extend([name, digest(fs::read_to_string(&path)?.lines())]);
        }
    }
    Ok(digest(parts))
}

pub(crate) fn digest(lines: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let hasher = lines.into_iter().fold(Sha256::new(), |hasher, line| hasher.chain_update(line).chain_update("\n"));
    hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}
