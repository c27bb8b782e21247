"""One of the three risk bounds, set up for a sample, as a score that compiled code can call."""

from typing import NamedTuple

import numpy as np
from numba import njit

from companion.bounds.scm import (
    _theorem_3_1,
    _theorem_3_2,
    _theorem_3_3,
    _theorem_3_5,
    class_shares,
)

THEOREMS = ("3.1", "3.2", "3.5")


class Objective(NamedTuple):
    """`theorem` is an index into `THEOREMS`. `per_ball` charges a border for every ball."""

    theorem: int
    per_ball: bool
    m_p: float
    m_n: float
    delta: float
    l_p: float
    l_n: float
    share_p: float
    share_n: float

    @classmethod
    def of(
        cls,
        theorem: str,
        in_p: np.ndarray,
        delta: float,
        losses: tuple[float, float] = (1.0, 1.0),
        per_ball: bool = False,
    ) -> "Objective":
        sizes = in_p.sum(), (~in_p).sum()
        numbers = (*sizes, delta, *losses, *class_shares(*sizes, delta))
        return cls(THEOREMS.index(theorem), per_ball, *map(float, numbers))

    def bound(self, counts: object) -> np.ndarray:
        """The bound for one set of `Counts`, or for an array with them along its last axis."""
        table = np.array(counts, dtype=np.int64, order="C")
        return _scores(self, table.reshape(-1, 6)).reshape(table.shape[:-1])


@njit(cache=True)
def score(
    o: Objective, d: float, c_p: float, c_n: float, b: float, k_p: float, k_n: float
) -> float:
    if o.theorem == 0:
        return _theorem_3_1(o.m_p + o.m_n, d, c_p, k_p + k_n, o.delta)
    if o.per_ball:
        b = d
    if o.theorem == 1:
        return _theorem_3_2(o.m_p + o.m_n, c_p, c_n, b, k_p + k_n, o.delta)
    eps_p = _theorem_3_3(o.m_p, o.m_n, c_p, c_n, b, o.m_p - c_p - b, k_p, o.delta / 4)
    eps_n = _theorem_3_3(o.m_p, o.m_n, c_p, c_n, b, o.m_n - c_n, k_n, o.delta / 4)
    return _theorem_3_5(o.share_p, o.share_n, o.l_p * eps_p, o.l_n * eps_n)


@njit(cache=True)
def _scores(o: Objective, counts: np.ndarray) -> np.ndarray:
    out = np.empty(len(counts))
    for i in range(len(counts)):
        d, c_p, c_n, b, k_p, k_n = counts[i].astype(np.float64)
        out[i] = score(o, d, c_p, c_n, b, k_p, k_n)
    return out
