"""The first half of Thomas et al. (2017): from recordings to the samples that networks learn."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from brachia import progress
from brachia.analysis.measures.isb import ELBOW, SHOULDER, isb_angles
from brachia.arrays import Floats
from brachia.errors import AnalysisError, BrachiaError, InputError, listed
from brachia.model import Model
from brachia.model.hand import is_left
from brachia.signals.names import matches
from brachia.signals.smoothing import smooth
from brachia.workflow.convert import convert
from brachia.workflow.settings import Settings
from brachia.workflow.study.layout import Participant, Trial
from brachia.workflow.study.table import result_row
from brachia.workflow.subject import Subject, scale_subject
from brachia.workflow.summary.spreadsheets import Row
from brachia.workflow.synthetic import synthetic_recording
from brachia.workflow.trial import TrialResult, analyse_trial

COORDINATES, OUTPUTS = ("r_shoulder_elev", "r_elbow_flex"), ("time", "BIClong", "BICshort")
SUBJECTS = 15
SIZES, SPEEDS = (0.88, 1.12), (0.8, 1.3)
"""The ranges of the synthetic subjects, against the built-in arm and a movement of 1 s."""

_FRAME_RATE = 120.0  # Hz, as in the paper's Table 3
_SAMPLE_INTERVAL = 0.03  # s; the paper keeps every third row of its excitations
_CARRYING_ANGLE = ELBOW[1]  # which hardly changes
_SIDE = re.compile(r"^[rl]_|_[rl]$", re.IGNORECASE)
_BICEPS = re.compile(r"(?:[rl]_)?bic(?!.*fem)(?:eps)?_?(?:brachii)?_?(.?).*", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Samples:
    """One trial, every 30 ms."""

    subject: str
    trial: str
    inputs: Floats
    """[sample, (time, shoulder, elbow)], in seconds from the trial's start and in degrees."""
    context: Floats
    """[sample, input]: what the paper leaves out. These are the shoulder's and elbow's angles by
    the ISB's conventions, their speeds and accelerations, and the model's mass."""
    outputs: Floats
    """[sample, (time, biceps long, biceps short)]"""
    row: Row
    """As in a study's summary.csv, with the model's mass."""


def record_subjects(folder: Path, seed: int) -> None:
    """A study of synthetic subjects who each flex the elbow once, as C3D and then as TRC files."""
    random = np.random.default_rng(seed)
    sizes, speeds = (random.permutation(np.linspace(*span, SUBJECTS)) for span in (SIZES, SPEEDS))
    for number, (size, speed) in enumerate(zip(sizes, speeds, strict=True), 1):
        made = synthetic_recording(
            size=size, speed=speed, seed=int(random.integers(2**32)), rate=_FRAME_RATE
        )
        flexion = made.markers.between(end=made.markers.time[-1] / 2)
        for name, markers in {"flexion": flexion, "static": made.static}.items():
            c3d = folder / f"synthetic{number:02}" / f"{name}.c3d"
            markers.with_up("z").write(c3d)
            convert(c3d, c3d.with_suffix(".trc"), Settings(), to_up="y")
            c3d.unlink()


def biceps_heads(model: Model) -> tuple[list[str], list[str]]:
    """The muscles of the long head, and of the short. Of two arms, they are the right one's.

    A biceps that is not divided into heads stands for both.
    """
    heads = {m[0]: m[1].lower() for m in map(_BICEPS.fullmatch, model.muscle_names) if m}
    if not heads:
        raise InputError(f"this study needs a biceps, by name, and {model.name!r} has none")
    sideless = Counter(_SIDE.sub("", name) for name in heads)
    for name in [name for name in heads if is_left(name) and sideless[_SIDE.sub("", name)] > 1]:
        del heads[name]
    long, short = ([name for name in heads if heads[name] in own] for own in (["l"], ["s", "b"]))
    return (long, short) if long and short else (list(heads), list(heads))


def chosen_trials(participants: list[Participant], pattern: str) -> list[Trial]:
    """Those whose name or condition fits the pattern."""
    trials = [trial for participant in participants for trial in participant.trials]
    if not trials:
        raise InputError("the study has only static trials")
    labels = [(trial.name, trial.settings.condition or trial.name) for trial in trials]
    fits = [any(matches(label, pattern) for label in own) for own in labels]
    if not any(fits):
        known = listed(dict.fromkeys(condition for _, condition in labels))
        raise InputError(f"no trial's name or condition fits {pattern}; there are {known}")
    return list(compress(trials, fits))


def gather_samples(
    generic: Subject, participants: list[Participant], chosen: list[Trial], problems: list[str]
) -> list[Samples]:
    """Scale, fit, track and replay the trials. One that fails is left out, as a problem."""
    found: list[Samples] = []
    for count, participant in enumerate(participants, 1):
        with progress.muted():
            found += _subject_samples(generic, participant, chosen, problems)
        progress.report("Running trials", count / len(participants))
    if not found:
        raise AnalysisError(f"no trial could be used; {problems[0]}")
    return found


def _subject_samples(
    generic: Subject, participant: Participant, chosen: list[Trial], problems: list[str]
) -> Iterator[Samples]:
    scaled = None
    for trial in (trial for trial in participant.trials if trial in chosen):
        try:
            if participant.fault:
                raise InputError(participant.fault)
            scaled = scaled or scale_subject(generic, participant.settings, participant.movements())
            samples = _trial_samples(scaled, trial)
        except BrachiaError as error:
            problems.append(f"{trial.subject}/{trial.name} is left out: {error}")
        else:
            if cause := samples.row["cause"]:
                problems.append(f"{trial.subject}/{trial.name}: {cause}")
            yield samples


def _trial_samples(subject: Subject, trial: Trial) -> Samples:
    result = analyse_trial(subject.changed(trial.settings), trial.file, trial.settings)
    start, end = result.tracking.excitations.time[[0, -1]]
    time = np.arange(start, end + 1e-6, _SAMPLE_INTERVAL).clip(max=end)
    excitations = result.tracking.excitations.resample(time)
    heads = [excitations.select(names).values.mean(1) for names in biceps_heads(result.model)]
    angles, motion = _arm_motion(result, time)
    mass = sum(body.mass for body in result.model.bodies)
    return Samples(
        trial.subject,
        trial.name,
        inputs=np.column_stack([time - start, np.degrees(angles)]),
        context=np.column_stack([motion, np.full(len(time), mass)]),
        outputs=np.column_stack([time - start, *heads]),
        row=result_row(trial, result.summary) | {"mass_kg": mass},
    )


def _arm_motion(result: TrialResult, time: Floats) -> tuple[Floats, Floats]:
    """The paper's two angles; and all of the arm's, with their speeds and accelerations."""
    motion = result.kinematics.motion.between(*result.tracking.states.time[[0, -1]])
    is_like_arm26 = set(COORDINATES) == set(motion.names)
    table = motion.select(COORDINATES) if is_like_arm26 else isb_angles(result.model, motion)
    table = table.select([name for name in table.names if name != _CARRYING_ANGLE])
    curves = smooth(table.time, table.values, lowpass=result.tracking.lowpass)
    values = table.resample(time).values
    if not is_like_arm26:
        named = dict(zip(table.names, values.T, strict=True))
        values = np.column_stack([-named.get(SHOULDER[1], 0 * time), named[ELBOW[0]]])
    return values, np.hstack(curves.motion(time))
