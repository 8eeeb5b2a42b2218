"""Synthetic tables whose times have too few digits, and whose frames are not numbered."""

import numpy as np
import pytest

import brachia as br


def written(path, time, true_time, form="{:.2f}".format):
    rows = (
        f"{form(t)},{np.sin(3 * x):.7f},{x**2:.7f}\n" for t, x in zip(time, true_time, strict=True)
    )
    path.write_text("time,a,b\n" + "".join(rows))
    return path


@pytest.mark.parametrize("rate", [30, 60, 96, 120, 200, 240])
@pytest.mark.parametrize("lost", [[40], [9, 31, 32, 50, 66], range(40, 46)])
def test_lost_frames_are_found_among_rounded_times(tmp_path, rate, lost):
    time = np.delete(np.arange(int(3 * rate)), lost) / rate
    table = br.read_table(written(tmp_path / "a.csv", time, time))
    assert np.ptp(table.time - time) < 0.002
    assert "the times are rounded" in table.notes[0]


def test_a_video_rate_is_told_from_the_whole_one(tmp_path):
    time = np.delete(np.arange(1500), [100, 700]) * 1.001 / 60
    assert np.ptp(br.read_table(written(tmp_path / "a.csv", time, time)).time - time) < 1e-6


@pytest.mark.parametrize("rate", [60, 96, 120, 200])
def test_so_is_a_duplicated_row(tmp_path, rate):
    time = np.arange(3 * rate) / rate
    doubled = np.insert(time, 70, time[70])
    assert np.ptp(br.read_table(written(tmp_path / "a.csv", doubled, doubled)).time - time) < 1e-6


@pytest.mark.parametrize(
    "form", ["{:.4g}".format, "{:.1f}".format, lambda t: float(np.float32(round(t, 2)))]
)
def test_other_ways_of_rounding(tmp_path, form):
    time = 9 + np.arange(300) / 96
    assert np.ptp(br.read_table(written(tmp_path / "a.csv", time, time, form)).time - time) < 1e-6


@pytest.mark.parametrize("lost", [range(9, 300, 10), range(24, 300, 25), [17, 60, 61, 140, 202]])
def test_exact_times_with_lost_frames_stay(tmp_path, lost):
    time = np.delete(np.arange(300), lost) / 100
    table = br.read_table(written(tmp_path / "a.csv", time, time))
    assert table.time == pytest.approx(time, abs=1e-12)
    assert table.notes == ()


def test_shared_times_that_no_clock_explains_are_refused(tmp_path):
    time = np.linspace(0, 1.5, 1000) ** 2
    with pytest.raises(br.InputError, match="most rows share their time"):
        br.read_table(written(tmp_path / "a.csv", time, time))


@pytest.mark.parametrize("rate", [2000, 1925.926])
def test_noise_is_not_taken_for_lost_frames(tmp_path, rate):
    time, noise = np.arange(8000) / rate, np.random.default_rng(0).normal(size=8000)
    table = br.read_table(written(tmp_path / "emg.csv", time, noise, "{:.3f}".format))
    assert np.ptp(np.diff(table.time)) < 1e-9


def exported(path, rate, rows, numbers, positions):
    """With times rounded to 0.01 s, and frame numbers unless `numbers` is None."""
    lines = ["time,a_x (mm),a_y (mm),a_z (mm)"]
    lines += [f"{row / rate:.2f}," + ",".join(map(str, positions[row])) for row in rows]
    if numbers is not None:
        lines = [f"{n},{line}" for n, line in zip(["frame", *numbers], lines, strict=True)]
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize("rate", [60, 120, 240, 360, 500])
@pytest.mark.parametrize("copies", [[100], [100, 100], [98, 99, 100]])
@pytest.mark.parametrize("numbering", ["none", "repeated", "counted"])
def test_repeated_rows_of_markers_are_dropped(tmp_path, rate, copies, numbering):
    time = np.arange(3 * rate) / rate
    positions = 1000 + 300 * np.sin(np.outer(time, [1, 2, 3]))
    rows = np.insert(np.arange(len(time)), 101, copies)
    numbers = {"none": None, "repeated": rows, "counted": range(len(rows))}[numbering]
    markers = br.read_markers(exported(tmp_path / "a.csv", rate, rows, numbers, positions))
    assert markers.time == pytest.approx(time, abs=1e-6)
    assert markers.positions[:, 0] == pytest.approx(positions / 1000)


@pytest.mark.parametrize("is_numbered", [False, True])
def test_a_frame_that_equals_the_last_by_chance_stays(tmp_path, is_numbered):
    rows = np.arange(1500)
    positions = 1000 + 300 * np.sin(np.outer(rows / 500, [1, 2, 3]))
    positions[701] = positions[700]
    path = exported(tmp_path / "a.csv", 500, rows, rows if is_numbered else None, positions)
    assert br.read_markers(path).time == pytest.approx(rows / 500, abs=1e-6)
