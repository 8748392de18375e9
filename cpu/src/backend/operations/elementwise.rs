//! Computing an expression into memory.

use crate::Result;
use crate::backend::{Operation, Queue, host, recording};
use crate::plan::elementwise::{Dataflow, Loops};
use crate::plan::layout::View;

/// Runs a dataflow that ends in terms that write.
///
/// What it writes may overlap what it reads only element for element. Every offset must lead to an element of its tensor.
pub(crate) struct Elementwise<'a> {
    pub dataflow: Dataflow<'a>,
    /// The loops follow this through memory. It is not empty, and the operands broadcast to its shape.
    pub output: &'a View,
}

/// Up to this many elements are a small launch. The emulator's number is low, so that small tests take both ways.
#[inline]
fn few(queue: Queue) -> usize {
    if queue.backend.gpu().is_some() { 1 << 16 } else { 16 }
}

impl Operation for Elementwise<'_> {
    #[inline]
    fn launch(&self, queue: Queue) -> Result<()> {
        match self.dataflow.dense_len(self.output) {
            Some(len) if !self.dataflow.only_moves() => self.dataflow.launch_dense(len, few(queue), &queue),
            _ => self.launch_loops(queue),
        }
    }

    unsafe fn on_host(&self) -> impl Fn() -> Result<()> + Send + Sync + 'static {
        let nest = Loops::following(self.dataflow, self.output).nest;
        let dataflow = self.dataflow.to_owned();
        // SAFETY: the caller vouches for the operands.
        move || dataflow.with(|dataflow| unsafe { host::elementwise(&Loops { dataflow, nest: nest.clone() }) })
    }

    unsafe fn once_on_host(&self) -> Result<()> {
        // SAFETY: the caller vouches for the operands.
        unsafe { host::elementwise(&Loops::following(self.dataflow, self.output)) }
    }
}

impl Elementwise<'_> {
    #[inline(never)]
    fn launch_loops(&self, queue: Queue) -> Result<()> {
        let loops = Loops::following(self.dataflow, self.output);
        let Some(gpu) = queue.backend.gpu() else { return loops.launch(few(queue), &queue) };
        if let Some([from, to]) = loops.as_copy() {
            let bytes = loops.len() * self.dataflow.dtype().size();
            return recording::repeatable(queue.backend, move || gpu.copy(to, from, bytes));
        }
        match loops.as_fill() {
            // The driver's fill has nothing to compile. A graph pays for that once, and a kernel overlaps its neighbours better.
            Some((to, word, count)) if !recording::is_open() => gpu.fill(to, word, count),
            _ => loops.launch(few(queue), &queue),
        }
    }
}
