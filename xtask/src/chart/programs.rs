//! Draws the JSON of `benchmarks/npbench.py`: each program's speed on ironwarp and on JAX, as a multiple of CuPy's.

use std::fmt::Write as _;

use serde_json::Value;

use super::{LEFT, LINE, WIDTH, text};
use crate::Result;

/// The length of the logarithmic axis.
const SPAN: f64 = 540.0;
const BAR: f64 = 9.0;
const SIDES: [(&str, &str); 2] =
    [("ironwarp, the CuPy program unchanged", "#2b7bba"), ("its jax.jit version", "#b0b0b0")];

/// A program's name, and the ratio of each side that has run it.
type Program<'a> = (&'a str, [Option<f64>; 2]);

fn ratios(report: &Value) -> Option<Vec<Program<'_>>> {
    let rows = report["rows"].as_array()?;
    let of_group = |group: &'static str| rows.iter().filter(move |row| row["group"] == group);
    let program = |row: &Value| {
        let cupy = row["peer"]["seconds"].as_f64()?;
        let jax = of_group("NPBench beside JAX").find(|other| other["name"] == row["name"]);
        Some([row["ratio"].as_f64(), jax.and_then(|jax| Some(cupy / jax["peer"]["seconds"].as_f64()?))])
    };
    of_group("NPBench beside CuPy").map(|row| Some((row["name"].as_str()?, program(row)?))).collect()
}

pub fn draw(report: &Value) -> Result<String> {
    let mut programs = ratios(report).filter(|programs| !programs.is_empty()).ok_or("no row has CuPy's time")?;
    programs.sort_by(|a, b| b.1[0].unwrap_or(0.0).total_cmp(&a.1[0].unwrap_or(0.0)));
    let all = || programs.iter().flat_map(|(_, ratios)| ratios).flatten().copied();
    // The labels of bars that point to the left need room too.
    let lowest = all().fold(1.0, f64::min) / 2.0;
    let highest = all().fold(2.0, f64::max);
    let x = |ratio: f64| LEFT + SPAN * (ratio / lowest).ln() / (highest / lowest).ln();

    let device = report["device"].as_str().unwrap_or("a GPU");
    let title = format!("NPBench: speed as a multiple of CuPy's, on {device} (logarithmic)");
    let mut body = text([10.0, 24.0], r#"font-size="15" font-weight="bold""#, &title);
    for ((name, colour), left) in SIDES.iter().zip([LEFT, LEFT + SPAN / 2.0]) {
        writeln!(body, r#"<rect x="{left}" y="36" width="20" height="{BAR}" fill="{colour}"/>"#)?;
        body += &text([left + 26.0, 45.0], "", name);
    }
    body += &text([x(1.0), 66.0], r#"text-anchor="middle""#, "CuPy");
    let mut y = 74.0;
    for (name, ratios) in &programs {
        body += &text([LEFT - 8.0, y + BAR + 4.0], r#"text-anchor="end""#, name);
        for (ratio, (_, colour)) in ratios.iter().zip(SIDES) {
            if let Some(ratio) = *ratio {
                let left = x(ratio.min(1.0));
                let right = x(ratio.max(1.0));
                let width = right - left;
                writeln!(body, r#"<rect x="{left:.1}" y="{y}" width="{width:.1}" height="{BAR}" fill="{colour}"/>"#)?;
                body += &text([right + 4.0, y + BAR - 1.0], r#"font-size="10""#, &format!("{ratio:.2}×"));
            }
            y += BAR + 1.0;
        }
        y += LINE - BAR;
    }
    Ok(super::picture(&body, [WIDTH, y + LINE], x(1.0), 70.0..y))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::draw;

    #[test]
    fn bars_start_at_cupy_on_a_logarithmic_axis() {
        let row = |group, seconds: f64| json!({ "group": group, "name": "<a>", "peer": { "seconds": seconds }, "ratio": seconds });
        let svg = draw(&json!({ "rows": [row("NPBench beside CuPy", 4.0), row("NPBench beside JAX", 8.0)] })).unwrap();
        assert!(svg.contains(r#"x="485.0" y="74" width="270.0""#), "{svg}");
        assert!(svg.contains(r#"x="350.0" y="84" width="135.0""#), "{svg}");
        assert!(svg.contains(">&lt;a&gt;<") && svg.contains(">0.50×<"));
        assert!(draw(&json!({ "rows": [] })).is_err());
    }
}
