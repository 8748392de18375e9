//! The order that sorting puts each dtype in, as the order of unsigned keys.

use super::DType;

/// How the bits of an element become its key. All NaNs share the largest key, and both zeros share one too.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Order {
    /// The sign bit of a float, and otherwise zero.
    float_sign: u64,
    /// The sign bit of any type that has one.
    sign: u64,
    /// Magnitudes above this one are equal and come last.
    limit: u64,
}

impl Order {
    /// The order of a real dtype.
    pub fn of(dtype: DType) -> Self {
        let top = 1 << (8 * dtype.part().size() - 1);
        let float = |infinity| Self { float_sign: top, sign: top, limit: infinity };
        match dtype {
            DType::Bool => Self { float_sign: 0, sign: 0, limit: 0 },
            DType::U8 | DType::U16 | DType::U32 | DType::U64 => Self { float_sign: 0, sign: 0, limit: u64::MAX },
            DType::I8 | DType::I16 | DType::I32 | DType::I64 => Self { float_sign: 0, sign: top, limit: u64::MAX },
            DType::F16 => float(0x7c00),
            DType::BF16 => float(0x7f80),
            DType::F32 => float(f32::INFINITY.to_bits().into()),
            DType::F64 => float(f64::INFINITY.to_bits()),
            DType::Complex64 | DType::Complex128 => unreachable!("complex numbers are sorted part by part"),
        }
    }
}

/// The unsigned integer of an element's size.
pub trait Bits: Copy + Ord + Send + Sync + Into<u64> + 'static {
    fn key(self, order: Order) -> Self;
    /// The byte `place` from the least significant one.
    fn digit(self, place: u32) -> u32;
    /// The element that has this key. Of the zeros it is the positive one.
    fn element(self, order: Order) -> Self;
    fn wrapping_plus(self, step: u8) -> Self;
    fn from_low_bits(bits: u64) -> Self;
}

macro_rules! bits {
    ($($type:ident)*) => {$(
        impl Bits for $type {
            #[inline(always)]
            fn key(self, order: Order) -> Self {
                let [float_sign, sign, limit] = [order.float_sign, order.sign, order.limit].map(|bits| bits as Self);
                let key = if self & float_sign != 0 { self.wrapping_neg() } else { self ^ sign };
                if self & !float_sign > limit { Self::MAX } else { key }
            }

            #[inline(always)]
            fn digit(self, place: u32) -> u32 {
                (self >> (8 * place)) as u32 & 0xff
            }

            #[inline(always)]
            fn element(self, order: Order) -> Self {
                let is_negative_float = !self & order.float_sign as Self != 0;
                if is_negative_float { self.wrapping_neg() } else { self ^ order.sign as Self }
            }

            #[inline(always)]
            fn wrapping_plus(self, step: u8) -> Self {
                self.wrapping_add(step.into())
            }

            #[inline(always)]
            fn from_low_bits(bits: u64) -> Self {
                bits as Self
            }
        }
    )*};
}

bits!(u8 u16 u32 u64);
