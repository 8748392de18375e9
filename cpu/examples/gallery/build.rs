//! Compiles the kernels to PTX. Where that cannot be done, they still run on the CPU and the emulator.

use std::{env, error::Error, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    let ptx = Path::new(&env::var("OUT_DIR")?).join("kernels.ptx");
    match ironwarp_builder::rust_src() {
        Ok(_) => _ = ironwarp_builder::CudaBuilder::new("kernels").every_arch().copy_to(ptx).build()?,
        Err(error) => {
            // A file that is missing has Cargo try again at each build.
            println!("cargo::warning=no PTX for a GPU: {error}\ncargo::rerun-if-changed=rust-src");
            fs::write(ptx, "")?;
        }
    }
    Ok(())
}
