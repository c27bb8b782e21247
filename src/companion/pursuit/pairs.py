"""Choosing basis pairs: Algorithms 10, 11 and 12 of the thesis, on two deflated views."""

from collections.abc import Callable
from typing import Any

import numpy as np

from companion.pursuit.deflation import Columns, best
from companion.pursuit.matrices import Gram, blocks
from companion.pursuit.text import TextGram

#: What Algorithm 10 maximises, from each candidate's correlations in falling order.
CRITERIA: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "smallest": lambda rho: rho[:, -1],
    "largest": lambda rho: rho[:, 0],
    "sum": lambda rho: rho.sum(axis=1),
}


def _overlaps(x: Any, y: Any) -> np.ndarray:
    """The inner product of each column of one kernel matrix with that of the other."""
    if isinstance(x, TextGram) and isinstance(y, TextGram):
        return x.overlaps(y)
    if isinstance(x, Gram) and isinstance(y, Gram):
        return np.vecdot(x.K, y.K)
    parts = (np.arange(x.size)[part] for part in blocks(x.size, x.size))
    return np.concatenate([np.vecdot(x.rows(index), y.rows(index)) for index in parts])


def _times_deflated(view: Columns, v: np.ndarray) -> np.ndarray:
    """The inner product of `v` with each deflated column."""
    return view.gram.times(v) - (view.Q[: view.rank] @ v) @ view.P[: view.rank]


class Pairs:
    """Two views deflated in step, with room for `d` picks.

    `overlap` holds the inner product of each pair's two deflated columns.
    """

    def __init__(self, gram_x: Any, gram_y: Any, d: int, center: bool) -> None:
        self.x, self.y = Columns(gram_x, d, center), Columns(gram_y, d, center)
        self.overlap = _overlaps(gram_x, gram_y)
        if center:
            self.overlap -= self.x.P[0] * self.y.P[0]
            # Where centring took most of a column, that difference has lost its digits.
            lost = [view.norms < 1e-6 * view.gram.squared_norms for view in (self.x, self.y)]
            index = np.flatnonzero(self.alive & (lost[0] | lost[1]))
            for part in blocks(len(index), gram_x.size):
                columns = self.x.deflated(index[part]), self.y.deflated(index[part])
                self.overlap[index[part]] = np.vecdot(*columns)

    @property
    def alive(self) -> np.ndarray:
        """A pair can be picked while both of its columns are left."""
        return self.x.alive & self.y.alive

    def pick(self, j: int) -> None:
        """Deflate one view and then the other: four products with a kernel matrix in all."""
        for view, other in ((self.x, self.y), (self.y, self.x)):
            q, p = view.pick(j)
            self.overlap -= p * _times_deflated(other, q)
        for view, other in ((self.x, self.y), (self.y, self.x)):
            for index, columns in view.refresh():
                self.overlap[index] = np.vecdot(columns, other.deflated(index))

    def quotients(self, signed: bool, mu: Any = (0, 0)) -> np.ndarray:
        """Equation 4.17 for every pair, with `mu` added to the squared norms. 0 if it is dead."""
        with np.errstate(all="ignore"):
            rho = self.overlap / (np.sqrt(self.x.norms + mu[0]) * np.sqrt(self.y.norms + mu[1]))
        return np.where(self.alive, rho if signed else abs(rho), 0)

    def trials(self, criterion: str) -> np.ndarray:
        """The criterion of Algorithm 10 for every pair. 0 if it is dead.

        A candidate only adds a row and a column to the matrix whose singular values are the
        correlations, so nothing is refitted.
        """
        Qx, Qy = (view.Q[view.center : view.rank] for view in (self.x, self.y))
        t, scores, live = len(Qx), np.zeros(len(self.overlap)), np.flatnonzero(self.alive)
        for index in (live[part] for part in blocks(len(live), len(scores))):
            a, b = (v.deflated(index) / np.sqrt(v.norms[index, None]) for v in (self.x, self.y))
            M = np.empty((len(index), t + 1, t + 1))
            M[:, :t, :t], M[:, t, t] = Qx @ Qy.T, np.vecdot(a, b)
            M[:, t, :t], M[:, :t, t] = a @ Qy.T, b @ Qx.T
            scores[index] = CRITERIA[criterion](np.linalg.svdvals(M))
        return scores


def pursue(pairs: Pairs, d: int, scores: Callable[[], np.ndarray]) -> np.ndarray:
    """Pick the best pair and deflate, `d` times or until none is left."""
    while len(pairs.x.picks) < d and (alive := pairs.alive).any():
        pairs.pick(best(scores(), np.ones(1), alive))
    return np.array(pairs.x.picks, dtype=int)


def rank_once(pairs: Pairs, d: int, signed: bool) -> np.ndarray:
    """Algorithm 12: the `d` best quotients before any deflation. Ties go to the lowest index."""
    order = np.argsort(-pairs.quotients(signed).round(10), kind="stable")
    return order[pairs.alive[order]][:d]
