//! The examples, on the CPU, the emulator and a GPU if there is one.

use std::process::Command;
use std::{env, fs};

use ironwarp::Device;

use super::{built, expect};
use crate::{HostTests, Result};

pub const TESTS: HostTests = named![
    the_small_examples_are_right,
    poisson_converges_with_the_square_of_the_spacing,
    smoke_rises_and_casts_a_shadow,
    three_models_learn_and_draw_what_they_learned,
];

fn on_each_device(arguments: &[&str]) -> Result<Vec<Command>> {
    let (program, count) =
        (built(&format!("gallery{}", env::consts::EXE_SUFFIX))?, 2 + usize::from(crate::support::has_gpu()?));
    let command = |device: &&str| {
        let mut command = Command::new(&program);
        command.args(["--device", device]).args(arguments);
        command
    };
    Ok(["cpu", "emulator", "cuda"][..count].iter().map(command).collect())
}

fn the_small_examples_are_right() -> Result {
    for (example, start) in [("multiply_them", "0 of 400 products"), ("zero_copy", "0 of 1048576 sums")] {
        for mut command in on_each_device(&[example])? {
            assert!(expect(&mut command, 0, &[])?.starts_with(start));
        }
    }
    for mut command in on_each_device(&["matmul"])? {
        let error: f64 = expect(&mut command, 0, &[])?.split_whitespace().last().unwrap().parse()?;
        assert!(error > 0.0 && error < 2e-5, "{error}");
    }
    for mut command in on_each_device(&["gemm", "100"])? {
        let error: f64 = expect(&mut command, 0, &[])?.split_whitespace().nth(4).unwrap().parse()?;
        assert!(error > 0.0 && error < 4e-3, "{error}");
    }
    expect(&mut on_each_device(&["smoke", "absent/smoke.gif"])?[0], 1, &["cannot write absent/smoke.gif"]).map(drop)
}

fn poisson_converges_with_the_square_of_the_spacing() -> Result {
    for (mut coarse, mut fine) in
        on_each_device(&["poisson", "7"])?.into_iter().zip(on_each_device(&["poisson", "15"])?)
    {
        let error =
            |command| -> Result<f64> { Ok(expect(command, 0, &[])?.split_whitespace().last().unwrap().parse()?) };
        let (coarse, fine) = (error(&mut coarse)?, error(&mut fine)?);
        assert!(fine < 1e-3 && (coarse / fine - 4.0).abs() < 0.1, "{coarse} and {fine}");
    }
    Ok(())
}

fn smoke_rises_and_casts_a_shadow() -> Result {
    const SIDE: usize = 48;
    let (folder, mut animations) = (tempfile::tempdir()?, Vec::new());
    let file = folder.path().join("smoke.gif");
    let mut commands = on_each_device(&["smoke", file.to_str().unwrap(), "2", &SIDE.to_string()])?;
    // It takes the emulator a minute.
    commands.remove(1);
    for mut command in commands {
        expect(&mut command, 0, &["frame 2 of 2"])?;
        let (mut decoder, mut frames) = (gif::DecodeOptions::new().read_info(fs::File::open(&file)?)?, Vec::new());
        while let Some(frame) = decoder.read_next_frame()? {
            frames.push(frame.buffer.to_vec());
        }
        assert!(frames.len() == 2 && frames[0] != frames[1] && frames[0].len() == SIDE * SIDE);
        let row = |y: usize| &frames[1][y * SIDE..][..SIDE];
        let (sky, plume) = (row(14)[0], *row(14).iter().max().unwrap());
        assert!(sky < 30 && plume > 100, "{:?}", row(14));
        // The light comes from the left, so the floor on the right is darker than at the same distance on the left.
        assert!(row(39)[26] + 20 < row(39)[12], "{:?}", row(39));
        animations.push(frames.concat());
    }
    // A device's running sums have an order of their own, which may change a shade by one.
    assert!(animations.iter().all(|shades| shades.iter().zip(&animations[0]).all(|(a, b)| a.abs_diff(*b) <= 1)));
    Ok(())
}

fn three_models_learn_and_draw_what_they_learned() -> Result {
    const COUNT: usize = 100;
    const SIDE: usize = 16;
    let folder = tempfile::tempdir()?;
    let (data, picture) = (folder.path().to_str().unwrap(), folder.path().join("picture.png"));
    let run = |example: &str, status: i32, says: &[&str]| {
        expect(&mut on_each_device(&[example, data, picture.to_str().unwrap(), "16"])?[0], status, says)
    };
    expect(&mut on_each_device(&["lenet"])?[0], 1, &["dataset-fashion-mnist"])?;
    run("mlp", 1, &["has no train-images-idx3-ubyte", "dataset-fashion-mnist"])?;

    // The upper or the lower half of an image is bright.
    let pixels = (0..COUNT * SIDE * SIDE).map(|i| 255 * u8::from(i / (SIDE * SIDE) % 2 == i / (SIDE * SIDE / 2) % 2));
    let header = [0x803, COUNT, SIDE, SIDE, 0x801, COUNT].map(|word| (word as u32).to_be_bytes());
    let images = [header[..4].concat(), pixels.collect()].concat();
    let labels = [header[4..].concat(), [0, 1].repeat(COUNT / 2)].concat();
    for (name, bytes) in [
        ("train-images-idx3-ubyte", &images),
        ("train-labels-idx1-ubyte", &labels),
        ("t10k-images.idx3-ubyte", &images),
        ("t10k-labels.idx1-ubyte", &labels),
    ] {
        fs::write(folder.path().join(name), bytes)?;
    }
    for example in ["mlp", "lenet", "rbm"] {
        let output = run(example, 0, &[])?;
        let likelihood = |line: &str| line.split("test image ").nth(1)?.split(' ').next()?.parse().ok();
        let likelihoods: Vec<f64> = output.lines().filter_map(likelihood).collect();
        let has_learned = match example {
            "rbm" => likelihoods.len() == 5 && likelihoods[4] > likelihoods[0] + 10.0,
            _ => output.lines().nth_back(1).unwrap().ends_with("100.00%"),
        };
        assert!(has_learned, "{output}");
        assert!(ironwarp::image::load(&picture, &Device::cpu())?.std(.., 0)?.item()? > 20.0, "{example}");
        fs::remove_file(&picture)?;
    }
    Ok(())
}
