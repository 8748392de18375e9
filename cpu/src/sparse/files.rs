//! Which reader or writer a file gets.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use super::{Dia, market, scipy};
use crate::error::invalid;
use crate::io::{io_error, loading, saving};
use crate::{DType, Device, Result};

fn load(path: &Path, device: &Device) -> Result<Dia> {
    let mut file = BufReader::new(File::open(path).map_err(io_error)?);
    let (shape, entries) = match file.fill_buf().map_err(io_error)? {
        [b'P', b'K', ..] => return scipy::load(file.into_inner(), device),
        [0x1f, 0x8b, ..] => market::read(BufReader::new(MultiGzDecoder::new(file)))?,
        _ => market::read(file)?,
    };
    Dia::from_entries(shape, &entries, DType::F64, device)
}

impl Dia {
    /// Reads what `scipy.sparse.save_npz` writes of a DIA, CSR, CSC or COO matrix, or a Matrix Market file, which may be
    /// gzipped. The contents tell which. SciPy's float32 stays f32, and all else gives f64.
    pub fn load(path: impl AsRef<Path>, device: &Device) -> Result<Self> {
        load(path.as_ref(), device).map_err(loading(path.as_ref()))
    }

    /// Writes SciPy's `.npz` or a Matrix Market `.mtx`, as the name ends, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("npz") => scipy::save(self, path),
            Some("mtx") => market::save(self, path),
            _ => Err(invalid!("a sparse matrix's file must end in .npz or .mtx")),
        }
        .map_err(saving(path))
    }
}
