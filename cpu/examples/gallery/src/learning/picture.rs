//! Many small images as one picture.

use std::path::Path;

use ironwarp::{DType, Result, Tensor, image};

/// The width that a sheet is enlarged to, at most.
const WIDTH: usize = 1000;

/// Lays out the images along the first axis in rows of `per_row`, and leaves out those that fill no row. Each is stretched
/// from black to white or, if `signed`, so that zero is grey.
pub fn sheet(images: &Tensor, per_row: usize, signed: bool) -> Result<Tensor> {
    let (shape, per_row) = (images.shape(), per_row.min(images.shape()[0]));
    let (rows, lines, columns) = (shape[0] / per_row, shape[shape.len() - 2], shape[shape.len() - 1]);
    let flat = images.slice(0, ..rows * per_row)?.reshape([rows * per_row, lines * columns])?;
    let (least, most) =
        if signed { (-flat.abs().max(1)?, flat.abs().max(1)?) } else { (flat.min(1)?.into(), flat.max(1)?) };
    let (least, most) = (least.eval()?.insert_axis(1)?, most.insert_axis(1)?);
    let shades = ((flat - &least) / (most - least).maximum(1e-30) * 255).eval()?;

    let zoom = (WIDTH / (per_row * (columns + 1))).max(1);
    let framed = Tensor::full([rows, lines + 1, zoom, per_row, columns + 1, zoom], 255, DType::F32, images.device())?;
    let tiles = shades.reshape([rows, per_row, lines, 1, columns, 1])?.permute([0, 2, 3, 1, 4, 5])?;
    framed.slice(1, ..lines)?.slice(4, ..columns)?.assign(tiles)?;
    framed.reshape([rows * (lines + 1) * zoom, per_row * (columns + 1) * zoom])
}

/// Saves sheets one below the other.
pub fn save(file: &Path, sheets: &[Tensor], caption: &str) -> Result<()> {
    let width = sheets.iter().map(|sheet| sheet.shape()[1]).fold(0, usize::max);
    let widened = |sheet: &Tensor| {
        let band = Tensor::full([sheet.shape()[0] + 8, width], 255, DType::F32, sheet.device())?;
        band.slice(0, ..sheet.shape()[0])?.slice(1, ..sheet.shape()[1])?.assign(sheet).map(|()| band)
    };
    image::save(file, &Tensor::concatenate(&sheets.iter().map(widened).collect::<Result<Vec<_>>>()?, 0)?)?;
    println!("wrote {}: {caption}", file.display());
    Ok(())
}
