//! ironwarp outside its checkout, with no toolkit.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::{expect, target_dir, with_driver, workspace};
use crate::{HostTests, Result};

pub const TESTS: HostTests = named![from_git_from_packages_and_as_a_dependency];

const CRATES: [&str; 4] = ["ironwarp", "ironwarp-builder", "ironwarp-gpu", "ironwarp-macros"];

/// Cargo in `folder`, with none of the checkout's settings. It shares the suite's compiled dependencies, and does not
/// optimise ironwarp, which takes longer than the programs run.
pub(super) fn cargo(folder: &Path, arguments: &[&str]) -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap());
    let unoptimised =
        ["ironwarp", "ironwarp-gpu", "faer", "gemm-c32", "nano-gemm-c32", "nano-gemm-f32", "clap_builder"];
    cargo
        .current_dir(folder)
        .arg(arguments[0])
        // Cargo drops a `--config` from before the subcommand when a caller adds one after it.
        .args(unoptimised.map(|name| format!("--config=profile.release.package.{name}.opt-level=0")))
        .arg("--config=profile.release.package.\"*\".codegen-units=1")
        .args(&arguments[1..])
        .env("CARGO_BUILD_BUILD_DIR", target_dir())
        .env("CARGO_TARGET_DIR", folder.join("target"));
    // As on a machine without rust-src. Compiling `gpu/` here would take a tenth of the time that all checks have.
    cargo.env("IRONWARP_PTX", "snapshot");
    for name in ["IRONWARP_RUST_SRC", "CUDA_LIBRARY_PATH", "CUDA_PATH", "CUDA_ROOT"] {
        cargo.env_remove(name);
    }
    cargo
}

/// A repository with the working tree's files.
fn repository(folder: &Path) -> Result<PathBuf> {
    let repository = folder.join("repository");
    fs::create_dir(&repository)?;
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.current_dir(&repository).args([
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@localhost",
            "-c",
            "commit.gpgsign=false",
        ]);
        expect(git.args(arguments), 0, &[])
    };
    if git(&["init", "--quiet"]).is_err() {
        skip!("it needs git");
    }
    git(&["--work-tree", workspace()?.to_str().unwrap(), "add", "--all"])?;
    git(&["commit", "--quiet", "--message=test"])?;
    git(&["reset", "--quiet", "--hard"])?;
    Ok(repository)
}

fn check(root: &Path) -> Result {
    expect(with_driver(root.join("bin/ironwarp"), None)?.arg("check"), 0, &["All checks passed"]).map(drop)
}

/// One test, since each step builds on the files of the one before.
fn from_git_from_packages_and_as_a_dependency() -> Result {
    workspace()?;
    let temporary = tempfile::tempdir()?;
    let (folder, repository) = (temporary.path(), repository(temporary.path())?);

    let url = format!("file://{}", repository.display());
    // Cargo never looks for changes in a git checkout, and would take an earlier run's build. A new profile prevents that.
    let anew = format!("--config=profile.release.package.ironwarp-gpu.codegen-units={}", std::process::id());
    expect(&mut cargo(folder, &["install", &anew, "--locked", "--root=from-git", "--git", &url, "ironwarp"]), 0, &[])?;
    check(&folder.join("from-git"))?;

    let mut package = cargo(&repository, &["package", "--no-verify"]);
    expect(package.args(CRATES.map(|name| format!("--package={name}"))), 0, &[])?;
    let mut patch = "[patch.crates-io]\n".to_owned();
    for name in CRATES {
        let unpacked = format!("{name}-{}", env!("CARGO_PKG_VERSION"));
        expect(
            Command::new("tar")
                .current_dir(folder)
                .arg("-xf")
                .arg(repository.join(format!("target/package/{unpacked}.crate"))),
            0,
            &[],
        )?;
        fs::rename(folder.join(unpacked), folder.join(name))?;
        patch += &format!("{name}.path = {:?}\n", folder.join(name));
    }
    // The crates are on no registry, so a patch stands in for one. The setting is the one that the README gives.
    fs::create_dir(folder.join(".cargo"))?;
    fs::write(folder.join(".cargo/config.toml"), patch + "[env]\nCUDA_LIBRARY_PATH = \"/usr\"\n")?;
    expect(&mut cargo(folder, &["install", "--locked", "--root=from-packages", "--path=ironwarp"]), 0, &[])?;
    check(&folder.join("from-packages"))?;
    // The project's own tests build one from the checkout's program. This one's manifests are those of packages.
    let project = tempfile::tempdir()?;
    expect(Command::new(folder.join("from-packages/bin/ironwarp")).arg("new").arg(project.path()), 0, &[])?;
    let tree = expect(&mut cargo(project.path(), &["tree", "--edges=normal,build"]), 0, &[])?;
    assert!(
        CRATES
            .iter()
            .all(|name| tree.lines().any(|line| line.contains(&format!(" {name} v")) && line.contains("vendor")))
    );

    let user = folder.join("user");
    fs::create_dir_all(user.join("src"))?;
    fs::copy(repository.join("tests/fixtures/user/main.rs"), user.join("src/main.rs"))?;
    fs::copy(repository.join("Cargo.lock"), user.join("Cargo.lock"))?;
    fs::write(
        user.join("Cargo.toml"),
        "[package]\nname = \"user\"\nedition = \"2024\"\n[dependencies]\n\
         ironwarp = { version = \"0\", features = [\"ndarray\"] }\nndarray = \"0.17\"\n",
    )?;
    expect(&mut cargo(&user, &["rustc", "--release", "--", "-Cpanic=abort"]), 0, &[])?;
    expect(&mut with_driver(user.join("target/release/user"), None)?, 0, &["[[10. 22.]\n [22. 50.]]"]).map(drop)
}
