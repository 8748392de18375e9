//! What joins the launcher that `#[kernel]` writes to the host library, which a kernel crate does not depend on.

use bytemuck::Pod;

use crate::device::emulation::Doors;
use crate::device::{Atomic, AtomicValue};

/// A kernel, as the host sees it.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub name: &'static str,
    /// A hash of its source, which its PTX has too.
    pub source: u64,
    /// The file and line where it starts.
    pub place: &'static str,
    /// The names of its parameters.
    pub parameters: &'static [&'static str],
    pub max_threads: Option<u32>,
    /// Runs one thread on the host. It takes the address of each argument.
    pub thread: unsafe fn(&[*const u8]),
    pub doors: Doors,
}

/// A grid on a device, which a kernel's `launch` takes first.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a launch",
    note = "a kernel's `launch` takes `module.grid(blocks, threads)` or `module.covering(len)` first"
)]
pub trait Launcher {
    type Call: Call;

    fn begin(self, kernel: &'static Kernel) -> Self::Call;
}

/// A launch that is collecting its arguments.
pub trait Call {
    type Outcome;

    /// # Safety
    /// It must have taken one argument for each parameter, in order, and they must be what an `unsafe` kernel asks for.
    unsafe fn finish(&mut self) -> Self::Outcome;
}

/// A call that can pass an `Argument` for a parameter of type `P`. `Parameter` is `fn(P)`, in which `P` may have
/// lifetimes that are not written.
///
/// # Safety
/// What the kernel gets must be a valid `P` for the whole launch.
#[diagnostic::on_unimplemented(
    message = "`{Argument}` does not fit this parameter of the kernel: `{Parameter}`",
    label = "the wrong type for the kernel",
    note = "a slice takes `&tensor` or `In(&values)`; an `Output` takes `&tensor`, `Out(&mut values)` or \
            `InOut(&mut values)`; a view takes `&tensor`; plain data takes a value of its own type",
    note = "a kernel cannot take `&mut [T]`, since all its threads would have it: it takes `Output<T>`"
)]
pub unsafe trait Takes<Parameter, Argument> {
    fn take(&mut self, argument: Argument);
}

/// What a kernel's `&[T]` may hold.
///
/// # Safety
/// It must be laid out as `Value`, and be written to only if it is `ATOMIC`.
pub unsafe trait SliceElement {
    type Value: Pod;
    const ATOMIC: bool;
}

// SAFETY: plain data has no cell.
unsafe impl<T: Pod> SliceElement for T {
    type Value = T;
    const ATOMIC: bool = false;
}

// SAFETY: it is transparent.
unsafe impl<T: AtomicValue> SliceElement for Atomic<T> {
    type Value = T;
    const ATOMIC: bool = true;
}
