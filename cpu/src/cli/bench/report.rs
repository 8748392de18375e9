//! The results as a table and as JSON.

use serde_json::{Value, json};

use super::cases::Case;
use super::timing::Timing;

#[derive(Clone, Copy)]
pub struct Score {
    pub timing: Timing,
    /// The gigabytes or teraflops of one call.
    pub amount: f64,
    pub error: Option<f64>,
}

impl Score {
    fn rate(&self) -> f64 {
        self.amount / self.timing.median
    }

    fn to_json(self) -> Value {
        json!({ "rate": self.rate(), "seconds": self.timing.median, "spread": self.timing.spread, "error": self.error })
    }

    fn cells(&self) -> String {
        let error = self.error.map(|error| format!("{error:.1e}")).unwrap_or_default();
        let digits = (3.0 - self.rate().log10().floor()).clamp(0.0, 6.0) as usize;
        format!("{:>9.digits$} ±{:>4.1}% {error:>7}", self.rate(), 50.0 * self.timing.spread)
    }
}

pub struct Row {
    pub group: &'static str,
    pub name: String,
    pub unit: &'static str,
    pub ours: Score,
    pub peer: Option<(&'static str, Score)>,
    pub plan: Option<String>,
}

impl Row {
    pub fn new(case: &Case) -> Self {
        let ours = Score { timing: Timing { median: f64::NAN, spread: f64::NAN }, amount: 0.0, error: None };
        Self { group: case.group, name: case.name(), unit: "", ours, peer: None, plan: None }
    }

    pub fn moving(self, bytes: usize) -> Self {
        Self { unit: "GB/s", ours: Score { amount: bytes as f64 / 1e9, ..self.ours }, ..self }
    }

    pub fn computing(self, operations: usize) -> Self {
        Self { unit: "TFLOP/s", ours: Score { amount: operations as f64 / 1e12, ..self.ours }, ..self }
    }

    /// The score of a side that does this row's work.
    pub fn score(&self, timing: Timing, error: f64) -> Score {
        Score { timing, amount: self.ours.amount, error: Some(error) }
    }

    fn ratio(&self) -> Option<f64> {
        self.peer.map(|(_, peer)| self.ours.rate() / peer.rate())
    }

    pub fn heading() -> String {
        format!(
            "{:32} {:>10} {:>7} {:>9} spread   error  {:6} {:>9} spread   error  ratio",
            "work", "µs", "unit", "ironwarp", "peer", ""
        )
    }

    pub fn line(&self) -> String {
        let peer = self
            .peer
            .zip(self.ratio())
            .map(|((name, score), ratio)| format!("  {name:6} {} {ratio:6.3}", score.cells()));
        let time = 1e6 * self.ours.timing.median;
        format!("{:32} {time:>10.1} {:>7} {}{}", self.name, self.unit, self.ours.cells(), peer.unwrap_or_default())
    }

    pub fn to_json(&self) -> Value {
        json!({
            "group": self.group,
            "name": self.name,
            "unit": self.unit,
            "ironwarp": self.ours.to_json(),
            "peer_name": self.peer.map(|(name, _)| name),
            "peer": self.peer.map(|(_, score)| score.to_json()),
            "ratio": self.ratio(),
            "plan": self.plan,
        })
    }
}

/// A line for each group that has ratios.
pub fn summary(rows: &[Row]) -> Vec<String> {
    let line = |group: &[Row]| {
        let ratios: Vec<f64> = group.iter().map(Row::ratio).collect::<Option<_>>()?;
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        let lowest = ratios.iter().copied().fold(f64::INFINITY, f64::min);
        Some(format!("{:22} geometric mean {mean:.3}, lowest {lowest:.3}", group[0].group))
    };
    rows.chunk_by(|a, b| a.group == b.group).filter_map(line).collect()
}
