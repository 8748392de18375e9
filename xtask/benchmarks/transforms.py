"""Times ironwarp's Fourier transforms, after checking each result. It needs the wheel.

gpu        beside PyTorch and CuPy, which both call cuFFT; the faster counts
targets    the same, without the other shapes
cpu        beside NumPy
"""

import argparse
import importlib
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from results import Results, add_json_option
from timing import device_seconds, in_turns, run_each_operation_at_once, timed

import ironwarp as iw

#: `device_seconds` times 16 bursts of about this length.
BURST_SECONDS = 0.003
#: The largest difference from the reference, in the 2-norm, as a multiple of the dtype's epsilon.
TOLERANCE = 10
TOTAL = 1 << 26


@dataclass(frozen=True)
class Case:
    name: str
    function: str
    shape: tuple[int, ...]
    dtype: str = "complex64"
    #: Of the functions along one axis. The others transform all axes.
    axis: int = -1

    def work(self, library: Any, x: Any) -> Callable[[], Any]:
        """NumPy, PyTorch, CuPy and ironwarp all take the length and the axis in these places."""
        arguments = () if self.function.endswith("n") else (None, self.axis)
        return partial(getattr(library.fft, self.function), x, *arguments)

    def is_right(self, error: float) -> bool:
        return error <= TOLERANCE * float(np.finfo(self.dtype).eps)


def rows(length: int, function: str = "fft", dtype: str = "complex64", total: int = TOTAL) -> Case:
    return Case(f"{function} of {dtype}, rows of {length}", function, (total // length, length), dtype)


TARGETS = [
    *(rows(length) for length in [256, 1000, 1009, 4096, 1 << 20, 1 << 26]),
    Case("fftn of complex64, 8192²", "fftn", (8192, 8192)),
    Case("fftn of complex64, 256³", "fftn", (256, 256, 256)),
    rows(4096, "rfft", "float32"),
]

OTHERS = [
    *(rows(length) for length in [16, 64, 1024, 8192, 16_384, 1920, 31 * 32, 1 << 16, 1_000_000, 100_003]),
    Case("fft of complex64, columns of 1024", "fft", (1024, TOTAL // 1024), axis=0),
    rows(1 << 20, "rfft", "float32"),
    rows(2049, "irfft"),
    Case("rfftn of float32, 8192²", "rfftn", (8192, 8192), "float32"),
    rows(4096, dtype="complex128", total=TOTAL // 2),
    rows(1 << 20, dtype="complex128", total=TOTAL // 2),
    Case("fft of complex64, one row of 4096", "fft", (4096,)),
]

ON_THE_CPU = [
    *(rows(length, dtype="complex128", total=1 << 20) for length in [1 << 20, 1_000_000, 4096, 1000, 1009]),
    rows(1 << 20, "rfft", "float64", 1 << 20),
    rows(1 << 20, total=1 << 20),
    Case("fftn of complex128, 1024²", "fftn", (1024, 1024), "complex128"),
]


def time_on_the_gpu(case: Case, group: str, results: Results) -> bool:
    """Adds the case's row, and says whether its result was right."""
    torch, cupy = (importlib.import_module(name) for name in ("torch", "cupy"))
    x = torch.randn(case.shape, dtype=getattr(torch, case.dtype), device="cuda")
    if case.function == "irfft":
        # cuFFT's result is undefined unless these are real.
        torch.view_as_real(x)[:, [0, -1], 1] = 0
    own = iw.from_dlpack(x).copy()
    ours = case.work(iw, own)
    peers = {"PyTorch": case.work(torch, x), "CuPy": case.work(cupy, cupy.from_dlpack(x))}

    # A reference in double precision needs one more plan of cuFFT's, which takes longer than the timing does.
    is_exact = case in TARGETS
    reference = case.work(torch, x.to(torch.promote_types(x.dtype, torch.float64)) if is_exact else x)()

    def error_of(result: Any) -> float:
        return float(torch.linalg.vector_norm(result - reference) / torch.linalg.vector_norm(reference))

    result = ours()
    errors = {"ironwarp": error_of(torch.from_dlpack(result))}
    if is_exact:
        errors |= {peer: error_of(torch.from_dlpack(work())) for peer, work in peers.items()}
    gigabytes = (own.size * own.itemsize + result.size * result.itemsize) / 1e9
    del result

    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.ExternalStream(own.__cuda_array_interface__["stream"])):
        seconds = device_seconds(torch, ours, seconds=BURST_SECONDS)
    torch.cuda.synchronize()
    # CuPy has PyTorch's default stream.
    theirs = {peer: device_seconds(torch, work, seconds=BURST_SECONDS) for peer, work in peers.items()}
    torch.cuda.synchronize()
    return add_row(case, group, results, seconds, theirs, errors, gigabytes)


def time_on_the_cpu(case: Case, group: str, results: Results) -> bool:
    """Adds the case's row, and says whether its result was right."""
    real, imaginary = np.random.default_rng(0).standard_normal((2, *case.shape))
    x = (real + 1j * imaginary if case.dtype.startswith("complex") else real).astype(case.dtype)
    ours = case.work(iw, iw.asarray(x, device="cpu"))
    theirs = case.work(np, x)
    reference = theirs()
    errors = {"ironwarp": float(np.linalg.norm(ours().numpy() - reference) / np.linalg.norm(reference))}
    seconds, peer = in_turns(partial(timed, ours, 3), partial(timed, theirs, 3))
    return add_row(case, group, results, seconds, {"NumPy": peer}, errors, (x.nbytes + reference.nbytes) / 1e9)


def add_row(
    case: Case,
    group: str,
    results: Results,
    seconds: float,
    peers: dict[str, float],
    errors: dict[str, float],
    gigabytes: float,
) -> bool:
    is_right = case.is_right(errors["ironwarp"])
    note = None if is_right else f"WRONG: the error is {errors['ironwarp']:.1e}"
    results.add(group, case.name, seconds, peers, gigabytes=gigabytes, errors=errors, note=note)
    return is_right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=["gpu", "targets", "cpu"], nargs="?", default="gpu")
    add_json_option(parser)
    options = parser.parse_args()
    run_each_operation_at_once()
    if options.mode == "cpu":
        results = Results(options.json, "cpu")
        verdicts = [time_on_the_cpu(case, "Fourier transforms on the CPU", results) for case in ON_THE_CPU]
    else:
        results = Results(options.json, iw.Device("cuda").name)
        verdicts = [time_on_the_gpu(case, "Fourier transforms", results) for case in TARGETS]
        ratios = [row["ratio"] for row in results.rows]
        print(f"geometric mean {statistics.geometric_mean(ratios):.3f}, lowest {min(ratios):.3f}", flush=True)
        if options.mode == "gpu":
            verdicts += [time_on_the_gpu(case, "Fourier transforms, other shapes", results) for case in OTHERS]
    if not all(verdicts):
        sys.exit(f"{verdicts.count(False)} results were wrong")


if __name__ == "__main__":
    main()
