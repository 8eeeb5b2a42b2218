"""Brachia against OpenSim and MuJoCo, on the same work in the same run."""

from collections.abc import Callable, Iterator
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from support import tools
from support.data import data_file, tutorial
from support.dynamics import Twin
from support.movements import degrees_of, wandering
from support.oracle import opensim
from support.setups import element, write_xml

import brachia as br
from benchmarks import mujoco_arm
from benchmarks.timing import best_time, on_cores, run_brachia, run_python
from brachia.analysis.motions.motion import coordinate_values
from brachia.formats.osim import read_ik_tasks
from brachia.formats.osim.sources import read_object

ARM = "arm26-tutorial/arm26.osim"
SHOULDER = "shoulder/Models/for_CMC/TSM_subject_CMC_noWeight.osim"
MOBL = "mobl-arms/2016/MoBL_ARMS_model_for_testing_opensim.osim"
SHOULDER_MOTION = "shoulder/Results/IK_solutions/FLX01.mot"
CONVERGED = 1e-9
_T_POSE = {"arm_add_r": -1.4, "arm_add_l": -1.4, "elbow_flex_r": 1.0, "elbow_flex_l": 1.0}  # rad


@dataclass(frozen=True)
class Race:
    work: str
    peer: str
    ours: float
    theirs: float
    error: str

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def our_time(work: Callable) -> float:
    """Once compiled. The model is packed for the engine by its first use."""
    work()
    return best_time(work, least_runs=3)


def largest_difference(ours: Path, theirs: Path, margin: float = 0.0) -> float:
    table = br.read_table(ours)
    table = table.between(table.time[0] + margin, table.time[-1] - margin)
    other = tools.result(theirs, table)
    return float(np.abs(table.select(other.names).values - other.values).max())


def _race_simulation(work: str, model: br.Model, drive: br.Table, path: Path | None) -> Race:
    exact = br.simulate(model, drive, accuracy=CONVERGED).states
    error = np.abs(degrees_of(model, br.simulate(model, drive).states.values - exact.values)).max()
    twin = Twin(model, path, drive)
    theirs = best_time(
        lambda: twin.simulate(drive.time[-1:], accuracy=1e-5),
        lambda: twin.enter(exact.values[0]) and (),
    )
    ours = our_time(lambda: br.simulate(model, drive))
    return Race(work, "OpenSim at 1e-5", ours, theirs, f"{error:.1g}° from converged")


def simulation(folder: Path) -> Iterator[Race]:
    path, controls = data_file(ARM), tutorial("arm26_Modified_controls.sto")
    arm = br.load_model(path)
    yield _race_simulation("simulate arm26, tutorial controls", arm, br.read_table(controls), path)
    yield _race_simulation("simulate arm26, random controls", arm, wandering(arm, 7), path)

    shoulder = br.load_model(data_file(SHOULDER))
    for axis in "xyz":  # nothing holds the trunk up
        shoulder = shoulder.with_locked(f"ground_thorax_rot_{axis}")
    drive = br.Table([0, 0.2], shoulder.control_names, np.full((2, len(shoulder.controlled)), 0.1))
    yield _race_simulation("simulate the shoulder, 0.2 s", shoulder, drive, None)

    # OpenSim takes over 20 s for this much, and on some longer runs it stalls.
    mobl = br.load_model(data_file(MOBL), keep_inertias=True)
    work = "simulate MoBL-ARMS 2016, random controls, 0.1 s"
    yield _race_simulation(work, mobl, wandering(mobl, 0, 0.1), data_file(MOBL))

    ours = our_time(
        lambda: br.simulate(arm, br.read_table(controls)).states.write(folder / "x.sto")
    )
    theirs = best_time(
        lambda m: tools.forward(m, controls, folder, 0, 1), lambda: [tools.load(path)]
    )
    yield Race("simulate arm26, file to file", "OpenSim at 1e-5", ours, theirs, "as above")


def _rollouts(arm: br.Model, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A second of smooth random excitations, held for 10 ms each, and poses to start from."""
    u = [
        wandering(arm, seed, most=0.5).resample(np.arange(100) / 100).values
        for seed in range(count)
    ]
    return np.array(u), np.random.default_rng(0).uniform([-0.5, 0.3], [1, 2], (count, 2))


def batch(folder: Path) -> Iterator[Race]:
    arm = br.load_model(data_file(ARM))
    u, q = _rollouts(arm, 256)
    x0, peer, fine = br.initial_state(arm, q), mujoco_arm.build(arm), u.repeat(5, axis=1)
    drift = br.simulate_batch(arm, u, x0) - br.simulate_batch(arm, u, x0, accuracy=CONVERGED)
    median, high = np.quantile(np.abs(degrees_of(arm, drift)).max(axis=(1, 2)), [0.5, 0.95])
    yield Race(
        "a batch of arm26, per simulated second",
        "MuJoCo at 2 ms",
        our_time(lambda: br.simulate_batch(arm, u, x0, threads=1)) / len(u),
        best_time(lambda: mujoco_arm.simulate_batch(peer, fine, q), least_runs=3) / len(u),
        f"median {median:.1g}°, 95% within {high:.1g}° of converged",
    )


def two_cores(folder: Path) -> Iterator[Race]:
    arm = br.load_model(data_file(ARM))
    u, q = _rollouts(arm, 1024)
    x0 = br.initial_state(arm, q)
    two, one = (our_time(lambda n=n: br.simulate_batch(arm, u, x0, threads=n)) for n in (2, 1))
    yield Race("the same on two cores", "one core", two / len(u), one / len(u), "identical")


def tracking(folder: Path) -> Iterator[Race]:
    arm, motion = br.load_model(data_file(ARM)), tutorial("arm26_InverseKinematics.mot")

    def ours() -> br.Table:
        drive = br.track(arm, br.read_table(motion))
        drive.excitations.write(folder / "excitations.sto")
        drive.states.write(folder / "states.sto")
        return drive.errors

    setup = tutorial("arm26_Setup_ComputedMuscleControl.xml")
    theirs = best_time(lambda: tools.computed_muscle_control(setup, motion, folder))
    error = f"follows within {np.degrees(np.abs(ours().values).max()):.1g}°"
    yield Race("track arm26", "CMC", our_time(ours), theirs, error)


def static_optimization(folder: Path) -> Iterator[Race]:
    cases = [
        ("arm26", ARM, tutorial("arm26_InverseKinematics.mot"), 0.0, 1.0),
        ("the shoulder, 1 s", SHOULDER, data_file(SHOULDER_MOTION), 2.0, 3.0),
    ]
    for name, file, motion, start, end in cases:
        model = br.load_model(data_file(file))
        if file == SHOULDER:  # OpenSim finds no solution without actuators on the trunk
            reserves = data_file("shoulder/Results/CMC_analysis/CMC_Reserve_Actuators.xml")
            model = br.with_force_set(model, reserves)
        model.save(folder / "model.osim")

        def ours(model=model, motion=motion, start=start, end=end) -> None:
            found = br.static_optimization(model, br.read_table(motion), start=start, end=end)
            found.activations.write(folder / "activations.sto")
            found.forces.write(folder / "forces.sto")

        def theirs(peer, motion=motion, start=start, end=end) -> None:
            tools.static_optimization(peer, motion, folder, start, end)

        times = our_time(ours), best_time(theirs, lambda: [tools.load(folder / "model.osim")])
        found = br.read_table(folder / "activations.sto").select(model.muscle_names)
        other = tools.result(folder / "opensim_StaticOptimization_activation.sto", found)
        error = f"activations {np.sqrt(np.mean((found.values - other.values) ** 2)):.1g} RMS apart"
        yield Race(f"static optimization of {name}", "OpenSim", *times, error)


def joint_reactions(folder: Path) -> Iterator[Race]:
    model = br.load_model(data_file(SHOULDER))
    drive = br.track(model, br.read_table(data_file(SHOULDER_MOTION)), start=1, end=5)
    drive.states.write(folder / "states.sto")
    model.save(folder / "model.osim")
    settings = {"model_file": "model.osim", "states_file": "states.sto", "initial_time": 1}
    analyses = [element("JointReaction", "JR")]
    setup = write_xml(
        folder / "jr.xml", "AnalyzeTool", **settings, final_time=5, AnalysisSet=analyses
    )

    def ours() -> None:
        br.joint_reactions(model, folder / "states.sto").loads.write(folder / "reactions.sto")

    with chdir(folder):
        theirs = best_time(lambda tool: tool.run(), lambda: [opensim.AnalyzeTool(setup.name)])
    times = our_time(ours), theirs
    found, other = (
        br.read_table(folder / n) for n in ("reactions.sto", "job_JR_ReactionLoads.sto")
    )
    force = [other.resample(found.time)[f"GlenoHumeral_on_humerus_in_ground_f{x}"] for x in "xyz"]
    miss = np.transpose(force) - found.select(f"GlenoHumeral_f{x}" for x in "xyz").values
    error = (
        f"glenohumeral forces {np.median(np.linalg.norm(miss, axis=1)):.0f} N apart at the median"
    )
    yield Race("joint reactions of the shoulder, 4 s", "OpenSim", *times, error)


def full_body(folder: Path) -> tuple[Path, Path, Path]:
    """Pose2Sim's model, and two synthetic trials in which it turns round twice.

    The first has 73 exact frames. In the second, of 10 s at 60 Hz, its limbs swing too, and each
    marker has 10 mm of noise, as from video.
    """
    setup = data_file("pose2sim/OpenSim_Setup")
    model = br.with_marker_set(setup / "Model_Pose2Sim_simple.osim", setup / "Markers_Body25b.xml")
    model.save(folder / "body.osim")
    rng, names = np.random.default_rng(0), model.coordinate_names
    low, high = np.transpose([each.range for each in model.coordinates])
    rest = np.array([_T_POSE.get(each.name, each.default_value) for each in model.coordinates])
    for file, frames, swing, noise in ("turn.trc", 73, 0.0, 0.0), ("noisy.trc", 601, 0.3, 0.01):
        time = np.arange(frames) / 60
        sway = swing * np.sin(np.outer(time, rng.uniform(1, 5, len(names))))
        q = np.clip(rest + sway * [each.is_angle for each in model.coordinates], low, high)
        q[:, names.index("pelvis_rotation")] = np.linspace(0, 4 * np.pi, frames)
        positions = rng.normal(br.marker_positions(model, q), noise)
        br.Markers(time, model.marker_names, positions).write(folder / file)
    return folder / "body.osim", folder / "turn.trc", folder / "noisy.trc"


def inverse_kinematics(folder: Path) -> Iterator[Race]:
    setup = data_file("shoulder/ExperimentalData/IK_setup_files/IKSetup_2019.xml")
    flexion = data_file("shoulder/ExperimentalData/Markers/FLX01.trc")
    body, turn, noisy = full_body(folder)
    cases = [
        ("arm26", data_file(ARM), tutorial("arm26_elbow_flex.trc"), None),
        ("the shoulder", data_file(SHOULDER), flexion, setup),
        ("a turning body", body, turn, None),
        ("the same, noisy, for 10 s", body, noisy, None),
    ]
    for name, file, trial, setup in cases:
        model, peer = br.load_model(file), tools.load(file)
        tasks = read_ik_tasks(read_object(setup).find("IKTaskSet")) if setup else ()
        tool = opensim.InverseKinematicsTool(str(setup), False) if setup else None
        their_tasks = tool and tool.get_IKTaskSet()

        def ours(model=model, trial=trial, tasks=tasks) -> None:
            fit = br.inverse_kinematics(model, br.read_markers(trial), tasks=tasks)
            fit.motion.write(folder / "motion.mot")

        def theirs(accuracy=1e-5, peer=peer, trial=trial, tasks=their_tasks) -> Path:
            return tools.inverse_kinematics(peer, trial, folder, accuracy, tasks)

        times = our_time(ours), best_time(theirs)
        if file == body:  # the markers hardly determine some of its angles
            motions = folder / "motion.mot", folder / "opensim_motion.mot"
            mine, other = (1e3 * _marker_error(model, each, trial) for each in motions)
            error = f"{mine:.1f} mm RMS from the markers, against {other:.1f}"
        else:
            apart = largest_difference(folder / "motion.mot", theirs(CONVERGED))
            error = f"{apart:.1g}° from it at 1e-9"
        yield Race(f"IK of {name}", "OpenSim", *times, error)


def _marker_error(model: br.Model, motion: Path, trial: Path) -> float:
    fitted = br.marker_positions(model, coordinate_values(model, br.read_table(motion)))
    return np.sqrt(3 * np.mean((fitted - br.read_markers(trial).positions) ** 2))


def inverse_dynamics(folder: Path) -> Iterator[Race]:
    cases = [
        ("arm26", ARM, tutorial("arm26_InverseKinematics.mot")),
        ("the shoulder", SHOULDER, data_file(SHOULDER_MOTION)),
    ]
    for name, file, motion in cases:
        model, peer = br.load_model(data_file(file)), tools.load(data_file(file))

        def ours(model=model, motion=motion) -> None:
            br.inverse_dynamics(model, br.read_table(motion)).torques.write(folder / "torques.sto")

        theirs = best_time(tools.inverse_dynamics, lambda p=peer, m=motion: (p, m, folder))
        mine = our_time(ours)
        error = largest_difference(folder / "torques.sto", folder / "opensim_torques.sto", 0.1)
        yield Race(f"ID of {name}", "OpenSim", mine, theirs, f"{error:.1g} N·m or N apart")


def whole_job(folder: Path) -> Iterator[Race]:
    command = "run", data_file(ARM), tutorial("arm26_elbow_flex.trc"), "-o", folder / "job"
    seconds, memory = min(run_brachia(*command, "--no-report") for _ in range(4))
    theirs, _ = run_python("-m", "benchmarks.opensim_job", folder)
    work, peer = "`brachia run --no-report`, whole process", "IK, ID and CMC in OpenSim"
    yield Race(work, peer, seconds, theirs, f"{memory:.0f} MB at its peak")


EVENTS = [
    simulation,
    batch,
    two_cores,
    tracking,
    static_optimization,
    joint_reactions,
    inverse_kinematics,
    inverse_dynamics,
    whole_job,
]


def races(folder: Path, names: list[str]) -> Iterator[Race]:
    for event in EVENTS:
        if not names or event.__name__ in names:
            with on_cores(2 if event is two_cores else 1):
                yield from event(folder)
