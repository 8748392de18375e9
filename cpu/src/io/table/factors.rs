//! The columns that the caller declares to be categories.

use std::collections::HashMap;

use super::rows::Row;
use super::write::unguarded;

/// Fewer words than among numbers, and in just these spellings, since `None` and `Na` may well be treatments.
const MISSING: [&str; 8] = ["", "NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL"];

/// Whether the row names one of the `factors`, and so is the header.
pub(super) fn is_header(row: &Row, factors: &[String]) -> bool {
    let is_name = |cell: &str| cell.parse::<usize>().is_err() && factors.iter().any(|name| name == cell);
    !factors.is_empty() && row.cells().any(is_name)
}

/// Gives the distinct labels in the order of their first cells, and stores each cell's index among them.
pub(super) fn coded<'a, 'b>(
    cells: impl Iterator<Item = &'a str>,
    codes: impl Iterator<Item = &'b mut f64>,
) -> Vec<String> {
    let mut labels = Vec::new();
    let mut known = HashMap::new();
    for (cell, code) in cells.zip(codes) {
        if MISSING.contains(&cell) {
            *code = f64::NAN;
            continue;
        }
        *code = *known.entry(cell).or_insert_with(|| {
            labels.push(unguarded(cell));
            (labels.len() - 1) as f64
        });
    }
    labels
}
