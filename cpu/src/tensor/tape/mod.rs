//! Reverse-mode differentiation. [`grad`](crate::grad) is its public face.
//!
//! A *tape* follows storage, and not tensors. Each buffer that depends on its inputs is a *variable*, and the variable's *adjoint*
//! has the same layout ([`adjoint`]). So a view needs no rule, and an assignment is a step like any other.
//!
//! - A buffer knows its variables ([`notes`]), so work on any thread is recorded. While no tape is open, a check is one load.
//! - An operation with a rule runs [`paused`], and then [records](record) a step. All elementwise work has one rule ([`elementwise`]).
//! - Any other operation that meets a variable is [an error](Tensor::refuse_if_followed).
//! - What a rule needs is [`Saved`], and is copied if something is about to overwrite it.
//! - Rules are ordinary operations, which a tape that is still open records. That gives second derivatives.

mod adjoint;
mod elementwise;
mod notes;
mod reverse;
mod saved;

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

pub(super) use self::elementwise::Derivatives;
pub(crate) use self::notes::Alias;
pub(crate) use self::reverse::{Flow, Reverse};
pub(crate) use self::saved::{Saved, before_replay};
use super::Tensor;
use crate::backend::Buffer;
use crate::error::invalid;
use crate::plan::layout::View;
use crate::{DType, Device, Result};

static OPEN_TAPES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static IS_PAUSED: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread's work may have to be recorded.
#[inline]
pub(crate) fn is_running() -> bool {
    OPEN_TAPES.load(Relaxed) > 0 && !IS_PAUSED.get()
}

/// Whether a tape follows any of these.
#[inline]
pub(crate) fn follows(tensors: &[&Tensor]) -> bool {
    tensors.iter().any(|tensor| tensor.is_followed())
}

/// Until this is dropped, no tape sees this thread's work.
pub(crate) struct Pause {
    is_outermost: bool,
}

impl Pause {
    #[inline]
    pub fn new() -> Self {
        let is_outermost = is_running();
        if is_outermost {
            IS_PAUSED.set(true);
        }
        Self { is_outermost }
    }
}

impl Drop for Pause {
    #[inline]
    fn drop(&mut self) {
        if self.is_outermost {
            IS_PAUSED.set(false);
        }
    }
}

/// Runs work that no tape sees. The caller records its rule, or knows that its results have no gradient.
#[inline]
pub(crate) fn paused<T>(work: impl FnOnce() -> T) -> T {
    let _paused = Pause::new();
    work()
}

#[derive(Clone)]
struct Variable {
    /// The addresses that steps have read or written.
    span: Range<u64>,
    /// A real one. Complex numbers are pairs of it.
    dtype: DType,
    device: Device,
    /// The step that first wrote to it. An input has none.
    first_step: Option<usize>,
}

/// Some elements of a variable.
#[derive(Clone)]
struct Place {
    variable: usize,
    view: View,
}

type Rule = dyn Fn(&mut Flow) -> Result<()> + Send + Sync;

/// One operation. A tensor that the tape does not follow has no place.
#[derive(Clone)]
struct Step {
    inputs: Vec<Option<Place>>,
    outputs: Vec<Option<Place>>,
    rule: Arc<Rule>,
}

#[derive(Default)]
struct Records {
    variables: Vec<Variable>,
    steps: Vec<Step>,
    /// Those whose notes refer to the tape.
    buffers: Vec<Weak<Buffer>>,
}

impl Records {
    fn add_variable(&mut self, tensor: &Tensor, first_step: Option<usize>) -> usize {
        let dtype = tensor.dtype().part();
        self.variables.push(Variable { span: tensor.span(), dtype, device: tensor.device.clone(), first_step });
        self.variables.len() - 1
    }

    fn place(&mut self, variable: usize, tensor: &Tensor) -> Result<Place> {
        let Variable { span, dtype, .. } = &mut self.variables[variable];
        if tensor.dtype().part() != *dtype {
            return Err(invalid!("a view of {dtype} as {} has no gradient", tensor.dtype()));
        }
        let own = tensor.span();
        *span = span.start.min(own.start)..span.end.max(own.end);
        Ok(Place { variable, view: tensor.view.clone() })
    }
}

struct Tape {
    /// The first alias that was made after it.
    birth: Alias,
    /// A buffer's notes may be locked while this is held, and not the other way round.
    records: Mutex<Records>,
}

/// A tape that is recording.
pub(crate) struct OpenTape {
    tape: Arc<Tape>,
    inputs: Vec<Place>,
}

impl OpenTape {
    pub fn new() -> Self {
        OPEN_TAPES.fetch_add(1, Relaxed);
        Self { tape: Arc::new(Tape { birth: Alias::new(), records: Mutex::default() }), inputs: Vec::new() }
    }

    /// Makes `tensor` an input. The tape follows the alias that this returns, and not `tensor` itself.
    pub fn watch(&mut self, tensor: &Tensor) -> Result<Tensor> {
        if !tensor.dtype().is_inexact() {
            return Err(invalid!("a gradient is with respect to floats, not {}", tensor.dtype()));
        }
        // Each element needs an adjoint of its own.
        let alias = if tensor.view.repeats() { tensor.copy()?.renamed() } else { tensor.renamed() };
        let mut records = self.tape.records.lock();
        let variable = records.add_variable(&alias, None);
        alias.link(&self.tape, &mut records, variable);
        self.inputs.push(Place { variable, view: alias.view.clone() });
        Ok(alias)
    }

    /// Ends the recording of a function that has given these `outputs`.
    pub fn close(mut self, outputs: &[Tensor]) -> Result<Reverse> {
        let mut records = self.tape.records.lock();
        let place = |output: &Tensor| output.place_to_read(&self.tape, &mut records);
        let outputs = outputs.iter().map(place).collect::<Result<_>>()?;
        drop(records);
        let Records { variables, steps, .. } = self.end();
        Ok(Reverse { variables, steps, inputs: std::mem::take(&mut self.inputs), outputs })
    }

    /// The links go while the records are locked, so that a step on another thread finds both or neither.
    fn end(&self) -> Records {
        let mut records = self.tape.records.lock();
        for buffer in records.buffers.iter().filter_map(Weak::upgrade) {
            notes::unlink(&buffer, &self.tape);
        }
        std::mem::take(&mut *records)
    }
}

impl Drop for OpenTape {
    fn drop(&mut self) {
        self.end();
        OPEN_TAPES.fetch_sub(1, Relaxed);
    }
}

/// Records an operation that has run, on each tape that follows one of its tensors. Its `rule` takes the outputs' gradients from the
/// flow, and gives it those of the inputs.
pub(crate) fn record(
    inputs: &[&Tensor],
    outputs: &[&Tensor],
    rule: impl Fn(&mut Flow) -> Result<()> + Send + Sync + 'static,
) -> Result<()> {
    record_shared(inputs, outputs, &(Arc::new(rule) as Arc<Rule>))
}

fn record_shared(inputs: &[&Tensor], outputs: &[&Tensor], rule: &Arc<Rule>) -> Result<()> {
    let mut tapes = Vec::new();
    inputs.iter().for_each(|input| input.add_tapes_that_read(&mut tapes));
    outputs.iter().for_each(|output| output.add_all_tapes(&mut tapes));
    for tape in &tapes {
        let mut records = tape.records.lock();
        let inputs: Vec<_> =
            inputs.iter().map(|input| input.place_to_read(tape, &mut records)).collect::<Result<_>>()?;
        let has_gradient = inputs.iter().any(Option::is_some);
        let place = |output: &&Tensor| output.place_to_write(tape, &mut records, has_gradient);
        let outputs = outputs.iter().map(place).collect::<Result<_>>()?;
        records.steps.push(Step { inputs, outputs, rule: rule.clone() });
    }
    Ok(())
}

/// As [`record`], for an operation with one new `output`, which it returns. The rule gets that one's gradient.
pub(crate) fn record_result(
    inputs: &[&Tensor],
    output: Tensor,
    rule: impl Fn(&mut Flow, Tensor) -> Result<()> + Send + Sync + 'static,
) -> Result<Tensor> {
    record(inputs, &[&output], move |flow| flow.take(0)?.map_or(Ok(()), |gradient| rule(flow, gradient)))?;
    Ok(output)
}

impl Tensor {
    /// For work that has no rule.
    #[inline]
    pub(crate) fn refuse_if_followed(&self, work: &str) -> Result<()> {
        if self.is_followed() { Err(no_rule(work)) } else { Ok(()) }
    }
}

#[cold]
pub(crate) fn no_rule(work: &str) -> crate::Error {
    invalid!("{work} has no gradient; put `stop_gradient` around what it takes, or give it one through `with_rule`")
}
