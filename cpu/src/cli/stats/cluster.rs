//! `ironwarp cluster`.

use std::path::{Path, PathBuf};

use clap::Args;
use ironwarp::io::{Table, save_text};
use ironwarp::stats::{self, Linkage, Metric};
use ironwarp::{ErrorKind, Tensor};

use super::annotation::{self, Annotation};
use super::heat_map::HeatMap;
use super::messages::{cell, first_place, no_distance};
use super::scaling::Scaling;
use super::{Common, METRICS, columns, figure};
use crate::cli::Result;
use crate::cli::choice::Choice;
use crate::cli::tables::{check_output, deliver};

/// A heat map with more columns shows them in the table's order.
const MAX_CLUSTERED_COLUMNS: usize = 10_000;
const NEWICK_FORMATS: [&str; 4] = ["nwk", "newick", "tree", "tre"];
/// Given distances may be off by this share of the largest, as those that were computed in f32 are.
const ROUNDING: f64 = 1e-6;

#[derive(Args)]
#[command(
    after_help = "Example: ironwarp cluster iris.csv --scale columns --annotation species --plot heat.png -o tree.csv"
)]
pub struct Cluster {
    /// single, complete, average, weighted, centroid, median or ward
    #[arg(long, default_value = "complete")]
    method: Linkage,
    #[arg(long, default_value = "euclidean", help = METRICS)]
    metric: Metric,
    /// The table is a square matrix of distances, such as `dist` writes, and not of points
    #[arg(long, conflicts_with_all = ["metric", "log2", "scale"])]
    distances: bool,
    /// Cut the tree into so many groups, and give each row's group in place of the merges
    #[arg(long, value_name = "COUNT")]
    groups: Option<usize>,
    /// A column of categories, such as species, to show beside the heat map and the groups; it may be given again
    #[arg(long, value_name = "COLUMN")]
    annotation: Vec<String>,
    /// Also save the tree in Newick's format, as .nwk
    #[arg(long, value_name = "FILE")]
    newick: Option<PathBuf>,
    /// Draw a heat map with its dendrograms, as .svg or .png
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Draw the columns in the table's order, and do not cluster them
    #[arg(long, requires = "plot")]
    keep_columns: bool,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    scaling: Scaling,
}

/// SciPy's table, and beside it the names of the clusters that are single rows.
fn merges(tree: Tensor, names: Option<&Vec<String>>) -> Result<Table> {
    let (rows, mut table) = (tree.to_records::<[f64; 4]>()?, columns(tree, &["left", "right", "height", "size"])?);
    if let Some(names) = names {
        let named =
            |side: usize| rows.iter().map(|row| names.get(row[side] as usize).cloned().unwrap_or_default()).collect();
        table.annotations = vec![("left_name".to_owned(), named(0)), ("right_name".to_owned(), named(1))];
    }
    Ok(table)
}

/// Each row's group from 1, and the rows' annotations.
fn groups(tree: &Tensor, count: usize, names: Option<Vec<String>>, annotations: Vec<Annotation>) -> Result<Table> {
    let numbers: Vec<_> = stats::cut(tree, count)?.into_iter().map(|group| group as i64 + 1).collect();
    let mut table = columns(Tensor::from_slice(&numbers, [numbers.len()], tree.device())?, &["group"])?;
    table.row_names = names;
    let of_rows = annotations.into_iter().filter(|annotation| annotation.axis == 0);
    table.annotations = of_rows.map(|annotation| (annotation.name, annotation.cells)).collect();
    Ok(table)
}

/// Mends a matrix of distances as other programs write it: with one triangle or the diagonal left empty, or with differences
/// from rounding. All other faults stay, and the linkage refuses them.
fn mended(mut table: Table) -> Result<Table> {
    let given = &table.values;
    if given.shape()[0] != given.shape()[1] || given.is_empty() || !given.dtype().is_float() {
        return Ok(table);
    }
    if first_place(given.not_equal(given.t()) | given.less(0))?.is_none() {
        return Ok(table);
    }
    let slack = ROUNDING * given.is_finite().where_(given, 0).max(..)?.item()?;
    let is_near = (given - given.t()).abs().less_equal(slack);
    let symmetric = (is_near | given.is_nan()).where_(given.fmin(given.t()), given);
    let values = symmetric.clone().greater_equal(-slack).where_(symmetric.clone().relu(), symmetric).eval()?;
    let diagonal = values.diagonal()?;
    diagonal.assign_where(diagonal.is_nan(), 0)?;
    table.values = values;
    Ok(table)
}

impl Cluster {
    fn tree_of_distances(&self, table: &Table) -> Result<Tensor> {
        let error = match stats::linkage_of_distances(&table.values, self.method) {
            Ok(tree) => return Ok(tree),
            Err(error) => error,
        };
        let Some([a, b]) = error.place() else { return Err(error.into()) };
        let mirrored = if a == b { String::new() } else { format!(", and {}", cell(table, [b, a])?) };
        Err(format!("distances must be symmetric, finite and not negative: {}{mirrored}", cell(table, [a, b])?).into())
    }

    /// The tree of the rows, or with the `axis` 1 that of the columns. The inner error is a fault of the table's values.
    fn tree(&self, table: &Table, given: &Tensor, axis: usize) -> Result<std::result::Result<Tensor, String>> {
        let mut points = table.clone();
        // A constant row has no z-scores. It is clustered as one of zeros, so that it does not stop the work.
        if self.scaling.axis() == Some(axis) {
            points.values = (table.values.is_nan() & !given.is_nan()).where_(0, &table.values).eval()?;
        }
        let values = if axis == 0 { points.values.clone() } else { points.values.t() };
        match stats::linkage(&values, self.metric, self.method) {
            Err(error) if error.kind() == ErrorKind::InvalidArgument => match error.place() {
                Some(pair) => Ok(Err(no_distance(&points, axis, pair, self.metric)?)),
                None => Ok(Err(error.to_string())),
            },
            tree => Ok(Ok(tree?)),
        }
    }

    /// `given` has the table's values from before they were scaled.
    fn tree_of_rows(&self, table: &Table, given: &Tensor) -> Result<Tensor> {
        if self.distances {
            return self.tree_of_distances(table);
        }
        if stats::looks_like_distances(given)? {
            note!(
                "the table is symmetric with a zero diagonal, and is taken as points; if it holds distances, add --distances"
            );
        }
        self.scaling.note_unequal_columns(table, self.metric)?;
        Ok(self.tree(table, given, 0)??)
    }

    fn tree_of_columns(&self, table: &Table, given: &Tensor, of_rows: &Tensor) -> Result<Option<Tensor>> {
        if self.distances && !self.keep_columns {
            return Ok(Some(of_rows.clone()));
        }
        if self.keep_columns || !(2..=MAX_CLUSTERED_COLUMNS).contains(&given.shape()[1]) {
            return Ok(None);
        }
        let tree = self.tree(table, given, 1)?;
        Ok(tree.inspect_err(|fault| note!("the heat map's columns keep their order: {fault}")).ok())
    }

    fn draw(&self, path: &Path, table: &Table, trees: [Option<&Tensor>; 2], annotations: &[Annotation]) -> Result {
        let file = self.common.table.file_name().unwrap_or_default().to_string_lossy();
        let metric = if self.distances { "given".to_owned() } else { format!("{:?}", self.metric) };
        let title = format!("{file}: {}", format!("{:?} linkage, {metric} distance", self.method).to_lowercase());
        let quantity = if self.distances { "distance".to_owned() } else { self.scaling.quantity() };
        let is_centred = self.scaling.axis().is_some();
        HeatMap { table, trees, annotations, title, quantity, is_centred }.figure()?.save(path)
    }

    pub fn run(mut self, choice: Choice) -> Result {
        self.plot.iter().try_for_each(|path| check_output(path, &figure::FORMATS))?;
        self.newick.iter().try_for_each(|path| check_output(path, &NEWICK_FORMATS))?;
        self.common.reading.factors.clone_from(&self.annotation);
        let mut table = self.common.load_as_written(&[], choice)?;
        let annotations = annotation::take(&mut table, self.common.transpose.into())?;
        let table = self.common.turned(table);
        let count = table.values.shape()[0];
        if let Some(groups) = self.groups.filter(|groups| !(1..=count).contains(groups)) {
            return Err(format!("--groups must be from 1 to the {count} rows, not {groups}").into());
        }
        let given = table.values.clone();
        let table = if self.distances { mended(table)? } else { self.scaling.apply(table)? };
        let tree = self.tree_of_rows(&table, &given)?;
        if let Some(path) = &self.plot {
            let of_columns = self.tree_of_columns(&table, &given, &tree)?;
            self.draw(path, &table, [Some(&tree), of_columns.as_ref()], &annotations)?;
        }
        if let Some(path) = &self.newick {
            save_text(path, &stats::newick(&tree, table.row_names.as_deref())?)?;
        }
        let result = match self.groups {
            Some(count) => groups(&tree, count, table.row_names, annotations)?,
            None => merges(tree, table.row_names.as_ref())?,
        };
        deliver(&result, self.common.output.as_deref())
    }
}
