//! Cuts a table out of the text around it: skipped lines, Excel's `sep=`, and the frames of GEO's and GenePattern's files.

use super::TableOptions;
use super::messages::Cure;
use super::rows::{first_line, likeliest_separator, line_ends, separator_of_header};
use crate::Result;
use crate::error::invalid;
use crate::io::bad;

/// The lines around the table of a GEO series matrix.
const GEO_BEGIN: &str = "!series_matrix_table_begin";
const GEO_END: &str = "!series_matrix_table_end";

/// What the second line of a GCT file states.
#[derive(Clone, Copy)]
pub(super) struct Gct {
    pub rows: usize,
    /// The columns between the names and the values, which describe each row.
    pub text_columns: usize,
    /// The rows between the header and the values, which describe each column.
    pub text_rows: usize,
}

pub(super) struct Frame<'a> {
    pub text: &'a str,
    /// The line that `text` starts on, from 1.
    pub number: usize,
    pub separator: u8,
    /// The caller's, with what the format settles where the caller did not.
    pub options: TableOptions,
    pub gct: Option<Gct>,
}

/// Where the first line that starts with `word` does so. A spreadsheet may have put it in quotes.
fn find_line(text: &str, word: &str) -> Option<usize> {
    let before = text.match_indices(word).map(|(at, _)| text[..at].trim_end_matches('"'));
    before.into_iter().find(|before| before.is_empty() || before.ends_with(['\r', '\n'])).map(str::len)
}

/// The sizes of a GCT file of version 1.2 or 1.3, and the text from its header on.
fn gct(text: &str) -> Option<(Gct, &str)> {
    let is_mark = |c: char| c.is_whitespace() || matches!(c, ',' | ';' | '"');
    let (version, rest) = first_line(text);
    let (sizes, table) = first_line(rest);
    let sizes = sizes.split(is_mark).filter(|word| !word.is_empty()).take(5).map(|word| word.parse::<u32>().ok());
    let sizes: Vec<_> = sizes.map(|size| size.map(|size| size as usize)).collect::<Option<_>>()?;
    // Without a header below them, the two lines are a comment and a row of values.
    if first_line(table).0.trim_start_matches(is_mark).starts_with(|c: char| c.is_ascii_digit() || c == '-') {
        return None;
    }
    match (version.trim_matches(is_mark), &sizes[..]) {
        ("#1.2", &[rows, _]) => Some((Gct { rows, text_columns: 1, text_rows: 0 }, table)),
        ("#1.3", &[rows, _, text_columns, text_rows]) => Some((Gct { rows, text_columns, text_rows }, table)),
        _ => None,
    }
}

pub(super) fn cut<'a>(whole: &'a str, options: &TableOptions) -> Result<Frame<'a>> {
    // Excel takes the separator from a first line such as `sep=;`.
    let declared = match first_line(whole).0.trim_matches('"').as_bytes() {
        &[b's', b'e', b'p', b'=', separator] => Some(separator),
        _ => None,
    };
    let skipped = options.skip.unwrap_or(0).max(usize::from(declared.is_some())).min(whole.len());
    let mut text = (0..skipped).fold(whole, |text, _| first_line(text).1);

    let series = find_line(text, GEO_BEGIN).map(|begin| first_line(&text[begin..]).1);
    let gct = gct(text);
    let mut options = options.clone();
    if let Some(table) = series.or(gct.map(|(_, table)| table)) {
        text = table;
        options.skip = Some(0);
        options.header.get_or_insert(true);
        options.row_names.get_or_insert(true);
    }
    let number = 1 + line_ends(&whole[..whole.len() - text.len()]);
    match find_line(text, GEO_END) {
        Some(end) => text = &text[..end],
        None if series.is_some() => {
            let skip = options.spelling.of(Cure::Skip(number - 1));
            return Err(bad(format!("it is cut short, since no line is `{GEO_END}`; {skip} reads what there is")));
        }
        None => {}
    }

    let separator = match (options.separator, declared) {
        (Some(separator), _) if separator.is_ascii() && !matches!(separator, '"' | '\r' | '\n') => separator as u8,
        (Some(separator), _) => return Err(invalid!("{separator:?} cannot be a separator")),
        (None, Some(declared)) => declared,
        (None, None) => match separator_of_header(text, &options.factors)? {
            Some(separator) => separator,
            None => likeliest_separator(text)?,
        },
    };
    Ok(Frame { text, number, separator, options, gct: gct.map(|(gct, _)| gct) })
}
