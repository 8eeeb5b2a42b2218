"""summary.csv: a row for each trial.

Its "status" is "done", "problems" (written, but not to be trusted as it stands) or "failed".
"""

from brachia.workflow.study.layout import Trial
from brachia.workflow.summary import Summary
from brachia.workflow.summary.spreadsheets import Row

MEASURE_UNITS = {
    "movement_time": "_s",
    "peak_speed": "_m_per_s",
    "time_to_peak": "_s",
    "path_length": "_m",
    "straightness": "",
    "smoothness": "",
    "speed_peaks": "",
}


def result_row(trial: Trial, summary: Summary) -> Row:
    row = _head(trial, "problems" if summary["problems"] else "done")
    row |= {"frames": summary["frames"], "start_s": summary["start"], "end_s": summary["end"]}
    for key in ("marker_error", "tracking_error", "replay_error"):
        row |= {key.removesuffix("error") + name: size for name, size in summary[key].items()}
    for kind in ("reserves", "residuals"):
        row[f"peak_{kind[:-1]}"] = max((each["peak"] for each in summary[kind].values()), default=0)
    measures = summary["measures"]
    row |= {f"{name}{unit}": measures[name] for name, unit in MEASURE_UNITS.items()}
    for unit in ("deg", "mm"):
        spans = measures[f"range_of_motion_{unit}"].items()
        row |= {f"range_of_motion_{name}_{unit}": span for name, span in spans}
    row["failed_checks"] = ", ".join(name for name, ok in summary["checks"].items() if not ok)
    row |= {f"peak_{name}": peak for name, peak in summary["peak_torques"].items()}
    return row | {"cause": " ".join(summary["problems"]), "notes": "; ".join(summary["notes"])}


def failure_row(trial: Trial, cause: str) -> Row:
    return _head(trial, "failed") | {"cause": " ".join(cause.split())}


def _head(trial: Trial, status: str) -> Row:
    return {"subject": trial.subject, "trial": trial.name, "status": status}
