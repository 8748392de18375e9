//! Times the plans that the matmul planner weighs, beside its estimates: the way to check its cost model on a GPU.
//!
//! `tune COUNT DTYPE:BATCH:M:N:K[:a][:b][:fma][:sm_80]…` times the `COUNT` plans with the best estimates for each
//! product. `a` and `b` store that factor transposed.

use std::error::Error;

use ironwarp::{DType, Device, Precision, Tensor, Tier};
use rand::{RngExt, SeedableRng};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 5;

fn main() -> Result {
    let mut arguments = std::env::args().skip(1);
    let count = arguments.next().ok_or("usage: tune COUNT DTYPE:BATCH:M:N:K...")?.parse()?;
    let (gpu, mut random) = (Device::cuda(0)?, rand::rngs::SmallRng::seed_from_u64(1));
    let values: Vec<f32> = (0..1_000_003).map(|_| random.sample(rand_distr::StandardNormal)).collect();
    let values = Tensor::from_slice(&values, [values.len()], &gpu)?;
    arguments.try_for_each(|product| tune(&values, &product, count))
}

fn tune(values: &Tensor, product: &str, count: usize) -> Result {
    let fields: Vec<_> = product.split(':').collect();
    let dtypes = [DType::F16, DType::BF16, DType::F32, DType::F64];
    let dtype = dtypes.into_iter().find(|dtype| dtype.to_string() == fields[0]).ok_or("no such dtype")?;
    let [batch, m, n, k] = fields[1..].iter().map_while(|field| field.parse().ok()).collect::<Vec<usize>>()[..] else {
        return Err("a product has four sizes".into());
    };
    let precision = if fields.contains(&"fma") { Precision::Fma } else { Precision::Auto };
    let gpu = values.device().limited_to(fields.iter().find_map(|field| field.parse().ok()).unwrap_or(Tier::Sm90a));
    let matrix = |rows: usize, cols: usize, transposed: bool| -> ironwarp::Result<Tensor> {
        let len = batch * rows * cols;
        let repeated = values.to_dtype(dtype)?.broadcast_to([len.div_ceil(values.len()), values.len()])?.copy()?;
        let flat = repeated.reshape([repeated.len()])?.slice(0, ..len)?.to_device(&gpu)?;
        if transposed { flat.reshape([batch, cols, rows])?.transpose(1, 2) } else { flat.reshape([batch, rows, cols]) }
    };

    // Enough sets of operands to overflow the cache.
    let mut sets = Vec::new();
    for _ in 0..(150usize << 20).div_ceil(batch * (m * k + k * n + m * n) * dtype.size()) {
        let (a, b) = (matrix(m, k, fields.contains(&"a"))?, matrix(k, n, fields.contains(&"b"))?);
        let mut candidates = matrix(m, n, false)?.gemm_candidates([1.0, 0.0], [&a, &b], precision)?;
        candidates.sort_by(|a, b| a.microseconds.total_cmp(&b.microseconds));
        sets.push(candidates);
    }
    let ballast = Tensor::zeros([1 << 29], DType::F32, &gpu)?;
    let mut times = vec![Vec::new(); count.min(sets[0].len())];
    let calls = (5e12 / (batch * m * n * k * dtype.size().pow(2)) as f64).clamp(3.0, 100.0) as usize;
    for _ in 0..ROUNDS {
        for (index, times) in times.iter_mut().enumerate() {
            sets[0][index].run()?;
            // The host queues the calls while the GPU is busy with this.
            ballast.scal(1.0)?;
            let time = gpu.time(|| sets.iter().cycle().take(calls).try_for_each(|set| set[index].run()))?;
            times.push(1e6 * time.as_secs_f64() / calls as f64);
        }
    }
    println!("{product}: µs measured, µs estimated, plan");
    for (candidate, times) in sets[0].iter().zip(&mut times) {
        times.sort_by(f64::total_cmp);
        println!("{:8.1} {:8.1} {}", times[ROUNDS / 2], candidate.microseconds, candidate.description());
    }
    Ok(())
}
