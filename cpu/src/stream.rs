//! Queues of work that may overlap, and points in them.

use std::fmt;
use std::time::{Duration, Instant};

use crate::backend::cuda::{Mark, Streams};
use crate::error::invalid;
use crate::{Device, Result};

/// A queue of work on a GPU that may run at the same time as other queues' work.
///
/// Streams never change a result. Work on one tensor's storage still happens in the order of its calls: a stream waits
/// for the others where it must, and memory is not reused while any of them needs it. On the CPU and the emulator all
/// work is done when its call returns.
///
/// ```
/// # use ironwarp::{Device, Pinned, Stream};
/// let device = Device::best();
/// let (batch, copies) = (Pinned::from_slice(&[1.0f32, 2.0], &device)?, Stream::new(&device)?);
/// // The upload overlaps whatever the default stream is doing.
/// let x = copies.run(|| batch.tensor().copy())?;
/// assert_eq!(x.sum(..)?.item()?, 3.0);
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub struct Stream {
    device: Device,
    /// Its bit, on a GPU.
    id: u32,
}

impl Stream {
    /// A GPU can have 31 at a time, besides its default stream.
    pub fn new(device: &Device) -> Result<Self> {
        let id =
            device.backend.gpu().map_or(Ok(1), |gpu| gpu.streams.take().map_err(|error| error.during("Stream::new")));
        Ok(Self { device: device.clone(), id: id? })
    }

    fn streams(&self) -> Option<&Streams> {
        self.device.backend.gpu().map(|gpu| &gpu.streams)
    }

    /// Its device.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Calls `work`. Whatever this thread starts on the stream's device meanwhile goes to the stream.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        match self.streams() {
            Some(streams) => streams.scoped(self.id, work),
            None => work(),
        }
    }

    /// An event at its present end.
    pub fn record(&self) -> Result<Event> {
        self.run(|| Event::record(&self.device))
    }

    /// Puts its later work behind `event`, which may be another GPU's. The caller does not wait.
    pub fn wait(&self, event: &Event) -> Result<()> {
        match (self.streams(), &event.moment) {
            (Some(streams), Moment::Queued(mark)) => streams.wait_on(self.id, mark),
            _ => event.synchronize(),
        }
    }

    /// Waits for what it has been given, and reports a kernel that faulted.
    pub fn synchronize(&self) -> Result<()> {
        self.streams().map_or(Ok(()), |streams| streams.wait_for(self.id))
    }
}

/// Its work goes on.
impl Drop for Stream {
    fn drop(&mut self) {
        self.streams().inspect(|streams| streams.give_back(self.id));
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream({} on {})", self.id.ilog2(), self.device)
    }
}

enum Moment {
    Queued(Mark),
    Past(Instant),
}

/// A point in a stream. It is done when all the work before it is.
pub struct Event {
    device: Device,
    moment: Moment,
}

impl Event {
    /// An event at the present end of the stream that this thread is using.
    pub fn record(device: &Device) -> Result<Self> {
        crate::deferral::compute_all(device)?;
        let moment = match device.backend.gpu() {
            Some(gpu) => {
                gpu.check_not_forked()?;
                Moment::Queued(gpu.streams.mark(gpu.streams.current(), true)?)
            }
            None => Moment::Past(Instant::now()),
        };
        Ok(Self { device: device.clone(), moment })
    }

    pub(crate) fn device(&self) -> &Device {
        &self.device
    }

    /// Whether it is done, without waiting.
    pub fn is_done(&self) -> Result<bool> {
        if let Moment::Queued(mark) = &self.moment { mark.is_done() } else { Ok(true) }
    }

    /// Waits until it is done.
    pub fn synchronize(&self) -> Result<()> {
        if let Moment::Queued(mark) = &self.moment { mark.wait() } else { Ok(()) }
    }

    /// The time from `start` to this event on their device's clock, or zero if `start` came later. It waits for both.
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        match (&self.moment, &start.moment) {
            (Moment::Queued(end), Moment::Queued(begin)) if self.device == start.device => end.since(begin),
            (Moment::Past(end), Moment::Past(begin)) => Ok(end.saturating_duration_since(*begin)),
            _ => Err(invalid!("elapsed_since: devices differ: {} and {}", self.device, start.device)),
        }
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event(on {})", self.device)
    }
}
