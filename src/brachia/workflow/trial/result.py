"""What the main job gives, and how it is drawn and written."""

from dataclasses import dataclass
from pathlib import Path
from typing import cast

from brachia.analysis.ik import InverseKinematics
from brachia.analysis.measures.reach import Reach
from brachia.analysis.measures.repetitions import Repetition
from brachia.analysis.scaling.scale import Scaling
from brachia.analysis.simulation.simulate import Simulation
from brachia.analysis.track import Tracking
from brachia.analysis.verdict.checks import Check
from brachia.model import Model
from brachia.report import Page
from brachia.signals.emg import Emg
from brachia.signals.markers import Markers
from brachia.signals.table import Table
from brachia.workflow.subject import Subject
from brachia.workflow.summary import Source, Summary, results_folder
from brachia.workflow.summary.folder import ISB_ANGLES, MODEL, Files, write_files


@dataclass(frozen=True, eq=False, repr=False)
class TrialResult:
    model: Model
    """As it was used: scaled, changed and loaded."""
    subject: Subject
    markers: Markers
    """As recorded. ``kinematics.markers`` has them in the model's frame."""
    kinematics: InverseKinematics
    torques: Table
    """NaN in the frames whose motion is not known."""
    tracking: Tracking
    replay: Simulation
    """The excitations simulated from the first state, both as read back from their files."""
    reach: Reach
    """The hand's path, and the measures of the part that was tracked."""
    repetitions: tuple[Repetition, ...]
    emg: Emg | None
    checks: tuple[Check, ...]
    """The report's verdict."""
    summary: Summary
    """What summary.json holds."""
    files: Files
    """What `write` saves besides the summary and the report, by the files' names."""

    @property
    def scaling(self) -> Scaling | None:
        return self.subject.scaling

    @property
    def isb_angles(self) -> Table | None:
        """The humerothoracic and elbow angles by the ISB's conventions, if the model is an arm."""
        return cast(Table | None, self.files.get(ISB_ANGLES))

    @property
    def problems(self) -> tuple[str, ...]:
        """Why the result should not be trusted as it stands."""
        return tuple(self.summary["problems"])

    def plot(self) -> Page:
        """The report. It shows itself in a notebook."""
        from brachia.analysis.drawing.animation import animation
        from brachia.report.trial import trial_page

        reactions, geometry = self.files.get("reactions.sto"), self.summary["settings"]["geometry"]
        return trial_page(
            self.markers.source.name if self.markers.source else "A recorded movement",
            scaling=self.scaling,
            fit=self.kinematics,
            isb_angles=self.isb_angles,
            torques=self.torques,
            tracking=self.tracking,
            reactions=reactions if isinstance(reactions, Table) else None,
            arm=animation(self.model, self.replay.states, Path(geometry) if geometry else None),
            reach=self.reach,
            repetitions=self.repetitions,
            emg=self.emg,
            checks=self.checks,
            summary=self.summary,
        )

    def write(self, folder: Source, subject: str | None = None) -> None:
        """Write the results, the report and summary.json, all or none.

        With a `subject`, the folder is STUDY/SUBJECT/TRIAL, and the report is part of the study's.
        """
        with results_folder(folder, self.summary) as draft:
            model = {MODEL: self.subject.osim} if MODEL in self.files else {}
            write_files({**self.files, **model}, draft)
            if self.summary["settings"]["report"]:
                from brachia.report.trial import write_trial_page

                write_trial_page(self.plot(), draft, subject)

    def __repr__(self) -> str:
        return f"<TrialResult of {self.markers.label}: {len(self.problems)} problems>"
