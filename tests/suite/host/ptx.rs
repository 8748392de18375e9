//! The compiled kernels, checked without a GPU.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use ironwarp::{DType, Device, Expr, Norm, Tensor};
use ironwarp_builder::ptx::Module;
use ironwarp_builder::{Arch, CudaBuilder, CudaBuilderError, snapshot};

use super::install::cargo;
use super::{child, expect, workspace};
use crate::device::language::PORTED_PTX;
use crate::device::tiles::TILES_PTX;
use crate::support::{DTYPES, PTX};
use crate::{HostTests, Result};

pub const TESTS: HostTests = named![
    every_kernel_assembles_and_keeps_to_its_registers,
    spliced_expressions_assemble,
    the_snapshot_is_current_and_small,
    a_changed_source_makes_the_snapshot_stale,
    every_kernel_is_in_its_familys_file,
    a_kernel_authors_builder_has_no_codec,
    no_barrier_is_duplicated,
    every_hopper_kernel_waits_for_the_one_before,
    the_builder_compiles_a_users_crate,
    the_builder_passes_on_the_compilers_message,
    line_information_names_the_users_lines,
    safe_kernels_assemble_without_a_call_or_a_stack,
    ordinary_rust_becomes_the_hardwares_instructions,
    tiles_become_each_generations_instructions,
    what_a_gpu_cannot_do_is_explained,
];

pub const CHILDREN: HostTests = named![use_every_piece];

pub(super) fn ptxas() -> Result<PathBuf> {
    let path = workspace()?.join(format!(".tools/bin/ptxas{}", env::consts::EXE_SUFFIX));
    if !path.is_file() {
        skip!("ptxas is missing: run `cargo xtask setup`");
    }
    Ok(path)
}

/// Assembles a module, and returns what ptxas says of it.
fn assemble(ptxas: &Path, ptx: &str, tier: Arch) -> Result<String> {
    // This ptxas has no Volta. Turing runs the same tier.
    assemble_for(ptxas, ptx, if tier == Arch::Sm70 { "sm_75" } else { tier.name() })
}

pub(super) fn assemble_for(ptxas: &Path, ptx: &str, arch: &str) -> Result<String> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("kernel.ptx"), ptx)?;
    let output =
        Command::new(ptxas).args(["--verbose", "--gpu-name", arch, "kernel.ptx"]).current_dir(&folder).output()?;
    let report = String::from_utf8(output.stderr)?;
    assert!(output.status.success() && !report.contains("warning") && !report.contains("Performance Loss"), "{report}");
    Ok(report)
}

/// Calls `visit` with the name and the whole module of each kernel in the snapshot, but for the pieces.
fn for_each_kernel(mut visit: impl FnMut(Arch, &str, &str) -> Result) -> Result {
    for (tier, ptx) in snapshot::TIERS.into_iter().zip(snapshot::read(&workspace()?.join("cpu/ptx"))?) {
        let module = Module::parse(&ptx);
        let kernels: Vec<_> =
            module.items.iter().filter(|item| item.is_entry() && !item.name.starts_with("piece_")).collect();
        assert!(kernels.len() > 30);
        for kernel in kernels {
            let needs: String = module.dependencies(kernel).iter().map(|item| item.text).collect();
            visit(tier, kernel.name, &[module.header, &needs, kernel.text].concat())?;
        }
    }
    Ok(())
}

fn every_kernel_assembles_and_keeps_to_its_registers() -> Result {
    let ptxas = ptxas()?;
    for_each_kernel(|tier, name, ptx| {
        assert!(
            !ptx.contains(".local") && !ptx.contains("call"),
            "{name} for {tier:?} has an array in memory, or a call"
        );
        if !ptx.contains("splice ") {
            let report = assemble(&ptxas, ptx, tier)?;
            let spilled: u32 =
                report.split(" bytes stack frame").next().unwrap().split_whitespace().last().unwrap().parse()?;
            // The tiled kernels fill the registers with sums, and may park a few addresses while they store them.
            let limit = if name.contains("_128x") { 64 } else { 0 };
            assert!(spilled <= limit, "{name} for {tier:?} spills {spilled} bytes");
        }
        Ok(())
    })
}

fn spliced_expressions_assemble() -> Result {
    let ptxas = ptxas()?;
    for tier in snapshot::TIERS {
        let (folder, mut pieces) = (tempfile::tempdir()?, child("use_every_piece", Some(""))?);
        expect(pieces.env("MOCK_DRIVER_PTX", folder.path()).env("IRONWARP_MAX_ARCH", tier.name()), 0, &[])?;
        assert!(fs::read_dir(&folder)?.count() >= 16);
        for file in fs::read_dir(&folder)? {
            assert!(assemble(&ptxas, &fs::read_to_string(file?.path())?, tier)?.contains(" 0 bytes stack frame"));
        }
    }
    Ok(())
}

fn use_every_piece() -> Result {
    for (from, to) in DTYPES.into_iter().flat_map(|from| DTYPES.map(|to| (from, to))) {
        let x = Tensor::zeros([9, 9], from, &Device::cuda(0)?)?;
        ((-&x + x.t() - x.select(0, 1)?).exp() * 2.0 / &x).cast(to).eval()?;
    }
    for &from in DType::ALL {
        let x = Tensor::zeros([16], from, &Device::cuda(0)?)?;
        let targets = DType::ALL.iter().filter(|to| !from.is_complex() || to.is_complex() || **to == DType::Bool);
        Expr::eval_all(&targets.map(|&to| x.cast(to)).collect::<Vec<_>>())?;
    }
    for dtype in [DType::I32, DType::U32, DType::I64, DType::F32, DType::F64] {
        let x = Tensor::zeros([16, 16], dtype, &Device::cuda(0)?)?;
        let y = (x.floor_div(x.t()) % &x).fmod(&x).pow(&x).sign().abs().clip(0, &x);
        y.less(&x).where_(&x, 1).eval()?;
        if dtype.is_float() {
            let z = x.sin().cos().tan().asin().acos().atan().sinh().cosh().tanh().erf().sigmoid().softplus().expm1();
            z.log().log1p().log2().log10().sqrt().atan2(&x).hypot(&x).logaddexp(&x).copysign(&x).round().eval()?;
            x.asinh()
                .acosh()
                .atanh()
                .nextafter(&x)
                .pow(3)
                .pow(4)
                .pow(1.5)
                .pow(-0.5)
                .floor()
                .ceil()
                .trunc()
                .norm(Norm::L2)?;
        } else {
            (!(&x << &x >> &x) & &x | &x ^ 1).eval()?;
        }
        for axis in [0, 1] {
            [x.sum(axis), x.prod(axis), x.min(axis), x.argmax(axis)].into_iter().try_for_each(|x| x.map(drop))?;
        }
    }
    use_the_pieces_of_complex_numbers_and_indices()
}

fn use_the_pieces_of_complex_numbers_and_indices() -> Result {
    let gpu = Device::cuda(0)?;
    for dtype in [DType::Complex64, DType::Complex128] {
        let z = Tensor::zeros([16], dtype, &gpu)?;
        let trigonometric = z.sin() + z.cos() + z.tan() + z.asin() + z.acos() + z.atan();
        let others = z.exp() * z.expm1() / z.log() + z.log1p().pow(z.sqrt()).maximum(z.sign()) - z.abs();
        (trigonometric + others).eval()?;
    }
    for dtype in [DType::U8, DType::I32, DType::I64, DType::Complex128] {
        let x = Tensor::zeros([4096, 16], dtype, &gpu)?;
        let indices = Tensor::zeros([if dtype == DType::U8 { 10 } else { 300 }], DType::I64, &gpu)?;
        let rows = x.take(&indices, 0)?;
        x.assign_at(&ironwarp::key![&indices], &rows)?;
        x.add_at(&ironwarp::key![&indices], &rows)?;
    }
    Ok(())
}

fn the_snapshot_is_current_and_small() -> Result {
    let folder = workspace()?.join("cpu/ptx");
    snapshot::check(&workspace()?.join("gpu"), &folder)?;
    let bytes = fs::read_dir(folder)?.map(|file| Ok(file?.metadata()?.len())).sum::<Result<u64>>()?;
    assert!(bytes < 2_000_000, "the snapshot has {bytes} bytes");
    Ok(())
}

fn a_changed_source_makes_the_snapshot_stale() -> Result {
    fn copy(from: &Path, to: &Path) -> Result {
        fs::create_dir_all(to)?;
        for entry in fs::read_dir(from)? {
            let (from, to) = entry.map(|entry| (entry.path(), to.join(entry.file_name())))?;
            if from.is_dir() {
                copy(&from, &to)?
            } else {
                fs::write(to, fs::read_to_string(from)?.replace('\n', "\r\n"))?
            }
        }
        Ok(())
    }
    let (gpu, folder) = (tempfile::tempdir()?, workspace()?.join("cpu/ptx"));
    copy(&workspace()?.join("gpu/src"), &gpu.path().join("src"))?;
    let stale = || snapshot::stale_families(gpu.path(), &folder);
    assert!(stale()?.is_empty(), "Windows line ends must not count as a change");

    fs::write(gpu.path().join("src/kernels/softmax.rs"), "// gone")?;
    assert_eq!(stale()?, ["softmax"]);
    let error = snapshot::check(gpu.path(), &folder).unwrap_err().to_string();
    assert!(error.contains("of softmax: run `cargo xtask build-ptx`"), "{error}");

    // Shared code reaches every family. Each has a file, and the hashes have one more.
    fs::write(gpu.path().join("src/math/exp.rs"), "// gone")?;
    assert_eq!(stale()?.len() + 1, fs::read_dir(&folder)?.count());
    Ok(())
}

/// The shared file takes any kernel whose family was not found. With only the three headers it is tiny.
fn every_kernel_is_in_its_familys_file() -> Result {
    let bytes = fs::metadata(workspace()?.join("cpu/ptx/shared.ptx.xz"))?.len();
    assert!(bytes < 200, "shared.ptx.xz has {bytes} bytes: `xzcat` shows which kernels are in it");
    Ok(())
}

fn a_kernel_authors_builder_has_no_codec() -> Result {
    let arguments = ["tree", "--locked", "--package=ironwarp-builder", "--edges=normal"];
    let tree = expect(&mut cargo(workspace()?, &arguments), 0, &["sha2"])?;
    assert!(!tree.contains("lzma"), "{tree}");
    Ok(())
}

fn barriers(ptx: &str) -> usize {
    ptx.lines()
        .filter(|line| {
            ["bar.sync", "barrier.sync", "barrier.cluster.wait"].iter().any(|barrier| line.trim().starts_with(barrier))
        })
        .count()
}

/// Each count is that of the source, with its loops of a constant count unrolled.
fn no_barrier_is_duplicated() -> Result {
    for_each_kernel(|tier, name, ptx| {
        let lanes = if name.ends_with("16") {
            8
        } else if name.ends_with("32") {
            4
        } else {
            2
        };
        let expected = match name.split('_').take(2).collect::<Vec<_>>()[..] {
            ["fma", _] | ["gemv", "rows"] => 2,
            ["reduce", _] => 2 * lanes.min(4),
            ["gemv", _] => 2 * (lanes + 1),
            ["rows", _] | ["columns", "single"] => 2,
            // Without TMA, each of its two pipelines has a barrier for a ring of one stage, and one for any ring.
            // The forward pass takes its first stage apart from the others.
            ["attention", _] if tier == Arch::Sm90a => 2,
            ["attention", "forward"] => 3 + 1,
            ["attention", _] => 3,
            ["columns", _] => 1,
            ["softmax", _] => 2 * 2,
            ["mma", "f64"] if name.ends_with("32x32") => 1,
            ["mma", "patches"] => 2 * 2,
            ["mma", _] => 2 * 4,
            ["i8", _] => 2,
            ["wmma", _] => 4 + 1,
            ["survey", "f32"] => 2,
            ["logits", "back"] => 0,
            ["survey" | "normalize" | "logits", _] => 2 * 2,
            ["judge", _] => 2 * 4,
            ["wgmma", "planes"] => 0,
            ["wgmma", "split" | "scaled"] => 2 + 3,
            ["wgmma", _] => 2,
            ["scan", "clear"] => 0,
            ["scan", _] | ["sort", "count"] => 2,
            ["nonzero", "write"] => 2,
            ["claim", "few"] => 2,
            ["fft", "binary" | "wide" | "mixed" | "chirp"] => 3,
            ["sort", "scatter"] => 5 + usize::from(name.ends_with("64")),
            ["sort", "survey"] | ["select", "count"] | ["tally", _] => 2,
            ["sort", "choose"] => 2 * 2,
            ["sort", "finish"] | ["search", _] => 1,
            ["sort", "short"] => 8,
            ["lu", "panel"] | ["cholesky", "small"] => 2,
            ["exchange", "rows"] | ["qr", "panel"] => 3,
            ["cholesky", _] => 8,
            ["substitute", _] | ["tridiagonal", "column"] => 1,
            ["jacobi", _] => 4,
            ["distances", "products"] => 2 + 2,
            ["linkage", "closest"] => 4,
            ["distances" | "linkage", _] => 2,
            _ => 0,
        };
        assert_eq!(barriers(ptx), expected, "{name} for {tier:?}");
        Ok(())
    })
}

fn every_hopper_kernel_waits_for_the_one_before() -> Result {
    for_each_kernel(|tier, name, ptx| {
        assert_eq!(ptx.contains("griddepcontrol.wait"), tier == Arch::Sm90a, "{name} for {tier:?}");
        Ok(())
    })
}

/// Builds the fixture crate, with its source changed by `edit`.
fn build_fixture(
    lines: bool,
    edit: impl Fn(String) -> String,
) -> Result<std::result::Result<String, CudaBuilderError>> {
    let (fixture, copy) = (workspace()?.join("tests/fixtures/barriers"), tempfile::tempdir()?);
    if let Err(error) = ironwarp_builder::rust_src() {
        skip!("{error}");
    }
    let gpu = format!("{:?}", workspace()?.join("gpu"));
    fs::write(
        copy.path().join("Cargo.toml"),
        fs::read_to_string(fixture.join("Cargo.toml"))?.replace("\"../../../gpu\"", &gpu),
    )?;
    fs::copy(workspace()?.join("Cargo.lock"), copy.path().join("Cargo.lock"))?;
    fs::create_dir(copy.path().join("src"))?;
    fs::write(copy.path().join("src/lib.rs"), edit(fs::read_to_string(fixture.join("src/lib.rs"))?))?;
    let built = CudaBuilder::new(&copy).generate_line_info(lines).copy_to(copy.path().join("out.ptx")).build();
    Ok(built.map(|path| fs::read_to_string(path).unwrap()))
}

fn the_builder_compiles_a_users_crate() -> Result {
    let ptx = build_fixture(false, |source| source)??;
    let module = Module::parse(&ptx);
    let kernels: Vec<_> =
        module.items.iter().filter(|item| item.is_entry()).map(|item| (item.name, barriers(item.text))).collect();
    assert_eq!(kernels, [("option_across_the_barrier", 1), ("same_test_on_both_sides", 1), ("tree_sum", 1)]);
    assert!(ptx.contains(".maxntid 128"));
    assemble(&ptxas()?, &ptx, Arch::Sm70).map(drop)
}

fn the_builder_passes_on_the_compilers_message() -> Result {
    let error = build_fixture(false, |source| source.replace("fn tree_sum(", "fn tree_sum<T>("))?.unwrap_err();
    assert!(error.to_string().contains("a kernel cannot be generic"), "{error}");
    assert!(matches!(CudaBuilder::new("absent").build(), Err(CudaBuilderError::CratePathDoesntExist(_))));
    Ok(())
}

fn line_information_names_the_users_lines() -> Result {
    let ptx = build_fixture(true, |source| source)??;
    let own =
        ptx.lines().find(|line| line.contains(".file") && line.ends_with("src/lib.rs\"") && !line.contains("gpu"));
    let own = own.unwrap().split_whitespace().nth(1).unwrap();
    let lines: Vec<_> = ptx.lines().filter_map(|line| line.strip_prefix("\t.loc\t")).collect();
    assert!(lines.iter().all(|line| line.starts_with(&format!("{own} "))), "{lines:?}");
    // The first kernel's store to global memory.
    assert!(lines.iter().any(|line| line.starts_with(&format!("{own} 15 "))), "{lines:?}");
    assemble(&ptxas()?, &ptx, Arch::Sm70).map(drop)
}

fn safe_kernels_assemble_without_a_call_or_a_stack() -> Result {
    let (ptxas, module) = (ptxas()?, Module::parse(PTX));
    if PTX.is_empty() {
        skip!("the suite was built without rust-src");
    }
    let report = assemble(&ptxas, PTX, Arch::Sm70)?;
    for (name, most) in [("multiply", 32), ("packets", 32), ("reductions", 32), ("histogram", 32), ("speak", 64)] {
        let own = report.split(&format!("entry function '{name}'")).nth(1).unwrap();
        let registers: u32 = own.split("Used ").nth(1).unwrap().split(' ').next().unwrap().parse()?;
        let text = module.items.iter().find(|item| item.name == name).unwrap().text;
        assert!(registers <= most, "{name} has {registers} registers");
        assert!(name == "speak" || !text.contains("call") && !text.contains(".local"), "{text}");
    }
    let text = |name| module.items.iter().find(|item| item.name == name).unwrap().text;
    assert!(text("packets").contains("ld.global.v4") && text("packets").contains("st.v4"));
    assert_eq!([barriers(text("reductions")), barriers(text("histogram")), barriers(text("reverse"))], [8, 2, 1]);
    Ok(())
}

fn ordinary_rust_becomes_the_hardwares_instructions() -> Result {
    if PTX.is_empty() {
        skip!("the suite was built without rust-src");
    }
    let module = Module::parse(PTX);
    let text = |name| module.items.iter().find(|item| item.name == name).unwrap().text;
    for name in ["loops", "naive_product", "smooth", "sums_of_4", "totals", "transpose"] {
        assert!(!text(name).contains(".local") && !text(name).contains("call"), "{}", text(name));
    }
    let instructions = [
        ("naive_product", "fma.rn.f32"),
        ("methods", "sqrt.rn.f32"),
        ("approximations", "ex2.approx"),
        ("axpy_f16", "fma.rn.f16"),
        ("histogram", "atom.shared.add"),
        ("histogram", "ld.global.b8"),
        ("transpose", "ld.global.b32"),
    ];
    for (name, instruction) in instructions {
        assert!(text(name).contains(instruction), "{name} has no {instruction}: {}", text(name));
    }
    assert!(text("smooth").contains("smooth_param_2;"));
    assert_eq!(text("remainders").matches("call (rest), ironwarp_remainder_").count(), 5, "{}", text("remainders"));
    assert!(!PORTED_PTX.contains("ironwarp_remainder_") && PORTED_PTX.contains(".shared"));
    assemble(&ptxas()?, PORTED_PTX, Arch::Sm70).map(drop)
}

fn tiles_become_each_generations_instructions() -> Result {
    if TILES_PTX.is_empty() {
        skip!("the suite was built without rust-src");
    }
    let modules: Vec<_> = TILES_PTX.split("// ironwarp: the next generation\n").collect();
    let instructions =
        [["fma.rn.f32", "st.shared"], ["mma.sync", "cp.async.cg"], ["wgmma.mma_async", "cp.async.bulk.tensor"]];
    assert_eq!(modules.len(), 3);
    for ((ptx, tier), instructions) in modules.into_iter().zip(snapshot::TIERS).zip(instructions) {
        assert!(
            instructions.iter().all(|instruction| ptx.contains(instruction)) && !ptx.contains(".local"),
            "{tier:?}"
        );
        let report = assemble(&ptxas()?, ptx, tier)?;
        assert!(tier == Arch::Sm70 || report.matches(" 0 bytes stack frame").count() == 5, "{report}");
    }
    Ok(())
}

fn what_a_gpu_cannot_do_is_explained() -> Result {
    let cases = [
        ("(u128::from(x) << 70 | 1) as f64", "a GPU cannot convert between floats and 128-bit integers"),
        (
            "{ let mut a = [0.0; 70_000]; a[x as usize] = 1.0; a[thread::index()] }",
            "`odd` has 560000 bytes of local arrays",
        ),
    ];
    for (value, message) in cases {
        let kernel = format!("#[kernel] pub unsafe fn odd(out: *mut f64, x: u64) {{ unsafe {{ *out = {value} }} }}");
        let error = build_fixture(false, |source| source + &kernel)?.unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
    Ok(())
}
