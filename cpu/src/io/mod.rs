//! Files of named tensors (`.npz` and safetensors), tables and pictures. [`Tensor::load_npy`](crate::Tensor::load_npy) and
//! [`Tensor::save_npy`](crate::Tensor::save_npy) are for files of one tensor.

mod archive;
mod draft;
mod encoding;
#[cfg(feature = "formats")]
mod jpeg;
mod npy;
mod npy_header;
pub(crate) mod npz;
#[cfg(feature = "formats")]
mod picture;
mod safetensors;
mod signals;
#[cfg(feature = "formats")]
mod table;

use std::io::{self, Read};
use std::path::Path;

pub use archive::{Archive, save_npz, save_npz_compressed, save_safetensors};
pub(crate) use draft::write_whole;
pub use encoding::LoadOptions;
#[cfg(feature = "formats")]
pub use {
    picture::Picture,
    table::{Spelling, Table, TableOptions},
};

use crate::{Error, ErrorKind, Result, room};

/// What takes the memory, in the message of a reader that has too little.
pub(crate) const READING: &str = "reading it";

pub(crate) fn bad(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Format, message)
}

pub(crate) fn io_error(error: io::Error) -> Error {
    Error::new(ErrorKind::Io, error.to_string())
}

/// Tells the system's errors from those that the file's contents caused.
pub(crate) fn read_error(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => bad("the file is cut short"),
        _ if error.raw_os_error().is_some() => io_error(error),
        _ => bad(format!("the file is damaged: {error}")),
    }
}

/// The end of a file's name, in lower case.
#[cfg(feature = "formats")]
fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn read_exact(source: &mut impl Read, buffer: &mut [u8]) -> Result<()> {
    source.read_exact(buffer).map_err(read_error)
}

/// All of `source`, which is thought to have `expected` bytes. Memory grows with what it really has.
pub(crate) fn read_all(mut source: impl Read, expected: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    // With a byte to spare, the end shows without more room.
    room::reserve(READING, &mut bytes, expected.saturating_add(1))?;
    loop {
        let spare = bytes.capacity() - bytes.len();
        if source.by_ref().take(spare as u64).read_to_end(&mut bytes).map_err(read_error)? < spare {
            return Ok(bytes);
        }
        room::reserve(READING, &mut bytes, 1)?;
    }
}

pub(crate) fn loading(path: &Path) -> impl Fn(Error) -> Error {
    move |error| error.during(format_args!("cannot load {}", path.display()))
}

pub(crate) fn saving(path: &Path) -> impl Fn(Error) -> Error {
    move |error| error.during(format_args!("cannot save {}", path.display()))
}

/// Writes a text, whole or not at all.
pub fn save_text(path: impl AsRef<Path>, text: &str) -> Result<()> {
    let path = path.as_ref();
    write_whole(path, |file| io::Write::write_all(file, text.as_bytes()).map_err(io_error)).map_err(saving(path))
}
