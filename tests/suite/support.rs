//! Random views with a model of their own on the host, and the f64 references.

use ironwarp::{DType, Device, DeviceKind, Module, Tensor, bf16, driver, f16};
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use crate::Result;

pub const DTYPES: [DType; 4] = [DType::F16, DType::BF16, DType::F32, DType::F64];

/// It is empty if the suite was built without `rust-src`.
pub const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));

/// Whether there is a GPU to test. One that is there and does not start is an error.
pub fn has_gpu() -> Result<bool> {
    const NO_DEVICE: u32 = 100;
    match Device::cuda(0) {
        Ok(_) => Ok(true),
        Err(error) if driver::library_path().is_err() || error.driver_code() == Some(NO_DEVICE) => Ok(false),
        Err(error) => Err(format!("the GPU does not start: {error}").into()),
    }
}

/// The first GPU. On a machine with no NVIDIA driver or card, the test is skipped.
pub fn gpu() -> Result<Device> {
    if !has_gpu()? {
        skip!("no GPU");
    }
    Ok(Device::cuda(0)?)
}

/// The kernels of `tests/kernels`.
pub fn test_kernels(device: &Device) -> Result<Module> {
    if device.tier().is_some() && PTX.is_empty() {
        skip!("the suite was built without rust-src");
    }
    Ok(Module::new(PTX, device)?)
}

/// Whether it is a GPU from Ampere on, or the emulator of one.
pub fn has_tensor_cores(device: &Device) -> Result<bool> {
    let square = Tensor::zeros([256, 256], DType::BF16, device)?;
    Ok(square.gemm_plan(&square, &square, ironwarp::Precision::Auto)?.contains("mma_bf16"))
}

/// A size or count for the emulator, the CPU and a GPU.
pub fn scaled<T>(device: &Device, [emulator, cpu, gpu]: [T; 3]) -> T {
    match device.kind() {
        DeviceKind::Emulator => emulator,
        DeviceKind::Cpu => cpu,
        _ => gpu,
    }
}

/// The distance from 1 to the next value.
pub fn epsilon(dtype: DType) -> f64 {
    match dtype {
        DType::F16 => 2f64.powi(-10),
        DType::BF16 => 2f64.powi(-7),
        DType::F32 => f32::EPSILON.into(),
        _ => f64::EPSILON,
    }
}

/// The nearest value of `dtype`, ties to even.
pub fn round(value: f64, dtype: DType) -> f64 {
    let (least_exponent, most) = match dtype {
        DType::F16 => (-14, f16::MAX.to_f64()),
        DType::BF16 => (-126, bf16::MAX.to_f64()),
        DType::F32 => return (value as f32).into(),
        _ => return value,
    };
    let spacing =
        2f64.powi(((value.to_bits() >> 52 & 0x7ff) as i32 - 1023).clamp(least_exponent, 200)) * epsilon(dtype);
    let rounded = (value / spacing).round_ties_even() * spacing;
    if rounded.abs() > most { rounded * f64::INFINITY } else { rounded }
}

pub fn upload(values: &[f64], shape: &[usize], dtype: DType, device: &Device) -> Result<Tensor> {
    let values = values.iter().map(|&value| round(value, dtype));
    Ok(match dtype {
        DType::F16 => Tensor::from_slice(&values.map(f16::from_f64).collect::<Vec<_>>(), shape, device),
        DType::BF16 => Tensor::from_slice(&values.map(bf16::from_f64).collect::<Vec<_>>(), shape, device),
        DType::F32 => Tensor::from_slice(&values.map(|value| value as f32).collect::<Vec<_>>(), shape, device),
        _ => Tensor::from_slice(&values.collect::<Vec<_>>(), shape, device),
    }?)
}

pub fn download(tensor: &Tensor) -> Result<Vec<f64>> {
    Ok(match tensor.dtype() {
        DType::F16 => tensor.to_vec::<f16>()?.into_iter().map(f64::from).collect(),
        DType::BF16 => tensor.to_vec::<bf16>()?.into_iter().map(f64::from).collect(),
        DType::F32 => tensor.to_vec::<f32>()?.into_iter().map(f64::from).collect(),
        _ => tensor.to_vec()?,
    })
}

/// An f32 tensor of 0, 1, 2…
pub fn counting(shape: &[usize], device: &Device) -> Result<Tensor> {
    upload(&(0..shape.iter().product::<usize>()).map(|i| i as f64).collect::<Vec<_>>(), shape, DType::F32, device)
}

/// Equal, sign of zero included, or both NaN.
#[track_caller]
pub fn assert_same(got: &[f64], expected: &[f64], context: &str) {
    assert_eq!(got.len(), expected.len(), "{context}");
    for (i, (got, expected)) in got.iter().zip(expected).enumerate() {
        let same = got.to_bits() == expected.to_bits() || (got.is_nan() && expected.is_nan());
        assert!(same, "{context}: element {i} is {got:e}, not {expected:e}");
    }
}

#[track_caller]
pub fn assert_error<T: std::fmt::Debug>(result: ironwarp::Result<T>, message: &str) {
    let error = result.expect_err(message).to_string();
    assert!(error.contains(message), "`{error}` does not say `{message}`");
}

/// Which element of an array of `shape` each element of its broadcast to `full` is.
pub fn broadcast_indices(shape: &[usize], full: &[usize]) -> Vec<usize> {
    let padded = std::iter::repeat_n(&1, full.len() - shape.len()).chain(shape);
    padded.zip(full).fold(vec![0], |outer, (&own, &len)| {
        outer.iter().flat_map(|outer| (0..len).map(move |i| outer * own + i % own)).collect()
    })
}

/// How a view lies in its storage.
#[derive(Clone, Copy, PartialEq)]
pub enum Placement {
    /// Row-major or, if true, with the last two axes swapped. Lines are padded to aligned starts.
    Aligned(bool),
    /// Any order of axes, steps and offsets.
    Any,
}

/// Where a view's elements are in a row-major storage.
pub struct Layout {
    /// The storage's shape.
    pub stored: Vec<usize>,
    /// Of the view's elements, in row-major order.
    pub places: Vec<usize>,
    /// The view's axis for each of the storage's.
    order: Vec<usize>,
    cuts: Vec<(std::ops::Range<usize>, isize)>,
}

impl Layout {
    /// The contents of a storage whose view has `values`.
    pub fn scatter<T: Copy>(&self, values: &[T], elsewhere: T) -> Vec<T> {
        let mut contents = vec![elsewhere; self.stored.iter().product()];
        self.places.iter().zip(values).for_each(|(&place, &value)| contents[place] = value);
        contents
    }

    pub fn view(&self, storage: &Tensor) -> Result<Tensor> {
        let (mut view, mut order) = (storage.clone(), self.order.clone());
        for (axis, (range, step)) in self.cuts.iter().enumerate() {
            let position = order.iter().position(|&other| other == axis).unwrap();
            order.swap(axis, position);
            view = view.transpose(axis, position)?.slice_step(axis, range.clone(), *step)?;
        }
        Ok(view)
    }
}

/// A view of random values, in a storage that is NaN everywhere else.
pub struct Sample {
    pub view: Tensor,
    /// In row-major order.
    pub values: Vec<f64>,
    storage: Tensor,
    places: Vec<usize>,
}

impl Sample {
    /// The view's values now, after checking that nothing around them was written.
    pub fn read(&self) -> Result<Vec<f64>> {
        let mut storage = download(&self.storage)?;
        let values = self.places.iter().map(|&place| std::mem::replace(&mut storage[place], f64::NAN)).collect();
        assert!(storage.iter().all(|value| value.is_nan()), "a write went outside {:?}", self.view);
        Ok(values)
    }
}

pub struct Random(pub SmallRng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(SmallRng::seed_from_u64(seed))
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.0).unwrap()
    }

    pub fn up_to(&mut self, most: usize) -> usize {
        self.0.random_range(1..=most)
    }

    /// From -1 to 1.
    pub fn values(&mut self, len: usize, dtype: DType) -> Vec<f64> {
        (0..len).map(|_| round(self.0.random_range(-1.0..1.0), dtype)).collect()
    }

    pub fn placement(&mut self) -> Placement {
        self.pick(&[Placement::Aligned(false), Placement::Aligned(true), Placement::Any])
    }

    pub fn layout(&mut self, shape: &[usize], placement: Placement) -> Layout {
        let (rank, any) = (shape.len(), placement == Placement::Any);
        let mut order: Vec<usize> = (0..rank).collect();
        match placement {
            Placement::Any => order.shuffle(&mut self.0),
            Placement::Aligned(true) if rank > 1 => order.swap(rank - 1, rank - 2),
            Placement::Aligned(_) => {}
        }
        // By axis: the first index in the storage, and the step.
        let cuts: Vec<(usize, isize)> = (0..rank)
            .map(|_| if any { (self.pick(&[0, 0, 1]), self.pick(&[1, 1, 1, 2, -1])) } else { (0, 1) })
            .collect();
        let span = |axis: usize| shape[axis] * cuts[axis].1.unsigned_abs();
        let mut stored: Vec<usize> = order.iter().map(|&axis| cuts[axis].0 + span(axis)).collect();
        if let Some(line) = stored.last_mut().filter(|_| !any) {
            *line = line.next_multiple_of(8);
        }

        let mut places = vec![0];
        for axis in 0..rank {
            let ((first, step), position) = (cuts[axis], order.iter().position(|&other| other == axis).unwrap());
            let stride: usize = stored[position + 1..].iter().product();
            let index = move |i: usize| first + if step < 0 { shape[axis] - 1 - i } else { i * step as usize };
            places = places.iter().flat_map(|outer| (0..shape[axis]).map(move |i| outer + index(i) * stride)).collect();
        }
        let cuts = cuts.iter().enumerate().map(|(axis, &(start, step))| (start..start + span(axis), step)).collect();
        Layout { stored, places, order, cuts }
    }

    pub fn sample(&mut self, shape: &[usize], dtype: DType, placement: Placement, device: &Device) -> Result<Sample> {
        let layout = self.layout(shape, placement);
        let values = self.values(layout.places.len(), dtype);
        let storage = upload(&layout.scatter(&values, f64::NAN), &layout.stored, dtype, device)?;
        Ok(Sample { view: layout.view(&storage)?, values, storage, places: layout.places })
    }
}

/// Each element of an m × k times a k × n matrix, with the sum of its terms' sizes.
pub fn exact_product(a: &[f64], b: &[f64], [m, n, k]: [usize; 3]) -> Vec<[f64; 2]> {
    let mut sums = vec![[0.0; 2]; m * n];
    for (i, row) in sums.chunks_mut(n).enumerate() {
        for (&a, b) in a[i * k..][..k].iter().zip(b.chunks(n)) {
            row.iter_mut().zip(b).for_each(|([sum, size], b)| (*sum, *size) = (*sum + a * b, *size + (a * b).abs()));
        }
    }
    sums
}

/// Checks every element against what rounding allows for sums of `k` terms.
#[track_caller]
pub fn assert_sums(got: &[f64], exact: &[[f64; 2]], dtype: DType, k: usize, context: &str) {
    assert_eq!(got.len(), exact.len(), "{context}");
    let per_size = epsilon(dtype).min(f32::EPSILON.into()) * (3.0 + (k as f64).sqrt() / 2.0);
    for (i, (got, [sum, size])) in got.iter().zip(exact).enumerate() {
        let limit = sum.abs() * epsilon(dtype) / 2.0 + size * per_size + if dtype == DType::F16 { 3e-8 } else { 0.0 };
        assert!((got - sum).abs() <= limit, "{context}: element {i} is {got:e}, not {sum:e} ± {limit:.1e}");
    }
}

/// Checks the `gradient` of `loss` with respect to the f64 tensor `at`, by central differences along random directions.
pub fn assert_gradient(
    at: &Tensor,
    gradient: &Tensor,
    random: &mut Random,
    loss: impl Fn() -> ironwarp::Result<f64>,
    context: &str,
) -> Result {
    const STEP: f64 = 1e-6;
    assert_eq!(gradient.shape(), at.shape(), "{context}");
    let start = at.copy()?;
    for _ in 0..2 {
        // Weights that are zero by their layer's structure stay so.
        let direction = upload(&random.values(at.len(), DType::F64), at.shape(), DType::F64, at.device())?;
        let direction = start.equal(0).where_(0, direction);
        let [after, before] =
            [STEP, -STEP].map(|step| at.assign(&start + direction.clone() * step).and_then(|()| loss()));
        let (difference, slope) = ((after? - before?) / (2.0 * STEP), (direction * gradient).sum(..)?.item()?);
        assert!(
            slope != 0.0 && (difference - slope).abs() < 1e-7 * (1.0 + slope.abs()),
            "{context}: {slope}, not {difference}"
        );
    }
    Ok(at.assign(start)?)
}
