//! Tables of numbers with names for their rows and columns, as text or `.npy`.

mod columns;
mod factors;
mod frame;
mod layout;
mod messages;
mod numbering;
mod numbers;
mod pattern;
mod rows;
mod write;

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use self::frame::Frame;
use self::messages::Cure;
pub use self::messages::Spelling;
use self::rows::Cells;
use super::{LoadOptions, READING, bad, extension, io_error, loading, npy, read_all, read_error};
use crate::error::invalid;
use crate::{Device, Result, Tensor, room};

/// The most that a gzipped table may hold.
const MAX_UNPACKED_BYTES: u64 = 1 << 30;
/// The least memory that reading a text takes, as a multiple of its size: the text, and its cells.
const READING_ROOM: f64 = 2.0;
/// The most that converting it to UTF-8 takes.
const DECODING_ROOM: f64 = 4.0;

/// A matrix, and the text that a file has around it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Table {
    /// NaN stands for a missing value.
    pub values: Tensor,
    /// One for each row.
    pub row_names: Option<Vec<String>>,
    /// One for each column of `values`.
    pub column_names: Option<Vec<String>>,
    /// The other columns of text, each with its name. They are written after the values.
    pub annotations: Vec<(String, Vec<String>)>,
    /// The columns of `values` that [`TableOptions::factors`] names, each with its labels. Its values are indices of those.
    pub factors: Vec<(usize, Vec<String>)>,
    /// What a reader should be told about how the file was understood, such as the rows that were left out.
    pub notes: Vec<String>,
}

/// What a text does not show by itself. Each `None` is worked out from the file, which is refused if it could mean two things.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TableOptions {
    /// An ASCII character. A space stands for any number of them.
    pub separator: Option<char>,
    /// Whether the decimal mark is a comma, and not a point.
    pub decimal_comma: Option<bool>,
    /// Whether a row names the columns.
    pub header: Option<bool>,
    /// Whether the first column names the rows.
    pub row_names: Option<bool>,
    /// The lines above the table.
    pub skip: Option<usize>,
    /// The columns to leave out, by name or by their number from 1.
    pub ignore: Vec<String>,
    /// The columns that hold categories, by name or by their number from 1. Their cells may be any text.
    pub factors: Vec<String>,
    /// Such as `windows-1252`. Without it or a byte-order mark, the text is UTF-8.
    pub encoding: Option<String>,
    /// Whether the lines that start with `#` are comments.
    pub comments: Option<bool>,
    /// How notes and errors write these options.
    pub spelling: Spelling,
}

impl TableOptions {
    /// Whether any is given that only a text has a use for.
    fn are_for_text(&self) -> bool {
        [self.decimal_comma, self.header, self.row_names, self.comments].iter().any(Option::is_some)
            || self.separator.is_some()
            || self.skip.is_some()
            || self.encoding.is_some()
    }
}

fn decoded<'a>(bytes: &'a [u8], options: &TableOptions) -> Result<Cow<'a, str>> {
    let label = options.encoding.as_deref().unwrap_or("utf-8");
    let encoding = encoding_rs::Encoding::for_label(label.as_bytes());
    let encoding = encoding.ok_or_else(|| invalid!("`{label}` is not an encoding"))?;
    if encoding != encoding_rs::UTF_8 || str::from_utf8(bytes).is_err() {
        room::check_room(READING, DECODING_ROOM * bytes.len() as f64, &Device::cpu())?;
    }
    let (text, encoding, is_malformed) = encoding.decode(bytes);
    if is_malformed {
        let row = text.split(char::REPLACEMENT_CHARACTER).next().map_or(0, rows::line_ends) + 1;
        return Err(bad(format!(
            "row {row} is not text in {}: save the table as CSV in UTF-8, or give its encoding, as in {}",
            encoding.name(),
            options.spelling.of(Cure::Encoding("windows-1252"))
        )));
    }
    Ok(text)
}

fn read_text(bytes: Vec<u8>, options: &TableOptions, device: &Device) -> Result<Table> {
    let decoded = decoded(&bytes, options)?;
    let Frame { text, number, separator, options, gct } = frame::cut(&decoded, options)?;
    let cells = Cells::split(text, separator, number)?;
    drop(decoded);
    drop(bytes);
    let mut notes = Vec::new();
    let layout = layout::find(cells.rows()?, separator, gct, &options, &mut notes)?;
    columns::table(layout, notes, device)
}

/// From a source of at most so many `bytes`.
fn read_npy(mut source: impl Read, bytes: u64, options: &TableOptions, device: &Device) -> Result<Table> {
    if !options.ignore.is_empty() {
        let option = if options.spelling == Spelling::Python { "`ignore`" } else { "--ignore" };
        return Err(invalid!("{option} is for tables of text, and this is a .npy file"));
    }
    if !options.factors.is_empty() {
        return Err(invalid!("factors are for tables of text, and this is a .npy file"));
    }
    let mut table = Table::new(npy::read(&mut source, bytes, LoadOptions::default(), device)?)?;
    if options.are_for_text() {
        table.notes.push("it is a .npy file, so the options for text have no effect".to_owned());
    }
    Ok(table)
}

fn read_gzipped(file: impl BufRead, options: &TableOptions, device: &Device) -> Result<Table> {
    let bytes = read_all(MultiGzDecoder::new(file).take(MAX_UNPACKED_BYTES + 1), 0)?;
    if bytes.len() as u64 > MAX_UNPACKED_BYTES {
        return Err(bad("unpacked, it has more than 1 GiB, which is the limit for a gzipped table: unpack it first"));
    }
    if bytes.starts_with(npy::MAGIC) {
        return read_npy(&bytes[..], bytes.len() as u64, options, device);
    }
    // A tar archive has this word in its first header.
    if bytes.get(257..263).is_some_and(|word| word == b"ustar\0" || word == b"ustar ") && bytes[..100].contains(&0) {
        return Err(bad("it is a tar archive: take the table out of it first"));
    }
    read_text(bytes, options, device)
}

fn read(path: &Path, options: &TableOptions, device: &Device) -> Result<Table> {
    let file = File::open(path).map_err(io_error)?;
    let size = file.metadata().ok().filter(|metadata| metadata.is_file()).map(|metadata| metadata.len());
    let mut file = BufReader::new(file);
    match file.fill_buf().map_err(read_error)? {
        start if start.starts_with(npy::MAGIC) || extension(path) == "npy" => {
            read_npy(file, size.unwrap_or(u64::MAX), options, device)
        }
        [0x1f, 0x8b, ..] => read_gzipped(file, options, device),
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            Err(bad("it is a workbook or an archive: save the table in it as CSV"))
        }
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] | [0xfd, b'7', b'z', ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            Err(bad("it is packed by bzip2, xz or zstd, and ironwarp reads only gzip: unpack it first"))
        }
        _ => {
            let size = size.unwrap_or(0);
            room::check_room(READING, READING_ROOM * size as f64, &Device::cpu())?;
            read_text(read_all(file, size as usize)?, options, device)
        }
    }
}

impl Table {
    /// A table without names. A vector becomes its one column, and a single number its one cell.
    pub fn new(values: Tensor) -> Result<Self> {
        let values = match values.ndim() {
            0 | 1 => values.reshape([values.len(), 1])?,
            2 => values,
            _ => return Err(invalid!("a table has rows and columns, not shape {:?}", values.shape())),
        };
        Ok(Self {
            values,
            row_names: None,
            column_names: None,
            annotations: Vec::new(),
            factors: Vec::new(),
            notes: Vec::new(),
        })
    }

    /// Reads a `.npy` file as [`Tensor::load_npy`] does, or a text as f64. Either may be gzipped, if it holds at most 1 GiB.
    ///
    /// An error names the row and the column, counted from 1, and the option that cures it. What was guessed or left out is in
    /// [`Self::notes`].
    pub fn load(path: impl AsRef<Path>, options: &TableOptions, device: &Device) -> Result<Self> {
        read(path.as_ref(), options, device).map_err(loading(path.as_ref()))
    }

    /// The transpose, without the annotations and the factors' labels.
    pub fn t(self) -> Self {
        let Self { values, row_names, column_names, notes, .. } = self;
        Self {
            values: values.t(),
            row_names: column_names,
            column_names: row_names,
            annotations: Vec::new(),
            factors: Vec::new(),
            notes,
        }
    }
}
