"""Neural networks: convolution, pooling, attention and losses with their gradients; layers, optimisers and checkpoints; and
restricted Boltzmann machines.

Images have the shape (images, channels, lines, columns). A pair gives the vertical value first, and one number gives both.
"""

from ._attention import Attended, attention
from ._dbm import Dbm
from ._files import load_idx, restore_checkpoint, save_checkpoint
from ._functions import conv2d, conv2d_filter_gradient, conv2d_input_gradient, cross_entropy, cross_entropy_gradient
from ._layers import AveragePool, Conv, Dense, Layer, Local, MaxPool, Relu, ResponseNorm, Sigmoid, Tanh
from ._models import Estimate, Network, Pass, Rbm
from ._optimizers import AdaGrad, Adam, Optimizer, RmsProp, Rprop, Sgd

__all__ = [
    "AdaGrad",
    "Adam",
    "Attended",
    "AveragePool",
    "Conv",
    "Dbm",
    "Dense",
    "Estimate",
    "Layer",
    "Local",
    "MaxPool",
    "Network",
    "Optimizer",
    "Pass",
    "Rbm",
    "Relu",
    "ResponseNorm",
    "RmsProp",
    "Rprop",
    "Sgd",
    "Sigmoid",
    "Tanh",
    "attention",
    "conv2d",
    "conv2d_filter_gradient",
    "conv2d_input_gradient",
    "cross_entropy",
    "cross_entropy_gradient",
    "load_idx",
    "restore_checkpoint",
    "save_checkpoint",
]  # fmt: skip
