//! The columns of categories that `--annotation` names.

use ironwarp::io::Table;
use ironwarp::{DType, Tensor};

use crate::cli::Result;
use crate::cli::tables::label;

/// The category of a row that has none.
pub const NO_CATEGORY: &str = "NA";

/// A category, such as a species, for each row of a file.
pub struct Annotation {
    pub name: String,
    pub cells: Vec<String>,
    /// The axis of the table that has the file's rows. It is 1 after `--transpose`.
    pub axis: usize,
}

/// Takes the columns that were read as factors out of the table's values.
pub fn take(table: &mut Table, axis: usize) -> Result<Vec<Annotation>> {
    let mut annotations = Vec::new();
    // From the right, so that the columns that are still to be taken keep their numbers.
    while let Some((column, labels)) = table.factors.pop() {
        let values = &table.values;
        if values.shape()[1] == 1 {
            return Err("the table has no column of numbers beside the annotations".into());
        }
        let codes = values.select(1, column)?.to_dtype(DType::F64)?.to_vec::<f64>()?;
        let category = |code: f64| if code.is_nan() { NO_CATEGORY } else { &labels[code as usize] }.to_owned();
        let name = label(table.column_names.as_ref(), column);
        annotations.insert(0, Annotation { name, cells: codes.into_iter().map(category).collect(), axis });
        table.values = Tensor::concatenate(&[values.slice(1, ..column)?, values.slice(1, column + 1..)?], 1)?;
        if let Some(names) = &mut table.column_names {
            names.remove(column);
        }
    }
    Ok(annotations)
}
