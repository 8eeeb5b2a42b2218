"""Shows the library's progress on stderr."""

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_PATIENCE = 0.5  # s that a task runs before it gets a bar


class Bars:
    """A listener for `brachia.progress`. A task whose name starts with "Compiling" gets one plain
    line; others get a bar if they last, and stderr is a terminal."""

    def __init__(self) -> None:
        self._started: dict[str, float] = {}
        self._bars: dict[str, TaskID] = {}
        self._display: Progress | None = None

    def __call__(self, task: str, fraction: float) -> None:
        if task.startswith("Compiling"):
            if task not in self._started:
                print(f"{task} ...", file=sys.stderr, flush=True)
            self._started[task] = 0.0
        elif fraction >= 1:
            self._started.pop(task, None)
            if self._display and task in self._bars:
                self._display.remove_task(self._bars.pop(task))
        else:
            now = time.monotonic()
            if now - self._started.setdefault(task, now) > _PATIENCE and sys.stderr.isatty():
                self._draw(task, fraction)

    def close(self) -> None:
        if self._display:
            self._display.stop()

    def _draw(self, task: str, fraction: float) -> None:
        self._display = self._display or _new_display()
        if task not in self._bars:
            self._bars[task] = self._display.add_task(task, total=1.0)
        self._display.update(self._bars[task], completed=fraction)


def _new_display() -> "Progress":
    from rich import progress
    from rich.console import Console

    display = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    display.start()
    return display
