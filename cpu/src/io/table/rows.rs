//! Splits a text into rows of cells, by the separator that suits it.
//!
//! All cells share one buffer. That takes little memory, and the lack of it is an error and not an abort.

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use super::factors::is_header;
use super::numbers::{Kind, is_spreadsheet_error, kind};
use crate::backend::zeroed;
use crate::io::{READING, bad};
use crate::{Result, room};

/// The rows that the separator and the layout are judged by.
pub(super) const SAMPLE: usize = 500;
/// And the bytes, unless they end within the first rows.
const SAMPLE_BYTES: usize = 1 << 20;

/// How a cell was written. One such byte stands in front of each cell in the buffer.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub(super) enum Quoting {
    Bare,
    /// The cell holds the separator, so the quotes say nothing about its type.
    Needed,
    /// The writer quotes either all its text, or all its cells.
    Chosen,
}

/// A row that is not a blank line.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    /// The line that it starts on, from 1.
    pub number: usize,
    text: &'a str,
    /// Where each cell ends in `text`.
    ends: &'a [u32],
}

impl<'a> Row<'a> {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// The cell as it is in the buffer, with its [`Quoting`] in front.
    fn stored(&self, column: usize) -> Option<&'a str> {
        let end = *self.ends.get(column)?;
        let start = column.checked_sub(1).map_or(0, |before| self.ends[before]);
        Some(&self.text[start as usize..end as usize])
    }

    /// Without the spaces around it. Past the row's end it is empty.
    pub fn cell(&self, column: usize) -> &'a str {
        self.stored(column).map_or("", |stored| stored[1..].trim())
    }

    pub fn cells(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let row = *self;
        (0..row.len()).map(move |column| row.cell(column))
    }

    pub fn has_quoting(&self, column: usize, quoting: Quoting) -> bool {
        self.stored(column).is_some_and(|stored| stored.as_bytes()[0] == quoting as u8)
    }

    pub fn numerals(&self) -> usize {
        self.cells().filter(|cell| kind(cell) == Kind::Numeral).count()
    }

    pub fn is_empty(&self) -> bool {
        self.cells().all(str::is_empty)
    }

    /// Whether it starts as a comment does.
    pub fn has_hash(&self) -> bool {
        self.has_quoting(0, Quoting::Bare) && starts_with_hash(self.cell(0))
    }
}

fn starts_with_hash(line: &str) -> bool {
    let line = line.trim_start_matches(' ');
    line.starts_with('#') && !is_spreadsheet_error(line)
}

pub(super) fn line_ends(text: &str) -> usize {
    text.matches('\n').count() + text.matches('\r').count() - text.matches("\r\n").count()
}

/// The first line, and what follows its end.
pub(super) fn first_line(text: &str) -> (&str, &str) {
    let (line, rest) = text.split_at(text.find(['\r', '\n']).unwrap_or(text.len()));
    (line, rest.strip_prefix("\r\n").or(rest.get(1..)).unwrap_or_default())
}

/// A row's line number, and where it ends in the two buffers.
struct Span {
    number: usize,
    text_end: usize,
    cells_end: usize,
}

/// The cells of a text.
pub(super) struct Cells {
    text: Vec<u8>,
    /// The bytes of `text` that are in use.
    filled: usize,
    ends: Vec<u32>,
    spans: Vec<Span>,
    separator: u8,
}

impl Cells {
    /// Splits a text that starts on line `number`.
    pub fn split(text: &str, separator: u8, number: usize) -> Result<Self> {
        Self::split_while(text, separator, number, |_, _| true)
    }

    /// `wants_more` is given the rows and the bytes that were read so far, without those of comments.
    fn split_while(
        mut text: &str,
        separator: u8,
        mut number: usize,
        wants_more: impl Fn(usize, usize) -> bool,
    ) -> Result<Self> {
        // A cell's first byte takes the place of its separator. The last cell has none, and the parser wants a byte to spare.
        let buffer = zeroed(READING, text.len() + 2)?;
        let mut cells = Self { text: buffer, filled: 0, ends: Vec::new(), spans: Vec::new(), separator };
        let mut reader = ReaderBuilder::new().delimiter(separator).build();
        let mut rows = 0;
        let mut bytes = 0;
        // The last row's bytes, which are still at the start of `text`.
        let mut taken = 0;
        while wants_more(rows, bytes) {
            let rest = text[taken..].trim_start_matches(['\r', '\n', '\u{feff}']);
            number += line_ends(&text[..text.len() - rest.len()]);
            text = rest;
            if text.is_empty() {
                break;
            }
            if starts_with_hash(text) {
                // A stray quote in a comment must not swallow the lines below.
                taken = cells.push_row(&mut reader, first_line(text).0.as_bytes(), number)?;
            } else {
                taken = cells.push_row(&mut reader, text.as_bytes(), number)?;
                rows += 1;
                bytes += taken;
            }
        }
        Ok(cells)
    }

    /// Reads the row at the start of `input`, and returns how many bytes it had.
    fn push_row(&mut self, reader: &mut Reader, input: &[u8], number: usize) -> Result<usize> {
        reader.reset();
        let text_start = self.filled;
        let cells_start = self.ends.len();
        let mut taken = 0;
        loop {
            let (read, is_last) = self.push_cell(reader, &input[taken..]);
            taken += read;
            let end = u32::try_from(self.filled - text_start);
            let end = end.map_err(|_| bad(format!("row {number} has more than 4 GiB")))?;
            let previous_end = self.ends[cells_start..].last().map_or(0, |&end| end);
            let is_nothing = end == previous_end + 1 && self.text[self.filled - 1] == Quoting::Bare as u8;
            if is_nothing && self.separator == b' ' {
                self.filled -= 1;
            } else {
                room::reserve(READING, &mut self.ends, 1)?;
                self.ends.push(end);
            }
            if is_last {
                break;
            }
        }
        room::reserve(READING, &mut self.spans, 1)?;
        self.spans.push(Span { number, text_end: self.filled, cells_end: self.ends.len() });
        Ok(taken)
    }

    /// Copies the cell at the start of `input`. Returns how many bytes it had, and whether it ends its row.
    fn push_cell(&mut self, reader: &mut Reader, input: &[u8]) -> (usize, bool) {
        let (quoting, output) = self.text[self.filled..].split_first_mut().expect("there is a byte to spare");
        let (outcome, read, mut len) = reader.read_field(input, output);
        let mut has_quotes = input.starts_with(b"\"");
        // Quotes that follow a space are not the format's, but are meant so.
        if input.starts_with(b" ")
            && let [b'"', inner @ .., b'"'] = output[..len].trim_ascii()
        {
            let start = len - output[..len].trim_ascii_start().len() + 1;
            len = inner.len();
            output.copy_within(start..start + len, 0);
            has_quotes = true;
        }
        *quoting = if !has_quotes {
            Quoting::Bare
        } else if output[..len].contains(&self.separator) {
            Quoting::Needed
        } else {
            Quoting::Chosen
        } as u8;
        self.filled += 1 + len;
        (read, outcome != ReadFieldResult::Field { record_end: false })
    }

    /// The rows, without the lines that hold only spaces.
    pub fn rows(&self) -> Result<Vec<Row<'_>>> {
        let text = str::from_utf8(&self.text[..self.filled]).expect("only ASCII was added or taken out");
        let mut rows = Vec::new();
        room::reserve(READING, &mut rows, self.spans.len())?;
        let mut before = &Span { number: 0, text_end: 0, cells_end: 0 };
        for span in &self.spans {
            let text = &text[before.text_end..span.text_end];
            let row = Row { number: span.number, text, ends: &self.ends[before.cells_end..span.cells_end] };
            if row.len() > 1 || !row.is_empty() || row.has_quoting(0, Quoting::Chosen) {
                rows.push(row);
            }
            before = span;
        }
        Ok(rows)
    }
}

/// How well a separator suits a text. More is better.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    /// Whether it gives numbers outside comments.
    has_plain_numbers: bool,
    numerals: usize,
    /// Whether it splits a row that has numbers.
    splits: bool,
}

fn first_rows(text: &str, separator: u8) -> Result<Cells> {
    Cells::split_while(text, separator, 1, |rows, bytes| rows < SAMPLE && (bytes <= SAMPLE_BYTES || rows <= 3))
}

/// The one that parts the name of one of the `factors` from another cell. A table of factors may have no number to go by.
pub(super) fn separator_of_header(text: &str, factors: &[String]) -> Result<Option<u8>> {
    for separator in [b'\t', b';', b',', b' '].into_iter().filter(|_| !factors.is_empty()) {
        if first_rows(text, separator)?.rows()?.iter().any(|row| row.len() > 1 && is_header(row, factors)) {
            return Ok(Some(separator));
        }
    }
    Ok(None)
}

fn score(text: &str, separator: u8) -> Result<Score> {
    let cells = first_rows(text, separator)?;
    let mut rows = cells.rows()?;
    rows.retain(|row| row.numerals() > 0);
    let has_plain_numbers = rows.iter().any(|row| !row.has_hash());
    // Rows that start with `#` count only if no other has numbers, as in a table of colours.
    rows.retain(|row| !row.has_hash() || !has_plain_numbers && row.cell(0) != "#");
    let numerals = rows.iter().map(Row::numerals).sum();
    Ok(Score { has_plain_numbers, numerals, splits: rows.iter().any(|row| row.len() > 1) })
}

/// The one that gives the most numbers. A tie goes to the one that is least often part of a cell, and spaces count only
/// if no other splits a row.
pub(super) fn likeliest_separator(text: &str) -> Result<u8> {
    let mut best = (Score::default(), b',');
    for separator in [b',', b';', b'\t'] {
        let score = score(text, separator)?;
        if score >= best.0 {
            best = (score, separator);
        }
    }
    let (best_score, separator) = best;
    let splits_plain_rows = best_score.splits && best_score.has_plain_numbers;
    Ok(if !splits_plain_rows && score(text, b' ')? > best_score { b' ' } else { separator })
}
