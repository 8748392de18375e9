//! NumPy's `.npy` format, versions 1 to 3.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use py_literal::Value;

use super::{io_error, write_whole};
use crate::plan::layout;
use crate::{DType, Device, Error, ErrorKind, Result, Tensor};

const MAGIC: &[u8; 6] = b"\x93NUMPY";
/// NumPy's own limit.
const MAX_HEADER_BYTES: usize = 10_000;
/// `V2`, two opaque bytes, is how NumPy saves the bfloat16 of `ml_dtypes` and JAX.
const DTYPES: [(&str, DType); 4] = [("f2", DType::F16), ("V2", DType::BF16), ("f4", DType::F32), ("f8", DType::F64)];

fn bad(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Format, message)
}

fn read_exact(file: &mut File, buffer: &mut [u8]) -> Result<()> {
    file.read_exact(buffer).map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => bad("the file is cut short"),
        _ => io_error(error),
    })
}

struct Header {
    dtype: DType,
    big_endian: bool,
    fortran_order: bool,
    shape: Vec<usize>,
}

impl Header {
    /// Reads the header, and returns it with its length.
    fn read(file: &mut File) -> Result<(Self, u64)> {
        let mut start = Vec::new();
        Read::take(&mut *file, 8).read_to_end(&mut start).map_err(io_error)?;
        let length_bytes = match start.strip_prefix(MAGIC) {
            Some([1, _]) => 2,
            Some([2 | 3, _]) => 4,
            Some([major, minor]) => {
                return Err(bad(format!("its format version, {major}.{minor}, is not one of 1 to 3")));
            }
            _ if start.starts_with(b"PK") => return Err(bad("it is an .npz archive: save one array with numpy.save")),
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
        Ok((Self::parse(&String::from_utf8_lossy(&text))?, (8 + length_bytes + length) as u64))
    }

    fn parse(text: &str) -> Result<Self> {
        let damaged =
            || bad(format!("its header is damaged: {:?}", text.trim_end().chars().take(100).collect::<String>()));
        // A plain array's header has a brace and a parenthesis. The parser's time doubles with each level of nesting.
        if text.contains('[') {
            return Err(bad("it holds records, not plain numbers: save each field as an array of its own"));
        }
        if text.matches(['(', '{']).count() > 2 {
            return Err(damaged());
        }
        // Python 2 wrote large integers as `3L`.
        let value: Value = text.trim().replace("L,", ",").replace("L)", ")").parse().map_err(|_| damaged())?;
        let field = |name: &str| {
            let entry = value.as_dict()?.iter().find(|(key, _)| key.as_string().is_some_and(|key| key == name));
            entry.map(|(_, value)| value)
        };
        let lens = field("shape").and_then(Value::as_tuple).ok_or_else(damaged)?;
        let shape =
            lens.iter().map(|len| len.as_integer()?.try_into().ok()).collect::<Option<_>>().ok_or_else(damaged)?;
        let fortran_order = field("fortran_order").and_then(Value::as_boolean).ok_or_else(damaged)?;
        let descr = field("descr").and_then(Value::as_string).ok_or_else(damaged)?;
        let code = descr.trim_start_matches(['<', '>', '|', '=']);
        let &(_, dtype) = DTYPES.iter().find(|(known, _)| *known == code).ok_or_else(|| unsupported(descr, code))?;
        Ok(Self { dtype, big_endian: descr.starts_with('>'), fortran_order, shape })
    }

    /// Version 1, padded so that the data starts at a multiple of 64 bytes.
    fn to_bytes(&self) -> Vec<u8> {
        let code = DTYPES.iter().find(|(_, dtype)| *dtype == self.dtype).map_or("", |(code, _)| code);
        let lens = self.shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
        let (comma, order) =
            (if self.shape.len() == 1 { "," } else { "" }, if self.fortran_order { "True" } else { "False" });
        let text = format!("{{'descr': '<{code}', 'fortran_order': {order}, 'shape': ({lens}{comma}), }}");
        let width = (10 + text.len() + 1).next_multiple_of(64) - 11;
        [MAGIC, &[1, 0][..], &(width as u16 + 1).to_le_bytes(), format!("{text:width$}\n").as_bytes()].concat()
    }
}

fn unsupported(descr: &str, code: &str) -> Error {
    let (what, cure) = match code.chars().next() {
        Some('O') => ("pickled Python objects", ""),
        Some('U' | 'S') => ("text", ""),
        Some('c') => ("complex numbers", ": save its `.real` and `.imag` apart"),
        Some('i' | 'u') => ("integers", ": convert it with `.astype(\"float64\")`"),
        Some('b') => ("booleans", ": convert it with `.astype(\"float32\")`"),
        _ => ("another type", ""),
    };
    bad(format!("it holds {what} ({descr:?}), and ironwarp reads float16, bfloat16, float32 and float64{cure}"))
}

fn load(path: &Path, device: &Device) -> Result<Tensor> {
    let mut file = File::open(path).map_err(io_error)?;
    let (Header { dtype, big_endian, fortran_order, shape }, header_bytes) = Header::read(&mut file)?;
    let bytes = layout::checked_bytes(&shape, dtype).map_err(|error| error.with_kind(ErrorKind::Format))? as u64;
    let metadata = file.metadata().map_err(io_error)?;
    let present = metadata.len().saturating_sub(header_bytes);
    if metadata.is_file() && present < bytes {
        return Err(bad(format!(
            "the file is cut short: {dtype} of shape {shape:?} takes {bytes} bytes, and it has {present}"
        )));
    }
    let mut order: Vec<usize> = (0..shape.len()).collect();
    if fortran_order {
        order.reverse();
    }
    let tensor = Tensor::empty(&shape, &order, dtype, device)?;
    tensor.write_dense(|_, chunk| {
        read_exact(&mut file, chunk)?;
        if big_endian {
            chunk.chunks_exact_mut(dtype.size()).for_each(<[u8]>::reverse);
        }
        Ok(())
    })?;
    Ok(tensor)
}

fn save(tensor: &Tensor, path: &Path) -> Result<()> {
    let fortran_order = !tensor.is_contiguous() && tensor.t().is_contiguous();
    let dense = if fortran_order { tensor.t() } else { tensor.contiguous()? };
    let header = Header { dtype: tensor.dtype(), big_endian: false, fortran_order, shape: tensor.shape().to_vec() };
    write_whole(path, |file| {
        file.write_all(&header.to_bytes()).map_err(io_error)?;
        dense.read_dense(|chunk| file.write_all(chunk).map_err(io_error))
    })
}

impl Tensor {
    /// Reads a NumPy `.npy` file of float16, bfloat16, float32 or float64, in either byte order and either memory order.
    /// The data goes to `device` a megabyte at a time.
    pub fn load_npy(path: impl AsRef<Path>, device: &Device) -> Result<Self> {
        load(path.as_ref(), device)
            .map_err(|error| error.during(format_args!("cannot load {}", path.as_ref().display())))
    }

    /// Writes a NumPy `.npy` file, whole or not at all. NumPy reads bf16 as two opaque bytes, which
    /// `.view(ml_dtypes.bfloat16)` turns into numbers.
    pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        save(self, path.as_ref()).map_err(|error| error.during(format_args!("cannot save {}", path.as_ref().display())))
    }
}
