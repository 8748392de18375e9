"""Deep Boltzmann machines. `tests/suite/device/deep_boltzmann.rs` holds their sums to the energy."""

import numpy as np
import pytest

import ironwarp as iw
from ironwarp import nn

datasets = pytest.importorskip("sklearn.datasets")


def test_training_on_digits_raises_the_exact_likelihood(fast_device: iw.Device) -> None:
    digits = iw.asarray(datasets.load_digits().data[:400] > 7, dtype=iw.float32, device=fast_device)

    def likelihood(dbm: nn.Dbm) -> float:
        return -float(dbm.free_energy(digits).mean()) - dbm.log_partition()

    dbm = nn.Dbm(64, [nn.Dense(12), nn.Dense(4)], chains=50, rounds=5, device=fast_device)
    optimizer, likelihoods = nn.Adam(dbm.parameters, 0.02), [likelihood(dbm)]
    for steps in [50, 600]:
        dbm.train(digits, optimizer, batch_size=50, steps=steps, k=2)
        likelihoods.append(likelihood(dbm))
    assert likelihoods == sorted(likelihoods) and likelihoods[0] < -44, likelihoods
    # The best model of independent pixels has this log-likelihood.
    shares = iw.stack([digits.mean(axis=0), 1 - digits.mean(axis=0)])
    independent = float(iw.where(shares > 0, shares * iw.log(shares), 0).sum())
    assert likelihoods[-1] > independent + 2, (likelihoods, independent)

    assert float((dbm.free_energy_bound(digits) - dbm.free_energy(digits)).min()) > -1e-5
    estimate = dbm.estimate_log_partition(digits, temperatures=300)
    assert abs(estimate.value - dbm.log_partition()) < 4 * estimate.error < 1
    assert [means.shape for means in dbm.hidden(digits)] == [(400, 12), (400, 4)]
    samples = dbm.gibbs(digits, 3, iw.random.default_rng(1, device=fast_device))
    assert set(np.unique(samples.numpy())) == {0, 1} and abs(float(samples.mean() - digits.mean())) < 0.03


def test_a_machine_starts_from_a_stack() -> None:
    first = nn.Rbm(5, nn.Dense(4), gaussian=True)
    dbm = nn.Dbm.from_rbms([first, first.stacked(nn.Dense(3))], chains=7)
    np.testing.assert_array_equal(dbm.parameters["0.weight"], first.parameters["weight"])
    assert [dbm.state[f"chains.{layer}"].shape for layer in range(3)] == [(7, 5), (7, 4), (7, 3)]
