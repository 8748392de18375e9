//! The pieces that find, load and store elements.

use super::{Piece, give, take};
use crate::device::memory::Global;
use crate::device::splice::Wires;
use crate::math::{Divisor, F16, Scalar};

/// From `base`, `count` and `step` to `base + count * step`.
pub const ADVANCE: Piece = piece!("advance" => advance);

/// From a number and the fields of a [`Divisor`] to the quotient and the remainder.
pub const DIVIDE: Piece = piece!("divide" => divide);

#[inline(always)]
fn advance(wires: &mut Wires) {
    let (base, count, step) = (wires.take(), wires.take(), wires.take());
    wires.give(base.wrapping_add(count.wrapping_mul(step)));
}

#[inline(always)]
fn divide(wires: &mut Wires) {
    let number = wires.take();
    let divisor = Divisor { value: wires.take(), reciprocal: wires.take(), shift: wires.take() };
    let (quotient, remainder) = divisor.divide(number);
    wires.give(quotient);
    wires.give(remainder);
}

/// From an address to the elements there.
#[inline(always)]
unsafe fn load<T: Scalar, const LANES: usize>(wires: &mut Wires) {
    for value in Global::<[T; LANES]>::at(wires.take()).read() {
        give(wires, value);
    }
}

/// Takes an address and the elements to put there.
#[inline(always)]
unsafe fn store<T: Scalar, const LANES: usize>(wires: &mut Wires) {
    Global::<[T; LANES]>::at(wires.take()).write(core::array::from_fn(|_| take(wires)));
}

/// The load and the store of `lanes` consecutive elements of `size` bytes. They must fit a packet.
pub fn access(size: usize, lanes: usize) -> [Piece; 2] {
    macro_rules! accesses {
        ($($size:literal, $T:ty: $($lanes:literal)*;)*) => {
            match (size, lanes) {
                $($(($size, $lanes) => [
                    piece!("load", $size, $lanes => load::<$T, $lanes>),
                    piece!("store", $size, $lanes => store::<$T, $lanes>),
                ],)*)*
                _ => unreachable!("{lanes} elements of {size} bytes are no packet"),
            }
        };
    }
    accesses! {
        1, u8: 1 2 4 8 16;
        2, F16: 1 2 4 8;
        4, f32: 1 2 4;
        8, f64: 1 2;
    }
}
