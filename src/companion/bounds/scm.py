"""Bounds for set covering machines (Sections 3.1 to 3.3 of the thesis).

P is the class that a machine keeps and N the class that its balls cover. A machine has `c_p` and
`c_n` distinct centres in P and N, `b` distinct borders that are not centres, and makes `k_p` and
`k_n` training errors. The underscored functions do no checking; the learners call them too.
"""

import math

import numpy as np
from numba import njit, vectorize
from numpy.typing import ArrayLike

from companion.bounds._checks import Value, at_most, confidence, counts, within
from companion.bounds.tails import binomial_tail_inverse, ln_choose, ln_zeta


@njit(cache=True)
def _risk(cost: float, witnesses: float) -> float:
    """The risk at which `witnesses` correct answers in a row have probability exp(-cost)."""
    return -math.expm1(-cost / max(witnesses, 1.0))


def theorem_3_1(
    m: ArrayLike,
    d: ArrayLike,
    c_p: ArrayLike,
    k_p: ArrayLike,
    k_n: ArrayLike,
    delta: ArrayLike = 0.05,
) -> Value:
    r"""Risk of a machine with `d` balls, `c_p` of them centred in P; two points per ball.

    .. math::
        1 - \exp\left(-\frac{1}{m-2d-k} \ln\left[\binom{m}{2d}\binom{2d}{c_p}\binom{m-2d}{k}
        \frac{2m^2d}{\delta}\right]\right),

    and 1 for a machine with no ball.

    Examples
    --------
    >>> print(f"{theorem_3_1(m=615, d=2, c_p=1, k_p=8, k_n=7):.4f}")
    0.1675
    """
    m, d, c_p, k_p, k_n = counts(m=m, d=d, c_p=c_p, k_p=k_p, k_n=k_n)
    at_most("d", d, c_p=c_p)
    at_most("m", m, d=d)
    at_most("m", m, k_p=k_p, k_n=k_n)
    return _theorem_3_1(m, d, c_p, k_p + k_n, confidence(delta))


@vectorize(cache=True)
def _theorem_3_1(m: float, d: float, c_p: float, k: float, delta: float) -> float:
    if d == 0 or m <= 2 * d + k:
        return 1.0
    choices = ln_choose(m, 2 * d) + ln_choose(2 * d, c_p) + ln_choose(m - 2 * d, k)
    return _risk(choices + math.log(2.0 * m * m * d) - math.log(delta), m - 2 * d - k)


def theorem_3_2(
    m: ArrayLike,
    c_p: ArrayLike,
    c_n: ArrayLike,
    b: ArrayLike,
    k_p: ArrayLike,
    k_n: ArrayLike,
    delta: ArrayLike = 0.05,
) -> Value:
    r"""Risk of a machine rebuilt from :math:`d = c_p + c_n + b` distinct points.

    .. math::
        1 - \exp\left(-\frac{1}{m-d-k} \ln\frac{\binom md \binom{m-d}{k} \binom{c_p+b}{b}}
        {\zeta(d)\zeta(k)\zeta(b)\,\delta}\right).

    Examples
    --------
    >>> print(f"{theorem_3_2(1000, c_p=1, c_n=2, b=3, k_p=5, k_n=10):.4f}")
    0.1230
    """
    m, c_p, c_n, b, k_p, k_n = counts(m=m, c_p=c_p, c_n=c_n, b=b, k_p=k_p, k_n=k_n)
    at_most("m", m, c_p=c_p, c_n=c_n, b=b)
    at_most("m", m, k_p=k_p, k_n=k_n)
    return _theorem_3_2(m, c_p, c_n, b, k_p + k_n, confidence(delta))


@vectorize(cache=True)
def _theorem_3_2(m: float, c_p: float, c_n: float, b: float, k: float, delta: float) -> float:
    d = c_p + c_n + b
    if m <= d + k:
        return 1.0
    choices = ln_choose(m, d) + ln_choose(m - d, k) + ln_choose(c_p + b, b)
    return _risk(choices - ln_zeta(d) - ln_zeta(k) - ln_zeta(b) - math.log(delta), m - d - k)


def _by_class(*values: ArrayLike) -> list[np.ndarray]:
    names = ("m_p", "m_n", "c_p", "c_n", "b", "k_p", "k_n")
    checked = counts(least=0, **dict(zip(names, values, strict=True)))
    m_p, m_n, c_p, c_n, b, k_p, k_n = checked
    at_most("m_p", m_p, c_p=c_p, b=b)
    at_most("m_p", m_p, k_p=k_p)
    at_most("m_n", m_n, c_n=c_n)
    at_most("m_n", m_n, k_n=k_n)
    return [np.array(a) for a in np.broadcast_arrays(*checked)]


def incorrect_bound(
    m_p: ArrayLike,
    m_n: ArrayLike,
    c_p: ArrayLike,
    c_n: ArrayLike,
    b: ArrayLike,
    k_p: ArrayLike,
    k_n: ArrayLike,
    delta: ArrayLike = 0.05,
) -> Value:
    r"""The formula refuted in Section 3.2 of the thesis. It is **not** a bound on anything.

    With :math:`m_p' = m_p - c_p - b` and :math:`m_n' = m_n - c_n`, it is

    .. math:: 1 - \exp\left(-\frac{1}{m_p' + m_n' - k_p - k_n} \ln\frac{\binom{m_p}{c_p}
              \binom{m_p - c_p}{b} \binom{m_n}{c_n} \binom{m_p'}{k_p} \binom{m_n'}{k_n}}
              {\zeta(c_p) \zeta(c_n) \zeta(b) \zeta(k_p) \zeta(k_n)\, \delta}\right).

    Examples
    --------
    >>> # A machine that errs on nearly all of N, which is 60% of the sample:
    >>> print(f"{incorrect_bound(400, 600, c_p=0, c_n=1, b=1, k_p=0, k_n=599):.4f}")
    0.0804
    """
    return _incorrect(*_by_class(m_p, m_n, c_p, c_n, b, k_p, k_n), confidence(delta))


@vectorize(cache=True)
def _incorrect(
    m_p: float, m_n: float, c_p: float, c_n: float, b: float, k_p: float, k_n: float, delta: float
) -> float:
    free_p, free_n = m_p - c_p - b, m_n - c_n
    if k_p > free_p or k_n > free_n or k_p + k_n == free_p + free_n:
        return 1.0
    cost = ln_choose(m_p, c_p) + ln_choose(m_p - c_p, b) + ln_choose(m_n, c_n)
    cost += ln_choose(free_p, k_p) + ln_choose(free_n, k_n) - math.log(delta)
    cost -= ln_zeta(c_p) + ln_zeta(c_n) + ln_zeta(b) + ln_zeta(k_p) + ln_zeta(k_n)
    return _risk(cost, free_p + free_n - k_p - k_n)


def theorem_3_3_p(
    m_p: ArrayLike,
    m_n: ArrayLike,
    c_p: ArrayLike,
    c_n: ArrayLike,
    b: ArrayLike,
    k_p: ArrayLike,
    k_n: ArrayLike,
    delta: ArrayLike = 0.05,
) -> Value:
    r"""Risk on the class P alone, with :math:`d_p = c_p + b` and :math:`d_n = c_n`.

    .. math::
        1 - \exp\left(-\frac{1}{m_p-d_p-k_p} \ln\frac{\binom{m_p}{d_p}\binom{m_n}{d_n}
        \binom{d_p}{b}\binom{m_p-d_p}{k_p}}{\zeta(d_p)\zeta(d_n)\zeta(b)\zeta(k_p)\,\delta}\right).

    Examples
    --------
    >>> print(f"{theorem_3_3_p(400, 600, c_p=1, c_n=2, b=3, k_p=5, k_n=10):.4f}")
    0.1769
    """
    m_p, m_n, c_p, c_n, b, k_p, _ = _by_class(m_p, m_n, c_p, c_n, b, k_p, k_n)
    return _theorem_3_3(m_p, m_n, c_p, c_n, b, m_p - c_p - b, k_p, confidence(delta))


def theorem_3_3_n(
    m_p: ArrayLike,
    m_n: ArrayLike,
    c_p: ArrayLike,
    c_n: ArrayLike,
    b: ArrayLike,
    k_p: ArrayLike,
    k_n: ArrayLike,
    delta: ArrayLike = 0.05,
) -> Value:
    r"""Risk on the class N alone: `theorem_3_3_p` with the errors and witnesses taken from N.

    The divisor is :math:`m_n - d_n - k_n`, and :math:`\binom{m_n - d_n}{k_n} / \zeta(k_n)` takes
    the place of :math:`\binom{m_p - d_p}{k_p} / \zeta(k_p)`.

    Examples
    --------
    >>> print(f"{theorem_3_3_n(400, 600, c_p=1, c_n=2, b=3, k_p=5, k_n=10):.4f}")
    0.1578
    """
    m_p, m_n, c_p, c_n, b, _, k_n = _by_class(m_p, m_n, c_p, c_n, b, k_p, k_n)
    return _theorem_3_3(m_p, m_n, c_p, c_n, b, m_n - c_n, k_n, confidence(delta))


@vectorize(cache=True)
def _theorem_3_3(
    m_p: float, m_n: float, c_p: float, c_n: float, b: float, free: float, k: float, delta: float
) -> float:
    """`free` examples of the class lie outside the compression set, and `k` of them are errors."""
    d_p = c_p + b
    if free <= k or d_p > m_p or c_n > m_n:
        return 1.0
    choices = ln_choose(m_p, d_p) + ln_choose(m_n, c_n) + ln_choose(d_p, b) + ln_choose(free, k)
    weights = ln_zeta(d_p) + ln_zeta(c_n) + ln_zeta(b) + ln_zeta(k)
    return _risk(choices - weights - math.log(delta), free - k)


def class_shares(m_p: ArrayLike, m_n: ArrayLike, delta: ArrayLike = 0.05) -> tuple[Value, Value]:
    r"""Upper limits on the two class probabilities, each at a quarter of `delta`.

    .. math::
        \bar p_P = \overline{\mathrm{Bin}}(m, m_p, \delta / 4),

    and :math:`\bar p_N` likewise.

    Examples
    --------
    >>> np.round(class_shares(40, 60), 4).tolist()
    [0.5169, 0.7092]
    """
    m_p, m_n = counts(m_p=m_p, m_n=m_n)
    m, quarter = m_p + m_n, confidence(delta) / 4
    return binomial_tail_inverse(m, m_p, quarter), binomial_tail_inverse(m, m_n, quarter)


def _priced(eps_p: ArrayLike, eps_n: ArrayLike, l_p: ArrayLike, l_n: ArrayLike) -> list[np.ndarray]:
    return [
        within("l_p", l_p) * within("eps_p", eps_p, 0, 1),
        within("l_n", l_n) * within("eps_n", eps_n, 0, 1),
    ]


def theorem_3_4_from_eps(
    m_p: ArrayLike,
    m_n: ArrayLike,
    eps_p: ArrayLike,
    eps_n: ArrayLike,
    delta: ArrayLike = 0.05,
    l_p: ArrayLike = 1.0,
    l_n: ArrayLike = 1.0,
) -> Value:
    r"""`theorem_3_4` from given bounds on the two class risks, as in Example 3.1.

    .. math::
        \bar p_P\, l_p\, \epsilon_P + \bar p_N\, l_n\, \epsilon_N.

    Examples
    --------
    >>> print(f"{theorem_3_4_from_eps(40, 60, eps_p=0.3, eps_n=0.4):.4f}")
    0.4387
    """
    return _theorem_3_4(*class_shares(m_p, m_n, delta), *_priced(eps_p, eps_n, l_p, l_n))


@vectorize(cache=True)
def _theorem_3_4(share_p: float, share_n: float, loss_p: float, loss_n: float) -> float:
    return share_p * loss_p + share_n * loss_n


def theorem_3_5_from_eps(
    m_p: ArrayLike,
    m_n: ArrayLike,
    eps_p: ArrayLike,
    eps_n: ArrayLike,
    delta: ArrayLike = 0.05,
    l_p: ArrayLike = 1.0,
    l_n: ArrayLike = 1.0,
) -> Value:
    r"""`theorem_3_5` from given bounds on the two class risks, as in Example 3.1.

    The larger of :math:`p\, l_p\, \epsilon_P + (1-p)\, l_n\, \epsilon_N` at :math:`p = \bar p_P`
    and at :math:`p = 1 - \bar p_N`.

    Examples
    --------
    >>> print(f"{theorem_3_5_from_eps(40, 60, eps_p=0.3, eps_n=0.4):.4f}")
    0.3709
    """
    return _theorem_3_5(*class_shares(m_p, m_n, delta), *_priced(eps_p, eps_n, l_p, l_n))


@vectorize(cache=True)
def _theorem_3_5(share_p: float, share_n: float, loss_p: float, loss_n: float) -> float:
    return max(share_p * loss_p + (1 - share_p) * loss_n, (1 - share_n) * loss_p + share_n * loss_n)


def theorem_3_4(
    m_p: ArrayLike,
    m_n: ArrayLike,
    c_p: ArrayLike,
    c_n: ArrayLike,
    b: ArrayLike,
    k_p: ArrayLike,
    k_n: ArrayLike,
    delta: ArrayLike = 0.05,
    l_p: ArrayLike = 1.0,
    l_n: ArrayLike = 1.0,
) -> Value:
    r"""Expected loss when errors on P and N cost `l_p` and `l_n`. Not clipped.

    .. math::
        \bar p_P\, l_p\, \epsilon_P + \bar p_N\, l_n\, \epsilon_N,

    from `class_shares` and Theorem 3.3 at a quarter of `delta`.

    Examples
    --------
    >>> print(f"{theorem_3_4(400, 600, c_p=1, c_n=2, b=3, k_p=5, k_n=10):.4f}")
    0.1797
    """
    given = (m_p, m_n, c_p, c_n, b, k_p, k_n, confidence(delta) / 4)
    eps = theorem_3_3_p(*given), theorem_3_3_n(*given)
    return theorem_3_4_from_eps(m_p, m_n, *eps, delta, l_p, l_n)


def theorem_3_5(
    m_p: ArrayLike,
    m_n: ArrayLike,
    c_p: ArrayLike,
    c_n: ArrayLike,
    b: ArrayLike,
    k_p: ArrayLike,
    k_n: ArrayLike,
    delta: ArrayLike = 0.05,
    l_p: ArrayLike = 1.0,
    l_n: ArrayLike = 1.0,
) -> Value:
    r"""`theorem_3_4`, tightened by the fact that the class probabilities sum to 1.

    The largest :math:`p\, l_p\, \epsilon_P + (1-p)\, l_n\, \epsilon_N` over
    :math:`1 - \bar p_N \le p \le \bar p_P`. It never exceeds the larger loss.

    Examples
    --------
    >>> print(f"{theorem_3_5(1000, 3000, c_p=5, c_n=5, b=10, k_p=50, k_n=100, l_p=5):.4f}")
    0.5409
    """
    given = (m_p, m_n, c_p, c_n, b, k_p, k_n, confidence(delta) / 4)
    eps = theorem_3_3_p(*given), theorem_3_3_n(*given)
    return theorem_3_5_from_eps(m_p, m_n, *eps, delta, l_p, l_n)
