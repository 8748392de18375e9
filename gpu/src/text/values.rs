//! The types that a kernel can print.

use bytemuck::Pod;

use super::number::Float;
use super::{Line, Spec};
use crate::Packet;

#[diagnostic::on_unimplemented(
    message = "a kernel cannot print `{Self}`",
    note = "it prints numbers, `bool`, `char` and `str`, and arrays, slices, tuples, options and packets of those"
)]
pub trait Print {
    fn print(&self, line: &mut Line, spec: &Spec);
}

/// `$T` prints as `$body` says.
macro_rules! prints {
    ($([$($generics:tt)*] $T:ty: |$value:pat_param, $line:ident, $spec:ident| $body:expr;)*) => {$(
        impl<$($generics)*> Print for $T {
            fn print(&self, $line: &mut Line, $spec: &Spec) {
                let $value = self;
                $body
            }
        }
    )*};
}

macro_rules! numbers {
    ($($Signed:ident $Unsigned:ident),*; $($Float:ident),*) => {
        prints! {
            $([] $Signed: |&x, line, spec| line.integer(spec, x < 0, x.unsigned_abs() as _, x.cast_unsigned() as _);
            [] $Unsigned: |&x, line, spec| line.integer(spec, false, x as _, x as _);)*
            $([] $Float: |&x, line, spec| {
                let (fraction_bits, extreme) = ($Float::MANTISSA_DIGITS - 1, x != 0.0 && !(1e-4..1e16).contains(&x.abs()));
                let exponent_bits = $Float::MAX_EXP.ilog2() + 1;
                line.float(spec, Float { bits: x.to_bits().into(), fraction_bits, exponent_bits, extreme })
            };)*
        }
    };
}

numbers!(i8 u8, i16 u16, i32 u32, i64 u64, i128 u128, isize usize; f32, f64);

macro_rules! tuples {
    ($($first:ident $($rest:ident)*),*) => {$(
        #[allow(non_snake_case)]
        impl<$first: Print, $($rest: Print),*> Print for ($first, $($rest),*) {
            fn print(&self, line: &mut Line, spec: &Spec) {
                let ($first, $($rest),*) = self;
                line.text("(");
                $first.print(line, spec);
                $(line.text(", ");
                $rest.print(line, spec);)*
                line.text(if stringify!($($rest)*).is_empty() { ",)" } else { ")" });
            }
        }
    )*};
}

tuples!(A, A B, A B C, A B C D, A B C D E, A B C D E F);

prints! {
    [] bool: |&truth, line, spec| line.string(spec, if truth { "true" } else { "false" }, None);
    [] char: |c, line, spec| line.string(spec, c.encode_utf8(&mut [0; 4]), (spec.kind == '?').then_some('\''));
    [] str: |text, line, spec| line.string(spec, text, (spec.kind == '?').then_some('"'));
    [T: Print + ?Sized] &T: |value, line, spec| T::print(value, line, spec);
    [T: Print + ?Sized] &mut T: |value, line, spec| T::print(value, line, spec);
    [T: Print, const N: usize] [T; N]: |array, line, spec| array[..].print(line, spec);
    [T: Print + Pod] Packet<T>: |packet, line, spec| packet[..].print(line, spec);
    [T: Print] [T]: |values, line, spec| {
        line.text("[");
        for (index, value) in values.iter().enumerate() {
            line.text(if index == 0 { "" } else { ", " });
            value.print(line, spec);
        }
        line.text("]")
    };
    [T: Print] Option<T>: |option, line, spec| {
        let Some(value) = option else { return line.text("None") };
        line.text("Some(");
        value.print(line, spec);
        line.text(")")
    };
}

impl Line {
    #[inline(never)]
    fn string(&mut self, spec: &Spec, text: &str, quote: Option<char>) {
        let Some(quote) = quote else {
            let shown = || text.chars().take(spec.precision.unwrap_or(usize::MAX));
            return self.padded(spec, None, |line| shown().for_each(|character| line.push(character)));
        };
        self.push(quote);
        for character in text.chars() {
            let escape = match character {
                '\n' => Some('n'),
                '\r' => Some('r'),
                '\t' => Some('t'),
                '\0' => Some('0'),
                _ => Some(character).filter(|&character| character == quote || character == '\\'),
            };
            self.text(if escape.is_some() { "\\" } else { "" });
            self.push(escape.unwrap_or(character));
        }
        self.push(quote);
    }
}
