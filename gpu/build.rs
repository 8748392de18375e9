//! Tells ironwarp's build script where these sources are (`DEP_IRONWARP_GPU_DIR`).

fn main() {
    println!("cargo::metadata=dir={}", env!("CARGO_MANIFEST_DIR"));
    println!(r#"cargo::rustc-check-cfg=cfg(inherits, values("sm_70", "sm_80"))"#);
    println!("cargo::rerun-if-changed=build.rs");
}
