//! What goes wrong between ironwarp and a driver, with a mock in its place.

use std::{env, fs};

use ironwarp::{DType, Device, ErrorKind, Graph, Precision, Tensor};

use super::{child, expect, ironwarp, mock_library};
use crate::support::assert_error;
use crate::{HostTests, Result};

pub const TESTS: HostTests = named![
    the_drivers_own_library_name_is_enough,
    a_stub_or_an_empty_library_means_the_cpu,
    the_tier_follows_the_card_the_driver_and_the_limit,
    refused_ptx_shows_the_versions_or_the_log,
    unknown_codes_keep_their_number,
    a_fault_loses_the_context_without_a_panic,
    a_watchdogs_timeout_names_its_cures,
    graphs_need_no_more_than_the_oldest_driver,
    cached_memory_is_given_back_when_short,
    a_failed_upload_frees_its_memory,
    a_product_runs_without_workspace_when_short,
    an_expression_is_one_launch_compiled_once,
    a_products_kernels_are_compiled_once_and_side_by_side,
    shared_parts_run_once_and_long_chains_in_few_launches,
];

pub const CHILDREN: HostTests = named![
    fault,
    replay,
    take_more,
    fail_uploads,
    multiply_when_short,
    multiply_twice,
    evaluate_twice,
    evaluate_mixed_shared_and_long
];

const MIB: usize = 1 << 20;

fn megabytes(count: usize, gpu: &Device) -> ironwarp::Result<Tensor> {
    Tensor::zeros([count * MIB / 4], DType::F32, gpu)
}

fn the_drivers_own_library_name_is_enough() -> Result {
    if !cfg!(target_os = "linux") {
        skip!("the name is Linux's");
    }
    let folder = tempfile::tempdir()?;
    fs::copy(mock_library()?, folder.path().join("libcuda.so.1"))?;
    let mut query = ironwarp(Some(""), &["query"])?;
    expect(query.env_remove("IRONWARP_DRIVER").env("LD_LIBRARY_PATH", folder.path()), 0, &["Mock GPU"]).map(drop)
}

fn a_stub_or_an_empty_library_means_the_cpu() -> Result {
    let stub = format!("{} is a stub", mock_library()?.display());
    expect(&mut ironwarp(Some("cuInit=34"), &["eval", "1.0 + 1"])?, 0, &["using cpu", &stub, "2.0"])?;
    let empty = tempfile::NamedTempFile::new()?;
    let other = if cfg!(windows) { "kernel32.dll" } else { "libm.so.6" };
    for (library, reason) in [(empty.path().to_str().unwrap(), "cannot be opened"), (other, "is not the NVIDIA driver")]
    {
        expect(
            ironwarp(None, &["eval", "1 + 1"])?.env("IRONWARP_DRIVER", library),
            0,
            &["using cpu", library, reason],
        )?;
    }
    Ok(())
}

fn the_tier_follows_the_card_the_driver_and_the_limit() -> Result {
    let cases = [
        ("capability=75", "", "sm_70"),
        ("capability=89", "sm_90a", "sm_80"),
        ("capability=90", "", "sm_90a"),
        ("capability=90", "sm_70", "sm_70"),
        ("capability=90,version=11080", "", "sm_80"),
        ("capability=120", "", "sm_80"),
    ];
    for (mock, limit, tier) in cases {
        expect(
            ironwarp(Some(mock), &["eval", "1"])?.env("IRONWARP_MAX_ARCH", limit),
            0,
            &[&format!("using cuda:0 (Mock GPU, {tier})")],
        )?;
    }
    expect(
        ironwarp(Some(""), &["eval", "1"])?.env("IRONWARP_MAX_ARCH", "80"),
        1,
        &["IRONWARP_MAX_ARCH: `80` is not a tier"],
    )?;
    expect(&mut ironwarp(Some(""), &["eval", "1", "--device=cuda:3"])?, 1, &["there is no cuda:3"]).map(drop)
}

fn refused_ptx_shows_the_versions_or_the_log() -> Result {
    expect(
        &mut ironwarp(Some("cuModuleLoadDataEx=222,version=12000"), &["check"])?,
        1,
        &["PTX 8.0", "CUDA 12.0", "update the driver"],
    )?;
    expect(&mut ironwarp(Some("bad_ptx=1"), &["check"])?, 1, &["compiling elementwise", "line 7: no such instruction"])
        .map(drop)
}

fn unknown_codes_keep_their_number() -> Result {
    for function in ["cuInit", "cuDevicePrimaryCtxRetain", "cuMemAlloc_v2", "cuLaunchKernelEx", "cuStreamSynchronize"] {
        expect(&mut ironwarp(Some(&format!("{function}=12345")), &["check", "--device=cuda"])?, 1, &["code 12345"])?;
    }
    Ok(())
}

fn a_fault_loses_the_context_without_a_panic() -> Result {
    expect(&mut child("fault", Some("fault=719,memory=1073741824"))?, 0, &[]).map(drop)
}

fn fault() -> Result {
    let gpu = Device::cuda(0)?;
    let x = megabytes(600, &gpu)?;
    x.assign(&x + 1)?;
    let error = x.to_vec::<f32>().map(drop).unwrap_err();
    assert_eq!((error.kind(), error.driver_code()), (ErrorKind::KernelFault, Some(719)));
    assert_error(x.exp().eval(), "context is lost");
    drop(x);
    gpu.release_cached_memory();
    Ok(())
}

fn a_watchdogs_timeout_names_its_cures() -> Result {
    expect(&mut ironwarp(Some("fault=702"), &["check", "--device=cuda"])?, 1, &["drives a display", "TdrDelay"])
        .map(drop)
}

fn graphs_need_no_more_than_the_oldest_driver() -> Result {
    for version in [11000, 11030, 11040] {
        expect(&mut child("replay", Some(&format!("capability=80,version={version}")))?, 0, &[])?;
    }
    Ok(())
}

fn replay() -> Result {
    let x = megabytes(1, &Device::cuda(0)?)?;
    let (graph, ()) = Graph::record(x.device(), || x.assign(&x + 1))?;
    Ok(graph.replay()?)
}

fn cached_memory_is_given_back_when_short() -> Result {
    expect(&mut child("take_more", Some("memory=1073741824"))?, 0, &[]).map(drop)
}

fn take_more() -> Result {
    let gpu = Device::cuda(0)?;
    let first = megabytes(100, &gpu)?.raw_address();
    let _between = megabytes(1, &gpu)?;
    assert_eq!(megabytes(100, &gpu)?.raw_address(), first, "the block was not reused");
    [512, 768, 200, 1000].into_iter().try_for_each(|count| megabytes(count, &gpu).map(drop))?;
    assert_error(megabytes(1024, &gpu), "no room for 1073741824 bytes: 1072693248 of its 1073741824 bytes are free");
    Ok(megabytes(1000, &gpu).map(drop)?)
}

fn a_failed_upload_frees_its_memory() -> Result {
    expect(&mut child("fail_uploads", Some("memory=4194304,cuMemcpyAsync=1"))?, 0, &[]).map(drop)
}

fn fail_uploads() -> Result {
    for _ in 0..10 {
        assert_error(
            Tensor::from_slice(&vec![0f32; 3 * MIB / 4], [3 * MIB / 4], &Device::cuda(0)?),
            "copying to the GPU",
        );
    }
    Ok(())
}

fn a_product_runs_without_workspace_when_short() -> Result {
    let mut short = child("multiply_when_short", Some(&format!("memory={}", 130 * MIB)))?;
    expect(short.env("IRONWARP_LOG", "plan"), 0, &["matmul 1 × (4096 × 4096 × 4096) f32: fma_packets_f32"]).map(drop)
}

fn multiply_when_short() -> Result {
    let x = megabytes(64, &Device::cuda(0)?)?.reshape([4096, 4096])?;
    assert!(x.matmul(&x)?.gemm_plan(&x, &x, Precision::Auto)?.starts_with("wgmma_split"));
    Ok(())
}

fn an_expression_is_one_launch_compiled_once() -> Result {
    let (folder, mut twice) = (tempfile::tempdir()?, child("evaluate_twice", Some(""))?);
    let output = twice.env("MOCK_DRIVER_PTX", folder.path()).env("IRONWARP_LOG", "plan").output()?;
    let log = String::from_utf8(output.stderr)?;
    // The product is there twice and counts once.
    assert!(log.lines().count() == 2 && log.lines().all(|line| line.contains("5 operations")), "{log}");
    assert_eq!(fs::read_dir(&folder)?.count(), 1);
    Ok(())
}

fn a_products_kernels_are_compiled_once_and_side_by_side() -> Result {
    // Before CUDA 12 there are no libraries, and each launch compiles its own kernel.
    for (settings, has_libraries) in [("log=1", true), ("log=1,version=11080", false)] {
        let folder = tempfile::tempdir()?;
        let output = child("multiply_twice", Some(settings))?.env("MOCK_DRIVER_PTX", folder.path()).output()?;
        let log = String::from_utf8(output.stderr)?;
        assert!(output.status.success(), "{log}");
        let modules = fs::read_dir(&folder)?.map(|file| fs::read(file?.path())).collect::<std::io::Result<Vec<_>>>()?;
        assert!(modules.len() > 1 && modules.len() == std::collections::HashSet::<_>::from_iter(&modules).len());
        assert_eq!(log.matches("library").count(), if has_libraries { modules.len() } else { 0 }, "{log}");
    }
    Ok(())
}

fn multiply_twice() -> Result {
    let x = Tensor::zeros([256, 65_536], ironwarp::DType::F32, &Device::cuda(0)?)?;
    (0..2).try_for_each(|_| x.matmul(&x.t()).map(drop)).map_err(Into::into)
}

fn evaluate_twice() -> Result {
    assert!(env::var_os("MOCK_DRIVER_PTX").is_some());
    for (len, scale) in [(8, 1.0), (1001, 0.25)] {
        let x = Tensor::from_slice(&vec![0f32; len], [len], &Device::cuda(0)?)?;
        ((-(&x * &x)).exp() * scale + &x * &x).eval()?;
    }
    Ok(())
}

fn shared_parts_run_once_and_long_chains_in_few_launches() -> Result {
    let output = child("evaluate_mixed_shared_and_long", Some(""))?.env("IRONWARP_LOG", "plan").output()?;
    let log = String::from_utf8(output.stderr)?;
    assert!(output.status.success(), "{log}");
    let count = |line: &str| line.split_once(" operations")?.0.rsplit(' ').next()?.parse::<usize>().ok();
    let parts: Vec<Vec<_>> = log.split("next\n").map(|part| part.lines().filter_map(count).collect()).collect();
    let [mixed, shared, long] = &parts[..] else { panic!("{log}") };
    assert_eq!((mixed.len(), &shared[..]), (1, &[40][..]), "{log}");
    assert!(long.iter().sum::<usize>() == 1000 && (2..100).contains(&long.len()), "{log}");
    Ok(())
}

fn evaluate_mixed_shared_and_long() -> Result {
    let gpu = Device::cuda(0)?;
    let (x, bytes) = (Tensor::from_slice(&[0f32; 6], [2, 3], &gpu)?.t(), Tensor::from_slice(&[0u8; 2], [2], &gpu)?);
    x.assign_where(bytes.greater(1), (&x * bytes.flip(0)?).sigmoid().cast(DType::F64) + 1)?;
    eprintln!("next");
    // As a tree it would have 2²⁰ leaves.
    let shared = Tensor::from_slice(&[0f32; 5], [5], &gpu)?;
    (0..20).fold(ironwarp::Expr::from(shared), |y, _| y.clone().tanh() * y).eval()?;
    eprintln!("next");
    let long = Tensor::from_slice(&[0f32; 7], [7], &gpu)?;
    (0..500).fold(ironwarp::Expr::from(&long), |y, _| y.sin() + &long).eval()?;
    Ok(())
}
