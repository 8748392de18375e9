"""Checks and times factorisations beside the faster of PyTorch and CuPy, or on the CPU beside NumPy. It needs the wheel.

Each call is timed by the wall clock, from an idle device until it is idle again. PyTorch gets its matrices in column-major order,
which cuSOLVER wants, and the functions that check nothing. A row's error is its residual along a random vector, over the norms,
in units of the dtype's epsilon. The exit status is 1 if one is past LAPACK's bound of 30 n.
"""

import argparse
import importlib
import math
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from results import Results, add_json_option
from timing import run_each_operation_at_once

import ironwarp as iw

#: Calls are repeated for about so many seconds. One that takes longer counts at once, since smaller rows have warmed it up.
SECONDS = 0.1
DTYPES = {"f32": iw.float32, "f64": iw.float64}

Call = Callable[[], Any]


@dataclass
class Problem:
    """`error` takes what `ours` returns."""

    ours: Call
    error: Callable[[Any], float]
    peers: Mapping[str, Call]


class Peers:
    """The other libraries, and their views of ironwarp's arrays."""

    def __init__(self) -> None:
        self.torch = importlib.import_module("torch")
        self.cupy = importlib.import_module("cupy")
        self.scipy = importlib.import_module("cupyx.scipy.linalg")
        self.torch.backends.cuda.matmul.allow_tf32 = False

    def views(self, a: iw.Array) -> tuple[Any, Any]:
        return self.torch.from_dlpack(a).mT.contiguous().mT, self.cupy.from_dlpack(a)


def normal(shape: tuple[int, ...], dtype: Any, device: str = "cuda") -> iw.Array:
    return iw.asarray(iw.random.default_rng(len(shape) + shape[-1], device=device).standard_normal(shape, dtype=dtype))


def definite(shape: tuple[int, ...], dtype: Any, device: str = "cuda") -> iw.Array:
    a = normal(shape, dtype, device)
    return a + a.mT + identity(a) * math.sqrt(16 * shape[-1])


def distance(left: list[iw.Array], right: list[iw.Array]) -> float:
    """How far two products are apart, along a random vector, in the worst matrix of a stack."""
    vector = normal((left[-1].shape[-1], 1), iw.float64, str(left[0].device))

    def applied(factors: list[iw.Array]) -> iw.Array:
        result = vector
        for factor in reversed(factors):
            result = factor.astype(iw.float64) @ result
        return result

    expected = applied(right)
    errors = iw.linalg.matrix_norm(applied(left) - expected) / iw.linalg.matrix_norm(expected)
    return float(errors.max()) / float(np.finfo(left[0].dtype).eps)


def identity(like: iw.Array) -> iw.Array:
    return iw.eye(like.shape[-1], dtype=like.dtype, device=like.device)


def lu_error(a: iw.Array, factors: tuple[iw.Array, iw.Array]) -> float:
    packed, pivots = factors
    order = np.arange(len(a))
    for row, pivot in enumerate(pivots.numpy()):
        order[[row, pivot]] = order[[pivot, row]]
    rows = iw.arange(len(a), device=a.device)
    is_lower = rows[:, None] > rows
    return distance([iw.where(is_lower, packed, identity(a)), iw.where(is_lower, 0, packed)], [a[order]])


def solution_error(a: iw.Array, b: iw.Array, x: iw.Array) -> float:
    residuals = a.astype(iw.float64) @ x.astype(iw.float64) - b
    errors = iw.linalg.matrix_norm(residuals) / iw.linalg.matrix_norm(a) / iw.linalg.matrix_norm(x)
    return float(errors.max()) / float(np.finfo(a.dtype).eps)


def orthogonality(q: iw.Array) -> float:
    return distance([q.mT, q], [identity(q)])


def eigh_error(a: iw.Array, found: Any) -> float:
    values, vectors = found
    return max(distance([vectors * values[..., None, :], vectors.mT], [a]), orthogonality(vectors))


def svd_error(a: iw.Array, found: Any) -> float:
    u, s, vh = found
    return max(distance([u * s[..., None, :], vh], [a]), orthogonality(u), orthogonality(vh.mT))


def cholesky(peers: Peers, shape: tuple[int, ...], dtype: Any) -> Problem:
    a = definite(shape, dtype)
    t, c = peers.views(a)
    ways = {"PyTorch": partial(peers.torch.linalg.cholesky_ex, t), "CuPy": partial(peers.cupy.linalg.cholesky, c)}
    return Problem(partial(iw.linalg.cholesky, a), lambda factor: distance([factor, factor.mT], [a]), ways)


def lu(peers: Peers, shape: tuple[int, ...], dtype: Any) -> Problem:
    a = normal(shape, dtype)
    t, c = peers.views(a)
    ways = {
        "PyTorch": partial(peers.torch.linalg.lu_factor_ex, t),
        "CuPy": partial(peers.scipy.lu_factor, c, check_finite=False),
    }
    return Problem(partial(iw.linalg.lu_factor, a), partial(lu_error, a), ways)


def qr_factors(peers: Peers, shape: tuple[int, ...], dtype: Any) -> Problem:
    a = normal(shape, dtype)
    t, c = peers.views(a)
    ways = {"PyTorch": partial(peers.torch.geqrf, t), "CuPy": partial(peers.cupy.linalg.qr, c, "r")}
    return Problem(partial(iw.linalg.qr, a, "r"), lambda r: distance([r.mT, r], [a.mT, a]), ways)


def qr(peers: Peers, shape: tuple[int, ...], dtype: Any) -> Problem:
    a = normal(shape, dtype)
    t, c = peers.views(a)
    ways = {"PyTorch": partial(peers.torch.linalg.qr, t), "CuPy": partial(peers.cupy.linalg.qr, c)}
    return Problem(partial(iw.linalg.qr, a), lambda f: max(distance(list(f), [a]), orthogonality(f.Q)), ways)


def lstsq(peers: Peers, shape: tuple[int, ...], dtype: Any) -> Problem:
    a = normal(shape, dtype)
    b = a @ normal((shape[-1], 1), dtype)
    (t, c), (tb, cb) = peers.views(a), peers.views(b)
    ways = {"PyTorch": partial(peers.torch.linalg.lstsq, t, tb), "CuPy": partial(peers.cupy.linalg.lstsq, c, cb, None)}
    return Problem(partial(iw.linalg.lstsq, a, b), lambda found: solution_error(a, b, found[0]), ways)


def solve(peers: Peers, shape: tuple[int, ...], dtype: Any) -> Problem:
    a, b = normal(shape, dtype), normal((*shape[:-1], 1), dtype)
    (t, c), (tb, cb) = peers.views(a), peers.views(b)
    ways = {"PyTorch": partial(peers.torch.linalg.solve_ex, t, tb), "CuPy": partial(peers.cupy.linalg.solve, c, cb)}
    return Problem(partial(iw.linalg.solve, a, b), partial(solution_error, a, b), ways)


def inv(peers: Peers, shape: tuple[int, ...], dtype: Any) -> Problem:
    a = normal(shape, dtype)
    t, c = peers.views(a)
    ways = {"PyTorch": partial(peers.torch.linalg.inv_ex, t), "CuPy": partial(peers.cupy.linalg.inv, c)}
    return Problem(partial(iw.linalg.inv, a), partial(solution_error, a, identity(a)), ways)


def eigh(peers: Peers, shape: tuple[int, ...], dtype: Any) -> Problem:
    a = normal(shape, dtype)
    a = a + a.mT
    t, c = peers.views(a)
    ways = {"PyTorch": partial(peers.torch.linalg.eigh, t), "CuPy": partial(peers.cupy.linalg.eigh, c)}
    return Problem(partial(iw.linalg.eigh, a), partial(eigh_error, a), ways)


def svd(peers: Peers, shape: tuple[int, ...], dtype: Any) -> Problem:
    a = normal(shape, dtype)
    t, c = peers.views(a)
    ways = {"PyTorch": partial(peers.torch.linalg.svd, t), "CuPy": partial(peers.cupy.linalg.svd, c)}
    return Problem(partial(iw.linalg.svd, a), partial(svd_error, a), ways)


FACTORISATIONS = {"Cholesky": cholesky, "LU": lu, "QR, R alone": qr_factors}
SPECTRA = {"eigh": eigh, "SVD": svd}
GROUPS = {
    "1024": ((1024, 1024), FACTORISATIONS | SPECTRA),
    "4096": ((4096, 4096), FACTORISATIONS),
    "16384": ((16384, 16384), FACTORISATIONS),
    "spectra": ((4096, 4096), SPECTRA),
    "tall": ((10**6, 64), {"QR, R alone": qr_factors, "QR": qr, "lstsq": lstsq}),
    "stacks": ((10_000, 32, 32), {"solve": solve, "inv": inv} | SPECTRA),
    "tiny": ((200_000, 4, 4), {"solve": solve, "inv": inv}),
}

Row = tuple[str, str, int, Problem]


def gpu_rows(peers: Peers, groups: list[str]) -> Iterator[Row]:
    for group in groups:
        shape, makers = GROUPS[group]
        for label, dtype in DTYPES.items():
            for name, make in makers.items():
                yield group, f"{name} {label} {'×'.join(map(str, shape))}", shape[-1], make(peers, shape, dtype)


def cpu_rows(side: int = 2000) -> Iterator[Row]:
    a, b = normal((side, side), iw.float64, "cpu"), normal((side, 1), iw.float64, "cpu")
    symmetric = a + a.T
    rows: list[tuple[str, list[iw.Array], Callable[[Any], float]]] = [
        ("solve", [a, b], partial(solution_error, a, b)),
        ("eigh", [symmetric], partial(eigh_error, symmetric)),
        ("svd", [a], partial(svd_error, a)),
    ]
    for name, inputs, error in rows:
        theirs = partial(getattr(np.linalg, name), *(x.numpy() for x in inputs))
        problem = Problem(partial(getattr(iw.linalg, name), *inputs), error, {"NumPy": theirs})
        yield "CPU", f"{name} f64 {side}×{side}", side, problem


def seconds_of(work: Call, wait: Call, budget: float) -> float:
    times: list[float] = []
    while sum(times) < budget or (len(times) < 2 and times[0] < 10 * SECONDS):
        wait()
        start = time.perf_counter()
        work()
        wait()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"some of {', '.join(GROUPS)}, by default all; or CPU")
    add_json_option(parser)
    options = parser.parse_args()
    run_each_operation_at_once()
    if options.groups == ["CPU"]:
        rows, wait, budget = cpu_rows(), iw.Device("cpu").synchronize, 50 * SECONDS
        results = Results(options.json, iw.Device("cpu").name)
    elif unknown := set(options.groups) - set(GROUPS):
        parser.error(f"there is no group {unknown.pop()}")
    else:
        peers = Peers()
        rows, wait, budget = gpu_rows(peers, options.groups or list(GROUPS)), peers.torch.cuda.synchronize, SECONDS
        results = Results(options.json, peers.torch.cuda.get_device_name())

    all_are_right = True
    for group, name, side, problem in rows:
        error = problem.error(problem.ours())
        all_are_right &= error < 30 * side
        ours = seconds_of(problem.ours, wait, budget)
        theirs = {peer: seconds_of(work, wait, budget) for peer, work in problem.peers.items()}
        results.add(group, name, ours, theirs, note=f"error {error:.0f} ε")
    return 0 if all_are_right else 1


if __name__ == "__main__":
    sys.exit(main())
