//! Factors: columns of categories, and the columns of numbers that stand for them in a model.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use super::named;
use crate::error::invalid;
use crate::{DType, Device, Expr, Result, Tensor, room};

/// What [`factor`] gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Factor {
    /// The distinct labels. The first is the reference.
    pub levels: Vec<String>,
    /// A column of f64 for each level, which is one in that level's rows and zero in the others. A row without a label is NaN. R's
    /// treatment contrasts are all columns but the first.
    pub indicators: Tensor,
}

/// The levels in R's order. Each is the list of its spellings, since `1` and `1.0` are one level.
fn sorted_levels(labels: BTreeSet<&str>) -> Vec<Vec<&str>> {
    let number = |label: &str| label.replace(',', ".").parse::<f64>().ok().filter(|value| !value.is_nan());
    let numbers: Option<Vec<_>> = labels.iter().map(|&label| Some((number(label)?, label))).collect();
    if let Some(mut numbers) = numbers {
        numbers.sort_by(|a, b| a.0.total_cmp(&b.0));
        let spellings = |equals: &[(f64, _)]| equals.iter().map(|&(_, label)| label).collect();
        return numbers.chunk_by(|a, b| a.0 == b.0).map(spellings).collect();
    }
    let mut words = Vec::from_iter(labels);
    words.sort_by_cached_key(|&word| (word.to_lowercase(), Reverse(word)));
    words.into_iter().map(|word| vec![word]).collect()
}

/// Codes a column of labels, of which `None` is missing. The levels are sorted by value if all are numbers, and otherwise by the
/// alphabet, whatever their case. A `reference` is moved to the front.
pub fn factor(labels: &[Option<&str>], reference: Option<&str>, device: &Device) -> Result<Factor> {
    named("factor", || {
        let mut levels = sorted_levels(labels.iter().flatten().copied().collect());
        let Some(first) = levels.first() else { return Err(invalid!("no row has a label")) };
        if let Some(reference) = reference {
            let place = levels.iter().position(|spellings| spellings.contains(&reference));
            let place = place.ok_or_else(|| invalid!("no row has the level `{reference}`; one is `{}`", first[0]))?;
            levels[..=place].rotate_right(1);
        }
        let mut codes = HashMap::new();
        for (code, spellings) in (0i64..).zip(&levels) {
            codes.extend(spellings.iter().map(|&spelling| (spelling, code)));
        }
        let codes = Vec::from_iter(labels.iter().map(|label| label.map_or(-1, |label| codes[label])));
        let codes = Tensor::from_slice(&codes, [labels.len(), 1], device)?;
        let indicators = room::new_result([labels.len(), levels.len()], DType::F64, 0.0, device)?;
        indicators.assign(codes.less(0).where_(f64::NAN, codes.equal(Expr::positions([levels.len()], device))))?;
        Ok(Factor { levels: levels.iter().map(|spellings| spellings[0].to_owned()).collect(), indicators })
    })
}
