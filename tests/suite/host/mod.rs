//! The tests that need no GPU: the program, the driver's error paths, the PTX, and installation.

mod accuracy;
mod analysis;
mod cards;
mod cuv;
mod doctor;
mod doubles;
mod driver;
mod emulator;
mod eval;
mod gallery;
mod gpt2;
mod harness;
mod heat_maps;
mod install;
mod kernels;
mod neighbours;
mod portability;
mod program;
mod project;
mod ptx;
mod sparse;
mod tables;

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

pub use self::kernels::in_own_process;
use crate::Result;
use crate::support::has_gpu;

pub const ALL: &[(&str, crate::HostTests)] = &[
    ("install", install::TESTS),
    ("project", project::TESTS),
    ("ptx", ptx::TESTS),
    ("kernels", kernels::TESTS),
    ("emulator", emulator::TESTS),
    ("gallery", gallery::TESTS),
    ("gpt2", gpt2::TESTS),
    ("program", program::TESTS),
    ("eval", eval::TESTS),
    ("analysis", analysis::TESTS),
    ("sparse", sparse::TESTS),
    ("tables", tables::TESTS),
    ("heat_maps", heat_maps::TESTS),
    ("cuv", cuv::TESTS),
    ("accuracy", accuracy::TESTS),
    ("driver", driver::TESTS),
    ("cards", cards::TESTS),
    ("doubles", doubles::TESTS),
    ("neighbours", neighbours::TESTS),
    ("doctor", doctor::TESTS),
    ("portability", portability::TESTS),
    ("harness", harness::TESTS),
];

/// A process has one driver, so a test that needs its own runs this program again, with the name of a function here.
pub const CHILD: &str = "IRONWARP_TEST_CHILD";

pub fn run_child(name: &str) -> ExitCode {
    let (_, child) = driver::CHILDREN
        .iter()
        .chain(cards::CHILDREN)
        .chain(doubles::CHILDREN)
        .chain(neighbours::CHILDREN)
        .chain(ptx::CHILDREN)
        .chain(kernels::CHILDREN)
        .chain(program::CHILDREN)
        .find(|(known, _)| *known == name)
        .unwrap();
    child().unwrap();
    ExitCode::SUCCESS
}

/// Runs the test of this full name in a new process.
pub fn run_alone(name: &str) -> Result {
    expect(Command::new(env::current_exe()?).args(["--exact", name]), 0, &["1 passed"]).map(drop)
}

/// A file that was built along with the suite: beside it in a bundle, or a folder up in Cargo's.
fn built(name: &str) -> Result<PathBuf> {
    let suite = env::current_exe()?;
    let found = suite.ancestors().skip(1).take(2).map(|folder| folder.join(name)).find(|path| path.is_file());
    Ok(found.ok_or(format!("{name} has not been built: run `cargo xtask test`"))?)
}

fn mock_library() -> Result<PathBuf> {
    built(&format!("{}mock_driver{}", env::consts::DLL_PREFIX, env::consts::DLL_SUFFIX))
}

/// `program` with the mock driver in these settings, or with no driver at all.
fn with_driver(program: PathBuf, mock: Option<&str>) -> Result<Command> {
    let mut command = Command::new(program);
    command.env_remove("CUDA_VISIBLE_DEVICES").env_remove("IRONWARP_MAX_ARCH").env_remove("IRONWARP_LOG");
    command.env("IRONWARP_DRIVER", if mock.is_some() { mock_library()? } else { "absent-driver".into() });
    command.env("MOCK_DRIVER", mock.unwrap_or_default());
    Ok(command)
}

fn ironwarp(mock: Option<&str>, arguments: &[&str]) -> Result<Command> {
    let mut command = with_driver(built(&format!("ironwarp{}", env::consts::EXE_SUFFIX))?, mock)?;
    command.args(arguments);
    Ok(command)
}

/// The program on the CPU, the emulator and, if there is one, the GPU.
fn on_each_device(arguments: &[&str]) -> Result<Vec<Command>> {
    let (program, count) = (ironwarp(None, &[])?.get_program().to_owned(), 2 + usize::from(has_gpu()?));
    let command = |device: &&str| {
        let mut command = Command::new(&program);
        command.args(["--device", device]).args(arguments);
        command
    };
    Ok(["cpu", "emulator", "cuda"][..count].iter().map(command).collect())
}

fn child(name: &str, mock: Option<&str>) -> Result<Command> {
    let mut command = with_driver(env::current_exe()?, mock)?;
    command.env(CHILD, name);
    Ok(command)
}

/// Runs a command, checks its exit status and that it says each of `phrases`, and returns its standard output.
#[track_caller]
fn expect(command: &mut Command, status: i32, phrases: &[&str]) -> Result<String> {
    let output = command.output()?;
    let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert_eq!(output.status.code(), Some(status), "{command:?}\n{out}{errors}");
    for phrase in phrases {
        assert!(out.contains(phrase) || errors.contains(phrase), "{command:?} does not say `{phrase}`:\n{out}{errors}");
    }
    Ok(out)
}

/// The checkout. A bundle has none.
fn workspace() -> Result<&'static Path> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    if env::var_os("CARGO").is_none() || !root.join("gpu").is_dir() {
        skip!("it needs Cargo and the sources");
    }
    Ok(root)
}

fn target_dir() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
}
