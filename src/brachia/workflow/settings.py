"""The options of the main job and its stages. docs/commands.md describes each.

A field here is a flag of each command that takes its group, a keyword of `run_trial` and
`run_study`, and a key of a study's TOML file. Import nothing heavy at the top of this module.
"""

from collections.abc import Mapping, Sequence
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Union

from brachia.workflow.options import Options, named, numbers, option

if TYPE_CHECKING:
    from brachia.signals.markers import Markers

Axis = Literal["x", "y", "z", "-x", "-y", "-z"]


def _number_or_off(text: str) -> float | None:
    if text.lower() in ("off", "none"):
        return None
    if not 0 <= float(text) < inf:
        raise ValueError(text)
    return float(text) or None


def _cutoff(text: str) -> float | str | None:
    return "auto" if text.lower() == "auto" else _number_or_off(text)


def _renames(texts: list[str]) -> dict[str, str]:
    from brachia.formats.recordings import read_renames
    from brachia.signals.names import parse_renames

    renames = parse_renames(pair for text in texts if "=" in text for pair in text.split(","))
    for file in (text for text in texts if "=" not in text):
        renames = read_renames(file) | renames
    return renames


def _pairs(texts: list[str]) -> dict[str, list[list[str]]]:
    pairs: dict[str, list[list[str]]] = {}
    for body, pair in (text.rsplit("=", 1) for text in texts):
        pairs.setdefault(body, []).append(pair.split(","))
    return pairs


class TimeRange(Options, title="Time"):
    start: float | None = option(None, "The first time to use, in seconds.")
    end: float | None = option(None, "The last time to use, in seconds.")


class Filter(Options, title="Motion"):
    lowpass: float | Literal["auto"] | None = option(
        "auto",
        "The filter's cut-off. auto is 6 Hz, or more for a fast movement or a tremor.",
        "HZ|auto|off",
        parse=_cutoff,
    )


class Repairs(Options, title="Repairs"):
    repair: bool = option(
        True,
        "Mend spikes, held markers, exchanged labels, ghosts, rounded times and wrapped angles.",
    )


class Clock(Repairs, title="Time"):
    rate: float | None = option(None, "The sampling rate of files that have no clock.", "HZ")


class Angles(Clock, title="Motion"):
    angles: Literal["degrees", "radians"] | None = option(
        None, "The unit of a table's angles, whatever its header says."
    )


class Preparation(Repairs, title="Markers"):
    """What brings any recording into the model's terms, for a fit, a scaling or a calibration."""

    rename: Mapping[str, str] = option(
        {}, "A marker's new name, or a file of these.", "RECORDED=MODEL", parse=_renames
    )
    side: Literal["right", "left"] = option(
        "right", "left mirrors a left arm's recording, for a model of a right arm."
    )
    up: Axis | None = option(None, "The recording's vertical. Default: y for TRC, z for C3D.")


class Recording(Preparation, Clock, title="Markers"):
    units: str | None = option(None, "The unit of the markers, whatever the file says.", "mm|cm|m")


class Fit(Options, title="Inverse kinematics"):
    tasks: Path | None = option(None, "An IKTaskSet, or a set-up file that holds one.")
    coordinates: Path | None = option(None, "The values for coordinate tasks.")
    marker_weights: Mapping[str, float] = option(
        {}, "Default: 1.", "MARKER=WEIGHT", flag="--marker-weight", parse=named(float)
    )
    place: bool = option(
        True, "Move the recording to the model, follow the trunk and fill short gaps."
    )
    resize: bool = option(True, "With no static trial, scale the model from the trial if need be.")
    smooth_poles: bool = option(True, "Keep angles smooth near gimbal lock.")
    marker_limit: float | None = option(
        0.02,
        "The RMS marker error above which the fit is a problem, as is twice this in any frame.",
        "METRES|off",
        parse=_number_or_off,
    )


class Static(Options, title="Scaling"):
    static: Union[Path, "Markers", None] = option(None, "A static trial, to scale the model from.")
    static_start: float | None = option(None, "Its first time to use.")
    static_end: float | None = option(None, "Its last time to use.")


class Masses(Options, title="Scaling"):
    body_mass: float | None = option(
        None, "The subject's, for masses and strength to follow.", "KG"
    )
    height: float | None = option(None, "The subject's, for strength to follow.", "METRES")
    model_body_mass: float = option(75.0, "That of the person whom the model stands for.", "KG")
    model_height: float = option(1.75, "That person's height.", "METRES")
    mass: float | None = option(None, "The total mass of the model's bodies.", "KG")
    preserve_mass_distribution: bool = option(
        False, "Do not let each body's mass follow its volume."
    )


class Calibration(Options, title="Scaling"):
    markers: Mapping[str, str] = option(
        {},
        "Put your markers on a body, or on a landmark of the model, and calibrate.",
        "PATTERN=BODY|MARKER",
        flag="--marker",
        parse=named(str),
    )
    calibrate: bool = option(
        False, "Fit sizes and marker places to the static trial and movements."
    )

    @property
    def calibrates(self) -> bool:
        return self.calibrate or bool(self.markers)


class Sizes(Masses, Calibration, title="Scaling"):
    pairs: Mapping[str, Sequence[Sequence[str]]] = option(
        {}, "Two markers whose distance scales a body.", "BODY=A,B", flag="--pair", parse=_pairs
    )
    measurements: Path | None = option(None, "A MeasurementSet, in place of --pair.")
    factors: Mapping[str, float | Sequence[float]] = option(
        {}, "One factor, or three as X,Y,Z.", "BODY=FACTOR", flag="--factor", parse=named(numbers)
    )
    scale_set: Path | None = option(None, "A ScaleSet of factors.")
    factors_first: bool = option(False, "Let measurements override the factors given by hand.")
    fit_pose: bool = option(True, "Measure the model in the static trial's pose.")
    scale_constraints: bool = option(True, "Scale the points of constraints with their bodies.")


class Effort(Options, title="Muscles and loads"):
    muscle_weights: Mapping[str, float] = option(
        {},
        "The cost of a muscle. Default: 1.",
        "MUSCLE=WEIGHT",
        flag="--muscle-weight",
        parse=named(float),
    )


class Loads(Options, title="Muscles and loads"):
    external_loads: Path | None = option(None, "An ExternalLoads file.")


class Sets(Options, title="Changes to the model"):
    """Made before scaling."""

    leave_out: Sequence[str] = option(
        (), "Switch off a force, constraint or controller; or contact, for all contact.", "NAME"
    )
    keep_inertias: bool = option(False, "Keep inertias that look like placeholders.")
    marker_set: Path | None = option(None, "A MarkerSet to add.")
    force_set: Path | None = option(None, "A ForceSet to add.")


class Changes(Sets, title="Changes to the model"):
    """The sets, and the what-if changes that are made after scaling."""

    strength: Mapping[str, float] = option(
        {},
        "Weaken or strengthen the muscles that fit a pattern.",
        "MUSCLE=FACTOR",
        parse=named(float),
    )
    tendon_change: Mapping[str, float] = option(
        {}, "Lengthen a tendon.", "MUSCLE=METRES", parse=named(float)
    )
    lock: Sequence[str] = option((), "Hold a joint or coordinate at its default.", "NAME")
    unlock: Sequence[str] = option((), "Free one.", "NAME")
    hand_mass: float | None = option(None, "A mass in the hand.", "KG")


class Hand(Options, title="Changes to the model"):
    hand: str | None = option(None, "The marker or body that is taken as the hand.", "NAME")


class Repetitions(Options, title="Time"):
    repetitions: str = option(
        "speed", "What parts a recording into repetitions.", "speed|movements|off|EVENT[,EVENT]"
    )


class Report(Options, title="Report"):
    report: bool = option(True, "Write report.html.")


class Meshes(Options, title="Report"):
    geometry: Path | None = option(None, "The folder of the model's bone meshes.", "DIR")


class Socket(Options, title="The shoulder"):
    stable: bool = option(True, "Keep the joint's force in the glenoid, if the model marks it.")
    glenoid_markers: Sequence[str] | None = option(
        None, "The markers that give its cone.", "HEAD,CENTRE,RIM", parse=lambda t: t.split(",")
    )
    glenoid_axis: Sequence[float] | None = option(
        None, "Or its axis, from the head inwards, in the scapula.", "X,Y,Z", parse=numbers
    )
    glenoid_angle: float | None = option(None, "From that axis to the rim.", "DEGREES")
    glenoid_joint: str | None = option(None, "Default: the one the humerus hangs from.", "NAME")
    max_joint_force: float | None = option(
        None, "Default: 1500 with EMG or a recruitment, and otherwise inf.", "NEWTONS"
    )


class Emg(Options, title="EMG"):
    emg: Path | None = option(None, "EMG to compare with, or to follow: a table or C3D.")
    emg_rate: float | None = option(None, "Its sampling rate, if it has no clock.", "HZ")
    emg_shift: float = option(0.0, "Added to its times, to put it on the trial's clock.", "SECONDS")
    emg_channels: Mapping[str, str] = option(
        {},
        "For a channel named unlike its muscle.",
        "MUSCLE=CHANNEL",
        flag="--emg-channel",
        parse=named(str),
    )
    mvc: Path | float | Mapping[str, float] | None = option(
        None, "The maximum contraction: a number, a table of them or a recording.", "FILE|NUMBER"
    )
    follow_emg: bool = option(False, "Make the measured muscles follow their EMG.")
    recruitment: Path | None = option(None, "Follow the EMG that this file predicts.")


class ScaleSettings(Static, Sizes, Sets):
    """Those that a study applies once for each subject, so a trial cannot have its own."""


class Settings(
    TimeRange,
    Filter,
    Angles,
    Recording,
    Fit,
    Effort,
    Loads,
    Changes,
    ScaleSettings,
    Hand,
    Repetitions,
    Socket,
    Emg,
    Report,
    Meshes,
):
    """Every option of ``run`` and ``study``. A single stage reads only those that bear on it."""


class Layout(Options, title="Study"):
    ignore: Sequence[str] = option((), "Pass over the files named like this.", "PATTERN")
    condition: str | None = option(None, "The trials' condition. Default: by their names.", "NAME")
    subject_table: str | None = option(None, "Masses and heights, in the study's folder.", "FILE")
    calibration_trials: Sequence[str] = option(
        ("*",), "Calibrate only on the trials named like this.", "PATTERN"
    )


class StudySettings(Settings, Layout):
    @property
    def of_run(self) -> dict[str, object]:
        """Those that a trial's results depend on."""
        return {name: getattr(self, name) for name in Settings.declared()}
