//! Sizes past 32 bits, and past the workspace's cap. They take gigabytes, so they run one at a time, on a GPU only.

use std::sync::{Mutex, MutexGuard, PoisonError};

use ironwarp::random::Generator;
use ironwarp::{DType, Device, DeviceKind, Norm, Precision, Tensor};

use crate::support::*;
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    more_elements_than_31_bits_count,
    positions_past_32_bits_are_exact,
    reductions_and_tiles_reach_the_last_element,
    a_product_past_the_workspace_cap,
    a_random_fill_past_31_bits,
    sums_and_sorts_past_31_bits
];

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

fn positions_past_32_bits_are_exact(device: &Device) -> Result {
    let (_turn, len) = (reserve(device)?, (1usize << 32) + 3);
    let ends = |x: &Tensor| Tensor::concatenate(&[x.slice(0, ..2)?, x.slice(0, x.len() - 2..)?], 0)?.to_vec::<u8>();
    let x = Tensor::linspace(0.0, 255.0, len, DType::U8, device)?;
    let indices = Tensor::from_slice(&[-1i64, 1 << 31, 1 << 32, 0], [4], device)?;
    assert_eq!((ends(&x)?, x.take(&indices, 0)?.to_vec::<u8>()?), (vec![0, 0, 254, 255], vec![255, 127, 254, 0]));
    x.assign_where(x.greater(254), 7)?;
    let joined = Tensor::concatenate(&[x.flip(0)?, x.slice(0, len - 1..)?], 0)?;
    assert_eq!(ends(&joined)?, [7, 254, 0, 7]);
    drop((x, joined));
    assert_eq!(ends(&Tensor::arange(0.0, len as f64, 1.0, DType::U8, device)?)?, [0, 1, 1, 2]);
    Ok(())
}

fn reductions_and_tiles_reach_the_last_element(device: &Device) -> Result {
    let _turn = reserve(device)?;
    for len in [(1 << 31) + 1, (1usize << 32) + 5] {
        let x = Tensor::ones([len], DType::U8, device)?;
        x.at([len - 1])?.assign(9)?;
        assert_eq!((x.argmax(..)?.item()?, x.sum(..)?.item()?), ((len - 1) as f64, (len + 8) as f64));
        let columns = x.reshape([len / 3, 3])?;
        assert_eq!(columns.argmax(0)?.to_vec::<i64>()?, [0, 0, len as i64 / 3 - 1]);
        assert_eq!(columns.max(1)?.sum(..)?.item()?, (len / 3 + 8) as f64);
        let turned = columns.t().copy()?;
        assert_eq!((turned.argmax(..)?.item()?, turned.min(..)?.item()?), ((len - 1) as f64, 1.0));
    }
    let rows = Tensor::zeros([(1 << 21) + 1, 1024], DType::BF16, device)?.softmax(1)?;
    assert_eq!(rows.not_equal(1.0 / 1024.0).count(..)?.item()?, 0.0);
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

fn a_random_fill_past_31_bits(device: &Device) -> Result {
    let (_turn, len) = (reserve(device)?, (1 << 31) + 1);
    let draw = |device: &Device| Generator::new(1, device)?.integers([len], 1..=255, DType::U8);
    let (drawn, expected) = (draw(device)?, draw(&Device::cpu())?);
    for start in (0..len).step_by(1 << 26) {
        let part = |tensor: &Tensor| tensor.slice(0, start..len.min(start + (1 << 26)))?.to_vec::<u8>();
        assert!(part(&drawn)? == part(&expected)?, "the values from {start} on differ from the CPU's");
    }

    // Both make an element from the word at its index, and this one has more than 2³² bytes.
    drop(drawn);
    let uniform = Generator::new(1, device)?.uniform([len], DType::F32)?;
    let below_half = Generator::new(1, device)?.bernoulli([len], 0.5)?;
    uniform.assign(uniform.less(0.5).not_equal(below_half))?;
    assert_eq!(uniform.norm(Norm::Max)?.item()?, 0.0);
    Ok(())
}

fn sums_and_sorts_past_31_bits(device: &Device) -> Result {
    let (_turn, len) = (reserve(device)?, (1 << 31) + 1);
    let count = |ones: ironwarp::Expr| ones.cast(DType::F16).eval()?.norm(Norm::L1)?.item();
    let x = Tensor::full([len], 7, DType::U8, device)?;
    x.select(0, 0)?.assign(9)?;
    x.select(0, len - 1)?.assign(2)?;
    let sorted = x.sort(0)?;
    assert_eq!(sorted.slice_step(0, .., 1 << 30)?.to_vec::<u8>()?, [2, 7, 9]);
    assert_eq!(count(sorted.not_equal(7))?, 2.0);

    drop(sorted);
    let rises_by = |values: &Tensor, step: i64| -> Result {
        for start in (1..len - 2).step_by(1 << 28) {
            let end = (len - 2).min(start + (1 << 28));
            assert_eq!(
                count((values.slice(0, start + 1..end + 1)? - values.slice(0, start..end)?).not_equal(step))?,
                0.0
            );
        }
        Ok(())
    };
    let indices = x.argsort(0)?;
    assert_eq!(indices.slice_step(0, .., 1 << 30)?.to_vec::<i64>()?, [1 << 31, 1 << 30, 0]);
    rises_by(&indices, 1)?;

    drop(indices);
    let sums = x.cumsum(0)?;
    assert_eq!(sums.slice_step(0, .., 1 << 30)?.to_vec::<i64>()?, [9, 9 + (7 << 30), 4 + (7 << 31)]);
    rises_by(&sums, 7)
}
