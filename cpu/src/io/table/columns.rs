//! Tells the columns of names from those of values, and reads both.

use std::collections::HashSet;

use rayon::prelude::*;

use super::layout::{Layout, other_separator};
use super::messages::{Cure, Place, quoted};
use super::numbering::are_fractions;
use super::numbers::{self, Kind, is_faulty_number, kind};
use super::pattern::are_identifiers;
use super::rows::{Quoting, Row};
use super::{Table, factors, write};
use crate::backend::{in_parallel, zeroed};
use crate::error::invalid;
use crate::io::{READING, bad};
use crate::{Device, Error, Result, Tensor, room};

/// What a spreadsheet's last row is called if it adds up the others.
const TOTALS: [&str; 4] = ["total", "totals", "grand total", "sum"];
/// The memory that a `String` in a list takes beside its text.
const STRING_BYTES: usize = 56;

impl<'a> Layout<'a> {
    fn name(&self, column: usize) -> &'a str {
        self.header.as_ref().map_or("", |names| names[column])
    }

    /// The column's name in a message, or its number if it has none.
    fn label(&self, column: usize) -> String {
        Some(self.name(column)).filter(|name| !name.is_empty()).map_or_else(|| (column + 1).to_string(), quoted)
    }

    fn place(&self, row: &Row<'a>, column: usize) -> Place<'a> {
        Place { row: *row, column, name: self.name(column) }
    }

    fn cells(&self, column: usize) -> impl Iterator<Item = &'a str> + Clone {
        self.body.iter().map(move |row| row.cell(column))
    }

    fn is_distinct(&self, column: usize) -> bool {
        let mut seen = HashSet::new();
        self.cells(column).all(|cell| seen.insert(cell))
    }

    /// Whether the first column holds names: it has none itself, is mostly text, or has the only numbers in quotes.
    fn starts_with_names(&self) -> bool {
        let first = self.columns.start;
        let count = |wanted: Kind| self.cells(first).filter(|cell| kind(cell) == wanted).count();
        let has_corner = self.header.is_some() && self.name(first).is_empty();
        let has_bare_number = |row: &Row| {
            let is_bare = |column| row.has_quoting(column, Quoting::Bare) && kind(row.cell(column)) == Kind::Numeral;
            self.columns.clone().any(is_bare)
        };
        let is_quoted_as_text = || {
            self.body.iter().all(|row| row.has_quoting(first, Quoting::Chosen))
                && self.body.iter().any(has_bare_number)
                && self.is_distinct(first)
        };
        self.columns.len() > 1 && (has_corner || count(Kind::Text) > count(Kind::Numeral) || is_quoted_as_text())
    }

    /// Whether the first column, which is read as values, looks like IDs. Without a header, only pandas' index does.
    fn may_start_with_names(&self) -> bool {
        let first = self.columns.start;
        let is_index = || {
            self.cells(first).zip(0..).all(|(cell, index)| cell.parse() == Ok(index))
                && are_fractions(self.body[0].cells().skip(first + 1))
        };
        self.body.len() > 2 && if self.header.is_some() { are_identifiers(&self.body, first) } else { is_index() }
    }

    /// Whether a column has no number in it, and is not mostly numbers that went wrong.
    fn is_annotation(&self, column: usize) -> bool {
        let present = self.cells(column).filter(|cell| kind(cell) != Kind::Missing);
        let is_text = present.clone().all(|cell| kind(cell) == Kind::Text);
        let words = || present.clone().filter(|cell| !is_faulty_number(cell)).count();
        self.text_columns.contains(&column) || is_text && 2 * words() > present.clone().count()
    }

    /// The columns with these names or numbers. A message says what they are named for, the `purpose`.
    fn called(&self, names: &[String], purpose: &str) -> Result<HashSet<usize>> {
        let mut columns = HashSet::new();
        for name in names {
            let called = |name: &str| Vec::from_iter(self.columns.clone().filter(|&column| self.name(column) == name));
            let numbered = self.columns.clone().filter(|column| name.parse() == Ok(column + 1)).collect();
            // The first name of a header in a comment has lost its `#`.
            let unmarked = name.strip_prefix('#').map(|name| called(name.trim_start())).unwrap_or_default();
            let found = [called(name), numbered, unmarked].into_iter().find(|columns| !columns.is_empty());
            columns.extend(found.ok_or_else(|| invalid!("it has no column {} to {purpose}", quoted(name)))?);
        }
        Ok(columns)
    }

    /// The columns that the options do not leave out, nor have neither a name nor values.
    fn wanted(&self) -> Result<Vec<usize>> {
        let ignored = self.called(&self.options.ignore, "ignore")?;
        let is_gap = |column: usize| {
            self.header.is_some() && self.name(column).is_empty() && self.cells(column).all(str::is_empty)
        };
        Ok(self.columns.clone().filter(|&column| !is_gap(column) && !ignored.contains(&column)).collect())
    }

    /// The option that leaves a column out: by its name if that is safe to paste into a command, else by its number.
    fn ignoring(&self, column: usize) -> String {
        let name = self.name(column);
        let is_plain = name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_alphanumeric() || " _-.".contains(c))
            && name.len() <= 40;
        let number = (column + 1).to_string();
        self.options.spelling.of(Cure::Ignore(if is_plain { name } else { &number }))
    }

    fn not_a_number(&self, row: &Row<'a>, column: usize) -> Error {
        let spelling = self.options.spelling;
        let is_top = row.number == self.body[0].number;
        let cure = if is_top && row.numerals() == 0 && self.header.is_some() {
            let skip = spelling.of(Cure::Skip(row.number - 1));
            format!("; if that row is the header, give {skip}, and if it holds units, delete it")
        } else if self.columns.len() == 1 {
            other_separator(row, self.options).unwrap_or_else(|| "; a missing value is NA or an empty cell".into())
        } else if column == self.columns.start {
            let row_names = spelling.of(Cure::RowNames(true));
            format!("; if the column names the rows, give {row_names}, and to leave it out, {}", self.ignoring(column))
        } else {
            format!("; a missing value is NA or an empty cell, and {} leaves the column out", self.ignoring(column))
        };
        bad(format!("{}, which is not a number{cure}", self.place(row, column)))
    }

    /// In row-major order. Those of the `factors` are skipped.
    fn values(&self, columns: &[usize], factors: &HashSet<usize>, values: &mut [f64]) -> Result<()> {
        let is_numeric = Vec::from_iter((0..self.columns.end).map(|column| !factors.contains(&column)));
        let first = |passes: &(dyn Fn(&str) -> bool + Sync)| {
            let within = |row: &Row<'a>| {
                columns
                    .iter()
                    .find(|&&column| is_numeric[column] && passes(row.cell(column)))
                    .map(|&column| self.place(row, column))
            };
            self.body.par_iter().find_map_first(within)
        };
        let mark = match self.options.decimal_comma {
            Some(true) => ',',
            Some(false) => '.',
            None => numbers::decimal_mark(&first, self.separator, self.options.spelling)?,
        };
        let failure = values.par_chunks_mut(columns.len()).zip(&self.body).find_map_first(|(values, row)| {
            let mut cells = values.iter_mut().zip(columns).filter(|&(_, &column)| is_numeric[column]);
            let stored = cells.try_for_each(|(value, &column)| {
                numbers::parse(row.cell(column), mark).map(|read| *value = read).ok_or(column)
            });
            stored.err().map(|column| (row, column))
        });
        failure.map_or(Ok(()), |(row, column)| Err(self.not_a_number(row, column)))
    }
}

/// Whether the last row is the sum of the others, but for rounding and missing values.
fn ends_with_sums(values: &[f64], width: usize) -> bool {
    let (above, last) = values.split_at(values.len() - width);
    let is_sum = |(column, total): (usize, &f64)| {
        let terms = above.iter().skip(column).step_by(width).filter(|value| !value.is_nan());
        total.is_nan()
            || (terms.clone().sum::<f64>() - total).abs() <= 0.01 * terms.map(|value| value.abs()).sum::<f64>()
    };
    above.len() > width && last.iter().enumerate().all(is_sum)
}

pub(super) fn table(mut layout: Layout, mut notes: Vec<String>, device: &Device) -> Result<Table> {
    let options = layout.options;
    let first = layout.columns.start;
    let mut columns = layout.wanted()?;
    let factors = layout.called(&options.factors, "take as a factor")?;
    let has_first = columns.first() == Some(&first) && !factors.contains(&first);
    let mut naming =
        (has_first && options.row_names.unwrap_or_else(|| layout.starts_with_names())).then(|| columns.remove(0));
    let mut annotations: Vec<_> =
        columns.extract_if(.., |column| !factors.contains(column) && layout.is_annotation(*column)).collect();
    if naming.is_none() && options.row_names.is_none() {
        naming =
            annotations.iter().position(|&column| layout.is_distinct(column)).map(|index| annotations.remove(index));
        if let Some(column) = naming {
            notes.push(format!("column {} is text, and names the rows", layout.label(column)));
        } else if has_first && columns.len() > 1 && layout.may_start_with_names() {
            let cure = options.spelling.of(Cure::RowNames(true));
            notes.push(format!("column {} is read as values; if it names the rows, give {cure}", layout.label(first)));
        }
    }
    notes.extend(annotations.iter().map(|&column| format!("column {} is text, and left out", layout.label(column))));
    let mut unfilled = columns.iter().filter(|&&column| layout.cells(column).all(|cell| kind(cell) == Kind::Missing));
    if let Some(column) = unfilled.next() {
        let others = Some(unfilled.count()).filter(|&count| count > 0).map(|count| format!(", nor have {count} more"));
        notes.push(format!("column {} has no values{}", column + 1, others.unwrap_or_default()));
    }
    if columns.is_empty() {
        let cure = other_separator(&layout.body[0], options).unwrap_or_default();
        return Err(bad(format!("it has no column of numbers{cure}")));
    }

    let len = layout.body.len() * columns.len();
    room::check_room(READING, (len * size_of::<f64>()) as f64, &Device::cpu())?;
    let mut values = zeroed(READING, len)?;
    in_parallel(|| layout.values(&columns, &factors, &mut values))??;
    if let (Some(column), Some(&last)) = (naming, layout.body.last())
        && TOTALS.iter().any(|word| word.eq_ignore_ascii_case(last.cell(column).trim_end_matches(':')))
    {
        let is_total = ends_with_sums(&values, columns.len());
        let verdict =
            if is_total { "adds up the others, and is left out" } else { "is not the sum of the others, and is kept" };
        notes.push(format!("row {}, {}, {verdict}", last.number, quoted(last.cell(column))));
        layout.body.pop_if(|_| is_total);
        values.truncate(layout.body.len() * columns.len());
    }
    let coded = |(place, &column): (usize, &usize)| {
        (place, factors::coded(layout.cells(column), values.iter_mut().skip(place).step_by(columns.len())))
    };
    let factors = columns.iter().enumerate().filter(|(_, column)| factors.contains(column)).map(coded).collect();
    let tensor = Tensor::from_slice(&values, [layout.body.len(), columns.len()], device)?;
    drop(values);

    let texts = naming.iter().chain(&annotations).flat_map(|&column| layout.cells(column));
    let text_bytes: usize =
        texts.chain(layout.header.iter().flatten().copied()).map(|text| STRING_BYTES + text.len()).sum();
    room::check_room(READING, text_bytes as f64, &Device::cpu())?;
    let texts = |column: usize| layout.cells(column).map(write::unguarded).collect();
    let name = |&column: &usize| match layout.header {
        Some(_) => write::unguarded(layout.name(column)),
        None => layout.label(column),
    };
    Ok(Table {
        values: tensor,
        row_names: naming.map(texts),
        column_names: layout.header.is_some().then(|| columns.iter().map(name).collect()),
        annotations: annotations.iter().map(|column| (name(column), texts(*column))).collect(),
        factors,
        notes,
    })
}
