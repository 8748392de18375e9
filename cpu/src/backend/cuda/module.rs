//! A user's PTX on a GPU, and launches of its kernels.

use std::ffi::c_void;
use std::ptr;

use super::function::{EncodedMaps, FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, Module};
use super::status::check_code;
use super::{Gpu, panics, symbols};
use crate::Result;
use crate::hooks;
use crate::plan::TensorMap;
use crate::plan::launch::{Arguments, Geometry, Limits};

const FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: u32 = 0;
const FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: u32 = 1;

pub(crate) struct Loaded {
    gpu: &'static Gpu,
    /// In the order of their names.
    kernels: Vec<(*mut c_void, Limits)>,
    _module: Module,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Loaded {}
// SAFETY: as above.
unsafe impl Sync for Loaded {}

impl Loaded {
    /// `shared_bytes` is the most that a block of this GPU can have.
    pub fn new<'a>(
        gpu: &'static Gpu,
        ptx: &str,
        names: impl Iterator<Item = &'a str>,
        shared_bytes: u32,
    ) -> Result<Self> {
        gpu.check_not_forked()?;
        let _entered = gpu.context.enter_relaxed()?;
        let module = Module::compile(gpu.context, "the module", ptx, "make the PTX with an older compiler")?;
        panics::listen(gpu, &module, ptx)?;
        let prepare = |name| {
            let function = module.function(name)?;
            let attribute = |attribute| {
                let mut value = 0u32;
                // SAFETY: the driver writes one integer.
                check_code(name, unsafe { symbols::cuFuncGetAttribute((&raw mut value).cast(), attribute, function) })?;
                Ok::<_, crate::Error>(value)
            };
            let threads = attribute(FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
            let shared_bytes = shared_bytes.saturating_sub(attribute(FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?);
            // This only lifts a limit: how much of the cache becomes shared memory follows each launch.
            let most = FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function is loaded.
            check_code(name, unsafe { symbols::cuFuncSetAttribute(function, most, shared_bytes as i32) })?;
            Ok((function, Limits { threads, shared_bytes }))
        };
        Ok(Self { gpu, kernels: names.map(prepare).collect::<Result<_>>()?, _module: module })
    }

    pub fn limits(&self, kernel: usize) -> Limits {
        self.kernels[kernel].1
    }

    /// The bytes of a `CUtensorMap`.
    pub fn encode(&self, map: TensorMap) -> Result<[u64; 16]> {
        let _entered = self.gpu.context.enter_relaxed()?;
        Ok(EncodedMaps::new(&[map])?.0[0])
    }

    /// The blocks of such a launch that one multiprocessor holds.
    pub fn resident_blocks(&self, kernel: usize, geometry: Geometry) -> Result<usize> {
        let threads = geometry.threads.iter().product::<u32>() as i32;
        let shared_bytes = geometry.shared_bytes as usize;
        let function = self.kernels[kernel].0;
        let _entered = self.gpu.context.enter_relaxed()?;
        let mut blocks = 0i32;
        // SAFETY: the function is loaded, and the driver writes one integer.
        check_code("asking the driver", unsafe {
            symbols::cuOccupancyMaxActiveBlocksPerMultiprocessor(
                (&raw mut blocks).cast(),
                function,
                threads,
                shared_bytes,
            )
        })?;
        Ok(blocks as usize)
    }

    /// # Safety
    /// The arguments must be right for the kernel.
    #[inline]
    pub unsafe fn launch(&self, kernel: usize, name: &str, geometry: Geometry, arguments: &Arguments) -> Result<()> {
        let Geometry { blocks: [bx, by, bz], threads: [tx, ty, tz], shared_bytes } = geometry;
        let function = self.kernels[kernel].0;
        let _entered = self.gpu.context.enter()?;
        let stream = self.gpu.stream();
        let mut addresses = arguments.addresses_in_ptx();
        let addresses = addresses.as_mut_ptr().cast();
        // SAFETY: the caller vouches for the arguments.
        check_code(name, unsafe {
            symbols::cuLaunchKernel(function, bx, by, bz, tx, ty, tz, shared_bytes, stream, addresses, ptr::null_mut())
        })
    }
}

/// The module goes once its launches are done. If the context is lost, they are.
impl Drop for Loaded {
    fn drop(&mut self) {
        hooks::wait_in_drop(|| _ = self.gpu.synchronize());
    }
}
