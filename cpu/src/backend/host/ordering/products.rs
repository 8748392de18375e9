//! Running products of floats, multiplied in order.

use std::ops::Mul;

use num_complex::Complex;

use crate::backend::host::each_task;
use crate::plan::rows::Rows;
use crate::{DType, Result};

/// The elements that are worth another thread.
const TASK: usize = 1 << 16;

/// # Safety
/// As for [`running_products`], with elements of type `T`.
unsafe fn typed<T: Copy + Mul<Output = T>>(rows: &Rows) -> Result<()> {
    let rows_per_task = TASK.div_ceil(rows.len);
    each_task(rows.count.div_ceil(rows_per_task), |task| {
        for row in task * rows_per_task..rows.count.min((task + 1) * rows_per_task) {
            // SAFETY: the caller vouches for the rows, and no other task has this one. Raw pointers let the output be the input.
            unsafe {
                let input = (rows.input as *const T).add(row * rows.len);
                let output = (rows.output as *mut T).add(row * rows.len);
                let mut product = input.read();
                output.write(product);
                for index in 1..rows.len {
                    product = product * input.add(index).read();
                    output.add(index).write(product);
                }
            }
        }
    })
}

/// # Safety
/// The rows must be live host memory that no other thread writes to, and the output such that no other uses.
pub(in crate::backend) unsafe fn running_products(rows: Rows) -> Result<()> {
    let typed = match rows.dtype {
        DType::F32 => typed::<f32>,
        DType::F64 => typed::<f64>,
        DType::Complex64 => typed::<Complex<f32>>,
        DType::Complex128 => typed::<Complex<f64>>,
        other => unreachable!("{other} is not multiplied in its own dtype"),
    };
    // SAFETY: passed on.
    unsafe { typed(&rows) }
}
