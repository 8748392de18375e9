"""Linear and generalised linear models, and principal components. `ironwarp.stats` exports these."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import NamedTuple

from . import _native
from ._array import Array, ArrayLike
from ._creation import asarray
from ._device import DeviceLike, native
from ._sealed import Sealed
from ._shapes import together

_TROUBLES = {
    "separated": "separation: the columns predict some rows' response perfectly, so some estimates are really infinite, "
    "and their errors and p-values mean nothing",
    "failed": "the fit did not converge, and is not to be trusted",
}


class Factor(NamedTuple):
    """What `factor` gives. `indicators` has a column of zeros and ones for each level, and NaN in a row without a label."""

    levels: list[str]
    indicators: Array

    @property
    def contrasts(self) -> Array:
        """R's treatment contrasts, which are the columns of all levels but the first."""
        return self.indicators[:, 1:]


def _label(value: object) -> str | None:
    # NaN differs from itself. pandas' NA cannot be compared.
    is_missing = value is None or str(value) == "<NA>" or value != value  # noqa: PLR0124
    return None if is_missing else str(value)


def factor(labels: Iterable[object], /, *, reference: object = None, device: DeviceLike = None) -> Factor:
    """Codes a column of categories for a model. None and NaN are missing.

    The levels are sorted by value if all are numbers, and otherwise by the alphabet. `reference` is moved to the front.
    """
    if isinstance(labels, Array):
        device = labels.device if device is None else device
        labels = labels.numpy()
    levels, indicators = _native.Models.factor([_label(label) for label in labels], _label(reference), native(device))
    return Factor(levels, Array(indicators))


class Coefficients(Sealed):
    """A model's `estimates` and their `standard_errors`, in float64.

    Each has a row for each term, with the intercept first, and a column for each response if those were a matrix. A column that
    those before it explain has NaN.
    """

    estimates: Array
    standard_errors: Array

    def __init__(self, found: _native.Coefficients) -> None:
        self._found = found
        estimates, standard_errors = map(Array, found.parts())
        self._fix(estimates=estimates, standard_errors=standard_errors)

    def statistics(self) -> Array:
        """Each estimate over its standard error: t, or z in a binomial or Poisson model."""
        return Array(self._found.statistics())

    def p_values(self) -> Array:
        """The two-sided p-values, for the hypothesis that a coefficient is zero."""
        return Array(self._found.p_values())

    def intervals(self, level: float = 0.95) -> tuple[Array, Array]:
        """The lower and the upper ends of the confidence intervals."""
        low, high = map(Array, self._found.intervals(level))
        return low, high

    def __repr__(self) -> str:
        return f"Coefficients(estimates={self.estimates!r}, standard_errors={self.standard_errors!r})"


class Regression(Sealed):
    """What `lm` gives. Beside the `coefficients` and the `residuals`, each array has a value for each response."""

    coefficients: Coefficients
    residuals: Array
    rank: Array
    observations: Array
    sigma: Array
    r_squared: Array
    adjusted_r_squared: Array
    f_statistic: Array

    def __init__(self, found: _native.Regression) -> None:
        self._found = found
        coefficients, tensors = found.parts()
        names = ["residuals", "rank", "observations", "sigma", "r_squared", "adjusted_r_squared", "f_statistic"]
        self._fix(coefficients=Coefficients(coefficients), **dict(zip(names, map(Array, tensors), strict=True)))

    def f_p_values(self) -> Array:
        """The p-value of each response's F, for the hypothesis that all coefficients but the intercept are zero."""
        return Array(self._found.f_p_values())

    def __repr__(self) -> str:
        return f"Regression({', '.join(f'{name}={getattr(self, name)!r}' for name in self._fixed)})"


def _on_one_device(
    x: ArrayLike, y: ArrayLike, weights: ArrayLike | None, offset: ArrayLike | None
) -> tuple[_native.Tensor, _native.Tensor, _native.Tensor | None, _native.Tensor | None]:
    design, response, *rest = (array._t for array in together([x, y, *(v for v in (weights, offset) if v is not None)]))
    return design, response, None if weights is None else rest[0], None if offset is None else rest[-1]


def lm(
    x: ArrayLike,
    y: ArrayLike,
    /,
    *,
    intercept: bool = True,
    weights: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    tolerance: float | None = None,
) -> Regression:
    """Fits y to the columns of x by least squares, as R's `lm` does. y is a vector, or has a column for each response.

    A row with a missing value in x, or with a weight of zero, is left out. One that a response lacks is left out for that
    response alone. So is a column of which those before it explain all but the share `tolerance`: by default 1e-7, or 1e-4 in
    float32.
    """
    design, responses, row_weights, known = _on_one_device(x, y, weights, offset)
    return Regression(_native.Regression(design, responses, (intercept, tolerance, row_weights, known)))


class GeneralisedModel(NamedTuple):
    """What `glm` gives. The `residuals` are the deviance's. `convergence` is "converged", "separated" or "failed"."""

    coefficients: Coefficients
    fitted: Array
    residuals: Array
    rank: int
    observations: int
    deviance: float
    null_deviance: float
    aic: float
    dispersion: float
    rounds: int
    convergence: str


def glm(
    x: ArrayLike,
    y: ArrayLike,
    /,
    family: str = "gaussian",
    *,
    intercept: bool = True,
    weights: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    tolerance: float | None = None,
) -> GeneralisedModel:
    """Fits a generalised linear model of the vector y in float64, as R's `glm` does. The keywords are those of `lm`.

    `family` is "gaussian", "binomial", "poisson", "gamma", which has the inverse link, or "gamma-log". A binomial response is
    0 or 1, or a share of as many trials as its weight says. Separation and a failure to converge give a `RuntimeWarning`.
    """
    design, response, row_weights, known = _on_one_device(x, y, weights, offset)
    fit = _native.Models.glm(design, response, family, (intercept, tolerance, row_weights, known))
    coefficients, (fitted, residuals), (rank, observations, rounds), figures, convergence = fit
    deviance, null_deviance, aic, dispersion = figures
    if convergence in _TROUBLES:
        warnings.warn(_TROUBLES[convergence], RuntimeWarning, stacklevel=2)
    return GeneralisedModel(
        Coefficients(coefficients),
        Array(fitted),
        Array(residuals),
        rank,
        observations,
        deviance,
        null_deviance,
        aic,
        dispersion,
        rounds,
        convergence,
    )


class Pca(NamedTuple):
    """What `pca` gives: `scores` is `(x - centre) / scale @ loadings`. `explained` has each component's share of the variance."""

    scores: Array
    loadings: Array
    standard_deviations: Array
    explained: Array
    centre: Array
    scale: Array


def pca(x: ArrayLike, /, components: int | None = None, *, scale: bool = False) -> Pca:
    """The principal components of the rows, as R's `prcomp` gives them. The largest loading of each is positive.

    With `scale`, each column is first divided by its standard deviation.
    """
    return Pca(*map(Array, _native.Models.pca(asarray(x)._t, components, scale)))
