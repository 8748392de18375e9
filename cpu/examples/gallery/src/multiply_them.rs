//! PyCUDA's first program: 400 products of host arrays, in one block.

use gallery_kernels::multiply_them;
use ironwarp::{In, Module, Out};

pub fn run(module: &Module) -> crate::Result {
    let a: Vec<f32> = (0..400u16).map(|i| f32::from(i).sin()).collect();
    let b: Vec<f32> = (0..400u16).map(|i| f32::from(i).cos()).collect();
    let mut dest = [0.0; 400];

    multiply_them::launch(module.grid(1, 400), Out(&mut dest), In(&a), In(&b))?;

    let wrong = (0..400).filter(|&i| dest[i] != a[i] * b[i]).count();
    println!("{wrong} of 400 products differ from the host's");
    Ok(())
}
