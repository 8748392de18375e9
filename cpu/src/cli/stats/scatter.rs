//! The first two principal components: the rows' scores on the left, and the columns' loadings on the right.

use std::collections::HashSet;

use ironwarp::io::Table;
use ironwarp::stats::Pca;
use ironwarp::{DType, Tensor};

use super::annotation::Annotation;
use super::colours::Categories;
use super::figure::{
    Anchor, BASELINE, Colour, Dot, FONT, Figure, Lines, MARGIN, Point, Stroke, Text, round_step, width,
};
use crate::cli::Result;
use crate::cli::tables::{label, rounded, shortened};

/// A panel's side, in pixels.
const SIDE: f64 = 440.0;
/// The room above each panel, to its left, and below it.
const TOP: f64 = 60.0;
const LEFT: f64 = 72.0;
const BELOW: f64 = 52.0;
const LONGEST_LABEL: usize = 28;
/// So many points all have a label.
const LABELLED_POINTS: usize = 40;
/// So many of the longest loadings are arrows with a label. The others are dots.
const ARROWS: usize = 15;
const BLUE: Colour = [0, 114, 178];
const ORANGE: Colour = [230, 150, 90];
const GREY: Colour = [170; 3];
const PALE: Colour = [238; 3];

/// A square with one scale for both axes, so that distances and angles are true.
struct Panel<'a> {
    figure: &'a mut Figure,
    left: f64,
    centre: Point,
    /// The values from one edge to the other.
    span: f64,
    /// The left end, the right end and the middle's height of each label so far.
    labels: Vec<[f64; 3]>,
}

impl<'a> Panel<'a> {
    /// It holds the `points` and the origin, and is `slack` times as wide as they need.
    fn around(points: &[Point], slack: f64, figure: &'a mut Figure, left: f64) -> Self {
        let ends = |axis: usize| [f64::min, f64::max].map(|end| points.iter().map(|point| point[axis]).fold(0.0, end));
        let ends = [ends(0), ends(1)];
        let span = ends.iter().map(|[low, high]| high - low).fold(0.0, f64::max);
        let span = if span > 0.0 { slack * span } else { 2.0 };
        Self { figure, left, centre: ends.map(|[low, high]| (low + high) / 2.0), span, labels: Vec::new() }
    }

    fn pixel(&self, [x, y]: Point) -> Point {
        let [across, up] = [x - self.centre[0], y - self.centre[1]].map(|distance| distance / self.span * SIDE);
        [self.left + SIDE / 2.0 + across, TOP + SIDE / 2.0 - up]
    }

    fn stroke(&mut self, ends: [Point; 2], colour: Colour) {
        self.figure.strokes.push(Stroke { ends, thickness: 1.0, colour });
    }

    /// The round values along an axis.
    fn ticks(&self, axis: usize) -> Vec<f64> {
        let Some(step) = round_step(self.span / 8.0) else { return Vec::new() };
        let [low, high] = [-0.5, 0.5].map(|side| (self.centre[axis] + side * self.span) / step);
        (low.ceil() as i32..=high.floor() as i32).take(10).map(|tick| f64::from(tick) * step).collect()
    }

    fn draw_axes(&mut self, heading: &str, names: &[String; 2]) {
        let left = self.left;
        let bottom = TOP + SIDE;
        let colour = |value: f64| if value == 0.0 { GREY } else { PALE };
        for value in self.ticks(0) {
            let [x, _] = self.pixel([value, 0.0]);
            self.stroke([[x, TOP], [x, bottom]], colour(value));
            self.figure.write([x, bottom + 15.0], Anchor::Middle, &rounded(value, 3));
        }
        for value in self.ticks(1) {
            let [_, y] = self.pixel([0.0, value]);
            self.stroke([[left, y], [left + SIDE, y]], colour(value));
            self.figure.write([left - 5.0, y + BASELINE], Anchor::End, &rounded(value, 3));
        }
        let frame = ([0.0, 0.0], vec![SIDE, SIDE, 0.0, 0.0]);
        self.figure.lines.push(Lines { origin: [left, TOP], is_transposed: false, thickness: 1.0, paths: vec![frame] });
        self.figure.write([left, TOP - 8.0], Anchor::Start, heading);
        self.figure.write([left + SIDE / 2.0, bottom + 34.0], Anchor::Middle, &names[0]);
        let beside = Text::new([left - LEFT + 24.0, TOP + SIDE / 2.0], Anchor::Middle, &names[1]);
        self.figure.texts.push(Text { runs_up: true, ..beside });
    }

    /// Draws the dots in order, but only one of each colour on a pixel, so that the file stays small.
    fn draw_dots(&mut self, points: &[Point], colour_of: impl Fn(usize) -> Colour) {
        let radius = match points.len() {
            0..=200 => 3.5,
            201..=2000 => 2.5,
            _ => 1.5,
        };
        let mut drawn = HashSet::new();
        for (index, &point) in points.iter().enumerate() {
            let at = self.pixel(point);
            let colour = colour_of(index);
            if drawn.insert((at.map(|place| place as i32), colour)) {
                self.figure.dots.push(Dot { at, radius, colour });
            }
        }
    }

    fn draw_arrow(&mut self, point: Point) {
        let start = self.pixel([0.0; 2]);
        let tip @ [x, y] = self.pixel(point);
        self.stroke([start, tip], ORANGE);
        let backwards = (start[1] - y).atan2(start[0] - x);
        for angle in [backwards - 0.45, backwards + 0.45] {
            self.stroke([tip, [x + 7.0 * angle.cos(), y + 7.0 * angle.sin()]], ORANGE);
        }
    }

    /// Writes a name at the nearest place beside a point that is inside the panel and free. A line joins one that had to move.
    fn draw_label(&mut self, point: Point, name: &str) {
        let name = shortened(name, LONGEST_LABEL);
        let [x, y] = self.pixel(point);
        let outwards = if point[0] < 0.0 { -1.0 } else { 1.0 };
        let places = [0.0, -1.0, 1.0, -2.0, 2.0, -3.0, 3.0].map(|lines| [[outwards, lines], [-outwards, lines]]);
        for [side, lines] in places.into_iter().flatten() {
            let near = x + side * if lines == 0.0 { 6.0 } else { 12.0 };
            let far = near + side * FONT * width(&name);
            let [start, end] = [near.min(far), near.max(far)];
            let middle = y + lines * (FONT + 1.0);
            let fits_across = start > self.left && end < self.left + SIDE;
            let fits_down = (middle - TOP - SIDE / 2.0).abs() < (SIDE - FONT) / 2.0;
            let meets = |other: &[f64; 3]| start < other[1] && other[0] < end && (middle - other[2]).abs() < FONT;
            if !fits_across || !fits_down || self.labels.iter().any(meets) {
                continue;
            }
            if lines != 0.0 {
                self.stroke([[x, y], [near, middle]], GREY);
            }
            self.labels.push([start, end, middle]);
            self.figure.write([near, middle + BASELINE], if side < 0.0 { Anchor::End } else { Anchor::Start }, &name);
            return;
        }
    }

    fn draw_loadings(&mut self, loadings: &[Point], table: &Table, axes: &[String; 2]) {
        let mut order = Vec::from_iter(0..loadings.len());
        let length = |column: usize| loadings[column][0].hypot(loadings[column][1]);
        order.sort_by(|&a, &b| length(b).total_cmp(&length(a)));
        let (longest, others) = order.split_at(order.len().min(ARROWS));
        let which =
            if others.is_empty() { String::new() } else { format!(", of which the {ARROWS} longest are arrows") };
        self.draw_axes(&format!("loadings of {} columns{which}", loadings.len()), axes);
        self.draw_dots(&Vec::from_iter(others.iter().map(|&column| loadings[column])), |_| GREY);
        for &column in longest {
            self.draw_arrow(loadings[column]);
            self.draw_label(loadings[column], &label(table.column_names.as_ref(), column));
        }
    }
}

/// `found` has at least two components of the `table`.
pub fn figure(table: &Table, found: &Pca, annotation: Option<&Annotation>, title: &str) -> Result<Figure> {
    let plane = |matrix: &Tensor| matrix.slice(1, ..2)?.to_dtype(DType::F64)?.copy()?.to_records::<Point>();
    let scores = plane(&found.scores)?;
    let loadings = plane(&found.loadings)?;
    let shares = found.explained.to_dtype(DType::F64)?.to_vec::<f64>()?;
    let axes = [0, 1].map(|axis| format!("PC{} ({:.1}% of the variance)", axis + 1, 100.0 * shares[axis]));
    let categories = annotation.map(|annotation| Categories::of(&annotation.cells));

    let mut figure = Figure::default();
    let title_end = figure.title(title);
    let mut panel = Panel::around(&scores, 1.12, &mut figure, LEFT);
    panel.draw_axes(&format!("scores of {} rows", scores.len()), &axes);
    panel.draw_dots(&scores, |row| categories.as_ref().map_or(BLUE, |categories| categories.colours[row]));
    if let Some(names) = table.row_names.as_ref().filter(|names| names.len() <= LABELLED_POINTS) {
        scores.iter().zip(names).for_each(|(&point, name)| panel.draw_label(point, name));
    }
    let mut left = LEFT + SIDE + 12.0;
    if let Some((annotation, categories)) = annotation.zip(categories) {
        left = figure.legend([left, TOP], &annotation.name, &categories.legend)[0].ceil();
    }
    Panel::around(&loadings, 1.5, &mut figure, left + LEFT).draw_loadings(&loadings, table, &axes);
    figure.size = [title_end.max(left + LEFT + SIDE) + MARGIN, TOP + SIDE + BELOW].map(|side| side.ceil() as usize);
    Ok(figure)
}
