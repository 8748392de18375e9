//! `ironwarp doctor`: runs a kernel on the GPU, or says why it cannot.

mod diagnosis;
mod facts;

use std::path::Path;

use ironwarp::{Device, Tensor, driver};

use self::facts::Facts;
use crate::cli::Result;
use crate::cli::choice::{self, Choice};

/// Whether a kernel gives the right numbers.
fn try_kernel(device: &Device) -> ironwarp::Result<bool> {
    let x = Tensor::from_slice(&[1f32, 2.0, 3.0], [3], device)?;
    Ok((&x * &x + 0.5).eval()?.to_vec::<f32>()? == [1.5, 4.5, 9.5])
}

/// It looks at the first GPU unless `choice` names another, and succeeds only if a kernel ran there.
pub fn run(choice: Choice, root: &Path) -> Result {
    let index = if let Choice::Cuda(Some(index)) = choice { index } else { 0 };
    let outcome = Device::cuda(index).and_then(|device| Ok((try_kernel(&device)?, device)));
    let facts = Facts::gather(root);
    if let (Ok(library), Ok(version)) = (&facts.library, driver::version()) {
        say!("Driver: {}, for CUDA {version}", library.display());
    }
    match outcome {
        Ok((true, device)) => {
            say!("A kernel ran on {} and gave the right result.", choice::describe(&device));
            return Ok(());
        }
        Ok((false, device)) => {
            say!("Problem: a kernel on {} gave a wrong result", choice::describe(&device));
            say!("Cure: look for memory errors with `nvidia-smi -q -d ECC`, and reinstall the driver");
        }
        Err(error) => {
            for finding in diagnosis::diagnose(&facts, &error, index) {
                say!("Problem: {}\nCure: {}", finding.problem, finding.cure);
            }
        }
    }
    Err(format!("cuda:{index} cannot be used").into())
}
