//! Smoke: particles that rise through a noise field, shade each other, and are drawn from near to far.
//!
//! The floor is at y = 0, and the camera looks along z.

use bytemuck::{Pod, Zeroable};
use ironwarp_gpu::prelude::*;
use noise_functions::{Noise, Perlin};

/// The cells along each side of the grid that light passes through. Its first axis runs along the rays.
pub const CELLS: usize = 96;
/// The side of [`draw`]'s blocks.
pub const TILE: usize = 16;
/// The steps that a particle lives.
pub const LIFE: u32 = 120;

const CAMERA: [f32; 3] = [0.25, 1.3, -4.0];
/// How far below the picture's top the horizon is, and the focal length, both in pictures' heights.
const HORIZON: f32 = 0.36;
const FOCUS: f32 = 1.5;

/// A point in the plume.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Particle {
    place: [f32; 3],
    /// From 0 to 1.
    age: f32,
}

/// A particle as the camera sees it, in pictures' heights.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Sprite {
    centre: [f32; 2],
    radius: f32,
    opacity: f32,
    brightness: f32,
}

/// The curl of three fields of noise. It has no sources, so the smoke swirls and does not clump.
fn wind([x, y, z]: [f32; 3]) -> [f32; 3] {
    const STEP: f32 = 0.02;
    let slope = |field: i32, [dx, dy, dz]: [f32; 3]| {
        let at = |side: f32| Perlin.seed(field).sample3([x + side * dx, y + side * dy, z + side * dz]);
        (at(STEP) - at(-STEP)) / (2.0 * STEP)
    };
    let axes = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    [(1, 2), (2, 0), (0, 1)].map(|(a, b)| slope(b as i32, axes[a]) - slope(a as i32, axes[b]))
}

/// Moves each particle on, and notes its depth. One that has lived its time starts again at the source.
#[kernel]
pub fn advance(particles: Output<Particle>, mut depths: Output<f32>, step: u32) {
    for ((i, particle), (_, depth)) in particles.into_iter().zip(depths.iter_mut()) {
        let (lived, jitter) = ((step + i as u32) % LIFE, Random::new(step.into(), i as u64).normals());
        if lived == 0 || step == 0 {
            particle.place = [0.07 * jitter[0], 0.03, 0.07 * jitter[2]];
        }
        let [x, y, z] = particle.place;
        let swirl = wind([3.5 * x, 3.5 * y - 0.04 * step as f32, 3.5 * z]);
        let drift = |axis: usize| swirl[axis] * (0.002 + 0.004 * y) + 0.006 * jitter[axis];
        particle.place = [x + drift(0), (y + drift(1) + 0.017).max(0.0), z + drift(2)];
        particle.age = lived as f32 / LIFE as f32;
        *depth = particle.place[2] - CAMERA[2];
    }
}

/// A point's place in the light's grid. The light comes from above, from the left and from the front.
fn in_light([x, y, z]: [f32; 3]) -> [f32; 3] {
    [(2.6 - y) / 2.6, (x + 0.7 * y + 0.7) / 3.4, (z + 0.45 * y + 1.0) / 3.4].map(|unit| unit * (CELLS - 1) as f32)
}

/// The eight cells around a place in the light's grid, and the share of each. There are none outside the grid.
fn corners(place: [f32; 3]) -> impl Iterator<Item = ([usize; 3], f32)> {
    let inside = place.iter().all(|at| (0.0..(CELLS - 1) as f32).contains(at));
    (0..8).filter(move |_| inside).map(move |corner: usize| {
        let cell = [0, 1, 2].map(|axis| place[axis] as usize + (corner >> axis & 1));
        (cell, (0..3).map(|axis| 1.0 - math::fabsf(place[axis] - cell[axis] as f32)).product())
    })
}

/// Adds each particle to the grid. The sums are integers, so the order of the threads cannot change them.
#[kernel]
pub fn deposit(density: &[Atomic<u32>], particles: &[Particle]) {
    let Some(particle) = particles.get(thread::index()) else { return };
    for ([along, u, v], share) in corners(in_light(particle.place)) {
        density[(along * CELLS + u) * CELLS + v].fetch_add((256.0 * share * (1.0 - particle.age)) as u32);
    }
}

/// The part of the light that reaches a point. `above` is the smoke along each ray up to each cell.
fn light(above: View<f32, 3>, place: [f32; 3]) -> f32 {
    // A cell does not shade itself.
    let [along, u, v] = in_light(place);
    math::expf(-corners([along - 1.0, u, v]).map(|(cell, share)| share * above[cell]).sum::<f32>())
}

/// Makes a lit sprite of each particle, in the given `order`.
#[kernel]
pub fn project(sprites: Output<Sprite>, order: &[usize], particles: &[Particle], above: View<f32, 3>) {
    let thickness = 9000.0 / particles.len() as f32;
    for (i, sprite) in sprites {
        let Particle { place, age } = particles[order[i]];
        let scale = FOCUS / (place[2] - CAMERA[2]);
        *sprite = Sprite {
            centre: [0.5 + scale * (place[0] - CAMERA[0]), HORIZON + scale * (CAMERA[1] - place[1])],
            radius: scale * (0.02 + 0.025 * age),
            opacity: (thickness * (1.0 - age) * (1.0 - age)).min(1.0),
            brightness: 0.22 + 0.78 * light(above, place),
        };
    }
}

/// The floor with its shadow, fading into the dark.
fn background(above: View<f32, 3>, [x, y]: [f32; 2]) -> f32 {
    let distance = FOCUS * CAMERA[1] / (y - HORIZON).max(1e-3);
    let place = [CAMERA[0] + (x - 0.5) * distance / FOCUS, 0.0, CAMERA[2] + distance];
    let pool = math::expf(-0.1 * (place[0] * place[0] + place[2] * place[2]));
    0.06 + pool * (0.12 + 0.4 * light(above, place))
}

/// Blends the sprites from the first to the last, in blocks of [`TILE`] × [`TILE`].
#[kernel(max_threads = 256)]
pub fn draw(mut image: OutputView<u8, 2>, sprites: &[Sprite], above: View<f32, 3>) {
    let (near, own, pixel) = (shared_array![u32; TILE * TILE], thread::index_in_block(), 1.0 / image.shape()[0] as f32);
    let [x, y, _] = thread::position().map(|at| (at as f32 + 0.5) * pixel);
    let middle = [thread::block_idx_x(), thread::block_idx_y()].map(|block| (block as f32 + 0.5) * TILE as f32 * pixel);
    let (mut brightness, mut clear) = (0.0, 1.0);
    for batch in sprites.chunks(32 * TILE * TILE) {
        // Each thread finds which of 32 sprites touch the block, and then all draw those.
        let touches = |sprite: &Sprite| {
            (0..2)
                .all(|axis| math::fabsf(sprite.centre[axis] - middle[axis]) < sprite.radius + 0.5 * TILE as f32 * pixel)
        };
        near.set(own, (0..32).fold(0, |bits, i| bits | u32::from(batch.get(32 * own + i).is_some_and(touches)) << i));
        thread::sync_threads();
        for word in 0..batch.len().div_ceil(32) {
            let mut bits = if clear > 0.002 { near.get(word) } else { break };
            while bits != 0 {
                let sprite = &batch[32 * word + bits.trailing_zeros() as usize];
                let [dx, dy] = [x - sprite.centre[0], y - sprite.centre[1]];
                let inside = (1.0 - (dx * dx + dy * dy) / (sprite.radius * sprite.radius)).max(0.0);
                let hidden = clear * sprite.opacity * inside * inside;
                (brightness, clear, bits) =
                    (brightness + hidden * sprite.brightness, clear - hidden, bits & (bits - 1));
            }
        }
        thread::sync_threads();
    }
    if let Some(shade) = image.own() {
        *shade = (255.0 * (brightness + clear * background(above, [x, y]))) as u8;
    }
}
