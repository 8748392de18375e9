//! From the facts and the driver's error to causes and cures.

use ironwarp::driver::{self, Version};
use ironwarp::{Error, ErrorKind};

use super::facts::Facts;

const INSTALL: &str =
    "install NVIDIA's driver (on Ubuntu, `sudo ubuntu-drivers install`) and reboot; no CUDA toolkit is needed";
const PASS_GPU: &str = "start the container with `--gpus all` (Docker, with the NVIDIA Container Toolkit on the host), \
    `--device nvidia.com/gpu=all` (Podman) or a limit of `nvidia.com/gpu` (Kubernetes)";

pub struct Finding {
    pub problem: String,
    pub cure: String,
}

fn finding(problem: impl Into<String>, cure: impl Into<String>) -> Option<Finding> {
    Some(Finding { problem: problem.into(), cure: cure.into() })
}

/// The causes, the most basic first. There is at least one.
pub fn diagnose(facts: &Facts, error: &Error, index: usize) -> Vec<Finding> {
    // Once the driver has listed a GPU, the system below it is in order.
    let listed = driver::gpus().ok();
    let findings = match &listed {
        Some(gpus) => vec![too_old(gpus.get(index)), hidden(facts).filter(|_| index >= gpus.len())],
        None => vec![
            system(facts),
            library(facts, error),
            mismatch(facts, error),
            hidden(facts).filter(|_| matches!(error.driver_code(), Some(100 | 101))),
        ],
    };
    let found: Vec<_> = findings.into_iter().flatten().collect();
    if found.is_empty() { other(error).into_iter().collect() } else { found }
}

/// The card, the kernel module and the device files.
fn system(facts: &Facts) -> Option<Finding> {
    if !facts.linux || facts.wsl {
        return None;
    }
    let bound_to = |name: &str| facts.cards.iter().flatten().flatten().any(|driver| driver == name);
    let no_nodes = facts.missing_nodes.contains(&"nvidiactl");
    let listed =
        |names: &mut dyn Iterator<Item = &str>| names.map(|name| format!("/dev/{name}")).collect::<Vec<_>>().join(", ");
    if facts.cards.as_ref().is_some_and(Vec::is_empty) && facts.module_version.is_none() {
        finding(
            "this machine has no NVIDIA card",
            "use `--device cpu`, or a machine with a GPU; a virtual machine needs one passed through",
        )
    } else if facts.module_version.is_none() && (bound_to("nouveau") || facts.nouveau_loaded) {
        let cure = format!("put `blacklist nouveau` in /etc/modprobe.d/blacklist-nouveau.conf, {INSTALL}");
        finding("the card is held by nouveau, which has no CUDA", cure)
    } else if facts.module_version.is_none() && bound_to("vfio-pci") {
        finding(
            "the card is reserved for a virtual machine by vfio-pci",
            "run inside that machine, or bind the card to `nvidia`",
        )
    } else if facts.container && no_nodes {
        finding("this container has not been given a GPU", PASS_GPU)
    } else if facts.module_version.is_none() && no_nodes {
        let cure = format!(
            "run `sudo modprobe nvidia`; if Secure Boot refuses it, enrol its key; if it is not found, {INSTALL}"
        );
        finding("NVIDIA's kernel module is not loaded", cure)
    } else if !facts.forbidden_nodes.is_empty() {
        let cure = "join the group that `ls -l /dev/nvidia*` shows (often `video`) and log in again; in a container or a batch job, ask for the GPU";
        finding(
            format!("this user may not open {}", listed(&mut facts.forbidden_nodes.iter().map(String::as_str))),
            cure,
        )
    } else if !facts.missing_nodes.is_empty() {
        let cure = if facts.container {
            PASS_GPU
        } else {
            "run `sudo nvidia-modprobe -c 0` and `sudo nvidia-modprobe -u -c 0`"
        };
        finding(format!("device files are missing: {}", listed(&mut facts.missing_nodes.iter().copied())), cure)
    } else {
        None
    }
}

fn library(facts: &Facts, error: &Error) -> Option<Finding> {
    let has_no_card = facts.cards.as_ref().is_some_and(Vec::is_empty) && facts.module_version.is_none() && !facts.wsl;
    match (&facts.library, error.driver_code()) {
        (Err(_), _) if has_no_card => None,
        (Err(error), _) if facts.wsl => finding(
            error.to_string(),
            "install NVIDIA's driver in Windows, not in WSL, and add /usr/lib/wsl/lib to LD_LIBRARY_PATH",
        ),
        (Err(error), _) if facts.container => {
            finding(error.to_string(), format!("{PASS_GPU}, and keep `compute` in NVIDIA_DRIVER_CAPABILITIES"))
        }
        (Err(error), _) => {
            finding(error.to_string(), format!("{INSTALL}; if it is installed, set IRONWARP_DRIVER to its library"))
        }
        (Ok(path), Some(34 | 500)) => {
            let cure = format!(
                "take {} out of LD_LIBRARY_PATH and IRONWARP_DRIVER, so that the driver's own library is found",
                path.parent()?.display()
            );
            finding(error.to_string(), cure)
        }
        (Ok(_), _) => None,
    }
}

fn mismatch(facts: &Facts, error: &Error) -> Option<Finding> {
    let cure = "reboot, to load the module that was installed with the library; if they still differ, remove the other \
        copy of libcuda (a `compat` folder in LD_LIBRARY_PATH is the usual one)";
    match (&facts.library_version, &facts.module_version) {
        (Some(library), Some(module)) if library != module => {
            finding(format!("the driver's library is version {library}, and its kernel module is {module}"), cure)
        }
        _ if matches!(error.driver_code(), Some(803 | 804)) => {
            finding("the driver's library and kernel module differ in version", cure)
        }
        _ => None,
    }
}

fn hidden(facts: &Facts) -> Option<Finding> {
    let problem = format!("CUDA_VISIBLE_DEVICES is {:?}, which hides the GPU", facts.visible_devices.as_ref()?);
    finding(problem, "unset it, or list GPUs by the numbers that `nvidia-smi -L` shows")
}

fn too_old(gpu: Option<&driver::GpuInfo>) -> Option<Finding> {
    let problem = gpu?.tier().err()?.to_string();
    if gpu?.capability().ok()? < Version::OLDEST_GPU {
        finding(problem, "use `--device cpu`, or a Volta card (2017) or later")
    } else if driver::version().ok()? < Version::OLDEST_DRIVER {
        finding(problem, "update the driver to version 450 or later")
    } else {
        None
    }
}

fn other(error: &Error) -> Option<Finding> {
    let cure = match (error.driver_code(), error.kind()) {
        (Some(46), _) => {
            "another process has the GPU to itself, or its compute mode forbids use: `nvidia-smi` shows both"
        }
        (Some(802), _) => "start the fabric manager: `sudo systemctl start nvidia-fabricmanager`",
        (Some(221 | 222), _) => "update or reinstall the driver, with its libnvidia-ptxjitcompiler",
        (_, ErrorKind::OutOfMemory) => "end the processes that hold the GPU's memory: `nvidia-smi` lists them",
        (_, ErrorKind::InvalidArgument) => "correct that setting",
        (None, ErrorKind::NoGpu) => "pick one of the GPUs that `ironwarp query` lists",
        _ => "see whether `nvidia-smi` shows the card and what `dmesg` says of NVRM; a reboot cures most such faults",
    };
    finding(error.to_string(), cure)
}
