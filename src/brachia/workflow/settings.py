"""The settings of a job. The command line, `run_trial` and a study's TOML file share the names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self, get_args, get_origin

from brachia.errors import InputError, listed, unknown_name
from brachia.signals.markers import Markers


@dataclass(frozen=True, kw_only=True)
class ScaleSettings:
    """Those that bear only on scaling, which a study does once for each subject."""

    marker_set: Path | None = None
    force_set: Path | None = None
    static: Path | Markers | None = None
    static_start: float | None = None
    static_end: float | None = None
    mass: float | None = None
    pairs: Mapping[str, Sequence[Sequence[str]]] = field(default_factory=dict)
    measurements: Path | None = None
    factors: Mapping[str, float | Sequence[float]] = field(default_factory=dict)
    scale_set: Path | None = None
    factors_first: bool = False
    preserve_mass_distribution: bool = False


@dataclass(frozen=True, kw_only=True)
class Settings(ScaleSettings):
    """docs/commands.md describes each. A command reads only those that bear on it."""

    start: float | None = None
    end: float | None = None
    lowpass: float | None = 6.0

    # Reading
    units: str | None = None
    angles: Literal["degrees", "radians"] | None = None
    rename: Mapping[str, str] = field(default_factory=dict)

    # Loads and what-if changes
    external_loads: Path | None = None
    strength: Mapping[str, float] = field(default_factory=dict)
    tendon_change: Mapping[str, float] = field(default_factory=dict)
    lock: Sequence[str] = ()
    unlock: Sequence[str] = ()
    hand_mass: float | None = None

    # Inverse kinematics
    up: Literal["x", "y", "z"] | None = None
    side: Literal["right", "left"] = "right"
    marker_weights: Mapping[str, float] = field(default_factory=dict)
    tasks: Path | None = None
    coordinates: Path | None = None
    place: bool = True

    # Muscles
    muscle_weights: Mapping[str, float] = field(default_factory=dict)

    # The report and the measures
    hand: str | None = None
    emg: Path | None = None
    emg_channels: Mapping[str, str] = field(default_factory=dict)
    report: bool = True

    def updated(self, changes: Mapping[str, Any], folder: Path = Path()) -> Self:
        """With `changes` checked and made. Mappings are merged, and paths start from `folder`."""
        checked = {name: _checked(name, value, folder) for name, value in changes.items()}
        for name, value in checked.items():
            if isinstance(value, Mapping):
                checked[name] = {**getattr(self, name), **value}
        return replace(self, **checked)

    @property
    def files(self) -> dict[str, Path]:
        """The settings that name a file."""
        named = {name: getattr(value, "source", value) for name, value in vars(self).items()}
        return {name: value for name, value in named.items() if isinstance(value, Path)}

    @property
    def values(self) -> dict[str, Any]:
        """The settings that cannot name a file."""
        return {name: value for name, value in vars(self).items() if not _names_file(name)}


_KINDS = {each.name: each.type for each in fields(Settings)}


def _names_file(name: str) -> bool:
    return Path in get_args(_KINDS[name])


def _checked(name: str, value: Any, folder: Path) -> Any:
    if name not in _KINDS:
        raise unknown_name("setting", name, _KINDS)
    if _names_file(name) and isinstance(value, str | PathLike):
        return (folder / value).absolute()
    if name == "lowpass" and value in (0, "off"):
        return None
    if not _fits(value, _KINDS[name]):
        raise InputError(f"{name} must be {_in_words(_KINDS[name])}, not {value!r:.80}")
    return value


def _fits(value: Any, kind: Any) -> bool:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Literal:
        return value in parts
    if origin is Mapping:
        return isinstance(value, Mapping) and all(_fits(each, parts[1]) for each in value.values())
    if origin is Sequence:
        return isinstance(value, list | tuple) and all(_fits(each, parts[0]) for each in value)
    if parts:
        return any(_fits(value, part) for part in parts)
    if kind is float:
        return isinstance(value, Real) and not isinstance(value, bool)
    return isinstance(value, kind)


def _in_words(kind: Any) -> str:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Literal:
        return f"one of {listed(parts)}"
    if origin is Mapping:
        return f"a table that gives each name {_in_words(parts[1])}"
    if origin is Sequence:
        return "a list"
    if parts:
        return _in_words(parts[0])
    return {float: "a number", str: "a text", bool: "true or false", Path: "a file's name"}[kind]
