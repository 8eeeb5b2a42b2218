"""The quick experiments. The whole reproduction is run by benchmarks/cerebellum.py."""

import json

from support.command import brachia

from brachia.papers.adaptation import experiments as adaptation


def test_the_quick_experiments_reproduce(tmp_path, monkeypatch):
    quick = ["channel trials", "stiffness", "equilibrium trajectory", "cerebellar damage"]
    monkeypatch.setattr(adaptation, "EXPERIMENTS", {k: adaptation.EXPERIMENTS[k] for k in quick})
    ran = brachia("reproduce", "adaptation", "-o", tmp_path)
    rows = json.loads((tmp_path / "summary.json").read_text())["experiments"]
    assert ran.status == 0
    assert [name for name, row in rows.items() if row["reproduced"]] == quick
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(row["finding"] in page and row["finding"] in ran.out for row in rows.values())
