"""What the commands on series models share."""

from pathlib import Path
from typing import Annotated

import typer

ModelFile = Annotated[Path, typer.Argument(help="A file from driftmap fit, or from model.save().")]
ModelName = Annotated[
    str | None, typer.Option("--model", help="Which of the file's models. Default: the recommended one.")
]
