"""The neural controller's figures, each against its target.

python -m benchmarks.controller [step horizontal mobl]

`step` races MotorNet, and needs it: pip install motornet. `mobl` takes about ten minutes,
and is run only if named.
"""

import argparse
import time
from collections.abc import Iterator
from importlib.util import find_spec

import numpy as np
from scipy.signal import find_peaks
from support.data import data_file

import brachia as br
from benchmarks.neural import UNSEEN, Figure, verdict
from benchmarks.timing import machine, on_cores
from brachia import progress

_BATCH, _UNITS, _STEPS_IN_EPOCH = 32, 128, 25


def _our_step() -> float:
    """The median epoch's time for a step, which leaves out compiling."""
    times = []

    def note(task: str, _: float) -> None:
        times.extend([time.process_time()] * (task == "Learning to reach"))

    with progress.listening(note):
        br.train_controller("horizontal", network=br.policy.Gru(_UNITS), batch=_BATCH, budget=0.05)
    return float(np.median(np.diff(times))) / _STEPS_IN_EPOCH


def _motornet_step() -> float:
    """Its arm with rigid tendons, its GRU, Adam, and the hand's distance alone for a loss."""
    import motornet
    import torch

    torch.set_num_threads(1)
    arm = motornet.effector.RigidTendonArm26(motornet.muscle.RigidTendonHillMuscleThelen())
    delays = {"proprioception_delay": 0.05, "vision_delay": 0.05}
    env = motornet.environment.RandomTargetReach(arm, max_ep_duration=1.0, **delays)
    policy = motornet.policy.PolicyGRU(env.observation_space.shape[0], _UNITS, 6, "cpu")
    optimizer, times = torch.optim.Adam(policy.parameters()), []
    for _ in range(12):
        times.append(time.process_time())
        seen, info = env.reset(options={"batch_size": _BATCH})
        hidden, hands = policy.init_hidden(_BATCH), []
        for _ in range(100):
            action, hidden = policy(seen, hidden)
            seen, *_, info = env.step(action)
            hands.append(info["states"]["fingertip"])
        optimizer.zero_grad()
        (torch.stack(hands) - info["goal"]).abs().mean().backward()
        optimizer.step()
    return float(np.median(np.diff(times)))


def step() -> Iterator[Figure]:
    with on_cores(1):
        ours = _our_step()
        yield "a training step, on one core", 1e3 * ours, "ms", ""
        if not find_spec("motornet"):
            print("  the comparison needs MotorNet: pip install motornet")
            return
        theirs = _motornet_step()
    yield f"against MotorNet ({1e3 * theirs:.0f} ms)", theirs / ours, "×", "≥ 2"


def _trained(model: br.Model, cores: int, seconds: int, millimetres: int) -> Iterator[Figure]:
    with on_cores(cores):
        start = time.perf_counter()
        controller = br.train_controller(model).controller
        yield (
            f"training and test, on {cores} core(s)",
            time.perf_counter() - start,
            "s",
            f"≤ {seconds}",
        )
    reaches = br.score_controller(controller, model, count=1000, seed=UNSEEN)
    median, p95 = 1e3 * np.percentile(reaches.errors, [50, 95])
    yield "final hand error, median", median, "mm", f"≤ {millimetres}"
    yield "95th percentile", p95, "mm", ""
    yield "farthest from straight, median", 100 * np.nanmedian(reaches.bows), "%", "≤ 5"
    peaks = [len(find_peaks(each, 0.1 * each.max())[0]) for each in reaches.speeds]
    yield "reaches with one speed peak", 100 * np.mean(np.equal(peaks, 1)), "%", ""
    drift = np.linalg.norm(reaches.hand[:, 3] - reaches.hand[:, 0], axis=1)
    yield "movement in the first 30 ms, median", 1e3 * np.median(drift), "mm", ""


def horizontal() -> Iterator[Figure]:
    return _trained(br.load_model("horizontal"), 1, 180, 2)


def mobl() -> Iterator[Figure]:
    return _trained(br.load_model(data_file("mobl-arms/MOBL_ARMS_41.osim")), 2, 1200, 20)


def main() -> None:
    parts = {each.__name__: each for each in (step, horizontal, mobl)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.controller", description=__doc__)
    parser.add_argument("parts", nargs="*", default=["step", "horizontal"])
    print(machine())
    for name in parser.parse_args().parts:
        print(f"\n{name}")
        for figure, value, unit, target in parts[name]():
            print(f"  {figure:<50}{value:>9.4g} {unit:<3} {verdict(value, target)}", flush=True)


if __name__ == "__main__":
    main()
