//! A folder that runs the program and the whole suite on a GPU machine without Rust.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;

use crate::{Result, release, root, stdout};

/// The most bytes, without `tune`.
const LIMIT: u64 = 112 << 20;

/// The files that a build has made, from Cargo's messages.
pub struct Artifacts(Vec<Value>);

impl Artifacts {
    /// Runs the build.
    pub fn of(build: &mut Command) -> Result<Self> {
        let messages = stdout(build.arg("--message-format=json-render-diagnostics"))?;
        Ok(Self(serde_json::Deserializer::from_str(&messages).into_iter().flatten().collect()))
    }

    /// `kind` is one of Cargo's, such as `bin`, `test` or `cdylib`.
    pub fn find(&self, name: &str, kind: &str) -> Result<PathBuf> {
        let is_it = |message: &&Value| {
            message["target"]["name"] == name
                && message["target"]["kind"][0] == kind
                && message["profile"]["test"] == (kind == "test")
        };
        let file = self.0.iter().filter(is_it).find_map(|message| message["filenames"][0].as_str());
        Ok(file.ok_or_else(|| format!("cargo did not build {name}"))?.into())
    }
}

pub fn run(tune: bool) -> Result {
    let built = Artifacts::of(&mut release("build", &["--bins", "--lib", "--tests", "--examples"])?)?;
    let staging = tempfile::tempdir_in(root())?;
    let mut bytes = 0;
    let programs = [("ironwarp", "bin"), ("gallery", "bin"), ("suite", "test"), ("mock_driver", "cdylib")];
    for (name, kind) in programs {
        let file = match kind {
            "cdylib" => format!("{}{name}{}", env::consts::DLL_PREFIX, env::consts::DLL_SUFFIX),
            _ => format!("{name}{}", env::consts::EXE_SUFFIX),
        };
        bytes += copy_stripped(&built.find(name, kind)?, &staging.path().join(file))?;
    }
    for entry in fs::read_dir(root().join("xtask/benchmarks"))? {
        let entry = entry?;
        if entry.path().extension().is_some_and(|extension| extension == "py") {
            bytes += fs::copy(entry.path(), staging.path().join(entry.file_name()))?;
        }
    }
    if bytes > LIMIT {
        return Err(format!("the bundle has {bytes} bytes, and the limit is {LIMIT}").into());
    }
    if tune {
        let file = format!("tune{}", env::consts::EXE_SUFFIX);
        bytes += copy_stripped(&built.find("tune", "example")?, &staging.path().join(file))?;
    }
    let folder = root().join("bundle");
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::rename(staging.keep(), &folder)?;
    println!(
        "{} ({:.1} MiB): run `./suite` and `./ironwarp` in it",
        folder.display(),
        bytes as f64 / f64::from(1 << 20)
    );
    Ok(())
}

/// Returns the copy's size. On Windows the symbols are in another file already.
pub fn copy_stripped(from: &Path, to: &Path) -> Result<u64> {
    fs::copy(from, to)?;
    if cfg!(target_os = "linux") {
        crate::run(Command::new("strip").arg(to))?;
    }
    Ok(fs::metadata(to)?.len())
}
