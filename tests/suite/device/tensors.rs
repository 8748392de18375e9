//! Transfers, views, memory and threads.

use std::thread;

use ironwarp::{DType, Device, ErrorKind, Tensor};
use rayon::prelude::*;

use crate::support::*;
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    views_download_their_own_values,
    random_views_match_their_model,
    bad_views_are_errors,
    sizes_past_memory_are_errors,
    empty_tensors_work,
    tensors_cross_threads_and_outlive_the_handle,
    writers_and_readers_in_a_users_thread_pool,
    an_upload_is_never_stale,
    prints_as_numpy_does,
];

fn views_download_their_own_values(device: &Device) -> Result {
    let x = counting(&[5, 10], device)?;
    assert_eq!(
        download(&x.slice(0, ..3)?.slice(1, ..5)?)?,
        [0, 1, 2, 3, 4, 10, 11, 12, 13, 14, 20, 21, 22, 23, 24].map(f64::from)
    );
    assert_eq!(download(&x.select(1, 9)?.slice_step(0, 1.., -2)?)?, [49.0, 29.0]);
    assert_eq!(download(&x.slice(0, 1..3)?.slice(1, 8..)?.t().reshape([4])?)?, [18.0, 28.0, 19.0, 29.0]);
    assert_eq!(
        download(&x.select(0, 2)?.slice(0, ..2)?.insert_axis(1)?.broadcast_to([2, 2])?)?,
        [20.0, 20.0, 21.0, 21.0]
    );
    assert_eq!((x.t().strides(), x.t().raw_address()), (&[1, 10][..], x.raw_address()));
    assert_eq!(x.select(0, 4)?.select(0, 2)?.item()?, 42.0);
    Ok(())
}

fn random_views_match_their_model(device: &Device) -> Result {
    let mut random = Random::new(1);
    for _ in 0..30 {
        let (shape, dtype): (Vec<_>, _) =
            ((1..random.up_to(5)).map(|_| random.up_to(9)).collect(), random.pick(&DTYPES));
        let sample = random.sample(&shape, dtype, Placement::Any, device)?;
        assert_same(&download(&sample.view)?, &sample.values, &format!("{:?}", sample.view));
        let elsewhere = if *device == Device::cpu() { Device::emulator() } else { Device::cpu() };
        assert_same(
            &download(&sample.view.to_device(&elsewhere)?.to_device(device)?)?,
            &sample.values,
            "there and back",
        );
    }
    Ok(())
}

fn bad_views_are_errors(device: &Device) -> Result {
    let x = counting(&[2, 3], device)?;
    assert_error(x.slice(1, 1..4), "slice: 1..4 is not within axis 1 of shape [2, 3]");
    assert_error(x.slice(1, ..=usize::MAX), "is not within");
    assert_error(x.slice_step(0, .., 0), "the step is zero");
    assert_error(x.select(0, 2), "index 2 is not within axis 0");
    assert_error(x.transpose(0, 2), "shape [2, 3] has no axis 2");
    assert_error(x.reshape([4]), "[2, 3] and [4] have different numbers of elements");
    assert_error(x.broadcast_to([3]), "[2, 3] does not broadcast to [3]");
    assert_error(x.to_vec::<f64>(), "holds f32, not f64");
    assert_error(x.item(), "has 6 elements");
    assert_error(Tensor::from_slice(&[1f32], [2], device), "shape [2] has 2 elements, and the slice has 1");
    assert_error(Tensor::zeros([1; 65], DType::F32, device), "65 axes, and the limit is 64");
    assert_eq!(download(&x.slice_step(1, .., isize::MIN)?)?, [2.0, 5.0]);
    Ok(())
}

fn sizes_past_memory_are_errors(device: &Device) -> Result {
    assert_error(Tensor::zeros([1 << 40, 1 << 40], DType::F32, device), "[1099511627776, 1099511627776] is too large");
    let error = Tensor::zeros([1 << 58], DType::F32, device).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");
    assert!(error.to_string().contains(&format!("no room for {} bytes", 1u64 << 60)), "{error}");
    assert_eq!(Tensor::full([1], 7.0, DType::F32, device)?.item()?, 7.0);
    Ok(())
}

fn empty_tensors_work(device: &Device) -> Result {
    let x = Tensor::zeros([2, 1, 1, 0], DType::F32, device)?;
    let sum = (&x + x.slice(0, 1..)?).eval()?;
    assert_eq!((sum.shape(), sum.to_vec::<f32>()?, sum.to_string()), (&[2, 1, 1, 0][..], vec![], "[]".to_owned()));
    assert_eq!(x.t().to_device(&Device::cpu())?.shape(), [0, 1, 1, 2]);
    assert!(counting(&[3], device)?.slice_step(0, ..0, -1)?.exp().eval()?.is_empty());
    Ok(())
}

fn tensors_cross_threads_and_outlive_the_handle(device: &Device) -> Result {
    let handle = device.clone();
    let x = thread::spawn(move || counting(&[3], &handle).unwrap()).join().unwrap();
    let y = thread::spawn(move || (x * 2.0).eval()).join().unwrap()?;
    assert_eq!(thread::spawn(move || y.to_vec::<f32>()).join().unwrap()?, [0.0, 2.0, 4.0]);
    Ok(())
}

fn writers_and_readers_in_a_users_thread_pool(device: &Device) -> Result {
    let x = Tensor::zeros([scaled(device, [1000, 100_000, 100_000])], DType::F32, device)?;
    (0..40).into_par_iter().try_for_each(|_| -> ironwarp::Result<()> {
        x.assign(&x + 1.0)?;
        let seen = (&x * 1.0).eval()?.to_vec::<f32>()?;
        assert!(seen.iter().all(|&value| value == seen[0]), "a reader saw half a write");
        Ok(())
    })?;
    assert_eq!(x.select(0, 999)?.item()?, 40.0);
    Ok(())
}

fn an_upload_is_never_stale(device: &Device) -> Result {
    for round in 0..scaled(device, [3, 100, 100]) {
        let x = Tensor::from_slice(&vec![round as f32; 100_000], [100_000], device)?;
        let sums = thread::spawn(move || (&x + &x).eval()?.to_vec::<f32>()).join().unwrap()?;
        assert!(sums.iter().all(|&sum| sum == 2.0 * round as f32));
    }
    Ok(())
}

/// The texts are NumPy 2.3's.
fn prints_as_numpy_does(device: &Device) -> Result {
    let text = |values: &[f64], shape: &[usize], dtype| upload(values, shape, dtype, device).map(|x| x.to_string());
    assert_eq!(text(&[0.1, -2.25, 30.0, f64::NAN], &[2, 2], DType::F32)?, "[[ 0.1  -2.25]\n [30.     nan]]");
    assert_eq!(text(&[1e-5, 1.5, f64::NEG_INFINITY], &[3], DType::F64)?, "[1.0e-05 1.5e+00    -inf]");
    assert_eq!(text(&[1.0 / 3.0, 2.0], &[2], DType::F64)?, "[0.33333333 2.        ]");
    assert_eq!(text(&[0.1], &[], DType::F32)?, "0.1");
    assert_eq!(counting(&[2, 1, 2], device)?.to_string(), "[[[0. 1.]]\n\n [[2. 3.]]]");
    assert_eq!(counting(&[1001], device)?.to_string(), "[   0.    1.    2. ...  998.  999. 1000.]");
    let wrapped = "[ 0.  1.  2.  3.  4.  5.  6.  7.  8.  9. 10. 11. 12. 13. 14. 15. 16. 17.\n 18. 19.]";
    assert_eq!(counting(&[20], device)?.to_string(), wrapped);
    let tall = counting(&[2, 1], device)?.t().broadcast_to([600, 2])?.to_string();
    assert_eq!(tall, "[[0. 1.]\n [0. 1.]\n [0. 1.]\n ...\n [0. 1.]\n [0. 1.]\n [0. 1.]]");
    Ok(())
}
