"""The Analyze tool, for static optimization, muscle analysis and joint reactions."""

import brachia as br
from brachia.errors import InputError, listed
from brachia.formats.osim.elements import given
from brachia.formats.osim.values import Flag
from brachia.workflow.setups import parts
from brachia.workflow.setups.job import Job
from brachia.workflow.setups.reporters import joint_reaction, muscle_analysis
from brachia.workflow.summary import Summary, findings


def run(job: Job) -> Summary:
    runners: dict[str, parts.Runner] = {
        "StaticOptimization": _static_optimization,
        "MuscleAnalysis": muscle_analysis,
        "JointReaction": joint_reaction,
    }
    if not (wanted := parts.analyses(job, runners)):
        raise InputError(f"<AnalysisSet> has none of the analyses Brachia runs: {listed(runners)}")
    movement = _movement(job)
    found = findings.extent(movement.states.between(*movement.span).time)
    for element in wanted:
        found |= runners[element.tag](parts.Analysis(job, element, movement)) or {}
    if not job.outputs:
        raise InputError(job.notes[-1])
    return found


def _movement(job: Job) -> parts.Movement:
    tool, model = job.tool, job.loaded(job.model())
    if not given(tool, "states_file"):
        states = job.table(tool, "coordinates_file")
        lowpass = job.lowpass("lowpass_cutoff_frequency_for_coordinates")
    else:
        states, lowpass = job.table(tool, "states_file"), None
        if given(tool, "coordinates_file"):
            job.note("as in OpenSim, <states_file> takes the place of <coordinates_file>")
    equilibrate = Flag("solve_for_equilibrium_for_auxiliary_states", False).get(tool)
    return parts.Movement(
        model, states, parts.given_controls(job), job.span(), lowpass, equilibrate
    )


def _static_optimization(analysis: parts.Analysis) -> Summary:
    movement, (start, end) = analysis.movement, analysis.span
    result = br.static_optimization(
        movement.model,
        movement.states,
        lowpass=movement.lowpass,
        start=start,
        end=end,
        physiological=Flag("use_muscle_physiology", True).get(analysis.element),
    )
    columns = parts.needed_columns(analysis.job, result, result.activations)
    activations = result.activations.select(columns)
    analysis.add("activation", activations)
    analysis.add("force", result.forces.select(columns))
    controls = parts.controls_xml(movement.model, analysis.thinned(activations))
    analysis.job.add(analysis.file("controls.xml"), controls)
    return findings.of_shortfall(result)
