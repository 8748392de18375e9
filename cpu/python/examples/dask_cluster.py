"""Dask over ironwarp: two workers on this machine, whose chunks stay on the device.

usage: python dask_cluster.py [DEVICE]
"""

import importlib
import sys
from typing import Any

import numpy as np

import ironwarp as iw


def main(device: str | None) -> None:
    da, distributed = importlib.import_module("dask.array"), importlib.import_module("dask.distributed")
    host = np.random.default_rng(0).standard_normal((600, 400), np.float32)
    cluster = distributed.LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, distributed.Client(cluster) as client:
        # Each worker uploads its own chunks. `meta` tells Dask their type.
        meta = iw.zeros((0, 0), dtype=host.dtype, device="cpu")
        x = da.from_array(host, chunks=200).map_blocks(iw.asarray, device=device, meta=meta).persist()
        distributed.wait(x)
        print(f"the chunks are on {sum(bool(keys) for keys in client.has_what().values())} workers")

        exact = host.astype(np.float64)
        cases: dict[str, tuple[Any, Any]] = {
            "elementwise": (da.exp(-x * x) + 1, np.exp(-exact * exact) + 1),
            "reduction": (x.mean(axis=0), exact.mean(axis=0)),
            "matmul": (x @ x.T, exact @ exact.T),
        }
        for name, (lazy, expected) in cases.items():
            result = lazy.compute()
            error = np.abs(result.numpy() - expected).max() / np.abs(expected).max()
            print(f"{name}: {type(result).__name__} on {result.device}, error {error:.1e}")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else None)
