//! The `ironwarp` program.

fn main() -> std::process::ExitCode {
    ironwarp::cli::main(std::env::args_os()).into()
}
