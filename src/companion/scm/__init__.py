"""Set covering machines: conjunctions and disjunctions of balls, and their learners."""

from companion.scm.balls import Ball, Counts, Rule, rebuild
from companion.scm.estimators import BSCM, SCM
from companion.scm.exact.certificate import Certificate
from companion.scm.exact.checker import verify
from companion.scm.exact.estimator import BBSCM

__all__ = ["BBSCM", "BSCM", "SCM", "Ball", "Certificate", "Counts", "Rule", "rebuild", "verify"]
