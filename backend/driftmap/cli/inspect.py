"""``driftmap inspect``: the preview of an import, in a terminal."""

from math import ceil, log10
from pathlib import Path
from typing import Annotated, Any

import typer

from driftmap import readers
from driftmap.cli.options import with_options
from driftmap.core.terminal import console, print_table
from driftmap.readers.options import OpenOptions

WIDTH = 72
MAP_LINES = 18
SHOWN_GAPS = 5
SHADES = "·░▒▓█"
BARS = "▁▂▃▄▅▆▇█"


@with_options(reading=OpenOptions)
def command(
    files: Annotated[list[Path], typer.Argument(help="Files, folders or archives.", show_default=False)],
    reading: dict[str, Any],
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole preview as JSON.")] = False,
) -> None:
    """Show what files hold, their gaps, and what is assumed in reading them."""
    with readers.open(files, **{"step": "auto"} | reading) as dataset:
        summary = readers.summarize(dataset)
    if as_json:
        print(summary.model_dump_json())
        return
    _print_axes(summary)
    print_table(
        ["Variable", "Units", "Minimum", "Mean", "Maximum", "Missing", "Description"],
        [
            (v.name, v.units, *_distinct(v.minimum, v.mean, v.maximum), f"{v.missing:.0%}", v.long_name)
            for v in summary.variables
        ],
    )
    if summary.sampled:
        console.print("These figures come from a sample of the times.\n")
    _print_preview(summary)
    if summary.assumptions:
        console.print("\nAssumed", style="bold")
    for assumption in summary.assumptions:
        flag = f"  [--{assumption.option.replace('_', '-')}]" if assumption.option else ""
        console.print(f"- {assumption.text}{flag}", soft_wrap=True)


def _distinct(*values: float | None) -> list[str]:
    """Numbers to four digits, or to as many as show their spread."""
    known = [value for value in values if value is not None]
    spread = max(known, default=0) - min(known, default=0)
    digits = max(4, 2 + ceil(log10(max(map(abs, known)) / spread))) if spread else 4
    return ["" if value is None else f"{value:.{digits}g}" for value in values]


def _print_axes(summary: "readers.DatasetSummary") -> None:
    time, grid = summary.time, summary.grid
    if summary.synthetic:
        console.print("Synthetic data", style="bold")
    calendar = f", {time.calendar} calendar" if time.calendar not in (None, "standard") else ""
    step = f"{time.step} apart" if time.step else "with no regular step"
    console.print(f"Time  {time.start} to {time.end}: {time.count:,} times, {step}{calendar}", soft_wrap=True)
    if grid:
        console.print(
            f"Grid  {grid.rows} x {grid.columns} cells ({grid.valid_cells:,} with data), "
            f"latitude {grid.south:g} to {grid.north:g}, longitude {grid.west:g} to {grid.east:g}",
            soft_wrap=True,
        )
    console.print(f"Gaps  {time.gap_count:,}" if time.gap_count else "Gaps  none")
    for gap in time.gaps[:SHOWN_GAPS]:
        console.print(f"      {gap.missing:,} missing between {gap.after} and {gap.before}")


def _print_preview(summary: "readers.DatasetSummary") -> None:
    name = next((v.name for v in summary.variables if v.missing < 1), "")
    if not (preview := summary.previews.get(name)):
        return
    if preview.map and len(preview.map.lat) * len(preview.map.lon) > 1:
        # A character is about twice as tall as it is wide.
        rows, columns = len(preview.map.lat), len(preview.map.lon)
        lines = max(1, min(MAP_LINES, rows, WIDTH * rows // (2 * columns)))
        width = min(WIDTH, max(1, 2 * lines * columns // rows))
        _draw(
            f"Mean of {name}",
            [_thinned(row, width) for row in _thinned(preview.map.values[::-1], lines)],
            SHADES,
        )
    values = preview.series.values
    _draw(f"{name} over time", [_thinned(values, min(WIDTH, len(values)))], BARS)


def _thinned(items: list[Any], count: int) -> list[Any]:
    return [items[at * len(items) // count] for at in range(count)]


def _draw(title: str, rows: list[list[float | None]], marks: str) -> None:
    known = [value for row in rows for value in row if value is not None]
    if not known:
        return
    low, high = min(known), max(known)
    scale = (len(marks) - 1) / (high - low or 1)
    least, most = _distinct(low, high)
    console.print(f"{title}, from {least} ({marks[0]}) to {most} ({marks[-1]})", style="bold")
    for row in rows:
        console.print(
            "".join(" " if v is None else marks[round((v - low) * scale)] for v in row), soft_wrap=True
        )
