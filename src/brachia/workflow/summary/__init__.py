"""summary.json: what a job found, and all that is needed to repeat it."""

from brachia.workflow.summary.folder import (
    check_files,
    check_folder,
    intact_files,
    read_summary,
    results_folder,
    write_files,
)
from brachia.workflow.summary.record import SUMMARY, Source, file_hash, new_summary, plain, to_json
from brachia.workflow.summary.schema import Summary

__all__ = [
    "SUMMARY",
    "Source",
    "Summary",
    "check_files",
    "check_folder",
    "file_hash",
    "intact_files",
    "new_summary",
    "plain",
    "read_summary",
    "results_folder",
    "to_json",
    "write_files",
]
