"""What every analysis that runs the stepper needs from Python."""

from brachia.engine import stepper
from brachia.engine.rollouts import Place
from brachia.engine.system import System
from brachia.errors import AnalysisError, InputError

LONGEST_SIMULATION = 86_400.0  # s

_FAILURES = {
    stepper.DIVERGED: "diverged at {time:g} s: a state or force is no longer finite, or a joint "
    "is at gimbal lock",
    stepper.STALLED: f"stalled at {{time:g}} s, after {stepper.MOST_SHORT_STEPS:,} steps that "
    f"averaged less than {stepper.SHORT_STEP:g} s",
    stepper.LOOP_OPEN: "cannot start at {time:g} s: the model's closed loops cannot be closed",
    stepper.UNSHARED: "found no muscle forces for the motion at {time:g} s",
}


def step_budget(system: System) -> int:
    """About a tenth of a second's worth of steps, between chances for progress and Ctrl-C."""
    return 200_000 // (len(system.skeleton.links) + 3 * len(system.muscles) + len(system.cords)) + 1


def check_settings(duration: float, accuracy: float) -> None:
    if not duration <= LONGEST_SIMULATION:
        raise InputError(f"a simulation may last {LONGEST_SIMULATION:g} s, not {duration:g} s")
    if not 1e-12 <= accuracy <= 0.1:
        raise InputError(f"the accuracy must lie between 1e-12 and 0.1, not {accuracy:g}")


def is_finished(place: Place, subject: str) -> bool:
    """Whether the work is done rather than paused. A failure of `subject` is raised."""
    if place.status in _FAILURES:
        raise AnalysisError(f"{subject} {failure(place.status, place.time)}")
    return place.status == stepper.DONE


def failure(status: int, time: float) -> str:
    return _FAILURES[status].format(time=time)
