//! The merges of hierarchical clustering (Müllner, 2011). Each depends on the one before, and is little work, so one block makes
//! hundreds in a launch. Ties go to the lowest index, as in SciPy, but see [`closest_first`].

use core::array::from_fn;

use crate::device::grid;
use crate::device::memory::{Global, Shared};
use crate::kernels::{Kernel, block};
use crate::math::{DType, Real, cast};
use crate::thread;

/// A block may have fewer, down to one warp.
const MOST_THREADS: u32 = 1024;
/// The updates of f64 need more registers than so many threads would have.
const MOST_THREADS_F64: u32 = 640;
/// The loads of a row that a thread has in flight.
const UNROLL: usize = 4;
pub const NONE: u32 = u32::MAX;
pub const TIED: u32 = NONE;

/// How far a merged cluster is from another.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u32)]
pub enum Rule {
    Single,
    Complete,
    Average,
    Weighted,
    Ward,
    Centroid,
    Median,
}

impl Rule {
    /// Whether a merge can bring a cluster closer to others, so that the closest pair must always merge first.
    #[inline(always)]
    pub fn inverts(self) -> bool {
        matches!(self, Self::Centroid | Self::Median)
    }

    /// Lance and Williams's update: from a cluster's distances to `x` and `y`, theirs from each other, and the three sizes. The
    /// order of the operations fixes the rounding, and so which distances tie.
    #[inline(always)]
    pub fn merged<T: Real>(self, [dx, dy, between]: [T; 3], [nx, ny, n]: [T; 3]) -> T {
        let half = T::from_f64(0.5);
        let root = |square: T| if square < T::ZERO { T::ZERO } else { square.root() };
        match self {
            Self::Single | Self::Complete if (dx < dy) == (self == Self::Single) => dx,
            Self::Single | Self::Complete => dy,
            Self::Average => (nx * dx + ny * dy) / (nx + ny),
            Self::Weighted => half * (dx + dy),
            Self::Ward => {
                let share = T::ONE / (nx + ny + n);
                root((n + nx) * share * dx * dx + (n + ny) * share * dy * dy - n * share * between * between)
            }
            Self::Centroid => root((nx * dx * dx + ny * dy * dy - nx * ny * between * between / (nx + ny)) / (nx + ny)),
            Self::Median => root(half * (dx * dx + dy * dy) - half * half * between * between),
        }
    }
}

/// All but the last three fields are addresses.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Merging {
    /// Dense, square and symmetric. It is used up.
    pub distances: u64,
    /// A u32 for each point: the size of the cluster that has its row, or zero. Ones at first.
    pub sizes: u64,
    /// Room for one u32 more than there are points. With a rule that inverts, it starts with the nearest later point of each.
    pub chain: u64,
    /// Only for a rule that inverts: each point's distance from that neighbour.
    pub bounds: u64,
    /// Three u32, zeros at first: the merges made, the chain's length, and the point that the next search starts from. A rule that
    /// inverts has no chain, and sets the second to [`TIED`] when it stops at a tie.
    pub state: u64,
    /// Two u32 for each merge: a point of each cluster.
    pub merges: u64,
    /// The distance of each merge.
    pub heights: u64,
    pub points: u32,
    /// The launch ends when so many merges are made, or when no distance is finite.
    pub until: u32,
    pub rule: Rule,
}

#[inline(always)]
unsafe fn word(address: u64, index: u32) -> Global<u32> {
    Global::at(address).offset(index.into())
}

impl Merging {
    #[inline(always)]
    fn cell<T: Copy>(&self, row: u32, col: u32) -> Global<T> {
        Global::at(self.distances).offset(i64::from(row) * i64::from(self.points) + i64::from(col))
    }

    #[inline(always)]
    unsafe fn record<T: Real>(&self, merge: u32, x: u32, y: u32, height: T) {
        word(self.merges, 2 * merge).write(x);
        word(self.merges, 2 * merge + 1).write(y);
        Global::<T>::at(self.heights).offset(merge.into()).write(height);
    }

    /// Calls `visit` with each of this thread's clusters that is not `skipped`, its size, and its elements of some `vectors`.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "the index places the loads too")]
    unsafe fn each_cluster<T: Real, const N: usize, const SKIPPED: usize>(
        &self,
        vectors: [Global<T>; N],
        skipped: [u32; SKIPPED],
        mut visit: impl FnMut(u32, u32, [T; N]),
    ) {
        let (mut first, threads) = (thread::thread_idx_x(), thread::block_dim_x());
        while first < self.points {
            let col = |u: usize| first + u as u32 * threads;
            let wanted = |u: usize| skipped.iter().fold(col(u) < self.points, |wanted, &own| wanted & (col(u) != own));
            let sizes: [u32; UNROLL] = from_fn(|u| word(self.sizes, col(u)).read_or_zero(wanted(u)));
            let mut elements = [[T::ZERO; N]; UNROLL];
            unrolled!(UNROLL, |u| elements[u] =
                from_fn(|r| vectors[r].offset(col(u).into()).stream_or_zero(wanted(u))));
            unrolled!(UNROLL, |u| if sizes[u] != 0 {
                visit(col(u), sizes[u], elements[u]);
            });
            first += UNROLL as u32 * threads;
        }
    }

    /// Calls `visit` with each of this thread's clusters but those of `rows`, its size, and its distances from those.
    #[inline(always)]
    unsafe fn others<T: Real, const N: usize>(&self, rows: [u32; N], visit: impl FnMut(u32, u32, [T; N])) {
        self.each_cluster(from_fn(|r| self.cell(rows[r], 0)), rows, visit);
    }
}

/// The least of the block's distances, with its index. Another barrier must come before the next call.
#[inline(always)]
unsafe fn least<T: Real>(own: (T, u32)) -> (T, u32) {
    let in_warp = |mut best: (T, u32)| {
        for step in 0..5 {
            let other = (block::partners(best.0, 1 << step), block::partners(best.1, 1 << step));
            best = if (other.0 < best.0) | (other.0 == best.0) & (other.1 < best.1) { other } else { best };
        }
        best
    };
    let distances = Shared::<T>::start();
    let indices = distances.offset(32).cast::<u32>();
    let (best, thread) = (in_warp(own), thread::thread_idx_x());
    if thread % 32 == 0 {
        distances.offset(thread / 32).write(best.0);
        indices.offset(thread / 32).write(best.1);
    }
    thread::sync_threads();
    let slot = (thread % 32).min(thread::block_dim_x() / 32 - 1);
    in_warp((distances.offset(slot).read(), indices.offset(slot).read()))
}

/// Follows nearest neighbours until two clusters are each other's, and merges those.
#[inline(always)]
unsafe fn chain<T: Real>(p: &Merging) {
    let (leads, far) = (thread::thread_idx_x() == 0, T::from_f64(f64::INFINITY));
    let size = |cluster: u32| word(p.sizes, cluster).read_or(cluster != NONE, 1);
    grid::wait_for_earlier_kernels();
    let [mut made, mut len, mut first] = from_fn(|i| word(p.state, i as u32).read());
    while made < p.until {
        let [mut x, mut before] =
            from_fn(|i| word(p.chain, len.wrapping_sub(i as u32 + 1)).read_or(len > i as u32, NONE));
        // Rounding can bring a merged cluster a little closer, so that a link of the chain has been merged away.
        if (len == 0) | (len > p.points) | (size(x) == 0) | (size(before) == 0) {
            while size(first) == 0 {
                first += 1;
            }
            (x, before, len) = (first, NONE, 1);
        }
        let (link, sizes) =
            (p.cell(x, before).read_or(before != NONE, far), [size(x.min(before)), size(x.max(before))]);
        let mut own = (far, NONE);
        p.others([x], |other, _, [distance]: [T; 1]| own = if distance < own.0 { (distance, other) } else { own });
        let (distance, nearest) = least(own);
        if distance < link {
            word(p.chain, len - 1).write_if(leads, x);
            word(p.chain, len).write_if(leads, nearest);
            len += 1;
        } else if before == NONE {
            break;
        } else {
            let (x, y, real) = (x.min(before), x.max(before), cast::<u32, T>);
            p.others(
                [x, y],
                #[inline(always)]
                |other, size, [dx, dy]| {
                    let distance = p.rule.merged([dx, dy, link], [real(sizes[0]), real(sizes[1]), real(size)]);
                    p.cell(y, other).write(distance);
                    p.cell(other, y).write(distance);
                },
            );
            if leads {
                word(p.sizes, x).write(0);
                word(p.sizes, y).write(sizes[0] + sizes[1]);
                p.record(made, x, y, link);
            }
            (made, len) = (made + 1, len - 2);
        }
        thread::sync_threads();
    }
    unrolled!(3, |i| word(p.state, i as u32).write_if(leads, [made, len, first][i]));
}

/// Prim's spanning tree, whose edges are single linkage's merges. Row 0 holds each point's distance from the tree.
#[inline(always)]
unsafe fn span<T: Real>(p: &Merging) {
    let leads = thread::thread_idx_x() == 0;
    grid::wait_for_earlier_kernels();
    let (mut made, mut x) = (word(p.state, 0).read(), word(p.state, 2).read());
    while made < p.until {
        let mut own = (T::from_f64(f64::INFINITY), NONE);
        p.others([0, x], |other, _, [old, new]: [T; 2]| {
            p.cell(0, other).write_if(new < old, new);
            let distance = if new < old { new } else { old };
            own = if distance < own.0 { (distance, other) } else { own };
        });
        let (distance, nearest) = least(own);
        if nearest == NONE {
            break;
        }
        if leads {
            word(p.sizes, x).write(0);
            p.record(made, x, nearest, distance);
        }
        (made, x) = (made + 1, nearest);
        thread::sync_threads();
    }
    word(p.state, 0).write_if(leads, made);
    word(p.state, 2).write_if(leads, x);
}

/// Always merges the closest pair. Each cluster keeps a lower bound of its distance from those after it, and searches its row again
/// only when that bound is the least of all.
///
/// SciPy breaks a tie by the state of a heap, whose steps cannot run side by side. So in f64 this stops at the first tie.
#[inline(always)]
unsafe fn closest_first<T: Real>(p: &Merging) {
    let leads = thread::thread_idx_x() == 0;
    let far = T::from_f64(f64::INFINITY);
    let stops_at_ties = size_of::<T>() == 8;
    let bound = |cluster: u32| Global::<T>::at(p.bounds).offset(cluster.into());
    grid::wait_for_earlier_kernels();
    let mut made = word(p.state, 0).read();
    let mut is_tied = word(p.state, 1).read() == TIED;
    while (made < p.until) & !is_tied {
        let mut own = (far, NONE);
        p.each_cluster([bound(0)], [], |cluster, _, [bound]| own = if bound < own.0 { (bound, cluster) } else { own });
        let (between, x) = least(own);
        if x == NONE {
            break;
        }
        let y = word(p.chain, x).read();
        let sizes = [word(p.sizes, x).read(), word(p.sizes, y).read()];
        let is_current = (sizes[1] != 0) & (p.cell::<T>(x, y).read() == between);
        let stale = if is_current { y } else { x };
        let is_close = bound(y).read() == between;
        thread::sync_threads();

        let mut own = (far, NONE);
        let mut offer =
            |other: u32, distance: T| own = if (other > stale) & (distance < own.0) { (distance, other) } else { own };
        let mut sees_tie = is_current & is_close;
        if is_current {
            let real = cast::<u32, T>;
            p.others(
                [x, y],
                #[inline(always)]
                |other, size, [dx, dy]| {
                    let distance = p.rule.merged([dx, dy, between], [real(sizes[0]), real(sizes[1]), real(size)]);
                    p.cell(y, other).write(distance);
                    p.cell(other, y).write(distance);
                    let old = bound(other).read();
                    sees_tie |= (dx == between) | (old == between);
                    let is_nearer = (other < y) & (distance < old);
                    bound(other).write_if(is_nearer, distance);
                    word(p.chain, other).write_if(is_nearer, y);
                    offer(other, distance);
                },
            );
        } else {
            p.others([x], |other, _, [distance]: [T; 1]| offer(other, distance));
        }
        // A distance below zero wins, and so tells the whole block of a tie.
        let (distance, nearest) = least(if stops_at_ties & sees_tie { (-T::ONE, NONE) } else { own });
        is_tied = distance < T::ZERO;
        if leads {
            bound(stale).write(distance);
            word(p.chain, stale).write(nearest);
            if is_current {
                word(p.sizes, x).write(0);
                word(p.sizes, y).write(sizes[0] + sizes[1]);
                p.record(made, x, y, between);
            }
        }
        made += u32::from(is_current);
        thread::sync_threads();
    }
    word(p.state, 0).write_if(leads, made);
    word(p.state, 1).write_if(leads & is_tied, TIED);
}

/// For f32 or f64.
pub fn kernel(dtype: DType, rule: Rule) -> Kernel<Merging> {
    match (dtype, rule) {
        (DType::F32, Rule::Centroid | Rule::Median) => {
            entry!(linkage_closest_f32(Merging) = closest_first::<f32>, MOST_THREADS, 1)
        }
        (_, Rule::Centroid | Rule::Median) => {
            entry!(linkage_closest_f64(Merging) = closest_first::<f64>, MOST_THREADS_F64, 1)
        }
        (DType::F32, Rule::Single) => entry!(linkage_span_f32(Merging) = span::<f32>, MOST_THREADS, 1),
        (DType::F32, _) => entry!(linkage_chain_f32(Merging) = chain::<f32>, MOST_THREADS, 1),
        (_, Rule::Single) => entry!(linkage_span_f64(Merging) = span::<f64>, MOST_THREADS, 1),
        _ => entry!(linkage_chain_f64(Merging) = chain::<f64>, MOST_THREADS_F64, 1),
    }
}
