//! Compiles the kernels to PTX. Where that cannot be done, they still run on the CPU and the emulator.

use std::{env, error::Error, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    for kernels in ["kernels", "ported", "tiles"] {
        let ptx = Path::new(&env::var("OUT_DIR")?).join(kernels).with_extension("ptx");
        let builder = ironwarp_builder::CudaBuilder::new(kernels).copy_to(&ptx);
        match ironwarp_builder::rust_src() {
            Ok(_) => _ = if kernels == "tiles" { builder.every_arch() } else { builder }.build()?,
            Err(error) => {
                // A file that is missing has Cargo try again at each build.
                println!("cargo::warning=no PTX for a GPU: {error}\ncargo::rerun-if-changed=rust-src");
                fs::write(ptx, "")?;
            }
        }
    }
    Ok(())
}
