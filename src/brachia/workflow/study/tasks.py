"""What a worker does. A subject travels as bytes, so that each worker unpacks it once."""

import pickle
import zlib
from functools import lru_cache
from pathlib import Path

from brachia.workflow.study.layout import Participant, Trial
from brachia.workflow.study.table import result_row
from brachia.workflow.subject import Subject, scale_subject
from brachia.workflow.summary import read_summary
from brachia.workflow.summary.spreadsheets import Row


def packed(subject: Subject) -> bytes:
    return zlib.compress(pickle.dumps(subject), level=1)


def scale_task(generic: bytes, participant: Participant) -> bytes:
    subject = scale_subject(_unpacked(generic), participant.settings, participant.movements())
    return packed(subject)


def trial_task(subject: bytes, trial: Trial, folder: Path, fingerprint: str) -> Row:
    """A trial that fails leaves its first stages' results, unless it has whole ones from before."""
    from brachia.workflow.trial import analyse_trial

    fallback = None if "fingerprint" in read_summary(folder) else folder
    changed = _unpacked(subject).changed(trial.settings)
    result = analyse_trial(changed, trial.file, trial.settings, fallback)
    result.summary["fingerprint"] = fingerprint
    result.write(folder, subject=trial.subject)
    return result_row(trial, result.summary)


@lru_cache(maxsize=2)
def _unpacked(subject: bytes) -> Subject:
    """These bytes come from `packed` in the same run, never from a file."""
    unpacked: Subject = pickle.loads(zlib.decompress(subject))
    return unpacked
