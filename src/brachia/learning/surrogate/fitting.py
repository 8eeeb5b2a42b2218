"""Trains a surrogate on the engine's mechanics, and tests it on unseen movements."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike

import numpy as np

from brachia.analysis.motions.root import with_root_held
from brachia.analysis.verdict.readiness import require_direct_controls, require_dynamics
from brachia.analysis.workspace.poses import within_ranges
from brachia.arguments import converts_arguments
from brachia.arrays import Floats
from brachia.engine.packing.system import system_of
from brachia.errors import AnalysisError, InputError, listed
from brachia.learning.nn.sessions import Session
from brachia.learning.nn.signature import signature_of
from brachia.learning.surrogate import movements as moves
from brachia.learning.surrogate.envelope import envelope_of
from brachia.learning.surrogate.examples import prepare, scattered, workspace_poses
from brachia.learning.surrogate.poses import fit_paths, fit_skeleton
from brachia.learning.surrogate.recordings import Recording, movement_of, split
from brachia.learning.surrogate.scoring import Score, score, score_surrogate
from brachia.learning.surrogate.surrogate import Surrogate
from brachia.model import Model
from brachia.model.forces import ActivationCoordinateActuator, ExternalLoad
from brachia.model.functions import Constant

SHORTEST_STEP, USUAL_STEP, LONGEST_STEP = 0.001, 0.01, 0.02  # s

_POSES_A_JOINT, _MOST_OUTPUTS = 24_000, 100_000_000
_FEW_MUSCLES, _FEWER_MOVEMENTS = 12, 120


@dataclass(frozen=True, eq=False)
class SurrogateTraining:
    surrogate: Surrogate
    losses: dict[str, Floats]
    """By epoch, for the "skeleton" and for the "paths"."""
    seconds: float
    """Of the movements among whose poses it learned."""
    scores: dict[str, Score]
    """On unseen movements: "random" and "reaches", or "recordings", or the "focus"."""
    notes: tuple[str, ...]


@converts_arguments
def train_surrogate(
    model: Model,
    *,
    recordings: Sequence[Recording] = (),
    focus: Sequence[Recording] = (),
    dt: float = USUAL_STEP,
    budget: float = 1.0,
    seed: int = 0,
    checkpoint: str | PathLike[str] | None = None,
) -> SurrogateTraining:
    """Learn the model's motion in steps of `dt`, and then test on movements not seen.

    It learns all over the joints' ranges, unless it is given pairs of tables, (states, controls).
    It learns around the poses of `recordings`, and keeps a fifth of them for the test. It learns
    around those of a `focus`, and is tested on the engine's replay of that movement.

    `budget` scales the work. An interrupted training goes on from the folder `checkpoint`.
    """
    model, notes = with_root_held(model)
    require_learnable(model)
    if not SHORTEST_STEP <= dt <= LONGEST_STEP:
        raise InputError(f"dt must lie between {SHORTEST_STEP:g} and {LONGEST_STEP:g} s")
    if recordings and focus:
        raise InputError("give either recordings to learn from, or a focus to learn around")
    session = Session(budget, seed, checkpoint)
    movements, held = _movements(model, recordings, focus, dt, session)
    surrogate, losses = fit_surrogate(model, movements, dt, session, everywhere=not held)
    scores = {kind: score(surrogate, model, each) for kind, each in held.items() if each}
    scores = scores or score_surrogate(
        surrogate, model, count=_count(model, session, 200), seed=seed
    )
    session.finish()
    seconds = dt * sum(len(each.controls) for each in movements)
    return SurrogateTraining(surrogate, losses, seconds, scores, notes)


def fit_surrogate(
    model: Model, movements: Sequence[moves.Movement], dt: float, session: Session, everywhere: bool
) -> tuple[Surrogate, dict[str, Floats]]:
    """Around the poses of the `movements`, and if `everywhere` all over the ranges too."""
    if not movements:
        raise AnalysisError(
            f"every movement of {model.name!r} left its coordinates' ranges at once"
        )
    states = np.vstack([each.states for each in movements])
    controls = np.vstack([rows for u, _ in movements for rows in (u, u[-1:])])
    rng, q, n = session.rng, states[:, model.layout.q], len(model.layout.free)
    most = _MOST_OUTPUTS // (n * (len(model.controlled) + n * n // 2))
    count = min(session.scaled(_POSES_A_JOINT * n, 4000), most)
    poses = scattered(model, q, rng, count // 4 if everywhere else count)
    if everywhere:
        others = scattered(model, workspace_poses(model, rng, count // 2), rng, count - len(poses))
        poses = np.r_[poses, others][rng.permutation(count)]

    net, examples = prepare(model, poses, states[0], dt)
    session.identify(net, examples)
    skeleton, paths = fit_skeleton(net, examples, session), fit_paths(net, examples, session)
    surrogate = Surrogate(
        net._replace(pose=skeleton.params, path_groups=paths.params),
        signature_of(model, states, controls),
        envelope_of(model, np.r_[q, poses[within_ranges(model, poses, 0.0)]]),
    )
    return surrogate, {"skeleton": skeleton.losses, "paths": paths.losses}


def require_learnable(model: Model) -> None:
    model.require("kinematics", "passive forces", "paths", "actuation")
    require_direct_controls(model, "a network")
    require_dynamics(model, 0.0, 0.0)
    if not (model.muscles and len(system_of(model).skeleton.free)):
        raise InputError(
            f"a surrogate needs muscles and a joint to move, and {model.name!r} has none"
        )
    timed = [c.name for c in model.coordinates if not isinstance(c.prescribed, Constant | None)]
    timed += [force.name for force in model.forces if isinstance(force, ExternalLoad)]
    if timed := timed + [controller.name for controller in model.controllers]:
        raise InputError(
            f"a surrogate does not know the time, and these depend on it: {listed(timed)}"
        )
    if lagging := [f.name for f in model.forces if isinstance(f, ActivationCoordinateActuator)]:
        raise InputError(f"a surrogate cannot learn actuators with activations: {listed(lagging)}")


def _count(model: Model, session: Session, usual: int) -> int:
    """Of movements. A model of many muscles gets fewer, since each takes longer."""
    return session.scaled(usual if len(model.muscles) <= _FEW_MUSCLES else _FEWER_MOVEMENTS, 20)


def _movements(
    model: Model,
    recordings: Sequence[Recording],
    focus: Sequence[Recording],
    dt: float,
    session: Session,
) -> tuple[list[moves.Movement], dict[str, list[moves.Movement]]]:
    """Those to learn from, and those to test on if any were given."""
    if recordings:
        learned, held = split([movement_of(model, each, dt) for each in recordings], dt)
        return learned, {"recordings": held}
    if focus:
        given = [movement_of(model, each, dt, exact=False) for each in focus]
        replays = [moves.simulated(model, u[None], x[:1], dt) for u, x in given]
        held = [each for replay in replays for each in replay]
        return given + held, {"focus": held}
    return moves.random_movements(model, session.rng, _count(model, session, 1000), dt), {}
