//! Small kernels that each leave out one wait of an asynchronous pipeline, and the emulator's report on each.

use std::collections::BTreeMap;

use ironwarp_gpu::device::emulation::ENTRY_POINTS;
use ironwarp_gpu::device::tensor_units::{self, LeftOperand, Queue, SharedOperand, Source};
use ironwarp_gpu::math::DType;
use ironwarp_gpu::{shared, thread};

use super::machine::Job;
use super::{block, no_holes};
use crate::plan::launch::Geometry;

/// The bytes of the one stage, which is 64 lines in the 128-byte swizzle. The barriers follow it.
const STAGE: u32 = 64 * 128;
const FULL: u32 = STAGE;
const EMPTY: u32 = STAGE + 8;
const CONSUMERS: u32 = 128;

/// Runs one cluster of a warpgroup and a producer warp. `kernel` gets the address of a stage's worth of bf16 ones.
fn run(blocks: u32, kernel: impl Fn(u64)) -> Result<(), String> {
    let ones = vec![u128::MAX / 0xffff * 0x3f80; STAGE as usize / 16];
    let address = ones.as_ptr() as u64;
    let job = Job {
        title: &|| "kernel".to_owned(),
        geometry: Geometry { blocks: [blocks, 1, 1], threads: [CONSUMERS + 32, 1, 1], shared_bytes: STAGE + 16 },
        cluster_size: blocks as usize,
        tier: crate::Tier::Sm90a,
        maps: &[],
        entry_points: ENTRY_POINTS,
        thread: &|| kernel(address),
        buffers: &BTreeMap::from([(address, STAGE as usize)]),
        fill: &no_holes,
        guards: &[],
        shadowed: true,
    };
    block::run(&job, 0..blocks.into())
}

fn assert_reports(outcome: Result<(), String>, parts: &[&str]) {
    let report = outcome.expect_err(parts[0]);
    assert!(parts.iter().all(|part| report.contains(part)), "{report}");
}

/// Starts the product of the stage's first 16 columns with their own transpose.
fn multiply(sums: &mut [f32; 8]) {
    let stage = SharedOperand { descriptor: 1 << 62 | (1024 / 16) << 32, is_k_major: true };
    tensor_units::with(|units, at| {
        units.multiply_tiles(DType::BF16, sums, LeftOperand::Shared(stage), stage, at);
        units.commit(Queue::Products);
    });
}

#[derive(Clone, Copy, PartialEq)]
enum Mistake {
    None,
    NoWaitForData,
    NoWaitForRoom,
    NoWaitForProducts,
    OnlyOwnBlockReleased,
    TooManyBytesExpected,
    TooFewBytesExpected,
    NoDrain,
}

/// Each block loads its share of the stage for all blocks, three times, and multiplies from it.
fn pipeline(blocks: u32, mistake: Mistake) -> Result<(), String> {
    const STEPS: u32 = 3;
    let share = STAGE / blocks;
    let releasers = if mistake == Mistake::OnlyOwnBlockReleased { 1 } else { blocks };
    let expected = match mistake {
        Mistake::TooManyBytesExpected => STAGE + 16,
        Mistake::TooFewBytesExpected => share,
        _ => STAGE,
    };
    run(blocks, |address| {
        tensor_units::with(|units, at| {
            let own = thread::thread_idx_x();
            let rank = thread::block_idx_x();
            if own == 0 {
                units.init_barrier(FULL, 1, at);
                units.init_barrier(EMPTY, releasers * CONSUMERS / 32, at);
            }
            units.sync_cluster(at);
            if own == CONSUMERS {
                for step in 0..STEPS {
                    if mistake != Mistake::NoWaitForRoom {
                        units.wait_for_phase(EMPTY, (step + 1) % 2, at);
                    }
                    units.arrive(FULL, None, expected, at);
                    units.load(rank * share, Source::Bytes { address, len: share }, FULL, Some((1 << blocks) - 1), at);
                }
                if mistake != Mistake::NoDrain {
                    units.wait_for_phase(EMPTY, (STEPS + 1) % 2, at);
                }
            } else if own < CONSUMERS {
                let mut sums = [0.0; 8];
                for step in 0..STEPS {
                    if mistake != Mistake::NoWaitForData || step == 0 {
                        units.wait_for_phase(FULL, step % 2, at);
                    } else {
                        // This one ends as the data is sent, and so says nothing of its arrival.
                        units.wait_for_phase(EMPTY, (step + 1) % 2, at);
                    }
                    multiply(&mut sums);
                    units.wait_for_groups(Queue::Products, u32::from(mistake == Mistake::NoWaitForProducts), at);
                    if own % 32 < releasers {
                        units.arrive(EMPTY, (releasers > 1).then_some(own % 32), 0, at);
                    }
                }
                assert_eq!(sums, [16.0 * STEPS as f32; 8]);
            }
        });
    })
}

#[test]
fn a_right_pipeline_passes() {
    assert_eq!(pipeline(1, Mistake::None), Ok(()));
    assert_eq!(pipeline(2, Mistake::None), Ok(()));
}

#[test]
fn a_stage_that_is_read_before_it_has_arrived_is_reported() {
    assert_reports(pipeline(1, Mistake::NoWaitForData), &["byte", "may still be"]);
    // The first block multiplies before the second has sent its share, so it is that copy which meets the race.
    assert_reports(pipeline(2, Mistake::TooFewBytesExpected), &["block 1", "byte 4096", "still be reading"]);
}

#[test]
fn a_stage_that_is_reused_too_early_is_reported() {
    assert_reports(pipeline(1, Mistake::NoWaitForRoom), &["its copy reuses byte 0", "too early"]);
    assert_reports(pipeline(1, Mistake::NoWaitForProducts), &["too early: the product", "still be reading"]);
    assert_reports(pipeline(2, Mistake::OnlyOwnBlockReleased), &["its copy reuses", "too early"]);
}

#[test]
fn a_barrier_that_never_opens_is_reported() {
    assert_reports(pipeline(2, Mistake::TooManyBytesExpected), &["a deadlock"]);
}

#[test]
fn a_signal_to_a_block_that_has_ended_is_reported() {
    assert_reports(pipeline(2, Mistake::NoDrain), &["of its cluster has ended"]);
}

#[test]
fn a_thread_sees_an_asynchronous_copy_after_its_wait_and_a_barrier() {
    let copy_and_read = |pending, syncs| {
        run(1, |address| {
            let own = thread::thread_idx_x();
            tensor_units::with(|units, at| {
                units.copy_packet(16 * own, address, 16, at);
                units.commit(Queue::Copies);
                units.wait_for_groups(Queue::Copies, pending, at);
            });
            if syncs {
                thread::sync_threads();
            }
            assert_eq!(shared::dynamic::<u16>().get(0), 0x3f80);
        })
    };
    assert_eq!(copy_and_read(0, true), Ok(()));
    assert_reports(copy_and_read(1, true), &["thread 0", "it reads byte 0", "before it has arrived"]);
    assert_reports(copy_and_read(0, false), &["thread 1", "before it has arrived"]);
}

#[test]
fn the_tensor_cores_see_a_write_after_a_fence() {
    let write_and_multiply = |fences| {
        run(1, |_| {
            let own = thread::thread_idx_x();
            if own == 0 {
                (0..STAGE as usize / 4).for_each(|word| shared::dynamic::<u32>().set(word, 0));
                if fences {
                    tensor_units::with(|units, _| units.publish_writes());
                }
            }
            thread::sync_threads();
            if own < CONSUMERS {
                multiply(&mut [0.0; 8]);
            }
        })
    };
    assert_eq!(write_and_multiply(true), Ok(()));
    assert_reports(write_and_multiply(false), &["may not see byte 0", "proxy fence"]);
}
