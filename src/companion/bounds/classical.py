"""The counting, VC and compression bounds of Section 2.4 of the thesis. All are clipped at 1."""

import math

from numba import vectorize
from numpy.typing import ArrayLike

from companion.bounds._checks import Value, at_most, confidence, counts, within
from companion.bounds.tails import ln_choose, ln_sauer


def theorem_2_1(m: ArrayLike, n_hypotheses: ArrayLike, delta: ArrayLike = 0.05) -> Value:
    r"""Risk of a consistent member of a finite class: :math:`(\ln|H| + \ln(1/\delta)) / m`.

    Examples
    --------
    >>> print(f"{theorem_2_1(1000, n_hypotheses=2**20):.4f}")
    0.0169
    """
    return _theorem_2_1(*counts(least=1, m=m, n_hypotheses=n_hypotheses), confidence(delta))


@vectorize(cache=True)
def _theorem_2_1(m: float, n_hypotheses: float, delta: float) -> float:
    return min(1.0, (math.log(n_hypotheses) - math.log(delta)) / m)


def theorem_2_2(m: ArrayLike, growth_2m: ArrayLike, epsilon: ArrayLike) -> Value:
    r"""Chance that a consistent hypothesis has risk above `epsilon`.

    It is at most :math:`2\,\Pi(2m)\,2^{-\epsilon m / 2}`, where `growth_2m` is :math:`\Pi(2m)`.

    Examples
    --------
    >>> print(f"{theorem_2_2(200, growth_2m=401, epsilon=0.15):.4f}")
    0.0245
    """
    growth = within("growth_2m", growth_2m, 1)
    return _theorem_2_2(*counts(least=1, m=m), growth, within("epsilon", epsilon, 0, 1))


@vectorize(cache=True)
def _theorem_2_2(m: float, growth_2m: float, epsilon: float) -> float:
    return 2.0 ** min(0.0, 1 + math.log2(growth_2m) - epsilon * m / 2)


def theorem_2_3(m: ArrayLike, d: ArrayLike, delta: ArrayLike = 0.05) -> Value:
    r"""Risk of a consistent member of a class of VC dimension `d`.

    .. math::
        \frac2m \left(d \log_2\frac{2em}{d} + \log_2\frac2\delta\right).

    Examples
    --------
    >>> print(f"{theorem_2_3(1000, d=10):.4f}")
    0.1924
    """
    return _theorem_2_3(*counts(least=1, m=m), *counts(d=d), confidence(delta))


@vectorize(cache=True)
def _theorem_2_3(m: float, d: float, delta: float) -> float:
    if m <= d:
        return 1.0
    return min(1.0, 2 / m * (1 + (ln_sauer(2 * m, d) - math.log(delta)) / math.log(2)))


def theorem_2_4(m: ArrayLike, d: ArrayLike, delta: ArrayLike = 0.05) -> Value:
    r"""Risk of a consistent classifier rebuilt from `d` of the `m` examples.

    .. math::
        \frac1{m-d} \left(d \ln\frac{em}{d} + \ln\frac m\delta\right).

    Examples
    --------
    >>> theorem_2_4(1000, [0, 10]).round(4).tolist()
    [0.0099, 0.0666]
    """
    return _theorem_2_4(*counts(least=1, m=m), *counts(d=d), confidence(delta))


@vectorize(cache=True)
def _theorem_2_4(m: float, d: float, delta: float) -> float:
    if m <= d:
        return 1.0
    return min(1.0, (ln_sauer(m, d) + math.log(m) - math.log(delta)) / max(m - d, 1.0))


def remark_2_1(m: ArrayLike, d: ArrayLike, k: ArrayLike, delta: ArrayLike = 0.05) -> Value:
    r"""Theorem 2.4 with `k` errors outside the compression set, in its repaired form.

    .. math::
        \frac1{m-d-k} \left(d \ln\frac{em}{d} + \ln\binom{m-d}{k} + \ln\frac{m^2}\delta\right).

    Examples
    --------
    >>> print(f"{remark_2_1(1000, d=10, k=5):.4f}")
    0.1041
    """
    (m,), (d, k) = counts(least=1, m=m), counts(d=d, k=k)
    at_most("m", m, k=k)
    return _remark_2_1(m, d, k, confidence(delta))


@vectorize(cache=True)
def _remark_2_1(m: float, d: float, k: float, delta: float) -> float:
    if m <= d + k:
        return 1.0
    cost = ln_sauer(m, d) + ln_choose(m - d, k) + 2 * math.log(m) - math.log(delta)
    return min(1.0, cost / max(m - d - k, 1.0))
