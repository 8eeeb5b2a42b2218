"""A whole study: a folder for each subject, with every trial run as ``brachia run`` runs it."""

from brachia.workflow.study.running import StudyResult, run_study

__all__ = ["StudyResult", "run_study"]
