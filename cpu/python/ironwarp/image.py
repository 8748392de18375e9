"""Filters, resizing, denoising, shifts and the HOG descriptor.

An image has the shape (height, width) or (height, width, channels). Values keep their scale, so uint8 gives results from 0 to
255. Results are float64 for float64 and float32 for all else, unless a function says otherwise.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence

from . import _native
from ._array import Array, ArrayLike
from ._creation import asarray, checked_shape
from ._device import DeviceLike, native
from ._files import warn
from ._native import Images, load_picture, save_picture
from ._shapes import moveaxis, together
from .random import Generator

__all__ = [
    "bilateral",
    "filter",
    "gaussian",
    "hog",
    "integral",
    "load",
    "nl_means",
    "nl_means_3d",
    "noise_level",
    "pyramid",
    "pyramid_down",
    "pyramid_up",
    "random_shift",
    "resize",
    "save",
    "shift",
]


def load(file: str | os.PathLike[str], *, device: DeviceLike = None, own_dtype: bool = False) -> Array:
    """The pixels of a PNG or JPEG file: uint8, or for a PNG of 16 bits uint32, which `own_dtype` makes uint16."""
    pixels, notes = load_picture(file, own_dtype, native(device))
    warn(file, notes)
    return Array(pixels)


def save(file: str | os.PathLike[str], image: ArrayLike) -> None:
    """Writes a PNG or JPEG file, as the name ends.

    Values are rounded, and clipped to 0 to 255, or for uint16 and uint32 to 65,535.
    """
    save_picture(file, (image if isinstance(image, Array) else asarray(image, device="cpu"))._t)


def filter(image: ArrayLike, /, vertical: Iterable[float], horizontal: Iterable[float]) -> Array:
    """Correlates the columns and the rows with these weights, as `scipy.ndimage.correlate1d` does."""
    return Array(Images.filter(asarray(image)._t, list(map(float, vertical)), list(map(float, horizontal))))


def gaussian(image: ArrayLike, /, sigma: float) -> Array:
    """Blurs with a standard deviation of `sigma` pixels, as `scipy.ndimage.gaussian_filter` does."""
    return Array(Images.gaussian(asarray(image)._t, sigma))


def resize(image: ArrayLike, /, size: Sequence[int]) -> Array:
    """To a height and a width, by bilinear interpolation. As in scikit-image, an axis that shrinks is blurred first."""
    return Array(Images.resize(asarray(image)._t, checked_shape(size)))


def pyramid_down(image: ArrayLike, /) -> Array:
    """Smooths, and halves the sides: scikit-image's `pyramid_reduce`."""
    return Array(Images.pyramid_down(asarray(image)._t))


def pyramid_up(image: ArrayLike, /) -> Array:
    """Doubles the sides, and smooths: scikit-image's `pyramid_expand`."""
    return Array(Images.pyramid_up(asarray(image)._t))


def pyramid(image: ArrayLike, /, levels: int = 32) -> list[Array]:
    """The image and each `pyramid_down` of it, up to so many levels in all or down to one pixel."""
    return [Array(level) for level in Images.pyramid(asarray(image)._t, levels)]


def integral(image: ArrayLike, /) -> Array:
    """For each pixel, the sum over the rectangle from the top left corner to there, as int64 or float64."""
    return Array(Images.integral(asarray(image)._t))


def noise_level(image: ArrayLike, /) -> float:
    """An estimate of the standard deviation of white noise in the image."""
    return Images.noise_level(asarray(image)._t)


def nl_means(
    image: ArrayLike, /, sigma: float | None = None, *, strength: float = 0.75, patch_size: int = 5, search: int = 6
) -> Array:
    """Non-local means of a grey or RGB image, as float32.

    `sigma` is the noise's standard deviation, by default the `noise_level`. More `strength` gives a smoother image. The search
    reaches so many pixels to each side.
    """
    return Array(Images.nl_means(asarray(image)._t, sigma, strength, patch_size, search))


def bilateral(image: ArrayLike, /, sigma_colour: float, sigma_space: float) -> Array:
    """The bilateral filter of a grey or RGB image, as float32."""
    return Array(Images.bilateral(asarray(image)._t, sigma_colour, sigma_space))


def nl_means_3d(
    volume: ArrayLike, /, sigma: float | None = None, *, strength: float = 0.75, patch_size: int = 3, search: int = 3
) -> Array:
    """`nl_means` of a grey volume of the shape (depth, height, width), as float32. Patches and the search are cubes."""
    return Array(_native.nl_means_3d(asarray(volume)._t, sigma, strength, patch_size, search))


def hog(image: ArrayLike, /, bins: int = 9, radius: int = 3) -> Array:
    """CUV's dense HOG descriptor: a histogram of the gradients around each pixel, in the shape (height, width, bins).

    Bin k is at k * 180 / bins degrees, from the right towards the bottom. The histograms pool `radius` pixels to each side, and
    are normalised, clipped at 0.2 and normalised again.
    """
    return Array(_native.hog(asarray(image)._t, bins, radius))


def _with_channels_last(images: Array, channels_first: bool, work: Callable[[_native.Tensor], _native.Tensor]) -> Array:
    if not channels_first:
        return Array(work(images._t))
    if images.ndim != 4:
        raise ValueError(f"`channels_first` is for a batch with four axes, not of shape {images.shape}")
    return moveaxis(Array(work(moveaxis(images, 1, 3)._t)), 3, 1)


def shift(images: ArrayLike, /, offsets: ArrayLike, *, channels_first: bool = False) -> Array:
    """Moves each image of a batch down and to the right by its row of `offsets`, which are integers of the shape (images, 2).

    The batch has the shape (images, height, width) or (images, height, width, channels). With `channels_first` it is
    (images, channels, height, width), as `nn` takes it. It keeps its dtype, and the pixels that come in are zero.
    """
    batch, moves = together([images, offsets])
    return _with_channels_last(batch, channels_first, lambda x: _native.shift(x, moves._t))


def random_shift(images: ArrayLike, /, reach: int, generator: Generator, *, channels_first: bool = False) -> Array:
    """`shift` by random offsets of up to `reach` pixels to each side, all equally likely."""
    return _with_channels_last(
        asarray(images), channels_first, lambda x: _native.random_shift(x, reach, generator._native)
    )
