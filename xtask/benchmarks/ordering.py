"""Times sorts, `unique`, histograms, medians and searches beside CuPy and PyTorch, after checking each result. It needs the wheel.

all        the main cases, and then other dtypes, sizes, axes and bins
targets    only the main cases

Several of these wait for the device, so each call is timed on the host, from an idle device until its result is there.
"""

import argparse
import importlib
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from results import Results, add_json_option
from timing import in_turns, run_each_operation_at_once

import ironwarp as iw
from ironwarp import bincount, cumprod, histogram, median, quantile, searchsorted, top_k, unique

torch = importlib.import_module("torch")
cupy = importlib.import_module("cupy")

COUNT = 1 << 25
#: The calls in each of a side's turns, and the turns.
CALLS = 3
ROUNDS = 3
#: A side whose call takes longer than this many seconds is not timed again.
SLOW = 0.05

Work = Callable[..., Any]


@dataclass(frozen=True)
class Case:
    name: str
    #: Makes the arguments, as PyTorch's tensors.
    inputs: Callable[[], list[Any]]
    ours: Work
    #: Each way to get the result, by a name that starts with its library's.
    peers: dict[str, Work]
    #: The right result, from CuPy's arrays. By default it is CuPy's.
    reference: Work | None = None
    tolerance: float = 0


def values(kind: str, shape: int | tuple[int, ...] = COUNT) -> Any:
    """`kind` is a dtype, after which may come "uniform", or "below" and a bound. Floats are normal, and integers have any bits."""
    name, *words = kind.replace(",", "").split()
    dtype = getattr(torch, name)
    size = shape if isinstance(shape, tuple) else (shape,)
    if words[:1] == ["below"]:
        return torch.randint(int(words[1]), size, device="cuda").to(dtype)
    if not dtype.is_floating_point:
        return torch.randint(torch.iinfo(dtype).min, torch.iinfo(dtype).max, size, dtype=dtype, device="cuda")
    return (torch.rand if words == ["uniform"] else torch.randn)(size, dtype=dtype, device="cuda")


def sized(shape: int | tuple[int, ...]) -> str:
    return "" if shape == COUNT else f", {shape:,} values" if isinstance(shape, int) else f", {shape[0]} × {shape[1]}"


def sort(kind: str, shape: int | tuple[int, ...] = COUNT) -> Case:
    peers = {"CuPy": cupy.sort, "PyTorch": torch.sort}
    return Case(f"sort, {kind}{sized(shape)}", lambda: [values(kind, shape)], iw.sort, peers)


def clustered_sort() -> Case:
    """The worst case: a cluster that is too small for the sort's sample to see, and too large to finish by comparing."""

    def inputs() -> list[Any]:
        x = values("float64")
        x[:1000] = 1.1 + x[:1000] * 1e-12
        return [x]

    return Case("sort, float64 with a small, tight cluster", inputs, iw.sort, sort("float64").peers)


def argsort(kind: str) -> Case:
    peers = {"CuPy": cupy.argsort, "PyTorch": torch.argsort}
    return Case(f"argsort, {kind}", lambda: [values(kind)], iw.argsort, peers)


def distinct(kind: str, shape: int = COUNT, **options: bool) -> Case:
    name = " with ".join(["unique", *(option.removeprefix("return_") for option in options)])
    peers = {"CuPy": lambda x: cupy.unique(x, **options), "PyTorch": lambda x: torch.unique(x, **options)}
    return Case(f"{name}, {kind}{sized(shape)}", lambda: [values(kind, shape)], lambda x: unique(x, **options), peers)


def on_the_host(function: Work) -> Work:
    return lambda *arrays: function(*(array.get() for array in arrays))


def counts(kind: str, bins: int, ends: tuple[int, int] | None = None, shape: int = COUNT) -> Case:
    """PyTorch's `histc` counts as a peer, although it gives no edges and its counts are not always NumPy's."""
    peers = {"CuPy": lambda x: cupy.histogram(x, bins, ends), "PyTorch": lambda x: torch.histc(x, bins, *ends or ())}
    return Case(
        f"histogram, {kind}{sized(shape)}, {bins:,} bins" + (" in a given range" if ends else ""),
        lambda: [values(kind, shape)],
        lambda x: histogram(x, bins, ends),
        peers,
        on_the_host(lambda x: np.histogram(x, bins, ends)),
    )


def weighted(kind: str, bins: int) -> Case:
    return Case(
        f"histogram, {kind} with weights, {bins:,} bins",
        lambda: [values(kind), values(f"{kind} uniform")],
        lambda x, weights: histogram(x, bins, weights=weights)[0],
        {"CuPy": lambda x, weights: cupy.histogram(x, bins, weights=weights)},
        on_the_host(lambda x, weights: np.histogram(x, bins, weights=weights.astype(float))[0]),
        tolerance=1e-6 if kind == "float32" else 1e-12,
    )


def uneven(kind: str, bins: int) -> Case:
    return Case(
        f"histogram, {kind}, {bins:,} uneven bins",
        lambda: [values(kind), values(kind, bins + 1).sort().values],
        histogram,
        {"CuPy": cupy.histogram},
    )


def tally(bins: int, weights: str | None = None) -> Case:
    return Case(
        f"bincount, int64 below {bins}" + (f", {weights} weights" if weights else ""),
        lambda: [values(f"int64 below {bins}"), *([values(f"{weights} uniform")] if weights else [])],
        bincount,
        {"CuPy": cupy.bincount, "PyTorch": torch.bincount},
        tolerance=1e-12 if weights else 0,
    )


def middle(kind: str, shape: int | tuple[int, ...] = COUNT, axis: int | None = None) -> Case:
    """PyTorch's `median` counts as a peer, although it gives the lower of the two middle values."""
    peers = {
        "CuPy": lambda x: cupy.median(x, axis),
        "CuPy's sort": lambda x: cupy.sort(x, axis or 0),
        "PyTorch": lambda x: torch.median(x, *([] if axis is None else [axis])),
    }
    name = f"median, {kind}{sized(shape)}" + ("" if axis is None else f", axis {axis}")
    return Case(name, lambda: [values(kind, shape)], lambda x: median(x, axis), peers)


def search(kind: str, table: int, count: int = COUNT) -> Case:
    return Case(
        f"searchsorted, {kind}{sized(count)}, in {table:,}",
        lambda: [values(kind, table).sort().values, values(kind, count)],
        searchsorted,
        {"CuPy": cupy.searchsorted, "PyTorch": torch.searchsorted},
    )


def targets() -> Iterator[Case]:
    yield from (sort("float64"), sort("float64, uniform"))
    yield from map(distinct, ["float64", "float32", "int64, below 1000000", "int32, below 1000"])
    for kind in ("float64", "float32"):
        yield from (counts(kind, 256), middle(kind), search(kind, COUNT), search(kind, 1000))


def others() -> Iterator[Case]:
    yield from map(sort, ["int64", "int64, below 1000000", "float32", "int32"])
    yield from (sort("float64", 1 << 22), sort("float64", 1 << 18), sort("float64", (512, 1 << 16)), argsort("float64"))
    yield clustered_sort()
    yield from (distinct("int32"), distinct("float64", 1 << 18), distinct("float64", return_inverse=True))
    yield distinct("int64, below 1000000", return_counts=True)
    yield from (counts("float32", 256, (-4, 4)), counts("float32", 10_000), counts("float64", 1_000_000))
    yield from (counts("int32, below 1000", 100), counts("float32", 256, shape=1 << 18), uneven("float32", 256))
    yield from (weighted("float32", 256), weighted("float64", 256), weighted("float64", 100_000))
    yield from (tally(1000), tally(1_000_000), tally(1000, "float64"))
    yield from (middle("int32"), middle("float32", 1 << 18), middle("float32", (32, 1 << 20), 1))
    yield from (
        middle("float32", (8192, 4096), 1),
        middle("float32", (4096, 8192), 1),
        middle("float32", (8192, 4096), 0),
    )
    yield from (search("int64", 1 << 20), search("float32", COUNT, 1 << 16))
    quartiles = [0.25, 0.5, 0.75]
    yield Case(
        "quartiles, float32",
        lambda: [values("float32")],
        lambda x: quantile(x, quartiles),
        {"CuPy": lambda x: cupy.quantile(x, quartiles)},
        tolerance=1e-6,
    )
    yield Case(
        "the 100 largest, float32",
        lambda: [values("float32")],
        lambda x: top_k(x, 100)[0],
        {"PyTorch": lambda x: torch.topk(x, 100)},
        lambda x: cupy.sort(x)[:-101:-1],
    )
    yield Case(
        "cumprod, float64",
        lambda: [1 + values("float64") / 1e4],
        cumprod,
        {"CuPy": cupy.cumprod, "PyTorch": lambda x: torch.cumprod(x, 0)},
        tolerance=1e-9,
    )


def is_right(result: Any, expected: Any, tolerance: float) -> bool:
    if isinstance(expected, tuple):
        return all(is_right(*pair, tolerance) for pair in zip(result, expected, strict=True))
    got = cupy.from_dlpack(result.copy())
    wanted = cupy.asarray(expected)
    if got.shape != wanted.shape:
        return False
    return bool(cupy.allclose(got, wanted, rtol=tolerance, atol=0) if tolerance else (got == wanted).all())


def timer(work: Work, arguments: list[Any]) -> Callable[[], float]:
    def once() -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        work(*arguments)
        torch.cuda.synchronize()
        return time.perf_counter() - start

    # The first call compiles and allocates.
    once()
    second = once()
    return lambda: second if second > SLOW else statistics.median(once() for _ in range(CALLS))


def measure(case: Case, group: str, results: Results) -> bool:
    """Adds the case's row, and says whether its result was right."""
    tensors = case.inputs()
    arrays = [cupy.from_dlpack(tensor) for tensor in tensors]
    own = [iw.from_dlpack(tensor).copy() for tensor in tensors]
    verdict = is_right(case.ours(*own), (case.reference or case.peers["CuPy"])(*arrays), case.tolerance)
    timers = [timer(work, arrays if name.startswith("CuPy") else tensors) for name, work in case.peers.items()]
    seconds, *theirs = in_turns(timer(case.ours, own), *timers, rounds=ROUNDS)
    results.add(
        group, case.name, seconds, dict(zip(case.peers, theirs, strict=True)), note=None if verdict else "WRONG"
    )
    return verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=["all", "targets"], nargs="?", default="all")
    add_json_option(parser)
    options = parser.parse_args()
    run_each_operation_at_once()
    torch.manual_seed(0)
    results = Results(options.json, iw.Device("cuda").name)
    verdicts = [measure(case, "ordering", results) for case in targets()]
    if options.mode == "all":
        verdicts += [measure(case, "ordering, other cases", results) for case in others()]
    if not all(verdicts):
        sys.exit(f"{verdicts.count(False)} results were wrong")


if __name__ == "__main__":
    main()
