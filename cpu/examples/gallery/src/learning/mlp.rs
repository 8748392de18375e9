//! A perceptron with 128 hidden units.

use ironwarp::DType;
use ironwarp::nn::{Layer, Method, Network, Optimizer};

use super::{Task, picture};

pub fn run(task: &Task) -> crate::Result {
    let (image, layers) = (task.training.shape(), [Layer::Dense(128), Layer::Relu, Layer::Dense(task.classes()?)]);
    let network = Network::new(image, &layers, DType::F32, 1, task.device())?;
    let method = Method::sgd(0.05, 0.9).decay(1e-4).drop_every(3000, 0.3);
    task.classify(&network, &Optimizer::new(method, &network.parameters())?, 100, 9000)?;

    let weights = network.parameters()[0].1.reshape([128, image[1], image[2]])?;
    Ok(picture::save(task.picture, &[picture::sheet(&weights, 16, true)?], "each hidden unit's weights")?)
}
