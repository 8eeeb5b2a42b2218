"""Imports at the top of a module point down the architecture's table."""

import ast
from pathlib import Path

import brachia

SOURCE = Path(brachia.__file__).parent
LAYERS = ["cli", "papers", "gym", "workflow", "report", "learning"]
LAYERS += ["analysis", "engine", "formats", "model", "signals"]


def imported_layers(path):
    for node in ast.parse(path.read_text("utf-8")).body:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("brachia."):
            yield node.module.split(".")[1]


def test_reports_run_no_physics():
    assert "engine" not in {
        layer for p in SOURCE.glob("report/**/*.py") for layer in imported_layers(p)
    }


def test_imports_point_down():
    upward = [
        f"{path.relative_to(SOURCE)} imports {layer}"
        for rank, own in enumerate(LAYERS)
        for path in [*SOURCE.glob(f"{own}/**/*.py"), *SOURCE.glob(f"{own}.py")]
        for layer in imported_layers(path)
        if layer in LAYERS[:rank]
    ]
    assert upward == []
