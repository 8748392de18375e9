//! A product of bf16 matrices on the tensor cores, checked and timed beside the library's.

use gallery_kernels::gemm::{THREADS, gemm};
use ironwarp::random::Generator;
use ironwarp::{DType, Event, Module, Tensor};

/// The seconds of one run, as the median of some bursts.
fn seconds(module: &Module, run: impl Fn() -> ironwarp::Result<()>) -> crate::Result<f64> {
    const RUNS: u32 = 20;
    let mut times = Vec::new();
    for _ in 0..9 {
        run()?;
        let start = Event::record(module.device())?;
        (0..RUNS).try_for_each(|_| run())?;
        let end = Event::record(module.device())?;
        end.synchronize()?;
        times.push(end.elapsed_since(&start)?.as_secs_f64() / f64::from(RUNS));
    }
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}

pub fn run(module: &Module, side: u16) -> crate::Result {
    let device = module.device();
    let shape = [usize::from(side); 2];
    let random = Generator::new(1, device)?;
    let a = random.normal(shape, DType::BF16)?;
    let b = random.normal(shape, DType::BF16)?;
    let c = Tensor::zeros(shape, DType::BF16, device)?;

    let blocks = module.grid(1, THREADS).all_shared().occupancy("gemm")?.blocks();
    let multiply = || gemm::launch(module.grid(blocks, THREADS).all_shared(), &c, &a, &b);
    multiply()?;

    let exact = a.to_dtype(DType::F32)?.matmul(&b.to_dtype(DType::F32)?)?;
    let error = (c.cast(DType::F32) - &exact).abs().max(..)?.item()? / exact.abs().max(..)?.item()?;
    println!("the largest error is {error:.1e} of the largest value");
    if device.tier().is_some() {
        let teraflops = |seconds: f64| 2e-12 * f64::from(side).powi(3) / seconds;
        let own = seconds(module, multiply)?;
        let library = seconds(module, || c.gemm(1.0, &a, &b, 0.0))?;
        println!("{:.0} TFLOP/s, and the library's product {:.0}", teraflops(own), teraflops(library));
    }
    Ok(())
}
