"""A study's measures and time-normalised curves as tidy tables, with one value in each row."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from brachia.analysis.measures.groups import PERCENT, TrialMeasures, by_subject, subject_curves
from brachia.arrays import Floats
from brachia.workflow.study.layout import TIDY_TABLES
from brachia.workflow.study.table import MEASURE_UNITS
from brachia.workflow.summary.spreadsheets import csv_line, new_csv

_Groups = Mapping[str, Sequence[TrialMeasures]]

_UNITS = {"°": "deg", "N·m": "N*m", "0–1": "1"}


def write_tidy(groups: _Groups, folder: Path) -> None:
    """From the trials of each condition."""
    tables = (
        ("subject,condition,trial,side,status,repetition,measure,value", _measures),
        ("subject,condition,status,trials,kind,name,unit,percent,value", _curves),
        ("condition,subjects,kind,name,unit,percent,mean,sd", _group_curves),
    )
    for name, (header, lines) in zip(TIDY_TABLES, tables, strict=True):
        with new_csv(folder / name) as file:
            file.write(csv_line(header.split(",")))
            file.writelines(lines(groups))


def _measures(groups: _Groups) -> Iterator[str]:
    units = {"start": "_s", "end": "_s"} | MEASURE_UNITS
    for condition, group in groups.items():
        for trial in group:
            head = trial.subject, condition, trial.name, trial.side, trial.status
            for number, found in enumerate(trial.repetitions, 1):
                yield from (csv_line([*head, number, n + u, found[n]]) for n, u in units.items())


def _curves(groups: _Groups) -> Iterator[str]:
    """Each subject's mean, with its trials that have problems apart from those that are done."""
    for condition, group in groups.items():
        for subject, own in by_subject(group).items():
            for status in dict.fromkeys(trial.status for trial in own):
                trials = [trial for trial in own if trial.status == status]
                for names, (mean,) in _named_curves(trials):
                    yield _lines([subject, condition, status, len(trials), *names], mean)


def _group_curves(groups: _Groups) -> Iterator[str]:
    for condition, group in groups.items():
        for names, means in _named_curves([trial for trial in group if trial.status == "done"]):
            spread = means.std(axis=0, ddof=1) if len(means) > 1 else np.full(len(PERCENT), np.nan)
            yield _lines([condition, len(means), *names], means.mean(axis=0), spread)


def _named_curves(trials: Sequence[TrialMeasures]) -> Iterator[tuple[tuple[str, ...], Floats]]:
    """The kind, name and unit of each curve, and its values [subject, percent]."""
    for kind in trials[0].curves if trials else ():
        for (name, label), means in subject_curves(trials, kind).items():
            unit = label[label.index("(") + 1 : -1]
            yield (kind, name, _UNITS.get(unit, unit)), means


def _lines(head: Sequence[Any], *columns: Floats) -> str:
    """One for each percent, formatted at once: a study has hundreds of thousands."""
    start = csv_line(head).removesuffix("\r\n")
    numbers = ",%d" + ",%.6g" * len(columns) + "\r\n"
    text = numbers * len(PERCENT) % tuple(np.column_stack([PERCENT, *columns]).ravel().tolist())
    return "".join(start + line for line in text.replace("nan", "").splitlines(keepends=True))
