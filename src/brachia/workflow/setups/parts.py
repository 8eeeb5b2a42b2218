"""What the Analyze, CMC and Forward tools share: their analyses, controllers and controls."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf

import numpy as np

import brachia as br
from brachia.analysis.simulation.history import History, history, missing_muscle_states
from brachia.analysis.verdict.reserves import Shortfall
from brachia.errors import InputError, listed, unknown_name
from brachia.formats.osim.elements import given, members, name_of
from brachia.formats.osim.setups.rules import check_settings
from brachia.formats.osim.setups.tools import control_set_xml
from brachia.formats.osim.values import Flag, Integer, Number, Words
from brachia.formats.xml import Element
from brachia.workflow.setups.job import Job
from brachia.workflow.summary import Summary

_NEGLIGIBLE_RESERVE = 1e-3  # N·m or N


@dataclass(frozen=True)
class Movement:
    """What an analysis is run on."""

    model: br.Model
    states: br.Table
    """The coordinates, and any other states that are known."""
    controls: br.Table | None
    span: tuple[float, float]
    lowpass: float | None = None
    equilibrate: bool = False
    """Whether fibres are put in equilibrium at each frame."""

    def history(self, span: tuple[float, float]) -> History:
        """As in OpenSim, an activation that nothing gives keeps its default."""
        return history(
            self.model,
            self.states,
            self.controls,
            lowpass=self.lowpass,
            span=span,
            equilibrate=self.equilibrate,
            steady=False,
        )

    def unknown_fibers(self) -> str:
        """Why the muscles' forces are not known, if they are not."""
        _, unknown = missing_muscle_states(self.model, self.states)
        return (
            f"nothing gives the states of {listed(unknown)}; "
            "give --set solve_for_equilibrium_for_auxiliary_states=true"
        ) * bool(unknown and not self.equilibrate)


@dataclass(frozen=True)
class Analysis:
    job: Job
    element: Element
    movement: Movement

    @property
    def span(self) -> tuple[float, float]:
        start, end = self.movement.span
        own = (
            Number("start_time", -inf).get(self.element),
            Number("end_time", inf).get(self.element),
        )
        return max(start, own[0]), min(end, own[1])

    def chosen(self, tag: str, kind: str, known: Sequence[str]) -> list[str]:
        """The names in a setting's list, which may be "all"."""
        names = Words(tag, ("all",)).get(self.element)
        if "all" in map(str.lower, names):
            return list(known)
        if strangers := [name for name in names if name not in known]:
            raise unknown_name(f"{kind} (in <{tag}>)", strangers[0], known)
        return list(dict.fromkeys(names))

    def file(self, ending: str) -> str:
        return self.job.result(f"{name_of(self.element) or self.element.tag}_{ending}")

    def thinned(self, table: br.Table) -> br.Table:
        """In a simulation `step_interval` counts OpenSim's own steps, so every row is kept."""
        step = max(Integer("step_interval", 1).get(self.element), 1)
        rows = slice(None, None, step if self.job.tool.tag == "AnalyzeTool" else 1)
        return replace(table, time=table.time[rows], values=table.values[rows])

    def add(self, ending: str, table: br.Table) -> None:
        self.job.add(self.file(f"{ending}.sto"), self.thinned(table))


Runner = Callable[[Analysis], Summary | None]


def analyses(job: Job, runners: Mapping[str, Runner]) -> list[Element]:
    """Those that are on and have a runner. The others change nothing, and are noted."""
    on = list(
        filter(Flag("on", True).get, members(job.held_set(job.tool, "AnalysisSet"), "objects"))
    )
    if others := [each.tag for each in on if each.tag not in runners]:
        job.note(f"not written: the files of {listed(others)}")
    for element in (known := [each for each in on if each.tag in runners]):
        check_settings(element)
    return known


def controllers(job: Job) -> list[Element]:
    """Those that are on. OpenSim's GUI adds a controller with no file, which does nothing."""
    held = members(job.held_set(job.tool, "ControllerSet"), "objects")
    return [
        each
        for each in filter(Flag("enabled", True).get, held)
        if each.tag != "ControlSetController" or given(each, "controls_file")
    ]


def given_controls(job: Job) -> br.Table | None:
    """The oldest files name them in the tool itself."""
    sources = controllers(job)
    for controller in sources:
        if controller.tag != "ControlSetController":
            raise InputError(f"Brachia cannot compute a {controller.tag} (in <ControllerSet>)")
        check_settings(controller)
    sources += [job.tool] if given(job.tool, "controls_file") else []
    if len({given(each, "controls_file") for each in sources}) > 1:
        raise InputError("<ControllerSet> names several files of controls, and Brachia takes one")
    return job.table(sources[0], "controls_file") if sources else None


def needed_columns(job: Job, result: Shortfall, controls: br.Table) -> list[str]:
    """The model's controls, as in OpenSim, and those of Brachia's reserves that carry a load."""
    own = result.model.control_names
    peaks = dict(zip(controls.names, np.abs(controls.values).max(axis=0), strict=True))
    added = [name for name in peaks if name not in own and peaks[name] > _NEGLIGIBLE_RESERVE]
    if added:
        job.note(
            f"the model's actuators cannot make the motion without the columns {listed(added)}"
        )
    job.note(*result.notes)
    job.problems += result.problems
    return [*own, *added]


def controls_xml(model: br.Model, controls: br.Table) -> bytes:
    bounds = {each.name: (each.min_control, each.max_control) for each in model.controlled}
    return control_set_xml(controls, bounds)
