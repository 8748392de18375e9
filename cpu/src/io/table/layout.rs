//! Finds the title, the header and the rows of values.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use super::TableOptions;
use super::numbers::{Kind, kind};
use super::rows::{Row, SAMPLE};
use crate::Result;
use crate::io::bad;

/// The cells that the columns are judged by.
const SAMPLE_CELLS: usize = 1 << 18;

/// A cell, for a message.
pub(super) struct Place<'a> {
    pub row: &'a Row,
    pub column: usize,
    pub name: &'a str,
}

/// A user's text, short and on one line.
pub(super) fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(40).map(|c| if c.is_control() { ' ' } else { c }).collect();
    format!("`{shown}{}`", if text.chars().nth(40).is_some() { "…" } else { "" })
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let name = if self.name.is_empty() { String::new() } else { format!(" ({})", quoted(self.name)) };
        let cell = Some(self.row.cell(self.column)).filter(|cell| !cell.is_empty()).map_or("empty".into(), quoted);
        write!(f, "row {}, column {}{name} is {cell}", self.row.number, self.column + 1)
    }
}

pub(super) struct Layout<'a> {
    pub title: &'a [Row],
    /// A name for each column, which may be empty.
    pub header: Option<Vec<&'a str>>,
    /// At least one row.
    pub body: &'a [Row],
    /// The first column that is in use, and the one after the last.
    pub columns: std::ops::Range<usize>,
    pub separator: u8,
}

/// What the last rows, which hold values, look like.
struct Pattern {
    width: usize,
    /// The first column that is in use.
    first: usize,
    /// The columns of numbers. The first is among them only if it is alone, since it may hold names.
    numeric: Vec<usize>,
}

impl Pattern {
    fn of(rows: &[Row]) -> Option<Self> {
        let (mut votes, mut sample, mut cells) = (BTreeMap::new(), Vec::new(), 0);
        for (row, numerals) in rows.iter().rev().map(|row| (row, row.numerals())).filter(|&(_, numerals)| numerals > 0)
        {
            *votes.entry(row.len()).or_insert(0) += numerals;
            sample.push(row);
            cells += row.len();
            if sample.len() == SAMPLE || cells > SAMPLE_CELLS && sample.len() > 2 {
                break;
            }
        }
        let (width, _) = votes.into_iter().max_by_key(|&(_, votes)| votes)?;
        sample.retain(|row| row.len() == width);
        let count = |column: usize, wanted: Kind| sample.iter().filter(|row| kind(row.cell(column)) == wanted).count();
        let first = (0..width).find(|&column| rows.iter().any(|row| !row.cell(column).is_empty()))?;
        let is_numeric = |&column: &usize| count(column, Kind::Numeral) >= count(column, Kind::Text).max(1);
        let numeric: Vec<_> = (first + 1..width).filter(is_numeric).collect();
        Some(Self { width, first, numeric: if numeric.is_empty() { vec![first] } else { numeric } })
    }

    /// The row's cells of this kind over the columns of numbers. A row that is one cell short is taken for R's header.
    fn count(&self, row: &Row, wanted: Kind) -> usize {
        let shift = usize::from(row.len() + 1 == self.width && self.numeric[0] > 0);
        self.numeric.iter().filter(|&&column| kind(row.cell(column - shift)) == wanted).count()
    }

    fn is_mostly(&self, row: &Row, wanted: Kind) -> bool {
        2 * self.count(row, wanted) > self.numeric.len()
    }

    /// Of the rows of text above the values, the fullest that no blank line parts from the last.
    fn header(&self, rows: &[Row]) -> Option<usize> {
        let is_values = |row: &Row| row.len() >= self.width && self.is_mostly(row, Kind::Numeral);
        let is_names = |row: &Row| row.len() + 1 >= self.width && self.is_mostly(row, Kind::Text);
        let above = &rows[..rows.iter().position(is_values).unwrap_or(rows.len()).min(SAMPLE)];
        let last = above.iter().rposition(is_names)?;
        let near = (0..=last).rev().take_while(|&index| above[last].number - above[index].number == last - index);
        let fullness = |&index: &usize| (self.count(&above[index], Kind::Text), above[index].len() == self.width);
        near.filter(|&index| is_names(&above[index])).max_by_key(fullness)
    }

    /// The first row below the title, and whether it is a header.
    fn top(&self, rows: &[Row], options: &TableOptions) -> Result<(usize, bool)> {
        if let (None, Some(header)) = (options.skip, self.header(rows))
            && (options.header != Some(false) || rows[header].len() >= self.width)
        {
            return Ok((header, options.header != Some(false)));
        }
        let is_title = |row: &Row| match row.len() == self.width {
            true => row.numerals() == 0 && (self.first + 1..row.len()).all(|column| row.cell(column).is_empty()),
            false => row.numerals() < row.len().min(2),
        };
        let top = rows.iter().position(|row| options.skip.is_some() || !is_title(row)).unwrap_or(0);
        let is_text = self.is_mostly(&rows[top], Kind::Text)
            || rows[top].numerals() == 0 && self.count(&rows[top], Kind::Text) > 0;
        let has_header =
            options.header.or(is_text.then_some(true)).map_or_else(|| self.starts_with_header(&rows[top..]), Ok)?;
        Ok((top, has_header))
    }

    /// Whether the first of `rows`, which has numbers, names the columns all the same.
    fn starts_with_header(&self, rows: &[Row]) -> Result<bool> {
        let (top, below) = (&rows[0], &rows[1..]);
        let texts = below.iter().filter(|row| kind(row.cell(self.first)) == Kind::Text).count();
        let has_corner = self.numeric[0] > self.first && top.cell(self.first).is_empty();
        if has_corner && (2 * texts > below.len() || are_identifiers(below, self.first)) {
            return Ok(true);
        }
        let mut columns = [self.first].into_iter().chain(self.numeric.iter().copied());
        let odd = columns.find(|&column| kind(top.cell(column)) == Kind::Text);
        match odd.or((has_corner || 2 * texts > below.len()).then_some(self.first)) {
            Some(column) => Err(bad(format!(
                "{}, and the row has numbers too, so it may be a header or values: give --header yes or --header no",
                Place { row: top, column, name: "" }
            ))),
            None => Ok(false),
        }
    }
}

/// Whether a column holds whole numbers that all differ.
pub(super) fn are_identifiers(rows: &[Row], column: usize) -> bool {
    let mut seen = HashSet::new();
    !rows.is_empty() && rows.iter().all(|row| row.cell(column).parse::<u64>().is_ok_and(|number| seen.insert(number)))
}

/// The header's names, with an empty one in front if it is R's.
fn names<'a>(header: &'a Row, body: &[Row], width: usize, options: &TableOptions) -> Result<Vec<&'a str>> {
    let mut names: Vec<_> = (0..header.len()).map(|column| header.cell(column)).collect();
    let is_short = header.len() + 1 == width && body.iter().any(|row| !row.cell(width - 1).is_empty());
    if is_short && options.row_names != Some(false) {
        let is_said = options.row_names.is_some() || options.separator.is_some();
        if width == 2 && !is_said && kind(body[0].cell(0)) == Kind::Numeral {
            return Err(bad(format!(
                "row {} has one cell and row {} has two: give --row-names yes if column 1 names the rows, --separator ';' if \
                 there is one column with decimal commas, or --skip {0} if row {0} is a title",
                header.number, body[0].number
            )));
        }
        names.insert(0, "");
    }
    Ok(names)
}

pub(super) fn find<'a>(rows: &'a [Row], separator: u8, options: &TableOptions) -> Result<Layout<'a>> {
    let last = rows.last().ok_or_else(|| bad("the file has no rows"))?;
    let no_numbers = || bad(format!("it has no numbers: {}", Place { row: last, column: last.len() - 1, name: "" }));
    let pattern = Pattern::of(rows).ok_or_else(no_numbers)?;
    let (top, has_header) = pattern.top(rows, options)?;
    let body = &rows[top + usize::from(has_header)..];
    if body.is_empty() {
        return Err(bad(format!("it has no rows below its header, row {}", rows[top].number)));
    }
    let mut header = has_header.then(|| names(&rows[top], body, pattern.width, options)).transpose()?;
    let name = |column: usize| header.as_ref().and_then(|names| names.get(column).copied()).unwrap_or_default();
    let is_used = |&column: &usize| !name(column).is_empty() || body.iter().any(|row| !row.cell(column).is_empty());
    let room = header.as_ref().map_or(pattern.width, Vec::len);
    let columns = (0..room).find(is_used).unwrap_or(0)..(0..room).rfind(is_used).map_or(room, |last| last + 1);
    let fits = |row: &Row| row.len() >= columns.end && (room..row.len()).all(|column| row.cell(column).is_empty());
    if let Some(row) = body.iter().find(|row| !fits(row)) {
        let model = if has_header {
            format!("the header in row {} calls for", rows[top].number)
        } else {
            "most rows have".into()
        };
        return Err(bad(format!(
            "row {}, which starts with {}, has {} cell{}, and {model} {}",
            row.number,
            quoted(row.cell(columns.start)),
            row.len(),
            if row.len() == 1 { "" } else { "s" },
            if row.len() < columns.end { columns.end } else { room }
        )));
    }
    header.iter_mut().for_each(|names| names.truncate(columns.end));
    Ok(Layout { title: &rows[..top], header, body, columns, separator })
}
