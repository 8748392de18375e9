//! The three engines behind [`Device`](crate::Device): memory, transfers, and running plans.

mod analysis;
mod buffer;
pub(crate) mod cuda;
mod emulator;
mod host;
mod operations;
mod order;
mod pool;
pub(crate) mod recording;
mod sequences;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use parking_lot::Mutex;

pub(crate) use self::buffer::Buffer;
use self::cuda::Gpu;
use self::emulator::Emulator;
pub(crate) use self::host::in_parallel;
use self::order::Cooling;
pub(crate) use self::order::Intent;
use self::pool::Pool;
use crate::Result;
use crate::error::invalid;
use crate::plan::{Target, Tier};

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
    cooling: Cooling,
}

impl Backend {
    fn on_host(engine: Engine, label: &str, description: String) -> Self {
        let target = Target { tier: Tier::Sm70, capability: 70, multiprocessors: 4, shared_bytes: 48 << 10 };
        Self {
            engine,
            label: label.to_owned(),
            description,
            target,
            pool: Pool::new(1 << 30),
            cooling: Cooling::default(),
        }
    }

    pub fn host() -> &'static Self {
        static HOST: LazyLock<Backend> = LazyLock::new(|| Backend::on_host(Engine::Host, "cpu", host::description()));
        &HOST
    }

    pub fn emulator() -> &'static Self {
        static EMULATOR: LazyLock<Backend> = LazyLock::new(|| {
            Backend::on_host(Engine::Emulator(Emulator::default()), "emulator", "GPU kernels on the host".to_owned())
        });
        &EMULATOR
    }

    pub fn cuda(index: usize) -> Result<&'static Self> {
        static OPEN: Mutex<BTreeMap<usize, &'static Backend>> = Mutex::new(BTreeMap::new());
        let mut open = OPEN.lock();
        if let Some(backend) = open.get(&index) {
            return Ok(backend);
        }
        let info = cuda::info::gpu(index)?;
        let (target, description, pool) = (info.target()?, info.name()?, Pool::new(info.total_memory()? / 4));
        let engine = Engine::Cuda(Box::new(Gpu::open(&info)?));
        let (label, cooling) = (format!("cuda:{index}"), Cooling::default());
        let backend = Box::leak(Box::new(Self { engine, label, description, target, pool, cooling }));
        Ok(open.entry(index).or_insert(backend))
    }

    pub fn gpu(&self) -> Option<&Gpu> {
        if let Engine::Cuda(gpu) = &self.engine { Some(gpu) } else { None }
    }

    /// # Safety
    /// The bytes from `to` on must lie in a live [`Buffer`] of this device.
    pub unsafe fn upload(&self, to: u64, bytes: &[u8]) -> Result<()> {
        match self.gpu() {
            _ if bytes.is_empty() => {}
            _ if recording::is_open() => {
                return Err(invalid!("record: a graph cannot hold data from the host; make that tensor before"));
            }
            Some(gpu) => gpu.upload(to, bytes)?,
            // SAFETY: the caller vouches for the destination, and the lock keeps other threads off it.
            None => host::locked(true, || unsafe { (to as *mut u8).copy_from(bytes.as_ptr(), bytes.len()) }),
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Self::upload`].
    pub unsafe fn download(&self, from: u64, bytes: &mut [u8]) -> Result<()> {
        match self.gpu() {
            _ if bytes.is_empty() => {}
            Some(gpu) => gpu.download(from, bytes)?,
            // SAFETY: the caller vouches for the source, and the lock keeps writers off it.
            None => host::locked(false, || unsafe { bytes.as_mut_ptr().copy_from(from as *const u8, bytes.len()) }),
        }
        Ok(())
    }
}
