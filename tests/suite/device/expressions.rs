//! Fusion, broadcasting, promotion and assignment.

use ironwarp::{DType, Device, Expr, Tensor};

use crate::support::*;
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    random_expressions_match_step_by_step_arithmetic,
    every_length_and_offset_is_covered,
    crossing_operands_of_any_shape_are_covered,
    assignment_reads_before_it_writes,
    results_keep_the_operands_memory_order,
    long_and_shared_expressions_are_split,
    many_axes_fit_the_kernels_arguments,
    mismatches_are_errors,
];

/// An expression, and what it should give for each element.
struct Modelled {
    expr: Expr,
    dtype: Option<DType>,
    values: Vec<f64>,
}

fn build(random: &mut Random, depth: u32, shape: &[usize], dtypes: &[DType], device: &Device) -> Result<Modelled> {
    if depth == 0 {
        let own: Vec<_> = shape[random.pick(&[0, 0, 0, 1]).min(shape.len())..]
            .iter()
            .map(|&len| random.pick(&[len, len, len, 1]))
            .collect();
        let (dtype, placement) = (random.pick(dtypes), random.placement());
        let sample = random.sample(&own, dtype, placement, device)?;
        let values = broadcast_indices(&own, shape).iter().map(|&i| sample.values[i]).collect();
        return Ok(Modelled { expr: sample.view.into(), dtype: Some(dtype), values });
    }
    let a = build(random, depth - 1, shape, dtypes, device)?;
    let b = match random.up_to(6) {
        1 => return Ok(Modelled { expr: -a.expr, values: a.values.iter().map(|x| -x).collect(), ..a }),
        2 => Modelled { expr: 0.3.into(), dtype: None, values: vec![0.3; a.values.len()] },
        choice => build(random, if choice == 3 { 0 } else { depth - 1 }, shape, dtypes, device)?,
    };
    let (a, b) = if random.pick(&[true, false]) { (a, b) } else { (b, a) };
    let dtype = match (a.dtype.or(b.dtype).unwrap(), b.dtype.or(a.dtype).unwrap()) {
        (a, b) if a == b => a,
        (DType::F64, _) | (_, DType::F64) => DType::F64,
        _ => DType::F32,
    };
    let (expr, exact): (_, fn(f64, f64) -> f64) = match random.up_to(4) {
        1 => (a.expr + b.expr, |a, b| a + b),
        2 => (a.expr - b.expr, |a, b| a - b),
        3 => (a.expr * b.expr, |a, b| a * b),
        _ => (a.expr / b.expr, |a, b| a / b),
    };
    let values = a.values.iter().zip(&b.values).map(|(&a, &b)| round(exact(round(a, dtype), round(b, dtype)), dtype));
    Ok(Modelled { expr, dtype: Some(dtype), values: values.collect() })
}

fn random_expressions_match_step_by_step_arithmetic(device: &Device) -> Result {
    let mut random = Random::new(2);
    for round_number in 0..scaled(device, [150, 300, 50]) {
        let mut shape: Vec<_> = (1..random.up_to(4)).map(|_| random.pick(&[1, 2, 3, 8, 16, 21])).collect();
        if round_number % 25 == 0 {
            shape = vec![scaled(device, [3, 40, 40]), 1096];
        }
        let (dtypes, depth) = ([random.pick(&DTYPES), random.pick(&DTYPES)], random.up_to(3) as u32);
        let Modelled { expr, dtype, values } = build(&mut random, depth, &shape, &dtypes, device)?;
        let context = format!("{expr} in round {round_number}");
        if round_number % 2 == 0 {
            let result = expr.eval()?;
            assert_eq!(Some(result.dtype()), dtype, "{context}");
            let got = download(&result)?;
            assert_same(
                &broadcast_indices(result.shape(), &shape).iter().map(|&i| got[i]).collect::<Vec<_>>(),
                &values,
                &context,
            );
        } else {
            let placement = random.placement();
            let output = random.sample(&shape, dtypes[0], placement, device)?;
            output.view.assign(expr)?;
            assert_same(
                &output.read()?,
                &values.iter().map(|&value| round(value, dtypes[0])).collect::<Vec<_>>(),
                &context,
            );
        }
    }
    Ok(())
}

fn every_length_and_offset_is_covered(device: &Device) -> Result {
    for dtype in DTYPES {
        let values = Random::new(3).values(2100, dtype);
        let x = upload(&values, &[2100], dtype, device)?;
        for (start, len) in (0..20).chain([1023, 1025, 2047, 2057]).flat_map(|len| [(0, len), (1, len)]) {
            let expected: Vec<_> = values[start..][..len].iter().map(|value| -value).collect();
            assert_same(
                &download(&(-x.slice(0, start..start + len)?).eval()?)?,
                &expected,
                &format!("{len} {dtype} from {start}"),
            );
        }
    }
    Ok(())
}

fn crossing_operands_of_any_shape_are_covered(device: &Device) -> Result {
    let mut random = Random::new(43);
    for _ in 0..scaled(device, [16, 60, 60]) {
        let [batch, rows, columns] =
            [&[1, 1, 3][..], &[2, 5, 16, 65, 130], &[16, 17, 64, 131, 300]].map(|lens| random.pick(lens));
        let dtype = random.pick(&[DType::U8, DType::F16, DType::F32, DType::F64]);
        let values: Vec<f64> = (0..batch * rows * columns).map(|_| random.up_to(100) as f64).collect();
        // The axis that lies along memory becomes the outermost, and the outermost the innermost.
        let x = upload(&values, &[columns, batch, rows], DType::F32, device)?.to_dtype(dtype)?.t();
        let place = |i: usize| (i % columns * batch + i / columns % batch) * rows + i / columns / batch;
        let expected: Vec<f64> = (0..values.len()).map(|i| 2.0 * values[place(i)]).collect();
        let sum = x.copy()?;
        sum.assign(&sum + &x)?;
        assert_eq!(sum.to_dtype(DType::F64)?.to_vec::<f64>()?, expected, "{x:?}");
    }
    Ok(())
}

fn assignment_reads_before_it_writes(device: &Device) -> Result {
    let x = counting(&[5000], device)?;
    x.slice(0, 1..)?.assign(x.slice(0, ..4999)? * 2.0 + 1.0)?;
    assert!(download(&x)?.iter().enumerate().all(|(i, &value)| value == (2.0 * i as f64 - 1.0).max(0.0)));
    let square = counting(&[70, 70], device)?;
    square.assign(square.t())?;
    assert_eq!(download(&square)?, download(&counting(&[70, 70], device)?.t())?);
    let row = counting(&[2, 3], device)?;
    row.assign(&row + row.select(0, 0)? + 1.0)?;
    assert_eq!(download(&row)?, [1.0, 3.0, 5.0, 4.0, 6.0, 8.0]);
    Ok(())
}

fn results_keep_the_operands_memory_order(device: &Device) -> Result {
    let (x, row) = (counting(&[4, 6], device)?, counting(&[4], device)?);
    assert_eq!((x.t() * &row).eval()?.strides(), [1, 6]);
    assert_eq!((x.t() + x.reshape([6, 4])?).eval()?.strides(), [4, 1]);
    Ok(())
}

fn long_and_shared_expressions_are_split(device: &Device) -> Result {
    let x = upload(&[1.0, 2.0], &[2], DType::F64, device)?;
    let chain = (0..20_000).fold(Expr::from(&x), |sum, _| sum + &x);
    assert_eq!(download(&chain.eval()?)?, [20_001.0, 40_002.0]);
    let doubled = (0..200).fold(Expr::from(&x), |sum, _| &sum + &sum);
    assert_eq!(download(&doubled.eval()?)?, [2f64.powi(200), 2f64.powi(201)]);
    assert_eq!((-(&x + 1.0).exp() / 2.0).to_string(), "-exp(f64[2] + 1.0) / 2.0");
    Ok(())
}

fn many_axes_fit_the_kernels_arguments(device: &Device) -> Result {
    let x = counting(&[2; 12], device)?;
    let views = (0..12).flat_map(|axis| [1, -1].map(|step| x.transpose(axis, 11 - axis)?.slice_step(axis, .., step)));
    let views = views.collect::<ironwarp::Result<Vec<_>>>()?;
    let mut expected = vec![0.0; x.len()];
    for view in &views {
        expected.iter_mut().zip(download(view)?).for_each(|(sum, value)| *sum += value);
    }
    assert_same(&download(&views.iter().fold(Expr::from(0.0), |sum, view| sum + view).eval()?)?, &expected, "the sum");
    assert_eq!((Tensor::full([1; 64], 2.0, DType::F32, device)? * 4.0).eval()?.item()?, 8.0);
    Ok(())
}

fn mismatches_are_errors(device: &Device) -> Result {
    let (x, y) = (counting(&[2, 3], device)?, counting(&[2], device)?);
    let other = if *device == Device::cpu() { Device::emulator() } else { Device::cpu() };
    assert_error((&x + &y).eval(), "eval: shapes [2, 3] and [2] do not broadcast");
    assert_error((&x + x.to_device(&other)?).eval(), &format!("devices differ: {device} and {other}"));
    assert_error(x.select(0, 0)?.assign(&x), "assign: shape [2, 3] does not broadcast to [3]");
    assert_error(y.broadcast_to([3, 2])?.assign(1.0), "is a broadcast view");
    assert_error((Expr::from(1.0) + 2.0).eval(), "has no tensor");
    Ok(())
}
