"""``driftmap passage``"""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from driftmap.cli.files import check_output
from driftmap.cli.options import with_options
from driftmap.cli.series_files import ModelFile, ModelName
from driftmap.core.terminal import console, print_table
from driftmap.series import load
from driftmap.series.options import PassageOptions
from driftmap.writers.tables import write_table

SHARES = (0.01, 0.05, 0.5, 0.95, 0.99)


@with_options(passage=PassageOptions)
def command(
    file: ModelFile,
    passage: dict[str, Any],
    model: ModelName = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A CSV or NetCDF file for the density.")
    ] = None,
) -> None:
    """Give a saved model's stationary density, and its mean time to pass from --start to --target.

    Without them, the passage is between two stable states, or else from the median to the 95th percentile.
    """
    check_output([file], output)
    fitted = load(file, model)
    start, target = fitted.usual_passage()
    asked = PassageOptions.parse(**{"start": start, "target": target} | passage)
    density = fitted.stationary_density(seed=asked.seed, scheme=asked.scheme)
    console.print(f"{fitted.method}: {fitted.describe()}{'; synthetic data' * fitted.labels.synthetic}.")
    console.print(
        f"Stable states: {', '.join(f'{state:.4g}' for state in fitted.stable_states()) or 'none'}."
    )
    below = (density.cumsum() - density / 2).values * float(density["x"][1] - density["x"][0])
    quantiles = np.interp(SHARES, below, density["x"].values).tolist()
    print_table([f"{share:.0%}" for share in SHARES], [quantiles], f"\nDensity, by {density.attrs['by']}")
    found = fitted.passage_time(**asked.model_dump())
    error = f" ± {found.standard_error:.2g}" if found.standard_error > 0 else ""
    time = f"{found.mean:.4g}{error} ({fitted.labels.time_unit})"
    if np.isinf(found.mean):
        time = "too long to measure"
    console.print(
        f"Mean first-passage time from {asked.start:.4g} to {asked.target:.4g}: {time}, by {found.by}."
    )
    if found.unfinished:
        console.print(
            f"{found.unfinished} of {found.members} runs had not arrived after {asked.steps:,} steps."
        )
    if output:
        write_table(density.to_dataset(), output, "Stationary density")
        console.print(f"Wrote {output}.")
