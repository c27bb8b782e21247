"""Set covering machines: conjunctions and disjunctions of balls, and their learners."""

from companion.scm.balls import Ball, Counts, Rule, rebuild
from companion.scm.estimators import BSCM, SCM

__all__ = ["BSCM", "SCM", "Ball", "Counts", "Rule", "rebuild"]
