"""Balls, the rule that they make together, and its reconstruction from a compression set.

Everything here is a conjunction: it keeps the class P and rejects the class N. A disjunction is
the same thing with the two classes exchanged.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import ArrayLike


class Ball(NamedTuple):
    """A ball whose `centre` and `border` are training rows.

    With its centre in P it rejects what is further away than its border. With its centre in N it
    rejects what is nearer. The border is in P, and is never rejected.
    """

    centre: int
    border: int


class Counts(NamedTuple):
    """All that a bound knows of a machine: `d` balls, their distinct points, and the errors."""

    d: int
    c_p: int
    c_n: int
    b: int
    k_p: int
    k_n: int


def squared_distances(centres: np.ndarray, X: np.ndarray) -> np.ndarray:
    """One row for each centre. Every learner and rule uses this sum, so ties stay exact ties."""
    distances = np.empty((len(centres), len(X)))
    _squared_distances(
        np.array(centres, float, order="C"), np.array(X.T, float, order="C"), distances
    )
    return distances


@njit(cache=True, nogil=True)
def _squared_distances(centres: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    for start in range(0, columns.shape[1], 512):  # a strip of the data stays in the cache
        for i in range(len(centres)):
            total = out[i, start : start + 512]
            total[:] = 0.0
            for feature in range(len(columns)):
                values, at = columns[feature, start : start + 512], centres[i, feature]
                for j in range(len(total)):
                    total[j] += (values[j] - at) * (values[j] - at)


class Rule(NamedTuple):
    """Balls as a classifier: their centres' coordinates, squared radii and classes."""

    centres: np.ndarray
    squared_radii: np.ndarray
    in_p: np.ndarray

    @classmethod
    def of(cls, balls: Sequence[Ball], X: np.ndarray, in_p: np.ndarray) -> "Rule":
        centres, borders = np.array(balls, dtype=int).reshape(-1, 2).T
        return cls(
            X[centres], squared_distances(X[centres], X[borders]).diagonal().copy(), in_p[centres]
        )

    def rejections(self, X: ArrayLike) -> np.ndarray:
        """Whether each ball (row) rejects each example (column)."""
        distances, radii = (
            squared_distances(self.centres, np.asarray(X)),
            self.squared_radii[:, None],
        )
        return np.where(self.in_p[:, None], distances > radii, distances < radii)

    def keeps(self, X: ArrayLike) -> np.ndarray:
        """Whether each example is classified as P."""
        return np.logical_not(self.rejections(X).any(axis=0))


def compress(balls: Sequence[Ball]) -> tuple[np.ndarray, np.ndarray]:
    """The compression set, as sorted rows, and the message: which of them are centres."""
    pairs = np.array(balls, dtype=int).reshape(-1, 2)
    rows = np.unique(pairs)
    return rows, np.isin(rows, pairs[:, 0])


def rebuild(X: ArrayLike, in_p: ArrayLike, message: ArrayLike) -> Rule:
    """The reconstruction function: a machine from its compression set and message alone.

    Each centre gets the most severe radius that still keeps every P-example of the set.

    Parameters
    ----------
    X : array of shape (n_points, n_features)
        The compression set.
    in_p : array of bool
        Whether each point is of the class that the machine keeps.
    message : array of bool
        Whether each point is a centre.

    Examples
    --------
    >>> rule = rebuild([[0.0], [2.0]], in_p=[True, True], message=[True, False])
    >>> rule.keeps([[-2.0], [2.5]]).tolist()
    [True, False]
    """
    X, in_p, message = np.asarray(X, dtype=float), np.asarray(in_p), np.asarray(message)
    if X.ndim != 2 or any(a.dtype != bool or a.shape != (len(X),) for a in (in_p, message)):
        raise ValueError("rebuild needs a table X, and one boolean per row in in_p and in message")
    if len(X) and not in_p.any():
        raise ValueError("the compression set has no P-example to serve as a border")
    distances = squared_distances(X[message], X[in_p])
    furthest, nearest = distances.max(axis=1, initial=0), distances.min(axis=1, initial=np.inf)
    return Rule(X[message], np.where(in_p[message], furthest, nearest), in_p[message])


def count(balls: Sequence[Ball], X: np.ndarray, in_p: np.ndarray) -> Counts:
    """The counts of the machine made of `balls`, on its training set."""
    kept = Rule.of(balls, X, in_p).keeps(X)
    rows, centres = compress(balls)
    sets = (centres & in_p[rows], ~in_p[rows], ~centres, in_p & ~kept, ~in_p & kept)
    return Counts(len(balls), *(int(members.sum()) for members in sets))
