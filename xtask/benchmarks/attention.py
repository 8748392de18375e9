"""Times attention in bf16 beside cuDNN's, through PyTorch. Each row has 16,384 tokens of 2,048 channels. It needs the wheel."""

import argparse
import importlib
import itertools
from functools import partial

from results import Results, add_json_option
from timing import device_seconds, in_turns, run_each_operation_at_once

iw, torch = (importlib.import_module(name) for name in ("ironwarp", "torch"))

TOKENS, CHANNELS = 16_384, 2_048


def race(results: Results, length: int, size: int, causal: bool) -> None:
    shape = (TOKENS // length, CHANNELS // size, length, size)
    *arguments, gradient = (torch.randn(shape, dtype=torch.bfloat16, device="cuda") for _ in range(4))
    # Copies, so that no launch of ours waits for another library.
    *own, own_gradient = (iw.from_dlpack(x).copy() for x in [*arguments, gradient])
    for x in arguments:
        x.requires_grad_()

    forward = partial(iw.nn.Attended, *own, causal)
    their_forward = partial(torch.nn.functional.scaled_dot_product_attention, *arguments, is_causal=causal)
    attended, output = forward(), their_forward()
    backward = partial(attended.gradients, own_gradient)
    their_backward = partial(torch.autograd.grad, output, arguments, gradient, retain_graph=True)
    for got, expected in zip([attended.output, *backward()], [output, *their_backward()], strict=True):
        difference = (torch.from_dlpack(got.copy()).float() - expected).norm() / expected.float().norm()
        assert difference < 1e-2, (shape, causal, difference)

    name = f"length {length}, size {size}{', causal' if causal else ''}"
    for group, works in [("forward", [forward, their_forward]), ("backward", [backward, their_backward])]:
        ours, theirs = in_turns(*(partial(device_seconds, torch, work) for work in works), rounds=3)
        results.add(f"attention, {group}", name, ours, {"cuDNN": theirs})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_json_option(parser)
    results = Results(parser.parse_args().json, torch.cuda.get_device_name())
    run_each_operation_at_once()
    backends = importlib.import_module("torch.nn.attention")
    stream = torch.cuda.ExternalStream(iw.ones(1, device="cuda").__cuda_array_interface__["stream"])
    with backends.sdpa_kernel(backends.SDPBackend.CUDNN_ATTENTION), torch.cuda.stream(stream):
        for size, causal, length in itertools.product([64, 128], [False, True], [1024, 4096, 16_384]):
            race(results, length, size, causal)


if __name__ == "__main__":
    main()
