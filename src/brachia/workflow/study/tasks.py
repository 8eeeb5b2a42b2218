"""What a worker does. A subject travels as bytes, so that each worker unpacks it once."""

import pickle
import zlib
from functools import lru_cache
from pathlib import Path

from brachia.errors import BrachiaError
from brachia.report.page import LIBRARY
from brachia.workflow.settings import Settings
from brachia.workflow.study.layout import Trial
from brachia.workflow.study.table import Row, result_row
from brachia.workflow.subject import Subject, scale_subject


def packed(subject: Subject) -> bytes:
    return zlib.compress(pickle.dumps(subject), level=1)


def scale_task(generic: bytes, settings: Settings) -> bytes:
    return packed(scale_subject(_unpacked(generic), settings))


def trial_task(subject: bytes, trial: Trial, folder: Path, fingerprint: str) -> Row:
    """A `BrachiaError` is the trial's own fault. A failure to write is an `OSError`."""
    from brachia.workflow.trial import analyse_trial

    result = analyse_trial(_unpacked(subject).changed(trial.settings), trial.file, trial.settings)
    result.summary["fingerprint"] = fingerprint
    try:
        result.write(folder, library=f"../../{LIBRARY}")
    except BrachiaError as error:
        raise OSError(str(error)) from None
    return result_row(trial, result.summary)


@lru_cache(maxsize=2)
def _unpacked(subject: bytes) -> Subject:
    """These bytes come from `packed` in the same run, never from a file."""
    unpacked: Subject = pickle.loads(zlib.decompress(subject))
    return unpacked
