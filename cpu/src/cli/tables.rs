//! A table's way from a file, and to a file or the screen.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use ironwarp::io::{Table, TableOptions};
use ironwarp::{DType, Device};

use crate::cli::Result;

/// The extensions of a table that is saved.
pub const FORMATS: [&str; 3] = ["csv", "tsv", "npy"];
/// The rows and columns that a terminal is shown.
const SHOWN: [usize; 2] = [20, 8];

fn either(no: &'static str, yes: &'static str) -> impl TypedValueParser<Value = bool> {
    PossibleValuesParser::new([yes, no]).map(move |word| word == yes)
}

fn separator(text: &str) -> std::result::Result<char, &'static str> {
    match text {
        "tab" | "\\t" => Ok('\t'),
        "space" => Ok(' '),
        _ => text.parse().map_err(|_| "it must be one character, tab or space"),
    }
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "For a table of text that does not show it")]
pub struct Reading {
    /// Whether a row names the columns
    #[arg(long, value_parser = either("no", "yes"))]
    header: Option<bool>,
    /// Whether the first column names the rows
    #[arg(long, value_parser = either("no", "yes"))]
    row_names: Option<bool>,
    /// A character, tab or space
    #[arg(long, value_parser = separator)]
    separator: Option<char>,
    /// The decimal mark
    #[arg(long, value_parser = either("point", "comma"))]
    decimal: Option<bool>,
    /// The lines above the table
    #[arg(long, value_name = "LINES")]
    skip: Option<usize>,
    /// A column to leave out, by name or number; it may be given again
    #[arg(long, value_name = "COLUMN")]
    ignore: Vec<String>,
    /// Whether the lines that start with # are comments
    #[arg(long, value_parser = either("no", "yes"))]
    comments: Option<bool>,
    /// Such as windows-1252, if the text is not Unicode
    #[arg(long)]
    encoding: Option<String>,
    /// The columns of categories, which a model's own option names.
    #[arg(skip)]
    pub factors: Vec<String>,
}

impl Reading {
    /// It says on stderr how the file was understood.
    pub fn load(&self, path: &Path, device: &Device) -> Result<Table> {
        let options = TableOptions {
            header: self.header,
            row_names: self.row_names,
            separator: self.separator,
            decimal_comma: self.decimal,
            skip: self.skip,
            ignore: self.ignore.clone(),
            factors: self.factors.clone(),
            comments: self.comments,
            encoding: self.encoding.clone(),
            ..TableOptions::default()
        };
        let table = Table::load(path, &options, device)?;
        table.notes.iter().for_each(|text| note!("{}: {text}", path.display()));
        Ok(table)
    }
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

/// Refuses, before any work is done, a file that could not be saved after it.
pub fn check_output(path: &Path, extensions: &[&str]) -> Result {
    let fault = match path.parent().filter(|folder| !folder.as_os_str().is_empty()) {
        _ if !has_extension(path, extensions) => format!("its name must end in .{}", extensions.join(" or .")),
        Some(folder) if !folder.is_dir() => format!("there is no folder {}", folder.display()),
        _ if path.is_dir() => "it is a folder".to_owned(),
        _ => return Ok(()),
    };
    Err(format!("cannot save {}: {fault}", path.display()).into())
}

/// The name of a row or column, or its number from 1.
pub fn label(names: Option<&Vec<String>>, index: usize) -> String {
    names.map_or_else(|| (index + 1).to_string(), |names| names[index].clone())
}

/// On one line, and of at most `limit` characters.
pub fn shortened(name: &str, limit: usize) -> String {
    let is_long = name.chars().count() > limit;
    let shown = name.chars().take(limit - usize::from(is_long)).map(|c| if c.is_control() { ' ' } else { c });
    shown.chain(is_long.then_some('…')).collect()
}

/// To so many significant digits.
pub fn rounded(value: f64, digits: usize) -> String {
    let scientific = format!("{value:.*e}", digits - 1);
    match scientific.parse::<f64>() {
        _ if value.is_nan() => "NA".to_owned(),
        Ok(near) if near == 0.0 || (1e-4..1e10).contains(&near.abs()) => near.to_string(),
        near => near.map_or(scientific, |near| format!("{near:e}")),
    }
}

/// Prints up to so many rows and columns, aligned.
pub fn show(table: &Table, most: [usize; 2], digits: usize) -> Result {
    let (shape, name) = (table.values.shape(), |names: &Option<_>, index| shortened(&label(names.as_ref(), index), 24));
    let [rows, cols] = [0, 1].map(|axis| shape[axis].min(most[axis]));
    let values = table.values.slice(0, ..rows)?.slice(1, ..cols)?.to_dtype(DType::F64)?.to_vec::<f64>()?;
    let column =
        |head: String, cell: &dyn Fn(usize) -> String| Vec::from_iter([head].into_iter().chain((0..rows).map(cell)));
    let mut columns = vec![column(String::new(), &|row| name(&table.row_names, row))];
    columns.extend(
        (0..cols).map(|col| column(name(&table.column_names, col), &|row| rounded(values[row * cols + col], digits))),
    );
    columns
        .extend(table.annotations.iter().map(|(head, cells)| column(head.clone(), &|row| shortened(&cells[row], 24))));
    let widths: Vec<_> =
        columns.iter().map(|cells| cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0)).collect();
    for line in 0..=rows {
        let cell = |(index, (cells, &width)): (usize, (&Vec<String>, &usize))| match (1..=cols).contains(&index) {
            true => format!("{:>width$}", cells[line]),
            false => format!("{:width$}", cells[line]),
        };
        say!("{}", Vec::from_iter(columns.iter().zip(&widths).enumerate().map(cell)).join("  ").trim_end());
    }
    if [rows, cols] != shape {
        say!("That is {rows} × {cols} of {} × {} values; -o FILE saves them all.", shape[0], shape[1]);
    }
    Ok(())
}

/// Standard output, which remembers whether its reader has gone.
struct Pipe(Option<io::Error>);

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stdout().write(bytes).inspect_err(|error| self.0 = Some(error.kind().into()))
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

/// Saves the table. Without a file, a terminal gets its corner, and a pipe all of it as TSV.
pub fn deliver(table: &Table, output: Option<&Path>) -> Result {
    let mut pipe = Pipe(None);
    match output {
        Some(path) => Ok(table.save(path)?),
        None if io::stdout().is_terminal() => show(table, SHOWN, 6),
        None => table.write(&mut pipe, b'\t').map_err(|error| pipe.0.map_or(error.into(), Into::into)),
    }
}
