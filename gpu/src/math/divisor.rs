//! Division by a number that is known before the launch. A GPU has no instruction for integer division.

/// Divides by multiplying with the reciprocal, rounded up (Granlund and Montgomery, 1994).
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Divisor {
    pub value: u64,
    pub reciprocal: u64,
    pub shift: u64,
}

impl Divisor {
    /// `value` must be from 1 to 2⁶³.
    pub fn new(value: u64) -> Self {
        let shift = value.next_power_of_two().ilog2();
        Self { value, reciprocal: (1u128 << (63 + shift)).div_ceil(value.into()) as u64, shift: shift.into() }
    }

    /// The quotient and remainder of a number below 2⁶³.
    #[inline(always)]
    pub fn divide(self, number: u64) -> (u64, u64) {
        let quotient = ((u128::from(number << 1) * u128::from(self.reciprocal)) >> 64) as u64 >> self.shift;
        (quotient, number - quotient * self.value)
    }

    #[inline(always)]
    pub fn divide_small(self, number: u32) -> (u32, u32) {
        let (quotient, remainder) = self.divide(number.into());
        (quotient as u32, remainder as u32)
    }
}

/// A [`Divisor`] in 32 bits, which takes a third of the instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct SmallDivisor {
    pub value: u32,
    pub reciprocal: u32,
    pub shift: u32,
}

impl SmallDivisor {
    /// `value` must be from 1 to 2³¹.
    pub fn new(value: u32) -> Self {
        let shift = value.next_power_of_two().ilog2();
        Self { value, reciprocal: (1u64 << (31 + shift)).div_ceil(value.into()) as u32, shift }
    }

    /// The quotient and remainder of a number below 2³¹.
    #[inline(always)]
    pub fn divide(self, number: u32) -> (u32, u32) {
        let quotient = ((u64::from(number << 1) * u64::from(self.reciprocal)) >> 32) as u32 >> self.shift;
        (quotient, number - quotient * self.value)
    }
}

#[cfg(test)]
mod tests {
    use super::{Divisor, SmallDivisor};

    #[test]
    fn agrees_with_division_around_every_power_of_two() {
        let edges = || (1..63).flat_map(|bit| [(1u64 << bit) - 1, 1 << bit, (1 << bit) + 1, (3 << bit) / 2]);
        for value in edges() {
            for number in edges().chain([0, value - 1, i64::MAX as u64, i64::MAX as u64 / value * value - 1]) {
                assert_eq!(Divisor::new(value).divide(number), (number / value, number % value));
                if value.max(number) < 1 << 31 {
                    let [value, number] = [value as u32, number as u32];
                    assert_eq!(SmallDivisor::new(value).divide(number), (number / value, number % value));
                }
            }
        }
    }
}
