"""Dask's algorithms over ironwarp's chunks, on two worker processes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest
from ecosystem import assert_close_on

import ironwarp as iw

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

HOST = np.random.default_rng(2).standard_normal((48, 6))

#: `x` is a tall matrix in four chunks of whole rows.
CALLS = [
    "da.linalg.svd(x)",
    "da.linalg.svd(x.T)",
    "da.linalg.svd_compressed(x, 6, seed=1)[1]",
    "[abs(factor) for factor in da.linalg.qr(x)]",
    "da.linalg.norm(x, axis=1), da.linalg.norm(x, 2)",
    "da.fft.fft(x), da.fft.irfft(da.fft.rfft(x, axis=1), axis=1), da.fft.fftshift(x)",
    "da.fft.fft2(x.rechunk(-1)), da.fft.ifft(x.rechunk((-1, 2)), axis=0)",
    "da.einsum('ij,ik->jk', x, x), da.einsum('ij,ij->i', x, x), da.einsum('ij->', x)",
    "da.histogram(x, bins=7, range=(-3, 3))[0]",
    "da.histogram(x, bins=np.array([-2, 0, 0.5, 3]), weights=x * x, density=True)[0]",
    "da.bincount((x[:, 0] > 0).astype('int64'), minlength=3)",
    "da.nanmean(x, axis=0), da.nanmax(x), da.nanstd(x, axis=1), da.argmax(x, axis=0), da.median(x, axis=1)",
    "da.cumsum(x, axis=0), da.diff(x, axis=0), da.roll(x, 5, axis=0), da.round(x, 1), da.triu(x), da.cov(x.T)",
    "da.pad(x, 1, mode='reflect'), da.tile(x, 2), da.repeat(x, 2, axis=0), x[::-3, [4, 1]]",
    "x.map_overlap(lambda block: np.roll(block, 1, 0), depth={0: 1}, boundary='periodic')",
]


@pytest.fixture(scope="module")
def client() -> Iterator[Any]:
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


@pytest.mark.parametrize("call", CALLS)
def test_a_call(client: Any, fast_device: iw.Device, call: str) -> None:
    def computed(array: Any, scheduler: Any) -> Any:
        x = da.from_array(array, chunks=(12, 6))
        return da.compute(eval(call, {"da": da, "np": np, "x": x}), scheduler=scheduler)

    got = computed(iw.asarray(HOST, device=fast_device), client)
    assert_close_on(fast_device, got, computed(HOST, "synchronous"), 1e-9)
