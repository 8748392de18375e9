//! Notes the compiler's version. A `SourceModule` shares Rust types with this library, so it needs the same one.

use std::{env, error::Error, process::Command};

fn main() -> Result<(), Box<dyn Error>> {
    let version = Command::new(env::var("RUSTC")?).arg("--version").output()?.stdout;
    println!("cargo::rustc-env=RUSTC_VERSION={}", String::from_utf8(version)?.split(' ').nth(1).unwrap_or_default());
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
