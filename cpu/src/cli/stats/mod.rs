//! The commands that analyse a table: `cor`, `dist`, `cluster`, `lm`, `glm`, `pca`, `granger` and `mi`.

mod annotation;
mod cluster;
mod colours;
mod figure;
mod heat_map;
mod messages;
mod model;
mod pairs;
mod pca;
mod scaling;
mod scatter;
mod significance;

use std::path::PathBuf;

use clap::Args;
use ironwarp::io::Table;
use ironwarp::stats::{self, Coefficient, Metric};
use ironwarp::{DType, Tensor};

pub use self::cluster::Cluster;
pub use self::model::{Glm, Lm};
pub use self::pairs::{Granger, Mi};
pub use self::pca::Pca;
use self::scaling::Scaling;
use crate::cli::Result;
use crate::cli::choice::Choice;
use crate::cli::tables::{FORMATS, Reading, check_output, deliver};

const METRICS: &str = "euclidean, manhattan, maximum, canberra, binary, minkowski:P, correlation or spearman";

/// What every command on a table takes.
#[derive(Args)]
struct Common {
    /// A table of text, such as CSV or TSV, which may be gzipped; or a .npy file
    table: PathBuf,
    /// Save the result as .csv, .tsv or .npy
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Swap the table's rows and columns first
    #[arg(long)]
    transpose: bool,
    /// Compute in f32, which takes half the memory and is faster
    #[arg(long)]
    f32: bool,
    #[command(flatten)]
    reading: Reading,
}

impl Common {
    /// Checks the names of the files to save, of which there may be `more`, and reads the table.
    fn load(&self, more: &[&Option<PathBuf>], choice: Choice) -> Result<Table> {
        Ok(self.turned(self.load_as_written(more, choice)?))
    }

    /// Applies `--transpose`.
    fn turned(&self, table: Table) -> Table {
        if self.transpose { table.t() } else { table }
    }

    /// As [`Self::load`], but without `--transpose`.
    fn load_as_written(&self, more: &[&Option<PathBuf>], choice: Choice) -> Result<Table> {
        let outputs: Vec<_> = more.iter().copied().chain([&self.output]).flatten().collect();
        for (index, path) in outputs.iter().enumerate() {
            check_output(path, &FORMATS)?;
            if outputs[..index].contains(path) {
                return Err(format!("two results would be saved as {}", path.display()).into());
            }
        }
        let mut table = self.reading.load(&self.table, &choice.open()?)?;
        if self.f32 {
            table.values = table.values.to_dtype(DType::F32)?;
        }
        Ok(table)
    }
}

/// A matrix with the same names down and across.
fn square(values: Tensor, names: &Option<Vec<String>>) -> Result<Table> {
    let mut table = Table::new(values)?;
    (table.row_names, table.column_names) = (names.clone(), names.clone());
    Ok(table)
}

fn columns(values: Tensor, names: &[&str]) -> Result<Table> {
    let mut table = Table::new(values)?;
    table.column_names = Some(names.iter().map(|&name| name.to_owned()).collect());
    Ok(table)
}

#[derive(Args)]
#[command(after_help = "Example: ironwarp cor expression.csv --method spearman -o correlations.csv")]
pub struct Cor {
    /// pearson, spearman or kendall
    #[arg(long, default_value = "pearson")]
    method: Coefficient,
    /// Also save how many rows each pair has in common
    #[arg(long, value_name = "FILE")]
    counts: Option<PathBuf>,
    /// Also save each coefficient's t-score
    #[arg(long, value_name = "FILE")]
    t_scores: Option<PathBuf>,
    #[command(flatten)]
    tests: significance::Tests,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    scaling: Scaling,
}

impl Cor {
    pub fn run(&self, choice: Choice) -> Result {
        if self.method == Coefficient::Kendall && self.t_scores.is_some() {
            return Err(
                "--t-scores is for pearson and spearman: Kendall's tau does not have Student's distribution".into()
            );
        }
        self.tests.check(self.method)?;
        let outputs = [&self.counts, &self.t_scores, &self.tests.p_values, &self.tests.q_values];
        let table = self.scaling.apply(self.common.load(&outputs, choice)?)?;
        if let Some(count) = self.tests.top {
            return deliver(&significance::strongest(&table, count, self.method)?, self.common.output.as_deref());
        }
        let (found, names) = (stats::correlation(&table.values, None, self.method)?, &table.column_names);
        self.tests.save(&found, names)?;
        if let Some(path) = &self.t_scores {
            square(found.t_scores()?, names)?.save(path)?;
        }
        if let Some(path) = &self.counts {
            square(found.counts, names)?.save(path)?;
        }
        if let Some(columns) = messages::listed(&table, 1, &found.coefficients.diagonal()?.is_nan().eval()?)? {
            note!("what is constant, infinite or empty has no correlations: {columns}");
        }
        deliver(&square(found.coefficients, names)?, self.common.output.as_deref())
    }
}

#[derive(Args)]
#[command(after_help = "Example: ironwarp dist expression.csv --metric manhattan -o distances.npy")]
pub struct Dist {
    #[arg(long, default_value = "euclidean", help = METRICS)]
    metric: Metric,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    scaling: Scaling,
}

impl Dist {
    pub fn run(&self, choice: Choice) -> Result {
        let table = self.scaling.apply(self.common.load(&[], choice)?)?;
        let distances = stats::distances(&table.values, None, self.metric)?;
        self.scaling.note_unequal_columns(&table, self.metric)?;
        if let Some(pair) = messages::first_place(!distances.is_finite())? {
            note!("{}", messages::no_distance(&table, 0, pair, self.metric)?);
        }
        deliver(&square(distances, &table.row_names)?, self.common.output.as_deref())
    }
}
