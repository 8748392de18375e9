//! Programs on the public API. Each is one file, and the kernels of their own are in `kernels/`.

mod gemm;
mod learning;
mod matmul;
mod multiply_them;
mod poisson;
mod smoke;
mod speed;
mod zero_copy;

use std::process::ExitCode;

use ironwarp::{Device, Module};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));

const USAGE: &str = "usage: gallery [--device cuda|cpu|emulator] EXAMPLE

  multiply_them                PyCUDA's first program
  matmul                       a product in tiles of shared memory
  gemm [SIDE]                  a product on the tensor cores
  zero_copy                    a sum of vectors that stay in the host's memory
  smoke FILE [FRAMES [SIDE]]   an animation, as a GIF
  poisson [SIDE]               conjugate gradients on a sparse matrix
  mlp FOLDER [FILE [EPOCHS]]   a perceptron learns from IDX files, and saves a picture as a PNG
  lenet FOLDER [FILE [EPOCHS]] LeNet does
  rbm FOLDER [FILE [EPOCHS]]   a restricted Boltzmann machine does
  speed [JSON]                 a safe kernel beside the GPU's copy, and a typed launch beside the driver's";

fn size(text: Option<&&str>, default: u16) -> Result<u16> {
    let size = text.map_or(Some(default), |text| text.parse().ok());
    Ok(size.filter(|size| (1..=4096).contains(size)).ok_or("a size is from 1 to 4096")?)
}

fn run(arguments: &[&str]) -> Result {
    let (device, arguments) = match arguments {
        ["--device", "cuda", rest @ ..] => (Device::cuda(0)?, rest),
        ["--device", "cpu", rest @ ..] => (Device::cpu(), rest),
        ["--device", "emulator", rest @ ..] => (Device::emulator(), rest),
        all => (Device::best(), all),
    };
    let module = Module::new(PTX, &device)?;
    match arguments {
        ["multiply_them"] => multiply_them::run(&module),
        ["matmul"] => matmul::run(&module),
        ["gemm", side @ ..] if side.len() <= 1 => {
            gemm::run(&module, size(side.first(), if device.tier().is_some() { 4096 } else { 100 })?)
        }
        ["zero_copy"] => zero_copy::run(&module),
        ["smoke", file, sizes @ ..] if sizes.len() <= 2 => {
            let side = if device.tier().is_some() { 512 } else { 192 };
            smoke::run(&module, file.as_ref(), size(sizes.first(), 60)?, size(sizes.get(1), side)?)
        }
        ["poisson", side @ ..] if side.len() <= 1 => poisson::run(&device, size(side.first(), 255)?),
        ["mlp" | "lenet" | "rbm"] => Err(learning::WHERE_TO_GET_DATA.into()),
        [name @ ("mlp" | "lenet" | "rbm"), folder, rest @ ..] if rest.len() <= 2 => {
            let (default, epochs) = (format!("{name}.png"), rest.get(1).map(|text| size(Some(text), 1)).transpose()?);
            let task = learning::Task::new(
                folder.as_ref(),
                rest.first().copied().unwrap_or(&default).as_ref(),
                epochs,
                &device,
            )?;
            match *name {
                "mlp" => learning::mlp::run(&task),
                "lenet" => learning::lenet::run(&task),
                _ => learning::rbm::run(&task),
            }
        }
        ["speed", file @ ..] if file.len() <= 1 => speed::run(&module, file.first()),
        _ => Err(USAGE.into()),
    }
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(|text| text.to_string_lossy().into_owned()).collect();
    let outcome = run(&arguments.iter().map(String::as_str).collect::<Vec<_>>());
    outcome.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
