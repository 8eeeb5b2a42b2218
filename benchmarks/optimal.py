"""Times the gradients and `optimize` on one core, beside Moco where it can run."""

import argparse
import os
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import chdir
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from support.data import data_file, tutorial
from support.movements import degrees_of, wandering

import brachia as br
from benchmarks.timing import best_time, duration, machine, on_cores
from brachia.analysis.motions.motion import motion_table

ARM, MOBL = "arm26-tutorial/arm26.osim", "mobl-arms/MOBL_ARMS_41.osim"
SHOULDER = "shoulder/Models/for_CMC/TSM_subject_CMC_noWeight.osim"
START, GOAL, DURATION = np.radians([-20.0, 100.0]), np.radians([15.0, 40.0]), 0.6
LOWPASS = 6.0  # Hz


def timed(work):
    """The result and the shortest time, once compiled and packed."""
    return work(), best_time(work)


def squared_excitation(movement) -> float:
    return float(np.square(movement.controls).sum() * movement.dt)


def gradients() -> Iterator[str]:
    """A value with its gradient under JAX, over `simulate_batch`, for 1 s of random controls."""
    import jax

    import brachia.jax

    for (file, batch), is_smooth in product(((ARM, 64), (SHOULDER, 2), (MOBL, 1)), (False, True)):
        model = br.load_model(data_file(file))
        x0 = br.initial_state(model, [0.2, 1.0] if file == ARM else None)
        smooth = [
            wandering(model, seed, most=0.2).resample(np.arange(100) / 100) for seed in range(batch)
        ]
        u = np.array([each.values for each in smooth])
        u = u if is_smooth else np.random.default_rng(0).uniform(0.02, 0.2, u.shape)

        def loss(u, model=model, x0=x0):
            return brachia.jax.simulate_batch(model, u, x0, threads=1)[:, -1, model.layout.q].sum()

        both = jax.jit(jax.value_and_grad(loss))
        _, plain = timed(lambda m=model, u=u, x0=x0: br.simulate_batch(m, u, x0, threads=1))
        _, ours = timed(lambda u=u, both=both: jax.block_until_ready(both(u)))
        name = f"{Path(file).stem}, {'smooth' if is_smooth else 'white'}"
        yield f"{name}: {ours / plain:.1f} times {duration(plain / batch)} a rollout"


def reach() -> Iterator[str]:
    """Both start from the same state. Moco minimises squared excitation, and so do we in turn."""
    from benchmarks import moco

    for rigid in (True, False):
        arm = moco.de_groote_arm(file := Path("arm.osim"), rigid)
        first = br.optimize(arm, START, GOAL, DURATION, joints=True).states.values[0]
        theirs = moco.reach(file, first, GOAL, DURATION)
        peer = f"{duration(theirs.seconds)}, {theirs.iterations} iterations, {theirs.effort:.4f}"
        yield f"{'rigid' if rigid else 'elastic'}: Moco {peer}"
        cases = {"effort": {}, "squared excitation": {"cost": lambda t, x, u: u}}
        for name, how in cases.items():
            ours, seconds = timed(
                lambda a=arm, h=how: br.optimize(a, START, GOAL, DURATION, joints=True, **h)
            )
            excess = squared_excitation(ours) / theirs.effort - 1
            ratio = theirs.seconds / seconds
            yield f"  least {name}: {duration(seconds)}, {ratio:.0f}×, {excess:+.1%}"


def motion() -> Iterator[str]:
    """The tutorial's motion, against MocoInverse."""
    from benchmarks import moco

    recording = tutorial("arm26_InverseKinematics.mot")
    table = br.read_table(recording)
    for rigid, wrapped in ((True, True), (False, True), (True, False), (False, False)):
        arm = moco.de_groote_arm(file := Path("arm.osim"), rigid, wrapped)
        theirs = moco.inverse(file, recording, LOWPASS)
        ours, seconds = timed(lambda a=arm: br.optimize(a, motion=table, lowpass=LOWPASS))
        errors = (
            ours.activations.resample(theirs.activations.time).values - theirs.activations.values
        )
        yield (
            f"{'rigid' if rigid else 'elastic'}{'' if wrapped else ', BIClong unwrapped'}: "
            f"{duration(seconds)}, Moco {duration(theirs.seconds)}, "
            f"{theirs.seconds / seconds:.0f}×; "
            f"squared excitation {squared_excitation(ours):.4f}, Moco {theirs.effort:.4f}; "
            f"activations {np.sqrt(np.mean(errors**2)):.4f} RMS apart"
        )


def replay() -> Iterator[str]:
    """`simulate` on the written files."""
    arm = br.load_model(data_file(ARM))
    recording = br.read_table(tutorial("arm26_InverseKinematics.mot"))
    movements = {
        "reach": br.optimize(arm, START, GOAL, joints=True),
        "motion": br.optimize(arm, motion=recording),
    }
    for name, movement in movements.items():
        yield f"{name}: at most {replay_error(movement):.1g}°"


def replay_error(movement) -> float:
    movement.excitations.write("excitations.sto")
    movement.states.write("states.sto")
    again = br.simulate(
        movement.model, br.read_table("excitations.sto"), initial=br.read_table("states.sto")
    )
    return np.abs(degrees_of(movement.model, again.states.values - movement.states.values)).max()


def seeds() -> Iterator[str]:
    """Random reaches of arm26, of those that `track` makes on least jerk with no reserve."""
    arm, rng, runs = br.load_model(data_file(ARM)), np.random.default_rng(0), []
    shares = np.linspace(0, 1, 51)
    rise = shares**3 * (10 - 15 * shares + 6 * shares**2)
    while len(runs) < 100:
        start, goal = rng.uniform(*np.transpose([c.range for c in arm.coordinates]), (2, 2))
        length = rng.uniform(0.4, 1.2)
        path = motion_table(arm, length * shares, start + np.outer(rise, goal - start))
        if max(each.peak for each in br.track(arm, path, lowpass=None).reserves.values()) < 0.1:
            began = time.perf_counter()
            found = br.optimize(arm, start, goal, length, joints=True)
            runs.append((found.converged, found.iterations, time.perf_counter() - began))
    _, iterations, seconds = np.median(runs, axis=0)
    yield f"{sum(run[0] for run in runs)} of 100 converge"
    yield f"at the median, {iterations:g} iterations and {duration(seconds)}"


def shoulders() -> Iterator[str]:
    """Reaches of 1 s, with the time to pack the model."""
    hanging = {"shoulder_elv": 0.0, "elbow_flexion": 0.0}
    cases = (
        (MOBL, hanging, {"elv_angle": 70, "shoulder_elv": 60, "elbow_flexion": 40}),
        (SHOULDER, None, {"plane_elv": 60, "shoulder_elv": 70}),
    )
    for file, start, degrees in cases:
        model, goal = br.load_model(data_file(file)), {k: np.radians(v) for k, v in degrees.items()}
        began = time.perf_counter()
        found = br.optimize(model, start, goal, 1.0)
        seconds = time.perf_counter() - began
        yield f"{duration(seconds)}, {found!r}; replay {replay_error(found):.1g}°"


ROWS = {each.__name__: each for each in (gradients, reach, motion, replay, seeds, shoulders)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.optimal", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", br.ResultWarning)
    # Moco's solver prints to the process's own output.
    sys.stdout = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)

    print(machine())
    br.optimize("arm", START, GOAL, joints=True)  # compiles
    with on_cores(1), TemporaryDirectory() as folder, chdir(folder):
        for name in arguments.only:
            print(f"\n{name}: {ROWS[name].__doc__}")
            for line in ROWS[name]():
                print(f"  {line}", flush=True)


if __name__ == "__main__":
    main()
