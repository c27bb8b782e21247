"""Mehrotra's predictor-corrector interior point method: a few steps, however flat the loss."""

import numpy as np

from companion.vote.problem import Iterates, Problem

_INWARD = np.array([[1.0], [-1.0]])  # how a lean moves its distances to -1 and to +1


def interior(problem: Problem) -> Iterates:
    """Newton's method on the optimality conditions, with slack x price driven gently to 0."""
    data, U, beta = problem
    curvature = 2 * U**2
    data.hessian()
    v = np.zeros(data.n)
    gradient = problem.gradient(v)
    slack = np.ones((2, data.n))  # 1 + v and 1 - v, kept apart because v rounds to ±1
    price = np.full((2, data.n), np.abs(gradient).mean() * min(0.5, 0.03 / U) + 1e-12)
    while (product := np.vdot(slack, price)) > 1e-20:  # below this, only rounding is left
        pull, stiffness = -gradient, (price / slack).sum(axis=0)
        if beta:
            pull -= beta / 2 * np.log(slack[0] / slack[1])
            stiffness += beta / (slack[0] * slack[1])
        solve = data.factorise(stiffness / curvature)

        # Predict: aim straight at slack x price = 0, and see how far that gets.
        d_slack = _INWARD * solve(pull / curvature)
        d_price = -price * (1 + d_slack / slack)
        t = 1 / max(1, -(d_slack / slack).min(), -(d_price / price).min())
        shrink = np.vdot(slack + t * d_slack, price + t * d_price) / product

        # Correct: aim as low as the prediction justifies, allowing for its second-order error.
        push = (shrink**3 * product / slack.size - d_slack * d_price) / slack
        d_slack = _INWARD * solve((pull + push[0] - push[1]) / curvature)
        d_price = push - price * (1 + d_slack / slack)
        t = 0.995 / max(0.995, -(d_slack / slack).min(), -(d_price / price).min())
        slack += t * d_slack
        price += t * d_price
        v = (v + t * d_slack[0]).clip(-1, 1)
        gradient = problem.gradient(v)
        yield v, gradient
