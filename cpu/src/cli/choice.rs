//! The `--device` option.

use std::str::FromStr;

use ironwarp::{Device, ErrorKind};

use crate::cli::Result;

#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    Auto,
    /// `cuda` or `cuda:N`.
    Cuda(Option<usize>),
    Cpu,
    Emulator,
}

impl FromStr for Choice {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let numbered = || Some(Self::Cuda(Some(text.strip_prefix("cuda:")?.parse().ok()?)));
        match text {
            "auto" => Ok(Self::Auto),
            "cuda" => Ok(Self::Cuda(None)),
            "cpu" => Ok(Self::Cpu),
            "emulator" => Ok(Self::Emulator),
            _ => numbered().ok_or("it must be auto, cuda, cuda:N, cpu or emulator"),
        }
    }
}

impl Choice {
    /// Opens the device. `auto` says on stderr which it took.
    pub fn open(self) -> Result<Device> {
        match self {
            Self::Cpu => Ok(Device::cpu()),
            Self::Emulator => Ok(Device::emulator()),
            Self::Cuda(index) => Device::cuda(index.unwrap_or(0)).map_err(with_advice),
            Self::Auto => match Device::cuda(0) {
                Ok(gpu) => {
                    note!("using {}", describe(&gpu));
                    Ok(gpu)
                }
                Err(error) if error.kind() == ErrorKind::InvalidArgument => Err(error.into()),
                Err(error) => Ok(fall_back(error)),
            },
        }
    }
}

/// Takes the CPU, and says why.
pub fn fall_back(reason: ironwarp::Error) -> Device {
    note!("using cpu, because {}", with_advice(reason));
    Device::cpu()
}

pub fn with_advice(error: ironwarp::Error) -> Box<dyn std::error::Error> {
    match error.kind() {
        ErrorKind::InvalidArgument => error.into(),
        _ => format!("{error}; `ironwarp doctor` looks for the cure").into(),
    }
}

/// `cuda:0 (NVIDIA H100, sm_90a)`.
pub fn describe(device: &Device) -> String {
    format!("{device} ({}{})", device.name(), device.tier().map(|tier| format!(", {tier}")).unwrap_or_default())
}
