"""Run the benchmarks and print each figure beside its peer and its target."""

import pkgutil
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.measure import Row, Scale

NAMES = [
    module.name.removeprefix("bench_")
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
    if module.name.startswith("bench_")
]


def figure(value: float, unit: str) -> str:
    """To three significant digits, and without an exponent for thousands."""
    return f"{float(f'{value:.3g}'):,.12g} {unit}".strip()


def table_line(row: Row) -> str:
    targets = [f"at least {round(row.min_ratio, 2):g}x"] if row.min_ratio is not None else []
    targets += [f"at most {row.max_value:g} {row.unit}".strip()] if row.max_value is not None else []
    figures = [figure(row.value, row.unit)]
    figures += [f"cold {figure(row.cold, row.unit)}"] if row.cold is not None else []
    figures += [f"{row.peak_megabytes:.0f} MB"] if row.peak_megabytes is not None else []
    cells = [
        row.name,
        ", ".join(figures),
        "" if row.peer_value is None else f"{row.peer}: {figure(row.peer_value, row.unit)}",
        ""
        if row.ratio is None
        else f"{row.ratio:,.{0 if row.ratio >= 100 else 1 if row.ratio >= 2 else 2}f}x",
        ", ".join(targets) + (" **missed**" if row.missed else ""),
    ]
    return f"| {' | '.join(cells)} |"


def main(
    names: Annotated[list[str] | None, typer.Argument(help=f"Any of: {', '.join(NAMES)}.")] = None,
    scale: Scale = "full",
) -> None:
    """Print Markdown tables. At full scale a missed target makes the exit status 1."""
    missed = False
    for name in names or NAMES:
        print(f"\n### {name}\n\n| Measure | Driftmap | Peer | Ratio | Target |\n|---|---|---|---|---|")
        for row in import_module(f"benchmarks.bench_{name}").run(scale):
            print(table_line(row), flush=True)
            missed |= row.missed
    raise typer.Exit(int(missed and scale == "full"))


if __name__ == "__main__":
    typer.run(main)
