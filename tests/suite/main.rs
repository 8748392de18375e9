//! ironwarp's test suite. The tests in `device` run on the CPU, the emulator and each tier of a GPU; those in `host`
//! need none. A test that cannot run here is reported as ignored, with the reason.

/// Lists functions by their names.
macro_rules! named {
    ($($function:ident),* $(,)?) => { &[$((stringify!($function), $function as _)),*] };
}

/// Ends the test as skipped.
macro_rules! skip {
    ($($reason:tt)*) => { return Err(Box::new($crate::Skip(format!($($reason)*)))) };
}

mod device;
mod host;
mod support;

use std::fmt;
use std::process::ExitCode;

use ironwarp::{Device, Tier};
use libtest_mimic::{Arguments, Completion, Trial};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
type DeviceTests = &'static [(&'static str, fn(&Device) -> Result)];
type HostTests = &'static [(&'static str, fn() -> Result)];

#[derive(Debug)]
struct Skip(String);

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Skip {}

fn trial(name: String, test: impl FnOnce() -> Result + Send + 'static) -> Trial {
    Trial::ignorable_test(name, || match test() {
        Ok(()) => Ok(Completion::Completed),
        Err(error) if error.is::<Skip>() => Ok(Completion::ignored_with(error)),
        Err(error) => Err(error.into()),
    })
}

fn open(name: &str) -> Result<Device> {
    let tier: Tier = match name {
        "cpu" => return Ok(Device::cpu()),
        "emulator" => return Ok(Device::emulator()),
        tier => tier.parse()?,
    };
    match Device::cuda(0) {
        Ok(gpu) if gpu.tier() >= Some(tier) => Ok(gpu.limited_to(tier)),
        Ok(gpu) => skip!("{} does not run {tier}", gpu.name()),
        Err(_) => skip!("no GPU"),
    }
}

fn main() -> ExitCode {
    if let Ok(name) = std::env::var(host::CHILD) {
        return host::run_child(&name);
    }
    let mut trials = Vec::new();
    for (module, tests) in host::ALL {
        trials.extend(tests.iter().map(|&(name, test)| trial(format!("host::{module}::{name}"), test)));
    }
    for device in ["cpu", "emulator", "sm_70", "sm_80", "sm_90a"] {
        for (module, tests) in device::ALL {
            trials.extend(
                tests
                    .iter()
                    .map(|&(name, test)| trial(format!("{device}::{module}::{name}"), move || test(&open(device)?))),
            );
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
