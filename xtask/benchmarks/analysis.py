"""Compares ironwarp's statistics and images with PyTorch, SciPy and scikit-image. It needs the wheel.

speed              on a GPU; SciPy and scikit-image, which use one core of the CPU, run alone
gpu                the same without those two
cpu                ironwarp's CPU beside them, on smaller sizes
tables TABLE...    the largest differences from SciPy
photograph         the PSNR of the denoised astronaut
"""

import argparse
import importlib
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from results import Results, add_json_option
from timing import Timer, in_turns, run_each_operation_at_once, timed

import ironwarp as iw

hierarchy, distance, scipy_stats, skimage = map(
    importlib.import_module, ["scipy.cluster.hierarchy", "scipy.spatial.distance", "scipy.stats", "skimage"]
)

METHODS = ["single", "complete", "average", "weighted", "centroid", "median", "ward"]
POINTS, DEPTH, SIDE, SIGMA = 20_000, 1_000, 2048, 25.0
#: SciPy takes minutes for all the points.
POINTS_FOR_SCIPY = 5_000


def points(count: int = POINTS) -> Any:
    return np.random.default_rng(0).standard_normal((count, DEPTH), np.float32)


def photograph(side: int = SIDE, colour: bool = True) -> tuple[Any, Any]:
    """The astronaut, repeated to fill the side, without noise and with it."""
    clean = np.tile(skimage.data.astronaut(), (side // 512, side // 512, 1)).astype(np.float32)
    clean = clean if colour else clean.mean(2)
    return clean, clean + SIGMA * np.random.default_rng(0).standard_normal(clean.shape, np.float32)


def psnr(image: Any, clean: Any) -> float:
    return float(10 * np.log10(255**2 / np.mean((np.asarray(image) - clean) ** 2, dtype=np.float64)))


def their_nl_means(noisy: Any, patch_size: int = 5, search: int = 6, strength: float = 0.6) -> Any:
    """scikit-image's fast mode. The patch and the search are ironwarp's, and the strength is its best in colour."""
    axis = -1 if noisy.ndim == 3 else None
    return skimage.restoration.denoise_nl_means(
        noisy, patch_size, search, strength * SIGMA, sigma=SIGMA, channel_axis=axis
    )


def once(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def timer(work: Callable[[], object], wait: Callable[[], object], repeats: int = 3) -> Timer:
    return lambda: timed(lambda: (work(), wait()), repeats)


def beside_torch(results: Results, host: Any, x: iw.Array) -> None:
    torch = importlib.import_module("torch")
    # Each library has the variables where it takes them: ironwarp as columns, and PyTorch as rows.
    t, columns, sample = torch.from_numpy(host).cuda(), iw.asarray(host.T.copy(), device=x.device), host[::500]
    cases: list[tuple[str, str, Callable[[], iw.Array], Callable[[], Any]]] = [
        ("correlation", "corrcoef", lambda: iw.stats.correlation(columns).coefficients, lambda: torch.corrcoef(t)),
        ("euclidean", "cdist", lambda: iw.stats.distances(x), lambda: torch.cdist(t, t)),
        ("cityblock", "cdist", lambda: iw.stats.distances(x, metric="cityblock"), lambda: torch.cdist(t, t, 1)),
    ]
    for metric, peer, ours, theirs in cases:
        exact = distance.cdist(sample, host, metric)
        exact = 1 - exact if metric == "correlation" else exact
        errors = [
            abs(got - exact).max() / exact.max() for got in (ours()[::500].numpy(), theirs()[::500].cpu().numpy())
        ]
        assert errors[0] < 1e-5, (metric, errors)
        repeats = 1 if metric == "cityblock" else 5
        times = in_turns(timer(ours, x.device.synchronize, repeats), timer(theirs, torch.cuda.synchronize, repeats))
        by_side = dict(zip(["ironwarp", f"torch.{peer}"], map(float, errors), strict=True))
        results.add("pairs", metric, times[0], {f"torch.{peer}": times[1]}, errors=by_side)


def trees(results: Results, host: Any, device: iw.Device, slow_peers: bool) -> None:
    """Each is timed once, from the host to the host, after a small one has loaded the kernels."""

    def clustered(count: int, method: str, dtype: str) -> Any:
        return iw.stats.linkage(iw.asarray(host[:count], device=device).astype(dtype), method).numpy()

    for method in ["single", "average", "ward", "centroid"]:
        for dtype in ["float32", "float64"]:
            clustered(100, method, dtype)
            seconds, _ = once(partial(clustered, POINTS, method, dtype))
            results.add("linkage", f"{method}, {POINTS:,} points, {dtype}", seconds, {})
    if slow_peers:
        seconds, tree = once(partial(clustered, POINTS_FOR_SCIPY, "average", "float64"))
        theirs, expected = once(partial(hierarchy.linkage, host[:POINTS_FOR_SCIPY], "average"))
        assert np.array_equal(tree[:, :2], expected[:, :2]) and np.allclose(tree, expected, rtol=1e-12, atol=0)
        name = f"average, {POINTS_FOR_SCIPY:,} points, float64"
        results.add("linkage", name, seconds, {"SciPy, on one CPU core": theirs})


def photographs(results: Results, device: iw.Device, slow_peers: bool) -> None:
    """From the host to the host, as the peer runs."""

    def denoised(noisy: Any) -> Any:
        return iw.image.nl_means(iw.asarray(noisy, device=device), SIGMA).numpy()

    for name, colour in [("colour", True), ("grey", False)]:
        clean, noisy = photograph(colour=colour)
        seconds = timed(partial(denoised, noisy), 3)
        quality = psnr(denoised(noisy), clean)
        resident = timer(partial(iw.image.nl_means, iw.asarray(noisy, device=device), SIGMA), device.synchronize)()
        note = f"{1e3 * resident:.1f} ms on the device; PSNR {quality:.2f}"
        peers = {}
        if slow_peers:
            peers["scikit-image, on one CPU core"], theirs = once(partial(their_nl_means, noisy))
            assert quality > psnr(theirs, clean) - 0.3
            note += f", theirs {psnr(theirs, clean):.2f}"
        results.add("denoising", name, seconds, peers, note=note)


def speed(results: Results, slow_peers: bool) -> None:
    host, device = points(), iw.Device("cuda")
    x = iw.asarray(host, device=device)
    beside_torch(results, host, x)
    for method in ["spearman", "kendall"]:
        seconds = timer(partial(iw.stats.correlation, x.T, method=method), device.synchronize, 1)()
        results.add("pairs", method, seconds, {})
    trees(results, host, device, slow_peers)
    photographs(results, device, slow_peers)


def cpu(results: Results) -> None:
    host, (_, noisy) = points(3000).astype(np.float64), photograph(512)
    x, image = iw.asarray(host, device="cpu"), iw.asarray(noisy, device="cpu")
    cases: list[tuple[str, str, Callable[[], iw.Array], Callable[[], Any]]] = [
        ("correlation", "NumPy", lambda: iw.stats.correlation(x.T).coefficients, lambda: np.corrcoef(host)),
        ("euclidean", "SciPy", lambda: iw.stats.distances(x), lambda: distance.squareform(distance.pdist(host))),
        (
            "average linkage",
            "SciPy",
            lambda: iw.stats.linkage(x, "average"),
            lambda: hierarchy.linkage(host, "average"),
        ),
        ("nl_means", "scikit-image", lambda: iw.image.nl_means(image, SIGMA), lambda: their_nl_means(noisy)),
    ]
    for name, peer, ours, theirs in cases:
        difference = np.abs(ours().numpy() - theirs()).mean()
        # The two kinds of non-local means weigh their patches a little differently.
        assert difference < (SIGMA / 5 if name == "nl_means" else 1e-12), (name, difference)
        group = "images" if name == "nl_means" else "statistics"
        results.add(group, name, timed(ours, 3), {peer: timed(theirs, 3)})


def tables(paths: list[str]) -> None:
    """Rows are clustered and correlated with each other."""
    for path in paths:
        x = iw.stats.load_table(path).values.astype("float64")
        host, errors = x.numpy(), {}
        kendall = [[scipy_stats.kendalltau(a, b).statistic for b in host] for a in host[:8]]
        theirs = {"pearson": np.corrcoef(host), "spearman": scipy_stats.spearmanr(host.T).statistic, "kendall": kendall}
        for method, expected in theirs.items():
            got = iw.stats.correlation(x.T, method=method).coefficients.numpy()
            errors[method] = abs(got[: len(expected)] - expected).max()
        for metric in ["euclidean", "cityblock", "chebyshev", "canberra", "jaccard", "minkowski:3", "correlation"]:
            name, options = ("minkowski", {"p": 3}) if ":" in metric else (metric, {})
            expected = distance.squareform(distance.pdist(host != 0 if name == "jaccard" else host, name, **options))
            errors[metric] = abs(iw.stats.distances(x, metric=metric).numpy() - expected).max() / (expected.max() or 1)
        for method in METHODS:
            tree, expected = iw.stats.linkage(x, method).numpy(), hierarchy.linkage(host, method)
            assert np.array_equal(tree[:, [0, 1, 3]], expected[:, [0, 1, 3]]), method
            errors[method] = abs(tree[:, 2] - expected[:, 2]).max() / expected[:, 2].max()
        print(f"{path} {x.shape} on {x.device}:", ", ".join(f"{name} {error:.0e}" for name, error in errors.items()))


def quality() -> None:
    for colour in [True, False]:
        clean, noisy = photograph(512, colour)
        settings = [
            (size, search, strength) for size, search in [(5, 6), (7, 11)] for strength in [0.4, 0.5, 0.6, 0.7, 0.8]
        ]
        theirs = {setting: psnr(their_nl_means(noisy, *setting), clean) for setting in settings}
        best = max(settings, key=theirs.__getitem__)
        print(f"{colour=}: noisy {psnr(noisy, clean):.2f} dB, sigma estimated as {iw.image.noise_level(noisy):.2f}")
        print(f"  ironwarp {psnr(iw.image.nl_means(noisy, SIGMA), clean):.2f}", end="")
        print(f", with that estimate {psnr(iw.image.nl_means(noisy), clean):.2f}")
        print(f"  scikit-image {theirs[5, 6, 0.6]:.2f}, at its best {theirs[best]:.2f} with {best}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=["speed", "gpu", "cpu", "tables", "photograph"])
    parser.add_argument("tables", nargs="*", metavar="TABLE")
    add_json_option(parser)
    options = parser.parse_args()
    run_each_operation_at_once()
    if bool(options.tables) != (options.mode == "tables"):
        parser.error("`tables` takes some tables, and the other modes take none")
    match options.mode:
        case "speed" | "gpu":
            speed(Results(options.json, iw.Device("cuda").name), slow_peers=options.mode == "speed")
        case "cpu":
            cpu(Results(options.json, "cpu"))
        case "tables":
            tables(options.tables)
        case _:
            quality()


if __name__ == "__main__":
    main()
