"""Times a training step of GPT-2 and of ResNet-18 beside PyTorch's, on random weights and data. It needs the wheel.

Each side records its step as a graph, but for the row of eager PyTorch. Both take the same first step, and their losses are compared.
"""

import argparse
import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

from results import Results, add_json_option
from timing import timed

iw, torch = (importlib.import_module(name) for name in ("ironwarp", "torch"))
F = torch.nn.functional

#: Parameters by name.
Weights = dict[str, Any]
Step = Callable[[], Any]
BLOCKS, HEADS, SIZE, VOCABULARY, LENGTH = 12, 12, 768, 50_304, 1024
STEPS = 20


def with_names(layers: dict[str, Any]) -> Any:
    model = type("Model", (iw.nn.Module,), {})()
    vars(model).update(layers)
    return model


def gpt2() -> Any:
    nn = iw.nn
    blocks = [
        {
            "ln_1": nn.LayerNorm(SIZE),
            "attn": nn.MultiHeadAttention(SIZE, HEADS, causal=True),
            "ln_2": nn.LayerNorm(SIZE),
            "up": nn.Linear(SIZE, 4 * SIZE),
            "down": nn.Linear(4 * SIZE, SIZE),
        }
        for _ in range(BLOCKS)
    ]
    positions = nn.Linear(SIZE, LENGTH, bias=False).weight
    head = nn.Linear(SIZE, VOCABULARY, bias=False)
    return with_names({"head": head, "positions": positions, "blocks": blocks, "ln_f": nn.LayerNorm(SIZE)})


def gpt2_loss(model: Any, tokens: Any, labels: Any) -> Any:
    x = (model.head.weight[tokens] + model.positions).astype(iw.bfloat16)
    for block in model.blocks:
        x = x + block["attn"](block["ln_1"](x))
        x = x + block["down"](iw.nn.gelu(block["up"](block["ln_2"](x)), approximate=True))
    return iw.nn.cross_entropy(model.head(model.ln_f(x)), labels)


def their_gpt2_loss(weights: Weights, tokens: Any, labels: Any) -> Any:
    def linear(name: str, x: Any) -> Any:
        return F.linear(x, weights[f"{name}.weight"], weights.get(f"{name}.bias"))

    def norm(name: str, x: Any) -> Any:
        return F.layer_norm(x, (SIZE,), weights[f"{name}.weight"], weights[f"{name}.bias"])

    with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
        x = F.embedding(tokens, weights["head.weight"]) + weights["positions"]
        for block in (f"blocks.{index}" for index in range(BLOCKS)):
            projected = linear(f"{block}.attn.qkv", norm(f"{block}.ln_1", x))
            q, k, v = (part.unflatten(2, (HEADS, -1)).transpose(1, 2) for part in projected.chunk(3, 2))
            attended = F.scaled_dot_product_attention(q, k, v, is_causal=True)
            x = x + linear(f"{block}.attn.output", attended.transpose(1, 2).flatten(2))
            hidden = F.gelu(linear(f"{block}.up", norm(f"{block}.ln_2", x)), approximate="tanh")
            x = x + linear(f"{block}.down", hidden)
        return F.cross_entropy(linear("head", norm("ln_f", x)).flatten(0, 1), labels.flatten())


#: Each convolution's channels in and out, window and stride. A block has two, and a third if it shrinks the images.
FILTERS = {"stem": (3, 64, 7, 2)}
for number, width in enumerate([64, 64, 128, 128, 256, 256, 512, 512]):
    shrinks = number in (2, 4, 6)
    FILTERS[f"{number}a"] = (width // 2, width, 3, 2) if shrinks else (width, width, 3, 1)
    FILTERS[f"{number}b"] = (width, width, 3, 1)
    if shrinks:
        FILTERS[f"{number}c"] = (width // 2, width, 1, 2)


def resnet() -> Any:
    nn = iw.nn
    units = {
        name: [
            nn.Convolution(inputs, outputs, side, stride=stride, padding=side // 2, bias=False),
            nn.BatchNorm(outputs),
        ]
        for name, (inputs, outputs, side, stride) in FILTERS.items()
    }
    return with_names({"units": units, "fc": nn.Linear(512, 1000)})


def features(x: Any, unit: Callable[[str, Any], Any], relu: Callable[[Any], Any], pool: Callable[[Any], Any]) -> Any:
    x = pool(relu(unit("stem", x)))
    for block in range(8):
        change = unit(f"{block}b", relu(unit(f"{block}a", x)))
        x = relu(change + (unit(f"{block}c", x) if f"{block}c" in FILTERS else x))
    return x.mean((2, 3))


def resnet_loss(model: Any, images: Any, labels: Any) -> Any:
    def unit(name: str, x: Any) -> Any:
        convolution, norm = model.units[name]
        return norm(convolution(x))

    return iw.nn.cross_entropy(model.fc(features(images, unit, iw.relu, iw.nn.MaxPool(3, stride=2, padding=1))), labels)


def their_resnet_loss(weights: Weights, images: Any, labels: Any) -> Any:
    def unit(name: str, x: Any) -> Any:
        *_, side, stride = FILTERS[name]
        x = F.conv2d(x, weights[f"units.{name}.0.weight"], None, stride, side // 2)
        norm = (weights[f"units.{name}.1.{kind}"] for kind in ["running_mean", "running_var", "weight", "bias"])
        return F.batch_norm(x, *norm, training=True)

    with torch.autocast("cuda", torch.bfloat16, images.dtype == torch.bfloat16, cache_enabled=False):
        x = features(images, unit, F.relu, partial(F.max_pool2d, kernel_size=3, stride=2, padding=1))
        return F.cross_entropy(F.linear(x, weights["fc.weight"], weights["fc.bias"]), labels)


def seconds(step: Step, wait: Step) -> float:
    return timed(lambda: ([step() for _ in range(STEPS)], wait()), 3) / STEPS


def used_bytes() -> int:
    free, total = torch.cuda.mem_get_info()
    return int(total - free)


def their_graph(step: Step) -> Step:
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return lambda: graph.replay()


def race(
    results: Results, name: str, model: Any, losses: list[Callable[..., Any]], data: list[Any], compiles: bool
) -> None:
    def theirs(array: Any) -> Any:
        tensor = torch.from_dlpack(array.copy()).clone()
        return tensor.contiguous(memory_format=torch.channels_last) if tensor.ndim == 4 else tensor

    weights = {key: theirs(array).requires_grad_(key in model.parameters) for key, array in model.state.items()}
    their_data = list(map(theirs, data))
    before = used_bytes()
    optimizer = iw.nn.AdamW(model.parameters, 1e-4)

    def step() -> Any:
        loss, gradients = iw.value_and_grad(losses[0])(model, *data)
        optimizer.step(gradients)
        return loss

    graph = iw.Graph(step)
    first_losses = [float(graph.result), float(graph.replay())]
    own_bytes = used_bytes() - before
    own = seconds(graph.replay, iw.Device().synchronize)
    their_optimizer = torch.optim.AdamW([weights[key] for key in model.parameters], 1e-4, fused=True, capturable=True)

    def their_step(loss_of: Callable[..., Any] = losses[1]) -> Any:
        their_optimizer.zero_grad()
        loss = loss_of(weights, *their_data)
        loss.backward()
        their_optimizer.step()
        return loss.detach()

    before = used_bytes()
    for got in first_losses:
        expected = float(their_step())
        assert abs(got - expected) < 0.01 * expected, (name, got, expected)
    # Only a process's first model starts with empty pools of memory, so only that row's figures mean anything.
    memory = f"{own_bytes / 2**30:.1f} GiB, and eager PyTorch {(used_bytes() - before) / 2**30:.1f} GiB"
    note = None if results.rows else memory
    peers: dict[str, Step] = {"eager PyTorch": their_step} if compiles else {}
    peers["torch.compile" if compiles else "PyTorch"] = their_graph(
        partial(their_step, torch.compile(losses[1])) if compiles else their_step
    )
    for peer, work in peers.items():
        results.add(
            name.split(",")[0], f"{name}, beside {peer}", own, {peer: seconds(work, torch.cuda.synchronize)}, note=note
        )
    torch.cuda.empty_cache()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["gpt2", "resnet"])
    add_json_option(parser)
    arguments = parser.parse_args()
    results = Results(arguments.json, torch.cuda.get_device_name())
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    iw.random.seed(1)
    if arguments.model == "gpt2":
        tokens = [iw.random.randint(0, VOCABULARY, (16, LENGTH)) for _ in range(2)]
        race(results, "GPT-2 124M, 16 × 1024 tokens, bf16", gpt2(), [gpt2_loss, their_gpt2_loss], tokens, True)
        return
    for dtype in ["float32", "bfloat16"]:
        images = iw.random.randn(256, 224, 224, 3).astype(dtype).transpose(0, 3, 1, 2)
        data = [images, iw.random.randint(0, 1000, 256)]
        race(results, f"ResNet-18, batch 256, {dtype}", resnet(), [resnet_loss, their_resnet_loss], data, False)


if __name__ == "__main__":
    main()
