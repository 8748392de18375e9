//! `print!` and `println!` for kernels.
//!
//! `core::fmt` would make the driver's compiler take half a minute over each kernel of the crate, and give each 255
//! registers. So the format string is taken apart at compile time, and values are written by the code here.

mod decimal;
mod number;
mod values;

pub use ironwarp_macros::format_into;
pub use values::Print;

use crate::device::console;

/// As `std`'s, from a kernel. See [`println!`](crate::println).
#[macro_export]
macro_rules! print {
    ($($text:tt)*) => { $crate::text::Line::print("", |line| $crate::text::format_into!($crate, line, $($text)*)) };
}

/// As `std`'s, from a kernel. It prints numbers, `bool`, `char` and `str`, and arrays, slices, tuples, options and
/// packets of those.
///
/// A GPU's text appears when the host next waits for it. Other threads' text may come between the parts of a line that is
/// longer than 250 bytes.
#[macro_export]
macro_rules! println {
    () => { $crate::println!("") };
    ($($text:tt)*) => { $crate::text::Line::print("\n", |line| $crate::text::format_into!($crate, line, $($text)*)) };
}

/// What follows the colon in a placeholder. A character that is left out is a NUL.
#[derive(Clone, Copy)]
pub struct Spec {
    pub fill: char,
    /// `<`, `^` or `>`.
    pub align: char,
    pub plus: bool,
    pub alternate: bool,
    pub zeros: bool,
    pub width: usize,
    pub precision: Option<usize>,
    /// One of `?xXobeE`.
    pub kind: char,
}

/// Text on its way out.
pub struct Line {
    bytes: [u8; 256],
    len: usize,
    /// While a value is measured for its padding, its characters so far. Nothing is written then.
    measured: Option<usize>,
    #[cfg(test)]
    written: std::string::String,
}

impl Line {
    #[inline(always)]
    fn new() -> Self {
        Self {
            bytes: [0; 256],
            len: 0,
            measured: None,
            #[cfg(test)]
            written: std::string::String::new(),
        }
    }

    #[inline(always)]
    pub fn print(end: &str, fill: impl FnOnce(&mut Self)) {
        let mut line = Self::new();
        fill(&mut line);
        line.text(end);
        line.flush();
    }

    fn flush(&mut self) {
        let len = core::mem::take(&mut self.len);
        #[cfg(test)]
        self.written.push_str(str::from_utf8(&self.bytes[..len]).unwrap());
        self.bytes[len] = 0;
        if cfg!(not(test)) {
            console::write(&self.bytes[..=len]);
        }
    }

    #[inline(never)]
    fn push(&mut self, character: char) {
        if let Some(count) = &mut self.measured {
            *count += 1;
        } else if character != '\0' {
            if self.len + 5 > self.bytes.len() {
                self.flush();
            }
            self.len += character.encode_utf8(&mut self.bytes[self.len..]).len();
        }
    }

    #[inline(never)]
    pub fn text(&mut self, text: &str) {
        text.chars().for_each(|character| self.push(character));
    }

    /// Writes a `sign` and what `body` writes, as wide as `spec` says. A number goes to the right unless it says otherwise.
    #[inline(always)]
    fn padded(&mut self, spec: &Spec, sign: Option<[&str; 2]>, body: impl Fn(&mut Self)) {
        let (mut before, mut zeros, mut after) = (0, 0, 0);
        self.measured = Some(0);
        loop {
            (0..before).for_each(|_| self.push(spec.fill));
            sign.into_iter().flatten().for_each(|part| self.text(part));
            (0..zeros).for_each(|_| self.push('0'));
            body(self);
            (0..after).for_each(|_| self.push(spec.fill));
            let Some(spare) = self.measured.take().map(|len| spec.width.saturating_sub(len)) else { return };
            (before, zeros, after) = match (spec.align, sign.is_some()) {
                (_, true) if spec.zeros => (0, spare, 0),
                ('^', _) => (spare / 2, 0, spare.div_ceil(2)),
                ('>', _) | ('\0', true) => (spare, 0, 0),
                _ => (0, 0, spare),
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use std::format;

    use super::*;
    use crate::math::philox;

    macro_rules! as_std {
        ($($text:tt)*) => {{
            let mut owned = Line::new();
            let line = &mut owned;
            format_into!(crate, line, $($text)*);
            line.flush();
            assert_eq!(owned.written, format!($($text)*));
        }};
    }

    #[test]
    fn every_part_of_a_format_string_means_what_it_does_in_std() {
        let (x, name, width, long) = (-42i32, "warp", 9, [1.5f32; 200]);
        as_std!("plain {{}} % é");
        as_std!("{} {1} {0} {x} {y} {}", 1u8, u128::MAX, y = i64::MIN);
        as_std!("{x:6}|{x:<6}|{x:*^7}|{x:06}|{:+}|{x:x}|{:#010b}|{:#X}|{:o}|{x:width$}", 5, 5u16, 255usize, 8);
        as_std!("{name:7}|{name:>7}|{name:.2}|{name:?}|{:?}|{:?}|{:é^5}|{:7}|", "a\"\n'\\", '\'', 'ß', true);
        as_std!(
            "{:?} {:5.1?} {:?} {:?} {:?}",
            [[1, 2], [3, 4]],
            &long[..2],
            (1, "a", 2.0),
            (Some(1), None::<u8>),
            (1,)
        );
        as_std!("{long:?} {:.*} {1:0$.p$} {:e} {:.1e}", 7, 2.5f32, 1200, -1250i16, p = 2);
    }

    #[test]
    fn floats_print_as_in_std() {
        let special = [0.0, -0.0, 1.0, 0.5, 1.5, 2.5, 0.125, 9.995, 99.5, 1e-4, 1e16, 1e23, 5e-324, 0.3, 2e-308];
        let random = (0..1500).map(|i| philox(7, 0, i)).flat_map(|[a, b, c, _]| {
            let power = 2f64.powi(c as i32 % 140);
            [f64::from_bits(u64::from(a) << 32 | u64::from(b)), f32::from_bits(a).into(), f64::from(b) / 1024.0, power]
        });
        for x in special.into_iter().chain([f64::MAX, f64::MIN_POSITIVE, f64::NAN, f64::NEG_INFINITY]).chain(random) {
            let y = x as f32;
            as_std!("{x} {x:?} {x:e} {x:.0} {x:+.2} {x:012.3?} {x:.3E} {x:.0e} {y} {y:?} {y:e} {y:>30.20}");
        }
    }
}
