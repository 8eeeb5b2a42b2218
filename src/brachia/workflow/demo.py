"""The main job, on a synthetic recording of the built-in arm."""

from dataclasses import replace

from brachia.report import REPORT
from brachia.workflow.summary import Source, results_folder
from brachia.workflow.synthetic import synthetic_recording
from brachia.workflow.trial import TrialResult, run_trial, write_trial_files


def run_demo(output: Source, seed: int = 0, report: bool = True) -> TrialResult:
    """The recording is written too, as recording.trc, to try the other commands on."""
    markers = synthetic_recording(seed=seed).markers
    result = run_trial("arm", markers, report=report)
    result.summary["command"] = "demo"
    result.summary["settings"]["seed"] = seed
    result.summary["notes"].insert(0, "the recording is synthetic, with 0.5 mm of noise")
    with results_folder(output, result.summary) as draft:
        markers.write(draft / "recording.trc")
        write_trial_files(result, draft)
        if report:
            replace(result.plot(), title="Two reaches of the built-in arm").write(draft / REPORT)
    return result
