//! From four random words to a group of consecutive elements.

use core::marker::PhantomData;

use super::{Bf16, Bool, Element, F16, Scalar, cast, gauss};

/// The `last + 1` integers from `first` on.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Interval {
    pub first: i64,
    pub last: u64,
}

pub trait Distribution: 'static {
    type Value: Scalar;
    /// An array of at most 16 bytes.
    type Group: Copy + Send + AsRef<[Self::Value]>;
    const GROUP: usize = size_of::<Self::Group>() / size_of::<Self::Value>();

    fn sample(words: [u32; 4], interval: Interval) -> Self::Group;
}

/// From 0 up to, but not including, 1.
pub struct Uniform<T>(PhantomData<T>);
/// With mean 0 and variance 1.
pub struct Normal<T>(PhantomData<T>);
/// True where a word is below the interval's `last`.
pub struct Bernoulli;
/// From an interval of at most 2³² integers. Each takes 64 bits, so their chances differ by at most 2⁻³² of their size.
pub struct Integers<T>(PhantomData<T>);
/// From any interval. Each takes 128 bits.
pub struct WideIntegers;

#[inline(always)]
fn doubled([a, b, c, d]: [u32; 4]) -> [u64; 2] {
    [u64::from(b) << 32 | u64::from(a), u64::from(d) << 32 | u64::from(c)]
}

/// `word * (last + 1)`.
#[inline(always)]
fn scaled(word: u64, last: u64) -> u128 {
    u128::from(word) * u128::from(last) + u128::from(word)
}

macro_rules! singles {
    ($($type:ident: $digits:literal;)*) => {$(
        impl Distribution for Uniform<$type> {
            type Value = $type;
            type Group = [$type; 4];

            #[inline(always)]
            fn sample(words: [u32; 4], _: Interval) -> Self::Group {
                // Rounding to fewer bits must not give 1.
                const MOST: u32 = (1 << 24) - (1 << (24 - $digits));
                words.map(|word| $type::narrow((word >> 8).min(MOST) as f32 * (1.0 / (1 << 24) as f32)))
            }
        }

        impl Distribution for Normal<$type> {
            type Value = $type;
            type Group = [$type; 4];

            #[inline(always)]
            fn sample([a, b, c, d]: [u32; 4], _: Interval) -> Self::Group {
                let ([a, b], [c, d]) = (gauss::pair_f32(a, b), gauss::pair_f32(c, d));
                [a, b, c, d].map($type::narrow)
            }
        }
    )*};
}

singles! {
    F16: 11;
    Bf16: 8;
    f32: 24;
}

impl Distribution for Uniform<f64> {
    type Value = f64;
    type Group = [f64; 2];

    #[inline(always)]
    fn sample(words: [u32; 4], _: Interval) -> Self::Group {
        doubled(words).map(|word| (word >> 11) as f64 * (f64::EPSILON / 2.0))
    }
}

impl Distribution for Normal<f64> {
    type Value = f64;
    type Group = [f64; 2];

    #[inline(always)]
    fn sample(words: [u32; 4], _: Interval) -> Self::Group {
        let [radius, angle] = doubled(words);
        gauss::pair_f64(radius, angle)
    }
}

impl Distribution for Bernoulli {
    type Value = Bool;
    type Group = [Bool; 4];

    #[inline(always)]
    fn sample(words: [u32; 4], interval: Interval) -> Self::Group {
        words.map(|word| (u64::from(word) < interval.last).into())
    }
}

impl<T: Scalar> Distribution for Integers<T> {
    type Value = T;
    type Group = [T; 2];

    #[inline(always)]
    fn sample(words: [u32; 4], Interval { first, last }: Interval) -> Self::Group {
        doubled(words).map(|word| cast(first.wrapping_add((scaled(word, (last as u32).into()) >> 64) as i64)))
    }
}

impl Distribution for WideIntegers {
    type Value = i64;
    type Group = [i64; 1];

    #[inline(always)]
    fn sample(words: [u32; 4], Interval { first, last }: Interval) -> Self::Group {
        let [low, high] = doubled(words);
        [first.wrapping_add(((scaled(high, last) + (scaled(low, last) >> 64)) >> 64) as i64)]
    }
}
