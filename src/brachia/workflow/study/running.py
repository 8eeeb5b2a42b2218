"""Runs the trials of a study that have no results yet, and gathers a row from each."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, as_completed
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import brachia
from brachia.arguments import converts_arguments
from brachia.errors import BrachiaError, InputError, warn
from brachia.formats.output import DRAFTS
from brachia.model import Model
from brachia.progress import report
from brachia.workflow.inputs import input_files
from brachia.workflow.study.fingerprints import fingerprint
from brachia.workflow.study.layout import (
    TIDY_TABLES,
    Participant,
    Trial,
    default_config,
    find_participants,
)
from brachia.workflow.study.table import failure_row, result_row
from brachia.workflow.study.tasks import packed, scale_task, trial_task
from brachia.workflow.study.workers import dask_workers, local_workers
from brachia.workflow.subject import open_subject
from brachia.workflow.summary import (
    Source,
    Summary,
    check_folder,
    file_hash,
    intact_files,
    new_summary,
    read_summary,
    results_folder,
)
from brachia.workflow.summary.folder import mark_stale
from brachia.workflow.summary.spreadsheets import Row, write_csv


@dataclass(frozen=True, eq=False)
class StudyResult:
    folder: Path
    """The results of each trial are in its ``SUBJECT/TRIAL``."""
    rows: list[Row]
    """Those of summary.csv."""
    summary: Summary

    @property
    def problems(self) -> tuple[str, ...]:
        """Each trial that failed or should not be trusted, with the cause."""
        return tuple(self.summary["problems"])


@converts_arguments
def run_study(
    model: Source | Model,
    folder: Source,
    output: Source,
    *,
    config: Source | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    **settings: Any,
) -> StudyResult:
    """Scale each subject once, and run each trial whose inputs or settings have changed.

    The work goes to the `executor`, to the Dask `scheduler` at that address, or else to `jobs`
    processes, one a core by default. `config` is a TOML file, and `settings` are `run_trial`'s.
    """
    if sum(each is not None for each in (jobs, scheduler, executor)) > 1:
        raise InputError("give only one of a number of jobs, a scheduler and an executor")
    if jobs is not None and jobs < 1:
        raise InputError(f"the number of jobs must be at least 1, not {jobs}")
    folder, output = Path(folder).resolve(), Path(output).resolve()
    if output.is_file():
        raise InputError(f"{output} is a file, and the results need a folder")
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    check_folder(output, "study")
    notes: list[str] = []
    config = Path(config) if config else default_config(folder, notes)
    participants = find_participants(folder, output, config, settings, notes)
    study = _Study(_anywhere(model), participants, output)
    redone = len(study.pending)
    study.check_settings()
    if redone:
        with _workers(jobs, scheduler, executor, redone) as workers:
            study.run(workers)

    rows = study.finish()
    problems = [f"{row['subject']}/{row['trial']}: {row['cause']}" for row in rows if row["cause"]]
    counts, subjects = Counter(row["status"] for row in rows), len({row["subject"] for row in rows})
    found = Summary(
        counts={"subjects": subjects, "trials": len(rows), "run": redone}
        | {status: counts[status] for status in ("done", "problems", "failed")},
        notes=notes,
        problems=problems,
        trials=rows,
    )
    inputs = {"model": study.generic.source, "folder": folder, "config": config}
    summary = new_summary("study", inputs, settings, found)
    with results_folder(output, summary) as draft:
        write_csv(rows, draft / "summary.csv")
        study.compare(summary, draft)
    for problem in problems:
        warn(problem)
    return StudyResult(output, rows, summary)


def _anywhere(model: Source | Model) -> Source | Model:
    """Under a name that a worker with another working folder can use."""
    return model if isinstance(model, Model) or not Path(model).is_file() else Path(model).resolve()


def _workers(
    jobs: int | None, scheduler: str | None, executor: Executor | None, trials: int
) -> AbstractContextManager[Executor]:
    if executor is not None:
        return nullcontext(executor)
    return dask_workers(scheduler) if scheduler else local_workers(jobs, trials)


class _Study:
    """Keeps account of which trials have their row, and which are still to be run."""

    def __init__(
        self, model: Source | Model, participants: Sequence[Participant], output: Path
    ) -> None:
        self._participants, self._output = participants, output
        trials = (trial for each in participants for trial in each.trials)
        self._trials = sorted(trials, key=lambda trial: trial.file)
        if not self._trials:
            raise InputError("the study has only static trials")
        keeps_inertias = {each.settings.keep_inertias for each in participants}
        if len(keeps_inertias) > 1:
            raise InputError("keep_inertias can be set for the whole study, but not for a subject")
        self.generic = open_subject(model, *keeps_inertias)
        self._hash = cache(file_hash)
        self._model_hash = fingerprint(replace(self.generic.model, folder=None))
        self._rows: dict[Path, Row] = {}
        self._digests: dict[Path, str] = {}
        self.pending: dict[Path, str] = {}
        """The fingerprint of each trial to run, by its file."""
        for participant in participants:
            for trial in participant.trials:
                self._enrol(trial, participant)

    def check_settings(self) -> None:
        """Those of the trials that have no results for them yet. Most trials share theirs."""
        done = {file for file, row in self._rows.items() if row["status"] != "failed"}
        unproven = {fingerprint(t.settings): t.settings for t in self._trials if t.file not in done}
        for settings in unproven.values():
            from brachia.workflow.preflight import check_study_settings  # loads the engine

            check_study_settings(self.generic, settings)

    def finish(self) -> list[Row]:
        """The rows, after marking the earlier results of the trials that failed as stale."""
        for trial in self._trials:
            row, folder = self._rows[trial.file], self._folder(trial)
            if row["status"] != "failed":
                mark_stale(folder, None)
            elif "fingerprint" in read_summary(folder):
                mark_stale(folder, row["cause"])
                row["notes"] = "its folder holds stale results, of earlier inputs or settings"
        for pattern in (DRAFTS, f"*/{DRAFTS}", f"*/*/{DRAFTS}"):  # left by a kill
            for draft in list(self._output.glob(pattern)):
                shutil.rmtree(draft, ignore_errors=True)
        return [self._rows[trial.file] for trial in self._trials]

    def compare(self, summary: Summary, draft: Path) -> None:
        """Write the tidy tables and the report, with the plotly.js that the trials' pages share."""
        earlier = read_summary(self._output)
        has_report = any(trial.settings.report for trial in self._trials)
        compared = [(self._digests.get(t.file), t.settings.condition) for t in self._trials]
        summary["comparison"] = fingerprint([compared, summary["trials"]])
        kept = [file for file in intact_files(self._output, earlier) if file.name in TIDY_TABLES]
        is_same = earlier.get("comparison") == summary["comparison"]
        if is_same and len(kept) == len(TIDY_TABLES) and not has_report:
            for file in kept:  # reading every trial's tables again would take far longer
                shutil.copy(file, draft)
            return

        from brachia.analysis.measures.groups import conditions
        from brachia.report import REPORT, write_library
        from brachia.report.study import study_page
        from brachia.workflow.study.gathering import trial_measures
        from brachia.workflow.study.tidy import write_tidy

        entries = []
        for count, trial in enumerate(self._trials, 1):
            where = self._folder(trial), self._rows[trial.file]
            entries.append(trial_measures(self.generic.model, trial, *where))
            report("Comparing trials", count / len(self._trials))
        write_tidy(conditions([entry for entry in entries if entry.status != "failed"]), draft)
        if has_report:
            title = f"Study: {Path(summary['inputs']['folder']['name']).name}"
            study_page(title, entries, summary).write(draft / REPORT)
            write_library(draft)

    def run(self, executor: Executor) -> None:
        generic = packed(self.generic)
        scalings = {
            executor.submit(scale_task, generic, each): trials
            for each in self._participants
            if (trials := [trial for trial in each.trials if trial.file in self.pending])
        }
        runs: dict[Future[Any], Trial] = {}
        try:
            for scaled, trials in _as_done("Scaling subjects", scalings):
                for trial in trials:
                    if error := scaled.exception():
                        self._fail(trial, error)
                    else:
                        where = self._folder(trial), self.pending[trial.file]
                        runs[executor.submit(trial_task, scaled.result(), trial, *where)] = trial
            for run, trial in _as_done("Running trials", runs):
                if error := run.exception():
                    self._fail(trial, error)
                else:
                    self._rows[trial.file] = run.result()
        finally:
            for future in scalings | runs:
                future.cancel()

    def _enrol(self, trial: Trial, participant: Participant) -> None:
        folder = self._folder(trial)
        try:
            if participant.fault:
                raise InputError(participant.fault)
            digest = self._digests[trial.file] = self._fingerprint(trial, participant.calibrating)
        except (InputError, OSError) as error:
            return self._fail(trial, error)
        earlier = read_summary(folder)
        is_same = earlier.get("fingerprint") == digest
        if is_same and len(intact_files(folder, earlier)) == len(earlier["files"]):
            self._rows[trial.file] = result_row(trial, earlier)
        else:
            self.pending[trial.file] = digest
        return None

    def _fingerprint(self, trial: Trial, calibrating: Sequence[Trial]) -> str:
        """Of all that the results depend on: contents, and not names or dates."""
        others = []
        for other in calibrating:
            with suppress(OSError):  # it fails by itself
                others.append([self._hash(other.file), other.settings.start, other.settings.end])
        files = input_files(trial.settings, trial=trial.file)
        hashes = {role: self._hash(Path(file)) for role, file in files.items()}
        given = trial.settings.of_run.items()
        values = {n: v for n, v in given if not (isinstance(v, Path) and n in files)}
        values["markers"] = [*trial.settings.markers.items()]  # the first pattern that fits counts
        return fingerprint([brachia.__version__, self._model_hash, hashes, values, others])

    def _fail(self, trial: Trial, error: BaseException) -> None:
        is_plain = isinstance(error, BrachiaError | OSError)
        self._rows[trial.file] = failure_row(trial, str(error) if is_plain else repr(error))

    def _folder(self, trial: Trial) -> Path:
        return self._output / trial.subject / trial.name


def _as_done(task: str, futures: dict[Future[Any], Any]) -> Iterator[tuple[Future[Any], Any]]:
    """Each is taken out of `futures`, so that its result can be freed."""
    total = len(futures)
    for count, future in enumerate(as_completed(futures), 1):
        yield future, futures.pop(future)
        report(task, count / total)
