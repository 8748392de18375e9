//! Products on the CPU, through the `gemm` crate.

use gemm::Parallelism;
use ironwarp_gpu::math::{DType, Real};
use rayon::prelude::*;

use super::gemv;
use crate::Result;
use crate::plan::matmul::Product;

/// The multiply-adds that are worth another thread.
const TASK: u64 = 1 << 17;

/// # Safety
/// The operands must be live host memory of f32 or f64 that no other thread writes to.
pub(in crate::backend) unsafe fn multiply(product: &Product) -> Result<()> {
    if let Some(patches) = &product.patches {
        // SAFETY: passed on.
        return unsafe { super::nn::multiply_patches(product, patches) };
    }
    let p = if product.m == 1 { product.swapped() } else { *product };
    let work = (p.m * p.n).saturating_mul(p.k);
    let is_small = work.saturating_mul(p.batch) <= TASK;
    let is_gemv = gemv::suits(&p);
    let one = match (is_gemv, p.dtype == DType::F32) {
        (true, true) => gemv::multiply::<f32>,
        (true, false) => gemv::multiply::<f64>,
        (false, true) => one::<f32>,
        (false, false) => one::<f64>,
    };
    // SAFETY: the caller vouches for the operands, and batches write distinct elements.
    let run = |batch, parallel| unsafe { one(&p.moved(batch, 0), parallel) };
    if is_small || is_gemv && p.batch == 1 {
        return (0..p.batch).try_for_each(|batch| run(batch, !is_small));
    }
    super::in_parallel(|| {
        if p.batch >= 4 * rayon::current_num_threads() as u64 || work <= TASK {
            (0..p.batch).into_par_iter().try_for_each(|batch| run(batch, false))
        } else {
            (0..p.batch).try_for_each(|batch| run(batch, true))
        }
    })?
}

/// The first product of a batch.
///
/// # Safety
/// As for [`multiply`], with operands of type `T`.
unsafe fn one<T: Real>(p: &Product, parallel: bool) -> Result<()> {
    let [a, b, c] = [p.a, p.b, p.c].map(|x| (x.address as *mut T, x.row_stride as isize, x.col_stride as isize));
    let threads = if parallel { Parallelism::Rayon(0) } else { Parallelism::None };
    let [m, n, k] = [p.m, p.n, p.k].map(|len| len as usize);
    let beta = T::from_f64(p.beta);
    let alpha = T::from_f64(p.alpha);
    // SAFETY: passed on. `gemm` takes each column stride before the row stride, and `B` as k × n.
    unsafe {
        gemm::gemm(
            m,
            n,
            k,
            c.0,
            c.2,
            c.1,
            p.beta != 0.0,
            a.0,
            a.2,
            a.1,
            b.0,
            b.1,
            b.2,
            beta,
            alpha,
            false,
            false,
            false,
            threads,
        );
    }
    Ok(())
}
