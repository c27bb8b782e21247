"""Newton's method on the dual, which factorises only the weights that are off the box's walls."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from companion.vote.problem import Iterates, Problem


def newton(problem: Problem) -> Iterates:
    """Solve z = reply(gradient(z)), where the reply minimises the objective with a linear loss.

    With KL the reply is a tanh. Without, it would be a sign, so a pull towards an anchor softens
    it to a ramp. The anchor follows the solution and the pull fades: the proximal point method.
    """
    data, U, beta = problem
    curvature = 2 * U**2
    z, anchor = np.zeros(data.n), np.zeros(data.n)
    gradient = problem.gradient(z)
    ramp = 300 / (curvature * data.diagonal.mean())

    def reply(g: np.ndarray) -> np.ndarray:
        return np.tanh(-g / beta) if beta else (anchor - ramp * g).clip(-1, 1)

    while True:
        v = reply(gradient)
        change = curvature * data.times(v - z)
        yield v, gradient + change
        if not beta and ramp * (v - z) @ change <= (v - anchor) @ (v - anchor):
            anchor, ramp = v, min(3 * ramp, 1e12 / curvature)
            v = reply(gradient)
            change = curvature * data.times(v - z)

        # A weight whose reply hardly moves with the gradient needs no row in the Newton system.
        give = curvature * ((1 - v**2) / beta if beta else ramp * (np.abs(v) < 1))
        free = np.flatnonzero(give * data.diagonal > min(0.1, 0.1 * np.mean(give * data.diagonal)))
        held = np.zeros(data.n)
        if len(free):
            held[free] = data.factorise(1 / give[free], free)(change[free] / curvature)
            change -= curvature * data.times(held)
        step = v - z - held
        t = _line_search(reply, z, step, gradient, change)
        z += t * step
        gradient = gradient + t * change


def _line_search(
    reply: Callable, z: np.ndarray, step: np.ndarray, gradient: np.ndarray, change: np.ndarray
) -> float:
    """The share of `step` that minimises the dual. The whole step adds `change` to `gradient`."""

    def slope(t: float) -> float:
        return change @ (z + t * step - reply(gradient + t * change))

    if slope(1) <= 0 or slope(0) >= 0:
        return 1.0
    return brentq(slope, 0, 1, xtol=1e-14, rtol=0.01, disp=False)
