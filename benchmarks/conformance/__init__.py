"""Brachia against OpenSim, live, on every model in the data folder."""
