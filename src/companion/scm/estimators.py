"""The set covering machines as scikit-learn classifiers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from companion import _checks
from companion.scm import greedy
from companion.scm.balls import Ball, Rule, compress, count
from companion.scm.objective import THEOREMS, Objective


class Machine(ClassifierMixin, BaseEstimator, ABC):
    """What the learners share. A subclass only chooses the balls."""

    machine: str
    bound: str | float
    delta: float
    pos_label: Any
    losses: tuple[float, float]
    count_borders: str

    @abstractmethod
    def _choose(self, X: np.ndarray, in_p: np.ndarray, objective: Objective) -> list[Ball]:
        """The machine's balls, for a sample whose kept class is `in_p`."""

    def _objective(self, in_p: np.ndarray, name: str = "bound") -> Objective:
        theorem = _checks.choice(name, str(getattr(self, name)), THEOREMS)
        counting = _checks.choice("count_borders", self.count_borders, ("distinct", "per-ball"))
        if np.shape(self.losses) != (2,):
            raise ValueError(f"losses must be (missed positive, false alarm), not {self.losses!r}")
        l_p, l_n = (_checks.number("each of losses", loss, "[0, inf)") for loss in self.losses)
        if (l_p, l_n) != (1, 1) and name == "bound" and theorem != "3.5":
            raise ValueError(f'Theorem {theorem} prices every error at 1; losses need bound="3.5"')
        losses = (l_p, l_n) if self.machine == "conjunction" else (l_n, l_p)
        delta = _checks.number("delta", self.delta, "(0, 1]")
        return Objective.of(theorem, in_p, delta, losses, counting == "per-ball")

    def fit(self, X: Any, y: Any) -> Self:
        """Choose the balls and compute their bound. `y` may hold any two labels."""
        _checks.choice("machine", self.machine, ("conjunction", "disjunction"))
        _checks.numeric_columns(X)
        X, y = validate_data(self, X, y, dtype=np.float64)
        if np.abs(X).max() > 1e150:
            raise ValueError("X holds values above 1e150, whose distances overflow; rescale it")
        classes = _checks.two_classes(y)
        labels = classes.tolist()
        if self.pos_label is not None and self.pos_label not in labels:
            raise ValueError(f"pos_label={self.pos_label!r} is not one of the labels {labels}")
        positive = 1 if self.pos_label is None else labels.index(self.pos_label)
        kept = positive if self.machine == "conjunction" else 1 - positive
        in_p = y == classes[kept]
        objective = self._objective(in_p)
        self.balls_ = self._choose(X, in_p, objective)
        self.classes_, self.kept_label_ = classes, labels[kept]
        self.rule_ = Rule.of(self.balls_, X, in_p)
        self.compression_set_, self.message_ = compress(self.balls_)
        self.counts_ = count(self.balls_, X, in_p)
        # A border for every ball is an overcharge, except in tiny classes where it can be cheaper.
        distinct = objective._replace(per_ball=False)
        self.bound_ = float(max(objective.bound(self.counts_), distinct.bound(self.counts_)))
        self.certified_ = bool((self.rule_.keeps(X) == in_p)[self.compression_set_].all())
        return self

    def _rejections(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "rule_")
        _checks.numeric_columns(X)
        return self.rule_.rejections(validate_data(self, X, dtype=np.float64, reset=False))

    def _labels(self, rejected: Any) -> np.ndarray:
        return self.classes_[rejected ^ self.classes_.tolist().index(self.kept_label_)]

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The label of each row of `X`."""
        return self._labels(self._rejections(X).any(axis=0))

    def staged_predict(self, X: ArrayLike) -> Iterator[np.ndarray]:
        """The predictions after the first ball, after the first two, and so on."""
        return map(self._labels, np.logical_or.accumulate(self._rejections(X)))

    def __str__(self) -> str:
        if not hasattr(self, "rule_"):
            return repr(self)
        kept, other = self._labels(np.array([False, True])).tolist()
        if not self.balls_:
            return f"predict {kept!r} always"
        both = self.machine == "conjunction"
        signs = (">=", "<=") if both else ("<", ">")
        tests = [
            f"distance to row {ball.centre} {signs[int(inside)]} {np.sqrt(radius):.6g}"
            for ball, radius, inside in zip(self.balls_, *self.rule_[1:], strict=True)
        ]
        joined = ("\nand " if both else "\nor  ").join(tests)
        then, otherwise = (kept, other) if both else (other, kept)
        return f"if  {joined}\nthen predict {then!r}, else {otherwise!r}"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def ball_limit(max_balls: Any) -> float:
    """`max_balls` as a number, None meaning no limit."""
    if max_balls is None:
        return np.inf
    return _checks.number("max_balls", max_balls, "[1, inf)", whole=True)


class SCM(Machine):
    r"""The set covering machine: Algorithm 1 of the thesis, chapter ``scm``.

    Each step adds the ball with the largest utility
    :math:`|\text{N-examples covered}| - p\,|\text{P-examples rejected}|`, among those that leave
    the machine right on its own compression set. Distances are Euclidean, on `X` as given.
    Memory is :math:`2m^2` bytes, and more than 32,768 rows are refused.

    Parameters
    ----------
    machine : {"conjunction", "disjunction"}
        A conjunction keeps the positive class, and a disjunction the other.
    penalty : float
        The price :math:`p` of an error on the kept class. Infinity forbids such errors.
    max_balls : int or None
        Stop after this many balls.
    bound : {"3.1", "3.2", "3.5"}
        The theorem behind `bound_`. Numbers are accepted too.
    delta : float
        The probability with which `bound_` may fail. If you keep the best of several machine
        types or theorems, divide it by their number.
    pos_label : label
        The positive class; by default ``classes_[1]``.
    losses : pair of float
        The prices of a missed positive and of a false alarm. Only Theorem 3.5 can use them.
    count_borders : {"distinct", "per-ball"}
        Whether Theorems 3.2 and 3.5 count distinct borders, or one for every ball.

    Attributes
    ----------
    balls_ : list of companion.scm.Ball
        The centre and border of each ball, as training rows.
    compression_set_, message_ : arrays
        The rows that `rebuild` needs, and which of them are centres.
    kept_label_ : label
        The label of the class P.
    rule_ : Rule
        The balls' coordinates and radii.
    counts_ : Counts
        The counts that go into the bound.
    bound_ : float
        A bound on the risk, or on the expected loss. It is void if `X` was scaled or encoded with
        statistics of these same rows.
    certified_ : bool
        Whether the machine is right on its compression set, as the theorems require.

    Examples
    --------
    >>> print(SCM().fit([[0], [1], [2], [5], [6]], ["a", "a", "a", "b", "b"]))
    if  distance to row 0 >= 5
    then predict 'b', else 'a'
    """

    def __init__(
        self,
        *,
        machine: str = "conjunction",
        penalty: float = 1.0,
        max_balls: int | None = 10,
        bound: str | float = "3.1",
        delta: float = 0.05,
        pos_label: Any = None,
        losses: tuple[float, float] = (1, 1),
        count_borders: str = "distinct",
    ) -> None:
        self.machine = machine
        self.penalty = penalty
        self.max_balls = max_balls
        self.bound = bound
        self.delta = delta
        self.pos_label = pos_label
        self.losses = losses
        self.count_borders = count_borders

    def _choose(self, X: np.ndarray, in_p: np.ndarray, objective: Objective) -> list[Ball]:
        penalty = _checks.number("penalty", self.penalty, "[0, inf]")
        return greedy.by_utility(X, in_p, penalty, ball_limit(self.max_balls))


class BSCM(Machine):
    r"""The bound set covering machine: Algorithm 2 of the thesis, chapter ``bscm``.

    Each step adds the ball that leaves the smallest risk bound. It always adds a first ball, and
    stops when the bound no longer falls. There is nothing to tune.

    Step :math:`d` takes :math:`h_d = \arg\min_h \epsilon(h_1, \dots, h_{d-1}, h)`.

    Parameters
    ----------
    bound : {"3.1", "3.2", "3.5"}
        The theorem to minimise.
    first_bound : {"3.1", "3.2", "3.5"} or None
        Another theorem to choose the first ball, as Section 5.1 of the thesis proposes.
    machine, delta, pos_label, losses, count_borders
        As for `SCM`, and so are the fitted attributes.

    Examples
    --------
    >>> from companion import datasets
    >>> model = BSCM().fit(*datasets.load("breastw"))
    >>> len(model.balls_), round(model.bound_, 4)
    (2, 0.1337)
    """

    def __init__(
        self,
        *,
        machine: str = "conjunction",
        bound: str | float = "3.1",
        first_bound: str | float | None = None,
        delta: float = 0.05,
        pos_label: Any = None,
        losses: tuple[float, float] = (1, 1),
        count_borders: str = "distinct",
    ) -> None:
        self.machine = machine
        self.bound = bound
        self.first_bound = first_bound
        self.delta = delta
        self.pos_label = pos_label
        self.losses = losses
        self.count_borders = count_borders

    def _choose(self, X: np.ndarray, in_p: np.ndarray, objective: Objective) -> list[Ball]:
        first = objective if self.first_bound is None else self._objective(in_p, "first_bound")
        return greedy.by_bound(greedy.Cover(X, in_p), objective.bound, first.bound)
