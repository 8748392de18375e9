import pytest
from hypothesis import HealthCheck, settings

import ironwarp as iw

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def _open(name):
    if name == "cuda" and iw.Device() == "cpu":
        pytest.skip("no GPU")
    return iw.Device(name)


@pytest.fixture(params=["cpu", "emulator", "cuda"])
def device(request):
    return _open(request.param)


@pytest.fixture(params=["cpu", "cuda"])
def fast_device(request):
    return _open(request.param)


@pytest.fixture
def gpu():
    return _open("cuda")
