//! The emulator finds each planted bug, and says where it is.

use ironwarp::{DType, Device, ErrorKind, In, InOut, Module, Out, Tensor};
use test_kernels::bugs;

use crate::support::counting;
use crate::{HostTests, Result};

pub const TESTS: HostTests = named![
    accesses_out_of_bounds,
    races_on_shared_memory,
    a_read_of_what_nothing_wrote,
    barriers_and_shuffles_that_some_threads_miss,
    a_panic_has_its_message,
    barriers_and_shuffles_that_only_look_alike,
    races_on_outputs,
    an_out_that_is_read_or_left_unwritten,
];

/// The start of the place that a comment marks.
fn line(mark: &str) -> String {
    let source = include_str!("../../kernels/src/bugs.rs");
    format!("bugs.rs:{}:", source.lines().position(|line| line.ends_with(&format!("// {mark}"))).unwrap() + 1)
}

/// Checks that the error says these parts, in this order.
#[track_caller]
fn assert_fault(outcome: ironwarp::Result<()>, parts: &[&str]) {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::KernelFault, "{error}");
    let text = error.to_string();
    parts
        .iter()
        .fold(text.as_str(), |rest, part| rest.split_once(part).unwrap_or_else(|| panic!("`{part}` in {text}")).1);
}

fn module() -> Result<Module> {
    Ok(Module::new("", &Device::emulator())?)
}

fn accesses_out_of_bounds() -> Result {
    let (module, mut out) = (module()?, [0.0; 100]);
    let grid = module.grid(2, 64);
    assert_fault(
        bugs::past_a_slice::launch(grid, Out(&mut out), In(&[0.0; 100])),
        &[
            "emulator: kernel past_a_slice: block 1, thread 35: at ",
            &line("past_a_slice"),
            "the len is 100 but the index is 100",
        ],
    );
    let matrix = counting(&[2, 70], module.device())?;
    // SAFETY: none; the emulator stops each of them.
    unsafe {
        assert_fault(
            bugs::past_an_output::launch(grid, Out(&mut out)),
            &["kernel past_an_output: block 1, thread 36", &line("past_an_output"), "index 100 is out of bounds"],
        );
        assert_fault(
            bugs::past_a_view::launch(grid, Out(&mut out), &matrix),
            &["block 1, thread 6", &line("past_a_view"), "index 70 is out of bounds: the length is 70"],
        );
        assert_fault(
            bugs::past_shared_memory::launch(grid),
            &["block 0, thread 40", &line("past_shared_memory"), "out of bounds"],
        );
        assert_fault(
            bugs::past_a_pointer::launch(grid, Out(&mut out), In(&[0.0; 100])),
            &["kernel past_a_pointer: block 1, thread 36", "bugs.rs:", "out of bounds, past the end of `dest`"],
        );
    }
    Ok(())
}

fn races_on_shared_memory() -> Result {
    let (module, mut out) = (module()?, [0; 64]);
    let grid = module.grid(1, 64).shared(64);
    let race = |outcome, name: &str, thread: u32, what: &str| {
        let (start, other) = (format!("kernel {name}: block 0, thread {thread}: at "), format!("{name}: other"));
        assert_fault(outcome, &[&start, &line(name), what, &line(&other), "with no barrier between"]);
    };
    race(
        bugs::read_without_a_barrier::launch(grid, InOut(&mut out)),
        "read_without_a_barrier",
        32,
        "a race: it writes byte 128 of a shared array, which thread 31 reads",
    );
    race(
        bugs::write_without_a_barrier::launch(grid, InOut(&mut out)),
        "write_without_a_barrier",
        1,
        "it writes byte 1 of dynamic shared memory, which thread 0 reads",
    );
    let across = bugs::warp_barrier_across_warps::launch(grid, InOut(&mut out));
    race(across, "warp_barrier_across_warps", 0, "it reads byte 128 of a shared array, which thread 32 writes");
    let counter = bugs::plain_read_of_a_counter::launch(grid, InOut(&mut out));
    race(counter, "plain_read_of_a_counter", 63, "it reads byte 0 of a shared array, which thread 0 writes");
    Ok(())
}

fn a_read_of_what_nothing_wrote() -> Result {
    assert_fault(
        bugs::unwritten::launch(module()?.grid(2, 64), Out(&mut [0; 128])),
        &[
            "kernel unwritten: block 1, thread 36",
            &line("unwritten"),
            "byte 144 of a shared array, which nothing has written",
        ],
    );
    Ok(())
}

fn barriers_and_shuffles_that_some_threads_miss() -> Result {
    for device in [Device::emulator(), Device::cpu()] {
        let (module, out) = (Module::new("", &device)?, Tensor::zeros([64], DType::U32, &device)?);
        assert_fault(
            bugs::return_before_a_barrier::launch(module.grid(3, 64), 100),
            &[
                &format!("{device}: kernel return_before_a_barrier: block 1, thread 0"),
                &line("return_before_a_barrier"),
                "only 36 of 64 threads reach this barrier: thread 36 has returned",
            ],
        );
        assert_fault(
            bugs::two_barriers::launch(module.grid(1, [8, 8]), &out),
            &[&line("two_barriers"), "only 24 of 64", "thread (0, 3) waits at", &line("two_barriers: other")],
        );
        assert_fault(
            bugs::half_a_shuffle::launch(module.grid(1, 32), &out),
            &["thread 0", &line("half_a_shuffle"), "not all lanes reach this shuffle or vote: thread 16 has returned"],
        );
    }
    Ok(())
}

fn a_panic_has_its_message() -> Result {
    for device in [Device::emulator(), Device::cpu()] {
        let module = Module::new("", &device)?;
        assert_fault(
            bugs::assertion::launch(module.grid([3, 3, 3], [16, 4, 2]), 1.5),
            &[
                "kernel assertion: block (2, 1, 1), thread (5, 1, 1)",
                &line("assertion"),
                "it panicked: 1.5 is too high",
            ],
        );
        // The device goes on.
        bugs::assertion::launch(module.grid(1, 64), 1.5)?;
    }
    Ok(())
}

fn barriers_and_shuffles_that_only_look_alike() -> Result {
    let module = module()?;
    assert_fault(
        bugs::helper_in_both_arms::launch(module.grid(1, 64), InOut(&mut [0; 64])),
        &[&line("helper_in_both_arms"), "only 32 of 64", "it comes from the branch at", "thread 32 from the branch at"],
    );
    assert_fault(
        bugs::shuffle_meets_ballot::launch(module.grid(1, 32), InOut(&mut [0; 32])),
        &[&line("shuffle_meets_ballot"), "not all lanes", "thread 16 waits at", &line("shuffle_meets_ballot: other")],
    );
    Ok(())
}

fn races_on_outputs() -> Result {
    let module = module()?;
    let mut out = [0; 128];
    let matrix = Tensor::zeros([2, 2], DType::U32, module.device())?;
    // SAFETY: with the barrier there is no race, and the emulator stops the others.
    unsafe {
        bugs::neighbours_element::launch(module.grid(2, 64), Out(&mut out), true)?;
        assert_eq!(out, [2; 128]);
        assert_fault(
            bugs::neighbours_element::launch(module.grid(2, 64), Out(&mut out), false),
            &["thread 1", &line("neighbours_element: other"), "a race", "thread 0 uses", &line("neighbours_element")],
        );
        assert_fault(
            bugs::one_element_for_all_blocks::launch(module.grid(2, 8), &matrix),
            &["block 1, thread 0", &line("one_element_for_all_blocks"), "a race", "thread 0 of block 0"],
        );
    }
    Ok(())
}

fn an_out_that_is_read_or_left_unwritten() -> Result {
    let module = module()?;
    assert_fault(
        bugs::own_in_each_first_thread::launch(module.grid(4, 32), Out(&mut [0; 4])),
        &["kernel own_in_each_first_thread: it has not written element 1 of `totals`"],
    );
    assert_fault(
        bugs::adds_to_its_output::launch(module.grid(1, 32), Out(&mut [0.0; 4])),
        &["element 0 of `dest`, or computed it from what was there"],
    );
    // The other devices do not check, but show nothing of a tensor that was dropped.
    let cpu = Module::new("", &Device::cpu())?;
    drop(Tensor::full([4], 7, DType::U32, cpu.device())?);
    let mut totals = [9; 4];
    bugs::own_in_each_first_thread::launch(cpu.grid(4, 32), Out(&mut totals))?;
    assert_eq!(totals, [32, 0, 0, 0]);
    Ok(())
}
