//! The rows that multiply a matrix of diagonals with a vector.

use ironwarp::sparse::Dia;
use ironwarp::{DType, Expr, Norm, Tensor};

use super::measure::{Bench, check};
use super::report::{Row, Score};
use crate::cli::Result;

/// The offsets of a stencil on a grid of about `rows` points: five points in a square, or all 27 in a cube.
fn stencil(diagonals: usize, rows: usize) -> Vec<i64> {
    let (square, cube) = ((rows as f64).sqrt() as i64, (rows as f64).cbrt().round() as i64);
    match diagonals {
        5 => vec![-square, -1, 0, 1, square],
        _ => (0..27).map(|i| ((i / 9 - 1) * cube + i / 3 % 3 - 1) * cube + i % 3 - 1).collect(),
    }
}

impl Bench {
    pub fn sparse(&mut self, row: Row, diagonals: usize, rows: usize) -> Result<Row> {
        let a = Dia::zeros([rows; 2], &stencil(diagonals, rows), DType::F32, &self.device)?;
        a.values().assign(self.normal.tensor(&[diagonals, rows], DType::F32)?)?;
        let (x, y) =
            (self.normal.tensor(&[rows], DType::F32)?, Tensor::full([rows], f64::NAN, DType::F32, &self.device)?);
        a.gemm_into(&y, 1.0, &x, 0.0)?;
        let exact = Tensor::zeros([rows], DType::F64, &self.device)?;
        for offset in a.offsets() {
            let [from, to] = [offset, -offset].map(|start| start.max(0) as usize..rows - (-start).max(0) as usize);
            let sums = exact.slice(0, to)?;
            sums.assign(&sums + a.diagonal(offset)?.cast(DType::F64) * x.slice(0, from)?)?;
        }
        let norm = |expr: Expr| expr.norm(Norm::L2)?.item();
        let error = norm(&exact - &y)? / norm((&exact).into())?;
        check(error, 1e-6)?;

        let (row, copy) = (row.moving(4 * (diagonals + 2) * rows), a.values().copy()?);
        let timings =
            self.stopwatch.race(&[&|_| Ok(a.gemm_into(&y, 1.0, &x, 0.0)?), &|_| Ok(copy.assign(a.values())?)], 1)?;
        let peer = Score { timing: timings[1], amount: (8 * copy.len()) as f64 / 1e9, error: None };
        Ok(Row { ours: row.score(timings[0], error), peer: Some(("copy", peer)), ..row })
    }
}
