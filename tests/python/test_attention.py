import numpy as np
import pytest
from numpy.testing import assert_allclose

import ironwarp as iw
from ironwarp import nn


def plain(q, k, v, causal, mask):
    k, v = (np.repeat(x, q.shape[1] // k.shape[1], axis=1) for x in (k, v))
    is_seen = mask[:, None, None] & np.tri(
        q.shape[2], k.shape[2], k.shape[2] - q.shape[2] if causal else k.shape[2], bool
    )
    weights = np.where(is_seen, np.exp(q @ k.mT / np.sqrt(q.shape[3])), 0)
    return weights @ v / np.maximum(weights.sum(3, keepdims=True), 1e-300)


@pytest.mark.parametrize("causal", [False, True])
def test_attention_and_its_gradients_follow_the_definition(device, causal):
    rng = np.random.default_rng(0)
    arguments = [rng.normal(size=shape) for shape in [(2, 4, 3, 5), (2, 2, 6, 5), (2, 2, 6, 2)]]
    mask, weights = rng.random((2, 6)) < 0.7, rng.normal(size=(2, 4, 3, 2))
    attended = nn.Attended(iw.asarray(arguments[0], device=device), *arguments[1:], causal, key_mask=mask)
    assert_allclose(attended.output, plain(*arguments, causal, mask), atol=1e-14)
    for index, gradient in enumerate(attended.gradients(weights)):
        direction = rng.normal(size=gradient.shape)
        ends = [[x + step * direction if i == index else x for i, x in enumerate(arguments)] for step in (1e-6, -1e-6)]
        above, below = ((plain(*end, causal, mask) * weights).sum() for end in ends)
        assert_allclose((gradient.numpy() * direction).sum(), (above - below) / 2e-6, rtol=1e-6)


@pytest.mark.parametrize("size", [64, 128])
def test_heads_cut_from_one_matrix_in_half_precision(fast_device, size):
    joined = iw.random.default_rng(1, device=fast_device).standard_normal((2, 300, 3, 4, size)).astype(iw.float16)
    q, k, v = (joined[:, :, part].transpose(0, 2, 1, 3) for part in range(3))
    expected = plain(*(x.numpy().astype(float) for x in (q, k, v)), True, np.ones((2, 300), bool))
    result = nn.attention(q, k, v, causal=True)
    assert result.dtype == iw.float16
    assert_allclose(result, expected, atol=4e-3)


def test_misfits_are_named():
    x = iw.ones((1, 2, 3, 4))
    with pytest.raises(ValueError, match=r"the keys must have shape \[1, 2, 3, 4\]"):
        nn.attention(x, x[..., :2], x)
    with pytest.raises(TypeError, match="the mask must be bool"):
        nn.attention(x, x, x, key_mask=iw.ones((1, 3)))
