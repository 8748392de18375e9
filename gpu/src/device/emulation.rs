//! The seam between device code built for the host and the emulator that runs it.

use core::cell::Cell;

/// The registers that place a thread in its launch. Each has an x, a y and a z.
#[derive(Clone, Copy, Debug)]
pub enum Special {
    ThreadIdx,
    BlockIdx,
    BlockDim,
    GridDim,
}

/// What the hardware does for the running thread. Faults are panics, which the emulator catches.
pub trait Machine {
    fn special(&self, register: Special) -> [u32; 3];
    /// Returns when every thread of the block has called it.
    fn sync_threads(&self);
    /// Returns when every thread of the warp has called it.
    fn sync_warp(&self);
    /// Offers `value` to the warp and, once all of it has, returns what each lane offered.
    fn exchange(&self, value: u32) -> [u32; 32];
    /// The host address of these bytes of shared memory.
    fn shared(&self, offset: u32, bytes: usize) -> *mut u8;
    /// The host address of these bytes of global memory.
    fn global(&self, address: u64, bytes: usize) -> *mut u8;
    /// Runs the code that is spliced into a hole of the kernel.
    fn splice(&self, hole: u32, index: u64, results: &mut [u64]);
}

std::thread_local! {
    static MACHINE: Cell<Option<*const dyn Machine>> = const { Cell::new(None) };
}

/// Runs `body` with `machine` answering this thread's device calls.
pub fn run<R>(machine: &dyn Machine, body: impl FnOnce() -> R) -> R {
    struct Restore(Option<*const dyn Machine>);
    impl Drop for Restore {
        fn drop(&mut self) {
            MACHINE.set(self.0);
        }
    }
    // SAFETY: only the lifetime changes, and `Restore` removes the pointer before the borrow ends.
    let machine = unsafe { core::mem::transmute::<&dyn Machine, *const dyn Machine>(machine) };
    let _restore = Restore(MACHINE.replace(Some(machine)));
    body()
}

/// The host address of these bytes of global memory. The CPU's loops share formulas with the kernels, and have no machine.
#[cfg(feature = "kernels")]
#[inline]
pub(crate) fn global(address: u64, bytes: usize) -> *mut u8 {
    if MACHINE.get().is_some() { with(|machine| machine.global(address, bytes)) } else { address as *mut u8 }
}

pub(crate) fn with<R>(call: impl FnOnce(&dyn Machine) -> R) -> R {
    let machine = MACHINE.get().expect("device functions can only be called from a running kernel");
    // SAFETY: `run` keeps the machine alive for as long as the pointer is set.
    call(unsafe { &*machine })
}
