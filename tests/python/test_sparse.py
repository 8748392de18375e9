import gzip
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import check

import ironwarp as iw

sp, scipy_io = pytest.importorskip("scipy.sparse"), pytest.importorskip("scipy.io")


@st.composite
def matrices(draw):
    """Whole numbers, so that products are exact. SciPy lets diagonals lie outside, and its data be of any width."""
    rows, cols, width = (draw(st.integers(1, 9)) for _ in range(3))
    offsets = draw(st.lists(st.integers(-10, 10), unique=True, max_size=6))
    data = np.random.default_rng(draw(st.integers(0, 9))).integers(-9, 9, (len(offsets), width))
    return sp.dia_array((data.astype(draw(st.sampled_from(["f4", "f8"]))), offsets), shape=(rows, cols))


@given(theirs=matrices(), depth=st.sampled_from([(), (1,), (5,)]))
def test_products_are_scipys(device, theirs, depth):
    dense = theirs.toarray()
    x, y = (np.random.default_rng(0).integers(-9, 9, (n, *depth)).astype(dense.dtype) for n in dense.shape[::-1])
    for ours in [iw.sparse.asdia(theirs, device=device), iw.sparse.asdia(dense.T, device=device).T]:
        check(pickle.loads(pickle.dumps(ours)).todense(), dense)
        check(ours @ x.astype("f8"), dense @ x.astype("f8"))
        check(iw.asarray(y.T, device=device) @ ours, y.T @ dense)
        check(y.T @ ours, y.T @ dense)
        result = iw.asarray(y, device=device)
        ours.gemm_into(result, x, alpha=2, beta=-1)
        check(result, 2 * dense @ x - y)
        ours.sampled_gemm(y, x, alpha=3, beta=2)
        stored = np.isin(np.arange(dense.shape[1]) - np.arange(dense.shape[0])[:, None], ours.offsets)
        check(ours.todense(), 3 * (y.reshape(len(y), -1) @ x.reshape(len(x), -1).T) * stored + 2 * dense)


@settings(max_examples=30)
@given(theirs=matrices())
def test_files_pass_to_and_from_scipy(fast_device, tmp_path, theirs):
    dense, npz, mtx = theirs.toarray(), tmp_path / "a.npz", tmp_path / "a.mtx"
    for layout in ["dia", "csr", "csc", "coo"]:
        sp.save_npz(npz, theirs.asformat(layout), compressed=layout != "csr")
        ours = iw.sparse.load(npz, device=fast_device)
        check(ours.todense(), dense)
    for file, read in [(npz, sp.load_npz), (mtx, scipy_io.mmread)]:
        ours.T.save(file)
        np.testing.assert_array_equal(read(file).toarray(), dense.T)
    square = dense @ dense.T - np.tril(dense @ dense.T)
    for matrix, symmetry in [
        (dense, "general"),
        (square + square.T, "symmetric"),
        (square - square.T, "skew-symmetric"),
    ]:
        for form in [matrix, sp.coo_array(matrix.astype(int))]:
            scipy_io.mmwrite(mtx, form, symmetry=symmetry)
            (tmp_path / "a.mtx.gz").write_bytes(gzip.compress(mtx.read_bytes()))
            for file in [mtx, tmp_path / "a.mtx.gz"]:
                check(iw.sparse.load(file, device=fast_device).todense(), matrix.astype("f8"))


def test_what_does_not_suit_is_refused(tmp_path):
    scattered = sp.random_array((100_000, 100_000), density=1e-6, rng=0)
    with pytest.raises(MemoryError, match=r"diagonals, which would take \d+ bytes"):
        iw.sparse.asdia(scattered)
    for matrix, message in [(sp.eye_array(4).tobsr(), 'its format is "bsr"'), (sp.eye_array(4) * 1j, "complex")]:
        sp.save_npz(tmp_path / "a.npz", matrix)
        with pytest.raises(ValueError, match=message):
            iw.sparse.load(tmp_path / "a.npz")
