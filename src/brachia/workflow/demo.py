"""The whole story on the built-in arm: recording, excitations, a cerebellum and a surrogate."""

import numpy as np

import brachia as br
from brachia.report import REPORT, Page
from brachia.report.demo import demo_page
from brachia.workflow.summary import Source, check_folder, results_folder, write_files
from brachia.workflow.summary.folder import RECORDING
from brachia.workflow.synthetic import synthetic_curl
from brachia.workflow.trial import TrialResult, run_trial

_TRIALS = 100
_SURROGATE_BUDGET = 0.03


def run_demo(output: Source, seed: int = 0, report: bool = True) -> TrialResult:
    """The recording is written too, as recording.trc, to try the other commands on.

    The learning is shown only in the report, so without one there is none.
    """
    check_folder(output, "demo")
    markers = synthetic_curl(seed).markers
    result = run_trial("arm", markers, report=report)
    result.summary["command"] = "demo"
    result.summary["settings"]["seed"] = seed
    result.summary["notes"].insert(0, "the recording is synthetic, with 0.5 mm of noise")
    page = _learn_the_movement(result, seed) if report else None
    with results_folder(output, result.summary) as draft:
        markers.write(draft / RECORDING)
        write_files(result.files, draft)
        if page:
            page.write(draft / REPORT)
    return result


def _learn_the_movement(trial: TrialResult, seed: int) -> Page:
    model, drive = trial.model, trial.tracking
    plan = br.plans.recorded_plan(model, trial.kinematics.motion)
    learning = br.learn(model, plan, _TRIALS, seed=seed)
    trained = br.train_surrogate(
        model, focus=[(drive.states, drive.excitations)], budget=_SURROGATE_BUDGET, seed=seed
    )
    (score,) = trained.scores.values()
    trial.summary["learning"] = {
        "cerebellum_untrained_deg": np.degrees(learning.scores.untrained),
        "cerebellum_learned_deg": np.degrees(learning.scores.practised),
        "surrogate_deg": np.degrees(score.median),
    }
    return demo_page(trial.plot(), learning, score, trained.surrogate.dt)
