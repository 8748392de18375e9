//! The colours of a heat map.

/// The share of the values, at each end, that all get the last colour. A few outliers then do not wash out the rest.
const CLIPPED: f64 = 0.02;
/// Blue, white and red, for values of both signs.
const DIVERGING: [[u8; 3]; 5] = [[24, 72, 150], [110, 165, 212], [248, 248, 246], [236, 140, 104], [165, 20, 38]];
/// From pale yellow to dark blue.
const SEQUENTIAL: [[u8; 3]; 5] = [[253, 252, 214], [170, 220, 180], [64, 176, 192], [36, 98, 168], [12, 28, 90]];
pub const MISSING: [u8; 3] = [150, 150, 150];

pub struct Scale {
    pub low: f64,
    pub high: f64,
    /// At even steps from `low` to `high`.
    pub stops: [[u8; 3]; 5],
}

impl Scale {
    pub fn of(values: &[f64]) -> Self {
        let mut finite: Vec<_> = values.iter().copied().filter(|value| value.is_finite()).collect();
        finite.sort_unstable_by(f64::total_cmp);
        let ends =
            |skipped: usize| finite.get(skipped).map_or([0.0; 2], |&low| [low, finite[finite.len() - 1 - skipped]]);
        let [low, high] =
            Some(ends((CLIPPED * finite.len() as f64) as usize)).filter(|[low, high]| low < high).unwrap_or(ends(0));
        let reach = high.max(-low);
        match high.min(-low) > reach / 8.0 {
            true => Self { low: -reach, high: reach, stops: DIVERGING },
            false => Self { low, high, stops: SEQUENTIAL },
        }
    }

    pub fn colour(&self, value: f64) -> [u8; 3] {
        if value.is_nan() {
            return MISSING;
        }
        let place = 4.0
            * if self.high > self.low { ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0) } else { 0.5 };
        let stop = (place as usize).min(3);
        [0, 1, 2].map(|channel| {
            let [from, to] = [stop, stop + 1].map(|stop| f64::from(self.stops[stop][channel]));
            (from + (to - from) * (place - stop as f64)).round() as u8
        })
    }
}
