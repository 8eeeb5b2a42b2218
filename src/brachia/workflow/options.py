"""How an option is declared, once, for the command line, Python and TOML. `settings` has them.

A command's ``--help`` imports this module, so it imports nothing heavy.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import Field, dataclass, field, fields, replace
from inspect import get_annotations
from numbers import Real
from os import PathLike, fspath
from pathlib import Path
from typing import (
    Any,
    ClassVar,
    ForwardRef,
    Literal,
    Self,
    TypeVar,
    cast,
    dataclass_transform,
    get_args,
    get_origin,
)

import brachia
from brachia.errors import InputError, listed, unknown_name

T = TypeVar("T")


@dataclass(frozen=True)
class Option:
    """What the command line needs to know besides an option's name, type and default."""

    help: str
    form: str | None
    flag: str | None
    parse: Callable[[Any], Any] | None


def option(
    default: T,
    help: str,
    form: str | None = None,
    *,
    flag: str | None = None,
    parse: Callable[[Any], Any] | None = None,
) -> T:
    """A field of a group of `Options`.

    `form` stands for the value in the help, such as "KG" or "MUSCLE=FACTOR". The `flag` is made
    from the field's name unless given; an option that is true by default also gets ``--no-NAME``.
    `parse` makes the value from its text, or raises `ValueError`. A mapping is given by repeating
    its flag, so its `parse` takes the list of all the texts; see `named`.
    """
    metadata = {Option: Option(help, form, flag, parse)}
    if isinstance(default, dict):
        return cast(T, field(default_factory=default.copy, metadata=metadata))
    return field(default=default, metadata=metadata)


def named(parse: Callable[[str], T]) -> Callable[[list[str]], dict[str, T]]:
    """The parser of a mapping whose entries are written NAME=VALUE."""
    return lambda texts: {name: parse(value) for name, value in (t.rsplit("=", 1) for t in texts)}


def numbers(text: str) -> list[float]:
    """The parser of numbers with commas between them."""
    return [float(each) for each in text.split(",")]


def push(text: str) -> "brachia.Push":
    """From START,END,X,Y,Z."""
    try:
        start, end, x, y, z = numbers(text)
    except ValueError:
        raise InputError(f"write a --push as START,END,X,Y,Z, not {text!r:.80}") from None
    return brachia.Push(start, end, (x, y, z))


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Options:
    """A group of options: a frozen dataclass, whose fields stand in the help under its `title`."""

    title: ClassVar[str]

    def __init_subclass__(cls, title: str = "") -> None:
        cls.title = title
        names = Counter(name for each in cls.__mro__[:-2] for name in get_annotations(each))
        if clashes := [name for name, count in names.items() if count > 1]:
            raise TypeError(f"two groups of {cls.__name__} declare {listed(clashes)}")
        dataclass(frozen=True, kw_only=True)(cls)

    @classmethod
    def declared(cls) -> dict[str, Field[Any]]:
        return {each.name: each for each in fields(cls)}  # type: ignore[arg-type]

    def updated(self, changes: Mapping[str, Any], folder: Path = Path()) -> Self:
        """With `changes` checked and made. Mappings are merged, and paths start from `folder`."""
        declared, checked = self.declared(), {}
        for name, given in changes.items():
            if name not in declared:
                raise unknown_name("setting", name, declared)
            value = _checked(declared[name], given, folder)
            checked[name] = (
                {**getattr(self, name), **value} if is_mapping(declared[name]) else value
            )
        return replace(self, **checked)  # type: ignore[type-var]

    def given(self, *groups: type["Options"]) -> dict[str, Any]:
        """The settings of these groups that are not None."""
        names = (name for group in groups for name in group.declared())
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    @property
    def files(self) -> dict[str, Path]:
        """The settings that name a file."""
        sources = {name: getattr(value, "source", value) for name, value in vars(self).items()}
        paths = {name: value for name, value in sources.items() if isinstance(value, Path)}
        return {name: path for name, path in paths.items() if not _is_folder(self.declared()[name])}

    @property
    def values(self) -> dict[str, Any]:
        """The settings that do not name a file."""
        return {
            name: value
            for name, each in self.declared().items()
            if isinstance(value := getattr(self, name), Real | Mapping)
            or _is_folder(each)
            or not names_file(each)
        }


def _is_folder(declared: Field[Any]) -> bool:
    return bool(declared.metadata[Option].form == "DIR")


def names_file(declared: Field[Any]) -> bool:
    return Path in get_args(declared.type)


def is_mapping(declared: Field[Any]) -> bool:
    return get_origin(declared.type) is Mapping


def _checked(declared: Field[Any], value: Any, folder: Path) -> Any:
    if names_file(declared) and isinstance(value, str | PathLike):
        if float in get_args(declared.type):
            with suppress(ValueError):
                return float(fspath(value))
        return (folder / value).absolute()
    parse = declared.metadata[Option].parse
    if parse and isinstance(value, str | Real) and not is_mapping(declared):
        try:
            return parse(str(value))
        except ValueError:
            form = declared.metadata[Option].form
            raise InputError(f"{declared.name} cannot be {value!r:.80}; give {form}") from None
    if not _fits(value, declared.type):
        raise InputError(f"{declared.name} must be {_in_words(declared.type)}, not {value!r:.80}")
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
    if isinstance(kind, ForwardRef):  # a public class, named so that it need not be imported
        return isinstance(value, getattr(brachia, kind.__forward_arg__))
    if kind is float:
        return isinstance(value, Real) and not isinstance(value, bool)
    return isinstance(value, kind)


def _in_words(kind: Any) -> str:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Literal:
        return f"one of {listed(map(str, parts))}"
    if origin is Mapping:
        return f"a table that gives each name {_in_words(parts[1])}"
    if origin is Sequence:
        return "a list"
    if parts:
        return _in_words(parts[0])
    words = {float: "a number", int: "a whole number", str: "a text", bool: "true or false"}
    return (words | {Path: "a file's name"})[kind]
