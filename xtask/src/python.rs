//! The Python package: its wheel, and its tests.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Result, prefer_snapshot, root, run, target_dir};

pub const MATURIN: &str = "maturin==1.17.0";
const REQUIREMENTS: &str = "--requirement=tests/python/requirements.txt";

/// The system's Python.
pub fn interpreter() -> Command {
    Command::new(if cfg!(windows) { "python" } else { "python3" })
}

/// A Python environment in `.tools/`.
pub struct Environment(PathBuf);

impl Environment {
    /// Makes it, unless it is there and need not be `fresh`, and installs the `packages`.
    pub fn with(name: &str, fresh: bool, packages: &[&str]) -> Result<Self> {
        let environment = Self(root().join(".tools").join(name));
        if fresh || !environment.0.is_dir() {
            run(interpreter().args(["-m", "venv", "--clear"]).arg(&environment.0))?;
        }
        let install = ["install", "--quiet", "--disable-pip-version-check", "--no-compile"];
        run(environment.tool("pip").args(install).args(packages))?;
        Ok(environment)
    }

    pub fn path_of(&self, tool: &str) -> PathBuf {
        self.0.join(if cfg!(windows) { "Scripts" } else { "bin" }).join(tool)
    }

    fn tool(&self, name: &str) -> Command {
        let mut tool = Command::new(self.path_of(name));
        tool.current_dir(root());
        tool
    }
}

/// The command that builds the wheel.
pub fn maturin() -> Result<Command> {
    let mut maturin = Environment::with("maturin", false, &[MATURIN])?.tool("maturin");
    prefer_snapshot(&mut maturin)?.args(["build", "--release"]);
    Ok(maturin)
}

/// Has [`maturin`] build the wheel into `folder`, and returns its path.
pub fn wheel(maturin: &mut Command, folder: &Path) -> Result<PathBuf> {
    let draft = tempfile::tempdir_in(root().join(".tools"))?;
    run(maturin.arg("--out").arg(draft.path()))?;
    let built = fs::read_dir(&draft)?.next().ok_or("maturin made no wheel")??;
    fs::create_dir_all(folder)?;
    fs::copy(built.path(), folder.join(built.file_name()))?;
    Ok(folder.join(built.file_name()))
}

/// Builds the wheel, and returns its path.
fn current_wheel() -> Result<String> {
    Ok(wheel(&mut maturin()?, &target_dir().join("wheels"))?.to_string_lossy().into_owned())
}

/// The environment that [`test`] has left, or a new one, with the wheel of the current sources and further `packages`.
pub fn with_current_wheel(packages: &[&str]) -> Result<Environment> {
    Environment::with("python", false, &[&[REQUIREMENTS], packages].concat())?;
    // Every wheel has the same version, so pip would keep the one that is there.
    Environment::with("python", false, &["--force-reinstall", "--no-deps", &current_wheel()?])
}

/// `filter` goes to pytest, and with one the linters do not run.
pub fn test(filter: &[&str]) -> Result {
    let wheel = current_wheel()?;
    let python = Environment::with("python", true, &[&wheel, REQUIREMENTS])?;
    let mut pytest = python.tool("pytest");
    pytest.env("IRONWARP_WHEEL", wheel).env("IRONWARP_CACHE", target_dir().join("python-cache"));
    pytest.env("SCIPY_ARRAY_API", "1");
    run(pytest.args(["--quiet", "-rs", "tests/python"]).args(filter))?;
    if filter.is_empty() {
        run(python.tool("ruff").args(["check", "."]))?;
        run(python.tool("ruff").args(["format", "--check", "cpu", "tests", "xtask"]))?;
        run(python.tool("mypy").args(["cpu/python/ironwarp", "cpu/python/examples", "xtask/benchmarks"]))?;
    }
    Ok(())
}
