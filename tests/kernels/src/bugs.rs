//! Kernels with planted bugs. A comment marks the line that each report must name.

use ironwarp_gpu::prelude::*;

#[kernel]
pub fn past_a_slice(dest: Output<f32>, a: &[f32]) {
    for (i, dest) in dest {
        *dest = a[i + 1]; // past_a_slice
    }
}

#[kernel]
pub unsafe fn past_an_output(mut dest: Output<f32>) {
    unsafe { *dest.get_unchecked_mut(thread::index()) = 1.0 }; // past_an_output
}

#[kernel]
pub unsafe fn past_a_view(mut dest: Output<f32>, x: View<f32, 2>) {
    let value = unsafe { *x.get_unchecked([0, thread::index()]) }; // past_a_view
    *dest.own().unwrap() = value;
}

#[kernel]
pub unsafe fn past_shared_memory() {
    unsafe { shared_array![f32; 40].set_unchecked(thread::index_in_block(), 1.0) }; // past_shared_memory
}

#[kernel]
pub unsafe fn past_a_pointer(dest: *mut f32, a: *const f32) {
    unsafe { *dest.add(thread::index()) = *a.add(thread::index()) };
}

#[kernel]
pub fn read_without_a_barrier(mut dest: Output<u32>) {
    let (slots, own) = (shared_array![u32; 64], thread::index_in_block());
    slots.set(own, own as u32); // read_without_a_barrier
    *dest.own().unwrap() = slots.get(63 - own); // read_without_a_barrier: other
}

#[kernel]
pub fn write_without_a_barrier(mut dest: Output<u32>) {
    let (slots, own) = (shared::dynamic::<u8>(), thread::index_in_block());
    for round in 0..2 {
        slots.set(own, round); // write_without_a_barrier
        thread::sync_threads();
        *dest.own().unwrap() += u32::from(slots.get(own | 1)); // write_without_a_barrier: other
    }
}

#[kernel]
pub fn warp_barrier_across_warps(mut dest: Output<u32>) {
    let (slots, own) = (shared_array![u32; 64], thread::index_in_block());
    slots.set(own, 1); // warp_barrier_across_warps: other
    warp::sync_warp();
    *dest.own().unwrap() = slots.get(own ^ 32); // warp_barrier_across_warps
}

#[kernel]
pub fn plain_read_of_a_counter(mut dest: Output<u32>) {
    let counter = shared_array![u32; 1];
    counter.atomic(0).store(0);
    thread::sync_threads();
    counter.atomic(0).fetch_add(1); // plain_read_of_a_counter: other
    if thread::index() == 63 {
        *dest.own().unwrap() = counter.get(0); // plain_read_of_a_counter
    }
}

#[kernel]
pub fn unwritten(mut dest: Output<u32>) {
    let (slots, own) = (shared_array![u32; 64], thread::index_in_block());
    // The first block writes them all, which must not count for the second.
    if thread::index() < 100 {
        slots.set(own, 1);
    }
    thread::sync_threads();
    *dest.own().unwrap() = slots.get(own); // unwritten
}

#[kernel]
pub fn return_before_a_barrier(len: usize) {
    if thread::index() >= len {
        return;
    }
    thread::sync_threads(); // return_before_a_barrier
}

#[kernel]
pub fn two_barriers(mut dest: Output<u32>) {
    if thread::thread_idx_y() < 3 {
        thread::sync_threads(); // two_barriers
    } else {
        *dest.own().unwrap() = 1;
        thread::sync_threads(); // two_barriers: other
    }
}

#[kernel]
pub fn half_a_shuffle(mut dest: Output<u32>) {
    if warp::lane_id() < 16 {
        *dest.own().unwrap() = warp::shuffle_xor(1, 1); // half_a_shuffle
    }
}

#[kernel]
pub fn assertion(limit: f32) {
    let [x, y, z] = thread::position();
    assert!([x, y, z] != [37, 5, 3], "{limit} is too high"); // assertion
}

#[device]
fn wait_for_all() {
    thread::sync_threads(); // helper_in_both_arms
}

#[kernel]
pub fn helper_in_both_arms(mut dest: Output<u32>) {
    if thread::index() < 32 {
        wait_for_all();
    } else {
        *dest.own().unwrap() = 1;
        wait_for_all();
    }
}

#[kernel]
pub fn shuffle_meets_ballot(mut dest: Output<u32>) {
    *dest.own().unwrap() = if warp::lane_id() < 16 {
        warp::shuffle(1, 0) // shuffle_meets_ballot
    } else {
        warp::ballot(true) // shuffle_meets_ballot: other
    };
}

#[kernel]
pub unsafe fn neighbours_element(mut dest: Output<u32>, has_barrier: bool) {
    *dest.own().unwrap() = 1; // neighbours_element: other
    if has_barrier {
        thread::sync_threads();
    }
    unsafe { *dest.get_mut(thread::index() ^ 1) += 1 }; // neighbours_element
}

#[kernel]
pub unsafe fn one_element_for_all_blocks(mut dest: OutputView<u32, 2>) {
    if thread::index_in_block() == 0 {
        unsafe { *dest.get_mut([0, 0]) += 1 }; // one_element_for_all_blocks
    }
}

#[kernel]
pub fn own_in_each_first_thread(mut totals: Output<u32>) {
    let total = block::sum(1);
    if let (0, Some(own)) = (thread::index_in_block(), totals.own()) {
        *own = total;
    }
}

#[kernel]
pub fn adds_to_its_output(dest: Output<f32>) {
    dest.into_iter().for_each(|(_, sum)| *sum += 1.0);
}
