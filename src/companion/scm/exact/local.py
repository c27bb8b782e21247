"""Local search for better machines: add, drop and swap balls from a short list."""

import numpy as np
from numba import njit

from companion.scm.exact.bits import has, ones, pack
from companion.scm.exact.pool import Pool


def improve(
    pool: Pool,
    shortlist: np.ndarray,
    weights: np.ndarray,
    budgets: np.ndarray,
    tries: int,
    seed: int,
) -> np.ndarray:
    """The balls of the machine found with the most room under its ``budgets[c_n, c_p]``.

    Each try starts by rounding `weights`, a fractional machine, or by shaking the best so far.
    """
    rejects, centre = pack(pool.rejections(shortlist)), pool.centre[shortlist]
    kinds = pool.in_p[centre].astype(np.int64)
    found = _improve(rejects, centre, kinds, pack(pool.in_p), weights, budgets, tries, seed)
    return shortlist[found[found >= 0]]


@njit(cache=True)
def _best_addition(
    rejects: np.ndarray,
    centre: np.ndarray,
    kinds: np.ndarray,
    in_p: np.ndarray,
    budgets: np.ndarray,
    slots: np.ndarray,
    only: int,
) -> tuple[int, int]:
    """The best ball to add, or -1 for none, and the room that it leaves. Tries `only` if >= 0."""
    out, protected = np.zeros(len(in_p), np.int64), np.zeros(len(in_p), np.int64)
    sizes = np.zeros(2, np.int64)
    for j in slots:
        if j >= 0:
            sizes[kinds[j]] += 1
            protected[centre[j] >> 6] |= kinds[j] << (centre[j] & 63)
            for w in range(len(out)):
                out[w] |= rejects[j, w]
    right = 0
    for w in range(len(out)):
        right += ones(out[w] ^ in_p[w])
    best, room = -1, budgets[sizes[0], sizes[1]] + right if only < 0 else -(1 << 30)
    after = budgets[sizes[0] + 1, sizes[1]], budgets[sizes[0], sizes[1] + 1]
    for j in range(len(kinds)) if only < 0 else range(only, only + 1):
        right = 0
        for w in range(len(out)):
            right += ones((out[w] | rejects[j, w]) ^ in_p[w])
        if after[kinds[j]] + right > room:
            clash, kept = kinds[j] & has(out, centre[j]), 0
            for w in range(len(out)):
                clash |= rejects[j, w] & protected[w]
                kept |= in_p[w] & ~(out[w] | rejects[j, w])
            if kept and not clash:
                best, room = j, after[kinds[j]] + right
    return best, room


@njit(cache=True)
def _improve(
    rejects: np.ndarray,
    centre: np.ndarray,
    kinds: np.ndarray,
    in_p: np.ndarray,
    weights: np.ndarray,
    budgets: np.ndarray,
    tries: int,
    seed: int,
) -> np.ndarray:
    np.random.seed(seed)  # noqa: NPY002  (Numba's own generator, apart from NumPy's)
    best = np.full(min(int(weights.sum()) + 6, len(budgets) - 1), -1)
    most = -(1 << 30)
    for attempt in range(tries):
        slots, shake = best.copy(), attempt % 4 > 0
        for i in range(len(slots)):
            if not shake or np.random.random() < 0.25:  # noqa: NPY002
                slots[i] = -1
        for j in range(len(weights)):
            i = int(np.argmin(slots))
            if slots[i] < 0 and np.random.random() < weights[j] / (4 if shake else 1):  # noqa: NPY002
                slots[i] = _best_addition(rejects, centre, kinds, in_p, budgets, slots, j)[0]
        room, before = most - (1 << 29), most - (1 << 30)
        while room > before:
            before, spare = room, True
            for i in range(len(slots)):
                if slots[i] >= 0 or spare:
                    was_empty, slots[i] = slots[i] < 0, -1
                    slots[i], room = _best_addition(
                        rejects, centre, kinds, in_p, budgets, slots, -1
                    )
                    spare = spare and not (was_empty and slots[i] < 0)
        if room >= most:
            best, most = slots, room
    return best
