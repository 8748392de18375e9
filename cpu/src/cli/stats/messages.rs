//! The parts of notes and errors that name a row or a column.

use ironwarp::io::Table;
use ironwarp::stats::Metric;
use ironwarp::{DType, Expr, Tensor};

use crate::cli::Result;
use crate::cli::tables::shortened;

/// The rows or columns that a note lists.
const LISTED: usize = 5;
const LONGEST_NAME: usize = 40;
const NOUNS: [&str; 2] = ["row", "column"];

pub fn quoted(name: &str) -> String {
    format!("`{}`", shortened(name, LONGEST_NAME))
}

/// A row's or a column's name, or its number from 1. A name that others have too comes with that number.
fn name(table: &Table, axis: usize, index: usize) -> String {
    let number = index + 1;
    match [&table.row_names, &table.column_names][axis] {
        Some(names) if names.iter().filter(|&name| *name == names[index]).count() == 1 => quoted(&names[index]),
        Some(names) => format!("{number} ({})", quoted(&names[index])),
        None => number.to_string(),
    }
}

/// Such as "row `TP53`".
fn member(table: &Table, axis: usize, index: usize) -> String {
    format!("{} {}", NOUNS[axis], name(table, axis, index))
}

pub fn column_name(table: &Table, index: usize) -> String {
    member(table, 1, index)
}

/// Such as "row `TP53`, column `liver` is 0".
pub fn cell(table: &Table, place @ [row, column]: [usize; 2]) -> Result<String> {
    let value = table.values.at(place)?.item()?;
    let value = if value.is_nan() { "missing".to_owned() } else { value.to_string() };
    Ok(format!("{}, {} is {value}", member(table, 0, row), member(table, 1, column)))
}

/// Such as "rows `a`, `b` and 3 more", for those that are `marked`, if any is.
pub fn listed(table: &Table, axis: usize, marked: &Tensor) -> Result<Option<String>> {
    let marked = marked.to_vec::<bool>()?;
    let indices = Vec::from_iter((0..marked.len()).filter(|&index| marked[index]));
    let mut names = Vec::from_iter(indices.iter().take(LISTED).map(|&index| name(table, axis, index)));
    if indices.len() > LISTED {
        names.push(format!("{} more", indices.len() - LISTED));
    }
    Ok(match &names[..] {
        [] => None,
        [only] => Some(format!("{} {only}", NOUNS[axis])),
        [first @ .., last] => Some(format!("{}s {} and {last}", NOUNS[axis], first.join(", "))),
    })
}

/// The row and the column where `condition`, a matrix, first holds.
pub fn first_place(condition: Expr) -> Result<Option<[usize; 2]>> {
    if condition.any(..)?.item()? == 0.0 {
        return Ok(None);
    }
    let index = condition.argmax(..)?.item()? as usize;
    let columns = condition.shape()?[1];
    Ok(Some([index / columns, index % columns]))
}

/// Refuses the first value for which `is_wrong` holds, for this `reason`.
pub fn refuse(table: &Table, is_wrong: impl Fn(&Tensor) -> Expr, reason: &str) -> Result {
    match first_place(is_wrong(&table.values))? {
        Some(place) => Err(format!("{}, and {reason}", cell(table, place)?).into()),
        None => Ok(()),
    }
}

pub fn refuse_gaps(table: &Table) -> Result {
    refuse(table, |values| !values.is_finite(), "every value must be finite")
}

/// Why two rows have no finite distance, or with the `axis` 1 two columns.
fn cause_of_no_distance(table: &Table, axis: usize, pair: [usize; 2], metric: Metric) -> Result<String> {
    let read = |index: usize| table.values.select(axis, index)?.to_dtype(DType::F64)?.to_vec::<f64>();
    let both = [read(pair[0])?, read(pair[1])?];
    let shared = Vec::from_iter((0..both[0].len()).filter(|&at| both.iter().all(|values| !values[at].is_nan())));
    let is_of_correlation = matches!(metric, Metric::Correlation | Metric::Spearman);
    for (&index, values) in pair.iter().zip(&both) {
        let own = member(table, axis, index);
        let present = Vec::from_iter(values.iter().filter(|value| !value.is_nan()));
        if present.is_empty() {
            return Ok(format!("{own} has no values"));
        }
        if is_of_correlation && present.iter().all(|&value| value == present[0]) {
            return Ok(format!("{own} is constant, and so has no correlation"));
        }
        if let Some(&at) = shared.iter().find(|&&at| values[at].is_infinite() && metric != Metric::Spearman) {
            return cell(table, if axis == 0 { [index, at] } else { [at, index] });
        }
    }
    let other = NOUNS[1 - axis];
    Ok(match shared.len() {
        0 => format!("no {other} has a value for both"),
        1 if is_of_correlation => format!("only one {other} has a value for both"),
        _ if is_of_correlation => format!("one is constant over the {other}s that have a value for both"),
        _ => "their values are too large".to_owned(),
    })
}

/// Says that two rows have no finite distance, or with the `axis` 1 two columns, and why.
pub fn no_distance(table: &Table, axis: usize, pair: [usize; 2], metric: Metric) -> Result<String> {
    let [first, second] = pair.map(|index| name(table, axis, index));
    let cause = cause_of_no_distance(table, axis, pair, metric)?;
    Ok(format!("{}s {first} and {second} have no finite distance: {cause}", NOUNS[axis]))
}
