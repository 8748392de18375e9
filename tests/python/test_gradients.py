"""`iw.grad` and its kin. The Rust suite has each rule; these are whole programs, and Python's own forms."""

import collections
import math

import numpy as np
import pytest
from support import check
from test_numpy_names import WITH_ARRAYS, evaluated, host_arrays

import ironwarp as iw
from ironwarp import nn


def heat(xp, u, rate):
    u = u.copy()
    for _ in range(12):
        u[1:-1, 1:-1] += rate * xp.tanh(u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1])
        u[0] = xp.sin(u[1])
    return u


def elements(xp, x, _):
    x = x.copy()
    for i in range(1, 4):
        x[i, 0], x[0, i] = x[0, i] * x[i - 1, 0], x[i, 0]
        if x[i, i] > 0:
            x[i, i] **= 2
    total = 0.0
    for value in x[1]:
        total += value * x[0] @ x[2]
    return x * total


def into_zeros(xp, x, rate):
    result = xp.zeros((4, 4))
    result[[0, 2]] = x[:2] * rate
    result[result > 0] = 0.5
    xp.add.at(result, [1, 1], x[2:])
    xp.multiply(result, x, out=result)
    xp.fill_diagonal(result, x[0, 1])
    return result


#: Each is of NumPy or ironwarp, a matrix of 4 by 4, and a number.
PROGRAMS = {
    "heat": heat,
    "elements": elements,
    "into zeros": into_zeros,
    "shapes": lambda xp, x, r: xp.vstack(
        [xp.tile(x[0], (2, 1)), xp.roll(x, 1, 1), xp.rot90(x), xp.tril(x), xp.diag(x[1])]
    ),
    "padding": lambda xp, x, r: sum(xp.pad(x, 2, mode) for mode in ["constant", "edge", "reflect", "wrap", "mean"]),
    "repeats": lambda xp, x, r: xp.repeat(x, [1, 0, 2, 3], axis=0)[:, :2] + xp.repeat(x[0, :3], 2)[:, None],
    "products": lambda xp, x, r: (
        xp.kron(x[:2, :2], x[2:, 2:]) + xp.outer(x[0], x[1]) + xp.tensordot(x, x, 1) + xp.trace(x)
    ),
    "einsum": lambda xp, x, r: (
        xp.einsum("ij,jk,k->i", x, x, x[0]) + xp.dot(x[0], x[1]) + xp.cross(x[0, :3], x[1, :3])[0]
    ),
    "statistics": lambda xp, x, r: xp.cov(x) + xp.corrcoef(x) + xp.average(x, 0, x[0] ** 2) + xp.ptp(x) + xp.nanmean(x),
    "order": lambda xp, x, r: xp.sort(x, 0) + xp.median(x, 1) + xp.percentile(x, 30) + x[xp.argsort(x[:, 0])],
    "calculus": lambda xp, x, r: (
        xp.gradient(x, axis=0) + xp.trapezoid(x, dx=r) + xp.diff(x, axis=0).sum(0) + x.cumprod(1)
    ),
    "signals": lambda xp, x, r: xp.convolve(x[0], x[1]) + xp.polyval(x[2], r) + xp.fft.fft(x[3], 7).imag,
    "choices": lambda xp, x, r: xp.where(x > 0, x * r, xp.clip(x, -0.3, r)) + xp.select([x > 0.2], [x**2], r),
    "interpolation": lambda xp, x, r: xp.interp(x[0] * 3, xp.linspace(-1, 1, 4) + r, x[1]),
    "spectrum": lambda xp, x, r: xp.abs(xp.fft.fftshift(xp.fft.fft2(x))) + xp.fft.irfft(xp.fft.rfft(x) * r),
    "matrices": lambda xp, x, r: xp.linalg.solve(x + 3 * xp.eye(4), x[0]) + xp.linalg.norm(x, 2) + xp.linalg.det(x),
    "powers": lambda xp, x, r: (
        xp.linalg.matrix_power(x, 3) + xp.linalg.eigvalsh(x @ x.T) + xp.linalg.svd(x[:3])[1].sum()
    ),
    "conversions": lambda xp, x, r: (
        xp.array([x[0, 0], r, 2.0]) * xp.asarray(x, xp.complex128).real[0, :3] + xp.full(3, r)
    ),
}


@pytest.mark.parametrize("defers", [True, False])
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_numpy_program_has_the_gradient_of_numpys_differences(name, defers, fast_device):
    random = np.random.default_rng(19)
    x, direction = random.uniform(-0.7, 0.7, (2, 4, 4))

    def loss(xp, x, rate):
        y = PROGRAMS[name](xp, x, rate)
        return xp.sum(xp.sin(y * xp.cos(xp.arange(y.size, dtype=xp.float64)).reshape(y.shape)))

    before = iw.set_deferral(defers)
    try:
        with fast_device:
            value, (of_x, of_rate) = iw.value_and_grad(loss, (1, 2))(iw, x, 0.1)
    finally:
        iw.set_deferral(before)
    assert float(value) == pytest.approx(loss(np, x, 0.1), abs=1e-10)
    expected = (loss(np, x + 1e-6 * direction, 0.1 + 1e-6) - loss(np, x - 1e-6 * direction, 0.1 - 1e-6)) / 2e-6
    assert np.sum(of_x.numpy() * direction) + float(of_rate) == pytest.approx(expected, rel=1e-6, abs=1e-7)


#: What reads values on the host, or has a kernel without a rule.
REFUSED = ("polyfit", "histogram", "multiply.at", "minimum.at", "tobytes")
#: These compute on NaN and infinities, whose slopes spoil the gradient.
LEFT_OUT = ("bitwise", "holes / 0", "convolve(holes")


@pytest.mark.parametrize("call", [call for call in WITH_ARRAYS if not any(part in call for part in LEFT_OUT)])
def test_each_of_numpys_names_has_its_gradient_or_says_that_it_has_none(call):
    random = np.random.default_rng(19)
    arrays = host_arrays("float64")
    floats = {
        name: arrays[name] + random.uniform(0.05, 0.45, arrays[name].shape) for name in ["x", "m", "holes", "v", "w"]
    }
    direction = {name: random.uniform(-1, 1, values.shape) for name, values in floats.items()}

    def total(result):
        if isinstance(result, tuple | list):
            return sum(total(part) for part in result)
        if not isinstance(result, iw.Array) or result.dtype.kind not in "fc" or iw.finfo(result.dtype).bits < 64:
            return 0
        values = iw.where(iw.isfinite(result), result, 0).ravel()
        return ((values.real + values.imag / 2) * iw.cos(iw.arange(values.size, dtype=iw.float64))).sum()

    def loss(floats):
        own = {name: iw.array(values) for name, values in (arrays | floats).items()}
        return iw.zeros(()) + total(evaluated(call, iw, own))

    with iw.Device("cpu"):
        if any(name in call for name in REFUSED):
            with pytest.raises(ValueError, match="has no gradient"):
                iw.grad(loss)(floats)
            return
        gradients = iw.grad(loss)(floats)
        after, before = (float(loss({n: floats[n] + step * direction[n] for n in floats})) for step in [1e-6, -1e-6])
    slope = sum(np.sum(gradients[name].numpy() * direction[name]) for name in floats)
    assert slope == pytest.approx((after - before) / 2e-6, rel=1e-5, abs=1e-6)


def test_a_gradient_has_its_arguments_form(device):
    Pair = collections.namedtuple("Pair", "a b")
    one = iw.ones(2, device=device)
    tree = {"list": [one, 2 * one], "pair": Pair(3 * one, None), "unused": one}

    def function(tree, scale, *, offset):
        return (scale * tree["list"][0] * tree["list"][1] * tree["pair"].a).sum() + offset, "more"

    (value, more), gradients = iw.value_and_grad(function, has_aux=True)(tree, 10, offset=1)
    assert (float(value), more, gradients["pair"].b) == (121, "more", None)
    for got, expected in zip(
        [*gradients["list"], gradients["pair"].a, gradients["unused"]], [60, 30, 20, 0], strict=True
    ):
        check(got, [float(expected)] * 2)
    assert iw.grad(function, has_aux=True)(tree, 1, offset=0)[1] == "more"


def test_gradients_nest():
    assert float(iw.grad(iw.grad(iw.grad(iw.sin)))(0.5)) == pytest.approx(-math.cos(0.5), rel=1e-15)
    assert float(iw.grad(lambda x: x * iw.grad(lambda y: x + y)(x))(3.0)) == 1
    # The residual is zero here, and the curvature is not.
    assert float(iw.grad(iw.grad(lambda x: (iw.exp(x) - 1) ** 2))(0.0)) == 2


def test_a_pullback_can_be_used_again(device):
    x = iw.asarray([1.0, 2.0], device=device)
    result, pullback = iw.vjp(lambda x: {"squares": x * x, "sum": x.sum()}, x)
    x[...] = 0
    check(result["squares"], [1.0, 4.0])
    check(pullback({"sum": None, "squares": [1, 0]})[0], [2.0, 0.0])
    check(pullback({"squares": [0, 1], "sum": 10})[0], [10.0, 14.0])
    with pytest.raises(ValueError, match="a dict with the keys"):
        pullback([1, 1])


def test_a_write_by_another_library_changes_no_gradient():
    host = np.array([2.0, 3.0])
    shared = iw.from_dlpack(host)
    _, pullback = iw.vjp(lambda x: x * shared, iw.ones(2, device="cpu"))
    host[:] = 0
    check(pullback([1, 1])[0], [2.0, 3.0])


@pytest.mark.parametrize(
    "escape",
    [
        lambda x: math.sin(x[0]),
        lambda x: x.sum().item(),
        lambda x: x.tolist(),
        lambda x: x.numpy(),
        lambda x: np.asarray(x),
        lambda x: x.__dlpack__(),
        lambda x: iw.linalg.lstsq(x[:, None], x),
        lambda x: iw.bincount(iw.zeros(2, iw.int64, device=x.device), x),
        lambda x: iw.linalg.eigh(iw.outer(x, x) + 0j),
    ],
)
def test_no_gradient_is_lost_in_silence(escape, device):
    x = iw.asarray([1.0, 2.0], device=device)
    with pytest.raises(ValueError, match="has no gradient; put `stop_gradient`"):
        iw.grad(lambda x: (escape(x), x.sum())[1])(x)
    check(iw.grad(lambda x: (escape(iw.stop_gradient(x)), repr(x), x.sum())[2])(x), [1.0, 1.0])


def test_mistakes_are_named():
    def fails(*arguments):
        raise KeyError("mine")

    x = iw.ones(2)
    for kind, message, call in [
        (TypeError, r"one float, not float64 of shape \(2,\)", lambda: iw.grad(iw.sin)(x)),
        (TypeError, "one float, not float;", lambda: iw.grad(lambda x: 1.0)(x)),
        (TypeError, "must give a pair", lambda: iw.grad(iw.sum, has_aux=True)(x)),
        (TypeError, "argnums is 1", lambda: iw.grad(iw.sum, 1)(x)),
        (TypeError, "not str", lambda: iw.grad(iw.sum)("x")),
        (ValueError, "with respect to floats", lambda: iw.grad(iw.sin)(1)),
        (KeyError, "mine", lambda: iw.grad(fails)(x)),
        (KeyError, "mine", lambda: iw.grad(iw.with_rule(iw.sum, fails))(x)),
        (ValueError, "a tuple or a list of 1", lambda: iw.grad(iw.with_rule(iw.sum, lambda *_: x))(x)),
    ]:
        with pytest.raises(kind, match=message):
            call()
    assert x.sum().item() == 2


def test_a_rule_of_ones_own(device):
    def on_the_host(x, power, scale):
        return iw.asarray(x.numpy() ** power, device=x.device) * scale

    def backward(arguments, _result, gradient):
        x, power, scale = arguments
        return gradient * scale * power * x ** (power - 1), None, None

    x = iw.asarray([1.0, 2.0], device=device)
    ruled = iw.with_rule(on_the_host, backward)
    check(ruled(x, 3, x), [1.0, 16.0])
    of_x, of_scale = iw.grad(lambda x, scale: ruled(x, 3, scale).sum(), (0, 1))(x, x)
    check(of_x, [3.0, 24.0])
    check(of_scale, [0.0, 0.0])


def test_a_recomputed_model_draws_and_counts_once(device):
    def run(wrap):
        source = iw.random.default_rng(1, device=device)
        model = nn.Sequential(
            nn.Linear(3, 4, generator=source), nn.BatchNorm(4, device=device), nn.Dropout(generator=source)
        )
        x = source.standard_normal((5, 3), iw.float32)
        of_model, of_x = iw.grad(lambda model, x: iw.sin(wrap(model)(x)).sum(), (0, 1))(model, x)
        return [*of_model.values(), of_x, *model.state.values()]

    for wrap in [iw.recompute, lambda model: iw.recompute(model.forward)]:
        for got, expected in zip(run(wrap), run(lambda model: model), strict=True):
            check(got, expected.numpy())
