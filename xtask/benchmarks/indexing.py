"""Checks and times indexing, complex numbers and odd sizes, beside the faster of PyTorch and CuPy. It needs the wheel.

A ratio is ironwarp's speed over the faster peer's. Where a peer has several ways to do a row's work, each is timed and
the best counts. The exit status is 1 if a row fails or gives a wrong result. A missed target does not count as failing.
"""

import argparse
import contextlib
import importlib
import os
import sys
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
from results import Results, add_json_option
from timing import device_seconds, in_turns, run_each_operation_at_once, timed

#: A row's work takes a library's module, and then the row's inputs as that library's arrays.
Work = Callable[..., Any]
Call = Callable[[], Any]
Shape = int | tuple[int, ...]

LARGE = 1 << 25
ODD = 10_000_003
DTYPES = {
    "u8": "uint8",
    "i32": "int32",
    "i64": "int64",
    "f32": "float32",
    "f64": "float64",
    "c64": "complex64",
    "c128": "complex128",
}

#: Random values repeat after this many, since drawing gigabytes of them would take most of the run. It is a prime.
PERIOD = 1_048_583
#: `device_seconds` times 16 bursts of about this length.
BURST_SECONDS = 0.002
#: Work that takes longer than this is timed by a few single calls.
SLOW_SECONDS = 0.01


# The inputs.


@cache
def random_period(dtype: str, seed: int) -> Any:
    random, kind = np.random.default_rng(seed), np.dtype(dtype).kind
    if kind in "iu":
        return random.integers(0, 256, PERIOD).astype(dtype)
    if kind == "c":
        return random.standard_normal(2 * PERIOD).view("complex128").astype(dtype)
    return random.standard_normal(PERIOD).astype(dtype)


def repeated(period: Any, shape: tuple[int, ...]) -> Any:
    return np.resize(period[: np.prod(shape)], shape)


@lru_cache(maxsize=8)
def random_values(shape: tuple[int, ...], dtype: str, seed: int) -> Any:
    """Rows share these arrays, so nothing may write to them."""
    return repeated(random_period(dtype, seed), shape)


@cache
def random_order(length: int) -> Any:
    return np.random.default_rng(0).permutation(length)


@dataclass(frozen=True)
class Data:
    """Makes seeded inputs on the host. If it is tiny, every long axis is cut to a few dozen elements."""

    tiny: bool

    def length(self, full: int) -> int:
        return 32 + full % 29 if self.tiny and full > 64 else full

    def shape(self, full: Shape) -> tuple[int, ...]:
        return tuple(self.length(length) for length in ((full,) if isinstance(full, int) else full))

    def values(self, shape: Shape, dtype: str = "f32", seed: int = 0) -> Any:
        return random_values(self.shape(shape), DTYPES[dtype], seed)

    def mask(self, shape: Shape, percent: int) -> Any:
        return repeated(np.random.default_rng(percent).random(PERIOD) < percent / 100, self.shape(shape))

    def distinct(self, count: int, bound: int, dtype: str = "i64") -> Any:
        """Indices below `bound`, none of them twice."""
        return random_order(self.length(bound))[: self.length(count)].astype(DTYPES[dtype], copy=False)

    def indices(self, shape: Shape, bound: int, seed: int = 0) -> Any:
        """Indices below `bound`, which may repeat."""
        return np.random.default_rng(seed).integers(0, self.length(bound), self.shape(shape))


# The rows.


@dataclass(frozen=True)
class Row:
    name: str
    inputs: Callable[[Data], list[Any]]
    #: The work in NumPy's spelling.
    work: Work
    #: PyTorch's ways to do it, if that spelling is not the only one.
    torch: Sequence[Work] = ()
    #: The least ratio that is wanted: to the copy if `copies` is set, and else to the faster peer.
    target: float | None = None
    #: The largest relative difference from the reference. With 0 the results must be equal.
    tolerance: float = 0.0
    #: Whether the work overwrites its first input.
    writes: bool = False
    #: Whether only NumPy can give the reference, since the peers leave the result open.
    needs_numpy: bool = False
    #: How many times as many bytes the work moves as a copy of its first input does.
    copies: float | None = None
    #: Whether to report each side's error against the same work in complex128.
    reports_error: bool = False
    #: The work as a statement about `x`, if its cost on the host is what counts.
    statement: str | None = None
    #: The most seconds that are wanted.
    limit: float | None = None
    #: Whether ironwarp must check the indices in every call, as it must new ones. It otherwise remembers that they fit.
    rechecks: bool = False


def label(shape: Shape) -> str:
    if isinstance(shape, tuple):
        return "x".join(str(length) for length in shape)
    return f"2^{shape.bit_length() - 1}" if shape > 1024 and shape.bit_count() == 1 else str(shape)


def read(xp: Any, x: Any, key: Any) -> Any:
    return x[key]


def write(xp: Any, x: Any, key: Any, value: Any) -> Any:
    x[key] = value
    return x


TORCH_READS: list[Work] = [read, lambda torch, x, i: x.index_select(0, i)]
TORCH_WRITES: list[Work] = [write, lambda torch, x, i, y: x.index_copy_(0, i, y)]
# For vectors only.
TORCH_GATHERS: list[Work] = [*TORCH_READS, lambda torch, x, i: x.gather(0, i)]
TORCH_SCATTERS: list[Work] = [*TORCH_WRITES, lambda torch, x, i, y: x.scatter_(0, i, y)]


def scatter(count: int, length: int, dtype: str = "f32", index: str = "i64", target: float | None = None) -> Row:
    amount = label(length) if count == length else f"{label(count)} of {label(length)}"
    return Row(
        f"scatter {amount} {dtype} by {index}",
        lambda data: [data.values(length, dtype), data.distinct(count, length, index), data.values(count, dtype, 1)],
        write,
        TORCH_SCATTERS,
        target,
        writes=True,
    )


def scatter_repeats(count: int, length: int) -> Row:
    return Row(
        f"scatter repeats, {label(count)} into {label(length)}",
        lambda data: [data.values(length), data.indices(count, length), data.values(count, seed=1)],
        write,
        TORCH_SCATTERS,
        writes=True,
        needs_numpy=True,
    )


def scatter_rows(count: int, rows: int, columns: int) -> Row:
    return Row(
        f"scatter {count} rows of {label((rows, columns))}",
        lambda data: [data.values((rows, columns)), data.distinct(count, rows), data.values((count, columns), seed=1)],
        write,
        TORCH_WRITES,
        writes=True,
    )


def scatter_add(count: int, shape: tuple[int, ...], dtype: str = "f32") -> Row:
    """The peers add with atomics, so their sums of floats are not repeatable, as ironwarp's are."""

    def add_at(xp: Any, x: Any, indices: Any, values: Any) -> Any:
        xp.add.at(x, indices, values)
        return x

    def inputs(data: Data) -> list[Any]:
        return [data.values(shape, dtype), data.indices(count, shape[0]), data.values((count, *shape[1:]), dtype, 1)]

    ways: list[Work] = [lambda torch, x, i, y: x.index_add_(0, i, y)]
    if len(shape) == 1:
        ways.append(lambda torch, x, i, y: x.scatter_add_(0, i, y))
    name = f"add.at {label(count)} into {label(shape)} {dtype}"
    return Row(name, inputs, add_at, ways, tolerance=1e-3 if dtype == "f32" else 0.0, writes=True)


def gather(count: int, length: int, dtype: str = "f32", index: str = "i64", target: float | None = None) -> Row:
    amount = label(length) if count == length else f"{label(count)} of {label(length)}"
    return Row(
        f"gather {amount} {dtype} by {index}",
        lambda data: [data.values(length, dtype), data.distinct(count, length, index)],
        read,
        TORCH_GATHERS,
        target,
    )


def gather_repeats(count: int, length: int) -> Row:
    name = f"gather repeats, {label(count)} from {label(length)}"
    return Row(name, lambda data: [data.values(length), data.indices(count, length)], read, TORCH_GATHERS)


def gather_rows(count: int, shape: tuple[int, int], target: float | None = None) -> Row:
    name = f"gather {count} rows of {label(shape)}"
    return Row(name, lambda data: [data.values(shape), data.indices(count, shape[0])], read, TORCH_READS, target)


def gather_columns(count: int, shape: tuple[int, int]) -> Row:
    def columns(xp: Any, x: Any, indices: Any) -> Any:
        return x[:, indices]

    return Row(
        f"gather {count} columns of {label(shape)}",
        lambda data: [data.values(shape), data.indices(count, shape[1])],
        columns,
        [columns, lambda torch, x, i: x.index_select(1, i)],
    )


def gather_pairs(count: int, shape: tuple[int, int], target: float | None = None) -> Row:
    return Row(
        f"t[rows, columns] {label(count)} of {label(shape)}",
        lambda data: [data.values(shape), data.indices(count, shape[0]), data.indices(count, shape[1], seed=1)],
        lambda xp, table, rows, columns: table[rows, columns],
        target=target,
    )


def take_along_axis(shape: tuple[int, int], taken: tuple[int, int], axis: int) -> Row:
    return Row(
        f"take_along_axis {axis}, {label(taken)} of {label(shape)}",
        lambda data: [data.values(shape), data.indices(taken, shape[axis])],
        lambda xp, x, i: xp.take_along_axis(x, i, axis=axis),
        [lambda torch, x, i: x.gather(axis, i)],
    )


def positives(length: int, dtype: str = "f32", target: float | None = None) -> Row:
    name = f"x[x > 0] {label(length)} {dtype}"
    return Row(name, lambda data: [data.values(length, dtype)], lambda xp, x: x[x > 0], target=target)


def mask_read(shape: tuple[int, ...], percent: int, dtype: str = "f32") -> Row:
    name = f"x[mask] {label(shape if shape[1:] else shape[0])} {dtype}, {percent}%"
    return Row(name, lambda data: [data.values(shape, dtype), data.mask(shape[0], percent)], read)


def mask_fill(length: int, percent: int) -> Row:
    return Row(
        f"x[mask] = 0, {label(length)}, {percent}%",
        lambda data: [data.values(length), data.mask(length, percent)],
        lambda xp, x, mask: write(xp, x, mask, 0.0),
        [lambda torch, x, mask: x.masked_fill_(mask, 0.0)],
        writes=True,
    )


def mask_write(length: int, percent: int) -> Row:
    def inputs(data: Data) -> list[Any]:
        mask = data.mask(length, percent)
        return [data.values(length), mask, data.values(length, seed=1)[: np.count_nonzero(mask)]]

    ways: list[Work] = [write, lambda torch, x, mask, y: x.masked_scatter_(mask, y)]
    return Row(f"x[mask] = y, {label(length)}, {percent}%", inputs, write, ways, writes=True)


def nonzero(shape: Shape, percent: int, target: float | None = None) -> Row:
    return Row(
        f"nonzero {label(shape)}, {percent}%",
        lambda data: [data.mask(shape, percent)],
        lambda xp, mask: xp.nonzero(mask),
        [lambda torch, mask: torch.nonzero(mask, as_tuple=True)],
        target,
    )


def concatenate(count: int, shape: Shape, axis: int, target: float | None = None) -> Row:
    def inputs(data: Data) -> list[Any]:
        part = data.values(shape)
        return [part + np.float32(number) for number in range(count)]

    return Row(
        f"concatenate {count} of {label(shape)}, axis {axis}",
        inputs,
        lambda xp, *parts: xp.concatenate(parts, axis=axis),
        [lambda torch, *parts: torch.cat(parts, axis)],
        target,
    )


def channels_last(shape: tuple[int, int, int, int], dtype: str, target: float | None = None) -> Row:
    return Row(
        f"NCHW to NHWC {label(shape)} {dtype}",
        lambda data: [data.values(shape, dtype)],
        lambda xp, x: x.transpose(0, 2, 3, 1).copy(),
        [lambda torch, x: x.permute(0, 2, 3, 1).contiguous()],
        target,
    )


def rounding(dtype: str) -> float:
    """The tolerance of a result that a few roundings have led to."""
    return 16 * float(np.finfo(DTYPES[dtype]).eps)


def unary(function: str, length: int, dtype: str, target: float | None = None) -> Row:
    return Row(
        f"{function} {label(length)} {dtype}",
        lambda data: [data.values(length, dtype)],
        lambda xp, x: getattr(xp, function)(x),
        target=target,
        tolerance=rounding(dtype),
        copies=1.0 if dtype.startswith("c") else None,
    )


def multiply(length: int, dtype: str, target: float | None = None) -> Row:
    return Row(
        f"multiply {label(length)} {dtype}",
        lambda data: [data.values(length, dtype), data.values(length, dtype, 1)],
        lambda xp, x, y: x * y,
        target=target,
        tolerance=rounding(dtype),
        copies=1.5,
    )


def matmul(side: int, dtype: str, target: float | None = None) -> Row:
    return Row(
        f"matmul {side} {dtype}",
        lambda data: [data.values((side, side), dtype), data.values((side, side), dtype, 1)],
        lambda xp, a, b: a @ b,
        target=target,
        tolerance={"c64": 1e-4, "c128": 1e-12}.get(dtype, 0.0),
        reports_error=dtype == "c64",
    )


def total(shape: tuple[int, ...], axis: int) -> Row:
    name = f"sum {label(shape)}, axis {axis}"
    return Row(name, lambda data: [data.values(shape)], lambda xp, x: x.sum(axis=axis), target=0.98, tolerance=1e-3)


def on_host(statement: str, shape: Shape, work: Work, limit: float | None = None) -> Row:
    name = f"host cost of {statement}"
    return Row(
        name, lambda data: [data.values(shape)], work, writes=" = " in statement, statement=statement, limit=limit
    )


def both(row: Row) -> list[Row]:
    """The row with indices that are used again and again, and with indices that are checked in every call."""
    return [row, replace(row, name=f"{row.name}, checked", rechecks=True)]


TABLE = (50_000, 768)
ROWS = [
    *both(scatter(LARGE, LARGE, target=0.9)),
    *both(scatter(10, LARGE, target=0.8)),
    *both(scatter(1000, 1000)),
    *both(scatter(100_000, 100_000)),
    scatter(ODD, ODD),
    scatter(ODD, ODD, index="i32"),
    *(scatter(ODD, ODD, dtype) for dtype in ("f64", "u8")),
    scatter(100_000, LARGE),
    *(scatter_repeats(1 << 22, length) for length in (1000, 1 << 22)),
    scatter_rows(25_000, *TABLE),
    *(scatter_add(1 << 22, (length,)) for length in (1000, 1_000_003)),
    scatter_add(1 << 22, (1_000_003,), "i32"),
    scatter_add(1000, (ODD,)),
    scatter_add(16_384, TABLE),
    *both(gather(LARGE, LARGE, target=0.9)),
    *both(gather(10, LARGE)),
    *(gather(length, length) for length in (1000, 100_000, ODD)),
    gather(ODD, ODD, index="i32"),
    *(gather(ODD, ODD, dtype) for dtype in ("f64", "u8")),
    gather_repeats(ODD, 1000),
    *both(gather_rows(65_536, TABLE, target=0.9)),
    gather_rows(1_000_003, (1_000_003, 3)),
    gather_columns(256, TABLE),
    gather_columns(2, (1_000_003, 7)),
    *both(gather_pairs(1 << 22, TABLE, target=0.7)),
    gather_pairs(1000, TABLE),
    take_along_axis((3001, 3001), (3001, 3001), 0),
    take_along_axis((3001, 3001), (3001, 3001), 1),
    take_along_axis(TABLE, (50_000, 1), 1),
    positives(LARGE, target=1.0),
    *(positives(length) for length in (1000, 100_000, ODD)),
    *(mask_read((LARGE,), percent) for percent in (1, 50, 99)),
    *(mask_read((ODD,), 50, dtype) for dtype in ("f64", "u8")),
    mask_read(TABLE, 50),
    nonzero(LARGE, 50, target=1.0),
    *(nonzero(LARGE, percent) for percent in (1, 99)),
    *(nonzero(shape, 50) for shape in (1000, 100_000, (3001, 3001))),
    *(mask_fill(LARGE, percent) for percent in (1, 50)),
    mask_write(ODD, 50),
    concatenate(200, 1000, 0, target=0.9),
    concatenate(200, (1000, 5), -1),
    concatenate(2, ODD, 0),
    concatenate(3, (3001, 1001), -1),
    concatenate(3, (1_000_003, 1), -1),
    channels_last((256, 3, 224, 224), "u8", target=0.9),
    channels_last((64, 64, 56, 56), "u8"),
    channels_last((64, 3, 224, 224), "f32"),
    multiply(1 << 27, "c64", target=0.95),
    unary("exp", 1 << 27, "c64", target=0.95),
    multiply(ODD, "c128"),
    unary("exp", ODD, "c128"),
    matmul(4096, "c64", target=2.0),
    matmul(1001, "c64"),
    matmul(2048, "c128"),
    *(matmul(1001, dtype) for dtype in ("i32", "i64")),
    *(unary("tanh", length, "f32", target=0.98) for length in (ODD, 100_000_007)),
    *(unary("sin", length, "f64", target=0.98) for length in (ODD, 50_000_017)),
    *(total(shape, 0) for shape in [(10_000, 5003), (3001, 3001), (1_000_003, 37), (37, 1_000_003)]),
    *(total(shape, 1) for shape in [(100, 1000, 500), (300, 300, 300), (33, 77_777, 19), (5003, 7, 1001)]),
    on_host("x[10:20]", 1000, lambda xp, x: x[10:20], limit=0.5e-6),
    on_host("x[1:9, ::2]", (100, 100), lambda xp, x: x[1:9, ::2], limit=0.5e-6),
    on_host("x[5]", 1000, lambda xp, x: x[5]),
    on_host("x[3, 4]", (100, 100), lambda xp, x: x[3, 4]),
    on_host("x[5].item()", 1000, lambda xp, x: x[5].item()),
    on_host("x[5] = 1.0", 1000, lambda xp, x: write(xp, x, 5, 1.0)),
]


# The libraries.


@dataclass(frozen=True)
class Side:
    name: str
    xp: Any
    upload: Callable[[Any], Any]
    download: Callable[[Any], Any]
    copy: Callable[[Any], Any] = lambda x: x.copy()
    synchronize: Call = lambda: None
    #: Makes this library's stream the one on which PyTorch records events. A side on the CPU has none.
    stream: Callable[[], contextlib.AbstractContextManager[Any]] | None = None

    def ways(self, row: Row) -> Sequence[Work]:
        return row.torch if self.name == "PyTorch" and row.torch else [row.work]


NUMPY = Side("NumPy", np, np.array, np.asarray)


def ironwarp_side(on_gpu: bool) -> Side:
    iw = importlib.import_module("ironwarp")
    run_each_operation_at_once()
    device = iw.Device("cuda" if on_gpu else None)
    stream = None
    if on_gpu:
        cuda = importlib.import_module("torch").cuda
        handle = iw.zeros(1, device=device).__cuda_array_interface__["stream"]
        stream = partial(cuda.stream, cuda.ExternalStream(handle))
    upload = partial(iw.asarray, device=device)
    return Side("ironwarp", iw, upload, lambda x: x.numpy(), synchronize=device.synchronize, stream=stream)


def torch_side(on_gpu: bool) -> Side:
    torch = importlib.import_module("torch")
    # This keeps TF32 off.
    torch.set_float32_matmul_precision("highest")
    return Side(
        "PyTorch",
        torch,
        lambda x: torch.from_numpy(x).to("cuda" if on_gpu else "cpu", copy=True),
        lambda x: x.cpu().numpy(),
        torch.clone,
        torch.cuda.synchronize if on_gpu else lambda: None,
        contextlib.nullcontext if on_gpu else None,
    )


def cupy_side(on_gpu: bool) -> Side:
    if not on_gpu:
        raise ImportError("CuPy is used only where PyTorch has a GPU")
    os.environ["CUPY_TF32"] = "0"
    cupy = importlib.import_module("cupy")
    # CuPy and PyTorch both work on the legacy default stream.
    synchronize = cupy.cuda.runtime.deviceSynchronize
    return Side("CuPy", cupy, cupy.asarray, cupy.asnumpy, synchronize=synchronize, stream=contextlib.nullcontext)


def has_gpu() -> bool:
    """PyTorch's events time every side, so without it there is no GPU to use."""
    try:
        return bool(importlib.import_module("torch").cuda.is_available())
    except ImportError:
        return False


def open_sides(tiny: bool) -> tuple[Side, list[Side]]:
    """ironwarp and its peers. In a tiny run, NumPy stands in for what cannot be imported."""
    on_gpu = has_gpu()
    if not on_gpu and not tiny:
        sys.exit("This needs PyTorch and a GPU. With --tiny it runs on whatever is installed.")
    peers = []
    for open_peer in (torch_side, cupy_side):
        try:
            peers.append(open_peer(on_gpu))
        except ImportError as error:
            print(f"A peer is left out: {error}")
    try:
        ours = ironwarp_side(on_gpu)
    except ImportError as error:
        if not tiny:
            raise
        print(f"NumPy stands in for ironwarp: {error}")
        ours = Side("stand-in", np, np.array, np.asarray)
    return ours, peers or [NUMPY]


@contextlib.contextmanager
def noting_failure(note: Callable[[str], object]) -> Iterator[None]:
    """Passes an exception's text to `note`. That includes a panic in Rust, which is no `Exception`."""
    try:
        yield
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # noqa: BLE001
        first_line = str(error).strip().partition("\n")[0]
        note(f"{type(error).__name__}: {first_line}")


def compile_ahead(cupy: Side, rows: list[Row]) -> None:
    """Has CuPy compile its kernels in many threads, by running the rows at tiny sizes. In turn they would take too long."""

    def run(row: Row) -> None:
        # The row reports the failure when it is measured.
        with noting_failure(lambda text: None):
            row.work(cupy.xp, *map(cupy.upload, row.inputs(Data(tiny=True))))

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(run, rows))


# Checking.


@dataclass
class Attempt:
    """One side's one way to do a row's work, and what its first call gave."""

    side: Side
    inputs: list[Any]
    call: Call
    result: Any


def attempt(row: Row, side: Side, work: Work, inputs: list[Any]) -> Attempt:
    if row.writes:
        inputs = [side.copy(inputs[0]), *inputs[1:]]
    call = partial(work, side.xp, *inputs)
    result = call()
    side.synchronize()
    return Attempt(side, inputs, call, result)


def moved(array: Any, source: Side, to: Side) -> Any:
    """One side's array as another's. Between two sides on the GPU nothing is copied."""
    if source is to:
        return array
    if source.stream and to.stream:
        return to.xp.from_dlpack(array)
    return to.upload(source.download(array))


def difference(row: Row, found: Attempt, reference: Attempt, judge: Side) -> str | None:
    """Says how a result differs from the reference, if it does. The library `judge` compares them."""
    if type(reference.result) is float:
        return None if found.result == reference.result else f"{found.result} is not {reference.result}"
    results, wanted = (x if isinstance(x, tuple) else (x,) for x in (found.result, reference.result))
    for result, model in zip(results, wanted, strict=True):
        actual = moved(result, found.side, judge)
        expected = moved(model, reference.side, judge)
        if actual.shape != expected.shape or actual.dtype != expected.dtype:
            return f"{actual.dtype} {tuple(actual.shape)} is not {expected.dtype} {tuple(expected.shape)}"
        if row.tolerance:
            # The mean allows for elements in which large terms have cancelled.
            size = abs(expected)
            agrees = abs(actual - expected) <= row.tolerance * (size + size.mean())
        else:
            agrees = actual == expected
        if not agrees.all():
            return f"{int((~agrees).sum())} elements differ from {reference.side.name}'s"
    return None


def errors(row: Row, inputs: list[Any], attempts: list[Attempt], judge: Side) -> dict[str, dict[str, float]]:
    """Each side's error against the work in complex128, relative to the result's root mean square."""

    def root_mean_square(x: Any) -> float:
        return float((abs(x) ** 2).mean() ** 0.5)

    exact = row.work(judge.xp, *(judge.upload(x.astype("complex128")) for x in inputs))
    scale = root_mean_square(exact)
    found = {}
    for each in attempts:
        error = moved(each.result, each.side, judge) - exact
        found[each.side.name] = {"rms": root_mean_square(error) / scale, "max": float(abs(error).max()) / scale}
    return found


# Timing.


def call_seconds(side: Side, call: Call) -> float:
    """The seconds of one call among many in a row. For small work that is the host's time to launch it."""

    def alone() -> None:
        call()
        side.synchronize()

    # The first call may still allocate, and is not counted.
    seconds = timed(alone, 1)
    if side.stream is None or seconds > SLOW_SECONDS:
        return min(seconds, timed(alone, 1))
    with side.stream():
        return device_seconds(importlib.import_module("torch"), call, seconds=BURST_SECONDS)


def statement_seconds(side: Side, statement: str, x: Any) -> float:
    """`timeit` puts the statement in its loop, so no call of a Python function is counted."""
    loop = timeit.Timer(statement, setup="x = array", globals={"array": x})
    calls = 500
    times = []
    for _ in range(7):
        side.synchronize()
        times.append(loop.timeit(calls) / calls)
    return min(times)


def best_seconds(timers: list[tuple[Side, Callable[[], float]]], rounds: int) -> dict[str, float]:
    """The seconds of each side's fastest timer."""
    best: dict[str, float] = {}
    for (side, _), seconds in zip(timers, in_turns(*(timer for _, timer in timers), rounds=rounds), strict=True):
        best[side.name] = min(seconds, best.get(side.name, seconds))
    return best


@dataclass
class Report:
    """What is known of a row."""

    name: str
    target: float | None
    limit: float | None
    seconds: dict[str, float] = field(default_factory=dict)
    ratio: float | None = None
    #: The bytes that ironwarp moves in a second, over those of the fastest side's plain copy.
    of_copy: float | None = None
    errors: dict[str, dict[str, float]] = field(default_factory=dict)
    meets_target: bool | None = None
    #: Why ironwarp has no result, or how its result is wrong.
    failures: list[str] = field(default_factory=list)
    #: The peers' ways that raised an exception or disagreed, and are not timed.
    left_out: list[str] = field(default_factory=list)


def checked_attempts(row: Row, inputs: list[Any], ours: Side, peers: list[Side], report: Report) -> list[Attempt]:
    """Runs every way once, and returns those to be timed. ironwarp's is timed even if it is wrong."""

    def leave_out(side: Side, why: str) -> None:
        report.left_out.append(f"{side.name}: {why}")

    theirs = []
    for side in peers:
        with noting_failure(partial(leave_out, side)):
            uploaded = [side.upload(x) for x in inputs]
            for work in side.ways(row):
                with noting_failure(partial(leave_out, side)):
                    theirs.append(attempt(row, side, work, uploaded))

    reference = attempt(row, NUMPY, row.work, inputs) if row.needs_numpy or not theirs else theirs[0]
    # PyTorch compares even CuPy's results, since CuPy would have to compile kernels for that.
    judge = peers[0] if reference.side.stream else reference.side
    attempts = []
    for each in theirs:
        with noting_failure(partial(leave_out, each.side)):
            why = None if each is reference or row.needs_numpy else difference(row, each, reference, judge)
            if why:
                leave_out(each.side, why)
            else:
                attempts.append(each)

    with noting_failure(report.failures.append):
        uploaded = [ours.upload(x) for x in inputs]
        if row.rechecks:
            # ironwarp remembers nothing of memory that another library may have.
            for x in uploaded:
                x.__dlpack__()
        own = attempt(row, ours, row.work, uploaded)
        attempts.append(own)
        if why := difference(row, own, reference, judge):
            report.failures.append(f"wrong: {why}")
    if row.reports_error:
        report.errors = errors(row, inputs, attempts, judge)
    return attempts


def measure(row: Row, data: Data, ours: Side, peers: list[Side], rounds: int, report: Report) -> None:
    attempts = checked_attempts(row, row.inputs(data), ours, peers, report)

    def timer(each: Attempt) -> Callable[[], float]:
        if row.statement:
            return partial(statement_seconds, each.side, row.statement, each.inputs[0])
        return partial(call_seconds, each.side, each.call)

    def copy_timer(each: Attempt) -> Callable[[], float]:
        return partial(call_seconds, each.side, partial(each.side.copy, each.inputs[0]))

    # The checks may still be running on another side's stream.
    for side in (ours, *peers):
        side.synchronize()
    report.seconds = best_seconds([(each.side, timer(each)) for each in attempts], rounds)
    if ours.name not in report.seconds:
        return

    own = report.seconds[ours.name]
    theirs = [seconds for name, seconds in report.seconds.items() if name != ours.name]
    if theirs:
        report.ratio = min(theirs) / own
    if row.copies:
        copies = best_seconds([(each.side, copy_timer(each)) for each in attempts], rounds)
        report.of_copy = row.copies * min(copies.values()) / own

    reached = report.of_copy if row.copies else report.ratio
    if row.limit:
        report.meets_target = own < row.limit
    elif row.target and reached:
        least_error = min((error["rms"] for error in report.errors.values()), default=None)
        is_accurate = least_error is None or report.errors[ours.name]["rms"] <= least_error
        report.meets_target = reached >= row.target and is_accurate


# Reporting.

NAME_WIDTH = max(len(row.name) for row in ROWS)


def line(name: str, cells: list[str], notes: str) -> str:
    return f"{name:<{NAME_WIDTH}}{''.join(f'{cell:>9}' for cell in cells)}  {notes}".rstrip()


def microseconds(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    decimals = 2 if seconds < 1e-5 else 1 if seconds < 1e-3 else 0
    return f"{1e6 * seconds:.{decimals}f}"


def describe(report: Report, sides: list[Side]) -> str:
    cells = [microseconds(report.seconds.get(side.name)) for side in sides]
    cells.append("-" if report.ratio is None else f"{report.ratio:.3f}")

    notes = []
    if report.of_copy is not None:
        notes.append(f"{report.of_copy:.3f} of the copy")
    if report.meets_target is not None:
        wanted = f"{microseconds(report.limit)} us" if report.limit else report.target
        notes.append(f"{'meets' if report.meets_target else 'MISSES'} {wanted}")
    notes += [f"{name}'s error {error['rms']:.1e} rms, {error['max']:.1e} max" for name, error in report.errors.items()]
    notes += [f"FAILED, {failure[:200]}" for failure in report.failures]
    # A way that is left out matters only if its side has no other.
    notes += [why[:80] for why in report.left_out if why.partition(":")[0] not in report.seconds]
    return line(report.name, cells, "; ".join(notes))


def save(report: Report, ours: Side, results: Results) -> None:
    if report.failures or ours.name not in report.seconds:
        return
    peers = {name: seconds for name, seconds in report.seconds.items() if name != ours.name}
    errors = {name: error["rms"] for name, error in report.errors.items()}
    notes = [] if report.of_copy is None else [f"{report.of_copy:.2f} of the copy"]
    if errors and peers:
        notes.append(f"error {errors[ours.name]:.1e}, theirs {min(errors[name] for name in peers):.1e}")
    results.add("indexing", report.name, report.seconds[ours.name], peers, errors=errors, note="; ".join(notes) or None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", metavar="TEXT", help="run only the rows whose names have one of these")
    parser.add_argument("--targets", action="store_true", help="run only the rows that have a target")
    parser.add_argument("--rounds", type=int, default=1, help="time the sides in so many turns, and take the median")
    add_json_option(parser)
    parser.add_argument("--tiny", action="store_true", help="check tiny sizes, with whichever libraries are installed")
    parser.add_argument("--list", action="store_true", help="print the rows' names, and run nothing")
    options = parser.parse_args()

    rows = [row for row in ROWS if not options.filters or any(text in row.name for text in options.filters)]
    rows = [row for row in rows if not options.targets or row.target or row.limit]
    if not rows:
        parser.error("no row has such a name: --list prints them")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.list:
        print("\n".join(row.name for row in rows))
        return

    began = time.perf_counter()
    ours, peers = open_sides(options.tiny)
    sides = [ours, *peers]
    for side in peers:
        if side.name == "CuPy":
            compile_ahead(side, rows)
    gpu = importlib.import_module("torch").cuda.get_device_name() if has_gpu() else None
    print(line(f"microseconds on {gpu or 'the CPU'}", [*(side.name for side in sides), "ratio"], ""))

    results = Results(options.json, gpu or "cpu", prints=False)
    reports = []
    for row in rows:
        report = Report(row.name, row.target, row.limit)
        with noting_failure(report.failures.append):
            measure(row, Data(options.tiny), ours, peers, options.rounds, report)
        reports.append(report)
        save(report, ours, results)
        print(describe(report, sides), flush=True)

    failed = sum(bool(report.failures) for report in reports)
    missed = sum(report.meets_target is False for report in reports)
    print(f"{len(reports)} rows in {time.perf_counter() - began:.0f} s: {failed} failed, {missed} missed a target")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
