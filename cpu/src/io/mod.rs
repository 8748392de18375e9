//! Files.

mod npy;

use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::{Error, ErrorKind, Result};

fn io_error(error: io::Error) -> Error {
    Error::new(ErrorKind::Io, error.to_string())
}

/// Writes a file whole or not at all: `write` fills a new one, which then takes the old one's place. A device or a pipe
/// is written to directly.
fn write_whole(path: &Path, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return write(&mut File::create(path).map_err(io_error)?);
    }
    let path = if old.is_some() { fs::canonicalize(path) } else { std::path::absolute(path) }.map_err(io_error)?;
    let folder = path.parent().unwrap_or(&path);
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path)).map_err(io_error)?;
    if let Some(old) = old {
        // Opening it proves that it may be written to, which a rename would not ask.
        File::options().write(true).open(&path).map_err(io_error)?;
        file.as_file().set_permissions(old.permissions()).map_err(io_error)?;
    }
    write(file.as_file_mut())?;
    file.as_file().sync_all().map_err(io_error)?;
    file.persist(&path).map(drop).map_err(|error| io_error(error.error))
}
