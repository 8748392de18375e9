"""The clocks that the benchmarks share."""

import importlib
import statistics
import time
from collections.abc import Callable
from typing import Any

ROUNDS = 5

Timer = Callable[[], float]


def run_each_operation_at_once() -> None:
    """For timing single operations. Deferred, one whose result is dropped would never run."""
    importlib.import_module("ironwarp").set_deferral(False)


def in_turns(*timers: Timer, rounds: int = ROUNDS) -> list[float]:
    """The median seconds of each."""
    turns = [[timer() for timer in timers] for _ in range(rounds)]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def timed(work: Callable[[], object], repeats: int) -> float:
    """The median seconds of `work`, after one run that is not counted."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def device_seconds(
    torch: Any,
    work: Callable[[], object],
    ahead: Callable[[], object] | None = None,
    seconds: float = 0.01,
    bursts: int = 16,
) -> float:
    """As `ironwarp bench` times: the median of some bursts of about so many seconds, each queued behind other work."""

    def burst(calls: int) -> float:
        began, ended = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        (ahead or work)()
        began.record()
        for _ in range(calls):
            work()
        ended.record()
        ended.synchronize()
        return float(began.elapsed_time(ended)) / 1e3 / calls

    calls = max(1, int(seconds / burst(2)))
    return statistics.median(burst(calls) for _ in range(bursts))
