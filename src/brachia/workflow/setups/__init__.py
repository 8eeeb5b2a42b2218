"""Runs OpenSim's set-up files, with one module for each of its tools."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from brachia.arguments import converts_arguments
from brachia.formats.osim.elements import naming
from brachia.formats.osim.setups.tools import read_tool
from brachia.workflow.setups.job import Job, listed_files
from brachia.workflow.summary import Source, Summary, new_summary

_MODULES = {
    "ScaleTool": "scale",
    "InverseKinematicsTool": "ik",
    "InverseDynamicsTool": "id",
    "AnalyzeTool": "analyze",
    "CMCTool": "cmc",
    "ForwardTool": "forward",
}


@converts_arguments
def run_setup(
    path: Source, output: Source | None = None, changes: Mapping[str, Source] | None = None
) -> Summary:
    """Do what a set-up file asks, and give a summary with the "files" that were written.

    They go where the set-up file says, or all into the folder `output`. `changes` give its
    settings other values, such as ``{"model_file": "arm.osim"}``; these name files from the
    working folder.
    """
    path = Path(path)
    changed = {name: _anchored(name, str(value)) for name, value in (changes or {}).items()}
    job = Job(path, read_tool(path, changed), None if output is None else Path(output))
    with naming(path.name):
        found = import_module(f"{__name__}.{_MODULES[job.tool.tag]}").run(job)
    summary = new_summary("setup", job.inputs, changed, found | Summary(tool=job.tool.tag))
    job.write()
    files = list(map(str, job.outputs))
    return summary | {"notes": job.notes, "problems": job.problems, "files": files}


def _anchored(name: str, text: str) -> str:
    """A set-up file's own paths start from its folder, so these must not be relative."""
    if name.endswith("_files"):
        return " ".join(f'"{Path(each).absolute()}"' for each in listed_files(text, Path()))
    names_file = name.endswith(("_file", "_directory", "Set"))
    return str(Path(text).absolute()) if text and names_file else text
