//! `Display`, against the text that NumPy 2.4 prints for the same arrays.

use ironwarp::{DType, Device, Tensor};

use crate::support::*;
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![integers_and_booleans_line_up, floats_take_numpys_digits];

fn integers_and_booleans_line_up(device: &Device) -> Result {
    let flags = Tensor::from_slice(&[true, false, true, true], [2, 2], device)?;
    let extremes = Tensor::from_slice(&[i64::MIN, (1 << 53) + 1], [2], device)?;
    let long = Tensor::from_slice(&(-1..2000).collect::<Vec<i32>>(), [2001], device)?;
    let cases = [
        (flags.select(0, 1)?, "[ True  True]"),
        (flags.select(0, 0)?.select(0, 0)?, "True"),
        (flags, "[[ True False]\n [ True  True]]"),
        (extremes.select(0, 1)?, "9007199254740993"),
        (extremes, "[-9223372036854775808     9007199254740993]"),
        (long.slice(0, ..3)?.to_dtype(DType::U8)?, "[255   0   1]"),
        (long, "[  -1    0    1 ... 1997 1998 1999]"),
    ];
    for (tensor, text) in cases {
        assert_eq!(tensor.to_string(), text);
    }
    Ok(())
}

fn floats_take_numpys_digits(device: &Device) -> Result {
    let lone = [
        (1e-5, DType::F64, "1e-05"),
        (1e15, DType::F64, "1000000000000000.0"),
        (-1.5e16, DType::F64, "-1.5e+16"),
        (0.1, DType::F32, "0.1"),
        (1e6, DType::F32, "1e+06"),
        (-0.0, DType::F16, "-0.0"),
        (f64::NAN, DType::F16, "nan"),
    ];
    for (value, dtype, text) in lone {
        assert_eq!(upload(&[value], &[], dtype, device)?.to_string(), text);
    }
    Ok(())
}
