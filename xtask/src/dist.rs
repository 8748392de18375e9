//! The wheel and the program as users get them. On Linux both run on any glibc from 2.17 on.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::python::{self, Environment};
use crate::{Result, bundle, release, root, run, stdout, target_dir, write_script};

const ZIG: &str = "ziglang==0.17.1";

/// The oldest glibc that Rust supports. Its wheels are also called `manylinux2014`.
const GLIBC: [u32; 2] = [2, 17];

pub fn make() -> Result {
    let staging = tempfile::tempdir()?;
    let name = format!("ironwarp-{}-{}-{}", env!("CARGO_PKG_VERSION"), env::consts::ARCH, env::consts::OS);
    let contents = staging.path().join(&name);
    fs::create_dir(&contents)?;

    // The suite's dependencies turn on the features that the wheel's do, so the two builds share their libraries.
    let mut cargo = release("build", &["--bins", "--tests"])?;
    let mut maturin = python::maturin()?;
    if cfg!(target_os = "linux") {
        link_for_old_glibc([&mut cargo, &mut maturin])?;
        maturin.args(["--compatibility=manylinux2014", "--auditwheel=check"]);
    }
    let program = contents.join(format!("ironwarp{}", env::consts::EXE_SUFFIX));
    bundle::copy_stripped(&bundle::Artifacts::of(&mut cargo)?.find("ironwarp", "bin")?, &program)?;
    let wheel = python::wheel(&mut maturin, staging.path())?;

    if cfg!(target_os = "linux") {
        check_glibc(&program)?;
        check_wheel(&wheel, &staging.path().join("unpacked"))?;
    }
    run(Command::new(&program).args(["check", "--device=cpu"]))?;

    for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE", "cpu/src/cli/stats/figure/LICENSE-DEJAVU"] {
        let file = root().join(file);
        fs::copy(&file, contents.join(file.file_name().unwrap_or_default()))?;
    }
    let archive = staging.path().join(format!("{name}.tar.gz"));
    run(Command::new("tar").current_dir(&staging).arg("-czf").arg(&archive).arg(name))?;
    for draft in [wheel, archive] {
        let path = root().join("dist").join(draft.file_name().unwrap_or_default());
        ironwarp_builder::write_whole(&path, &fs::read(&draft)?)?;
        println!("{}", path.display());
    }
    Ok(())
}

/// Has these builds link with Zig, which knows the symbols of every glibc. rustc still compiles all the code.
fn link_for_old_glibc(builds: [&mut Command; 2]) -> Result {
    let target = format!("{}-unknown-linux-gnu", env::consts::ARCH);
    let linker = write_linker()?;
    for build in builds {
        build.args(["--target", &target]);
        build.env(format!("CARGO_TARGET_{}_LINKER", target.to_uppercase().replace('-', "_")), &linker);
        // With a folder of their own, the libraries that these builds link do not replace the other builds'.
        build.env("CARGO_TARGET_DIR", target_dir().join("dist"));
    }
    Ok(())
}

/// `maturin build --zig` makes such a script too, but only for the wheel. maturin adapts rustc's arguments to Zig.
fn write_linker() -> Result<PathBuf> {
    let tools = Environment::with("maturin", false, &[python::MATURIN, ZIG])?;
    let [major, minor] = GLIBC;
    let script = format!(
        r#"#!/bin/sh
tools=$(dirname "$0")
export CARGO_ZIGBUILD_PYTHON_PATH="$tools/python"
exec "$tools/maturin" zig cc -- -target {}-linux-gnu.{major}.{minor} "$@"
"#,
        env::consts::ARCH
    );
    let linker = tools.path_of("zig-linker");
    write_script(&linker, &script)?;
    Ok(linker)
}

fn check_wheel(wheel: &Path, unpacked: &Path) -> Result {
    let [major, minor] = GLIBC;
    let tag = format!("manylinux_{major}_{minor}_{}", env::consts::ARCH);
    if !wheel.file_name().unwrap_or_default().to_string_lossy().contains(&tag) {
        return Err(format!("{} does not have `{tag}` in its name", wheel.display()).into());
    }
    run(python::interpreter().args(["-m", "zipfile", "--extract"]).arg(wheel).arg(unpacked))?;
    check_glibc(&unpacked.join("ironwarp/_native.abi3.so"))
}

fn check_glibc(binary: &Path) -> Result {
    let name = binary.file_name().unwrap_or_default().display();
    let versions = stdout(Command::new("readelf").args(["--version-info", "--wide"]).arg(binary))?;
    match newest_glibc(&versions) {
        Some(needed @ [major, minor]) if needed <= GLIBC => {
            println!("{name} needs glibc {major}.{minor}");
            Ok(())
        }
        Some([major, minor]) => Err(format!("{name} needs glibc {major}.{minor}, which is too new").into()),
        None => Err(format!("{name} does not name the glibc that it needs:\n{versions}").into()),
    }
}

/// The newest version in `readelf`'s list. There is none if one is not a number, as `GLIBC_ABI_DT_RELR` is not.
fn newest_glibc(versions: &str) -> Option<[u32; 2]> {
    let parse = |rest: &str| {
        let mut numbers = rest.split_whitespace().next()?.split('.').map(str::parse);
        Some([numbers.next()?.ok()?, numbers.next()?.ok()?])
    };
    let needed: Option<Vec<_>> = versions.split("Name: GLIBC_").skip(1).map(parse).collect();
    needed?.into_iter().max()
}

#[cfg(test)]
mod tests {
    use super::newest_glibc;

    #[test]
    fn versions_compare_as_numbers() {
        let listed =
            |names: &[&str]| names.iter().map(|name| format!("Name: {name}  Flags: none\n")).collect::<String>();
        assert_eq!(newest_glibc(&listed(&["GLIBC_2.2.5", "GLIBC_2.17", "GLIBC_2.9", "GCC_4.2.0"])), Some([2, 17]));
        assert_eq!(newest_glibc(&listed(&["GLIBC_2.34", "GLIBC_2.4"])), Some([2, 34]));
        assert_eq!(newest_glibc(&listed(&["GLIBC_2.4", "GLIBC_ABI_DT_RELR"])), None);
        assert_eq!(newest_glibc(""), None);
    }
}
