"""The sampler for coefficients pooled up a tree of cells (Adam et al. 2021), with all chains in one array.

A node's coefficient is normal around its parent's, with one variance per parent and coefficient; the root's is
N(0, 2.5^2). The upper layers are conjugate. Cells are proposed from the quadratic form of the likelihood and, where
that is only an approximation, corrected by Metropolis, so that the posterior is exact.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from evenhand.numerics.pooled.likelihoods import PRIOR_SD, Counts, Quadratic

CAUCHY_SCALE = 0.5  # under strong pooling, conditions seldom differ by more than this in log-odds
# The fixed proposal is tried for some sweeps, the first of which are still leaving the start. It is kept if every block
# accepts this often, since it then gives nearly independent draws.
TRIAL_SWEEPS, STARTING_SWEEPS, LEAST_ACCEPTANCE = 40, 10, 0.7
WARM_SWEEPS, REFITS = 150, (40, 80)  # otherwise steps are tuned, and the quadratic form is refitted to the chains
# A step of 1 is a fresh draw. Steps are jittered by half either way, so from 1.5 on, most are fresh draws.
LONGEST_STEP, TARGET_ACCEPTANCE, TUNING_RATE = 1.5, 0.4, 0.3
FIXED_DRAWS, TUNED_DRAWS, LEAST_DRAWS = 8000, 4000, 100  # in all chains, for a steady interval; and in one chain
SMALLEST_VARIANCE = 1e-16  # a stretch can land on zero, and the next step divides by it
OVERDISPERSION = 2  # chains start this many standard deviations apart, so that R-hat can tell if they fail to meet
TYPICAL_PRECISION = 2.0  # of a cell around its parent, under the Gamma(1, 1) prior


class PooledSampler:
    """Metropolis within Gibbs, for every layer's coefficients and variances.

    Parameters
    ----------
    parents
        For each layer but the root's, from the cells up, each node's parent. Empty for a single cell.
    strong
        Half-Cauchy(0.5) scales instead of Gamma(1, 1) precisions.
    """

    def __init__(
        self,
        likelihood: Quadratic | Counts,
        parents: Sequence[np.ndarray],
        strong: bool,
        chains: int,
        rng: np.random.Generator,
    ) -> None:
        self.exact = likelihood if isinstance(likelihood, Counts) else None
        self.parents, self.strong, self.chains, self.rng = parents, strong, chains, rng
        self.members = [np.eye(parent.max() + 1)[:, parent] for parent in parents]
        quadratic = likelihood.expand_at_mode() if isinstance(likelihood, Counts) else likelihood
        self.cells, self.width = quadratic.linear.shape
        self.every = list(range(self.cells))
        self.typical = TYPICAL_PRECISION if parents else PRIOR_SD**-2
        self._approximate(quadratic)
        noise = rng.standard_normal((len(self.centre), chains, self.centre.shape[2]))
        start = self.centre + OVERDISPERSION * noise @ self.root
        self.values = [self._from_blocks(start), *(np.zeros((chains, len(m), self.width)) for m in self.members)]
        self.variances = [np.exp(rng.normal(-1, 1, upper.shape)) for upper in self.values[1:]]
        self.remainder = self._remainder(self.values[0], self.every)
        # One fixed proposal serves while the data dominate the prior. Otherwise each step is fitted to the state.
        self.fixed = not (strong and parents)
        self.steps: dict[Hashable, float] = defaultdict(lambda: LONGEST_STEP)
        self.adapting = True

    def warm_up(self) -> Iterator[None]:
        if self.fixed:
            rates = [self._iterate() for _ in range(TRIAL_SWEEPS)]
            self.fixed = bool(np.mean(rates[STARTING_SWEEPS:], axis=(0, 1)).min() > LEAST_ACCEPTANCE)
        for iteration in range(0 if self.fixed else WARM_SWEEPS):
            self._iterate()
            if self.exact and iteration in REFITS:
                self._approximate(self.exact.expand(self.values[0]))
                self.remainder = self._remainder(self.values[0], self.every)
            yield
        self.adapting = False

    def usual_draws(self) -> int:
        return max(LEAST_DRAWS, (FIXED_DRAWS if self.fixed else TUNED_DRAWS) // self.chains)

    def advance(self, count: int) -> np.ndarray:
        """Each layer's coefficients, then each layer's standard deviations, by node and then coefficient."""
        kept = []
        for _ in range(count):
            self._iterate()
            kept.append(np.concatenate([*self.values, *map(np.sqrt, self.variances)], axis=1))
        return np.array(kept).reshape(count, self.chains, -1).T

    def _iterate(self) -> np.ndarray:
        """One sweep. Returns which chains accepted the fixed proposal, if that is in use."""
        if self.parents:
            self._draw_upper_layers()
            self._draw_variances()
        if self.fixed:
            return self._draw_cells_at_once()
        mean, precision = self._prior(0)
        for c in self.every:
            shift = self._slide(c, [c], None, mean[:, c] - self.values[0][:, c], precision[:, c])
            self.values[0][:, c] += shift
        for layer in range(1, len(self.values)):
            for node in range(self.values[layer].shape[1]):
                self._interweave(layer, node)
        return np.empty(0)

    def _prior(self, layer: int) -> tuple[np.ndarray, np.ndarray]:
        """The mean and precision of a layer, given the one above."""
        if layer == len(self.parents):
            return np.zeros_like(self.values[layer]), np.full_like(self.values[layer], PRIOR_SD**-2)
        parent = self.parents[layer]
        return self.values[layer + 1][:, parent], 1 / self.variances[layer][:, parent]

    def _draw_upper_layers(self) -> None:
        """All layers above the cells jointly: pass the cells' evidence up, then draw from the root down.

        Evidence is a precision P and a precision-weighted mean. Passing through a variance v divides both by 1 + P v.
        """
        precision = 1 / self.variances[0][:, self.parents[0]]
        evidence = [(self.members[0] @ precision, self.members[0] @ (precision * self.values[0]))]
        for members, parent, variance in zip(self.members[1:], self.parents[1:], self.variances[1:]):
            precision, weighted = evidence[-1]
            damping = 1 / (1 + precision * variance[:, parent])
            evidence.append((members @ (precision * damping), members @ (weighted * damping)))
        for layer in range(len(self.parents), 0, -1):
            (mean, prior), (precision, weighted) = self._prior(layer), evidence[layer - 1]
            total = precision + prior
            self.values[layer] = (
                weighted + prior * mean + np.sqrt(total) * self.rng.standard_normal(total.shape)
            ) / total

    def _draw_variances(self) -> None:
        """With n children and squared deviations S, a variance is InverseGamma(shape + n/2, rate + S/2).

        A half-Cauchy scale is such a mixture too, with a rate that is itself drawn (Makalic and Schmidt 2016).
        """
        for layer, (members, parent) in enumerate(zip(self.members, self.parents)):
            squares = members @ (self.values[layer] - self.values[layer + 1][:, parent]) ** 2
            shape, rate = 1.0, np.ones(())
            if self.strong:
                shape = 0.5
                rate = self.rng.standard_exponential(squares.shape) / (CAUCHY_SCALE**-2 + 1 / self.variances[layer])
            gamma = self.rng.standard_gamma(shape + members.sum(axis=1)[:, None] / 2, squares.shape)
            self.variances[layer] = (rate + squares / 2) / gamma

    def _approximate(self, quadratic: Quadratic) -> None:
        """Fix a proposal for each independent block: a cell under the exact likelihood, else all cells together."""
        self.quadratic, size = quadratic, self.cells * self.width
        self.own = np.einsum("cjck->cjk", quadratic.precision).copy()
        precision = self.own if self.exact else quadratic.precision.reshape(1, size, size)
        self.linear = quadratic.linear.reshape(len(precision), 1, -1)
        self.root = np.linalg.inv(np.linalg.cholesky(precision + self.typical * np.eye(precision.shape[1])))
        self.centre = self.linear @ self.root.mT @ self.root

    def _to_blocks(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(self.chains, len(self.root), -1).swapaxes(0, 1)

    def _from_blocks(self, blocks: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(blocks.swapaxes(0, 1)).reshape(self.chains, self.cells, self.width)

    def _remainder(self, theta: np.ndarray, cells: list[int]) -> np.ndarray:
        """The exact log-likelihood less its quadratic form: shape (chains, cells)."""
        if self.exact is None:
            return np.zeros(theta.shape[:2])
        across = theta.swapaxes(0, 1)
        slope = self.quadratic.linear[cells, None] - across @ self.own[cells] / 2
        return self.exact.loglik(theta, cells) - np.einsum("cnk,cnk->nc", slope, across)

    def _draw_cells_at_once(self) -> np.ndarray:
        """Independence Metropolis with the fixed proposal, its mean moved by the current prior.

        The proposal takes the prior's precision as `typical`. The log acceptance ratio is what that leaves out, the
        `excess` precision times the change in squared distance from the centre, plus the change in `_remainder`.
        """
        mean, precision = map(self._to_blocks, self._prior(0))
        excess, old = precision - self.typical, self._to_blocks(self.values[0])
        pull = self.linear + precision * mean - excess * self.centre
        new = (pull @ self.root.mT + self.rng.standard_normal(old.shape)) @ self.root
        gain = (excess * (old - new) * (old + new - 2 * self.centre)).sum(axis=2).T / 2
        proposed = self._from_blocks(new)
        remainder = self._remainder(proposed, self.every)
        if self.exact:
            gain += remainder - self.remainder
        accept = gain > -self.rng.standard_exponential(gain.shape)
        np.copyto(self.values[0], proposed, where=accept[..., None])
        np.copyto(self.remainder, remainder, where=accept)
        return accept

    def _slide(
        self, move: Hashable, cells: list[int], direction: np.ndarray | None, mean: np.ndarray, precision: np.ndarray
    ) -> np.ndarray:
        """Draw how far to move some cells along `direction` (by default, ones), given a normal prior on that distance.

        The proposal is Crank-Nicolson (Cotter et al. 2013): it leaves the quadratic posterior invariant, and at
        full step is a fresh draw from it.

        The caller makes the move. Returns shape (chains, K), zero where Metropolis refused.
        """
        theta, rows = self.values[0], self.quadratic.precision[cells]
        slope = self.quadratic.linear[cells] - (
            theta.reshape(self.chains, -1) @ rows.reshape(-1, theta[0].size).T
        ).reshape(self.chains, len(cells), self.width)
        if direction is None:
            curvature, direction = rows[:, :, cells].sum(axis=(0, 2)), np.ones((1, 1, 1))
        else:
            half = np.einsum("cjdk,ndk->ncjk", rows[:, :, cells], direction, optimize=len(cells) > 2)
            curvature = np.einsum("ncj,ncjk->njk", direction, half)
        total = curvature + precision[..., None] * np.eye(self.width)
        step = np.minimum(1, self.steps[move] * self.rng.uniform(0.5, 1.5, (self.chains, 1))) if self.exact else 1.0
        noise = (np.linalg.cholesky(total) @ self.rng.standard_normal((self.chains, self.width, 1)))[..., 0]
        pull = (1 - np.sqrt(1 - step**2)) * ((direction * slope).sum(axis=1) + precision * mean) + step * noise
        distance = np.linalg.solve(total, pull[..., None])[..., 0]
        if self.exact is None:
            return distance
        remainder = self._remainder(theta[:, cells] + direction * distance[:, None], cells)
        accept = (remainder - self.remainder[:, cells]).sum(axis=1) > -self.rng.standard_exponential(self.chains)
        self.remainder[:, cells] = np.where(accept[:, None], remainder, self.remainder[:, cells])
        if self.adapting:
            tuned = self.steps[move] * np.exp(TUNING_RATE * (accept.mean() - TARGET_ACCEPTANCE))
            self.steps[move] = min(LONGEST_STEP, tuned)
        return distance * accept[:, None]

    def _interweave(self, layer: int, node: int) -> None:
        """Move a node with all below it, and under strong pooling stretch their spread (Yu and Meng 2011).

        The conjugate steps crawl when the cells say little or the spread is small; these do not.
        """
        below = [np.array([node])]
        for parent in self.parents[:layer][::-1]:
            below.insert(0, np.flatnonzero(np.isin(parent, below[0])))
        cells, (mean, precision) = below[0].tolist(), self._prior(layer)
        shift = self._slide((layer, node), cells, None, mean[:, node] - self.values[layer][:, node], precision[:, node])
        for values, nodes in zip(self.values, below):
            values[:, nodes] += shift[:, None]
        if not self.strong:
            return
        sd = np.sqrt(self.variances[layer - 1][:, node])
        standard = [(self.values[layer - 1] - self.values[layer][:, node, None]) / sd[:, None]]
        for parent in self.parents[: layer - 1][::-1]:
            standard.insert(0, standard[0][:, parent])
        # A Cauchy scale is normal, given a precision that is itself drawn.
        precision = self.rng.standard_exponential(sd.shape) * 2 / (CAUCHY_SCALE**2 + sd**2)
        stretch = self._slide((layer, node, "scale"), cells, standard[0][:, cells], -sd, precision)
        for values, nodes, direction in zip(self.values, below, standard):
            values[:, nodes] += direction[:, nodes] * stretch[:, None]
        self.variances[layer - 1][:, node] = np.maximum((sd + stretch) ** 2, SMALLEST_VARIANCE)
