//! The font of a PNG: the Latin, Greek and Cyrillic letters of DejaVu Sans 2.37. Its licence is in `LICENSE-DEJAVU`, and in the
//! font itself. fontTools cut it down:
//!
//! ```sh
//! pyftsubset DejaVuSans.ttf --output-file=DejaVuSans-subset.ttf --no-hinting --notdef-outline --name-IDs='*' \
//!   --layout-features= --drop-tables+=MATH,GSUB,GPOS,GDEF,kern \
//!   --unicodes=20-17F,218-21B,370-3CE,400-45F,490-491,1EA0-1EF9,2010-2027,2030-2033,2070-209C,20AC,2122,2190-2193,2212,221E,2248,2260-2265,2640,2642
//! ```

use std::sync::LazyLock;

use ab_glyph_rasterizer::{Point, Rasterizer, point};
use ttf_parser::{Face, GlyphId, OutlineBuilder};

static FACE: LazyLock<Face> =
    LazyLock::new(|| Face::parse(include_bytes!("DejaVuSans-subset.ttf"), 0).expect("the embedded font is valid"));

/// The glyph that stands for any character that the font lacks.
const BOX: GlyphId = GlyphId(0);
/// How far a glyph may reach beyond its place on the baseline, as a multiple of the font's size.
const OVERHANG: f64 = 1.25;

pub fn has(character: char) -> bool {
    FACE.glyph_index(character).is_some()
}

/// As a multiple of the font's size. What the font lacks may be as wide as a Chinese character in an SVG.
fn advance(character: char) -> f64 {
    let units = FACE.glyph_index(character).and_then(|glyph| FACE.glyph_hor_advance(glyph));
    units.map_or(1.0, |units| f64::from(units) / f64::from(FACE.units_per_em()))
}

/// As a multiple of the font's size. The other fonts that an SVG asks for are narrower.
pub fn width(words: &str) -> f64 {
    words.chars().map(advance).sum()
}

/// Follows the outlines of glyphs.
struct Pen {
    raster: Rasterizer,
    /// Where the glyph's baseline starts.
    origin: Point,
    pixels_per_unit: f32,
    last: Point,
}

impl Pen {
    /// A font's y runs up.
    fn placed(&self, x: f32, y: f32) -> Point {
        point(self.origin.x + x * self.pixels_per_unit, self.origin.y - y * self.pixels_per_unit)
    }

    /// Moves on to a point, and gives the ends of that step.
    fn step(&mut self, x: f32, y: f32) -> [Point; 2] {
        let ends = [self.last, self.placed(x, y)];
        self.last = ends[1];
        ends
    }
}

impl OutlineBuilder for Pen {
    fn move_to(&mut self, x: f32, y: f32) {
        self.last = self.placed(x, y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        let [from, to] = self.step(x, y);
        self.raster.draw_line(from, to);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        let [from, to] = self.step(x, y);
        self.raster.draw_quad(from, self.placed(x1, y1), to);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        let [from, to] = self.step(x, y);
        self.raster.draw_cubic(from, self.placed(x1, y1), self.placed(x2, y2), to);
    }

    /// The parser has already led a TrueType outline back to its start.
    fn close(&mut self) {}
}

/// Calls `ink` with each pixel that the words touch, and the share of it that they cover. A pixel is counted to the right and
/// down from the start of the baseline.
pub fn rasterise(words: &str, size: f64, ink: &mut dyn FnMut([i64; 2], f32)) {
    let margin = (OVERHANG * size).ceil() as usize;
    let raster = Rasterizer::new((size * width(words)) as usize + 2 * margin, 2 * margin);
    let origin = point(margin as f32, margin as f32);
    let mut pen = Pen { raster, origin, pixels_per_unit: size as f32 / f32::from(FACE.units_per_em()), last: origin };
    for character in words.chars() {
        FACE.outline_glyph(FACE.glyph_index(character).unwrap_or(BOX), &mut pen);
        pen.origin.x += (size * advance(character)) as f32;
    }
    pen.raster.for_each_pixel_2d(|x, y, share| {
        if share > 1.0 / 256.0 {
            ink([x, y].map(|place| i64::from(place) - margin as i64), share.min(1.0));
        }
    });
}
