"""The experiments on vision, stiffness and noise."""

import numpy as np

from brachia.analysis.impedance.endpoint import endpoint_stiffness
from brachia.arrays import Floats
from brachia.learning.cerebellum.protocol import Block
from brachia.learning.cerebellum.results import Learning, Trial
from brachia.learning.plans import reach
from brachia.papers.adaptation.fields import forward
from brachia.papers.adaptation.subject import ARM, DURATION, Finding, named, take_part
from brachia.report import Line, Panel, hand_paths, panels
from brachia.report.learning import path_panel, virtual_panels
from brachia.report.plots.series import paths_line
from brachia.report.stiffness import ellipse, ellipse_panel

POSTURES = np.radians([(45, 90), (25, 90), (70, 90), (55, 70), (35, 110)])
FORWARD = (0.0, 0.31), (0.0, 0.56)  # m; the ends of a long reach
DIVERGENCE = 300.0  # N/m
DURATIONS = 0.8, 0.6, 0.45, 0.3  # s

_LEAST_PEAK = 0.1  # of the greatest speed, by which a peak stands out


def _heading(trial: Trial) -> float:
    """How far the hand is to the right of its target at peak speed, in degrees."""
    row = trial.times.searchsorted(DURATION / 2)
    hand, planned = (complex(*(p[row] - p[0])[:2]) for p in (trial.hand, trial.planned_hand))
    return float(np.angle(planned / hand, deg=True))


def rotation(seed: int) -> Finding:
    plan, turn = forward(), np.radians(30.0)
    blocks = [
        Block(plan, 10, "Baseline"),
        Block(plan, 3, "Rotation", rotation=turn),
        Block(plan, 20, "early", learning=False),
        Block(plan, 97, "Rotation", rotation=turn),
        Block(plan, 20, "late", learning=False),
        Block(plan, 30, "Washout"),
    ]
    result = take_part(blocks, seed)
    angles = {block.name: list(map(_heading, named(result, block.name))) for block in blocks}
    early, late, after = np.mean(angles["early"]), np.mean(angles["late"]), angles["Washout"][0]
    lines = [
        Line(first + np.arange(len(angles[name])), angles[name], name, "points")
        for name, first in (("Baseline", -9), ("Rotation", 1), ("Washout", 101))
    ]
    return Finding(
        "A cursor that is turned by 30° is adapted to gradually, and leaves an after-effect "
        "(Krakauer et al. 2000)",
        "Over 20° is adapted in 100 trials, and under 15° after 3. The after-effect is over 10°.",
        bool(late > 20 and early < 15 and after > 10),
        "The hand turns by {early_deg:.1f}° in 3 trials and {late_deg:.1f}° in 100, and the "
        "after-effect is {after_effect_deg:.1f}°.",
        {"early_deg": float(early), "late_deg": float(late), "after_effect_deg": after},
        panels([Panel(lines, "Trial", "Turn of the hand (°)")], "Reaches to one target."),
    )


def stiffness(seed: int) -> Finding:
    """As in the paper, the hand is displaced and held, so the frequency is 0."""
    reflex = take_part([Block(forward(), 1)], seed).reflex
    relaxed, tense = (
        endpoint_stiffness(ARM, POSTURES, cocontraction=level, reflexes=reflex, frequency=0)
        for level in (0.05, 0.6)
    )
    (major, minor, angle), line = relaxed.ellipses(), np.arctan2(*relaxed.hand[:, [1, 0]].T)
    off = float(np.degrees(np.abs(np.arcsin(np.sin(angle - line)))).max())
    ratios, growth = major / minor, float((tense.ellipses().major / major).min())
    return Finding(
        "The hand's stiffness is an ellipse that points at the shoulder, and grows with "
        "co-contraction (Mussa-Ivaldi, Hogan and Bizzi 1985)",
        "It is within 30° of the line to the shoulder, and 1.5 times larger at a "
        "co-contraction of 0.6 than at 0.05. In the middle of the workspace its axes' "
        "ratio is from 2 to 6.",
        off < 30 and 2 <= ratios[0] <= 6 and growth >= 1.5,
        "At five postures it is at most {off_line_deg:.0f}° off that line, and grows at least "
        "{growth:.1f}-fold. The ratio is {ratio:.1f} in the middle, and at most "
        "{greatest_ratio:.1f}.",
        {
            "off_line_deg": off,
            "ratio": ratios[0],
            "greatest_ratio": ratios.max(),
            "growth": growth,
        },
        panels(
            [ellipse_panel({"Co-contraction 0.05": relaxed, "0.6": tense})],
            "The shoulder is at the origin.",
        ),
    )


def divergence(seed: int) -> Finding:
    """The stiffness is measured halfway through a reach with no field and no noise."""
    plan = reach(ARM, *FORWARD, 0.6)
    before = [Block(plan, 30), Block(plan, 40, "first", divergent=DIVERGENCE, learning=False)]
    practice = Block(plan, 100, "field", divergent=DIVERGENCE)
    measurement = Block(plan, 1, "measurement", learning=False)
    naive, trained = (take_part([*before, *more, measurement], seed) for more in ([], [practice]))

    def halfway(result: Learning) -> Floats:
        found = result.stiffness(frequency=0)
        return found.stiffness[found.times.searchsorted(0.3 - 1e-9), :2, :2]

    first, last = named(trained, "first"), named(trained, "field")[-40:]
    errors = [1000 * np.mean([np.abs(t.lateral).mean() for t in each]) for each in (first, last)]
    matrices = {"Before": halfway(naive), "After": halfway(trained)}
    along, across = (matrices["After"].diagonal() / matrices["Before"].diagonal() - 1).tolist()
    ellipses = [paths_line([ellipse(matrix)], name) for name, matrix in matrices.items()]
    grid = [
        path_panel("Before learning", first[:12]),
        path_panel("After 100 trials", last[-12:]),
        hand_paths(ellipses, "Stiffness", "x (N/m)", "y (N/m)"),
    ]
    return Finding(
        "In a divergent field, stiffness grows along the unstable direction (Burdet et al. 2001)",
        "It grows by half along that direction, and by twice as large a share as across it. The "
        "error halves.",
        along >= 0.5 and along >= 2 * across and errors[1] <= errors[0] / 2,
        "Stiffness grows by {along:.0%} along that direction and {across:.0%} across it, and the "
        "error goes from {first_mm:.1f} to {late_mm:.1f} mm.",
        {"along": along, "across": across, "first_mm": errors[0], "late_mm": errors[1]},
        panels(grid, f"The field pushes along x, with {DIVERGENCE:g} N/m."),
    )


def equilibrium(seed: int) -> Finding:
    from scipy.signal import find_peaks

    plan = reach(ARM, (-0.2, 0.45), (0.2, 0.45), 0.8)
    result = take_part([Block(plan, 1, "measurement", learning=False)], seed)
    virtual, times = result.virtual_hand.values, result.virtual_hand.time
    departure = np.linalg.norm(virtual - result.hand.values, axis=1)
    speed = np.linalg.norm(np.gradient(virtual, times, axis=0), axis=1)
    peaks = len(find_peaks(speed, prominence=_LEAST_PEAK * speed.max())[0])
    return Finding(
        "The equilibrium trajectory departs from the hand's, and has another speed profile "
        "(Gomi and Kawato 1996)",
        "In a fast reach it departs by over 1 cm, and its speed has more than one peak.",
        departure.max() > 0.01 and peaks > 1,
        "It departs by {departure_mm:.0f} mm, and its speed has {peaks} peaks.",
        {"departure_mm": 1000 * departure.max(), "peaks": peaks},
        panels(virtual_panels(result), "A reach of 40 cm in 0.8 s."),
    )


def scatter(seed: int) -> Finding:
    plans = [reach(ARM, *FORWARD, duration, hold=0.0) for duration in DURATIONS]
    result = take_part([Block(plans, 800 * len(plans), learning=False)], seed)
    ends = [
        1000
        * np.array([(t.hand - t.planned_hand)[-1, :2] for t in result.trials if t.plan is plan])
        for plan in plans
    ]
    sizes = [float(np.sqrt(each.var(axis=0).sum())) for each in ends]
    clouds = [Line(ends[i][:, 0], ends[i][:, 1], f"{DURATIONS[i]:g} s", "points") for i in (-1, 0)]
    grid = [
        Panel([Line(DURATIONS, sizes, "", "joined")], "Duration (s)", "Scatter (mm)"),
        hand_paths(clouds, "Where the reaches end", "x (mm)", "y (mm)"),
    ]
    measures = {
        f"scatter_{round(1000 * d)}_ms_mm": x for d, x in zip(DURATIONS, sizes, strict=True)
    }
    return Finding(
        "Noise that grows with the command makes faster reaches scatter more "
        "(Harris and Wolpert 1998)",
        "The scatter grows at each of three shorter durations.",
        bool((np.diff(sizes) > 0).all()),
        "From 0.8 s to 0.3 s the scatter is "
        + ", ".join(f"{{{k}:.2f}}" for k in measures)
        + " mm.",
        measures,
        panels(grid, "800 reaches of 25 cm at each duration."),
    )
