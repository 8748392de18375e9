//! The `ironwarp` program. It uses only the library's public API, and is in the library so that the Python package has it too.

/// `println!` that returns an error, and does not panic, when the reader has gone.
macro_rules! say {
    ($($text:tt)*) => {{
        use std::io::Write;
        writeln!(std::io::stdout(), $($text)*)?
    }};
}

/// `eprintln!` that does not panic.
macro_rules! note {
    ($($text:tt)*) => {{
        use std::io::Write;
        let _ = writeln!(std::io::stderr(), $($text)*);
    }};
}

mod accuracy;
mod bench;
mod check;
mod choice;
mod data;
mod denoise;
mod doctor;
mod eval;
mod new;
mod progress;
mod query;
mod stats;
mod tables;

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use clap::{Parser, Subcommand};

use self::choice::Choice;
pub use self::new::{SOURCE_HASHES, write_project};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// GPU arrays and kernels written wholly in Rust.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// Where to run: auto, cuda, cuda:N, cpu or emulator
    #[arg(long, global = true, default_value = "auto")]
    device: Choice,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a multiplication, an exp and a matmul, and check their results
    Check,
    /// Compute a NumPy expression of the arrays in files
    Eval(eval::Options),
    /// Correlate the columns of a table
    Cor(stats::Cor),
    /// Measure the distances between the rows of a table
    Dist(stats::Dist),
    /// Cluster the rows of a table, and draw a heat map
    Cluster(stats::Cluster),
    /// Fit a column of a table to the others, or many to one design, by least squares
    Lm(stats::Lm),
    /// Fit a generalised linear model, such as a logistic or Poisson regression
    Glm(stats::Glm),
    /// Find the principal components of the rows of a table, and plot them
    Pca(stats::Pca),
    /// Test whether the past of each column helps to predict each other column
    Granger(stats::Granger),
    /// Estimate the mutual information between the columns of a table
    Mi(stats::Mi),
    /// Take the noise out of a photograph
    Denoise(denoise::Options),
    /// Start a project with a kernel of your own
    New {
        /// Its folder
        dir: PathBuf,
    },
    /// List the GPUs and their properties
    Query {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Find out why the GPU cannot be used, and how to cure it
    Doctor {
        /// Where to look for /dev, /proc and /sys
        #[arg(long, hide = true, default_value = "/")]
        root: PathBuf,
    },
    /// Measure speed, beside the device's own copy and cuBLAS
    Bench(bench::Options),
    /// Measure the error of each f32 function over all its arguments
    Accuracy(accuracy::Options),
}

fn run(Arguments { device, command }: Arguments) -> Result {
    match command {
        Command::Accuracy(options) => accuracy::run(&options, &device.open()?),
        Command::Check => check::run(&device.open()?),
        Command::Eval(options) => eval::run(&options, device),
        Command::Cor(command) => progress::shown(|| command.run(device)),
        Command::Dist(command) => progress::shown(|| command.run(device)),
        Command::Cluster(command) => progress::shown(|| command.run(device)),
        Command::Lm(command) => progress::shown(|| command.run(device)),
        Command::Glm(command) => progress::shown(|| command.run(device)),
        Command::Pca(command) => progress::shown(|| command.run(device)),
        Command::Granger(command) => progress::shown(|| command.run(device)),
        Command::Mi(command) => progress::shown(|| command.run(device)),
        Command::Denoise(options) => progress::shown(|| denoise::run(&options, device)),
        Command::New { dir } => new::run(&dir),
        Command::Query { json } => query::run(device, json),
        Command::Doctor { root } => doctor::run(device, &root),
        Command::Bench(options) => bench::run(&options, &device.open()?),
    }
}

/// Runs the program, whose name comes first in `arguments`, and returns its exit status.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let Err(error) = run(Arguments::parse_from(arguments)) else { return 0 };
    if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        note!("error: {error}");
    }
    1
}
