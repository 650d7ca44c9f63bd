"""Find a table's dependent columns, and coordinates in which the others are orthogonal."""

import math

import numpy as np

from mcsim.contracts import Floats
from mcsim.errors import InputError
from mcsim.kernels.jit import kernel
from mcsim.methods.regression.least_squares import EPSILON, RESIDUALS, normal_equations

# A column is dependent if the others leave no more than this share of its length, as in R's lm.
_COLLINEAR = 1e-7

# Rows with two values beyond this many units can make their columns look collinear.
_FAR = 1e3


def orthogonalise(
    table: Floats, offsets: Floats, robustly: bool, spare: Floats
) -> tuple[Floats, dict[int, np.ndarray]]:
    """The matrix B for which X B has orthogonal columns, the first of them still all ones.

    Also returns, for each column left out, the predictors that determine it (from 0). `offsets` are
    the columns' centres, in their units. If `robustly`, far rows do not count. `spare` is a table
    of the same shape to work in.
    """
    excess = _excess(table)
    # Shrinking the far rows does not change the rank.
    triangle = _triangle(table, excess**-2, spare)
    kept, dependent = _independent_columns(triangle, offsets)
    if not robustly and excess.max() > 1:
        triangle = _triangle(table, table[0], spare)
    triangle = np.asarray(np.linalg.qr(triangle[:, kept], mode="r"))
    if (np.abs(triangle.diagonal()) < 1e-11 * np.linalg.norm(triangle, axis=0)).any():
        raise _hidden_by(int(excess.argmax()))
    basis = np.zeros((len(offsets), len(kept)))
    basis[kept] = np.linalg.inv(triangle) * triangle[0, 0]
    return basis, dependent


def undetermined(table: Floats, weights: Floats, advice: str) -> InputError:
    """The reason why the rows with these weights do not determine the coefficients."""
    excess = _excess(table) * (np.abs(weights) > 1e-3)
    if excess.max() > _FAR:
        return _hidden_by(int(excess.argmax()))
    return InputError(
        "the rows that this fit gives weight to do not determine every coefficient: they are too "
        f"few, or a predictor is constant or collinear among them{advice}"
    )


def _hidden_by(row: int) -> InputError:
    return InputError(
        f"the predictors of row {row + 1} are so large that rounding hides the other rows from "
        "this fit; correct or remove that row"
    )


@kernel
def _excess(table: Floats) -> Floats:
    """How many times each row's second largest value exceeds `_FAR`; at least 1."""
    largest, second = np.zeros(table.shape[1]), np.ones(table.shape[1])
    for j in range(len(table) - 2):
        for i in range(len(largest)):
            size = abs(table[j, i]) * (1 / _FAR)
            second[i] = max(second[i], min(largest[i], size))
            largest[i] = max(largest[i], size)
    return second


def _triangle(table: Floats, weights: Floats, spare: Floats) -> Floats:
    """R of the weighted columns' QR decomposition, by shifted Cholesky QR.

    The first factor makes the columns roughly orthogonal, and the second repairs its errors.
    """
    p = len(table) - 2
    shift = 100 * p * EPSILON * np.eye(p)
    products = normal_equations(table, weights)[:p, :p]
    sizes = np.sqrt(products.diagonal())
    units = np.where(sizes, sizes, 1.0)
    first = np.linalg.cholesky(products / np.outer(units, units) + shift)
    np.matmul(np.linalg.inv(first) / units, table[:RESIDUALS], out=spare[:RESIDUALS])
    second = np.linalg.cholesky(normal_equations(spare, weights)[:p, :p] + shift)
    return (first @ second).T * sizes


def _independent_columns(
    triangle: Floats, offsets: Floats
) -> tuple[list[int], dict[int, np.ndarray]]:
    """Gram-Schmidt from left to right, passing over the columns that add nothing."""
    p, sizes = len(triangle), np.linalg.norm(triangle, axis=0)
    rounding = 4 * EPSILON * sizes[0] * np.abs(offsets)
    kept, dependent = [0], {}
    # The columns times `mixing` are the orthonormal `axes`.
    axes, mixing = np.zeros((2, p, p))
    axes[:, 0], mixing[0, 0] = triangle[:, 0] / sizes[0], 1 / sizes[0]
    for j in range(1, p):
        along = axes.T @ triangle[:, j]
        along += axes.T @ (triangle[:, j] - axes @ along)
        rest, parts = triangle[:, j] - axes @ along, mixing @ along
        size = math.sqrt(rest @ rest)
        # Columns far from 0 have lost digits, so a true dependence holds less exactly.
        blur = min(rounding[j] + np.abs(parts) @ rounding, 1e-4 * sizes[j])
        if size > max(_COLLINEAR * sizes[j], blur):
            kept.append(j)
            parts[j] = -1.0
            axes[:, j], mixing[:, j] = rest / size, -parts / size
        else:
            dependent[j - 1] = np.flatnonzero(np.abs(parts[1:]) * sizes[1:] > 1e-4 * sizes[j])
    return kept, dependent
