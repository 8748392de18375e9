//! Runs a checkout of <https://github.com/data-apis/array-api-tests> on the Python package.

use std::fs;
use std::io::{self, Write};
use std::path::{self, Path};
use std::process::{Command, Output};
use std::thread;

use crate::python::{self, Environment};
use crate::{Result, root, target_dir};

/// uint8 with int8 gives int32, where the standard has int16. So the suite runs twice, each time without one of them.
const SKIPPED_DTYPES: [&str; 2] = ["int8", "uint8"];

/// Few enough for CI. A later `--max-examples` replaces it.
const EXAMPLES: &str = "--max-examples=40";

/// `arguments` go to pytest.
pub fn run(checkout: &Path, arguments: &[&str]) -> Result {
    let checkout = path::absolute(checkout)?;
    if !checkout.join("array_api_tests").is_dir() {
        return Err(format!("{} is not a checkout of array-api-tests", checkout.display()).into());
    }
    let requirements = format!("--requirement={}", checkout.join("requirements.txt").display());
    let environment = python::with_current_wheel(&[&requirements])?;

    let mut runs = Vec::new();
    for dtype in SKIPPED_DTYPES {
        runs.push(pytest(&environment, &checkout, dtype, arguments)?);
    }
    let outputs: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> = runs.iter_mut().map(|pytest| scope.spawn(|| pytest.output())).collect();
        threads.into_iter().map(|thread| thread.join().expect("waiting for a process does not panic")).collect()
    });

    let mut failed = Vec::new();
    for (dtype, output) in SKIPPED_DTYPES.into_iter().zip(outputs) {
        let Output { status, stdout, stderr } = output.map_err(|error| format!("cannot run pytest: {error}"))?;
        println!("array-api-tests without {dtype}:");
        io::stdout().write_all(&stdout)?;
        io::stderr().write_all(&stderr)?;
        if !status.success() {
            failed.push(dtype);
        }
    }
    if failed.is_empty() { Ok(()) } else { Err(format!("array-api-tests failed without {failed:?}").into()) }
}

/// The command for one run. It writes nothing to the checkout.
fn pytest(environment: &Environment, checkout: &Path, skipped_dtype: &str, arguments: &[&str]) -> Result<Command> {
    let scratch = target_dir().join("conformance").join(skipped_dtype);
    fs::create_dir_all(&scratch)?;
    let mut pytest = Command::new(environment.path_of("pytest"));
    pytest
        .current_dir(&scratch)
        .env("PYTHONPYCACHEPREFIX", scratch.join("bytecode"))
        .env("ARRAY_API_TESTS_MODULE", "ironwarp")
        .env("ARRAY_API_TESTS_SKIP_DTYPES", skipped_dtype)
        .arg(checkout.join("array_api_tests"))
        .arg("--skips-file")
        .arg(root().join("tests/python/conformance-skips.txt"))
        .args(["--quiet", "--disable-warnings", "-p", "no:cacheprovider", "--timeout=300"])
        .args(["--derandomize", "--disable-deadline", EXAMPLES])
        .args(arguments);
    Ok(pytest)
}
