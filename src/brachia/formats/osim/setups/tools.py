"""OpenSim's set-up files, and what its tools read and write beside models and tables."""

from collections.abc import Mapping
from pathlib import Path

from lxml import etree

from brachia.errors import InputError, listed, unknown_name
from brachia.formats.osim.elements import (
    add,
    child,
    ensure,
    members,
    name_of,
    naming,
    remove,
    text_of,
)
from brachia.formats.osim.files import model_tree
from brachia.formats.osim.setups.rules import RULES, TOOLS, check_settings
from brachia.formats.osim.sources import read_object
from brachia.formats.osim.values import Flag, Number, Numbers, Words, spelled
from brachia.formats.osim.versions.upgrade import VERSION_4
from brachia.formats.xml import Element, xml_bytes
from brachia.model.frames import Vec3
from brachia.model.model import Model
from brachia.signals.table import Table

_MISSPELT = {"InverseKinemtaticsTool": "InverseKinematicsTool"}  # in OpenSim 2's own examples
_DEFAULT_FIBERS = {"fiber_length": 0.1, "normalized_tendon_force": 0.5}


def read_tool(path: Path, changes: Mapping[str, str]) -> Element:
    """The tool in a set-up file. `changes` give settings other values, by their names."""
    tool = read_object(path)
    tool.tag = _MISSPELT.get(tool.tag, tool.tag)
    with naming(path):
        if tool.tag == "IKTool":
            _lift_only_trial(tool)
        if tool.tag not in TOOLS:
            raise InputError(f"it holds <{tool.tag}>, and Brachia runs only {listed(TOOLS)}")
        for name, text in changes.items():
            _change(tool, name, text)
        check_settings(tool)
    return tool


def _lift_only_trial(tool: Element) -> None:
    """The first IK tool kept its files and times in a list of trials."""
    if len(trials := members(tool, "IKTrialSet/objects")) != 1:
        raise InputError(f"<IKTrialSet> has {len(trials)} trials, and Brachia runs one a file")
    tool.extend(list(trials[0]))
    remove(child(tool, "IKTrialSet"))
    tool.tag = "InverseKinematicsTool"


def _change(tool: Element, name: str, text: str) -> None:
    """In each part that has such a setting or, for ``Part/setting``, in that part alone."""
    owner, _, tag = name.rpartition("/")
    parts = [part for part in tool.iter(*RULES) if owner in ("", part.tag)]
    if not (changed := [part for part in parts if tag in RULES[part.tag].names]):
        raise unknown_name("setting", name, (n for part in parts for n in RULES[part.tag].names))
    for setting in (ensure(part, tag) for part in changed):
        setting.clear()
        if tag.endswith("Set"):
            setting.set("file", text)
        else:
            setting.text = text


def read_tracked(path: Path) -> dict[str, str]:
    """The coordinate that each task of a ``<CMC_TaskSet>`` follows, by the task's name."""
    tasks, tracked = read_object(path, "CMC_TaskSet"), {}
    with naming(path):
        check_settings(tasks)
        for task in filter(Flag("on", True).get, members(tasks, "objects")):
            if task.tag != "CMC_Joint":
                raise InputError(f"{name_of(task)} is a {task.tag}; Brachia tracks only CMC_Joint")
            check_settings(task)
            is_active = text_of(task, "active").lower().startswith(("true", "1"))
            if is_active and Numbers("weight", default=(1.0,)).get(task)[0] > 0:
                tracked[name_of(task)] = text_of(task, "coordinate")
    return tracked


def read_control_bounds(path: Path) -> dict[str, tuple[float, float]]:
    """The least and greatest value of each control in a ``<ControlSet>``."""
    controls = members(read_object(path, "ControlSet"), "objects")
    with naming(path):
        return {
            name_of(each).removesuffix(".excitation"): (
                _bound(each, "min", 0.02),
                _bound(each, "max", 1.0),
            )
            for each in controls
        }


def _bound(control: Element, side: str, default: float) -> float:
    values = {Number("value", 0.0).get(node) for node in members(control, f"{side}_nodes")}
    if len(values) > 1:
        raise InputError(
            f"<{side}_nodes> of {name_of(control)} vary with time; Brachia takes constant bounds"
        )
    return float(values.pop() if values else Number(f"default_{side}", default).get(control))


def force_groups(model: Model) -> dict[str, tuple[str, ...]]:
    """The members of each group in the model's force set."""
    groups = members(model_tree(model), "Model/ForceSet/groups")
    return {name_of(group): Words("members").get(group) for group in groups}


def default_fiber_states(model: Model) -> dict[str, float]:
    """Where OpenSim starts each fibre when it seeks no equilibrium, by the state's name."""
    elements = {name_of(each): each for each in model_tree(model).iter() if "Muscle" in each.tag}
    return {
        state: Number(f"default_{kind}", _DEFAULT_FIBERS[kind]).get(elements[muscle.name])
        for muscle in model.muscles
        for state in muscle.state_names
        if (kind := state.rpartition("/")[2]) in _DEFAULT_FIBERS
    }


def scale_set_xml(factors: Mapping[str, Vec3]) -> bytes:
    root, objects = _new_set("ScaleSet")
    for body, own in factors.items():
        add(objects, "Scale", "", scales=spelled(own), segment=body, apply="true")
    return xml_bytes(root)


def marker_set_xml(model: Model) -> bytes:
    root, objects = _new_set("MarkerSet")
    objects.extend(list(model_tree(model).iter("Marker")))
    return xml_bytes(root)


def control_set_xml(controls: Table, bounds: Mapping[str, tuple[float, float]]) -> bytes:
    """Each column as a broken line. One without `bounds` is bounded by its own values."""
    root, objects = _new_set("ControlSet")
    for name, values in zip(controls.names, controls.values.T.tolist(), strict=True):
        low, high = (spelled([each]) for each in bounds.get(name, (min(values), max(values))))
        control = add(objects, "ControlLinear", name, default_min=low, default_max=high)
        Flag("use_steps").put(control, False)
        nodes = ensure(control, "x_nodes")
        for time, value in zip(controls.time.tolist(), values, strict=True):
            add(nodes, "ControlLinearNode", "", t=repr(time), value=repr(value))
    return xml_bytes(root)


def _new_set(tag: str) -> tuple[Element, Element]:
    root = etree.Element("OpenSimDocument", Version=str(VERSION_4))
    return root, ensure(root, f"{tag}/objects")
