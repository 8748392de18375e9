"""Models and their tests, against statsmodels on public data: Longley, stack loss, Spector, RAND and US macroeconomics."""

import csv
import subprocess
import sys
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ironwarp as iw

sm = pytest.importorskip("statsmodels.api")
formulas = pytest.importorskip("statsmodels.formula.api")
scipy_stats = pytest.importorskip("scipy.stats")
datasets = pytest.importorskip("sklearn.datasets")


def public(name):
    if name == "diabetes":
        return datasets.load_diabetes(return_X_y=True)
    data = getattr(sm.datasets, name).load()
    return np.asarray(data.exog, float), np.asarray(data.endog, float).ravel()


def close(ours, theirs, rtol=1e-8):
    assert_allclose(np.asarray(ours), np.asarray(theirs), rtol=rtol, atol=0)


def check_coefficients(ours, theirs, rtol=1e-8):
    close(ours.estimates, theirs.params, rtol)
    close(ours.standard_errors, theirs.bse, rtol)
    close(ours.p_values(), theirs.pvalues, rtol)
    close(iw.stack(ours.intervals(0.9), axis=1), theirs.conf_int(0.1), rtol)


@pytest.mark.parametrize("name", ["longley", "stackloss", "diabetes"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_lm_is_statsmodels(fast_device, name, is_weighted):
    x, y = public(name)
    rng = np.random.default_rng(0)
    weights, offset = (rng.uniform(0.5, 2, len(y)), rng.normal(size=len(y))) if is_weighted else (None, None)
    ours = iw.stats.lm(iw.asarray(x, device=fast_device), y, weights=weights, offset=offset)
    theirs = sm.WLS(y - offset if is_weighted else y, sm.add_constant(x), weights if is_weighted else 1).fit()
    check_coefficients(ours.coefficients, theirs)
    close(ours.r_squared, theirs.rsquared)
    close(ours.adjusted_r_squared, theirs.rsquared_adj)
    close(ours.f_statistic, theirs.fvalue)
    close(ours.f_p_values(), theirs.f_pvalue)
    assert_allclose(ours.residuals, theirs.resid, atol=1e-8 * y.std())


@pytest.mark.parametrize("rows", [4, 12, 100, 5000])
def test_p_values_keep_their_digits_down_to_1e_300(fast_device, rows):
    rng = np.random.default_rng(rows)
    x = rng.normal(size=(rows, 2))
    y = rng.normal(size=(rows, 1)) + x[:, :1] * np.logspace(-4, 4, 200)
    fit = iw.stats.lm(iw.asarray(x, device=fast_device), y)
    t, f = fit.coefficients.statistics().numpy(), fit.f_statistic.numpy()
    assert_allclose(fit.coefficients.p_values(), 2 * scipy_stats.t.sf(abs(t), rows - 3), rtol=1e-10, atol=1e-300)
    assert_allclose(fit.f_p_values(), scipy_stats.f.sf(f, 2, rows - 3), rtol=1e-10, atol=1e-300)


def test_each_response_loses_only_its_own_rows(device):
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(14, 3)), rng.normal(size=(14, 4))
    x[0, 1] = y[3, 1] = y[5:8, 2] = np.nan
    ours = iw.stats.lm(iw.asarray(x, device=device), y)
    assert_array_equal(ours.observations, [13, 12, 10, 13])
    for column in range(4):
        theirs = sm.OLS(y[:, column], np.c_[np.ones(14), x], missing="drop").fit()
        close(ours.coefficients.estimates[:, column], theirs.params)
        close(ours.coefficients.p_values()[:, column], theirs.pvalues)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("flaw", ["none", "constant", "tiny", "huge", "offset", "gap in x", "gap in y", "dependent"])
def test_many_responses_are_fitted_as_each_is_alone(fast_device, flaw, intercept):
    rng = np.random.default_rng(2)
    x, y = rng.normal(size=(30, 3)), rng.normal(size=(30, 6))
    y[:, 1] = y[:, 1] * {"constant": 0, "tiny": 1e-170, "huge": 1e170}.get(flaw, 1) + 1e9 * (flaw == "offset")
    if flaw.startswith("gap"):
        (x if flaw == "gap in x" else y)[7, 2] = np.nan
    if flaw == "dependent":
        x[:, 2] = x[:, 0] - x[:, 1]
    x = iw.asarray(x, device=fast_device)
    together = iw.stats.lm(x, y, intercept=intercept)
    for column in range(6):
        alone = iw.stats.lm(x, y[:, column], intercept=intercept)
        close(together.coefficients.estimates[:, column], alone.coefficients.estimates)
        close(together.coefficients.standard_errors[:, column], alone.coefficients.standard_errors)
        close(together.residuals[:, column], alone.residuals)
        for name in ["sigma", "r_squared", "rank", "observations"]:
            close(getattr(together, name)[column], getattr(alone, name))


@pytest.mark.parametrize("name", ["x", "y"])
def test_an_infinity_among_many_responses_is_refused(fast_device, name):
    rng = np.random.default_rng(3)
    data = {"x": rng.normal(size=(30, 3)), "y": rng.normal(size=(30, 6))}
    data[name][4, 1] = np.inf
    with pytest.raises(ValueError, match=rf"{name}\[4, 1\] is infinite"):
        iw.stats.lm(iw.asarray(data["x"], device=fast_device), data["y"])


def test_a_column_that_others_explain_is_left_out(fast_device):
    x, y = public("stackloss")
    ours = iw.stats.lm(iw.asarray(np.c_[x[:, :2], x[:, 0] - x[:, 1], x[:, 2]], device=fast_device), y)
    expected = np.insert(sm.OLS(y, sm.add_constant(x)).fit().pvalues, 3, np.nan)
    close(ours.coefficients.p_values(), expected)
    assert ours.rank == 4


GLMS = [
    ("spector", "binomial", sm.families.Binomial()),
    ("randhie", "poisson", sm.families.Poisson()),
    ("stackloss", "gaussian", sm.families.Gaussian()),
    ("stackloss", "gamma", None),
    ("diabetes", "gamma-log", sm.families.Gamma(sm.families.links.Log())),
]


@pytest.mark.parametrize(("name", "family", "their_family"), GLMS, ids=[family for _, family, _ in GLMS])
def test_glm_is_statsmodels(fast_device, name, family, their_family):
    x, y = public(name)
    ours = iw.stats.glm(iw.asarray(x, device=fast_device), y, family)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = sm.GLM(y, sm.add_constant(x), their_family or sm.families.Gamma())
        theirs = model.fit(use_t=family not in ("binomial", "poisson"), tol=1e-13, tol_criterion="params")
    check_coefficients(ours.coefficients, theirs)
    close([ours.deviance, ours.null_deviance, ours.dispersion], [theirs.deviance, theirs.null_deviance, theirs.scale])
    close(ours.fitted, theirs.mu)
    assert ours.convergence == "converged"
    if family in ("binomial", "poisson"):
        close(ours.aic, theirs.aic)
    elif family == "gaussian":
        # R counts the variance among the parameters, and statsmodels does not.
        close(ours.aic, theirs.aic + 2)
    else:
        dispersion = theirs.deviance / len(y)
        likelihood = scipy_stats.gamma.logpdf(y, 1 / dispersion, scale=theirs.mu * dispersion).sum()
        close(ours.aic, 2 * (ours.rank + 1 - likelihood))


def test_glm_takes_trials_as_weights_and_exposure_as_an_offset(device):
    rng = np.random.default_rng(2)
    x, trials = rng.normal(size=(25, 2)), rng.integers(1, 30, 25)
    hits = rng.binomial(trials, 1 / (1 + np.exp(-x[:, 0])))
    on_device, design = iw.asarray(x, device=device), sm.add_constant(x)
    pairs = [
        (
            iw.stats.glm(on_device, hits / trials, "binomial", weights=trials),
            sm.GLM(np.c_[hits, trials - hits], design, sm.families.Binomial()),
        ),
        (
            iw.stats.glm(on_device, hits, "poisson", offset=np.log(trials)),
            sm.GLM(hits, design, sm.families.Poisson(), exposure=trials),
        ),
    ]
    for ours, model in pairs:
        theirs = model.fit(tol=1e-13, tol_criterion="params")
        check_coefficients(ours.coefficients, theirs)
        close([ours.aic, ours.deviance, ours.null_deviance], [theirs.aic, theirs.deviance, theirs.null_deviance], 1e-7)


@pytest.mark.parametrize(
    ("x", "y", "family"),
    [
        ([1, 2, 3, 4, 5, 6], [0, 0, 0, 1, 1, 1], "binomial"),
        ([1, 2, 3, 3, 5, 6], [0, 0, 0, 1, 1, 1], "binomial"),
        ([0, 0, 0, 1, 1, 1], [0, 0, 0, 4, 2, 7], "poisson"),
    ],
)
def test_separation_is_reported(x, y, family):
    with pytest.warns(RuntimeWarning, match="separation"):
        assert iw.stats.glm(np.c_[x], y, family).convergence == "separated"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: iw.stats.glm(x, [0, 1, 2, 1], "binomial"), r"y\[2\] is not from 0 to 1"),
        (lambda x: iw.stats.glm(x, [1, 1, 0, 1], "gamma"), r"y\[2\] is not above zero"),
        (lambda x: iw.stats.glm(x, [1, 1, 0, 1], "probit"), "is not a family"),
        (lambda x: iw.stats.lm(x, [1, 2, 3]), "4 rows"),
        (lambda x: iw.stats.lm(x, [1, 2, 3, 4], weights=[1, -1, 1, 1]), r"weights\[1\] is negative"),
        (lambda x: iw.stats.lm(x, np.full(4, np.nan)), "missing value"),
        (lambda x: iw.stats.granger(x, lag=1), "at least 5 rows"),
        (lambda x: iw.stats.mutual_information(x, bins=3, order=4), "order"),
        (lambda x: iw.stats.pca(x, 2), "from 1 to 1 components"),
        (lambda x: iw.stats.benjamini_hochberg(x), "from 0 to 1"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.arange(4.0)[:, None])


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer])
def test_pca_is_statsmodels(fast_device, load):
    x = load().data
    ours = iw.stats.pca(iw.asarray(x, device=fast_device), 4, scale=True)
    theirs = sm.PCA(x, 4, normalize=False)
    signs = np.sign(theirs.loadings[abs(theirs.loadings).argmax(0), range(4)])
    assert_allclose(ours.loadings, theirs.loadings * signs, atol=1e-10)
    # statsmodels divides the variances by n, and R by n - 1.
    assert_allclose(ours.scores, theirs.factors * signs * np.sqrt(1 - 1 / len(x)), atol=1e-9)
    close(ours.explained, np.diff(theirs.rsquare))
    close(ours.standard_deviations, ours.scores.numpy().std(0, ddof=1))


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_correlations_have_scipys_p_values_and_corrections(fast_device, method):
    x = datasets.load_breast_cancer().data[:200, :9]
    x[::7, 2] = np.nan
    pairs = np.transpose(np.triu_indices(9, 1))
    test = scipy_stats.pearsonr if method == "pearson" else scipy_stats.spearmanr
    r, p = np.transpose([tuple(test(*x[:, pair][~np.isnan(x[:, pair]).any(1)].T)) for pair in pairs])
    q = scipy_stats.false_discovery_control(p)
    on_device = iw.asarray(x, device=fast_device)
    matrix = iw.stats.correlation(on_device, method=method).p_values()
    close(matrix.numpy()[tuple(pairs.T)], p)
    close(iw.stats.benjamini_hochberg(matrix).numpy()[tuple(pairs.T)], q)

    top, order = iw.stats.strongest_pairs(on_device, 99, method=method), np.argsort(-abs(r))
    assert_array_equal(iw.stack([top.first, top.second], axis=1), pairs[order])
    close([top.coefficients, top.p_values, top.q_values], [r[order], p[order], q[order]])


def test_the_strongest_pairs_are_found_across_tiles():
    x = np.random.default_rng(3).normal(size=(8, 2500))
    r = np.triu(np.corrcoef(x.T), 1)
    expected = np.unravel_index(np.argsort(-abs(r), axis=None)[:40], r.shape)
    top = iw.stats.strongest_pairs(iw.asarray(x, device="cpu"), 40)
    assert_array_equal([top.first, top.second], expected)
    assert top.tests == 2500 * 2499 // 2


@pytest.mark.parametrize("lag", [1, 4])
def test_granger_is_statsmodels(fast_device, lag):
    x = np.asarray(sm.datasets.macrodata.load().data[["realgdp", "realcons", "unemp", "infl"]])
    ours = iw.stats.granger(iw.asarray(x, device=fast_device), lag=lag)
    for (target, source), f in np.ndenumerate(ours.f_statistics.numpy()):
        expected = [np.nan] * 2
        if target != source:
            expected = sm.tsa.stattools.grangercausalitytests(x[:, [target, source]], [lag])[lag][0]["ssr_ftest"][:2]
        close([f, float(ours.p_values[target, source])], expected)


@pytest.mark.parametrize(("bins", "order"), [(10, 3), (6, 1), (4, 4)])
def test_mutual_information_follows_its_definition(device, bins, order):
    splines = pytest.importorskip("scipy.interpolate").BSpline
    x = datasets.load_wine().data[:60, :4]
    knots = np.clip(np.arange(bins + order) - (order - 1.0), 0, bins - order + 1)
    shares = [splines.design_matrix((v - v.min()) / np.ptp(v) * knots[-1], knots, order - 1).toarray() for v in x.T]

    def entropy(counts):
        return scipy_stats.entropy(counts.ravel(), base=2)

    expected = [[entropy(a.sum(0)) + entropy(b.sum(0)) - entropy(a.T @ b) for b in shares] for a in shares]
    on_device = iw.asarray(x, device=device)
    assert_allclose(iw.stats.mutual_information(on_device, bins=bins, order=order), expected, atol=1e-13)
    two_tables = iw.stats.mutual_information(on_device[:, :1], on_device, bins=bins, order=order)
    assert_allclose(two_tables, expected[:1], atol=1e-13)


@pytest.fixture
def iris(tmp_path):
    """The table as a data frame, and a function that runs the program where it is saved as `iris.csv`."""
    data = datasets.load_iris(as_frame=True)
    frame = data.data.set_axis(["a", "b", "c", "d"], axis=1).assign(species=data.target_names[data.target][::-1])
    frame.to_csv(tmp_path / "iris.csv", index=False)

    def run(line, status=0):
        command = [sys.executable, "-m", "ironwarp", "--device=cpu", *line.split()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60, check=False)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    return frame, run


def saved(path):
    """Each column by its name, as numbers where it has those."""

    def parsed(cells):
        try:
            return np.array(cells, float)
        except ValueError:
            return cells

    with path.open(encoding="utf-8", newline="") as file:
        return {name: parsed(cells) for name, *cells in zip(*csv.reader(file), strict=True)}


def test_the_program_fits_factors_with_treatment_contrasts(iris, tmp_path):
    frame, run = iris
    printed = run("lm iris.csv --response a --factor species --weights d --p-values -o lm.csv")
    theirs = formulas.wls("a ~ b + c + species", frame, weights=frame.d).fit()
    ours, order = saved(tmp_path / "lm.csv"), [0, 3, 4, 1, 2]
    assert ours[""] == ["(Intercept)", "b", "c", "speciesversicolor", "speciesvirginica"]
    close([ours["estimate"], ours["p_value"]], [theirs.params.iloc[order], theirs.pvalues.iloc[order]])
    assert f"adjusted R² {theirs.rsquared_adj:.6g}" in printed

    printed = run(
        "glm iris.csv --response a --family gamma-log --term b --factor species --reference species=virginica -o glm.csv"
    )
    model = formulas.glm("a ~ C(species, Treatment('virginica')) + b", frame, family=GLMS[-1][2])
    close(saved(tmp_path / "glm.csv")["estimate"], model.fit(tol=1e-13).params.iloc[[0, 3, 1, 2]])
    assert "AIC" in printed and "converged" in printed
    assert "--factor 'species'" in run("lm iris.csv --response a", 1)
    assert "row 1, column `a` is 5.1, which is not from 0 to 1" in run(
        "glm iris.csv --response a --term b --family binomial", 1
    )


def test_the_program_fits_each_gene_to_a_design(iris, tmp_path):
    _, run = iris
    counts = np.random.default_rng(4).poisson(50, (3, 6))
    genes = "".join(f"g{row},{','.join(map(str, own))}\n" for row, own in enumerate(counts))
    (tmp_path / "genes.csv").write_text("gene,s0,s1,s2,s3,s4,s5\n" + genes)
    (tmp_path / "samples.csv").write_text(
        "sample,group\ns5,treated\ns0,control\ns1,control\ns4,treated\ns2,control\ns3,treated\n"
    )
    run("lm genes.csv --design samples.csv --factor group --log2 -o fits.csv")
    ours, logs = saved(tmp_path / "fits.csv"), np.log2(counts)
    expected = scipy_stats.ttest_ind(logs[:, 3:], logs[:, :3], axis=1).pvalue
    assert ours["term"][3:] == ["grouptreated"] * 3
    close([ours["p_value"][3:], ours["q_value"][3:]], [expected, scipy_stats.false_discovery_control(expected)])


def test_the_program_gives_the_librarys_components_and_pairs(iris, tmp_path):
    frame, run = iris
    x = frame.iloc[:, :4].to_numpy()
    run("pca iris.csv --scale columns --annotation species --components 2 --plot p.svg -o scores.csv")
    scores = saved(tmp_path / "scores.csv")
    assert_allclose(np.c_[scores["PC1"], scores["PC2"]], iw.stats.pca(x, 2, scale=True).scores, atol=1e-10)
    assert scores["species"] == list(frame.species)
    plot = (tmp_path / "p.svg").read_text(encoding="utf-8")
    assert "PC1 (73.0% of the variance)" in plot and ">setosa<" in plot and plot.count("<circle") > 140

    run("granger iris.csv --lag 2 --p-values p.npy -o f.npy")
    close([np.load(tmp_path / name) for name in ("f.npy", "p.npy")], iw.stats.granger(x, lag=2))
    run("mi iris.csv --bins 5 -o mi.npy")
    close(np.load(tmp_path / "mi.npy"), iw.stats.mutual_information(x, bins=5))
    run("cor iris.csv --top 1 -o top.csv")
    top = saved(tmp_path / "top.csv")
    assert (top["first_name"], top["second_name"]) == (["c"], ["d"])
    close(top["p_value"], [scipy_stats.pearsonr(x[:, 2], x[:, 3]).pvalue])
