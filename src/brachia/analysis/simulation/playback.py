"""Plays tables of controls through the engine."""

from itertools import pairwise

import numpy as np

from brachia import progress
from brachia.analysis.simulation.stepping import run_kernel
from brachia.arrays import Floats, Ints
from brachia.engine.integrate.controls import ControlKnots
from brachia.engine.integrate.playback import play_table
from brachia.engine.integrate.states import start_from
from brachia.engine.integrate.stepper import Stepper
from brachia.engine.muscles.hill import DE_GROOTE
from brachia.engine.system import System

# A corner is slight if it adds less than this, times the accuracy, to an excitation's area.
_SLIGHT = 0.5  # s
# A first state that the constraints change by less is reported as given, as a replay needs.
_ON_CONSTRAINTS = 1e-6


class Playback:
    """A simulation under way. It fills in `states` from the first, some rows at a time."""

    def __init__(
        self, system: System, stepper: Stepper, times: Floats, states: Floats, pushes: Floats | None
    ) -> None:
        """`pushes` holds, for each interval, the values of the system's last three actuators."""
        self.times, self.states = times, states
        self._system, self._stepper, self._pushes = system, stepper, pushes
        self._activations = np.empty((len(times), len(system.muscles)))
        self._immediate = np.ones(len(system.min_control), bool)
        self._immediate[[each.control for each in system.muscles if not each.hill.instant]] = False
        self._interpolable = not any(
            each.hill.elastic and each.hill.model == DE_GROOTE for each in system.muscles
        )
        given = states[0].copy()
        start_from(system, stepper, times[0], states[0])
        if np.abs(states[0] - given).max(initial=0.0) < _ON_CONSTRAINTS:
            states[0] = given

    def advance(self, row: int, controls: Floats) -> None:
        """Go on from `row`, with controls that run straight through these rows of them."""
        if self._pushes is None:
            self._play(row, controls)
            return
        forces = self._pushes[row : row + len(controls) - 1]
        place = controls.shape[1] - len(self._system.skeleton.coordinates)
        changes = 1 + np.flatnonzero(np.diff(forces, axis=0).any(axis=1))
        for first, last in pairwise([0, *changes, len(forces)]):
            pushed = np.insert(controls[first : last + 1], [place] * 3, forces[first], axis=1)
            self._play(row + first, pushed)

    def _play(self, row: int, controls: Floats) -> None:
        rows, controls = slice(row, row + len(controls)), np.ascontiguousarray(controls)
        table = ControlKnots(self.times[rows], controls, self._activations[rows])
        arguments = self._system, self._stepper, table, self._stops(table.times, controls)
        for time in run_kernel("the simulation", play_table, *arguments, self.states[rows]):
            progress.report("Simulating", (time - self.times[0]) / (self.times[-1] - self.times[0]))

    def _stops(self, times: Floats, controls: Floats) -> Ints:
        """The rows that a step must end on: all but slight corners in moving excitations.

        Tracking has reserves and a controller holds its controls, so their replays stop where they
        did, and are exact.
        """
        if len(times) < 3 or not self._interpolable:
            return np.arange(len(times))
        columns = np.ascontiguousarray(controls.T)
        spans, rises = times[1:] - times[:-1], columns[:, 1:] - columns[:, :-1]
        area = np.abs(rises[:, 1:] * spans[:-1] - rises[:, :-1] * spans[1:]).max(axis=0) / 2
        forced = np.count_nonzero(columns[self._immediate], axis=0) > 0
        plain = rises.any(axis=0) & ~(forced[:-1] | forced[1:])
        passable = plain[:-1] & plain[1:] & (area <= _SLIGHT * self._stepper.tolerance)
        return np.flatnonzero(np.concatenate([[True], ~passable, [True]]))
