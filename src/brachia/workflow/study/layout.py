"""Finds a study's subjects and trials, and gives each its settings."""

import tomllib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from brachia.errors import InputError, listed, unknown_name
from brachia.formats.recordings.people import read_people
from brachia.signals.markers import Markers
from brachia.signals.names import matches
from brachia.workflow.inputs import open_markers
from brachia.workflow.settings import ScaleSettings, StudySettings

CONFIG = "study.toml"
CONFIG_VERSION = 1
TIDY_TABLES = ("measures.csv", "curves.csv", "group_curves.csv")

_RECORDINGS = (".c3d", ".trc", ".tsv", ".csv")
_RESULTS = ("summary.csv", *TIDY_TABLES)
_STATIC = "static*"
_MOST_CALIBRATING = 12
_FOR_SUBJECTS = (*ScaleSettings.declared(), "ignore", "subject_table", "calibration_trials")
_Section = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    subject: str
    name: str
    """Of its folder among the results."""
    file: Path
    settings: StudySettings


@dataclass(frozen=True)
class Participant:
    """Trials that share a model: a subject's, or those of one side if it is calibrated."""

    settings: StudySettings
    trials: tuple[Trial, ...]
    fault: str | None
    """Why none of the trials can be run."""

    @cached_property
    def calibrating(self) -> tuple[Trial, ...]:
        """The trials that the calibration uses."""
        if not self.settings.calibrates:
            return ()
        patterns = self.settings.calibration_trials
        chosen = [t for t in self.trials if any(matches(t.name, each) for each in patterns)]
        return tuple(chosen[:: max(len(chosen) - 1, 0) // _MOST_CALIBRATING + 1])

    def movements(self) -> Iterator[Markers]:
        """Their recordings. One that cannot be read is left to fail by itself."""
        for trial in self.calibrating:
            with suppress(InputError, OSError):
                own = trial.settings
                yield open_markers(trial.file, own).between(own.start, own.end)


def find_participants(
    folder: Path, output: Path, config: Path | None, given: Mapping[str, Any], notes: list[str]
) -> list[Participant]:
    """Settings count in this order: a trial's own, its subject's, those `given`, the file's."""
    homes = _homes(folder, output, notes)
    # So that a fault in those given is not laid on the file:
    _subject_table(folder, homes, StudySettings().updated(given).subject_table)
    try:
        section, base = _read_config(config), config.parent if config else folder
        subjects, trials = _subsections(section, "subjects"), _subsections(section, "trials")
        shared = StudySettings().updated(section, base).updated(given)
        names = [home.name for home in homes]
        _check_keys("subject", subjects, names, notes)
        if any("subject_table" in section for section in subjects.values()):
            raise InputError("subject_table can be set for the whole study, but not for a subject")
        table, found = _subject_table(folder, homes, shared.subject_table), []
        people = read_people(table) if table else {}
        weighed = {name: row for name, row in people.items() if "body_mass" in row}
        for home in homes:
            own = [weighed.get(home.name, {}), *_matching(subjects, home.name, names)]
            found += _participants(home, shared, own, trials, base, notes)
        _check_keys("trial", trials, [t.name for each in found for t in each.trials], notes)
    except InputError as error:
        raise InputError(f"{config}: {error}" if config else str(error)) from None
    found = list(_check_people(found, table, people, notes)) if table else found
    _check_any_can_run(found)
    if folder not in homes and (loose := [each.name for each in _wanted(folder, shared)]):
        notes.append(f"these are in no subject's folder: {listed(loose)}")
    unscaled = (p for p in found if p.trials and not (p.settings.static or p.fault))
    if bare := [each.trials[0].subject for each in unscaled]:
        notes.append(
            f"these subjects have no static trial: {listed(bare)}. Unless factors are given or "
            "resize is off, the model is scaled from each trial that then fits clearly better"
        )
    return found


def _subject_table(folder: Path, homes: list[Path], name: str | None) -> Path | None:
    """A subject's folder that is run alone shares the table of the study above it."""
    if name is None:
        return None
    for place in (folder, folder.parent) if folder in homes else (folder,):
        if (place / name).is_file():
            return place / name
    raise InputError(f"there is no table of subjects {name} in {folder}")


def _check_people(
    found: list[Participant], table: Path, people: Collection[str], notes: list[str]
) -> Iterator[Participant]:
    """A row with no mass says that it is unknown. With no row at all, a name may be mistyped."""
    lacking = {
        trial.subject: trial.subject in people
        for each in found
        for trial in each.trials
        if each.settings.body_mass is None and each.settings.mass is None
    }
    if unknown := [name for name, has_row in lacking.items() if has_row]:
        notes.append(
            f"{table.name} gives no body mass for {listed(unknown)}, whose masses therefore follow "
            "size alone, and whose strength is the model's"
        )
    for each in found:
        name = each.trials[0].subject if each.trials else ""
        fault = f"{table.name} has no row for {name}; add one, with NA if the mass is unknown"
        yield each if lacking.get(name, True) else replace(each, fault=each.fault or fault)


def _check_any_can_run(found: list[Participant]) -> None:
    """A name or pattern that serves no subject at all is taken as mistyped."""
    faults = [each.fault for each in found if each.trials]
    if faults and all(faults):
        raise InputError(f"no subject can be run: {faults[0]}")
    calibrated = [each for each in found if each.trials and each.settings.calibrates]
    patterns = {pattern for each in calibrated for pattern in each.settings.calibration_trials}
    if patterns and not any(each.calibrating for each in calibrated):
        raise InputError(f"no trial fits calibration_trials, {listed(sorted(patterns))}")


def _homes(folder: Path, output: Path, notes: list[str]) -> list[Path]:
    """The subjects' folders. A folder of recordings alone is one subject's."""
    inner = [each for each in _visible(folder) if each.is_dir() and each.resolve() != output]
    homes = [each for each in inner if _recordings(each)]
    if not homes and not _recordings(folder):
        raise InputError(
            f"{folder} has no folder with recordings ({listed(_RECORDINGS)}); "
            "a study has a folder for each subject, with that subject's trials in it"
        )
    if empty := [each.name for each in inner if each not in homes]:
        notes.append(f"these folders hold no recordings of their own: {listed(empty)}")
    return homes or [folder]


def _visible(folder: Path) -> list[Path]:
    return sorted(each for each in folder.iterdir() if not each.name.startswith((".", "~$")))


def _recordings(folder: Path) -> list[Path]:
    files = [each for each in _visible(folder) if each.suffix.lower() in _RECORDINGS]
    return [each for each in files if not each.is_dir() and each.name not in _RESULTS]


def _wanted(folder: Path, settings: StudySettings) -> list[Path]:
    return [
        file
        for file in _recordings(folder)
        if file.name != settings.subject_table
        and not any(matches(file.name, pattern) for pattern in settings.ignore)
    ]


def default_config(folder: Path, notes: list[str]) -> Path | None:
    files = [each for each in _visible(folder) if each.suffix.lower() == ".toml"]
    files = [each for each in files if each.name.lower() == CONFIG] or files
    if len(files) > 1:
        names = listed(each.name for each in files)
        raise InputError(f"{folder} has several TOML files ({names}); choose with --config")
    notes += [f"the settings are from {each.name}" for each in files]
    return files[0] if files else None


def _read_config(path: Path | None) -> _Section:
    try:
        section = tomllib.loads(path.read_text("utf-8-sig")) if path else {}
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"this is not TOML in UTF-8: {error}") from None
    if section.pop("format_version", CONFIG_VERSION) != CONFIG_VERSION:
        raise InputError(f"this version of Brachia reads format_version {CONFIG_VERSION}")
    return section


def _subsections(section: _Section, key: str) -> dict[str, _Section]:
    """Take the tables ``[key.NAME]`` out of `section`."""
    tables = section.pop(key, {})
    if not (isinstance(tables, dict) and all(isinstance(each, dict) for each in tables.values())):
        raise InputError(f"each of the {key} needs a table of its own, such as [{key}.NAME]")
    return tables


def _is_pattern(name: str) -> bool:
    return any(sign in name for sign in "*?[")


def _matching(tables: Mapping[str, _Section], name: str, names: Collection[str]) -> list[_Section]:
    """Copies of the tables whose patterns fit a name, in the file's order, and then of its own."""
    keys = [key for key in tables if key not in names and _is_pattern(key) and matches(name, key)]
    return [dict(tables[key]) for key in (*keys, name) if key in tables]


def _check_keys(kind: str, keys: Iterable[str], names: Collection[str], notes: list[str]) -> None:
    for key in (key for key in keys if key not in names):
        if not _is_pattern(key):
            raise unknown_name(kind, key, names)
        note = f"no {kind} fits the pattern {key}"
        if note not in notes and not any(matches(name, key) for name in names):
            notes.append(note)


def _participants(
    home: Path,
    settings: StudySettings,
    sections: list[_Section],
    shared_tables: Mapping[str, _Section],
    base: Path,
    notes: list[str],
) -> list[Participant]:
    """`sections` are the subject's, and `shared_tables` those for the trials of any subject."""
    tables = [_subsections(section, "trials") for section in sections]
    for section in sections:
        settings = settings.updated(section, base)
    recordings = _wanted(home, settings)
    settings, statics, fault = _with_static(settings, recordings)
    files, trials = _named([each for each in recordings if each not in statics]), []
    _check_keys("trial", (key for own in tables for key in own), files, notes)
    for name, file in files.items():
        own = settings
        for changes in (c for t in (shared_tables, *tables) for c in _matching(t, name, files)):
            if refused := [each for each in _FOR_SUBJECTS if each in changes]:
                raise InputError(f"{listed(refused)} can be set for a subject, but not for {name}")
            own = own.updated(changes, base)
        trials.append(Trial(home.name, name, file, own))
    kept = _without_companions(trials)
    if not settings.calibrates:
        return [Participant(settings, kept, fault)]
    return [
        Participant(
            replace(settings, side=side), tuple(t for t in kept if t.settings.side == side), fault
        )
        for side in dict.fromkeys(trial.settings.side for trial in kept)
    ]


def _with_static(
    settings: StudySettings, recordings: list[Path]
) -> tuple[StudySettings, list[Path], str | None]:
    """With the static trial found; the files that are such trials; and why none can be chosen."""
    given = settings.static
    is_pattern = isinstance(given, Path) and _is_pattern(given.name) and not given.is_file()
    pattern = given.name if is_pattern and isinstance(given, Path) else _STATIC
    statics, fault = [each for each in recordings if matches(each.name, pattern)], None
    if given is not None and not is_pattern:
        return settings, statics, None
    if len(statics) > 1:
        names = listed(each.name for each in statics)
        fault = f"there are several static trials ({names}); name one as `static` in {CONFIG}"
    elif not statics and (is_pattern or settings.calibrates):
        fault = f"there is no static trial named like {pattern}"
    return replace(settings, static=statics[0] if statics and not fault else None), statics, fault


def _without_companions(trials: list[Trial]) -> tuple[Trial, ...]:
    """A file that serves another trial, as its static trial or its EMG, is no trial itself."""
    companions = {
        file
        for trial in trials
        for file in map(Path.resolve, trial.settings.files.values())
        if file != trial.file.resolve()
    }
    return tuple(trial for trial in trials if trial.file.resolve() not in companions)


def _named(files: list[Path]) -> dict[str, Path]:
    """By stem, or by whole name where two would share a folder on some file system."""
    stems = Counter(file.stem.casefold() for file in files)
    return {file.stem if stems[file.stem.casefold()] == 1 else file.name: file for file in files}
