//! The correlations that depend only on order.

use ironwarp_gpu::kernels::stats::rank::Ranking;
use ironwarp_gpu::math::Divisor;

use super::elements_at_once;
use super::pairs::{Both, Panel};
use crate::tensor::Operands;
use crate::{Axes, DType, Device, DeviceKind, Expr, Result, Tensor, progress};

/// Values in f64 that have the table's order and ties along the last axis.
fn in_same_order(table: &Tensor) -> Result<Tensor> {
    const EXACT_IN_F64: i64 = 1 << f64::MANTISSA_DIGITS;
    let may_be_rounded = matches!(table.dtype(), DType::I64 | DType::U64);
    if !may_be_rounded || !super::holds_anywhere(table.greater(EXACT_IN_F64) | table.less(-EXACT_IN_F64))? {
        return table.to_dtype(DType::F64);
    }
    // f64 would make ties of neighbouring integers, so each becomes the number of distinct values below it.
    let last = table.axis(-1)?;
    let order = table.argsort(last)?;
    let sorted = table.take_along_axis(&order, last)?;
    let rises = Tensor::zeros(table.shape(), DType::F64, table.device())?;
    rises
        .slice(last, 1..)?
        .assign(sorted.slice(last, 1..)?.not_equal(sorted.slice(last, ..table.shape()[last] - 1)?))?;
    let values = Tensor::zeros(table.shape(), DType::F64, table.device())?;
    values.put_along_axis(&order, rises.cumsum(last)?, last)?;
    Ok(values)
}

/// Along the last axis, in f64. NaN stays.
pub(super) fn ranks(table: &Tensor) -> Result<Tensor> {
    let values = in_same_order(table)?.contiguous()?;
    let last = table.ndim() - 1;
    let (sorted, ranks) =
        (values.sort(last)?.contiguous()?, Tensor::row_major(table.shape(), DType::F64, table.device())?);
    let (rows, len) = ((table.len() / table.shape()[last]) as u64, Divisor::new(table.shape()[last] as u64));
    let mut operands = Operands::default();
    let work = Ranking {
        values: operands.read(&values).address,
        sorted: operands.read(&sorted).address,
        ranks: operands.fresh(&ranks).address,
        rows,
        len,
    };
    // SAFETY: the three are dense, of one shape, and on one device.
    unsafe { operands.run(table.device(), &work) }?;
    Ok(ranks.clone())
}

/// Fills in the rows and columns of the variables that have gaps. Each of their pairs is ranked anew, over what it shares.
pub(super) fn spearman_of_gaps(result: &Tensor, [a, b]: &Both, symmetric: bool) -> Result<()> {
    let sides = [(a, b, result.clone()), (b, a, result.t())];
    for (own, others, result) in &sides[..if symmetric { 1 } else { 2 }] {
        let has_gaps = own.is_nan().any(1)?.to_vec::<bool>()?;
        let gapped: Vec<i64> = (0..).zip(has_gaps).filter(|&(_, has_gaps)| has_gaps).map(|(row, _)| row).collect();
        let at_once = elements_at_once(own.device()).div_ceil(4 * others.len());
        for (index, rows) in gapped.chunks(at_once).enumerate() {
            let x = own.take(&Tensor::from_slice(rows, [rows.len(), 1], own.device())?, 0)?;
            let missing = x.is_nan() | others.is_nan();
            let middle = ((!&missing).count(Axes::from(2).keep())? + 1) / 2;
            let deviations = |values: &Tensor| -> Result<Expr> {
                let ranks = ranks(&missing.clone().where_(f64::NAN, values).eval()?)?;
                Ok(ranks.is_nan().where_(0, &ranks - &middle))
            };
            let (x, y) = (deviations(&x)?, deviations(others)?);
            let r = ((&x * &y).sum(2)? / (x.pow(2).sum(2)? * y.pow(2).sum(2)?).sqrt()).clip(-1, 1).eval()?;
            for (place, &row) in rows.iter().enumerate() {
                result.select(0, row as usize)?.assign(r.select(0, place)?)?;
                if symmetric {
                    result.select(1, row as usize)?.assign(r.select(0, place)?)?;
                }
            }
            progress::report(
                "ranks of pairs",
                (index * at_once + rows.len()) as f64 / gapped.len() as f64,
                own.device(),
            )?;
        }
    }
    Ok(())
}

/// Whether there are so many observations that the host's walks take less time than [`kendall`]. The costs are nanoseconds.
pub(super) fn is_long([rows, cols]: [usize; 2], len: usize, device: &Device) -> bool {
    let [sign, product] = if device.kind() == DeviceKind::Cuda { [0.005, 2e-5] } else { [2.0, 0.02] };
    let [variables, pairs, len] = [(rows + cols) as f64, rows as f64 * cols as f64, len as f64];
    len > 64.0 && len / 2.0 * (sign * variables + product * pairs) > 20.0 * pairs
}

/// Tau-b is the cosine between two variables' signs of differences, so it is a matrix product. That takes some of the pairs of
/// observations at a time, few enough for f32 to count them exactly.
pub(super) fn kendall(panel: &Panel, tables: &Both, has_gaps: bool) -> Result<Tensor> {
    let ([a, b], [rows, cols]) = (panel.of(tables)?, panel.shape());
    let (len, device, [a, b]) = (a.shape()[1], a.device().clone(), [a.contiguous()?, b.contiguous()?]);
    let at_once = (elements_at_once(&device) / rows.max(cols)).min(1 << 24);
    let width = at_once.clamp(1, len);
    let height = (at_once / width).clamp(1, len.div_ceil(8));
    let places = Tensor::arange(0.0, len as f64, 1.0, DType::I32, &device)?;
    // The pairs of observations that agree less those that disagree, and those that do not tie in each variable.
    let shapes = if has_gaps { [[rows, cols]; 3] } else { [[rows, cols], [rows, 1], [1, cols]] };
    let totals = shapes.iter().map(|shape| Tensor::zeros(shape, DType::F64, &device)).collect::<Result<Vec<_>>>()?;
    for top in (0..len).step_by(height) {
        for left in (top..len).step_by(width) {
            let ends = |x: &Tensor| -> Result<Both> {
                let last = x.ndim() - 1;
                let (first, second) =
                    (x.slice(last, top..len.min(top + height))?, x.slice(last, left..len.min(left + width))?);
                Ok([first.insert_axis(last + 1)?, second.insert_axis(last)?])
            };
            let [earlier, later] = ends(&places)?;
            let flat = |x: &Tensor, value: fn(&Tensor, &Tensor) -> Expr| {
                let [first, second] = ends(x)?;
                let values = Tensor::row_major(&[x.shape()[0], earlier.len(), later.len()], DType::F32, &device)?;
                values.assign(earlier.less(&later).where_(value(&first, &second), 0))?;
                values.reshape([x.shape()[0], earlier.len() * later.len()])
            };
            let signs = |x| flat(x, |x, y| x.greater(y).cast(DType::F32) - x.less(y).cast(DType::F32));
            let (signs_a, signs_b) = (signs(&a)?, signs(&b)?);
            let untied = match has_gaps {
                true => {
                    let present = |x| flat(x, |x, y| (!(x.is_nan() | y.is_nan())).cast(DType::F32));
                    [signs_a.abs().eval()?.matmul(&present(&b)?.t())?, present(&a)?.matmul(&signs_b.abs().eval()?.t())?]
                }
                false => [signs_a.abs().sum(1)?.insert_axis(1)?, signs_b.abs().sum(1)?],
            };
            for (total, part) in totals.iter().zip([signs_a.matmul(&signs_b.t())?].into_iter().chain(untied)) {
                total.assign(total + part)?;
            }
            progress::checkpoint(&device)?;
        }
        panel.report(1.0 - (1.0 - top as f64 / len as f64).powi(2))?;
    }
    (&totals[0] / (&totals[1] * &totals[2]).sqrt()).eval()
}
