"""Small dense linear algebra."""

from brachia.engine.jit import Matrix, Vector, inline_kernel, kernel

# A pivot this small beside its diagonal entry is rounding error: its row repeats earlier ones.
_NEGLIGIBLE_PIVOT = 1e-13


@inline_kernel
def fill(vector: Vector, value: float) -> None:
    for i in range(len(vector)):
        vector[i] = value


@inline_kernel
def copy(source: Vector, target: Vector) -> None:
    """As many elements as `target` holds."""
    for i in range(len(target)):
        target[i] = source[i]


@inline_kernel
def inner(a: Vector, b: Vector) -> float:
    """Over as many elements as `a` holds."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inline_kernel
def add_scaled(target: Vector, factor: float, source: Vector) -> None:
    """Over as many elements as `target` holds."""
    for i in range(len(target)):
        target[i] += factor * source[i]


@kernel
def add_square(matrix: Matrix, weight: float, vector: Vector) -> None:
    """Add ``weight · vector · vectorᵀ`` to the lower triangle, if the weight is positive."""
    add_square_within(matrix, weight, vector, 0, len(matrix))


@inline_kernel
def add_square_within(matrix: Matrix, weight: float, vector: Vector, first: int, stop: int) -> None:
    """`add_square`, for a vector that is zero outside ``first:stop``."""
    if weight > 0.0:
        for i in range(first, stop):
            if vector[i]:
                add_scaled(matrix[i][first : i + 1], weight * vector[i], vector[first:])


@kernel
def factor_ldl(matrix: Matrix) -> int:
    """Overwrite a symmetric matrix, given by its lower triangle, with L and 1/D of L·D·Lᵀ.

    Rows without a positive pivot are left out of later solutions. Returns how many there were.
    """
    dropped = 0
    for i in range(len(matrix)):
        row = matrix[i]
        for j in range(i):
            row[j] -= inner(row[:j], matrix[j])
        pivot = row[i]
        for j in range(i):
            scaled = row[j] * matrix[j, j]
            pivot -= scaled * row[j]
            row[j] = scaled
        if pivot > _NEGLIGIBLE_PIVOT * abs(row[i]):
            row[i] = 1.0 / pivot
        else:
            row[i] = 0.0
            dropped += 1
    return dropped


@kernel
def ldl_square(factors: Matrix, x: Vector) -> float:
    """xᵀ·A·x, for the matrix A of these factors."""
    total = 0.0
    for i in range(len(factors)):
        projection = x[i]
        for j in range(i + 1, len(factors)):
            projection += factors[j, i] * x[j]
        total += projection * projection / factors[i, i]
    return total


@kernel
def solve_ldl(factors: Matrix, x: Vector) -> None:
    """Overwrite the right-hand side `x` with the solution."""
    size = len(factors)
    for i in range(size):
        x[i] -= inner(x[:i], factors[i])
    for i in range(size):
        x[i] *= factors[i, i]
    for i in range(size - 1, 0, -1):
        add_scaled(x[:i], -x[i], factors[i])
