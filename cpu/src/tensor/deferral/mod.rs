//! Elementwise work that is put off, so that a program of single operations runs as few kernels. The Python package uses it.
//!
//! [`defer`] checks an expression and allocates its result, as [`Expr::eval`] does, but computes nothing. The result is an
//! ordinary tensor whose storage is *pending*: it has a *recipe*. Views of it need nothing special.
//!
//! - An expression that meets a pending tensor takes in its recipe, where that is cheaper than storing it ([`inline`]).
//! - Any other work computes the pending tensors that it declares, and so does a transfer ([`pending`]).
//! - A write first computes the recipes that read what it overwrites ([`write`]).
//! - Their number, and the memory that only they keep alive, are bounded ([`limits`]).
//!
//! A recipe never reads a pending tensor, so computing one never needs another.

mod inline;
mod limits;
mod pending;
mod write;

use std::cell::{Cell, RefCell};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

pub(super) use self::inline::fused;
pub(crate) use self::limits::release_inputs;
pub(crate) use self::write::{Replaying, Writing};
use super::{Expr, Index, Tensor};
use crate::backend::recording;
use crate::error::invalid;
use crate::{DType, Device, Error, Result};

static IS_ON: LazyLock<AtomicBool> =
    LazyLock::new(|| AtomicBool::new(std::env::var_os("IRONWARP_DEFER").is_none_or(|setting| setting != "0")));

/// The recording of one graph.
#[derive(Default)]
struct Recorder {
    /// Whether another thread has had to compute one of its recipes, so that the graph lacks that step.
    has_lost_a_step: AtomicBool,
}

thread_local! {
    static IS_FUSING: Cell<bool> = const { Cell::new(false) };
    static RECORDER: RefCell<Option<Arc<Recorder>>> = const { RefCell::new(None) };
}

/// Who has made a recipe, or is about to use one.
#[derive(Clone)]
struct Maker {
    /// The thread, if it is in a fused function. It is the address of one of its variables.
    fusing_thread: Option<usize>,
    recorder: Option<Arc<Recorder>>,
}

impl Maker {
    #[inline]
    fn this_thread() -> Self {
        Self {
            fusing_thread: IS_FUSING.with(|is_fusing| is_fusing.get().then(|| std::ptr::from_ref(is_fusing).addr())),
            recorder: if recording::is_open() { RECORDER.with_borrow(Option::clone) } else { None },
        }
    }

    /// Whether both record the same graph, or neither records one.
    #[inline]
    fn records_with(&self, other: &Self) -> bool {
        self.recorder.as_ref().map(Arc::as_ptr) == other.recorder.as_ref().map(Arc::as_ptr)
    }

    /// Whether it records a graph, and `other` does not record that one.
    fn records_apart_from(&self, other: &Self) -> bool {
        self.recorder.is_some() && !self.records_with(other)
    }
}

/// Turns deferral on or off for the whole process, and returns what it was. It starts off if `IRONWARP_DEFER` is 0.
pub fn switch(on: bool) -> bool {
    IS_ON.swap(on, Relaxed)
}

#[inline]
pub(super) fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// Whether this thread may put off work on `device`. A graph for another device must refuse it at once.
#[inline]
fn is_allowed_on(device: &Device) -> bool {
    (is_on() || IS_FUSING.get()) && !recording::is_open_elsewhere(device.backend)
}

/// What [`Expr::eval`] gives, and with its errors, but computed only once something needs its elements.
pub fn defer(expr: &Expr) -> Result<Tensor> {
    let result = expr.new_result()?;
    result.fill_later(expr)?;
    Ok(result)
}

/// As [`Tensor::full`]. A fill with a number is put off, since a program often overwrites all of it.
pub fn full(shape: &[usize], value: Expr, dtype: DType, device: &Device) -> Result<Tensor> {
    if !value.is_number() {
        return Tensor::full(shape, value, dtype, device);
    }
    let result = Tensor::row_major(shape, dtype, device)?;
    let value = value.fitting(dtype).cast(dtype);
    value.check_valid("assign")?;
    result.fill_later(&value)?;
    Ok(result)
}

/// As [`Tensor::index`], but a gather is put off too, once its indices are known to be in range.
pub fn index(tensor: &Tensor, key: &[Index]) -> Result<Tensor> {
    tensor.index_later(key)
}

/// NumPy's `roll`, as a gather that is put off. There is a shift for each axis, below its length, and not all are zero.
pub fn roll(tensor: &Tensor, shifts: &[usize]) -> Result<Tensor> {
    tensor.roll_later(shifts)
}

/// Whether this thread is recording a graph, whose replays must read again whatever is read now.
#[inline]
pub fn is_recording() -> bool {
    recording::is_open()
}

/// Runs `work` as a fused function. Its work is put off even if deferral is off, and even if it reads another library's
/// memory. What is still pending at the end is computed then.
pub fn fuse<T>(work: impl FnOnce() -> T) -> (T, Result<()>) {
    struct End;
    impl Drop for End {
        fn drop(&mut self) {
            IS_FUSING.set(false);
        }
    }
    if IS_FUSING.replace(true) {
        return (work(), Ok(()));
    }
    let _end = End;
    let result = work();
    let thread = Maker::this_thread().fusing_thread;
    (result, pending::compute_where(|recipe| recipe.maker.fusing_thread == thread))
}

/// Computes all that is pending on `device` now, but for the graphs that other threads are recording.
pub(crate) fn compute_all(device: &Device) -> Result<()> {
    let maker = Maker::this_thread();
    // Other threads may go on adding recipes.
    let end = pending::lock().next_serial;
    pending::compute_where(|recipe| {
        recipe.serial < end && recipe.device == *device && !recipe.maker.records_apart_from(&maker)
    })
}

/// Runs `work` while this thread records a graph. What it leaves pending belongs in the graph.
pub(crate) fn recorded<T, E: From<Error>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    let recorder = Arc::new(Recorder::default());
    RECORDER.set(Some(recorder.clone()));
    let result = work();
    let maker = Maker::this_thread();
    let computed = pending::compute_where(|recipe| recipe.maker.records_with(&maker));
    RECORDER.set(None);
    let result = result?;
    computed?;
    if recorder.has_lost_a_step.load(Relaxed) {
        return Err(
            invalid!("record: another thread used the graph's arrays meanwhile; let it wait for the end").into()
        );
    }
    Ok(result)
}

impl Tensor {
    #[inline]
    pub(super) fn is_pending(&self) -> bool {
        self.storage.deferral().is_pending()
    }

    /// Computes its storage, if that is pending.
    #[inline]
    pub(crate) fn compute_if_pending(&self) -> Result<()> {
        if self.is_pending() { pending::compute(&self.storage) } else { Ok(()) }
    }
}
