//! The rows that the host's clock times: launches, and compiling.

use std::time::Instant;

use ironwarp::{DType, Graph, Tensor};

use super::measure::{Bench, check};
use super::report::Row;
use super::timing::Timing;
use crate::cli::{Result, data};

impl Bench {
    /// The wall-clock time of nine turns of `work`, each of which is given its number.
    pub fn turns(&self, mut work: impl FnMut(usize) -> Result) -> Result<Timing> {
        let turn = |number| -> Result<f64> {
            self.device.synchronize()?;
            let start = Instant::now();
            work(number)?;
            self.device.synchronize()?;
            Ok(start.elapsed().as_secs_f64())
        };
        Ok(Timing::of((0..9).map(turn).collect::<Result<_>>()?))
    }

    /// Theano's loop of `count` evaluations, launched one by one or replayed.
    pub fn theano(&mut self, row: Row, count: usize, replayed: bool) -> Result<Row> {
        let x = self.normal.tensor(&[230_400], DType::F32)?;
        let work = || (1..count).try_for_each(|_| x.exp().eval().map(drop)).and_then(|()| x.exp().eval());
        let (graph, result) = Graph::record(&self.device, work)?;
        result.assign(f64::NAN)?;
        graph.replay()?;
        let exact: Vec<_> = data::to_f64(&x)?.iter().map(|x| x.exp()).collect();
        let error = data::relative_error(&data::to_f64(&if replayed { result } else { work()? })?, &exact);
        check(error, f32::EPSILON.into())?;
        let timing = self.turns(|_| Ok(if replayed { graph.replay() } else { work().map(drop) }?))?;
        let row = row.moving(8 * x.len() * count);
        Ok(Row { ours: row.score(timing, error), ..row })
    }

    /// `f(x*y+1) * exp(-x)`, with another function `f` each time.
    pub fn first_use(&mut self, row: Row) -> Result<Row> {
        type Pair = (fn(ironwarp::Expr) -> ironwarp::Expr, fn(f64) -> f64);
        macro_rules! pairs {
            ($($name:ident)*) => { [$((ironwarp::Expr::$name, f64::$name)),*] };
        }
        let functions: [Pair; 9] = pairs!(sin cos tanh atan sinh cosh exp abs floor);
        let (x, y) = (self.normal.tensor(&[1000], DType::F32)?, self.normal.tensor(&[1000], DType::F32)?);
        let mut results: Vec<Tensor> = Vec::new();
        let timing = self.turns(|turn| {
            results.push((functions[turn].0(&x * &y + 1) * (-&x).exp()).eval()?);
            Ok(())
        })?;
        let (inner, x, mut error) = (data::to_f64(&(&x * &y + 1).eval()?)?, data::to_f64(&x)?, 0f64);
        for (result, (_, function)) in results.iter().zip(functions) {
            let exact: Vec<_> = inner.iter().zip(&x).map(|(&inner, x)| function(inner) * (-x).exp()).collect();
            let own = data::relative_error(&data::to_f64(result)?, &exact);
            error = check(own, 1e-6).map(|()| error.max(own))?;
        }
        let row = row.moving(12 * x.len());
        Ok(Row { ours: row.score(timing, error), ..row })
    }
}
