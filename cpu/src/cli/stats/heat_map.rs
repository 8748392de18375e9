//! A table as a heat map in SVG, with its rows and columns in the order of their dendrograms.
//!
//! The cells are an embedded PNG, so that the file stays small. Everything else is lines and text.

use std::fmt::Write;

use base64::Engine;
use ironwarp::io::{Picture, Table};
use ironwarp::{DType, Device, Tensor, stats};

use super::colours::{MISSING, Scale};
use crate::cli::Result;
use crate::cli::tables::{label, rounded, shortened};

/// Lengths, in pixels.
const MARGIN: f64 = 16.0;
const FONT: f64 = 10.0;
/// From one label to the next, at the least.
const LINE: usize = 12;
/// A cell's side, at the most.
const CELL: usize = 28;
/// How deep the dendrograms of the rows and of the columns are.
const TREES: [f64; 2] = [150.0, 90.0];
const BAR: f64 = 120.0;
/// So many rows, and columns, all have a label. More share a side of [`CROWDED`] pixels.
const LABELLED: [usize; 2] = [250, 120];
const CROWDED: [usize; 2] = [1200, 960];
const LONGEST_LABEL: usize = 40;

/// Text for an element. XML has no way to write most control characters.
fn escaped(text: &str, limit: usize) -> String {
    let text = shortened(text, limit).replace(['\u{fffe}', '\u{ffff}'], " ");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// About as wide as a sans-serif font sets it, in multiples of the font's size.
fn width(text: &str) -> f64 {
    let of = |c: char| match c {
        '\u{1100}'.. | 'M' | 'W' | 'm' | 'w' | '@' | '%' => 1.0,
        _ if c.is_uppercase() => 0.76,
        _ => 0.64,
    };
    text.chars().map(of).sum()
}

/// The rows or the columns.
struct Side {
    /// As they are drawn.
    order: Vec<usize>,
    merges: Vec<[f64; 4]>,
    pixels: usize,
    /// Each with its place in `order`.
    labels: Vec<(usize, String)>,
}

impl Side {
    fn new(table: &Table, axis: usize, tree: Option<&Tensor>) -> Result<Self> {
        let (count, names) = (table.values.shape()[axis], [&table.row_names, &table.column_names][axis].as_ref());
        let order = tree.map_or_else(|| Ok((0..count).collect()), stats::leaves)?;
        let pixels = if count > LABELLED[axis] { CROWDED[axis] } else { count * (600 / count).clamp(LINE, CELL) };
        let step = (LINE * count).div_ceil(pixels);
        let labelled = order.iter().enumerate().skip(step / 2).step_by(step);
        let labels = labelled.map(|(place, &index)| (place, shortened(&label(names, index), LONGEST_LABEL))).collect();
        Ok(Self { merges: tree.map_or(Ok(Vec::new()), Tensor::to_records)?, order, pixels, labels })
    }

    /// The middle of a place in `order`, from the side's start.
    fn middle(&self, place: usize) -> f64 {
        (place as f64 + 0.5) * self.pixels as f64 / self.order.len() as f64
    }

    fn label_width(&self) -> f64 {
        FONT * self.labels.iter().map(|(_, text)| width(text)).fold(0.0, f64::max)
    }

    /// The cells along it: one for each row or column, or for each pixel if those are fewer.
    fn cells(&self) -> usize {
        self.order.len().min(self.pixels)
    }

    fn highest(&self) -> f64 {
        self.merges.iter().map(|merge| merge[2]).fold(0.0, f64::max)
    }

    /// A path whose x runs along the side, and whose y from 0 at the leaves to `-depth`.
    fn dendrogram(&self, depth: f64) -> Result<String> {
        let (mut nodes, mut path, highest) = (vec![[0.0; 2]; self.order.len()], String::new(), self.highest());
        self.order.iter().enumerate().for_each(|(place, &index)| nodes[index][0] = self.middle(place));
        for &[left, right, height, _] in &self.merges {
            let ([x0, y0], [x1, y1]) = (nodes[left as usize], nodes[right as usize]);
            let top = if highest > 0.0 { -depth * height / highest } else { 0.0 };
            write!(path, "M{x0:.1} {y0:.1}V{top:.1}H{x1:.1}V{y1:.1}")?;
            nodes.push([(x0 + x1) / 2.0, top]);
        }
        let stroke = if self.order.len() > self.pixels / 4 { 0.4 } else { 1.0 };
        Ok(format!(r##"<path d="{path}" fill="none" stroke="#333" stroke-width="{stroke}"/>"##))
    }
}

/// Each cell's value: the mean of those that share it.
fn cells(values: &Tensor, [rows, cols]: [&Side; 2]) -> Result<Vec<f64>> {
    let (values, len) = (values.to_dtype(DType::F64)?.to_vec::<f64>()?, cols.order.len());
    let mut sums = vec![[0.0; 2]; rows.cells() * cols.cells()];
    for (down, &row) in rows.order.iter().enumerate() {
        let sums = &mut sums[down * rows.cells() / rows.order.len() * cols.cells()..];
        let present =
            cols.order.iter().map(|&col| values[row * len + col]).enumerate().filter(|(_, value)| !value.is_nan());
        for (across, value) in present {
            let [sum, count] = &mut sums[across * cols.cells() / len];
            (*sum, *count) = (*sum + value, *count + 1.0);
        }
    }
    Ok(sums.into_iter().map(|[sum, count]| sum / count).collect())
}

/// A PNG in base 64. It has every pixel, since many viewers blur what they enlarge.
fn picture(cells: &[f64], scale: &Scale, [rows, cols]: [&Side; 2]) -> Result<String> {
    let colours: Vec<_> = cells.iter().map(|&value| scale.colour(value)).collect();
    let cell = |side: &Side, pixel: usize| (2 * pixel + 1) * side.cells() / (2 * side.pixels);
    let colour =
        |pixel: usize| colours[cell(rows, pixel / cols.pixels) * cols.cells() + cell(cols, pixel % cols.pixels)];
    let pixels: Vec<u8> = (0..rows.pixels * cols.pixels).flat_map(colour).collect();
    let png = Picture::new(Tensor::from_slice(&pixels, [rows.pixels, cols.pixels, 3], &Device::cpu())?).to_png()?;
    Ok(base64::engine::general_purpose::STANDARD.encode(png))
}

fn text(svg: &mut String, [x, y]: [f64; 2], anchor: &str, words: &str) -> Result {
    Ok(writeln!(svg, r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{}</text>"#, escaped(words, 200))?)
}

/// The bar of colours, with its top left corner at `x` and `y`.
fn legend(svg: &mut String, [x, y]: [f64; 2], scale: &Scale, has_gaps: bool) -> Result {
    let hex = |[red, green, blue]: [u8; 3]| format!("#{red:02x}{green:02x}{blue:02x}");
    let stop = |index: usize| format!(r#"<stop offset="{}%" stop-color="{}"/>"#, 25 * index, hex(scale.stops[index]));
    writeln!(svg, r#"<linearGradient id="scale">{}</linearGradient>"#, String::from_iter((0..5).map(stop)))?;
    writeln!(
        svg,
        r##"<rect x="{x}" y="{y}" width="{BAR}" height="10" fill="url(#scale)" stroke="#333" stroke-width="0.5"/>"##
    )?;
    let digits = (2..17)
        .find(|&digits| rounded(scale.low, digits) != rounded(scale.high, digits))
        .map_or(3, |digits| digits + 1);
    text(svg, [x, y + 22.0], "start", &format!("≤ {}", rounded(scale.low, digits)))?;
    text(svg, [x + BAR, y + 22.0], "end", &format!("≥ {}", rounded(scale.high, digits)))?;
    if has_gaps {
        writeln!(svg, r#"<rect x="{x}" y="{}" width="10" height="10" fill="{}"/>"#, y + 30.0, hex(MISSING))?;
        text(svg, [x + 14.0, y + 39.0], "start", "missing")?;
    }
    Ok(())
}

/// The scale of the rows' distances, which starts at the leaves and runs to the left.
fn ruler(svg: &mut String, [x, y]: [f64; 2], highest: f64) -> Result {
    let power = 10f64.powf((highest / 3.0).log10().floor());
    let Some(step) = [1.0, 2.0, 5.0, 10.0].map(|factor| factor * power).into_iter().find(|&step| step > highest / 4.0)
    else {
        return Ok(());
    };
    let mut path = format!("M{x} {y}h{}", -TREES[0]);
    for height in (0..=(highest / step) as u32).map(|tick| f64::from(tick) * step) {
        let x = x - TREES[0] * height / highest;
        write!(path, "M{x:.1} {y}v4")?;
        text(svg, [x, y + 15.0], if height == 0.0 { "end" } else { "middle" }, &rounded(height, 3))?;
    }
    writeln!(svg, r##"<path d="{path}" stroke="#333"/>"##)?;
    text(svg, [x - TREES[0] / 2.0, y + 29.0], "middle", "distance")
}

/// What the picture leaves out or merges.
fn caption([rows, cols]: [&Side; 2]) -> String {
    let describe = |side: &Side, what: &str| match (side.order.len(), side.labels.len()) {
        (count, labels) if labels == count => format!("{count} {what}"),
        (count, labels) if count <= side.pixels => format!("{count} {what}, {labels} labelled"),
        (count, labels) => format!("{count} {what}, {labels} labelled, averaged into {} pixels", side.pixels),
    };
    format!("{}; {}", describe(rows, "rows"), describe(cols, "columns"))
}

/// `trees` are the linkage tables of the rows and of the columns.
pub fn svg(table: &Table, trees: [Option<&Tensor>; 2], title: &str) -> Result<String> {
    let sides @ [rows, cols] = [&Side::new(table, 0, trees[0])?, &Side::new(table, 1, trees[1])?];
    let (cells, caption, title) = (cells(&table.values, sides)?, caption(sides), shortened(title, 120));
    let (scale, [height, across]) = (Scale::of(&cells), sides.map(|side| side.pixels as f64));
    let (left, top) = (MARGIN + TREES[0] + 10.0, MARGIN + 44.0 + if trees[1].is_some() { TREES[1] } else { 48.0 });
    let right =
        (left + across + 4.0 + rows.label_width()).max(MARGIN + (14.0 * width(&title)).max(FONT * width(&caption)));
    let [right, bottom] = [right, top + height + cols.label_width().max(32.0) + 4.0].map(|end| (end + MARGIN).ceil());

    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" width="{right}" height="{bottom}" "#
    );
    writeln!(
        svg,
        r##"viewBox="0 0 {right} {bottom}" font-family="Helvetica, Arial, DejaVu Sans, sans-serif" font-size="{FONT}">"##
    )?;
    writeln!(svg, r#"<rect width="100%" height="100%" fill="white"/>"#)?;
    writeln!(svg, r#"<text x="{MARGIN}" y="{}" font-size="14">{}</text>"#, MARGIN + 10.0, escaped(&title, 120))?;
    text(&mut svg, [MARGIN, MARGIN + 26.0], "start", &caption)?;
    legend(&mut svg, [MARGIN, MARGIN + 44.0], &scale, cells.iter().any(|value| value.is_nan()))?;
    write!(svg, r#"<image x="{left}" y="{top}" width="{across}" height="{height}" image-rendering="optimizeSpeed" "#)?;
    writeln!(
        svg,
        r#"style="image-rendering:pixelated" xlink:href="data:image/png;base64,{}"/>"#,
        picture(&cells, &scale, sides)?
    )?;
    // The matrix swaps x and y.
    writeln!(svg, r#"<g transform="matrix(0 1 1 0 {} {top})">{}</g>"#, left - 2.0, rows.dendrogram(TREES[0])?)?;
    if trees[1].is_some() {
        writeln!(svg, r#"<g transform="translate({left} {})">{}</g>"#, top - 2.0, cols.dendrogram(TREES[1])?)?;
    }
    ruler(&mut svg, [left - 2.0, top + height + 4.5], rows.highest())?;
    for (place, name) in &rows.labels {
        text(&mut svg, [left + across + 4.0, top + rows.middle(*place) + 0.35 * FONT], "start", name)?;
    }
    writeln!(svg, r#"<g transform="translate({left} {}) rotate(-90)">"#, top + height + 4.0)?;
    for (place, name) in &cols.labels {
        text(&mut svg, [0.0, cols.middle(*place) + 0.35 * FONT], "end", name)?;
    }
    Ok(svg + "</g>\n</svg>\n")
}
