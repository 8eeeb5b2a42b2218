"""Learns a recruitment from the folders of finished runs."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import brachia as br
from brachia.errors import InputError
from brachia.formats.osim.loads import with_saved_loads
from brachia.formats.output import check_suffix
from brachia.formats.recordings import loads_beside
from brachia.signals.emg import Emg
from brachia.workflow.sharing import EMG
from brachia.workflow.summary import Summary, new_summary, read_summary
from brachia.workflow.summary.folder import EXCITATIONS, MODEL
from brachia.workflow.summary.record import file_hash


def run_recruitment_training(
    folders: Sequence[Path], output: Path, models: Sequence[Path] = ()
) -> Summary:
    check_suffix(output, ".npz")
    trials = [_trial(folder, models) for folder in folders]
    recruitment = br.train_recruitment(trials)
    recruitment.save(output)
    inputs = {f"emg {number}": folder / EMG for number, folder in enumerate(folders, 1)}
    found = Summary(columns=recruitment.channels, files=[output])
    dropped = {name for *_, emg in trials for name in emg.muscles} - {*recruitment.channels}
    found["notes"] = [
        f"The channel {name} is not the same in every run." for name in sorted(dropped)
    ]
    return new_summary("recruitment train", inputs, {}, found)


def _trial(folder: Path, models: Sequence[Path]) -> tuple[br.Model, br.Table, Emg]:
    summary = read_summary(folder)
    if summary.get("command") != "run" or not summary.get("emg") or summary.get("stale"):
        raise InputError(f"{folder} does not hold a finished run that had --emg and --mvc")
    keep_inertias = summary["settings"].get("keep_inertias", False)
    model = br.load_model(_model_file(folder, summary, models), keep_inertias=keep_inertias)
    span = summary["tracked"]["start"], summary["tracked"]["end"]
    muscles = {channel: list(found["muscles"]) for channel, found in summary["emg"].items()}
    return (
        with_saved_loads(model, loads_beside(folder / EXCITATIONS))[0],
        br.read_table(folder / "motion.mot").between(span[0] - 1e-6, span[1] + 1e-6),
        Emg(br.read_table(folder / EMG), muscles, is_normalized=True),
    )


def _model_file(folder: Path, summary: Summary, models: Sequence[Path]) -> Path | str:
    """The run's own; or its input, where it was, beside the run or among `models`."""
    if MODEL in summary["files"]:
        return folder / MODEL
    if not (source := summary["inputs"].get("model")):
        raise InputError(f"{folder} names no model file; use br.train_recruitment in Python")
    if "path" not in source:
        return source["name"]
    name = PureWindowsPath(source["path"]).name  # which parts at either kind of slash
    for file in (Path(source["path"]), folder / name, folder.absolute().parent / name, *models):
        if file.is_file() and file_hash(file) == source["sha256"]:
            return file
    raise InputError(
        f"the model of {folder}, {source['path']}, has been moved or changed; give it (--model)"
    )
