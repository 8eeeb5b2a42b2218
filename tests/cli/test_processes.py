"""Every command and kind of set-up file, each in a new process, all on one cache that starts empty.

Within one process, an earlier call can hide a kernel that is not linked or a missing import.
"""

import pkgutil
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support.setups import element, part, write_xml

import brachia as br
from brachia.cli.commands import COMMANDS
from brachia.workflow import setups

pytestmark = pytest.mark.processes

STORED = {file.name: file for file in Path(__file__).parents[1].rglob("*-1.npz")}

# In this order, since some read what others wrote.
RUNS = [
    "--help",
    "run arm.osim reach.trc --static static.trc -o run",
    "run arm.osim reach.trc --emg emg.sto --mvc 1 --follow-emg --no-report -o followed",
    "recruitment train followed -o recruitment.npz",
    "study arm.osim study -o results",
    "check arm.osim reach.trc",
    "convert reach.trc reach.c3d",
    "scale arm.osim static.trc -o scaled.osim",
    "ik arm.osim reach.c3d --up y -o fitted.mot",
    "id arm.osim reach.mot -o torques.sto",
    "geometry arm.osim reach.mot -o geometry",
    "so arm.osim reach.mot -o so",
    "track arm.osim reach.mot -o track",
    "simulate arm.osim track/excitations.sto --initial track/states.sto -o states.sto",
    "optimize arm.osim --motion reach.mot -o optimal",
    "muscles arm.osim track/states.sto -o muscles",
    "reactions arm.osim track/states.sto track/excitations.sto -o reactions.sto",
    "stiffness arm.osim track/states.sto -o stiffness",
    "learn planar --trials 3 -o springs",
    "learn arm.osim --motion reach.mot --trials 3 -o reflexes",
    "surrogate export surrogate-1.npz -o surrogate.onnx",
    # It learned TRIlong's former path, so these reaches keep clear of the arm overhead.
    "controller test controller-1.npz arm --count 5 --seed 2",
    "reproduce shadmehr1990 -o shadmehr",
    "demo -o demo",
]


def tools():
    """The settings of each kind of set-up file, by its module's name and what it does."""
    span = {"model_file": "arm.osim", "initial_time": 0, "final_time": 0.5}
    times = {"time_range": "0 0.5"}
    weights = [
        element("IKMarkerTask", name, weight=1) for name in br.load_model("arm").marker_names
    ]
    tasks = part(objects=weights)
    placer = part(marker_file="static.trc", IKTaskSet=tasks, output_model_file="m.osim", **times)
    reporters = [element(tag, tag) for tag in ("Kinematics", "Actuation")]
    return {
        "scale": (
            "ScaleTool",
            {"GenericModelMaker": part(model_file="arm.osim"), "MarkerPlacer": placer},
        ),
        "ik": (
            "InverseKinematicsTool",
            {"model_file": "arm.osim", "marker_file": "reach.trc", "IKTaskSet": tasks},
        ),
        "id": (
            "InverseDynamicsTool",
            {
                "model_file": "arm.osim",
                "coordinates_file": "reach.mot",
                "forces_to_exclude": "Muscles",
            },
        ),
        "cmc": (
            "CMCTool",
            span | {"desired_kinematics_file": "reach.mot", "task_set_file": "tasks.xml"},
        ),
        "forward": ("ForwardTool", span | {"AnalysisSet": reporters}),
        **{
            f"analyze {tag}": (
                "AnalyzeTool",
                span | {"AnalysisSet": [element(tag, tag)], "states_file": "track/states.sto"},
            )
            for tag in ("MuscleAnalysis", "StaticOptimization", "JointReaction")
        },
    }


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder, arm = tmp_path_factory.mktemp("lab"), br.load_model("arm")
    recording = br.synthetic_recording(speed=2)
    arm.save(folder / "arm.osim")
    recording.motion.write(folder / "reach.mot")
    br.Table(recording.motion.time, ["BRA"], 0.1 + 0 * recording.motion.values[:, :1]).write(
        folder / "emg.sto"
    )
    (folder / "study" / "s1").mkdir(parents=True)
    for place in (folder, folder / "study" / "s1"):
        recording.static.write(place / "static.trc")
        recording.markers.write(place / "reach.trc")
    tasks = [
        element("CMC_Joint", q, coordinate=q, active="true false false")
        for q in arm.coordinate_names
    ]
    write_xml(folder / "tasks.xml", "CMC_TaskSet", objects=tasks)
    for name, file in STORED.items():
        (folder / name).write_bytes(file.read_bytes())
    return folder


@pytest.fixture
def run(lab, monkeypatch):
    monkeypatch.setenv("BRACHIA_CACHE", str(lab / "cache"))

    def run(*arguments):
        ran = subprocess.run([sys.executable, *arguments], cwd=lab, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout + ran.stderr

    return run


@pytest.mark.parametrize("command", RUNS)
def test_a_command(run, command):
    run("-m", "brachia", *shlex.split(command))


@pytest.mark.parametrize("kind", tools())
def test_a_set_up_file(run, lab, kind):
    tag, settings = tools()[kind]
    run("-m", "brachia", "setup", write_xml(lab / f"{kind}.xml", tag, **settings), "-o", kind)
    assert len(list((lab / kind).iterdir())) >= 1


def test_the_environment(run):
    make = "env = gymnasium.make('BrachiaReach-v0')"
    run("-c", f"import brachia.gym, gymnasium; {make}; env.reset(); env.step(6 * [0.1])")


ON_ONE_CORE = """
import faulthandler, os
faulthandler.dump_traceback_later(240, exit=True)
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import jax, numpy as np, brachia as br, brachia.jax
arm = br.load_model("arm.osim")
x0, u = br.initial_state(arm), np.full((64, 100, len(arm.controlled)), 0.1)
loss = lambda u: brachia.jax.simulate_batch(arm, u, x0)[:, -1, arm.layout.q].sum()
both = jax.jit(jax.value_and_grad(loss))
for _ in range(5):
    assert np.abs(both(u)[1]).max() > 0
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps a process to one core")
def test_gradients_of_a_large_batch_on_one_core(run):
    run("-c", ON_ONE_CORE)


def test_nothing_is_left_out():
    assert {name for name, *_ in COMMANDS} <= {*(line.split()[0] for line in RUNS), "setup"}
    modules = (
        pkgutil.resolve_name(f"{setups.__name__}.{each.name}")
        for each in pkgutil.iter_modules(setups.__path__)
    )
    kinds = {each.__name__.rpartition(".")[2] for each in modules if hasattr(each, "run")}
    assert kinds == {kind.split()[0] for kind in tools()}
