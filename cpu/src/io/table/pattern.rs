//! What a table's rows of values look like, and by that, where its title ends and whether it has a header.

use std::collections::{BTreeMap, HashSet};

use super::TableOptions;
use super::factors::is_header;
use super::messages::{Cure, Place};
use super::numbering::{self, FirstRow};
use super::numbers::{Kind, kind};
use super::rows::{Quoting, Row, SAMPLE};
use crate::Result;
use crate::io::bad;

/// The cells that the columns are judged by.
const SAMPLE_CELLS: usize = 1 << 18;

/// Where the names of the columns are.
pub(super) enum Heading<'a> {
    Absent,
    /// In the first row below the title.
    TopRow,
    /// In this comment, which gives these names.
    Comment(Row<'a>, Vec<&'a str>),
}

/// What the last rows, which hold values, look like.
pub(super) struct Pattern {
    pub width: usize,
    /// The first column that is in use.
    first: usize,
    /// The columns of numbers. The first is among them only if it is alone, since it may hold names.
    numeric: Vec<usize>,
    /// For each column, whether most of its numbers have no quotes. One in quotes is then a name.
    is_unquoted: Vec<bool>,
    /// Whether the first column is mostly text, with numbers beside it.
    has_names: bool,
}

impl Pattern {
    /// Only rows with numbers count, unless the table `may_be_text` and has none.
    pub fn of(rows: &[Row], may_be_text: bool) -> Option<Self> {
        let least = usize::from(may_be_text && rows.iter().all(|row| row.numerals() == 0));
        let mut votes = BTreeMap::new();
        let mut sample = Vec::new();
        let mut cells = 0;
        for (row, numerals) in
            rows.iter().rev().map(|row| (row, row.numerals().max(least))).filter(|&(_, numerals)| numerals > 0)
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
        let of_kind = |column: usize, wanted: Kind| sample.iter().filter(move |row| kind(row.cell(column)) == wanted);
        let count = |column: usize, wanted: Kind| of_kind(column, wanted).count();
        let first = (0..width).find(|&column| rows.iter().any(|row| !row.cell(column).is_empty()))?;
        let is_numeric = |&column: &usize| count(column, Kind::Numeral) >= count(column, Kind::Text).max(1);
        let numeric: Vec<_> = (first + 1..width).filter(is_numeric).collect();
        let is_unquoted = |column: usize| {
            let count = |quoting| of_kind(column, Kind::Numeral).filter(|row| row.has_quoting(column, quoting)).count();
            count(Quoting::Bare) >= count(Quoting::Chosen).max(1)
        };
        Some(Self {
            width,
            first,
            has_names: !numeric.is_empty() && count(first, Kind::Text) > count(first, Kind::Numeral),
            numeric: if numeric.is_empty() { vec![first] } else { numeric },
            is_unquoted: (0..width).map(is_unquoted).collect(),
        })
    }

    /// The row's cells of this kind over the columns of numbers. A row that is one cell short is taken for R's header.
    fn count(&self, row: &Row, wanted: Kind) -> usize {
        let shift = usize::from(row.len() + 1 == self.width && self.numeric[0] > 0);
        let kind_in = |column: usize| match kind(row.cell(column - shift)) {
            Kind::Numeral if self.is_unquoted[column] && row.has_quoting(column - shift, Quoting::Chosen) => Kind::Text,
            own => own,
        };
        self.numeric.iter().filter(|&&column| kind_in(column) == wanted).count()
    }

    fn is_mostly(&self, row: &Row, wanted: Kind) -> bool {
        2 * self.count(row, wanted) > self.numeric.len()
    }

    /// Whether a row that starts with `#` could as well be one whose name does.
    pub fn may_be_named_with_hash(&self, row: &Row) -> bool {
        // A spreadsheet fills the line of a comment up with empty cells.
        let is_sentence = self.count(row, Kind::Numeral) == 0 && row.cell(0).contains(' ');
        let has_values = !is_sentence && self.count(row, Kind::Text) == 0;
        self.has_names && row.len() == self.width && row.cell(0) != "#" && has_values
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

    /// The names in a comment, as `numpy.savetxt` writes its header, if there is one for each column.
    fn names_in<'a>(&self, comment: &Row<'a>, separator: u8, is_expected: bool) -> Option<Vec<&'a str>> {
        let mut names = Vec::from_iter(comment.cells());
        match names[0].trim_start_matches(['#', ' ']) {
            "" if separator == b' ' => drop(names.remove(0)),
            // The sign is all of the first column's name.
            "" => {}
            name => names[0] = name,
        }
        if separator == b' ' {
            // `savetxt` parts the values by spaces, whatever parts the names.
            let parts = names.iter().flat_map(|name| name.split([',', ';', '\t'])).filter(|name| !name.is_empty());
            names = parts.take(self.width + 1).collect();
        }
        let fits = names.len() == self.width || self.has_names && names.len() + 1 == self.width;
        let texts = names.iter().filter(|name| kind(name) == Kind::Text).count();
        let is_prose = |name: &&str| name.ends_with(':') || names.len() == 1 && name.contains([' ', '#']);
        (fits && (is_expected || 2 * texts > names.len() && !names.iter().any(is_prose))).then_some(names)
    }

    /// The first row below the title, and where the names of the columns are.
    pub fn top<'a>(
        &self,
        rows: &[Row],
        comments: &[Row<'a>],
        separator: u8,
        options: &TableOptions,
        notes: &mut Vec<String>,
    ) -> Result<(usize, Heading<'a>)> {
        let heading = |has_header: bool| if has_header { Heading::TopRow } else { Heading::Absent };
        let names_factor = |row: &Row| row.len() + 1 >= self.width && is_header(row, &options.factors);
        if let (None | Some(true), Some(header)) = (options.header, rows.iter().take(SAMPLE).position(names_factor)) {
            return Ok((header, Heading::TopRow));
        }
        let header_above = |row: &Row| {
            let comment = comments.iter().rfind(|comment| comment.number < row.number)?;
            let names = self.names_in(comment, separator, options.header.is_some())?;
            (options.header != Some(false)).then_some((*comment, names))
        };
        // A row that is too short for a header is a title if a comment below it names every column.
        let is_outdone = |header: usize| {
            let below = rows.get(header + 1).and_then(header_above);
            below.is_some_and(|(comment, names)| comment.number > rows[header].number && names.len() == self.width)
        };
        if let (None, Some(header)) = (options.skip, self.header(rows))
            && (rows[header].len() >= self.width || options.header != Some(false) && !is_outdone(header))
        {
            return Ok((header, heading(options.header != Some(false))));
        }
        let is_title = |row: &Row| {
            if row.len() == self.width {
                row.numerals() == 0 && (self.first + 1..row.len()).all(|column| row.cell(column).is_empty())
            } else {
                row.numerals() < row.len().min(2)
            }
        };
        let top = rows.iter().position(|row| options.skip.is_some() || !is_title(row)).unwrap_or(0);
        let row = &rows[top];
        let is_text = self.is_mostly(row, Kind::Text) || row.numerals() == 0 && self.count(row, Kind::Text) > 0;
        if is_text || options.header == Some(false) {
            return Ok((top, heading(options.header != Some(false))));
        }
        if let Some((comment, names)) = header_above(row) {
            // Rows of missing values look like a title, but are none below a header.
            let is_below = |row: &&Row| row.number > comment.number && row.len() == self.width;
            let missing_rows = rows[..top].iter().rev().take_while(is_below).count();
            return Ok((top - missing_rows, Heading::Comment(comment, names)));
        }
        let has_header = options.header.is_some() || self.starts_with_header(&rows[top..], options, notes)?;
        Ok((top, heading(has_header)))
    }

    /// Whether the first of `rows`, which has numbers, names the columns all the same.
    fn starts_with_header(&self, rows: &[Row], options: &TableOptions, notes: &mut Vec<String>) -> Result<bool> {
        let top = &rows[0];
        let below = &rows[1..];
        let texts = below.iter().filter(|row| kind(row.cell(self.first)) == Kind::Text).count();
        let has_corner = self.numeric[0] > self.first && top.cell(self.first).is_empty();
        if has_corner && (2 * texts > below.len() || are_identifiers(below, self.first)) {
            return Ok(true);
        }

        let [yes, no] = [true, false].map(|answer| options.spelling.of(Cure::Header(answer)));
        let numbered = Vec::from_iter((0..top.len()).filter(|&column| kind(top.cell(column)) == Kind::Numeral));
        let verdict = below.first().map_or(FirstRow::Values, |second| {
            // R's header is one cell short.
            let shift = usize::from(top.len() + 1 == second.len());
            let first = Vec::from_iter(numbered.iter().map(|&column| top.cell(column)));
            let second = Vec::from_iter(numbered.iter().map(|&column| second.cell(column + shift)));
            numbering::judge(&first, &second, rows.len())
        });
        let number = top.number;
        if verdict == FirstRow::Names {
            notes.push(format!(
                "row {number} counts the columns, and is taken for the header; if it is values, give {no}"
            ));
            return Ok(true);
        }

        let mut columns = [self.first].into_iter().chain(self.numeric.iter().copied());
        let odd = columns.find(|&column| kind(top.cell(column)) == Kind::Text);
        if let Some(column) = odd.or((has_corner || 2 * texts > below.len()).then_some(self.first)) {
            return Err(bad(format!(
                "{}, and the row has numbers too, so it may be a header or values: give {yes} or {no}",
                Place { row: *top, column, name: "" }
            )));
        }
        if verdict == FirstRow::Doubtful {
            notes.push(format!("row {number} is read as values; if it names the columns, give {yes}"));
        }
        Ok(false)
    }
}

/// Whether a column holds whole numbers that all differ.
pub(super) fn are_identifiers(rows: &[Row], column: usize) -> bool {
    let mut seen = HashSet::new();
    !rows.is_empty() && rows.iter().all(|row| row.cell(column).parse::<u64>().is_ok_and(|number| seen.insert(number)))
}
