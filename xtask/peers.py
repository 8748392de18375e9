"""Times ironwarp beside the peers that `ironwarp bench` cannot open: PyTorch, NumPy and a bare CUDA context.

usage: python peers.py PATH_TO_IRONWARP [launches] [start] [cpu]
"""

import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROUNDS = 5

# Prints how long the driver takes from nothing to a context. Python's own start is not counted.
BARE_CONTEXT = """
import ctypes, time
start = time.perf_counter()
cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
assert cuda.cuInit(0) == 0 and cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
print(time.perf_counter() - start)
"""

Timer = Callable[[], float]


def in_turns(*timers: Timer) -> list[float]:
    """The median seconds of each."""
    rounds = [[timer() for timer in timers] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def timed(work: Callable[[], object], repeats: int) -> float:
    """The median seconds of `work`, after one run that is not counted."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def bench_row(program: str, device: str, row: str) -> float:
    """The seconds of one row of `ironwarp bench`."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "bench.json"
        command = [program, "bench", "--device", device, "--only", row, "--json", str(report)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return float(json.loads(report.read_text(encoding="utf-8"))["rows"][-1]["ironwarp"]["seconds"])


def launches(program: str) -> None:
    torch = importlib.import_module("torch")
    x = torch.rand(230_400, device="cuda")

    def loop() -> None:
        for _ in range(1000):
            torch.exp(x)
        torch.cuda.synchronize()

    ours, theirs = in_turns(lambda: bench_row(program, "cuda", "launches"), lambda: timed(loop, 9))
    print(f"Theano's loop: ironwarp {1e3 * ours:.2f} ms, PyTorch {1e3 * theirs:.2f} ms, ratio {theirs / ours:.2f}")


def start(program: str) -> None:
    numpy = importlib.import_module("numpy")
    uncached = {**os.environ, "CUDA_CACHE_DISABLE": "1"}

    def bare() -> float:
        return float(subprocess.check_output([sys.executable, "-c", BARE_CONTEXT], env=uncached))

    def first_result(expression: str, file: Path) -> Timer:
        def timer() -> float:
            began = time.perf_counter()
            command = [program, "eval", "--device=cuda", expression, f"a={file}"]
            with subprocess.Popen(command, stdout=subprocess.PIPE, env=uncached) as process:
                assert process.stdout is not None and process.stdout.readline()
                return time.perf_counter() - began

        return timer

    expressions = ["exp(a)", "exp(a @ a.T / 1024) * 0.5"]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "a.npy"
        numpy.save(file, numpy.random.rand(1024, 1024).astype("float32"))
        context, *ours = in_turns(bare, *(first_result(expression, file) for expression in expressions))
    for expression, seconds in zip(expressions, ours, strict=True):
        print(f"start to {expression}: {seconds:.3f} s, a bare context {context:.3f} s, {seconds - context:+.3f} s")


def cpu(program: str) -> None:
    numpy = importlib.import_module("numpy")
    a, b, c = (numpy.random.randn(2048, 2048).astype("float32") for _ in range(3))

    def peer() -> float:
        seconds = timed(lambda: numpy.matmul(a, b.T, out=c), 5)
        # Its threads spin for a while after the last call.
        time.sleep(0.5)
        return seconds

    ours, theirs = in_turns(lambda: bench_row(program, "cpu", "f32 2048³"), peer)
    print(f"CPU f32 2048³: ironwarp {1e3 * ours:.1f} ms, NumPy {1e3 * theirs:.1f} ms, ratio {theirs / ours:.2f}")


def main() -> None:
    comparisons = {"launches": launches, "start": start, "cpu": cpu}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= comparisons.keys():
        sys.exit(__doc__)
    for name in sys.argv[2:] or comparisons:
        comparisons[name](sys.argv[1])


if __name__ == "__main__":
    main()
