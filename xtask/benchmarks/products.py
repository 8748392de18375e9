"""Products whose speed or accuracy depends on their data, beside cuBLAS's through PyTorch, with TF32 off. It needs the wheel."""

import argparse
import importlib
import math
import os
import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from results import Results, add_json_option
from timing import device_seconds, in_turns, run_each_operation_at_once

iw, np, torch = (importlib.import_module(name) for name in ("ironwarp", "numpy", "torch"))

Work = Callable[[], Any]
#: Makes both factors from normally distributed ones, which have the shapes m × k and k × n.
Recipe = Callable[[Any, Any], tuple[Any, Any]]
#: The rows and the columns of the results whose errors are measured.
SAMPLE = 24
#: The longest sums. Their results have a shorter side and a smaller sample, so that the factors and the reference fit.
LONGEST = 1 << 20


def spread(phi: float) -> Recipe:
    def one(x: Any) -> Any:
        return (torch.rand_like(x) - 0.5) * (phi * x).exp()

    return lambda a, b: (one(a), one(b))


def against_each_other(a: Any, b: Any) -> tuple[Any, Any]:
    scales = torch.exp2(torch.randint(-20, 21, (len(b),), device="cuda").to(a.dtype))
    return a * scales, b / scales[:, None]


def cancelling(a: Any, b: Any) -> tuple[Any, Any]:
    half = len(b) // 2
    return torch.cat([a[:, :half], a[:, :half] * (1 + 1e-6)], 1), torch.cat([b[:half], -b[:half]])


def with_infinities(a: Any, b: Any) -> tuple[Any, Any]:
    a[:, 7] = math.inf
    return a, b


def with_nans(a: Any, b: Any) -> tuple[Any, Any]:
    a[:, -1] = math.nan
    return a, b


RECIPES: dict[str, Recipe] = {
    "normal": lambda a, b: (a, b),
    "positive": lambda a, b: (a.abs(), b.abs()),
    **{f"spread by φ = {phi}": spread(phi) for phi in (0.5, 1, 2, 4)},
    "rows and columns of any scale": lambda a, b: (a * (4 * a[:, :1]).exp(), b * (4 * b[:1]).exp()),
    "scaled against each other": against_each_other,
    "diagonal": lambda a, b: (a, b * torch.eye(*b.shape, device="cuda")),
    "sparse": lambda a, b: (a * (a.abs() > 2), b * (b.abs() > 2)),
    "integers": lambda a, b: ((20 * a).round(), (20 * b).round()),
    "subnormal": lambda a, b: (a * torch.finfo(a.dtype).tiny / 64, b * 2.0**60),
    "cancelling": cancelling,
}


def factors(recipe: Recipe, dtype: Any, side: int, k: int) -> tuple[Any, Any]:
    return recipe(*(torch.randn(shape, dtype=dtype, device="cuda") for shape in [(side, k), (k, side)]))


def ours(*tensors: Any) -> list[Any]:
    """Copies, so that no launch of ours waits for another library."""
    return [iw.from_dlpack(x).copy(order="K") for x in tensors]


def largest_errors(a: Any, b: Any, results: list[Any]) -> list[float]:
    """Of each result, in units of the dtype's epsilon times |a|·|b|. The reference is summed in pairs, with 64 bits or more."""
    some = slice(None, None, len(a) // (SAMPLE if len(b) < LONGEST else SAMPLE // 4))
    rows, columns = (x.cpu().numpy().astype(np.longdouble) for x in (a[some], b.T[some].contiguous()))
    exact = np.array([(row * columns).sum(1) for row in rows])
    sizes = np.array([abs(row * columns).sum(1) for row in rows]) + np.finfo(np.longdouble).tiny
    errors = [abs(result[some, some].cpu().numpy() - exact) / sizes for result in results]
    return [float(error.max()) / torch.finfo(a.dtype).eps for error in errors]


def accuracy(results: Results) -> None:
    cases = [(name, 4096) for name in RECIPES] + [("normal", k) for k in (1, 8, 64, 1024)]
    cases += [(name, k) for k in (1 << 16, LONGEST) for name in ("normal", "positive")]
    for dtype in (torch.float32, torch.float64):
        for name, k in cases:
            a, b = factors(RECIPES[name], dtype, 4096 if k < LONGEST else 1024, k)
            works = [partial(iw.matmul, *ours(a, b)), partial(torch.matmul, a, b)]
            own, theirs = largest_errors(a, b, [torch.from_dlpack(work()) for work in works])
            seconds = [device_seconds(torch, work, seconds=0.001, bursts=3) for work in works]
            errors = {"ironwarp": own, "cuBLAS": theirs}
            note = f"{own:.2f} ulps, and cuBLAS {theirs:.2f}"
            results.add(
                f"{short(dtype)} by data",
                f"{name}, k = {k}",
                seconds[0],
                {"cuBLAS": seconds[1]},
                errors=errors,
                note=note,
            )
            assert own <= max(2, 2 * theirs), note
            del a, b, works
            torch.cuda.empty_cache()


def short(dtype: Any) -> str:
    return f"f{torch.finfo(dtype).bits}"


def sustained(work: Work) -> float:
    """As `ironwarp bench --sustained` times: alone for 3 s, of which the first does not count."""
    began = time.perf_counter()
    times = []
    while (elapsed := time.perf_counter() - began) < 3:
        times.append((elapsed, device_seconds(torch, work, seconds=0.1, bursts=1)))
    return statistics.median(seconds for elapsed, seconds in times if elapsed > 1)


def race(results: Results, name: str, works: Sequence[Work], is_large: bool, tolerance: float) -> None:
    got, expected = (torch.from_dlpack(work())[:512].double() for work in works)
    assert torch.allclose(got, expected, 0, tolerance * float(expected.nan_to_num(0, 0, 0).abs().max()), True), name
    if is_large:
        theirs, own = (sustained(work) for work in reversed(works))
    else:
        own, theirs = in_turns(*(partial(device_seconds, torch, work, bursts=5) for work in works), rounds=3)
    results.add("other products", name + ", sustained" * is_large, own, {"cuBLAS": theirs})


def speed(results: Results) -> None:
    cases: list[tuple[str, Recipe, Any, list[int]]] = [
        ("that take six products", lambda a, b: (a.relu(), b.relu()), torch.float32, [4096, 8192]),
        ("with a column of infinities", with_infinities, torch.float32, [512, 1024, 2048, 4096]),
        ("with a column of NaN", with_nans, torch.float32, [4096]),
        ("near 1e30", lambda a, b: (1e30 * a, b), torch.float32, [1024, 4096]),
        ("of normal data", RECIPES["normal"], torch.float64, [16384]),
    ]
    for name, recipe, dtype, sides in cases:
        for side in sides:
            a, b = factors(recipe, dtype, side, side)
            works = [partial(iw.matmul, *ours(a, b)), partial(torch.matmul, a, b)]
            is_large = side > 4096 or "six" in name
            race(results, f"{short(dtype)} {side}³ {name}", works, is_large, 100 * torch.finfo(dtype).eps)

    x = torch.randn(10**6, 32, dtype=torch.float64, device="cuda")
    (own,) = ours(x)
    race(results, "f64 Xᵀ·X, 10⁶ × 32", [partial(iw.matmul, own.T, own), partial(torch.matmul, x.T, x)], False, 1e-13)


def emulation(results: Results) -> None:
    for side in (8192, 16384):
        a, b = factors(RECIPES["normal"], torch.float64, side, side)
        works = [partial(iw.matmul, *ours(a, b)), partial(torch.matmul, a, b)]
        theirs, own = (sustained(work) for work in reversed(works))
        results.add("beside cuBLAS's emulation", f"f64 {side}³, sustained", own, {"cuBLAS's emulation": theirs})


def main() -> None:
    parts = {"accuracy": accuracy, "speed": speed, "emulation": emulation}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    add_json_option(parser)
    options = parser.parse_args()
    if options.part == "emulation":
        # cuBLAS reads these when it starts.
        os.environ.update(CUBLAS_EMULATE_DOUBLE_PRECISION="1", CUBLAS_EMULATION_STRATEGY="eager")
    run_each_operation_at_once()
    torch.manual_seed(1)
    stream = iw.zeros(1, device="cuda").__cuda_array_interface__["stream"]
    with torch.cuda.stream(torch.cuda.ExternalStream(stream)):
        parts[options.part](Results(options.json, torch.cuda.get_device_name()))


if __name__ == "__main__":
    main()
