//! A packet's values in the dtype that they are computed in.

use core::array::from_fn;

use crate::device::memory::{Global, PACKET};
use crate::math::Element;

/// Only as many count as a packet of `T` has.
pub(super) type Lanes<T> = [<T as Element>::Wide; PACKET as usize / 2];

pub(super) const fn lanes<T>() -> usize {
    PACKET as usize / size_of::<T>()
}

#[inline(always)]
pub(super) fn widened<T: Element>(packet: T::Packet) -> Lanes<T> {
    from_fn(|lane| packet.as_ref()[lane % lanes::<T>()].widen())
}

#[inline(always)]
pub(super) fn narrowed<T: Element>(values: Lanes<T>) -> T::Packet {
    let mut packet = T::Packet::default();
    for pair in 0..lanes::<T>() / 2 {
        packet.as_mut()[2 * pair..][..2].copy_from_slice(&T::narrow_pair([values[2 * pair], values[2 * pair + 1]]));
    }
    packet
}

/// The values of a wide `vector` that go with packet `index` of a vector of `T`, or zeros if they are not `wanted`.
#[inline(always)]
pub(super) unsafe fn read_wide<T: Element>(vector: u64, index: u32, wanted: bool) -> Lanes<T> {
    let wide_lanes = lanes::<T::Wide>();
    let count = lanes::<T>() / wide_lanes;
    let first = Global::<<T::Wide as Element>::Packet>::at(vector).offset(i64::from(index) * count as i64);
    let packets: [_; 2] =
        from_fn(|i| if i < count { first.offset(i as i64).read_or_zero(wanted) } else { Default::default() });
    from_fn(|lane| packets[lane / wide_lanes % 2].as_ref()[lane % wide_lanes])
}

/// Writes the values of a wide `vector` that go with packet `index` of a vector of `T`.
#[inline(always)]
pub(super) unsafe fn write_wide<T: Element>(vector: u64, index: u64, values: Lanes<T>) {
    let wide_lanes = lanes::<T::Wide>();
    let count = lanes::<T>() / wide_lanes;
    for i in 0..count {
        let packet = narrowed::<T::Wide>(from_fn(|lane| values[i * wide_lanes + lane % wide_lanes]));
        Global::at(vector).offset((index * count as u64) as i64 + i as i64).write(packet);
    }
}
