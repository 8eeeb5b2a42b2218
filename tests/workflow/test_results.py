"""Nothing is lost: a user's model, earlier results, and the stages before a failure."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from support.command import brachia
from support.loads import write_loads

import brachia as br
from brachia.model.forces import ExternalLoad
from brachia.model.functions import Constant
from brachia.model.model import Unsupported
from brachia.workflow.summary import intact_files, read_summary
from brachia.workflow.trial import running

RUN, TRACK = "run arm trial.trc --no-report -o out", "track arm motion.mot -o out"
LEARN = "learn arm --from 0,30 --to 10,60 --joints --trials 2 --no-report -o out"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    br.synthetic_recording().markers.write("trial.trc")


def run(output="out", **settings):
    return br.run_trial("arm", "trial.trc", output, report=False, **settings)


def contents(folder="out"):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir() if file.is_file()}


def fail(*_, **__):
    raise br.AnalysisError("it diverged at 1 s")


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_users_model_is_never_replaced(is_edited):
    if is_edited:
        run(mass=3)
    br.load_model("arm").with_strength("BRA", 2).save("out/model.osim")
    before = contents()
    with pytest.raises(br.InputError, match=r"model\.osim was edited"):
        run(mass=3.1)
    assert contents() == before
    run()
    assert contents()["model.osim"] == before["model.osim"]


def test_a_kill_after_any_rename_mixes_no_runs_and_stops_no_rerun(monkeypatch):
    run(mass=3)
    old, move, moments = contents(), Path.replace, []

    def watched(file, destination):
        move(file, destination)
        moments.append(shutil.copytree("out", f"killed{len(moments)}"))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", watched)
        run(mass=3.1, end=1.5)
    new = contents()
    assert len(moments) >= 2 * len(new)
    for moment in moments:
        left = contents(moment)
        assert left.items() <= old.items() or left.items() <= new.items()
        assert "summary.json" not in left or left in (old, new)
        run(moment, mass=3.2, end=0.5)


def test_a_rerun_after_a_kill_leaves_no_model_of_the_run_before():
    run(mass=3)
    Path("out/.partial-0/.replaced").mkdir(parents=True)
    Path("out/summary.json").rename("out/.partial-0/.replaced/summary.json")
    run(end=0.5)
    assert "model.osim" not in contents()


def test_loads_that_were_put_on_the_model_in_python_are_replayed():
    zero, down = (Constant(0.0),) * 3, (Constant(0.0), Constant(-10.0), Constant(0.0))
    hand = "r_ulna_radius_hand"
    load = ExternalLoad(
        name="push",
        body=hand,
        force=down,
        point=zero,
        torque=zero,
        force_frame="ground",
        point_frame=hand,
    )
    result = br.run_trial(
        br.load_model("arm").with_forces([load]), "trial.trc", "out", report=False
    )
    replay = "out/excitations.sto", "--initial", "out/states.sto", "-o", "replay.sto"
    assert "not for this model" not in brachia("simulate", "out/model.osim", *replay).out
    assert br.read_table("replay.sto").values == pytest.approx(
        result.tracking.states.values, abs=1e-6
    )
    assert "not for this model" in brachia("simulate", "arm", *replay).out


def test_the_stages_before_a_failure_are_written(monkeypatch):
    monkeypatch.setattr(running, "track", fail)
    ran = brachia("run", "arm", "trial.trc", "--mass", "3", "-o", "out")
    assert ran.status == 1
    assert "diverged at 1 s. The earlier stages' results (model.osim, motion.mot, " in ran.err
    assert set(contents()) == {"model.osim", "motion.mot", "torques.sto", "summary.json"}
    summary = read_summary("out")
    assert summary["problems"] == [summary["failure"]] == ["it diverged at 1 s"]
    assert summary["marker_error"]["rms_mm"] < 1


def test_a_failed_run_sets_the_last_whole_one_aside(monkeypatch):
    run()
    whole = contents()
    monkeypatch.setattr(running, "track", fail)
    for _ in range(2):
        with pytest.raises(br.AnalysisError, match="diverged"):
            run(end=1)
    assert set(contents()) == {"motion.mot", "torques.sto", "summary.json"}
    assert contents("out/previous") == whole


def test_a_model_that_cannot_be_tracked_still_gives_its_motion_and_torques():
    strange = Unsupported("m", "StrangeMuscle", frozenset({"actuation"}))
    model = replace(br.load_model("arm"), unsupported=(strange,))
    with pytest.raises(br.InputError, match=r"StrangeMuscle.*motion\.mot, torques\.sto"):
        br.run_trial(model, "trial.trc", "out")


def test_a_report_that_fails_costs_no_tables(monkeypatch):
    monkeypatch.setattr(br.TrialResult, "plot", fail)
    assert brachia("run", "arm", "trial.trc", "-o", "out").status == 1
    assert len(intact_files(Path("out"), read_summary("out"))) == 6


def command(line):
    return brachia(*line.split())


@pytest.fixture
def loads():
    write_loads("r_ulna_radius_hand")
    br.synthetic_recording().motion.write("motion.mot")


@pytest.mark.parametrize("first", [RUN, TRACK])
def test_only_saved_loads_that_are_intact_are_removed(loads, first):
    assert command(f"{first} --external-loads loads.xml").status == 0
    mine = dict.fromkeys(["excitations_loads_2kg.sto", "excitations_loads_2.sto"], b"mine")
    for name, text in mine.items():
        Path("out", name).write_bytes(text)
    assert command(f"{first} --external-loads loads.xml --end 1").status == 0
    assert command(RUN).status == 0
    assert {name: text for name, text in contents().items() if "loads" in name} == mine


@pytest.mark.parametrize("line", [RUN, TRACK])
@pytest.mark.parametrize(
    ("edited", "again"),
    [
        (".xml", ""),
        (".xml", "--external-loads loads.xml"),
        ("_1.sto", "--external-loads loads.xml"),
    ],
)
def test_edited_loads_are_never_replaced_and_join_no_new_excitations(loads, line, edited, again):
    command(f"{line} --external-loads loads.xml")
    file = Path(f"out/excitations_loads{edited}")
    file.write_text(file.read_text() + "\n")
    before, ran = contents(), command(f"{line} {again} --end 1")
    assert (ran.status, contents()) == (2, before)
    assert f"{file.name} was edited" in ran.err


def test_the_model_of_ik_goes_with_its_angles_unless_it_was_edited():
    for size in (70, 75):
        br.synthetic_recording(size=size / 100).markers.write(f"{size}.trc")
        assert command(f"ik arm {size}.trc -o out/a.mot").status == 0
    assert command("ik out/a_model.osim 75.trc -o out/a.mot").status == 0
    assert "a_model.osim" in contents()
    assert command("ik arm trial.trc -o out/a.mot").status == 0
    assert set(contents()) == {"a.mot", "a_marker_errors.sto"}

    command("ik arm 70.trc -o out/a.mot")
    br.load_model("out/a_model.osim").with_strength("BRA", 2).save("out/a_model.osim")
    before = contents()
    assert (command("ik arm 70.trc -o out/a.mot").status, contents()) == (2, before)
    assert command("ik arm trial.trc -o out/a.mot").status == 0
    assert contents()["a_model.osim"] == before["a_model.osim"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (RUN, TRACK),
        (RUN, LEARN),
        (RUN, "stiffness arm out/states.sto -o out"),
        (RUN, "optimize arm --motion motion.mot -o out"),
        (RUN, "study arm lab -o out"),
        (RUN, "ik arm trial.trc -o out/motion.mot"),
        (RUN, "id arm motion.mot -o out/torques.sto"),
        (RUN, "convert motion.mot out/motion.mot"),
        (f"{RUN} --hand-mass 1", "scale arm --mass 3 -o out/model.osim"),
        (LEARN, RUN),
    ],
)
def test_two_commands_never_mix_their_results(loads, first, second):
    br.synthetic_recording().markers.write("lab/A/trial.trc")
    assert command(first).status == 0
    before = contents()
    assert (command(second).status, contents()) == (2, before)
    assert len(list(Path("out").iterdir())) == len(before)


def test_the_results_of_a_stage_are_set_aside_for_a_folders_own(loads):
    command(TRACK)
    tracked = contents()
    assert "now kept in" in command(LEARN).out
    assert "now kept in" not in command(f"{LEARN} --seed 1").out
    assert contents("out/previous") == tracked


def test_a_run_may_follow_the_demo_and_a_stage_may_add_to_it():
    demo = "demo --no-report -o out"
    replay = "simulate arm out/excitations.sto -o out/replay.sto"
    for line in (demo, f"{RUN} --hand-mass 1", "so arm out/motion.mot -o out", replay):
        assert command(line).status == 0
    assert {"recording.trc", "model.osim", "forces.sto", "replay.sto"} <= set(contents())
    assert command(demo).status == 0
    assert "model.osim" not in contents()


@pytest.mark.filterwarnings("ignore::brachia.ResultWarning")
def test_whatever_takes_a_runs_tables_takes_its_loads(loads):
    run(external_loads="loads.xml", end=1)
    loaded = br.with_external_loads("arm", "loads.xml")
    states, excitations = br.read_table("out/states.sto"), br.read_table("out/excitations.sto")
    frame = excitations.to_pandas().reset_index().iloc[:, ::-1]
    replay = br.simulate("arm", frame, initial=states)
    assert replay.states.values == pytest.approx(states.values, abs=1e-6)

    def reactions(model, at, **how):
        return br.joint_reactions(model, at, **how).loads.values

    def stiffness(model, at, **how):
        return br.endpoint_stiffness(model, at, **how).stiffness

    for analysis in (reactions, stiffness):
        right = analysis(loaded, states, saved_loads=False)
        for at in ("out/states.sto", states.to_pandas(), replay.states):
            assert analysis("arm", at) == pytest.approx(right, rel=1e-4, abs=1e-3)
        assert abs(analysis("arm", states, saved_loads=False) - right).max() > 1
    for line in ("reactions arm out/states.sto -o r.sto", "stiffness arm out/states.sto -o k"):
        assert "excitations_loads.xml" in command(line).out
        without = command(f"{line} --no-saved-loads")
        assert (without.status, "excitations_loads.xml" in without.out) == (0, False)
    with pytest.raises(br.InputError, match="under the external loads"):
        br.train_surrogate("arm", focus=[(states, excitations)])
