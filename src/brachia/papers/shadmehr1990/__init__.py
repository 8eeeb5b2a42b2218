"""Shadmehr (1990): learning virtual equilibrium trajectories for control of a robot arm."""
