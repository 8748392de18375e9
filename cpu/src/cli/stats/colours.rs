//! The colours of a heat map.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::annotation::NO_CATEGORY;
use super::figure::Colour;

/// The share of the values, at each end, that all get the last colour. A few outliers then do not wash out the rest.
const CLIPPED: f64 = 0.02;
/// Blue, white and red, for values of both signs.
const DIVERGING: [Colour; 5] = [[24, 72, 150], [110, 165, 212], [248, 248, 246], [236, 140, 104], [165, 20, 38]];
/// From pale yellow to dark blue.
const SEQUENTIAL: [Colour; 5] = [[253, 252, 214], [170, 220, 180], [64, 176, 192], [36, 98, 168], [12, 28, 90]];
pub const MISSING: Colour = [150, 150, 150];
/// The first eight are Okabe and Ito's, which colour-blind readers can tell apart.
const CATEGORIES: [Colour; 16] = [
    [230, 159, 0],
    [0, 158, 115],
    [204, 121, 167],
    [0, 114, 178],
    [240, 228, 66],
    [213, 94, 0],
    [86, 180, 233],
    [0, 0, 0],
    [110, 50, 160],
    [160, 220, 110],
    [120, 70, 30],
    [255, 200, 190],
    [20, 85, 50],
    [150, 10, 60],
    [170, 240, 235],
    [195, 175, 250],
];
/// For the categories that are too rare to get a colour of their own.
const OTHERS: Colour = [225, 225, 225];

pub struct Scale {
    pub low: f64,
    pub high: f64,
    /// At even steps from `low` to `high`.
    stops: [Colour; 5],
}

/// The lowest and the highest value, but for outliers.
fn range(values: &[f64]) -> [f64; 2] {
    let mut finite: Vec<_> = values.iter().copied().filter(|value| value.is_finite()).collect();
    finite.sort_unstable_by(f64::total_cmp);
    let ends = |skipped: usize| finite.get(skipped).map_or([0.0; 2], |&low| [low, finite[finite.len() - 1 - skipped]]);
    Some(ends((CLIPPED * finite.len() as f64) as usize)).filter(|[low, high]| low < high).unwrap_or(ends(0))
}

impl Scale {
    fn diverging([low, high]: [f64; 2]) -> Self {
        let reach = high.max(-low);
        Self { low: -reach, high: reach, stops: DIVERGING }
    }

    /// The colours diverge from zero.
    pub fn about_zero(values: &[f64]) -> Self {
        Self::diverging(range(values))
    }

    /// The colours diverge from zero only if the values reach well to both sides of it.
    pub fn of(values: &[f64]) -> Self {
        let range @ [low, high] = range(values);
        if high.min(-low) > high.max(-low) / 8.0 {
            Self::diverging(range)
        } else {
            Self { low, high, stops: SEQUENTIAL }
        }
    }

    pub fn colour(&self, value: f64) -> Colour {
        if value.is_nan() {
            return MISSING;
        }
        self.colour_at(if self.high > self.low { (value - self.low) / (self.high - self.low) } else { 0.5 })
    }

    /// At this share of the way from `low` to `high`.
    pub fn colour_at(&self, share: f64) -> Colour {
        let place = 4.0 * share.clamp(0.0, 1.0);
        let stop = (place as usize).min(3);
        [0, 1, 2].map(|channel| {
            let [from, to] = [stop, stop + 1].map(|stop| f64::from(self.stops[stop][channel]));
            (from + (to - from) * (place - stop as f64)).round() as u8
        })
    }
}

/// The colours of a column of names.
pub struct Categories {
    /// One for each cell.
    pub colours: Vec<Colour>,
    pub legend: Vec<(String, Colour)>,
}

impl Categories {
    /// The commonest names get a colour each. The legend has numbers in their order, and then words in theirs.
    pub fn of(cells: &[String]) -> Self {
        let is_missing = |cell: &str| cell == NO_CATEGORY;
        let mut counts = HashMap::<&str, usize>::new();
        for cell in cells.iter().filter(|cell| !is_missing(cell)) {
            *counts.entry(cell).or_default() += 1;
        }
        let mut names = Vec::from_iter(counts.keys().copied());
        names.sort_unstable_by_key(|&name| (Reverse(counts[name]), name));
        names.truncate(CATEGORIES.len());
        let number = |name: &str| name.parse().unwrap_or(f64::INFINITY);
        names.sort_unstable_by(|a, b| number(a).total_cmp(&number(b)).then(a.cmp(b)));

        let colour = |cell: &String| match names.iter().position(|name| name == cell) {
            Some(index) => CATEGORIES[index],
            None if is_missing(cell) => MISSING,
            None => OTHERS,
        };
        let mut legend = Vec::from_iter(names.iter().map(|&name| name.to_owned()).zip(CATEGORIES));
        if counts.len() > names.len() {
            legend.push((format!("{} more", counts.len() - names.len()), OTHERS));
        }
        if cells.iter().any(|cell| is_missing(cell)) {
            legend.push(("missing".to_owned(), MISSING));
        }
        Self { colours: cells.iter().map(colour).collect(), legend }
    }
}
