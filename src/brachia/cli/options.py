"""The arguments that several commands share, and the flags of the options in `workflow`."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import Field
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_origin

from cyclopts import Group, Parameter, Token

from brachia.errors import InputError
from brachia.workflow.options import Option, Options, is_mapping, names_file

ModelName = Annotated[
    str, Parameter(help="An .osim file, or the built-in arm, horizontal or planar.")
]
Trial = Annotated[Path, Parameter(help="Markers: a C3D, TRC, TSV or CSV file.")]
Motion = Annotated[Path, Parameter(help="Joint angles: a .mot, .sto or CSV file.")]
OutputFile = Annotated[Path, Parameter(alias="-o", metavar="FILE", help="The file to write.")]
OutputFolder = Annotated[
    Path, Parameter(alias="-o", metavar="DIR", help="The folder for the results.")
]

_Command = TypeVar("_Command", bound=Callable[..., Any])


def takes(*groups: type[Options]) -> Callable[[_Command], _Command]:
    """Give a command a flag for each option of these groups, in this order.

    The options that the user gave arrive in its last parameter, ``**given``. Of two options with
    one flag, the first has it.
    """

    def with_flags(command: _Command) -> _Command:
        titles: dict[str, Group] = {}
        flags: dict[str, inspect.Parameter] = {}
        parts = [each for group in groups for each in group.__mro__ if issubclass(each, Options)]
        for group in (each for each in parts if each is not Options):
            for name in inspect.get_annotations(group):
                shown = titles.setdefault(group.title, Group(group.title, sort_key=len(titles)))
                declared = group.declared()[name]
                flags.setdefault(_flag_name(declared), _flag(declared, shown))
        *own, _ = inspect.signature(command).parameters.values()
        vars(command)["__signature__"] = inspect.Signature([*own, *flags.values()])
        return command

    return with_flags


def _converter(parse: Callable[[list[str]], Any], form: str) -> Callable[..., Any]:
    """For Cyclopts. `parse` takes the text of each use of the flag, which must have that `form`."""

    def convert(_: type, tokens: Sequence[Token]) -> Any:
        try:
            return parse([token.value for token in tokens])
        except InputError:
            raise
        except ValueError:
            raise ValueError(f"write it as {form}") from None

    return convert


def _flag_name(declared: Field[Any]) -> str:
    return declared.metadata[Option].flag or f"--{declared.name.replace('_', '-')}"


def _flag(declared: Field[Any], group: Group) -> inspect.Parameter:
    option: Option = declared.metadata[Option]
    kind: Any = declared.type
    flag = _flag_name(declared)
    form, help, parse, default = option.form, option.help, option.parse, declared.default
    if names_file(declared):
        kind, form = Path, form or "FILE"
    elif is_mapping(declared) or (get_origin(kind) is Sequence and not parse):
        kind, help = list[str], f"{help} May be repeated."
    elif one := parse:
        kind, parse = str, lambda texts: one(texts[-1])
    if default is True:
        help += " On by default."
    elif default and isinstance(default, str | float | int):
        help += f" Default: {default if isinstance(default, str) else format(default, 'g')}."
    parameter = Parameter(
        name=flag,
        help=help,
        group=group,
        metavar=form,
        converter=parse and _converter(parse, form or "the help shows"),
        negative=f"--no-{flag[2:]}" if default is True else (),
        allow_leading_hyphen=(kind is str and bool(parse)) or declared.name == "up",
        show_default=False,
    )
    annotation = Annotated[kind, parameter]
    return inspect.Parameter(
        declared.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
