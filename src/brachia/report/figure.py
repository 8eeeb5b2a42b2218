"""A figure: a grid of panels with one legend, as a plain Plotly dictionary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from brachia.report.marks import Bars, Heatmap, Line, Mark
from brachia.report.style import AXIS, FONT, PALETTE, Spec, label

POINTS = 50_000
"""About the most that the lines of one figure hold, which bounds the size of a page."""

# In pixels. The width is that of a page; in a narrower window the gaps shrink with the panels.
_WIDTH, _COLUMN_GAP, _ROW_GAP, _HEATMAP_ROW, _RIGHT_AXIS = 880, 78, 74, 13, 36
_LOG = {"type": "log", "tickformat": "~g", "minorloglabels": "complete"}


@dataclass(frozen=True, eq=False)
class Panel:
    """One pair of axes. `x` and `y` name them, with their units: "Time (s)"."""

    marks: Sequence[Mark]
    x: str
    y: str
    title: str = ""
    log_x: bool = False
    log_y: bool = False
    y_range: tuple[float, float] | None = None
    equal: bool = False
    """Whether a unit is as long on one axis as on the other, as paths need."""
    x_names: Sequence[str] = ()
    """What to write at x = 0, 1, 2 and so on, in place of the numbers."""
    right: "Panel | None" = None
    """Marks to draw against a second y axis, on the right."""


@dataclass(frozen=True, eq=False, repr=False)
class Figure:
    """A figure for a page or a notebook."""

    spec: Spec
    """Plotly's "data" and "layout"."""
    caption: str = ""

    kind = "figure"

    def __repr__(self) -> str:
        return f"<Figure: {self.caption}>"

    def to_plotly(self) -> Any:
        """A `plotly.graph_objects.Figure`, to restyle or export."""
        from plotly import graph_objects

        return graph_objects.Figure(self.spec).update_layout(template="none")

    def show(self) -> None:
        """Draw it in the notebook, or else in a browser."""
        self.to_plotly().show()

    def _ipython_display_(self) -> None:
        self.show()


def panels(
    grid: Sequence[Panel], caption: str = "", columns: int | None = None, height: int | None = None
) -> Figure:
    """Lay out panels in rows of `columns`, each `height` pixels high."""
    columns = columns or (2 if len(grid) == 4 else min(len(grid), 3))
    rows = -(-len(grid) // columns)
    height = height or _fitting_height(grid, columns)
    total = rows * (height + _ROW_GAP) - _ROW_GAP
    data = list(_traces(grid))
    layout = _layout(total, entries=sum(trace["showlegend"] for trace in data))
    gap = _COLUMN_GAP
    if any(panel.right for panel in grid):
        gap += _RIGHT_AXIS
        layout["margin"]["r"] += _RIGHT_AXIS
    for index, panel in enumerate(grid):
        row, column = divmod(index, columns)
        across = _share(column, columns, gap / _WIDTH)
        up = _share(rows - 1 - row, rows, _ROW_GAP / total)
        x, y, right = _axis_names(index, len(grid))
        layout[f"xaxis{x[1:]}"] = _x_axis(panel) | {"domain": across, "anchor": y}
        layout[f"yaxis{y[1:]}"] = _y_axis(panel, x) | {"domain": up, "anchor": x}
        if panel.right:
            overlay = {"anchor": x, "overlaying": y, "side": "right", "showgrid": False}
            layout[f"yaxis{right[1:]}"] = _y_axis(panel.right, x) | overlay | {"tickmode": "auto"}
        if panel.title:
            layout["annotations"].append(_title(panel.title, across[0], up[1]))
    if any(isinstance(mark, Line) and mark.is_dense for panel in grid for mark in panel.marks):
        caption += " Lines too dense to draw are shown by their local mean and range."
    return Figure({"data": data, "layout": layout}, caption)


def _traces(grid: Sequence[Panel]) -> Iterator[Spec]:
    marks = []
    for index, panel in enumerate(grid):
        x, left, right = _axis_names(index, len(grid))
        marks += [(mark, x, left, panel.log_y) for mark in panel.marks]
        if panel.right:
            marks += [(mark, x, right, panel.right.log_y) for mark in panel.right.marks]
    names = dict.fromkeys(mark.name for mark, *_ in marks if not mark.fixed_colour)
    colours = dict(zip(names, cycle(PALETTE)))
    points = min(max(POINTS // max(len(marks), 1), 100), 12_000)
    in_legend = {""}
    for mark, x, y, is_log in marks:
        name = label(mark.name)
        shared = {"xaxis": x, "yaxis": y, "name": name, "legendgroup": name, "showlegend": False}
        digits = 16 if is_log else 4
        *under, main = mark.traces(mark.fixed_colour or colours[mark.name], points, digits)
        yield from (trace | shared for trace in under)
        yield main | shared | {"showlegend": mark.name not in in_legend}
        in_legend.add(mark.name)


def _layout(height: int, entries: int) -> Spec:
    top, bottom = 28 + 22 * -(-entries // 5), 46
    legend = {"orientation": "h", "x": 0, "y": 1 + 24 / height, "yanchor": "bottom"}
    return {
        "height": height + top + bottom,
        "margin": {"l": 64, "r": 16, "t": top, "b": bottom},
        "font": FONT,
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "showlegend": entries > 0,
        "legend": legend | {"tracegroupgap": 0},
        "hovermode": "closest",
        "hoverlabel": {"namelength": -1},
        "annotations": [],
    }


def _x_axis(panel: Panel) -> Spec:
    axis: Spec = AXIS | {"title": {"text": label(panel.x), "standoff": 6, "font": {"size": 12}}}
    if any(isinstance(mark, Bars) for mark in panel.marks):
        return axis | {"type": "category", "automargin": True}
    if names := [label(name) for name in panel.x_names]:
        step = -(-len(names) // 20)
        places = list(range(0, len(names), step))
        axis |= {"tickvals": places, "ticktext": names[::step], "automargin": True}
    return axis | (_LOG if panel.log_x else {"type": "linear"})


def _y_axis(panel: Panel, x: str) -> Spec:
    axis: Spec = AXIS | {"title": {"text": label(panel.y), "standoff": 6, "font": {"size": 12}}}
    if _heatmap_rows(panel):
        names = {"type": "category", "dtick": 1, "tickfont": {"size": 10}, "automargin": True}
        return axis | names | {"autorange": "reversed", "ticks": "", "showline": False}
    axis |= {"type": "linear", "showgrid": True, "gridcolor": "#eef0f2"}
    axis |= _LOG if panel.log_y else {}
    if panel.y_range:
        axis["autorangeoptions"] = dict(
            zip(("minallowed", "maxallowed"), map(float, panel.y_range), strict=True)
        )
    return axis | ({"scaleanchor": x, "showgrid": False} if panel.equal else {})


def _title(text: str, left: float, top: float) -> Spec:
    place = {"x": left, "y": top, "xref": "paper", "yref": "paper", "yshift": 2}
    anchor = {"xanchor": "left", "yanchor": "bottom", "showarrow": False}
    return place | anchor | {"text": label(text), "font": {"size": 12, "weight": 600}}


def _fitting_height(grid: Sequence[Panel], columns: int) -> int:
    if rows := max(map(_heatmap_rows, grid)):
        return max(rows * _HEATMAP_ROW, 160)
    if any(panel.equal for panel in grid):
        return {1: 400, 2: 320}.get(columns, 230)
    return {1: 240, 2: 190}.get(columns, 140)


def _heatmap_rows(panel: Panel) -> int:
    return sum(len(mark.rows) for mark in panel.marks if isinstance(mark, Heatmap))


def _share(index: int, count: int, gap: float) -> list[float]:
    """The `index`th of `count` equal parts of 0 to 1, with gaps between them."""
    step = (1 + gap) / count
    return [index * step, min((index + 1) * step - gap, 1.0)]


def _axis_names(index: int, count: int) -> tuple[str, str, str]:
    """Plotly's names for a panel's x axis, and its y axes on the left and right."""
    suffix = index + 1 if index else ""
    return f"x{suffix}", f"y{suffix}", f"y{count + index + 1}"
