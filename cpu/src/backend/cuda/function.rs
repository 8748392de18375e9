//! A kernel that the driver has compiled, and its launch.

use std::ffi::{CStr, CString, c_void};
use std::ptr;
use std::sync::Arc;

use ironwarp_gpu::math::DType;
use parking_lot::Mutex;

use super::context::Context;
use super::status::{UNSUPPORTED_PTX_VERSION, check_code};
use super::{graph, info, symbols};
use crate::error::invalid;
use crate::plan::launch::MAX_STATIC_SHARED;
use crate::plan::{Grid, TensorMap, Tier};
use crate::{Error, ErrorKind, Result};

const JIT_ERROR_LOG_BUFFER: u32 = 5;
const JIT_ERROR_LOG_BUFFER_SIZE_BYTES: u32 = 6;
const JIT_GENERATE_LINE_INFO: u32 = 13;
pub(super) const FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: u32 = 8;
const LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION: u32 = 4;
const LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION: u32 = 6;

/// `CUlaunchAttribute`.
#[repr(C, align(8))]
struct LaunchAttribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

/// `CUlaunchConfig`.
#[repr(C)]
struct LaunchConfig {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    stream: *mut c_void,
    attributes: *const LaunchAttribute,
    attribute_count: u32,
}

pub(super) struct Module {
    pub handle: *mut c_void,
    /// The driver's library that owns it, if there is one.
    library: Option<*mut c_void>,
    context: Context,
}

pub(super) struct Function {
    module: Arc<Module>,
    function: *mut c_void,
    name: &'static str,
    tier: Tier,
    /// The shared memory that it has been allowed.
    shared_bytes: Mutex<u32>,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}
// SAFETY: as above.
unsafe impl Send for Module {}
// SAFETY: as above.
unsafe impl Sync for Module {}

impl Module {
    /// Compiles `ptx`. `what` names it in an error, and `cure` is for PTX that is too new.
    pub fn compile(context: Context, what: &str, ptx: &str, cure: &str) -> Result<Self> {
        let _entered = context.enter_relaxed()?;
        let mut module = ptr::null_mut::<c_void>();
        let mut log = [0u8; 4096];
        let text = CString::new(ptx).map_err(|_| invalid!("compiling {what}: the PTX has a NUL in it"))?;
        let mut options = [JIT_ERROR_LOG_BUFFER, JIT_ERROR_LOG_BUFFER_SIZE_BYTES, JIT_GENERATE_LINE_INFO];
        let mut values = [log.as_mut_ptr() as usize, log.len() - 1, 1];
        let count = if ptx.contains("\t.loc\t") { 3 } else { 2 };
        let image = text.as_ptr().cast_mut().cast();
        let options = options.as_mut_ptr().cast();
        let values = values.as_mut_ptr().cast();
        // SAFETY: the text ends with a NUL, and the first two options describe `log`.
        let code = unsafe { symbols::cuModuleLoadDataEx((&raw mut module).cast(), image, count, options, values) };
        check_code(&format!("compiling {what}"), code).map_err(|error| explain(error, ptx, cure, &log))?;
        Ok(Self { handle: module, library: None, context })
    }

    /// The same by way of a library, which needs CUDA 12. The driver compiles one module at a time, but libraries side by side.
    pub fn compile_as_library(context: Context, ptx: &str) -> Result<Self> {
        let _entered = context.enter_relaxed()?;
        let none = ptr::null_mut::<c_void>();
        let mut library = none;
        let text = CString::new(ptx).expect("the library's PTX has no NUL");
        let image = text.as_ptr().cast_mut().cast();
        // SAFETY: the text ends with a NUL, and the driver keeps a copy. There are no options.
        let code =
            unsafe { symbols::cuLibraryLoadData((&raw mut library).cast(), image, none, none, 0, none, none, 0) };
        check_code("compiling a library", code)?;
        let mut module = Self { handle: none, library: Some(library), context };
        // SAFETY: the library is loaded.
        check_code("loading a library", unsafe {
            symbols::cuLibraryGetModule((&raw mut module.handle).cast(), library)
        })?;
        Ok(module)
    }

    pub fn function(&self, name: &str) -> Result<*mut c_void> {
        let _entered = self.context.enter_relaxed()?;
        let mut function = ptr::null_mut::<c_void>();
        let symbol = CString::new(name).expect("PTX has no NUL");
        // SAFETY: the module is loaded, and the name ends with a NUL.
        let code = unsafe {
            symbols::cuModuleGetFunction((&raw mut function).cast(), self.handle, symbol.as_ptr().cast_mut().cast())
        };
        check_code(name, code)?;
        Ok(function)
    }
}

impl Function {
    /// Compiles the kernel `name` of `ptx`.
    pub fn compile(context: Context, tier: Tier, name: &'static str, ptx: String) -> Result<Self> {
        let cure = "set IRONWARP_MAX_ARCH to a lower tier";
        Self::of(Module::compile(context, &format!("{name} for {tier}"), &ptx, cure)?, tier, name)
    }

    /// The kernel `name` of `module`.
    pub fn of(module: Module, tier: Tier, name: &'static str) -> Result<Self> {
        let function = module.function(name)?;
        Ok(Self { function, module: Arc::new(module), name, tier, shared_bytes: Mutex::new(MAX_STATIC_SHARED) })
    }

    /// Raises the limit on its shared memory to `bytes`, unless it is that high.
    fn allow_shared(&self, bytes: u32) -> Result<()> {
        let mut allowed = self.shared_bytes.lock();
        if bytes > *allowed {
            let attribute = FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function is loaded.
            check_code(self.name, unsafe { symbols::cuFuncSetAttribute(self.function, attribute, bytes as i32) })?;
            *allowed = bytes;
        }
        Ok(())
    }

    /// # Safety
    /// `parameters` must point to the kernel's parameters, and those to memory that it may use.
    pub unsafe fn launch(
        &self,
        stream: *mut c_void,
        grid: Grid,
        threads: u32,
        mut parameters: [*const c_void; 2],
    ) -> Result<()> {
        let Grid { blocks, shared_bytes, cluster, cooperative } = grid;
        let parameters = parameters.as_mut_ptr().cast();
        if shared_bytes > MAX_STATIC_SHARED {
            self.allow_shared(shared_bytes)?;
        }
        let captured = graph::captures(&self.module);
        let code = if cooperative {
            let launch = symbols::cuLaunchCooperativeKernel;
            // SAFETY: the caller vouches for the parameters.
            unsafe { launch(self.function, blocks, 1, 1, threads, 1, 1, shared_bytes, stream, parameters) }
        } else if self.tier == Tier::Sm90a {
            // Every kernel of this tier waits for those before it by itself, so it may be started early. Graphs know
            // that from CUDA 12.3 on.
            let early = !captured || info::version()? >= info::Version { major: 12, minor: 3 };
            let attributes = [
                (LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, early.into()),
                (LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, cluster),
            ]
            .map(|(id, x)| LaunchAttribute {
                id,
                padding: 0,
                value: [x, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
            });
            let mut config = LaunchConfig {
                grid: [blocks, 1, 1],
                block: [threads, 1, 1],
                shared_bytes,
                stream,
                attributes: attributes.as_ptr(),
                attribute_count: if cluster > 1 { 2 } else { 1 },
            };
            // SAFETY: the caller vouches for the parameters.
            unsafe { symbols::cuLaunchKernelEx((&raw mut config).cast(), self.function, parameters, ptr::null_mut()) }
        } else {
            // SAFETY: as above.
            unsafe {
                symbols::cuLaunchKernel(
                    self.function,
                    blocks,
                    1,
                    1,
                    threads,
                    1,
                    1,
                    shared_bytes,
                    stream,
                    parameters,
                    ptr::null_mut(),
                )
            }
        };
        check_code(self.name, code)
    }
}

/// No launch of its kernels may still be queued.
impl Drop for Module {
    fn drop(&mut self) {
        if let Ok(_entered) = self.context.enter_relaxed() {
            // SAFETY: the module is loaded, and nothing else has it.
            unsafe {
                match self.library {
                    Some(library) => symbols::cuLibraryUnload(library),
                    None => symbols::cuModuleUnload(self.handle),
                }
            };
        }
    }
}

fn explain(error: Error, ptx: &str, cure: &str, log: &[u8]) -> Error {
    let Some(code) = error.driver_code() else { return error };
    let log = CStr::from_bytes_until_nul(log).unwrap_or_default().to_string_lossy();
    let message = match (code, info::version()) {
        (UNSUPPORTED_PTX_VERSION, Ok(driver)) => format!(
            "{error}; it is PTX {}, which this driver, for CUDA {driver}, cannot read: update the driver, or {cure}",
            ptx.split(".version").nth(1).and_then(|rest| rest.split_whitespace().next()).unwrap_or_default()
        ),
        _ if log.is_empty() => return error,
        _ => format!("{error}; the driver's compiler says:\n{}", log.trim_end()),
    };
    Error::new(ErrorKind::Driver, message).with_code(code)
}

/// Four `CUtensorMap`s.
#[repr(C, align(64))]
pub(super) struct EncodedMaps(pub [[u64; 16]; 4]);

impl EncodedMaps {
    /// A kernel prefetches all its maps, so those that are not given repeat the last.
    pub fn new(maps: &[TensorMap]) -> Result<Self> {
        // The swizzle, and the reads of the L2 cache, are 128 bytes wide.
        const SWIZZLE: u32 = 3;
        const L2: u32 = 2;
        let mut encoded = Self([[0; 16]; 4]);
        for (index, map) in maps.iter().enumerate() {
            let dtype = match map.dtype {
                DType::I8 => 0,
                DType::F16 => 6,
                DType::F32 => 7,
                DType::BF16 => 9,
                _ => 8,
            };
            let (TensorMap { mut shape, mut strides, .. }, mut steps) = (*map, [1u32; 4]);
            let mut box_shape = [map.box_shape[0], map.box_shape[1], 1, 1];
            let to = encoded.0[index].as_mut_ptr().cast();
            let from = map.address as *mut c_void;
            let shape = shape.as_mut_ptr().cast();
            let strides = strides.as_mut_ptr().cast();
            // SAFETY: the arrays are long enough for the axes, and the map is 128 aligned bytes.
            let code = unsafe {
                if let Some(mut walk) = map.walk {
                    let [channels, pixels] = map.box_shape;
                    let steps = walk.steps.as_mut_ptr().cast();
                    let lower = walk.lower.as_mut_ptr().cast();
                    let upper = walk.upper.as_mut_ptr().cast();
                    let encode = symbols::cuTensorMapEncodeIm2col;
                    encode(to, dtype, 4, from, shape, strides, lower, upper, channels, pixels, steps, 0, SWIZZLE, L2, 0)
                } else {
                    let box_shape = box_shape.as_mut_ptr().cast();
                    let steps = steps.as_mut_ptr().cast();
                    symbols::cuTensorMapEncodeTiled(
                        to,
                        dtype,
                        map.axes as _,
                        from,
                        shape,
                        strides,
                        box_shape,
                        steps,
                        0,
                        SWIZZLE,
                        L2,
                        0,
                    )
                }
            };
            check_code("describing an operand to TMA", code).map_err(|error| error.during(format_args!("{map:?}")))?;
            let last = encoded.0[index];
            encoded.0[index..].fill(last);
        }
        Ok(encoded)
    }
}
