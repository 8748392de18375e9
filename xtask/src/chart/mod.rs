//! Draws the ratios to cuBLAS in the JSON of `ironwarp bench` as an SVG chart.

pub mod programs;

use std::fmt::Write as _;
use std::fs;
use std::ops::Range;
use std::path::Path;

use serde_json::Value;

use crate::Result;

const WIDTH: f64 = 820.0;
const LINE: f64 = 16.0;
/// Where the bars start, and the length of the longest.
const LEFT: f64 = 215.0;
const SPAN: f64 = 420.0;

struct Row<'a> {
    group: &'a str,
    name: &'a str,
    unit: &'a str,
    rate: f64,
    ratio: f64,
}

impl<'a> Row<'a> {
    fn new(row: &'a Value) -> Option<Self> {
        Some(Self {
            group: row["group"].as_str()?,
            name: row["name"].as_str()?,
            unit: row["unit"].as_str()?,
            rate: row["ironwarp"]["rate"].as_f64()?,
            ratio: row["ratio"].as_f64().filter(|&ratio| ratio > 0.0)?,
        })
    }
}

pub fn run(json: &Path, svg: &Path) -> Result {
    write(json, svg, draw)
}

/// Writes what `draw` makes of the JSON.
pub fn write(json: &Path, svg: &Path, draw: fn(&Value) -> Result<String>) -> Result {
    let chart = || draw(&serde_json::from_slice(&fs::read(json)?)?);
    let chart = chart().map_err(|error| format!("{}: {error}", json.display()))?;
    Ok(ironwarp_builder::write_whole(svg, chart.as_bytes())?)
}

fn text([x, y]: [f64; 2], attributes: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace(char::is_control, " ");
    format!("<text x=\"{x:.1}\" y=\"{y}\" {attributes}>{words}</text>\n")
}

fn draw(report: &Value) -> Result<String> {
    let rows = report["rows"].as_array().into_iter().flatten().filter(|row| row["peer_name"] == "cuBLAS");
    let rows: Vec<_> = rows.map(Row::new).collect::<Option<_>>().ok_or("a row lacks its name, rate or ratio")?;
    let longest = rows.iter().map(|row| row.ratio.max(1.0)).reduce(f64::max).ok_or("no row has cuBLAS as its peer")?;
    let x = |ratio: f64| LEFT + SPAN * ratio / longest;

    let title = format!("Speed as a multiple of cuBLAS's, on {}", report["device"].as_str().unwrap_or("a GPU"));
    let (mut body, mut y) = (text([10.0, 24.0], r#"font-size="15" font-weight="bold""#, &title), 44.0);
    body += &text([x(1.0), y + 6.0], r#"text-anchor="middle""#, "cuBLAS");
    for group in rows.chunk_by(|a, b| a.group == b.group) {
        y += LINE + 6.0;
        body += &text([10.0, y], r#"font-weight="bold""#, group[0].group);
        for row in group {
            y += LINE;
            let (top, length, colour) =
                (y - 10.0, x(row.ratio) - LEFT, if row.ratio >= 1.0 { "#2b7bba" } else { "#e0a040" });
            writeln!(body, r#"<rect x="{LEFT}" y="{top}" width="{length:.1}" height="12" fill="{colour}"/>"#)?;
            body += &text([LEFT - 8.0, y], r#"text-anchor="end""#, row.name);
            body += &text([x(row.ratio.max(1.0)) + 6.0, y], "", &format!("{:.2}×", row.ratio));
            body += &text([WIDTH - 10.0, y], r#"text-anchor="end""#, &format!("{:.1} {}", row.rate, row.unit));
        }
    }
    Ok(picture(&body, [WIDTH, y + LINE], x(1.0), 56.0..y + 6.0))
}

/// The whole SVG, with an upright line for the peer at `peer`.
fn picture(body: &str, [width, height]: [f64; 2], peer: f64, Range { start, end }: Range<f64>) -> String {
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="#fff"/>
{body}<path d="M{peer:.1} {start}V{end}" stroke="#000"/>
</svg>
"##
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::draw;

    #[test]
    fn bars_are_to_scale_and_names_stay_text() {
        let row = |name, peer, ratio| json!({ "group": "g", "name": name, "unit": "GB/s", "ironwarp": { "rate": 5 }, "peer_name": peer, "ratio": ratio });
        let svg =
            draw(&json!({ "rows": [row("<a&b>", "cuBLAS", 2.0), row("c", "cuBLAS", 0.5), row("d", "copy", 9.0)] }))
                .unwrap();
        assert!(svg.contains(r#"width="420.0""#) && svg.contains(r#"width="105.0""#) && svg.contains("M425.0 "));
        assert!(svg.contains(">&lt;a&amp;b&gt;<") && !svg.contains(">d<"));
        assert!(
            draw(&json!({ "rows": [row("d", "copy", 9.0)] })).unwrap_err().to_string().contains("no row has cuBLAS")
        );
    }
}
