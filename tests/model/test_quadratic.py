import numpy as np
import pytest
from scipy.optimize import nnls

from fastcard.model.cholesky import SingularError, solve
from fastcard.model.quadratic import Constraints, constrained_step


def test_solve_matches_lapack_and_refuses_a_singular_matrix():
    random = np.random.default_rng(0)
    root, right = random.normal(size=(40, 37)), random.normal(size=(3, 37))
    np.testing.assert_allclose(solve(root.T @ root, right), np.linalg.solve(root.T @ root, right.T).T, rtol=1e-8)
    with pytest.raises(SingularError):
        solve(root @ root.T, np.ones(40))


@pytest.mark.parametrize("seed", range(150))
def test_a_step_meets_the_optimality_conditions(seed):
    """Limits come from a few values around a feasible point, so ties, cycles and redundant constraints are common."""
    random = np.random.default_rng(seed)
    size = random.integers(2, 14)
    inside = random.choice([0.0, 0.1, 0.3], size)
    low = inside - random.choice([0, 0.1, np.inf, np.inf], size)
    high = inside + random.choice([0, 0.7, np.inf, np.inf], size)
    pairs = [(a, b) for a, b in random.integers(size, size=(2 * size, 2)) if a != b and inside[a] >= inside[b]]
    limits = Constraints(low, high, pairs)
    root = random.normal(size=(size + 1, size))
    hessian, gradient = root.T @ root, random.normal(size=size) * 3
    start = limits.admit(random.normal(size=size))

    x = constrained_step(hessian, gradient, start, limits)

    assert np.all((low <= x) & (x <= high)) and all(x[a] >= x[b] for a, b in pairs)
    unit = np.eye(size)
    exactly_active = [*unit[x == low], *-unit[x == high], *(unit[a] - unit[b] for a, b in pairs if x[a] == x[b])]
    pushes = np.column_stack([np.zeros(size), *exactly_active])
    assert nnls(pushes, hessian @ (x - start) - gradient)[1] < 1e-9
