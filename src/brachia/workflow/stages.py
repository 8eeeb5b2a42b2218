"""One stage at a time, from files to files. Each gives its summary, with the "files" it wrote.

The analyses are reached through the package's lazy names, so that a stage loads only its own.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import brachia as br
from brachia.errors import InputError
from brachia.formats.osim.loads import loads_to_save, with_saved_loads
from brachia.formats.output import check_suffix
from brachia.formats.recordings import loads_beside
from brachia.workflow.inputs import input_files, open_markers, open_table
from brachia.workflow.settings import Settings
from brachia.workflow.subject import prepare_subject
from brachia.workflow.summary import Source, Summary, check_files, findings, new_summary
from brachia.workflow.summary.folder import (
    EXCITATIONS,
    LOADS,
    MODEL,
    Files,
    read_summary,
    write_stage,
)
from brachia.workflow.summary.record import file_hash

if TYPE_CHECKING:
    from brachia.analysis.optimal.movement import OptimalMovement
    from brachia.analysis.so import StaticOptimization
    from brachia.analysis.track import Tracking

_Result = TypeVar("_Result", "StaticOptimization", "Tracking")

_TABLE_SUFFIXES = (".mot", ".sto", ".csv")


def run_scale(
    model: Source, output: Path, settings: Settings, movements: Sequence[Path] = ()
) -> Summary:
    check_suffix(output, ".osim")
    if movements and not settings.calibrates:
        raise InputError("movements serve only a calibration; give --marker or --calibrate")
    recordings = [open_markers(file, settings) for file in movements]
    subject = prepare_subject(model, settings, recordings, guess_up=True)
    roles = {f"movement_{number}": file for number, file in enumerate(movements, 1)}
    inputs = input_files(settings, model=model, **roles)
    if subject.scaling is None:
        raise InputError("scaling needs a static trial, or factors or a mass given by hand")
    check_files([output], inputs.values())
    br.save_model(subject.model, output, inputs.values())
    found = Summary(
        scaling=findings.of_scaling(subject.scaling), notes=subject.notes, files=[output]
    )
    return new_summary("scale", inputs, settings.values, found)


def run_ik(model: Source, trial: Path, output: Path, settings: Settings) -> Summary:
    from brachia.analysis.verdict.checks import marker_problems
    from brachia.workflow.fitting import fit_subject

    check_suffix(output, *_TABLE_SUFFIXES)
    stage = _Stage("ik", settings, model, trial=trial)
    subject, fit = fit_subject(stage.subject, open_markers(trial, settings), settings)
    files: dict[str, br.Table | br.Model] = {
        output.name: fit.motion,
        f"{output.stem}_marker_errors.sto": fit.errors,
    }
    problems = marker_problems(fit, settings.marker_limit)
    found = findings.of_fit(fit) | Summary(problems=problems)
    stage.companions = f"{output.stem}_model.osim"
    if fit.factors and subject.scaling:  # the later stages need the model that the angles are for
        found["scaling"] = findings.of_scaling(subject.scaling)
        files[stage.companions] = subject.model
    return stage.finish(output.parent, files, found, fit.notes)


def run_id(model: Source, motion: Path, output: Path, settings: Settings) -> Summary:
    check_suffix(output, *_TABLE_SUFFIXES)
    table, stage = open_table(motion, settings), _Stage("id", settings, model, motion=motion)
    result = br.inverse_dynamics(stage.model, table, **_range(settings))
    found = findings.extent(result.torques.time)
    found |= Summary(lowpass=result.lowpass, peak_torques=findings.peaks(result.torques))
    found["problems"], notes = list(result.problems), table.notes + result.notes
    return stage.finish(output.parent, {output.name: result.torques}, found, notes)


def run_geometry(
    model: Source, motion: Path, output: Path, settings: Settings, coordinates: Iterable[str] | None
) -> Summary:
    table, stage = open_table(motion, settings), _Stage("geometry", settings, model, motion=motion)
    result = br.muscle_geometry(
        stage.model, table, coordinates=coordinates, start=settings.start, end=settings.end
    )
    tables = {"lengths.sto": result.lengths}
    tables |= {_moment_arm_file(name): arms for name, arms in result.moment_arms.items()}
    stage.obsolete += filter(_is_ours, output.glob("moment_arm_*.sto"))
    return stage.finish(
        output, tables, findings.extent(result.lengths.time), table.notes + result.notes
    )


def run_so(model: Source, motion: Path, output: Path, settings: Settings, **how: Any) -> Summary:
    table, stage = open_table(motion, settings), _Stage("so", settings, model, motion=motion)
    result, found, files = _share_load(br.static_optimization, stage.model, table, settings, **how)
    files |= {"activations.sto": result.activations, "forces.sto": result.forces}
    found |= findings.extent(result.forces.time)
    return stage.finish(output, files, found, found["notes"], **how)


def run_track(model: Source, motion: Path, output: Path, settings: Settings) -> Summary:
    from brachia.workflow.sharing import of_shoulder

    table, stage = open_table(motion, settings), _Stage("track", settings, model, motion=motion)
    result, found, files = _share_load(br.track, stage.model, table, settings)
    found = findings.of_tracking(result) | found | of_shoulder(result.shoulder)
    found |= findings.extent(result.states.time)
    stage.companions = LOADS
    return stage.finish(
        output, {**files, **tracking_files(result, settings)}, found, found["notes"]
    )


def _share_load(
    solve: Callable[..., _Result],
    model: "br.Model",
    motion: "br.Table",
    settings: Settings,
    **physics: bool,
) -> tuple[_Result, Summary, dict[str, "br.Table"]]:
    from brachia.workflow.sharing import Sharing, sharing_of

    first, last = motion.between(settings.start, settings.end).time[[0, -1]]
    sharing: Sharing = sharing_of(model, motion, (first, last), settings)
    result: _Result = solve(model, motion, **_range(settings), **physics, **sharing.keywords)
    found = findings.of_shortfall(result) | sharing.findings(result, motion, **physics)
    found["problems"] += sharing.problems
    found["notes"] = [*motion.notes, *sharing.notes, *result.notes]
    return result, found, sharing.files


def run_simulate(
    model: Source,
    excitations: Path,
    output: Path,
    settings: Settings,
    initial: Path | None,
    **how: Any,
) -> Summary:
    check_suffix(output, *_TABLE_SUFFIXES)
    model, notes = _model_of(excitations, model)
    stage = _Stage("simulate", settings, model, excitations=excitations, initial=initial)
    given: dict[str, Any] = {"start": settings.start, "end": settings.end}
    given["initial"] = open_table(initial, settings) if initial else None
    if excitations.suffix.lower() == ".npz":
        regulator = br.load_regulator(excitations, stage.model)
        driven, loaded = stage.model, tuple[str, ...]()
        if how.get("saved_loads", True):
            driven, loaded = with_saved_loads(
                driven, loads_beside(excitations.with_name(EXCITATIONS))
            )
        given = regulator.simulation | {k: v for k, v in given.items() if v is not None}
        result, notes = br.simulate(driven, regulator, **given, **how), notes + loaded
    else:
        table = br.read_table(excitations, rate=settings.rate)
        result, notes = br.simulate(stage.model, table, **given, **how), notes + table.notes
    found = findings.extent(result.states.time)
    return stage.finish(
        output.parent, {output.name: result.states}, found, notes + result.notes, **how
    )


def _model_of(excitations: Path, model: Source) -> tuple[Source, tuple[str, ...]]:
    """If `optimize` had to hold this model's trunk, the model that it wrote; and a note.

    There is a note too if a run changed the model, and this one is not what it wrote.
    """
    summary, held = read_summary(excitations.parent), excitations.with_name(MODEL)
    if not ({excitations.name, MODEL} <= summary.get("files", {}).keys() and held.exists()):
        return model, ()
    if not summary.get("holds_trunk"):
        is_own = Path(model).is_file() and file_hash(model) == summary["files"][MODEL]
        return model, (f"The excitations were found for {held}, and not for this model.",) * (
            not is_own
        )
    if not Path(model).is_file() or summary["inputs"]["model"].get("sha256") != file_hash(model):
        return model, ()
    return held, (f"The excitations were found with the trunk held, so {held} was simulated.",)


def run_muscles(
    model: Source, states: Path, excitations: Path | None, output: Path, settings: Settings
) -> Summary:
    stage = _Stage("muscles", settings, model, states=states, excitations=excitations)
    given = open_table(states, settings), br.read_table(excitations) if excitations else None
    result = br.muscle_states(stage.model, *given, **_range(settings))
    tables = {f"muscle_{name}.sto": table for name, table in result.tables.items()}
    found = findings.extent(result.force.time) | Summary(problems=list(result.problems))
    return stage.finish(output, tables, found, result.notes)


def run_reactions(
    model: Source, tables: dict[str, Path | None], output: Path, settings: Settings, **how: Any
) -> Summary:
    """`tables` are the files of the "states", and of the "excitations" or the "forces"."""
    check_suffix(output, *_TABLE_SUFFIXES)
    stage = _Stage("reactions", settings, model, **tables)
    given: dict[str, Any] = {
        role: open_table(file, settings) for role, file in tables.items() if file
    }
    how["saved_loads"] = how.get("saved_loads", True) and not settings.external_loads
    result = br.joint_reactions(stage.model, **given, **_range(settings), **how)
    found = findings.extent(result.loads.time) | Summary(problems=list(result.problems))
    return stage.finish(output.parent, {output.name: result.loads}, found, result.notes, **how)


def tracking_files(tracking: "Tracking | OptimalMovement", settings: Settings) -> Files:
    """With a copy of the external loads, without which the excitations give another motion."""
    loads = loads_to_save(settings.external_loads, EXCITATIONS) if settings.external_loads else {}
    return {EXCITATIONS: tracking.excitations, "states.sto": tracking.states, **loads}


class _Stage:
    """Opens a stage's model, and writes its results."""

    def __init__(
        self, command: str, settings: Settings, model: Source, **inputs: Source | None
    ) -> None:
        self._command, self._settings = command, settings
        self.subject = prepare_subject(model, settings)
        self.model = self.subject.loaded(settings)
        self._inputs = input_files(settings, model=model, **inputs)
        self.obsolete: list[Path] = []
        """Earlier results that must not stay beside the new ones."""
        self.companions: str | None = None
        """How the names start of the model or loads that may go with the results."""

    def finish(
        self, folder: Path, files: Files, found: Summary, notes: Iterable[str], **how: Any
    ) -> Summary:
        """Write all of the files or none. `how` are the settings that only this stage has."""
        write_stage(folder, files, self._inputs.values(), self.obsolete, self.companions)
        found["notes"] = [*self.model.notes, *notes]
        found["files"] = [folder / name for name in files]
        return new_summary(self._command, self._inputs, self._settings.values | how, found)


def _range(settings: Settings) -> dict[str, Any]:
    return {"start": settings.start, "end": settings.end, "lowpass": settings.lowpass}


def _moment_arm_file(coordinate: str) -> str:
    """A coordinate's name may hold what a file's cannot."""
    return f"moment_arm_{''.join(c if c.isalnum() or c in '_-.' else '_' for c in coordinate)}.sto"


def _is_ours(table: Path) -> bool:
    with table.open("rb") as file:
        return file.readline(16) == b"Brachia\n"
