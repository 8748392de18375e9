//! The rows that move memory between the host and the device, by the host's clock.

use ironwarp::{DType, Pinned, Stream, Tensor};

use super::measure::{Bench, check};
use super::report::Row;
use crate::cli::Result;

#[derive(Clone, Copy)]
pub enum Transfer {
    Upload,
    Download,
    PinnedUpload,
    PinnedDownload,
    /// Both at once, on two streams.
    PinnedBoth,
}

impl Transfer {
    pub const ALL: [Self; 5] =
        [Self::Upload, Self::Download, Self::PinnedUpload, Self::PinnedDownload, Self::PinnedBoth];

    pub fn name(self) -> &'static str {
        ["upload, pageable", "download, pageable", "upload, pinned", "download, pinned", "both ways, pinned"]
            [self as usize]
    }
}

impl Bench {
    pub fn transfer(&mut self, row: Row, transfer: Transfer, len: usize) -> Result<Row> {
        let (device, source) = (&self.device, self.normal.tensor(&[len], DType::F32)?);
        let (values, arrived) = (source.to_vec::<f32>()?, Tensor::full([len], f64::NAN, DType::F32, device)?);
        let pinned = || Pinned::from_slice(&values, device).map(|pinned| pinned.tensor());
        let blank = || Pinned::<f32>::zeros(len, device).map(|pinned| pinned.tensor());
        let (timing, results) = match transfer {
            Transfer::Upload => (self.turns(|_| Ok(arrived.copy_from_slice(&values)?))?, vec![arrived]),
            Transfer::Download => {
                let mut host = vec![f32::NAN; len];
                let timing = self.turns(|_| Ok(source.copy_to_slice(&mut host)?))?;
                (timing, vec![Tensor::from_slice(&host, [len], device)?])
            }
            Transfer::PinnedUpload => {
                let from = pinned()?;
                (self.turns(|_| Ok(arrived.assign(&from)?))?, vec![arrived])
            }
            Transfer::PinnedDownload => {
                let to = blank()?;
                (self.turns(|_| Ok(to.assign(&source)?))?, vec![to])
            }
            Transfer::PinnedBoth => {
                let (from, to, other) = (pinned()?, blank()?, Stream::new(device)?);
                (
                    self.turns(|_| Ok(arrived.assign(&from).and_then(|()| other.run(|| to.assign(&source)))?))?,
                    vec![arrived, to],
                )
            }
        };
        for result in &results {
            check(result.not_equal(&source).mean(..)?.item()?, 0.0)?;
        }
        let row = row.moving(4 * len * results.len());
        Ok(Row { ours: row.score(timing, 0.0), ..row })
    }
}
