//! Users' own kernels: a module of them on a device, and their launches.

mod arguments;
mod call;
mod elements;
mod matrices;
mod staging;

use std::fmt;
use std::sync::Arc;

pub use arguments::{In, InOut, Out, Untyped};
pub use call::Call;
use foldhash::HashMap;

use crate::backend::cuda::Loaded;
use crate::backend::in_parallel;
use crate::error::invalid;
use crate::plan::launch::{Limits, Request};
use crate::plan::signature::{Signature, signatures};
use crate::{Device, DeviceKind, Error, Result, Tier};

/// Kernels that are ready to launch on a device.
///
/// A GPU runs the PTX. The CPU and the emulator run the kernel crate's own source, which the program links.
///
/// ```
/// use ironwarp::{Device, In, Module, Out};
/// use ironwarp_gpu::prelude::*;
///
/// #[kernel]
/// pub fn multiply_them(dest: Output<f32>, a: &[f32], b: &[f32]) {
///     for (i, product) in dest {
///         *product = a[i] * b[i];
///     }
/// }
///
/// # let ptx = "";
/// let module = Module::new(ptx, &Device::emulator())?;
/// let mut dest = [0.0; 2];
/// multiply_them::launch(module.covering(2), Out(&mut dest), In(&[2.0, 3.0]), In(&[4.0, 5.0]))?;
/// assert_eq!(dest, [8.0, 15.0]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[derive(Clone)]
pub struct Module(Arc<Contents>);

struct Contents {
    device: Device,
    kernels: Vec<Signature>,
    /// The position of each in `kernels`.
    by_name: HashMap<String, usize>,
    /// On a GPU.
    loaded: Option<Loaded>,
    /// Whether its PTX loads tiles with TMA.
    has_tensor_maps: bool,
}

/// Of the modules that the builder's `every_arch` has joined, the last that a GPU of this tier runs, and whether it is Hopper's.
fn best_generation(ptx: &str, tier: Tier) -> (&str, bool) {
    let is_for = |module: &str, tier: Tier| module.contains(&format!(".target {tier}"));
    let fits = |module: &&str| !Tier::ALL.iter().any(|&later| later > tier && is_for(module, later));
    let mut modules = ptx.split("// ironwarp: the next generation");
    let first = modules.next().unwrap_or(ptx);
    let best = modules.filter(fits).last().unwrap_or(first);
    (best, is_for(best, Tier::Sm90a))
}

impl Contents {
    /// A kernel's position in a GPU's module.
    #[inline]
    fn position_of(&self, name: &str) -> Result<usize> {
        self.by_name.get(name).copied().ok_or_else(|| {
            let names: Vec<_> = self.kernels.iter().map(|kernel| kernel.name.as_str()).collect();
            invalid!("the module has no such kernel, only {}", names.join(", "))
        })
    }
}

impl Module {
    /// Has a GPU's driver compile `ptx`, from `ironwarp-builder` or any other compiler. Other devices do not read it.
    pub fn new(ptx: &str, device: &Device) -> Result<Self> {
        let Some(gpu) = device.backend.gpu() else {
            let (kernels, by_name) = Default::default();
            return Ok(Self(Arc::new(Contents {
                device: device.clone(),
                kernels,
                by_name,
                loaded: None,
                has_tensor_maps: false,
            })));
        };
        let ptx = ptx.trim_start_matches('\u{feff}').trim_end_matches('\0');
        let (ptx, has_tensor_maps) = best_generation(ptx, device.tier);
        let kernels = signatures(ptx);
        if kernels.is_empty() {
            return Err(invalid!("Module::new: the text has no `.entry`: it must be PTX with a kernel in it"));
        }
        let names = || kernels.iter().map(|kernel| kernel.name.as_str());
        let loaded = Some(Loaded::new(gpu, ptx, names(), device.backend.target.shared_bytes)?);
        let by_name = names().map(str::to_owned).zip(0..).collect();
        Ok(Self(Arc::new(Contents { device: device.clone(), kernels, by_name, loaded, has_tensor_maps })))
    }

    /// Where its kernels run.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// A launch of `blocks` blocks of `threads` threads.
    pub fn grid(&self, blocks: impl Into<Dims>, threads: impl Into<Dims>) -> Launch<'_> {
        let request = Request { size: blocks.into().0, covering: false, threads: None, shared_bytes: Some(0) };
        Launch { module: self, request }.threads(threads)
    }

    /// A launch with a thread for each of `len` elements, or for each place in `[width, height]`, and the few more that
    /// fill the last blocks. A block has 256 threads or 32 × 8, or fewer if the kernel needs that. With no elements
    /// nothing runs.
    pub fn covering(&self, len: impl Into<Dims>) -> Launch<'_> {
        Launch {
            module: self,
            request: Request { size: len.into().0, covering: true, threads: None, shared_bytes: Some(0) },
        }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Module(on {})", self.0.device)
    }
}

/// Sizes along x, y and z: a number, `[x, y]` or `[x, y, z]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dims([usize; 3]);

impl From<usize> for Dims {
    fn from(x: usize) -> Self {
        Self([x, 1, 1])
    }
}

impl From<[usize; 2]> for Dims {
    fn from([x, y]: [usize; 2]) -> Self {
        Self([x, y, 1])
    }
}

impl From<[usize; 3]> for Dims {
    fn from(sizes: [usize; 3]) -> Self {
        Self(sizes)
    }
}

/// How many blocks of a kernel run at once. [`Launch::occupancy`] gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Occupancy {
    /// As the kernel's threads, registers and shared memory allow.
    pub blocks_per_multiprocessor: usize,
    /// The CPU has one for each core, and the emulator just one.
    pub multiprocessors: usize,
}

impl Occupancy {
    /// The grid that fills the device once.
    pub fn blocks(&self) -> usize {
        self.blocks_per_multiprocessor * self.multiprocessors
    }
}

/// The blocks, threads and shared memory of a launch. A kernel's `launch` takes one first, and checks it.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Launch<'a> {
    module: &'a Module,
    request: Request,
}

impl<'a> Launch<'a> {
    /// The same, with this many threads in a block.
    pub fn threads(mut self, threads: impl Into<Dims>) -> Self {
        self.request.threads = Some(threads.into().0);
        self
    }

    /// The same, with this many bytes of dynamic shared memory for each block.
    pub fn shared(mut self, bytes: usize) -> Self {
        self.request.shared_bytes = Some(bytes);
        self
    }

    /// The same, with as much dynamic shared memory as a block of the kernel can have. A pipeline of tiles fills that with stages.
    pub fn all_shared(mut self) -> Self {
        self.request.shared_bytes = None;
        self
    }

    /// How many blocks of the kernel with this `name` run at once, with this launch's threads and shared memory.
    pub fn occupancy(self, name: &str) -> Result<Occupancy> {
        let module = &*self.module.0;
        let query = || {
            let one_block = Request { size: self.request.size.map(|size| size.clamp(1, 2)), ..self.request };
            let Some(loaded) = &module.loaded else {
                one_block.geometry(Limits::ON_HOST, None)?;
                let cores =
                    if module.device.kind() == DeviceKind::Cpu { in_parallel(rayon::current_num_threads)? } else { 1 };
                return Ok(Occupancy { blocks_per_multiprocessor: 1, multiprocessors: cores });
            };
            let kernel = module.position_of(name)?;
            let geometry = one_block.geometry(loaded.limits(kernel), None)?.expect("the request is not empty");
            let multiprocessors = module.device.backend.target.multiprocessors as usize;
            Ok(Occupancy { blocks_per_multiprocessor: loaded.resident_blocks(kernel, geometry)?, multiprocessors })
        };
        query().map_err(|error: Error| error.during(format_args!("the occupancy of kernel {name}")))
    }

    /// Starts a call of a kernel that has no typed launcher, because its PTX comes from elsewhere. That needs a GPU.
    ///
    /// ```no_run
    /// # use ironwarp::{DType, Device, Module, Tensor};
    /// # let (ptx, gpu) = ("", Device::cuda(0)?);
    /// # let (x, y) = (Tensor::ones([100], DType::F32, &gpu)?, Tensor::ones([100], DType::F32, &gpu)?);
    /// let module = Module::new(ptx, &gpu)?;
    /// // SAFETY: these are the parameters of `saxpy(int n, float a, float *x, float *y)`.
    /// unsafe { module.covering(100).kernel("saxpy").arg(100i32).arg(2f32).arg(&x).arg(&y).launch() }?;
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn kernel(self, name: &'a str) -> Call<'a> {
        Call::new(self, name, None)
    }
}
