"""Times convolutions and training beside PyTorch, with cuDNN in benchmark mode and TF32 off. It needs the wheel."""

import argparse
import importlib
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from results import Results, add_json_option
from timing import device_seconds, in_turns, run_each_operation_at_once

iw, torch = (importlib.import_module(name) for name in ("ironwarp", "torch"))
nn, functional = iw.nn, torch.nn.functional

BATCH = 128
# The window, the stride, the padding, the channels, the filters and an image's side.
LAYERS = [
    (3, 1, 1, 128, 128, 56),
    (3, 1, 1, 256, 256, 14),
    (1, 1, 0, 256, 64, 56),
    (7, 2, 3, 3, 64, 224),
    (5, 1, 0, 20, 50, 12),
]
# The channels and an image's side, for windows of 3 × 3 with a stride of 1.
DEPTHWISE = [(128, 56), (512, 14)]
PASSES = ["forward", "input gradient", "filter gradient"]

Work = Callable[[], Any]


def their_passes(operands: list[Any], stride: int, padding: int, groups: int) -> list[Work]:
    x, w, dy = operands

    def gradient(which: int) -> Any:
        wanted, geometry = [which == 0, which == 1, False], ([stride] * 2, [padding] * 2, [1, 1], False, [0, 0], groups)
        return torch.ops.aten.convolution_backward(dy, x, w, None, *geometry, wanted)[which]

    return [
        partial(functional.conv2d, x, w, None, stride, padding, 1, groups),
        partial(gradient, 0),
        partial(gradient, 1),
    ]


def our_passes(operands: list[Any], stride: int, padding: int, groups: int) -> list[Work]:
    (x, w, dy), options = map(iw.from_dlpack, operands), {"stride": stride, "padding": padding, "groups": groups}
    return [
        partial(nn.conv2d, x, w, **options),
        partial(nn.conv2d_input_gradient, x.shape[2:], w, dy, **options),
        partial(nn.conv2d_filter_gradient, x, w.shape[2:], dy, **options),
    ]


def layer(results: Results, group: str, dtype: Any, sizes: tuple[int, ...], groups: int = 1) -> None:
    """PyTorch counts with the faster of its two layouts."""
    window, stride, padding, channels, filters, side = sizes
    across = (side + 2 * padding - window) // stride + 1
    shapes = [
        (BATCH, channels, side, side),
        (filters, channels // groups, window, window),
        (BATCH, filters, across, across),
    ]
    first = [torch.randn(shape, device="cuda", dtype=dtype) for shape in shapes]
    last = [operand.contiguous(memory_format=torch.channels_last) for operand in first]
    ours = our_passes(last, stride, padding, groups)
    theirs = [their_passes(operands, stride, padding, groups) for operands in (first, last)]
    with torch.backends.cudnn.flags(enabled=True, benchmark=False):
        exact = [work() for work in their_passes([operand.double() for operand in first], stride, padding, groups)]

    # Behind this the calls are queued before they are due, so that the host's time is not counted.
    ahead = partial(torch.cuda._sleep, 20_000_000)
    for name, work, reference, *peers in zip(PASSES, ours, exact, *theirs, strict=True):
        error = float((torch.from_dlpack(work()) - reference).norm() / reference.norm())
        assert error < (2e-6 if dtype == torch.float32 else 3e-3), f"{name}: the relative error is {error:.1e}"
        seconds, *rivals = (device_seconds(torch, one, ahead, 0.003) for one in [work, *peers])
        results.add(group, f"{window}×{window}, {channels}→{filters}, {side}², {name}", seconds, {"cuDNN": min(rivals)})


def convolutions(results: Results) -> None:
    for name, dtype in [("f32", torch.float32), ("bf16", torch.bfloat16)]:
        for sizes in LAYERS:
            layer(results, f"{name} convolution", dtype, sizes)
        for channels, side in DEPTHWISE:
            layer(results, f"{name} depthwise convolution", dtype, (3, 1, 1, channels, channels, side), channels)


def convolutions_of_ampere(results: Results) -> None:
    for sizes in LAYERS[1:3]:
        layer(results, "bf16 convolution at sm_80", torch.bfloat16, sizes)


def graphed_epoch(step: Callable[[Any], None], count: int, size: int) -> Work:
    """An epoch in PyTorch, as ironwarp runs it: the step is one graph, which picks its own batch of indices."""
    steps = count // size
    order = torch.arange(steps * size, device="cuda").view(steps, size)
    turn = torch.zeros(1, dtype=torch.int64, device="cuda")

    def next_step() -> None:
        step(order.index_select(0, turn)[0])
        turn.add_(1)

    # The first steps pick cuDNN's kernels and make the optimiser's state, which a capture cannot.
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(3):
            next_step()
    with torch.cuda.graph(graph, stream=stream):
        next_step()

    def epoch() -> None:
        order.copy_(torch.randperm(count, device="cuda")[: steps * size].view(steps, size))
        turn.zero_()
        for _ in range(steps):
            graph.replay()

    return epoch


def compare(results: Results, name: str, ours: Work, theirs: Work, quality: Callable[[], str]) -> None:
    def seconds(work: Work) -> float:
        began = time.perf_counter()
        work()
        torch.cuda.synchronize()
        return time.perf_counter() - began

    own, peer = in_turns(partial(seconds, ours), partial(seconds, theirs))
    results.add("training", name, own, {"PyTorch's graph": peer}, note=quality())


def classifier(
    results: Results,
    name: str,
    layers: list[Any],
    modules: list[Any],
    settings: tuple[float, float, int],
    x: Any,
    labels: Any,
) -> None:
    rate, decay, size = settings
    network, model = nn.Network(x.shape[1:], layers, device="cuda"), torch.nn.Sequential(*modules).cuda()
    ours = nn.Sgd(network.parameters, rate, 0.9, decay=decay)
    theirs = torch.optim.SGD(model.parameters(), rate, 0.9, weight_decay=decay, fused=True)
    images, classes, steps = torch.from_dlpack(x), torch.from_dlpack(labels).long(), len(x) // size

    def step(batch: Any) -> None:
        theirs.zero_grad()
        functional.cross_entropy(model(images[batch]), classes[batch]).backward()
        theirs.step()

    def quality() -> str:
        own = network.accuracy(x[:10_000], labels[:10_000])
        peer = (model(images[:10_000]).argmax(1) == classes[:10_000]).float().mean()
        return f"then {own:.1%} right, and PyTorch {peer:.1%}"

    our_epoch = partial(network.train, x, labels, ours, batch_size=size, steps=steps)
    compare(results, f"{name}, batches of {size}", our_epoch, graphed_epoch(step, len(x), size), quality)


def machine(results: Results, x: Any, size: int = 100) -> None:
    data = (x > 0.5).astype(iw.float32).reshape(len(x), -1)
    rbm, images, steps = nn.Rbm(784, nn.Dense(512), device="cuda"), torch.from_dlpack(data), len(x) // size
    w, c, b = (
        0.01 * torch.randn(512, 784, device="cuda"),
        torch.zeros(512, device="cuda"),
        torch.zeros(784, device="cuda"),
    )
    ours, theirs = nn.Sgd(rbm.parameters, 0.02, 0.5), torch.optim.SGD([w, c, b], 0.02, 0.5, fused=True)

    def step(batch: Any) -> None:
        v0 = images[batch]
        h0 = functional.linear(v0, w, c).sigmoid()
        v1 = torch.addmm(b, h0.bernoulli(), w).sigmoid().bernoulli()
        h1 = functional.linear(v1, w, c).sigmoid()
        w.grad = torch.addmm(h1.T @ v1, h0.T, v0, beta=1 / size, alpha=-1 / size)
        c.grad, b.grad = (h1 - h0).mean(0), (v1 - v0).mean(0)
        theirs.step()

    def quality() -> str:
        again = rbm.visible(rbm.hidden(data)), torch.addmm(b, functional.linear(images, w, c).sigmoid(), w).sigmoid()
        own, peer = (functional.mse_loss(torch.from_dlpack(one), images) for one in again)
        return f"then a pixel's squared error is {own:.4f}, and PyTorch's {peer:.4f}"

    our_epoch = partial(rbm.train, data, ours, batch_size=size, steps=steps)
    compare(results, f"RBM 784-512, CD-1, batches of {size}", our_epoch, graphed_epoch(step, len(x), size), quality)


def training(results: Results, folder: Path) -> None:
    pixels, labels = (nn.load_idx(next(folder.glob(f"train-{kind}*")), device="cuda") for kind in ("images", "labels"))
    x, t = pixels[:, None].astype(iw.float32) / 255, torch.nn
    layers = [nn.Conv(20, 5), nn.MaxPool(2), nn.Conv(50, 5), nn.MaxPool(2), nn.Dense(500), nn.Relu(), nn.Dense(10)]
    modules = [t.Conv2d(1, 20, 5), t.MaxPool2d(2), t.Conv2d(20, 50, 5), t.MaxPool2d(2), t.Flatten()]
    modules += [t.Linear(800, 500), t.ReLU(), t.Linear(500, 10)]
    classifier(results, "LeNet", layers, modules, (0.01, 5e-4, 64), x, labels)
    modules = [t.Flatten(), t.Linear(784, 128), t.ReLU(), t.Linear(128, 10)]
    layers = [nn.Dense(128), nn.Relu(), nn.Dense(10)]
    classifier(results, "MLP 784-128-10", layers, modules, (0.05, 1e-4, 100), x, labels)
    machine(results, x)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="train on its IDX files; without one, time convolutions")
    parser.add_argument("--sm-80", action="store_true", help="time two layers, with ironwarp held to that tier")
    add_json_option(parser)
    options = parser.parse_args()
    if options.sm_80:
        os.environ["IRONWARP_MAX_ARCH"] = "sm_80"
    run_each_operation_at_once()
    results = Results(options.json, torch.cuda.get_device_name())
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    if options.folder:
        return training(results, options.folder)
    stream = iw.zeros(1, device="cuda").__cuda_array_interface__["stream"]
    with torch.cuda.stream(torch.cuda.ExternalStream(stream)):
        (convolutions_of_ampere if options.sm_80 else convolutions)(results)


if __name__ == "__main__":
    main()
