//! Shows on stderr how far long work has come: as a bar on a terminal, and else as a line now and then.

use std::cell::Cell;
use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::cli::Result;

/// Work that ends sooner shows nothing.
const DELAY: Duration = Duration::from_secs(1);
const BETWEEN_LINES: Duration = Duration::from_secs(5);

pub fn shown(work: impl FnOnce() -> Result) -> Result {
    let bar = ProgressBar::new(1000).with_style(ProgressStyle::with_template("{bar:30} {percent}% {msg}")?);
    let (drawn, due) = (bar.clone(), Cell::new(Instant::now() + DELAY));
    let watcher = move |stage: &str, share: f64| match io::stderr().is_terminal() {
        _ if Instant::now() < due.get() => {}
        // What is printed after a stage starts on a clean line.
        true if share >= 1.0 => drawn.finish_and_clear(),
        true => {
            if drawn.is_finished() {
                drawn.reset();
            }
            drawn.set_message(stage.to_owned());
            drawn.set_position((1000.0 * share) as u64);
        }
        false => {
            note!("{stage}: {:.0}%", 100.0 * share);
            due.set(Instant::now() + BETWEEN_LINES);
        }
    };
    let outcome = ironwarp::stats::watched(watcher, work);
    bar.finish_and_clear();
    outcome
}
