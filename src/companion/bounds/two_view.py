"""The bound for sparse KCCA, from Section 4.2.4 of the thesis. It is not clipped at 1."""

from numpy.typing import ArrayLike

from companion.bounds._checks import Value, counts
from companion.bounds.pursuit import sparse_vc


def theorem_4_5(
    m: ArrayLike, d: ArrayLike, t: ArrayLike, delta: ArrayLike = 0.05, *, as_printed: bool = False
) -> Value:
    r"""The chance that the two projections of a new pair differ by more than :math:`\alpha`.

    With `d` basis pairs, `t` = :math:`k` such misses on the other pairs, :math:`n = m - d - k`
    and :math:`v = 2d + 1`, it is

    .. math:: \frac2n \left[v \log_2\frac{4en}{v} + d \log_2\frac{em}{d}
              + k \log_2\frac{e(m-d)}{k} + \log_2\frac{2m^2}{\delta}\right],

    or infinite if :math:`4n \le v`. It holds for all components at once. The thesis has
    :math:`v = d + 1`, which counts the weights of one view only: `as_printed` gives that value,
    which is unproved. See :doc:`/book/pursuit/sparse-kcca`.

    Examples
    --------
    >>> print(f"{theorem_4_5(500, 20, 50):.2f} {theorem_4_5(500, 20, 50, as_printed=True):.2f}")
    3.07 2.53
    """
    views = 1 if as_printed else 2
    return sparse_vc(m, d, t, views * counts(d=d)[0] + 1, delta)
