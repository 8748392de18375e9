"""Times NPBench's CuPy programs on ironwarp, beside CuPy and their `jax.jit` versions on a GPU, or beside NumPy on the CPU.

ROOT is a checkout of spcl/npbench, or a part of one. The programs named in ROOT/small.txt loop over rows or single elements,
and always run at size S. It needs the wheel, and a system that can fork.

Each library runs each program in a new process, with no kernel cached on disk. The first run is timed by itself, and then
the best of three more counts. Inputs are on the device, and the clock waits for all results.
"""

import argparse
import importlib
import itertools
import json
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from results import Results, add_json_option

#: About so many elements of each result, evenly spread, are compared with the peer's.
SAMPLE = 200_003
#: After runs that have taken this long together, there is no further one.
ENOUGH_SECONDS = 1.5
#: A worker that takes longer ends, and its program fails.
LIMIT_SECONDS = 40
PEERS = {"cuda": "CuPy", "cpu": "NumPy"}


class Library(NamedTuple):
    """`suffix` picks the program's version, in which `module` stands for `cupy`."""

    suffix: str
    module: ModuleType
    upload: Callable[[Any], Any]
    download: Callable[[Any], Any]
    wait: Callable[[Any], object]


class Timing(NamedTuple):
    first: float
    best: float
    samples: list[NDArray[Any]]


def library(name: str, device: str) -> Library:
    if name == "NumPy":
        return Library("numpy", np, np.array, np.asarray, lambda _: None)
    if name == "JAX":
        jax = importlib.import_module("jax")
        jax.config.update("jax_enable_x64", True)
        return Library("jax", jax.numpy, jax.numpy.array, np.asarray, jax.block_until_ready)
    module = importlib.import_module(name.lower())
    if name == "CuPy":
        return Library("cupy", module, module.array, module.asnumpy, lambda _: module.cuda.Device().synchronize())
    place = module.Device(device)
    suffix = "numpy" if device == "cpu" else "cupy"
    return Library(suffix, module, lambda x: module.array(x, device=place), np.asarray, lambda _: place.synchronize())


class Program:
    def __init__(self, root: Path, description: Path, size: str, is_small: bool) -> None:
        self.name = description.stem
        self.label = f"{self.name}, size S" if is_small and size != "S" else self.name
        #: Its time on ironwarp, once that is known.
        self.seconds: float | None = None
        self.about = json.loads(description.read_text(encoding="utf-8"))["benchmark"]
        self.folder: Path = root / "npbench/benchmarks" / self.about["relative_path"]
        self.values: dict[str, Any] = dict(self.about["parameters"]["S" if is_small else size])

    def path(self, suffix: str) -> Path:
        return self.folder / f"{self.about['module_name']}{suffix}.py"

    def defined(self, suffix: str, name: str, numpy_is_cupy: bool = False) -> Any:
        """The function `name` of one of its files."""
        source = self.path(suffix).read_text(encoding="utf-8")
        scope: dict[str, Any] = {}
        exec(source.replace("import numpy as", "import cupy as") if numpy_is_cupy else source, scope)  # noqa: S102
        return scope[name]

    def make_inputs(self) -> None:
        if maker := self.about.get("init"):
            names = maker["output_args"]
            made = self.defined("", maker["func_name"])(*(self.values[name] for name in maker["input_args"]))
            self.values.update(zip(names, made if len(names) > 1 else [made], strict=True))

    def time(self, on: Library) -> Timing:
        sys.modules["cupy"] = on.module
        function = self.defined(f"_{on.suffix}", self.about["func_name"], on.suffix == "numpy")
        arrays = {name: on.upload(self.values[name]) for name in self.about["array_args"]}
        times: list[float] = []
        while len(times) < 2 or (len(times) < 4 and sum(times[1:]) < ENOUGH_SECONDS):
            results: list[Any] = []
            given = {
                name: arrays[name].copy() if name in arrays else self.values[name] for name in self.about["input_args"]
            }
            on.wait(given)
            start = time.perf_counter()
            result = function(*given.values())
            on.wait(result)
            times.append(time.perf_counter() - start)
            results += result if isinstance(result, tuple) else [] if result is None else [result]
            del result
        # JAX's versions return what the others write in place, in an order of their own.
        compared = [] if on.suffix == "jax" else results + [given[name] for name in self.about["output_args"]]
        samples = [on.download(x if np.isscalar(x) else x.ravel()[:: x.size // SAMPLE + 1]) for x in compared]
        return Timing(times[0], min(times[1:]), samples)


#: The workers are forked, and so find the inputs here.
PROGRAMS: dict[str, Program] = {}


def in_worker(name: str, side: str, device: str) -> Timing:
    signal.alarm(LIMIT_SECONDS)
    return PROGRAMS[name].time(library(side, device))


def timed_alone(name: str, side: str, device: str) -> Timing:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as worker:
        return worker.submit(in_worker, name, side, device).result()


def difference(a: Timing, b: Timing) -> float:
    """The largest relative difference, in the 2-norm, between two runs' results."""
    pairs = zip(a.samples, b.samples, strict=True)
    return max((float(np.linalg.norm(x - 1.0 * y) / (np.linalg.norm(y) or 1)) for x, y in pairs), default=0.0)


def checked(program: Program, ours: Timing, theirs: Timing) -> str | None:
    """Raises unless the results agree. A chaotic program passes, with a note, if ours are ten times nearer to NumPy's."""
    if difference(ours, theirs) <= program.about.get("norm_error", 1e-5):
        return None
    reference = timed_alone(program.name, "NumPy", "cpu")
    own = difference(ours, reference)
    peers = difference(theirs, reference)
    if not own < peers / 10:
        raise ValueError(f"the results differ from NumPy's by {own:.1e}, and the peer's by {peers:.1e}")
    return f"differs from NumPy by {own:.1e}, and CuPy does by {peers:.1e}"


def name_of(device: str) -> str:
    return str(importlib.import_module("ironwarp").Device(device).name)


def race(program: Program, device: str, results: Results) -> None:
    peer = PEERS[device]
    ours = timed_alone(program.name, "ironwarp", device)
    theirs = timed_alone(program.name, peer, device)
    note = checked(program, ours, theirs)
    program.seconds = ours.best
    results.add(f"NPBench beside {peer}", program.label, ours.best, {peer: theirs.best}, note=note)
    if device == "cuda":
        results.add("first runs", program.label, ours.first, {peer: theirs.first})


def add_jax(program: Program, device: str, results: Results) -> None:
    if program.seconds is not None:
        importlib.import_module("jax")
        jitted = timed_alone(program.name, "JAX", device)
        results.add("NPBench beside JAX", program.label, program.seconds, {"JAX": jitted.best})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, metavar="ROOT")
    parser.add_argument("device", choices=PEERS)
    parser.add_argument("size", choices=["S", "M", "L", "paper"])
    parser.add_argument("names", nargs="*", help="some of the programs")
    parser.add_argument("--jax", action="store_true", help="time JAX's versions too")
    add_json_option(parser)
    options = parser.parse_args()
    os.environ.update(CUDA_CACHE_DISABLE="1", CUPY_CACHE_IN_MEMORY="1", XLA_PYTHON_CLIENT_PREALLOCATE="false")

    list_of_small = options.root / "small.txt"
    small = list_of_small.read_text(encoding="utf-8").split() if list_of_small.exists() else []
    for path in sorted((options.root / "bench_info").glob("*.json")):
        program = Program(options.root, path, options.size, path.stem in small)
        if program.path("_cupy").exists() and (not options.names or program.name in options.names):
            PROGRAMS[program.name] = program
    with ThreadPoolExecutor() as threads:
        list(threads.map(Program.make_inputs, PROGRAMS.values()))

    # No import opens the GPU, so the workers need not repeat them.
    for module in ["ironwarp", PEERS[options.device].lower()]:
        importlib.import_module(module)
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as worker:
        results = Results(options.json, worker.submit(name_of, options.device).result())
    failed = []
    for step, program in itertools.product([race, add_jax] if options.jax else [race], PROGRAMS.values()):
        try:
            step(program, options.device, results)
        except Exception as error:  # noqa: BLE001
            print(f"{program.name}: {type(error).__name__}: {error}", file=sys.stderr, flush=True)
            failed.append(program.name)
    sys.exit(f"these failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
