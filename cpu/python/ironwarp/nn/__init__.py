"""Neural networks: layers, losses, optimisers and checkpoints; and restricted Boltzmann machines.

A model is a subclass of `Module`, and `iw.grad` gives its gradients. A plain chain of layers can be a `Network`.

Images have the shape (images, channels, lines, columns). A pair gives the vertical value first, and one number gives both.
"""

from ._attention import Attended, attention
from ._dbm import Dbm
from ._files import load_idx, restore_checkpoint, save_checkpoint
from ._functions import (
    conv2d,
    conv2d_filter_gradient,
    conv2d_input_gradient,
    gelu,
    maxout,
    normalize_contrast,
    silu,
    upscale,
)
from ._layers import AveragePool, Conv, Dense, Layer, Local, MaxPool, Relu, ResponseNorm, Sigmoid, Tanh
from ._losses import binary_cross_entropy, cross_entropy, cross_entropy_gradient, mean_squared_error
from ._models import Estimate, Network, Pass, Rbm
from ._module import Module, Sequential
from ._modules import (
    BatchNorm,
    Convolution,
    Dropout,
    Embedding,
    LayerNorm,
    Linear,
    Lstm,
    MultiHeadAttention,
    RmsNorm,
    TransposedConvolution,
)
from ._optimizers import AdaGrad, Adam, AdamW, Optimizer, RmsProp, Rprop, Sgd, clip_gradients

__all__ = [
    "AdaGrad",
    "Adam",
    "AdamW",
    "Attended",
    "AveragePool",
    "BatchNorm",
    "Conv",
    "Convolution",
    "Dbm",
    "Dense",
    "Dropout",
    "Embedding",
    "Estimate",
    "Layer",
    "LayerNorm",
    "Linear",
    "Local",
    "Lstm",
    "MaxPool",
    "Module",
    "MultiHeadAttention",
    "Network",
    "Optimizer",
    "Pass",
    "Rbm",
    "Relu",
    "ResponseNorm",
    "RmsNorm",
    "RmsProp",
    "Rprop",
    "Sequential",
    "Sgd",
    "Sigmoid",
    "Tanh",
    "TransposedConvolution",
    "attention",
    "binary_cross_entropy",
    "clip_gradients",
    "conv2d",
    "conv2d_filter_gradient",
    "conv2d_input_gradient",
    "cross_entropy",
    "cross_entropy_gradient",
    "gelu",
    "load_idx",
    "maxout",
    "mean_squared_error",
    "normalize_contrast",
    "restore_checkpoint",
    "save_checkpoint",
    "silu",
    "upscale",
]
