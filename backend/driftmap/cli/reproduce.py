"""``driftmap reproduce``"""

from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import typer
import xarray as xr

from driftmap.cli.files import check_output
from driftmap.core.files import written_aside
from driftmap.core.terminal import console, print_table, progress_bar
from driftmap.series import compare
from driftmap.series.models import ESTIMATORS
from driftmap.series.options import Scheme
from driftmap.series.paper import PUBLISHED, REAL_SERIES
from driftmap.series.result import SeriesResult
from driftmap.synthetic.processes import PROCESSES

SCHEMES: dict[Scheme, str] = {
    "euler": "Ito, Euler-Maruyama",
    "heun": "The same model, Heun",
    "stratonovich": "The drift read as Stratonovich",
}


def _file(text: str) -> Any:
    return typer.Option(help=text, exists=True, dir_okay=False, rich_help_panel="Real series")


def command(
    nino3: Annotated[Path | None, _file("The monthly Nino-3 index.")] = None,
    nino4: Annotated[Path | None, _file("The monthly Nino-4 index.")] = None,
    sp500: Annotated[Path | None, _file("Daily closing prices of the S&P 500.")] = None,
    calcium: Annotated[Path | None, _file("NGRIP calcium by age.")] = None,
    synthetic: Annotated[bool, typer.Option(help="Include the synthetic processes.")] = True,
    steps: Annotated[int, typer.Option(min=1000, help="The length of each synthetic series.")] = 1_000_000,
    members: Annotated[
        int | None, typer.Option(help="The paper has 1000. Default: 100, or fewer on a long series.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the synthetic series and the ensembles.")] = 0,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A CSV file for every score.")] = None,
) -> None:
    """Rebuild tables 1 and 2 of Hassanibesheli, Boers and Kurths (2020), beside the paper's own figures.

    Each real series that you give is added, with its scores on a held-out half.
    """
    files = {"sp500": sp500, "nino3": nino3, "nino4": nino4, "calcium": calcium}
    check_output([path for path in files.values() if path], output)
    real = {name: REAL_SERIES[name][1](path) for name, path in files.items() if path}
    titles = {name: f"{process.title} (synthetic)" for name, process in PROCESSES.items() if synthetic}
    titles |= {name: REAL_SERIES[name][0] for name in real}
    if not titles:
        raise typer.BadParameter("Give a real series, or leave out --no-synthetic.")
    options: dict[str, Any] = {"members": members, "seed": seed, "bootstrap": 0}
    results: dict[str, xr.Dataset] = {}
    with progress_bar("Fitting and simulating") as report:
        for name in titles:
            series = real[name] if name in real else PROCESSES[name].generate(steps, seed)
            results[name] = compare(
                series, progress=lambda done: report((len(results) + done) / len(titles)), **options
            )
    scores = pd.concat([_scores(name, titles[name], result) for name, result in results.items()])
    for number, (statistic, words) in enumerate((("pdf", "PDF"), ("acf", "ACF")), 1):
        rows = _rows(
            scores[scores["sample"] == "in_sample"], f"{statistic}_error", f"paper_{statistic}_error"
        )
        print_table(
            ["Series", *ESTIMATORS], rows, f"Table {number}: mean squared error of the {words} (the paper's)"
        )
    console.print("The paper states neither its bins nor its lags, so its figures compare only roughly.\n")
    held_out = scores[(scores["sample"] == "held_out") & scores["case"].isin(list(real))]
    for statistic, words in (("pdf", "PDF"), ("acf", "ACF")) if real else ():
        rows = _rows(held_out, f"{statistic}_error", f"{statistic}_spread")
        print_table(
            ["Series", *ESTIMATORS], rows, f"Second half: error of the {words} (the ensemble's spread)"
        )
    for name in real:
        console.print(f"{titles[name]}. {results[name].attrs['recommendation']}")
    if calcium:
        runs = {scheme: compare(real["calcium"], "km", scheme=scheme, **options) for scheme in SCHEMES}
        rows = [
            [SCHEMES[s], *(float(run[e][0, 0]) for e in ("pdf_error", "acf_error"))]
            for s, run in runs.items()
        ]
        print_table(["Scheme", "PDF error", "ACF error"], rows, "\nCalcium by km, as in figure 12")
    if output:
        with written_aside(output) as temporary:
            scores.to_csv(temporary, index=False)


def _scores(name: str, title: str, result: xr.Dataset) -> pd.DataFrame:
    table = SeriesResult(result).view("scores").to_dataframe().reset_index()
    for statistic in ("pdf", "acf"):
        published = dict(zip(ESTIMATORS, getattr(PUBLISHED.get(name), statistic, ()), strict=False))
        table[f"paper_{statistic}_error"] = (
            table["model"].map(published).where(table["sample"] == "in_sample")
        )
    table.insert(0, "series", title)
    table.insert(0, "case", name)
    return table


def _rows(scores: pd.DataFrame, figure: str, bracketed: str) -> list[list[Any]]:
    def cell(ours: float, other: float) -> str:
        return f"{ours:.1e}" + ("" if pd.isna(other) else f" ({other:.1e})")

    groups = scores.groupby("series", sort=False)
    return [[title, *map(cell, own[figure], own[bracketed])] for title, own in groups]
