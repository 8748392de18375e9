//! A picture of lines, dots, cells and text, which can be saved as SVG or as PNG. Lengths are in the SVG's pixels, and y runs down.

mod font;
mod keys;
mod png;
mod svg;

use std::path::Path;

use ironwarp::io::{Picture, save_text};
use ironwarp::{Device, Tensor};

pub use self::font::width;
pub use self::keys::{LONGEST_LABEL, MARGIN, SWATCH, round_step, widest};
use crate::cli::Result;
use crate::cli::tables::has_extension;

/// The extensions of a figure's file.
pub const FORMATS: [&str; 2] = ["svg", "png"];
/// The size of text that is not a title.
pub const FONT: f64 = 10.0;
/// From the middle of a line of such text down to its baseline.
pub const BASELINE: f64 = 0.35 * FONT;

pub type Colour = [u8; 3];
pub type Point = [f64; 2];

/// Which part of a text lies at its point.
#[derive(Clone, Copy)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

/// One line of text.
pub struct Text {
    /// It is on the baseline.
    pub at: Point,
    pub anchor: Anchor,
    pub size: f64,
    /// Whether it is turned to read from the bottom up.
    pub runs_up: bool,
    pub words: String,
}

impl Text {
    pub fn new(at: Point, anchor: Anchor, words: &str) -> Self {
        Self { at, anchor, size: FONT, runs_up: false, words: words.to_owned() }
    }
}

/// Dark lines, each of whose steps is horizontal or vertical.
pub struct Lines {
    /// The points are measured from here.
    pub origin: Point,
    /// Whether the points have y first.
    pub is_transposed: bool,
    pub thickness: f64,
    /// Each path's steps are along the second coordinate and the first in turn.
    pub paths: Vec<(Point, Vec<f64>)>,
}

/// A straight line in any direction.
pub struct Stroke {
    pub ends: [Point; 2],
    pub thickness: f64,
    pub colour: Colour,
}

/// A disc that lets a little of what is below it show.
pub struct Dot {
    pub at: Point,
    pub radius: f64,
    pub colour: Colour,
}

impl Dot {
    const OPACITY: f64 = 0.8;
}

/// A grid of colours that fills a rectangle.
pub struct Cells {
    /// The top left corner.
    pub at: Point,
    /// The width and the height.
    pub size: [usize; 2],
    pub columns: usize,
    /// Row by row.
    pub colours: Vec<Colour>,
}

impl Cells {
    /// The colour at the middle of a pixel, if there are `zoom` of those to each unit of length.
    fn colour(&self, [x, y]: [usize; 2], zoom: usize) -> Colour {
        let cell = |pixel: usize, cells: usize, length: usize| (2 * pixel + 1) * cells / (2 * length * zoom);
        let rows = self.colours.len() / self.columns;
        self.colours[cell(y, rows, self.size[1]) * self.columns + cell(x, self.columns, self.size[0])]
    }
}

/// Each kind of thing is drawn over those that are listed before it.
#[derive(Default)]
pub struct Figure {
    /// The width and the height.
    pub size: [usize; 2],
    pub cells: Vec<Cells>,
    pub strokes: Vec<Stroke>,
    pub dots: Vec<Dot>,
    pub lines: Vec<Lines>,
    pub texts: Vec<Text>,
}

/// The pixels come row by row.
fn picture(pixels: &[Colour], [width, height]: [usize; 2]) -> Result<Picture> {
    Ok(Picture::new(Tensor::from_slice(pixels.as_flattened(), [height, width, 3], &Device::cpu())?))
}

impl Figure {
    pub fn write(&mut self, at: Point, anchor: Anchor, words: &str) {
        self.texts.push(Text::new(at, anchor, words));
    }

    /// Saves it as its name ends, whole or not at all.
    pub fn save(&self, path: &Path) -> Result {
        if has_extension(path, &["svg"]) {
            return Ok(save_text(path, &svg::text(self)?)?);
        }
        if let Some(lacking) = self.texts.iter().flat_map(|text| text.words.chars()).find(|&c| !font::has(c)) {
            note!("the font of a PNG lacks `{lacking}`, and shows a box in its place; an SVG can show any character");
        }
        Ok(png::draw(self)?.save(path)?)
    }
}
