"""Binomial tails, and the pieces that the counting bounds are made of."""

import math

import numpy as np
from numba import njit, vectorize
from numpy.typing import ArrayLike
from scipy import special

from companion.bounds._checks import Value, at_most, confidence, counts, within


@njit(cache=True)
def ln_choose(n: float, k: float) -> float:
    """ln C(n, k), for 0 <= k <= n."""
    k = min(k, n - k)
    rest = n - k
    if rest < 1e5:
        return math.lgamma(n + 1) - math.lgamma(rest + 1) - math.lgamma(k + 1)
    # The two large terms would cancel, so subtract their Stirling series instead.
    falling = k * math.log(n) - (rest + 0.5) * math.log1p(-k / n) - k + (1 / n - 1 / rest) / 12
    return falling - math.lgamma(k + 1)


@njit(cache=True)
def ln_zeta(a: float) -> float:
    return math.log(6 / math.pi**2) - 2 * math.log1p(a)


@vectorize(cache=True)
def ln_sauer(n: float, d: float) -> float:
    """ln (e n / d)^d, which is at least ln C(n, d); 0 at d = 0."""
    return d * (1 + math.log(max(n, 1.0)) - math.log(max(d, 1.0)))


@vectorize(cache=True)
def kl_upper(q: float, epsilon: float) -> float:
    """The largest p with kl(q || p) <= epsilon, by bisection, rounded up; 1 if q >= 1."""
    if q >= 1 or epsilon <= 0:
        return min(q, 1.0)
    low, p, high = q, (q + 1) / 2, 1.0
    while low < p < high:
        kl = (1 - q) * math.log1p((p - q) / (1 - p)) - q * math.log1p((p - q) / max(q, 1e-300))
        low, high = (p, high) if kl <= epsilon else (low, p)
        p = (low + high) / 2
    return high


@vectorize(cache=True)
def _zeta(a: float) -> float:
    return math.exp(ln_zeta(a))


def zeta(a: ArrayLike) -> Value:
    r"""The weight :math:`\zeta(a) = 6 / (\pi^2 (a+1)^2)`, which sums to 1 over a = 0, 1, ...

    Examples
    --------
    >>> print(f"{zeta(0):.4f}")
    0.6079
    """
    return _zeta(*counts(a=a))


def binomial_tail(m: ArrayLike, k: ArrayLike, p: ArrayLike) -> Value:
    r""":math:`\Pr[\mathrm{Binomial}(m, p) \le k]`.

    Examples
    --------
    >>> print(f"{binomial_tail(10, 1, 0.5):.4f}")
    0.0107
    """
    m, k = counts(m=m, k=k)
    at_most("m", m, k=k)
    tail = special.betaincc(k + 1, np.maximum(m - k, 1), within("p", p, 0, 1))
    return np.where(k == m, 1.0, tail)[()]


def binomial_tail_inverse(m: ArrayLike, k: ArrayLike, delta: ArrayLike = 0.05) -> Value:
    r"""The largest p under which at most `k` successes in `m` trials have probability `delta`.

    This is equation 3.14 of the thesis, the upper Clopper-Pearson limit.

    .. math::
        \overline{\mathrm{Bin}}(m, k, \delta) = \max\{p : \mathrm{Bin}(m, k, p) \ge \delta\}.

    Examples
    --------
    >>> print(f"{binomial_tail_inverse(100, 0):.4f}")
    0.0295
    """
    m, k = counts(m=m, k=k)
    at_most("m", m, k=k)
    quantile = special.betainccinv(k + 1, np.maximum(m - k, 1), confidence(delta))
    return np.where(k == m, 1.0, quantile)[()]
