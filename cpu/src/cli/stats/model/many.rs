//! `ironwarp lm --design`: each variable of one table is fitted to the columns of another.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use ironwarp::io::Table;
use ironwarp::stats::{self, Regression};
use ironwarp::{DType, Tensor};

use super::{Fitting, Tests, side_by_side};
use crate::cli::Result;
use crate::cli::stats::messages::refuse;
use crate::cli::tables::{Reading, deliver, label, shortened};

/// Where each of the `samples` is among `names`, if they all differ and each is there just once.
fn places(samples: &[String], names: &Option<Vec<String>>) -> Option<Vec<i64>> {
    let mut known = HashMap::new();
    for (place, name) in (0..).zip(names.as_ref()?) {
        known.entry(name).and_modify(|own| *own = None).or_insert(Some(place));
    }
    samples.iter().map(|sample| known.remove(sample).flatten()).collect()
}

/// Takes the design's first column for its rows' names, if it has numbers that name the samples of the `responses`.
fn name_by_numbers(design: &mut Table, responses: &Table) -> Result {
    let is_factor = design.factors.iter().any(|&(column, _)| column == 0);
    if design.row_names.is_some() || design.values.shape()[1] < 2 || is_factor {
        return Ok(());
    }
    let numbers = design.values.select(1, 0)?.to_dtype(DType::F64)?.to_vec::<f64>()?;
    let samples = Vec::from_iter(numbers.iter().map(f64::to_string));
    if places(&samples, &responses.row_names).or(places(&samples, &responses.column_names)).is_some() {
        note!("the design's first column names the samples");
        design.row_names = Some(samples);
        design.values = design.values.slice(1, 1..)?;
        design.column_names.iter_mut().for_each(|names| drop(names.remove(0)));
        design.factors.iter_mut().for_each(|(column, _)| *column -= 1);
    }
    Ok(())
}

/// The responses, with a row for each row of the design. Samples are matched by name, or by their order if either has no names.
fn aligned(responses: Table, design: &Table) -> Result<Table> {
    let count = design.values.shape()[0];
    let ways = [("rows", responses.clone()), ("columns", responses.t())];
    if let Some(samples) = &design.row_names {
        for (side, table) in &ways {
            let Some(places) = places(samples, &table.row_names) else { continue };
            note!("{count} of the table's {} {side} are the design's samples, by name", table.values.shape()[0]);
            let mut table = table.clone();
            table.values = table.values.take(&Tensor::from_slice(&places, [count], table.values.device())?, 0)?;
            table.row_names = Some(samples.clone());
            return Ok(table);
        }
    }
    let may_be_in_order =
        |table: &Table| table.values.shape()[0] == count && (design.row_names.is_none() || table.row_names.is_none());
    if let Some((side, table)) = ways.iter().find(|(_, table)| may_be_in_order(table)) {
        note!("the table's {count} {side} are taken for the design's samples, in their order");
        return Ok(table.clone());
    }
    let table = &ways[0].1;
    let names = HashSet::<&String>::from_iter(table.row_names.iter().chain(&table.column_names).flatten());
    let fault = match design.row_names.as_ref().filter(|_| !names.is_empty()) {
        Some(samples) => match samples.iter().find(|sample| !names.contains(sample)) {
            Some(sample) => format!("the design's sample `{}` is no row or column of the table", shortened(sample, 40)),
            None => "a sample's name comes twice, in the design or in the table".to_owned(),
        },
        None => {
            let shape = table.values.shape();
            format!("the design has {count} samples, and the table {} rows and {} columns", shape[0], shape[1])
        }
    };
    Err(fault.into())
}

/// A row for each response, with the figures of its whole fit.
pub fn summary(fit: &Regression, names: Option<Vec<String>>) -> Result<Table> {
    let p_values = fit.f_p_values()?;
    let parts = [
        ("observations", &fit.observations),
        ("rank", &fit.rank),
        ("sigma", &fit.sigma),
        ("r_squared", &fit.r_squared),
        ("adj_r_squared", &fit.adjusted_r_squared),
        ("f_value", &fit.f_statistic),
        ("p_value", &p_values),
        ("q_value", &stats::benjamini_hochberg(&p_values)?),
    ];
    let vector =
        |(name, values): (&'static str, &Tensor)| Ok((name, values.to_dtype(DType::F64)?.reshape([values.len()])?));
    side_by_side(parts.into_iter().map(vector).collect::<Result<_>>()?, names)
}

pub fn run(fitting: &Fitting, responses: Table, design: &Path, summary_file: &Option<PathBuf>) -> Result {
    let mut reading = Reading::default();
    reading.factors.clone_from(&fitting.terms.factors);
    let mut design = reading.load(design, responses.values.device())?;
    refuse(&responses, Tensor::is_inf, "a model takes only finite or missing values")?;
    name_by_numbers(&mut design, &responses)?;
    let mut responses = aligned(responses, &design)?;
    let model = fitting.terms.model(&design, None)?;
    let x = if fitting.common.f32 { model.x.to_dtype(DType::F32)? } else { model.x };
    let fit = stats::lm(&x, &responses.values, &model.options)?;

    // The rows go through all responses for one term, and then for the next. Each term's tests are corrected on their own.
    let mut parts = fitting.columns(&fit.coefficients, "t_value", Tests::With)?;
    let p_values = &parts[3].1;
    let corrected = (0..model.names.len()).map(|term| stats::benjamini_hochberg(&p_values.select(0, term)?));
    parts.push(("q_value", Tensor::stack(&corrected.collect::<ironwarp::Result<Vec<_>>>()?, 0)?));
    for (_, values) in &mut parts {
        *values = values.reshape([values.len()])?;
    }
    let count = responses.values.shape()[1];
    let names = Vec::from_iter((0..count).map(|index| label(responses.column_names.as_ref(), index)));
    let mut table = side_by_side(parts, Some(vec![names.clone(); model.names.len()].concat()))?;
    let terms = model.names.iter().flat_map(|term| std::iter::repeat_n(term.clone(), count));
    table.annotations.push(("term".to_owned(), terms.collect()));

    let samples = responses.values.shape()[0] as i64;
    for (count, fault) in [
        (fit.observations.less(samples).count(..)?, "were fitted without some samples"),
        (fit.rank.less(model.names.len() as i64).count(..)?, "have a term with NA, since those before it explain it"),
    ] {
        if count.item()? > 0.0 {
            note!("{} of the {} responses {fault}", count.item()?, names.len());
        }
    }
    if let Some(path) = summary_file {
        summary(&fit, Some(names))?.save(path)?;
    }
    if let Some(path) = &fitting.residuals {
        responses.values = fit.residuals;
        responses.annotations.clear();
        responses.save(path)?;
    }
    deliver(&table, fitting.common.output.as_deref())
}
