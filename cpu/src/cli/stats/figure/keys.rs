//! What explains a plot: its title, its legend and its ticks.

use super::{Anchor, BASELINE, Cells, Colour, FONT, Figure, Point, Text, width};
use crate::cli::tables::shortened;

/// Around the whole figure.
pub const MARGIN: f64 = 16.0;
/// The side of a colour's sample.
pub const SWATCH: usize = 10;
/// The characters of a label, at the most.
pub const LONGEST_LABEL: usize = 40;
const TITLE_FONT: f64 = 14.0;
/// From one line of a legend to the next.
const LEGEND_STEP: f64 = 14.0;

/// The width of the widest of some texts.
pub fn widest<'a>(texts: impl IntoIterator<Item = &'a String>) -> f64 {
    FONT * texts.into_iter().map(|text| width(text)).fold(0.0, f64::max)
}

/// The least number above `least` that is 1, 2 or 5 times a power of ten. There is none above zero.
pub fn round_step(least: f64) -> Option<f64> {
    let power = 10f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0, 10.0, 20.0].into_iter().map(|factor| factor * power).find(|&step| step > least)
}

impl Figure {
    /// Writes the title at the top, and gives the place where it ends.
    pub fn title(&mut self, words: &str) -> f64 {
        let title = shortened(words, 120);
        self.texts.push(Text { size: TITLE_FONT, ..Text::new([MARGIN, MARGIN + 10.0], Anchor::Start, &title) });
        MARGIN + TITLE_FONT * width(&title)
    }

    /// Draws a sample of a colour with its top left corner at `x` and `y`, and its meaning.
    pub fn swatch(&mut self, [x, y]: Point, colour: Colour, meaning: &str) {
        self.cells.push(Cells { at: [x, y], size: [SWATCH; 2], columns: 1, colours: vec![colour] });
        self.write([x + SWATCH as f64 + 4.0, y + SWATCH as f64 / 2.0 + BASELINE], Anchor::Start, meaning);
    }

    /// Lists some colours under a name, from the top left corner at `x` and `y`. It gives the opposite corner.
    pub fn legend(&mut self, [x, y]: Point, name: &str, entries: &[(String, Colour)]) -> Point {
        let name = shortened(name, LONGEST_LABEL);
        self.write([x, y + FONT], Anchor::Start, &name);
        let meanings = Vec::from_iter(entries.iter().map(|(meaning, _)| shortened(meaning, LONGEST_LABEL)));
        for (index, (meaning, &(_, colour))) in meanings.iter().zip(entries).enumerate() {
            self.swatch([x, y + 2.0 + LEGEND_STEP * (index + 1) as f64], colour, meaning);
        }
        [
            x + widest([&name]).max(SWATCH as f64 + 4.0 + widest(&meanings)),
            y + LEGEND_STEP * (meanings.len() + 2) as f64,
        ]
    }
}
