//! A figure as SVG. Cells are embedded PNGs, so that the file stays small. Everything else is lines and text.

use std::fmt::Write;

use base64::Engine;

use super::{Anchor, Cells, Colour, Dot, FONT, Figure, Lines, Stroke, Text, picture};
use crate::cli::Result;

/// Text for an element. XML has no way to write most control characters.
fn escaped(words: &str) -> String {
    let words = words.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ");
    words.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// The PNG has every pixel, since many viewers blur what they enlarge.
fn write_cells(svg: &mut String, cells: &Cells) -> Result {
    let ([x, y], [width, height]) = (cells.at, cells.size);
    let pixels = Vec::from_iter((0..width * height).map(|pixel| cells.colour([pixel % width, pixel / width], 1)));
    let png = base64::engine::general_purpose::STANDARD.encode(picture(&pixels, cells.size)?.to_png()?);
    write!(svg, r#"<image x="{x}" y="{y}" width="{width}" height="{height}" image-rendering="optimizeSpeed" "#)?;
    Ok(writeln!(svg, r#"style="image-rendering:pixelated" xlink:href="data:image/png;base64,{png}"/>"#)?)
}

fn hexadecimal([red, green, blue]: Colour) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

fn write_stroke(svg: &mut String, stroke: &Stroke) -> Result {
    let Stroke { ends: [[x0, y0], [x1, y1]], thickness, colour } = *stroke;
    let colour = hexadecimal(colour);
    Ok(writeln!(svg, r#"<path d="M{x0:.1} {y0:.1}L{x1:.1} {y1:.1}" stroke="{colour}" stroke-width="{thickness}"/>"#)?)
}

fn write_dot(svg: &mut String, dot: &Dot) -> Result {
    let Dot { at: [x, y], radius, colour } = *dot;
    write!(svg, r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius}" "#)?;
    Ok(writeln!(svg, r#"fill="{}" fill-opacity="{}"/>"#, hexadecimal(colour), Dot::OPACITY)?)
}

fn write_lines(svg: &mut String, lines: &Lines) -> Result {
    let [x, y] = lines.origin;
    let axes = if lines.is_transposed { "0 1 1 0" } else { "1 0 0 1" };
    write!(svg, r#"<path transform="matrix({axes} {x} {y})" d=""#)?;
    for ([first, second], steps) in &lines.paths {
        write!(svg, "M{first:.1} {second:.1}")?;
        for (end, command) in steps.iter().zip(['V', 'H'].into_iter().cycle()) {
            write!(svg, "{command}{end:.1}")?;
        }
    }
    Ok(writeln!(svg, r##"" fill="none" stroke="#333" stroke-width="{}"/>"##, lines.thickness)?)
}

fn write_text(svg: &mut String, text: &Text) -> Result {
    let [x, y] = text.at;
    let anchor = match text.anchor {
        Anchor::Start => "start",
        Anchor::Middle => "middle",
        Anchor::End => "end",
    };
    write!(svg, r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}""#)?;
    if text.size != FONT {
        write!(svg, r#" font-size="{}""#, text.size)?;
    }
    if text.runs_up {
        write!(svg, r#" transform="rotate(-90 {x:.1} {y:.1})""#)?;
    }
    Ok(writeln!(svg, ">{}</text>", escaped(&text.words))?)
}

pub fn text(figure: &Figure) -> Result<String> {
    let [width, height] = figure.size;
    let mut svg = r#"<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" "#.to_owned();
    write!(svg, r#"width="{width}" height="{height}" viewBox="0 0 {width} {height}" "#)?;
    writeln!(svg, r#"font-family="Helvetica, Arial, DejaVu Sans, sans-serif" font-size="{FONT}">"#)?;
    writeln!(svg, r#"<rect width="100%" height="100%" fill="white"/>"#)?;
    figure.cells.iter().try_for_each(|cells| write_cells(&mut svg, cells))?;
    figure.strokes.iter().try_for_each(|stroke| write_stroke(&mut svg, stroke))?;
    figure.dots.iter().try_for_each(|dot| write_dot(&mut svg, dot))?;
    figure.lines.iter().try_for_each(|lines| write_lines(&mut svg, lines))?;
    figure.texts.iter().try_for_each(|text| write_text(&mut svg, text))?;
    Ok(svg + "</svg>\n")
}
