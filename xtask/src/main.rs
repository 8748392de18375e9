//! ironwarp's development commands: `cargo xtask COMMAND`.

mod bundle;
mod chart;
mod conformance;
mod dist;
mod figures;
mod python;
mod setup;
mod windows;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, thread};

use ironwarp_builder::{CudaBuilder, snapshot};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "usage: cargo xtask COMMAND

  setup           fetch rust-src and ptxas, unless they are there
  build-ptx       compile gpu/, refresh the snapshot in cpu/ptx, and write the PTX to target/ptx
  test [ARGS]     set up, then run every test; ARGS go to the suite alone, to pick some of its tests
  test-python     build the wheel, install it afresh, and run pytest, ruff and mypy; `test` does this too
  conformance DIR run a checkout of array-api-tests on the wheel; further arguments go to pytest
  test-windows    build for Windows, and run `check` and the tests of files and of the driver under Wine
  lint            rustfmt, and clippy for the host, for Windows and for each GPU tier
  dist            put the wheel and an archive of the program in dist/; on Linux they are for glibc 2.17
  bundle          put the program and the suite in bundle/, for a GPU machine without Rust; --tune adds `tune`
  figures         write the docs' tables and chart from the benchmarks' JSON in docs/figures
  chart JSON SVG  draw the ratios to cuBLAS that `ironwarp bench --json` wrote";

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let outcome = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["setup"] => setup::run(),
        ["build-ptx"] => build_ptx(),
        ["test", ref filter @ ..] => test(filter),
        ["test-python", ref filter @ ..] => python::test(filter),
        ["conformance", folder, ref arguments @ ..] => conformance::run(folder.as_ref(), arguments),
        ["test-windows", ref filter @ ..] => windows::test(filter),
        ["dist"] => dist::make(),
        ["lint"] => lint(),
        ["bundle"] => bundle::run(false),
        ["bundle", "--tune"] => bundle::run(true),
        ["figures"] => figures::run(),
        ["chart", json, svg] => chart::run(json.as_ref(), svg.as_ref()),
        _ => Err(USAGE.into()),
    };
    outcome.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

fn target_dir() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

fn cargo(arguments: &[&str]) -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(root()).args(arguments);
    cargo
}

/// Has a build take the snapshot if that is current, which saves compiling `gpu/` again.
fn prefer_snapshot(build: &mut Command) -> Result<&mut Command> {
    let stale = snapshot::stale_families(&root().join("gpu"), &root().join("cpu/ptx"))?;
    if env::var_os("IRONWARP_PTX").is_none() && stale.is_empty() {
        build.env("IRONWARP_PTX", "snapshot");
    }
    Ok(build)
}

/// An optimised build of the workspace, but for the part that maturin builds.
fn release(command: &str, arguments: &[&str]) -> Result<Command> {
    let mut cargo = cargo(&[command, "--release", "--locked", "--workspace", "--exclude=ironwarp-python"]);
    prefer_snapshot(&mut cargo)?.args(arguments);
    Ok(cargo)
}

fn run(command: &mut Command) -> Result {
    let status = command.status().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    status.success().then_some(()).ok_or_else(|| format!("{command:?} failed ({status})").into())
}

/// Runs a command, and returns what it wrote to its standard output.
fn stdout(command: &mut Command) -> Result<String> {
    let output =
        command.stderr(Stdio::inherit()).output().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{command:?} failed ({})", output.status).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

fn write_script(path: &Path, text: &str) -> Result {
    ironwarp_builder::write_whole(path, text.as_bytes())?;
    run(Command::new("chmod").arg("+x").arg(path))
}

fn build_ptx() -> Result {
    setup::rust_src()?;
    let (folder, output) = (root().join("cpu/ptx"), target_dir().join("ptx"));
    for family in snapshot::refresh(&root().join("gpu"), &folder)? {
        println!("the PTX of {family} has changed");
    }
    for (tier, ptx) in snapshot::TIERS.into_iter().zip(snapshot::read(&folder)?) {
        let path = output.join(format!("{}.ptx", tier.name()));
        ironwarp_builder::write_whole(&path, ptx.as_bytes())?;
        println!("{}", path.display());
    }
    Ok(())
}

fn test(filter: &[&str]) -> Result {
    if let Err(error) = setup::run() {
        eprintln!("warning: {error}\nThe tests that need it will be skipped.");
    }
    // The suite runs the programs and loads the mock driver, and cargo builds none of them for another package's tests.
    run(&mut release("build", &["--bins", "--lib", "--tests", "--examples"])?)?;
    if !filter.is_empty() {
        return run(release("test", &["--test=suite", "--"])?.args(filter));
    }
    // Each of the two often leaves a core idle.
    let python = thread::spawn(|| python::test(&[]).map_err(|error| error.to_string()));
    let rust = release("test", &[]).and_then(|mut tests| run(&mut tests));
    let python = python.join().map_err(|_| "the Python tests' runner panicked")?;
    rust.and(python.map_err(Into::into))
}

fn clippy() -> Command {
    let mut clippy = cargo(&["clippy", "--release", "--locked", "--workspace", "--all-targets"]);
    clippy.arg("--features=ironwarp/ndarray").env("IRONWARP_PTX", "snapshot");
    clippy
}

fn lint() -> Result {
    setup::rust_src()?;
    run(&mut cargo(&["fmt", "--all", "--check"]))?;
    run(clippy().args(["--", "--deny=warnings"]))?;
    windows::lint()?;
    for tier in snapshot::TIERS {
        snapshot::builder(&root().join("gpu"), tier).clippy()?;
    }
    for kernels in ["cpu/examples/gallery/kernels", "tests/kernels", "tests/ported", "tests/tiles"] {
        CudaBuilder::new(root().join(kernels)).clippy()?;
    }
    Ok(())
}
