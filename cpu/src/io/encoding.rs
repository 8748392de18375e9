//! How files hold elements, and the copy from a file to a tensor.

use std::io::Read;

use super::{bad, read_exact};
use crate::plan::layout;
use crate::{DType, Device, ErrorKind, Result, Tensor};

/// A type of element in a file.
pub struct Encoding {
    /// NumPy's code, without the byte order.
    pub numpy: &'static str,
    pub safetensors: safetensors::Dtype,
    /// The dtype that it loads as: its own, or one that holds all its values.
    dtype: DType,
}

/// Each dtype's own encoding comes before those that widen to it. `V2`, two opaque bytes, is how NumPy saves the
/// bfloat16 of `ml_dtypes` and JAX.
pub const ENCODINGS: &[Encoding] = {
    use safetensors::Dtype as Safe;
    &[
        Encoding { numpy: "b1", safetensors: Safe::BOOL, dtype: DType::Bool },
        Encoding { numpy: "u1", safetensors: Safe::U8, dtype: DType::U8 },
        Encoding { numpy: "i1", safetensors: Safe::I8, dtype: DType::I8 },
        Encoding { numpy: "i4", safetensors: Safe::I32, dtype: DType::I32 },
        Encoding { numpy: "u4", safetensors: Safe::U32, dtype: DType::U32 },
        Encoding { numpy: "i8", safetensors: Safe::I64, dtype: DType::I64 },
        Encoding { numpy: "f2", safetensors: Safe::F16, dtype: DType::F16 },
        Encoding { numpy: "V2", safetensors: Safe::BF16, dtype: DType::BF16 },
        Encoding { numpy: "f4", safetensors: Safe::F32, dtype: DType::F32 },
        Encoding { numpy: "f8", safetensors: Safe::F64, dtype: DType::F64 },
        Encoding { numpy: "i2", safetensors: Safe::I16, dtype: DType::I32 },
        Encoding { numpy: "u2", safetensors: Safe::U16, dtype: DType::U32 },
    ]
};

impl Encoding {
    pub fn of(dtype: DType) -> &'static Self {
        ENCODINGS.iter().find(|encoding| encoding.dtype == dtype).expect("every dtype is listed")
    }

    fn size(&self) -> usize {
        self.safetensors.bitsize() / 8
    }

    /// Turns the little-endian elements at the start of `chunk` into those of the dtype, which fill it.
    fn decode(&self, chunk: &mut [u8]) {
        if self.dtype == DType::Bool {
            // Kernels rely on true being 1.
            chunk.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        } else if self.size() < self.dtype.size() {
            for index in (0..chunk.len() / 4).rev() {
                let bits = u16::from_le_bytes([chunk[2 * index], chunk[2 * index + 1]]);
                let value = if self.dtype == DType::I32 { i32::from(bits.cast_signed()) } else { i32::from(bits) };
                chunk[4 * index..][..4].copy_from_slice(&value.to_le_bytes());
            }
        }
    }
}

/// What a file says about an array.
pub struct Description {
    pub encoding: &'static Encoding,
    pub big_endian: bool,
    pub fortran_order: bool,
    pub shape: Vec<usize>,
}

impl Description {
    /// Copies the array from `source` to `device`. Nothing is allocated if it takes more than the `present` bytes.
    pub fn load(&self, source: &mut impl Read, present: u64, device: &Device) -> Result<Tensor> {
        let (shape, dtype, size) = (&self.shape, self.encoding.dtype, self.encoding.size());
        let widening = dtype.size() / size;
        let bytes = layout::checked_bytes(shape, dtype).map_err(|error| error.with_kind(ErrorKind::Format))? / widening;
        if present < bytes as u64 {
            let name = self.encoding.safetensors.to_string().to_lowercase();
            return Err(bad(format!(
                "the data is cut short: {name} of shape {shape:?} takes {bytes} bytes, and it has {present}"
            )));
        }
        let mut order = layout::axes(shape.len());
        if self.fortran_order {
            order.reverse();
        }
        let tensor = Tensor::empty(shape, &order, dtype, device)?;
        tensor.write_dense(|_, chunk| {
            let stored = chunk.len() / widening;
            read_exact(source, &mut chunk[..stored])?;
            if self.big_endian {
                chunk[..stored].chunks_exact_mut(size).for_each(<[u8]>::reverse);
            }
            self.encoding.decode(chunk);
            Ok(())
        })?;
        Ok(tensor)
    }
}
