"""The Runge-Kutta methods meet their order conditions, and are as stable as they are said to be."""

import numpy as np
import pytest

from brachia.engine.integrate.tableau import L_STABLE_TABLEAU, STAGES, TABLEAU

both = pytest.mark.parametrize("tableau", [TABLEAU, L_STABLE_TABLEAU])


def growth(tableau, z):
    """Of y in one step of y' = z y."""
    return abs(np.linalg.solve(np.eye(STAGES) - z * tableau.weights, np.ones(STAGES))[-1])


@both
def test_the_order_is_three_and_the_stage_order_two(tableau):
    a, c = tableau.weights, tableau.nodes
    np.testing.assert_allclose([a @ c**0, a @ c], [c, c**2 / 2], atol=1e-14)
    assert a[-1] @ c**2 == pytest.approx(1 / 3)


@both
def test_the_stiffest_modes_are_damped_wholly(tableau):
    assert growth(tableau, -1e9) < 1e-7


@pytest.mark.parametrize(("tableau", "degrees"), [(TABLEAU, 75), (L_STABLE_TABLEAU, 90)])
def test_the_sector_of_stability(tableau, degrees):
    edge = -np.logspace(-2, 4, 200) * np.exp(1j * np.radians(degrees))
    assert max(growth(tableau, z) for z in edge) <= 1 + 1e-12


def test_the_l_stable_method_is_kennedy_and_carpenters():
    published = 1471266399579 / 7840856788654, -4482444167858 / 7529755066697
    np.testing.assert_allclose(L_STABLE_TABLEAU.weights[-1, :2], published)


@both
def test_a_jump_in_the_rates_shows_wherever_it_falls(tableau):
    for node in np.sort(tableau.nodes)[1:]:
        rates = tableau.nodes >= node
        assert np.hypot(tableau.error @ rates, tableau.roughness @ rates) > 0.005
