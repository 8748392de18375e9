//! LeNet, by Caffe's recipe.

use ironwarp::DType;
use ironwarp::nn::{Conv2d, Layer, Method, Network, Optimizer, Pool};

use super::{Task, picture};

pub fn run(task: &Task) -> crate::Result {
    let layers = [
        Layer::Conv(20, [5, 5], Conv2d::new()),
        Layer::Pool(Pool::max([2, 2])),
        Layer::Conv(50, [5, 5], Conv2d::new()),
        Layer::Pool(Pool::max([2, 2])),
        Layer::Dense(500),
        Layer::Relu,
        Layer::Dense(task.classes()?),
    ];
    let network = Network::new(task.training.shape(), &layers, DType::F32, 1, task.device())?;
    let method = Method::sgd(0.01, 0.9).decay(5e-4).inverse_schedule(1e-4, 0.75);
    task.classify(&network, &Optimizer::new(method, &network.parameters())?, 64, 10_000)?;

    let filters = &network.parameters()[0].1;
    let responses = Conv2d::new().forward(&task.test.images.slice(0, ..task.test.len().min(6))?, filters, None)?;
    let responses = responses.reshape([responses.shape()[0] * 20, responses.shape()[2], responses.shape()[3]])?;
    let sheets = [picture::sheet(filters, 20, true)?, picture::sheet(&responses, 20, true)?];
    Ok(picture::save(task.picture, &sheets, "the first layer's filters, and what each makes of some test images")?)
}
