"""Kernels and similarities, on dense, sparse or precomputed input."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from companion import _checks

_MEDIAN_ROWS = 2000


def squared_distances(X: Any, Z: Any) -> np.ndarray:
    """The matrix of squared distances between the rows of `X` and those of `Z`."""
    same = X is Z
    if not (sparse.issparse(X) or sparse.issparse(Z)):
        middle = Z.mean(axis=0)  # far from the origin, the expansion below loses its digits
        X = X - middle
        Z = X if same else Z - middle
    D = safe_sparse_dot(X, Z.T, dense_output=True)
    D *= -2
    D += row_norms(X, squared=True)[:, None]
    D += row_norms(Z, squared=True)
    if same:
        np.fill_diagonal(D, 0)
    return np.maximum(D, 0, out=D)


def median_gamma(X: Any) -> float:
    """One over the median squared distance between rows, from at most 2,000 evenly spaced ones."""
    X = X[:: -(-X.shape[0] // _MEDIAN_ROWS)].astype(float, copy=False)
    D = squared_distances(X, X)[np.triu_indices(X.shape[0], 1)]
    apart = D[1e-12 * D.max(initial=0) < D]  # duplicates would pull the median to 0
    return 1 / float(np.median(apart)) if len(apart) else 1.0


@dataclass(frozen=True)
class Kernel:
    r"""A kernel with its settings fixed. Calling it on rows `X` and `Z` gives their matrix.

    ``"rbf"`` is :math:`\exp(-\gamma |x - z|^2)`, ``"linear"`` is :math:`x^\top z` and ``"poly"``
    is :math:`(\gamma\, x^\top z + c)^p`. A callable takes two arrays of rows and returns their
    matrix. With ``"precomputed"``, `X` already is the matrix.
    """

    kind: str | Callable[[Any, Any], Any] = "rbf"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0
    #: Whether the width came from the data, which voids a bound on the same rows.
    fitted: bool = False

    @classmethod
    def fit(cls, X: Any, kind: Any, gamma: Any, degree: int = 3, coef0: float = 1.0) -> "Kernel":
        """Check an estimator's settings, and take ``gamma="median"`` from the rows `X`."""
        if not callable(kind):
            _checks.choice("kernel", kind, ("rbf", "linear", "poly", "precomputed"))
        if kind == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(f"a precomputed kernel must be a square matrix, not {X.shape}")
        if kind not in ("rbf", "poly"):
            return cls(kind)
        degree = _checks.number("degree", degree, "[1, inf)", whole=True)
        coef0 = _checks.number("coef0", coef0, "(-inf, inf)")
        if isinstance(gamma, str):
            _checks.choice("gamma", gamma, ["median"])
            return cls(kind, median_gamma(X), degree, coef0, fitted=True)
        return cls(kind, _checks.number("gamma", gamma, "(0, inf)"), degree, coef0)

    def __call__(self, X: Any, Z: Any = None) -> np.ndarray:
        Z = X if Z is None else Z
        if self.kind == "precomputed":
            return X.toarray() if sparse.issparse(X) else X
        if self.kind == "rbf":
            K = squared_distances(X, Z)
            K *= -(self.gamma or 0)
            return np.exp(K, out=K)
        if callable(self.kind):
            K = self.kind(X, Z)
            K = np.asarray(K.toarray() if sparse.issparse(K) else K, dtype=float)
            if K.shape != (X.shape[0], Z.shape[0]) or not np.isfinite(K).all():
                raise ValueError(
                    "a callable kernel must return a finite matrix of shape "
                    f"{X.shape[0], Z.shape[0]} here, but its result has shape {K.shape}"
                    f"{'' if np.isfinite(K).all() else ' and holds NaN or infinity'}"
                )
            return K
        K = safe_sparse_dot(X, Z.T, dense_output=True)
        return K if self.kind == "linear" else (self.gamma * K + self.coef0) ** self.degree

    def diagonal(self, X: Any) -> np.ndarray:
        r""":math:`\kappa(x, x)` for each row. A precomputed `X` must be the training matrix."""
        if self.kind == "precomputed":
            return np.array(X.diagonal(), dtype=float)
        if self.kind == "rbf":
            return np.ones(X.shape[0])
        parts = (X[i : i + 256].astype(float) for i in range(0, X.shape[0], 256))
        return np.concatenate([self(part).diagonal().copy() for part in parts])
