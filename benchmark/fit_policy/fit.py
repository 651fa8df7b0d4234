"""Finds the weights, by L-BFGS on their logarithms, which keeps them positive.

The loss has three parts. One is the error in each instance's time. One is the expected regret of
a pick that is drawn from a softmax of the predicted times, whose temperature falls in steps. The
last draws every kernel towards a row that all share, which decides what its timings leave open.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from .model import CROWDING, Data, Floats

TEMPERATURES = (0.05, 0.03, 0.01)
ERROR_WEIGHT = 0.3
SHRINKAGE = 0.1
ITERATIONS = 700

# A weight is dropped if it is under this share of the time in all but a hundredth of its kernels.
NEGLIGIBLE = 0.015


def _distinct(counts: Floats, data: Data) -> list[bool]:
    """Whether each term of a kernel says something that the earlier ones in its sum do not."""
    kept = []
    seen = {CROWDING: [np.ones(len(counts))]}
    for column, group in zip(counts.T, data.sums, strict=True):
        earlier = seen.setdefault(group, [])
        ratios = (column / np.maximum(each, 1e-30) for each in earlier)
        kept.append(bool(column.any()) and all(np.ptp(each) > 0.01 * each.max() for each in ratios))
        earlier.append(column)
    return kept


class _Loss:
    def __init__(self, data: Data, importance: Floats) -> None:
        self.data = data
        self.importance = importance[data.problem]  # of each instance's problem
        # The time of an instance that is far behind need not be close.
        self.closeness = ERROR_WEIGHT * self.importance / (1 + 4 * data.regret**2)
        # A large miss counts for more than its size.
        self.penalty = np.expm1(np.minimum(data.regret, 1.2)) + 2 * np.clip(
            data.regret - 0.1, 0, 0.5
        )
        rows = np.arange(len(data.kernel))
        self.by_kernel = csr_array((np.ones(len(rows)), (data.kernel, rows)))
        self.kept = np.array(
            [_distinct(data.counts[data.kernel == k], data) for k in range(len(data.kernels))]
        )

        # At the start a term is a small part of the time, even where it is large.
        shares = data.counts / np.exp(data.log_us)[data.instance, None]
        usual = [np.quantile(each[each > 0], 0.8) if each.any() else 1 for each in shares.T]
        self.scale = np.where(data.sums == CROWDING, 0.05, 0.2 / np.array(usual))

    def weights(self, point: Floats) -> Floats:
        """The first row of a point is the shared one."""
        rows = point.reshape(-1, len(self.scale))
        weights: Floats = self.kept * self.scale * np.exp(np.clip(rows[0] + rows[1:], -30, 30))
        return weights

    def __call__(self, point: Floats, temperature: float) -> tuple[float, Floats]:
        data = self.data
        us, shares = data.predict(self.weights(point))
        log_us = np.log(us)
        error = log_us - data.log_us
        huber = np.sqrt(error**2 + 0.01)
        loss, slope = self.closeness @ huber, self.closeness * error / huber
        if temperature > 0:
            chance = np.exp((data.least(log_us) - log_us) / temperature)
            chance /= np.add.reduceat(chance, data.starts)[data.problem]
            expected = np.add.reduceat(chance * self.penalty, data.starts)[data.problem]
            loss += self.importance @ (chance * self.penalty)
            slope -= self.importance * chance * (self.penalty - expected) / temperature

        own = point.reshape(-1, len(self.scale))[1:]
        by_row = self.by_kernel @ (shares * slope[data.instance, None])
        gradient = np.vstack([by_row.sum(0), by_row + 2 * SHRINKAGE * own])
        return float(loss + SHRINKAGE * (own**2).sum()), gradient.ravel()

    def prune(self, point: Floats) -> None:
        shares = self.data.predict(self.weights(point))[1]
        for kernel, kept in enumerate(self.kept):
            kept &= np.quantile(shares[self.data.kernel == kernel], 0.99, axis=0) > NEGLIGIBLE


def fit(data: Data, importance: Floats) -> Floats:
    """A row for each of the data's kernels, to three digits. `importance` is of each problem."""
    loss = _Loss(data, importance)

    def descend(start: Floats, temperature: float) -> Floats:
        options = {"maxiter": ITERATIONS, "maxcor": 30}
        found = minimize(loss, start, (temperature,), "L-BFGS-B", jac=True, options=options)
        return np.asarray(found.x)

    point = descend(np.zeros((len(data.kernels) + 1) * len(data.terms)), 0)
    for temperature in TEMPERATURES:
        point = descend(point, temperature)
        loss.prune(point)
    weights = loss.weights(descend(point, TEMPERATURES[-1]))
    return np.array([[float(f"{each:.3g}") for each in row] for row in weights])
