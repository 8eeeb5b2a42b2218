"""What a movement can cost. Pass these to `optimize`, alone or in a list, each with a `weight`."""

from brachia.analysis.optimal.costs import (
    Custom,
    Effort,
    ExcitationRate,
    HandJerk,
    JointLoad,
    TorqueChange,
)
from brachia.analysis.optimal.variance import EndpointVariance

__all__ = [
    "Custom",
    "Effort",
    "EndpointVariance",
    "ExcitationRate",
    "HandJerk",
    "JointLoad",
    "TorqueChange",
]
