//! Pure functions from shapes, strides and addresses to launches.

pub(crate) mod attention;
pub(crate) mod conv;
pub(crate) mod csr;
pub(crate) mod dia;
pub(crate) mod elementwise;
#[cfg(feature = "fft")]
pub(crate) mod fft;
pub(crate) mod image;
pub(crate) mod index;
pub(crate) mod launch;
pub(crate) mod layout;
pub(crate) mod linalg;
pub(crate) mod matmul;
pub(crate) mod ordering;
pub(crate) mod random;
pub(crate) mod reduce;
pub(crate) mod rows;
pub(crate) mod scan;
pub(crate) mod signature;
pub(crate) mod sort;
pub(crate) mod stack;
pub(crate) mod stats;
mod target;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use ironwarp_gpu::kernels::{COMBINE_BYTES, Kernel};
use ironwarp_gpu::math::DType;

use self::elementwise::Splice;
pub(crate) use self::target::{Generation, MAX_LAUNCH_SECONDS, Target};
use crate::error::invalid;
use crate::{Error, Result};

/// A set of kernels, by the oldest GPUs that run it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Tier {
    /// Volta and later: every operation.
    Sm70,
    /// Ampere and later: adds `mma.sync` and `cp.async`.
    Sm80,
    /// Hopper: adds `wgmma` and TMA.
    Sm90a,
}

impl Tier {
    /// Every tier, lowest first.
    pub const ALL: &'static [Self] = &[Self::Sm70, Self::Sm80, Self::Sm90a];
}

/// `sm_70`, `sm_80` or `sm_90a`.
impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["sm_70", "sm_80", "sm_90a"][*self as usize])
    }
}

impl FromStr for Tier {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let tier = Self::ALL.iter().find(|tier| tier.to_string() == name);
        tier.copied().ok_or_else(|| invalid!("`{name}` is not a tier: they are sm_70, sm_80 and sm_90a"))
    }
}

/// The shape of a launch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    pub blocks: u32,
    pub shared_bytes: u32,
    pub cluster: u32,
    /// Whether its blocks wait for each other, so that all must run at once.
    pub cooperative: bool,
}

impl Grid {
    /// For a kernel that has no tiles. More blocks than a launch can have stay too many, so that the driver refuses.
    pub fn of(blocks: u64) -> Self {
        let blocks = blocks.try_into().unwrap_or(u32::MAX);
        Self { blocks, shared_bytes: COMBINE_BYTES, cluster: 1, cooperative: false }
    }

    /// As [`Self::of`], without shared memory.
    pub fn unshared(blocks: u64) -> Self {
        Self { shared_bytes: 0, ..Self::of(blocks) }
    }
}

/// A tensor as TMA sees it, innermost axis first.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TensorMap {
    pub address: u64,
    pub dtype: DType,
    /// Three or four. Images with a `walk` have four.
    pub axes: u32,
    pub shape: [u64; 4],
    /// Of the outer axes, in bytes.
    pub strides: [u64; 3],
    pub box_shape: [u32; 2],
    pub walk: Option<PixelWalk>,
}

/// The pixels that the lines of a box come from: those between two corners, which count from an image's first and last pixel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PixelWalk {
    pub lower: [i32; 2],
    pub upper: [i32; 2],
    pub steps: [u32; 4],
}

/// What a kernel takes: plain data.
pub(crate) trait Parameters: Copy + Send + Sync + 'static {}

impl<P: Copy + Send + Sync + 'static> Parameters for P {}

/// A device that runs kernels.
pub(crate) trait Launcher {
    /// Starts `kernel`. If there are `maps`, they are its second parameter.
    fn launch<P: Parameters>(&self, kernel: Kernel<P>, grid: Grid, parameters: P, maps: &[TensorMap]) -> Result<()>;

    /// Starts `kernel` with its holes filled.
    fn spliced<P: Parameters>(&self, kernel: Kernel<P>, grid: Grid, parameters: P, splice: &Splice) -> Result<()>;

    /// [Logs](log) something about the launches.
    fn log(&self, plan: fmt::Arguments) {
        log(plan);
    }
}

/// A launcher that starts nothing, and lists the kernels that it is given.
#[derive(Default)]
pub(crate) struct Rehearsal(RefCell<BTreeSet<&'static str>>);

impl Rehearsal {
    /// Those with holes are not among them.
    pub fn kernels(self) -> BTreeSet<&'static str> {
        self.0.into_inner()
    }
}

impl Launcher for Rehearsal {
    fn launch<P: Parameters>(&self, kernel: Kernel<P>, _: Grid, _: P, _: &[TensorMap]) -> Result<()> {
        self.0.borrow_mut().insert(kernel.name);
        Ok(())
    }

    fn spliced<P: Parameters>(&self, _: Kernel<P>, _: Grid, _: P, _: &Splice) -> Result<()> {
        Ok(())
    }

    fn log(&self, _: fmt::Arguments) {}
}

/// Prints a plan to stderr if `IRONWARP_LOG` is `plan`.
pub(crate) fn log(plan: fmt::Arguments) {
    static WANTED: LazyLock<bool> = LazyLock::new(|| std::env::var_os("IRONWARP_LOG").is_some_and(|log| log == "plan"));
    if *WANTED {
        use std::io::Write;
        let _ = writeln!(std::io::stderr(), "ironwarp: {plan}");
    }
}
