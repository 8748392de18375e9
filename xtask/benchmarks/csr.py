"""Times products with CSR matrices beside PyTorch and CuPy on a GPU, or beside SciPy on the CPU. It needs the wheel.

Each result is first compared with every peer's. The peers have 32-bit indices, and PyTorch counts with the faster of its ways.
"""

import argparse
import importlib
import itertools
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from results import Results, add_json_option
from timing import device_seconds, run_each_operation_at_once, timed

import ironwarp as iw

Work = Callable[[], Any]
#: The largest difference from a peer, as a share of the largest element.
TOLERANCE = {"float32": 2e-4, "complex64": 2e-4, "float64": 1e-11}
#: Beside work that takes this long, the time of a call does not count.
SLOW_SECONDS = 0.005


def normal(shape: tuple[int, ...], dtype: str, device: iw.Device) -> iw.Array:
    values: Any = iw.random.default_rng(shape[0], device=device).standard_normal(shape, dtype="float32")
    return iw.asarray(values + 1j * values[::-1] if dtype == "complex64" else values, dtype=dtype)


def stencil(side: int, points: int, device: iw.Device) -> iw.sparse.Csr:
    """Each point of a cube with its 6 or 26 neighbours."""
    steps = np.array([s for s in itertools.product([-1, 0, 1], repeat=3) if points == 27 or np.abs(s).sum() <= 1])
    moved = np.arange(side)[:, None, None] + steps
    z, y, x = (iw.asarray((moved[..., axis] >= 0) & (moved[..., axis] < side), device=device) for axis in range(3))
    rows, neighbours = iw.nonzero((z[:, None, None] & y[:, None] & x).reshape(side**3, points))
    columns = rows + iw.asarray(steps @ [side**2, side, 1], device=device)[neighbours]
    return iw.sparse.csr_array((normal(rows.shape, "float32", device), (rows, columns)), (side**3, side**3))


def power_law(nodes: int, device: iw.Device) -> iw.sparse.Csr:
    """Chung and Lu's graph with 16 edges a node, whose degrees fall off with the exponent 2.5. `nodes` is a power of two."""
    uniform: Any = iw.random.default_rng(0, device=device).random((2, 16 * nodes))
    ranks = (uniform**3 * nodes).astype("int64")
    # An odd factor scatters the hubs.
    rows, columns = ranks * 2654435761 % nodes
    return iw.sparse.csr_array((normal(rows.shape, "float32", device), (rows, columns)), (nodes, nodes))


def arrays(a: iw.sparse.Csr) -> list[iw.Array]:
    """Values that another library shares could change unseen, and then a transposed product would gather them each time."""
    return [a.data.copy(), a.indices, a.indptr]


def torch_ways(a: iw.sparse.Csr, x: iw.Array, transposed: bool) -> Iterator[tuple[str, Work]]:
    # It would convert its matrix for each product with the transpose.
    if transposed:
        return
    torch = importlib.import_module("torch")
    data, indices, indptr, factor = map(torch.from_dlpack, [*arrays(a), x])
    matrix = torch.sparse_csr_tensor(indptr, indices, data, a.shape, check_invariants=False)
    product = torch.mv if x.ndim == 1 else torch.mm
    yield "PyTorch", partial(product, matrix, factor)
    if x.ndim == 1:
        result = torch.zeros(a.shape[0], dtype=factor.dtype, device=factor.device)
        yield "PyTorch", partial(product, matrix, factor, out=result)


def cupy_ways(a: iw.sparse.Csr, x: iw.Array, transposed: bool) -> Iterator[tuple[str, Work]]:
    cupy, sparse = map(importlib.import_module, ["cupy", "cupyx.scipy.sparse"])
    # It takes column-major matrices without a copy.
    data, indices, indptr, factor = map(cupy.from_dlpack, [*arrays(a), x.copy(order="F")])
    kind, shape = (sparse.csc_matrix, a.shape[::-1]) if transposed else (sparse.csr_matrix, a.shape)
    matrix = kind((data, indices, indptr), shape=shape)
    matrix.has_canonical_format = True
    yield "CuPy", partial(matrix.dot, factor)


def scipy_ways(a: iw.sparse.Csr, x: iw.Array, transposed: bool) -> Iterator[tuple[str, Work]]:
    yield "SciPy", partial((a.T if transposed else a).get().dot, x.numpy())


class Bench:
    def __init__(self, device: iw.Device, results: Results) -> None:
        self.device = device
        self.results = results
        self.failures: list[str] = []
        self.peers = [scipy_ways] if device == "cpu" else [torch_ways, cupy_ways]

    def seconds(self, work: Work) -> float:
        if self.device == "cpu":
            return timed(work, 3)
        torch = importlib.import_module("torch")
        # Slow work needs no bursts, which would take long.
        alone = timed(lambda: (work(), torch.cuda.synchronize()), 2)
        return alone if alone > SLOW_SECONDS else device_seconds(torch, work, seconds=0.002)

    def row(self, matrix_name: str, a: iw.sparse.Csr, dtype: str, depth: int = 1, transposed: bool = False) -> None:
        name = f"{matrix_name}{', transposed' * transposed}, {dtype}, {'vector' if depth == 1 else f'{depth} columns'}"
        a = a.astype(dtype, copy=False)
        x = normal((a.shape[1],) if depth == 1 else (a.shape[1], depth), dtype, self.device)
        ours = partial((a.T if transposed else a).dot, x)
        y = ours()
        largest = float(abs(y).max())
        peers: dict[str, float] = {}
        for ways in self.peers:
            try:
                for peer, work in ways(a, x, transposed):
                    error = float(abs(y - iw.asarray(work(), device=self.device)).max()) / largest
                    if not error < TOLERANCE[dtype]:
                        self.fail(f"{name}: ironwarp differs from {peer} by {error:.1e}")
                    peers[peer] = min(self.seconds(work), peers.get(peer, float("inf")))
            except (ImportError, RuntimeError, TypeError, ValueError, AttributeError) as error:
                self.fail(f"{name}: {ways.__name__} raised {error!r}")
        moved = a.nnz * (4 + x.itemsize) + x.nbytes + y.nbytes
        self.results.add("csr", name, self.seconds(ours), peers, gigabytes=moved / 1e9, note=f"{a.nnz} entries")

    def fail(self, message: str) -> None:
        """The other rows are still measured."""
        print(message, flush=True)
        self.failures.append(message)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="the CPU takes smaller matrices")
    add_json_option(parser)
    options = parser.parse_args()
    run_each_operation_at_once()
    warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
    device = iw.Device(options.device)
    bench = Bench(device, Results(options.json, device.name))
    shrink = 4 if device == "cpu" else 1
    seven = ("7-point stencil", stencil(200 // shrink, 7, device))
    graph = ("power-law graph", power_law(2**22 // shrink**3, device))
    for dtype in ["float32", "float64"]:
        bench.row(*seven, dtype)
        bench.row(*graph, dtype)
    bench.row("27-point stencil", stencil(128 // shrink, 27, device), "float32")
    bench.row(*seven, "complex64")
    for matrix in [seven, graph]:
        bench.row(*matrix, "float32", transposed=True)
        bench.row(*matrix, "float32", 4)
        bench.row(*matrix, "float32", 32)
    if bench.failures:
        sys.exit(f"{len(bench.failures)} comparisons failed")


if __name__ == "__main__":
    main()
