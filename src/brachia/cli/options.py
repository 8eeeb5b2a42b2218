"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

ModelName = Annotated[str, Parameter(help="An .osim file, or the built-in arm or planar.")]
OutputFile = Annotated[Path, Parameter(alias="-o", metavar="FILE", help="The file to write.")]
OutputFolder = Annotated[
    Path, Parameter(alias="-o", metavar="DIR", help="The folder for the results.")
]
Start = Annotated[float | None, Parameter(help="The first time to use, in seconds.")]
End = Annotated[float | None, Parameter(help="The last time to use, in seconds.")]
