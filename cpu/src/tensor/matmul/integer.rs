//! Products of integer matrices. They are exact, and wrap as the dtype does.
//!
//! Bytes have tensor cores of their own. Any other large product runs on the kernels for f64. Each integer is cut into limbs of 16 bits, so that f64 holds every sum of their
//! products exactly. Limbs whose product lies wholly above the dtype's bits are never multiplied.

use ironwarp_gpu::kernels::PACKET;

use super::Factors;
use crate::{DType, DeviceKind, Expr, Result, Tensor, Tier};

const LIMB_BITS: usize = 16;
/// The most products of two limbs whose sum is below 2⁵³.
const MAX_TERMS: usize = 1 << (f64::MANTISSA_DIGITS as usize - 2 * LIMB_BITS);
/// With a side this short, or this few multiplications in all, cutting the factors costs more than it saves.
const SHORT_SIDE: usize = 16;
const SMALL: usize = 1 << 24;

impl Factors {
    /// The product in `dtype`, with the [full shape](Factors::full_shape). The factors are not empty.
    pub(super) fn integer_product(&self, dtype: DType) -> Result<Tensor> {
        let Self { a, b, full_shape, .. } = self;
        let (_, [m, k]) = a.batch_and_matrix();
        let (_, [_, n]) = b.batch_and_matrix();
        let multiplications = full_shape.iter().fold(k, |count, &len| count.saturating_mul(len));
        let sums = if m.min(n).min(k) <= SHORT_SIDE || multiplications <= SMALL {
            // The sum computes its terms on the way, and stores none of them.
            (a.insert_axis(a.ndim())?.cast(dtype) * b.insert_axis(b.ndim() - 2)?.cast(dtype)).sum(-2)?
        } else if self.suits_tensor_cores(k) {
            self.of_bytes()?
        } else {
            self.by_limbs(k)?
        };
        sums.to_dtype(dtype)?.contiguous()
    }

    fn suits_tensor_cores(&self, k: usize) -> bool {
        /// The kernels for bytes do not split k, so they need this many results for each multiprocessor.
        const FEWEST_RESULTS: usize = 1024;
        let device = self.a.device();
        let target = device.queue().target();
        let has_them = device.kind() != DeviceKind::Cpu && target.tier >= Tier::Sm80;
        let results: usize = self.full_shape.iter().product();
        has_them
            && self.a.dtype().size() == 1
            && k < 1 << 30
            && results >= FEWEST_RESULTS * target.multiprocessors as usize
    }

    /// The product as i32. Unsigned bytes are taken for signed ones, which changes nothing modulo 2⁸.
    fn of_bytes(&self) -> Result<Tensor> {
        let last = self.b.ndim() - 1;
        let columns = in_packets(&self.b.transpose(last - 1, last)?)?;
        let factors =
            Self { vectors: [false; 2], ..self.with(in_packets(&self.a)?, columns.transpose(last - 1, last)?) };
        let sums = Tensor::row_major(&self.full_shape, DType::I32, self.a.device())?;
        factors.launch(&sums, [1.0, 0.0])?;
        Ok(sums)
    }

    /// The product modulo 2⁶⁴, as i64.
    fn by_limbs(&self, k: usize) -> Result<Tensor> {
        let Self { a, b, full_shape, .. } = self;
        let total = Tensor::zeros(full_shape, DType::I64, a.device())?;
        for first in (0..k).step_by(MAX_TERMS) {
            let terms = first..k.min(first + MAX_TERMS);
            let a_limbs = limbs(&a.slice(a.ndim() - 1, terms.clone())?)?;
            let b_limbs = limbs(&b.slice(b.ndim() - 2, terms)?)?;
            for (i, a_limb) in a_limbs.iter().enumerate() {
                for (j, b_limb) in b_limbs[..b_limbs.len() - i].iter().enumerate() {
                    let shift = ((i + j) * LIMB_BITS) as i64;
                    total.assign(&total + (a_limb.matmul(b_limb)?.cast(DType::I64) << shift))?;
                }
            }
        }
        Ok(total)
    }
}

/// The matrices as i8, with rows that are whole, aligned packets. Zeros fill the last.
fn in_packets(matrices: &Tensor) -> Result<Tensor> {
    let packet = PACKET as usize;
    let last = matrices.ndim() - 1;
    let len = matrices.shape()[last];
    let is_aligned = matrices.layout().address.is_multiple_of(PACKET.into()) && len.is_multiple_of(packet);
    if matrices.dtype() == DType::I8 && matrices.is_contiguous() && is_aligned {
        return Ok(matrices.clone());
    }
    let shape = [&matrices.shape()[..last], &[len.next_multiple_of(packet)]].concat();
    let padded = Tensor::row_major(&shape, DType::I8, matrices.device())?;
    padded.slice(last, len..)?.assign(0)?;
    padded.slice(last, ..len)?.assign(matrices.cast(DType::I8))?;
    Ok(padded)
}

/// The limbs of each integer's bits as f64, from the lowest. A dtype of one limb keeps its sign.
fn limbs(x: &Tensor) -> Result<Vec<Tensor>> {
    let bits = 8 * x.dtype().size();
    if bits <= LIMB_BITS {
        return Ok(vec![x.to_dtype(DType::F64)?]);
    }
    let limb = |lowest_bit: usize| (x >> lowest_bit as i64).cast(DType::U16).cast(DType::F64);
    Expr::eval_all(&(0..bits).step_by(LIMB_BITS).map(limb).collect::<Vec<_>>())
}
