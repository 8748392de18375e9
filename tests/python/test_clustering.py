"""Z-scores, Spearman's distance and Newick's format."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ironwarp as iw

stats = pytest.importorskip("scipy.stats")


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_z_scores_are_scipys(device: iw.Device, axis: int) -> None:
    table = np.random.default_rng(1).normal(5, 3, (7, 5))
    table[2, 3] = np.nan
    got = iw.stats.scale(iw.asarray(table, device=device), axis)
    assert_allclose(got, stats.zscore(table, axis, ddof=1, nan_policy="omit"), atol=1e-14)


def test_spearmans_distance_is_scipys(device: iw.Device) -> None:
    table = np.random.default_rng(2).integers(0, 6, (5, 12))
    got = iw.stats.distances(iw.asarray(table, device=device), metric="spearman")
    assert_allclose(got, 1 - stats.spearmanr(table, axis=1).statistic, atol=1e-14)


def test_a_tree_is_written_with_its_names() -> None:
    tree = iw.stats.linkage([[0.0], [1.0], [5.0]])
    assert iw.stats.newick(tree) == "(3:2.5,(1:0.5,2:0.5):2.0);\n"
    assert iw.stats.newick(tree, np.array(["a b", "c", "d"])) == "(d:2.5,('a b':0.5,c:0.5):2.0);\n"
