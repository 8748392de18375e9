"""Models as classes, against their definitions in NumPy."""

import copy
import importlib.util
import math
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.ndimage
import scipy.special
from support import check

import ironwarp as iw
from ironwarp import nn

RESNET = Path(__file__).parents[2] / "cpu/python/examples/resnet.py"
X = np.random.default_rng(19).standard_normal((2, 5, 4))


def close(got, expected):
    np.testing.assert_allclose(got.numpy(), expected, rtol=1e-11, atol=1e-12)


def randomised(layer):
    """The layer in float64 with random parameters, and those on the host."""
    layer = layer.astype(iw.float64)
    random = np.random.default_rng(1)
    values = {name: random.standard_normal(array.shape) for name, array in layer.parameters.items()}
    for name, array in layer.parameters.items():
        array[...] = values[name]
    return layer, values


def test_linear_layers_and_norms(device):
    layer, p = randomised(nn.Linear(4, 3, device=device))
    close(layer(X), X @ p["weight"].T + p["bias"])
    layer, p = randomised(nn.Embedding(4, 3, device=device))
    close(layer([[3, 0]]), p["weight"][[[3, 0]]])
    layer, p = randomised(nn.LayerNorm(4, epsilon=0.1, device=device))
    close(layer(X), (X - X.mean(2, keepdims=True)) / np.sqrt(X.var(2, keepdims=True) + 0.1) * p["weight"] + p["bias"])
    layer, p = randomised(nn.RmsNorm(4, device=device))
    close(layer(X), X / np.sqrt((X**2).mean(2, keepdims=True) + 1e-5) * p["weight"])

    layer, p = randomised(nn.BatchNorm(5, device=device))

    def normalised(mean, variance):
        return ((X.mT - mean) / np.sqrt(variance + 1e-5) * p["weight"] + p["bias"]).mT

    close(layer(X), normalised(X.mean((0, 2)), X.var((0, 2))))
    close(layer.eval()(X), normalised(0.1 * X.mean((0, 2)), 0.9 + 0.1 * X.var((0, 2), ddof=1)))


def test_attention_and_lstm(device):
    layer, p = randomised(nn.MultiHeadAttention(4, 2, causal=True, device=device))
    q, k, v = (X @ p["qkv.weight"].T + p["qkv.bias"]).reshape(2, 5, 3, 2, 2).transpose(2, 0, 3, 1, 4)
    chances = scipy.special.softmax(np.where(np.tri(5, dtype=bool), q @ k.mT / math.sqrt(2), -np.inf), -1)
    expected = (chances @ v).transpose(0, 2, 1, 3).reshape(2, 5, 4) @ p["output.weight"].T + p["output.bias"]
    close(layer(X), expected)
    close(layer(X[:, 3:], X, key_mask=np.ones((2, 5), bool)), expected[:, 3:])

    layer, p = randomised(nn.Lstm(4, 3, device=device))
    hidden = cells = np.zeros((2, 3))
    for step in range(5):
        i, f, g, o = np.split(
            X[:, step] @ p["input.weight"].T + p["input.bias"] + hidden @ p["recurrent.weight"].T, 4, 1
        )
        cells = scipy.special.expit(f) * cells + scipy.special.expit(i) * np.tanh(g)
        hidden = scipy.special.expit(o) * np.tanh(cells)
    outputs, state = layer(X[:, 2:], layer(X[:, :2])[1])
    close(outputs[:, -1], hidden)
    close(state[1], cells)


def test_a_transposed_convolution_stamps_its_filters(device):
    layer, p = randomised(nn.TransposedConvolution(2, 3, 3, stride=2, padding=1, extra=(1, 0), device=device))
    canvas = np.zeros((3, 12, 9))
    for line, column in np.ndindex(5, 4):
        canvas[:, 2 * line : 2 * line + 3, 2 * column : 2 * column + 3] += np.tensordot(
            X[:, line, column], p["weight"], 1
        )
    close(layer(X[None])[0], canvas[:, 1:-1, 1:-1] + p["bias"][:, None, None])


def test_functions_without_weights(device):
    x = iw.asarray(X, device=device)
    close(nn.gelu(x), X * scipy.special.ndtr(X))
    close(nn.gelu(x, approximate=True), X * (1 + np.tanh(math.sqrt(2 / math.pi) * (X + 0.044715 * X**3))) / 2)
    close(nn.silu(x), X * scipy.special.expit(X))
    close(nn.maxout(x.mT, 2), X.mT.reshape(2, 2, 2, 5).max(2))
    close(nn.upscale(x[None], 3), X[None].repeat(3, 2).repeat(3, 3))

    def mean(values):
        return scipy.ndimage.uniform_filter(values, (1, 3, 3), mode="constant")

    close(nn.normalize_contrast(x[None], 3, alpha=2)[0], X / np.sqrt(1 + 2 * mean((X - mean(X)) ** 2)))


def test_losses(device):
    x = iw.asarray(X, device=device)
    surprises = -scipy.special.log_softmax(X, 2)
    labels = np.array([[0, 3, -1, 2, 1], [-1, -1, 1, 1, 0]])
    smoothed = np.eye(4)[labels] * 0.8 + 0.05
    close(nn.cross_entropy(x, labels, ignore=-1, smoothing=0.2), (smoothed * surprises).sum(2)[labels >= 0].mean())
    close(nn.cross_entropy(x, smoothed), (smoothed * surprises).sum(2).mean())
    close(nn.binary_cross_entropy(x, smoothed), (np.logaddexp(0, X) - X * smoothed).mean())
    close(nn.mean_squared_error(x, smoothed), ((X - smoothed) ** 2).mean())
    with pytest.raises(ValueError, match="label -1 is out of range"):
        nn.cross_entropy(x, labels)
    unchecked = iw.asarray(labels, device=device)
    assert math.isnan(iw.Graph(lambda: nn.cross_entropy(x, unchecked), device=device).result)


def test_dropout_keeps_the_mean_and_draws_anew(device):
    layer = nn.Dropout(0.25, generator=iw.random.default_rng(1, device=device))
    x = iw.ones(4000, device=device)
    graph = iw.Graph(lambda: layer(x), device=device)
    first = graph.result.numpy()
    assert set(first) == {0, 1 / 0.75} and abs(first.mean() - 1) < 0.03
    assert (graph.replay().numpy() != first).any()
    check(layer.eval()(x), np.ones(4000))


def test_adamw_nesterov_a_cosine_and_clipping(device):
    start, *gradients = X.reshape(8, 5)
    rates = [0.05, 0.1, *(0.1 * (0.2 + 0.4 * (1 + math.cos(math.pi * min(t / 4, 1)))) for t in range(5))]
    w, v = iw.asarray(start, device=device), iw.asarray(start, device=device)
    adamw = nn.AdamW({"w": w}, 0.1, 0.5, cosine_schedule=(2, 6, 0.2))
    nesterov = nn.Sgd({"w": v}, 0.1, 0.9, nesterov=True)
    of_adamw, of_nesterov, mean, square, velocity = start, start, 0, 0, 0
    for t, (g, rate) in enumerate(zip(gradients, rates, strict=True), 1):
        adamw.step({"w": g})
        nesterov.step({"w": g})
        mean, square, velocity = 0.9 * mean + 0.1 * g, 0.999 * square + 0.001 * g**2, 0.9 * velocity + g
        of_adamw = of_adamw * (1 - 0.5 * rate) - rate * mean / (1 - 0.9**t) / (np.sqrt(square / (1 - 0.999**t)) + 1e-8)
        of_nesterov = of_nesterov - 0.1 * (g + 0.9 * velocity)
    close(w, of_adamw)
    close(v, of_nesterov)

    named = {"a": iw.asarray([3.0], device=device), "b": iw.asarray([0.0, 4.0], device=device)}
    assert [float(nn.clip_gradients(named, limit)) for limit in [10, 2.5, 10]] == [5, 5, 2.5]
    check(named["b"], [0.0, 2.0])


class Tied(nn.Module):
    def __init__(self):
        self.embed = nn.Embedding(5, 4)
        self.blocks = [{"norm": nn.BatchNorm(4), "drop": nn.Dropout(0.1)}]
        self.head = nn.Linear(4, 5, bias=False)
        self.head.weight = self.embed.weight
        self._scale = iw.asarray(0.5, iw.float32)

    def forward(self, tokens):
        return self.head(self.blocks[0]["drop"](self.blocks[0]["norm"](self.embed(tokens))) * self._scale)


def test_a_model_names_its_arrays_and_learns(fast_device, tmp_path):
    iw.random.seed(1)
    with fast_device:
        model = Tied()
        resumed = Tied()
    assert list(model.parameters) == ["embed.weight", "blocks.0.norm.weight", "blocks.0.norm.bias"]
    untrained = {f"blocks.0.{name}" for name in ["norm.running_mean", "norm.running_var", "drop.draws"]}
    assert model.state.keys() - model.parameters.keys() == untrained

    tokens = iw.arange(5, device=fast_device)
    optimizer = nn.AdamW(model.parameters, 0.05)

    def step():
        loss, gradients = iw.value_and_grad(lambda model: nn.cross_entropy(model(tokens), tokens))(model)
        optimizer.step(gradients)
        return loss

    graph = iw.Graph(step, device=fast_device)
    first = float(graph.result)
    assert min(float(graph.replay()) for _ in range(99)) < 0.05 * first
    assert int(model.state["blocks.0.drop.draws"]) == 100

    nn.save_checkpoint(tmp_path / "model.safetensors", model.state)
    nn.restore_checkpoint(tmp_path / "model.safetensors", resumed.state)
    check(resumed.eval()(tokens), model.eval()(tokens).numpy())


def models():
    rbm = nn.Rbm(4, nn.Dense(3), chains=2, seed=3)
    return [
        nn.Sequential(nn.Linear(4, 3), nn.BatchNorm(3), iw.relu, nn.gelu, nn.Dropout()),
        nn.Network(4, (layer for layer in [nn.Dense(3), nn.Relu()]), dtype="float64", seed=2),
        nn.Network((1, 2, 2), [nn.Conv(2, 1, padding=1), nn.MaxPool(2), nn.Local(1, 1)]),
        nn.Network.from_rbms([rbm], [nn.Dense(2)]),
        rbm,
        nn.Dbm(4, [nn.Dense(3), nn.Dense(2)], chains=2),
        nn.Dbm.from_rbms([rbm], chains=2),
    ]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_models_can_be_pickled_and_copied(duplicate):
    for model in models():
        for array in model.parameters.values():
            array *= 3
        twin = duplicate(model)
        assert type(twin) is type(model)
        x = X[0].reshape(5, 1, 2, 2) if next(iter(model.parameters.values())).ndim == 4 else X[0]
        results = [each(x) if callable(each) else each.free_energy(x) for each in [model, twin]]
        check(results[1], results[0].numpy())
        for name, array in twin.parameters.items():
            array += 1
            assert (array != model.parameters[name]).all()
    with pytest.raises(TypeError, match="cannot be replaced"):
        twin.parameters[name] = array + 1
    tied = duplicate(Tied())
    assert tied.head.weight is tied.embed.weight


def test_a_network_has_gradients_as_any_model_does():
    network = nn.Network(4, [nn.Dense(3), nn.Tanh(), nn.Dense(2)], dtype="float64")
    expected = network.forward(X[0]).gradients(np.ones((5, 2)))
    gradients = iw.grad(lambda model: model(X[0]).sum())(nn.Sequential(network))
    for name in expected:
        close(gradients[f"layers.0.{name}"], expected[name].numpy())


def test_the_resnet_example_classifies_a_photograph(tmp_path):
    spec = importlib.util.spec_from_file_location("resnet", RESNET)
    resnet = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(resnet)
    iw.random.seed(1)
    model = resnet.ResNet18(3, 4)
    model.fc.bias[1] = 9
    nn.save_checkpoint(tmp_path / "model.safetensors", model.state)
    (tmp_path / "names").write_bytes(b"\xef\xbb\xbfcat\r\ndog\r\neel\r\n\r\n")
    for shape in [(40, 60), (60, 40, 4)]:
        iw.image.save(tmp_path / "photo.png", np.random.default_rng(1).integers(0, 255, shape, np.uint8))
        command = [sys.executable, RESNET, tmp_path, tmp_path / "photo.png", tmp_path / "names"]
        lines = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout.splitlines()
        assert len(lines) == 3 and lines[0].endswith("%  dog") and float(lines[0].split("%")[0]) > 99
    gradients = iw.grad(lambda model: nn.cross_entropy(model(iw.random.randn(2, 3, 40, 40).astype("float32")), [0, 2]))(
        model
    )
    assert len(gradients) == 62 and all(gradient.any() for gradient in gradients.values())
