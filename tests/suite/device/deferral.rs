//! Deferred work, at sizes at which a GPU moves packets. `tests/python/test_deferral.py` has the random programs.

use ironwarp::deferral::defer;
use ironwarp::{DType, Device, Tensor, key};

use crate::support::{Random, assert_same, counting, download, scaled, upload};
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![views_see_a_pending_result_as_if_it_were_stored, every_write_waits_for_readers];

fn views_see_a_pending_result_as_if_it_were_stored(device: &Device) -> Result {
    let views: [fn(&Tensor) -> ironwarp::Result<Tensor>; 7] = [
        |x| Ok(x.clone()),
        |x| Ok(x.t()),
        |x| x.index(&key![1.., ..-1]),
        |x| x.flip(1)?.slice_step(0, .., 2),
        |x| x.contiguous()?.reshape([x.len()]),
        |x| x.diagonal(),
        |x| x.select(0, 1)?.broadcast_to(x.shape()),
    ];
    let mut random = Random::new(16);
    let rows = scaled(device, [6, 300, 400]);
    for dtype in [DType::U8, DType::F16, DType::F32, DType::F64] {
        for view in views {
            let shape = [rows, rows + random.pick(&[0, 1, 16])];
            let placement = random.placement();
            let matrix = random.layout(&shape, placement);
            let values: Vec<f64> = (0..shape[0] * shape[1]).map(|i| (i % 97) as f64).collect();
            let storage = upload(&matrix.scatter(&values, 0.0), &matrix.stored, dtype, device)?;
            let row = (counting(&shape[1..], device)? % 5.0).cast(dtype).eval()?;
            let pending = defer(&(matrix.view(&storage)? + row))?;
            let got = defer(&(view(&pending)? * 2))?;

            let doubled: Vec<f64> =
                values.iter().enumerate().map(|(i, x)| 2.0 * (x + (i % shape[1] % 5) as f64)).collect();
            let expected = view(&Tensor::from_slice(&doubled, shape, &Device::cpu())?)?;
            assert_same(&download(&got)?, &download(&expected)?, &format!("{dtype} {shape:?}"));
        }
    }
    Ok(())
}

fn every_write_waits_for_readers(device: &Device) -> Result {
    let writes: [fn(&Tensor) -> ironwarp::Result<()>; 6] = [
        |x| x.assign(x * 3.0),
        |x| x.t().assign(x),
        |x| x.copy_from_slice(&[0f32; 9]),
        |x| x.assign_at(&key![Tensor::from_slice(&[2], [1], x.device())?], 0),
        |x| x.add_at(&key![Tensor::from_slice(&[2, 2], [2], x.device())?], 1),
        |x| x.gemm(1.0, x, x, 0.0),
    ];
    for (number, write) in writes.iter().enumerate() {
        let x = counting(&[3, 3], device)?.to_dtype(DType::F32)?;
        let before = download(&x)?;
        let all = defer(&(&x + 0.0))?;
        let last_row = defer(&(x.select(0, 2)? + 0.0))?;
        write(&x)?;
        assert_ne!(download(&x)?, before);
        assert_same(&download(&all)?, &before, &format!("write {number}"));
        assert_same(&download(&last_row)?, &before[6..], &format!("write {number}"));
    }
    Ok(())
}
