//! Operations that are recorded once and replayed.

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::backend::cuda::Executable;
use crate::backend::recording::Recording;
use crate::tensor::tape;
use crate::{Device, Error, Result, deferral};

/// A sequence of operations that can run again, on the same tensors. A GPU replays it as one CUDA graph, without the
/// cost of a launch for each kernel. The other devices run the operations one by one.
///
/// A replay reads what the tensors hold by then, and writes to the tensors that the operations wrote to or returned.
/// Shapes, plain numbers and the host's decisions stay as they were. The graph keeps the memory of all its tensors.
///
/// ```
/// # use ironwarp::{DType, Device, Graph, Tensor};
/// let device = Device::best();
/// let x = Tensor::ones([3], DType::F32, &device)?;
/// let (graph, total) = Graph::record(&device, || {
///     x.assign(&x * 2)?;
///     x.sum(..)
/// })?;
/// assert_eq!(total.item()?, 6.0);
/// graph.replay()?;
/// assert_eq!(total.item()?, 12.0);
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub struct Graph {
    device: Device,
    executable: Option<Mutex<Executable>>,
    recording: Arc<Recording>,
}

impl Graph {
    /// Runs `work` once, and records the operations that it starts on this thread. Returns the graph and `work`'s result.
    ///
    /// Work on another device, and sending data from the host, are errors meanwhile: make such tensors first. Reading a
    /// tensor is allowed, and is not repeated.
    pub fn record<T, E: From<Error>>(device: &Device, work: impl FnOnce() -> Result<T, E>) -> Result<(Self, T), E> {
        deferral::compute_all(device)?;
        let (recording, result) = Recording::of(device.backend, || deferral::recorded(work))?;
        let result = result?;
        let executable = device.backend.gpu().map(|gpu| Executable::capture(gpu, || recording.run())).transpose()?;
        let device = device.clone();
        let recording = Arc::new(recording);
        Ok((Self { device, executable: executable.map(Mutex::new), recording }, result))
    }

    /// Runs the operations again. Like any other operation, it can be recorded.
    pub fn replay(&self) -> Result<()> {
        tape::before_replay(&self.recording)?;
        let _replaying = deferral::Replaying::begin()?;
        self.recording.replay(|| match &self.executable {
            Some(executable) => executable.lock().launch(),
            None => self.recording.run(),
        })
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph({} steps on {})", self.recording.len(), self.device)
    }
}
