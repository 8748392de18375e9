//! ironwarp's own kernels: compiled from `gpu/`, or read from the snapshot that ships with the sources.
//!
//! A snapshot is a folder with a file `FAMILY.ptx.xz` for each family of kernels. Beside them, `sources.txt` has the hash
//! of the sources that each was compiled from. The hashes are kept out of the compressed files, so that such a file
//! changes only when its PTX does.

mod compile;
mod family;
mod inherit;
mod numbering;
mod sources;

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use self::family::Families;
use self::sources::Sources;
use crate::{Arch, CudaBuilder, CudaBuilderError};

/// The tiers, lowest first.
pub const TIERS: [Arch; 3] = [Arch::Sm70, Arch::Sm80, Arch::Sm90a];

/// The family that has the modules' headers, and any kernel that is defined outside the other families.
const SHARED: &str = "shared";

const HASHES: &str = "sources.txt";
const EXTENSION: &str = ".ptx.xz";

/// The settings of one tier's build.
pub fn builder(gpu: &Path, tier: Arch) -> CudaBuilder {
    CudaBuilder::new(gpu).arch(tier).feature("kernels").generate_line_info(false)
}

/// Compiles `gpu/`, and returns the module of each of the [`TIERS`]. The text is what [`read`] would give.
pub fn compile(gpu: &Path) -> Result<[String; 3], CudaBuilderError> {
    let families = compile_families(gpu, &Sources::read(gpu)?)?;
    Ok(TIERS.map(|tier| family::join(&families, tier)))
}

fn compile_families(gpu: &Path, sources: &Sources) -> Result<Families, CudaBuilderError> {
    let tiers = compile::all_tiers(gpu, sources)?;
    Ok(family::split(sources.families(), &tiers))
}

/// Returns the module of each of the [`TIERS`].
pub fn read(snapshot: &Path) -> Result<[String; 3], CudaBuilderError> {
    let listing = read_hashes(snapshot)?;
    // A build script is not optimised, so the decoder takes seconds there.
    let texts = in_parallel(sources::families_in(&listing), |name| {
        let path = family_path(snapshot, name);
        Ok((name.to_owned(), decompress(&path).map_err(CudaBuilderError::io(&path))?))
    })?;
    let families = Families::from_iter(texts);
    Ok(TIERS.map(|tier| family::join(&families, tier)))
}

/// The families that have been changed, added or removed since the snapshot was made. It is current if there are none.
pub fn stale_families(gpu: &Path, snapshot: &Path) -> Result<Vec<String>, CudaBuilderError> {
    Ok(Sources::read(gpu)?.changed_since(&read_hashes(snapshot)?))
}

/// Fails, with the names of the stale families, unless the snapshot was made from these sources.
pub fn check(gpu: &Path, snapshot: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let stale = stale_families(gpu, snapshot)?;
    if stale.is_empty() {
        return Ok(());
    }
    let names = stale.join(", ");
    Err(format!("gpu/ has changed since the PTX snapshot was made of {names}: run `cargo xtask build-ptx`").into())
}

/// Compiles `gpu/` and brings the snapshot up to date. Returns the families whose PTX has changed.
#[cfg(feature = "write-snapshot")]
pub fn refresh(gpu: &Path, snapshot: &Path) -> Result<Vec<String>, CudaBuilderError> {
    // The hashes are taken first, so that an edit during the build leaves the snapshot stale.
    let sources = Sources::read(gpu)?;
    let families = compile_families(gpu, &sources)?;
    let changed = write(snapshot, &families)?;
    crate::write_whole(&snapshot.join(HASHES), sources.listing().as_bytes())?;
    Ok(changed)
}

/// Writes the families whose text has changed, and returns their names. Removes the files of those that are gone.
#[cfg(feature = "write-snapshot")]
fn write(snapshot: &Path, families: &Families) -> Result<Vec<String>, CudaBuilderError> {
    let write_if_changed = |name: &String, text: &String| {
        let path = family_path(snapshot, name);
        // Comparing the text, and not the compressed bytes, lets a file outlive a new version of the encoder.
        if decompress(&path).is_ok_and(|old| old == *text) {
            return Ok(None);
        }
        crate::write_whole(&path, &compress(text).map_err(CudaBuilderError::io(&path))?)?;
        Ok(Some(name.clone()))
    };
    let changed = in_parallel(families, |(name, text)| write_if_changed(name, text))?;

    for entry in fs::read_dir(snapshot).map_err(CudaBuilderError::io(snapshot))? {
        let entry = entry.map_err(CudaBuilderError::io(snapshot))?;
        let file = entry.file_name().to_string_lossy().into_owned();
        if file.strip_suffix(EXTENSION).is_some_and(|name| !families.contains_key(name)) {
            fs::remove_file(entry.path()).map_err(CudaBuilderError::io(entry.path()))?;
        }
    }
    Ok(changed.into_iter().flatten().collect())
}

fn read_hashes(snapshot: &Path) -> Result<String, CudaBuilderError> {
    let path = snapshot.join(HASHES);
    fs::read_to_string(&path).map_err(CudaBuilderError::io(&path))
}

fn family_path(snapshot: &Path, name: &str) -> PathBuf {
    snapshot.join(format!("{name}{EXTENSION}"))
}

fn decompress(path: &Path) -> io::Result<String> {
    let bytes = fs::read(path)?;
    let mut text = String::new();
    lzma_rust2::XzReader::new(bytes.as_slice(), false).read_to_string(&mut text)?;
    Ok(text)
}

#[cfg(feature = "write-snapshot")]
fn compress(text: &str) -> io::Result<Vec<u8>> {
    // This preset looks back 8 MiB, which spans the largest family.
    let mut options = lzma_rust2::XzOptions::with_preset(6);
    // Text has no alignment for the model to learn.
    options.lzma_options.pb = 0;
    let mut encoder = lzma_rust2::XzWriter::new(Vec::new(), options)?;
    io::Write::write_all(&mut encoder, text.as_bytes())?;
    encoder.finish()
}

/// Runs `work` on each input in a thread of its own. Returns the results in order, or the first error.
fn in_parallel<Input: Send, Output: Send>(
    inputs: impl IntoIterator<Item = Input>,
    work: impl Fn(Input) -> Result<Output, CudaBuilderError> + Sync,
) -> Result<Vec<Output>, CudaBuilderError> {
    let work = &work;
    std::thread::scope(|scope| {
        let threads: Vec<_> = inputs.into_iter().map(|input| scope.spawn(move || work(input))).collect();
        let join = |thread: std::thread::ScopedJoinHandle<_>| {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        threads.into_iter().map(join).collect()
    })
}

#[cfg(all(test, feature = "write-snapshot"))]
mod tests {
    use super::*;

    fn families(texts: &[(&str, &str)]) -> Families {
        texts.iter().map(|&(name, text)| (name.to_owned(), text.to_owned())).collect()
    }

    #[test]
    fn only_changed_families_are_written() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let first = families(&[("dia", "a"), ("scan", "b"), ("sort", "c")]);
        assert_eq!(write(folder, &first).unwrap(), ["dia", "scan", "sort"]);

        let second = families(&[("index", "d"), ("scan", "b"), ("sort", "e")]);
        assert_eq!(write(folder, &second).unwrap(), ["index", "sort"]);
        assert_eq!(decompress(&family_path(folder, "sort")).unwrap(), "e");
        assert!(!family_path(folder, "dia").exists());
    }

    #[test]
    fn a_damaged_file_is_named_and_then_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let whole = compress("text").unwrap();
        fs::write(folder.join(HASHES), "0123  scan\n").unwrap();
        fs::write(family_path(folder, "scan"), &whole[..whole.len() / 2]).unwrap();
        assert!(read(folder).unwrap_err().to_string().contains("scan.ptx.xz"));
        assert_eq!(write(folder, &families(&[("scan", "text")])).unwrap(), ["scan"]);
    }
}
