import importlib.metadata
import os
import re
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from support import check, python

import ironwarp as iw

ROOT = Path(__file__).parents[2]


def test_the_wheel_is_small_typed_and_needs_numpy_alone():
    assert importlib.metadata.requires("ironwarp") == ["numpy>=2"]
    assert {"py.typed", "_native.pyi"} <= set(os.listdir(Path(iw.__file__).parent))
    assert [name for name in iw.__all__ if callable(getattr(iw, name)) and not getattr(iw, name).__doc__] == []
    if "IRONWARP_WHEEL" not in os.environ:
        pytest.skip("the wheel's file is not here")
    assert "abi3" in os.environ["IRONWARP_WHEEL"] and os.path.getsize(os.environ["IRONWARP_WHEEL"]) < 25e6


def test_the_command_is_installed():
    (script,) = importlib.metadata.distribution("ironwarp").entry_points
    assert (script.group, script.name, script.load()) == ("console_scripts", "ironwarp", iw.__main__.main)
    assert python("-m", "ironwarp", "--device=cpu", "eval", "arange(3) * 2").stdout == "[0 2 4]\n"


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_importing_opens_no_driver():
    # Any library will do to show that it is opened only on demand.
    code = """import ironwarp as iw
opened = lambda: "libanl" in open("/proc/self/maps").read()
iw.ones(3, device="cpu") + 1
print(opened(), iw.Device(), opened())"""
    assert python("-c", code, IRONWARP_DRIVER="libanl.so.1").stdout == "False cpu True\n"


def test_the_modules_come_on_first_use():
    code = """import ironwarp as iw, sys
print("ironwarp.nn" in sys.modules, "nn" in dir(iw), iw.nn.__name__, hasattr(iw, "nothing"))
from ironwarp import *
print(stats.__name__, image.__name__, sparse.__name__)"""
    expected = "False True ironwarp.nn False ironwarp.stats ironwarp.image ironwarp.sparse"
    assert python("-c", code).stdout.split() == expected.split()


def test_other_threads_run_meanwhile():
    x, ticks, done = iw.ones((1500, 1500), device="cpu"), [], threading.Event()

    def tick():
        while not done.wait(0.001):
            ticks.append(time.perf_counter())

    thread = threading.Thread(target=tick)
    thread.start()
    start = time.perf_counter()
    x @ x
    quarter = (time.perf_counter() - start) / 4
    done.set()
    thread.join()
    assert any(start + quarter < moment < start + 3 * quarter for moment in ticks)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
def test_a_forked_child_can_use_the_cpu():
    code = """import ironwarp as iw, os, signal
work = lambda: float(iw.sum(iw.exp(iw.zeros(1 << 20, device="cpu"))))
work()
if os.fork() == 0:
    signal.alarm(20)
    print(work())
else:
    os.wait()"""
    assert python("-c", code).stdout == "1048576.0\n"


def test_dask_keeps_chunks_on_the_device(device):
    da = pytest.importorskip("dask.array")
    host = np.random.default_rng(0).standard_normal((12, 10))
    x, plain = da.from_array(iw.asarray(host, device=device), chunks=5), da.from_array(host, chunks=5)
    for work in [
        lambda x: da.tanh(x) * 2 + x[0],
        lambda x: x.sum(),
        lambda x: x.std(axis=1),
        lambda x: x.T.max(axis=0),
        lambda x: da.where(x > 0, x, 0).astype("float32").rechunk(3),
        lambda x: da.concatenate([x, x]).reshape(2, 12, 10),
        lambda x: x.T @ x,
        lambda x: da.tensordot(x, x.T, axes=1),
    ]:
        result = work(x).compute(scheduler="threads")
        check(result, work(plain).compute(), 20, 10)
        assert result.device == device


def test_the_cluster_example(fast_device):
    pytest.importorskip("distributed")
    said = python(ROOT / "cpu/python/examples/dask_cluster.py", fast_device).stdout
    errors = re.findall(f"Array on {fast_device}, error (.*)", said)
    assert "on 2 workers" in said and len(errors) == 3 and max(map(float, errors)) < 1e-5, said
