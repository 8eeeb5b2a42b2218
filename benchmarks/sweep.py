"""Every analysis, as a function and as a command, on real models.

Each of the ``--models`` gets a short and a long synthetic input, which is new for each ``--seed``.
Each of the ``--recordings`` is a real one, on its own model.
"""

import argparse
import tomllib
import tracemalloc
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from math import isnan, nan
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from support.data import data_file, tutorial
from support.movements import degrees_of, wandering

import brachia as br
from benchmarks.adl import CONFIG
from benchmarks.peers import ARM, SHOULDER
from benchmarks.timing import best_time, figure, machine, on_cores, run_brachia
from brachia.analysis.motions.motion import motion_table
from brachia.engine.queries.poses import assembled, default_pose, marker_positions
from brachia.model.frames import Frame, Marker

SHORT, RATE = 2.0, 100  # s, Hz
POSES = {"r_shoulder_elev": 0.2, "r_elbow_flex": 1.0, "GH_z": 0.5, "EL_x": 1.0, "PS_y": 1.4}  # rad
POSES |= {"shoulder_elv": 0.6, "elbow_flexion": 1.0}
FILES = {
    "arm26": ARM,
    "shoulder": SHOULDER,
    "MoBL-ARMS": "mobl-arms/MOBL_ARMS_41.osim",
    "DAS3": "das3/das3.osim",
    "gait2354": "opensim-core/ID/subject01.osim",
}
RECORDINGS = "arm26", "shoulder", "MoBL-ARMS"
ITERATIONS, TRIALS = (
    5,
    3,
)  # of `optimize` and `learn`, whose whole jobs have benchmarks of their own


def recording(name: str) -> tuple[br.Model, br.Markers]:
    """An elbow flexion, a shoulder flexion, or a forward reach with its subject's calibration."""
    if name == "arm26":
        return br.load_model(data_file(ARM)), br.read_markers(tutorial("arm26_elbow_flex.trc"))
    if name == "shoulder":
        trial = data_file("shoulder/ExperimentalData/Markers/FLX01.trc")
        return br.load_model(data_file(SHOULDER)), br.read_markers(trial)
    config = tomllib.loads(CONFIG.read_text("utf-8"))
    model = br.load_model(data_file(FILES[name])).without(*config["leave_out"])
    static, trial = (
        br.read_markers(data_file(f"adl/ADL002/ADL002{n}.csv")) for n in ("_static", "FR1")
    )
    return br.calibrate(model, static, [trial], markers=config["markers"]).model, trial


def subject(name: str) -> tuple[br.Model, np.ndarray]:
    """A model with markers and a root that is held, and a pose clear of gimbal lock."""
    model = br.load_model(data_file(FILES[name]))
    if name in ("shoulder", "gait2354", "MoBL-ARMS"):
        model = model.with_locked(model.joints[0].name)
    if name == "gait2354":  # no marker is on the toes
        model = model.with_locked("mtp_angle_r").with_locked("mtp_angle_l")
    if not model.markers or name == "MoBL-ARMS":  # its own do not show the wrist
        corners = 0.1 * np.eye(3)
        model = model.with_markers(
            Marker(f"{body.name}_{index}", Frame(body.name), tuple(corner))
            for body in model.bodies
            for index, corner in enumerate(corners.tolist())
        )
    pose = dict(zip(model.coordinate_names, default_pose(model), strict=True))
    return model, np.array([POSES.get(name, value) for name, value in pose.items()])


@dataclass
class Case:
    model: br.Model
    motion: br.Table
    markers: br.Markers
    drive: br.Table
    start: np.ndarray
    folder: Path

    @classmethod
    def synthetic(cls, name: str, seconds: float, seed: int, folder: Path) -> "Case":
        model, pose = subject(name)
        rng, time = np.random.default_rng(seed), np.arange(seconds * RATE + 1) / RATE
        sway = 0.1 * np.sin(np.outer(time, rng.uniform(1, 4, len(pose))))
        q = assembled(model, pose + sway * [each.is_angle for each in model.coordinates])
        markers = br.Markers(time, model.marker_names, marker_positions(model, q))
        drive, start = wandering(model, seed, seconds, most=0.1), br.initial_state(model, q[0])
        return cls(model, motion_table(model, time, q), markers, drive, start, folder)

    @classmethod
    def real(cls, name: str, folder: Path) -> "Case":
        """With the excitations that track the recording."""
        model, markers = recording(name)
        result = br.run_trial(model, markers)
        model, motion, tracking = result.model, result.kinematics.motion, result.tracking
        return cls(model, motion, markers, tracking.excitations, tracking.states.values[0], folder)

    def __post_init__(self) -> None:
        """The EMG is synthetic: the activations of the first four muscles."""
        model, time = self.model, self.motion.time
        self.states = br.simulate(model, self.drive, initial=self.start).states
        self.emg = br.track(model, self.motion).activations.select(model.muscle_names[:4])
        start = br.Table(time[:1], model.state_names, [self.start], in_degrees=False)
        files = {"in.trc": self.markers, "in.mot": self.motion, "in.sto": self.drive}
        files |= {"start.sto": start, "states.sto": self.states, "emg.sto": self.emg}
        for file, content in files.items():
            content.write(self.folder / file)
        model.save(self.folder / "model.osim")
        # The muscles cannot carry a trunk, and so no controller can learn to.
        root = model.joints[0]
        self.seated = [root.name] if len(root.coordinates) == 6 else []

    def simulate(self, **options: float) -> np.ndarray:
        return br.simulate(self.model, self.drive, initial=self.start, **options).states.values

    def batch(self) -> np.ndarray:
        held = self.drive.select(self.model.control_names).resample(self.motion.time[:-1]).values
        return br.simulate_batch(self.model, np.tile(held, (2, 1, 1)), self.start, threads=1)

    def functions(self) -> dict[str, Callable]:
        model, motion, folder = self.model, self.motion, self.folder
        states, still = self.states, self.markers.between(end=motion.time[10])
        emg, seated = (
            br.normalized_emg(model, self.emg, 1.0),
            reduce(br.Model.with_locked, self.seated, model),
        )
        return {
            "load_model": lambda: br.load_model(folder / "model.osim"),
            "Model.save": lambda: model.save(folder / "out.osim"),
            "read_markers": lambda: br.read_markers(folder / "in.trc"),
            "read_table": lambda: br.read_table(folder / "in.mot"),
            "Table.write": lambda: motion.write(folder / "out.mot"),
            "scale": lambda: br.scale(model, self.markers),
            "calibrate": lambda: br.calibrate(model, still, [self.markers]),
            "inverse_kinematics": lambda: br.inverse_kinematics(model, self.markers),
            "inverse_dynamics": lambda: br.inverse_dynamics(model, motion),
            "muscle_geometry": lambda: br.muscle_geometry(model, motion),
            "static_optimization": lambda: br.static_optimization(model, motion),
            "track": lambda: br.track(model, motion),
            "simulate": self.simulate,
            "simulate_batch, 2": self.batch,
            "joint_reactions": lambda: br.joint_reactions(model, states, self.drive),
            "muscle_states": lambda: br.muscle_states(model, states, self.drive),
            "endpoint_stiffness": lambda: br.endpoint_stiffness(model, states, self.drive),
            "train_recruitment": lambda: br.train_recruitment([(model, motion, emg)]),
            f"optimize, {ITERATIONS} iterations": lambda: br.optimize(
                model, motion=motion, max_iterations=ITERATIONS
            ),
            f"learn, {TRIALS} trials": lambda: br.learn(
                seated, br.plans.recorded_plan(seated, motion), TRIALS
            ),
            "run_trial": lambda: br.run_trial(model, self.markers),
        }

    def commands(self) -> dict[str, list]:
        """The arguments that follow each command."""
        names = "model.osim in.trc in.mot in.sto start.sto states.sto emg.sto out"
        model, trial, motion, drive, start, states, emg, out = map(
            self.folder.joinpath, names.split()
        )
        calibration = "--end", self.motion.time[10], "--movement", trial
        locks = [word for name in self.seated for word in ("--lock", name)]
        return {
            "convert": [trial, out.with_suffix(".c3d")],
            "check": [model, trial],
            "scale": [model, trial, "-o", out.with_suffix(".osim")],
            "scale --calibrate": [model, trial, *calibration, "-o", out.with_suffix(".osim")],
            "ik": [model, trial, "-o", out.with_suffix(".mot")],
            "id": [model, motion, "-o", out.with_suffix(".sto")],
            "geometry": [model, motion, "-o", out],
            "so": [model, motion, "-o", out],
            "track": [model, motion, "-o", out],
            "simulate": [model, drive, "--initial", start, "-o", out.with_suffix(".sto")],
            "reactions": [model, states, drive, "-o", out.with_suffix(".sto")],
            "muscles": [model, states, drive, "-o", out],
            "stiffness": [model, states, drive, "-o", out],
            f"optimize --max-iterations {ITERATIONS}": [
                model,
                "--motion",
                motion,
                "-o",
                out / "best",
            ],
            f"learn --trials {TRIALS}": [model, "--motion", motion, *locks, "-o", out / "learn"],
            "run": [model, trial, "-o", out / "run"],
            "run --follow-emg": [model, trial, "--emg", emg, "--mvc", 1, "-o", out / "emg"],
            "recruitment train": [out / "emg", "-o", out.with_suffix(".npz")],
        }

    def errors(self) -> dict[str, float]:
        """The largest, in degrees."""
        fitted = br.inverse_kinematics(self.model, self.markers).motion
        second = {"end": 1.0}
        drift = self.simulate(**second) - self.simulate(accuracy=1e-8, **second)
        return {
            "IK, from the true motion": np.degrees(abs(fitted.values - self.motion.values).max()),
            "tracking": np.degrees(abs(br.track(self.model, self.motion).errors.values).max()),
            "1 s simulation, from converged": abs(degrees_of(self.model, drift)).max(),
        }


def time_and_memory(function: Callable) -> tuple[float, float]:
    """Memory is the most that the call holds at once, in MB. A failure gives NaN."""
    tracemalloc.start()
    try:
        function()
        peak = tracemalloc.get_traced_memory()[1] / 2**20
    except br.BrachiaError:
        return nan, nan
    finally:
        tracemalloc.stop()
    return best_time(function, least_total=0.1), peak


def measure(case: Case, only: list[str]) -> dict[str, tuple[float, float]]:
    """Of the work whose name holds one of the words in `only`."""

    def chosen(work: dict) -> list[tuple]:
        return [(name, each) for name, each in work.items() if any(word in name for word in only)]

    found = {f"`{name}`": time_and_memory(work) for name, work in chosen(case.functions())}
    commands = {f"brachia {name}": arguments for name, arguments in case.commands().items()}
    for name, arguments in chosen(commands):
        runs = [run_brachia(*name.split()[1:], *arguments)]
        if runs[0][0] < 3:  # a longer run is steady enough
            runs.append(run_brachia(*name.split()[1:], *arguments))
        found[f"`{name}`"] = min(runs)
    return found


def print_table(title: str, columns: dict[str, dict[str, float]]) -> None:
    if not columns:
        return
    print(f"\n| {title} | {' | '.join(columns)} |\n" + "| --- " * (len(columns) + 1) + "|")
    for work in next(iter(columns.values())):
        cells = ("fails" if isnan(each[work]) else figure(each[work]) for each in columns.values())
        print(f"| {work} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--models", nargs="*", choices=FILES, default=list(FILES))
    parser.add_argument("--recordings", nargs="*", choices=RECORDINGS, default=RECORDINGS)
    parser.add_argument("--only", nargs="+", default=[""], help="words in the names of the work")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", br.ResultWarning)
    print(machine())

    times, growth, memory, errors, real = {}, {}, {}, {}, {}
    for name in arguments.models:
        with TemporaryDirectory() as folder, on_cores(1):
            case = Case.synthetic(name, SHORT, arguments.seed, Path(folder))
            short, errors[name] = measure(case, arguments.only), case.errors()
            case = Case.synthetic(name, 10 * SHORT, arguments.seed, Path(folder))
            long = measure(case, arguments.only)
        times[name] = {work: 1e3 * seconds for work, (seconds, _) in long.items()}
        growth[name] = {work: seconds / short[work][0] for work, (seconds, _) in long.items()}
        memory[name] = {work: peak for work, (_, peak) in long.items()}
    print_table(f"time for {10 * SHORT:g} s of input (ms)", times)
    print_table(f"that, over the time for {SHORT:g} s", growth)
    print_table("peak memory (MB)", memory)
    print_table("largest error (°)", errors)

    for name in arguments.recordings:
        with TemporaryDirectory() as folder, on_cores(1):
            case = Case.real(name, Path(folder))
            found = measure(case, arguments.only).items()
        real[f"{name}, {np.ptp(case.motion.time):.1f} s"] = {w: 1e3 * s for w, (s, _) in found}
    print_table("time for a real recording (ms)", real)


if __name__ == "__main__":
    main()
