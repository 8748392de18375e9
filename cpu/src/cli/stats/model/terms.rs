//! The options that say which columns make up a model, and the matrix that they give.

use clap::Args;
use ironwarp::io::Table;
use ironwarp::stats::{self, ModelOptions};
use ironwarp::{DType, Expr, Tensor};

use crate::cli::Result;
use crate::cli::stats::messages::refuse;
use crate::cli::tables::{label, shortened};

/// The columns that a message lists.
const LISTED: usize = 12;

#[derive(Args)]
pub struct Terms {
    /// A column of categories, fitted with R's treatment contrasts; it may be given again
    #[arg(long = "factor", value_name = "NAME")]
    pub factors: Vec<String>,
    /// The level of a factor that its others are compared with, in place of the first in the alphabet
    #[arg(long = "reference", value_name = "NAME=LEVEL")]
    references: Vec<String>,
    /// Fit this column, and not all; it may be given again
    #[arg(long = "term", value_name = "NAME")]
    terms: Vec<String>,
    /// The column that has each row's weight
    #[arg(long, value_name = "NAME")]
    weights: Option<String>,
    /// A column whose coefficient is known to be one
    #[arg(long, value_name = "NAME")]
    offset: Option<String>,
    /// Fit no constant term
    #[arg(long)]
    no_intercept: bool,
}

/// The arguments of a fit.
pub struct Model {
    pub x: Tensor,
    pub options: ModelOptions,
    /// One for each coefficient.
    pub names: Vec<String>,
}

fn column_names(table: &Table) -> Vec<String> {
    Vec::from_iter((0..table.values.shape()[1]).map(|index| label(table.column_names.as_ref(), index)))
}

/// A name in quotes, to paste into a command.
fn pasted(name: &str) -> String {
    format!("'{}'", shortened(name, usize::MAX).replace('\'', r"'\''"))
}

/// The one column with that name or, if none has it, with that name in another case.
pub fn find(wanted: &str, table: &Table) -> Result<usize> {
    let names = column_names(table);
    let all = |fits: &dyn Fn(&str) -> bool| Vec::from_iter((0..names.len()).filter(|&index| fits(&names[index])));
    let exact = Some(all(&|name| name == wanted)).filter(|found| !found.is_empty());
    // The first name of a header in a comment has lost its `#`.
    let loose = |name: &str| name.trim_start_matches(['#', ' ']).to_lowercase();
    match exact.unwrap_or_else(|| all(&|name| loose(name) == loose(wanted)))[..] {
        [index] => Ok(index),
        [] => {
            let listed = Vec::from_iter(names.iter().take(LISTED).map(|name| shortened(name, 40))).join(", ");
            let rest = if names.len() > LISTED { format!(" and {} more", names.len() - LISTED) } else { String::new() };
            let has_text = table.row_names.is_some() || !table.annotations.is_empty();
            let cure =
                if has_text { format!("; if it is text, add --factor {}", pasted(wanted)) } else { String::new() };
            Err(format!("no column of numbers is called `{wanted}`: they are {listed}{rest}{cure}").into())
        }
        ref several => Err(format!("{} columns are called `{wanted}`: rename one", several.len()).into()),
    }
}

/// The labels of a column, if it is a factor.
pub fn labels_of(table: &Table, column: usize) -> Option<&[String]> {
    table.factors.iter().find(|(own, _)| *own == column).map(|(_, labels)| &labels[..])
}

/// Refuses a column of text. R would make a factor of it, so leaving it out unasked would fit another model.
fn refuse_text(table: &Table, ignoring: &dyn Fn(&str) -> String) -> Result {
    if let Some((name, _)) = table.annotations.first() {
        return Err(format!(
            "column `{}` is text: code it as columns of 0 and 1, or give {} to leave it out, or --factor {} to fit its levels",
            shortened(name, 40),
            ignoring(name),
            pasted(name)
        )
        .into());
    }
    let names = table.row_names.as_deref().unwrap_or_default();
    if names.len() > std::collections::HashSet::<&String>::from_iter(names).len() {
        note!("the rows' names repeat; if they are categories that belong in the model, give their column to --factor");
    }
    Ok(())
}

impl Terms {
    /// The level that `--reference` gives for each column that it names.
    fn references(&self, table: &Table) -> Result<Vec<(usize, &str)>> {
        let mut found = Vec::new();
        for reference in &self.references {
            let (name, level) = reference.split_once('=').ok_or("--reference takes NAME=LEVEL, as in group=control")?;
            let column = find(name, table)?;
            if labels_of(table, column).is_none() {
                return Err(format!("--reference is for factors: add --factor {}", pasted(name)).into());
            }
            if found.iter().any(|&(own, _)| own == column) {
                return Err(format!("--reference is given twice for `{name}`").into());
            }
            found.push((column, level));
        }
        Ok(found)
    }

    /// Codes a column that is a factor. As in R, a level counts only if a row that `is_kept` has it.
    pub fn factor(&self, table: &Table, column: usize, is_kept: &dyn Fn(usize) -> bool) -> Result<stats::Factor> {
        let labels = labels_of(table, column).unwrap_or_default();
        let codes = table.values.select(1, column)?.to_dtype(DType::F64)?.to_vec::<f64>()?;
        let of_row = |(row, code): (usize, f64)| (is_kept(row) && !code.is_nan()).then(|| &labels[code as usize][..]);
        let reference = self.references(table)?.into_iter().find(|&(own, _)| own == column).map(|(_, level)| level);
        let name = shortened(&label(table.column_names.as_ref(), column), 40);
        let of_rows = Vec::from_iter(codes.into_iter().enumerate().map(of_row));
        let factor = stats::factor(&of_rows, reference, table.values.device());
        let factor = factor.map_err(|error| format!("column `{name}`: {error}"))?;
        if factor.levels.len() < 2 {
            return Err(format!("the factor `{name}` has just one level in the rows that can be fitted").into());
        }
        Ok(factor)
    }

    /// The column of numbers that an option names, if it is given.
    fn special(table: &Table, name: &Option<String>) -> Result<Option<usize>> {
        let Some(name) = name else { return Ok(None) };
        let column = find(name, table)?;
        if labels_of(table, column).is_some() {
            return Err(format!("`{name}` is a factor, and weights and offsets must be numbers").into());
        }
        Ok(Some(column))
    }

    /// The columns that explain the response: those that `--term` names, or else all that have no other role.
    fn explaining(&self, table: &Table, taken: &[usize], is_design: bool) -> Result<Vec<usize>> {
        if self.terms.is_empty() {
            let ignoring = |name: &str| {
                if is_design { "--term for each other column".to_owned() } else { format!("--ignore {}", pasted(name)) }
            };
            refuse_text(table, &ignoring)?;
            return Ok((0..table.values.shape()[1]).filter(|column| !taken.contains(column)).collect());
        }
        let mut columns = self.terms.iter().map(|name| find(name, table)).collect::<Result<Vec<_>>>()?;
        let factors = table.factors.iter().map(|&(column, _)| column);
        columns.extend(Vec::from_iter(factors.filter(|column| !taken.contains(column) && !columns.contains(column))));
        Ok(columns)
    }

    /// The model of the column `response`. Without one, the table is the design for another's columns.
    pub fn model(&self, table: &Table, response: Option<usize>) -> Result<Model> {
        let values = &table.values;
        let picked = |columns: &[usize]| {
            let indices = Vec::from_iter(columns.iter().map(|&column| column as i64));
            values.take(&Tensor::from_slice(&indices, [indices.len()], values.device())?, 1)
        };
        self.references(table)?;
        let weights = Self::special(table, &self.weights)?;
        let offset = Self::special(table, &self.offset)?;
        let taken = Vec::from_iter([response, weights, offset].into_iter().flatten());
        let columns = self.explaining(table, &taken, response.is_none())?;
        if columns.is_empty() {
            return Err("the table has no column beside the response".into());
        }
        if response.is_some_and(|response| columns.contains(&response)) {
            return Err("the response cannot be a term too".into());
        }

        let mut is_used = vec![false; values.shape()[1]];
        columns.iter().chain(&taken).for_each(|&column| is_used[column] = true);
        let is_used = Tensor::from_slice(&is_used, [is_used.len()], values.device())?;
        refuse(table, |values| values.is_inf() & &is_used, "a model takes only finite or missing values")?;
        let mut is_kept = !(values.is_nan() & &is_used).any(1)?;
        if let Some(column) = weights {
            let is_weight = Expr::positions([values.shape()[1]], values.device()).equal(column as i64);
            refuse(table, |values| values.less(0) & &is_weight, "a weight cannot be negative")?;
            is_kept &= values.select(1, column)?.greater(0);
        }
        let is_kept = is_kept.eval()?.to_vec::<bool>()?;

        let column_names = column_names(table);
        let mut names = Vec::from_iter((!self.no_intercept).then(|| "(Intercept)".to_owned()));
        let mut parts = Vec::new();
        // As in R, the first factor stands in for a missing intercept, with a column for each of its levels.
        let mut has_constant = !self.no_intercept;
        let is_numeric = |column: &usize| labels_of(table, *column).is_none();
        for run in columns.chunk_by(|a, b| is_numeric(a) && is_numeric(b)) {
            if is_numeric(&run[0]) {
                names.extend(run.iter().map(|&column| column_names[column].clone()));
                parts.push(picked(run)?);
                continue;
            }
            let factor = self.factor(table, run[0], &|row| is_kept[row])?;
            let skipped = usize::from(has_constant);
            names.extend(factor.levels[skipped..].iter().map(|level| format!("{}{level}", column_names[run[0]])));
            parts.push(factor.indicators.slice(1, skipped..)?.to_dtype(values.dtype())?);
            has_constant = true;
        }
        let vector = |column: Option<usize>| column.map(|column| values.select(1, column)).transpose();
        let options = ModelOptions {
            intercept: !self.no_intercept,
            weights: vector(weights)?,
            offset: vector(offset)?,
            ..ModelOptions::default()
        };
        Ok(Model { x: Tensor::concatenate(&parts, 1)?, options, names })
    }
}
