//! A figure as pixels.

use ironwarp::io::Picture;

use super::{Anchor, Cells, Colour, Dot, Figure, Lines, Point, Text, font, picture};
use crate::cli::Result;

/// The pixels to each unit of length, so that small text stays sharp in print.
const ZOOM: usize = 2;
const PAPER: Colour = [255; 3];
const LINE: Colour = [0x33; 3];

struct Canvas {
    size: [usize; 2],
    pixels: Vec<Colour>,
}

/// The nearest corner of a pixel.
fn snapped(point: Point) -> [i64; 2] {
    point.map(|length| (length * ZOOM as f64).round() as i64)
}

impl Canvas {
    /// Changes a pixel, unless it is outside the picture.
    fn paint(&mut self, [x, y]: [i64; 2], change: impl FnOnce(Colour) -> Colour) {
        let [width, height] = self.size.map(|side| side as i64);
        if (0..width).contains(&x) && (0..height).contains(&y) {
            let pixel = &mut self.pixels[(y * width + x) as usize];
            *pixel = change(*pixel);
        }
    }

    fn cells(&mut self, cells: &Cells) {
        let [left, top] = snapped(cells.at);
        for y in 0..ZOOM * cells.size[1] {
            for x in 0..ZOOM * cells.size[0] {
                self.paint([left + x as i64, top + y as i64], |_| cells.colour([x, y], ZOOM));
            }
        }
    }

    /// Paints all that is within `radius` of the segment between two `ends`, with a smooth edge.
    fn capsule(&mut self, ends: [Point; 2], radius: f64, colour: Colour, opacity: f64) {
        let [from, to] = ends.map(|end| end.map(|length| length * ZOOM as f64));
        let radius = radius * ZOOM as f64;
        let [across, down] = [to[0] - from[0], to[1] - from[1]];
        let square = (across * across + down * down).max(f64::MIN_POSITIVE);
        let span = |axis: usize| {
            (from[axis].min(to[axis]) - radius - 1.0) as i64..=(from[axis].max(to[axis]) + radius + 1.0) as i64
        };
        for row in span(1) {
            for column in span(0) {
                let [x, y] = [column as f64 + 0.5 - from[0], row as f64 + 0.5 - from[1]];
                let along = ((x * across + y * down) / square).clamp(0.0, 1.0);
                let distance = (x - along * across).hypot(y - along * down);
                let share = opacity * (radius + 0.5 - distance).clamp(0.0, 1.0);
                let mixed = |old: u8, new: u8| (f64::from(old) * (1.0 - share) + f64::from(new) * share).round() as u8;
                self.paint([column, row], |old| [0, 1, 2].map(|channel| mixed(old[channel], colour[channel])));
            }
        }
    }

    /// Lines lie on whole pixels, so that they are sharp.
    fn lines(&mut self, lines: &Lines) {
        let thickness = (lines.thickness * ZOOM as f64).round().max(1.0) as i64;
        let placed = |[first, second]: Point| {
            let [x, y] = if lines.is_transposed { [second, first] } else { [first, second] };
            snapped([lines.origin[0] + x, lines.origin[1] + y]).map(|place| place - thickness / 2)
        };
        for (start, steps) in &lines.paths {
            let mut point = *start;
            for (&end, coordinate) in steps.iter().zip([1, 0].into_iter().cycle()) {
                let from = placed(point);
                point[coordinate] = end;
                let to = placed(point);
                let span = |axis: usize| from[axis].min(to[axis])..from[axis].max(to[axis]) + thickness;
                for y in span(1) {
                    span(0).for_each(|x| self.paint([x, y], |_| LINE));
                }
            }
        }
    }

    fn text(&mut self, text: &Text) {
        let size = text.size * ZOOM as f64;
        let share_before = match text.anchor {
            Anchor::Start => 0.0,
            Anchor::Middle => 0.5,
            Anchor::End => 1.0,
        };
        let before = (share_before * size * font::width(&text.words)).round() as i64;
        let [x, y] = snapped(text.at);
        font::rasterise(&text.words, size, &mut |[along, down], share| {
            let along = along - before;
            let pixel = if text.runs_up { [x + down, y - along - 1] } else { [x + along, y + down] };
            self.paint(pixel, |colour| colour.map(|level| (f32::from(level) * (1.0 - share)).round() as u8));
        });
    }
}

pub fn draw(figure: &Figure) -> Result<Picture> {
    let size = figure.size.map(|side| ZOOM * side);
    let mut canvas = Canvas { size, pixels: vec![PAPER; size[0] * size[1]] };
    figure.cells.iter().for_each(|cells| canvas.cells(cells));
    figure.strokes.iter().for_each(|stroke| canvas.capsule(stroke.ends, stroke.thickness / 2.0, stroke.colour, 1.0));
    figure.dots.iter().for_each(|dot| canvas.capsule([dot.at; 2], dot.radius, dot.colour, Dot::OPACITY));
    figure.lines.iter().for_each(|lines| canvas.lines(lines));
    figure.texts.iter().for_each(|text| canvas.text(text));
    picture(&canvas.pixels, size)
}
