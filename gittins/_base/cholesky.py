"""Small positive definite systems, for kernels. Numba's own linear algebra would need SciPy's LAPACK at run time."""

import math

from numba import uint64

from gittins._base.arrays import Floats
from gittins._base.jit import kernel


@kernel
def factor(matrix: Floats) -> float:
    """Overwrite the upper triangle of A with U, where A = UᵀU. Returns log det U."""
    size, log_determinant, product = len(matrix), 0.0, 1.0
    for k in range(size):
        pivot = math.sqrt(max(matrix[k, k], 1e-9))
        product *= pivot
        if not 1e-100 < product < 1e100:
            log_determinant, product = log_determinant + math.log(product), 1.0
        matrix[k, k], inverse = pivot, 1.0 / pivot
        for j in range(k + 1, size):
            matrix[k, uint64(j)] *= inverse
        for i in range(k + 1, size):
            scale = matrix[k, i]
            for j in range(i, size):
                matrix[uint64(i), uint64(j)] -= scale * matrix[uint64(k), uint64(j)]
    return log_determinant + math.log(product)


@kernel
def forward(upper: Floats, vector: Floats) -> float:
    """Overwrite b with U⁻ᵀb. Returns its squared length, which is bᵀA⁻¹b."""
    squares = 0.0
    for k in range(len(vector)):
        vector[k] = solved = vector[k] / upper[k, k]
        squares += solved * solved
        for j in range(k + 1, len(vector)):
            vector[uint64(j)] -= solved * upper[uint64(k), uint64(j)]
    return squares


@kernel
def backward(upper: Floats, vector: Floats) -> None:
    """Overwrite y with U⁻¹y. After `forward`, that gives A⁻¹b."""
    for k in range(len(vector) - 1, -1, -1):
        rest = vector[k]
        for j in range(k + 1, len(vector)):
            rest -= upper[uint64(k), uint64(j)] * vector[uint64(j)]
        vector[k] = rest / upper[k, k]
