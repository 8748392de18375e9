//! Draws tensors on a device.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use ironwarp_gpu::kernels::random::{Draw, Drawn};
use ironwarp_gpu::math::distribution::{Bernoulli, Integers, Interval, Normal, Uniform, WideIntegers};
use ironwarp_gpu::math::{Bf16, F16};

use crate::backend::operations::Sample;
use crate::error::{Argument, invalid};
use crate::tensor::Operands;
use crate::{DType, Device, Result, Tensor};

/// [`sample`] for one distribution.
type Sampler = unsafe fn(&Operands, &Device, Draw) -> Result<()>;

/// # Safety
/// The output and the stream's number must be among the `operands`, on `device`, and the output have room for values of `D`.
unsafe fn sample<D: Drawn>(operands: &Operands, device: &Device, draw: Draw) -> Result<()> {
    // SAFETY: the caller vouches for the operands.
    unsafe { operands.run(device, &Sample::<D>(draw, PhantomData)) }
}

// If a generic method named a sampler, its loop would be compiled in the caller's crate, which may not be optimised.
static UNIFORM: [Sampler; 4] =
    [sample::<Uniform<F16>>, sample::<Uniform<Bf16>>, sample::<Uniform<f32>>, sample::<Uniform<f64>>];
static NORMAL: [Sampler; 4] =
    [sample::<Normal<F16>>, sample::<Normal<Bf16>>, sample::<Normal<f32>>, sample::<Normal<f64>>];
static BERNOULLI: Sampler = sample::<Bernoulli>;
/// For 1, 2, 4 and 8 bytes.
static INTEGERS: [Sampler; 4] =
    [sample::<Integers<u8>>, sample::<Integers<u16>>, sample::<Integers<u32>>, sample::<Integers<i64>>];
static WIDE_INTEGERS: Sampler = sample::<WideIntegers>;

/// A seeded source of random tensors on one device.
///
/// An element depends only on the seed, the number of draws before this one, and its place in row-major order. That
/// number is kept on the device, so a recorded draw gives new values each time it is replayed. Threads may share a
/// generator: no two of their draws are the same, unless one thread replays while another draws. It is not for
/// cryptography.
pub struct Generator {
    seed: u64,
    device: Device,
    /// One i64: the draws so far, and so the next one's stream.
    draws: Tensor,
}

impl Generator {
    /// A generator that has drawn nothing yet.
    pub fn new(seed: u64, device: &Device) -> Result<Self> {
        Self::resume(seed, 0, device)
    }

    /// A generator that goes on where one with this seed, on any device, was after this many [`draws`](Self::draws).
    pub fn resume(seed: u64, draws: u64, device: &Device) -> Result<Self> {
        let draws = Tensor::full([], draws.cast_signed(), DType::I64, device)?;
        Ok(Self { seed, device: device.clone(), draws })
    }

    /// A generator whose count of draws is this i64.
    pub(crate) fn on_counter(seed: u64, draws: &Tensor) -> Self {
        Self { seed, device: draws.device().clone(), draws: draws.clone() }
    }

    /// The number of tensors drawn so far, replays included. It waits for the device.
    pub fn draws(&self) -> Result<u64> {
        Ok(self.draws.to_vec::<i64>()?[0].cast_unsigned())
    }

    /// The count of draws, as it lies on the device.
    pub(crate) fn counter(&self) -> Tensor {
        self.draws.clone()
    }

    /// Where it puts its tensors.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Floats from 0 up to, but never, 1.
    pub fn uniform(&self, shape: impl AsRef<[usize]>, dtype: DType) -> Result<Tensor> {
        let sampler = for_float("uniform", dtype, UNIFORM)?;
        self.draw("uniform", shape.as_ref(), dtype, sampler, Interval::default())
    }

    /// Normally distributed floats, with mean 0 and variance 1.
    pub fn normal(&self, shape: impl AsRef<[usize]>, dtype: DType) -> Result<Tensor> {
        let sampler = for_float("normal", dtype, NORMAL)?;
        self.draw("normal", shape.as_ref(), dtype, sampler, Interval::default())
    }

    /// Booleans that are true with `probability`, which is rounded to a multiple of 2⁻³².
    pub fn bernoulli(&self, shape: impl AsRef<[usize]>, probability: f64) -> Result<Tensor> {
        if !(0.0..=1.0).contains(&probability) {
            return Err(invalid!("bernoulli: the probability is {probability}, and must be from 0 to 1"));
        }
        let interval = Interval { first: 0, last: (probability * 2f64.powi(32)).round() as u64 };
        self.draw("bernoulli", shape.as_ref(), DType::Bool, BERNOULLI, interval)
    }

    /// Integers from `range`, all equally likely. An open end is that of `dtype`.
    pub fn integers(&self, shape: impl AsRef<[usize]>, range: impl RangeBounds<i64>, dtype: DType) -> Result<Tensor> {
        let interval = interval(range.start_bound().cloned(), range.end_bound().cloned(), dtype)?;
        let sampler = match dtype.size() {
            8 if interval.last > u32::MAX.into() => WIDE_INTEGERS,
            size => INTEGERS[size.ilog2() as usize],
        };
        self.draw("integers", shape.as_ref(), dtype, sampler, interval)
    }

    /// Declares the count of draws, and a new `output`, among the `operands`.
    pub(super) fn next_draw<'a>(&'a self, operands: &mut Operands<'a>, output: &'a Tensor) -> Draw {
        Draw {
            output: operands.fresh(output).address,
            len: output.len() as u64,
            seed: self.seed,
            stream: operands.write(&self.draws).address,
            interval: Interval::default(),
        }
    }

    /// The sampler's values must have the size of `dtype`.
    fn draw(&self, name: &str, shape: &[usize], dtype: DType, sampler: Sampler, interval: Interval) -> Result<Tensor> {
        let tensor = Tensor::row_major(shape, dtype, &self.device).map_err(|error| error.during(name))?;
        let mut operands = Operands::default();
        let draw = Draw { interval, ..self.next_draw(&mut operands, &tensor) };
        // SAFETY: both tensors are on this device, and the sampler's values have the size of the dtype.
        unsafe { sampler(&operands, &self.device, draw) }?;
        Ok(tensor.clone())
    }
}

impl fmt::Debug for Generator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Generator").field("seed", &self.seed).field("device", &self.device).finish_non_exhaustive()
    }
}

fn for_float(name: &str, dtype: DType, [half, brain, single, double]: [Sampler; 4]) -> Result<Sampler> {
    match dtype {
        DType::F16 => Ok(half),
        DType::BF16 => Ok(brain),
        DType::F32 => Ok(single),
        DType::F64 => Ok(double),
        _ => Err(invalid!("{name}: it draws floats, not {dtype}; for that use `integers`").about(Argument::DType)),
    }
}

fn interval(start: Bound<i64>, end: Bound<i64>, dtype: DType) -> Result<Interval> {
    let Some((lowest, highest)) = dtype.integer_range() else {
        return Err(invalid!("integers: it draws integers, not {dtype}; for that use `uniform`").about(Argument::DType));
    };
    let held = lowest..=highest;
    let included = |bound: Bound<i64>, inward: i128, open: i128| match bound {
        Bound::Included(value) => value.into(),
        Bound::Excluded(value) => i128::from(value) + inward,
        Bound::Unbounded => open,
    };
    let (first, last) = (included(start, 1, *held.start()), included(end, -1, *held.end()));
    if first > last {
        return Err(invalid!("integers: the range {first}..{} is empty", last + 1));
    }
    if !held.contains(&first) || !held.contains(&last) {
        return Err(invalid!("integers: the range {first}..={last} is not within {held:?}, which {dtype} holds"));
    }
    Ok(Interval { first: first as i64, last: (last - first) as u64 })
}
