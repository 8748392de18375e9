//! IDX, the format of MNIST and its kin.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::io::{bad, io_error, loading, read_error};
use crate::plan::layout;
use crate::{DType, Device, Result, Tensor};

fn read(mut source: impl Read, device: &Device) -> Result<Tensor> {
    let word = |source: &mut dyn Read| {
        let mut bytes = [0; 4];
        source.read_exact(&mut bytes).map_err(read_error).map(|()| bytes)
    };
    let (dtype, size, rank) = match word(&mut source)? {
        [0, 0, 0x08, rank] => (DType::U8, 1, rank),
        [0, 0, 0x09, rank] => (DType::I8, 1, rank),
        [0, 0, 0x0b, rank] => (DType::I32, 2, rank),
        [0, 0, 0x0c, rank] => (DType::I32, 4, rank),
        [0, 0, 0x0d, rank] => (DType::F32, 4, rank),
        [0, 0, 0x0e, rank] => (DType::F64, 8, rank),
        start => return Err(bad(format!("it is no IDX file: it starts with \"{}\"", start.escape_ascii()))),
    };
    let shape = (0..rank).map(|_| Ok(u32::from_be_bytes(word(&mut source)?) as usize)).collect::<Result<Vec<_>>>()?;
    let wanted = layout::checked_bytes(&shape, dtype).map_err(|error| bad(error.to_string()))? / dtype.size() * size;
    // Memory grows with what the file holds, not with what it claims.
    let mut bytes = Vec::new();
    source.take(wanted as u64 + 1).read_to_end(&mut bytes).map_err(read_error)?;
    if bytes.len() != wanted {
        let found = if bytes.len() < wanted {
            format!("it is cut short after {}", bytes.len())
        } else {
            "it has more".to_owned()
        };
        return Err(bad(format!("its shape, {shape:?}, takes {wanted} bytes, and {found}")));
    }
    if size == 2 {
        let values: Vec<i32> = bytes.as_chunks().0.iter().map(|&pair| i16::from_be_bytes(pair).into()).collect();
        return Tensor::from_slice(&values, shape, device);
    }
    bytes.chunks_mut(size).for_each(<[u8]>::reverse);
    Tensor::from_bytes(&bytes, shape, dtype, device)
}

/// Reads an IDX file, gzipped or not. Its 16-bit integers give i32.
pub fn load_idx(path: impl AsRef<Path>, device: &Device) -> Result<Tensor> {
    let load = || {
        let mut file = BufReader::new(File::open(&path).map_err(io_error)?);
        match file.fill_buf().map_err(io_error)? {
            [0x1f, 0x8b, ..] => read(MultiGzDecoder::new(file), device),
            _ => read(file, device),
        }
    };
    load().map_err(loading(path.as_ref()))
}
