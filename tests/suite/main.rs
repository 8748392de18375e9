//! ironwarp's test suite. The tests in `device` run on the CPU, the emulator and each tier of a GPU; those in `host`
//! need none. A test that cannot run here is reported as ignored, with the reason. One that overruns its time ends the
//! run.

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

use std::process::{self, ExitCode};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, fmt, thread};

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

/// The variable that sets how long each test may take.
const TIME_LIMIT: &str = "IRONWARP_TEST_SECONDS";
const DEFAULT_SECONDS: u64 = 15 * 60;

/// Runs a test, and ends the process if it overruns. A thread cannot be stopped alone, and may hold the others' locks.
fn within_time_limit<T>(name: String, test: impl FnOnce() -> T) -> T {
    let seconds = env::var(TIME_LIMIT).map_or(Ok(DEFAULT_SECONDS), |text| text.parse()).expect(TIME_LIMIT);
    // The watcher wakes when the sender is dropped, which a panic does too.
    let (_running, ended) = mpsc::channel::<()>();
    thread::spawn(move || {
        if ended.recv_timeout(Duration::from_secs(seconds)) == Err(RecvTimeoutError::Timeout) {
            eprintln!("\nerror: {name} has not ended after {seconds} s; {TIME_LIMIT} sets this limit");
            process::exit(101);
        }
    });
    test()
}

fn trial(name: String, test: impl FnOnce() -> Result + Send + 'static) -> Trial {
    Trial::ignorable_test(name.clone(), || match within_time_limit(name, test) {
        Ok(()) => Ok(Completion::Completed),
        Err(error) if error.is::<Skip>() => Ok(Completion::ignored_with(error)),
        Err(error) => Err(error.into()),
    })
}

fn open(name: &str) -> Result<Device> {
    let tier: Tier = match name {
        "cpu" => return Ok(Device::cpu()),
        "emulator" => return Ok(Device::emulator()),
        "emulated_80" => return Ok(Device::emulator_of(Tier::Sm80)),
        "emulated_90a" => return Ok(Device::emulator_of(Tier::Sm90a)),
        tier => tier.parse()?,
    };
    let gpu = support::gpu()?;
    if gpu.tier() < Some(tier) {
        skip!("{} does not run {tier}", gpu.name());
    }
    Ok(gpu.limited_to(tier))
}

fn main() -> ExitCode {
    if let Ok(name) = env::var(host::CHILD) {
        return within_time_limit(name.clone(), || host::run_child(&name));
    }
    let arguments = Arguments::from_args();
    let mut trials = Vec::new();
    for (module, tests) in host::ALL {
        trials.extend(tests.iter().map(|&(name, test)| trial(format!("host::{module}::{name}"), test)));
    }
    for device in ["cpu", "emulator", "emulated_80", "emulated_90a", "sm_70", "sm_80", "sm_90a"] {
        for (module, tests) in device::ALL {
            for &(name, test) in *tests {
                let path = format!("{module}::{name}");
                let uses_tensor_cores =
                    device::ON_EMULATED_TENSOR_CORES.iter().any(|own| own == module || *own == path);
                if uses_tensor_cores || !device.starts_with("emulated_") {
                    let name = format!("{device}::{path}");
                    let is_apart = device::ALONE.contains(&path.as_str()) && !arguments.exact;
                    trials.push(trial(name.clone(), move || {
                        let device = open(device)?;
                        if is_apart { host::run_alone(&name) } else { test(&device) }
                    }));
                }
            }
        }
    }
    libtest_mimic::run(&arguments, trials).exit_code()
}
