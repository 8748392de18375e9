//! The three engines behind [`Device`](crate::Device): memory, transfers, and running plans.

pub(crate) mod cuda;
mod emulator;
mod host;
mod operations;
mod pool;
pub(crate) mod recording;
mod sequences;

use std::collections::BTreeMap;
use std::sync::{LazyLock, Weak};

use parking_lot::Mutex;

use self::cuda::Gpu;
use self::emulator::Emulator;
use self::pool::{Block, Pool};
use self::recording::Arena;
use crate::error::invalid;
use crate::plan::{Target, Tier};
use crate::{Error, ErrorKind, Result};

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
}

/// Memory on a device, which goes back to its pool when dropped.
pub(crate) struct Buffer {
    backend: &'static Backend,
    block: Block,
    /// Where it goes instead, if it was born in a recording that still lives.
    arena: Weak<Arena>,
}

impl Buffer {
    /// Aligned to a packet at least.
    pub fn address(&self) -> u64 {
        self.block.address
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        match self.arena.upgrade() {
            _ if self.block.bytes == 0 => {}
            Some(arena) => arena.put(self.block),
            None => self.backend.recycle(self.block),
        }
    }
}

impl Backend {
    fn on_host(engine: Engine, label: &str, description: String) -> Self {
        let target = Target { tier: Tier::Sm70, capability: 70, multiprocessors: 4, shared_bytes: 48 << 10 };
        Self { engine, label: label.to_owned(), description, target, pool: Pool::new(1 << 30) }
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
        let backend = Box::leak(Box::new(Self { engine, label: format!("cuda:{index}"), description, target, pool }));
        Ok(open.entry(index).or_insert(backend))
    }

    pub fn gpu(&self) -> Option<&Gpu> {
        if let Engine::Cuda(gpu) = &self.engine { Some(gpu) } else { None }
    }

    /// Memory with unspecified contents.
    pub fn allocate(&'static self, bytes: usize) -> Result<Buffer> {
        let arena = recording::arena(self);
        if bytes == 0 {
            return Ok(Buffer { backend: self, block: Block { address: 0, bytes: 0 }, arena });
        }
        let block = match arena.upgrade().and_then(|arena| arena.take(bytes)).or_else(|| self.pool.take(bytes)) {
            Some(block) => block,
            None => self.allocate_new(bytes)?,
        };
        if let Engine::Emulator(emulator) = &self.engine {
            // A recording's steps may use one block at several sizes.
            let bytes = if arena.strong_count() > 0 { block.bytes } else { bytes };
            // SAFETY: the block is host memory of at least this size, and nothing else has it.
            unsafe { emulator.adopt(block.address, bytes) };
        }
        Ok(Buffer { backend: self, block, arena })
    }

    fn recycle(&self, block: Block) {
        if let Engine::Emulator(emulator) = &self.engine {
            emulator.forget(block.address);
        }
        self.pool.put(block, |block| self.free(block));
    }

    fn allocate_new(&self, wanted: usize) -> Result<Block> {
        let bytes = pool::block_size(wanted);
        let attempt = || self.gpu().map_or_else(|| Ok(host::allocate(bytes)), |gpu| gpu.allocate(bytes));
        let address = match attempt()? {
            Some(address) => Some(address),
            None => {
                self.release_cached();
                attempt()?
            }
        };
        address.map(|address| Block { address, bytes }).ok_or_else(|| {
            let memory = self.gpu().and_then(|gpu| gpu.free_and_total_memory().ok());
            let left =
                memory.map(|(free, total)| format!(": {free} of its {total} bytes are free")).unwrap_or_default();
            Error::new(ErrorKind::OutOfMemory, format!("{} has no room for {wanted} bytes{left}", self.label))
        })
    }

    fn free(&self, block: Block) {
        // SAFETY: blocks come from `allocate_new`, and the pool gives each up once.
        unsafe { self.gpu().map_or_else(|| host::free(block.address, block.bytes), |gpu| gpu.free(block.address)) }
    }

    pub fn release_cached(&self) {
        self.pool.clear(|block| self.free(block));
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
