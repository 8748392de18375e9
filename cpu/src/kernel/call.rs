//! A launch, from its first argument to the device.

use std::ops::Range;
use std::sync::Arc;

use ironwarp_gpu::launch::{self, Kernel, Takes};
use smallvec::SmallVec;

use super::staging::Staged;
use super::{Contents, Launch, Untyped};
use crate::backend::{Engine, Intent, Operation, Queue, call_in_parallel, recording};
use crate::error::invalid;
use crate::plan::launch::{Arguments, Geometry, Limits};
use crate::tensor::Operands;
use crate::{DType, Device, Error, Result, Tensor};

/// What a kernel may do with an argument's memory.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Right {
    Read,
    Atomic,
    Write,
    /// Through a plain pointer, at the caller's risk.
    Plain(Intent),
}

impl Right {
    #[inline]
    pub fn intent(self) -> Intent {
        if let Self::Read | Self::Plain(Intent::Read) = self { Intent::Read } else { Intent::Write }
    }

    /// Whether two arguments with these rights may have memory in common.
    fn shares_with(self, other: Self) -> bool {
        let alike = matches!((self, other), (Self::Plain(_), Self::Plain(_)) | (Self::Atomic, Self::Atomic));
        alike || [self.intent(), other.intent()] == [Intent::Read; 2]
    }
}

/// A launch that is collecting its arguments. [`Launch::kernel`] starts one.
#[must_use = "nothing runs until `launch`"]
pub struct Call<'a> {
    launch: Launch<'a>,
    name: &'a str,
    typed: Option<&'static Kernel>,
    pub(super) arguments: Arguments,
    /// A `Vec`, unlike a `SmallVec`, lets the compiler shorten `'a`, which callers rely on.
    pub(super) tensors: Vec<(&'a Tensor, Intent)>,
    /// The memory that each tensor spans, with its position among the arguments.
    spans: SmallVec<[(Range<u64>, Right, usize); 6]>,
    pub(super) staged: Vec<Staged<'a>>,
    /// What tiles are loaded from, which may be a copy of an argument.
    pub(super) copies: Vec<Tensor>,
    /// The first invalid argument's error, which `launch` returns.
    refusal: Option<Error>,
}

impl<'a> Call<'a> {
    #[inline]
    pub(super) fn new(launch: Launch<'a>, name: &'a str, typed: Option<&'static Kernel>) -> Self {
        Self {
            launch,
            name,
            typed,
            arguments: Arguments::default(),
            tensors: Vec::new(),
            spans: SmallVec::new(),
            staged: Vec::new(),
            copies: Vec::new(),
            refusal: None,
        }
    }

    /// Adds the next argument. A number or a `Pod` struct goes by value. `&tensor`, [`In`](crate::In),
    /// [`Out`](crate::Out) and [`InOut`](crate::InOut) go as the address of their first element.
    pub fn arg<A>(mut self, argument: A) -> Self
    where
        Self: Takes<Untyped, A>,
    {
        self.take(argument);
        self
    }

    /// Starts the kernel, after checking the number of arguments and the size of each against the PTX.
    ///
    /// # Safety
    /// The arguments must be what the kernel expects, and it must stay within their memory.
    pub unsafe fn launch(mut self) -> Result<()> {
        // SAFETY: the caller vouches for the arguments.
        unsafe { launch::Call::finish(&mut self) }
    }

    #[inline]
    pub(super) fn device(&self) -> &'a Device {
        self.launch.module.device()
    }

    pub(super) fn module(&self) -> &'a Contents {
        &self.launch.module.0
    }

    fn parameter(&self, index: usize) -> String {
        self.typed.map_or_else(|| format!("argument {}", index + 1), |kernel| format!("`{}`", kernel.parameters[index]))
    }

    /// Runs what adds the next argument, and keeps its refusal for the end.
    #[inline(always)]
    pub(super) fn attempt(&mut self, add: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = add(self) {
            self.refuse(error);
        }
    }

    #[cold]
    fn refuse(&mut self, error: Error) {
        if self.refusal.is_none() {
            self.refusal = Some(error.during(self.parameter(self.arguments.len())));
        }
    }

    /// Lets the kernel use a tensor that spans these addresses as its next argument.
    #[inline(always)]
    pub(super) fn admit(&mut self, tensor: &Tensor, span: Range<u64>, right: Right) -> Result<()> {
        let clash = self.spans.iter().find(|(other, theirs, _)| {
            other.start.max(span.start) < other.end.min(span.end) && !right.shares_with(*theirs)
        });
        // The library's kernels rely on true being 1.
        let spoils = self.typed.is_some() && tensor.dtype() == DType::Bool && right.intent() == Intent::Write;
        if tensor.device() != self.device() || clash.is_some() || spoils {
            return Err(self.not_admitted(tensor, clash.map(|&(.., other)| other)));
        }
        self.spans.push((span, right, self.arguments.len()));
        Ok(())
    }

    #[cold]
    fn not_admitted(&self, tensor: &Tensor, clash: Option<usize>) -> Error {
        let there = tensor.device();
        let here = self.device();
        match clash.filter(|_| there == here).map(|other| self.parameter(other)) {
            Some(other) => {
                invalid!("it may share memory with {other}, and the kernel writes to one of them; pass a `copy`")
            }
            None if there == here => invalid!("a kernel may only read bools; have it write to u8, and cast that"),
            None => invalid!("the tensor is on {there}, and the module on {here}; move it with `to_device`"),
        }
    }

    /// The kernel's position in a GPU's module, if that has it and these arguments fit it.
    #[inline]
    fn find(&self) -> Result<usize> {
        let module = &*self.launch.module.0;
        let index = module.position_of(self.name)?;
        let signature = &module.kernels[index];
        let sizes = || self.arguments.sizes();
        if let Some(fault) = self.typed.and_then(|kernel| signature.mismatch(&kernel.fingerprint)) {
            return Err(invalid!("the module's PTX was compiled {fault}"));
        }
        if !sizes().eq(signature.sizes.iter().copied()) {
            let wanted = &signature.sizes;
            let given = sizes().collect::<Vec<_>>();
            return Err(invalid!("its parameters have {wanted:?} bytes, and the arguments have {given:?}"));
        }
        Ok(index)
    }

    /// # Safety
    /// The arguments must be what the kernel expects.
    #[inline]
    unsafe fn start(&self) -> Result<()> {
        let module = &self.launch.module.0;
        let typed = self.typed;
        let (index, limits) = match &module.loaded {
            Some(loaded) => self.find().map(|index| (index, loaded.limits(index)))?,
            None if typed.is_some() => (0, Limits::ON_HOST),
            None => return Err(invalid!("PTX runs only on a GPU, and the module is on {}", module.device)),
        };
        let bound = typed.and_then(|kernel| kernel.max_threads);
        let Some(geometry) = self.launch.request.geometry(limits, bound)? else { return Ok(()) };
        let mut operands = Operands::default();
        for &(tensor, intent) in &self.tensors {
            operands.add(tensor, intent);
        }
        for copy in &self.copies {
            operands.add(copy, Intent::Read);
        }
        let kernel = UserKernel { module, arguments: &self.arguments, entry: Entry { index, typed, geometry } };
        // SAFETY: each tensor was checked to be on this device, and the caller vouches for what the kernel does with it.
        unsafe { operands.run(&module.device, &kernel) }
    }
}

/// A launch with all its arguments, which are what the kernel expects.
struct UserKernel<'a> {
    module: &'a Arc<Contents>,
    arguments: &'a Arguments,
    entry: Entry,
}

/// Which kernel of a module to run, and on what grid.
#[derive(Clone, Copy)]
struct Entry {
    /// Its position in a GPU's module.
    index: usize,
    /// Its source, which the other devices run.
    typed: Option<&'static Kernel>,
    geometry: Geometry,
}

impl Entry {
    /// # Safety
    /// The arguments must be what the kernel expects, and their memory must be claimed.
    #[inline]
    unsafe fn run(self, module: &Contents, arguments: &Arguments) -> Result<()> {
        // SAFETY: the caller vouches for the arguments.
        unsafe {
            match (&module.loaded, &module.device.backend.engine, self.typed) {
                (Some(loaded), ..) => loaded.launch(self.index, "starting it", self.geometry, arguments),
                (None, Engine::Emulator(emulator), Some(kernel)) => {
                    emulator.call(module.device.tier, kernel, self.geometry, arguments)
                }
                (None, _, Some(kernel)) => call_in_parallel(kernel, self.geometry, arguments),
                (None, _, None) => unreachable!("`start` refuses it"),
            }
        }
    }
}

impl Operation for UserKernel<'_> {
    #[inline]
    fn launch(&self, queue: Queue) -> Result<()> {
        // SAFETY: `Queue::run` has claimed the memory now, and a graph keeps and claims it for a replay.
        recording::step(
            queue.backend,
            || unsafe { self.entry.run(self.module, self.arguments) },
            || unsafe { self.on_host() },
        )
    }

    unsafe fn on_host(&self) -> impl Fn() -> Result<()> + Send + Sync + 'static {
        let module = self.module.clone();
        let arguments = self.arguments.clone();
        let entry = self.entry;
        // SAFETY: the caller vouches for the memory.
        move || unsafe { entry.run(&module, &arguments) }
    }
}

impl<'a> launch::Launcher for Launch<'a> {
    type Call = Call<'a>;

    #[inline]
    fn begin(self, kernel: &'static Kernel) -> Call<'a> {
        Call::new(self, kernel.name, Some(kernel))
    }
}

impl launch::Call for Call<'_> {
    type Outcome = Result<()>;

    unsafe fn finish(&mut self) -> Result<()> {
        // SAFETY: the caller vouches for the arguments.
        let started = self.refusal.take().map_or_else(|| unsafe { self.start() }, Err);
        // A fault names the kernel that had it, which on a GPU may be an earlier one.
        started.map_err(|error| match error.kind() {
            crate::ErrorKind::KernelFault => error,
            _ => error.during(format_args!("kernel {}", self.name)),
        })?;
        for index in 0..self.staged.len() {
            if let Some(element) = self.staged[index].bring_back()? {
                let parameter = self.parameter(self.staged[index].position);
                let problem = "or computed it from what was there; an `Out` starts with no values, and an `InOut` with the host's";
                let message = format!(
                    "emulator: kernel {}: it has not written element {element} of {parameter}, {problem}",
                    self.name
                );
                return Err(Error::new(crate::ErrorKind::KernelFault, message));
            }
        }
        Ok(())
    }
}
