"""scikit-learn's estimators and metrics that support the array API give on ironwarp's arrays what they give on NumPy's."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pytest
from ecosystem import assert_close_on, needs_array_api_mode

import ironwarp as iw

sklearn = pytest.importorskip("sklearn", minversion="1.9")

from sklearn import metrics, model_selection, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import (
    LogisticRegression,
    PoissonRegressor,
    Ridge,
    RidgeClassifier,
    RidgeClassifierCV,
    RidgeCV,
)
from sklearn.metrics import pairwise
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline

pytestmark = needs_array_api_mode

RANDOM = np.random.default_rng(0)
CLASSES = np.arange(60) % 3
POINTS = RANDOM.normal(size=(60, 4)) + CLASSES[:, None] * [1.0, -0.5, 0.0, 0.25]
AMOUNTS = np.exp(POINTS @ [0.3, 0.1, -0.2, 0.1] + RANDOM.normal(size=60) / 10)
WEIGHTS = RANDOM.uniform(0.5, 2, 60)


@pytest.fixture(autouse=True)
def array_api_mode() -> Iterator[None]:
    with sklearn.config_context(array_api_dispatch=True):
        yield


def compare(call: Callable[..., Any], hosts: list[Any], device: iw.Device, tolerance: float = 1e-7) -> None:
    got = call(*(iw.asarray(host, device=device) for host in hosts))
    assert_close_on(device, got, call(*(host.copy() for host in hosts)), tolerance)


ESTIMATORS = [
    (preprocessing.Binarizer(threshold=0.5), None),
    (preprocessing.MinMaxScaler(clip=True), None),
    (preprocessing.Normalizer("l1"), None),
    (preprocessing.Normalizer("max"), None),
    (preprocessing.PolynomialFeatures(3), None),
    (preprocessing.StandardScaler(), None),
    (PCA(2, svd_solver="full", whiten=True), None),
    (PCA(0.9, svd_solver="covariance_eigh"), None),
    (PCA(2, svd_solver="randomized", power_iteration_normalizer="QR", random_state=0), None),
    (Nystroem(n_components=10, random_state=0), None),
    (GaussianMixture(2, init_params="random", random_state=0), None),
    (GaussianMixture(2, covariance_type="diag", init_params="random_from_data", random_state=0), None),
    (GaussianNB(), CLASSES),
    (LinearDiscriminantAnalysis(), CLASSES),
    (LogisticRegression(tol=1e-10), CLASSES),
    (LogisticRegression(tol=1e-10, class_weight="balanced"), CLASSES // 2),
    (RidgeClassifier(solver="svd"), CLASSES),
    (RidgeClassifierCV(), CLASSES),
    (CalibratedClassifierCV(LinearDiscriminantAnalysis(), method="temperature", cv=2), CLASSES),
    (PoissonRegressor(tol=1e-10), AMOUNTS),
    (Ridge(solver="svd"), AMOUNTS),
    (RidgeCV(), AMOUNTS),
    (make_pipeline(preprocessing.StandardScaler(), LinearDiscriminantAnalysis()), CLASSES),
    (model_selection.GridSearchCV(Ridge(solver="svd"), {"alpha": [0.1, 10]}, cv=2), AMOUNTS),
]
METHODS = ["transform", "predict", "predict_proba", "predict_log_proba", "decision_function", "score_samples"]


@pytest.mark.parametrize(("estimator", "targets"), ESTIMATORS, ids=[type(one).__name__ for one, _ in ESTIMATORS])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-6), ("float32", 1e-2)])
def test_an_estimator(fast_device: iw.Device, estimator: Any, targets: Any, dtype: str, tolerance: float) -> None:
    def fitted_results(*data: Any) -> list[Any]:
        fitted = sklearn.clone(estimator).fit(*data)
        results = [getattr(fitted, method)(data[0]) for method in METHODS if hasattr(fitted, method)]
        if isinstance(fitted, LinearDiscriminantAnalysis | Pipeline):
            # The sign of a singular vector is free.
            results[0] = abs(results[0])
        return [*results, fitted.score(*data)] if hasattr(fitted, "score") else results

    data = [POINTS] if targets is None else [POINTS, targets]
    compare(fitted_results, [x.astype(dtype) if x.dtype.kind == "f" else x for x in data], fast_device, tolerance)


def test_labels_kernels_and_splits(device: iw.Device) -> None:
    def results(points: Any, classes: Any) -> list[Any]:
        encoder = preprocessing.LabelEncoder().fit(classes * 5)
        return [
            encoder.transform(classes * 5),
            encoder.inverse_transform(classes),
            preprocessing.LabelBinarizer().fit_transform(classes),
            preprocessing.KernelCenterer().fit_transform(points @ points.T),
            model_selection.train_test_split(points, classes, random_state=0, stratify=classes),
            model_selection.cross_val_predict(LinearDiscriminantAnalysis(), points, classes, cv=2),
        ]

    compare(results, [POINTS, CLASSES], device)


GUESSES = np.where(RANDOM.random(60) < 0.7, CLASSES, RANDOM.integers(0, 3, 60))
CHANCES = RANDOM.dirichlet([1, 1, 1], 60)
#: Each group's arguments, and its metrics.
METRICS = [
    (
        [CLASSES, GUESSES],
        """accuracy_score balanced_accuracy_score cohen_kappa_score confusion_matrix hamming_loss matthews_corrcoef
        multilabel_confusion_matrix precision_recall_fscore_support zero_one_loss""",
    ),
    ([CLASSES // 2, GUESSES // 2], "f1_score jaccard_score precision_score recall_score"),
    ([CLASSES // 2, CHANCES[:, 0]], "average_precision_score det_curve precision_recall_curve roc_curve"),
    ([CLASSES, CHANCES], "brier_score_loss d2_brier_score d2_log_loss_score log_loss"),
    (
        [AMOUNTS, AMOUNTS * WEIGHTS],
        """d2_absolute_error_score d2_pinball_score d2_tweedie_score explained_variance_score mean_absolute_error
        mean_absolute_percentage_error mean_gamma_deviance mean_pinball_loss mean_poisson_deviance mean_squared_error
        mean_squared_log_error mean_tweedie_deviance median_absolute_error r2_score root_mean_squared_error
        root_mean_squared_log_error""",
    ),
]


@pytest.mark.parametrize(
    ("name", "hosts"), [pytest.param(name, hosts, id=name) for hosts, names in METRICS for name in names.split()]
)
def test_a_metric(device: iw.Device, name: str, hosts: list[Any]) -> None:
    metric = getattr(metrics, name)
    compare(lambda a, b, weights: [metric(a, b), metric(a, b, sample_weight=weights)], [*hosts, WEIGHTS], device)


PAIRWISE = """additive_chi2_kernel chi2_kernel cosine_distances cosine_similarity euclidean_distances laplacian_kernel
linear_kernel manhattan_distances paired_cosine_distances paired_euclidean_distances paired_manhattan_distances
pairwise_distances pairwise_distances_argmin pairwise_kernels polynomial_kernel rbf_kernel sigmoid_kernel"""


@pytest.mark.parametrize("name", PAIRWISE.split())
def test_a_pairwise_metric(fast_device: iw.Device, name: str) -> None:
    compare(getattr(pairwise, name), [abs(POINTS[:20]), abs(POINTS[20:40])], fast_device)
