"""Times ironwarp beside the peers that `ironwarp bench` cannot open: PyTorch, CuPy, NumPy and a bare CUDA context.

Where the peers have several ordinary ways to do a row's work, each is timed and the fastest counts.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from results import Results, add_json_option
from timing import Timer, device_seconds, in_turns, run_each_operation_at_once, timed

FUSED = "sigmoid(x*y+1)*exp(-x)"
UNCACHED = {**os.environ, "CUDA_CACHE_DISABLE": "1"}

# Prints how long the driver takes from nothing to a context. Python's own start is not counted.
BARE_CONTEXT = """
import ctypes, time
start = time.perf_counter()
cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
assert cuda.cuInit(0) == 0 and cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
print(time.perf_counter() - start)
"""

FIRST_RESULT = """
import time
start = time.perf_counter()
import {} as xp
xp.exp(xp.ones(1000, dtype=xp.float32)).tolist()
print(time.perf_counter() - start)
"""

Work = Callable[[], object]


def bench_rows(program: str, device: str, *options: str) -> list[dict[str, Any]]:
    """The rows of `ironwarp bench`, with the driver's cache of compiled kernels off."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "bench.json"
        command = [program, "bench", "--device", device, *options, "--json", str(report)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=UNCACHED)
        return list(json.loads(report.read_text(encoding="utf-8"))["rows"])


def bench_row(program: str, device: str, name: str) -> float:
    """The seconds of the first row whose name has this text."""
    return float(bench_rows(program, device, "--only", name)[0]["ironwarp"]["seconds"])


def fused(library: Any, x: Any, y: Any) -> Any:
    return library.sigmoid(x * y + 1) * library.exp(-x)


def torch_rows(torch: Any, x: Any, y: Any) -> dict[str, Work]:
    """PyTorch's side of each array row of `ironwarp bench`, by its name."""
    halves = [t.bfloat16() for t in (x, y)]
    octets = [(t * 255).byte() for t in (y, 1 - y)]
    rows: dict[str, Work] = {
        "exp": x.exp,
        "log": y.log,
        "tanh": x.tanh,
        "sigmoid": x.sigmoid,
        "x ** 3": lambda: x**3,
        "x ** 1.5": lambda: y**1.5,
        "x ** y": lambda: y**x,
        "add": lambda: x + y,
        "multiply": lambda: x * y,
        "add a row": partial(x.add, y[0]),
        "add a column": partial(x.add, y[0].view(-1, 1)),
        "add bf16": lambda: halves[0] + halves[1],
        "add u8": lambda: octets[0] + octets[1],
        FUSED: lambda: fused(torch, x, y),
        "transposing copy": x.t().contiguous,
        "norm": partial(torch.linalg.vector_norm, x),
        "softmax of rows": lambda: x.softmax(1),
        "uniform": lambda: torch.rand_like(x),
        "normal": lambda: torch.randn_like(x),
    }
    return rows | shared_rows(torch, x, y)


def cupy_rows(cupy: Any, x: Any, y: Any) -> dict[str, Work]:
    """The rows for which CuPy calls CUB, Thrust or cuRAND. It has PyTorch's default stream."""
    x = cupy.from_dlpack(x)
    random: dict[str, Work] = {
        "uniform": partial(cupy.random.random, x.shape, cupy.float32),
        "normal": partial(cupy.random.standard_normal, x.shape, cupy.float32),
    }
    rows = shared_rows(cupy, x, cupy.from_dlpack(y)) | random
    # These it runs in a few blocks, for seconds.
    return {name: work for name, work in rows.items() if not name.endswith(("columns, tall", "rows, tall"))}


def shared_rows(library: Any, x: Any, y: Any) -> dict[str, Work]:
    rows: dict[str, Work] = {
        "argmax": x.argmax,
        "argmax of rows": partial(x.argmax, 1),
        "product of columns, wide": partial(x.reshape(16, -1).prod, 0),
        "cumsum": partial(y.ravel().cumsum, 0),
        "sort": partial(library.sort, x.ravel()[: 1 << 26]),
    }
    for name, reduce in [("sum", library.sum), ("max", library.amax)]:
        rows[name] = partial(reduce, x)
        for shape, matrix in [("", x), (", tall", x.reshape(-1, 16)), (", wide", x.reshape(16, -1))]:
            rows[f"{name} of rows{shape}"] = partial(reduce, matrix, 1)
            rows[f"{name} of columns{shape}"] = partial(reduce, matrix, 0)
    return rows


def gigabytes(row: dict[str, Any]) -> float:
    return float(row["ironwarp"]["rate"] * row["ironwarp"]["seconds"])


def of_the_copy(row: dict[str, Any]) -> str:
    return f"{row['ratio']:.2f} of the copy"


def arrays(program: str, results: Results) -> None:
    torch, cupy = (importlib.import_module(name) for name in ("torch", "cupy"))
    x = torch.randn(16384, 16384, device="cuda")
    y = torch.rand(16384, 16384, device="cuda")
    peers: dict[str, dict[str, Work]] = {
        "PyTorch": torch_rows(torch, x, y),
        "torch.compile": {FUSED: partial(torch.compile(partial(fused, torch)), x, y)},
        "CuPy": cupy_rows(cupy, x, y),
    }
    for row in bench_rows(program, "cuda", "elementwise"):
        name, seconds = row["name"], row["ironwarp"]["seconds"]
        theirs = {peer: device_seconds(torch, works[name]) for peer, works in peers.items() if name in works}
        if theirs:
            results.add(row["group"], name, seconds, theirs, gigabytes=gigabytes(row), note=of_the_copy(row))
        elif name.startswith("first use"):
            results.add("compiling", name, seconds, {})


def their_loops(torch: Any, cupy: Any, x: Any) -> dict[str, dict[str, Timer]]:
    """Theano's loop, one by one and as a graph, by each peer."""

    def loop(library: Any, x: Any) -> None:
        for _ in range(1000):
            library.exp(x)

    own = cupy.array(cupy.from_dlpack(x))
    loop(torch, x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loop(torch, x)
    return {
        "one by one": {
            "PyTorch": waited(torch, partial(loop, torch, x)),
            "CuPy": waited(torch, partial(loop, cupy, own)),
        },
        "as a graph": {"PyTorch's graph": waited(torch, graph.replay)},
    }


def waited(torch: Any, work: Work) -> Timer:
    """By the wall clock, up to the end of the GPU's work."""
    return partial(timed, lambda: (work(), torch.cuda.synchronize()), 9)


def add_in_turns(results: Results, group: str, name: str, ours: Timer, peers: dict[str, Timer], **details: Any) -> None:
    seconds, *theirs = in_turns(ours, *peers.values())
    results.add(group, name, seconds, dict(zip(peers, theirs, strict=True)), **details)


def launches(program: str, results: Results) -> None:
    torch, cupy = (importlib.import_module(name) for name in ("torch", "cupy"))
    loops = their_loops(torch, cupy, torch.rand(230_400, device="cuda"))
    for (way, peers), row in zip(loops.items(), ["launches", "graph"], strict=True):
        add_in_turns(results, "launches", f"Theano's loop, {way}", partial(bench_row, program, "cuda", row), peers)


def sparse(program: str, results: Results) -> None:
    torch, rows = importlib.import_module("torch"), 1 << 24
    stencils = [[-4096, -1, 0, 1, 4096], [(i // 9 - 1) * 65536 + (i // 3 % 3 - 1) * 256 + i % 3 - 1 for i in range(27)]]
    for row, offsets in zip(bench_rows(program, "cuda", "sparse"), stencils, strict=True):
        # The same entries as cuSPARSE's CSR, with indices of 32 bits.
        columns = (torch.arange(rows, device="cuda")[:, None] + torch.tensor(offsets, device="cuda")).int()
        inside = (columns >= 0) & (columns < rows)
        starts, columns = torch.nn.functional.pad(inside.sum(1).cumsum(0), (1, 0)).int(), columns[inside]
        matrix = torch.sparse_csr_tensor(starts, columns, torch.randn(len(columns), device="cuda"), (rows, rows))
        x, y = torch.randn(rows, device="cuda"), torch.empty(rows, device="cuda")
        theirs = {"cuSPARSE": device_seconds(torch, partial(torch.mv, matrix, x, out=y))}
        seconds = row["ironwarp"]["seconds"]
        results.add("sparse", row["name"], seconds, theirs, gigabytes=gigabytes(row), note=of_the_copy(row))


def transfers(program: str, results: Results) -> None:
    torch = importlib.import_module("torch")
    device, pageable = torch.rand(1 << 28, device="cuda"), torch.rand(1 << 28)
    for kind, host in [("pageable", pageable), ("pinned", pageable.pin_memory())]:
        for name, to, source in [(f"upload, {kind}", device, host), (f"download, {kind}", host, device)]:
            theirs = waited(torch, partial(to.copy_, source, non_blocking=True))
            ours, peer = in_turns(partial(bench_row, program, "cuda", name), theirs, rounds=3)
            results.add("transfers", name, ours, {"PyTorch": peer}, gigabytes=2**30 / 1e9)


def start(program: str, results: Results) -> None:
    numpy = importlib.import_module("numpy")

    def bare() -> float:
        return float(subprocess.check_output([sys.executable, "-c", BARE_CONTEXT], env=UNCACHED))

    def first_result(expression: str, file: Path) -> Timer:
        def timer() -> float:
            began = time.perf_counter()
            command = [program, "eval", "--device=cuda", expression, f"a={file}"]
            with subprocess.Popen(command, stdout=subprocess.PIPE, env=UNCACHED) as process:
                assert process.stdout is not None and process.stdout.readline()
                return time.perf_counter() - began

        return timer

    expressions = ["exp(a)", "exp(a @ a.T / 1024) * 0.5"]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "a.npy"
        numpy.save(file, numpy.random.rand(1024, 1024).astype("float32"))
        context, *ours = in_turns(bare, *(first_result(expression, file) for expression in expressions))
    for expression, seconds in zip(expressions, ours, strict=True):
        results.add("start", f"from process start to {expression}", seconds, {"a bare context": context})


def cpu(program: str, results: Results) -> None:
    numpy = importlib.import_module("numpy")
    a, b, c = (numpy.random.randn(2048, 2048).astype("float32") for _ in range(3))

    x, y = numpy.random.randn(4096, 4096).astype("float32"), numpy.random.rand(4096, 4096).astype("float32")

    def peer(work: Work) -> float:
        seconds = timed(work, 5)
        # Its threads spin for a while after the last call.
        time.sleep(0.5)
        return seconds

    works: dict[str, Work] = {
        "f32 2048³": lambda: numpy.matmul(a, b.T, out=c),
        "exp": lambda: numpy.exp(x),
        FUSED: lambda: numpy.exp(-x) / (1 + numpy.exp(-(x * y + 1))),
    }
    for name, work in works.items():
        add_in_turns(results, "cpu", name, partial(bench_row, program, "cpu", name), {"NumPy": partial(peer, work)})


def python(program: str, results: Results) -> None:
    iw, torch, cupy = (importlib.import_module(name) for name in ("ironwarp", "torch", "cupy"))
    run_each_operation_at_once()
    gpu = iw.Device("cuda")
    x = iw.random.default_rng(22, device=gpu).random(230_400, iw.float32)
    assert torch.allclose(torch.from_dlpack(iw.exp(x)), torch.from_dlpack(x).double().exp().float())

    def loop() -> list[Any]:
        return [iw.exp(x) for _ in range(1000)]

    loops = their_loops(torch, cupy, torch.from_dlpack(x).clone())
    for (way, peers), ours in zip(loops.items(), [loop, iw.Graph(loop).replay], strict=True):
        add_in_turns(results, "launches from Python", f"Theano's loop, {way}", waited(torch, ours), peers)

    random = iw.random.default_rng(1, device=gpu)
    a, b = random.standard_normal((16384, 16384), iw.float32), random.random((16384, 16384), iw.float32)
    works: dict[str, Work] = {
        "exp": partial(iw.exp, a),
        FUSED: partial(iw.fuse(fused), iw, a, b),
        "sum of rows": partial(iw.sum, a, axis=1),
    }
    rows = bench_rows(program, "cuda", "elementwise", *(f"--only={name}" for name in works))
    from_rust = {row["name"]: row["ironwarp"]["seconds"] for row in rows}
    with torch.cuda.stream(torch.cuda.ExternalStream(a.__cuda_array_interface__["stream"])):
        for name, work in works.items():
            results.add(
                "arrays from Python", name, device_seconds(torch, work), {"ironwarp from Rust": from_rust[name]}
            )
    imports(results)


def imports(results: Results) -> None:
    def timer(code: str, environment: dict[str, str]) -> Timer:
        return lambda: float(subprocess.check_output([sys.executable, "-c", code], env=environment))

    codes = [FIRST_RESULT.format(library) for library in ("ironwarp", "cupy")]
    # What any library must spend that gives NumPy arrays from a GPU.
    codes.append(BARE_CONTEXT.replace("\ncuda,", "\nimport numpy\ncuda,"))
    with tempfile.TemporaryDirectory() as folder:
        environments = {
            "nothing cached": {**UNCACHED, "CUPY_CACHE_IN_MEMORY": "1"},
            "kernels cached": dict(os.environ),
            # Some installations have none, and compile NumPy's and CuPy's source at each import.
            "kernels and bytecode cached": {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder},
        }
        for name, environment in environments.items():
            ours, theirs, least = in_turns(*(timer(code, environment) for code in codes))
            results.add("imports", name, ours, {"CuPy": theirs}, note=f"the floor is {1e3 * least:.0f} ms")


def main() -> None:
    comparisons = {each.__name__: each for each in [arrays, launches, sparse, transfers, start, cpu, python]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of `ironwarp`")
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(comparisons)}; the last needs the wheel")
    add_json_option(parser)
    options = parser.parse_args()
    if unknown := set(options.names) - comparisons.keys():
        parser.error(f"there is no comparison {min(unknown)!r}")
    device = "cpu" if options.names == ["cpu"] else importlib.import_module("torch").cuda.get_device_name()
    results = Results(options.json, device)
    for name in options.names or comparisons:
        comparisons[name](options.program, results)


if __name__ == "__main__":
    main()
