//! Runs one case: checks the result, then times it.

use ironwarp::random::Generator;
use ironwarp::{DType, Device, Expr, Norm, Precision, Tensor};

use super::arrays::Inputs;
use super::cases::{Case, Product, Work};
use super::cublas::Cublas;
use super::report::Row;
use super::timing::{Side, Stopwatch};
use crate::cli::Result;
use crate::cli::data::{self, Normal};

/// Two inputs and an output.
type Set = [Tensor; 3];
type Run<'a> = &'a dyn Fn(&Set) -> Result;

pub struct Bench {
    pub device: Device,
    pub stopwatch: Stopwatch,
    pub normal: Normal,
    pub cublas: Option<Cublas>,
    /// The last array row's inputs, on the device and on the CPU.
    pub arrays: Option<[Inputs; 2]>,
}

/// The relative error that a sum of `k` random products stays well within.
fn tolerance(dtype: DType, k: usize) -> f64 {
    let summed = |epsilon: f64| epsilon * (4.0 + (k as f64).sqrt());
    match dtype {
        DType::BF16 => 4e-3,
        DType::F16 => 5e-4 + summed(1e-7),
        DType::F32 => summed(1e-7),
        DType::F64 => summed(2e-16),
        other => unreachable!("no case of the benchmark multiplies {other}"),
    }
}

/// About 48 evenly spaced indices of an axis.
fn sample(tensor: &Tensor, axis: usize) -> Result<Tensor> {
    Ok(tensor.slice_step(axis, .., -((tensor.shape()[axis] / 48) as isize | 1))?)
}

impl Bench {
    pub fn measure(&mut self, case: &Case) -> Result<Row> {
        let row = Row::new(case);
        match case.work {
            Work::Array(task, square) => self.array(row, task, square),
            Work::Launches(count) => self.theano(row, count, false),
            Work::Replay(count) => self.theano(row, count, true),
            Work::Transfer(transfer, len) => self.transfer(row, transfer, len),
            Work::Sparse(diagonals, rows) => self.sparse(row, diagonals, rows),
            Work::FirstUse => self.first_use(row),
            Work::Product(product) => self.matmul(row, product),
            Work::Bytes(side) => self.bytes(row.computing(2 * side.pow(3)), side),
            Work::Gemv(side, column_major) => {
                let sets = self.sets(
                    [&[side, side], &[side], &[side]],
                    DType::F32,
                    [column_major, false],
                    &self.device.clone(),
                )?;
                let theirs = self.cublas.as_ref().map(|cublas| |set: &Set| cublas.gemv(set));
                self.product(row.moving(4 * side * side), &sets, Precision::Auto, theirs.as_ref().map(|run| run as Run))
            }
            Work::Dot(len) => {
                let sets = self.sets([&[len], &[len], &[]], DType::F32, [false; 2], &self.device.clone())?;
                let theirs = self.cublas.as_ref().map(|cublas| |set: &Set| cublas.dot(set));
                self.product(row.moving(8 * len), &sets, Precision::Auto, theirs.as_ref().map(|run| run as Run))
            }
        }
    }

    fn sets(
        &mut self,
        shapes: [&[usize]; 3],
        dtype: DType,
        transposed: [bool; 2],
        device: &Device,
    ) -> Result<Vec<Set>> {
        let count =
            self.stopwatch.sets(shapes.iter().map(|shape| shape.iter().product::<usize>() * dtype.size()).sum());
        let mut input = |shape: &[usize], transposed: bool| -> Result<Tensor> {
            let stored: Vec<_> = if transposed { shape.iter().rev().copied().collect() } else { shape.to_vec() };
            let tensor = self.normal.tensor(&stored, dtype)?.to_device(device)?;
            Ok(if transposed { tensor.t() } else { tensor })
        };
        let set = |_| {
            Ok([
                input(shapes[0], transposed[0])?,
                input(shapes[1], transposed[1])?,
                Tensor::full(shapes[2], f64::NAN, dtype, device)?,
            ])
        };
        (0..count).map(set).collect()
    }

    fn matmul(&mut self, row: Row, product: Product) -> Result<Row> {
        let Product { dtype, batch, size: [m, n, k], transposed, precision, tier } = product;
        let shapes = [[batch, m, k], [batch, k, n], [batch, m, n]];
        let shapes = shapes.each_ref().map(|shape| &shape[usize::from(batch == 1)..]);
        let sets = self.sets(shapes, dtype, transposed, &self.device.limited_to(tier))?;
        let prepared = self
            .cublas
            .as_ref()
            .map(|cublas| cublas.prepare(&sets[0]).map(|prepared| (cublas, prepared)))
            .transpose()?;
        let theirs = prepared.as_ref().map(|(cublas, prepared)| |set: &Set| cublas.matmul(prepared, set));
        self.product(row.computing(2 * batch * m * n * k), &sets, precision, theirs.as_ref().map(|run| run as Run))
    }

    /// The factors have all the values of i8. Their result alone is larger than any cache.
    fn bytes(&mut self, row: Row, side: usize) -> Result<Row> {
        let random = Generator::new(1, &self.device)?;
        let factor = || random.integers([side, side], -128..128, DType::I32)?.to_dtype(DType::I8);
        let set @ [a, b, c] = &[factor()?, factor()?.t(), Tensor::zeros([side, side], DType::I32, &self.device)?];
        let result = a.matmul_i32(b)?;
        let exact = data::exact_product(&sample(a, 0)?, &sample(b, 1)?)?;
        check(data::relative_error(&data::to_f64(&sample(&sample(&result, 0)?, 1)?)?, &exact), 0.0)?;

        let ours = |_| Ok(a.matmul_i32(b).map(drop)?);
        let Some(cublas) = &self.cublas else {
            return Ok(Row { ours: row.score(self.stopwatch.race(&[&ours], 1)?[0], 0.0), ..row });
        };
        let prepared = cublas.prepare(set)?;
        let timings = self.stopwatch.race(&[&ours, &|_| cublas.matmul(&prepared, set)], 1)?;
        check(result.not_equal(c).count(..)?.item()?, 0.0)?;
        Ok(Row { ours: row.score(timings[0], 0.0), peer: Some(("cuBLAS", row.score(timings[1], 0.0))), ..row })
    }

    fn product(&self, row: Row, sets: &[Set], precision: Precision, theirs: Option<Run>) -> Result<Row> {
        let ours = |[a, b, c]: &Set| Ok(c.gemm_with(1.0, a, b, 0.0, precision)?);
        let (runs, [a, b, c]): (Vec<Run>, _) = ([Some(&ours as Run), theirs].into_iter().flatten().collect(), &sets[0]);
        // The last matrix of a batch, with vectors as matrices.
        let matrix = |tensor: &Tensor, vector_axis: usize| match tensor.ndim() {
            0 => tensor.reshape([1, 1]),
            1 => tensor.insert_axis(vector_axis),
            2 => Ok(tensor.clone()),
            _ => tensor.select(0, tensor.shape()[0] - 1),
        };
        let exact = data::exact_product(&sample(&matrix(a, 0)?, 0)?, &sample(&matrix(b, 1)?, 1)?)?;
        let limit = tolerance(c.dtype(), a.shape()[a.ndim() - 1]);
        let (mut errors, mut results) = (Vec::new(), Vec::new());
        for run in &runs {
            c.assign(f64::NAN)?;
            run(&sets[0])?;
            errors.push(data::relative_error(&data::to_f64(&sample(&sample(&matrix(c, 1)?, 0)?, 1)?)?, &exact));
            results.push(c.copy()?);
        }
        check(errors[0], limit)?;
        if let [ours, theirs] = &results[..] {
            // The sample says how accurate the result is. This says that all of it is there.
            let norm = |expr: Expr| expr.norm(Norm::L2)?.item();
            check(
                norm(ours.cast(DType::F64) - theirs)? / norm(theirs.cast(DType::F64))?,
                2.0 * limit + 2.0 * errors[1],
            )?;
        }
        let sides: Vec<_> = runs.iter().map(|run| |set: usize| run(&sets[set])).collect();
        let timings = self.stopwatch.race(&sides.iter().map(|side| side as Side).collect::<Vec<_>>(), sets.len())?;
        let peer = timings.get(1).map(|&timing| ("cuBLAS", row.score(timing, errors[1])));
        Ok(Row { ours: row.score(timings[0], errors[0]), peer, plan: Some(c.gemm_plan(a, b, precision)?), ..row })
    }
}

pub fn check(error: f64, limit: f64) -> Result {
    if error <= limit { Ok(()) } else { Err(format!("the result is wrong: its relative error is {error:.1e}").into()) }
}
