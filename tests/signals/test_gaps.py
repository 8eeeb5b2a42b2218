from dataclasses import replace

import numpy as np
import pytest
from support.recordings import swinging_markers

from brachia.signals.gaps import Gap, fill_gaps


def with_gaps(markers, *gaps):
    positions = markers.positions.copy()
    for marker, first, stop in gaps:
        positions[first:stop, marker] = np.nan
    return replace(markers, positions=positions)


@pytest.mark.parametrize("rate", [30, 100, 1000])
def test_a_tenth_of_a_second_is_filled_to_a_millimetre_at_any_rate(rate):
    whole = swinging_markers(rate, rate=rate)
    first, frames = rate // 3, rate // 10
    filling = fill_gaps(with_gaps(whole, (1, first, first + frames)))
    assert [gap.frames for gap in filling.filled] == [frames]
    assert np.abs(filling.markers.positions - whole.positions).max() < 1e-3


def test_long_gaps_and_gaps_at_the_ends_are_listed_and_left_empty():
    markers = with_gaps(swinging_markers(), (0, 0, 2), (1, 10, 21), (2, 20, 22), (2, 49, 50))
    filling = fill_gaps(markers)
    assert filling.filled == (Gap("m2", 0.2, 0.21, 2),)
    assert filling.left == (
        Gap("m0", 0, 0.01, 2),
        Gap("m1", 0.1, 0.2, 11),
        Gap("m2", 0.49, 0.49, 1),
    )
    assert fill_gaps(filling.markers).left == filling.left
    assert str(filling.left[1]) == "m1 from 0.1 to 0.2 s"


def test_gaps_next_to_each_other_and_to_the_ends_are_filled():
    whole = swinging_markers(12)
    filling = fill_gaps(with_gaps(whole, (0, 1, 3), (0, 4, 6), (0, 7, 11)))
    assert np.abs(filling.markers.positions - whole.positions).max() < 3e-3


@pytest.mark.parametrize("rate", [60, 200])
def test_a_tremor_is_carried_across_a_gap_in_any_phase(rate):
    whole = swinging_markers(3 * rate, rate=rate)
    tremor = 0.01 * np.sin(2 * np.pi * 8 * whole.time)[:, None, None]
    noise = np.random.default_rng(0).normal(0, 2e-4, whole.positions.shape)
    whole = replace(whole, positions=whole.positions + tremor + noise)
    for first in range(rate, rate + 8):
        filling = fill_gaps(with_gaps(whole, (0, first, first + rate // 10)))
        assert np.abs(filling.markers.positions - whole.positions).max() < 1.5e-3


def test_a_gap_that_hides_most_of_a_brief_tremor_is_left_but_not_one_in_noise():
    whole = swinging_markers(100)
    tremor = 0.01 * np.sin(2 * np.pi * 8 * whole.time)[:, None, None] * [[1], [0], [0]]
    tremor[:35] = tremor[55:] = 0
    noise = np.random.default_rng(0).normal(0, 0.003, whole.positions.shape)
    for added, count in ((tremor, 0), (noise, 1)):
        markers = replace(whole, positions=whole.positions + added)
        assert len(fill_gaps(with_gaps(markers, (0, 40, 50))).filled) == count


def test_a_neighbour_that_shares_a_tremor_shows_it_in_a_gap():
    whole = swinging_markers(100)
    tremor = 0.01 * np.sin(2 * np.pi * 8 * whole.time)[:, None, None]
    tremor[:35] = tremor[55:] = 0
    markers = replace(whole, positions=whole.positions + tremor)
    filled = fill_gaps(with_gaps(markers, (0, 40, 50))).markers
    assert np.abs(filled.positions - markers.positions).max() < 0.0005


def test_a_fill_does_not_magnify_noise():
    true = swinging_markers(400)
    noise = np.random.default_rng(0).normal(0, 0.001, true.positions.shape)
    gaps = [(0, first, first + 8) for first in range(30, 370, 40)]
    filled = fill_gaps(with_gaps(replace(true, positions=true.positions + noise), *gaps)).markers
    errors = [(filled.positions - true.positions)[first:stop, 0] for _, first, stop in gaps]
    assert np.std(errors) < 0.001


def test_a_gap_in_a_jump_of_the_clock_is_long():
    markers = with_gaps(swinging_markers(), (0, 20, 21))
    jumping = replace(markers, time=markers.time + (markers.time > 0.205))
    assert not fill_gaps(jumping).filled
