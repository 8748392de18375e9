//! `ironwarp pca`.

use std::path::PathBuf;

use clap::Args;
use ironwarp::io::Table;
use ironwarp::stats::{self, Metric, PcaOptions};
use ironwarp::{DType, Tensor};

use super::messages::{refuse, refuse_gaps};
use super::scaling::Scaling;
use super::{Common, annotation, columns, figure, scatter};
use crate::cli::Result;
use crate::cli::choice::Choice;
use crate::cli::tables::{check_output, deliver};

/// The components whose shares of the variance a note lists.
const LISTED: usize = 5;

#[derive(Args)]
#[command(after_help = "The result has each row's scores.\n\n\
                        Example: ironwarp pca wine.csv --scale columns --annotation cultivar --plot pca.png -o scores.csv")]
pub struct Pca {
    /// Keep only so many components
    #[arg(long, value_name = "COUNT")]
    components: Option<usize>,
    /// Also save each column's weight in each component
    #[arg(long, value_name = "FILE")]
    loadings: Option<PathBuf>,
    /// Also save each component's standard deviation and share of the variance
    #[arg(long, value_name = "FILE")]
    variances: Option<PathBuf>,
    /// Draw the scores and the loadings of the first two components, as .svg or .png
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// A column of categories, such as species, that colours the points and stands beside the scores
    #[arg(long, value_name = "COLUMN", conflicts_with = "transpose")]
    annotation: Option<String>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    scaling: Scaling,
}

impl Pca {
    pub fn run(mut self, choice: Choice) -> Result {
        self.plot.iter().try_for_each(|path| check_output(path, &figure::FORMATS))?;
        self.common.reading.factors.extend(self.annotation.clone());
        let mut table = self.common.load(&[&self.loadings, &self.variances], choice)?;
        let annotations = annotation::take(&mut table, 0)?;
        refuse_gaps(&table)?;
        let table = self.scaling.apply(table)?;
        refuse(&table, Tensor::is_nan, "the components need every value: leave out what is constant")?;
        self.scaling.note_unequal_columns(&table, Metric::Euclidean)?;
        let found = stats::pca(&table.values, &PcaOptions { components: self.components, scale: false })?;

        if let Some(path) = &self.plot {
            if found.explained.len() < 2 {
                return Err("--plot needs two components, and there is one".into());
            }
            let file = self.common.table.file_name().unwrap_or_default().to_string_lossy();
            let of_what =
                if self.scaling.is_asked_for() { format!(" ({})", self.scaling.quantity()) } else { String::new() };
            let title = format!("{file}: principal components{of_what}");
            scatter::figure(&table, &found, annotations.first(), &title)?.save(path)?;
        }
        let components = Vec::from_iter((1..=found.explained.len()).map(|number| format!("PC{number}")));
        let of_components = |values: Tensor, row_names: Option<Vec<String>>| -> Result<Table> {
            let mut table = Table::new(values)?;
            table.row_names = row_names;
            table.column_names = Some(components.clone());
            Ok(table)
        };
        if let Some(path) = &self.loadings {
            of_components(found.loadings, table.column_names)?.save(path)?;
        }
        if let Some(path) = &self.variances {
            let parts = [found.standard_deviations, found.explained.clone(), found.explained.cumsum(0)?];
            let mut variances = columns(Tensor::stack(&parts, 1)?, &["std_deviation", "share", "cumulative_share"])?;
            variances.row_names = Some(components.clone());
            variances.save(path)?;
        }
        let shares = found.explained.to_dtype(DType::F64)?.to_vec::<f64>()?;
        let listed =
            components.iter().zip(shares).take(LISTED).map(|(name, share)| format!("{name} {:.1}%", 100.0 * share));
        note!("shares of the variance: {}", Vec::from_iter(listed).join(", "));
        let mut scores = of_components(found.scores, table.row_names)?;
        scores.annotations.extend(annotations.into_iter().map(|annotation| (annotation.name, annotation.cells)));
        deliver(&scores, self.common.output.as_deref())
    }
}
