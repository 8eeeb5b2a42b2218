"""The Inverse Dynamics tool."""

from dataclasses import replace
from math import inf

import brachia as br
from brachia.errors import InputError, listed
from brachia.formats.osim.elements import given
from brachia.formats.osim.setups.tools import force_groups
from brachia.formats.osim.values import Numbers, Words
from brachia.workflow.setups.job import Job
from brachia.workflow.summary import Summary, findings


def run(job: Job) -> Summary:
    tool, model = job.tool, job.loaded(_without_excluded(job, job.model()))
    start, end = Numbers("time_range", 2, (-inf, inf)).get(tool)
    motion = job.table(tool, "coordinates_file")
    lowpass = job.lowpass("lowpass_cutoff_frequency_for_coordinates")
    torques = br.inverse_dynamics(model, motion, lowpass=lowpass, start=start, end=end).torques
    name = given(tool, "output_gen_force_file") or "inverse_dynamics"
    job.add(job.in_results(f"{name.removesuffix('.sto')}.sto"), torques)
    if given(tool, "joints_to_report_body_forces"):
        job.note("not written: the forces that <joints_to_report_body_forces> asks for")
    return findings.extent(torques.time) | {"peak_torques": findings.peaks(torques)}


def _without_excluded(job: Job, model: br.Model) -> br.Model:
    """Other actuators may stay, since with no control they give no force."""
    uncomputed = [part for part in model.unsupported if "kinematics" not in part.affects]
    everything = [part.name for part in (*model.forces, *uncomputed)]
    keywords = {"all": everything, "actuators": model.control_names, "muscles": model.muscle_names}
    words = Words("forces_to_exclude").get(job.tool)
    named = {name: [name] for name in everything}
    groups = force_groups(model) if any(word.lower() not in keywords for word in words) else {}
    excluded = set[str]()
    for word in words:
        if (meant := keywords.get(word.lower(), groups.get(word, named.get(word)))) is None:
            job.note(f"<forces_to_exclude> names {word}, which is not among the model's forces")
        excluded.update(meant or ())
    driven = [force.name for force in model.controlled if force.state_names]
    driven += [name for each in model.controllers for name in each.actuators]
    needs_state = dict.fromkeys([*model.muscle_names, *driven])
    if kept := [name for name in needs_state if name in named and name not in excluded]:
        group = "Muscles" if kept[-1] in model.muscle_names else "Actuators"
        raise InputError(
            f"<forces_to_exclude> leaves in {listed(kept)}, which would pull with no known state; "
            f"give --set forces_to_exclude={group}"
        )
    return replace(
        model,
        forces=tuple(force for force in model.forces if force.name not in excluded),
        unsupported=tuple(
            part for part in model.unsupported if not (part in uncomputed and part.name in excluded)
        ),
    )
