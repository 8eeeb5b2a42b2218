"""What gives each analysis's result its `plot`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from brachia.report import Page


class Plottable:
    def plot(self) -> "Page":
        """The report's figures for this result. They show in a notebook, or `write` saves them."""
        from brachia.report.results import page_of

        return page_of(self)
