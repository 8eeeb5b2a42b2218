import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.recordings import ramp_table

from brachia import InputError, Table


def test_columns_are_reached_by_name():
    table = ramp_table()
    assert len(table) == 11
    assert "elbow" in table
    assert "wrist" not in table
    assert table["slide"] == pytest.approx(1 - table.time)
    with pytest.raises(InputError, match="no column 'elbw'; choose from: elbow"):
        table["elbw"]


def test_select_orders_the_columns_and_keeps_only_their_angles():
    table = ramp_table(angles={"elbow"})
    assert table.select(["slide", "elbow"]).values[0].tolist() == [1, 0]
    assert table.select(["slide"]).angles == frozenset()


@given(st.sampled_from([30, 60, 100, 120, 1000]), st.integers(0, 50), st.integers(0, 50))
def test_between_keeps_both_end_frames_of_a_range_given_to_the_millisecond(rate, first, more):
    table = ramp_table(101, rate)
    start, end = table.time[[first, first + more]]
    assert len(table.between(round(start, 3), round(end, 3))) == more + 1
    assert len(table.between(start + 1e-12, end + 2e-12)) == more + 1


def test_between_takes_no_frame_that_is_really_outside():
    assert ramp_table().between(0.11, 0.39).time.tolist() == [0.2, 0.3]
    assert ramp_table().between(None, 0.1).time.tolist() == [0, 0.1]
    assert ramp_table().between(0.9, 5).time.tolist() == [0.9, 1]


@pytest.mark.parametrize("span", [(2, 3), (-2, -1), (0.5, 0.2), (0.42, 0.48), (np.nan, 1)])
def test_an_empty_range_is_refused_with_the_span_of_the_data(span):
    with pytest.raises(InputError, match="run from 0 to 1 s"):
        ramp_table().between(*span)


def test_resample_is_linear_and_holds_the_ends():
    assert ramp_table().resample([-1, 0.25, 9])["elbow"] == pytest.approx([0, 0.5, 2])


@pytest.mark.parametrize(
    ("time", "names", "cause"),
    [
        ([0, 0], "ab", "must rise"),
        ([0, np.nan], "ab", "frame 2 has no time"),
        ([0, 1], "aa", "repeat: a"),
        ([0, 1], "abc", "shape"),
        ([], "ab", "at least one"),
    ],
)
def test_an_inconsistent_table_is_refused(time, names, cause):
    with pytest.raises(InputError, match=cause):
        Table(time, names, np.zeros((2, 2)))


def test_a_table_pickles_and_converts_to_pandas():
    pytest.importorskip("pandas")
    frame = pickle.loads(pickle.dumps(ramp_table())).to_pandas()
    assert frame.loc[0.5, "elbow"] == 1
