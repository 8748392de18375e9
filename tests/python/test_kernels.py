import shutil

import numpy as np
import pytest
from support import check, python

import ironwarp as iw
from ironwarp import _compiler

# The first module builds the kernels' toolchain, which takes minutes on a small machine.
pytestmark = pytest.mark.timeout(900)

SOURCE = """
#[kernel]
pub fn multiply_them(dest: Output<f32>, a: &[f32], b: &[f32]) {
    for (i, product) in dest {
        *product = a[i] * b[i];
    }
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Line { slope: f32, offset: i32 }

#[kernel]
pub fn mixed(out: OutputView<f32, 2>, x: View<f32, 2>, counts: &[Atomic<u64>], lines: &[Line], line: Line, n: u8) {
    for (at, out) in out {
        *out += x[at] * line.slope + (lines[at[0]].offset + line.offset) as f32;
        counts[0].fetch_add(n.into());
    }
}

#[kernel]
pub unsafe fn pointers(dest: *mut f64, source: *const f64, factor: f64) {
    unsafe { *dest.add(thread::index()) = factor * *source.add(thread::index()) };
}

#[kernel]
pub fn race() {
    shared::dynamic::<u32>().set(0, 1);
}
"""


def compiled(source):
    try:
        return iw.SourceModule(source)
    except iw.CompileError as error:
        if "needs Rust" in str(error) or "needs rust-src" in str(error):
            pytest.skip(str(error))
        raise


@pytest.fixture(scope="module")
def module():
    return compiled(SOURCE)


def test_pycudas_first_program(module):
    a, b = np.random.default_rng(0).standard_normal((2, 400), np.float32)
    dest = np.zeros_like(a)
    module.get_function("multiply_them")(iw.Out(dest), iw.In(a), iw.In(b), block=(400, 1, 1), grid=(1, 1))
    assert not (dest - a * b).any() and dest.any()


TILES = """
use ironwarp_gpu::f16;
use ironwarp_gpu::tile::{MatrixInput, MatrixOutput, Memory, RegisterTile};

#[kernel(max_threads = 128)]
pub fn product(mut c: MatrixOutput<f32>, a: MatrixInput<f16>, b: MatrixInput<f16>) {
    let (left, right) = Memory::new().load((a.tile::<64, 64>([0, 0]), b.tile::<64, 64>([0, 0]))).wait();
    c.store([0, 0], &RegisterTile::product(left, right));
}
"""


def test_tiles_take_each_generations_tensor_cores(device):
    product = compiled(TILES).get_function("product")
    a, b = np.random.default_rng(0).integers(-9, 10, (2, 50, 50)).astype(np.float16)
    c = iw.zeros((50, 50), "float32", device=device)
    product(c, iw.asarray(a, device=device), iw.asarray(b, device=device), block=128, shared=32 << 10)
    check(c, a.astype(np.float32) @ b.astype(np.float32))
    ptx = (_compiler.compiled(TILES, {}) / _compiler.PTX).read_text(encoding="utf-8")
    assert "mma.sync" in ptx and "wgmma.mma_async" in ptx


def test_every_kind_of_parameter(module, device):
    x, out, counts = (
        iw.arange(6.0, dtype="float32", device=device).reshape(2, 3).T,
        np.ones((3, 4), "f4"),
        np.ones(1, "u8"),
    )
    lines = np.array([(0, 10), (0, 20), (2, 30)], [("slope", "f4"), ("offset", "i4")])
    module.get_function("mixed")(iw.InOut(out[:, ::2]), x, iw.InOut(counts), iw.In(lines), lines[2], 200, block=(2, 2))
    assert out.tolist() == [[41, 1, 47, 1], [53, 1, 59, 1], [65, 1, 71, 1]] and counts[0] == 1201

    y = iw.ones(3, device=device)
    module.get_function("pointers")(y, iw.In([1.0, 2.0, 3.0]), 2, block=1, grid=3)
    check(y, [2.0, 4.0, 6.0])


def test_16_bit_uint64_and_complex_arrays(device: iw.Device) -> None:
    widen = compiled("""
#[kernel]
pub fn widen(dest: Output<u64>, small: &[i16], pairs: &[[f32; 2]]) {
    for (i, value) in dest {
        *value = (small[i] as u64).wrapping_sub(pairs[i][1] as u64);
    }
}
""").get_function("widen")
    small = np.array([-1, 9], "int16")
    pairs = np.array([5 + 1j, 2j], "complex64")
    expected = np.array([2**64 - 2, 7], "uint64")
    dest = iw.zeros(2, dtype="uint64", device=device)
    widen(dest, iw.asarray(small, device=device), iw.asarray(pairs, device=device), block=2)
    check(dest, expected)
    on_host = np.zeros(2, "uint64")
    widen(iw.Out(on_host), iw.In(small), iw.In(pairs), block=2)
    assert on_host.tolist() == expected.tolist()


def test_arguments_are_checked(module):
    multiply, mixed = module.get_function("multiply_them"), module.get_function("mixed")
    a, x = np.ones(4, "f4"), iw.ones((2, 2), dtype="float32", device="cpu")
    others = (x.copy(), x, iw.InOut(np.ones(1, "u8")), iw.In(np.ones((2, 2), "f4")))
    for kind, message, call in [
        (TypeError, "takes 3 arguments, not 2", lambda: multiply(iw.Out(a), iw.In(a), block=4)),
        (
            TypeError,
            "`b`: it takes f32, and the array holds float64",
            lambda: multiply(iw.Out(a), x, iw.In([1.0]), block=4),
        ),
        (
            TypeError,
            "`a`: it takes f32, and the tensor holds i32",
            lambda: multiply(iw.Out(a), x.astype("i4"), x, block=4),
        ),
        (TypeError, r"`dest`: it takes an ironwarp array or Out\(", lambda: multiply(iw.In(a), x, x, block=4)),
        (TypeError, "`a`: .* not ndarray", lambda: multiply(iw.Out(a), a, x, block=4)),
        (TypeError, "`n`: it takes u8, not float", lambda: mixed(*others, bytes(8), 1.0, block=1)),
        (TypeError, "`line`: .* with a size of 8", lambda: mixed(*others, bytes(4), 1, block=1)),
        (OverflowError, "`n`", lambda: mixed(*others, bytes(8), np.int32(300), block=1)),
        (ValueError, "may share memory with `dest`", lambda: multiply(x, x, x, block=4)),
        (ValueError, "the limits are 1 and 1024", lambda: multiply(iw.Out(a), x, x, block=2000)),
        (LookupError, "only .'mixed', 'multiply_them'", lambda: module.get_function("absent")),
    ]:
        with pytest.raises(kind, match=message):
            call()


def test_faults_name_the_line_of_the_source(module):
    x = iw.ones(3, dtype="float32", device="emulator")
    with pytest.raises(RuntimeError, match=r"kernel multiply_them: block 0, thread 3: at .*lib.rs:5:.*the len is 3"):
        module.get_function("multiply_them")(iw.Out(np.ones(4, "f4")), x, x, block=4)
    with pytest.raises(RuntimeError, match=r"thread 1: at .*lib.rs:28:.* a race"):
        iw.SourceModule(SOURCE, device="emulator").get_function("race")(block=2, shared=4)


def test_a_compile_error_is_rustcs_own():
    if shutil.which("cargo") is None:
        pytest.skip("it needs Rust")
    with pytest.raises(iw.CompileError, match=r"(?s)mismatched types.*lib.rs:5:.*expected `f32`, found `usize`"):
        compiled(SOURCE.replace("a[i] * b[i]", "i"))


def test_a_cached_module_needs_no_rust(module, tmp_path):
    code = f"""import ironwarp as iw, numpy as np
dest = np.zeros(1, "f4")
iw.SourceModule({SOURCE!r}).get_function("multiply_them")(iw.Out(dest), iw.In(dest + 2), iw.In(dest + 3), block=1)
try:
    iw.SourceModule("// another")
except iw.CompileError as error:
    print(dest, error)"""
    cache = str(iw._compiler.cache_folder())
    said = python("-c", code, PATH=str(tmp_path), HOME=str(tmp_path), IRONWARP_CACHE=cache).stdout
    assert said.startswith("[6.] a SourceModule that is not cached needs Rust")
