"""`einsum`, against NumPy."""

import numpy as np
import pytest
from support import check

import ironwarp as iw
from ironwarp._einsum import einsum

CASES = {
    "ii": [(4, 4)],
    "ii->i": [(4, 4)],
    "Ba": [(2, 3)],
    "i...i": [(3, 2, 4, 3)],
    "ij,jk": [(5, 3), (3, 6)],
    "ij,ij->": [(5, 3), (5, 3)],
    "i,j": [(5,), (3,)],
    ",ij": [(), (2, 3)],
    "ij, j -> i": [(5, 1), (3,)],
    "ij,jk->ki": [(5, 0), (0, 6)],
    "ij,jk->ik": [(0, 2), (2, 6)],
    "...ij,...jk->...ik": [(2, 1, 5, 3), (4, 3, 6)],
    "bij,bjk->bik": [(7, 2, 2), (7, 2, 2)],
    "abcd,dbe->eca": [(2, 3, 4, 5), (5, 3, 6)],
    "iij,jkk,l->li": [(3, 3, 4), (4, 2, 2), (5,)],
    "ab,bc,cd,de,ef,fg,g->a": [(3, 3)] * 6 + [(3,)],
}


@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "float32", "complex128"])
def test_cases(device, dtype):
    random = np.random.default_rng(0)
    for subscripts, shapes in CASES.items():
        hosts = [random.integers(-1, 3, shape[::-1]).astype(dtype).T for shape in shapes]
        check(einsum(subscripts, *(iw.asarray(host, device=device) for host in hosts)), np.einsum(subscripts, *hosts))


def test_random_subscripts(fast_device):
    random = np.random.default_rng(1)
    for _ in range(60):
        lengths = dict(zip("abcde", random.integers(1, 6, 5), strict=True))
        terms = ["".join(random.choice(list(lengths), random.integers(0, 5))) for _ in range(random.integers(1, 5))]
        used = random.permutation(sorted(set("".join(terms))))
        subscripts = ",".join(terms) + "->" + "".join(used[: random.integers(0, len(used) + 1)])
        hosts = [random.integers(-3, 4, [lengths[label] for label in term]).astype(float) for term in terms]
        own = [iw.asarray(host, device=fast_device) for host in hosts]
        check(einsum(subscripts, *own), np.einsum(subscripts, *hosts))


def test_other_forms_and_refusals(device):
    host = np.arange(9, dtype=np.int32).reshape(3, 3)
    own = iw.asarray(host, device=device)
    check(einsum(own, [0, ...], host / 2, [1, 0], [..., 1]), np.einsum(host, [0, ...], host / 2, [1, 0], [..., 1]))
    check(einsum("ij->j", own, dtype="float64"), np.einsum("ij->j", host, dtype="float64"))
    out = iw.zeros(3, device=device)
    assert einsum("ij->i", own, out=out) is out
    check(out, host.sum(1).astype(float))
    einsum("ii->i", own)[...] = -1
    assert own[1, 1] == -1
    for subscripts in ("i", "ijk", "ij,jk", "ij->k", "ij->ii", "i1", "...i...", "...->", "ij-"):
        with pytest.raises(ValueError, match="einsum"):
            einsum(subscripts, own)
    for subscripts, operands in (("ii", [own[:1]]), ("ij,jk", [own, own[:2]])):
        with pytest.raises(ValueError, match="lengths"):
            einsum(subscripts, *operands)
