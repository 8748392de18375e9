//! Sizes past 32 bits, and past the workspace's cap. They take gigabytes, so they run one at a time, on a GPU only.

use std::sync::{Mutex, MutexGuard, PoisonError};

use ironwarp::{DType, Device, DeviceKind, Norm, Precision, Tensor};

use crate::support::*;
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![more_elements_than_31_bits_count, a_product_past_the_workspace_cap];

fn reserve(device: &Device) -> Result<MutexGuard<'static, ()>> {
    static TURN: Mutex<()> = Mutex::new(());
    if device.kind() != DeviceKind::Cuda || ironwarp::driver::gpus()?[0].total_memory()? < 22 << 30 {
        skip!("it needs a GPU with 24 GB");
    }
    Ok(TURN.lock().unwrap_or_else(PoisonError::into_inner))
}

fn more_elements_than_31_bits_count(device: &Device) -> Result {
    let (_turn, len) = (reserve(device)?, (1 << 31) + 1);
    let x = Tensor::full([len], 1.0, DType::BF16, device)?;
    x.select(0, len - 1)?.assign(3.0)?;
    let y = (x.slice_step(0, .., -1)? * 2.0 + &x).eval()?;
    assert_eq!((download(&y.slice(0, ..2)?)?, download(&y.slice(0, len - 2..)?)?), (vec![7.0, 3.0], vec![3.0, 5.0]));
    y.assign(&y - 3.0)?;
    assert_eq!((y.norm(Norm::L1)?.item()?, y.dot(&x)?.item()?), (6.0, 10.0));

    // A product whose result has more than 2³² bytes, and more than 2³¹ elements.
    drop((x, y));
    let column = upload(&(0..46_344).map(|i| f64::from(i % 7)).collect::<Vec<_>>(), &[46_344, 1], DType::BF16, device)?;
    let a = column.broadcast_to([46_344, 8])?.copy()?;
    let c = a.matmul(&a.t())?;
    c.assign(&c - &column * column.t() * 8.0)?;
    assert_eq!(c.norm(Norm::Max)?.item()?, 0.0);
    Ok(())
}

fn a_product_past_the_workspace_cap(device: &Device) -> Result {
    let (_turn, [m, n, k]) = (reserve(device)?, [601, 40_001, 8191]);
    let pattern = |len: usize, period: usize| {
        upload(&(0..len).map(|i| (i % period) as f64).collect::<Vec<_>>(), &[len, 1], DType::F32, device)
    };
    let (rows, cols) = (pattern(m, 5)?, pattern(n, 11)?.t());
    let (a, b) = (rows.broadcast_to([m, k])?.copy()?, cols.broadcast_to([k, n])?.copy()?);
    let c = a.matmul(&b)?;
    let plan = c.gemm_plan(&a, &b, Precision::Auto)?;
    assert!(plan.lines().count() > 1 || plan.starts_with("fma"), "{plan}");
    assert_eq!((c - rows * cols * k as f64).eval()?.norm(Norm::Max)?.item()?, 0.0);
    Ok(())
}
