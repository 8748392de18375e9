//! `ironwarp new`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use include_dir::{Dir, DirEntry, include_dir};

use crate::cli::Result;

/// Each file's name ends in `.in`, so that Cargo takes no part of it for a package.
static TEMPLATE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/cli/new/template");

/// ironwarp's crates are on no registry, so a project gets the sources that this program was built from.
const COPY: &str = "vendor/ironwarp";

static FOLDERS: [(&str, Dir); 5] = [
    ("cpu/src", include_dir!("$CARGO_MANIFEST_DIR/src")),
    ("cpu/ptx", include_dir!("$CARGO_MANIFEST_DIR/ptx")),
    ("gpu/src", include_dir!("$SOURCE_GPU/src")),
    ("gpu/builder/src", include_dir!("$SOURCE_BUILDER/src")),
    ("gpu/macros/src", include_dir!("$SOURCE_MACROS/src")),
];

/// Of the copy's `gpu/`.
pub const SOURCE_HASHES: &str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/ptx/sources.txt"));

macro_rules! files {
    ($($to:literal: $from:literal $name:literal,)*) => { &[$(($to, include_str!(concat!(env!($from), $name)))),*] };
}

static FILES: &[(&str, &str)] = files! {
    "Cargo.toml": "SOURCE_WORKSPACE" "",
    "cpu/Cargo.toml": "CARGO_MANIFEST_DIR" "/Cargo.toml",
    "cpu/build.rs": "CARGO_MANIFEST_DIR" "/build.rs",
    "cpu/examples/tune.rs": "CARGO_MANIFEST_DIR" "/examples/tune.rs",
    "gpu/Cargo.toml": "SOURCE_GPU" "/Cargo.toml",
    "gpu/build.rs": "SOURCE_GPU" "/build.rs",
    "gpu/builder/Cargo.toml": "SOURCE_BUILDER" "/Cargo.toml",
    "gpu/macros/Cargo.toml": "SOURCE_MACROS" "/Cargo.toml",
};

/// The files below `folder`.
fn files_in(folder: &'static Dir) -> Vec<(&'static Path, &'static [u8])> {
    let files = |entry: &'static DirEntry| match entry {
        DirEntry::Dir(folder) => files_in(folder),
        DirEntry::File(file) => vec![(file.path(), file.contents())],
    };
    folder.entries().iter().flat_map(files).collect()
}

/// A name that Cargo takes, from the folder's.
fn package_name(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words: Vec<_> =
        name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|w| !w.is_empty()).collect();
    let name = words.join("-");
    let taken = ["build", "deps", "examples", "incremental", "test", "core", "std", "kernels", "find_cuda_helper"];
    match name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        true if !taken.contains(&name.as_str()) && !name.starts_with("ironwarp") => name,
        _ => format!("app-{name}").trim_end_matches('-').to_owned(),
    }
}

fn contents(name: &str) -> Vec<(PathBuf, Vec<u8>)> {
    let fill_in = |(path, text): (&Path, &[u8])| {
        let text = String::from_utf8_lossy(text).replace("{{name}}", name);
        (path.with_extension(""), text.replace("{{version}}", env!("CARGO_PKG_VERSION")).into_bytes())
    };
    let mut files: Vec<_> = files_in(&TEMPLATE).into_iter().map(fill_in).collect();
    // It starts from the versions that ironwarp was tested with.
    files.push(("Cargo.lock".into(), include_bytes!(env!("SOURCE_LOCK")).to_vec()));
    files.extend(FILES.iter().map(|(path, text)| (Path::new(COPY).join(path), text.as_bytes().to_vec())));
    for (to, folder) in &FOLDERS {
        let place = |(path, bytes): (&Path, &[u8])| (Path::new(COPY).join(to).join(path), bytes.to_vec());
        files.extend(files_in(folder).into_iter().map(place));
    }
    files
}

/// Returns the name of its package.
pub fn write_project(folder: &Path) -> Result<String> {
    fs::create_dir_all(folder)?;
    let name = package_name(&folder.canonicalize()?);
    let draft = tempfile::tempdir_in(folder)?;
    for (path, bytes) in contents(&name) {
        let path = draft.path().join(path);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        fs::write(path, bytes)?;
    }
    let mut entries = fs::read_dir(&draft)?.map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>>>()?;
    entries.sort();
    let present = entries.iter().filter(|entry| folder.join(entry).symlink_metadata().is_ok());
    let present: Vec<_> = present.map(|entry| entry.to_string_lossy()).collect();
    if !present.is_empty() {
        return Err(format!("it already has {}, and nothing is overwritten", present.join(", ")).into());
    }
    entries.iter().try_for_each(|entry| fs::rename(draft.path().join(entry), folder.join(entry)))?;
    Ok(name)
}

/// Whether the project's compiler is installed without `rust-src`. The first build would say so only after a minute or more.
fn lacks_rust_src(project: &Path) -> bool {
    let mut rustc = Command::new("rustc");
    rustc.arg("--print=sysroot").current_dir(project).env("RUSTUP_AUTO_INSTALL", "0");
    // If the compiler is not there yet, rustup fetches both at the first build.
    let Some(output) = rustc.output().ok().filter(|output| output.status.success()) else { return false };
    let installed = Path::new(String::from_utf8_lossy(&output.stdout).trim()).join("lib/rustlib/src/rust/library");
    let folders = [Some(installed), env::var_os("IRONWARP_RUST_SRC").map(PathBuf::from)];
    !folders.iter().flatten().any(|library| library.join("core/src/lib.rs").is_file())
}

pub fn run(folder: &Path) -> Result {
    let name =
        write_project(folder).map_err(|error| format!("cannot make a project in {}: {error}", folder.display()))?;
    say!("Made `{name}` in {}. Its kernel is in kernels/src/lib.rs; run it there with `cargo run`.", folder.display());
    if lacks_rust_src(folder) {
        note!("Its kernels need the source of Rust's `core`. First run `rustup component add rust-src` there.");
    }
    Ok(())
}
