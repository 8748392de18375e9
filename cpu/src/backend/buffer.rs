//! Memory on a device: where it comes from, and where it goes when it is dropped.

use std::any::Any;
use std::mem;
use std::sync::{Arc, OnceLock, Weak};

use super::claims::{StreamSet, Usage};
use super::cuda::PinnedBlock;
use super::deferral::{Deferral, FORGET_RECIPE};
use super::emulator::MARGIN;
use super::pool::{self, Block};
use super::recording::{self, Arena};
use super::{Backend, Engine, host};
use crate::{Error, ErrorKind, Result, hooks};

enum Home {
    /// The device's pool or, while it lives, the recording that the buffer was born in.
    Pool(Weak<Arena>),
    /// The memory lasts until this is dropped.
    Owner(Box<dyn Send + Sync>),
}

pub(crate) struct Buffer {
    backend: &'static Backend,
    block: Block,
    usage: Usage,
    deferral: Deferral,
    /// What [gradients](crate::tensor::tape) keep of it, if they have met it.
    pub tape_notes: OnceLock<Box<dyn Any + Send + Sync>>,
    home: Home,
}

impl Buffer {
    /// Aligned to a packet at least, unless it is another library's.
    pub fn address(&self) -> u64 {
        self.block.address
    }

    /// What work on it claims.
    #[inline]
    pub fn usage(&self) -> &Usage {
        &self.usage
    }

    #[inline]
    pub fn deferral(&self) -> &Deferral {
        &self.deferral
    }

    /// It is 0 for another library's.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.block.bytes
    }

    /// Notes that it can be written to without a claim, through a pointer that is not ours.
    pub fn share(&self) {
        self.usage.known_range.expose();
        self.deferral.share();
    }

    /// Waits until the device has no work left on it, so that the host or its owner can use it. Nothing else may have it.
    pub fn settle(&self) -> Result<()> {
        let _guard = self.backend.guard_against_fork()?;
        if let Some(gpu) = self.backend.gpu() {
            if self.usage.has_foreign_work() {
                self.usage.wait_for_foreign_work(gpu);
            }
            gpu.streams.wait_for(self.usage.ever())?;
            self.usage.clear();
        }
        self.share();
        self.usage.take_failure()
    }

    pub(super) fn is_from(&self, arena: &Arc<Arena>) -> bool {
        matches!(&self.home, Home::Pool(own) if own.as_ptr() == Arc::as_ptr(arena))
    }

    /// Its size, unless it is another library's.
    pub(super) fn own_bytes(&self) -> Option<usize> {
        matches!(self.home, Home::Pool(_)).then_some(self.block.bytes)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.deferral.is_pending()
            && let Some(forget_recipe) = FORGET_RECIPE.get()
        {
            forget_recipe(self);
        }
        let Self { backend, block, .. } = *self;
        let home = mem::replace(&mut self.home, Home::Pool(Weak::new()));
        let users = self.usage.ever();
        // A forked child has nothing of its parent's GPU to give back.
        if backend.gpu().is_some_and(|gpu| gpu.check_not_forked().is_err()) {
            return;
        }
        match home {
            _ if self.usage.has_foreign_work() => {
                backend.set_aside.add(Self {
                    backend,
                    block,
                    usage: Usage::new(users),
                    deferral: Deferral::new(),
                    tape_notes: OnceLock::new(),
                    home,
                });
            }
            Home::Owner(owner) => {
                if let Some(gpu) = backend.gpu() {
                    // If the context is lost, no work is left.
                    hooks::wait_in_drop(|| _ = gpu.streams.wait_for(users));
                    gpu.drop_in_context(owner);
                }
            }
            Home::Pool(_) if block.bytes == 0 => {}
            Home::Pool(arena) => {
                let _guard = backend.guard_against_fork();
                match arena.upgrade() {
                    Some(arena) => arena.put(block, users),
                    None => backend.recycle(block, users),
                }
            }
        }
    }
}

impl Backend {
    fn stream(&self) -> StreamSet {
        self.gpu().map_or(1, |gpu| gpu.streams.current())
    }

    /// Memory with unspecified contents, for this thread's stream.
    pub fn allocate(&'static self, bytes: usize) -> Result<Buffer> {
        let _guard = self.guard_against_fork()?;
        let arena = recording::arena(self);
        let stream = self.stream();
        let block = match bytes {
            0 => Block { address: 0, bytes, stream },
            _ if let Some(block) = arena.upgrade().and_then(|arena| arena.take(bytes, stream)) => block,
            _ => self.pool.take(bytes, stream).map_or_else(|| self.allocate_new(bytes, stream), Ok)?,
        };
        if let (Engine::Emulator(emulator), 1..) = (&self.engine, bytes) {
            // A recording's steps may use one block at several sizes.
            let bytes = if arena.strong_count() > 0 { block.bytes } else { bytes };
            // SAFETY: the block is host memory of at least this size, and nothing else has it.
            unsafe { emulator.adopt(block.address, bytes) };
        }
        Ok(Buffer {
            backend: self,
            block,
            usage: Usage::new(stream),
            deferral: Deferral::new(),
            tape_notes: OnceLock::new(),
            home: Home::Pool(arena),
        })
    }

    /// Host memory with unspecified contents that the device can address.
    pub fn allocate_pinned(&'static self, bytes: usize) -> Result<Buffer> {
        let Some(gpu) = self.gpu() else { return self.allocate(bytes.max(1)) };
        let block = PinnedBlock::new(gpu, bytes.max(1))?;
        let buffer = self.borrow(block.address(), block);
        buffer.usage.clear();
        Ok(buffer)
    }

    /// Memory that lasts as long as `owner`, and that this thread's stream may be writing to.
    pub fn borrow(&'static self, address: u64, owner: impl Send + Sync + 'static) -> Buffer {
        let block = Block { address, bytes: 0, stream: self.stream() };
        let usage = Usage::new(block.stream);
        let buffer = Buffer {
            backend: self,
            block,
            usage,
            deferral: Deferral::new(),
            tape_notes: OnceLock::new(),
            home: Home::Owner(Box::new(owner)),
        };
        buffer.share();
        buffer
    }

    /// `users` may still have work queued on it.
    pub(super) fn recycle(&self, block: Block, users: StreamSet) {
        let ready = match &self.engine {
            Engine::Cuda(gpu) if users & !block.stream != 0 => {
                self.quarantine.exchange(&gpu.streams, block, users & !block.stream)
            }
            Engine::Emulator(emulator) => Some(block).inspect(|block| emulator.forget(block.address)),
            _ => Some(block),
        };
        let evicted = ready.map(|block| self.pool.put(block)).unwrap_or_default();
        let free = || evicted.iter().for_each(|&block| self.free(block));
        if self.gpu().is_some() && !evicted.is_empty() { hooks::wait_in_drop(free) } else { free() }
    }

    /// The spare bytes at each end of a block of host memory.
    fn margin(&self) -> usize {
        if let Engine::Emulator(_) = self.engine { MARGIN } else { 0 }
    }

    fn allocate_new(&self, wanted: usize, stream: StreamSet) -> Result<Block> {
        if self.set_aside.is_much() {
            self.release_set_aside();
            if let Some(block) = self.pool.take(wanted, stream) {
                return Ok(block);
            }
        }
        let bytes = pool::block_size(wanted);
        let mut address = self.ask_for(bytes)?;
        if address.is_none() {
            self.release_cached();
            address = self.ask_for(bytes)?;
        }
        let address = address.ok_or_else(|| self.no_room(wanted))?;
        Ok(Block { address, bytes, stream })
    }

    /// Asks the driver or the system for memory. It is `None` if they have none.
    fn ask_for(&self, bytes: usize) -> Result<Option<u64>> {
        match self.gpu() {
            Some(gpu) => gpu.allocate(bytes),
            None => Ok(host::allocate(bytes + 2 * self.margin()).map(|start| start + self.margin() as u64)),
        }
    }

    fn no_room(&self, wanted: usize) -> Error {
        let mut message = format!("{} has no room for {wanted} bytes", self.label);
        if let Some(Ok((free, total))) = self.gpu().map(|gpu| gpu.free_and_total_memory()) {
            message += &format!(": {free} of its {total} bytes are free");
        }
        Error::new(ErrorKind::OutOfMemory, message)
    }

    fn free(&self, Block { address, bytes, .. }: Block) {
        match self.gpu() {
            Some(gpu) => gpu.free(address),
            // SAFETY: blocks come from `allocate_new`, and the pool gives each up once.
            None => unsafe { host::free(address - self.margin() as u64, bytes + 2 * self.margin()) },
        }
    }

    fn release_set_aside(&self) {
        if let Some(gpu) = self.gpu() {
            // If the context is lost, no work is left.
            self.set_aside.release_after(|| _ = gpu.synchronize_context());
        }
    }

    pub fn release_cached(&self) {
        if let Ok(_guard) = self.guard_against_fork() {
            self.release_set_aside();
            self.quarantine.clear(|block| self.free(block));
            self.pool.take_all().into_iter().for_each(|block| self.free(block));
        }
    }
}
