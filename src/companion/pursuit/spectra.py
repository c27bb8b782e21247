"""The eigenvalues of a kernel matrix: which are real, which are rounding, and which lead."""

import numpy as np
from scipy import linalg
from scipy.linalg import lapack
from sklearn.utils.extmath import svd_flip

from companion.kernels import Kernel
from companion.pursuit.matrices import Gram

INDEFINITE = (
    "the kernel is not positive semi-definite, so it has no feature space to project in; use "
    "another kernel, or clip the negative eigenvalues of a precomputed matrix"
)


def centred(K: np.ndarray) -> np.ndarray:
    """The kernel matrix of the same examples, less their mean in feature space."""
    means = K.mean(axis=0)
    return K - means - (means - means.mean())[:, None]


def round_off(gram: Gram) -> float:
    """The size below which an eigenvalue of the matrix, centred or not, is rounding error."""
    share = 1e-7 if gram.single else max(gram.size, 16) * np.finfo(float).eps
    return float(share * np.sqrt(gram.squared_norms.sum()))


def require_definite(kernel: Kernel, gram: Gram, K: np.ndarray) -> None:
    """Refuse `K`, the matrix of `gram` or its centred form, if an eigenvalue is clearly below 0."""
    slack = (100 if gram.single else 1e6) * round_off(gram)
    doubtful = slack and kernel.kind not in ("rbf", "linear")
    if doubtful and lapack.dpotrf(K + slack * np.eye(len(K)), overwrite_a=True)[1]:
        raise ValueError(INDEFINITE)


def leading(A: np.ndarray, d: int, share: float = 1 / 4) -> tuple[np.ndarray, np.ndarray]:
    """The `d` largest eigenvalues of a symmetric matrix, and eigenvectors with settled signs.

    Only the lower triangle is read. The partial solver is used below that `share` of the size.
    """
    m = len(A)
    values, vectors = linalg.eigh(A, subset_by_index=(m - d, m - 1) if d < share * m else None)
    if len(values) < d:  # the partial solver can also come back short when eigenvalues tie
        values, vectors = linalg.eigh(A)
    return values[::-1][:d], svd_flip(vectors[:, ::-1][:, :d].copy(), None)[0]
