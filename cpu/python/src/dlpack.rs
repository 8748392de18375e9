//! Memory that other libraries lend and borrow: DLPack 1.0 and its unversioned forerunner, and plain GPU addresses.

use std::ffi::{CStr, c_void};
use std::slice;

use ironwarp::{self as iw, DType};
use pyo3::exceptions::PyBufferError;
use pyo3::ffi;
use pyo3::prelude::*;

use crate::device::Device;
use crate::dtype::Type;
use crate::errors::run;
use crate::tensor::{Tensor, make};

const READ_ONLY: u64 = 1;
const IS_COPIED: u64 = 2;
/// The driver's handle for its legacy default stream, which ironwarp's streams are ordered with anyway.
const LEGACY_STREAM: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
struct Code {
    kind: u8,
    bits: u8,
    lanes: u16,
}

#[repr(C)]
struct Described {
    data: *mut c_void,
    device: [i32; 2],
    ndim: i32,
    dtype: Code,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

#[repr(C)]
struct Unversioned {
    tensor: Described,
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
    flags: u64,
    tensor: Described,
}

/// What a capsule holds.
trait Managed: Sized + 'static {
    /// The capsule's name, before and after a consumer has taken it.
    const NAMES: [&CStr; 2];

    fn new(tensor: Described, flags: u64, context: *mut c_void) -> Self;
    /// The tensor and its flags, unless the version is unknown.
    fn contents(&self) -> Option<(&Described, u64)>;
    /// The lender's own data.
    fn context(&self) -> *mut c_void;
    /// The function that gives the tensor back to its lender.
    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)>;
}

impl Managed for Unversioned {
    const NAMES: [&CStr; 2] = [c"dltensor", c"used_dltensor"];

    fn new(tensor: Described, _: u64, context: *mut c_void) -> Self {
        Self { tensor, context, deleter: Some(end_loan) }
    }

    fn contents(&self) -> Option<(&Described, u64)> {
        Some((&self.tensor, 0))
    }

    fn context(&self) -> *mut c_void {
        self.context
    }

    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)> {
        self.deleter
    }
}

impl Managed for Versioned {
    const NAMES: [&CStr; 2] = [c"dltensor_versioned", c"used_dltensor_versioned"];

    fn new(tensor: Described, flags: u64, context: *mut c_void) -> Self {
        Self { version: [1, 0], context, deleter: Some(end_loan), flags, tensor }
    }

    fn contents(&self) -> Option<(&Described, u64)> {
        (self.version[0] == 1).then_some((&self.tensor, self.flags))
    }

    fn context(&self) -> *mut c_void {
        self.context
    }

    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)> {
        self.deleter
    }
}

fn code(dtype: DType) -> Code {
    Code { kind: dtype.dlpack_code(), bits: 8 * dtype.size() as u8, lanes: 1 }
}

/// A tensor that another library has.
struct Loan {
    tensor: iw::Tensor,
    /// The shape, then the strides.
    layout: Vec<i64>,
    /// Whether the borrower works on a stream that is not ordered with ours.
    apart: bool,
}

/// The deleter of a tensor that we have lent.
///
/// # Safety
/// `managed` must be one that [`lend`] made, and must not be used again.
unsafe extern "C" fn end_loan<M: Managed>(managed: *mut M) {
    // SAFETY: `lend` boxed it, and the caller gives it up.
    let managed = unsafe { Box::from_raw(managed) };
    // SAFETY: `lend` boxed the loan too, and only `managed` refers to it.
    let loan = unsafe { Box::from_raw(managed.context().cast::<Loan>()) };
    if loan.apart {
        loan.tensor.note_foreign_work();
    }
}

/// A capsule that nobody took is ours to free.
///
/// # Safety
/// `capsule` must be one that [`lend`] made for an `M`, and that Python is destroying.
unsafe extern "C" fn drop_capsule<M: Managed>(capsule: *mut ffi::PyObject) {
    // SAFETY: under this name it holds what `lend` put there.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, M::NAMES[0].as_ptr()) == 1 {
            end_loan::<M>(ffi::PyCapsule_GetPointer(capsule, M::NAMES[0].as_ptr()).cast());
        }
    }
}

fn lend<M: Managed>(
    py: Python<'_>,
    loan: Loan,
    address: u64,
    device: [i32; 2],
    flags: u64,
) -> PyResult<Bound<'_, PyAny>> {
    let ndim = loan.tensor.ndim();
    let described = Described {
        data: address as *mut c_void,
        device,
        ndim: ndim as i32,
        dtype: code(loan.tensor.dtype()),
        shape: loan.layout.as_ptr(),
        strides: loan.layout[ndim..].as_ptr(),
        byte_offset: 0,
    };
    let context = Box::into_raw(Box::new(loan)).cast();
    let managed = Box::into_raw(Box::new(M::new(described, flags, context)));
    // SAFETY: the name is static, and the result is a new reference or an error.
    unsafe {
        Bound::from_owned_ptr_or_err(
            py,
            ffi::PyCapsule_New(managed.cast(), M::NAMES[0].as_ptr(), Some(drop_capsule::<M>)),
        )
    }
}

/// `stream` is the borrower's, if it must wait for the tensor. `flags` is `None` for the unversioned form.
#[pyfunction]
pub fn to_capsule<'py>(
    py: Python<'py>,
    tensor: &Tensor,
    device: [i32; 2],
    stream: Option<isize>,
    flags: Option<(bool, bool)>,
) -> PyResult<Bound<'py, PyAny>> {
    let (loan, address) = run(py, || {
        let tensor = tensor.0.clone();
        let address = tensor.try_raw_address()?;
        let place = tensor.device();
        if let Some(stream) = stream.filter(|&stream| stream > 0) {
            // SAFETY: the protocol has the borrower vouch for its stream.
            unsafe { place.order_raw_streams(stream as *mut c_void, place.raw_stream_handle()?) }?;
        }
        let shape = tensor.shape().iter().map(|&len| len as i64);
        let strides = tensor.strides().iter().map(|&stride| stride as i64);
        let layout = shape.chain(strides).collect();
        let apart = stream.is_some_and(|stream| stream != LEGACY_STREAM as isize);
        Ok((Loan { tensor, layout, apart }, address))
    })?;
    let Some((read_only, copied)) = flags else {
        return lend::<Unversioned>(py, loan, address, device, 0);
    };
    let flags = u64::from(read_only) * READ_ONLY + u64::from(copied) * IS_COPIED;
    lend::<Versioned>(py, loan, address, device, flags)
}

/// Another library's tensor, which is given back when this is dropped.
struct Borrowed<M: Managed>(*mut M);

// SAFETY: the protocol lets any thread call the deleter, and nothing else is done with it.
unsafe impl<M: Managed> Send for Borrowed<M> {}
// SAFETY: it has no methods.
unsafe impl<M: Managed> Sync for Borrowed<M> {}

impl<M: Managed> Drop for Borrowed<M> {
    fn drop(&mut self) {
        // SAFETY: it is alive until its deleter has run.
        unsafe { (*self.0).deleter().inspect(|deleter| deleter(self.0)) };
    }
}

impl Described {
    /// The shape and the strides. Without strides of its own, a tensor is row-major.
    ///
    /// # Safety
    /// `shape`, and `strides` unless it is null, must point to `ndim` values.
    unsafe fn layout(&self) -> (Vec<usize>, Vec<isize>) {
        let values = |start: *const i64| {
            // SAFETY: the caller vouches for the values. A tensor without axes may have null pointers, which are not read.
            if self.ndim > 0 { unsafe { slice::from_raw_parts(start, self.ndim as usize) } } else { &[] }
        };
        let shape: Vec<_> = values(self.shape).iter().map(|&len| len as usize).collect();
        let strides = if self.strides.is_null() {
            (1..=shape.len()).map(|next| shape[next..].iter().product::<usize>() as isize).collect()
        } else {
            values(self.strides).iter().map(|&stride| stride as isize).collect()
        };
        (shape, strides)
    }
}

/// Takes the tensor out of a capsule, as [`from_capsule`] does. It gives `None` if the capsule holds no `M`.
fn borrow<M: Managed>(capsule: &Bound<PyAny>, device: &iw::Device) -> PyResult<Option<(Tensor, bool)>> {
    let [name, used_name] = M::NAMES.map(CStr::as_ptr);
    // SAFETY: this takes any object, and the name is static.
    if unsafe { ffi::PyCapsule_IsValid(capsule.as_ptr(), name) } != 1 {
        return Ok(None);
    }
    // SAFETY: it is a capsule of this name.
    let managed = unsafe { ffi::PyCapsule_GetPointer(capsule.as_ptr(), name) }.cast::<M>();
    // SAFETY: by the protocol, a capsule of this name holds an `M`, which lasts until its deleter runs.
    let Some((described, flags)) = (unsafe { &*managed }).contents() else {
        return Err(PyBufferError::new_err("it is not DLPack 1"));
    };
    let Some(&dtype) = DType::ALL.iter().find(|&&dtype| code(dtype) == described.dtype) else {
        return Err(PyBufferError::new_err(format!("ironwarp has no dtype for DLPack's {:?}", described.dtype)));
    };
    // SAFETY: by the protocol, the lender's arrays have `ndim` values.
    let (shape, strides) = unsafe { described.layout() };
    let address = described.data as u64 + described.byte_offset;

    // SAFETY: it is a capsule, and the name is static. From here on it is for us to call the deleter.
    unsafe { ffi::PyCapsule_SetName(capsule.as_ptr(), used_name) };
    let owner = Borrowed(managed);
    // SAFETY: the lender keeps the memory that it described until `owner` is dropped.
    let wrap = || unsafe { iw::Tensor::from_raw_parts(address, &shape, &strides, dtype, device, owner) };
    Ok(Some((make(capsule.py(), wrap)?, flags & READ_ONLY != 0)))
}

/// The tensor, and whether it may only be read.
#[pyfunction]
pub fn from_capsule(capsule: &Bound<PyAny>, device: &Device) -> PyResult<(Tensor, bool)> {
    if let Some(taken) = borrow::<Versioned>(capsule, &device.0)? {
        return Ok(taken);
    }
    borrow::<Unversioned>(capsule, &device.0)?
        .ok_or_else(|| PyBufferError::new_err("`__dlpack__` gave no capsule that is still unused"))
}

/// What a `__cuda_array_interface__` describes. `stream` has work on it that must come first.
#[pyfunction]
pub fn from_gpu_memory(
    py: Python,
    address: u64,
    layout: (Vec<usize>, Vec<isize>),
    dtype: Type,
    stream: Option<usize>,
    owner: Py<PyAny>,
) -> PyResult<Tensor> {
    run(py, || {
        let device = iw::Device::holding(address)?;
        // SAFETY: the interface has its owner vouch for the memory and the stream.
        unsafe {
            device.order_raw_streams(device.raw_stream_handle()?, stream.unwrap_or(LEGACY_STREAM) as *mut c_void)?;
            iw::Tensor::from_raw_parts(address, &layout.0, &layout.1, dtype.0, &device, owner).map(Tensor::from)
        }
    })
}
