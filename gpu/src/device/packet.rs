//! Sixteen bytes that move with one instruction.

use core::marker::PhantomData;
use core::ops::{Add, Deref, DerefMut, Div, Mul, Sub};
use core::{fmt, slice};

use bytemuck::{Pod, Zeroable};

/// As many values of `T` as fill 16 bytes, the widest load or store of a GPU. It derefs to a slice of them, and
/// arithmetic works lane by lane.
///
/// A tensor of `T` passes for a slice of packets if its length is a multiple of [`Self::LANES`].
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Packet<T>([u32; 4], PhantomData<T>);

// SAFETY: it is 16 bytes of integers.
unsafe impl<T> Zeroable for Packet<T> {}
// SAFETY: as above.
unsafe impl<T: Pod> Pod for Packet<T> {}

impl<T: Pod> Packet<T> {
    /// The number of values.
    pub const LANES: usize = {
        assert!(16usize.is_multiple_of(size_of::<T>()), "a packet holds values of 1, 2, 4, 8 or 16 bytes");
        16 / size_of::<T>()
    };

    /// The packet that has `value(lane)` in each lane.
    #[inline(always)]
    pub fn from_fn(mut value: impl FnMut(usize) -> T) -> Self {
        let mut packet = Self::zeroed();
        for lane in 0..Self::LANES {
            packet[lane] = value(lane);
        }
        packet
    }

    /// The packet that has `value` in every lane.
    #[inline(always)]
    pub fn splat(value: T) -> Self {
        Self::from_fn(|_| value)
    }

    /// Applies `function` to each lane.
    #[inline(always)]
    pub fn map(self, mut function: impl FnMut(T) -> T) -> Self {
        Self::from_fn(|lane| function(self[lane]))
    }
}

impl<T: Pod> Deref for Packet<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the lanes fill the packet, and any bits are a `T`.
        unsafe { slice::from_raw_parts(self.0.as_ptr().cast(), Self::LANES) }
    }
}

impl<T: Pod> DerefMut for Packet<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as above, and a `T` has no padding.
        unsafe { slice::from_raw_parts_mut(self.0.as_mut_ptr().cast(), Self::LANES) }
    }
}

impl<T: Pod + fmt::Debug> fmt::Debug for Packet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

macro_rules! operators {
    ($($Trait:ident $method:ident),*) => {$(
        impl<T: Pod + $Trait<Output = T>> $Trait for Packet<T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::from_fn(|lane| self[lane].$method(other[lane]))
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);
