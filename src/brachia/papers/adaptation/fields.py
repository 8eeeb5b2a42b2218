"""The experiments with fields that depend on the hand's velocity."""

from functools import cache

import numpy as np

from brachia.engine.queries.hand import hand_position
from brachia.learning.cerebellum.protocol import Block, curl_field
from brachia.learning.cerebellum.results import Learning, Trial
from brachia.learning.plans import Plan, center_out
from brachia.papers.adaptation.subject import ARM, DURATION, Finding, mean, named, take_part
from brachia.report import Line, Panel, panels
from brachia.report.learning import path_panel

CURL = curl_field(13.0)
SKEWED = [[-10.1, -11.2], [-11.2, 11.1]]  # N·s/m; unlike a curl, it changes when it is turned
ROUNDS, TRIALS = 80, 240  # in a field: to each of eight targets, or to one

_INDEX = "Share of the field compensated"


@cache
def targets(shoulder: float = 45.0) -> list[Plan]:
    """Eight, around the hand's place with the shoulder at that angle and the elbow at 90°."""
    return center_out(ARM, hand_position(ARM, np.radians([shoulder, 90]))[:2], duration=DURATION)


def forward() -> Plan:
    return targets()[2]


def curl(seed: int) -> Finding:
    plans = targets()
    blocks = [
        Block(plans, 8, "first", field=CURL, learning=False),
        Block(plans, 8 * ROUNDS, "field", field=CURL),
        Block(plans, 8, "after", learning=False),
    ]
    result = take_part(blocks, seed)
    stages = {
        "First in the field": named(result, "first"),
        "After practice": named(result, "field")[-8:],
        "After-effects": named(result, "after"),
    }
    first, late, after = (1000 * mean(each, "lateral_error") for each in stages.values())
    return Finding(
        "A field that depends on velocity bends reaches into hooks. They straighten with practice, "
        "and are mirrored when it is removed (Shadmehr and Mussa-Ivaldi 1994)",
        "At 13 N·s/m the first deviation is 7 mm or more, and falls under 40% of that. The "
        "after-effect is mirrored, and over half of it.",
        first >= 7 and abs(late) < 0.4 * first and after < -0.5 * first,
        "The hand is first {first_mm:.1f} mm to the left, then {late_mm:.1f} mm, and without the "
        "field {after_effect_mm:.1f} mm.",
        {"first_mm": first, "late_mm": late, "after_effect_mm": after},
        panels([path_panel(*stage) for stage in stages.items()], "Reaches to eight targets."),
    )


def transfer(seed: int) -> Finding:
    """The shoulder turns by a right angle, so two targets on there is the same joint motion."""
    trained, tested = targets(20.0), targets(110.0)
    blocks = [
        Block(trained, 8 * ROUNDS, "field", field=SKEWED),
        Block(trained, 80, "trained", learning=False),
        Block(tested, 80, "tested", learning=False),
    ]
    result = take_part(blocks, seed)
    stages = {
        "Where it practised": named(result, "trained"),
        "Turned by 90°": named(result, "tested"),
    }
    here, there = (
        np.array([mean([t for t in trials if t.movement == i], "lateral_error") for i in range(8)])
        for trials in stages.values()
    )
    joint, hand = (float(np.roll(there, -turn) @ here / (here @ here)) for turn in (2, 0))
    return Finding(
        "What is learned carries over to another part of the workspace, in joint coordinates "
        "(Shadmehr and Mussa-Ivaldi 1994; Malfait, Shiller and Ostry 2002)",
        "The after-effect there is 30% or more, signed as joint coordinates predict.",
        joint >= 0.3,
        "With the shoulder turned by 90°, the after-effects are {joint_share:.0%} of those for the "
        "same joint motion, and {hand_share:.0%} of those for the same hand motion.",
        {"joint_share": joint, "hand_share": hand},
        panels([path_panel(k, v[-8:]) for k, v in stages.items()], "After-effects in two places."),
    )


@cache
def _with_channels(seed: int, rate: float) -> Learning:
    return take_part([Block(forward(), TRIALS, field=CURL, channel=8)], seed, rate)


def _channels(result: Learning) -> list[Trial]:
    return [trial for trial in result.trials if trial.is_channel]


def _curve(trials: list[Trial], name: str = "") -> Line:
    return Line([t.number for t in trials], [t.adaptation for t in trials], name, "joined")


def channel(seed: int) -> Finding:
    probes = _channels(_with_channels(seed, 1.0))
    late, times = probes[-10:], probes[0].times
    speed = np.gradient(late[0].planned_hand[:, 1], times)
    walls = -np.mean([trial.force[:, 0] for trial in late], axis=0)
    forces = [
        Line(times, CURL[1, 0] * speed, "The field's", "reference"),
        Line(times, walls, "Made"),
    ]
    grid = [
        Panel(forces, "Time (s)", "Sideways force (N)"),
        Panel([_curve(probes)], "Trial", _INDEX),
    ]
    share = mean(late, "adaptation")
    return Finding(
        "In a channel, people push against the walls with the force that they have learned "
        "(Scheidt et al. 2000)",
        "From 0.6 to 0.9 of the field is compensated.",
        0.6 <= share <= 0.9,
        "The arm compensates for {share:.2f} of the field.",
        {"share": share},
        panels(grid, "The force on the walls in the last ten channels, and its growth."),
    )


def rebound(seed: int) -> Finding:
    """The opposite field lasts until nothing is left to see of the first."""
    plan = forward()

    def probe(name: str) -> Block:
        return Block(plan, 10, name, channel=1, learning=False)

    def field(trials: int, sign: int = 1) -> Block:
        return Block(plan, trials, "field", field=sign * CURL)

    first = [field(4), probe("fifth"), field(TRIALS - 4), probe("adapted")]
    undoing = [block for i in range(1, 31) for block in (field(1, -1), probe(f"undone {i}"))]
    pilot = take_part(first + undoing, seed)
    left = [mean(named(pilot, f"undone {i}"), "adaptation") for i in range(1, 31)]
    count = 1 + int(np.argmax(np.less_equal(left, 0)))
    undone = [*first, field(count, -1)]
    clamped = named(take_part([*undone, Block(plan, 60, "clamp", channel=1)], seed), "clamp")
    again = named(take_part([*undone, field(4), probe("again")], seed), "again")
    fifth, adapted = (mean(named(pilot, name), "adaptation") for name in ("fifth", "adapted"))
    back, ahead = (
        mean(clamped[10:30], "adaptation") / adapted,
        mean(again, "adaptation") / fifth - 1,
    )
    lines = [
        Line(np.arange(-count, 1), [adapted, *left[:count]], "Opposite field", "joined"),
        Line(1 + np.arange(len(clamped)), [t.adaptation for t in clamped], "Channels", "joined"),
    ]
    return Finding(
        "After a brief opposite field, the first memory comes back in channels, and relearning is "
        "faster (Smith, Ghazizadeh and Shadmehr 2006)",
        "The rebound is 10% or more of the first adaptation. Relearning is 20% ahead at its fifth "
        "trial.",
        left[count - 1] <= 0 and back >= 0.1 and ahead >= 0.2,
        "After {opposite_trials} opposite trials, {rebound:.0%} of the adaptation comes back, and "
        "relearning is {savings:.0%} ahead.",
        {"opposite_trials": count, "rebound": back, "savings": ahead},
        panels([Panel(lines, "Trial", _INDEX)], "Spontaneous recovery."),
    )


def damage(seed: int) -> Finding:
    patient = _with_channels(seed, 0.0)
    probes, healthy = _channels(patient), _channels(_with_channels(seed, 1.0))
    share = mean(probes[-10:], "adaptation") / mean(healthy[-10:], "adaptation")
    pushed = [trial for trial in patient.trials if trial.is_perturbed]
    miss = 1000 * float(np.mean([np.linalg.norm((t.hand - t.planned_hand)[-1]) for t in pushed]))
    curves = [_curve(healthy, "Healthy"), _curve(probes, "Rate of 0")]
    grid = [Panel(curves, "Trial", _INDEX), path_panel("Rate of 0, last trials", pushed[-4:])]
    return Finding(
        "People with cerebellar degeneration reach, but do not adapt (Smith and Shadmehr 2005)",
        "Reaches in the field end within 2 cm of the target, with under 10% of the adaptation.",
        miss < 20 and abs(share) < 0.1,
        "With a learning rate of 0, reaches end {miss_mm:.1f} mm from the target, with "
        "{share:.0%} of the adaptation.",
        {"miss_mm": miss, "share": share},
        panels(grid, "The damage is a learning rate of 0, so only the reaching is a prediction."),
    )
