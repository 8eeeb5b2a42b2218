"""Frozen dataclasses that describe an arm, and the built-in arms."""

from brachia.model.model import Model

__all__ = ["Model"]
