"""MRNF as one would first write it: a sparse solve, a loop over patches and a general QP solver.

It is the baseline for speed, and the tests check the fast forms against it.
"""

# mypy: disable-error-code="import-untyped, import-not-found"

import itertools
from typing import Any

import numpy as np
import osqp
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import spsolve

from sketchmodel.mrnf.exemplars import Blending
from sketchmodel.mrnf.field import NeuralField, Potentials
from sketchmodel.mrnf.patches import PATCH, STRIDE

Array = NDArray[np.floating[Any]]


def gaussian(field: NeuralField, potentials: Potentials) -> tuple[Any, Array]:
    """The precision matrix and the mean of the first picture's field."""
    alpha, beta = (each.detach().exp().numpy() for each in (field.log_alpha, field.log_beta))
    neurons, across, down = (each[0].detach().numpy() for each in potentials)
    height, width = neurons.shape[1:]
    differences = sparse.vstack(
        [
            sparse.kron(sparse.eye(height), np.diff(np.eye(width), axis=0), "csr"),
            sparse.kron(np.diff(np.eye(height), axis=0), sparse.eye(width), "csr"),
        ]
    )
    precision = 2 * (alpha.sum() * sparse.eye(height * width) + beta * differences.T @ differences)
    edges = np.concatenate([across.ravel(), down.ravel()])
    linear = 2 * (alpha @ neurons.reshape(len(alpha), -1) + beta * differences.T @ edges)
    return precision, spsolve(precision.tocsc(), linear).reshape(height, width)


def search(pairs: Array, target: Array, blending: Blending) -> Array:
    """Tries every pair at every shift. Shapes are those of `Exemplars.candidates`."""
    radius = blending.radius
    padded = np.pad(pairs, ((0, 0), (0, 0), (radius, radius), (radius, radius)), "edge")
    patches = sliding_window_view(padded, (PATCH, PATCH), (2, 3))
    weights = np.array([blending.photo_weight, blending.sketch_weight], np.float32)
    rows, columns = (size // STRIDE - 1 for size in target.shape[1:])
    found = []
    for y, x in itertools.product(STRIDE * np.arange(rows), STRIDE * np.arange(columns)):
        near = patches[:, :, y : y + 2 * radius + 1, x : x + 2 * radius + 1]
        near = near.transpose(0, 2, 3, 1, 4, 5).reshape(len(pairs), -1, 2, PATCH**2)
        errors = near - target[:, y : y + PATCH, x : x + PATCH].reshape(2, -1)
        costs = np.einsum("pslf,pslf->psl", errors, errors) @ weights
        best = np.argsort(costs.min(1))[: blending.candidates]
        found.append(near[best, costs[best].argmin(1)])
    return np.array(found).reshape(rows, columns, -1, 2, PATCH, PATCH)


def blend(candidates: Array, target: Array, blending: Blending, tolerance: float = 1e-3) -> Array:
    """The blended patches, (rows, columns, PATCH, PATCH). The tolerance is OSQP's default."""
    wanted = sliding_window_view(target, (PATCH, PATCH), (1, 2))[:, ::STRIDE, ::STRIDE]
    wanted = wanted.transpose(1, 2, 0, 3, 4)
    if blending.field_cost:
        candidates = np.concatenate([candidates, wanted[:, :, None]], 2)
    rows, columns, count = candidates.shape[:3]
    total = rows * columns
    photos, sketches = (
        sparse.block_diag(list(layer.reshape(total, count, -1).mT), "csr", dtype=float)
        for layer in np.moveaxis(candidates, 3, 0)
    )
    pixels = np.arange(total * PATCH**2).reshape(rows, columns, PATCH, PATCH)
    first = np.concatenate([pixels[:, :-1, :, STRIDE:], pixels[:-1, :, STRIDE:]], None)
    second = np.concatenate([pixels[:, 1:, :, :STRIDE], pixels[1:, :, :STRIDE]], None)
    seams = sketches[first] - sketches[second]
    last = np.arange(total * count) % count == count - 1
    quadratic = seams.T @ seams + sparse.diags(last * float(blending.field_cost or 0))
    linear = np.zeros(total * count)
    fidelities = ((blending.photo_weight, photos), (blending.sketch_weight, sketches))
    for layer, (weight, matrix) in enumerate(fidelities):
        quadratic += weight * matrix.T @ matrix
        linear -= weight * matrix.T @ wanted[:, :, layer].ravel()
    sums = sparse.kron(sparse.eye(total), np.ones((1, count)))
    solver = osqp.OSQP()
    solver.setup(
        sparse.triu(quadratic, format="csc"),
        linear,
        sparse.vstack([sums, sparse.eye(total * count)], "csc"),
        np.concatenate([np.ones(total), np.zeros(total * count)]),
        np.ones(total + total * count),
        eps_abs=tolerance,
        eps_rel=tolerance,
        verbose=False,
    )
    return np.reshape(sketches @ solver.solve(raise_error=True).x, pixels.shape)
