"""Times ironwarp's models on a GPU, beside the same algorithms in PyTorch. It needs the wheel. All data is f64."""

import argparse
import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from results import Results, add_json_option
from timing import Timer, in_turns, timed

import ironwarp as iw

torch = importlib.import_module("torch")


def waited(work: Callable[[], object]) -> Timer:
    def finish() -> None:
        work()
        iw.Device("cuda").synchronize()
        torch.cuda.synchronize()

    return partial(timed, finish, 3)


def with_intercept(x: Any) -> Any:
    return torch.nn.functional.pad(x, (1, 0), value=1.0)


def their_regressions(x: Any, y: Any) -> list[Any]:
    """By QR: the estimates, their standard errors, and the residuals. PyTorch has no distribution function for the p-values."""
    q, r = torch.linalg.qr(with_intercept(x))
    effects = q.T @ y
    residuals = torch.addmm(y, q, effects, alpha=-1)
    inverse = torch.linalg.solve_triangular(r, torch.eye(len(r), dtype=r.dtype, device=r.device), upper=True)
    sigma = torch.linalg.vector_norm(residuals, dim=0) / (len(x) - len(r)) ** 0.5
    return [inverse @ effects, torch.linalg.vector_norm(inverse, dim=1, keepdim=True) * sigma, residuals]


def their_logistic(x: Any, y: Any) -> list[Any]:
    """By Newton's method in the basis of one QR: the estimates, and their standard errors."""
    q, r = torch.linalg.qr(with_intercept(x))
    theta = torch.zeros(len(r), dtype=x.dtype, device=x.device)
    eta = torch.zeros_like(y)
    for _ in range(100):
        mean = eta.sigmoid()
        root = torch.linalg.cholesky(q.T @ (q * (mean * (1 - mean))[:, None]))
        step = torch.cholesky_solve((q.T @ (y - mean))[:, None], root)[:, 0]
        change = q @ step
        theta += step
        eta += change
        if (change.abs() / eta.abs().clamp(min=1)).max() < 1e-11:
            break
    inverse = torch.linalg.inv(r)
    return [inverse @ theta, (inverse @ torch.cholesky_inverse(root) @ inverse.T).diagonal().sqrt()]


def race(results: Results, name: str, ours: Callable[[], Any], theirs: Callable[[], list[Any]]) -> None:
    found = ours().coefficients
    for own, expected in zip([found.estimates, found.standard_errors], theirs()[:2], strict=True):
        np.testing.assert_allclose(own.numpy(), expected.cpu().numpy(), rtol=1e-8, atol=1e-12)
    seconds, peer = in_turns(waited(ours), waited(theirs))
    results.add("models", name, seconds, {"PyTorch": peer})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_json_option(parser)
    gpu = iw.Device("cuda")
    results = Results(parser.parse_args().json, gpu.name)
    random = iw.random.default_rng(0, device=gpu)

    x, y = random.standard_normal((1000, 10)), random.standard_normal((1000, 20_000))
    theirs = partial(their_regressions, *map(torch.from_dlpack, (x.copy(), y.copy())))
    race(results, "20,000 regressions of 1,000 × 10", partial(iw.stats.lm, x, y), theirs)

    x = random.standard_normal((1_000_000, 100))
    y = (random.random(len(x)) < iw.sigmoid(x @ random.standard_normal(100) / 10)).astype(iw.float64)
    theirs = partial(their_logistic, *map(torch.from_dlpack, (x.copy(), y.copy())))
    race(results, "logistic regression of 10⁶ × 100", partial(iw.stats.glm, x, y, "binomial"), theirs)

    x = random.standard_normal((500, 2000))
    works: dict[str, Callable[[], object]] = {
        "granger, lag 1": partial(iw.stats.granger, x),
        "granger, lag 4": partial(iw.stats.granger, x, lag=4),
        "mutual information": partial(iw.stats.mutual_information, x),
    }
    for name, work in works.items():
        results.add("all pairs", f"{name}, 2,000 variables × 500", waited(work)(), {})


if __name__ == "__main__":
    main()
