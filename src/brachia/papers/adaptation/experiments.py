"""Runs every experiment, and writes the page."""

from brachia import progress
from brachia.errors import ignoring_problems
from brachia.papers.adaptation import arm, fields
from brachia.papers.adaptation.subject import MOTOR_NOISE, Finding
from brachia.report import REPORT, Claim, Page, Section
from brachia.workflow.summary import Source, Summary, check_folder, new_summary, results_folder

EXPERIMENTS = {
    "curl field": fields.curl,
    "transfer": fields.transfer,
    "channel trials": fields.channel,
    "rebound and savings": fields.rebound,
    "visuomotor rotation": arm.rotation,
    "stiffness": arm.stiffness,
    "divergent field": arm.divergence,
    "equilibrium trajectory": arm.equilibrium,
    "motor noise": arm.scatter,
    "cerebellar damage": fields.damage,
}

_LEAD = (
    "One simulated subject takes part in every experiment: the horizontal arm under the human "
    f"learner, with its default settings and motor noise of {MOTOR_NOISE:.0%}. The pass marks are "
    "ours, and loose. The protocols are ours too: simple versions of the papers'."
)


def reproduce(seed: int = 0) -> dict[str, Finding]:
    findings = {}
    for name, experiment in EXPERIMENTS.items():
        with progress.muted(), ignoring_problems():
            findings[name] = experiment(seed)
        progress.report("Experiments", len(findings) / len(EXPERIMENTS))
    return findings


def write_reproduction(folder: Source, seed: int) -> Summary:
    check_folder(folder, "reproduce adaptation")
    findings = reproduce(seed)
    claims = {
        name: Claim(each.people, bool(each.reproduced), each.sentence.format_map(each.measures))
        for name, each in findings.items()
    }
    rows = {
        name: {"reproduced": claim.reproduced, "finding": claim.finding, **findings[name].measures}
        for name, claim in claims.items()
    }
    summary = new_summary("reproduce adaptation", {}, {"seed": seed}, Summary(experiments=rows))
    sections = [
        Section(name.capitalize(), [f"Pass mark: {each.mark}", claims[name].finding, each.figure])
        for name, each in findings.items()
    ]
    with results_folder(folder, summary) as draft:
        page = Page("Motor adaptation", _LEAD, (), sections, summary, list(claims.values()))
        page.write(draft / REPORT)
    return summary
