"""Two ways to hold a kernel: the whole matrix, or a few columns read a block of rows at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.linalg import blas

from companion import _checks
from companion.kernels import Kernel

LARGE_DATA = (
    "pass subsample=2000 (or fewer rows than now) to select on a subsample and stream the rest"
)


def blocks(m: int, width: int) -> Iterator[slice]:
    """Slices of `m` rows, each small enough that `width` columns of it stay in the cache."""
    step = max(256, 2**17 // max(width, 1))
    return (slice(i, min(i + step, m)) for i in range(0, m, step))


class Gram:
    """The kernel matrix of the rows `X`, or of those listed in `rows`. It is never written to.

    The pursuit loops use only `size`, `single`, `squared_norms`, `rows` and `times`, so any object
    with those can stand in. `copies` is how many such matrices the caller needs room for.
    """

    def __init__(
        self,
        kernel: Kernel,
        X: Any,
        rows: np.ndarray | None = None,
        *,
        copies: int = 1,
        instead: str = LARGE_DATA,
    ) -> None:
        given = kernel.kind == "precomputed"
        if rows is not None:
            X = X[np.ix_(rows, rows)] if given else X[rows]
        self.size = m = X.shape[0]
        #: Whether the entries were rounded to single precision, which blurs the rank.
        self.single = given and X.dtype == np.float32
        copies += 2 * (kernel.kind == "poly") - (given and isinstance(X, np.ndarray))
        what = f"the {m:,} × {m:,} kernel matrix"
        _checks.memory(8.0 * m * m * (copies + self.single), what, instead)
        with np.errstate(over="ignore", invalid="ignore"):
            K = kernel(X.astype(float, copy=False))
            self.K = K = np.ascontiguousarray(K.T if K.flags.f_contiguous else K)
            self.squared_norms = np.vecdot(K, K)
        if not np.isfinite(self.squared_norms).all():
            raise ValueError("the kernel's values overflow; scale the inputs down")
        if given or callable(kernel.kind):
            # `times` reads one triangle. One probe shows whether the other agrees with it.
            probe = np.cos(np.arange(m))
            gap = np.linalg.norm(K @ probe - self.times(probe))
            if gap > 1e-5 * np.sqrt(self.squared_norms.sum()):
                raise ValueError("the kernel matrix of the training rows must be symmetric")

    def rows(self, index: Any) -> np.ndarray:
        """Rows of the matrix, which are also its columns."""
        return self.K[index]

    def times(self, v: np.ndarray) -> np.ndarray:
        """The product with a vector. It reads half of the matrix, and is most of a pick's cost."""
        return blas.dsymv(1.0, self.K.T, v, lower=True)


class Basis:
    """The training rows that a model keeps. Calling it gives their kernel columns on new rows."""

    def __init__(self, kernel: Kernel, X: Any, index: np.ndarray) -> None:
        self.kernel, self.index = kernel, index
        self.vectors = None if kernel.kind == "precomputed" else X[index].astype(float)

    def __call__(self, X: Any) -> np.ndarray:
        """A new array, with a row for each row of `X` and a column for each basis vector."""
        if self.vectors is None:
            return self.kernel(X[:, self.index].astype(float))
        K = self.kernel(X.astype(float, copy=False), self.vectors)
        return K.copy() if callable(self.kernel.kind) else K

    def stream(self, X: Any) -> Iterator[tuple[slice, np.ndarray]]:
        """The same columns a block of rows at a time, each with the slice that it covers."""
        return ((rows, self(X[rows])) for rows in blocks(X.shape[0], len(self.index)))

    def dot(self, X: Any, weights: np.ndarray) -> np.ndarray:
        """``self(X) @ weights``, without ever holding ``self(X)``."""
        out = np.empty((X.shape[0], *weights.shape[1:]))
        for rows, K in self.stream(X):
            np.matmul(K, weights, out=out[rows])
        return out


def times_upper(A: np.ndarray, U: np.ndarray) -> np.ndarray:
    """``A @ U`` for an upper triangular `U`, in half the operations. It may overwrite `A`."""
    return blas.dtrmm(1.0, U.T, A.T, lower=True, overwrite_b=True).T
