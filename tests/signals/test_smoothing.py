import numpy as np
import pytest
from scipy import interpolate, signal
from support.data import data_file

from brachia import InputError, read_table
from brachia.signals.smoothing import smooth

OMEGA = 2 * np.pi


def swing(time):
    return np.sin(OMEGA * time)[:, None]


def test_the_curve_is_the_natural_quintic_spline():
    random = np.random.default_rng(0)
    time, values = np.cumsum(random.uniform(0.3, 1.3, 30)), random.normal(size=(30, 2))
    natural = [(3, np.zeros(2)), (4, np.zeros(2))]
    reference = interpolate.make_interp_spline(time, values, 5, bc_type=(natural, natural))
    times = np.linspace(time[0], time[-1], 101)
    curves = smooth(time, values, None)
    for order, found in enumerate(curves.motion(times)):
        assert found == pytest.approx(reference(times, order), abs=1e-10)
        assert np.array_equal(curves(times, order), found)
    assert curves(time[3]) == pytest.approx(values[3])


def test_the_filter_is_a_third_order_butterworth_run_both_ways():
    time, values = np.arange(400) / 100, np.random.default_rng(0).normal(size=(400, 2))
    sections = signal.butter(3, 6, fs=100, output="sos")
    reference = signal.sosfiltfilt(sections, values, axis=0, padlen=399)
    assert smooth(time, values, 6)(time) == pytest.approx(reference, abs=1e-10)


@pytest.mark.parametrize("rate", [30, 50, 120, 1000])
@pytest.mark.parametrize("jitter", [0, 0.3])
def test_derivatives_do_not_depend_on_the_sampling(rate, jitter):
    time = np.arange(2 * rate + 1.0)
    time[1:-1] += np.random.default_rng(0).uniform(-jitter, jitter, len(time) - 2)
    times = np.linspace(0, 2, 77)
    value, speed, acceleration = smooth(time / rate, swing(time / rate), 6).motion(times)
    assert value == pytest.approx(swing(times), abs=1e-3)
    assert speed / OMEGA == pytest.approx(swing(times + 0.25), abs=2e-3)
    assert acceleration / OMEGA**2 == pytest.approx(-swing(times), abs=1e-2)


@pytest.mark.parametrize("rows", [1, 2, 3, 4, 7])
@pytest.mark.parametrize("lowpass", [None, 6])
def test_a_very_short_line_stays_a_line(rows, lowpass):
    time = np.arange(rows) / 100
    value, speed, acceleration = smooth(time, 1 + 3 * time[:, None], lowpass).motion(time)
    assert value[:, 0] == pytest.approx(1 + 3 * time)
    assert speed == pytest.approx(3 if rows > 1 else 0)
    assert acceleration == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize(
    ("lowpass", "cause"), [(15, "below 15 Hz"), (0, "above 0"), (-1, "above 0")]
)
def test_an_impossible_cut_off_is_refused(lowpass, cause):
    time = np.arange(31) / 30
    with pytest.raises(InputError, match=f"--lowpass.*{cause}"):
        smooth(time, swing(time), lowpass)


def test_no_motion_is_invented_in_a_hole():
    time = np.arange(200) / 100
    with pytest.raises(InputError, match=r"no value at 0\.5 s"):
        smooth(time, np.where(time == 0.5, np.nan, time)[:, None], 6)
    time = np.delete(time, np.r_[51:70, 71:100])
    curves = smooth(time, swing(time), 6)
    recorded = time[time != 0.7]
    assert curves(recorded, 2) / OMEGA**2 == pytest.approx(-swing(recorded), abs=0.1)
    for inside in (0.6, 0.7, 0.99):
        with pytest.raises(InputError, match=rf"around {inside} s.* 0 to 0\.5 s, 1 to 1\.99 s"):
            curves([0.1, inside])


@pytest.mark.parametrize("name", ["CMC/std_arm26_states.sto", "Forward/std_arm26_states.sto"])
def test_an_integrators_uneven_steps_give_back_its_speeds(name):
    states = read_table(data_file(f"opensim-core/{name}"))
    speeds = smooth(states.time, states.values[:, :2], None)(states.time, 1)
    assert speeds == pytest.approx(states.values[:, 2:4], abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_noise_is_not_magnified_where_time_stamps_come_in_bunches(seed):
    random = np.random.default_rng(seed)
    time = np.r_[0, np.sort(random.uniform(0, 2, 199)), 2]
    noisy = swing(time) + random.normal(0, 0.002, (len(time), 1))
    assert smooth(time, noisy, 6)(time) == pytest.approx(swing(time), abs=0.006)


def test_a_quarter_second_lost_from_a_video_is_a_hole():
    time = np.delete(np.arange(61) / 30, np.r_[15:22])
    with pytest.raises(InputError, match=r"around 0\.6 s"):
        smooth(time, swing(time), 6)(0.6)
