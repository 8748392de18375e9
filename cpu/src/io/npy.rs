//! NumPy's `.npy` format, versions 1 to 3.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use super::encoding::{Description, LoadOptions};
use super::npy_header::{self, Value};
use super::{bad, io_error, loading, read_error, read_exact, saving, write_whole};
use crate::{DType, Device, Error, Result, Tensor};

pub const MAGIC: &[u8; 6] = b"\x93NUMPY";
/// NumPy's own limit.
const MAX_HEADER_BYTES: usize = 10_000;

/// What a sound header describes.
enum Contents {
    Numbers(Description),
    /// A type that ironwarp has no dtype for, and the error that says so.
    Unsupported(Error),
}

/// Reads the header, and returns it with its length.
fn read_header(file: &mut impl Read) -> Result<(Contents, u64)> {
    let mut start = Vec::new();
    file.take(8).read_to_end(&mut start).map_err(read_error)?;
    let length_bytes = match start.strip_prefix(MAGIC) {
        Some([1, _]) => 2,
        Some([2 | 3, _]) => 4,
        Some([major, minor]) => {
            return Err(bad(format!("its format version, {major}.{minor}, is not one of 1 to 3")));
        }
        _ if start.starts_with(b"PK") => return Err(bad("it is an .npz archive, which holds arrays by name")),
        _ if start.is_empty() => return Err(bad("the file is empty")),
        _ => return Err(bad("it is not a .npy file: write one with numpy.save")),
    };
    let mut length = [0; 4];
    read_exact(file, &mut length[..length_bytes])?;
    let length = u32::from_le_bytes(length) as usize;
    if length > MAX_HEADER_BYTES {
        return Err(bad(format!("its header has {length} bytes, and the limit is {MAX_HEADER_BYTES}")));
    }
    let mut text = vec![0; length];
    read_exact(file, &mut text)?;
    Ok((parse_header(&String::from_utf8_lossy(&text))?, (8 + length_bytes + length) as u64))
}

fn parse_header(text: &str) -> Result<Contents> {
    let damaged = || bad(format!("its header is damaged: {:?}", text.trim_end().chars().take(100).collect::<String>()));
    if text.contains("[(") {
        let refusal = bad("it holds records, not plain numbers: save each field as an array of its own");
        return Ok(Contents::Unsupported(refusal));
    }
    let entries = npy_header::parse(text).ok_or_else(damaged)?;
    let field = |name: &str| entries.iter().find(|(key, _)| *key == name).map(|(_, value)| value);
    let Some(Value::Tuple(lens)) = field("shape") else { return Err(damaged()) };
    // Python 2 wrote large integers as `3L`.
    let shape = lens.iter().map(|len| len.strip_suffix('L').unwrap_or(len).parse().ok());
    let shape = shape.collect::<Option<_>>().ok_or_else(damaged)?;
    let fortran_order = match field("fortran_order") {
        Some(Value::Word("True")) => true,
        Some(Value::Word("False")) => false,
        _ => return Err(damaged()),
    };
    let Some(Value::Text(descr)) = field("descr") else { return Err(damaged()) };
    let code = descr.trim_start_matches(['<', '>', '|', '=']);
    Ok(match DType::ALL.iter().find(|dtype| dtype.numpy_code() == code) {
        Some(&dtype) => {
            Contents::Numbers(Description { dtype, big_endian: descr.starts_with('>'), fortran_order, shape })
        }
        None => Contents::Unsupported(unsupported(descr, code)),
    })
}

fn header(tensor: &Tensor, fortran_order: bool) -> Vec<u8> {
    let code = tensor.dtype().numpy_code();
    let byte_order = if tensor.dtype().size() == 1 { '|' } else { '<' };
    let lens = tensor.shape().iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let comma = if tensor.ndim() == 1 { "," } else { "" };
    let order = if fortran_order { "True" } else { "False" };
    framed(&format!("{{'descr': '{byte_order}{code}', 'fortran_order': {order}, 'shape': ({lens}{comma}), }}"))
}

/// A whole file that holds one word of ASCII.
pub fn word(word: &str) -> Vec<u8> {
    [framed(&format!("{{'descr': '|S{}', 'fortran_order': False, 'shape': (), }}", word.len())), word.into()].concat()
}

/// Version 1, padded so that the data starts at a multiple of 64 bytes.
fn framed(text: &str) -> Vec<u8> {
    let width = (10 + text.len() + 1).next_multiple_of(64) - 11;
    [MAGIC, &[1, 0][..], &(width as u16 + 1).to_le_bytes(), format!("{text:width$}\n").as_bytes()].concat()
}

fn unsupported(descr: &str, code: &str) -> Error {
    let (what, cure) = match code.chars().next() {
        Some('O') => ("pickled Python objects", ""),
        Some('U' | 'S') => ("text", ""),
        Some('c') => ("complex numbers of another width", ": convert it with `.astype(\"complex128\")`"),
        Some('M' | 'm') => ("dates or durations", ": convert it with `.astype(\"int64\")`"),
        Some('f') => ("floats of another width", ": convert it with `.astype(\"float64\")`"),
        _ => ("another type", ""),
    };
    bad(format!("it holds {what} ({descr:?}), for which ironwarp has no dtype{cure}"))
}

/// Reads an array from a source of at most `bytes` bytes.
pub fn read(source: &mut impl Read, bytes: u64, options: LoadOptions, device: &Device) -> Result<Tensor> {
    match read_header(source)? {
        (Contents::Numbers(array), header_bytes) => {
            array.load(source, bytes.saturating_sub(header_bytes), options, device)
        }
        (Contents::Unsupported(refusal), _) => Err(refusal),
    }
}

/// The error that [`read`] would give for an array's type, if ironwarp has no dtype for it.
pub fn refusal(source: &mut impl Read) -> Option<Error> {
    match read_header(source).ok()? {
        (Contents::Numbers(_), _) => None,
        (Contents::Unsupported(refusal), _) => Some(refusal),
    }
}

pub fn write(tensor: &Tensor, sink: &mut impl Write) -> Result<()> {
    let fortran_order = !tensor.is_contiguous() && tensor.t().is_contiguous();
    let dense = if fortran_order { tensor.t() } else { tensor.contiguous()? };
    sink.write_all(&header(tensor, fortran_order)).map_err(io_error)?;
    dense.read_dense(|chunk| sink.write_all(chunk).map_err(io_error))
}

fn load(path: &Path, options: LoadOptions, device: &Device) -> Result<Tensor> {
    let mut file = File::open(path).map_err(io_error)?;
    let metadata = file.metadata().map_err(io_error)?;
    read(&mut file, if metadata.is_file() { metadata.len() } else { u64::MAX }, options, device)
}

impl Tensor {
    /// Reads a NumPy `.npy` file, in either byte order and either memory order, to `device`, a megabyte at a time. int16
    /// loads as i32, and uint16 as u32.
    pub fn load_npy(path: impl AsRef<Path>, device: &Device) -> Result<Self> {
        Self::load_npy_with(path, LoadOptions::default(), device)
    }

    /// As [`Tensor::load_npy`]. With [`LoadOptions::OWN_DTYPE`], 16-bit integers are not widened.
    pub fn load_npy_with(path: impl AsRef<Path>, options: LoadOptions, device: &Device) -> Result<Self> {
        load(path.as_ref(), options, device).map_err(loading(path.as_ref()))
    }

    /// Writes a NumPy `.npy` file, whole or not at all. NumPy reads bf16 as two opaque bytes, which
    /// `.view(ml_dtypes.bfloat16)` turns into numbers.
    pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        write_whole(path.as_ref(), |file| write(self, file)).map_err(saving(path.as_ref()))
    }
}
