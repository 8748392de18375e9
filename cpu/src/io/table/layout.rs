//! Sorts the rows into title, comments, header and values, and notes what is left out.

use std::ops::Range;

use super::TableOptions;
use super::frame::Gct;
use super::messages::{Cure, Place, quoted, rows_are};
use super::numbers::{Kind, kind};
use super::pattern::{Heading, Pattern};
use super::rows::{Quoting, Row};
use crate::io::{READING, bad};
use crate::{Device, Error, Result, room};

/// The separators that a message suggests. The last ones are taken only if they are given.
const SEPARATORS: [char; 8] = ['\t', ';', ',', '|', ':', '~', '^', '&'];
/// At most the memory that judging a table takes for each row and each column, in sets and lists.
const ROW_BYTES: usize = 64;
const COLUMN_BYTES: usize = 160;

pub(super) struct Layout<'a> {
    /// A name for each column, which may be empty.
    pub header: Option<Vec<&'a str>>,
    /// At least one row.
    pub body: Vec<Row<'a>>,
    /// The first column that is in use, and the one after the last.
    pub columns: Range<usize>,
    /// The columns that the file's format declares to be text.
    pub text_columns: Range<usize>,
    pub separator: u8,
    pub options: &'a TableOptions,
}

/// The end of a message, if a cell of `row` would give numbers with another separator.
pub(super) fn other_separator(row: &Row, options: &TableOptions) -> Option<String> {
    let parts_numbers = |cell: &str, mark: char| {
        kind(cell) == Kind::Text
            && cell.contains(mark)
            && cell.split(mark).any(|part| kind(part.trim()) == Kind::Numeral)
    };
    let mark = SEPARATORS.into_iter().find(|&mark| row.cells().any(|cell| parts_numbers(cell, mark)))?;
    Some(format!("; if {mark:?} parts the cells, give {}", options.spelling.of(Cure::Separator(mark))))
}

fn no_numbers(rows: &[Row], options: &TableOptions) -> Error {
    let Some(&row) = rows.last() else { return bad("the file has no rows") };
    let cure = other_separator(&row, options).unwrap_or_default();
    bad(format!("it has no numbers: {}{cure}", Place { row, column: row.len() - 1, name: "" }))
}

/// Moves the rows that pass a test out of `rows`.
fn take_out<'a>(rows: &mut Vec<Row<'a>>, passes: impl Fn(&Row) -> bool) -> Result<Vec<Row<'a>>> {
    let mut taken = Vec::new();
    room::reserve(READING, &mut taken, rows.iter().filter(|row| passes(row)).count())?;
    taken.extend(rows.extract_if(.., |row| passes(row)));
    Ok(taken)
}

fn numbers<'a>(rows: &'a [Row]) -> impl Iterator<Item = usize> + 'a {
    rows.iter().map(|row| row.number)
}

/// Puts an empty name in front of a header that is R's, which is one cell short.
fn align(names: &mut Vec<&str>, number: usize, body: &[Row], width: usize, options: &TableOptions) -> Result<()> {
    let is_short = names.len() + 1 == width && body.iter().any(|row| !row.cell(width - 1).is_empty());
    if !is_short || options.row_names == Some(false) {
        return Ok(());
    }
    let is_said = options.row_names.is_some() || options.separator.is_some();
    if width == 2 && !is_said && kind(body[0].cell(0)) == Kind::Numeral && body[0].has_quoting(0, Quoting::Bare) {
        let [row_names, separator, skip] =
            [Cure::RowNames(true), Cure::Separator(';'), Cure::Skip(number)].map(|cure| options.spelling.of(cure));
        return Err(bad(format!(
            "row {number} has one cell and row {} has two: give {row_names} if column 1 names the rows, {separator} if there \
             is one column with decimal commas, or {skip} if row {number} is a title",
            body[0].number
        )));
    }
    names.insert(0, "");
    Ok(())
}

/// The columns that are in use, if every row has them. `header` has its row's number.
fn columns(
    header: Option<&(usize, Vec<&str>)>,
    body: &[Row],
    width: usize,
    options: &TableOptions,
) -> Result<Range<usize>> {
    let name = |column: usize| header.and_then(|(_, names)| names.get(column).copied()).unwrap_or_default();
    let is_used = |&column: &usize| !name(column).is_empty() || body.iter().any(|row| !row.cell(column).is_empty());
    let room = header.map_or(width, |(_, names)| names.len());
    let columns = (0..room).find(is_used).unwrap_or(0)..(0..room).rfind(is_used).map_or(room, |last| last + 1);
    let fits = |row: &Row| row.len() >= columns.end && (room..row.len()).all(|column| row.cell(column).is_empty());
    let Some(row) = body.iter().find(|row| !fits(row)) else { return Ok(columns) };

    let model = header.map_or("most rows have".into(), |(number, _)| format!("the header in row {number} calls for"));
    let skip = (row.number == body[0].number).then(|| {
        let title = header.map_or(row.number, |&(number, _)| number);
        format!("; if row {title} is a title, give {}", options.spelling.of(Cure::Skip(title)))
    });
    Err(bad(format!(
        "row {}, which starts with {}, has {} cell{}, and {model} {}{}",
        row.number,
        quoted(row.cell(columns.start)),
        row.len(),
        if row.len() == 1 { "" } else { "s" },
        if row.len() < columns.end { columns.end } else { room },
        other_separator(row, options).or(skip).unwrap_or_default()
    )))
}

/// The numbers of the lines between the rows of `body` that are no comments.
fn gaps<'a>(body: &'a [Row], comments: &'a [Row]) -> impl Iterator<Item = usize> + 'a {
    let lines = body.windows(2).flat_map(|pair| pair[0].number + 1..pair[1].number);
    lines.filter(|number| comments.binary_search_by_key(number, |comment| comment.number).is_err())
}

pub(super) fn find<'a>(
    mut rows: Vec<Row<'a>>,
    separator: u8,
    gct: Option<Gct>,
    options: &'a TableOptions,
    notes: &mut Vec<String>,
) -> Result<Layout<'a>> {
    let widest = rows.iter().map(Row::len).max().unwrap_or(0);
    let judging_bytes = rows.len() * ROW_BYTES + widest * COLUMN_BYTES;
    room::check_room(READING, judging_bytes as f64, &Device::cpu())?;

    let empty_rows = take_out(&mut rows, |row| row.is_empty())?;
    let has_plain_numbers = rows.iter().any(|row| !row.has_hash() && row.numerals() > 0);
    let is_comment =
        |row: &Row| row.has_hash() && options.comments.unwrap_or_else(|| has_plain_numbers || row.numerals() == 0);
    let mut comments = take_out(&mut rows, is_comment)?;
    if let Some(Gct { text_rows, .. }) = gct.filter(|gct| gct.text_rows < rows.len()) {
        let left_out = rows_are(rows.drain(1..=text_rows).map(|row| row.number));
        notes.extend(left_out.map(|rows_are| format!("{rows_are} about the columns, and left out")));
    }

    let pattern = Pattern::of(&rows, !options.factors.is_empty())
        .ok_or_else(|| no_numbers(if rows.is_empty() { &comments } else { &rows }, options))?;
    let (top, heading) = pattern.top(&rows, &comments, separator, options, notes)?;
    // The table lies below this line.
    let mut above = rows[..top].last().map_or(0, |row| row.number);
    if top > 0 {
        let title = rows_are(rows[0].number..above + 1);
        notes.splice(..0, title.map(|rows_are| format!("{rows_are} taken for a title, and left out")));
        rows.drain(..top);
    }
    let mut header = match heading {
        Heading::Absent => None,
        Heading::TopRow => Some(rows.remove(0)).map(|row| (row.number, Vec::from_iter(row.cells()))),
        Heading::Comment(row, names) => Some((row.number, names)),
    };
    if let Some((number, names)) = &mut header {
        if rows.is_empty() {
            return Err(bad(format!("it has no rows below its header, row {number}")));
        }
        align(names, *number, &rows, pattern.width, options)?;
        comments.retain(|comment| comment.number != *number);
        above = *number;
    }

    if options.comments.is_none() {
        rows.extend(take_out(&mut comments, |row| row.number > above && pattern.may_be_named_with_hash(row))?);
        rows.sort_unstable_by_key(|row| row.number);
        let cure = options.spelling.of(Cure::Comments(true));
        let kept = rows_are(rows.iter().filter(|row| row.has_hash()).map(|row| row.number));
        notes.extend(
            kept.map(|rows_are| format!("{rows_are} read as values in spite of the `#`; {cure} leaves comments out")),
        );
    }
    notes.extend(rows_are(numbers(&comments)).map(|rows_are| format!("{rows_are} marked with `#`, and left out")));

    let columns = columns(header.as_ref(), &rows, pattern.width, options)?;
    let empty_rows = numbers(&empty_rows).filter(|&number| number > above);
    // In a single column, a missing value may be a blank line.
    let left_out =
        if pattern.width == 1 { rows_are(gaps(&rows, &comments)) } else { None }.or_else(|| rows_are(empty_rows));
    notes.extend(
        left_out.map(|rows_are| format!("{rows_are} empty, and left out; a row of missing values needs an NA in it")),
    );
    if let Some(Gct { rows: stated, .. }) = gct.filter(|gct| gct.rows != rows.len()) {
        notes.push(format!("its line of sizes states {stated} rows, and it has {}", rows.len()));
    }

    let mut header = header.map(|(_, names)| names);
    header.iter_mut().for_each(|names| names.truncate(columns.end));
    let text_columns = gct.map_or(0..0, |gct| 1..1 + gct.text_columns);
    Ok(Layout { header, body: rows, columns, text_columns, separator, options })
}
