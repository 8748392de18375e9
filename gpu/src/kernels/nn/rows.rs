//! Teams of threads, each of which goes over one row of some dense matrices. The rows are whole, aligned packets.

use core::array::from_fn;

use super::lanes::{Lanes, lanes, widened};
use crate::device::memory::Global;
use crate::kernels::block;
use crate::math::{Element, cast};
use crate::thread;

/// The packets that a thread keeps in flight.
pub const UNROLL: usize = 3;

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Teams {
    pub rows: u64,
    pub packets: u32,
    /// Two to the power of this many threads share a row.
    pub team_bits: u32,
}

/// A thread's share of a row.
pub(super) struct Share {
    teams: Teams,
    pub row: i64,
    pub member: u32,
    /// The row's packets. It is 0 past the last row.
    pub packets: u32,
}

impl Share {
    #[inline(always)]
    pub fn new(teams: Teams) -> Self {
        let row = block::global_index() >> teams.team_bits;
        let member = thread::thread_idx_x() & ((1 << teams.team_bits) - 1);
        Self { teams, row: row as i64, member, packets: if row < teams.rows { teams.packets } else { 0 } }
    }

    #[inline(always)]
    pub fn packet<T: Element>(&self, matrix: u64, index: u32) -> Global<T::Packet> {
        Global::at(matrix).offset(self.row * i64::from(self.teams.packets) + i64::from(index))
    }

    /// Calls `visit` with the index of each of the thread's packets, and with its values in each of the `matrices`.
    #[inline(always)]
    pub unsafe fn for_each<T: Element, const N: usize>(
        &self,
        matrices: [u64; N],
        mut visit: impl FnMut(u32, [Lanes<T>; N]),
    ) {
        let mut first = self.member;
        while first < self.packets {
            let index = |turn: usize| first + ((turn as u32) << self.teams.team_bits);
            let loaded: [[T::Packet; N]; UNROLL] = from_fn(|turn| {
                from_fn(|i| self.packet::<T>(matrices[i], index(turn)).read_or_zero(index(turn) < self.packets))
            });
            unrolled!(UNROLL, |turn| if index(turn) < self.packets {
                visit(index(turn), from_fn(|i| widened::<T>(loaded[turn][i])));
            });
            first = index(UNROLL);
        }
    }

    /// Joins the values of the row's threads. The whole block must call it.
    #[inline(always)]
    pub unsafe fn combine<W: Copy>(&self, own: W, join: impl Fn(W, W) -> W) -> W {
        block::combine(own, 1..1 << self.teams.team_bits, join)
    }

    /// The mean over the row of what each thread has summed. The whole block must call it.
    #[inline(always)]
    pub unsafe fn mean<T: Element>(&self, sums: Lanes<T>) -> T::Wide {
        let own = sums[1..lanes::<T>()].iter().fold(sums[0], |total, &sum| total + sum);
        self.combine(own, |a, b| a + b) / cast(self.teams.packets * lanes::<T>() as u32)
    }
}
