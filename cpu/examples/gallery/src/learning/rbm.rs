//! A restricted Boltzmann machine with 512 hidden units, trained by persistent contrastive divergence.

use std::time::Instant;

use ironwarp::DType;
use ironwarp::nn::{Batches, Layer, Method, Optimizer, Rbm, Units};
use ironwarp::random::Generator;

use super::{Task, picture};

pub fn run(task: &Task) -> crate::Result {
    let (image, size, epochs) = (task.training.shape(), task.training.len().min(100), task.epochs.unwrap_or(20));
    // A likelihood is that of black and white images.
    let [training, test] = [&task.training, &task.test].map(|part| part.images.greater(0.5).cast(DType::F32).eval());
    let (training, test, per_epoch) = (training?, test?, (task.training.len() / size) as u64);
    let rbm = Rbm::new(image, Units::Binary, Layer::Dense(512), DType::F32, 1, task.device())?.persistent(size)?;
    let method = Method::sgd(0.02, 0.5).decay(2e-4).inverse_schedule(5e-4, 1.0);
    let optimizer = Optimizer::new(method, &rbm.parameters())?;

    let temperatures = if task.device().tier().is_some() { 10_000 } else { 1000 };
    for epoch in 1..=epochs {
        let began = Instant::now();
        rbm.train(&training, 1, &optimizer, Batches::new(size, 1), per_epoch)?;
        task.device().synchronize()?;
        print!("epoch {epoch} of {epochs}: {:.3} s", began.elapsed().as_secs_f64());
        if epoch.is_power_of_two() || epoch == epochs {
            let partition = rbm.estimate_log_partition(&training, size.max(2), temperatures, 1)?;
            let likelihood = -rbm.free_energy(&test)?.mean(..)?.item()? - partition.value;
            print!(", log-likelihood of a test image {likelihood:.1} ± {:.1}", partition.error);
        }
        println!();
    }

    let starts = test.slice(0, ..task.test.len().min(32))?;
    let samples = rbm.gibbs(&starts, 1000, &Generator::new(2, task.device())?)?;
    let weights = rbm.parameters()[0].1.reshape([512, image[1], image[2]])?.slice(0, ..128)?;
    let sheets =
        [picture::sheet(&weights, 16, true)?, picture::sheet(&rbm.visible(&rbm.hidden(&samples)?)?, 16, false)?];
    Ok(picture::save(task.picture, &sheets, "some hidden units' weights, and images that the machine drew")?)
}
