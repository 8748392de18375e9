//! Users' kernels and streams, where a test needs a process of its own: for its output, its faults or a mock driver.

use std::process::Command;
use std::{env, fs, io};

use ironwarp::{DType, Device, ErrorKind, Module, Out, Pinned, Stream, Tensor, Tier};
use test_kernels as kernels;

use super::{CHILD, child, expect};
use crate::device::interop::SAXPY;
use crate::device::tiles::TILES_PTX;
use crate::support::{PTX, assert_error, counting, test_kernels};
use crate::{HostTests, Result};

pub const TESTS: HostTests = named![
    the_emulator_prints_as_std_does,
    a_gpu_prints_the_same,
    a_panic_on_a_gpu_names_its_kernel_block_and_thread,
    ptx_that_does_not_fit_is_refused,
    each_gpu_gets_its_generations_tiles,
    streams_wait_for_each_other_only_where_they_must,
];

pub const CHILDREN: HostTests =
    named![speak_on_host, speak_on_gpu, panic_on_gpu, misfit, launch_tiles, hand_over, overlap];

fn on_gpu(name: &str) -> Result<Command> {
    test_kernels(&crate::support::gpu()?)?;
    let mut command = Command::new(env::current_exe()?);
    command.env(CHILD, name);
    Ok(command)
}

/// Runs a function that needs the GPU's context for itself.
pub fn in_own_process(name: &str) -> Result {
    expect(&mut on_gpu(name)?, 0, &[]).map(drop)
}

const SPOKEN: [f32; 3] = [0.1, -2.0 / 3.0, 1e-20];

fn speak(device: &Device) -> Result {
    let module = test_kernels(device)?;
    kernels::speak::launch(module.grid(1, 3), &Tensor::from_slice(&SPOKEN, [3], device)?, u64::MAX - 1)?;
    Ok(device.synchronize()?)
}

fn speak_on_host() -> Result {
    speak(&Device::emulator())
}

fn speak_on_gpu() -> Result {
    speak(&Device::cuda(0)?)
}

fn check_speech(command: &mut Command) -> Result {
    let (text, x) = (expect(command, 0, &[])?, SPOKEN);
    let line =
        |own: usize| format!("thread {own}: {} -0.667  1.0e-20 0xfffffffffffffffe -7 100%d \"wärp\" {x:?}", x[own]);
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    assert_eq!(lines, [format!("{:-^300}", true), line(0), line(1), line(2)]);
    Ok(())
}

fn the_emulator_prints_as_std_does() -> Result {
    check_speech(&mut child("speak_on_host", None)?)
}

fn a_gpu_prints_the_same() -> Result {
    check_speech(&mut on_gpu("speak_on_gpu")?)
}

fn a_panic_on_a_gpu_names_its_kernel_block_and_thread() -> Result {
    in_own_process("panic_on_gpu")
}

fn panic_on_gpu() -> Result {
    let gpu = Device::cuda(0)?;
    let (module, x, stream) = (test_kernels(&gpu)?, counting(&[4], &gpu)?, Stream::new(&gpu)?);
    let host = Pinned::<f32>::zeros(4, &gpu)?;
    kernels::bugs::assertion::launch(module.grid([3, 3, 3], [16, 4, 2]), 1.5)?;
    // It shows in a later call, and is not taken for that kernel's.
    let error = kernels::multiply::launch(module.covering(4), Out(&mut [0.0; 4]), &x, &x).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::KernelFault);
    assert!(error.to_string().contains("kernel assertion: block (2, 1, 1), thread (5, 1, 1): it panicked"), "{error}");
    assert_error(stream.run(|| host.tensor().assign(&x)), "context is lost");
    Ok(())
}

fn ptx_that_does_not_fit_is_refused() -> Result {
    if PTX.is_empty() {
        skip!("the suite was built without rust-src");
    }
    expect(&mut child("misfit", Some(""))?, 0, &[]).map(drop)
}

fn misfit() -> Result {
    let gpu = Device::cuda(0)?;
    let (x, y, foreign) = (counting(&[4], &gpu)?, counting(&[4], &gpu)?, Module::new(SAXPY, &gpu)?);
    let multiply = |ptx: &str, threads, shared| {
        kernels::multiply::launch(Module::new(ptx, &gpu)?.grid(1, threads).shared(shared), &y, &x, &x)
    };
    multiply(&format!("\u{feff}{}\0", PTX.replace('\n', "\r\n")), 640, 226 << 10)?;
    assert_error(multiply(PTX, 641, 0), "641 threads, and the limit is 640, by the kernel's registers");
    assert_error(multiply(PTX, 1, 227 << 10), "the limit is 231424");
    assert_error(multiply(SAXPY, 1, 0), "kernel multiply: the module has no such kernel, only saxpy");
    assert_error(multiply(&PTX.replace("// source ", "// source 1"), 1, 0), "compiled from another source");
    let hashes = |ptx: &'static str| ptx.split_once(".entry multiply(")?.1.split_once("// source ")?.1.lines().next();
    let own: Vec<_> = hashes(PTX).ok_or("the kernel has no fingerprint")?.split(' ').collect();
    let with = |changed: &[&str]| multiply(&PTX.replace(&own.join(" "), &changed.join(" ")), 1, 0);
    for (part, fault) in (1..).zip(["other sources", "other features", "other dependencies", "another layout"]) {
        assert_error(with(&[&own[..part], &["7"], &own[part + 1..]].concat()), fault);
    }
    // PTX from the first release has one hash.
    with(&own[..1])?;
    assert_eq!(Module::new(PTX, &gpu)?.grid(1, 512).occupancy("multiply")?.blocks_per_multiprocessor, 4);
    assert_error(multiply("kernels.ptx", 1, 0), "the text has no `.entry`");
    // SAFETY: nothing runs.
    let wide = unsafe { foreign.grid(1, 1).kernel("saxpy").arg(4usize).arg(2f32).arg(&x).launch() };
    assert_error(wide, "its parameters have [4, 4, 8, 8] bytes, and the arguments have [8, 4, 8]");
    let streams = (0..31).map(|_| Stream::new(&gpu)).collect::<ironwarp::Result<Vec<_>>>()?;
    assert_error(Stream::new(&gpu), "31 streams are in use");
    drop(streams);
    Ok(Stream::new(&gpu).map(drop)?)
}

fn each_gpu_gets_its_generations_tiles() -> Result {
    if PTX.is_empty() {
        skip!("the suite was built without rust-src");
    }
    for tier in Tier::ALL {
        let folder = tempfile::tempdir()?;
        let mut command = child("launch_tiles", Some(""))?;
        expect(command.env("MOCK_DRIVER_PTX", folder.path()).env("IRONWARP_MAX_ARCH", tier.to_string()), 0, &[])?;
        let modules =
            fs::read_dir(&folder)?.map(|file| fs::read_to_string(file?.path())).collect::<io::Result<Vec<_>>>()?;
        let own = modules.iter().find(|ptx| ptx.contains(".entry gemm(")).ok_or("the module was not loaded")?;
        assert!(own.contains(&format!(".target {tier}")) && own.matches(".target").count() == 1, "{tier}");
        let fused = modules.iter().filter(|ptx| ptx.contains(".entry attention_")).count();
        assert_eq!(fused, if *tier == Tier::Sm70 { 0 } else { 3 }, "{tier}");
    }
    Ok(())
}

fn launch_tiles() -> Result {
    let gpu = Device::cuda(0)?;
    let (a, c) = (Tensor::zeros([64, 64], DType::BF16, &gpu)?, Tensor::zeros([64, 64], DType::BF16, &gpu)?);
    tile_kernels::gemm::gemm::launch(Module::new(TILES_PTX, &gpu)?.grid(1, 256).all_shared(), &c, &a, &a.t())?;
    let x = a.reshape([1, 1, 64, 64])?;
    ironwarp::nn::Attention::new().forward(&x, &x, &x, None)?.gradients(&x)?;
    Ok(())
}

fn streams_wait_for_each_other_only_where_they_must() -> Result {
    let output = child("hand_over", Some("log=1"))?.output()?;
    let log = String::from_utf8(output.stderr)?.replace('\n', "; ");
    let expected = "first read; 2 follows 1; 3 follows 1; second read; write; 1 follows 2; 1 follows 3; \
        drop; reuse; 1 follows 2; pinned; 3 follows 1; host waits for 3; again; host waits for 2; free pinned; ";
    assert!(output.status.success() && log == expected, "{log}");
    Ok(())
}

fn hand_over() -> Result {
    let gpu = Device::cuda(0)?;
    let (second, third, new) = (Stream::new(&gpu)?, Stream::new(&gpu)?, || Tensor::ones([64], DType::F32, &gpu));
    let (x, mut host) = (new()?, Pinned::<f32>::zeros(64, &gpu)?);
    for step in ["first read", "second read"] {
        eprintln!("{step}");
        [&second, &third].into_iter().try_for_each(|stream| stream.run(|| x.exp().eval().map(drop)))?;
    }
    eprintln!("write");
    x.assign(0)?;
    // Memory that another stream has read comes back later, behind that stream.
    let read = (0..9).map(|_| new()).collect::<ironwarp::Result<Vec<_>>>()?;
    let first = read[0].raw_address();
    quietly(|| second.run(|| read.iter().try_for_each(|x| x.exp().eval().map(drop))))?;
    eprintln!("drop");
    let mut read = read.into_iter();
    read.by_ref().take(8).for_each(drop);
    let meanwhile = new()?;
    assert_ne!(meanwhile.raw_address(), first);
    eprintln!("reuse");
    drop(read);
    assert_eq!(new()?.raw_address(), first);
    eprintln!("pinned");
    third.run(|| host.tensor().assign(&x))?;
    host.as_mut_slice()?;
    eprintln!("again");
    host.as_mut_slice()?;
    second.run(|| host.tensor().assign(1))?;
    drop(host);
    std::process::exit(0)
}

/// Runs `work` with the mock's log off.
fn quietly<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: this process has one thread.
    let set = |settings| unsafe { env::set_var("MOCK_DRIVER", settings) };
    (set(""), work(), set("log=1")).1
}

/// The kernel ends only when a flag arrives, so it would wait for ever if the copy waited for it.
fn overlap() -> Result {
    let gpu = Device::cuda(0)?;
    let (module, flags, copies) = (test_kernels(&gpu)?, Tensor::zeros([3], DType::U32, &gpu)?, Stream::new(&gpu)?);
    let go = Pinned::from_slice(&[1u32], &gpu)?;
    // SAFETY: `flags` outlives it. As another storage, it is not ordered behind the kernel.
    let flag =
        copies.run(|| unsafe { Tensor::from_raw_parts(flags.raw_address(), &[1], &[1], DType::U32, &gpu, ()) })?;
    gpu.synchronize()?;
    kernels::handshake::launch(module.grid(1, 1), &flags)?;
    let end = ironwarp::Event::record(&gpu)?;
    assert!(!end.is_done()?);
    copies.run(|| flag.assign(go.tensor()))?;
    end.synchronize()?;
    assert_eq!(flags.to_vec::<u32>()?, [1, 0, 0]);
    Ok(())
}
