"""Checks that every learner makes before it starts work."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
import psutil
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets

from companion._errors import unknown


def choice(name: str, value: Any, options: Iterable[str]) -> str:
    """`value`, which must be one of `options`."""
    options = list(options)
    if not isinstance(value, str) or value not in options:
        raise unknown(name, value, options)
    return value


def number(name: str, value: Any, interval: str, *, whole: bool = False) -> Any:
    """`value`, which must lie in an `interval` written like ``"(0, 1]"`` or ``"[1, inf)"``."""
    low, high = map(float, interval[1:-1].split(","))
    ok = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    ok = ok and (value > low or (value == low and interval[0] == "["))
    if not (ok and (value < high or (value == high and interval[-1] == "]"))):
        kind = "a whole number" if whole else "a number"
        raise ValueError(f"{name} must be {kind} in {interval}, not {value!r}")
    return int(value) if whole else float(value)


def flag(name: str, value: Any) -> bool:
    """`value`, which must be True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def numeric_columns(X: Any) -> None:
    """Name the first column that holds text, which scikit-learn's own message does not."""
    if sparse.issparse(X) or np.ndim(cells := np.asarray(X)) != 2 or cells.dtype.kind not in "OUS":
        return
    for name, column in zip(getattr(X, "columns", range(cells.shape[1])), cells.T, strict=True):
        for cell in (c for c in column if isinstance(c, str | bytes)):
            try:
                float(cell)
            except ValueError:
                raise ValueError(
                    f"column {name!r} holds text, such as {str(cell)!r}; encode it as numbers "
                    "first, for example with sklearn.preprocessing.OneHotEncoder"
                ) from None


def two_classes(y: np.ndarray) -> np.ndarray:
    """The two labels in `y`, sorted."""
    check_classification_targets(y)
    classes = np.unique(y)
    if len(classes) == 1:
        raise ValueError(f"y holds one class, {classes.tolist()[0]!r}; two are needed")
    if len(classes) > 2:
        raise ValueError(
            f"Only binary classification is supported, but y holds {len(classes)} classes; "
            "merge them into two, or wrap the learner in sklearn.multiclass.OneVsRestClassifier"
        )
    return classes


def memory(needed: float, what: str, instead: str, limit: float = math.inf) -> None:
    """Refuse at once if `what` needs more bytes than `limit`, or than are free."""
    room = min(limit, psutil.virtual_memory().available)
    if needed > room:
        raise MemoryError(
            f"{what} would take {needed / 1e9:,.1f} GB, and the limit is {room / 1e9:,.1f} GB; "
            f"{instead}"
        )
