"""External loads: an XML file that says which columns of a table push on which bodies."""

from os import PathLike
from pathlib import Path

import numpy as np

from brachia.arguments import converts_arguments
from brachia.arrays import Floats
from brachia.errors import InputError, listed
from brachia.formats.osim.components.functions import ZERO
from brachia.formats.osim.elements import ensure, given, members, name_of, naming
from brachia.formats.osim.sources import named_file, read_object
from brachia.formats.osim.values import Flag
from brachia.formats.recordings import read_table
from brachia.formats.xml import Element, xml_bytes
from brachia.model.forces import ExternalLoad, TimeVector
from brachia.model.frames import GROUND
from brachia.model.functions import Constant, Function, GcvSpline, PiecewiseLinear
from brachia.model.model import Model
from brachia.signals.table import Table

_FEWEST_FOR_SPLINE = 4


@converts_arguments
def with_external_loads(model: Model, path: str | PathLike[str]) -> Model:
    """With the loads of an ``<ExternalLoads>`` file, after its own forces."""
    loads = read_external_loads(path)
    with naming(path):
        return model.with_forces(loads)


def read_external_loads(path: str | PathLike[str]) -> list[ExternalLoad]:
    tables: dict[Path, Table] = {}
    loads = []
    for element, file in _applied(read_object(path, "ExternalLoads"), path):
        with naming(path), naming(name_of(element)):
            if file not in tables:
                tables[file] = read_table(file)
            loads.append(_load(element, tables[file]))
    return loads


def data_files(path: str | PathLike[str]) -> list[Path]:
    """The tables that an ``<ExternalLoads>`` file takes its loads from."""
    return sorted({file for _, file in _applied(read_object(path, "ExternalLoads"), path)})


def loads_to_save(path: str | PathLike[str], excitations: str) -> dict[str, bytes]:
    """Copies of an ``<ExternalLoads>`` file and its tables, to go beside the file `excitations`."""
    holder, stem = read_object(path, "ExternalLoads"), f"{Path(excitations).stem}_loads"
    names = {file: f"{stem}_{n}{file.suffix}" for n, file in enumerate(data_files(path), 1)}
    for element, file in _applied(holder, path):
        ensure(element, "data_source_name").text = names[file]
        if given(holder, "datafile"):
            ensure(holder, "datafile").text = names[file]
    tables = {name: file.read_bytes() for file, name in names.items()}
    return {f"{stem}.xml": xml_bytes(holder.getroottree().getroot())} | tables


def saved_loads_of(*tables: object) -> Path | None:
    """Those of the first of these that is a table and has any."""
    return next((t.saved_loads for t in tables if isinstance(t, Table) and t.saved_loads), None)


def with_saved_loads(model: Model, file: Path | None) -> tuple[Model, tuple[str, ...]]:
    """With the loads that a run saved in this file, unless it has them; and a note."""
    if file is None:
        return model, ()
    saved = read_external_loads(file)
    loads = [load for load in saved if all(load.name != force.name for force in model.forces)]
    note = f"the external loads of {file.name}, for which the excitations were found, act too"
    return (model.with_forces(loads), (note,)) if loads else (model, ())


def _applied(holder: Element, path: str | PathLike[str]) -> list[tuple[Element, Path]]:
    """The loads that act, each with the file of its table."""
    found = []
    with naming(path):
        for element in filter(Flag("appliesForce", True).get, members(holder, "objects")):
            with naming(name_of(element)):
                if not (name := given(holder, "datafile") or given(element, "data_source_name")):
                    raise InputError("there is no <datafile>")
                found.append((element, named_file(name, Path(path).parent)))
    return found


def _load(element: Element, table: Table) -> ExternalLoad:
    if element.tag != "ExternalForce":
        raise InputError(f"an external load must be an <ExternalForce>, not a <{element.tag}>")
    force, point, torque = (given(element, f"{x}_identifier") for x in ("force", "point", "torque"))
    if not (force or torque):
        raise InputError("it has neither a force_identifier nor a torque_identifier")
    body = _body(element, "applied_to_body")
    is_constant = len(table) == 1
    return ExternalLoad(
        name=name_of(element) or "externalforce",
        body=body,
        force=_vector(table, force),
        point=_vector(table, point),
        torque=_vector(table, torque),
        force_frame=_body(element, "force_expressed_in_body") or GROUND,
        # With no point, a force acts at its body's origin.
        point_frame=(_body(element, "point_expressed_in_body") or GROUND) if point else body,
        time_range=(-np.inf, np.inf)
        if is_constant
        else (table.time[0].item(), table.time[-1].item()),
    )


def _body(element: Element, tag: str) -> str:
    return given(element, tag).rpartition("/")[2]


def _vector(table: Table, prefix: str) -> TimeVector:
    """The three columns whose names start with `prefix`, in the table's order."""
    if not prefix:
        return ZERO, ZERO, ZERO
    names = [name for name in table.names if name.startswith(prefix)]
    if len(names) != 3:
        raise InputError(
            f"three columns of {table.label} must start with {prefix!r}, but {len(names)} do; "
            f"it has: {listed(names or table.names)}"
        )
    for name in names:
        if (gaps := table.time[~np.isfinite(table[name])]).size:
            raise InputError(f"{table.label} has no value for {name} at {gaps[0]:g} s")
    x, y, z = (_through(table.time, table[name]) for name in names)
    return x, y, z


def _through(time: Floats, values: Floats) -> Function:
    """OpenSim's interpolation: a natural cubic spline, where there are rows enough for one."""
    x, y = tuple(time.tolist()), tuple(values.tolist())
    if len(x) >= _FEWEST_FOR_SPLINE:
        return GcvSpline(x, y, degree=3)
    return PiecewiseLinear(x, y) if len(x) > 1 else Constant(y[0])
