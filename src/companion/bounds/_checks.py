"""Validation shared by the bounds: every argument leaves here as a float array."""

import numpy as np
from numpy.typing import ArrayLike

Value = np.ndarray | float


def _floats(name: str, value: ArrayLike) -> np.ndarray:
    try:
        if np.asarray(value).dtype.kind not in "USc":
            return np.asarray(value, dtype=float)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"{name} must be a number or an array of numbers, not {value!r}")


def require(ok: np.ndarray, rule: str, **values: np.ndarray) -> None:
    """Raise a ValueError that gives `rule` and the first values to break it."""
    if not ok.all():
        first = np.argmin(ok)
        found = (
            f"{k} = {np.broadcast_to(v, ok.shape).flat[first]:.12g}" for k, v in values.items()
        )
        raise ValueError(f"{rule}, but {', '.join(found)}")


def counts(*, least: int = 0, **values: ArrayLike) -> list[np.ndarray]:
    """Whole numbers, each at least `least`."""
    arrays = {name: _floats(name, value) for name, value in values.items()}
    for name, a in arrays.items():
        whole = np.isfinite(a) & (a == np.floor(a)) & (a >= least)
        require(whole, f"{name} must be a whole number of at least {least}", **{name: a})
    return list(arrays.values())


def within(name: str, value: ArrayLike, low: float = 0.0, high: float = np.inf) -> np.ndarray:
    """Finite numbers from `low` to `high`, both included."""
    a = _floats(name, value)
    span = f"lie in [{low:g}, {high:g}]" if high < np.inf else f"be finite and at least {low:g}"
    require(np.isfinite(a) & (a >= low) & (a <= high), f"{name} must {span}", **{name: a})
    return a


def positive(name: str, value: ArrayLike) -> np.ndarray:
    """Finite numbers above 0."""
    a = within(name, value)
    require(a > 0, f"{name} must be positive", **{name: a})
    return a


def confidence(delta: ArrayLike) -> np.ndarray:
    """The probability with which a bound may fail."""
    a = _floats("delta", delta)
    require((a > 0) & (a <= 1), "delta must lie in (0, 1]", delta=a)
    return a


def at_most(limit: str, size: np.ndarray, **parts: np.ndarray) -> None:
    """The `parts` are disjoint subsets of a set of `size` examples."""
    rule = f"{' + '.join(parts)} cannot exceed {limit}"
    require(sum(parts.values(), np.zeros(())) <= size, rule, **parts, **{limit: size})
