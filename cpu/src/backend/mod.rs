//! The three engines behind a device: memory, transfers, and running operations.

mod buffer;
mod claims;
pub(crate) mod cuda;
mod deferral;
mod emulator;
pub(crate) mod fork;
mod host;
mod known_range;
mod lent;
pub(crate) mod operations;
mod pool;
mod quarantine;
mod queue;
pub(crate) mod recording;
mod report;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use parking_lot::Mutex;

pub(crate) use self::buffer::Buffer;
pub(crate) use self::claims::{Claims, Intent};
use self::cuda::Gpu;
pub(crate) use self::deferral::FORGET_RECIPE;
use self::emulator::Emulator;
pub(crate) use self::emulator::call_in_parallel;
use self::fork::HeldOff;
pub(crate) use self::host::{in_parallel, zeroed};
pub(crate) use self::known_range::{KnownRange, Repeats, Version};
use self::lent::SetAside;
use self::pool::Pool;
use self::quarantine::Quarantine;
pub(crate) use self::queue::{KernelsOnly, Operation, Queue};
use self::report::IdleReports;
pub(crate) use self::report::{Ready, Report};
use crate::Result;
use crate::error::invalid;
use crate::plan::Target;

pub(crate) enum Engine {
    Cuda(Box<Gpu>),
    Host,
    Emulator(Emulator),
}

/// A device's state. It lasts as long as the process, so a tensor cannot outlive it.
pub(crate) struct Backend {
    pub engine: Engine,
    pub label: String,
    pub description: String,
    pub target: Target,
    pool: Pool,
    quarantine: Quarantine,
    set_aside: SetAside,
    reports: IdleReports,
}

impl Backend {
    /// The pool keeps at most `pool_limit` bytes.
    fn new(engine: Engine, label: String, description: String, target: Target, pool_limit: usize) -> Self {
        let pool = Pool::new(pool_limit);
        Self {
            engine,
            label,
            description,
            target,
            pool,
            quarantine: Quarantine::default(),
            set_aside: SetAside::default(),
            reports: Default::default(),
        }
    }

    fn on_host(engine: Engine, label: &str, description: String) -> Self {
        Self::new(engine, label.to_owned(), description, Target::HOST, 1 << 30)
    }

    pub fn host() -> &'static Self {
        static HOST: LazyLock<Backend> = LazyLock::new(|| Backend::on_host(Engine::Host, "cpu", host::description()));
        fork::watch();
        let _held_off = HeldOff::new();
        &HOST
    }

    pub fn emulator() -> &'static Self {
        static EMULATOR: LazyLock<Backend> = LazyLock::new(|| {
            Backend::on_host(Engine::Emulator(Emulator::default()), "emulator", "GPU kernels on the host".to_owned())
        });
        fork::watch();
        let _held_off = HeldOff::new();
        &EMULATOR
    }

    pub fn cuda(index: usize) -> Result<&'static Self> {
        static OPEN: Mutex<BTreeMap<usize, &'static Backend>> = Mutex::new(BTreeMap::new());
        fork::watch();
        let _held_off = HeldOff::new();
        let mut open = OPEN.lock();
        if let Some(backend) = open.get(&index) {
            return Ok(backend);
        }
        let info = cuda::info::gpu(index)?;
        let target = info.target()?;
        let description = info.name()?;
        let pool_limit = info.total_memory()? / 4;
        let engine = Engine::Cuda(Box::new(Gpu::open(&info)?));
        let backend = Self::new(engine, format!("cuda:{index}"), description, target, pool_limit);
        Ok(open.entry(index).or_insert(Box::leak(Box::new(backend))))
    }

    pub fn gpu(&self) -> Option<&Gpu> {
        if let Engine::Cuda(gpu) = &self.engine { Some(gpu) } else { None }
    }

    /// The most bytes that its pool keeps.
    #[inline]
    pub fn pool_limit(&self) -> usize {
        self.pool.limit
    }

    /// What must come before any of its locks is taken, and last until they are free: see [`fork`].
    #[inline]
    fn guard_against_fork(&self) -> Result<Option<HeldOff>> {
        match self.gpu() {
            Some(gpu) => gpu.check_not_forked().map(|()| None),
            None => Ok(Some(HeldOff::new())),
        }
    }

    /// Copies `bytes` to the address `to`, and waits for that.
    ///
    /// # Safety
    /// So many bytes from `to` on must lie in `buffer`, which is this device's.
    pub unsafe fn upload(&self, buffer: &Buffer, to: u64, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        if recording::is_open() {
            return Err(invalid!("record: a graph cannot hold data from the host; make that tensor before"));
        }
        Claims::of(buffer.usage(), Intent::Write).hold(self, || {
            if let Some(gpu) = self.gpu() {
                return gpu.upload(to, bytes);
            }
            // SAFETY: the caller vouches for the destination, and the claim keeps other threads off it.
            unsafe { (to as *mut u8).copy_from(bytes.as_ptr(), bytes.len()) };
            Ok(())
        })
    }

    /// Fills `bytes` from the address `from`, once the work that writes there is done.
    ///
    /// # Safety
    /// As for [`Self::upload`].
    pub unsafe fn download(&self, buffer: &Buffer, from: u64, bytes: &mut [u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        Claims::of(buffer.usage(), Intent::Read).hold(self, || {
            if let Some(gpu) = self.gpu() {
                return gpu.download(from, bytes);
            }
            // SAFETY: the caller vouches for the source, and the claim keeps writers off it.
            unsafe { bytes.as_mut_ptr().copy_from(from as *const u8, bytes.len()) };
            Ok(())
        })
    }
}
