import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support.recordings import MOT, names, ramp_table, rising_times, saved

import brachia as br


@st.composite
def tables(draw):
    time, columns = draw(rising_times), draw(names)
    values = draw(
        arrays(float, (len(time), len(columns)), elements=st.floats(allow_infinity=False))
    )
    return br.Table(time, columns, values, draw(st.sampled_from([None, True, False])))


@pytest.mark.parametrize("suffix", [".sto", ".mot", ".csv"])
@given(table=tables())
def test_a_round_trip_is_exact(table, suffix, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / f"table{suffix}"
    table.write(path)
    back = br.read_table(path)
    assert back.names == table.names
    assert np.array_equal(back.time, table.time)
    assert np.array_equal(back.values, table.values, equal_nan=True)
    assert suffix == ".csv" or back.in_degrees is table.in_degrees


def test_a_table_of_many_blocks_comes_back_exactly(tmp_path):
    values = np.random.default_rng(0).normal(size=(40, 3000)).T
    table = br.Table(np.arange(3000) / 120, map(str, range(40)), values)
    table.write(tmp_path / "a.sto")
    assert np.array_equal(br.read_table(tmp_path / "a.sto").values, values)


def test_only_a_mot_file_turns_angles_into_degrees(tmp_path):
    table = ramp_table(in_degrees=False, angles={"elbow"})
    for suffix, factor in {".mot": 180 / np.pi, ".sto": 1, ".csv": 1}.items():
        table.write(tmp_path / f"a{suffix}")
        back = br.read_table(tmp_path / f"a{suffix}")
        assert back.in_degrees is (suffix == ".mot")
        assert back.names == table.names
        assert back.values == pytest.approx(table.values * (factor, 1))


@pytest.mark.parametrize(
    ("header", "in_degrees"),
    [
        ("inDegrees = No\nAngles are in degrees.\nendheader\ntime\ta", False),
        ("Angles are in degrees.\nendheader\ntime\ta", True),
        ("nRows=1\nendheader\ntime\ta", None),
        ("time\ta [°]", True),
        ("time\ta\ns\trad", False),
    ],
)
def test_degrees_are_known_only_when_the_file_says(header, in_degrees, tmp_path):
    table = br.read_table(saved(tmp_path, "a.mot", f"{header}\n0\t1\n"))
    assert (table.names, table.in_degrees) == (("a",), in_degrees)


def test_degrees_and_radians_together_are_refused(tmp_path):
    with pytest.raises(br.InputError, match="both degrees and radians"):
        br.read_table(saved(tmp_path, "a.csv", "time,a (deg),b (rad)\n0,1,2\n"))


def test_a_repeated_time_is_dropped_or_becomes_a_step(tmp_path):
    table = br.read_table(saved(tmp_path, "a.csv", "time,a\n0,1\n0,1\n1,1\n1,9\n1,3\n2,3\n"))
    assert len(table) == 4
    assert table.resample([0.5, 1, 1.001, 2])["a"].tolist() == [1, 1, 3, 3]
    assert table.notes == ("the time repeats in 3 of the rows",)


def test_the_reader_notes_what_it_put_right(tmp_path):
    text = MOT.replace("=3", "=4").replace("épaule", "elbow").replace("2.5", "")
    table = br.read_table(saved(tmp_path, "a.mot", text))
    assert table.label == "a.mot"
    assert table.notes == (
        "the header gives 4 rows, but the file holds 3",
        "the header gives 4 columns, but names 3",
        "empty or NaN cells: 1",
        "names repeat; the later ones are read as elbow_2",
    )


def test_a_name_is_never_a_formula_in_a_spreadsheet(tmp_path):
    formulas = ("=1+1", "+a", "-a", "@a", "'=a")
    br.Table([0], formulas, np.zeros((1, 5))).write(tmp_path / "a.csv")
    with (tmp_path / "a.csv").open() as file:
        assert next(csv.reader(file))[1:] == ["'" + name for name in formulas]
    assert br.read_table(tmp_path / "a.csv").names == formulas


@pytest.mark.parametrize(("name", "value"), [("a\tb", 0), ("a\n", 0), ("", 0), ("a", np.inf)])
def test_what_a_file_could_not_give_back_is_not_written(name, value, tmp_path):
    with pytest.raises(br.InputError, match="cannot be written"):
        br.Table([0], [name], [[value]]).write(tmp_path / "a.sto")
    assert not list(tmp_path.iterdir())


def test_a_name_that_looks_like_a_guarded_formula_keeps_its_apostrophe(tmp_path):
    br.Table([0], ["'-"], [[0]]).write(tmp_path / "a.mot")
    assert br.read_table(tmp_path / "a.mot").names == ("'-",)
