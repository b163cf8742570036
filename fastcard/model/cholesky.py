"""Solve a positive definite system without LAPACK, whose threads fight the pool and change the last digits."""

import numpy as np
from numpy.typing import NDArray

from fastcard.jit import vector_kernel

Floats = NDArray[np.float64]

DEPENDENT = 1e-11
"""A column counts as a combination of the earlier ones when they leave less than this share of its diagonal."""


class SingularError(ArithmeticError):
    """The matrix has no inverse. Callers turn this into an error that names features."""


def solve(matrix: Floats, right: Floats) -> Floats:
    """matrix⁻¹ times a vector, or times each row of a matrix."""
    solution = np.array(right, dtype=np.float64, order="C", ndmin=2)
    if not _factor_and_substitute(np.array(matrix, dtype=np.float64, order="C"), solution):
        raise SingularError
    return solution.reshape(right.shape)


def product(matrix: Floats, vector: Floats) -> Floats:
    """matrix @ vector, without BLAS."""
    result: Floats = np.einsum("ij,j->i", matrix, vector)
    return result


@vector_kernel
def _factor_and_substitute(a: Floats, right: Floats) -> bool:
    size = len(a)
    for i in range(size):
        for j in range(i + 1):
            rest = a[i, j]
            for k in range(j):
                rest -= a[i, k] * a[j, k]
            if j < i:
                a[i, j] = rest / a[j, j]
            elif rest > DEPENDENT * a[i, i]:
                a[i, i] = rest**0.5
            else:
                return False
    for r in range(len(right)):
        for i in range(size):
            rest = right[r, i]
            for k in range(i):
                rest -= a[i, k] * right[r, k]
            right[r, i] = rest / a[i, i]
        for i in range(size - 1, -1, -1):
            value = right[r, i] / a[i, i]
            right[r, i] = value
            for k in range(i):
                right[r, k] -= a[i, k] * value
    return True
