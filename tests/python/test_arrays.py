import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from support import arrays, check, shapes

import ironwarp as iw

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

small = st.integers(-3, 3)


def counting(shape, device):
    host = np.arange(np.prod(shape, dtype=int), dtype=np.float32).reshape(shape)
    return host, iw.asarray(host, device=device)


@st.composite
def keys(draw, shape):
    """Any mixture of plain indices, index arrays and masks."""
    if draw(st.booleans()):
        return draw(hnp.basic_indices(shape, allow_newaxis=True))
    parts = []
    for length in shape[: draw(st.integers(0, len(shape)))]:
        index = st.integers(-length, length - 1) if length else st.nothing()
        taken = hnp.arrays("int32", st.sampled_from([(), (2,), (3, 1)]), elements=index) if length else st.just([])
        parts += draw(st.sampled_from([[], [], [None]]))
        parts.append(draw(st.one_of(index, st.slices(length), taken, hnp.arrays("bool", length))))
    return draw(st.sampled_from([tuple(parts), (*parts, ...), draw(hnp.arrays("bool", shape[:2])), (True, *parts)]))


@settings(max_examples=400)
@given(shape=shapes, data=st.data())
def test_indexing_and_assignment(fast_device, shape, data):
    (host, x), key = counting(shape, fast_device), data.draw(keys(shape))
    try:
        expected = host[key]
    except IndexError:
        with pytest.raises(IndexError):
            x[key]
        return
    check(x[key], expected)
    values = -1.0 - np.arange(expected.size).reshape(expected.shape)
    host[key] = x[key] = data.draw(st.sampled_from([7, values]))
    check(x, host)


def test_views_share_and_writes_may_overlap(device):
    host, x = counting((4, 5), device)
    for a in (host, x):
        a.T[1:, ::-2][0] = 9
        a[1:] = a[:-1] + 1
        a[:, 1:] += a[:, :-1]
        a[a > 12] *= 2
        a.reshape(-1)[3] = np.int8(-4)
        a[0, :2] = np.array([[[5, 6]]])
    check(x, host)
    assert [row.tolist() for row in x] == host.tolist() and x.T.strides == host.T.strides and -4 in x


@pytest.mark.parametrize(
    "name", ["sum", "prod", "mean", "var", "std", "min", "max", "argmin", "argmax", "any", "all", "count_nonzero"]
)
@settings(max_examples=30)
@given(
    host=arrays(["int8", "int64", "float32", "float64"], elements=small) | arrays(["bool"]),
    data=st.data(),
    keepdims=st.booleans(),
)
def test_reductions(fast_device, name, host, data, keepdims):
    several = st.nothing() if name.startswith("arg") else hnp.valid_tuple_axes(host.ndim)
    axis = data.draw(st.none() | several | (st.integers(-host.ndim, host.ndim - 1) if host.ndim else st.nothing()))
    x = iw.asarray(host, device=fast_device)
    try:
        expected = getattr(np, name)(host, axis=axis, keepdims=keepdims)
    except ValueError:
        with pytest.raises(ValueError):
            getattr(iw, name)(x, axis=axis, keepdims=keepdims)
    else:
        check(getattr(iw, name)(x, axis=axis, keepdims=keepdims), expected, 30, 1)
        check(getattr(np, name)(x, axis, keepdims=keepdims), expected, 30, 1)


CALLS = [
    lambda xp, x: xp.sum(x, axis=-1, dtype=xp.int32),
    lambda xp, x: xp.var(x, axis=(0, 2), correction=1),
    lambda xp, x: xp.std(x, correction=0.5),
    lambda xp, x: x.var(1, ddof=1),
    lambda xp, x: xp.cumulative_sum(x, axis=-2, include_initial=True),
    lambda xp, x: xp.sort(x, axis=1),
    lambda xp, x: xp.argsort(x, stable=True),
    lambda xp, x: xp.stack(xp.nonzero(x > 2)),
    lambda xp, x: xp.reshape(x.mT, (-1, 6)),
    lambda xp, x: xp.permute_dims(x, (2, 0, -2)),
    lambda xp, x: xp.moveaxis(x, (0, 1), (-1, 0)),
    lambda xp, x: xp.squeeze(xp.expand_dims(x, axis=-1)[:1], axis=0),
    lambda xp, x: xp.flip(x, axis=(0, 2)),
    lambda xp, x: xp.broadcast_arrays(x[0, :, :1], x)[0],
    lambda xp, x: xp.concat([x, x[:, :1] > 0], axis=1),
    lambda xp, x: xp.concat([x, x[0]], axis=None),
    lambda xp, x: xp.stack(xp.unstack(x, axis=1), axis=-1),
    lambda xp, x: xp.take(x, [2, -1, 0], axis=2),
    lambda xp, x: xp.astype(x, xp.int8) @ xp.astype(x, xp.int32).mT,
    lambda xp, x: xp.astype(x[0, 0], xp.int64) @ xp.astype(x, xp.int64).mT,
    lambda xp, x: (x > 0) @ (x[0, 0] > 0),
    lambda xp, x: x @ xp.astype(x[0].T, xp.float64),
    lambda xp, x: xp.vecdot(x, x[0], axis=-2),
    lambda xp, x: xp.tensordot(x, x.T, axes=([0, 2], [2, 0])),
    lambda xp, x: xp.tensordot(x, x.T, axes=1),
    lambda xp, x: xp.linalg.outer(x[0, 0], x[1, :, 0]),
    lambda xp, x: xp.linalg.diagonal(x[0], offset=2),
    lambda xp, x: xp.linalg.trace(x[1], offset=-1),
    lambda xp, x: xp.stack([xp.linalg.vector_norm(x, axis=1, ord=p) for p in (0, 1, 2, 3, xp.inf, -xp.inf)]),
    lambda xp, x: xp.full_like(x, 2.5, dtype=xp.int32) + xp.ones_like(x) - xp.zeros_like(x),
    lambda xp, x: xp.full((2, 3), True, device=x.device),
    lambda xp, x: xp.full(2, np.float16(3), device=x.device),
    lambda xp, x: xp.eye(3, 4, k=-1, device=x.device),
    lambda xp, x: xp.arange(5, device=x.device),
    lambda xp, x: xp.arange(2**60 + 1, 2**60 + 4, device=x.device),
    lambda xp, x: xp.arange(1, 0, -0.25, dtype=xp.float32, device=x.device),
    lambda xp, x: xp.linspace(0, 1, 4, endpoint=False, device=x.device),
    lambda xp, x: xp.asarray([[1, 2]], dtype=xp.uint8, device=x.device),
    lambda xp, x: xp.asarray(np.arange(3, dtype="int16"), dtype=xp.int32, device=x.device),
    lambda xp, x: np.dot(x, x.mT),
    lambda xp, x: np.add.reduce(x),
    lambda xp, x: np.multiply(x, 2, out=x),
    lambda xp, x: np.add(x, x, dtype="float64"),
    lambda xp, x: np.cumsum(np.transpose(np.clip(x, 0, 2))),
    lambda xp, x: np.zeros_like(x, shape=(2,)),
]


@pytest.mark.parametrize("call", CALLS)
def test_calls_give_what_numpy_does(device, call):
    host = np.random.default_rng(1).integers(-4, 5, (2, 3, 4)).astype("float32")
    x = iw.asarray(host, device=device)
    got = call(x.__array_namespace__(), x)
    check(got, call(np, host), 4)
    assert got.device == device


def test_the_calls_that_numpy_lacks(device):
    x = iw.asarray([2.0, np.nan, 1.0, 2.0], device=device)
    check(iw.argsort(x, descending=True), [1, 0, 3, 2])
    check(iw.sort(x, descending=True), [np.nan, 2, 2, 1])
    check(iw.softmax(x[2:]), np.exp([1, 2]) / np.exp([1, 2]).sum(), 4)
    check(iw.logsumexp(x[2:] + 1000), np.logaddexp(1001, 1002), 4)
    assert iw.asarray(x) is x and iw.can_cast(iw.int8, iw.float16) and iw.iinfo(iw.int8).min == -128
    assert (f"{x[0]:.1f}", int(x[0]), [5, 6, 7][iw.argmin(x[2:])]) == ("2.0", 2, 5)
    assert repr(x[2:]) == f"Array([1. 2.], dtype=float64, device='{device}')"


MISTAKES = [
    lambda xp, x: x + x.T,
    lambda xp, x: x @ x,
    lambda xp, x: x & x,
    lambda xp, x: x + "a",
    lambda xp, x: x[2],
    lambda xp, x: x[0, 0, 0],
    lambda xp, x: x[1.0],
    lambda xp, x: x[[0, 5]],
    lambda xp, x: x[[0, 1], [0, 3]],
    lambda xp, x: x[[True]],
    lambda xp, x: x[::0],
    lambda xp, x: x.__setitem__(0, [1, 2]),
    lambda xp, x: xp.broadcast_to(x, (4, 2, 3)).__setitem__(..., 0),
    lambda xp, x: xp.astype(x, xp.uint8) + 300,
    lambda xp, x: xp.astype(x, xp.int64) + 2**70,
    lambda xp, x: xp.astype(x, xp.int32).__iadd__(0.5),
    lambda xp, x: xp.astype(x, xp.int32) ** -1,
    lambda xp, x: xp.sum(x, axis=2),
    lambda xp, x: xp.sum(x, axis=(0, 0)),
    lambda xp, x: xp.max(x[:0]),
    lambda xp, x: xp.reshape(x, (4, -1)),
    lambda xp, x: xp.reshape(x.T, 6, copy=False),
    lambda xp, x: xp.squeeze(x, axis=0),
    lambda xp, x: xp.concat([]),
    lambda xp, x: xp.stack([x, x.T]),
    lambda xp, x: xp.zeros(-1),
    lambda xp, x: xp.zeros(1.5),
    lambda xp, x: xp.zeros((2**40, 2**40)),
    lambda xp, x: xp.ones(2**55, device=x.device),
    lambda xp, x: xp.zeros(2, device="tpu"),
    lambda xp, x: xp.arange(0, 1, 0),
    lambda xp, x: xp.asarray([300], dtype=xp.uint8),
    lambda xp, x: xp.asarray([[1], [1, 2]]),
    lambda xp, x: xp.load("absent.npy"),
    lambda xp, x: bool(x),
    lambda xp, x: float(x),
    lambda xp, x: len(x[0, 0]),
    lambda xp, x: hash(x),
]


@pytest.mark.parametrize("mistake", MISTAKES)
def test_mistakes_raise_what_numpy_does(device, mistake):
    host, x = counting((2, 3), device)
    with pytest.raises(Exception) as theirs:
        mistake(np, host)
    kind = next(kind for kind in theirs.type.__mro__ if not kind.__module__.startswith("numpy._"))
    with pytest.raises(kind):
        mistake(iw, x)


def test_what_ironwarp_lacks_is_refused():
    x = iw.ones(2, device="cpu")
    for host in [np.ones(2, "datetime64[s]"), np.ones(2, object), ["a"], np.ma.masked_array([1.0], [True])]:
        with pytest.raises(TypeError):
            iw.asarray(host)
    for call in [np.unwrap, np.spacing, lambda x: np.add.reduceat(x, [0])]:
        with pytest.raises(TypeError):
            call(x)
    with pytest.raises(ValueError, match="devices differ"):
        x + iw.ones(2, device="emulator")


def test_random_numbers(device):
    def draws(place):
        rng = iw.random.default_rng(5, device=place)
        normal, uniform = rng.normal(3, [1, 2], (4000, 2)), rng.uniform(-1, 1, 4000, dtype=iw.float32)
        return [
            x.numpy() for x in (normal, uniform, rng.integers(2, 5, 99), rng.bernoulli(0.25, 4000), rng.permutation(50))
        ]

    normal, uniform, integers, bools, order = draws(device)
    for got, expected in zip(draws("cpu"), (normal, uniform, integers, bools, order), strict=True):
        np.testing.assert_array_equal(got, expected)
    np.testing.assert_allclose([*normal.mean(0), *normal.std(0), bools.mean()], [3, 3, 1, 2, 0.25], atol=0.07)
    assert uniform.dtype == "float32" and -1 <= uniform.min() < -0.99 and set(integers) == {2, 3, 4}
    assert sorted(order) == list(range(50)) != list(order)
