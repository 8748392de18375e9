//! The joints between a compiled loop and the compiled pieces that the host splices into it.
//!
//! A piece reads the 64-bit registers `%in0`, `%in1`… and writes `%out0`, `%out1`…. A loop marks each hole with a line
//! `splice HOLE, INDEX;`. None of these are PTX: the host replaces them all before the driver sees the text.

#[cfg(target_arch = "nvptx64")]
use core::arch::asm;

/// Runs what the host put into hole number `HOLE`, for the element at `index`.
///
/// # Safety
/// Whatever that code needs of `index`.
#[inline(always)]
pub(crate) unsafe fn hole<const HOLE: u32>(index: u64) {
    on! {
        gpu: asm!("splice {}, {};", const HOLE, in(reg64) index),
        host: super::emulation::with(|machine| machine.splice(HOLE, index)),
    }
}

/// Where a piece takes its inputs from, and puts its outputs, in order.
#[derive(Default)]
pub(crate) struct Wires<'a> {
    #[cfg_attr(target_arch = "nvptx64", expect(dead_code))]
    pub inputs: &'a [u64],
    #[cfg_attr(target_arch = "nvptx64", expect(dead_code))]
    pub outputs: &'a mut [u64],
    pub taken: usize,
    pub given: usize,
}

macro_rules! wires {
    ($($n:literal)*) => {
        impl Wires<'_> {
            #[inline(always)]
            pub fn take(&mut self) -> u64 {
                self.taken += 1;
                on! {
                    gpu: {
                        let value;
                        match self.taken - 1 {
                            // SAFETY: a move between registers.
                            $($n => unsafe { asm!(concat!("mov.b64 {}, %in", $n, ";"), out(reg64) value) },)*
                            _ => unreachable!(),
                        }
                        value
                    },
                    host: self.inputs[self.taken - 1],
                }
            }

            #[inline(always)]
            pub fn give(&mut self, value: u64) {
                self.given += 1;
                on! {
                    gpu: match self.given - 1 {
                        // SAFETY: a move between registers.
                        $($n => unsafe { asm!(concat!("mov.b64 %out", $n, ", {};"), in(reg64) value) },)*
                        _ => unreachable!(),
                    },
                    host: self.outputs[self.given - 1] = value,
                }
            }
        }
    };
}

wires!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
