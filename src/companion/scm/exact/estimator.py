"""The branch and bound set covering machine."""

from typing import Any, Self

import numpy as np

from companion import _checks
from companion.scm import greedy
from companion.scm.balls import Ball
from companion.scm.estimators import Machine, ball_limit
from companion.scm.exact.certificate import Certificate
from companion.scm.exact.enumeration import enumerate_machines
from companion.scm.exact.lagrangian import Search
from companion.scm.exact.progress import Progress
from companion.scm.objective import THEOREMS, Objective

MAX_ROWS = 2000


def _auto(progress: Progress) -> Certificate | None:
    objective = progress.objective
    cover = greedy.Cover(progress.X, progress.in_p)
    balls = greedy.by_bound(cover, objective.bound, objective.bound, progress.max_balls)
    for d in range(len(balls), 0, -1):  # the whole machine, unless it is outside the range searched
        progress.offer(balls[:d])
    theorem = THEOREMS[objective.theorem]
    if theorem == "3.1" or (theorem == "3.2" and objective.per_ball):
        search = Search(progress)
        search.branch(search.price_cells(share=1))
        return search.certificate() if theorem == "3.1" else None
    if theorem == "3.2":  # prices cannot see which borders are shared, so they leave a gap
        Search(progress).price_cells(share=0.5)
    if progress.keep_going() or not progress.balls:
        enumerate_machines(progress, use_table=True, one_order=True)
    return None


class BBSCM(Machine):
    r"""The machine with the least bound: Algorithm 4 of the thesis, and a search that scales.

    It searches every machine of at least one ball that is right on its compression set; for
    Theorem 3.5, those whose compression set holds at most half of each class. It returns its best
    machine when the time runs out or Ctrl-C is pressed. More than 2,000 rows are refused.
    Chapters ``bbscm`` and ``exact-search`` derive the searches.

    For the machine :math:`f` that it returns, `lower_bound_`
    :math:`\le \min_g \epsilon(g) \le \epsilon(f) =` `bound_`.

    Parameters
    ----------
    search : {"auto", "thesis", "full"}
        ``"thesis"`` is Algorithm 4, and ``"full"`` is the same without its table; both suit about
        50 rows. ``"auto"`` uses a Lagrangian lower bound, which closes problems of several hundred
        rows for Theorem 3.1, and for Theorem 3.2 with ``count_borders="per-ball"``. For the other
        bounds it falls back on enumeration, and `lower_bound_` may be far below `bound_`.
    tau : float in (0, 1]
        Stop once no machine can be below `tau` times the best. ``"full"`` ignores it.
    max_balls : int or None
        Search only machines with at most this many balls.
    time_limit : float or None
        In seconds, preparation included and compilation not. A search that runs out of time can
        return another machine on another run.
    verbose : bool
        Print the two ends of the gap as they move.
    machine, bound, delta, pos_label, losses, count_borders
        As for `SCM`, and so are the fitted attributes not listed here.

    Attributes
    ----------
    lower_bound_ : float
        No machine searched has a smaller bound.
    optimal_ : bool
        Whether `lower_bound_` meets `bound_`.
    status_ : str
        ``"optimal"``, ``"within tau"``, ``"time limit"``, ``"memory limit"`` or ``"interrupted"``.
    n_nodes_ : int
        The nodes of the search tree that were visited.
    history_ : array of shape (n, 3)
        Seconds, lower bound and best bound, each time one of them moved.
    certificate_ : Certificate or None
        Evidence for `lower_bound_`, from ``"auto"`` with Theorem 3.1. See `verify`.

    Examples
    --------
    >>> from companion import datasets
    >>> model = BBSCM(machine="disjunction", time_limit=None).fit(*datasets.load("glass"))
    >>> len(model.balls_), round(model.bound_, 4), model.optimal_
    (7, 0.4867, True)
    """

    def __init__(
        self,
        *,
        machine: str = "conjunction",
        bound: str | float = "3.1",
        search: str = "auto",
        tau: float = 1.0,
        max_balls: int | None = None,
        time_limit: float | None = 60,
        verbose: bool = False,
        delta: float = 0.05,
        pos_label: Any = None,
        losses: tuple[float, float] = (1, 1),
        count_borders: str = "distinct",
    ) -> None:
        self.machine = machine
        self.bound = bound
        self.search = search
        self.tau = tau
        self.max_balls = max_balls
        self.time_limit = time_limit
        self.verbose = verbose
        self.delta = delta
        self.pos_label = pos_label
        self.losses = losses
        self.count_borders = count_borders

    def _choose(self, X: np.ndarray, in_p: np.ndarray, objective: Objective) -> list[Ball]:
        search = _checks.choice("search", self.search, ("auto", "thesis", "full"))
        tau = _checks.number("tau", self.tau, "(0, 1]")
        limit = np.inf if self.time_limit is None else self.time_limit
        _checks.memory(
            len(X) ** 3 / 8,
            f"listing the balls of {len(X):,} rows",
            f"BBSCM takes at most {MAX_ROWS:,} rows, so use a random subsample, or BSCM",
            limit=MAX_ROWS**3 / 8,
        )
        progress = Progress(
            X,
            in_p,
            objective,
            tau=1 if search == "full" else tau,
            max_balls=ball_limit(self.max_balls),
            time_limit=_checks.number("time_limit", limit, "[0, inf]"),
            verbose=self.verbose,
        )
        self.certificate_ = None
        with progress.running():
            if search == "auto":
                self.certificate_ = _auto(progress)
            else:
                enumerate_machines(progress, use_table=search == "thesis", one_order=False)
        self.lower_bound_, self.n_nodes_ = float(progress.lower), progress.nodes
        self.history_ = np.array(progress.history)
        finished = progress.lower >= progress.target
        self.status_ = "within tau" if finished else progress.stopped or "time limit"
        return progress.balls

    def fit(self, X: Any, y: Any) -> Self:
        """Search for the machine with the least bound."""
        super().fit(X, y)
        if not self.balls_:  # there was no machine to search
            self.lower_bound_ = self.bound_
        self.optimal_ = self.lower_bound_ == self.bound_
        self.status_ = "optimal" if self.optimal_ else self.status_
        return self
