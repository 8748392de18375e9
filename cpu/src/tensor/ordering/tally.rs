//! Totals by bin: counts of values, or sums of their weights.

use ironwarp_gpu::kernels::ordering::bins::Edges;
use ironwarp_gpu::kernels::ordering::tally::{CONVERTED_TO_F64, DIGIT_BITS, INDEX_DTYPES, Tally, Weights};

use super::{Side, refuse_in_a_graph};
use crate::backend::operations::Count;
use crate::backend::recording;
use crate::error::{Argument, invalid};
use crate::tensor::Operands;
use crate::{DType, DeviceKind, Expr, Index, Result, Tensor};

/// The most bins of a tally.
pub(super) const MAX_BINS: usize = 1 << 31;
/// Weights whose sums need more digits than this are summed by sorting.
const MAX_DIGITS: u32 = 12;
/// So are those whose exponents come near the ends of f64, where the digits' units would not be normal numbers.
const MAX_EXPONENT: i32 = 900;

/// Some values, and the way to find their bins.
pub(super) struct Binned {
    /// A contiguous vector, of a dtype that the kernel takes.
    values: Tensor,
    bins: usize,
    rule: Rule,
}

enum Rule {
    /// A value's bin is what it exceeds this one by.
    From(i64),
    /// A contiguous vector of f32 or f64, and how to guess a bin. The address is not filled in.
    Between(Tensor, Edges),
}

/// A fixed-point format that holds every sum of some weights exactly.
#[derive(Clone, Copy)]
struct FixedPoint {
    lowest_exponent: i32,
    digits: u32,
}

impl FixedPoint {
    /// For a contiguous vector of f32 or f64, if there is one that is worth using. It waits for the device.
    fn holding(weights: &Tensor) -> Result<Option<Self>> {
        let largest = weights.abs().max(..)?;
        let smallest = weights.equal(0).where_(f64::INFINITY, weights.abs()).min(..)?;
        let largest = largest.item()?;
        let smallest = smallest.item()?;
        if largest == 0.0 {
            return Ok(Some(Self { lowest_exponent: 0, digits: 1 }));
        }

        let exponent = |x: f64| (x.abs().to_bits() >> (f64::MANTISSA_DIGITS - 1)) as i32 - (f64::MAX_EXP - 1);
        let precision = if weights.dtype() == DType::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
        let lowest_exponent = exponent(smallest) + 1 - precision as i32;
        let growth = weights.len().next_power_of_two().ilog2();
        // One bit is for the sign, and one for the carry that signed digits may need.
        let bits = (exponent(largest) + 1).abs_diff(lowest_exponent) + growth + 2;
        let digits = bits.div_ceil(DIGIT_BITS);
        let is_moderate = lowest_exponent >= -MAX_EXPONENT && exponent(largest) <= MAX_EXPONENT;
        Ok((is_moderate && digits <= MAX_DIGITS && growth < DIGIT_BITS).then_some(Self { lowest_exponent, digits }))
    }

    /// The f64 for each row of digits.
    fn values(self, totals: &Tensor) -> Result<Tensor> {
        let mut sum = Expr::from(0.0);
        for digit in 0..self.digits {
            let exponent = self.lowest_exponent + (digit * DIGIT_BITS) as i32;
            let unit = f64::from_bits(((exponent + f64::MAX_EXP - 1) as u64) << (f64::MANTISSA_DIGITS - 1));
            sum += totals.select(1, digit as usize)? * unit;
        }
        sum.eval()
    }
}

impl Binned {
    /// Integers, of which `first` is in bin 0. There are at most [`MAX_BINS`].
    pub fn by_index(values: &Tensor, first: i64, bins: usize) -> Result<Self> {
        let values = match values.dtype() {
            DType::Bool => values.view(DType::U8)?,
            DType::U64 => values.view(DType::I64)?,
            dtype if INDEX_DTYPES.contains(&dtype) => values.clone(),
            dtype => values.to_dtype(if dtype.size() < 4 { DType::I32 } else { DType::I64 })?,
        };
        Ok(Self { values: values.flattened()?, bins, rule: Rule::From(first) })
    }

    /// Values that are compared with ascending `edges` as floats of `dtype`. There are from 1 to [`MAX_BINS`] bins.
    pub fn by_edges(values: &Tensor, edges: &Tensor, dtype: DType, guess: Edges) -> Result<Self> {
        let dtype = dtype.accumulator();
        let is_converted_on_the_way = dtype == DType::F64 && CONVERTED_TO_F64.contains(&values.dtype());
        let values = match values.dtype().accumulator() {
            _ if is_converted_on_the_way => values.clone(),
            narrow @ (DType::I32 | DType::F32) if dtype == DType::F64 => values.to_dtype(narrow)?,
            _ => values.to_dtype(dtype)?,
        };
        let rule = Rule::Between(edges.to_dtype(dtype)?.contiguous()?, guess);
        Ok(Self { values: values.flattened()?, bins: edges.len() - 1, rule })
    }

    /// The i64 number of values in each bin.
    pub fn counts(&self) -> Result<Tensor> {
        self.tallied(None, 1, DType::I64)?.flattened()
    }

    /// The sum of each bin's weights, as f64 or complex128. Integers that f64 would round keep their own dtype.
    pub fn sums(&self, weights: &Tensor) -> Result<Tensor> {
        let dtype = weights.dtype();
        if dtype.is_complex() {
            let [real, imaginary] = weights.parts()?;
            return self.sums(&real)?.complex(self.sums(&imaginary)?).eval();
        }
        let may_wait = !recording::is_open() && !weights.is_empty();
        if dtype.is_integer() && dtype.size() >= 4 {
            let is_exact = |end: crate::Number| {
                end.to_f64().is_some_and(|end| end.abs() * (weights.len() as f64) < 1.0 / f64::EPSILON)
            };
            if !may_wait || !weights.extremes()?.into_iter().all(is_exact) {
                return self.scattered(weights, crate::plan::scan::result_dtype(dtype));
            }
        }

        let weights = weights.to_dtype(if dtype.is_float() { dtype.accumulator() } else { DType::F64 })?.flattened()?;
        if weights.device.kind() == DeviceKind::Cpu {
            return self.tallied(Some((&weights, 0)), 1, DType::F64)?.flattened();
        }
        match if may_wait { FixedPoint::holding(&weights)? } else { None } {
            Some(format) => {
                format.values(&self.tallied(Some((&weights, format.lowest_exponent)), format.digits, DType::I64)?)
            }
            None => self.scattered(&weights, DType::F64),
        }
    }

    /// The sums as [`Tensor::add_at`] finds them, which takes any weights.
    fn scattered(&self, weights: &Tensor, dtype: DType) -> Result<Tensor> {
        let bins = match &self.rule {
            Rule::From(first) => self.values.cast(DType::I64) - *first,
            Rule::Between(edges, _) => self.values.bins_between(edges)?,
        };
        // One more bin takes the values that are in none.
        let spare = self.bins as i64;
        let bins = bins.clone().less(0).where_(spare, bins.minimum(spare)).eval()?.noted_below(self.bins + 1);
        let sums = Tensor::zeros([self.bins + 1], dtype, &self.values.device)?;
        sums.add_at(&[Index::Array(bins)], weights.flattened()?.cast(dtype))?;
        sums.slice(0, ..self.bins)
    }

    /// A row of totals for each bin. The weights are a contiguous vector of f32 or f64, with the exponent of their lowest digit.
    fn tallied(&self, weights: Option<(&Tensor, i32)>, digits: u32, dtype: DType) -> Result<Tensor> {
        let device = &self.values.device;
        let totals = Tensor::zeros([self.bins, digits as usize], dtype, device)?;
        if self.values.is_empty() || self.bins == 0 {
            return Ok(totals);
        }
        let mut operands = Operands::default();
        let (first_value, edges, edge_dtype) = match &self.rule {
            Rule::From(first) => (*first, Edges::default(), None),
            Rule::Between(edges, guess) => (0, guess.at(operands.read(edges).address), Some(edges.dtype())),
        };
        let weights = weights.map(|(weights, lowest_exponent)| Weights {
            address: operands.read(weights).address,
            is_f64: weights.dtype() == DType::F64,
            lowest_exponent,
        });
        let tally = Tally {
            values: operands.read(&self.values).address,
            len: self.values.len() as u64,
            edges,
            first_value,
            weights: weights.unwrap_or_default(),
            totals: operands.write(&totals).address,
            bins: self.bins as u32,
            digits,
            dtype: self.values.dtype(),
        };
        // SAFETY: all are contiguous and on this device, the callers have seen to a weight for each value, and there is an edge
        // past each bin.
        unsafe { operands.run(device, &Count { tally, edges: edge_dtype }) }?;
        Ok(totals.clone())
    }
}

impl Tensor {
    /// How often each integer from 0 to the largest occurs in this vector, as i64. With `weights` it is the f64 sum of those of
    /// its occurrences. The result has at least `min_len` elements. It waits for the device, to learn the largest integer.
    ///
    /// ```
    /// # use ironwarp::{Device, Tensor};
    /// let x = Tensor::from_slice(&[1, 3, 1], [3], &Device::best())?;
    /// assert_eq!(x.bincount(None, 0)?.to_vec::<i64>()?, [0, 2, 0, 1]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn bincount(&self, weights: Option<&Self>, min_len: usize) -> Result<Self> {
        self.check_vector("bincount", "the integers")?;
        if self.dtype().is_inexact() {
            return Err(invalid!("bincount: it takes integers, not {}", self.dtype()).about(Argument::DType));
        }
        self.check_weights("bincount", weights)?;
        weights.map_or(Ok(()), |weights| weights.check_real("bincount"))?;
        refuse_in_a_graph("bincount")?;
        let mut bins = min_len as i128;
        if !self.is_empty() {
            let [lowest, highest] = self.integer_extremes()?;
            if lowest < 0 {
                return Err(invalid!("bincount: the integer {lowest} is negative"));
            }
            bins = bins.max(highest + 1);
        }
        if bins > MAX_BINS as i128 {
            return Err(invalid!("bincount: the result would have {bins} bins, and the limit is 2³¹"));
        }
        let binned = Binned::by_index(self, 0, bins as usize)?;
        weights.map_or_else(|| binned.counts(), |weights| binned.sums(weights)?.to_dtype(DType::F64))
    }

    /// Each element's bin among ascending `edges`, of which there is at least one. The last bin includes its upper edge. Below the
    /// bins it is −1, and above them their number.
    pub(super) fn bins_between(&self, edges: &Self) -> Result<Expr> {
        let is_on_the_last_edge = self.equal(edges.select(0, edges.len() - 1)?);
        Ok(edges.searchsorted(self, Side::Right)? - 1 - is_on_the_last_edge.cast(DType::I64))
    }

    pub(super) fn check_weights(&self, operation: &str, weights: Option<&Self>) -> Result<()> {
        let Some(weights) = weights else { return Ok(()) };
        self.check_device(operation, weights)?;
        if weights.shape() == self.shape() {
            return Ok(());
        }
        Err(invalid!("{operation}: the weights have shape {:?}, and the values {:?}", weights.shape(), self.shape()))
    }
}
