//! The merges of Cuppen's divide and conquer: the eigenproblem of diag(d) + z zᵀ.
//!
//! The elements of d are called poles, and those of z weights. The whole matrix has a norm near 1. Nothing is sorted or packed in
//! memory: each pole keeps its slot, and the eigenvalue just above it takes that slot too. So no size depends on the data.

use super::field::Part;
use super::{strided, warp_sum};
use crate::device::grid;
use crate::device::memory::Global;
use crate::kernels::block::{global_index, partners};
use crate::kernels::{THREADS, WARP};
use crate::math::select;
use crate::thread;

/// Dense arrays with `size` slots for each of `count` merges.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Merges {
    pub count: u64,
    pub size: u32,
    pub poles: u64,
    pub weights: u64,
    /// The slots in the poles' rising order, as i64.
    pub order: u64,
    /// What deflation makes of the poles and the weights. A weight of zero marks an eigenvalue that is finished.
    pub deflated_poles: u64,
    pub deflated_weights: u64,
    /// The two slots of each rotation that deflation made, as i32. After the last comes a pair of equal slots.
    pub rotated_slots: u64,
    /// Each rotation's cosine and sine.
    pub rotations: u64,
    /// An eigenvalue is its origin, the nearer pole, plus its offset. Kept apart, they give its distance to any pole accurately.
    pub origins: u64,
    pub offsets: u64,
    /// A matrix of eigenvectors for each merge.
    pub vectors: u64,
    /// The slot of the launch's first warp, counted over all merges.
    pub first_slot: u64,
}

impl Merges {
    /// The first slot of a merge in one of the arrays.
    #[inline(always)]
    fn slots<V: Copy>(&self, array: u64, merge: u64) -> Global<V> {
        Global::at(array).offset((merge * u64::from(self.size)) as i64)
    }
}

entry_per_field!(deflation_kernel(Merges) = deflate, THREADS; deflate_f32, deflate_f64);
entry_per_field!(roots_kernel(Merges) = find_root, THREADS; secular_roots_f32, secular_roots_f64);
entry_per_field!(rotation_kernel(Merges) = rotate_back, THREADS; rotate_back_f32, rotate_back_f64);

/// Sets aside each pole whose weight is negligible, and of two poles that nearly coincide, rotates one's weight into the other's.
/// Each decision depends on the one before, so a thread takes a whole merge.
///
/// # Safety
/// There must be a thread for each merge.
#[inline(always)]
unsafe fn deflate<R: Part>(p: &Merges) {
    let merge = global_index();
    if merge >= p.count {
        return;
    }
    let tolerance = R::EPSILON;
    let at = |array: u64, slot: u32| p.slots::<R>(array, merge).offset(slot.into());
    let finish = |slot: u32, pole: R, weight: R| {
        at(p.deflated_poles, slot).write(pole);
        at(p.deflated_weights, slot).write(weight);
    };
    let rotated_slots = p.slots::<[u32; 2]>(p.rotated_slots, merge);
    let mut rotations = 0;
    // The last pole that has a weight, which may yet be rotated.
    let mut open: Option<(u32, R, R)> = None;

    grid::wait_for_earlier_kernels();
    for rank in 0..p.size {
        let slot = p.slots::<i64>(p.order, merge).offset(rank.into()).read() as u32;
        let mut pole = at(p.poles, slot).read();
        let mut weight = at(p.weights, slot).read();
        if weight.magnitude() <= tolerance {
            finish(slot, pole, R::ZERO);
            continue;
        }
        if let Some((open_slot, open_pole, open_weight)) = open {
            let gap = pole - open_pole;
            let squares = weight.fma(weight, open_weight * open_weight);
            if (gap * weight * open_weight).magnitude() <= tolerance * squares {
                let length = squares.root();
                let cosine = weight / length;
                let sine = open_weight / length;
                let moved = sine * sine * gap;
                finish(open_slot, open_pole + moved, R::ZERO);
                (pole, weight) = ((pole - moved).at_least(open_pole), length);
                rotated_slots.offset(rotations).write([open_slot, slot]);
                p.slots::<[R; 2]>(p.rotations, merge).offset(rotations).write([cosine, sine]);
                rotations += 1;
            } else {
                finish(open_slot, open_pole, open_weight);
            }
        }
        open = Some((slot, pole, weight));
    }
    if let Some((slot, pole, weight)) = open {
        finish(slot, pole, weight);
    }
    rotated_slots.offset(rotations).write([0, 0]);
}

/// No root takes more bisections: a dozen find its exponent, and one more finds each bit.
pub const MAX_BISECTIONS: u32 = 80;

/// Finds the root of 1 + Σ zᵢ² / (dᵢ − λ) that lies between a pole and the next. A warp takes one root.
///
/// Bisection takes ten times the steps of the usual rational iterations. It cannot fail, and is still a small part of the whole.
///
/// # Safety
/// The merges must have been deflated.
#[inline(always)]
unsafe fn find_root<R: Part>(p: &Merges) {
    let index = p.first_slot + global_index() / u64::from(WARP);
    let merge = index / u64::from(p.size);
    if merge >= p.count {
        return;
    }
    let lane = thread::thread_idx_x() % WARP;
    let own_slots = || strided(lane..p.size, WARP);
    let pole_and_weight = |slot: u32| {
        let at = |array: u64| p.slots::<R>(array, merge).offset(slot.into()).read();
        (at(p.deflated_poles), at(p.deflated_weights))
    };
    let finish = |origin: R, offset: R| {
        Global::at(p.origins).offset(index as i64).write_if(lane == 0, origin);
        Global::at(p.offsets).offset(index as i64).write_if(lane == 0, offset);
    };
    let secular = |origin: R, offset: R| {
        let mut sum = R::ZERO;
        for (pole, weight) in own_slots().map(pole_and_weight) {
            sum = sum + weight * weight / select(weight == R::ZERO, R::ONE, (pole - origin) - offset);
        }
        R::ONE + warp_sum(sum)
    };

    grid::wait_for_earlier_kernels();
    let (own_pole, own_weight) = pole_and_weight((index % u64::from(p.size)) as u32);
    if own_weight == R::ZERO {
        return finish(own_pole, R::ZERO);
    }
    let mut next_pole = R::INFINITY;
    let mut squares = R::ZERO;
    for (pole, weight) in own_slots().map(pole_and_weight) {
        next_pole = select((weight != R::ZERO) & (pole > own_pole), next_pole.at_most(pole), next_pole);
        squares = weight.fma(weight, squares);
    }
    for step in 0..WARP.ilog2() {
        next_pole = next_pole.at_most(partners(next_pole, 1 << step));
    }
    let squares = warp_sum(squares);

    // The function rises from −∞ at one pole to +∞ at the next. The last root is within ‖z‖² of its pole.
    let is_last = next_pole == R::INFINITY;
    let mut far = select(is_last, squares + squares, (next_pole - own_pole) * R::of(0.5));
    let is_nearer_next = secular(own_pole, far) < R::ZERO && !is_last;
    let origin = select(is_nearer_next, next_pole, own_pole);
    let mut near = R::NEGLIGIBLE;
    let between =
        |near: R, far: R| if far > near * R::of(4.0) { near.root() * far.root() } else { (near + far) * R::of(0.5) };
    while let middle = between(near, far)
        && near < middle
        && middle < far
    {
        if (secular(origin, middle.negated_if(is_nearer_next)) < R::ZERO) == is_nearer_next {
            far = middle;
        } else {
            near = middle;
        }
    }
    finish(origin, far.negated_if(is_nearer_next));
}

/// Applies deflation's rotations to the rows of the eigenvectors, the last one first. A thread takes one column.
///
/// # Safety
/// The merges must have been deflated, and there must be a thread for each slot.
#[inline(always)]
unsafe fn rotate_back<R: Part>(p: &Merges) {
    let size = u64::from(p.size);
    let merge = global_index() / size;
    if merge >= p.count {
        return;
    }
    let column = Global::<R>::at(p.vectors).offset((merge * size * size + global_index() % size) as i64);
    let rotated_slots = p.slots::<[u32; 2]>(p.rotated_slots, merge);

    grid::wait_for_earlier_kernels();
    let mut rotations = 0;
    while let [first, second] = rotated_slots.offset(rotations).read()
        && first != second
    {
        rotations += 1;
    }
    for rotation in (0..rotations).rev() {
        let [first, second] = rotated_slots.offset(rotation).read();
        let [cosine, sine] = p.slots::<[R; 2]>(p.rotations, merge).offset(rotation).read();
        let first = column.offset(i64::from(first) * size as i64);
        let second = column.offset(i64::from(second) * size as i64);
        let x = first.read();
        let y = second.read();
        first.write(cosine.fma(x, sine * y));
        second.write(cosine.fma(y, -(sine * x)));
    }
}
