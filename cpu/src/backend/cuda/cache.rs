//! The kernels that the driver has compiled so far.

use std::hash::Hash;

use foldhash::HashMap;
use parking_lot::{MappedRwLockReadGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::Gpu;
use super::function::Function;
use crate::Result;

/// The most kernels that a cache keeps. A full cache starts again.
const CAPACITY: usize = 1024;

/// Launches share the lock, and compiling does not hold it. So a thread that compiles holds up no other thread.
pub(super) struct Cache<Key>(RwLock<HashMap<Key, Function>>);

impl<Key> Default for Cache<Key> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<Key: Clone + Eq + Hash> Cache<Key> {
    pub fn has(&self, key: &Key) -> bool {
        self.0.read().contains_key(key)
    }

    /// The kernel for `key`. It stays loaded until the result is dropped, and then until `gpu` has run its launches.
    #[inline]
    pub fn get(
        &self,
        gpu: &Gpu,
        key: &Key,
        compile: impl FnOnce() -> Result<Function>,
    ) -> Result<MappedRwLockReadGuard<'_, Function>> {
        if let Ok(known) = RwLockReadGuard::try_map(self.0.read(), |functions| functions.get(key)) {
            return Ok(known);
        }
        self.insert(gpu, key, compile()?)
    }

    /// If another thread has compiled the same kernel meanwhile, that one stays.
    #[cold]
    fn insert(&self, gpu: &Gpu, key: &Key, function: Function) -> Result<MappedRwLockReadGuard<'_, Function>> {
        let mut functions = self.0.write();
        if functions.len() >= CAPACITY {
            gpu.synchronize()?;
            functions.clear();
        }
        functions.entry(key.clone()).or_insert(function);
        Ok(RwLockReadGuard::map(RwLockWriteGuard::downgrade(functions), |functions| &functions[key]))
    }
}
