//! A table as a heat map, with its rows and columns in the order of their dendrograms.

use ironwarp::io::Table;
use ironwarp::{DType, Tensor, stats};

use super::annotation::Annotation;
use super::colours::{Categories, MISSING, Scale};
use super::figure::{
    Anchor, BASELINE, Cells, FONT, Figure, LONGEST_LABEL, Lines, MARGIN, Point, SWATCH, Text, round_step, widest,
};
use crate::cli::Result;
use crate::cli::tables::{label, rounded, shortened};

/// From the top to below the title and the caption. Like all lengths here, it is in pixels.
const HEADING: f64 = MARGIN + 40.0;
/// From one label to the next, at the least.
const LINE: usize = 12;
/// A cell's side, at the most.
const CELL: usize = 28;
/// How deep the dendrograms of the rows and of the columns are.
const TREES: [f64; 2] = [150.0, 90.0];
/// The length of the bar of colours, and the height of the corner that it needs.
const BAR: usize = 120;
const BAR_CORNER: f64 = 60.0;
/// How thick an annotation's strip is, and the gap beside it.
const STRIP: usize = 14;
const GAP: f64 = 2.0;
/// So many rows, and columns, all have a label. More share a side of [`CROWDED`] pixels.
const LABELLED: [usize; 2] = [250, 120];
const CROWDED: [usize; 2] = [1200, 960];

/// What a heat map shows.
pub struct HeatMap<'a> {
    pub table: &'a Table,
    /// The linkage tables of the rows and of the columns.
    pub trees: [Option<&'a Tensor>; 2],
    pub annotations: &'a [Annotation],
    pub title: String,
    /// What the values are, which is written over the bar of colours.
    pub quantity: String,
    /// Whether the colours diverge from zero, whatever the values are.
    pub is_centred: bool,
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
        widest(self.labels.iter().map(|(_, text)| text))
    }

    /// The cells along it: one for each row or column, or for each pixel if those are fewer.
    fn cells(&self) -> usize {
        self.order.len().min(self.pixels)
    }

    fn highest(&self) -> f64 {
        self.merges.iter().map(|merge| merge[2]).fold(0.0, f64::max)
    }

    /// The tree of this `axis`, whose leaves start at `origin`.
    fn dendrogram(&self, axis: usize, origin: Point) -> Lines {
        let highest = self.highest();
        let mut nodes = vec![[0.0; 2]; self.order.len()];
        self.order.iter().enumerate().for_each(|(place, &index)| nodes[index][0] = self.middle(place));
        let mut paths = Vec::new();
        for &[left, right, height, _] in &self.merges {
            let ([x0, y0], [x1, y1]) = (nodes[left as usize], nodes[right as usize]);
            let top = if highest > 0.0 { -TREES[axis] * (height / highest) } else { 0.0 };
            paths.push(([x0, y0], vec![top, x1, y1]));
            nodes.push([(x0 + x1) / 2.0, top]);
        }
        let thickness = if self.order.len() > self.pixels / 4 { 0.5 } else { 1.0 };
        Lines { origin, is_transposed: axis == 0, thickness, paths }
    }

    /// What it leaves out or merges.
    fn caption(&self, what: &str) -> String {
        match (self.order.len(), self.labels.len()) {
            (count, labels) if labels == count => format!("{count} {what}"),
            (count, labels) if count <= self.pixels => format!("{count} {what}, {labels} labelled"),
            (count, labels) => format!("{count} {what}, {labels} labelled, averaged into {} pixels", self.pixels),
        }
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

/// The bar of colours, with its top left corner at `x` and `y`.
fn colour_bar(figure: &mut Figure, [x, y]: Point, scale: &Scale) {
    let length = BAR as f64;
    let height = SWATCH as f64;
    let colours = (0..BAR).map(|step| scale.colour_at((step as f64 + 0.5) / length)).collect();
    figure.cells.push(Cells { at: [x, y], size: [BAR, SWATCH], columns: BAR, colours });
    let frame = ([0.0, 0.0], vec![height, length, 0.0, 0.0]);
    figure.lines.push(Lines { origin: [x, y], is_transposed: false, thickness: 0.5, paths: vec![frame] });
    let digits = (2..17)
        .find(|&digits| rounded(scale.low, digits) != rounded(scale.high, digits))
        .map_or(3, |digits| digits + 1);
    let ends = [format!("≤ {}", rounded(scale.low, digits)), format!("≥ {}", rounded(scale.high, digits))];
    let baseline = y + height + LINE as f64;
    figure.write([x, baseline], Anchor::Start, &ends[0]);
    figure.write([x + length, baseline], Anchor::End, &ends[1]);
    if scale.low == -scale.high && widest(&ends) + FONT < length / 2.0 {
        figure.write([x + length / 2.0, baseline], Anchor::Middle, "0");
    }
}

/// The scale of the rows' distances, which starts at the leaves and runs to the left.
fn ruler(figure: &mut Figure, origin @ [x, y]: Point, highest: f64) {
    let Some(step) = round_step(highest / 4.0) else { return };
    let mut paths = vec![([0.0, 0.0], vec![0.0, -TREES[0]])];
    for height in (0..=(highest / step) as u32).map(|tick| f64::from(tick) * step) {
        let offset = -TREES[0] * (height / highest);
        paths.push(([offset, 0.0], vec![4.0]));
        let anchor = if height == 0.0 { Anchor::End } else { Anchor::Middle };
        figure.write([x + offset, y + 15.0], anchor, &rounded(height, 3));
    }
    figure.lines.push(Lines { origin, is_transposed: false, thickness: 1.0, paths });
    figure.write([x - TREES[0] / 2.0, y + 29.0], Anchor::Middle, "distance");
}

impl HeatMap<'_> {
    pub fn figure(&self) -> Result<Figure> {
        let sides @ [rows, cols] =
            [&Side::new(self.table, 0, self.trees[0])?, &Side::new(self.table, 1, self.trees[1])?];
        let values = cells(&self.table.values, sides)?;
        let scale = if self.is_centred { Scale::about_zero(&values) } else { Scale::of(&values) };
        let mut figure = Figure::default();

        let title_end = figure.title(&self.title);
        let caption = format!("{}; {}", rows.caption("rows"), cols.caption("columns"));
        figure.write([MARGIN, MARGIN + 26.0], Anchor::Start, &caption);
        figure.write([MARGIN, HEADING + FONT], Anchor::Start, &self.quantity);
        colour_bar(&mut figure, [MARGIN, HEADING + 16.0], &scale);
        if values.iter().any(|value| value.is_nan()) {
            figure.swatch([MARGIN, HEADING + 46.0], MISSING, "missing");
        }

        // The leaves of the two trees lie at these places. The annotations' strips follow, and then the cells.
        let leaves = [MARGIN + TREES[0] + 8.0, HEADING + if self.trees[1].is_some() { TREES[1] } else { BAR_CORNER }];
        let past_strips = |axis: usize, annotations: &[Annotation]| {
            let strips = annotations.iter().filter(|annotation| annotation.axis == axis).count();
            leaves[axis] + GAP + strips as f64 * (STRIP as f64 + GAP)
        };
        let [left, top] = [0, 1].map(|axis| past_strips(axis, self.annotations));
        let colours = values.iter().map(|&value| scale.colour(value)).collect();
        figure.cells.push(Cells { at: [left, top], size: [cols.pixels, rows.pixels], columns: cols.cells(), colours });
        figure.lines.push(rows.dendrogram(0, [leaves[0], top]));
        figure.lines.extend(self.trees[1].map(|_| cols.dendrogram(1, [left, leaves[1]])));

        // The labels start at these places.
        let right = left + cols.pixels as f64 + 4.0;
        let bottom = top + rows.pixels as f64 + 4.0;
        let beside = |y: f64, words: &str| Text::new([right, y + BASELINE], Anchor::Start, words);
        let below =
            |x: f64, words: &str| Text { runs_up: true, ..Text::new([x + BASELINE, bottom], Anchor::End, words) };
        ruler(&mut figure, [leaves[0], bottom + 0.5], rows.highest());
        figure.texts.extend(rows.labels.iter().map(|(place, name)| beside(top + rows.middle(*place), name)));
        figure.texts.extend(cols.labels.iter().map(|(place, name)| below(left + cols.middle(*place), name)));

        let mut far_corner = [
            (right + rows.label_width()).max(title_end).max(MARGIN + widest([&caption])),
            bottom + cols.label_width().max(32.0),
        ];
        let mut legend_at = [right + rows.label_width() + MARGIN, top];
        for (index, annotation) in self.annotations.iter().enumerate() {
            let side = sides[annotation.axis];
            let name = shortened(&annotation.name, LONGEST_LABEL);
            let categories = Categories::of(&annotation.cells);
            let colours = side.order.iter().map(|&index| categories.colours[index]).collect();
            let start = past_strips(annotation.axis, &self.annotations[..index]);
            let middle = start + STRIP as f64 / 2.0;
            if annotation.axis == 0 {
                figure.cells.push(Cells { at: [start, top], size: [STRIP, side.pixels], columns: 1, colours });
                figure.texts.push(below(middle, &name));
                far_corner[1] = far_corner[1].max(bottom + widest([&name]));
            } else {
                let columns = side.order.len();
                figure.cells.push(Cells { at: [left, start], size: [side.pixels, STRIP], columns, colours });
                figure.texts.push(beside(middle, &name));
            }
            let end = figure.legend(legend_at, &name, &categories.legend);
            legend_at[1] = end[1];
            far_corner = [0, 1].map(|axis| far_corner[axis].max(end[axis]));
        }
        figure.size = far_corner.map(|end| (end + MARGIN).ceil() as usize);
        Ok(figure)
    }
}
