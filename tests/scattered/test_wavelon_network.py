import numpy as np
import pytest

from wavefit import mothers
from wavefit.scattered import Network, levenberg_marquardt
from wavefit.scattered.growth import Fit, _removal_costs
from wavefit.scattered.refinement import Samples, products
from wavefit.scattered.table import SHAPE, SHIFT, TERM, WEIGHT

X = np.random.default_rng(0).uniform(-1, 1, (600, 2))  # more than one block
ROWS = [
    (WEIGHT, 0, 0, 0.3),
    (WEIGHT, 1, 0, -1.0),
    (WEIGHT, 2, 1, 0.7),
    (WEIGHT, 2, 0, 1.5),
    (SHIFT, 0, 0, 0.2),
    (TERM, 1, 0, 2.0),
    (TERM, 2, 2, -1.0),
    (SHIFT, 1, 0, 0.1),
    (TERM, 2, 0, 0.7),
    (SHAPE, 0, 0, 4.0),
    (SHAPE, 1, 0, 6.0),
]
NETWORK = Network(2, ("step", "beta1"), np.array([r[:3] for r in ROWS]), np.array([r[3] for r in ROWS]))


def test_the_table_means_what_it_says():
    a, b = X.T
    wavelon = mothers.get("step")(0.2 + 2 * a - b * b) * mothers.get("beta1")(0.1 + 0.7 * b, 4.0, 6.0)
    expected = 0.3 - a + 0.7 * a * b + 1.5 * b * wavelon
    np.testing.assert_allclose(NETWORK(X), expected, atol=1e-13)


def test_derivatives_match_differences():
    moved = [NETWORK.with_parameters(NETWORK.parameters + h) for h in 1e-6 * np.eye(len(ROWS))]
    np.testing.assert_allclose(NETWORK.jacobian(X).T, [(n(X) - NETWORK(X)) / 1e-6 for n in moved], atol=1e-4)
    slopes = [(NETWORK(X + h) - NETWORK(X - h)) / 2e-6 for h in 1e-6 * np.eye(2)]
    np.testing.assert_allclose(NETWORK.gradient(X).T, slopes, atol=1e-7)


@pytest.mark.parametrize("name", ["bump", "cosine", "morlet", "ramp", "step"])
def test_compiled_mothers_agree_with_numpy(name):
    u, mother, network = np.linspace(-60, 60, 2001), mothers.get(name), Network.tensor(name, [[0.0]], 1.0)
    np.testing.assert_allclose(network(u), mother(u), atol=1e-13)
    np.testing.assert_allclose(network.gradient(u), mother.slope(u, np), atol=1e-13)


def test_a_user_can_add_a_mother(monkeypatch):
    monkeypatch.setattr(mothers, "MOTHERS", dict(mothers.MOTHERS))
    mothers.add(
        "witch", mothers.Mother(lambda u, xp: 1 / (1 + u * u), lambda u, xp: -2 * u / (1 + u * u) ** 2)
    )
    assert Network.tensor("witch", [[1.0]], 2.0)(3.0) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("row", "entry"), [(0, (TERM, 1, 0)), (5, (TERM, 3, 0)), (4, (SHIFT, 2, 0)), (9, (TERM, 1, 0))]
)
def test_a_damaged_table_is_refused(row, entry):
    layout = NETWORK.layout.copy()
    layout[row] = entry
    with pytest.raises(ValueError, match="layout"):
        Network(2, NETWORK.mothers, layout, NETWORK.parameters)


def test_products_match_blas():
    A, B = np.random.default_rng(1).normal(size=(2, 7, 33))
    np.testing.assert_allclose(products(A, B[:5]), A @ B[:5].T, atol=1e-13)


def test_gains_are_those_of_a_full_refit():
    y = np.sin(3 * X[:, 0]) * X[:, 1] + np.exp(X[:, 0])
    start = Network.affine([0, 0, 0], ("bump",))
    fit, pool = Fit(start, Samples.of(X, y)).refined(start, 5), Network.tensor("bump", X[:5], 0.5)
    ridge = np.diag(np.append(fit.precisions, 2 * fit.dispersion))

    def cost(A):
        gram = A.T @ A + ridge[: A.shape[1], : A.shape[1]]
        return y @ y - y @ A @ np.linalg.solve(gram, A.T @ y)

    affine = start.columns(X)
    expected = [cost(affine) - cost(np.column_stack([affine, column])) for column in pool.columns(X).T]
    np.testing.assert_allclose(fit.gains(pool)[0] * fit.dispersion, expected, rtol=1e-6)


def test_a_wavelons_removal_cost_holds_its_own_parameters():
    root = np.triu(np.random.default_rng(2).normal(size=(11, 11))) + 3 * np.eye(11)
    expected = 1.5**2 * np.linalg.inv((root @ root.T)[3:, 3:])[0, 0]
    assert _removal_costs(NETWORK.layout, NETWORK.parameters, root, 1.0)[3] == pytest.approx(expected)


def test_levenberg_marquardt_solves_rosenbrock():
    def residuals(p):
        return np.array([1 - p[0], 10 * (p[0] ** 2 - p[1])])

    def linearise(p):
        J = np.array([[1, 0], [-20 * p[0], 10]])
        return J.T @ J, J.T @ residuals(p)

    found = levenberg_marquardt(lambda p: residuals(p) @ residuals(p), linearise, np.array([-1.2, 1]))
    np.testing.assert_allclose(found, 1, atol=1e-8)
