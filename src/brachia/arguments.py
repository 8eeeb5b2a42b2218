"""What a public function takes in place of a model, a table or an array, and what it refuses."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial, wraps
from os import PathLike
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, ParamSpec, TypeVar, Union, get_args, get_origin

import numpy as np
from numpy.typing import ArrayLike

import brachia
from brachia.arrays import Floats
from brachia.errors import InputError, listed, unknown_name

_P = ParamSpec("_P")
_R = TypeVar("_R")

# The classes that a file's name can stand for, and the public function that opens each.
_OPENERS = {
    "Model": "load_model",
    "Table": "read_table",
    "Markers": "read_markers",
    "Cerebellum": "load_cerebellum",
    "Surrogate": "load_surrogate",
    "Controller": "load_controller",
}


def converts_arguments(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Hold each parameter that is annotated as a class of `_OPENERS`, or as a path, to that.

    A file's name is opened, and a DataFrame with a time becomes a `Table`. Any other stranger
    raises `InputError`. A parameter that is annotated as a mapping also takes a Series.
    """
    rules = []
    for place, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        kinds = _kinds(parameter.annotation)
        if kinds & {*_OPENERS, "PathLike"} or kinds - {"NoneType"} == {"Mapping"}:
            rules.append((None if parameter.kind is parameter.KEYWORD_ONLY else place, name, kinds))

    @wraps(function)
    def converting(*args: Any, **kwargs: Any) -> _R:
        given = list(args)
        for place, name, kinds in rules:
            if place is not None and place < len(given):
                given[place] = converted(name, given[place], kinds)
            elif name in kwargs:
                kwargs[name] = converted(name, kwargs[name], kinds)
        return function(*given, **kwargs)

    return converting


def converted(name: str, value: Any, kinds: set[str]) -> Any:
    """`value` as one of `kinds`, which are names of classes. `name` is the parameter's."""
    if type(value).__name__ in kinds & _OPENERS.keys():
        return value
    if kinds - {"NoneType"} == {"Mapping"}:
        return _as_mapping(name, value)
    wanted = [kind for kind in _OPENERS if kind in kinds]
    if isinstance(value, str | PathLike):
        return value if "PathLike" in kinds else getattr(brachia, _OPENERS[wanted[0]])(value)
    if _class_names(value) & kinds:
        return value
    if "DataFrame" in _class_names(value) and "Table" in kinds:
        return _as_table(name, value)
    takes_others = kinds - {
        *_OPENERS,
        "PathLike",
        "str",
        "NoneType",
        "_Element",
    }  # arrays, or functions
    if takes_others and (callable(value) or not type(value).__module__.startswith("brachia.")):
        return value
    choices = " or ".join([*(f"a {kind} object" for kind in wanted), "a file's name"])
    parts = getattr(value, "__dict__", {}).items()
    held = [f".{key}" for key, part in parts if _class_names(part) & {*wanted} and key[0] != "_"]
    hint = f"; it has {listed(held)}" if held else ""
    raise InputError(f"{name} must be {choices}, not this {type(value).__name__}{hint}")


def in_order(
    kind: str, given: Any, names: Sequence[str], defaults: ArrayLike | None = None
) -> Floats:
    """An array [..., name]. A dict, Series or DataFrame is read by its labels, not its order.

    So is each in a list. A name that one lacks takes its place in `defaults`, if there are any.
    """
    if isinstance(given, list | tuple) and _has_labels(given):
        rows = [in_order(kind, each, names, defaults) for each in given]
        if len({row.shape for row in rows}) > 1:
            raise InputError(f"the rows of {kind}s must all have the same shape")
        return np.stack(rows)
    labels = list(given.keys()) if hasattr(given, "keys") else []
    try:
        if not any(isinstance(label, str) for label in labels):
            is_masked = "MaskedArray" in _class_names(given)
            return np.asarray(given.astype(float).filled(np.nan) if is_masked else given, float)
        number: Any = float if isinstance(given, dict) else partial(np.asarray, dtype=float)
        columns = {label: number(given[label]) for label in labels}
    except (TypeError, ValueError):
        raise InputError(f"the {kind}s must be an array of numbers, not {given!r:.80}") from None
    for label in (label for label in labels if label not in names):
        raise unknown_name(kind, str(label), names)
    if len(columns) < len(labels):
        raise InputError(f"a {kind} is given twice among {listed(labels)}")
    if defaults is not None:
        columns = dict(zip(names, np.asarray(defaults, float), strict=True)) | columns
    if missing := [name for name in names if name not in columns]:
        raise InputError(f"there is no value for the {kind} {listed(missing)}")
    return np.stack(np.broadcast_arrays(*(columns[name] for name in names)), axis=-1)


def _has_labels(given: Any) -> bool:
    if isinstance(given, list | tuple):
        return any(map(_has_labels, given))
    return hasattr(given, "keys")


def _kinds(annotation: Any) -> set[str]:
    """The names of the classes in a union."""
    if get_origin(annotation) in (Union, UnionType):
        return {kind for member in get_args(annotation) for kind in _kinds(member)}
    if isinstance(annotation, str):
        return {each.strip().replace("None", NoneType.__name__) for each in annotation.split("|")}
    return {getattr(get_origin(annotation) or annotation, "__name__", "")}


def _class_names(value: Any) -> set[str]:
    return {each.__name__ for each in type(value).__mro__}


def _as_mapping(name: str, value: Any) -> Any:
    if value is None or isinstance(value, Mapping):
        return value
    if "Series" not in _class_names(value):
        raise InputError(f"{name} must be a dict or a Series, not this {type(value).__name__}")
    return value.to_dict()


def _as_table(name: str, frame: Any) -> "brachia.Table":
    if str(frame.index.name).lower() != "time":
        times = [label for label in frame.columns if str(label).lower() == "time"]
        if not times:
            raise InputError(f"{name} is a DataFrame with no index or column named time")
        frame = frame.set_index(times[0])
    if frame.index.dtype.kind not in "fiu" or any(each.kind not in "fiub" for each in frame.dtypes):
        raise InputError(f"{name} is a DataFrame that must hold only numbers, with time in seconds")
    values = frame.to_numpy(float, na_value=np.nan)
    time, names = frame.index.to_numpy(float), tuple(map(str, frame.columns))
    loads = frame.attrs.get("saved_loads")
    return brachia.Table(time, names, values, saved_loads=Path(loads) if loads else None)
