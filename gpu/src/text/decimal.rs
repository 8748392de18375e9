//! The exact decimal digits of a binary number, and their rounding.

/// The smallest f64 times its largest mantissa has 769.
const MOST_DIGITS: usize = 772;

pub(super) struct Decimal {
    /// From the lowest on.
    digits: [u8; MOST_DIGITS],
    len: usize,
    /// The power of ten that the lowest digit stands for.
    lowest: i32,
}

impl Decimal {
    pub const ZERO: Self = Self { digits: [0; MOST_DIGITS], len: 0, lowest: 0 };

    /// Makes a zero `mantissa` × 2^`exponent`.
    #[inline(never)]
    pub fn set(&mut self, mantissa: u128, exponent: i32) {
        for shift in [96, 64, 32, 0] {
            self.multiply_add(1 << 32, u64::from((mantissa >> shift) as u32));
        }
        // Halving is multiplying by five, a place lower.
        let (base, mut left) = (if exponent < 0 { 5u64 } else { 2 }, exponent.unsigned_abs());
        while left > 0 {
            self.multiply_add(base.pow(left.min(24)), 0);
            left -= left.min(24);
        }
        self.lowest = exponent.min(0);
    }

    #[inline(never)]
    fn multiply_add(&mut self, factor: u64, mut carry: u64) {
        let mut place = 0;
        while place < self.len || carry > 0 {
            carry += u64::from(self.digits[place]) * factor;
            (self.digits[place], carry, place) = ((carry % 10) as u8, carry / 10, place + 1);
        }
        self.len = place;
    }

    /// The digit for 10^`power`.
    pub fn digit(&self, power: i32) -> u8 {
        self.digits.get(power.wrapping_sub(self.lowest) as usize).copied().unwrap_or(0)
    }

    /// The power of the highest digit that is not 0. For zero it is 0.
    pub fn top(&self) -> i32 {
        self.digits[..self.len].iter().rposition(|&digit| digit != 0).map_or(0, |place| self.lowest + place as i32)
    }

    /// As [`Self::top`], for the lowest.
    #[inline(never)]
    pub fn bottom(&self) -> i32 {
        self.digits[..self.len].iter().position(|&digit| digit != 0).map_or(0, |place| self.lowest + place as i32)
    }

    /// Drops the digits below 10^`power`, and then adds that if it rounds `up`.
    #[inline(never)]
    fn cut(&mut self, power: i32, up: bool) {
        let mut place = (power - self.lowest).clamp(0, self.len as i32) as usize;
        self.digits[..place].fill(0);
        if up {
            while self.digits[place] == 9 {
                (self.digits[place], place) = (0, place + 1);
            }
            self.digits[place] += 1;
            self.len = self.len.max(place + 1);
        }
    }

    /// To the nearest multiple of 10^`power`, or the even one of two.
    pub fn round(&mut self, power: i32) {
        let next = self.digit(power - 1);
        self.cut(power, next > 5 || next == 5 && (self.bottom() < power - 1 || self.digit(power) % 2 == 1));
    }

    /// To the fewest digits that lie between `low` and `high`. Those two count if they are `included`.
    pub fn shorten(&mut self, low: &Self, high: &Self, included: bool) {
        let (mut power, [mut below, mut own, mut above]) = (high.top(), [0u64; 3]);
        let (low_bottom, high_bottom) = (low.bottom(), high.bottom());
        loop {
            below = 10 * below + u64::from(low.digit(power));
            own = 10 * own + u64::from(self.digit(power));
            above = 10 * above + u64::from(high.digit(power));
            let down = own > below || included && low_bottom >= power;
            let up = above > own + 1 || above > own && (included || high_bottom < power);
            if down || up {
                return self.cut(power, up && (!down || self.digit(power - 1) >= 5));
            }
            power -= 1;
        }
    }
}
