"""Reaching as a task for reinforcement learning. `brachia.gym` gives it Gymnasium's interface."""
