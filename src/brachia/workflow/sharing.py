"""How a job's muscles share the load, as its settings say: the socket, EMG and a recruitment."""

from dataclasses import dataclass, replace
from math import inf, radians
from typing import TYPE_CHECKING, Any

import numpy as np

import brachia as br
from brachia.analysis.motions.motion import Lowpass
from brachia.analysis.sharing.emg import agreement, agreement_left_out, normalized_emg
from brachia.analysis.sharing.glenoid import MARKERS, Glenoid, ShoulderLoad, shoulder_of
from brachia.errors import InputError, ignoring_problems
from brachia.model.frames import vec3
from brachia.signals.emg import Emg, paired_emg, require_overlap
from brachia.workflow.inputs import open_emg
from brachia.workflow.settings import Settings
from brachia.workflow.summary import Summary
from brachia.workflow.summary.schema import EmgChannel

if TYPE_CHECKING:
    from brachia.analysis.so import StaticOptimization
    from brachia.analysis.track import Tracking

EMG = "emg.sto"
_LEFT_OUT_PERIOD = 0.08  # s; an envelope holds nothing faster


def glenoid_of(model: br.Model, settings: Settings) -> Glenoid | None:
    """The one that the settings describe, if they do."""
    axis, angle, joint = settings.glenoid_axis, settings.glenoid_angle, settings.glenoid_joint
    if axis is None and angle is None:
        named = settings.glenoid_markers or (MARKERS if joint else ())
        return Glenoid.from_markers(model, named, joint) if named else None
    if axis is None or angle is None or len(axis) != 3 or settings.glenoid_markers:
        raise InputError("give --glenoid-axis X,Y,Z with --glenoid-angle, or --glenoid-markers")
    return Glenoid(vec3(axis), radians(angle), joint=joint)


def check_sharing(model: br.Model, settings: Settings) -> None:
    glenoid = glenoid_of(model, settings)
    if (glenoid and settings.stable) or (settings.max_joint_force or inf) < inf:
        shoulder_of(model, glenoid if settings.stable else None, inf)
    if settings.follow_emg and settings.recruitment:
        raise InputError("give either --follow-emg or --recruitment, and not both")
    if settings.follow_emg and settings.mvc is None:
        raise InputError("--follow-emg needs the maximum contractions (--mvc)")
    if settings.recruitment:
        br.load_recruitment(settings.recruitment).require(model)


@dataclass(frozen=True)
class Sharing:
    emg: Emg | None
    """As it was recorded."""
    keywords: dict[str, Any]
    """For `track` or `static_optimization`."""
    problems: tuple[str, ...]
    lowpass: Lowpass

    @property
    def notes(self) -> tuple[str, ...]:
        return self.emg.notes if self.emg else ()

    @property
    def files(self) -> dict[str, br.Table]:
        return {EMG: self.emg.envelopes} if self.emg and self.emg.is_normalized else {}

    def findings(
        self, result: "Tracking | StaticOptimization", motion: br.Table, **physics: bool
    ) -> Summary:
        """The agreement with the EMG. `physics` are those of a static optimization's `result`."""
        if not (self.emg and self.emg.is_normalized):
            return Summary()
        left_out = {}
        if self.keywords["follow"] is self.emg:
            # Static optimization with passive forces is a quick stand-in for tracking.
            start, end = result.activations.time[[0, -1]]
            how: dict[str, Any] = {**(physics or {"passive": True}), **self.keywords}
            how |= {"lowpass": self.lowpass, "start": start, "end": end}
            how["step"] = max(round(_LEFT_OUT_PERIOD / np.median(np.diff(motion.time))), 1)

            def estimate(others: Emg) -> br.Table:
                how["follow"] = others
                return br.static_optimization(result.model, motion, **how).activations

            with ignoring_problems():
                left_out = agreement_left_out(self.emg, estimate)
        channels = {
            name: EmgChannel(
                muscles=self.emg.muscles[name],
                error=found.error,
                correlation=found.correlation,
                left_out_error=left_out[name].error if name in left_out else None,
            )
            for name, found in agreement(self.emg, result.activations).items()
        }
        return Summary(emg=channels)


def sharing_of(
    model: br.Model, motion: br.Table, span: tuple[float, float], settings: Settings
) -> Sharing:
    check_sharing(model, settings)
    emg, channels, side = None, settings.emg_channels, settings.side
    if settings.emg:
        table = open_emg(settings.emg, motion.time, settings)
        table = replace(table, time=table.time + settings.emg_shift)
        require_overlap(table, span)
        if settings.mvc is None:
            emg = paired_emg(table, model.muscle_names, channels, span, side)
        else:
            emg = normalized_emg(
                model,
                table,
                settings.mvc,
                channels=channels,
                side=side,
                start=settings.start,
                end=settings.end,
            )
    elif settings.follow_emg:
        raise InputError("--follow-emg needs a recording of it (--emg)")
    follow, problems = emg if settings.follow_emg else None, tuple[str, ...]()
    if settings.recruitment:
        follow = br.load_recruitment(settings.recruitment).predict(
            model, motion, lowpass=settings.lowpass, start=span[0], end=span[1]
        )
        problems = follow.notes
    keywords = {
        "weights": settings.muscle_weights,
        "stable": glenoid_of(model, settings) if settings.stable else False,
        "follow": follow,
        "max_joint_force": settings.max_joint_force,
    }
    return Sharing(emg, keywords, problems, settings.lowpass)


def of_shoulder(load: ShoulderLoad | None) -> Summary:
    if load is None:
        return Summary()
    glenoid = load.limits.glenoid
    found = {
        "joint": load.limits.joint,
        "peak_force": load.force.max(),
        "bound": load.limits.max_force,
    }
    if glenoid:
        found |= {"socket_deg": np.degrees(glenoid.angle), "rows_outside": load.outside}
    return Summary(shoulder=found)
