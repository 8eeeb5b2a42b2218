"""Labs' exports, in the layouts of the programs that write them. All but one are synthetic."""

import struct
from dataclasses import replace

import numpy as np
import pytest
from support.data import data_file
from support.recordings import (
    ANIPOSE,
    DEEPLABCUT,
    DISCOVER,
    EMGWORKS,
    MOTIVE,
    NEXUS,
    NORAXON,
    TRC,
    VEC3,
    saved,
    swinging_markers,
)

import brachia as br
from brachia.signals.names import paired_names

METRES = np.array([[10.5, 1400.25, -30], [11.5, 1401.25, -31], [12.5, 1402.25, -32]]) / 1000
BARE = "wrist_x,wrist_y,wrist_z\n10.5,1400.25,-30\n11.5,1401.25,-31\n12.5,1402.25,-32\n"
RESAVES = {
    "clean": str,
    "tabs": lambda text: text.replace(",", "\t"),
    "european": lambda text: text.replace(",", ";").replace(".", ","),
    "padded": lambda text: text.replace("\n", ",,,\r\n"),
}


def markers_in(folder, text, **options):
    return br.read_markers(saved(folder, "a.csv", text), **options)


def table_in(folder, text, **options):
    return br.read_table(saved(folder, "a.csv", text), **options)


@pytest.mark.parametrize("resave", RESAVES)
@pytest.mark.parametrize(
    ("text", "name", "up"),
    [
        (NEXUS, "S1:wrist", "z"),
        (MOTIVE, "Arm:wrist", "y"),
        (DEEPLABCUT, "wrist", "y"),
        (ANIPOSE, "wrist", "y"),
        (BARE, "wrist", "y"),
        (BARE.replace("wrist_x,wrist_y,wrist_z", "x_16,y_16,z_16"), "16", "y"),
    ],
    ids=["Nexus", "Motive", "DeepLabCut", "Anipose", "no clock", "axis first"],
)
def test_markers(text, name, up, resave, tmp_path):
    has_clock = text in (NEXUS, MOTIVE)
    options = {"rate": 50} if has_clock else {"rate": 100, "units": "mm"}
    markers = markers_in(tmp_path, RESAVES[resave](text), **options)
    assert (markers.names, markers.up) == ((name,), up)
    assert markers.time == pytest.approx([0, 0.01, 0.02])
    assert markers[name] == pytest.approx(METRES)


def test_a_file_with_no_clock_asks_for_its_rate(tmp_path):
    for text in (BARE, DEEPLABCUT, ANIPOSE):
        with pytest.raises(br.InputError, match=r"no sampling rate.*--rate"):
            markers_in(tmp_path, text, units="mm")
    with pytest.raises(br.InputError, match="above 0 Hz"):
        table_in(tmp_path, BARE, rate=0)
    table = table_in(tmp_path, "Trial 3\n2020\nleft biceps\n" + "1.5\n" * 9, rate=1000)
    assert (table.names, table.time[-1]) == (("left biceps",), 0.008)


def test_with_no_clock_a_row_of_empty_cells_is_a_frame_and_an_empty_line_is_not(tmp_path):
    text = BARE + "\n1,2,3\n,,\n,,\n4,5,6\n7,8,9\n,,\n1,2,3\n,,\n"
    assert table_in(tmp_path, text, rate=1).time.tolist() == [0, 1, 2, 3, 6, 7, 9]


def test_opensims_markers_whole_and_flattened(tmp_path):
    flattened = VEC3.replace("Vec3", "double").replace(",", "\t")
    for text in VEC3, flattened.replace("wrist", "wrist_1\twrist_2\twrist_3"):
        assert markers_in(tmp_path, text)["wrist"] == pytest.approx(METRES)
    assert table_in(tmp_path, VEC3).names == ("wrist_1", "wrist_2", "wrist_3")
    with pytest.raises(br.InputError, match="no markers"):
        markers_in(tmp_path, "time,EMG_1,EMG_2,EMG_3\n0,1,2,3\n", units="m")


@pytest.mark.parametrize("resave", RESAVES)
@pytest.mark.parametrize(
    ("text", "names"),
    [
        (NEXUS, ["Biceps", "Triceps"]),
        (EMGWORKS, ["Biceps: EMG 1", "Biceps: ACC X 1"]),
        (DISCOVER, ["Biceps: EMG 1 (mV)", "Biceps: ACC X (G)"]),
        (NORAXON, ["RT BICEPS (uV)", "RT TRICEPS (uV)"]),
    ],
    ids=["Nexus", "EMGworks", "Discover", "Noraxon"],
)
def test_channels(text, names, resave, tmp_path):
    table = table_in(tmp_path, RESAVES[resave](text))
    assert list(table.names) == names
    assert table.time == pytest.approx(np.arange(5) / 200)
    assert table.values.T.tolist() == [[0.5, -1.5, 2.5, -3.5, 4.5], [1, 2, 3, 4, 5]]


def test_discover_without_its_time_columns_counts_at_each_channels_rate(tmp_path):
    header = (
        "Application:, Trigno\nBiceps (1)\nsensor mode: 4\nEMG 1 (mV), ACC (G)\n200 Hz, 100 Hz\n"
    )
    table = table_in(tmp_path, header + "0.005 s, 0.01 s\n1, 1\n2, 3\n3, 5\n4,\n5,\n")
    assert table.time == pytest.approx(np.arange(5) / 200)
    assert table["Biceps: EMG 1 (mV)"] == pytest.approx(table["Biceps: ACC (G)"])


def test_nexus_channels_that_say_little_take_their_devices_names(tmp_path):
    text = NEXUS.replace("EMG - Voltage,", "Trigno - Biceps,Trigno - Triceps")
    table = table_in(tmp_path, text.replace("Frame,Biceps,Triceps", "Frame,IM EMG1,IM EMG2"))
    assert table.names == ("Biceps.IM EMG1", "Triceps.IM EMG2")
    with pytest.raises(br.InputError, match="no Trajectories section; it has: Events, Devices"):
        markers_in(tmp_path, NEXUS.partition("Trajectories")[0])


def test_a_channel_of_discover_keeps_its_own_clock_in_any_order(tmp_path):
    header = "ACC (G),ACC Time Series (s),EMG (mV),EMG Time Series (s)\n"
    table = table_in(tmp_path, header + "1,0,1,0\n3,0.2,2,0.1\n,,3,0.2\n")
    assert (table.time.tolist(), table.values.T.tolist()) == ([0, 0.1, 0.2], [[1, 2, 3]] * 2)


def test_a_remark_typed_into_a_vendors_header_loses_nothing(tmp_path):
    remarked = NEXUS.replace("Subject,", "checked by hand\nSubject,", 1)
    assert markers_in(tmp_path, remarked).events == markers_in(tmp_path, NEXUS).events
    header = "Application:, Trigno\nBiceps (1)\nleft\nsensor mode: 4\nnew\nEMG (mV),A\n5 Hz,5 Hz\n"
    assert "Biceps: EMG (mV)" in table_in(tmp_path, header + "1, 1\n2, 3\n3, 5\n")


def test_events_are_read_and_survive_in_c3d(tmp_path):
    markers = markers_in(tmp_path, NEXUS)
    assert markers.events == ((0.01, "Start"), (0.02, "Right Grasp"))
    markers.write(tmp_path / "a.c3d")
    assert br.read_markers(tmp_path / "a.c3d").events == markers.events


@pytest.mark.parametrize(
    ("name", "first"),
    [("gait-pig.c3d", (0.57, "Left Foot Strike")), ("sgi_int.c3d", (0.38, "RHS"))],
)
def test_real_events_in_parameters_and_in_the_header(name, first):
    assert br.read_markers(next(data_file(".").rglob(name))).events[0] == first


def test_a_real_nexus_export():
    markers = br.read_markers(data_file("adl/ADL001/ADL001_static.csv"))
    assert (len(markers), len(markers.names), markers.time[0]) == (41, 49, 0.4)
    assert markers["ADL001:RSHO1"][0] == pytest.approx([0.107489082, -0.326895538, 0.378050079])


@pytest.mark.parametrize(("residual", "is_gap"), [(32768, True), (65535, True), (65536, False)])
def test_a_c3d_residual_may_be_an_unsigned_word(residual, is_gap, tmp_path):
    swinging_markers().write(tmp_path / "a.c3d")
    data = bytearray((tmp_path / "a.c3d").read_bytes())
    struct.pack_into("<f", data, 512 * (data[16] - 1) + 12, residual)
    assert np.isnan(br.read_markers(saved(tmp_path, "b.c3d", data)).positions[0, 0, 0]) == is_gap


@pytest.mark.parametrize("last", [20, 60, 65534])
def test_point_frames_counts_the_frames_and_not_the_header(last, tmp_path):
    swinging_markers().write(tmp_path / "a.c3d")
    data = bytearray((tmp_path / "a.c3d").read_bytes().replace(b"LONG_FRAMES", b"SOMETHING_X"))
    struct.pack_into("<H", data, 8, last)
    assert len(br.read_markers(saved(tmp_path, "b.c3d", data))) == 50


@pytest.mark.parametrize("lines", [(1,), (2,), (1, 2), (3,), (1, 2, 3, 4)])
def test_a_trc_header_with_doubled_tabs(lines, tmp_path):
    rows = [r.replace("\t", "\t\t") if n in lines else r for n, r in enumerate(TRC.split("\n"))]
    clean, found = markers_in(tmp_path, TRC), markers_in(tmp_path, "\n".join(rows))
    assert (found.names, found.notes) == (clean.names, ())
    assert np.array_equal(found.positions, clean.positions, equal_nan=True)


def test_a_unit_that_is_no_length_is_refused(tmp_path):
    trcs = (TRC.replace("\tmm\t", f"\t{unit}\t") for unit in ("deg", "°", "%"))
    for text in *trcs, "time,a_x (N),a_y (N),a_z (N)\n0,1,2,3\n":
        with pytest.raises(br.InputError, match="no unit of length; if they are lengths"):
            markers_in(tmp_path, text, require_units=False)
    mixed = "time,a_x (g),a_y (g),a_z (g),b_x (m),b_y (m),b_z (m)\n0,1,2,3,4,5,6\n"
    assert markers_in(tmp_path, mixed).names == ("b",)


def rounded_file(folder, suffix, time, digits):
    markers = swinging_markers(len(time))
    (markers if suffix == ".csv" else replace(markers, time=time)).write(folder / f"a{suffix}")
    lines = (folder / f"a{suffix}").read_text().splitlines()
    mark, column = ("\t", 1) if suffix == ".trc" else (",", 0)
    rows = [line.split(mark) for line in lines[-len(time) :]]
    for row, moment in zip(rows, time, strict=True):
        row[column] = f"{moment:.{digits}f}"
    return "\n".join([*lines[: -len(time)], *map(mark.join, rows), ""])


@pytest.mark.parametrize("suffix", [".trc", ".csv"])
@pytest.mark.parametrize(("rate", "digits"), [(30, 2), (59.94, 2), (96, 2), (240, 2), (300, 3)])
def test_rounded_times_are_counted_again(suffix, rate, digits, tmp_path):
    time = np.arange(400) / rate
    text = rounded_file(tmp_path, suffix, time, digits)
    assert markers_in(tmp_path, text).time == pytest.approx(time, abs=0.05 / rate)


@pytest.mark.parametrize("suffix", [".trc", ".csv"])
def test_a_duplicated_row_is_dropped_and_a_lost_one_is_no_rounding(suffix, tmp_path):
    time = np.arange(100) / 100
    lines = rounded_file(tmp_path, suffix, time, 2).splitlines(keepends=True)
    twice = markers_in(tmp_path, "".join([*lines[:-50], lines[-51], *lines[-50:]]))
    assert twice.time == pytest.approx(time)
    assert "duplicated rows are left out at 0.49 s" in twice.notes
    with pytest.raises(br.InputError, match="times must rise"):
        br.read_markers(twice.source, "m", repair=False)
    lost = markers_in(tmp_path, "".join([*lines[:-50], *lines[-49:]]))
    assert lost.time == pytest.approx(np.delete(time, 50))


def test_a_name_that_is_not_utf8_refuses_only_the_job_that_needs_it(tmp_path):
    markers = markers_in(tmp_path, TRC.replace("wrist", "Zoé:wrist").encode("cp1252"))
    assert paired_names(markers, ["wrist", "elbow"]) == {"wrist": "Zo\ufffd:wrist"}
    with pytest.raises(br.InputError, match="may be the model's épaule; save the file as UTF-8"):
        paired_names(markers, ["wrist", "épaule"])
