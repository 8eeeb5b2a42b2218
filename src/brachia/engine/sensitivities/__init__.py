"""Derivatives of a simulation: the discrete adjoint of the steps that the stepper accepted.

The simulation is run again, and each of its stages is linearized onto a `Tape`, which is then read
backwards. Muscles give their own slopes. Paths and all other forces are differenced through the
engine's own equations, so a new kind of force needs nothing here. The step sizes are held fixed.
"""
