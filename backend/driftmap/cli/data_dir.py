"""The option that every command on a server's own machine takes."""

from pathlib import Path
from typing import Annotated

import typer

DataDir = Annotated[
    Path | None,
    typer.Option(
        help="Where datasets and results are kept. Default: DRIFTMAP_DATA_DIR, or your user's data folder.",
        show_default=False,
    ),
]
