//! A matrix product in tiles of shared memory, beside the library's.

use gallery_kernels::{TILE, matmul};
use ironwarp::random::Generator;
use ironwarp::{DType, Module, Tensor};

pub fn run(module: &Module) -> crate::Result {
    let (device, [m, n, k]) = (module.device(), [100, 70, 50]);
    let random = Generator::new(1, device)?;
    // A view takes any strides, so `b` may be transposed.
    let (a, b) = (random.normal([m, k], DType::F32)?, random.normal([n, k], DType::F32)?.t());
    let c = Tensor::zeros([m, n], DType::F32, device)?;

    matmul::launch(module.covering([n, m]).threads([TILE, TILE]), &c, &a, &b)?;

    let exact = a.to_dtype(DType::F64)?.matmul(&b.to_dtype(DType::F64)?)?;
    println!("the largest error is {:.1e}", (&c - exact).abs().max(..)?.item()?);
    Ok(())
}
