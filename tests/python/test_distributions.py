"""The distributions, against SciPy's."""

import numpy as np
import pytest
from scipy import stats
from support import check

import ironwarp as iw

DRAWS = 200_000
#: The seeds are fixed, so this is not the rate at which the tests fail.
LEVEL = 1e-4


@pytest.mark.parametrize(
    ("name", "parameters", "reference"),
    [
        ("exponential", (2.5,), stats.expon(scale=2.5)),
        *(("gamma", (shape, 3), stats.gamma(shape, scale=3)) for shape in (0.05, 0.9, 1, 4.5, 1e6)),
        *(("beta", shapes, stats.beta(*shapes)) for shapes in ((0.5, 0.5), (0.02, 3), (2, 5), (400, 1))),
    ],
)
def test_continuous(fast_device, name, parameters, reference):
    values = getattr(iw.random.default_rng(1, device=fast_device), name)(*parameters, DRAWS)
    assert values.dtype == np.float64
    assert stats.kstest(values.numpy(), reference.cdf).pvalue > LEVEL


@pytest.mark.parametrize(
    ("name", "parameters", "reference"),
    [
        *(("poisson", (mean,), stats.poisson(mean)) for mean in (0.2, 9.9, 10, 17.5, 300, 1e7)),
        *(("binomial", own, stats.binom(*own)) for own in ((1, 0.3), (19, 0.5), (20, 0.5), (60, 0.8), (10**9, 0.01))),
    ],
)
def test_counts(fast_device, name, parameters, reference):
    values = getattr(iw.random.default_rng(2, device=fast_device), name)(*parameters, DRAWS)
    assert values.dtype == np.int64
    ends = np.unique(reference.ppf([1e-3, *np.linspace(0.01, 0.99, 50), 1 - 1e-3]))
    ends = ends[reference.sf(ends) > 0]
    counts = np.bincount(np.searchsorted(ends, values.numpy()), minlength=len(ends) + 1)
    assert stats.chisquare(counts, DRAWS * np.diff([0, *reference.cdf(ends), 1])).pvalue > LEVEL


def test_degenerate_and_broadcast_parameters(device):
    random = iw.random.default_rng(3, device=device)
    check(random.gamma(0, size=3), np.zeros(3))
    check(random.poisson([0, 0]), [0, 0])
    check(random.binomial([[0], [7]], [0, 1]), [[0, 0], [0, 7]])
    assert set(random.beta(1e-320, 1e-320, 50).tolist()) == {0, 1}
    assert random.exponential([1, 2], (3, 2)).shape == (3, 2)
    for draw in (
        lambda: random.exponential(-1),
        lambda: random.gamma(1, [[1], [2]], 2),
        lambda: random.poisson([1, -1]),
    ):
        with pytest.raises(ValueError, match="scale|mean"):
            draw()


def test_multivariate_normal(fast_device):
    random = iw.random.default_rng(4, device=fast_device)
    factor = np.array([[1e3, 0], [1, 2], [0, 0], [-3e-3, 1e-3]])
    covariance = factor @ factor.T
    values = random.multivariate_normal([1, 2, 3, 4], covariance, (2, DRAWS // 2), "raise").numpy().reshape(-1, 4)
    deviations = np.sqrt(np.diag(covariance))
    assert np.all(abs(values.mean(0) - [1, 2, 3, 4]) <= 0.01 * deviations)
    assert np.all(abs(np.cov(values.T) - covariance) <= 0.015 * np.outer(deviations, deviations))
    with pytest.warns(RuntimeWarning, match="semidefinite"):
        assert random.multivariate_normal([0, 0], [[1, 2], [2, 1]]).shape == (2,)
    with pytest.raises(ValueError, match="semidefinite"):
        random.multivariate_normal([0, 0], [[1, 2], [2, 1]], check_valid="raise")


def test_choice(fast_device):
    random = iw.random.default_rng(5, device=fast_device)
    p = np.array([0.1, 0, 0.6, 0.3])
    counts = np.bincount(random.choice(4, DRAWS, p=p).numpy())
    assert counts[1] == 0
    assert stats.chisquare(counts[p > 0], DRAWS * p[p > 0]).pvalue > LEVEL
    pairs = [tuple(random.choice(4, 2, False, p).tolist()) for _ in range(400)]
    expected = {(a, b): 400 * p[a] * p[b] / (1 - p[a]) for a in (0, 2, 3) for b in (0, 2, 3) if a != b}
    assert stats.chisquare([pairs.count(pair) for pair in expected], list(expected.values())).pvalue > LEVEL
    for population in (3000, 50_000, 10**15):
        drawn = random.choice(population, (30, 100), replace=False).numpy().ravel()
        assert len(set(drawn)) == 3000
        assert stats.kstest(drawn[:500] / population, "uniform").pvalue > LEVEL
    data = np.arange(12).reshape(3, 4)
    columns = random.choice(data, 5, axis=1)
    check(columns, data[:, columns[0].numpy()])
    assert random.choice([7, 7]).shape == ()
    for arguments in ((0,), (3, 4, False), (4, 4, False, p), (4, 1, True, p / 2), (3, 1, True, p), (2.5,)):
        with pytest.raises(ValueError, match="choice"):
            random.choice(*arguments)


def test_shuffle(device):
    host = np.arange(40).reshape(2, 20)
    order = iw.random.default_rng(6, device=device).permutation(20).numpy()
    for x in (iw.asarray(host, device=device), host.copy()):
        iw.random.default_rng(6, device=device).shuffle(x, 1)
        assert x.tolist() == host[:, order].tolist()
    items = list(range(20))
    iw.random.default_rng(6, device=device).shuffle(items)
    assert items == order.tolist()


def test_the_modules_functions_follow_their_seed():
    iw.random.seed(7)
    random = iw.random.default_rng(7)
    check(iw.random.rand(2, 3), random.random((2, 3)))
    check(iw.random.randn(), random.standard_normal())
    check(iw.random.randint(5, size=4), random.integers(5, size=4))
    for name, arguments in {"random": (3,), "uniform": (1, 2, 3), "normal": (1, 2, 3), "choice": (9, 3)}.items():
        check(getattr(iw.random, name)(*arguments), getattr(random, name)(*arguments))
    check(iw.random.permutation(9), random.permutation(9))
    x = iw.arange(9)
    iw.random.shuffle(x)
    check(x, random.permutation(9))
    with pytest.raises(ValueError, match="seed"):
        iw.random.seed(-1)
