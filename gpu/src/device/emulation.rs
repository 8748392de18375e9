//! The seam between device code built for the host and the emulator that runs it.
//!
//! No panic crosses it, so the two sides may be in different libraries, each with its own `std`.

use core::any::TypeId;
use core::cell::Cell;
use core::panic::{AssertUnwindSafe, Location};
use std::boxed::Box;
use std::string::String;
use std::sync::Once;
use std::{eprintln, format, panic};

/// A line of a kernel's source.
pub type Place = &'static Location<'static>;

/// The registers that place a thread in its launch. Each has an x, a y and a z.
#[derive(Clone, Copy, Debug)]
pub enum Special {
    ThreadIdx,
    BlockIdx,
    BlockDim,
    GridDim,
}

/// What an access does to memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Touch {
    pub reads: bool,
    pub writes: bool,
    pub atomic: bool,
}

impl Touch {
    pub const READ: Self = Self { reads: true, writes: false, atomic: false };
    pub const WRITE: Self = Self { reads: false, writes: true, atomic: false };
    pub const LOAD: Self = Self { atomic: true, ..Self::READ };
    pub const STORE: Self = Self { atomic: true, ..Self::WRITE };
    pub const UPDATE: Self = Self { reads: true, writes: true, atomic: true };
}

/// An instruction at which lanes of a warp meet. They may be at different lines, but not at different instructions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WarpOperation {
    Barrier,
    Vote,
    Shuffle,
    ShuffleUp,
    ShuffleDown,
    ShuffleXor,
    /// One of the tensor cores' instructions.
    Matrix,
}

/// The arms of branches that a thread is inside of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Branches {
    /// A hash of them all.
    path: u64,
    pub innermost: Option<Place>,
}

impl Branches {
    pub const NONE: Self = Self { path: 0, innermost: None };
}

/// While it lives, the thread is in one arm of a branch. `#[kernel]` and `#[device]` put one in each arm that has a call.
pub struct Arm(Branches);

impl Arm {
    #[inline]
    #[track_caller]
    pub fn enter() -> Self {
        let at = Location::caller();
        let outer = BRANCHES.get();
        let path = crate::layout::mix(&[outer.path, at.line().into(), at.column().into()]);
        BRANCHES.set(Branches { path, innermost: Some(at) });
        Self(outer)
    }
}

impl Drop for Arm {
    #[inline]
    fn drop(&mut self) {
        BRANCHES.set(self.0);
    }
}

/// What the hardware does for the running thread. A call that finds a fault does not return.
pub trait Machine {
    fn special(&self, register: Special) -> [u32; 3];
    /// Returns when every thread of the block has called it.
    fn sync_threads(&self, at: Place, branches: Branches);
    /// Returns when each of the warp's `lanes` has called it.
    fn sync_warp(&self, lanes: u32, at: Place);
    /// Offers `value` to the warp's `lanes` and, once all of them have, returns what each offered, and which took part.
    fn exchange(&self, lanes: u32, operation: WarpOperation, value: u32, at: Place) -> ([u32; 32], u32);
    /// The block's dynamic shared memory, which starts at offset 0.
    fn dynamic_shared_bytes(&self) -> u32;
    /// The offset of the static shared array that `key` stands for.
    fn static_shared(&self, key: TypeId, bytes: usize, at: Place) -> u32;
    /// The host address of these bytes of shared memory.
    fn shared(&self, offset: u32, bytes: usize, touch: Touch, at: Place) -> *mut u8;
    /// The host address of shared memory's start. If it is for `plain` pointers, the emulator cannot follow them.
    fn shared_start(&self, plain: bool) -> *mut u8;
    /// The host address of these bytes of global memory.
    fn global(&self, address: u64, bytes: usize, at: Place) -> *mut u8;
    /// Comes before the thread gets the element of an output that is at this address.
    fn output(&self, address: u64, at: Place);
    /// Comes with a fence.
    fn fence(&self);
    /// Comes before an atomic operation on either kind of memory.
    fn atomic(&self, address: *const u8, bytes: usize, touch: Touch, at: Place);
    /// The tensor cores and the copy engines.
    fn tensor_units(&self) -> &dyn super::tensor_units::TensorUnits;
    /// Runs the code that is spliced into a hole of the kernel.
    fn splice(&self, hole: u32, index: u64, results: &mut [u64]);
    /// Says which kernel, block and thread had this `problem`.
    fn describe(&self, problem: &str, write: &mut dyn FnMut(&str));
    /// Ends the launch.
    fn fail(&self, problem: &str) -> !;
}

std::thread_local! {
    static MACHINE: Cell<Option<*const dyn Machine>> = const { Cell::new(None) };
    static BRANCHES: Cell<Branches> = const { Cell::new(Branches::NONE) };
    /// The running kernel's panic, from the hook to the place where it is caught.
    static PANIC: Cell<Option<String>> = const { Cell::new(None) };
}

/// How the emulator enters device code: these two functions, of the library that holds the kernel.
#[derive(Clone, Copy)]
pub struct EntryPoints {
    /// Runs the closure with the machine answering this thread's device calls.
    pub attach: fn(&dyn Machine, &mut dyn FnMut()),
    /// Runs one GPU thread. Its panic is a fault.
    pub guard: fn(&dyn Fn()),
}

pub const ENTRY_POINTS: EntryPoints = EntryPoints { attach, guard };

fn attach(machine: &dyn Machine, body: &mut dyn FnMut()) {
    struct Restore(Option<*const dyn Machine>);
    impl Drop for Restore {
        fn drop(&mut self) {
            MACHINE.set(self.0);
        }
    }
    static HOOK: Once = Once::new();
    if !std::thread::panicking() {
        HOOK.call_once(hear_panics);
    }
    // SAFETY: only the lifetime changes, and `Restore` removes the pointer before the borrow ends.
    let machine = unsafe { core::mem::transmute::<&dyn Machine, *const dyn Machine>(machine) };
    let _restore = Restore(MACHINE.replace(Some(machine)));
    body();
}

/// Only a hook learns the line of a panic. Panics outside kernels go to the hook that was there.
fn hear_panics() {
    let earlier = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let Some(at) = panic.location().filter(|_| MACHINE.get().is_some()) else { return earlier(panic) };
        let message = panic.payload_as_str().unwrap_or_default();
        let problem = format!("at {at}: it panicked: {message}");
        // These end the process, so nobody will get an error.
        if cfg!(panic = "abort")
            || message.starts_with("unsafe precondition")
            || message.contains("pointer dereference")
        {
            with(|machine| machine.describe(&problem, &mut |report| eprintln!("{report}")));
        }
        PANIC.set(Some(problem));
    }));
}

fn guard(thread: &dyn Fn()) {
    BRANCHES.set(Branches::NONE);
    let Err(payload) = panic::catch_unwind(AssertUnwindSafe(thread)) else { return };
    let problem = PANIC.take().unwrap_or_else(|| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
        format!("it panicked: {}", text.unwrap_or_default())
    });
    drop(payload);
    with(|machine| machine.fail(&problem))
}

/// The host address of these bytes of global memory. The CPU's loops share formulas with the kernels, and have no machine.
#[inline]
#[track_caller]
pub(crate) fn global(address: u64, bytes: usize) -> *mut u8 {
    /// Kernels have thousands of accesses, and a copy of this in each would slow the build.
    #[inline(never)]
    #[track_caller]
    fn checked(address: u64, bytes: usize) -> *mut u8 {
        here(|machine, at| machine.global(address, bytes, at))
    }
    if MACHINE.get().is_some() { checked(address, bytes) } else { address as *mut u8 }
}

#[inline]
pub(crate) fn branches() -> Branches {
    BRANCHES.get()
}

/// A fence also works outside a kernel.
pub(crate) fn fence() {
    core::sync::atomic::fence(core::sync::atomic::Ordering::SeqCst);
    if MACHINE.get().is_some() {
        with(|machine| machine.fence());
    }
}

/// Stops a kernel that goes past the end of an array, where a GPU would go on.
#[inline]
#[track_caller]
pub(crate) fn check_index(index: usize, len: usize) {
    if index >= len {
        here(|machine, at| machine.fail(&format!("at {at}: index {index} is out of bounds: the length is {len}")))
    }
}

#[inline]
pub(crate) fn with<R>(call: impl FnOnce(&dyn Machine) -> R) -> R {
    let machine = MACHINE.get().expect("device functions can only be called from a running kernel");
    // SAFETY: `attach` keeps the machine alive for as long as the pointer is set.
    call(unsafe { &*machine })
}

/// As [`with`], and with the kernel's line. Other threads may run during the call.
#[inline]
#[track_caller]
pub(crate) fn here<R>(call: impl FnOnce(&dyn Machine, Place) -> R) -> R {
    let at = Location::caller();
    let own = BRANCHES.get();
    let result = with(|machine| call(machine, at));
    BRANCHES.set(own);
    result
}
