//! cuBLAS, the rival. It is opened at run time if it is there, and nothing but the benchmark uses it.

use std::env::consts::DLL_SUFFIX;
use std::ffi::c_void;
use std::ptr::{from_ref, null_mut};

use ironwarp::{DType, Device, Tensor};
use libloading::Library;

use crate::cli::Result;

type P = *mut c_void;

/// What NVIDIA recommends for Hopper, twice over.
const WORKSPACE_BYTES: usize = 64 << 20;

/// Calls a function of `$library` that returns a `cublasStatus_t`. Each argument comes with its C type.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr => $Type:ty),* $(,)?)) => {{
        // SAFETY: the types are those in cuBLAS's headers, and the pointers are its own handles, locals or live tensors.
        let status = unsafe { $library.get::<unsafe extern "C" fn($($Type),*) -> i32>(stringify!($name))?($($argument as $Type),*) };
        if status != 0 {
            return Err(format!("{} failed with status {status}", stringify!($name)).into());
        }
    }};
}

/// Its handles, and those of each [`Product`], last until the program ends.
pub struct Cublas {
    classic: Library,
    light: Library,
    handle: P,
    light_handle: P,
    stream: P,
    workspace: Tensor,
}

/// A product's descriptors, and the algorithm that cuBLASLt picks for it.
pub struct Product {
    description: P,
    layouts: [P; 3],
    /// A `cublasLtMatmulHeuristicResult_t`, which starts with the algorithm.
    pick: [u64; 12],
}

fn data_type(dtype: DType) -> u32 {
    match dtype {
        DType::F32 => 0,
        DType::F64 => 1,
        DType::F16 => 2,
        DType::I8 => 3,
        DType::I32 => 10,
        DType::BF16 => 14,
        other => unreachable!("no case of the benchmark multiplies {other}"),
    }
}

/// A row-major matrix is its transpose to cuBLAS. Returns whether cuBLAS must transpose that, and the rows and columns
/// that it sees in memory.
fn as_stored(matrix: &Tensor) -> (bool, [usize; 2]) {
    let [rows, cols] = [2, 1].map(|back| matrix.shape()[matrix.ndim() - back]);
    if matrix.is_contiguous() { (false, [cols, rows]) } else { (true, [rows, cols]) }
}

impl Cublas {
    /// `None` if it is not installed.
    pub fn open(device: &Device) -> Result<Option<Self>> {
        let open = |name: &str, version: u32| {
            let file = if cfg!(windows) {
                format!("{name}64_{version}{DLL_SUFFIX}")
            } else {
                format!("lib{name}{DLL_SUFFIX}.{version}")
            };
            // SAFETY: its initialisers have no preconditions.
            unsafe { Library::new(file.as_str()) }.ok()
        };
        let Some((light, classic)) =
            [13, 12, 11].into_iter().find_map(|version| open("cublasLt", version).zip(open("cublas", version)))
        else {
            return Ok(None);
        };
        let (stream, workspace) = (device.raw_stream()?, Tensor::zeros([WORKSPACE_BYTES / 4], DType::F32, device)?);
        let (mut handle, mut light_handle): (P, P) = (null_mut(), null_mut());
        call!(light, cublasLtCreate(&raw mut light_handle => P));
        call!(classic, cublasCreate_v2(&raw mut handle => P));
        call!(classic, cublasSetStream_v2(handle => P, stream => P));
        call!(classic, cublasSetWorkspace_v2(handle => P, workspace.raw_address() => P, WORKSPACE_BYTES => usize));
        Ok(Some(Self { classic, light, handle, light_handle, stream, workspace }))
    }

    pub fn version(&self) -> Result<usize> {
        // SAFETY: this is its type in cuBLAS's header.
        Ok(unsafe { self.light.get::<unsafe extern "C" fn() -> usize>("cublasLtGetVersion")?() })
    }

    /// Prepares `c = a @ b` for dense operands, with at most one batch axis. cuBLAS computes `cᵀ = bᵀ · aᵀ`.
    pub fn prepare(&self, [a, b, c]: &[Tensor; 3]) -> Result<Product> {
        let (compute, scale) = match c.dtype() {
            DType::F64 => (70, 1),
            DType::I32 => (72, 10),
            _ => (68, 0),
        };
        let (mut description, mut preference, mut layouts): (P, P, [P; 3]) = (null_mut(), null_mut(), [null_mut(); 3]);
        call!(self.light, cublasLtMatmulDescCreate(&raw mut description => P, compute => u32, scale => u32));
        for (attribute, matrix) in [(3, b), (4, a)] {
            let transpose = u32::from(as_stored(matrix).0);
            call!(self.light, cublasLtMatmulDescSetAttribute(description => P, attribute => u32, &raw const transpose => P, 4 => usize));
        }
        for (layout, matrix) in layouts.iter_mut().zip([b, a, c]) {
            let ([rows, cols], dtype) = (as_stored(matrix).1, data_type(matrix.dtype()));
            call!(self.light, cublasLtMatrixLayoutCreate(&raw mut *layout => P, dtype => u32, rows => u64, cols => u64, rows => i64));
            if matrix.ndim() == 3 {
                let (count, stride) = (matrix.shape()[0] as i32, (rows * cols) as i64);
                call!(self.light, cublasLtMatrixLayoutSetAttribute(*layout => P, 5 => u32, &raw const count => P, 4 => usize));
                call!(self.light, cublasLtMatrixLayoutSetAttribute(*layout => P, 6 => u32, &raw const stride => P, 8 => usize));
            }
        }
        let (limit, mut pick, mut found) = (WORKSPACE_BYTES as u64, [0u64; 12], 0i32);
        call!(self.light, cublasLtMatmulPreferenceCreate(&raw mut preference => P));
        call!(self.light, cublasLtMatmulPreferenceSetAttribute(preference => P, 1 => u32, &raw const limit => P, 8 => usize));
        call!(self.light, cublasLtMatmulAlgoGetHeuristic(
            self.light_handle => P, description => P, layouts[0] => P, layouts[1] => P, layouts[2] => P, layouts[2] => P,
            preference => P, 1 => i32, &raw mut pick => P, &raw mut found => P,
        ));
        if found == 0 {
            Err("cuBLASLt has no algorithm for it".into())
        } else {
            Ok(Product { description, layouts, pick })
        }
    }

    pub fn matmul(&self, product: &Product, [a, b, c]: &[Tensor; 3]) -> Result {
        let one = match c.dtype() {
            DType::F64 => from_ref(&1f64) as P,
            DType::I32 => from_ref(&1i32) as P,
            _ => from_ref(&1f32) as P,
        };
        let zero = 0u64;
        let (Product { description, layouts, pick }, c) = (product, c.raw_address());
        call!(self.light, cublasLtMatmul(
            self.light_handle => P, *description => P, one => P, b.raw_address() => P, layouts[0] => P,
            a.raw_address() => P, layouts[1] => P, &raw const zero => P, c => P, layouts[2] => P, c => P, layouts[2] => P,
            pick.as_ptr() => P, self.workspace.raw_address() => P, WORKSPACE_BYTES => usize, self.stream => P,
        ));
        Ok(())
    }

    /// `y = a @ x` in f32.
    pub fn gemv(&self, [a, x, y]: &[Tensor; 3]) -> Result {
        let ((transposed, [rows, cols]), one, zero) = (as_stored(a), 1f32, 0f32);
        call!(self.classic, cublasSetPointerMode_v2(self.handle => P, 0 => u32));
        call!(self.classic, cublasSgemv_v2(
            self.handle => P, !transposed => u32, rows => i32, cols => i32, &raw const one => P, a.raw_address() => P,
            rows => i32, x.raw_address() => P, 1 => i32, &raw const zero => P, y.raw_address() => P, 1 => i32,
        ));
        Ok(())
    }

    /// `result = x · y` in f32. The result stays on the GPU, so the call does not wait.
    pub fn dot(&self, [x, y, result]: &[Tensor; 3]) -> Result {
        call!(self.classic, cublasSetPointerMode_v2(self.handle => P, 1 => u32));
        call!(self.classic, cublasSdot_v2(
            self.handle => P, x.len() => i32, x.raw_address() => P, 1 => i32, y.raw_address() => P, 1 => i32, result.raw_address() => P,
        ));
        Ok(())
    }
}
