//! Three models that learn from a folder of IDX files, such as MNIST's, and save a picture of what they learned.

pub mod lenet;
pub mod mlp;
mod picture;
pub mod rbm;

use std::path::Path;
use std::time::Instant;

use ironwarp::nn::{Batches, Network, Optimizer, load_idx};
use ironwarp::{DType, Device, Tensor};

use crate::Result;

pub const WHERE_TO_GET_DATA: &str = "\
It needs a folder with MNIST's four IDX files, gzipped or not. Fashion-MNIST is one such set:
  sudo apt install dataset-fashion-mnist     puts it in /usr/share/datasets/fashion-mnist
  https://github.com/zalandoresearch/fashion-mnist     has it in data/fashion";

/// Images of `[1, lines, columns]` with values from 0 to 1, and their labels.
pub struct Examples {
    images: Tensor,
    labels: Tensor,
}

impl Examples {
    fn load(folder: &Path, part: &str, device: &Device) -> Result<Self> {
        let load = |kind: &str, rank: usize| -> Result<Tensor> {
            // Some programs that unpack these files change the last dash but one to a dot.
            let names = ["-idx", ".idx"].map(|mark| format!("{part}-{kind}{mark}{rank}-ubyte"));
            let mut files = names.iter().flat_map(|name| [folder.join(name), folder.join(format!("{name}.gz"))]);
            let missing = || format!("{} has no {}. {WHERE_TO_GET_DATA}", folder.display(), names[0]);
            let file = files.find(|file| file.is_file()).ok_or_else(missing)?;
            let values = load_idx(&file, device)?;
            if values.dtype() != DType::U8 || values.ndim() != rank || values.is_empty() {
                let (dtype, shape) = (values.dtype(), values.shape());
                return Err(format!(
                    "{} holds {dtype}{shape:?}, and {kind} are bytes along {rank} axes",
                    file.display()
                )
                .into());
            }
            Ok(values)
        };
        let images = (load("images", 3)?.insert_axis(1)?.cast(DType::F32) / 255).eval()?;
        Ok(Self { images, labels: load("labels", 1)? })
    }

    fn len(&self) -> usize {
        self.images.shape()[0]
    }

    /// The shape of one image.
    fn shape(&self) -> &[usize] {
        &self.images.shape()[1..]
    }
}

/// What each of the examples works with.
pub struct Task<'a> {
    training: Examples,
    test: Examples,
    picture: &'a Path,
    epochs: Option<u16>,
}

impl<'a> Task<'a> {
    pub fn new(folder: &Path, picture: &'a Path, epochs: Option<u16>, device: &Device) -> Result<Self> {
        let (training, test) = (Examples::load(folder, "train", device)?, Examples::load(folder, "t10k", device)?);
        println!("{} images to learn from and {} to test on, on {}", training.len(), test.len(), device.name());
        Ok(Self { training, test, picture, epochs })
    }

    fn device(&self) -> &Device {
        self.training.images.device()
    }

    fn classes(&self) -> Result<usize> {
        Ok(self.training.labels.max(..)?.item()? as usize + 1)
    }

    /// Trains on batches of `size`, for the task's epochs or else for `steps`, and reports on each epoch.
    fn classify(&self, network: &Network, optimizer: &Optimizer, size: usize, steps: u64) -> Result {
        let (Self { training, test, .. }, size) = (self, size.min(self.training.len()));
        let per_epoch = (training.len() / size) as u64;
        let steps = self.epochs.map_or(steps, |epochs| u64::from(epochs) * per_epoch);
        for epoch in 0..steps.div_ceil(per_epoch) {
            let (began, now) = (Instant::now(), per_epoch.min(steps - epoch * per_epoch));
            let loss = network.train(&training.images, &training.labels, optimizer, Batches::new(size, 1), now)?;
            let (seconds, right) = (began.elapsed().as_secs_f64(), network.accuracy(&test.images, &test.labels)?);
            let done = optimizer.steps()?;
            println!(
                "step {done} of {steps}: {seconds:.3} s, loss {loss:.4}, right on the test set {:.2}%",
                100.0 * right
            );
        }
        Ok(())
    }
}
