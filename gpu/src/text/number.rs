//! Numbers as text.

use super::decimal::Decimal;
use super::{Line, Spec};

/// A float's bits, and how many of them are its fraction and its exponent.
#[derive(Clone, Copy)]
pub(super) struct Float {
    pub bits: u64,
    pub fraction_bits: u32,
    pub exponent_bits: u32,
    /// Whether `{:?}` shows it with an exponent.
    pub extreme: bool,
}

fn sign(spec: &Spec, negative: bool) -> &'static str {
    match (negative, spec.plus) {
        (true, _) => "-",
        (false, true) => "+",
        (false, false) => "",
    }
}

impl Line {
    /// `bits` is its two's complement.
    #[inline(never)]
    pub(super) fn integer(&mut self, spec: &Spec, negative: bool, magnitude: u128, bits: u128) {
        let (prefix, width) = match spec.kind {
            'x' | 'X' => ("0x", 4),
            'o' => ("0o", 3),
            'b' => ("0b", 1),
            _ => {
                let mut value = Decimal::ZERO;
                value.set(magnitude, 0);
                let exponent = matches!(spec.kind, 'e' | 'E');
                let spec = Spec { precision: spec.precision.filter(|_| exponent), ..*spec };
                return self.decimal(&spec, negative, &mut value, exponent, 0);
            }
        };
        self.padded(spec, Some([sign(spec, false), if spec.alternate { prefix } else { "" }]), |line| {
            for place in (0..=(bits | 1).ilog2() / width).rev() {
                let digit = char::from(b"0123456789abcdef"[(bits >> (place * width)) as usize & ((1 << width) - 1)]);
                line.push(if spec.kind == 'X' { digit.to_ascii_uppercase() } else { digit });
            }
        });
    }

    #[inline(never)]
    pub(super) fn float(&mut self, spec: &Spec, Float { bits, fraction_bits, exponent_bits, extreme }: Float) {
        let (negative, most) = (bits >> (fraction_bits + exponent_bits) == 1, (1 << exponent_bits) - 1);
        let (fraction, biased) = (bits & ((1 << fraction_bits) - 1), (bits >> fraction_bits) as i32 & most);
        if biased == most {
            let (sign, name) = if fraction == 0 { (sign(spec, negative), "inf") } else { ("", "NaN") };
            return self.padded(spec, Some([sign, ""]), |line| line.text(name));
        }
        // In quarters of the last place, so that the points halfway to its neighbours are integers too.
        let quarters = 4 * u128::from(fraction | u64::from(biased > 0) << fraction_bits);
        let exponent = biased.max(1) - most / 2 - fraction_bits as i32 - 2;
        let (mut low, mut value, mut high) = (Decimal::ZERO, Decimal::ZERO, Decimal::ZERO);
        value.set(quarters, exponent);
        if spec.precision.is_none() && quarters != 0 {
            low.set(quarters - if fraction == 0 { 1 } else { 2 }, exponent);
            high.set(quarters + 2, exponent);
            value.shorten(&low, &high, fraction % 2 == 0);
        }
        let debug = spec.kind == '?' && spec.precision.is_none();
        let exponent = matches!(spec.kind, 'e' | 'E') || debug && extreme;
        self.decimal(spec, negative, &mut value, exponent, i32::from(debug && !exponent));
    }

    /// Without a precision, it has all its decimals, and `fewest` at least.
    #[inline(never)]
    fn decimal(&mut self, spec: &Spec, negative: bool, value: &mut Decimal, exponent: bool, fewest: i32) {
        let point = |value: &Decimal| if exponent { value.top() } else { 0 };
        if let Some(decimals) = spec.precision {
            value.round(point(value) - decimals as i32);
        }
        let (point, top) = (point(value), value.top());
        let decimals = spec.precision.map_or_else(|| fewest.max(point - value.bottom()), |decimals| decimals as i32);
        self.padded(spec, Some([sign(spec, negative), ""]), |line| {
            for power in (point - decimals..top.max(point) + 1).rev() {
                line.text(if power == point - 1 { "." } else { "" });
                line.push(char::from(b'0' + value.digit(power)));
            }
            if exponent {
                line.push(if spec.kind == 'E' { 'E' } else { 'e' });
                line.text(if point < 0 { "-" } else { "" });
                for unit in [100, 10, 1].into_iter().filter(|&unit| unit <= point.abs().max(1)) {
                    line.push(char::from(b'0' + (point.abs() / unit % 10) as u8));
                }
            }
        });
    }
}
