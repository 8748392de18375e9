//! `ironwarp new`, and what a newcomer does with the project.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use super::install::cargo;
use super::{expect, ironwarp, workspace};
use crate::{HostTests, Result};

pub const TESTS: HostTests = named![nothing_is_overwritten, any_folder_gives_a_name, a_project_runs_tests_and_debugs];

fn new(folder: &Path) -> Result<Command> {
    ironwarp(None, &["new", folder.to_str().unwrap()])
}

fn nothing_is_overwritten() -> Result {
    let folder = tempfile::tempdir()?;
    let listing = || Ok::<_, std::io::Error>(fs::read_dir(&folder)?.count());
    fs::write(folder.path().join("build.rs"), "mine")?;
    expect(&mut new(folder.path())?, 1, &["it already has build.rs, and nothing is overwritten"])?;
    assert_eq!((fs::read_to_string(folder.path().join("build.rs"))?.as_str(), listing()?), ("mine", 1));
    expect(&mut new(&folder.path().join("build.rs"))?, 1, &["cannot make a project in", "build.rs"])?;

    fs::rename(folder.path().join("build.rs"), folder.path().join("notes.txt"))?;
    expect(new(Path::new("."))?.current_dir(&folder), 0, &["cargo run"])?;
    assert!(folder.path().join("notes.txt").is_file() && folder.path().join(".gitignore").is_file());
    Ok(())
}

fn any_folder_gives_a_name() -> Result {
    let parent = tempfile::tempdir()?;
    for (folder, name) in [("My Kernel's", "my-kernel-s"), ("3d", "app-3d"), ("test", "app-test"), ("a/日本", "app")]
    {
        expect(&mut new(&parent.path().join(folder))?, 0, &[])?;
        let manifest = fs::read_to_string(parent.path().join(folder).join("Cargo.toml"))?;
        assert!(manifest.contains(&format!("name = \"{name}\"")), "{manifest}");
    }
    Ok(())
}

/// Runs `test` with the file changed.
fn with_edit(file: &Path, from: &str, to: &str, test: impl FnOnce() -> Result<String>) -> Result {
    let text = fs::read_to_string(file)?;
    assert!(text.contains(from));
    fs::write(file, text.replace(from, to))?;
    test()?;
    Ok(fs::write(file, text)?)
}

/// One test, since each step builds on the files of the one before.
fn a_project_runs_tests_and_debugs() -> Result {
    workspace()?;
    let source = ironwarp_builder::rust_src();
    let Ok(source) = source else { skip!("it needs rust-src") };
    let parent = tempfile::tempdir()?;
    let folder = parent.path().join("first steps");
    expect(&mut new(&folder)?, 0, &[])?;
    // The release profile has the dependencies compiled already. The project's own crates are built as `dev` would.
    let cargo = |command: &str| {
        let mut cargo = cargo(&folder, &[command, "--release"]);
        for name in ["first-steps", "kernels"] {
            cargo.args(["opt-level=0", "debug=true"].map(|is| format!("--config=profile.release.package.{name}.{is}")));
        }
        cargo.env("IRONWARP_RUST_SRC", &source).env_remove("IRONWARP_PTX");
        cargo
    };
    expect(&mut cargo("run"), 0, &["[4.0, 10.0, 18.0] on "])?;
    expect(&mut cargo("test"), 0, &["1 passed"])?;

    let (main, kernel) = (folder.join("src/main.rs"), folder.join("kernels/src/lib.rs"));
    for (from, to, message) in [
        (", In(b))", ")", "takes 4 arguments but 3 arguments were supplied"),
        ("In(b)", "In(&[1u8])", "does not fit this parameter of the kernel"),
        ("Out(&mut dest)", "In(&dest)", "an `Output` takes `&tensor`, `Out(&mut values)`"),
    ] {
        with_edit(&main, from, to, || expect(&mut cargo("build"), 101, &[message]))?;
    }
    with_edit(&kernel, "pub fn", "pub unsafe fn", || expect(&mut cargo("build"), 101, &["call to unsafe function"]))?;
    with_edit(&kernel, "b[i]", "b[i + 1]", || {
        expect(&mut cargo("test"), 101, &["kernel multiply_them: block 1, thread 143: at kernels", "lib.rs:9:"])
    })?;

    expect(&mut cargo("build"), 0, &[])?;
    let mut debugger = Command::new("gdb");
    if Command::new("gdb").arg("--version").output().is_err() {
        skip!("all passed but the debugger's part, which needs gdb");
    }
    debugger.env("IRONWARP_DRIVER", "absent-driver").args([
        "-batch",
        "-nx",
        "-ex",
        "break kernels/src/lib.rs:9 if i == 2",
    ]);
    debugger.args(["-ex", "run", "-ex", "print a[i]"]);
    let program = folder.join(format!("target/release/first-steps{}", env::consts::EXE_SUFFIX));
    expect(debugger.arg(program), 0, &["kernels::multiply_them", "$1 = 3"]).map(drop)
}
