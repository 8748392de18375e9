//! Splits a text into rows of cells, by the separator that suits it.

use csv::{ReaderBuilder, StringRecord};

use super::TableOptions;
use super::numbers::{Kind, kind};
use crate::Result;
use crate::error::invalid;
use crate::io::bad;

/// The rows that the separator and the layout are judged by.
pub(super) const SAMPLE: usize = 500;
/// And the bytes, unless they end within the first rows.
const SAMPLE_BYTES: usize = 1 << 20;

/// A row that is not blank.
pub(super) struct Row {
    /// The line that it starts on, from 1.
    pub number: usize,
    cells: StringRecord,
}

impl Row {
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// Without the spaces around it. Past the row's end it is empty.
    pub fn cell(&self, column: usize) -> &str {
        let cell = self.cells.get(column).unwrap_or_default().trim();
        // Quotes that follow a space are not the format's, but are meant so.
        let is_spaced = || self.cells[column].starts_with(' ');
        cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).filter(|_| is_spaced()).unwrap_or(cell)
    }

    pub fn numerals(&self) -> usize {
        (0..self.len()).filter(|&column| kind(self.cell(column)) == Kind::Numeral).count()
    }
}

pub(super) fn line_ends(text: &str) -> usize {
    text.matches('\n').count() + text.matches('\r').count() - text.matches("\r\n").count()
}

/// The rows of a text that starts on line `number`.
fn rows(text: &str, separator: u8, mut number: usize) -> impl Iterator<Item = Result<Row>> {
    let reader =
        ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    let mut counted = 0;
    let row = move |record: csv::Result<StringRecord>| {
        let mut cells = record.map_err(|error| bad(error.to_string()))?;
        // A record's position lies before the line ends that precede it.
        let position = cells.position().map_or(counted, |position| position.byte() as usize);
        let start = text.len() - text[position..].trim_start_matches(['\r', '\n']).len();
        (number, counted) = (number + line_ends(&text[counted..start]), start);
        if separator == b' ' {
            cells = cells.iter().filter(|cell| !cell.is_empty()).collect();
        }
        Ok(Row { number, cells })
    };
    let is_blank = |row: &Row| row.cells.iter().all(|cell| cell.trim().is_empty());
    reader.into_records().map(row).filter(move |row| !row.as_ref().is_ok_and(is_blank))
}

/// The one that gives the most numbers. A tie goes to the one that is least often part of a cell, and spaces count only
/// if no other splits a row.
fn likeliest_separator(text: &str) -> u8 {
    let score = |separator: u8| {
        let (mut bytes, mut numerals, mut splits) = (0, 0, 0);
        for (index, row) in rows(text, separator, 1).take(SAMPLE).flatten().enumerate() {
            let found = row.numerals();
            (numerals, splits) = (numerals + found, splits + usize::from(found > 0 && row.len() > 1));
            bytes += row.cells.as_slice().len();
            if bytes > SAMPLE_BYTES && index >= 3 {
                break;
            }
        }
        (numerals, splits > 0)
    };
    let scores = [b',', b';', b'\t'].map(|separator| (score(separator), separator));
    let ((numerals, splits), best) = scores.into_iter().max_by_key(|&(score, _)| score).unwrap_or_default();
    if !splits && score(b' ') > (numerals, false) { b' ' } else { best }
}

/// The rows below those to skip, and the separator.
pub(super) fn split(text: &str, options: &TableOptions) -> Result<(Vec<Row>, u8)> {
    let without_line = |text: &'_ str| -> usize {
        let end = text.find(['\r', '\n']).unwrap_or(text.len());
        text.len().min(end + if text[end..].starts_with("\r\n") { 2 } else { 1 })
    };
    // Excel takes the separator from a first line such as `sep=;`.
    let declared = match text[..without_line(text)].trim_end_matches(['\r', '\n']).trim_matches('"').as_bytes() {
        &[b's', b'e', b'p', b'=', separator] => Some(separator),
        _ => None,
    };
    let skipped = options.skip.unwrap_or(0).max(declared.iter().len()).min(text.len());
    let text = (0..skipped).fold(text, |text, _| &text[without_line(text)..]);
    let separator = match options.separator {
        Some(separator) if separator.is_ascii() && !matches!(separator, '"' | '\r' | '\n') => separator as u8,
        Some(separator) => return Err(invalid!("{separator:?} cannot be a separator")),
        None => declared.unwrap_or_else(|| likeliest_separator(text)),
    };
    Ok((rows(text, separator, skipped + 1).collect::<Result<_>>()?, separator))
}
