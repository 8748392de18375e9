//! Smoke with shadows. Kernels move and draw the particles; the library sorts them, and sums the smoke along each ray.

use std::fs::File;
use std::io::Write;
use std::path::{self, Path};

use gallery_kernels::smoke::{CELLS, LIFE, TILE, advance, deposit, draw, project};
use ironwarp::{DType, Module, Tensor};

const PARTICLES: usize = 65_536;
const STEPS_PER_FRAME: u32 = 2;

pub fn run(module: &Module, file: &Path, frames: u16, side: u16) -> crate::Result {
    let (device, each, pixels) = (module.device(), module.covering(PARTICLES), [usize::from(side); 2]);
    // The file is written whole or not at all, and a wrong folder shows before the work.
    let draft =
        tempfile::Builder::new().make_in(path::absolute(file)?.parent().unwrap_or(file), |to| File::create_new(to));
    let mut draft = draft.map_err(|error| format!("cannot write {}: {error}", file.display()))?;
    // A row of a tensor passes for a struct of its size.
    let floats = |count: usize| Tensor::zeros([PARTICLES, count], DType::F32, device);
    let (particles, sprites, depths) = (floats(4)?, floats(5)?, floats(1)?.reshape([PARTICLES])?);
    let image = Tensor::zeros(pixels, DType::U8, device)?;

    // From a cold shade to a warm light.
    let tint = |shade: u8| [1.12, 1.0, 0.82].map(|power| (255.0 * (f32::from(shade) / 255.0).powf(power)) as u8);
    let palette: Vec<u8> = (0..=255).flat_map(tint).collect();
    let mut gif = gif::Encoder::new(Vec::new(), side, side, &palette)?;
    gif.set_repeat(gif::Repeat::Infinite)?;

    let mut steps = 0..;
    for frame in 0..frames {
        for step in steps.by_ref().take(if frame == 0 { LIFE } else { STEPS_PER_FRAME } as usize) {
            advance::launch(each, &particles, &depths, step)?;
        }
        let density = Tensor::zeros([CELLS; 3], DType::U32, device)?;
        deposit::launch(each, &density, &particles)?;
        let above = (density.cast(DType::F32) * (9.0 / PARTICLES as f64)).cumsum(0)?;
        project::launch(each, &sprites, &depths.argsort(0)?, &particles, &above)?;
        draw::launch(module.covering(pixels).threads([TILE, TILE]), &image, &sprites, &above)?;

        let buffer = image.to_vec::<u8>()?.into();
        gif.write_frame(&gif::Frame { width: side, height: side, delay: 5, buffer, ..Default::default() })?;
        eprint!("\rframe {} of {frames}", frame + 1);
    }
    draft.write_all(&gif.into_inner()?)?;
    draft.persist(file)?;
    eprintln!(": wrote {}", file.display());
    Ok(())
}
