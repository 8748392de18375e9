//! A kernel that reads and writes the host's memory across the bus. Nothing is copied to the GPU.

use gallery_kernels::add;
use ironwarp::{Module, Pinned};

pub fn run(module: &Module) -> crate::Result {
    let (device, len) = (module.device(), 1 << 20);
    let values: Vec<f32> = (0..len).map(|i| i as f32).collect();
    let (a, mut b) = (Pinned::from_slice(&values, device)?, Pinned::<f32>::zeros(len, device)?);
    let mut sum = Pinned::<f32>::zeros(len, device)?;
    b.as_mut_slice()?.fill(0.5);

    add::launch(module.covering(len), &sum.tensor(), &a.tensor(), &b.tensor())?;

    // This waits for the kernel.
    let wrong = sum.as_mut_slice()?.iter().zip(values).filter(|&(&sum, a)| sum != a + 0.5).count();
    println!("{wrong} of {len} sums differ from the host's");
    Ok(())
}
