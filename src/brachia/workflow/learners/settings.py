"""The options of ``learn`` and ``stiffness``. Where the default is None, the library's holds."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from brachia.workflow.options import Options, numbers, option
from brachia.workflow.settings import Settings


class Reaches(Options, title="Movement (default: centre-out reaches)"):
    targets: int | None = option(None, "Of centre-out reaches. Default: 8.")
    radius: float | None = option(None, "Their length (m). Default: 0.1.")
    duration: float | None = option(None, "Of a reach (s). Default: 0.6.")
    hold: float | None = option(None, "The rest after it (s). Default: 0.3.")
    least: Literal["jerk", "torque-change"] | None = option(None, "What a reach minimises.")


class Movement(Reaches, title=Reaches.title):
    motion: Path | None = option(None, "A recording to learn.")
    origin: Sequence[float] | None = option(
        None, "The hand's start (m), maybe with Z.", "X,Y", flag="--from", parse=numbers
    )
    goal: Sequence[float] | None = option(
        None, "The goal of one repeated reach.", "X,Y", flag="--to", parse=numbers
    )
    joints: bool = option(False, "--from and --to are poses: each coordinate, in degrees.")


class Protocol(Options, title="Protocol"):
    trials: int | None = option(None, "Default: 40 for each movement.")
    curl: float | None = option(None, "A field (N·s/m) that pushes to the left of the hand's path.")
    field: Sequence[float] | None = option(
        None, "Any field: force = matrix × velocity.", "XX,XY,YX,YY", parse=numbers
    )
    elastic: Sequence[float] | None = option(
        None, "A field (N/m): force = matrix × displacement.", "XX,XY,YX,YY", parse=numbers
    )
    divergent: float = option(0.0, "A field (N/m) that pushes away from the line of a reach.")
    rotation: float = option(0.0, "Turns the cursor to the left.", "DEGREES")
    cursor_gain: float = option(1.0, "Scales the cursor's movement.")
    push: Sequence[str] = option((), "Newtons on the hand, for a time.", "START,END,X,Y,Z")
    load: float = option(0.0, "A mass in the hand.", "KG")
    baseline: int = option(0, "Trials before, without those perturbations.")
    reversal: int = option(0, "Trials after, in the opposite --curl or --field.")
    clamp: int = option(0, "Channel trials after those.")
    washout: int = option(0, "Last trials, without the perturbations.")
    catch: int | None = option(None, "Take them away in one trial of this many.")
    channel: int | None = option(None, "Hold the hand to its line in one trial of this many.")
    motor_noise: float = option(0.0, "As a share of each command, such as 0.03.")
    feedback: bool = option(True, "The senses correct a movement under way.")
    delay: float | None = option(
        None,
        "Of the senses (s). Default: a saved controller's; 0.025 with Hill muscles; "
        "else 0, or 0.1 in a field.",
    )
    noise: Sequence[float] | None = option(
        None, "On sensed angles, speeds and accelerations (SI).", "Q,V,A", parse=numbers
    )
    seed: int = option(0, "For the hash, the order of trials and the noise.")


class Controller(Options, title="Controller"):
    controller: Path | None = option(None, "A controller.npz to train further.")
    learner: Literal["default", "human", "paper"] | None = option(
        None, "human adapts as people do. paper is Shadmehr's CMAC of 1990."
    )
    scheme: Literal["virtual", "torque"] | None = option(None, "What it learns. Default: virtual.")
    learning_rate: float | None = option(
        None, "The share of an error that is corrected. Default: 1.", "SHARE", flag="--rate"
    )
    cocontraction: float | None = option(None, "Of Hill muscles. Default: 0.3; human 0.15.")


class Springs(Options, title="Changes to the model"):
    stiffness: float | None = option(None, "Of spring-like muscles (N·m/rad). planar has 40.")
    damping: float | None = option(None, "Of spring-like muscles (N·m·s/rad). planar has 2.")


class LearnSettings(Movement, Protocol, Controller, Springs, Settings):
    pass


class Stiffness(Options, title="Measurement"):
    pose: Sequence[float] | None = option(
        None, "A posture, in place of states: each coordinate, in degrees.", "A,B", parse=numbers
    )
    cocontraction: float | None = option(None, "Of Hill muscles. Default: 0.3.")
    reflexes: bool = option(True, "With stretch reflexes.")
    delay: float | None = option(None, "Of the reflexes (s). Default: 0.025.")
    frequency: float | None = option(None, "Of the vibration (Hz); 0 is a steady push. Default: 2.")
    saved_loads: bool = option(True, "Apply the external loads that run or track saved.")


class StiffnessSettings(Stiffness, Settings):
    pass
