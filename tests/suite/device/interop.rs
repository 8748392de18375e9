//! PTX from other compilers, and memory from other libraries.

use std::sync::Arc;

use ironwarp::cust::memory::{CopyDestination, DeviceBuffer, DeviceSlice};
use ironwarp::{DType, Device, DeviceKind, In, InOut, Module, Tensor};

use crate::support::{assert_error, counting};
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests =
    named![foreign_ptx_runs_on_tensors, cust_buffers_pass_both_ways, host_memory_is_borrowed];

/// `y[i] += a * x[i]` for `i < n`, laid out as nvcc does.
pub const SAXPY: &str = "//\n// .entry in a comment\n//\n.version 6.0\n.target sm_52\n.address_size 64\n
\t// .globl\tsaxpy\n
.visible .entry saxpy(
\t.param .u32 saxpy_param_0,\n\t.param .f32 saxpy_param_1,\n\t.param .u64 saxpy_param_2,\n\t.param .u64 saxpy_param_3
)
{
\t.reg .pred %p; .reg .f32 %f<3>; .reg .b32 %r<4>; .reg .b64 %rd<3>;
\tmov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x; mad.lo.s32 %r0, %r0, %r1, %r2;
\tld.param.u32 %r3, [saxpy_param_0]; setp.ge.s32 %p, %r0, %r3; @%p ret;
\tld.param.u64 %rd0, [saxpy_param_2]; ld.param.u64 %rd1, [saxpy_param_3];
\tmul.wide.s32 %rd2, %r0, 4; add.s64 %rd0, %rd0, %rd2; add.s64 %rd1, %rd1, %rd2;
\tld.param.f32 %f0, [saxpy_param_1]; ld.f32 %f1, [%rd0]; ld.f32 %f2, [%rd1];
\tfma.rn.f32 %f2, %f0, %f1, %f2; st.f32 [%rd1], %f2; ret;
}\n";

/// `SAXPY_PTX` may name a file from a real compiler instead.
fn foreign_ptx_runs_on_tensors(device: &Device) -> Result {
    let ptx = std::env::var_os("SAXPY_PTX").map_or(Ok(SAXPY.to_owned()), std::fs::read_to_string)?;
    let (module, x, mut y) = (Module::new(&ptx, device)?, counting(&[3], device)?, [1f32; 3]);
    let call = || module.covering(3).kernel("saxpy").arg(3i32).arg(2f32);
    // SAFETY: these are its parameters, and each array has three elements.
    unsafe {
        if device.tier().is_none() {
            assert_error(call().arg(&x).arg(&x).launch(), "PTX runs only on a GPU");
            return Ok(());
        }
        call().arg(&x).arg(InOut(&mut y)).launch()?;
        call().arg(In(&y)).arg(&x).launch()?;
    }
    assert_eq!((y, x.to_vec::<f32>()?), ([1.0, 3.0, 5.0], vec![2.0, 7.0, 12.0]));
    Ok(())
}

fn cust_buffers_pass_both_ways(device: &Device) -> Result {
    if device.tier().is_none() {
        assert_error(counting(&[1], device)?.as_cust::<f32>(), "is not a GPU");
        return Ok(());
    }
    let _context = ironwarp::cust::quick_init()?;
    let buffer = || DeviceBuffer::from_slice(&[1f32, 2.0, 3.0, 4.0]);
    let (x, mut product) = (Tensor::from_cust(buffer()?, [2, 2], device)?, [0f32; 4]);
    let squared = x.matmul(&x)?;
    drop(x);
    // SAFETY: the tensor has four elements, and outlives the slice.
    unsafe { DeviceSlice::from_raw_parts(squared.as_cust::<f32>()?, 4) }.copy_to(&mut product)?;
    assert_eq!(product, [7.0, 10.0, 15.0, 22.0]);
    assert_error(squared.t().as_cust::<f32>(), "is not contiguous");
    assert_error(squared.as_cust::<i32>(), "holds f32, not i32");
    assert_error(Tensor::from_cust(buffer()?, [5], device), "has 5 elements, and the buffer has 4");
    Ok(())
}

fn host_memory_is_borrowed(device: &Device) -> Result {
    if device.kind() != DeviceKind::Cpu {
        skip!("it is the CPU's memory");
    }
    let values = Arc::new([1f32, 2.0, 3.0, 4.0]);
    // SAFETY: the tensors are only read, within the array that they keep.
    let over = |skipped: u64, shape: &[usize], strides: &[isize]| unsafe {
        Tensor::from_raw_parts(values.as_ptr() as u64 + skipped, shape, strides, DType::F32, device, values.clone())
    };
    let windows = over(0, &[3, 2], &[1, 1])?.t();
    assert_eq!((windows.sum(0)?.to_vec::<f32>()?, Arc::strong_count(&values)), (vec![3.0, 5.0, 7.0], 2));
    assert_error(windows.assign(0), "is a broadcast view");
    drop(windows);
    assert_error(over(2, &[1], &[1]), "is not aligned for f32");
    assert_error(over(0, &[1], &[]), "differ in length");
    assert_eq!(Arc::strong_count(&values), 1);
    Ok(())
}
